"""Making sure that each pass over a lazy frame sees the same rows, in whatever order and batches they come."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from tidyeval_cd.arrays.compiled import Array, kernel
from tidyeval_cd.frames.column import Column
from tidyeval_cd.lazy.batch import Batch, fingerprints, holds_floats
from tidyeval_cd.lazy.engine import Pieces
from tidyeval_cd.lazy.reading import changed_between_passes
from tidyeval_cd.lazy.riders import Ridden, Rider

_ODD, _TOP = np.uint64(0x9E3779B97F4A7C15), np.uint64(33)
# Added up in so many lanes, which is also faster, a sum is off by less than this share of its terms' sizes.
_LANES, _SUM_ERROR = 504, 1e-12
# The steps of rounding by which a float may typically differ between passes.
_VALUE_STEPS = 100


@dataclass(frozen=True)
class Checksum:
    """Sums over rows. Floats are not hashed: an engine that averages in parallel rounds them anew in each pass."""

    n_rows: int
    # Of a hash of each row's other values.
    hashed: int
    # By column: sums of its floats under weights from that hash, and of their terms' sizes and last digits.
    sums: Array

    @classmethod
    def of(cls, batch: Batch) -> "Checksum":
        columns = list(map(batch.column, batch.columns))
        hashes, sums = np.ones(len(batch), np.uint64), np.zeros((3, len(columns), 3))
        for column in (column for column in columns if not holds_floats(column)):
            _mix(_hashes(batch, column), hashes)
        before = None
        for position, column in enumerate(columns):
            if holds_floats(column):
                values = column.raw.astype(np.float64, copy=False)
                lanes = _float_sums(values, values if before is None else before, hashes)
                with np.errstate(all="ignore"):
                    sums[:2, position] = lanes.sum(axis=1).reshape(2, 3)
                sums[2, position], before = float(np.finfo(column.raw.dtype).eps) * len(batch), values
        return cls(len(batch), int(hashes.sum()), sums)

    def __add__(self, other: "Checksum") -> "Checksum":
        with np.errstate(all="ignore"):
            return Checksum(self.n_rows + other.n_rows, (self.hashed + other.hashed) % 2**64, self.sums + other.sums)

    def differs(self, other: "Checksum") -> bool:
        sums, sizes, steps = self.sums
        # Errors of rounding mostly cancel, so that their sum grows with the root of the rows.
        share = _SUM_ERROR + _VALUE_STEPS * steps.max() / self.n_rows**1.5
        with np.errstate(all="ignore"):
            has_moved = (np.abs(sums - other.sums[0]) > share * sizes).any()
        return (self.n_rows, self.hashed) != (other.n_rows, other.hashed) or bool(has_moved)


def checked(batches: Pieces) -> Pieces:
    """Batches that refuse any pass whose checksum is not the first one's."""
    first: list[Checksum] = []

    def compare(checksum: Checksum | None) -> None:
        if first and (checksum is None or first[0].differs(checksum)):
            raise changed_between_passes()
        if not first and checksum is not None:
            first.append(checksum)

    return Ridden(batches, Rider(Checksum.of, Checksum.__add__, compare))


def _hashes(batch: Batch, column: Column) -> Array:
    if (hashes := batch.text_hashes(column.name)) is not None:
        return hashes
    if column.library.kind(column.native) == "nested":
        return pl.Series(column.native).hash().to_numpy()
    return fingerprints(column)


@kernel
def _mix(values: Array, out_hashes: Array) -> None:
    for i in range(values.size):
        mixed = (out_hashes[i] ^ values[i]) * _ODD
        out_hashes[i] = (mixed ^ (mixed >> _TOP)) * _ODD


@kernel
def _float_sums(values: Array, before: Array, hashes: Array) -> Array:
    """In lanes: the weighted sums of the values, their products with `before` and their gaps; then of their sizes."""
    sums = np.zeros((6, _LANES))
    for start in range(0, values.size, _LANES):
        own, others, bits = values[start:], before[start:], hashes[start:]
        for i in range(min(_LANES, own.size)):
            weight = 1 + np.int32(bits[i] >> _TOP) * 2.0**-31
            is_there = abs(own[i]) < np.inf
            term = weight * (own[i] if is_there else 0.0)
            product = term * (others[i] if abs(others[i]) < np.inf else 0.0)
            sums[0, i] += term
            sums[1, i] += product
            sums[2, i] += 0.0 if is_there else weight
            sums[3, i] += abs(term)
            sums[4, i] += abs(product)
    sums[5] = sums[2]
    return sums
