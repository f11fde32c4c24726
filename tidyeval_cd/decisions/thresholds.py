"""Count metrics and net benefit at every threshold."""

from typing import Any, Unpack

import numpy as np

from tidyeval_cd.cases import Task
from tidyeval_cd.decisions.calls import Calls, measure_along
from tidyeval_cd.decisions.sweeping import Numbers, check_numbers, tabulate_classes, to_frame
from tidyeval_cd.errors import InputError
from tidyeval_cd.evaluation.curves import GROUP
from tidyeval_cd.inputs.request import Name, Options, PredictionCols
from tidyeval_cd.metrics.measures import as_needed
from tidyeval_cd.table import Table, take
from tidyeval_cd.tallies import Tallies


def threshold_metrics(
    data: Any,
    target_col: Name,
    prediction_cols: PredictionCols | None = None,
    type: Task | None = None,
    *,
    thresholds: Numbers | None = None,
    prevalence: Numbers | None = None,
    **options: Unpack[Options],
) -> Any:
    """Give the count metrics that `evaluate` would report at each cutoff.

    Parameters
    ----------
    data, target_col, prediction_cols, type, **options
        As in `evaluate`. `metrics` takes any binomial metric that is made of counts, ``d_`` forms and your own
        included. The predictions may be any scores that are higher for the positive class.
    thresholds
        The cutoffs to try. By default, each distinct score of the group.
    prevalence
        Restates the metrics for one or several shares of positive cases.

    Returns
    -------
    frame
        The group columns, ``Class`` if multinomial, ``Threshold`` (falling) and the metrics.

    Warns
    -----
    UndefinedMetricWarning
        If a metric is undefined at every threshold. One that is undefined only at an end is just missing there.

    Examples
    --------
    >>> import pandas as pd
    >>> import tidyeval_cd as te
    >>> data = pd.DataFrame({"y": [0, 0, 1, 1], "p": [0.1, 0.6, 0.4, 0.9]})
    >>> te.threshold_metrics(data, "y", "p", thresholds=[0.3, 0.5], metrics=["F1", "recall"])
       Threshold   F1  Sensitivity
    0        0.5  0.5          0.5
    1        0.3  0.8          1.0
    """
    cutoffs = None if thresholds is None else check_numbers("thresholds", thresholds, -np.inf, np.inf)[::-1]
    calls = Calls.read("threshold_metrics", "ranking", data, target_col, prediction_cols, type, options)
    measures = calls.measures(options.get("metrics"))
    refuse_metrics_named(["Threshold", "Class"], [measure.name for measure in measures])

    def tabulate(tallies: Tallies) -> Table:
        curve = calls.everywhere(tallies) if cutoffs is None else calls.at(tallies, cutoffs)
        table: Table = {GROUP: curve.group, "Threshold": curve.threshold, **measure_along(curve, measures)}
        if cutoffs is not None:
            return table
        # The point at infinity is no cutoff, but stays where it is all that shows an empty group.
        is_kept = np.ones(curve.group.size, bool)
        is_kept[curve.bounds[:-1]] = np.diff(curve.bounds) == 1
        return take(table, slice(1, None) if is_kept[1:].all() and not is_kept[0] else is_kept)

    cases = calls.study.cases
    cases = as_needed(cases, measures)
    return to_frame(calls.study, tabulate_classes(cases, tabulate, prevalence))


def refuse_metrics_named(reserved: list[str], names: list[str]) -> None:
    for name in set(reserved) & set(names):
        raise InputError(f"A metric cannot be named {name!r}, which is a column of the result.")


def decision_curve(
    data: Any,
    target_col: Name,
    prediction_cols: PredictionCols | None = None,
    type: Task | None = None,
    *,
    thresholds: Numbers | None = None,
    prevalence: Numbers | None = None,
    **options: Unpack[Options],
) -> Any:
    """Give the net benefit of treating the cases whose probability reaches each threshold.

    At threshold t it is (TP - FP t / (1 - t)) / N: someone who would treat at a risk of t holds a needless
    treatment to cost t / (1 - t) of what a needed one gains.

    Parameters
    ----------
    data, target_col, prediction_cols, type, **options
        As in `evaluate`.
    thresholds
        Probabilities from 0 to below 1. By default 0.01, 0.02, ... 0.99.
    prevalence
        Restates the curve for one or several shares of positive cases, as a case-control sample needs.

    Returns
    -------
    frame
        The group columns, ``Class`` if multinomial, ``Threshold`` (rising), the model's ``Net Benefit``, and that
        of ``Treat All`` and ``Treat None``; with `difficulty_col` also ``d_Net Benefit``.

    Examples
    --------
    >>> import pandas as pd
    >>> import tidyeval_cd as te
    >>> data = pd.DataFrame({"y": [1, 1, 1, 0, 1] + [0] * 5, "p": [0.8] * 4 + [0.1] * 6})
    >>> te.decision_curve(data, "y", "p", thresholds=0.2)
       Threshold  Net Benefit  Treat All  Treat None
    0        0.2        0.275       0.25         0.0
    """
    cutoffs = np.arange(1, 100) / 100 if thresholds is None else check_numbers("thresholds", thresholds, 0, 1)
    if cutoffs[-1] == 1:
        raise InputError("thresholds must be below 1, where a needless treatment would cost infinitely much.")
    calls = Calls.read("decision_curve", "probabilities", data, target_col, prediction_cols, type, options)

    def tabulate(tallies: Tallies) -> Table:
        curve = calls.at(tallies, cutoffs)
        counts, weighed, odds = curve.counts, curve.d_counts, curve.threshold / (1 - curve.threshold)
        with np.errstate(invalid="ignore"):
            table: Table = {
                GROUP: curve.group,
                "Threshold": curve.threshold,
                "Net Benefit": (counts.tp - counts.fp * odds) / counts.n,
                "Treat All": (counts.positives - counts.negatives * odds) / counts.n,
                "Treat None": np.zeros(odds.size),
            }
            if weighed is not None:
                table["d_Net Benefit"] = (weighed.tp - weighed.fp * odds) / weighed.n
        return table

    return to_frame(calls.study, tabulate_classes(calls.study.cases, tabulate, prevalence))
