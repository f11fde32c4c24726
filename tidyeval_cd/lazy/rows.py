"""Scored rows that each may stand for many cases."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from operator import attrgetter
from typing import Any

import numpy as np

from tidyeval_cd.arrays.compiled import Array
from tidyeval_cd.arrays.grouping import Grouping
from tidyeval_cd.arrays.sorting import ONE, ONE_GROUP, group_bounds, sort_labelled, sort_rows, sort_values


@dataclass(frozen=True)
class Rows:
    """Scores in groups. Without `weight` each row counts once; `right` and `wrong` are means over its cases."""

    n_groups: int
    group: Array
    score: Array
    is_positive: Array
    weight: Array | None = None
    right: Array | None = None
    wrong: Array | None = None
    # The fingerprint of each row's cluster, or among some rows its int32 code.
    cluster: Array | None = None
    # How often that cluster counts, where it is a case with a whole weight.
    copies: Array | None = None

    @classmethod
    def of(cls, score: Array, grouping: Grouping, is_positive: Array | None = None, **others: Any) -> "Rows":
        """The rows of a grouping that have weight."""
        group = grouping.codes()
        weight = grouping.weights[0] if grouping.weights.size else None
        is_positive = np.zeros(score.size, bool) if is_positive is None else is_positive
        rows = cls(grouping.n_groups, group, score, is_positive, weight, **others)
        return rows if weight is None or weight.all() else rows.take(weight > 0)

    @classmethod
    def of_sums(cls, n_groups: int, group: Array, score: Array, sums: Array) -> "Rows":
        """A negative and a positive row for each block of `block_sums`, where they have weight."""
        weight, *weighted = sums.transpose(0, 2, 1).reshape(len(sums), -1)
        kept = np.flatnonzero(weight)
        means = (values[kept] / weight[kept] for values in weighted)
        return cls(n_groups, group[kept >> 1], score[kept >> 1], (kept & 1).astype(bool), weight[kept], *means)

    def __len__(self) -> int:
        return self.score.size

    def take(self, rows: Array | slice) -> "Rows":
        taken: Any = [None if each is None else each[rows] for each in _arrays_of(self)]
        return Rows(self.n_groups, *taken)

    def grouping(self) -> Grouping:
        return Grouping.of(len(self), self.group, self.n_groups, self.weight)

    def bounds(self) -> Array:
        return group_bounds(self.group if self.n_groups > 1 else ONE_GROUP, self.n_groups, len(self))

    def sorted_bounds(self) -> Array:
        """`bounds` of rows that are sorted, found without looking at each."""
        return np.searchsorted(self.group, np.arange(self.n_groups + 1, dtype=np.int32))

    def sorted(self) -> "Rows":
        """By group and then by rising score."""
        if not len(self):
            return self
        bounds, own = self.bounds(), self.group if self.n_groups > 1 else ONE_GROUP
        group = np.repeat(np.arange(self.n_groups, dtype=np.int32), np.diff(bounds))
        if self.weight is None and self.right is None and self.cluster is None:
            if not self.is_positive.any():
                return replace(self, group=group, score=sort_values(self.score, own, bounds))
            if self.score.min() >= 0:
                keys = sort_labelled(self.score, self.is_positive.astype(np.int16), 1, own, bounds).keys
                is_positive = (keys.astype(np.uint8) & 1).view(bool)
                return Rows(self.n_groups, group, np.right_shift(keys, ONE, out=keys).view(np.float64), is_positive)
        return self.take(sort_rows(self.score, own, bounds).rows())

    def starts_run(self) -> Array:
        """Which of these sorted rows are the first with their score in their group."""
        is_first = np.ones(len(self), bool)
        is_first[1:] = (self.score[1:] != self.score[:-1]) | (self.group[1:] != self.group[:-1])
        return is_first

    def block_sums(self, starts: Array) -> Array:
        """The weight, and that times `right` and `wrong`, of the negatives and of the positives from each start on."""
        if self.weight is None and self.right is None:
            positives = np.add.reduceat(self.is_positive, starts, dtype=np.int64)
            return np.array([[np.diff(starts, append=len(self)) - positives, positives]], float)
        weight = np.ones(len(self)) if self.weight is None else self.weight
        of_positives = weight * self.is_positive
        sides = (weight - of_positives, of_positives)
        factors: list[Any] = [1.0] if self.right is None else [1.0, self.right, self.wrong]
        return np.array([[np.add.reduceat(side * factor, starts) for side in sides] for factor in factors])

    def collapsed(self, starts: Array) -> "Rows":
        """At most two rows for each block of these sorted rows, with the block's lowest score."""
        return Rows.of_sums(self.n_groups, self.group[starts], self.score[starts], self.block_sums(starts))


def join_rows(parts: Sequence[Rows]) -> Rows:
    if any(part.weight is not None for part in parts):
        parts = [
            replace(part, weight=np.broadcast_to(1.0, len(part))) if part.weight is None else part for part in parts
        ]
    joined: Any = [
        None if each[0] is None else np.concatenate(each) for each in zip(*map(_arrays_of, parts), strict=True)
    ]
    return Rows(parts[0].n_groups, *joined)


_arrays_of: Callable[[Rows], Any] = attrgetter(*(field.name for field in fields(Rows)[1:]))
