"""Estimates, intervals and P values as a paper prints them."""

import math

import numpy as np

from tidyeval_cd.arrays.compiled import Array
from tidyeval_cd.formatting import format_value

# Past this, scientific notation is shorter.
_MOST_DECIMALS = 7


def decimals_for(numbers: Array, digits: int, *, are_differences: bool = False) -> int:
    """The decimals for one metric. `numbers` has a row of estimates, and then rows of the ends of intervals.

    They are `digits`, or more where the largest number would keep fewer significant digits than that. Up to two more
    are added to show on which side of 0 the interval of a difference ends.
    """
    estimates, sizes = numbers[0][np.isfinite(numbers[0])], np.abs(numbers[np.isfinite(numbers)])
    if not sizes.any():
        return digits
    if np.abs(estimates).max(initial=0) >= 10 and (estimates == np.rint(estimates)).all():
        return 0
    decimals = max(digits, digits - 1 - math.floor(math.log10(sizes.max())))
    ends = np.abs(numbers[1:][np.isfinite(numbers[1:]) & (numbers[1:] != 0)])
    if are_differences and ends.size:
        return min(max(decimals, math.ceil(-math.log10(2 * ends.min()))), decimals + 2)
    return decimals


def number_text(value: float, decimals: int) -> str:
    if not math.isfinite(value):
        return format_value(None) if math.isnan(value) else "Inf" if value > 0 else "-Inf"
    if value and (decimals > _MOST_DECIMALS or abs(value) >= 1e12):
        return f"{value:.2e}"
    return f"{value:z,.{min(decimals, _MOST_DECIMALS)}f}"


def range_text(lower: float, upper: float, decimals: int) -> str:
    if math.isnan(lower) or math.isnan(upper):
        return format_value(None)
    return f"{number_text(lower, decimals)} to {number_text(upper, decimals)}"


def estimate_text(estimate: float, lower: float, upper: float, decimals: int) -> str:
    """Such as 0.75 (0.68 to 0.81), or the estimate alone if it has no interval."""
    has_interval = not (math.isnan(estimate) or math.isnan(lower) or math.isnan(upper))
    return number_text(estimate, decimals) + f" ({range_text(lower, upper, decimals)})" * has_interval


def count_text(count: float) -> str:
    """A number of cases, which may be a sum of weights."""
    return f"{count:.2g}" if 0 < count < 1 else number_text(count, 0 if count == np.rint(count) else 1)


def p_text(p: float) -> str:
    return "<0.001" if p < 0.001 else number_text(p, 3)


def percent_text(share: float) -> str:
    return format_value(None) if math.isnan(share) else f"{share:.0%}"
