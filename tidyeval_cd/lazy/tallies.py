"""The tallies of a whole lazy frame. Whatever looks at single cases is a pass over the frame.

The metrics are first computed on one case, which shows what they will ask for, so that one pass serves many. Anything
else that a formula asks for later gets a pass of its own.
"""

import threading
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, cast

import numpy as np

from tidyeval_cd.arrays.compiled import Array
from tidyeval_cd.arrays.grouping import Grouping
from tidyeval_cd.cases import Cases, Emphasis
from tidyeval_cd.inputs.study import Part, Study
from tidyeval_cd.lazy import sizes
from tidyeval_cd.lazy.clusters import find_cluster_sums, own_totals, sum_of_influences
from tidyeval_cd.lazy.engine import Merge, Summarise
from tidyeval_cd.lazy.quantiles import GroupSizes, find_quantiles
from tidyeval_cd.lazy.ranges import Ranges
from tidyeval_cd.lazy.rankings import Swept, ranking_of, rows_of_ranking, sweep_rankings
from tidyeval_cd.lazy.ranks import find_rank_products
from tidyeval_cd.lazy.riders import Rider
from tidyeval_cd.lazy.rows import Rows
from tidyeval_cd.lazy.sampling import sample, sampling_rate
from tidyeval_cd.lazy.study import LazyStudy
from tidyeval_cd.lazy.units import lazy_units
from tidyeval_cd.metrics.measures import as_needed
from tidyeval_cd.tallies import sweep as sums
from tidyeval_cd.tallies.counts import CELLS, Counts
from tidyeval_cd.tallies.ranking import Curve, RankingKey
from tidyeval_cd.tallies.tallies import POSITIVE_CLASS, Tallies
from tidyeval_cd.tallies.totals import FRACTIONAL_WEIGHTS, WEIGHED_CASES, Statistic
from tidyeval_cd.tallies.units import Units

Request = tuple[Statistic, tuple[Any, ...]]


def tallied(lazy: LazyStudy, use: Callable[[Tallies], object]) -> Study:
    """The study of all the rows. `use` does with some tallies what will be done with its own."""
    tallies = tallies_of(lazy, use)
    return replace(lazy.outline, parts=[replace(lazy.joined, cases=tallies.cases, ready_tallies=tallies)])


def tallies_of(lazy: LazyStudy, use: Callable[[Tallies], object]) -> "LazyTallies":
    outline = lazy.outline
    example = as_needed(outline.parts[0].cases, outline.measures).take(np.arange(1))
    rehearsal = _Rehearsal(example.regrouped(np.zeros(1), 1))
    rehearsal.requests += [(WEIGHED_CASES, ()), (FRACTIONAL_WEIGHTS, ())]
    use(rehearsal)
    return LazyTallies(lazy, rehearsal)


class _Rehearsal(Tallies):
    """Notes what it is asked for."""

    def __init__(self, cases: Cases) -> None:
        super().__init__(cases)
        self.requests: list[Request] = []
        self.sweeps: list[RankingKey] = []
        self.curves: list[RankingKey] = []

    def _note(self, statistic: Statistic, arguments: tuple[Any, ...]) -> None:
        if statistic.key(arguments):
            self.requests.append((statistic, arguments))

    def _emphasised(self, emphasis: Emphasis) -> Tallies:
        return _Rehearsal(self.cases.emphasised(emphasis))

    def _compute(self, statistic: Statistic, arguments: tuple[Any, ...]) -> Any:
        self._note(statistic, arguments)
        return super()._compute(statistic, arguments)

    def quantiles(self, values_of: Callable[[Cases], Array], levels: tuple[float, ...]) -> Array:
        self._note(_SAMPLE_OF_VALUES, (values_of, sampling_rate()))
        return super().quantiles(values_of, levels)

    def sweep(self, key: RankingKey) -> Array:
        self.sweeps.append(key)
        return super().sweep(key)

    def curve(self, key: RankingKey = POSITIVE_CLASS) -> Curve:
        self.curves.append(key)
        return super().curve(key)


