"""Room in an interval for outcomes that the sample happens to lack.

No resample of five positives that were all found holds a miss, yet misses may be common. Wilson's interval for such
a share ends where z squared misses would put it, and the same number of units serves for any other metric.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from tidyeval_cd.arrays.compiled import Array
from tidyeval_cd.arrays.grouping import Grouping
from tidyeval_cd.arrays.score_intervals import Interval, critical_z, wilson
from tidyeval_cd.metrics.measures import Measure
from tidyeval_cd.tallies.counts import Counts
from tidyeval_cd.tallies.tallies import Tallies
from tidyeval_cd.tallies.units import Units


def allow_for_empty_cells(
    measure: Measure, tallies: Tallies, units: Units, estimate: Array, interval: Interval, level: float
) -> Interval:
    """Widen an interval for each class that is always or never got right. The margins add in quadrature."""
    down, up = np.zeros((2, estimate.size))
    for altered in _with_unseen(
        tallies, units, critical_z(level) ** 2 * units.inflation[:, None], measure.by_difficulty
    ):
        shift = measure.compute(altered) - estimate
        down += np.fmin(shift, 0) ** 2
        up += np.fmax(shift, 0) ** 2
    (lower, upper), (low, high) = interval, measure.metric.limits
    return (
        np.where(down > 0, np.maximum(estimate - np.sqrt((estimate - lower) ** 2 + down), low), lower),
        np.where(up > 0, np.minimum(estimate + np.sqrt((upper - estimate) ** 2 + up), high), upper),
    )


def allow_for_perfect_ranking(
    measure: Measure, units: Units, estimate: Array, interval: Interval, level: float
) -> Interval:
    """Give an area of 0 or 1 Wilson's interval for as many pairs as can be formed without using a unit twice."""
    is_perfect = (np.minimum(estimate, 1 - estimate) < 1e-12) & (interval[1] - interval[0] < 1e-12)
    if measure.metric.limits != (0, 1) or not is_perfect.any():
        return interval
    n_pairs = np.where(units.per_class > 0, units.worth_per_class, np.inf).min(axis=1) / units.inflation
    lower, upper = np.where(is_perfect, wilson(np.rint(estimate), n_pairs, critical_z(level)), interval)
    return np.minimum(lower, estimate), np.maximum(upper, estimate)


class _Altered(Tallies):
    """Tallies whose counts of one kind, plain or by difficulty, are replaced."""

    def __init__(self, tallies: Tallies, counts: Counts, by_difficulty: bool) -> None:
        super().__init__(tallies.cases, tallies.grouping)
        self._original, self._counts, self._by_difficulty = tallies, counts, by_difficulty

    def class_counts(self, by_difficulty: bool = False) -> Counts:
        return self._counts if by_difficulty == self._by_difficulty else self._original.class_counts(by_difficulty)


def _with_unseen(tallies: Tallies, units: Units, n_unseen: Array, by_difficulty: bool) -> Iterator[Tallies]:
    """For each empty cell in turn, the tallies with `n_unseen` average units of its class added to it."""
    plain, counts = tallies.class_counts(), tallies.class_counts(by_difficulty)
    is_held = plain.positives > 0
    lacks_hits, lacks_misses = is_held & (plain.tp == 0), is_held & (plain.fn == 0)
    if not (lacks_hits | lacks_misses).any():
        return
    if_right, if_wrong = _class_weights(tallies, by_difficulty) * n_unseen / np.maximum(units.worth_per_class, 1)
    n_classes = is_held.shape[1]
    rivals = tallies.is_present if n_classes > 2 else np.ones_like(is_held)
    for position in np.flatnonzero((lacks_hits | lacks_misses).any(axis=0)):
        own = np.arange(n_classes) == position
        others = rivals & ~own
        right, wrong = if_right[:, [position]], if_wrong[:, [position]]
        if lacks_hits[:, position].any():
            hits = right * lacks_hits[:, [position]]
            added = replace(counts, tp=counts.tp + hits * own, tn=counts.tn + hits * ~own)
            yield _Altered(tallies, added, by_difficulty)
        if lacks_misses[:, position].any():
            # The misses go evenly to the other classes, and each is a true negative for those it does not go to.
            chosen = lacks_misses[:, [position]] & others.any(axis=1, keepdims=True)
            spread = others / np.maximum(others.sum(axis=1, keepdims=True), 1)
            added = Counts(
                counts.tp,
                counts.fp + wrong * chosen * spread,
                counts.fn + wrong * chosen * own,
                counts.tn + right * chosen * (1 - spread) * ~own,
            )
            yield _Altered(tallies, added, by_difficulty)


def _class_weights(tallies: Tallies, by_difficulty: bool) -> Array:
    """What all the cases of each class would weigh if right, and if wrong."""
    cases, support = tallies.cases, tallies.support
    if not by_difficulty:
        return np.array([support, support])
    assert cases.if_right is not None and cases.if_wrong is not None
    cell = cases.class_cells()
    by_class = Grouping.of(len(cases), cell, support.size, cases.weight)
    return np.array([by_class.sum(cases.if_right), by_class.sum(cases.if_wrong)]).reshape(2, *support.shape)
