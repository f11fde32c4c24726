"""Sorting more scores than fit in memory, one range of them at a time.

A sample fixes the ranges. Each batch sends a range its own rows, and the sums of its rows below and above it. So
whoever holds a range sees all of its groups: in detail within the range, and as a few weighted rows outside.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np

from tidyeval_cd.arrays.compiled import Array
from tidyeval_cd.inputs.study import Part
from tidyeval_cd.lazy import sizes
from tidyeval_cd.lazy.engine import Pieces
from tidyeval_cd.lazy.rows import Rows, join_rows
from tidyeval_cd.lazy.study import LazyStudy

Parcel: TypeAlias = tuple[Rows, Array]


@dataclass(frozen=True)
class Range:
    """The sorted rows within a range, and those that stand for the rest. Groups are numbered from `first_group`."""

    first_group: int
    inside: Rows
    outside: Rows

    def around(self, rows: Rows) -> Rows:
        """Sorted rows of this range between those that stand for the rest, and so still sorted."""
        outside = self.outside
        if not len(outside):
            return rows
        is_below = (outside.group == 0) & ((rows.group[0] > 0) | (outside.score <= rows.score[0]))
        return join_rows([outside.take(is_below), rows, outside.take(~is_below)])

    def renumbered(self, rows: Rows, n_groups: int) -> Rows:
        """Rows of this range, with the group numbers of the whole frame."""
        return replace(rows, n_groups=n_groups, group=rows.group + np.int32(self.first_group))


@dataclass(frozen=True)
class Ranges:
    """Range `r` runs from `score[r]` in `group[r]` up to `score[r + 1]` in `group[r + 1]`."""

    group: Array
    score: Array

    @classmethod
    def of(cls, sample: list[Rows], n_rows: int) -> "Ranges":
        rows = join_rows(sample).sorted()
        n_ranges = max(min(-(-n_rows // sizes.RANGE_ROWS), len(rows)), 1)
        edges = np.arange(1, n_ranges) * len(rows) // n_ranges
        return cls(np.r_[0, rows.group[edges], rows.n_groups - 1], np.r_[-np.inf, rows.score[edges], np.inf])

    def __len__(self) -> int:
        return self.group.size - 1

    def per_group(self) -> Array:
        """The number of ranges that each group is spread over."""
        return np.bincount(self.group[1:-1], minlength=self.group[-1] + 1) + 1

    def split(self, rows: Rows) -> Iterator[tuple[int, Parcel]]:
        """What each range needs of a batch."""
        if not len(rows):
            return
        rows = rows.sorted()
        start, before, cut, after, stop = self._locate(rows)
        # For each range: the rows of its first group below it and tied with its start; likewise at its other end.
        spans = np.stack([start[:-1], before[:-1], before[:-1], cut[:-1], cut[1:], after[1:], after[1:], stop[1:]], 1)
        outside = _span_sums(rows, spans.reshape(-1, 2)).reshape(-1, 2, len(self), 4)
        is_new = rows.starts_run() if rows.cluster is None else None
        rows = replace(rows, group=rows.group.astype(np.min_scalar_type(rows.n_groups)))
        for number in np.flatnonzero((cut[1:] > cut[:-1]) | outside[0].any(axis=(0, 2))).tolist():
            own = slice(cut[number], cut[number + 1])
            inside = rows.take(own)
            if is_new is not None and 4 * np.count_nonzero(is_new[own]) < len(inside):
                inside = inside.collapsed(np.flatnonzero(is_new[own]))
            yield number, (inside, outside[:, :, number].copy())

    def assemble(self, number: int, parcels: Iterable[Parcel]) -> Range:
        parts, sums = zip(*parcels, strict=True)
        inside = join_rows(parts)
        first, last = self.group[number : number + 2].tolist()
        inside = replace(
            inside, n_groups=last - first + 1, group=np.subtract(inside.group, first, dtype=np.int32)
        ).sorted()
        group = np.array([0, 0, inside.n_groups - 1, inside.n_groups - 1], np.int32)
        score = np.array([-np.inf, *self.score[number : number + 2], np.inf])
        return Range(first, inside, Rows.of_sums(inside.n_groups, group, score, np.sum(sums, axis=0)))

    def _locate(self, rows: Rows) -> tuple[Array, ...]:
        """For each edge: where its group starts, its ties start, the rows are cut, its ties end, its group ends."""
        bounds = rows.sorted_bounds()
        start, stop = bounds[self.group], bounds[self.group + 1]
        groups = [rows.score[a:z] for a, z in zip(start.tolist(), stop.tolist(), strict=True)]
        before = start + [scores.searchsorted(edge, "left") for scores, edge in zip(groups, self.score, strict=True)]
        after = start + [scores.searchsorted(edge, "right") for scores, edge in zip(groups, self.score, strict=True)]
        cut = before.copy()
        if rows.cluster is not None:
            # Ties from different clusters cannot be collapsed, so a long run is dealt out over the edges within it.
            is_new = np.r_[True, (self.group[1:] != self.group[:-1]) | (self.score[1:] != self.score[:-1])]
            run = np.cumsum(is_new) - 1
            cut += (after - before) * (np.arange(run.size) - np.flatnonzero(is_new)[run]) // np.bincount(run)[run]
        cut[-1] = after[-1]
        return start, before, cut, after, stop


def _span_sums(rows: Rows, spans: Array) -> Array:
    """`block_sums` for spans that may overlap. Differences of running sums would lose the light groups."""
    points = np.unique(np.append(spans, [0, len(rows)]))
    blocks = np.pad(rows.block_sums(points[:-1]), ((0, 0), (0, 0), (0, 1)))
    sums = np.add.reduceat(blocks, np.searchsorted(points, spans.ravel()), axis=2)[:, :, ::2]
    return np.where(spans[:, 1] > spans[:, 0], sums, 0)


def sort_in_ranges(
    study: LazyStudy, plans: Mapping[Any, Ranges], rows_of: Callable[[Part], Iterable[tuple[Any, Rows]]]
) -> tuple[Pieces, Callable[[Any], tuple[Any, Range]]]:
    """Sort several sets of rows in one pass. Gives the pieces, and a function from a piece to its set and range."""
    keys = list(plans)
    starts = np.cumsum([0, *map(len, plans.values())]).tolist()
    first_bucket = dict(zip(keys, starts, strict=False))

    def split(batch: Part) -> Iterator[tuple[int, Parcel]]:
        for key, rows in rows_of(batch):
            for number, parcel in plans[key].split(rows):
                yield first_bucket[key] + number, parcel

    def assemble(piece: tuple[int, Iterable[Parcel]]) -> tuple[Any, Range]:
        key = keys[np.searchsorted(starts, piece[0], "right") - 1]
        return key, plans[key].assemble(piece[0] - first_bucket[key], piece[1])

    return study.exchange(split, starts[-1]), assemble
