"""Moments of the errors and targets of a regression."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from tidyeval_cd.arrays.compiled import Array
from tidyeval_cd.arrays.grouping import Grouping
from tidyeval_cd.cases import Cases
from tidyeval_cd.tallies.totals import Statistic, Totals, one_per_case


@dataclass(frozen=True)
class Residuals:
    """Targets and predictions. An error is the prediction minus the target; results are one per group."""

    _totals: Totals

    @property
    def n(self) -> Array:
        return self._totals.grouping.n

    def mean(self, loss: Callable[[Array, Array], Array]) -> Array:
        """The mean of `loss(target, prediction)` over each group's cases."""
        return self._totals.total(_SUMS, loss)[0] / self.n

    @property
    def absolute_error(self) -> Array:
        return self._totals.total(_SUMS, _absolute_errors)[0]

    @property
    def squared_error(self) -> Array:
        return self._totals.total(_SUMS, _squared_errors)[0]

    @property
    def log_errors(self) -> Array:
        """The summed absolute and squared errors of log(1 + x)."""
        return self._totals.total(_SUMS, _log_errors)

    @property
    def target_extremes(self) -> Array:
        return self._totals.total(_EXTREMES, targets)

    @property
    def target_mean(self) -> Array:
        return _mean(self._totals, targets)

    @property
    def target_deviations(self) -> Array:
        """The summed absolute and squared errors of always predicting the mean target."""
        return mean_and_deviations(self._totals, targets)[1:]

    @property
    def target_sd(self) -> Array:
        size = self._totals.sample_size
        return np.sqrt(self.target_deviations[1] / self.n * size / (size - 1))

    @property
    def target_iqr(self) -> Array:
        lower, upper = self._totals.quantiles(targets, (0.25, 0.75))
        return upper - lower

    @property
    def median_error(self) -> Array:
        return self._totals.quantiles(distances, (0.5,))[0]

    @property
    def max_error(self) -> Array:
        return self._totals.total(_EXTREMES, distances)[1]


def mean_and_deviations(totals: Totals, values_of: Callable[[Cases], Array]) -> Array:
    """Each group's mean of some values, and the sums of their absolute and squared distances from it."""

    def find() -> Array:
        mean = _mean(totals, values_of)
        return np.array([mean, *totals.total(_DEVIATIONS, values_of, mean)])

    return totals.made.get((_DEVIATIONS, values_of), find)


def _mean(totals: Totals, values_of: Callable[[Cases], Array]) -> Array:
    # Clipping keeps the mean of a constant exact, so that its spread is exactly 0.
    return np.clip(totals.total(_SUM, values_of) / totals.grouping.n, *totals.total(_EXTREMES, values_of))


def targets(cases: Cases) -> Array:
    return cases.target


def predictions(cases: Cases) -> Array:
    return cases.scores[0]


def errors(cases: Cases) -> Array:
    return cases.scores[0] - cases.target


def distances(cases: Cases) -> Array:
    found = errors(cases)
    return np.abs(found, out=found)


def _absolute_errors(target: Array, prediction: Array) -> Array:
    return np.abs(prediction - target)


def _squared_errors(target: Array, prediction: Array) -> Array:
    return np.square(prediction - target)


def _log_errors(target: Array, prediction: Array) -> tuple[Array, Array]:
    # One logarithm, of the larger over the smaller, in place of two.
    base = np.minimum(target, prediction) + 1
    if base.min(initial=0) < 0:
        base[base < 0] = np.nan
    error = np.log1p(np.abs(prediction - target) / base)
    return error, error * error


def _sums(cases: Cases, grouping: Grouping, terms: Callable[[Array, Array], Array | tuple[Array, ...]]) -> Array:
    def of_block(rows: slice) -> tuple[Array, ...]:
        found = terms(cases.target[rows], cases.scores[0][rows])
        return found if isinstance(found, tuple) else (one_per_case(found, cases.target[rows].size),)

    return grouping.sums(of_block)


_SUMS = Statistic(_sums)
_SUM = Statistic(lambda cases, grouping, values_of: grouping.sum(values_of(cases)))
_DEVIATIONS = Statistic(lambda cases, grouping, values_of, centres: grouping.deviations(values_of(cases), centres))
_EXTREMES = Statistic(
    lambda cases, grouping, values_of: grouping.extremes(values_of(cases)),
    lambda first, second: np.array([np.fmin(first[0], second[0]), np.fmax(first[1], second[1])]),
)
