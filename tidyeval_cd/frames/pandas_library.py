"""pandas frames."""

import re
from collections.abc import Sequence
from itertools import repeat
from typing import Any

import numpy as np
import pandas as pd

from tidyeval_cd.arrays.codes import lookup
from tidyeval_cd.arrays.compiled import Array
from tidyeval_cd.errors import InputTypeError
from tidyeval_cd.frames.cells import NestedTable, Stack, stack_cells
from tidyeval_cd.frames.library import Kind, Library
from tidyeval_cd.frames.nested_array import NestedArray, NestedDtype
from tidyeval_cd.table import Nested

_DTYPE_KINDS: dict[str, Kind] = {"b": "boolean", "i": "integer", "u": "integer", "f": "float"}
_OBJECT_KINDS: dict[str, Kind] = {
    "boolean": "boolean",
    "integer": "integer",
    "floating": "float",
    "mixed-integer-float": "float",
    "decimal": "float",
    "empty": "float",
}
_NESTED_TYPE = re.compile(r"(\w*list(_view)?|struct|map)<|extension<arrow.fixed_shape_tensor")


class Pandas(Library):
    builds_cells_later = True

    def ungroup(self, data: Any) -> tuple[Any, dict[Any, Any]]:
        if isinstance(data, pd.DataFrame):
            return data, {}
        frame, columns = data.obj, {}
        keys = data.keys if isinstance(data.keys, list) else [data.keys]
        # As pandas reads it: a list with a value for each row holds the groups, unless those are all names.
        are_values = len(keys) == len(frame) and all(map(pd.api.types.is_scalar, keys))
        if are_values and not all(key in frame.columns or key in frame.index.names for key in keys):
            return frame, {"Group": pd.Series(keys)}
        for key in keys:
            if isinstance(key, pd.Series) and key.name is not None and key.name not in columns:
                columns[key.name] = key.reindex(frame.index)
            elif isinstance(key, str | int):
                columns[key] = frame[key] if key in frame.columns else frame.index.get_level_values(key).to_series()
            else:
                raise InputTypeError(
                    f"The frame is grouped by {type(key).__name__}, not by columns of distinct names. "
                    "Put the groups in a column and pass its name as `by`."
                )
        return frame, columns

    def with_index(self, frame: Any) -> Any:
        named = [name for name in frame.index.names if name is not None and name not in frame.columns]
        return frame.reset_index(named) if named else frame

    def names(self, frame: Any) -> list[Any]:
        return frame.columns.tolist()

    def kind(self, column: Any) -> Kind:
        dtype = column.dtype
        if isinstance(dtype, NestedDtype) or (isinstance(dtype, pd.ArrowDtype) and _NESTED_TYPE.match(str(dtype))):
            return "nested"
        if column.dtype != object:
            return _DTYPE_KINDS.get(dtype.kind) or ("float" if "decimal" in str(dtype) else "label")
        inferred = pd.api.types.infer_dtype(column, skipna=True)
        # A tensor is hashed by its address, so each would be a label of its own.
        if inferred.startswith("mixed") and any(
            isinstance(value, NestedTable) or hasattr(value, "detach") or not pd.api.types.is_hashable(value)
            for value in column
        ):
            return "nested"
        return _OBJECT_KINDS.get(inferred, "label")

    def numbers(self, column: Any) -> Array:
        if isinstance(column.dtype, pd.SparseDtype):
            column = column.sparse.to_dense()
        dtype = getattr(column.dtype, "numpy_dtype", column.dtype)
        if dtype.kind in "biuf" and (isinstance(column.dtype, np.dtype) or not column.hasnans):
            return column.to_numpy(dtype)
        return column.to_numpy(np.float32 if dtype == np.float32 else np.float64, na_value=np.nan)

    def is_missing(self, column: Any) -> Array | None:
        missing = np.asarray(column.isna())
        return missing if missing.any() else None

    def ranks(self, column: Any) -> tuple[Array, int]:
        if isinstance(column.dtype, pd.ArrowDtype):
            # pandas cannot sort every type of Arrow's.
            from tidyeval_cd.frames import arrow_library

            return arrow_library.LIBRARY.ranks(column.array.__arrow_array__())
        if isinstance(column.dtype, pd.CategoricalDtype):
            codes, order = column.array.codes, np.arange(len(column.dtype.categories))
        else:
            # A nullable column would keep NaN apart from null.
            codes, levels = pd.factorize(self.numbers(column) if column.dtype.kind == "f" else column)
            try:
                order = levels.argsort()
            except TypeError:
                order = np.array(sorted(range(len(levels)), key=lambda i: _mixed_order(levels[i])))
        rank = np.full(order.size + 1, order.size, np.int32)
        rank[order + 1] = np.arange(order.size)
        return lookup(rank, codes, -1), order.size

    def take(self, column: Any, rows: Array) -> Any:
        values = column.to_numpy() if isinstance(column.dtype, np.dtype) else column.array
        return pd.Series(values.take(rows), dtype=column.dtype, copy=False)

    def to_list(self, column: Any) -> list[Any]:
        return column.tolist()

    def from_list(self, values: Sequence[Any]) -> Any:
        return pd.Series(values)

    def from_order(self, values: list[Any]) -> Any:
        return pd.Series(pd.Categorical(values, values, ordered=True))

    def ordered_levels(self, column: Any) -> list[Any]:
        if isinstance(column.dtype, pd.ArrowDtype):
            from tidyeval_cd.frames import arrow_library

            return arrow_library.LIBRARY.ordered_levels(column.array.__arrow_array__())
        return column.dtype.categories.tolist() if getattr(column.dtype, "ordered", False) else []

    def from_array(self, values: Array) -> Any:
        return values

    def viewing(self, values: Any) -> Any:
        return pd.Series(values, copy=False).reset_index(drop=True)

    def nest(self, name: str, nested: Nested) -> Any:
        def build() -> tuple[Any, Array]:
            table, bounds = nested.stacked()
            return self.frame(table), bounds

        cells = map(NestedTable, repeat(Stack(name, build, nested.count_rows)), range(nested.n_cells))
        return NestedArray(np.fromiter(cells, object, nested.n_cells))

    def explode(self, column: Any) -> tuple[Array, dict[Any, Any]]:
        sizes, rows = stack_cells(column.tolist())
        return sizes, dict(rows.items())

    def from_columns(self, columns: dict[Any, Any]) -> Any:
        if all(len(column) < 100_000 for column in columns.values()):
            return pd.DataFrame(columns)
        # Long columns are not copied again, unless they are views, which may be of the user's frame.
        owned = {
            name: np.require(c, requirements=["O", "W"]) if isinstance(c, np.ndarray) else c
            for name, c in columns.items()
        }
        return pd.DataFrame(owned, copy=False)

    def stacked(self, first: Any, second: Any) -> Any:
        for name, kind in first.dtypes.items():
            if name not in second:
                # Missing values would turn whole numbers into floats.
                first = first.astype({name: "Int64"}) if kind.kind in "iu" else first
            elif isinstance(own := second[name].dtype, pd.CategoricalDtype):
                # Else categories that differ would become plain text, and lose their order.
                both = pd.CategoricalDtype(
                    own.categories.union(first[name].dropna().unique().tolist(), sort=False), own.ordered
                )
                first, second = (frame.astype({name: object}).astype({name: both}) for frame in (first, second))
        return pd.concat([first, second], ignore_index=True)

    def with_column(self, frame: Any, name: str, values: Array) -> Any:
        return frame.assign(**{name: values})

    def select(self, frame: Any, names: list[Any]) -> Any:
        return frame[names]


def _mixed_order(value: object) -> tuple[bool, Any]:
    return (False, value) if isinstance(value, int | float | np.number) else (True, str(value))


LIBRARY = Pandas()
