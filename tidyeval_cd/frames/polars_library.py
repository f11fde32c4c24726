"""polars frames."""

from collections.abc import Sequence
from math import isnan
from typing import Any

import numpy as np
import polars as pl

from tidyeval_cd.arrays.codes import encode_hashes
from tidyeval_cd.arrays.compiled import Array
from tidyeval_cd.arrays.texts import LONGEST_RANKED, rank_texts
from tidyeval_cd.errors import InputTypeError
from tidyeval_cd.frames.library import Kind, Library
from tidyeval_cd.runtime.threads import in_slices
from tidyeval_cd.table import Nested, Table

# From so many on, numpy sorts texts as numbers several times faster than polars does.
_MANY_TEXTS = 20_000
_PLAIN = {np.dtype(np.float64): pl.Float64(), np.dtype(np.int64): pl.Int64()}


class Polars(Library):
    def ungroup(self, data: Any) -> tuple[Any, dict[Any, Any]]:
        if isinstance(data, pl.DataFrame):
            return data, {}
        if getattr(data, "predicates", None):
            raise InputTypeError("A group_by with `having` cannot be evaluated. Filter the frame first.")
        names = data.df.lazy().select(*data.by, **data.named_by).collect_schema().names()
        return data.df, data.df.with_columns(*data.by, **data.named_by)[names].to_dict()

    def names(self, frame: Any) -> list[Any]:
        return frame.columns

    def kind(self, column: Any) -> Kind:
        dtype = column.dtype
        if dtype == pl.Boolean:
            return "boolean"
        if dtype.is_integer():
            return "integer"
        if dtype.is_numeric() or dtype == pl.Null:
            return "float"
        return "nested" if dtype.is_nested() or dtype == pl.Object else "label"

    def numbers(self, column: Any) -> Array:
        dtype = column.dtype
        is_plain = (dtype.is_integer() or dtype == pl.Boolean) and "128" not in str(dtype)
        if not (dtype.is_float() or (is_plain and not column.has_nulls())):
            column = column.cast(pl.Float64)
        return column.to_numpy()

    def is_missing(self, column: Any) -> Array | None:
        return _unnamed(column).is_null().to_numpy() if column.has_nulls() else None

    def ranks(self, column: Any) -> tuple[Array, int]:
        column = _unnamed(column)
        if column.dtype.is_float():
            column = column.fill_nan(None)
        if isinstance(column.dtype, pl.Categorical | pl.String):
            column = _as_enum_if_few(column)
        if not isinstance(column.dtype, pl.Enum):
            return _ranks_by_hash(column)
        n_levels, ranks = len(column.dtype.categories), column.to_physical()
        return (ranks.cast(pl.Int32).fill_null(n_levels) if ranks.has_nulls() else ranks).to_numpy(), n_levels

    def take(self, column: Any, rows: Array) -> Any:
        # Indexing skips the query engine, which `gather` goes through.
        return column[pl.Series(rows.astype(np.uint32))]

    def to_list(self, column: Any) -> list[Any]:
        return column.to_list()

    def from_list(self, values: Sequence[Any]) -> Any:
        # Text, so that a result with an empty column concatenates with one that fills it.
        return pl.Series(values, strict=False, dtype=pl.String if values == [None] else None)

    def from_order(self, values: list[Any]) -> Any:
        texts = list(map(str, values))
        return pl.Series(texts, dtype=pl.Enum(texts))

    def ordered_levels(self, column: Any) -> list[Any]:
        return column.dtype.categories.to_list() if isinstance(column.dtype, pl.Enum) else []

    def from_array(self, values: Array) -> Any:
        return pl.Series(values, nan_to_null=values.dtype.kind == "f")

    def nest(self, name: str, nested: Nested) -> Any:
        table, bounds = nested.stacked()
        rows = self.frame(table).to_struct()
        if nested.n_cells == 1:
            return rows.implode()
        # Arrow can lay list bounds over the rows without copying them; polars itself cannot.
        import pyarrow as pa

        offsets = pa.Array.from_buffers(pa.int64(), bounds.size, [None, pa.py_buffer(bounds.astype(np.int64))])
        return pl.Series(pa.LargeListArray.from_arrays(offsets, rows.to_arrow(compat_level=pl.CompatLevel.newest())))

    def explode(self, column: Any) -> tuple[Array, dict[Any, Any]]:
        sizes = column.list.len().fill_null(0)
        rows = column.filter(sizes > 0).explode().struct.unnest()
        return sizes.to_numpy().astype(np.int64), rows.to_dict()

    def frame(self, table: Table) -> Any:
        if not all(isinstance(each, np.ndarray) and each.size == 1 and each.dtype in _PLAIN for each in table.values()):
            return super().frame(table)
        # One row of numbers is built several times faster than its columns are.
        row = [None if isnan(value := each.item()) else value for each in table.values()]
        return pl.DataFrame([row], {name: _PLAIN[each.dtype] for name, each in table.items()}, orient="row")

    def from_columns(self, columns: dict[Any, Any]) -> Any:
        # From a list, which spares the checks that polars makes of each value of a dict.
        return pl.DataFrame([column.alias(name) for name, column in columns.items()])

    def stacked(self, first: Any, second: Any) -> Any:
        # The dictionaries of categories cannot be joined unless they are the same.
        differing = [name for name, kind in second.schema.items() if kind != first.schema[name]]
        as_text = (pl.selectors.by_name(differing) & (pl.selectors.enum() | pl.selectors.categorical())).cast(pl.String)
        return pl.concat([first.with_columns(as_text), second.with_columns(as_text)], how="diagonal_relaxed")

    def with_column(self, frame: Any, name: str, values: Array) -> Any:
        return frame.with_columns(**{name: self.from_array(values)})

    def select(self, frame: Any, names: list[Any]) -> Any:
        return frame[names]


