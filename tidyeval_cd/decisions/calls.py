"""The confusion counts that `evaluate` would find at other cutoffs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tidyeval_cd.arrays.codes import combine
from tidyeval_cd.arrays.compiled import Array, kernel
from tidyeval_cd.arrays.grouping import Grouping
from tidyeval_cd.arrays.means import exact_means
from tidyeval_cd.arrays.sorting import sort_values
from tidyeval_cd.arrays.threads import in_threads
from tidyeval_cd.cases import Cases, Task
from tidyeval_cd.decisions.binning import find_bins
from tidyeval_cd.decisions.sweeping import first_columns, read_call
from tidyeval_cd.errors import InputError
from tidyeval_cd.inputs.predictions import for_single_precision
from tidyeval_cd.inputs.request import Name, PredictionCols
from tidyeval_cd.inputs.study import Study, prepare
from tidyeval_cd.limits import check_cells
from tidyeval_cd.metrics.declaration import Over
from tidyeval_cd.metrics.measures import Measure
from tidyeval_cd.metrics.selection import MetricChoice, Selection
from tidyeval_cd.tallies import Tallies
from tidyeval_cd.tallies.counts import Counts
from tidyeval_cd.tallies.ranking import Curve

_BLOCK = 1 << 14


@dataclass(frozen=True)
class Calls:
    """A study whose cases are called positive at a cutoff exactly if their score reaches it."""

    study: Study
    # For each group, whether its scores came in single precision.
    is_single: Array

    @classmethod
    def read(
        cls,
        function: str,
        need: Over,
        data: Any,
        target_col: Name,
        prediction_cols: PredictionCols | None,
        type: Task | None,
        options: Mapping[str, Any],
    ) -> "Calls":
        study = read_call(function, [need], data, target_col, prediction_cols, type, options)
        if study.request.id_method == "majority":
            request = replace(study.request, id_col=None, id_method="mean", case_col=study.request.id_col)
            pairs = zip(study.parts, prepare(data, request).parts, strict=True)
            study = replace(study, parts=[replace(ids, scores=_turning_points(rows)) for ids, rows in pairs])
        is_single = [column.raw.dtype == np.float32 for column in first_columns(data, study)]
        return cls(study, np.tile(is_single, study.parts[0].n_groups))

    def measures(self, metrics: MetricChoice) -> list[Measure]:
        """The count metrics of one class against the rest that `metrics` asks for."""
        selection = Selection.of(metrics)
        for measure, is_on in selection.named("binomial").items():
            if is_on and measure.metric.over != "counts":
                raise InputError(f"{measure.name!r} is the same at every cutoff. Name a metric that is made of counts.")
        return selection.resolve("binomial", "classes", self.study.parts[0].difficulty is not None)

    def at(self, tallies: Tallies, cutoffs: Array) -> Curve:
        """The counts of each group at each of some cutoffs, which rise or fall. The scores are binned, not sorted."""
        cases, n_groups, n_bins = tallies.cases, tallies.cases.n_groups, cutoffs.size + 1
        check_cells(n_groups * n_bins * 2, "Counting every group at every threshold", "Pass fewer thresholds.")
        order = slice(None, None, 1 if cutoffs[0] <= cutoffs[-1] else -1)
        applied = np.where(self.is_single[:, None], for_single_precision(cutoffs[order]), cutoffs[order])
        cell = find_bins(cases, np.nextafter(applied, -np.inf)) * 2 + (cases.target == cases.positive)
        if cases.group.size:
            cell += cases.group * (2 * n_bins)
        cells = Grouping(len(cases), cell, n_groups * n_bins * 2, tallies.grouping.weights)

        def split(sums: Array) -> tuple[Array, Array]:
            """What lies below each cutoff and what reaches it, for the negatives and for the positives."""
            bins = sums.reshape(n_groups, n_bins, 2)
            below, reaching = bins.cumsum(axis=1)[:, :-1], bins[:, ::-1].cumsum(axis=1)[:, -2::-1]
            return below[:, order].reshape(-1, 2).T, reaching[:, order].reshape(-1, 2).T

        def counted(if_right: Array, if_wrong: Array) -> Counts:
            ((tn, _), (_, tp)), ((_, fn), (fp, _)) = split(if_right), split(if_wrong)
            return Counts(tp, fp, fn, tn)

        right, wrong = cases.if_right, cases.if_wrong
        weighed = None if right is None or wrong is None else counted(cells.sum(right), cells.sum(wrong))
        group = np.repeat(np.arange(n_groups, dtype=np.int32), cutoffs.size)
        bounds = np.arange(n_groups + 1) * cutoffs.size
        return Curve(bounds, group, np.tile(cutoffs, n_groups), counted(cells.n, cells.n), weighed)

    def everywhere(self, tallies: Tallies) -> Curve:
        """The counts at infinity and at each distinct score, falling."""
        curve = tallies.ranking().curve()
        if not self.is_single.any():
            return curve
        # A mean of single-precision scores, passed as a cutoff, also takes in the means that round alike.
        applied = np.where(self.is_single[curve.group], for_single_precision(curve.threshold), curve.threshold)
        points = np.empty(applied.size, np.int64)
        _last_reaching(curve.threshold, curve.group, applied, points)
        return replace(pick(curve, points), threshold=curve.threshold)


def pick(curve: Curve, points: Array) -> Curve:
    """Some points of a curve, in the order of their groups."""
    group = curve.group[points]
    counts, d_counts = (each and each.map(lambda cells: cells[points]) for each in (curve.counts, curve.d_counts))
    assert counts is not None
    bounds = np.searchsorted(group, np.arange(curve.bounds.size))
    return Curve(bounds, group, curve.threshold[points], counts, d_counts)


def measure_along(curve: Curve, measures: Sequence[Measure]) -> dict[str, Array]:
    """Each measure at each point, a block at a time so that the formulas' temporaries stay in the cache."""
    n_points = curve.threshold.size
    check_cells(n_points * len(measures), "The metrics at every threshold", "Pass `thresholds`, or fewer metrics.")
    values = {measure.name: np.empty(n_points) for measure in measures}

    def fill(start: int) -> None:
        rows = slice(start, start + _BLOCK)
        blocks = [each and each.map(lambda cells: cells[rows]) for each in (curve.counts, curve.d_counts)]
        for measure in measures:
            counts = blocks[measure.by_difficulty]
            assert counts is not None
            values[measure.name][rows] = measure.of_counts(counts)

    in_threads(fill, range(0, n_points, _BLOCK), n_points)
    sizes = np.diff(curve.bounds)
    is_empty = curve.counts.map(lambda cells: cells[curve.bounds[:-1]]).n == 0
    if is_empty.any():
        for column in values.values():
            column[np.repeat(is_empty, sizes)] = np.nan
    return values


def _turning_points(rows: Cases) -> tuple[Array, ...]:
    """The highest cutoff at which each ID votes positive: its median, or its mean held between the middle two."""
    assert rows.identity is not None
    ids = combine(rows.group, rows.n_groups, rows.identity, int(rows.identity.max()) + 1)
    grouping = Grouping.of(len(rows), ids.codes, ids.n_levels)
    twice_middle = grouping.bounds[:-1] + grouping.bounds[1:]
    points = []
    for scores in rows.scores:
        rising = sort_values(scores, ids.codes, grouping.bounds)
        points.append(
            np.clip(exact_means(scores, grouping), rising[(twice_middle - 1) // 2], rising[twice_middle // 2])
        )
    return tuple(points)


@kernel
def _last_reaching(falling: Array, group: Array, cutoffs: Array, out: Array) -> None:
    last = 0
    for i in range(cutoffs.size):
        last = max(last, i)
        while last + 1 < falling.size and group[last + 1] == group[i] and falling[last + 1] >= cutoffs[i]:
            last += 1
        out[i] = last
