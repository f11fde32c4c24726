"""Moments of the errors and targets of a regression."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from tidyeval_cd.arrays.compiled import Array
from tidyeval_cd.arrays.grouping import Grouping
from tidyeval_cd.arrays.threads import Memo, once


@dataclass(frozen=True)
class Residuals:
    """Targets and predictions. An error is the prediction minus the target; results are one per group."""

    target: Array
    prediction: Array
    grouping: Grouping
    sorts: Memo

    @property
    def n(self) -> Array:
        return self.grouping.n

    def mean(self, loss: Callable[[Array, Array], Array]) -> Array:
        """The mean of `loss(target, prediction)` over each group's cases."""
        return self.grouping.sums(lambda rows: [loss(self.target[rows], self.prediction[rows])])[0] / self.n

    @once
    def error_sums(self) -> Array:
        def terms(rows: slice) -> tuple[Array, ...]:
            error = self.prediction[rows] - self.target[rows]
            return np.abs(error), error * error

        return self.grouping.sums(terms)

    @property
    def absolute_error(self) -> Array:
        return self.error_sums[0]

    @property
    def squared_error(self) -> Array:
        return self.error_sums[1]

    @once
    def log_errors(self) -> Array:
        """The summed absolute and squared errors of log(1 + x)."""

        def terms(rows: slice) -> tuple[Array, ...]:
            target, prediction = self.target[rows], self.prediction[rows]
            # One logarithm, of the larger over the smaller, in place of two.
            base = np.minimum(target, prediction) + 1
            if base.min(initial=0) < 0:
                base[base < 0] = np.nan
            error = np.log1p(np.abs(prediction - target) / base)
            return error, error * error

        return self.grouping.sums(terms)

    @once
    def target_extremes(self) -> Array:
        return self.grouping.extremes(self.target)

    @once
    def target_mean(self) -> Array:
        # Clipping keeps the mean of a constant target exact, so that its spread is exactly 0.
        return np.clip(self.grouping.sum(self.target) / self.n, *self.target_extremes)

    @once
    def target_deviations(self) -> Array:
        """The summed absolute and squared errors of always predicting the mean target."""
        return self.grouping.deviations(self.target, self.target_mean)

    @property
    def target_sd(self) -> Array:
        size = self.grouping.sample_size
        return np.sqrt(self.target_deviations[1] / self.n * size / (size - 1))

    @once
    def target_iqr(self) -> Array:
        lower, upper = self.grouping.quantiles(self.target, [0.25, 0.75], self.sorts.get("target", Memo))
        return upper - lower

    @once
    def median_error(self) -> Array:
        return self.grouping.quantiles(self.distances(), [0.5], self.sorts.get("error", Memo))[0]

    @once
    def max_error(self) -> Array:
        return self.grouping.extremes(self.distances())[1]

    def distances(self) -> Array:
        distances = self.prediction - self.target
        return np.abs(distances, out=distances)
