"""pyarrow tables."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tidyeval_cd.arrays.codes import lookup
from tidyeval_cd.arrays.compiled import Array
from tidyeval_cd.frames.library import Kind, Library
from tidyeval_cd.table import Nested


class Arrow(Library):
    def ungroup(self, data: Any) -> tuple[Any, dict[Any, Any]]:
        if not isinstance(data, pa.TableGroupBy):
            return data, {}
        return data._table, {name: data._table[name] for name in data.keys}

    def names(self, frame: Any) -> list[Any]:
        return frame.column_names

    def kind(self, column: Any) -> Kind:
        dtype = column.type
        if pa.types.is_boolean(dtype):
            return "boolean"
        if pa.types.is_integer(dtype):
            return "integer"
        if pa.types.is_floating(dtype) or pa.types.is_decimal(dtype) or pa.types.is_null(dtype):
            return "float"
        return "nested" if pa.types.is_nested(dtype) or isinstance(dtype, pa.FixedShapeTensorType) else "label"

    def numbers(self, column: Any) -> Array:
        if pa.types.is_decimal(column.type):
            # Through text, since the direct cast misses the nearest float: 0.4 would fall short of a cutoff of 0.4.
            column = column.cast(pa.large_string()).cast(pa.float64())
        elif not pa.types.is_floating(column.type) and (column.null_count or self.kind(column) == "float"):
            column = column.cast(pa.float64(), safe=False)
        return _whole(column).to_numpy(zero_copy_only=False)

    def is_missing(self, column: Any) -> Array | None:
        column = _plain(column)
        return self.numbers(pc.is_null(column)) if column.null_count else None

    def ranks(self, column: Any) -> tuple[Array, int]:
        coded = _whole(pc.dictionary_encode(_plain(_comparable(column))))
        n_levels = len(coded.dictionary)
        rank = np.arange(n_levels + 1, dtype=np.int32)
        if n_levels and not coded.type.ordered:
            rank[:-1] = pc.rank(_plain(coded.dictionary), tiebreaker="dense").to_numpy() - 1
        return lookup(rank, coded.indices.cast(pa.int32()).fill_null(n_levels).to_numpy()), n_levels

    def take(self, column: Any, rows: Array) -> Any:
        return (column if column.type == pa.null() else _plain(column)).take(rows)

    def to_list(self, column: Any) -> list[Any]:
        return column.to_pylist()

    def from_list(self, values: Sequence[Any]) -> Any:
        return pa.array(values, pa.string() if values == [None] else None)

    def from_order(self, values: list[Any]) -> Any:
        return pa.DictionaryArray.from_arrays(np.arange(len(values), dtype=np.int32), values, ordered=True)

    def ordered_levels(self, column: Any) -> list[Any]:
        return _whole(column).dictionary.to_pylist() if getattr(column.type, "ordered", False) else []

    def from_array(self, values: Array) -> Any:
        return pa.array(values, from_pandas=True)

    def nest(self, name: str, nested: Nested) -> Any:
        table, bounds = nested.stacked()
        return pa.LargeListArray.from_arrays(bounds, _whole(self.frame(table).to_struct_array()))

    def explode(self, column: Any) -> tuple[Array, dict[Any, Any]]:
        rows = _whole(pc.list_flatten(column))
        sizes = self.numbers(pc.list_value_length(column).fill_null(0))
        return sizes, dict(zip((field.name for field in rows.type), rows.flatten(), strict=True))

    def from_columns(self, columns: dict[Any, Any]) -> Any:
        return pa.table(columns)

    def stacked(self, first: Any, second: Any) -> Any:
        differing = [field.name for field in second.schema if field.type != first.schema.field(field.name).type]

        def plain(name: str, column: Any) -> Any:
            is_decoded = name in differing and pa.types.is_dictionary(column.type)
            return column.cast(column.type.value_type) if is_decoded else column

        tables = [
            pa.table({name: plain(name, frame[name]) for name in frame.column_names}) for frame in (first, second)
        ]
        return pa.concat_tables(tables, promote_options="permissive")

    def with_column(self, frame: Any, name: str, values: Array) -> Any:
        return frame.append_column(name, self.from_array(values))

    def select(self, frame: Any, names: list[Any]) -> Any:
        return frame.select(names)


def _whole(column: Any) -> Any:
    if not isinstance(column, pa.ChunkedArray):
        return column
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def _comparable(column: Any) -> Any:
    """Values that pyarrow can number and sort, and that are equal where those of the column are."""
    if isinstance(column.type, pa.BaseExtensionType):
        column = _whole(column).storage
    if pa.types.is_floating(column.type.value_type if pa.types.is_dictionary(column.type) else column.type):
        column = column.cast(pa.float64())
        # Adding 0 turns -0 into 0.
        return pc.add(pc.if_else(pc.is_nan(column), None, column), 0.0)
    if pa.types.is_struct(column.type) or pa.types.is_interval(column.type):
        values = [tuple(each.values()) if isinstance(each, dict) else each for each in column.to_pylist()]
        rank = {value: position for position, value in enumerate(sorted(set(values) - {None}))}
        return pa.array(map(rank.get, values), pa.int32())
    return column


def _plain(column: Any) -> Any:
    """The column in a type that pyarrow's functions take, and in which nulls count as nulls."""
    if pa.types.is_dictionary(column.type) and _whole(column).dictionary.null_count:
        return column.cast(column.type.value_type)
    return column.cast(pa.large_string()) if column.type in (pa.string_view(), pa.null()) else column


LIBRARY = Arrow()
