"""What a report is about: the call, its groups, and which of them are models of the same cases."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tidyeval_cd.arrays.compiled import Array
from tidyeval_cd.arrays.grouping import Grouping
from tidyeval_cd.cases import Cases
from tidyeval_cd.errors import InputError, LimitError, did_you_mean, listing, option
from tidyeval_cd.inference.pairing import find_model_key
from tidyeval_cd.inference.settings import InferenceSettings, estimable_measures
from tidyeval_cd.inputs.study import Study
from tidyeval_cd.labels import Labels
from tidyeval_cd.metrics.catalogue import EMPHASIS_DEFAULTS
from tidyeval_cd.metrics.measures import Measure
from tidyeval_cd.names import DIFFICULTY_MEASURE
from tidyeval_cd.plots.text import named
from tidyeval_cd.reporting.wording import label
from tidyeval_cd.runtime.threads import once
from tidyeval_cd.tallies.units import Units

MAX_REPORTED_GROUPS = 1000
# Where there is room for only some metrics, these are kept first.
_FOREMOST = (
    *("Quadratic Kappa", "AUC", "Overall Accuracy", "Sensitivity", "Specificity", "Balanced Accuracy"),
    *("RMSE", "MAE", "R2", "Accuracy"),
    *(f"{side} {name}" for name in EMPHASIS_DEFAULTS for side in ("Easy", "Hard")),
    "F1",
)


@dataclass(frozen=True)
class Subject:
    """A study. A group here spans all difficulty columns: it is `n_panels` groups of the study."""

    study: Study
    settings: InferenceSettings
    reference: Any

    def check(self) -> None:
        if self.n_groups > MAX_REPORTED_GROUPS:
            raise LimitError(
                f"The report would have {self.n_groups:,} groups, and the limit is {MAX_REPORTED_GROUPS:,}. "
                "Use fewer, or confidence_intervals, which gives a frame."
            )
        if len({(part.cases.classes, part.cases.positive) for part in self.study.parts}) > 1:
            raise InputError(
                "The rows of the result differ in their classes, or in the positive one. Report them apart."
            )
        if self.reference is not None and self.model_key is None:
            raise InputError(
                option("reference", self.reference)
                + " needs "
                + option("model_col")
                + " or "
                + option("model_cols")
                + ", to say what the models are."
            )
        if self.reference is not None and not self._holds_reference(self.model_key):
            raise InputError(
                option("reference", self.reference) + f" is not one of the models {listing(self.models, 20)}."
                f"{did_you_mean(self.reference, self.models)}"
            )

    @property
    def classes(self) -> tuple[Any, ...]:
        return self.study.parts[0].cases.classes

    @once
    def difficulty_cols(self) -> list[Any]:
        names = (part.design.difficulty_col for part in sorted(self.study.parts, key=lambda part: part.groups[0]))
        return [name for name in dict.fromkeys(names) if name is not None]

    @once
    def n_panels(self) -> int:
        """The number of difficulty columns, if every group has them all, one after the other; and else 1."""
        study, n = self.study, max(len(self.difficulty_cols), 1)
        if DIFFICULTY_MEASURE not in study.keys or study.n_groups % n:
            return 1
        group, panel = np.divmod(np.arange(study.n_groups), n)
        codes = study.keys[DIFFICULTY_MEASURE].codes
        return (
            n if (study.groups_without(DIFFICULTY_MEASURE)[0] == group).all() and (codes == codes[panel]).all() else 1
        )

    @once
    def first_panel(self) -> Study:
        """The study with one of its groups for each group here."""
        if self.n_panels == 1:
            return self.study
        study = self.study.take(np.arange(0, self.study.n_groups, self.n_panels))
        return replace(study, keys={name: key for name, key in study.keys.items() if name != DIFFICULTY_MEASURE})

    @once
    def without_difficulty(self) -> Study:
        study = self.first_panel
        parts = [replace(part, cases=part.cases.with_difficulty(None)) for part in study.parts]
        return replace(study, parts=parts, measures=[each for each in study.measures if not each.needs_difficulty])

    @property
    def n_groups(self) -> int:
        return self.study.n_groups // self.n_panels

    @property
    def fewest_units(self) -> int:
        """The number of things to resample in the smallest group."""
        return min(int(np.diff(Units(part.cases).grouping.bounds).min()) for part in self.first_panel.parts)

    @once
    def keys(self) -> dict[Any, list[Any]]:
        """Each group column's value in each group."""
        return {name: self.study.library.values(key) for name, key in self.first_panel.keys.items()}

    def name(self, group: int, *, with_model: bool = True) -> str:
        keys = (key for key in self.keys if with_model or key != self.model_key)
        return ", ".join(named(key, label(self.keys[key][group])) for key in keys)

    @once
    def model_key(self) -> Any:
        """The group column that holds the models: the one given, else one with a telling name or the reference."""
        holding = [key for key in self.keys if self._holds_reference(key)]
        found = find_model_key(self.study)
        return holding[0] if found is None and len(holding) == 1 else found

    @once
    def models(self) -> list[str]:
        return [] if self.model_key is None else list(dict.fromkeys(map(label, self.keys[self.model_key])))

    @once
    def sizes(self) -> Array:
        """The weight of each group's cases, with a column for each class; for regression, one column."""
        return self._sums(lambda cases: None)[:: self.n_panels]

    @property
    def case_counts(self) -> Array:
        """The same without the weights."""
        return self._sums(lambda cases: None if cases.weight is None else 1 / cases.weight)[:: self.n_panels].round(6)

    @once
    def difficulty_sums(self) -> list[Array]:
        """Each difficulty column's weighted sums, laid out as `sizes`."""
        sums = self._sums(lambda cases: np.full(len(cases), np.nan) if cases.difficulty is None else cases.difficulty)
        return [sums[panel :: self.n_panels] for panel in range(self.n_panels)] if self.difficulty_cols else []

    @once
    def cohorts(self) -> list[list[int]]:
        """The groups that differ at most in their model and have like targets and difficulties, and so one baseline."""
        sums = [self.sizes, *self.difficulty_sums]
        cutoffs = [
            np.full(p.groups.size, p.design.cutoff if p.cutoffs is None else p.cutoffs) for p in self.study.parts
        ]
        sums.append(self.study.gather(cutoffs)[:: self.n_panels, None])
        if not self.classes:
            sums += [self._sums(lambda cases: cases.target), self._sums(lambda cases: cases.target**2)]
        found: dict[tuple[str, ...], list[int]] = {}
        for group, row in enumerate(np.hstack(sums).tolist()):
            others = "" if self.model_key is None else self.name(group, with_model=False)
            found.setdefault((others, *(f"{value:.10g}" for value in row)), []).append(group)
        return list(found.values())

    def by_importance(self, *, comparing: bool = False) -> list[Measure]:
        """The metrics that were asked for by name, and then the best known."""
        measures, asked = estimable_measures(self.study, comparing=comparing), self.study.named_measures
        rank = {name: position for position, name in enumerate(_FOREMOST)}
        wanted = [measure for measure in measures if measure in asked or measure.name in rank] or measures
        return sorted(wanted, key=lambda measure: (measure not in asked, rank.get(measure.name, len(rank))))

    def foremost(self, n: int, *, comparing: bool = False) -> list[Measure]:
        """The `n` most important metrics, in the usual order."""
        kept = self.by_importance(comparing=comparing)[:n]
        return [measure for measure in self.study.measures if measure in kept]

    def lines(self, measures: Sequence[Measure]) -> list[tuple[str, int, int]]:
        """Each metric's name, panel and position: one by difficulty once for each such column, and any other once."""
        suffixes = [f" ({name})" for name in self.difficulty_cols] if self.n_panels > 1 else [""]
        plain = [(measure.name, 0, i) for i, measure in enumerate(measures) if not measure.needs_difficulty]
        return plain + [
            (measure.name + suffix, panel, i)
            for panel, suffix in enumerate(suffixes)
            for i, measure in enumerate(measures)
            if measure.needs_difficulty
        ]

    def _sums(self, values_of: Callable[[Cases], Array | None]) -> Array:
        """The weighted sums of some values in one repeat, by group of the study and by class."""
        n_classes, found = max(len(self.classes), 1), []
        for part in self.study.parts:
            cases, values = part.cases, values_of(part.cases)
            cell = cases.group_codes() * np.int32(n_classes) + (cases.target if self.classes else 0)
            cells = Grouping.of(len(cases), cell, cases.n_groups * n_classes, cases.weight)
            sums = (cells.n if values is None else cells.sum(values)).reshape(-1, n_classes).T
            found.append(part.sum_of_repeats(sums) / part.n_repeats)
        return self.study.gather(found).T

    def _holds_reference(self, key: Any) -> bool:
        if self.reference is None or not isinstance(self.reference, Hashable):
            return False
        return Labels(list(dict.fromkeys(self.keys[key]))).find(self.reference) is not None
