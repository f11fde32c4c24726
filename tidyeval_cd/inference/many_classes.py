"""The AUC of many classes from each case's influence, since a resample would sweep every class's scores again."""

import numpy as np

from tidyeval_cd.arrays.compiled import Array
from tidyeval_cd.arrays.grouping import Grouping
from tidyeval_cd.inference.findings import Finding, method_where
from tidyeval_cd.inference.formulas import around, critical_t, t_test
from tidyeval_cd.inference.unobserved_outcomes import allow_for_perfect_ranking
from tidyeval_cd.metrics.measures import Measure
from tidyeval_cd.tallies.ranking import RankingKey
from tidyeval_cd.tallies.tallies import Tallies
from tidyeval_cd.tallies.units import Units

_MOST_RESAMPLED_CLASSES = 20


def has_many_classes(measure: Measure, tallies: Tallies) -> bool:
    is_auc = measure.metric.uncertainty.form == "pairs" and not measure.by_difficulty and tallies.cases.grid is None
    return is_auc and measure.average in ("pairs", "macro") and len(tallies.cases.classes) > _MOST_RESAMPLED_CLASSES


def many_class_interval(measure: Measure, tallies: Tallies, estimate: Array, units: Units, level: float) -> Finding:
    margin = critical_t(level, _df(units)) * _error(class_influence(measure, tallies), units)
    interval = around(estimate, np.array([margin, margin]), measure.metric.limits)
    method = method_where(units.is_clustered, "Clustered DeLong", "DeLong")
    return Finding(*allow_for_perfect_ranking(measure, units, estimate, interval, level), method)


def many_class_test(influence: Array, difference: Array, units: Units, level: float) -> Finding:
    """`influence` is one model's less the other's."""
    lower, upper, p = t_test(difference, _error(influence, units), _df(units), level)
    method = method_where(units.is_clustered, "Clustered DeLong", "Paired DeLong")
    return Finding(np.maximum(lower, -1), np.minimum(upper, 1), method, p)


def class_influence(measure: Measure, tallies: Tallies) -> Array:
    """How far one copy of each case moves the mean of the classes' AUCs."""
    cases, is_balanced, is_held = tallies.cases, measure.average == "pairs", tallies.support > 0
    total, group = np.zeros(len(cases)), cases.group_codes()
    for position in np.flatnonzero(is_held.any(axis=0)).tolist():
        own = tallies.ranking(RankingKey(position, "balanced" if is_balanced else "plain")).influence
        total += np.where(is_held[group, position], own, 0)
    cell = cases.class_cells()
    by_class = Grouping.of(len(cases), cell, is_held.size, cases.weight)
    # Each class counts alike whatever its size, so a case counts by how it differs from the rest of its class.
    weight = by_class.n[cell]
    total = total if is_balanced else total * weight
    size = weight if cases.weight_type == "frequency" else np.diff(by_class.bounds)[cell]
    centred = by_class.centred(total) * np.sqrt(size / (size - 1))
    # One case alone shows nothing of that, and is held against all the classes.
    alone = (measure.per_class(tallies) - measure.compute(tallies)[:, None]).ravel()[cell]
    total = np.where(size > 1, centred, alone) / weight
    return np.nan_to_num(total) / is_held.sum(axis=1)[group]


def _df(units: Units) -> Array:
    """A case of a small class weighs more."""
    cases = units.cases
    cell = cases.class_cells()
    return units.df(1 / np.bincount(cell, cases.weight)[cell])


def _error(influence: Array, units: Units) -> Array:
    df = _df(units)
    return np.sqrt(units.grouping.sum(units.sums(influence) ** 2) * (df + 1) / df * units.inflation)
