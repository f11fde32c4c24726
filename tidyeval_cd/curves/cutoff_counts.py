"""The confusion counts that `evaluate` would find at other cutoffs."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from tidyeval_cd.arrays.compiled import Array, kernel
from tidyeval_cd.arrays.grouping import Grouping
from tidyeval_cd.cases import Cases
from tidyeval_cd.curves.binning import find_bins
from tidyeval_cd.design.arguments import MetricChoice
from tidyeval_cd.design.design import Design
from tidyeval_cd.errors import InputError, option
from tidyeval_cd.inputs.purpose import Purpose
from tidyeval_cd.inputs.selection import Selection
from tidyeval_cd.inputs.study import Part, Study
from tidyeval_cd.limits import check_cells
from tidyeval_cd.metrics.measures import Measure
from tidyeval_cd.results.opening import open_study
from tidyeval_cd.runtime.threads import in_threads
from tidyeval_cd.tallies.counts import Counts
from tidyeval_cd.tallies.ranking import Curve
from tidyeval_cd.tallies.scales import unscaled
from tidyeval_cd.tallies.tallies import POSITIVE_CLASS, Tallies
from tidyeval_cd.tasks.choosing import BINOMIAL
from tidyeval_cd.tasks.class_predictions import for_single_precision

_BLOCK = 1 << 15


def open_for_cutoffs(data: Any, design: Design, function: str, needs_units: bool = False) -> Study:
    """A study whose cases are called positive at a cutoff exactly if their score reaches it, also under a vote."""
    purpose = Purpose(function, ("ranking",), keeps_details=design.id_method == "majority", needs_units=needs_units)
    study = open_study(data, design, purpose)
    if any(part.cases.form == "votes" and not part.cases.vote_cutoffs for part in study.parts):
        raise InputError(f"{function}() needs the rows behind the votes, which this result lacks. Pass the raw data.")
    return replace(study, parts=[replace(part, cases=_on_scale_of_cutoffs(part.cases)) for part in study.parts])


def _on_scale_of_cutoffs(cases: Cases) -> Cases:
    aligned = tuple(unscaled(cases, each) for each in cases.aligned) if cases.keys else cases.aligned
    return replace(cases.ranked_by(cases.vote_cutoffs or cases.scores), aligned=aligned)


def count_measures(study: Study, metrics: MetricChoice) -> list[Measure]:
    """The count metrics of one class against the rest that `metrics` asks for."""
    selection = Selection.of(metrics)
    for measure in selection.asked_for(BINOMIAL):
        if measure.metric.over != "counts":
            raise InputError(f"{measure.name!r} is the same at every cutoff. Name a metric that is made of counts.")
        if measure.emphasis:
            weights = "1 minus the difficulty" if measure.emphasis == "Easy" else "the difficulty"
            raise InputError(
                f"Cutoffs take the plain and the d_ forms of a metric. For {measure.name!r}, name "
                f"{measure.metric.name!r}, and pass {weights} as " + option("weight_col") + "."
            )
    measures = selection.resolve(BINOMIAL, "classes", all(part.cases.if_right is not None for part in study.parts))
    return [measure for measure in measures if not measure.emphasis]


class CutoffCounts:
    """Each group's points: some falling cutoffs, or else infinity and then each distinct score of any repeat."""

    def __init__(self, tallies: Tallies, part: Part | None, cutoffs: Array | None = None) -> None:
        """Without `part`, each block under each weighting is a group."""
        self._part = part = part if part and part.is_repeated else None
        self.curve = curve = _everywhere(tallies) if cutoffs is None else _at(tallies, cutoffs)
        self.group, self.threshold, self.bounds = curve.group, curve.threshold, curve.bounds
        if part:
            group = part.group_of_block[curve.group]
            order = np.lexsort([-curve.threshold, group])
            group, threshold = group[order], curve.threshold[order]
            is_new = np.r_[True, (group[1:] != group[:-1]) | (threshold[1:] != threshold[:-1])]
            self.group, self.threshold = group[is_new], threshold[is_new]
            self.bounds = np.searchsorted(self.group, np.arange(part.groups.size + 1))
            # For each point of each repeat, the group's point from which it holds.
            self._holds_from = (np.cumsum(is_new) - 1)[np.argsort(order)]

    def values(self, of_curve: Callable[[Curve], dict[str, Array]], points: Array | None = None) -> dict[str, Array]:
        """Something that follows from counts, at all points or at some. Over repeats it is the mean."""
        part, curve = self._part, self.curve
        if not part:
            return of_curve(curve if points is None else pick(curve, points))
        found, points = of_curve(curve), np.arange(self.group.size) if points is None else points
        # Each block's turn is its number among the repeats of its group.
        turn = np.arange(part.cases.n_groups) - np.searchsorted(part.group_of_block, part.group_of_block)
        totals, turn_of_point = np.zeros((len(found), points.size)), np.where(part.has_cases, turn, -1)[curve.group]
        for number in range(turn.max() + 1):
            own, latest = np.flatnonzero(turn_of_point == number), np.full(self.group.size, -1)
            latest[self._holds_from[own]] = own
            latest = np.maximum.accumulate(latest)[points]
            is_there = (latest >= 0) & (part.group_of_block[curve.group[latest]] == self.group[points])
            for total, values in zip(totals, found.values(), strict=True):
                total += np.where(is_there, values[latest], 0)
        n_repeats = part.mean_of_repeats(np.ones(part.cases.n_groups)) * part.n_repeats
        return dict(zip(found, totals / n_repeats[self.group[points]], strict=True))

    def metrics(self, measures: Sequence[Measure], points: Array | None = None) -> dict[str, Array]:
        return self.values(lambda curve: measure_along(curve, measures), points)


