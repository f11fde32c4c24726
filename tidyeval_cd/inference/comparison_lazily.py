"""Comparisons on a lazy frame: DeLong's test, and whatever follows from counting how the models agree."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from tidyeval_cd.arrays.codes import combine
from tidyeval_cd.arrays.compiled import Array
from tidyeval_cd.arrays.grouping import Grouping
from tidyeval_cd.cases import Cases, Emphasis, join_cases
from tidyeval_cd.design.design import Design
from tidyeval_cd.errors import InputError
from tidyeval_cd.inference.bootstrap import Pairs
from tidyeval_cd.inference.delong import delong_finding, suits_delong
from tidyeval_cd.inference.findings import Finding
from tidyeval_cd.inference.formulas import difference_beyond_noise
from tidyeval_cd.inference.lazy_methods import in_whole_blocks, is_of_cells, served_measures
from tidyeval_cd.inference.pairing import Paired, Pairing, UnpairedError
from tidyeval_cd.inference.proportions import Proportion
from tidyeval_cd.inference.settings import InferenceSettings, estimable_measures
from tidyeval_cd.inference.smallest_p import count_differing, p_of_unanimous
from tidyeval_cd.inputs.purpose import Purpose
from tidyeval_cd.inputs.scores import score_blocks
from tidyeval_cd.inputs.study import Part
from tidyeval_cd.lazy import sizes
from tidyeval_cd.lazy.clusters import paired_totals
from tidyeval_cd.lazy.study import LazyStudy, open_lazily
from tidyeval_cd.lazy.tallies import LazyTallies, tallies_of
from tidyeval_cd.lazy.units import lazy_units
from tidyeval_cd.metrics.measures import Measure
from tidyeval_cd.tallies.auc_variance import AucSpread
from tidyeval_cd.tallies.tallies import POSITIVE_CLASS, Tallies
from tidyeval_cd.tallies.units import Units

Compare = Callable[[list[Cases], Pairs, Sequence[Measure], InferenceSettings], Finding]


@contextmanager
def open_for_comparison(
    data: Any, design: Design, purpose: Purpose, settings: InferenceSettings, in_memory: Compare
) -> Iterator[tuple[Paired, list[Measure], Compare]]:
    """The models as cells, with one weighted case for each way in which they agree; and how to compare those."""
    with open_lazily(data, design, purpose, holds_folds=True) as lazy:
        outline, measures = lazy.outline, estimable_measures(lazy.outline, comparing=True)
        pairing = Pairing.of(replace(outline, parts=[lazy.joined]))
        models_of = partial(_models_of, pairing, lazy.joined)
        comparer = _Comparer(lazy, pairing, models_of, in_memory)
        if lazy.joined.design.fold_col is not None:
            yield pairing.paired(comparer.cells([])), measures, comparer.in_whole_blocks
            return
        # Whether cases recur, and whether marks are whole, shows only once they are counted.
        is_served = partial(_is_served, lazy.joined.cases, settings)
        hoped = served_measures(outline, measures, is_served, data, warns=False)
        cells = comparer.cells([measure for measure in hoped if not _needs_tallies(measure)])

        def is_served_now(measure: Measure) -> bool:
            if not _is_served(cells[0], settings, measure):
                return False
            return all(
                share.is_all_or_nothing.all() for each in cells if (share := Proportion.of(measure, Tallies(each)))
            )

        yield pairing.paired(cells), served_measures(outline, measures, is_served_now, data), comparer.compare


def _needs_tallies(measure: Measure) -> bool:
    return suits_delong(measure) or measure.metric.uncertainty.form == "maximum"


def _is_served(cases: Cases, settings: InferenceSettings, measure: Measure) -> bool:
    if suits_delong(measure):
        return settings.uses_formulas and cases.grid is None
    if _needs_tallies(measure) or is_of_cells(measure, cases):
        return True
    is_share = Proportion.of(measure, Tallies(cases)) is not None and not measure.needs_difficulty
    return settings.uses_formulas and is_share and cases.is_simple_sample


def _models_of(pairing: Pairing, joined: Part, batch: Part, emphasis: Emphasis | None = None) -> list[Cases]:
    try:
        models = pairing.models([replace(joined, cases=batch.cases, identities=batch.identities)])
    except UnpairedError as error:
        raise InputError(f"{error} Only one batch of the lazy frame was counted.") from None
    return [model.emphasised(emphasis) for model in models]


@dataclass(frozen=True)
class _Comparer:
    lazy: LazyStudy
    pairing: Pairing
    models_of: Callable[..., list[Cases]]
    in_memory: Compare

    def cells(self, measures: list[Measure]) -> list[Cases]:
        models_of, limit = self.models_of, sizes.MAX_RETURNED

        def merge(first: list[Cases], second: list[Cases]) -> list[Cases]:
            cells = _alike_as_one([join_cases(both) for both in zip(first, second, strict=True)], measures)
            what, remedy = "ways in which the models' calls combine", "Compare fewer models or groups at a time."
            sizes.check_size(len(cells[0]), max(limit // len(cells), 1), what, remedy)
            return cells

        return self.lazy.fold(lambda batch: _alike_as_one(models_of(batch), measures), merge)

    def in_whole_blocks(
        self, _: list[Cases], pairs: Pairs, measures: Sequence[Measure], settings: InferenceSettings
    ) -> Finding:
        models_of, in_memory = self.models_of, self.in_memory

        def find(batch: Part) -> tuple[Cases, Finding]:
            models = models_of(batch)
            return models[0], in_memory(models, pairs, measures, settings)

        return in_whole_blocks(self.lazy, find)

    def compare(
        self, cells: list[Cases], pairs: Pairs, measures: Sequence[Measure], settings: InferenceSettings
    ) -> Finding:
        """The findings, pair by pair and within that measure by measure."""
        found: dict[Measure, list[Finding]] = {}
        if counted := [measure for measure in measures if not _needs_tallies(measure)]:
            rows = self.in_memory(cells, pairs, counted, settings).unstacked()
            found |= {measure: rows[i :: len(counted)] for i, measure in enumerate(counted)}
        if others := list(filter(_needs_tallies, measures)):
            lazy = replace(self.lazy, outline=replace(self.lazy.outline, measures=others))
            tallies = tallies_of(lazy, lambda each: score_blocks(each, others))
            for measure, values in zip(others, score_blocks(tallies, others), strict=True):
                by_model = self.pairing.by_model(values)
                differences = [difference_beyond_noise(by_model[a], by_model[b]) for a, b in pairs]
                tests = [Finding.of_maximum(np.array(np.nan))] * len(pairs)
                if suits_delong(measure):
                    tests = self._delong(measure, tallies, cells[0], pairs, differences, settings.level)
                found[measure] = [test.only_for(each) for test, each in zip(tests, differences, strict=True)]
        return Finding.stacked([found[measure][k] for k in range(len(pairs)) for measure in measures])

    def _delong(
        self, measure: Measure, tallies: LazyTallies, cells: Cases, pairs: Pairs, differences: list[Array], level: float
    ) -> list[Finding]:
        emphasis, (model_of, block_of) = measure.emphasis, self.pairing.places
        units = lazy_units(cells.emphasised(emphasis), self.lazy, partial(self.models_of, emphasis=emphasis))
        emphasised = tallies.emphasised(emphasis)
        assert isinstance(emphasised, LazyTallies)
        sweep = self.pairing.by_model(emphasised.sweep(POSITIVE_CLASS))[0]
        totals = emphasised.sum_of_influences(
            POSITIVE_CLASS, partial(paired_totals, model_of, block_of, pairs, sweep[:2])
        )
        differing = partial(_count_differing, replace(measure, emphasis=None), pairs)
        least = np.zeros((len(pairs), 1)) if units.is_simple.all() else p_of_unanimous(units.total(differing))
        return [
            delong_finding(difference, AucSpread.of_units(sweep, own).variance, p, units, level)
            for difference, own, p in zip(differences, totals, least, strict=True)
        ]


def _count_differing(measure: Measure, pairs: Pairs, units: Units) -> Array:
    tallies = [Tallies(model) for model in (units.cases, *units.others)]
    return np.array([count_differing(measure, tallies[a], tallies[b], units) for a, b in pairs])


def _alike_as_one(models: list[Cases], measures: list[Measure]) -> list[Cases]:
    """One weighted case for all those of a block that the measures cannot tell apart under any model."""
    first = models[0]
    features = [first.target] if first.classes else []
    if any(measure.metric.tally.is_of_calls for measure in measures):
        features += [model.predicted for model in models if model.predicted is not None]
    for measure in (measure for measure in measures if not measure.metric.tally.is_of_calls):
        parts = (share.part for model in models if (share := Proportion.of(measure, Tallies(model))))
        # Wrong, right, or partly right.
        features += [(part > 0).astype(np.int16) + (part % 1 > 0) for part in parts]
    cells = combine(first.group, first.n_groups, np.zeros(len(first), np.int32), 1)
    for feature in features:
        cells = combine(cells.codes, cells.n_levels, feature, int(feature.max()) + 1)
    weight = Grouping.of(len(first), cells.codes, cells.n_levels, first.weight).n
    return [replace(model.take(cells.examples), weight=weight) for model in models]
