"""What a report is about: the call, its groups, and which of them are models of the same cases."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tidyeval_cd.arrays.compiled import Array
from tidyeval_cd.arrays.grouping import Grouping
from tidyeval_cd.arrays.threads import once
from tidyeval_cd.cases import Cases, Task
from tidyeval_cd.errors import InputError, LimitError, did_you_mean, listing
from tidyeval_cd.frames.source import Source, as_names
from tidyeval_cd.inference.settings import Settings, estimable_measures, settle_identity
from tidyeval_cd.inference.units import Units
from tidyeval_cd.inputs.labels import Labels, sort_labels
from tidyeval_cd.inputs.request import Name, PredictionCols, Request
from tidyeval_cd.inputs.study import DIFFICULTY_MEASURE, MODEL, Study, prepare
from tidyeval_cd.metrics.catalogue import CATALOGUE
from tidyeval_cd.metrics.measures import Measure
from tidyeval_cd.metrics.selection import Selection
from tidyeval_cd.plots.layout import is_model
from tidyeval_cd.plots.text import named
from tidyeval_cd.reporting.wording import label
from tidyeval_cd.table import take

MAX_GROUPS = 1000
# Where there is room for only some metrics, these are kept first.
_FOREMOST = (
    *("AUC", "Overall Accuracy", "Balanced Accuracy", "Sensitivity", "Specificity", "RMSE", "MAE", "R2"),
    *("d_Overall Accuracy", "d_Accuracy", "d_AUC", "Accuracy", "F1"),
)


@dataclass(frozen=True)
class Subject:
    """A validated call. A group here spans all difficulty columns: it is `n_panels` groups of the study."""

    data: Any
    options: dict[str, Any]
    study: Study
    settings: Settings
    reference: Any
    model_col: Name | None

    @classmethod
    def of(
        cls,
        data: Any,
        target_col: Name,
        prediction_cols: PredictionCols | None,
        type: Task | None,
        options: dict[str, Any],
        settings: Settings,
        *,
        model_col: Name | None,
        case_col: Name | None,
        reference: Any,
    ) -> "Subject":
        options = {**options, "by": as_names("by", options.get("by"))}
        if model_col is not None:
            if options.get("model_cols") is not None:
                raise InputError("Pass model_cols, where each model has its own columns, or model_col; got both.")
            model_col = Source(data).column(model_col, "model_col").name
            options["by"] += [model_col] * (model_col not in options["by"])
        request = Request.of(target_col, prediction_cols, type, {**options, "case_col": case_col})
        request = settle_identity(data, request)
        subject = cls(data, options, prepare(data, request), settings, reference, model_col)
        if subject.n_groups > MAX_GROUPS:
            raise LimitError(
                f"The report would have {subject.n_groups:,} groups, and the limit is {MAX_GROUPS:,}. "
                "Use fewer, or confidence_intervals, which gives a frame."
            )
        subject._check_reference()
        return subject

    def call(self, function: Callable[..., Any], **changes: Any) -> Any:
        """Call a function that takes the arguments of `evaluate`."""
        request = self.study.request
        return function(
            self.data, request.target_col, request.prediction_cols, self.cases.task, **self.options | changes
        )

    def infer(self, function: Callable[..., Any], measures: Sequence[Measure], **changes: Any) -> Any:
        """Call `confidence_intervals` or `compare_models`."""
        level, n_boot, seed = self.settings.level, self.settings.n_boot, self.settings.seed
        changes |= {"case_col": self.study.request.case_col, "metrics": as_switches(measures)}
        return self.call(function, level=level, n_boot=n_boot, random_state=seed, **changes)

    @property
    def cases(self) -> Cases:
        """The first model's cases, whose targets and weights all wide models share."""
        return self.study.parts[0]

    @once
    def difficulty_cols(self) -> list[Any]:
        return sort_labels(as_names("difficulty_col", self.study.request.difficulty_col))

    @property
    def n_panels(self) -> int:
        return max(len(self.difficulty_cols), 1)

    @property
    def n_wide(self) -> int:
        """The number of models that have their own columns, or 1."""
        return len(self.study.parts) // self.n_panels

    @property
    def n_groups(self) -> int:
        return self.study.n_groups // self.n_panels

    @property
    def fewest_units(self) -> int:
        """The number of things to resample in the smallest group."""
        return int(np.diff(Units(self.cases, self.study).grouping.bounds).min())

    @once
    def keys(self) -> dict[Any, list[Any]]:
        """Each group column's value in each group."""
        library, keys = self.study.library, take(self.study.keys, slice(None, None, self.n_panels))
        names = [name for name in keys if self.n_panels == 1 or name != DIFFICULTY_MEASURE]
        return {name: library.to_list(library.column(name, keys[name])) for name in names}

    def name(self, group: int, *, with_model: bool = True) -> str:
        keys = (key for key in self.keys if with_model or key != self.model_key)
        return ", ".join(named(key, label(self.keys[key][group])) for key in keys)

    @once
    def model_key(self) -> Name | None:
        """The group column that holds the models: the one given, else the one with the reference or a telling name."""
        if self.study.request.model_cols is not None:
            return MODEL
        if self.model_col is not None:
            return self.model_col
        exact = [key for key in self.keys if str(key).casefold() == "model"]
        holding = [key for key in self.keys if self._holds_reference(key)]
        telling = [key for key in self.keys if is_model(key)]
        return next((keys[0] for keys in (exact, telling, holding) if len(keys) == 1), None)

    @once
    def models(self) -> list[str]:
        return [] if self.model_key is None else list(dict.fromkeys(map(label, self.keys[self.model_key])))

    @once
    def sizes(self) -> Array:
        """The weight of each group's cases, with a column for each class; for regression, one column."""
        return self._by_group(self._cells.n)

    @once
    def difficulty_sums(self) -> list[Array]:
        """Each difficulty column's weighted sums, laid out as `sizes`."""
        parts = self.study.parts[: self.n_panels]
        return [self._by_group(self._cells.sum(part.difficulty)) for part in parts if part.difficulty is not None]

    @once
    def cohorts(self) -> list[list[int]]:
        """The groups that differ at most in their model and have like targets and difficulties, and so one baseline."""
        sums = [self.sizes, *self.difficulty_sums]
        if self.cases.task == "gaussian":
            target = self.cases.target
            sums += [self._by_group(self._cells.sum(values)) for values in (target, target * target)]
        found: dict[tuple[str, ...], list[int]] = {}
        for group, row in enumerate(np.hstack(sums).tolist()):
            others = "" if self.model_key is None else self.name(group, with_model=False)
            found.setdefault((others, *(f"{value:.10g}" for value in row)), []).append(group)
        return list(found.values())

    def foremost(self, n: int, *, comparing: bool = False) -> list[Measure]:
        """At most `n` metrics, in the usual order: those asked for by name, then the best known."""
        measures = estimable_measures(self.study, comparing=comparing)
        asked = Selection.of(self.study.request.metrics).named(self.cases.task)
        rank = {name: position for position, name in enumerate(_FOREMOST)}
        wanted = [measure for measure in measures if measure in asked or measure.name in rank] or measures
        kept = sorted(wanted, key=lambda measure: (measure not in asked, rank.get(measure.name, len(rank))))[:n]
        return [measure for measure in measures if measure in kept]

    def lines(self, measures: Sequence[Measure]) -> list[tuple[str, int, int]]:
        """Each metric's name, panel and position: a d_ metric once for each difficulty column, and any other once."""
        suffixes = [f" ({name})" for name in self.difficulty_cols] if self.n_panels > 1 else [""]
        plain = [(measure.name, 0, i) for i, measure in enumerate(measures) if not measure.by_difficulty]
        return plain + [
            (measure.name + suffix, panel, i)
            for panel, suffix in enumerate(suffixes)
            for i, measure in enumerate(measures)
            if measure.by_difficulty
        ]

    @once
    def _cells(self) -> Grouping:
        cases, n_classes = self.cases, len(self.cases.classes)
        if not n_classes:
            return cases.grouping()
        cell = cases.group_codes() * np.int32(n_classes) + cases.target
        return Grouping.of(len(cases), cell, cases.n_groups * n_classes, cases.weight)

    def _by_group(self, sums: Array) -> Array:
        return np.repeat(sums.reshape(self.cases.n_groups, -1), self.n_wide, axis=0)

    def _holds_reference(self, key: Any) -> bool:
        if self.reference is None or not isinstance(self.reference, Hashable):
            return False
        return Labels(list(dict.fromkeys(self.keys[key]))).find(self.reference) is not None

    def _check_reference(self) -> None:
        if self.reference is None:
            return
        if self.model_key is None:
            raise InputError(f"reference={self.reference!r} needs model_col or model_cols, to say what the models are.")
        if not self._holds_reference(self.model_key):
            raise InputError(
                f"reference={self.reference!r} is not one of the models {listing(self.models, 20)}."
                f"{did_you_mean(self.reference, self.models)}"
            )


def as_switches(measures: Sequence[Measure]) -> dict[Any, bool]:
    """The `metrics` argument that gives just these. A user's own metric must be declared before it is named."""
    own = {measure.metric: False for measure in measures if measure.metric not in CATALOGUE}
    return {"all": False, **own, **{measure.name: True for measure in measures}}


def values_of(frame: Any, name: Any, *shape: int) -> Array:
    """A result's column of numbers."""
    return Source(frame).column(name, "data").raw.astype(float).reshape(shape or -1)


def in_order_of(frame: Any, measures: Sequence[Measure]) -> list[Measure]:
    """The measures as a long result has them in each group, which need not be as they were asked for."""
    by_name = {measure.name: measure for measure in measures}
    return [by_name[name] for name in labels_of(frame, "Metric")[: len(measures)]]


def labels_of(frame: Any, name: Any) -> list[str]:
    """A result's column as text."""
    source = Source(frame)
    return [label(value) for value in source.library.to_list(source.frame[name])]
