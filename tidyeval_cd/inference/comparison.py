"""Paired comparisons of models that were scored on the same cases."""

from collections.abc import Hashable, Sequence
from itertools import combinations
from typing import Any, Unpack

import numpy as np

from tidyeval_cd.arrays.compiled import Array
from tidyeval_cd.cases import Cases, Task
from tidyeval_cd.errors import InputError, did_you_mean, listing
from tidyeval_cd.inference.bootstrap import Pairs, bootstrap
from tidyeval_cd.inference.delong import delong_test, suits_delong
from tidyeval_cd.inference.estimates import estimate
from tidyeval_cd.inference.evidence import least_p, tempered
from tidyeval_cd.inference.findings import (
    METHOD_COLUMNS,
    NO_INTERVAL,
    Finding,
    gather,
    method_columns,
    method_where,
    metric_column,
)
from tidyeval_cd.inference.formulas import holm, is_noise, t_test
from tidyeval_cd.inference.freedom import freedom
from tidyeval_cd.inference.irregular import is_maximum, maximum_test
from tidyeval_cd.inference.pairing import pair_models
from tidyeval_cd.inference.proportions import Proportion, mcnemar_test
from tidyeval_cd.inference.settings import Method, Settings, estimable_measures, settle_identity
from tidyeval_cd.inference.units import Units
from tidyeval_cd.inputs.labels import Labels
from tidyeval_cd.inputs.request import Name, Options, PredictionCols, Request
from tidyeval_cd.limits import check_cells
from tidyeval_cd.metrics.measures import Measure
from tidyeval_cd.metrics.undefined import warn_undefined
from tidyeval_cd.table import Coded, Table
from tidyeval_cd.tallies import Tallies

_COLUMNS = ("Model", "Reference", "Metric", "Difference", "Lower", "Upper", "P", "P Adjusted", *METHOD_COLUMNS)


def compare_models(
    data: Any,
    target_col: Name,
    prediction_cols: PredictionCols | None = None,
    type: Task | None = None,
    *,
    model_col: Name | None = None,
    case_col: Name | None = None,
    reference: Any = None,
    level: float = 0.95,
    method: Method = "auto",
    n_boot: int = 2000,
    random_state: int | None = 0,
    n_jobs: int | None = None,
    **options: Unpack[Options],
) -> Any:
    """Test whether models differ on the same cases, for each group and metric.

    Parameters
    ----------
    data, target_col, prediction_cols, type, **options
        As for `evaluate`. ``model_cols`` gives models that each have their own columns, and pairs them by row.
    model_col
        Holds each row's model; by default the column ``Model``, in any letter case. Needs `case_col` or ``id_col``.
    case_col
        Tells which case each row is. A case that a model predicts several times counts as one observation.
    reference
        The model with which to compare each of the others. By default all pairs are compared.
    level
        The confidence level of each interval, between 0 and 1.
    method
        ``"auto"`` takes DeLong's test for AUC, McNemar's exact test for a proportion of the same independent
        cases, and otherwise the paired bootstrap. ``"bootstrap"`` takes the bootstrap for all.
    n_boot, random_state, n_jobs
        As for `confidence_intervals`.

    Returns
    -------
    frame
        One row per group, pair and metric: the group columns, ``Model``, ``Reference``, ``Metric``, ``Difference``
        (model minus reference), ``Lower``, ``Upper``, the two-sided ``P``, ``P Adjusted`` (Holm's, over the pairs
        of one group and metric), ``Method`` and ``Undefined Resamples``.

    Raises
    ------
    InputError
        If the models' cases or targets differ, or nothing says how their rows pair up.

    Warns
    -----
    UndefinedMetricWarning
        Once, if any interval or P value is missing.

    Examples
    --------
    >>> import pandas as pd
    >>> import tidyeval_cd as te
    >>> data = pd.DataFrame({"y": [0, 1] * 10, "new": [0, 1] * 10, "old": [1, 0, 1, 0, 1] + [1, 0] * 7 + [1]})
    >>> result = te.compare_models(data, "y", model_cols=["new", "old"], reference="old", metrics="Accuracy")
    >>> result[["Model", "Reference", "Difference", "P", "Method"]]
      Model Reference  Difference       P         Method
    0   new       old        0.25  0.0625  Exact McNemar
    """
    settings = Settings.of(level, method, n_boot, random_state, n_jobs)
    request = Request.of(target_col, prediction_cols, type, {**options, "case_col": case_col})
    request = settle_identity(data, request)
    paired = pair_models(data, request, model_col)
    study, first = paired.study, paired.panels[0][0]
    study.refuse_keys_named(_COLUMNS)
    measures, units = estimable_measures(study, comparing=True), Units(first, study)
    n_groups, n_panels = first.n_groups, len(paired.panels)
    pairs = _pairs(paired.names, reference, n_groups * n_panels * len(measures))
    with np.errstate(all="ignore"):
        panels = [_compare(models, pairs, measures, units, settings) for models in paired.panels]
    findings = [finding for _, found in panels for finding in found]
    shape = (n_groups * n_panels, len(pairs), len(measures))
    lower, upper, p = (gather(findings, name, n_groups).reshape(shape) for name in ("lower", "upper", "p"))
    missing = {f"the interval of {measure.name}": lower[..., i].min(axis=1) for i, measure in enumerate(measures)}
    warn_undefined(missing, study.describe_group, NO_INTERVAL)
    group, pair, _ = np.indices(shape).reshape(3, -1)
    model, against = np.array(pairs)[pair].T
    table: Table = {
        "Model": Coded(model, paired.levels),
        "Reference": Coded(against, paired.levels),
        "Metric": metric_column(measures, p.size),
        "Difference": np.concatenate([differences for differences, _ in panels]).T.ravel(),
        "Lower": lower.ravel(),
        "Upper": upper.ravel(),
        "P": p.ravel(),
        "P Adjusted": holm(p.swapaxes(1, 2)).swapaxes(1, 2).ravel(),
    }
    return study.frame(table | method_columns(findings, n_groups), group)


