"""Count metrics and net benefit at every threshold."""

from dataclasses import replace
from typing import Any, Unpack

import numpy as np

from tidyeval_cd.arrays.compiled import Array
from tidyeval_cd.cases import Cases, Scale
from tidyeval_cd.checks import check_flag
from tidyeval_cd.curves.bands import banded_frame, net_benefit_band
from tidyeval_cd.curves.by_class import curves_frame, tabulate_classes
from tidyeval_cd.curves.corners import is_corner, keeps_only_corners
from tidyeval_cd.curves.cutoff_counts import CutoffCounts, count_measures, measure_along, open_for_cutoffs, pick
from tidyeval_cd.design.arguments import DecisionCurveOptions, Name, PredictionCols, ThresholdOptions, as_meant
from tidyeval_cd.design.design import Design
from tidyeval_cd.design.signatures import takes_options
from tidyeval_cd.errors import InputError
from tidyeval_cd.inference.settings import InferenceSettings
from tidyeval_cd.inputs.purpose import Purpose
from tidyeval_cd.inputs.study import Part, refuse_metrics_named
from tidyeval_cd.names import TaskName
from tidyeval_cd.results.opening import open_study
from tidyeval_cd.table import GROUP, Table, take
from tidyeval_cd.tallies.ranking import Curve
from tidyeval_cd.tallies.scales import unscaled
from tidyeval_cd.tallies.tallies import Tallies

DECISION_CURVE = Purpose("decision_curve", ("probabilities",), takes_calls=True)
_PERCENTS = np.arange(1, 100) / 100


@takes_options
def threshold_metrics(
    data: Any,
    target_col: Name | None = None,
    prediction_cols: PredictionCols | None = None,
    type: TaskName | None = None,
    **options: Unpack[ThresholdOptions],
) -> Any:
    """Give the count metrics that `evaluate` would report at each cutoff.

    The predictions may be any scores that are higher for the positive class. `metrics` takes any binomial metric that
    is made of counts, ``d_`` forms and your own included.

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
    study = open_for_cutoffs(data, Design.of(target_col, prediction_cols, type, options), "threshold_metrics")
    measures = count_measures(study, options["metrics"])
    refuse_metrics_named(["Threshold", "Class"], measures)

    def tabulate(tallies: Tallies, part: Part) -> Table:
        cutoffs = None if options["thresholds"] is None else _falling(tallies.cases, options["thresholds"])
        counts = CutoffCounts(tallies, part, cutoffs)
        threshold = unscaled(tallies.cases, counts.threshold)
        table: Table = {GROUP: counts.group, "Threshold": threshold}
        if cutoffs is not None:
            return table | counts.metrics(measures)
        # The point at infinity is no cutoff, but stays where it is all that shows an empty group.
        is_kept = np.ones(counts.group.size, bool)
        is_kept[counts.bounds[:-1]] = np.diff(counts.bounds) == 1
        if keeps_only_corners(part.cases):
            found = counts.values(lambda curve: {"TP": curve.counts.tp})["TP"]
            points = np.flatnonzero(is_kept & is_corner(counts.group, found))
            return take(table, points) | counts.metrics(measures, points)
        if is_kept[1:].all() and not is_kept[0] and not part.is_repeated:
            # Cut first, since pandas would copy a slice of each column.
            return take(table, slice(1, None)) | measure_along(pick(counts.curve, slice(1, None)), measures)
        return take(table | counts.metrics(measures), is_kept)

    by_difficulty = any(measure.by_difficulty for measure in measures)
    return curves_frame(study, tabulate_classes(study, tabulate, options["prevalence"], by_difficulty))


@takes_options
def decision_curve(
    data: Any,
    target_col: Name | None = None,
    prediction_cols: PredictionCols | None = None,
    type: TaskName | None = None,
    *,
    intervals: bool = False,
    **options: Unpack[DecisionCurveOptions],
) -> Any:
    """Give the net benefit of treating the cases whose probability reaches each threshold, from 0 to below 1.

    At threshold t it is (TP - FP t / (1 - t)) / N: someone who would treat at a risk of t holds a needless
    treatment to cost t / (1 - t) of what a needed one gains. A case-control sample needs `prevalence`.
    Predicted classes, such as the result of a test, count as probabilities of 0 and 1.

    Parameters
    ----------
    intervals
        Adds ``Lower`` and ``Upper``: the confidence interval for the model's net benefit at each threshold.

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
    cutoffs = _PERCENTS if options["thresholds"] is None else np.array(options["thresholds"])
    if cutoffs[0] < 0 or cutoffs[-1] >= 1:
        raise InputError("thresholds must be from 0 to below 1, where a needless treatment would cost infinitely much.")
    design = Design.of(target_col, prediction_cols, type, options)
    study = open_study(data, design, replace(DECISION_CURVE, needs_units=check_flag("intervals", intervals)))
    study = replace(study, parts=[replace(part, cases=_as_risks(part.cases)) for part in study.parts])

    def tabulate(tallies: Tallies, part: Part) -> Table:
        falling = _PERCENTS[::-1] if options["thresholds"] is None else _falling(tallies.cases, cutoffs.tolist())
        counts = CutoffCounts(tallies, part, falling)
        table = {GROUP: counts.group, "Threshold": counts.threshold, **counts.values(_net_benefits)}
        if intervals:
            settings, is_restated = InferenceSettings.of(options), options["prevalence"] is not None
            table = net_benefit_band(table, tallies, part, settings, is_restated, falling)
        return take(table, np.arange(counts.group.size).reshape(-1, falling.size)[:, ::-1].ravel())

    return banded_frame(study, tabulate_classes(study, tabulate, options["prevalence"]))


def _falling(cases: Cases, thresholds: Any) -> Array:
    """The user's thresholds as cutoffs for the cases' scores."""
    sign = -1 if cases.scale is Scale.FLIPPED else 1
    return np.unique([as_meant(sign * each) for each in thresholds])[::-1]


def _as_risks(cases: Cases) -> Cases:
    """A test that only says yes or no gives risks of 1 and 0."""
    calls = (np.asarray(cases.predicted == position, float) for position in cases.scored_classes)
    return cases.ranked_by(tuple(calls) if cases.form == "classes" else cases.scores)


def _net_benefits(curve: Curve) -> dict[str, Array]:
    counts, weighed, odds = curve.counts, curve.d_counts, curve.threshold / (1 - curve.threshold)
    with np.errstate(invalid="ignore"):
        return {
            "Net Benefit": (counts.tp - counts.fp * odds) / counts.n,
            "Treat All": (counts.positives - counts.negatives * odds) / counts.n,
            "Treat None": np.zeros(odds.size),
        } | ({} if weighed is None else {"d_Net Benefit": (weighed.tp - weighed.fp * odds) / weighed.n})
