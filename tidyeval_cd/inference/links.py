"""The scale on which a metric has no limits."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from tidyeval_cd.arrays.compiled import Array


@dataclass(frozen=True)
class Link:
    """Sends each finite limit of a metric to infinity. Intervals are symmetric on this scale, and groups pooled."""

    low: float
    high: float

    @property
    def is_logit(self) -> bool:
        return bool(np.isfinite(self.high - self.low))

    @property
    def name(self) -> str:
        return "logit" if self.is_logit else "log" if np.isfinite([self.low, self.high]).any() else "plain"

    def scaled(self, values: Array) -> Array:
        if self.is_logit:
            return logit((values - self.low) / (self.high - self.low))
        if np.isfinite(self.low):
            return np.log(values - self.low)
        return -np.log(self.high - values) if np.isfinite(self.high) else values

    def unscaled(self, values: Array) -> Array:
        if self.is_logit:
            return self.low + (self.high - self.low) * expit(values)
        if np.isfinite(self.low):
            return self.low + np.exp(values)
        return self.high - np.exp(-values) if np.isfinite(self.high) else values

    def slope(self, values: Array) -> Array:
        """That of `unscaled`, where it gives these values."""
        above, below = values - self.low, self.high - values
        if self.is_logit:
            return above * below / (self.high - self.low)
        return np.where(np.isfinite(self.low), above, np.where(np.isfinite(self.high), below, 1))

    def information(self, estimate: Array, lower: Array, upper: Array, critical: Array) -> Array:
        """What an interval says of a group's precision, apart from where its estimate happens to lie.

        Between two limits it is the number of trials for which Wilson's interval would be as wide. Otherwise it is one
        over the variance on this scale.
        """
        if not self.is_logit:
            # The longer side has an allowance for skew, which fades as groups are pooled.
            centre = self.scaled(estimate)
            return (critical / np.minimum(centre - self.scaled(lower), self.scaled(upper) - centre)) ** 2
        spread = (self.slope(lower) + self.slope(upper)) * (self.high - self.low)
        return critical**2 * spread / ((estimate - lower) ** 2 + (upper - estimate) ** 2)

    def variance(self, values: Array, information: Array) -> Array:
        """That of an estimate on this scale, if the truth were `values`."""
        return (self.high - self.low) / (self.slope(values) * information) if self.is_logit else 1 / information
