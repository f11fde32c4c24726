"""Sorting within groups.

numpy sorts plain integers several times faster than it finds their order, so whatever must travel
with a value (its label, its row) is packed into the low bits of one 64-bit key.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np

from tidyeval_cd.arrays.compiled import Array, helper, kernel
from tidyeval_cd.limits import check_rows
from tidyeval_cd.runtime.threads import in_threads, once, thread_count

ONE = np.uint64(1)
_TOP_BIT = np.uint64(1 << 63)
# Up to this length an insertion sort beats a call into numpy.
_SHORT = 24
_WORTH_TWO_THREADS, _WORTH_SELECTING = 600_000, 50_000
ONE_GROUP = np.zeros(0, np.int32)
_NO_LABELS = np.zeros(0, np.int16)


@dataclass(frozen=True)
class Sorted:
    """Values in rising order within each group.

    Neighbouring keys are tied when they agree above their lowest `shift` bits. The lowest bit is the
    label; the bits between, if there are any, are the row. Keys without a row are as wide as the values.
    """

    keys: Array
    shift: int
    bounds: Array

    @property
    def row_mask(self) -> np.uint64:
        return np.uint64((1 << (self.shift - 1)) - 1)

    def rows(self) -> Array:
        return ((self.keys >> ONE) & self.row_mask).view(np.int64)

    @once
    def is_unmoved(self) -> bool:
        """Whether the rows came sorted. The first few nearly always tell."""
        glance = Sorted(self.keys[:16], self.shift, self.bounds)
        return all((order.rows() == np.arange(order.keys.size)).all() for order in (glance, self))

    def arrange(self, values: Array) -> Array:
        """Put each row of a two-dimensional array into sorted order. The result may be the array itself."""
        if values.dtype == np.float64 and self.is_unmoved:
            return values
        arranged = np.empty(values.shape)
        if values.size:
            _gather(self.keys, self.row_mask, values, arranged)
        return arranged


def group_bounds(group: Array, n_groups: int, n_rows: int) -> Array:
    """Where each group starts once rows are ordered by group, and where the last one ends."""
    bounds = np.zeros(n_groups + 1, np.int64)
    if group.size:
        _count(group, bounds[1:])
        return np.cumsum(bounds)
    bounds[1:] = n_rows
    return bounds


def group_order(group: Array, bounds: Array) -> Array:
    """The rows by group, in their own order within each."""
    rows = np.arange(bounds[-1], dtype=np.int32)
    return arrange_by_group(rows, group, bounds) if group.size else rows


def sort_values(values: Array, group: Array, bounds: Array) -> Array:
    """The values themselves, by group and then rising."""
    arranged = arrange_by_group(values, group, bounds) if group.size else values.copy()
    _sort_segments(arranged, bounds[:-1], bounds[1:])
    return arranged


def select_values(values: Array, group: Array, bounds: Array, places: Array) -> Array:
    """`sort_values`, but right only at some places in each group, and at those after them. A column is a group's."""
    if values.size < _WORTH_SELECTING * (bounds.size - 1):
        return sort_values(values, group, bounds)
    arranged = arrange_by_group(values, group, bounds) if group.size else values.copy()

    def select(g: int) -> None:
        segment = arranged[bounds[g] : bounds[g + 1]]
        wanted = np.unique([places[:, g], places[:, g] + 1])
        _select(segment, wanted[(wanted >= 0) & (wanted < segment.size)])

    in_threads(select, range(bounds.size - 1), values.size)
    return arranged


def _select(segment: Array, places: Array) -> None:
    """One place at a time, since numpy is several times slower with more."""
    if not places.size:
        return
    middle = places.size // 2
    place = places[middle]
    if place in (0, segment.size - 1):
        swapped = [place, segment.argmax() if place else segment.argmin()]
        segment[swapped] = segment[swapped[::-1]]
    else:
        segment.partition(place)
    _select(segment[:place], places[:middle])
    _select(segment[place + 1 :], places[middle + 1 :] - place - 1)


