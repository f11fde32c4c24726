"""Intervals and P values from estimates, counts and variances. Everything works on arrays."""

import numpy as np
from scipy.special import betainc, stdtr, stdtrit

from tidyeval_cd.arrays.compiled import Array
from tidyeval_cd.arrays.score_intervals import Interval, critical_z
from tidyeval_cd.inference.links import Link

Limits = tuple[float, float]
_FEWEST_TAIL_DF = 4


def critical_t(level: float, df: Array) -> Array:
    """Student's two-sided critical value: the normal one for infinite `df`, and NaN below 1."""
    distinct, position = np.unique(df, return_inverse=True)
    return stdtrit(np.where(distinct >= 1, distinct, np.nan), 0.5 + level / 2)[position]


def reaches(level: float, df: Array, limits: Limits, skew: Array, tail_df: Array) -> Array:
    """How many standard errors an interval reaches down and up: Student's t, and Johnson's term on the skewed side.

    If that side has no limit, the sample is apt to lack the largest values, and to understate its skewness. There the
    term counts twice, or up to three times in a small sample, and the degrees of freedom are at most `tail_df`.
    """
    if not skew.any():
        return np.tile(critical_t(level, df), (2, 1))
    # Set so that RMSE covers 85% in 30 rows of lognormal errors, and under 98% in normal ones.
    found, times = [], 2 + 29 / np.maximum(df, 29)
    for limit, lean in zip(limits, (np.maximum(-skew, 0), np.maximum(skew, 0)), strict=True):
        is_open = np.isinf(limit) & (lean > 0)
        critical = critical_t(level, np.where(is_open, np.minimum(df, tail_df), df))
        # Else one outlier could carry the end past the largest error.
        capped = np.minimum(critical, critical_t(level, np.minimum(df, _FEWEST_TAIL_DF)))
        found.append(critical + np.where(is_open, times, 1) * lean * (2 * capped**2 + 1) / 6)
    return np.array(found)


def around(estimate: Array, margins: Array, limits: Limits) -> Interval:
    """An interval with margins down and up, on the scale that sends each finite limit to infinity."""
    low, high = limits
    link, steps = Link(low, high), margins * [[-1], [1]]
    ends = link.unscaled(link.scaled(estimate) + steps / link.slope(estimate))
    plain = np.clip(estimate + steps, np.minimum(low, estimate), np.maximum(high, estimate))
    lower, upper = np.where((low < estimate) & (estimate < high) & (margins[0] > 0), ends, plain)
    return lower, upper


def is_noise(error: Array, size: Array) -> Array:
    """Whether a standard error is no more than the rounding of values of that size."""
    return error <= 1e-13 * np.abs(size)


def difference_beyond_noise(model: Array, reference: Array) -> Array:
    """The difference, which is 0 where only rounding parts the two."""
    difference = model - reference
    return np.where(is_noise(np.abs(difference), model) & np.isfinite(difference), 0, difference)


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
