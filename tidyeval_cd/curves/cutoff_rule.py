"""What makes one cutoff better than another."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from tidyeval_cd.arrays.compiled import Array
from tidyeval_cd.checks import check_choice, check_number
from tidyeval_cd.curves.cutoff_counts import CutoffCounts, count_measures
from tidyeval_cd.errors import InputError, InputTypeError
from tidyeval_cd.inputs.study import Study
from tidyeval_cd.metrics.declaration import Metric
from tidyeval_cd.metrics.measures import Measure
from tidyeval_cd.tallies.ranking import Curve

# Values this close differ only by rounding.
_TOLERANCE = 1e-11
# What to make the most of, once a constraint has secured the other side of the trade.
_COUNTERPART = {
    **dict.fromkeys(["Sensitivity", "Neg Pred Value", "False Neg Rate", "False Omission Rate", "FN"], "Specificity"),
    **dict.fromkeys(["Specificity", "Pos Pred Value", "False Pos Rate", "False Discovery Rate", "FP"], "Sensitivity"),
}


@dataclass(frozen=True)
class Bound:
    measure: Measure
    # One for all, or one for each point.
    limit: float | Array
    # 1 for a floor, -1 for a ceiling.
    sign: int

    def shortfall(self, values: Array) -> Array:
        """How far each value is from meeting the bound: 0 if it does, and NaN if it is undefined."""
        return np.maximum(self.sign * (self.limit - values) - _TOLERANCE * np.maximum(np.abs(self.limit), 1), 0)


@dataclass(frozen=True)
class CutoffRule:
    goal: Measure
    bounds: list[Bound]

    @classmethod
    def of(cls, study: Study, metric: Any, costs: Any, at_least: Any, at_most: Any) -> "CutoffRule":
        bounds = [*_bounds(study, "at_least", at_least, 1), *_bounds(study, "at_most", at_most, -1)]
        return cls(_goal(study, metric if costs is None else _cost(costs), bounds), bounds)

    @property
    def measures(self) -> list[Measure]:
        return list(dict.fromkeys([self.goal, *(bound.measure for bound in self.bounds)]))

    @property
    def strictest(self) -> int | None:
        """The end of the curve toward which all the bounds push: 0 calls no case positive, and -1 every case."""
        return {"Sensitivity": 0, "Specificity": -1}.get(_counterpart(self.bounds))

    def best_points(self, counts: CutoffCounts, has_raw_scores: bool, or_nearest: bool) -> tuple[Array, Array]:
        """All the points that are best in their group, and each group's cutoff for calling nothing positive."""
        values, starts = counts.metrics(self.measures), counts.bounds[:-1]
        merit = self.goal.merit(values[self.goal.name])
        # The cutoff that calls nothing positive: `evaluate` takes none above 1.
        highest = counts.threshold[np.minimum(starts + 1, counts.bounds[1:] - 1)]
        top = np.full(starts.size, np.inf) if has_raw_scores else np.where(highest < 1, 1, np.nan)
        merit[starts[np.isnan(top)]] = np.nan
        if self.bounds:
            shortfall = np.max([bound.shortfall(values[bound.measure.name]) for bound in self.bounds], axis=0)
            allowed = np.repeat(np.fmin.reduceat(shortfall, starts), np.diff(counts.bounds)) if or_nearest else 0
            merit[~(shortfall <= allowed)] = np.nan
        best = np.fmax.reduceat(merit, starts)
        floor = best - _TOLERANCE * np.abs(np.where(np.isinf(best), 0, best))
        return np.flatnonzero(merit >= np.repeat(floor, np.diff(counts.bounds))), top

    def choose(self, counts: CutoffCounts, has_raw_scores: bool, or_nearest: bool = False) -> tuple[Array, Array]:
        """Each group's best point and its cutoff. If no point meets the bounds, that is NaN or else the nearest."""
        (points, top), starts = self.best_points(counts, has_raw_scores, or_nearest), counts.bounds[:-1]
        youden = counts.values(_youden_where_defined, points)["J"]
        ranked = points[np.lexsort([-np.round(youden, 10), counts.group[points]])]
        firsts = np.searchsorted(counts.group[points], np.arange(starts.size + 1))
        is_found, chosen = np.diff(firsts) > 0, starts.copy()
        chosen[is_found] = ranked[firsts[:-1][is_found]]
        return chosen, np.where(is_found, np.where(chosen == starts, top, counts.threshold[chosen]), np.nan)


def _one_measure(study: Study, argument: str, metric: Any) -> Measure:
    found = count_measures(study, [metric]) if isinstance(metric, str | Metric) else []
    if len(found) != 1:
        raise InputTypeError(f"{argument} takes the name of one metric or a Metric, but got {metric!r}.")
    return found[0]


def _bounds(study: Study, argument: str, limits: Mapping[Any, float] | None, sign: int) -> list[Bound]:
    if limits is not None and not isinstance(limits, Mapping):
        raise InputTypeError(f'{argument} must be a dict such as {{"Sensitivity": 0.9}}, but is {limits!r}.')
    bounds = []
    for name, limit in (limits or {}).items():
        measure = _one_measure(study, argument, name)
        bounds.append(Bound(measure, check_number(f"{argument}[{name!r}]", limit, *measure.metric.limits), sign))
    return bounds


def _cost(costs: Mapping[str, float]) -> Metric:
    if not isinstance(costs, Mapping):
        raise InputTypeError(f'costs must be a dict such as {{"FN": 5, "FP": 1}}, but is {costs!r}.')
    cells = ["TP", "FP", "FN", "TN"]
    given = {check_choice("costs", cell, cells): check_number(f"costs[{cell!r}]", cost) for cell, cost in costs.items()}
    tp, fp, fn, tn = (given.get(cell, 0.0) for cell in cells)
    if not (fn > tp and fp > tn):
        raise InputError(
            f"Each mistake must cost more than the right answer (FN above TP, FP above TN), but costs={costs!r}."
        )
    return Metric("Cost", lambda c: (tp * c.tp + fp * c.fp + fn * c.fn + tn * c.tn) / c.n, better="lower")


def _counterpart(bounds: list[Bound]) -> str:
    sides = {_COUNTERPART.get(bound.measure.metric.name, "Youden J") for bound in bounds}
    return sides.pop() if len(sides) == 1 else "Youden J"


def _goal(study: Study, metric: str | Metric | None, bounds: list[Bound]) -> Measure:
    if metric is None:
        is_weighed = bool(bounds) and all(bound.measure.by_difficulty for bound in bounds)
        metric = "d_" * is_weighed + _counterpart(bounds)
    goal = _one_measure(study, "metric", metric)
    if goal.metric.better is None:
        raise InputError(f"{goal.name!r} has no better direction. Bound it with at_least or at_most instead.")
    return goal


def _youden_where_defined(curve: Curve) -> dict[str, Array]:
    counts = curve.counts
    with np.errstate(invalid="ignore"):
        return {"J": np.nan_to_num(counts.tp / counts.positives) - np.nan_to_num(counts.fp / counts.negatives)}
