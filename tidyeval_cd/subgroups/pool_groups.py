"""Pooling a metric over groups, such as the sites of a validation study."""

from collections.abc import Sequence
from typing import Any, Unpack

import numpy as np

from tidyeval_cd.arrays.codes import combine
from tidyeval_cd.arrays.compiled import Array
from tidyeval_cd.design.arguments import GroupOptions, Name, PredictionCols
from tidyeval_cd.design.design import Design
from tidyeval_cd.design.signatures import takes_options
from tidyeval_cd.errors import InputError
from tidyeval_cd.inference.links import Link
from tidyeval_cd.inference.settings import InferenceSettings, estimable_measures
from tidyeval_cd.inputs.purpose import Purpose
from tidyeval_cd.inputs.study import Part, Study
from tidyeval_cd.metrics.measures import Measure
from tidyeval_cd.metrics.undefined import warn_undefined
from tidyeval_cd.names import N, TaskName
from tidyeval_cd.subgroups.grouped import Families, open_grouped
from tidyeval_cd.subgroups.margins import Margins
from tidyeval_cd.subgroups.random_effects import RandomEffects
from tidyeval_cd.subgroups.shared_units import correlations
from tidyeval_cd.subgroups.splitting import mean_sums
from tidyeval_cd.table import GROUP, Coded, Nested, Table, as_counts
from tidyeval_cd.tallies.training import training_inflation

POOLING = Purpose("pool_groups", needs_units=True)
GROUPS, EVENTS = "Groups", "Events"
PREDICTION_ENDS = ["Prediction Lower", "Prediction Upper"]
_POOLED = ["Estimate", "Lower", "Upper", *PREDICTION_ENDS, "Tau", "I2", "P Heterogeneity"]
_WHY_MISSING = (
    "A group without an interval is left out of that metric's pooling. Pooling needs two groups that have one, and "
    "estimates that are not all on a limit of the metric."
)


@takes_options
def pool_groups(
    data: Any,
    target_col: Name | None = None,
    prediction_cols: PredictionCols | None = None,
    type: TaskName | None = None,
    *,
    group_col: Name | None = None,
    **options: Unpack[GroupOptions],
) -> Any:
    """Pool each metric over groups, such as sites, by a random-effects meta-analysis.

    Parameters
    ----------
    group_col
        Holds each case's group. For a result it is one of its group columns, its `cluster_col`, ``"Fold"``, or a
        column of `source_data`.

    Returns
    -------
    frame
        One row per metric, within any other groups: those group columns, ``Metric``, the ``N Groups`` that were
        pooled and their ``N``, the ``Estimate`` for a typical group with its ``Lower`` and ``Upper``, ``Prediction
        Lower`` and ``Prediction Upper`` for the true value in a new group, the groups' standard deviation ``Tau`` on
        the ``Scale`` of the pooling, ``I2`` from 0 to 1, and ``P Heterogeneity``. The nested ``Groups`` has each
        ``Group``, its ``N``, ``Events``, ``Estimate``, ``Lower``, ``Upper`` and ``Weight``.

    Warns
    -----
    UndefinedMetricWarning
        Once, if any group is left out or any pooled value is missing.

    Examples
    --------
    >>> import pandas as pd
    >>> import tidyeval_cd as te
    >>> found = {"a": 45, "b": 38, "c": 41, "d": 30}
    >>> data = pd.DataFrame([(site, 1, int(case < n)) for site, n in found.items() for case in range(50)])
    >>> pooled = te.pool_groups(data.set_axis(["site", "y", "p"], axis=1), "y", "p", group_col="site", metrics="recall")
    >>> pooled[["Metric", "N Groups", "N", "Estimate", "Lower", "Upper", "I2"]].round(2)
            Metric  N Groups    N  Estimate  Lower  Upper    I2
    0  Sensitivity         4  200      0.78   0.53   0.92  0.77
    """
    design = Design.of(target_col, prediction_cols, type, options)
    study = open_grouped(data, design, POOLING, group_col, options["source_data"])
    pooled, table = pooling_table(study, group_col, estimable_measures(study), InferenceSettings.of(options))
    return pooled.frame(table)


