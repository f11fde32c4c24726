"""Choosing a cutoff."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np

from tidyeval_cd.arrays.compiled import Array
from tidyeval_cd.cases import Task
from tidyeval_cd.decisions.calls import Calls, measure_along, pick
from tidyeval_cd.decisions.sweeping import Numbers, tabulate_classes, to_frame
from tidyeval_cd.decisions.thresholds import refuse_metrics_named
from tidyeval_cd.errors import InputError, InputTypeError
from tidyeval_cd.evaluation.curves import GROUP
from tidyeval_cd.inputs.request import Name, Options, PredictionCols
from tidyeval_cd.metrics.declaration import Metric
from tidyeval_cd.metrics.measures import Measure, as_needed
from tidyeval_cd.options import check_choice, check_number
from tidyeval_cd.table import Table
from tidyeval_cd.tallies import Tallies
from tidyeval_cd.tallies.ranking import Curve

# Values this close differ only by rounding.
_TOLERANCE = 1e-11
# What to make the most of, once a constraint has secured the other side of the trade.
_COUNTERPART = {
    **dict.fromkeys(["Sensitivity", "Neg Pred Value", "False Neg Rate", "False Omission Rate", "FN"], "Specificity"),
    **dict.fromkeys(["Specificity", "Pos Pred Value", "False Pos Rate", "False Discovery Rate", "FP"], "Sensitivity"),
}


def best_cutoff(
    data: Any,
    target_col: Name,
    prediction_cols: PredictionCols | None = None,
    type: Task | None = None,
    *,
    metric: str | Metric | None = None,
    costs: Mapping[str, float] | None = None,
    at_least: Mapping[Any, float] | None = None,
    at_most: Mapping[Any, float] | None = None,
    prevalence: Numbers | None = None,
    **options: Unpack[Options],
) -> Any:
    """Find each group's best cutoff: by a metric or by costs, perhaps under constraints.

    The values reported are optimistic, since the cutoff is chosen on the cases that it is scored on. Pass it to
    ``evaluate(cutoff=...)`` on other cases for a fair estimate.

    Parameters
    ----------
    data, target_col, prediction_cols, type, **options
        As in `evaluate`. `metrics` picks the count metrics to report. The predictions may be any scores that are
        higher for the positive class.
    metric
        The count metric to make best, ``d_`` forms and your own included. By default Youden J; but Specificity if
        only missed positives are constrained, and Sensitivity if only false alarms are.
    costs
        In place of `metric`: what each of ``"FN"``, ``"FP"``, ``"TP"`` and ``"TN"`` costs, 0 if left out. The
        mean ``Cost`` of a case is made least.
    at_least, at_most
        Bounds that count metrics must meet, such as ``at_least={"Sensitivity": 0.9}``.
    prevalence
        Chooses for one or several shares of positive cases, and restates the metrics for them.

    Returns
    -------
    frame
        The group columns, ``Class`` if multinomial, ``Cutoff``, the metric made best, and the other metrics at that
        cutoff. The cutoff is the lowest score that is called positive. Among equally good ones, that with the higher
        Youden J wins, and then the highest.

    Warns
    -----
    UndefinedMetricWarning
        If a group has no cutoff at which the metric is defined and the constraints are met. Its row is missing values.

    Examples
    --------
    >>> import pandas as pd
    >>> import tidyeval_cd as te
    >>> data = pd.DataFrame({"y": [0, 0, 1, 1], "p": [0.1, 0.6, 0.4, 0.9]})
    >>> te.best_cutoff(data, "y", "p", at_least={"Sensitivity": 0.9}, metrics=["F1"])
       Cutoff  Specificity  Sensitivity   F1
    0     0.4          0.5          1.0  0.8
    """
    if metric is not None and costs is not None:
        raise InputError("Pass either metric or costs, not both.")
    calls = Calls.read("best_cutoff", "ranking", data, target_col, prediction_cols, type, options)
    bounds = [*_bounds(calls, "at_least", at_least, 1), *_bounds(calls, "at_most", at_most, -1)]
    goal = _goal(calls, metric if costs is None else _cost(costs), bounds)
    measures = [goal, *(bound.measure for bound in bounds), *calls.measures(options.get("metrics"))]
    by_name: dict[str, Measure] = {}
    for measure in measures:
        if by_name.setdefault(measure.name, measure) != measure:
            raise InputError(f"Two different metrics are named {measure.name!r}. Rename one.")
    refuse_metrics_named(["Cutoff", "Class"], list(by_name))

    def tabulate(tallies: Tallies) -> Table:
        curve = calls.everywhere(tallies)
        # The cutoff that calls nothing positive: `evaluate` takes none above 1.
        highest = curve.threshold[np.minimum(curve.bounds[:-1] + 1, curve.bounds[1:] - 1)]
        top = np.where(highest < 1, 1, np.nan) if tallies.cases.form != "scores" else np.full(highest.size, np.inf)
        points, is_found = _best_points(curve, goal, bounds, np.isnan(top))
        best = pick(curve, points)
        cutoff = np.where(np.isinf(best.threshold), top, best.threshold)
        values = {"Cutoff": cutoff} | measure_along(best, list(by_name.values()))
        return {GROUP: best.group, **{name: np.where(is_found, each, np.nan) for name, each in values.items()}}

    cases = calls.study.cases
    cases = as_needed(cases, measures)
    table: Any = tabulate_classes(cases, tabulate, prevalence)
    is_unmet = bounds and np.isnan(table["Cutoff"]).any()
    return to_frame(calls.study, table, "No cutoff meets the constraints where Cutoff is missing." if is_unmet else "")


@dataclass(frozen=True)
class _Bound:
    measure: Measure
    limit: float
    # 1 for a floor, -1 for a ceiling.
    sign: int


def _one_measure(calls: Calls, argument: str, metric: Any) -> Measure:
    found = calls.measures([metric]) if isinstance(metric, str | Metric) else []
    if len(found) != 1:
        raise InputTypeError(f"{argument} takes the name of one metric or a Metric, but got {metric!r}.")
    return found[0]


def _bounds(calls: Calls, argument: str, limits: Mapping[Any, float] | None, sign: int) -> list[_Bound]:
    if limits is not None and not isinstance(limits, Mapping):
        raise InputTypeError(f'{argument} must be a dict such as {{"Sensitivity": 0.9}}, but is {limits!r}.')
    bounds = []
    for name, limit in (limits or {}).items():
        measure = _one_measure(calls, argument, name)
        bounds.append(_Bound(measure, check_number(f"{argument}[{name!r}]", limit, *measure.metric.limits), sign))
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


def _goal(calls: Calls, metric: str | Metric | None, bounds: list[_Bound]) -> Measure:
    if metric is None:
        sides = {_COUNTERPART.get(bound.measure.metric.name, "Youden J") for bound in bounds}
        is_weighed = bool(bounds) and all(bound.measure.by_difficulty for bound in bounds)
        metric = "d_" * is_weighed + (sides.pop() if len(sides) == 1 else "Youden J")
    goal = _one_measure(calls, "metric", metric)
    if goal.metric.better is None:
        raise InputError(f"{goal.name!r} has no better direction. Bound it with at_least or at_most instead.")
    return goal


def _best_points(curve: Curve, goal: Measure, bounds: list[_Bound], lacks_top: Array) -> tuple[Array, Array]:
    """Each group's best point, and whether it has one."""
    values = measure_along(curve, list(dict.fromkeys([goal, *(bound.measure for bound in bounds)])))
    merit = values[goal.name]
    merit = {"higher": np.positive, "lower": np.negative}.get(goal.metric.better or "", lambda x: -np.abs(x))(merit)
    starts = curve.bounds[:-1]
    merit[starts[lacks_top]] = np.nan
    for bound in bounds:
        slack = _TOLERANCE * max(abs(bound.limit), 1)
        merit[~(bound.sign * values[bound.measure.name] >= bound.sign * bound.limit - slack)] = np.nan
    best = np.fmax.reduceat(merit, starts)
    floor = best - _TOLERANCE * np.abs(np.where(np.isinf(best), 0, best))
    points = np.flatnonzero(merit >= np.repeat(floor, np.diff(curve.bounds)))
    tied = pick(curve, points)
    with np.errstate(invalid="ignore"):
        youden = np.nan_to_num(tied.counts.tp / tied.counts.positives) - np.nan_to_num(
            tied.counts.fp / tied.counts.negatives
        )
    ranked = points[np.lexsort([-np.round(youden, 10), tied.group])]
    is_found = np.diff(tied.bounds) > 0
    chosen = starts.copy()
    chosen[is_found] = ranked[tied.bounds[:-1][is_found]]
    return chosen, is_found
