"""The interval and the paired test for the AUC of two classes."""

import numpy as np

from tidyeval_cd.arrays.compiled import Array
from tidyeval_cd.arrays.grouping import Grouping
from tidyeval_cd.inference.degrees_of_freedom import class_degrees_of_freedom
from tidyeval_cd.inference.findings import Finding, method_where
from tidyeval_cd.inference.formulas import is_noise, t_test
from tidyeval_cd.inference.smallest_p import smallest_p, tempered
from tidyeval_cd.metrics.measures import Measure
from tidyeval_cd.tallies.auc_variance import AucSpread
from tidyeval_cd.tallies.tallies import POSITIVE_CLASS, Tallies
from tidyeval_cd.tallies.units import Units


def suits_delong(measure: Measure) -> bool:
    return measure.metric.uncertainty.form == "pairs" and not measure.by_difficulty and measure.average is None


def delong_interval(tallies: Tallies, units: Units, level: float) -> Finding:
    name = "DeLong" if units.is_counted else "Weighted DeLong"
    return Finding(*tallies.auc_interval(level), method_where(units.is_clustered, "Clustered DeLong", name))


def delong_test(
    measure: Measure, model: Tallies, reference: Tallies, difference: Array, units: Units, level: float
) -> Finding:
    variance = _variance(model.influence() - reference.influence(), model, units)
    least_p = np.zeros(1) if units.is_simple.all() else smallest_p(measure, model, reference, units)
    return delong_finding(difference, variance, least_p, units, level)


def delong_finding(difference: Array, variance: Array, least_p: Array, units: Units, level: float) -> Finding:
    """DeLong's z test for independent cases and fixed models, and otherwise a t test."""
    error = np.sqrt(variance * units.inflation)
    error, df = np.where(is_noise(error, np.ones(1)), 0, error), class_degrees_of_freedom(units)
    lower, upper, p = t_test(
        difference, error, np.where(units.is_simple & (units.inflation == 1) & (df >= 1), np.inf, df), level
    )
    method = method_where(units.is_clustered, "Clustered DeLong", "Paired DeLong")
    finding = Finding(np.maximum(lower, -1), np.minimum(upper, 1), method, p)
    return finding.where(units.is_simple, tempered(finding, least_p, level))


def _variance(influence: Array, tallies: Tallies, units: Units) -> Array:
    cases = units.cases
    if not units.is_simple.all():
        return AucSpread.of_units(
            tallies.sweep(POSITIVE_CLASS), tallies.unit_totals(POSITIVE_CLASS, influence)
        ).variance
    by_class = Grouping.of(len(cases), cases.group_codes() * 2 + cases.target, 2 * cases.n_groups, cases.weight)
    n = by_class.n.reshape(-1, 2)
    return (by_class.sum(influence**2).reshape(-1, 2) * n / (n - 1)).sum(axis=1)
