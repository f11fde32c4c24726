"""How close predicted probabilities come to what happened."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce

import numpy as np

from tidyeval_cd.arrays.compiled import Array
from tidyeval_cd.arrays.grouping import Grouping
from tidyeval_cd.cases import Cases, Scale
from tidyeval_cd.limits import check_cells
from tidyeval_cd.tallies.scales import surprise
from tidyeval_cd.tallies.totals import Statistic, Totals, one_per_case

# A certain miss costs 36.04, as in scikit-learn, so that one such case does not make a mean infinite.
_LEAST_PROBABILITY = np.finfo(float).eps


def outcomes(cases: Cases, rows: slice) -> tuple[Array, Array]:
    """Whether each case is positive and the probability of that; with a column per class if multinomial."""
    if len(cases.scores) == 1:
        return cases.target[rows] == cases.positive, np.asarray(cases.scores[0][rows], float)
    classes = np.arange(len(cases.scores), dtype=np.int16)[:, None]
    return (cases.target[rows] == classes).T, np.array([column[rows] for column in cases.scores], float).T


def of_class(by_class: tuple[Array, ...], position: Array, rows: slice) -> Array:
    """Each case's value for the class at its own position."""
    found, position = by_class[0][rows].astype(float), position[rows]
    for each in range(1, len(by_class)):
        np.copyto(found, by_class[each][rows], where=position == each)
    return found


def cross_entropy(cases: Cases, rows: slice) -> Array:
    """-log of the probability given to the true class. From logits it is exact, and has no cap."""

    def of_truth(by_class: tuple[Array, ...], certain: float) -> Array:
        if len(by_class) > 1:
            return of_class(by_class, cases.target, rows)
        own = np.asarray(by_class[0][rows], float)
        return np.where(cases.target[rows] == cases.positive, own, certain - own)

    capped = 0.0 - np.log(np.maximum(of_truth(cases.scores, 1), _LEAST_PROBABILITY))
    is_exact = (cases.scale[rows] if isinstance(cases.scale, np.ndarray) else cases.scale) == Scale.LOG_ODDS
    return np.where(is_exact, surprise(of_truth(cases.keys, 0)), capped) if np.any(is_exact) else capped


def uniform_edges(n_bins: int) -> Array:
    """The inner edges of equally wide bins that are closed on the right, also for 0.3 in single precision."""
    return np.arange(1, n_bins) / n_bins * (1 + 2.0**-24)


@dataclass(frozen=True)
class Probabilities:
    """Predicted probabilities beside the true classes."""

    _totals: Totals

    def mean(self, loss: Callable[[Array, Array], Array]) -> Array:
        """The mean of `loss(outcome, probability)` over each group's cases."""
        return self._totals.total(_LOSS, loss) / self._totals.grouping.n

    @property
    def log_loss(self) -> Array:
        return self._totals.total(_CROSS_ENTROPY) / self._totals.grouping.n

    def bins(self, n_bins: int) -> Array:
        """`sum_in_bins` for bins that are equally wide."""
        return self._totals.total(_BINS, n_bins)


def sum_in_bins(cases: Cases, grouping: Grouping, n_bins: int, bin_of: Array | None = None) -> Array:
    """The cases, the positives and the summed probability, by group and bin; if multinomial, of the calls."""
    check_cells(grouping.size * n_bins, "Binning every group", "Use fewer groups or bins.")
    if len(cases.scores) == 1:
        outcome, probability = outcomes(cases, slice(None))
    else:
        outcome, probability = cases.target == cases.predicted, reduce(np.maximum, cases.scores)
    cell = (np.searchsorted(uniform_edges(n_bins), probability) if bin_of is None else bin_of).astype("i4")
    cell += cases.group_codes() * n_bins
    binned = Grouping(len(cases), cell, cases.n_groups * n_bins, grouping.weights)
    return np.array([binned.n, binned.sum(outcome), binned.sum(probability)]).reshape(3, -1, n_bins)


def _summed_loss(cases: Cases, grouping: Grouping, loss: Callable[[Array, Array], Array]) -> Array:
    return grouping.sums(lambda rows: [one_per_case(loss(*outcomes(cases, rows)), cases.target[rows].size)])[0]


_LOSS, _BINS = Statistic(_summed_loss), Statistic(sum_in_bins)
_CROSS_ENTROPY = Statistic(lambda cases, grouping: grouping.sums(lambda rows: [cross_entropy(cases, rows)])[0])
