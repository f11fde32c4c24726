"""Sums, extremes and quantiles per group, under one or many sets of weights."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from tidyeval_cd.arrays.compiled import Array, kernel
from tidyeval_cd.arrays.sorting import ONE_GROUP, group_bounds, group_order, select_values, sort_rows
from tidyeval_cd.runtime.threads import Memo, once

UNWEIGHTED = np.zeros((1, 0))
# Terms are computed for this many rows at a time, so that their temporaries stay in the cache.
_BLOCK = 1 << 15


@dataclass(frozen=True)
class Grouping:
    """Rows in groups, under weights.

    `weights` has a row for each weighting (such as a bootstrap resample) and a column for each case.
    Results are flat: entry `r * n_groups + g` is group `g` under weighting `r`.
    """

    n_rows: int
    group: Array
    n_groups: int
    weights: Array

    @classmethod
    def of(cls, n_rows: int, group: Array = ONE_GROUP, n_groups: int = 1, weight: Array | None = None) -> "Grouping":
        return cls(n_rows, group, n_groups, UNWEIGHTED if weight is None else weight[None, :])

    @property
    def size(self) -> int:
        """The length of each result."""
        return self.weights.shape[0] * self.n_groups

    def codes(self, rows: slice = slice(None)) -> Array:
        """`group`, spelled out even if there is just one."""
        return self.group[rows] if self.group.size else np.zeros(len(range(self.n_rows)[rows]), np.int32)

    @once
    def bounds(self) -> Array:
        return group_bounds(self.group, self.n_groups, self.n_rows)

    @once
    def order(self) -> Array:
        return group_order(self.group, self.bounds)

    @once
    def n(self) -> Array:
        """The summed weights."""
        if not self.weights.size:
            sizes = np.subtract(self.bounds[1:], self.bounds[:-1], dtype=float)
            return sizes if len(self.weights) == 1 else np.tile(sizes, len(self.weights))
        if not self.group.size and len(self.weights) > 1 and self.n_groups == 1:
            return np.einsum("rn->r", self.weights)
        return self.sum(np.broadcast_to(1.0, self.n_rows))

    @once
    def sample_size(self) -> Array:
        """`n`, but at least the number of cases that have weight, as with weights scaled to sum to 1."""
        if not self.weights.size:
            return self.n
        weighed = Grouping(self.n_rows, self.group, self.n_groups, (self.weights > 0).astype(float))
        return np.maximum(self.n, weighed.n)

    def sum(self, values: Array) -> Array:
        return self.sums(lambda rows: [values[rows]])[0]

    def means(self, values: Array) -> Array:
        """For each row, the mean of its group."""
        return (self.sum(values) / self.n)[self.codes()]

    def centred(self, values: Array) -> Array:
        return values - self.means(values)

    def sum_by_weighting(self, values: Array) -> Array:
        """Sum values that have a row for each weighting."""
        return replace(self, weights=values * self.weights if self.weights.size else values).n

    def sums(self, terms: Callable[[slice], Sequence[Array]]) -> Array:
        """Sum, in one pass, each of the arrays that `terms` gives for a block of rows."""
        sums = None
        for start in range(0, max(self.n_rows, 1), _BLOCK):
            block = terms(slice(start, start + _BLOCK))
            if sums is None:
                sums = np.zeros((len(block), self.weights.shape[0], self.n_groups))
            for values, total in zip(block, sums, strict=True):
                if not self.group.size and not self.weights.size:
                    total[:, 0] += np.sum(values, dtype=float)
                elif not self.group.size and len(self.weights) > 1 and np.isfinite(values).all():
                    # Vectorised, and unlike a matrix product the same for any number of BLAS threads.
                    total[:, 0] += np.einsum("rn,n->r", self.weights[:, start : start + _BLOCK], values)
                else:
                    _add(np.asarray(values, float), start, self.group, self.weights, total)
        assert sums is not None
        return sums.reshape(len(sums), -1)

    def deviations(self, values: Array, centres: Array) -> Array:
        """The sums of absolute and of squared distances from each result's own centre."""
        sums = np.zeros((self.weights.shape[0], self.n_groups, 2))
        _add_deviations(values, centres.reshape(-1, self.n_groups), self.group, self.weights, sums)
        return sums.reshape(-1, 2).T

    def extremes(self, values: Array) -> Array:
        """The least and the greatest value among the cases that have weight."""
        found = np.empty((self.weights.shape[0], self.n_groups, 2))
        found[:] = np.inf, -np.inf
        _find_extremes(values, self.group, self.weights, found)
        found[found[..., 0] > found[..., 1]] = np.nan
        return found.reshape(-1, 2).T

    def quantiles(
        self,
        values: Array,
        levels: Sequence[float],
        sorts: Memo | None = None,
        totals: tuple[Array, Array] | None = None,
    ) -> Array:
        """Linearly interpolated quantiles. `sorts` keeps the order of these values for other weightings.

        Where the rows stand for others, `totals` are the `n` and the `sample_size` of those.
        """
        n, sample_size = totals or (self.n, self.sample_size)
        positions = np.multiply.outer(levels, sample_size - 1)
        # A position that is whole but for rounding must give that very value, or ties on it would be lost.
        positions = np.where(np.abs(positions - np.rint(positions)) < 1e-9, np.rint(positions), positions)
        if self.weights.size:
            order = (sorts or Memo()).get("order", lambda: sort_rows(values, self.group, self.bounds))
            rising, weights = order.arrange(values[None, :])[0], order.arrange(self.weights)
        else:
            rising, weights = select_values(values, self.group, self.bounds, positions.astype(np.int64)), self.weights
        found, scale = np.full(positions.shape, np.nan), sample_size / np.maximum(n, 1e-300)
        for position, result in zip(positions, found, strict=True):
            _interpolate(rising, weights, self.bounds, position, scale, result)
        return found


