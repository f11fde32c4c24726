"""Some rows of a lazy frame, in memory."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from tidyeval_cd.arrays.codes import lookup
from tidyeval_cd.arrays.compiled import Array
from tidyeval_cd.frames.column import Column
from tidyeval_cd.frames.library import Library
from tidyeval_cd.frames.user_frame import library_named
from tidyeval_cd.runtime.threads import Memo

# A row's place is its partition in the high bits and its position within that in these low ones.
PARTITION_BITS = 40
# The fingerprint of a missing value.
_GAP = -(2**63)


@dataclass(frozen=True)
class Batch:
    """Columns of pandas or polars by the user's names, and each row's place in the lazy frame."""

    library_name: str
    columns: dict[Any, Any]
    places: Array
    _hashed: Memo = field(default_factory=Memo)

    def __len__(self) -> int:
        return self.places.size

    @property
    def library(self) -> Library:
        return library_named(self.library_name)

    def column(self, name: Any) -> Column:
        return Column(self.library, self.columns[name], name, "by")

    def text_hashes(self, name: Any) -> Array | None:
        """64 bits for each value, if the column is of a type for text. polars hashes faster than pandas does."""
        native = self.columns[name]
        is_text = str(native.dtype).lower() in ("str", "string")
        return self._hashed.get(name, lambda: pl.Series(native).hash().to_numpy()) if is_text else None

    def select(self, names: Iterable[Any]) -> "Batch":
        return Batch(self.library_name, {name: self.columns[name] for name in names}, self.places, self._hashed)

    def take(self, rows: Array) -> "Batch":
        library = self.library
        columns = {name: library.take(column, rows) for name, column in self.columns.items()}
        return Batch(self.library_name, columns, self.places[rows])

    def in_order(self) -> "Batch":
        """Each row once, in the order of the lazy frame."""
        return self.take(np.unique(self.places, return_index=True)[1])


def join_batches(batches: Sequence[Batch]) -> Batch:
    """Put batches below each other, with the columns of the first."""
    columns = {name: join_columns([batch.columns[name] for batch in batches]) for name in batches[0].columns}
    return Batch(batches[0].library_name, columns, np.concatenate([batch.places for batch in batches]))


def join_columns(columns: Sequence[Any]) -> Any:
    if isinstance(columns[0], pl.Series):
        return pl.concat(columns, rechunk=True)
    import pandas as pd

    columns = [column for column in columns if len(column)] or columns[:1]
    # The partitions of a Dask frame may each know other categories.
    if all(column.dtype == "category" for column in columns) and any(c.dtype != columns[0].dtype for c in columns):
        return pd.Series(pd.api.types.union_categoricals(columns, sort_categories=True, ignore_order=True))
    return pd.concat(columns, ignore_index=True)


@dataclass(frozen=True)
class Cutter:
    """Makes batches of `n_rows` from the frames of one partition, whose columns are `names` in that order."""

    names: list[Any]
    n_rows: int

    def of_polars(self, frames: Iterable[pl.DataFrame], partition: int = 0) -> Iterator[Batch]:
        start = partition << PARTITION_BITS
        for frame in self._evened(frames):
            yield self._batch("polars", frame.get_columns(), start)
            start += len(frame)

    def of_arrow(self, record_batches: Iterable[Any], partition: int = 0) -> Iterator[Batch]:
        return self.of_polars(map(pl.DataFrame, record_batches), partition)

    def of_pandas(self, frame: Any, partition: int) -> Iterator[Batch]:
        n_rows = self._rows_at_once(column for _, column in frame.items())
        for start in range(0, len(frame), n_rows):
            rows = frame.iloc[start : start + n_rows].reset_index(drop=True)
            yield self._batch("pandas", [column for _, column in rows.items()], (partition << PARTITION_BITS) + start)

    def _evened(self, frames: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
        held, n_rows = None, self.n_rows
        for frame in frames:
            held = frame if held is None or held.is_empty() else held.vstack(frame)
            n_rows = min(n_rows, self._rows_at_once(frame))
            while len(held) >= n_rows:
                yield held[:n_rows]
                held = held[n_rows:]
        if held is not None and len(held):
            yield held

    def _rows_at_once(self, columns: Iterable[Any]) -> int:
        """Fewer where the rows hold vectors, whose length no schema need tell."""
        heads = (each.head(64).to_list() for each in columns if re.search("(?i)list|array|object", str(each.dtype)))
        longest = max((len(cell) for head in heads for cell in head if isinstance(cell, list | np.ndarray)), default=1)
        return max(self.n_rows * 4 // (max(longest, 1) + 3), 1)

    def _batch(self, library: str, columns: list[Any], start: int) -> Batch:
        return Batch(library, dict(zip(self.names, columns, strict=True)), np.arange(start, start + len(columns[0])))


def holds_floats(column: Column) -> bool:
    """Whether its own type is a float. Decimals, and integers with gaps, are only read as floats."""
    return str(column.native.dtype).lower().startswith(("float", "double", "halffloat", "sparse[float"))


def fingerprints(column: Column) -> Array:
    """64 bits for each value that are the same in every batch and process. Those of 64-bit numbers are all distinct."""
    if holds_floats(column):
        # pandas holds whole numbers as floats in those partitions that lack some.
        numbers = column.raw
        is_whole = (numbers == np.rint(numbers)) & (np.abs(numbers) < 2.0**63)
        whole = np.where(is_whole, numbers, 0).astype(np.int64)
        return np.where(is_whole, whole, numbers.astype(np.float64).view(np.int64)).view(np.uint64)
    found = _of_polars(column.native) if isinstance(column.native, pl.Series) else _of_pandas(column)
    return found.astype(np.int64, copy=False).view(np.uint64)


def _of_polars(native: pl.Series) -> Array:
    native = native.alias("")
    if native.dtype.is_integer() and "128" not in str(native.dtype):
        return (native.cast(pl.Int64, wrap_numerical=True).fill_null(_GAP) if native.has_nulls() else native).to_numpy()
    if not isinstance(native.dtype, pl.Categorical):
        return native.hash().to_numpy()
    # The codes depend on the order in which a process has met the categories.
    levels, codes = native.unique().drop_nulls(), native.to_physical()
    known = levels.to_physical().to_numpy()
    table = np.full(int(known.max(initial=0)) + 2, _GAP)
    table[known] = levels.cast(pl.String).hash().to_numpy().view(np.int64)
    return lookup(table, (codes.cast(pl.Int64).fill_null(table.size - 1) if codes.has_nulls() else codes).to_numpy())


def _of_pandas(column: Column) -> Array:
    import pandas as pd

    native = column.native
    if not column.is_numeric:
        return pd.util.hash_pandas_object(native, index=False).to_numpy()
    if column.raw.dtype.kind != "f":
        return column.raw
    if native.dtype.kind in "iub":
        return np.where(native.isna(), _GAP, native.to_numpy(native.dtype.numpy_dtype, na_value=0).astype(np.int64))
    # Decimals and Python's integers, which hash alike where they are equal. Only -1 does not hash as itself.
    codes, levels = pd.factorize(native)
    return np.array([*(-1 if level == -1 else hash(level) for level in levels.tolist()), _GAP])[codes]