def counts_under(cases: Cases, weights: Array, support: Array, tried: Array) -> CutoffCounts:
    """The counts under each row of weights, with the classes as large as in the whole sample."""
    return CutoffCounts(Tallies(cases).reweighted(weights * class_factors(cases, weights, support)), None, tried)


def class_factors(cases: Cases, weights: Array, support: Array) -> Array:
    totals = np.stack([weights[:, cases.target == label].sum(axis=1) for label in (0, 1)], axis=1)
    return np.divide(support, totals, out=np.zeros(totals.shape), where=totals > 0).take(cases.target, axis=1)


def _at(tallies: Tallies, falling: Array) -> Curve:
    """The scores are binned, not sorted."""
    cases, n_groups, n_bins = tallies.cases, tallies.grouping.size, falling.size + 1
    check_cells(n_groups * n_bins * 2, "Counting every group at every threshold", "Pass fewer thresholds.")
    edges = np.nextafter(for_single_precision(falling) if cases.is_single_precision else falling, -np.inf)[::-1]
    cell = find_bins(cases, np.tile(edges, (cases.n_groups, 1))) * 2 + (cases.target == cases.positive)
    if cases.group.size:
        cell += cases.group * (2 * n_bins)
    cells = Grouping(len(cases), cell, cases.n_groups * n_bins * 2, tallies.grouping.weights)

    def split(sums: Array) -> tuple[Array, Array]:
        """What lies below each cutoff and what reaches it, for the negatives and for the positives."""
        bins = sums.reshape(n_groups, n_bins, 2)
        below, reaching = bins.cumsum(axis=1)[:, -2::-1], bins[:, ::-1].cumsum(axis=1)[:, :-1]
        return below.reshape(-1, 2).T, reaching.reshape(-1, 2).T

    def counted(if_right: Array, if_wrong: Array) -> Counts:
        ((tn, _), (_, tp)), ((_, fn), (fp, _)) = split(if_right), split(if_wrong)
        return Counts(tp, fp, fn, tn)

    right, wrong = cases.if_right, cases.if_wrong
    weighed = None if right is None or wrong is None else counted(cells.sum(right), cells.sum(wrong))
    group, bounds = np.repeat(np.arange(n_groups, dtype=np.int32), falling.size), np.arange(n_groups + 1) * falling.size
    return Curve(bounds, group, np.tile(falling, n_groups), counted(cells.n, cells.n), weighed)


def _everywhere(tallies: Tallies) -> Curve:
    curve = tallies.curve(tallies.pooled(POSITIVE_CLASS))
    if not tallies.cases.is_single_precision:
        return curve
    # A mean of single-precision scores, passed as a cutoff, also takes in the means that round alike.
    points = np.empty(curve.threshold.size, np.int64)
    _last_reaching(curve.threshold, curve.group, for_single_precision(curve.threshold), points)
    return replace(pick(curve, points), threshold=curve.threshold)


def pick(curve: Curve, points: Array | slice) -> Curve:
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


@kernel
def _last_reaching(falling: Array, group: Array, cutoffs: Array, out: Array) -> None:
    last = 0
    for i in range(cutoffs.size):
        last = max(last, i)
        while last + 1 < falling.size and group[last + 1] == group[i] and falling[last + 1] >= cutoffs[i]:
            last += 1
        out[i] = last
