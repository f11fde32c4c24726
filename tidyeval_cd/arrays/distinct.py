"""Counting equal rows in one pass, where few are distinct."""

from typing import NamedTuple

import numpy as np

from tidyeval_cd.arrays.compiled import Array, kernel
from tidyeval_cd.runtime.threads import in_slices

# It pays from this many rows, if each distinct one occurs so often on average and they all stay near the processor.
FEWEST_ROWS, _FEWEST_COPIES, _MOST_DISTINCT = 100_000, 12, 1 << 17
_GLANCE = 2048
_FIRST, _SECOND, _GROUP_AND_ROW, _COUNT = range(4)
_MIXERS = np.uint64(0x9E3779B97F4A7C15), np.uint64(0xC2B2AE3D27D4EB4F)
_HALF = np.uint64(32)


class Distinct(NamedTuple):
    """Some rows, rising, that together stand for all; and how many each stands for."""

    rows: Array
    counts: Array


def find_distinct(first: Array, second: Array, group: Array) -> Distinct | None:
    """Merge the rows that agree in two arrays and in their group, bit for bit. None if too many differ."""
    n_rows = first.size
    if n_rows < FEWEST_ROWS:
        return None
    first, second = (each.view(f"u{each.itemsize}") for each in (first, second))
    most, step = min(n_rows // _FEWEST_COPIES, _MOST_DISTINCT), n_rows // _GLANCE
    # Uneven steps, lest they match a period in the rows.
    glance = np.arange(_GLANCE) * step + np.arange(_GLANCE) ** 2 % step
    seen = _count(first[glance], second[glance], group[glance] if group.size else group, _GLANCE)
    # Among k values that are equally common, n rows hold about n * n / 2k repeats.
    if seen is None or (likely := _GLANCE**2 / 2 / max(_GLANCE - seen.rows.size, 1)) > most:
        return None
    room = min(int(8 * likely), most) if seen.rows.size > _GLANCE // 4 else _GLANCE

    def of_slice(rows: slice) -> Distinct | None:
        found = _count(first[rows], second[rows], group[rows], room)
        return found and found._replace(rows=found.rows + rows.start)

    # Slices are not merged with each other, which would save next to nothing.
    slices = in_slices(of_slice, n_rows)
    return None if None in slices else Distinct(*map(np.concatenate, zip(*filter(None, slices), strict=True)))


def _count(first: Array, second: Array, group: Array, room: int) -> Distinct | None:
    n_bits = min(3 * room, _MOST_DISTINCT).bit_length()
    slots, used = np.zeros((1 << n_bits, 4), np.uint64), np.empty(room, np.int64)
    n_used = _fill(first, second, group, np.uint64(64 - n_bits), slots, used)
    if n_used < 0:
        return None
    found = slots[used[:n_used]]
    return Distinct(found[:, _GROUP_AND_ROW].astype(np.uint32).astype(np.int64), found[:, _COUNT].astype(float))


@kernel
def _fill(first: Array, second: Array, group: Array, shift: np.uint64, out_slots: Array, out_used: Array) -> int:
    """Open addressing. Returns the number of slots that were used, or -1 if that passes the room for them."""
    one, mask, n_used = np.uint64(1), np.uint64(len(out_slots) - 1), 0
    for i in range(first.size):
        a, b, g = np.uint64(first[i]), np.uint64(second[i]), np.uint64(group[i] if group.size else 0)
        mixed = (a + (g << _HALF)) * _MIXERS[0] + b
        slot = ((mixed ^ (mixed >> _HALF)) * _MIXERS[1]) >> shift
        while (
            (out_slots[slot, _FIRST] ^ a)
            | (out_slots[slot, _SECOND] ^ b)
            | (out_slots[slot, _GROUP_AND_ROW] >> _HALF ^ g + one)
        ):
            if not out_slots[slot, _COUNT]:
                if n_used == out_used.size:
                    return -1
                out_slots[slot, _FIRST], out_slots[slot, _SECOND] = a, b
                out_slots[slot, _GROUP_AND_ROW] = (g + one) << _HALF | np.uint64(i)
                out_used[n_used] = slot
                n_used += 1
                break
            slot = (slot + one) & mask
        out_slots[slot, _COUNT] += one
    return n_used
