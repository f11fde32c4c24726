"""Means that do not depend on the order of the rows, to the last bit."""

import numpy as np

from tidyeval_cd.arrays.compiled import Array, kernel
from tidyeval_cd.arrays.grouping import Grouping
from tidyeval_cd.arrays.sorting import arrange_by_group
from tidyeval_cd.runtime.threads import in_slices

_DECIMALS = 1e9


def exact_means(values: Array, grouping: Grouping) -> Array:
    """The mean of each group of finite values, ignoring weights.

    Each value is split into two parts on grids so coarse that their sums need no rounding. Groups of short
    decimals are summed as decimals, so that 0.1 and 0.7 average to the very 0.4 that a cutoff is written as.
    """
    bounds, means = grouping.bounds, np.empty(grouping.n_groups)
    together = arrange_by_group(values, grouping.group, bounds) if grouping.group.size else values

    def average(rows: slice) -> None:
        first, last = np.searchsorted(bounds[:-1], [rows.start, rows.stop if rows.stop < values.size else np.inf])
        _average(together, bounds[first : last + 1], means[first:last])

    in_slices(average, values.size)
    return means


def standard_deviations(values: Array, means: Array, grouping: Grouping) -> Array:
    """Sample standard deviations, missing for a single value."""
    n = grouping.sample_size
    with np.errstate(all="ignore"):
        return np.sqrt(grouping.deviations(values, means)[1] / grouping.n * n / (n - 1))


@kernel
def _average(together: Array, bounds: Array, out: Array) -> None:
    for g in range(out.size):
        start, stop = np.uint64(bounds[g]), np.uint64(bounds[g + 1])
        low, high = np.inf, -np.inf
        for i in range(start, stop):
            low, high = min(low, float(together[i])), max(high, float(together[i]))
        if not low < high:
            out[g] = low if low == high else np.nan
            continue
        count, largest = float(stop - start), max(-low, high)
        coarse_grid = 4 * count * largest
        fine_grid = 4 * count * coarse_grid * 2.0**-52
        coarse = fine = decimal = 0.0
        is_decimal = largest * count * _DECIMALS < 2.0**53
        for i in range(start, stop):
            value = float(together[i])
            part = (coarse_grid + value) - coarse_grid
            coarse += part
            fine += (fine_grid + (value - part)) - fine_grid
            if is_decimal:
                scaled = np.rint(value * _DECIMALS)
                decimal += scaled
                is_decimal = scaled / _DECIMALS == value
        out[g] = min(max(decimal / (count * _DECIMALS) if is_decimal else (coarse + fine) / count, low), high)