def _unnamed(column: Any) -> Any:
    # Even the methods of a Series read a name such as ^a$ as a pattern.
    return column.alias("") if column.name.startswith("^") else column


def _as_enum_if_few(column: Any) -> Any:
    # A sample nearly always shows every model or class, which saves a pass over the text.
    seen = column.gather_every(len(column) // 4096 + 1).drop_nulls().unique().cast(pl.String)
    if len(seen) < 1024:
        levels = pl.Enum(seen.sort())
        coded = pl.concat(in_slices(lambda rows: column[rows].cast(levels, strict=False), len(column)))
        if coded.null_count() == column.null_count():
            return coded
    return column


def _ranks_by_hash(column: Any, seed: int = 0) -> tuple[Array, int]:
    # With many distinct values, numbering their hashes is several times faster than any encoding of polars.
    hashed = encode_hashes(column.hash(seed).to_numpy())
    levels, codes = LIBRARY.take(column, hashed.examples), hashed.codes
    if not all(in_slices(lambda rows: LIBRARY.take(levels, codes[rows]).equals(column[rows]), codes.size)):
        return _ranks_by_hash(column, seed + 1)
    return hashed.recoded(_ranks_of_distinct(levels)), hashed.n_levels - 1


def _ranks_of_distinct(levels: Any) -> Array:
    levels = levels.cast(pl.String) if levels.dtype == pl.Categorical else levels
    if levels.dtype == pl.String and len(levels) > _MANY_TEXTS and not levels.has_nulls():
        sizes = levels.str.len_bytes().to_numpy()
        if sizes.max() <= LONGEST_RANKED:
            return rank_texts(np.frombuffer(levels.str.join().cast(pl.Binary).item(), np.uint8), sizes)
    rank = np.empty(len(levels), np.int32)
    rank[levels.arg_sort(nulls_last=True).to_numpy()] = np.arange(len(levels))
    return rank


LIBRARY = Polars()