class LazyTallies(Tallies):
    """Its `cases` are one for each cell of each confusion matrix, which is all that counts need."""

    def __init__(self, lazy: LazyStudy, rehearsal: _Rehearsal, cells: Cases | None = None, lock: Any = None) -> None:
        # One pass at a time: an engine may not be safe in threads.
        self._lazy, self._rehearsal, self._passing = lazy, rehearsal, lock or threading.RLock()
        self._curves, self._swept = rehearsal.curves, dict[RankingKey, Swept]()
        keys = list(dict.fromkeys([*rehearsal.sweeps, *rehearsal.curves]))
        counting = replace(CELLS, merge=partial(_merge_cells, sizes.MAX_RETURNED))
        requests = [*rehearsal.requests, *((_SAMPLE_OF_RANKING, (key, sampling_rate())) for key in keys)]
        requests += [(counting, ())] if cells is None else []
        wanted = {statistic.key(arguments): (statistic, arguments) for statistic, arguments in requests}
        found = dict(zip(wanted, self._first_pass(list(wanted.values()), keys), strict=True))
        super().__init__(found.pop(counting.key(())) if cells is None else cells)
        for key, value in found.items():
            self.made.get(key, lambda value=value: value)  # type: ignore[misc]
        self._sweep_all(keys)
        self.roc_error = self._roc_error()

    def _emphasised(self, emphasis: Emphasis) -> Tallies:
        """The cells have their mean difficulties, so counts need no further pass."""
        lazy = self._lazy.mapped(lambda cases: cases.emphasised(emphasis))
        rehearsal = cast(_Rehearsal, self._rehearsal.emphasised(emphasis))
        return LazyTallies(lazy, rehearsal, self.cases.emphasised(emphasis), self._passing)

    def _compute(self, statistic: Statistic, arguments: tuple[Any, ...]) -> Any:
        return self._pass([(statistic, arguments)])[0]

    def quantiles(self, values_of: Callable[[Cases], Array], levels: tuple[float, ...]) -> Array:
        def rows_of(batch: Part) -> Rows:
            return Rows.of(values_of(batch.cases), batch.cases.grouping())

        ranges = self._ranges(_SAMPLE_OF_VALUES, values_of)
        with self._passing:
            return find_quantiles(self._lazy, rows_of, ranges, levels, GroupSizes(self.grouping.n, self.sample_size))

    def rank_products(self, first: Callable[[Cases], Array], second: Callable[[Cases], Array]) -> Array:
        sortings = [(values_of, self._ranges(_SAMPLE_OF_VALUES, values_of)) for values_of in (first, second)]
        with self._passing:
            return find_rank_products(self._lazy, sortings[0], sortings[1], self.grouping.size)

    def cluster_sums(self, values_of: Callable[[Cases], Array], centres: Array) -> Array:
        n_buckets = int(self.total(WEIGHED_CASES).sum() // sizes.RANGE_ROWS) + 1
        with self._passing:
            return find_cluster_sums(self._lazy, values_of, centres, n_buckets)

    def sweep(self, key: RankingKey) -> Array:
        return self._sweep_all([key])[key].sums

    def curve(self, key: RankingKey = POSITIVE_CLASS) -> Curve:
        """Through the ranking's blocks. Every point of it is a point of the full curve."""
        return ranking_of(self._sweep_all([key])[key].blocks).curve()

    def units(self) -> Units:
        return lazy_units(self.cases, self._lazy)

    def unit_totals(self, key: RankingKey, influence: Array | None = None) -> Array:
        return self.sum_of_influences(key, partial(own_totals, self.sweep(key)[:2]))

    def sum_of_influences(self, key: RankingKey, totals_of: Callable[[Rows], Array]) -> Array:
        ranges, sweep = self._ranges(_SAMPLE_OF_RANKING, key), self.sweep(key)
        with self._passing:
            return sum_of_influences(self._lazy, key, ranges, sweep, totals_of)

    def _ranges(self, statistic: Statistic, of: Any) -> Ranges:
        return Ranges.of(self.total(statistic, of, sampling_rate()), int(self.total(WEIGHED_CASES).sum()))

    def _first_pass(self, requests: list[Request], keys: list[RankingKey]) -> list[Any]:
        """The statistics ride along with the sort, if that needs nothing of them and they are small."""
        lazy, found = self._lazy, list[Any]()
        n_cells = lazy.joined.group_of_block.size * len(lazy.joined.cases.classes) ** 2
        may_ride = keys and all(key.kind == "plain" for key in keys) and n_cells <= sizes.RIDING_CELLS
        if not (may_ride and (sampled := lazy.sampled())):
            return self._pass(requests)
        few, scale = sampled
        samples = {key: [rows_of_ranking(Tallies(few).ranking(key))] for key in keys}
        n_cases = WEIGHED_CASES.compute(few, few.grouping()) * scale
        self._sweep_from(lazy.carrying(Rider(*_statistics(requests), found.extend)), samples, n_cases, None)
        return found

    def _pass(self, requests: list[Request]) -> list[Any]:
        with self._passing:
            return self._lazy.fold(*_statistics(requests)) if requests else []

    def _sweep_all(self, keys: list[RankingKey]) -> dict[RankingKey, Swept]:
        samples = {key: self.total(_SAMPLE_OF_RANKING, key, sampling_rate()) for key in keys if key not in self._swept}
        if samples:
            counts = self.class_counts() if any(key.kind != "plain" for key in samples) else None
            self._sweep_from(self._lazy, samples, self.total(WEIGHED_CASES), counts)
        return self._swept

    def _sweep_from(
        self, lazy: LazyStudy, samples: dict[RankingKey, list[Rows]], n_cases: Array, counts: Counts | None
    ) -> None:
        curves, measures = [key for key in self._curves if key in samples], lazy.outline.measures
        by_difficulty = any(m.by_difficulty and (curves or not m.metric.tally.is_of_calls) for m in measures)
        with self._passing:
            self._swept |= sweep_rankings(lazy, samples, n_cases, counts, curves, by_difficulty)

    def _roc_error(self) -> Array:
        bound = np.full(self.grouping.size, np.nan)
        for curve in (self._swept[key] for key in self._curves):
            pairs = curve.sums[sums.POSITIVES] * curve.sums[sums.NEGATIVES]
            # A pair whose order is hidden counts half, where it should count 0 or 1.
            bound = np.fmax(bound, np.divide(curve.hidden_pairs, 2 * pairs, out=np.zeros_like(pairs), where=pairs > 0))
        return bound


def _statistics(wanted: list[Request]) -> tuple[Summarise, Merge]:
    """How to find some statistics of a batch, and to merge them."""

    def compute(batch: Part) -> list[Any]:
        grouping = batch.cases.grouping()
        with np.errstate(all="ignore"):
            return [statistic.compute(batch.cases, grouping, *arguments) for statistic, arguments in wanted]

    def merge(first: list[Any], second: list[Any]) -> list[Any]:
        with np.errstate(all="ignore"):
            return [statistic.merge(a, b) for (statistic, _), a, b in zip(wanted, first, second, strict=True)]

    return compute, merge


def _merge_cells(limit: int, first: Cases, second: Cases) -> Cases:
    cells = CELLS.merge(first, second)
    sizes.check_size(
        len(cells), limit, "cells with cases in the confusion matrices", "Evaluate fewer groups at a time."
    )
    return cells


def _sample_of_values(cases: Cases, grouping: Grouping, values_of: Callable[[Cases], Array], rate: float) -> list[Rows]:
    few = cases.take(sample(cases.scores[0], rate))
    return [Rows.of(values_of(few), few.grouping())]


def _sample_of_ranking(cases: Cases, grouping: Grouping, key: RankingKey, rate: float) -> list[Rows]:
    return [rows_of_ranking(Tallies(cases.take(sample(cases.scores[0], rate))).ranking(key))]


_SAMPLE_OF_VALUES, _SAMPLE_OF_RANKING = Statistic(_sample_of_values), Statistic(_sample_of_ranking)
