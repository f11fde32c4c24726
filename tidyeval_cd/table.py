"""Results on their way out: tables that belong to no frame library."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from tidyeval_cd.arrays.compiled import Array
from tidyeval_cd.arrays.threads import in_threads


@dataclass(frozen=True)
class Coded:
    """A column of labels: `levels[codes]`. The levels are a list, or a column of the caller's library."""

    codes: Array
    levels: Any


@dataclass(frozen=True)
class Nested:
    """A column of tables. `build` gives them stacked, with the `n_cells + 1` rows at which they start and end."""

    n_cells: int
    build: Callable[[], tuple["Table", Array]]
    # How many cases `build` goes over, as a measure of its cost.
    n_cases: int = 0


# In a float array, NaN is a missing value.
Table: TypeAlias = dict[Any, Array | Coded | Nested]


def constant(value: object, n_rows: int) -> Coded:
    return Coded(np.zeros(n_rows, np.int8), [value])


def take(table: Table, rows: Array | slice) -> Table:
    """Pick rows of a table that has no nested columns."""

    def pick(column: Array | Coded | Nested) -> Array | Coded:
        assert not isinstance(column, Nested)
        return Coded(column.codes[rows], column.levels) if isinstance(column, Coded) else column[rows]

    size = 0 if isinstance(rows, slice) else np.size(rows)
    return dict(zip(table, in_threads(pick, table.values(), size), strict=True))


def stack(tables: Sequence[Table]) -> Table:
    """Put flat tables with the same columns and levels below each other."""
    stacked: Table = {}
    for name, first in tables[0].items():
        parts: list[Any] = [table[name] for table in tables]
        if isinstance(first, Coded):
            stacked[name] = Coded(np.concatenate([part.codes for part in parts]), first.levels)
        else:
            stacked[name] = np.concatenate(parts)
    return stacked