@kernel
def _add(values: Array, start: int, group: Array, weights: Array, out: Array) -> None:
    groups = group[start : start + values.size]
    for r in range(weights.shape[0]):
        own, sums, total = weights[r, start : start + values.size], out[r], 0.0
        for i in range(values.size):
            value = values[i]
            if own.size:
                # An infinite term that weighs nothing adds nothing.
                value = own[i] * value if own[i] != 0 else 0.0
            if groups.size:
                sums[np.uint32(groups[i])] += value
            else:
                total += value
        sums[0] += total


@kernel
def _add_deviations(values: Array, centres: Array, group: Array, weights: Array, out: Array) -> None:
    for r in range(weights.shape[0]):
        for i in range(values.size):
            g = np.uint32(group[i] if group.size else 0)
            weight = weights[r, i] if weights.size else 1.0
            distance = abs(values[i] - centres[r, g])
            out[r, g, 0] += weight * distance
            out[r, g, 1] += weight * distance * distance


@kernel
def _find_extremes(values: Array, group: Array, weights: Array, out: Array) -> None:
    for r in range(weights.shape[0]):
        for i in range(values.size):
            g = np.uint32(group[i] if group.size else 0)
            if values[i] < out[r, g, 0] and (weights.size == 0 or weights[r, i] > 0):
                out[r, g, 0] = values[i]
            if values[i] > out[r, g, 1] and (weights.size == 0 or weights[r, i] > 0):
                out[r, g, 1] = values[i]


@kernel
def _interpolate(rising: Array, weights: Array, bounds: Array, position: Array, scale: Array, out: Array) -> None:
    """Lay the values end to end, each as long as its weight, and average the unit that starts at `position`.

    With whole weights that is R's default quantile of the repeated values.
    """
    n_groups = bounds.size - 1
    for result in range(out.size):
        r, g = result // n_groups, result % n_groups
        start = position[result]
        skipped = 0 if weights.size else max(int(start), 0)
        passed = float(skipped)
        first = np.nan
        excess = 0.0
        for i in range(bounds[g] + skipped, bounds[g + 1]):
            reached = passed + (weights[r, i] * scale[result] if weights.size else 1.0)
            overlap = min(reached, start + 1) - max(passed, start)
            if overlap > 0:
                if np.isnan(first):
                    first = rising[i]
                elif rising[i] != first:
                    excess += overlap * (rising[i] - first)
            if reached >= start + 1:
                break
            passed = reached
        out[result] = first if np.isinf(first) else first + excess
