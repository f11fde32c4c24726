"""Confidence intervals for any metric."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Unpack

import numpy as np

from tidyeval_cd.arrays.compiled import Array
from tidyeval_cd.design.arguments import InferenceOptions, Name, PredictionCols
from tidyeval_cd.design.design import Design
from tidyeval_cd.design.signatures import takes_options
from tidyeval_cd.frames.lazy import engine_of
from tidyeval_cd.inference.bootstrap import bootstrap
from tidyeval_cd.inference.cutoff_drift import cutoff_drift
from tidyeval_cd.inference.degrees_of_freedom import degrees_of_freedom
from tidyeval_cd.inference.delong import delong_interval, suits_delong
from tidyeval_cd.inference.findings import NO_METHOD, Finding, findings_table, gather_findings, method_where
from tidyeval_cd.inference.formulas import around, reaches
from tidyeval_cd.inference.jackknife import jackknife_interval, tail_shape
from tidyeval_cd.inference.many_classes import has_many_classes, many_class_interval
from tidyeval_cd.inference.proportions import Proportion, wilson_interval
from tidyeval_cd.inference.ratios import ratio_interval
from tidyeval_cd.inference.settings import InferenceSettings, estimable_measures
from tidyeval_cd.inference.unobserved_outcomes import allow_for_empty_cells, allow_for_perfect_ranking
from tidyeval_cd.inputs.purpose import Purpose
from tidyeval_cd.inputs.scores import is_available, score_blocks
from tidyeval_cd.inputs.study import Study
from tidyeval_cd.metrics.measures import Measure, by_emphasis
from tidyeval_cd.names import TaskName
from tidyeval_cd.results.opening import open_study
from tidyeval_cd.table import Table
from tidyeval_cd.tallies.tallies import Tallies
from tidyeval_cd.tallies.units import Units

INTERVALS = Purpose("confidence_intervals", needs_units=True)


@takes_options
def confidence_intervals(
    data: Any,
    target_col: Name | None = None,
    prediction_cols: PredictionCols | None = None,
    type: TaskName | None = None,
    **options: Unpack[InferenceOptions],
) -> Any:
    """Give each metric of each group a confidence interval.

    Rows count as independent unless `id_col`, `cluster_col` or `case_col` says otherwise. A proportion gets Wilson's
    interval, AUC gets DeLong's, a calibration fit the jackknife's, and any other metric the bootstrap's.

    Returns
    -------
    frame
        One row per group and metric: the group columns, ``Metric``, ``Estimate``, ``Lower``, ``Upper``, ``Method``
        and ``Undefined Resamples``, the number of resamples in which the metric had no value.

    Warns
    -----
    UndefinedMetricWarning
        Once, if any interval is missing, as with one positive case or one cluster.

    Examples
    --------
    >>> import pandas as pd
    >>> import tidyeval_cd as te
    >>> data = pd.DataFrame({"y": [1] * 10 + [0] * 10, "p": [0.9] * 8 + [0.2] * 11 + [0.7]})
    >>> te.confidence_intervals(data, "y", "p", metrics=["Sensitivity", "Specificity"]).round(3)
            Metric  Estimate  Lower  Upper  Method  Undefined Resamples
    0  Sensitivity       0.8  0.490  0.943  Wilson                    0
    1  Specificity       0.9  0.596  0.982  Wilson                    0
    """
    design, settings = Design.of(target_col, prediction_cols, type, options), InferenceSettings.of(options)
    if engine_of(data):
        # Imported late, since it loads polars.
        from tidyeval_cd.inference.intervals_lazily import intervals_lazily

        return intervals_lazily(data, design, INTERVALS, settings, _intervals)
    study = open_study(data, design, INTERVALS)
    return study.frame(intervals_table(study, estimable_measures(study), settings))


def intervals_table(study: Study, measures: Sequence[Measure], settings: InferenceSettings) -> Table:
    with np.errstate(all="ignore"):
        found = [
            _intervals(study.tallies(part, measures), measures, settings).over_repeats(part) for part in study.parts
        ]
    return findings_table(study, measures, gather_findings(study, found), "Estimate", {})


def _intervals(tallies: Tallies, measures: Sequence[Measure], settings: InferenceSettings) -> Finding:
    """The Easy and Hard forms get the intervals of the plain ones under sampling weights."""
    found: dict[int, Finding] = {}
    for emphasis, plain in by_emphasis(measures).items():
        estimates = score_blocks(tallies, [measures[i] for i in plain])
        if emphasis and tallies.cases.if_right is None:
            findings = [Finding(each, each, NO_METHOD, estimate=each) for each in estimates]
        else:
            findings = _of_plain(tallies.emphasised(emphasis), list(plain.values()), estimates, settings)
        found.update(zip(plain, findings, strict=True))
    return Finding.stacked([found[i] for i in range(len(measures))]).noting(Units(tallies.cases))


def _of_plain(
    tallies: Tallies, measures: Sequence[Measure], estimates: Array, settings: InferenceSettings
) -> list[Finding]:
    units, level = tallies.units(), settings.level
    found: dict[int, Finding] = {}
    rest = []
    for i, measure in enumerate(measures):
        is_ratio = measure.metric.uncertainty.ratio_of is not None
        if not is_available(measure, tallies.cases):
            found[i] = Finding(estimates[i], estimates[i], NO_METHOD)
        elif measure.metric.uncertainty.form == "maximum":
            found[i] = Finding.of_maximum(estimates[i])
        elif not settings.uses_formulas:
            rest.append(i)
        elif proportion := Proportion.of(measure, tallies):
            found[i] = wilson_interval(proportion, estimates[i], units, level)
        elif suits_delong(measure):
            found[i] = delong_interval(tallies, units, level)
        elif has_many_classes(measure, tallies):
            found[i] = many_class_interval(measure, tallies, estimates[i], units, level)
        elif measure.metric.uncertainty.changes:
            found[i] = jackknife_interval(measure, tallies, estimates[i], units, level)
        elif is_ratio and not units.is_clustered.all():
            found[i] = ratio_interval(measure, tallies, units, level)
            rest += [i] if units.is_clustered.any() else []
        else:
            rest.append(i)
    if rest:
        resampled = _by_bootstrap(tallies, [measures[i] for i in rest], estimates[rest], units, settings)
        for i, finding in zip(rest, resampled, strict=True):
            found[i] = finding.where(units.is_clustered, found.get(i, finding))
    drift = cutoff_drift(tallies.cases, units, measures)
    return [found[i].only_for(estimates[i]).widened(drift[i], level, m.metric.limits) for i, m in enumerate(measures)]


def _by_bootstrap(
    tallies: Tallies, measures: Sequence[Measure], estimates: Array, units: Units, settings: InferenceSettings
) -> list[Finding]:
    spread = bootstrap([tallies.cases], units, measures, estimates[:, None], settings)
    skew, tail_df = tail_shape(tallies.cases, units, measures, estimates, settings.n_jobs)
    method = method_where(units.is_clustered, "Clustered bootstrap", "Bootstrap")
    findings = []
    for i, (measure, value) in enumerate(zip(measures, estimates, strict=True)):
        df = degrees_of_freedom(measure, tallies, units)
        error, limits = spread.error((i, 0), df) * np.sqrt(units.inflation), measure.metric.limits
        reach = reaches(settings.level, df, limits, skew[i], tail_df[i])
        lower, upper = around(value, error * reach, limits)
        if bias := measure.metric.uncertainty.noise_bias:
            lower = np.maximum(value - (reach[0] + bias) * error, limits[0])
        if floor := measure.metric.uncertainty.noise_floor:
            lower = np.sqrt(np.maximum(np.maximum(value - reach[0] * error, 0) ** 2 - (floor * error) ** 2, 0))
        interval = lower, upper
        if measure.metric.tally.is_of_calls:
            interval = allow_for_empty_cells(measure, tallies, units, value, interval, settings.level)
        elif measure.is_served_by("scores"):
            interval = allow_for_perfect_ranking(measure, units, value, interval, settings.level)
        finding = Finding(*interval, method, undefined=spread.undefined((i, 0))).only_for(value)
        below, above = spread.is_unbounded((i, 0)) & ~np.isnan(finding.lower)
        lower, upper = np.where(below, -np.inf, finding.lower), np.where(above, np.inf, finding.upper)
        findings.append(replace(finding, lower=lower, upper=upper))
    return findings
