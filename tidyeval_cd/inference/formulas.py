"""Intervals and P values from estimates, counts and variances. Everything works on arrays."""

import numpy as np
from scipy.special import betainc, expit, logit, ndtri, stdtr, stdtrit

from tidyeval_cd.arrays.compiled import Array

Limits = tuple[float, float]
Interval = tuple[Array, Array]


def critical_z(level: float) -> float:
    return float(ndtri(0.5 + level / 2))


def critical_t(level: float, df: Array) -> Array:
    """Student's two-sided critical value: the normal one for infinite `df`, and NaN below 1."""
    distinct, position = np.unique(df, return_inverse=True)
    return stdtrit(np.where(distinct >= 1, distinct, np.nan), 0.5 + level / 2)[position]


def wilson(share: Array, n: Array, critical: Array | float) -> Interval:
    """Wilson's score interval for a share of `n` trials."""
    pull = critical**2 / n
    centre, half = share + pull / 2, np.sqrt(pull * (share * (1 - share) + pull / 4))
    # Written so that a share of 0 or 1 is exactly an end of its interval.
    return share**2 / (centre + half), 1 - (1 - share) ** 2 / (1 + pull - centre + half)


def around(estimate: Array, error: Array, critical: Array, limits: Limits, skew: Array | float = 0.0) -> Interval:
    """A t interval on the scale that sends each finite limit to infinity, with Johnson's term on its skewed side."""
    low, high = limits
    above, below = estimate - low, high - estimate
    lean = skew * (2 * critical**2 + 1) / 6
    steps = error * np.array([np.minimum(lean, 0) - critical, np.maximum(lean, 0) + critical])
    if np.isfinite(low) and np.isfinite(high):
        ends = low + (high - low) * expit(logit(above / (high - low)) + steps * (high - low) / (above * below))
    elif np.isfinite(low):
        ends = low + above * np.exp(steps / above)
    elif np.isfinite(high):
        ends = high - below * np.exp(-steps / below)
    else:
        ends = estimate + steps
    plain = np.clip(estimate + steps, np.minimum(low, estimate), np.maximum(high, estimate))
    lower, upper = np.where((above > 0) & (below > 0) & (error > 0), ends, plain)
    return lower, upper


def is_noise(error: Array, size: Array) -> Array:
    """Whether a standard error is no more than the rounding of values of that size."""
    return error <= 1e-13 * np.abs(size)


def t_test(difference: Array, error: Array, df: Array, level: float) -> tuple[Array, Array, Array]:
    """The interval and two-sided P of a difference. With no error there is no interval, and no P but 1."""
    margin = np.where(error > 0, critical_t(level, df) * error, np.nan)
    p = 2 * stdtr(df, -np.abs(difference) / error)
    p = np.where(error == 0, np.where(difference == 0, 1.0, np.nan), p)
    return difference - margin, difference + margin, np.where(df >= 1, p, np.nan)


def mcnemar(gains: Array, losses: Array, n: Array, level: float) -> tuple[Array, Array, Array]:
    """Bonett and Price's interval for a paired difference of shares, and McNemar's exact two-sided P."""
    up, down = (gains + 1) / (n + 2), (losses + 1) / (n + 2)
    margin = critical_z(level) * np.sqrt((up + down - (up - down) ** 2) / (n + 2))
    fewer, more = np.minimum(gains, losses), np.maximum(gains, losses)
    p = np.where(more > fewer, np.minimum(2 * betainc(more, fewer + 1, 0.5), 1), 1.0)
    # At a low level the shrunken centre could leave the estimate outside.
    observed = (gains - losses) / n
    return np.clip(up - down - margin, -1, observed), np.clip(up - down + margin, observed, 1), p


def holm(p: Array) -> Array:
    """Holm's adjustment along the last axis. A missing P stays missing, and is not counted as a test."""
    order = np.argsort(p, axis=-1)
    remaining = (~np.isnan(p)).sum(axis=-1, keepdims=True) - np.arange(p.shape[-1])
    stepped = np.maximum.accumulate(np.take_along_axis(p, order, -1) * remaining, axis=-1)
    adjusted = np.empty_like(p)
    np.put_along_axis(adjusted, order, np.minimum(stepped, 1), -1)
    return adjusted