def sort_labelled(scores: Array, labels: Array, positive: int, group: Array, bounds: Array) -> Sorted:
    """Sort scores that are not negative, keeping only whether each label is `positive`."""
    keys = _packed(scores.view(f"u{scores.itemsize}"), labels, positive, 1, group, bounds)
    _sort_segments(keys, bounds[:-1], bounds[1:])
    return Sorted(keys, 1, bounds)


def sort_rows(values: Array, group: Array, bounds: Array, labels: Array = _NO_LABELS, positive: int = 1) -> Sorted:
    """Sort any floats, keeping each one's row.

    The row displaces the value's lowest bits. Where the remaining bits tie, a second sort settles it.
    """
    check_rows(values.size)
    bits = values.astype(np.float64, copy=False).view(np.uint64)
    shift = max(values.size - 1, 1).bit_length() + 1
    keys = _packed(bits, labels, positive, shift, group, bounds)
    _sort_segments(keys, bounds[:-1], bounds[1:])
    unsettled = np.empty((2, values.size // _SHORT + 1), np.int64)
    n_unsettled = _settle_ties(bits, np.uint64(shift), bounds, keys, unsettled)
    if n_unsettled:
        _sort_segments(keys, *unsettled[:, :n_unsettled])
    return Sorted(keys, shift, bounds)


def order_by(keys: Sequence[Array], group: Array, n_groups: int) -> Array:
    """The rows by group, and then by each of some arrays of floats, foremost first. Rows that tie keep their order."""
    first = sort_rows(keys[0], group, group_bounds(group, n_groups, keys[0].size))
    rows, runs = first.rows(), first.keys >> np.uint64(first.shift)
    is_tied = np.zeros(rows.size, bool)
    is_tied[1:] = runs[1:] == runs[:-1]
    is_tied[:-1] |= is_tied[1:]
    tied = rows[is_tied]
    rows[is_tied] = tied[np.lexsort([*(key[tied] for key in reversed(keys)), group[tied]])]
    return rows


def arrange_by_group(values: Array, group: Array, bounds: Array) -> Array:
    """The values by group, in their own order within each."""
    arranged = np.empty_like(values)
    _from_both_ends(partial(_scatter, values, group, arranged), values.size, bounds)
    return arranged


def _packed(bits: Array, labels: Array, positive: int, shift: int, group: Array, bounds: Array) -> Array:
    keys = np.empty_like(bits)
    _from_both_ends(partial(_pack, bits, labels, positive, np.uint64(shift), group, keys), bits.size, bounds)
    return keys


def _from_both_ends(fill: Callable[[int, int, int, Array], None], n_rows: int, bounds: Array) -> None:
    """Give `fill` a range of rows, and where each group's first one goes.

    One thread fills the groups from the front and another from the back, so neither needs the other's counts.
    """
    if n_rows < _WORTH_TWO_THREADS or bounds.size == 2:
        fill(0, n_rows, 1, bounds[:-1].copy())
        return
    walks = [(0, n_rows // 2, 1, bounds[:-1].copy()), (n_rows - 1, n_rows // 2 - 1, -1, bounds[1:] - 1)]
    in_threads(lambda walk: fill(*walk), walks, n_rows)


def _sort_segments(values: Array, starts: Array, stops: Array) -> None:
    if starts.size > 64:
        _sort_short(starts, stops, values)
        long = stops - starts > _SHORT
        starts, stops = starts[long], stops[long]
    # Threads pay only while a segment takes longer to sort than the interpreter lock takes to change hands.
    n_threads = thread_count() if values.size > max(4096 * starts.size, 200_000) else 1
    segments = [values[start:stop] for start, stop in zip(starts.tolist(), stops.tolist(), strict=True)]
    if n_threads > len(segments) > 0 and values.size > 1_000_000:
        segments = [half for segment in segments for half in _halves(segment)]
    cuts = np.linspace(0, len(segments), 4 * n_threads + 1).astype(int) if n_threads > 1 else (0, len(segments))

    def sort_batch(cut: tuple[int, int]) -> None:
        for segment in segments[cut[0] : cut[1]]:
            segment.sort()

    in_threads(sort_batch, pairwise(cuts), values.size)


def _halves(segment: Array) -> list[Array]:
    middle = segment.size // 2
    if middle:
        segment.partition(middle)
    return [segment[:middle], segment[middle:]]


@helper
def _ordinal(bits: np.uint64) -> np.uint64:
    """Map a float's bits to an integer of the same order, with -0 equal to 0."""
    return _TOP_BIT - (bits ^ _TOP_BIT) if bits >= _TOP_BIT else bits | _TOP_BIT


@helper
def _insertion_sort(values: Array, start: int, stop: int) -> None:
    for i in range(start + 1, stop):
        value = values[i]
        j = i
        while j > start and values[j - 1] > value:
            values[j] = values[j - 1]
            j -= 1
        values[j] = value


@kernel
def _count(group: Array, out: Array) -> None:
    for i in range(group.size):
        out[np.uint32(group[i])] += 1


@kernel
def _scatter(values: Array, group: Array, out: Array, start: int, stop: int, step: int, out_cursor: Array) -> None:
    for i in range(start, stop, step):
        g = np.uint32(group[np.uint64(i)])
        position = out_cursor[g]
        out_cursor[g] = position + step
        out[np.uint64(position)] = values[np.uint64(i)]


@kernel
def _gather(keys: Array, row_mask: np.uint64, values: Array, out: Array) -> None:
    for r in range(values.shape[0]):
        for i in range(keys.size):
            out[r, i] = values[r, (keys[i] >> ONE) & row_mask]


@kernel
def _pack(
    bits: Array,
    labels: Array,
    positive: int,
    shift: np.uint64,
    group: Array,
    out: Array,
    start: int,
    stop: int,
    step: int,
    out_cursor: Array,
) -> None:
    for signed in range(start, stop, step):
        i = np.uint64(signed)
        # Without a row to keep, the label takes the place of the sign.
        key = (
            np.uint64(bits[i] + bits[i])
            if shift == ONE
            else (_ordinal(np.uint64(bits[i])) >> shift << shift) | (i << ONE)
        )
        if labels.size:
            key |= np.uint64(labels[i] == positive)
        position = i
        if group.size:
            g = np.uint32(group[i])
            position = np.uint64(out_cursor[g])
            out_cursor[g] += step
        out[position] = key


@kernel
def _sort_short(starts: Array, stops: Array, out: Array) -> None:
    for s in range(starts.size):
        if stops[s] - starts[s] <= _SHORT:
            _insertion_sort(out, starts[s], stops[s])


@kernel
def _settle_ties(bits: Array, shift: np.uint64, bounds: Array, out_keys: Array, out_unsettled: Array) -> int:
    """Give each stretch of equal high bits its displaced low bits, and list the long ones still to sort.

    The top bit alternates from stretch to stretch, so that neighbours never look tied.
    """
    low = (ONE << shift) - ONE
    side = np.uint64(0)
    n_unsettled = 0
    for g in range(bounds.size - 1):
        start, end = bounds[g], bounds[g + 1]
        while start < end:
            stop = start + 1
            while stop < end and (out_keys[stop] ^ out_keys[start]) <= low:
                stop += 1
            side ^= _TOP_BIT
            if stop == start + 1:
                out_keys[start] = side | (out_keys[start] & low)
            else:
                rising = True
                for i in range(start, stop):
                    tail = out_keys[i] & low
                    out_keys[i] = side | ((_ordinal(bits[tail >> ONE]) & low) << shift) | tail
                    rising &= i == start or out_keys[i] > out_keys[i - 1]
                if stop - start <= _SHORT:
                    _insertion_sort(out_keys, start, stop)
                elif not rising:
                    out_unsettled[0, n_unsettled] = start
                    out_unsettled[1, n_unsettled] = stop
                    n_unsettled += 1
            start = stop
    return n_unsettled
