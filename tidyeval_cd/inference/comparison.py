"""Paired comparisons of models that were scored on the same cases."""

from collections.abc import Callable, Hashable, Sequence
from itertools import combinations, product
from typing import Any, Unpack

import numpy as np

from tidyeval_cd.arrays.compiled import Array
from tidyeval_cd.cases import Cases
from tidyeval_cd.design.arguments import InferenceOptions, Name, PredictionCols
from tidyeval_cd.design.design import Design
from tidyeval_cd.design.signatures import takes_options
from tidyeval_cd.errors import InputError, UndefinedMetricWarning, did_you_mean, listing, warn
from tidyeval_cd.frames.lazy import engine_of
from tidyeval_cd.inference.bootstrap import Pairs, bootstrap
from tidyeval_cd.inference.cutoff_drift import cutoff_drift, drift_between
from tidyeval_cd.inference.degrees_of_freedom import degrees_of_freedom
from tidyeval_cd.inference.delong import delong_test, suits_delong
from tidyeval_cd.inference.findings import Finding, findings_table, method_where
from tidyeval_cd.inference.formulas import difference_beyond_noise, holm, t_test
from tidyeval_cd.inference.many_classes import class_influence, has_many_classes, many_class_test
from tidyeval_cd.inference.pairing import Paired, default_model_col, pair_models
from tidyeval_cd.inference.proportions import Proportion, mcnemar_test
from tidyeval_cd.inference.settings import InferenceSettings, estimable_measures
from tidyeval_cd.inference.smallest_p import smallest_p, tempered
from tidyeval_cd.inputs.purpose import Purpose
from tidyeval_cd.inputs.scores import is_available, score_blocks
from tidyeval_cd.inputs.study import Study
from tidyeval_cd.labels import Labels
from tidyeval_cd.limits import check_cells
from tidyeval_cd.metrics.measures import Measure, as_needed, by_emphasis
from tidyeval_cd.names import MODEL, TaskName
from tidyeval_cd.results.opening import open_study
from tidyeval_cd.table import Table
from tidyeval_cd.tallies.tallies import Tallies
from tidyeval_cd.tallies.units import Units

COMPARISON = Purpose("compare_models", needs_units=True, names_cases=True)
_N_COLUMNS = 10


@takes_options
def compare_models(
    data: Any,
    target_col: Name | None = None,
    prediction_cols: PredictionCols | None = None,
    type: TaskName | None = None,
    *,
    model_col: Name | None = None,
    reference: Any = None,
    **options: Unpack[InferenceOptions],
) -> Any:
    """Test whether models differ on the same cases, for each group and metric.

    AUC gets DeLong's test, a proportion of the same independent cases McNemar's exact test, and any other metric the
    paired bootstrap. Models in `model_cols` are paired by row, and those in `model_col` by `case_col` or `id_col`.

    Parameters
    ----------
    model_col
        Holds each row's model; by default the column ``Model``, in any letter case.
    reference
        The model with which to compare each of the others. By default all pairs are compared.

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
    design = Design.of(target_col, prediction_cols, type, options)
    if model_col is None and target_col is not None and design.model_cols is None:
        model_col = default_model_col(data)
    design, settings = design.changed(model_col=model_col), InferenceSettings.of(options)
    if engine_of(data):
        # Imported late, since it loads polars.
        from tidyeval_cd.inference.comparison_lazily import open_for_comparison

        with open_for_comparison(data, design, COMPARISON, settings, _compare) as (paired, measures, compare):
            compared, table = _tabulated(paired, measures, reference, settings, compare)
    else:
        study = open_study(data, design, COMPARISON)
        compared, table = comparison_table(study, estimable_measures(study, comparing=True), reference, settings)
    return compared.frame(table)


def comparison_table(
    study: Study, measures: Sequence[Measure], reference: Any, settings: InferenceSettings
) -> tuple[Study, Table]:
    """The comparisons, and the study of the groups within which they are made."""
    return _tabulated(pair_models(study), measures, reference, settings, _compare)


def _tabulated(
    paired: Paired,
    measures: Sequence[Measure],
    reference: Any,
    settings: InferenceSettings,
    compare: Callable[..., Finding],
) -> tuple[Study, Table]:
    names, compared = paired.study.library.values(paired.names), paired.study
    if lacking := [m.name for m in measures if not all(is_available(m, model) for model in paired.models)]:
        if len(lacking) == len(measures):
            raise InputError(f"Not every model has {listing(lacking)}. Leave out those that give only classes.")
        warn(f"Left out, as not every model has them: {listing(lacking, 20)}.", UndefinedMetricWarning)
        measures = [measure for measure in measures if measure.name not in lacking]
    pairs = _pairs(names, reference, compared.n_groups * len(measures))
    with np.errstate(all="ignore"):
        found = compare(paired.models, pairs, measures, settings).over_repeats(compared.parts[0])
    by_pair = found.p.reshape(len(pairs), -1)
    table = findings_table(
        compared, measures, found, "Difference", {"P": found.p, "P Adjusted": holm(by_pair.T).T.reshape(found.p.shape)}
    )
    model, against = np.array(pairs)[np.arange(found.p.size) // len(measures) % len(pairs)].T
    return compared, {MODEL: paired.names[model], "Reference": paired.names[against]} | table


def _pairs(names: list[Any], reference: Any, rows_per_pair: int) -> Pairs:
    """Each comparison's model and reference, by position. Among all pairs, the first sorted is the reference."""
    n_pairs = len(names) - 1 if reference is not None else len(names) * (len(names) - 1) // 2
    check_cells(n_pairs * rows_per_pair * _N_COLUMNS, "Comparing these models", "Pass a reference, or fewer metrics.")
    if reference is None:
        return [(later, earlier) for earlier, later in combinations(range(len(names)), 2)]
    position = Labels(names).find(reference) if isinstance(reference, Hashable) else None
    if position is None:
        raise InputError(
            f"reference={reference!r} is not one of the models {listing(names, 20)}.{did_you_mean(reference, names)}"
        )
    return [(model, position) for model in range(len(names)) if model != position]


