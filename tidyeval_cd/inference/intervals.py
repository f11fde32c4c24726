"""Confidence intervals for any metric."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Unpack

import numpy as np

from tidyeval_cd.arrays.compiled import Array
from tidyeval_cd.cases import Cases, Task
from tidyeval_cd.inference.bootstrap import bootstrap
from tidyeval_cd.inference.delong import delong_interval, suits_delong
from tidyeval_cd.inference.estimates import estimate
from tidyeval_cd.inference.findings import (
    METHOD_COLUMNS,
    NO_INTERVAL,
    Finding,
    gather,
    method_columns,
    method_where,
    metric_column,
)
from tidyeval_cd.inference.formulas import around, critical_t
from tidyeval_cd.inference.freedom import freedom
from tidyeval_cd.inference.irregular import allow_for_bias, is_maximum, maximum_interval
from tidyeval_cd.inference.jackknife import skewness
from tidyeval_cd.inference.proportions import Proportion, wilson_interval
from tidyeval_cd.inference.ratios import is_ratio, ratio_interval
from tidyeval_cd.inference.settings import Method, Settings, estimable_measures, settle_identity
from tidyeval_cd.inference.units import Units
from tidyeval_cd.inference.unseen import allow_for_empty_cells, allow_for_perfect_ranking
from tidyeval_cd.inputs.request import Name, Options, PredictionCols, Request
from tidyeval_cd.inputs.study import prepare
from tidyeval_cd.metrics.measures import Measure
from tidyeval_cd.metrics.undefined import warn_undefined
from tidyeval_cd.table import Table
from tidyeval_cd.tallies import Tallies

_COLUMNS = ("Metric", "Estimate", "Lower", "Upper", *METHOD_COLUMNS)


def confidence_intervals(
    data: Any,
    target_col: Name,
    prediction_cols: PredictionCols | None = None,
    type: Task | None = None,
    *,
    case_col: Name | None = None,
    level: float = 0.95,
    method: Method = "auto",
    n_boot: int = 2000,
    random_state: int | None = 0,
    n_jobs: int | None = None,
    **options: Unpack[Options],
) -> Any:
    """Give each metric of each group a confidence interval.

    Rows count as independent unless `id_col`, `cluster_col` or `case_col` says otherwise.

    Parameters
    ----------
    data, target_col, prediction_cols, type, **options
        As for `evaluate`. With ``cluster_col``, every method keeps a participant's rows together.
    case_col
        Tells which rows are the same case, as in repeated cross-validation. They are scored singly, and count as
        one observation. For the Predictions of `cross_validate` it is ``Row`` by default.
    level
        The confidence level, between 0 and 1.
    method
        ``"auto"`` takes Wilson's interval for a proportion, DeLong's for AUC, and otherwise the bootstrap.
        ``"bootstrap"`` takes the bootstrap for all.
    n_boot
        The number of bootstrap resamples.
    random_state
        The seed, or None for a fresh one. Results repeat exactly, for any `n_jobs` and joblib backend.
    n_jobs
        The number of joblib workers. By default as ``joblib.parallel_config`` says, or a thread for each core.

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
    settings = Settings.of(level, method, n_boot, random_state, n_jobs)
    request = Request.of(target_col, prediction_cols, type, {**options, "case_col": case_col})
    request = settle_identity(data, request)
    study = prepare(data, request)
    study.refuse_keys_named(_COLUMNS)
    measures, units = estimable_measures(study), Units(study.parts[0], study)
    with np.errstate(all="ignore"):
        parts = [_intervals(part, measures, units, settings) for part in study.parts]
    estimates = np.concatenate([estimates for estimates, _ in parts]).T.ravel()
    findings = [finding for _, found in parts for finding in found]
    n_groups = study.parts[0].n_groups
    lower, upper = (gather(findings, end, n_groups).ravel() for end in ("lower", "upper"))
    missing = {measure.name: lower[i :: len(measures)] for i, measure in enumerate(measures)}
    warn_undefined(
        {f"the interval of {name}": ends for name, ends in missing.items()}, study.describe_group, NO_INTERVAL
    )
    table: Table = {
        "Metric": metric_column(measures, lower.size),
        "Estimate": estimates,
        "Lower": lower,
        "Upper": upper,
    }
    return study.frame(table | method_columns(findings, n_groups), np.arange(lower.size) // len(measures))


def _intervals(
    cases: Cases, measures: Sequence[Measure], units: Units, settings: Settings
) -> tuple[Array, list[Finding]]:
    tallies, estimates = estimate(cases, measures)
    found: dict[int, Finding] = {}
    for i, measure in enumerate(measures):
        if is_maximum(measure):
            found[i] = maximum_interval(estimates[i])
        elif settings.method == "bootstrap":
            continue
        elif proportion := Proportion.of(measure, tallies):
            found[i] = wilson_interval(proportion, estimates[i], units, settings.level)
        elif suits_delong(measure, units):
            found[i] = delong_interval(measure, tallies, estimates[i], units, settings.level)
        elif is_ratio(measure) and not units.is_clustered.all():
            found[i] = ratio_interval(measure, tallies, units, settings.level)
    rest = [
        i for i, measure in enumerate(measures) if i not in found or (is_ratio(measure) and units.is_clustered.any())
    ]
    if rest:
        resampled = _by_bootstrap(tallies, [measures[i] for i in rest], estimates[rest], units, settings)
        for i, finding in zip(rest, resampled, strict=True):
            found[i] = finding.where(units.is_clustered, found.get(i, finding))
    return estimates, [found[i].only_for(estimates[i]) for i in range(len(measures))]


def _by_bootstrap(
    tallies: Tallies, measures: Sequence[Measure], estimates: Array, units: Units, settings: Settings
) -> list[Finding]:
    spread = bootstrap([tallies.cases], units, measures, estimates[:, None], settings)
    skew = skewness(tallies.cases, units, measures, estimates, settings.n_jobs)
    method = method_where(units.is_clustered, "Clustered bootstrap", "Bootstrap")
    findings = []
    for i, (measure, value) in enumerate(zip(measures, estimates, strict=True)):
        df = freedom(measure, tallies, units)
        error, critical = spread.error((i, 0), df), critical_t(settings.level, df)
        lower, upper = around(value, error, critical, measure.metric.limits, skew[i])
        interval = allow_for_bias(measure, value, error, critical, lower), upper
        if measure.metric.over in ("counts", "classes"):
            interval = allow_for_empty_cells(measure, tallies, units, value, interval, settings.level)
        elif measure.metric.over == "ranking":
            interval = allow_for_perfect_ranking(measure, units, value, interval, settings.level)
        finding = Finding(*interval, method, undefined=spread.undefined((i, 0))).only_for(value)
        below, above = spread.is_unbounded((i, 0)) & ~np.isnan(finding.lower)
        lower, upper = np.where(below, -np.inf, finding.lower), np.where(above, np.inf, finding.upper)
        findings.append(replace(finding, lower=lower, upper=upper))
    return findings