def pooling_table(
    study: Study, key: Any, measures: Sequence[Measure], settings: InferenceSettings
) -> tuple[Study, Table]:
    """The metrics pooled over the values of one key, and the study of the groups within which they are pooled."""
    measures = _poolable(study, measures)
    families, is_sampled = Families.of(study, key), any(part.cases.weight_type == "sampling" for part in study.parts)
    members, links = families.members(), [Link(*measure.metric.limits) for measure in measures]
    asked, usual = Margins.asked_and_usual(study, measures, settings)
    own_inflation, shared_inflation = _inflations(study, families.family)
    related = {
        families.family[groups[0]]: (groups, found)
        for groups, found in correlations(study, families.family, measures, settings)
    }
    pooled = np.full((len(members), len(measures), len(_POOLED)), np.nan)
    weights = np.full(asked.estimate.shape, np.nan)
    with np.errstate(all="ignore"):
        for i, link in enumerate(links):
            estimates = usual.estimate[i]
            # Training is allowed for in the end, since it moves all the groups together.
            information = link.information(estimates, usual.lower[i], usual.upper[i], usual.critical[i]) * own_inflation
            is_usable = np.isfinite(estimates) & (information > 0) & np.isfinite(information)
            for family, own in enumerate(members):
                used = own[is_usable[own]]
                if used.size < 2 or not np.isfinite(link.scaled(estimates[used].mean())):
                    continue
                is_steadied = link.name == "log" or (link.is_logit and (is_sampled or measures[i].emphasis is not None))
                known = _steadied(information[used], usual.df[i, used]) if is_steadied else information[used]
                fitted = RandomEffects.fit_on(link, estimates[used], known)
                weights[i, used] = fitted.weights / fitted.weights.sum()
                shared = (shared_inflation[used].max() - 1) / (1 / fitted.variances).sum()
                if family in related:
                    groups, found = related[family]
                    errors = np.zeros(study.n_groups)
                    errors[used] = weights[i, used] * np.sqrt(fitted.variances)
                    shared += _covariance(errors[groups], found[i])
                pooled[family, i] = _summary(fitted, link, settings.level, shared)
    left_out = {f"the weight in the pooled {each.name}": own for each, own in zip(measures, weights, strict=True)}
    warn_undefined(left_out, study.describe_group, _WHY_MISSING)
    return families.study, _laid_out(study, families, measures, asked, pooled, weights)


def _poolable(study: Study, measures: Sequence[Measure]) -> list[Measure]:
    """Without those that noise raises in every group. One that was named is refused."""
    biased = [m for m in measures if m.metric.uncertainty.noise_bias or m.metric.uncertainty.noise_floor]
    for measure in (each for each in biased if each in study.named_measures or len(biased) == len(measures)):
        raise InputError(
            f"Noise raises {measure.name} in every group, so a pooled value would be too high. Evaluate all the cases "
            "together, or pool another metric, such as O/E or the Calibration Slope."
        )
    return [measure for measure in measures if measure not in biased]


def _steadied(information: Array, df: Array) -> Array:
    """The information if all groups' units are equally variable.

    A few large errors, or misses of much weight, move a group's estimate and its variance together. Its own variance
    would then bias the mean.
    """
    return (df + 1) / np.average((df + 1) / information, weights=df)


def _inflations(study: Study, family: Array) -> Array:
    """The allowance for training in each group's own interval; and that for its family, which may span more folds."""

    def of_part(part: Part) -> Array:
        cases, of_block = part.cases, family[part.groups[part.group_of_block]]
        repeat = 0 * of_block if part.repeats is None else part.repeats.codes
        merged = combine(of_block, int(family.max()) + 1, repeat, int(repeat.max()) + 1)
        together = cases.regrouped(merged.codes, merged.n_levels)
        own, shared = (training_inflation(each, each.grouping()) for each in (cases, together))
        return part.mean_of_repeats(np.array([own, shared[merged.codes]]))

    return study.gather([of_part(part) for part in study.parts])


def _covariance(errors: Array, correlation: Array) -> float:
    """What groups that share clusters add to the variance of a weighted mean. `errors` include the weights."""
    between = np.nan_to_num(correlation) * (1 - np.eye(errors.size))
    return max(float(errors @ between @ errors), 0)


def _summary(fitted: RandomEffects, link: Link, level: float, shared_variance: float) -> list[float]:
    ends = fitted.interval(level, shared_variance)
    predicted = fitted.prediction(level, shared_variance)
    # A single group is never better known than the mean of them all.
    predicted = np.array([min(predicted[0], ends[0]), max(predicted[1], ends[1])])
    values = link.unscaled(np.array([fitted.mean, *ends, *predicted]))
    return [*values, np.sqrt(fitted.tau_squared), fitted.i_squared, fitted.p_heterogeneity]


def _laid_out(
    study: Study, families: Families, measures: Sequence[Measure], margins: Margins, pooled: Array, weights: Array
) -> Table:
    is_whole, members = all(part.cases.has_whole_weights for part in study.parts), families.members()
    n = np.nan_to_num(study.gather([mean_sums(part) for part in study.parts]))
    sizes = {N: n}
    if all(part.cases.positive is not None for part in study.parts):
        events = [mean_sums(part, part.cases.target == part.cases.positive) for part in study.parts]
        sizes[EVENTS] = np.nan_to_num(study.gather(events))
    family, measure = np.divmod(np.arange(len(members) * len(measures)), len(measures))
    group = np.concatenate([members[each] for each in family])
    cell = np.repeat(np.arange(family.size), [members[each].size for each in family])
    at = measure[cell], group
    groups = {
        GROUP: cell,
        "Group": families.names[group],
        **{name: as_counts(values, is_whole)[group] for name, values in sizes.items()},
        "Estimate": margins.estimate[at],
        "Lower": margins.lower[at],
        "Upper": margins.upper[at],
        "Weight": weights[at],
    }
    is_used = ~np.isnan(weights[at])
    return {
        GROUP: family,
        "Metric": Coded(measure, [each.name for each in measures]),
        "N Groups": np.bincount(cell[is_used], minlength=family.size),
        N: as_counts(np.bincount(cell, n[group] * is_used), is_whole),
        **dict(zip(_POOLED, pooled.reshape(family.size, -1).T, strict=True)),
        "Scale": Coded(measure, [Link(*each.metric.limits).name for each in measures]),
        GROUPS: Nested(family.size, lambda: groups),
    }