def _compare(models: list[Cases], pairs: Pairs, measures: Sequence[Measure], settings: InferenceSettings) -> Finding:
    """The findings, pair by pair and within that measure by measure."""
    tallies = [Tallies(as_needed(model, measures)) for model in models]
    found: dict[tuple[int, int], Finding] = {}
    for emphasis, plain in by_emphasis(measures).items():
        values = [score_blocks(each, [measures[i] for i in plain]) for each in tallies]
        emphasised = [each.emphasised(emphasis) for each in tallies]
        findings = _compare_plain(emphasised, pairs, list(plain.values()), values, settings)
        found.update(zip(product(range(len(pairs)), plain), findings, strict=True))
    return Finding.stacked([found[key] for key in sorted(found)]).noting(Units(models[0], models[1:]))


def _compare_plain(
    tallies: list[Tallies], pairs: Pairs, measures: Sequence[Measure], values: list[Array], settings: InferenceSettings
) -> list[Finding]:
    models = [each.cases for each in tallies]
    units = Units(models[0], models[1:])
    estimates = np.stack(values, axis=1)
    differences = np.array([difference_beyond_noise(values[model], values[reference]) for model, reference in pairs])
    found: dict[tuple[int, int], Finding] = {}
    rest, is_auto, is_exact = [], settings.uses_formulas, dict[int, Array]()
    for i, measure in enumerate(measures):
        shares = [share for each in tallies if (share := Proportion.of(measure, each)) and share.has_fixed_denominator]
        if measure.metric.uncertainty.form == "maximum":
            tests = [Finding.of_maximum(np.array(np.nan))] * len(pairs)
        elif is_auto and suits_delong(measure) and units.cases.grid is None:
            tests = [
                delong_test(measure, tallies[a], tallies[b], difference, units.of_pair(a, b), settings.level)
                for (a, b), difference in zip(pairs, differences[:, i], strict=True)
            ]
        elif is_auto and has_many_classes(measure, tallies[0]):
            influences = [class_influence(measure, each) for each in tallies]
            tests = [
                many_class_test(influences[a] - influences[b], difference, units.of_pair(a, b), settings.level)
                for (a, b), difference in zip(pairs, differences[:, i], strict=True)
            ]
        else:
            is_exact[i] = units.is_simple & is_auto & bool(shares) & np.all([s.is_all_or_nothing for s in shares], 0)
            exact_pairs = pairs if is_exact[i].any() else []
            tests = [mcnemar_test(shares[a], shares[b], units.of_pair(a, b), settings.level) for a, b in exact_pairs]
            if not is_exact[i].all():
                rest.append(i)
        found.update(((k, i), test) for k, test in enumerate(tests))
    if rest:
        resampled = _by_bootstrap(tallies, pairs, [measures[i] for i in rest], estimates[rest], units, settings)
        for (k, j), finding in resampled.items():
            exact = found.get((k, rest[j]))
            found[k, rest[j]] = exact.where(is_exact[rest[j]], finding) if exact else finding
    drifts, findings = [cutoff_drift(each.cases, units, measures) for each in tallies], []
    for k, (a, b) in enumerate(pairs):
        for i, error in enumerate(drift_between(models[a], models[b], drifts[a], drifts[b])):
            widest = np.ptp(measures[i].metric.limits)
            findings.append(found[k, i].only_for(differences[k, i]).widened(error, settings.level, (-widest, widest)))
    return findings


def _by_bootstrap(
    tallies: Sequence[Tallies],
    pairs: Pairs,
    measures: Sequence[Measure],
    estimates: Array,
    units: Units,
    settings: InferenceSettings,
) -> dict[tuple[int, int], Finding]:
    spread = bootstrap([each.cases for each in tallies], units, measures, estimates, settings, pairs)
    method = method_where(units.is_clustered, "Clustered bootstrap", "Paired bootstrap")
    found = {}
    for i, measure in enumerate(measures):
        freedoms = [degrees_of_freedom(measure, each, units) for each in tallies]
        widest = np.ptp(measure.metric.limits)
        for k, (a, b) in enumerate(pairs):
            df = np.minimum(freedoms[a], freedoms[b])
            # Where many differences are infinite, the spread of the rest says little.
            error = np.where(spread.is_unbounded((i, k)).any(axis=0), np.nan, spread.error((i, k), df))
            error *= np.sqrt(units.of_pair(a, b).inflation)
            lower, upper, p = t_test(
                difference_beyond_noise(estimates[i, a], estimates[i, b]), error, df, settings.level
            )
            finding = Finding(
                np.maximum(lower, -widest), np.minimum(upper, widest), method, p, spread.undefined((i, k))
            )
            found[k, i] = tempered(finding, smallest_p(measure, tallies[a], tallies[b], units), settings.level)
    return found
