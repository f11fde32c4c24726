"""Random-effects meta-analysis of one metric over groups."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq
from scipy.special import chdtr, chdtrc, chdtri, ndtr, stdtrit

from tidyeval_cd.arrays.compiled import Array
from tidyeval_cd.arrays.score_intervals import critical_z
from tidyeval_cd.inference.links import Link

_MOST_STEPS, _SETTLED = 200, 1e-9
# On the logit scale, a value this far out is as good as on the limit.
_FARTHEST = 25
_N_QUANTILES = 200


@dataclass(frozen=True)
class RandomEffects:
    """Estimates with known variances, whose true values vary normally by `tau_squared`."""

    values: Array
    variances: Array
    tau_squared: float

    @classmethod
    def fit(cls, values: Array, variances: Array) -> "RandomEffects":
        """By restricted maximum likelihood (REML)."""

        def score(tau_squared: float) -> float:
            weights = 1 / (variances + tau_squared)
            residuals = values - np.average(values, weights=weights)
            return ((weights * residuals) ** 2).sum() - weights.sum() + (weights**2).sum() / weights.sum()

        most = 4 * (np.ptp(values) ** 2 + variances.max())
        return cls(values, variances, brentq(score, 0, most, xtol=1e-12 * variances.min()) if score(0) > 0 else 0.0)

    @classmethod
    def fit_on(cls, link: Link, estimates: Array, information: Array) -> "RandomEffects":
        """By penalised quasi-likelihood: each group is linearised around what the model expects of it.

        Weights from a group's own estimate would favour those that happen to lie far from a limit, and a group on the
        limit would have none.
        """
        start = np.average(estimates, weights=information)
        expected, fitted = np.full(estimates.size, link.scaled(start)), None
        for _ in range(_MOST_STEPS):
            values = link.unscaled(expected)
            fitted = cls.fit(expected + (estimates - values) / link.slope(values), link.variance(values, information))
            step = fitted.shrunken - expected
            if link.name == "plain" or np.abs(step).max() < _SETTLED:
                break
            expected = expected + step.clip(-1, 1)
            expected = expected.clip(-_FARTHEST, _FARTHEST) if link.is_logit else expected
        assert fitted is not None
        return fitted

    @property
    def weights(self) -> Array:
        return 1 / (self.variances + self.tau_squared)

    @property
    def mean(self) -> float:
        return float(np.average(self.values, weights=self.weights))

    @property
    def shrunken(self) -> Array:
        return self.mean + self.tau_squared * self.weights * (self.values - self.mean)

    def scatter(self, tau_squared: float) -> float:
        """Cochran's Q, with weights that allow for some heterogeneity."""
        weights = 1 / (self.variances + tau_squared)
        return float(weights @ (self.values - np.average(self.values, weights=weights)) ** 2)

    @property
    def p_heterogeneity(self) -> float:
        return chdtrc(self.values.size - 1, self.scatter(0))

    @property
    def i_squared(self) -> float:
        weights = 1 / self.variances
        typical = (weights.size - 1) * weights.sum() / (weights.sum() ** 2 - (weights**2).sum())
        return self.tau_squared / (self.tau_squared + typical)

    def interval(self, level: float, shared_variance: float = 0) -> Array:
        """Hartung and Knapp's, or the normal one where that is wider. `shared_variance` does not average out."""
        df, variance, z = self.values.size - 1, 1 / self.weights.sum(), critical_z(level)
        reach = max(stdtrit(df, 0.5 + level / 2) ** 2 * self.scatter(self.tau_squared) / df, z**2)
        return self.mean + np.array([-1, 1]) * np.sqrt(reach * variance + z**2 * shared_variance)

    def prediction(self, level: float, shared_variance: float = 0) -> Array:
        """Where a new group's true value lies, averaged over the heterogeneities that would fit the scatter."""
        tau_squared = self._plausible_heterogeneities()
        weights = 1 / (self.variances + tau_squared[:, None])
        total = weights.sum(axis=1)
        means, errors = (weights * self.values).sum(axis=1) / total, np.sqrt(tau_squared + 1 / total + shared_variance)
        far = means.min() - 10 * errors.max(), means.max() + 10 * errors.max()

        def quantile(share: float) -> float:
            return brentq(lambda end: ndtr((end - means) / errors).mean() - share, *far, xtol=1e-10 * errors.min())

        return np.array([quantile(0.5 - level / 2), quantile(0.5 + level / 2)])

    def _plausible_heterogeneities(self) -> Array:
        """Those at which Q equals evenly spread quantiles of its chi-squared distribution, by Newton's method.

        Quantiles above the observed Q all stand for no heterogeneity, and would leave small groups that happen to
        agree with too narrow an interval. So those above both it and the median are left out.
        """
        shares = (np.arange(_N_QUANTILES) + 0.5) / _N_QUANTILES
        df = self.values.size - 1
        targets = chdtri(df, 1 - shares * max(chdtr(df, self.scatter(0)), 0.5))
        found = np.zeros(_N_QUANTILES)
        for _ in range(_MOST_STEPS):
            weights = 1 / (self.variances + found[:, None])
            squares = (self.values - (weights * self.values).sum(axis=1, keepdims=True) / weights.sum(1)[:, None]) ** 2
            scatter = (weights * squares).sum(axis=1)
            is_short = scatter > targets * (1 + _SETTLED)
            if not is_short.any():
                break
            found[is_short] += ((scatter - targets) / (weights**2 * squares).sum(axis=1))[is_short]
        return found
