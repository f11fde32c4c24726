"""Means that do not depend on the order of the rows, to the last bit."""

import numpy as np

from tidyeval_cd.arrays.compiled import Array, kernel
from tidyeval_cd.arrays.grouping import Grouping

_DECIMALS = 1e9


def exact_means(values: Array, grouping: Grouping) -> Array:
    """The mean of each group of finite values, ignoring weights.

    Each value is split into two parts on grids so coarse that their sums need no rounding. Groups of short
    decimals are summed as decimals, so that 0.1 and 0.7 average to the very 0.4 that a cutoff is written as.
    """
    unweighted = Grouping.of(grouping.n_rows, grouping.group, grouping.n_groups)
    low, high = unweighted.extremes(values)
    count = np.diff(grouping.bounds).astype(float)
    with np.errstate(all="ignore"):
        largest = np.maximum(np.abs(low), np.abs(high))
        count_bits = np.frexp(count)[1] + 1
        state = np.zeros((grouping.n_groups, 5))
        state[:, 0] = np.ldexp(1.0, np.frexp(largest)[1] + count_bits)
        state[:, 1] = np.ldexp(state[:, 0], count_bits - 53)
        _add_parts(values, grouping.group, state)
        coarse, fine, decimal = state[:, 2:].T
        is_decimal = ~np.isnan(decimal) & (largest * count * _DECIMALS < 2.0**53)
        return np.clip(np.where(is_decimal, decimal / (count * _DECIMALS), (coarse + fine) / count), low, high)


def standard_deviations(values: Array, means: Array, grouping: Grouping) -> Array:
    """Sample standard deviations, missing for a single value."""
    n = grouping.sample_size
    with np.errstate(all="ignore"):
        return np.sqrt(grouping.deviations(values, means)[1] / grouping.n * n / (n - 1))


@kernel
def _add_parts(values: Array, group: Array, out: Array) -> None:
    for i in range(values.size):
        g = np.uint32(group[i] if group.size else 0)
        value = values[i]
        coarse = (out[g, 0] + value) - out[g, 0]
        out[g, 2] += coarse
        out[g, 3] += (out[g, 1] + (value - coarse)) - out[g, 1]
        scaled = np.rint(value * _DECIMALS)
        out[g, 4] += scaled if scaled / _DECIMALS == value else np.nan
