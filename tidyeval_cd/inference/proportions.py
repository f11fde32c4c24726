"""Metrics that are a share of some cases: Wilson's interval and McNemar's test."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from tidyeval_cd.arrays.codes import lookup
from tidyeval_cd.arrays.compiled import Array
from tidyeval_cd.arrays.score_intervals import critical_z, wilson
from tidyeval_cd.inference.findings import METHODS, Finding, method_where
from tidyeval_cd.inference.formulas import critical_t, is_noise, mcnemar
from tidyeval_cd.inference.unobserved_outcomes import allow_for_empty_cells
from tidyeval_cd.metrics.measures import Measure
from tidyeval_cd.runtime.threads import once
from tidyeval_cd.tallies.counts import Counts
from tidyeval_cd.tallies.places import is_within
from tidyeval_cd.tallies.tallies import Tallies
from tidyeval_cd.tallies.totals import Statistic
from tidyeval_cd.tallies.units import Units, kish_df

# One case of each kind, numbered 2 * is_positive + is_right.
_KINDS = Counts(*np.eye(4)[[3, 0, 2, 1]])
_PARTIAL_MARKS = Statistic(lambda cases, grouping: grouping.sum(cases.scores[0] % 1))


@dataclass(frozen=True)
class Proportion:
    """A measure for which each kind of case is in the denominator or not, and in the numerator or not."""

    measure: Measure
    tallies: Tallies
    in_part: Array
    in_whole: Array

    @classmethod
    def of(cls, measure: Measure, tallies: Tallies) -> "Proportion | None":
        metric = measure.metric
        if metric.share is None or measure.average is not None:
            return None
        if metric.uncertainty.form == "hits":
            return cls(measure, tallies, np.array([0.0, 1, 0, 1]), np.ones(4))
        if metric.over != "counts":
            return None
        whole = np.asarray(metric.share(_KINDS), float)
        part = np.where(whole > 0, measure.of_counts(_KINDS), 0)
        return cls(measure, tallies, part, whole) if {*part.tolist(), *whole.tolist()} <= {0, 1} else None

    @property
    def n(self) -> Array:
        """Each group's denominator."""
        measure, tallies = self.measure, self.tallies
        assert measure.metric.share is not None
        if tallies.cases.form == "marks":
            return measure.metric.share(measure.metric.tally.pick(tallies, measure.by_difficulty))
        counts = tallies.counts if measure.metric.over == "counts" else tallies.class_counts
        return measure.metric.share(counts(measure.by_difficulty))

    @property
    def has_fixed_denominator(self) -> bool:
        """Whether every model is judged on the same cases, each with the same weight."""
        return not self.measure.by_difficulty and bool((self.in_whole[::2] == self.in_whole[1::2]).all())

    @property
    def is_all_or_nothing(self) -> Array:
        """Whether each case of a group is wholly right or wholly wrong."""
        tallies = self.tallies
        return (
            tallies.total(_PARTIAL_MARKS) == 0
            if tallies.cases.form == "marks"
            else np.ones(tallies.grouping.size, bool)
        )

    @property
    def part(self) -> Array:
        """What each case adds to the numerator."""
        return self._per_case(self.in_part)

    @once
    def whole(self) -> Array:
        """What each case adds to the denominator."""
        return self._per_case(self.in_whole)

    def _per_case(self, of_kinds: Array) -> Array:
        cases = self.tallies.cases
        if cases.form == "marks":
            right, wrong = of_kinds[1] * cases.scores[0], of_kinds[0] * (1 - cases.scores[0])
            by_difficulty = self.measure.by_difficulty
            return right * cases.factors("Hard") + wrong * cases.factors("Easy") if by_difficulty else right + wrong
        places = self.measure.metric.uncertainty.places
        is_right = cases.target == cases.predicted if places is None else is_within(cases, places)
        values = lookup(of_kinds, (cases.target == (cases.positive or 0)).view(np.int8) * np.int8(2) + is_right)
        if not self.measure.by_difficulty:
            return values
        assert cases.if_right is not None and cases.if_wrong is not None
        return values * np.where(is_right, cases.if_right, cases.if_wrong)


def wilson_interval(proportion: Proportion, share: Array, units: Units, level: float) -> Finding:
    """Wilson's interval: for counts as it stands, and otherwise at the sample size that the variance implies."""
    is_count = units.is_simple & proportion.is_all_or_nothing & (not proportion.measure.by_difficulty)
    counted = Finding(
        *wilson(share, proportion.n / units.inflation, critical_z(level)), np.array(METHODS.index("Wilson"))
    )
    if is_count.all():
        return counted
    sums = units.total(partial(_leaving_out, proportion.measure, share, proportion.n))
    squares, n_units = sums[:2]
    variance = squares * (n_units - 1) / n_units
    variance[is_noise(np.sqrt(variance), share)] = 0
    effective = share * (1 - share) / variance
    if units.is_counted and not proportion.measure.by_difficulty:
        # Clusters that happen to agree are not worth more than independent rows.
        effective = np.where(proportion.is_all_or_nothing, np.minimum(effective, proportion.n), effective)
    critical = critical_t(level, kish_df(sums[1:]))
    ends = np.where(np.isfinite(effective), wilson(share, effective / units.inflation, critical), share)
    is_extreme = (share == 0) | (share == 1)
    if not proportion.measure.metric.tally.is_of_calls:
        independent = (units.df() + 1) / units.inflation
        ends = np.where(is_extreme, wilson(share, independent, critical_z(level)), ends)
    elif is_extreme.any():
        widened = allow_for_empty_cells(proportion.measure, proportion.tallies, units, share, (share, share), level)
        ends = np.where(is_extreme, widened, ends)
    lower, upper = np.where(n_units > 1, ends, np.nan)
    weighed = Finding(lower, upper, method_where(units.is_clustered, "Clustered Wilson", "Weighted Wilson"))
    return counted.where(is_count, weighed)


def _leaving_out(measure: Measure, share: Array, n: Array, units: Units) -> Array:
    """The summed squares of how far the share moves when each unit is left out, and then the units' `size_sums`."""
    proportion, group = Proportion.of(measure, Tallies(units.cases)), units.grouping.group
    assert proportion is not None
    whole = units.sums(proportion.whole)
    mean, total = (lookup(each, group) if group.size else each for each in (share, n))
    change = (units.sums(proportion.part) - mean * whole) / (total - whole)
    return np.vstack([units.grouping.sum(change**2), units.size_sums(proportion.whole)])


def mcnemar_test(model: Proportion, reference: Proportion, units: Units, level: float) -> Finding:
    """The paired difference of two proportions of the same independent cases."""
    change = model.part - reference.part
    gains, losses = model.tallies.grouping.sums(lambda rows: (change[rows] > 0, change[rows] < 0))
    lower, upper, p = mcnemar(gains / units.inflation, losses / units.inflation, model.n / units.inflation, level)
    return Finding(lower, upper, np.array(METHODS.index("Exact McNemar")), p)
