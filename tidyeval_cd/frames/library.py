"""What the package needs of a frame library."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from tidyeval_cd.arrays.compiled import Array
from tidyeval_cd.labels import Grades
from tidyeval_cd.runtime.threads import in_threads
from tidyeval_cd.table import Coded, Nested, Table

# "label" is text, a category, a date: whatever can name a class or a group but is no number.
Kind = Literal["boolean", "integer", "float", "label", "nested"]


class Library(ABC):
    """Reads and builds the frames and columns of one library."""

    # Whether `nest` keeps the builder for later, by when the user may have changed their frame.
    builds_cells_later = False

    @abstractmethod
    def ungroup(self, data: Any) -> tuple[Any, dict[Any, Any]]:
        """The plain frame behind `data`, and the columns it is grouped by. A computed one may share a name."""

    @abstractmethod
    def names(self, frame: Any) -> list[Any]: ...

    @abstractmethod
    def kind(self, column: Any) -> Kind: ...

    @abstractmethod
    def numbers(self, column: Any) -> Array:
        """A numeric or boolean column, uncopied if possible. With missing values it is float, and they are NaN."""

    @abstractmethod
    def is_missing(self, column: Any) -> Array | None:
        """Which values of a label column are missing, or None if none are."""

    @abstractmethod
    def ranks(self, column: Any) -> tuple[Array, int]:
        """Integers from 0 that sort as groups do, missing values last, and a bound on the largest."""

    @abstractmethod
    def take(self, column: Any, rows: Array) -> Any: ...

    @abstractmethod
    def to_list(self, column: Any) -> list[Any]: ...

    @abstractmethod
    def from_list(self, values: Sequence[Any]) -> Any: ...

    @abstractmethod
    def from_order(self, values: list[Any]) -> Any:
        """A column of distinct values that are also its ordered categories."""

    @abstractmethod
    def ordered_levels(self, column: Any) -> list[Any]:
        """A column's categories if they are ordered, and else none."""

    @abstractmethod
    def from_array(self, values: Array) -> Any:
        """A column in which NaN has become the library's missing value."""

    def viewing(self, values: Any) -> Any:
        """An array or a column, as a column without an index. It is only read, and so may share their memory."""
        return self.from_array(values) if isinstance(values, np.ndarray) else values

    @abstractmethod
    def nest(self, name: str, nested: Nested) -> Any: ...

    @abstractmethod
    def explode(self, column: Any) -> tuple[Array, dict[Any, Any]]:
        """The number of rows in each cell of a nested column, and the cells' columns stacked."""

    @abstractmethod
    def from_columns(self, columns: dict[Any, Any]) -> Any: ...

    @abstractmethod
    def stacked(self, first: Any, second: Any) -> Any:
        """The rows of two frames. The second may lack columns, which are then missing, and its types may differ."""

    @abstractmethod
    def with_column(self, frame: Any, name: str, values: Array) -> Any: ...

    @abstractmethod
    def select(self, frame: Any, names: list[Any]) -> Any: ...

    def with_index(self, frame: Any) -> Any:
        """The frame with any named index as columns."""
        return frame

    def values(self, column: Array | Coded) -> list[Any]:
        """A table's column as Python values."""
        return self.to_list(self.column("", column)) if isinstance(column, Coded) else column.tolist()

    def frame(self, table: Table) -> Any:
        """Turn a table into a frame of this library."""
        # Nested columns can each hold every row, so they are built side by side.
        size = 0 if self.builds_cells_later else sum(c.n_cases for c in table.values() if isinstance(c, Nested))
        columns = in_threads(lambda name: self.column(name, table[name]), table, size)
        return self.from_columns(dict(zip(table, columns, strict=True)))

    def column(self, name: Any, column: Array | Coded | Nested) -> Any:
        if isinstance(column, Nested):
            return self.nest(name, column)
        if isinstance(column, Coded):
            levels = column.levels
            if isinstance(levels, list | tuple):
                levels = (self.from_order if isinstance(levels, Grades) else self.from_list)(list(levels))
            return self.take(levels, column.codes)
        return self.from_array(column)
