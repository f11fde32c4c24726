"""Results on their way out: tables that belong to no frame library."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeAlias

import numpy as np

from tidyeval_cd.arrays.compiled import Array
from tidyeval_cd.arrays.sorting import arrange_by_group, group_bounds, group_order
from tidyeval_cd.errors import InputError
from tidyeval_cd.runtime.threads import in_threads

# The column that holds each row's group code, rising, until the group's keys take its place.
GROUP = "\0group"
_WORTH_COMPILING = 100_000
# Columns by name: each an array, in which NaN is a missing value, or `Coded` or `Nested`.
Table: TypeAlias = dict[Any, Any]


@dataclass(frozen=True)
class Coded:
    """A column of labels: `levels[codes]`. The levels are a list or tuple, or a column of the caller's library."""

    codes: Array
    levels: Any

    @classmethod
    def of(cls, values: Sequence[Any]) -> "Coded":
        """Number some values in the order in which they come."""
        code = {value: position for position, value in enumerate(dict.fromkeys(values))}
        return cls(np.array([code[value] for value in values], np.int32), list(code))

    def __len__(self) -> int:
        return self.codes.size

    def __getitem__(self, rows: Any) -> "Coded":
        return Coded(self.codes[rows], self.levels)


@dataclass(frozen=True)
class Nested:
    """A column of tables. `build` gives them stacked, with each row's cell as its GROUP."""

    n_cells: int
    build: Callable[[], Table]
    # How many cases `build` goes over, as a measure of its cost.
    n_cases: int = 0
    # The rows of each table, where that is much quicker to find than the tables.
    count_rows: Callable[[], Array] | None = None

    def stacked(self) -> tuple[Table, Array]:
        """The tables without GROUP, and the `n_cells + 1` rows at which they start and end."""
        table = dict(self.build())
        cell = table.pop(GROUP)
        return table, np.searchsorted(cell, np.arange(self.n_cells + 1).astype(cell.dtype))


def constant(value: object, n_rows: int) -> Coded:
    return Coded(np.zeros(n_rows, np.int8), [value])


def as_counts(sums: Array, has_whole_weights: bool = True) -> Array:
    """Summed weights as integers, if the weights were whole and so are the sums."""
    is_whole = has_whole_weights and sums.max(initial=0) < 2**62 and (sums == np.rint(sums)).all()
    return sums.astype(np.int64) if is_whole else sums


def take(table: Table, rows: Array | slice) -> Table:
    """Pick rows of a table that has no nested columns."""
    size = 0 if isinstance(rows, slice) else np.size(rows)
    return dict(zip(table, in_threads(lambda column: column[rows], table.values(), size), strict=True))


def by_group(table: Table, n_groups: int) -> Table:
    """Bring each group's rows together, and keep their order otherwise."""
    group = table[GROUP]
    if n_groups == 1 or (group[1:] >= group[:-1]).all():
        return table
    group = group.astype(np.int32, copy=False)
    bounds = group_bounds(group, n_groups, group.size)
    order = cache(lambda: group_order(group, bounds))

    def arranged(column: Any) -> Any:
        if isinstance(column, Coded):
            return Coded(arranged(column.codes), column.levels)
        if group.size < _WORTH_COMPILING or column.dtype.kind not in "biuf":
            return column[order()]
        return arrange_by_group(column.view(f"u{column.itemsize}"), group, bounds).view(column.dtype)

    ordered = {name: arranged(column) for name, column in table.items() if name != GROUP}
    return ordered | {GROUP: np.repeat(np.arange(n_groups, dtype=np.int32), np.diff(bounds))}


def stack(tables: Sequence[Table]) -> Table:
    """Put flat tables below each other. Numbers that one lacks are missing."""
    if len(tables) == 1:
        return tables[0]
    sizes = [len(table[GROUP]) for table in tables]
    names = dict.fromkeys(name for table in (max(tables, key=len), *tables) for name in table)
    return {name: _joined(name, [table.get(name) for table in tables], sizes) for name in names}


def _joined(name: Any, columns: list[Any], sizes: list[int]) -> Array | Coded:
    coded = [column for column in columns if isinstance(column, Coded)]
    if not coded:
        return np.concatenate([np.full(n, np.nan) if c is None else c for c, n in zip(columns, sizes, strict=True)])
    if len(coded) < len(columns):
        raise InputError(f"Only some rows of the result have a column {name!r}. Analyse them apart from the others.")
    first = coded[0].levels
    if all(c.levels is first or (isinstance(first, tuple) and c.levels == first) for c in coded):
        return Coded(np.concatenate([column.codes for column in coded]), first)
    merged = Coded.of([level for column in coded for level in column.levels])
    starts = np.cumsum([0, *(len(column.levels) for column in coded)])
    return merged[np.concatenate([column.codes + start for column, start in zip(coded, starts, strict=False)])]