def _pairs(names: list[Any], reference: Any, rows_per_pair: int) -> Pairs:
    """Each comparison's model and reference, by position. Among all pairs, the first sorted is the reference."""
    n_pairs = len(names) - 1 if reference is not None else len(names) * (len(names) - 1) // 2
    check_cells(
        n_pairs * rows_per_pair * len(_COLUMNS), "Comparing these models", "Pass a reference, or fewer metrics."
    )
    if reference is None:
        return [(later, earlier) for earlier, later in combinations(range(len(names)), 2)]
    position = Labels(names).find(reference) if isinstance(reference, Hashable) else None
    if position is None:
        raise InputError(
            f"reference={reference!r} is not one of the models {listing(names, 20)}.{did_you_mean(reference, names)}"
        )
    return [(model, position) for model in range(len(names)) if model != position]


def _compare(
    models: list[Cases], pairs: Pairs, measures: Sequence[Measure], units: Units, settings: Settings
) -> tuple[Array, list[Finding]]:
    """The differences and findings, pair by pair and within that measure by measure."""
    tallies, values = zip(*(estimate(model, measures) for model in models), strict=True)
    estimates = np.stack(values, axis=1)
    differences = np.array([_difference(values[model], values[reference]) for model, reference in pairs])
    found: dict[tuple[int, int], Finding] = {}
    rest, is_auto = [], settings.method == "auto"
    for i, measure in enumerate(measures):
        shares = [share for each in tallies if (share := Proportion.of(measure, each)) and share.has_fixed_denominator]
        if is_maximum(measure):
            tests = [maximum_test()] * len(pairs)
        elif is_auto and suits_delong(measure, units):
            tests = [
                delong_test(measure, tallies[a], tallies[b], difference, units, settings.level)
                for (a, b), difference in zip(pairs, differences[:, i], strict=True)
            ]
        else:
            is_exact = units.is_simple & is_auto & bool(shares)
            tests = [mcnemar_test(shares[a], shares[b], settings.level) for a, b in pairs] if is_exact.any() else []
            if not is_exact.all():
                rest.append(i)
        found.update(((k, i), test) for k, test in enumerate(tests))
    if rest:
        resampled = _by_bootstrap(tallies, pairs, [measures[i] for i in rest], estimates[rest], units, settings)
        for (k, j), finding in resampled.items():
            exact = found.get((k, rest[j]))
            found[k, rest[j]] = exact.where(units.is_simple, finding) if exact else finding
    findings = [found[at].only_for(differences[at]) for at in np.ndindex(len(pairs), len(measures))]
    return differences.reshape(len(findings), -1), findings


def _difference(model: Array, reference: Array) -> Array:
    """The difference, which is 0 where only rounding parts the two."""
    difference = model - reference
    return np.where(is_noise(np.abs(difference), model) & np.isfinite(difference), 0, difference)


def _by_bootstrap(
    tallies: Sequence[Tallies],
    pairs: Pairs,
    measures: Sequence[Measure],
    estimates: Array,
    units: Units,
    settings: Settings,
) -> dict[tuple[int, int], Finding]:
    spread = bootstrap([each.cases for each in tallies], units, measures, estimates, settings, pairs)
    method = method_where(units.is_clustered, "Clustered bootstrap", "Paired bootstrap")
    found = {}
    for i, measure in enumerate(measures):
        freedoms = [freedom(measure, each, units) for each in tallies]
        widest = np.ptp(measure.metric.limits)
        for k, (a, b) in enumerate(pairs):
            df = np.minimum(freedoms[a], freedoms[b])
            # Where many differences are infinite, the spread of the rest says little.
            error = np.where(spread.is_unbounded((i, k)).any(axis=0), np.nan, spread.error((i, k), df))
            lower, upper, p = t_test(_difference(estimates[i, a], estimates[i, b]), error, df, settings.level)
            finding = Finding(
                np.maximum(lower, -widest), np.minimum(upper, widest), method, p, spread.undefined((i, k))
            )
            found[k, i] = tempered(finding, least_p(measure, tallies[a], tallies[b], units), settings.level)
    return found
