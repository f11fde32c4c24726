"""The cells that hold nested tables in a pandas result."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from tidyeval_cd.arrays.compiled import Array
from tidyeval_cd.arrays.threads import once


class Stack:
    """The tables of one nested column, built together when one is first opened."""

    def __init__(self, name: str, build: Callable[[], tuple[Any, Array]]) -> None:
        self.name = name
        self._build = build

    @once
    def _built(self) -> tuple[Any, Array]:
        return self._build()

    @once
    def digests(self) -> Array:
        """A number for each table that is the same for equal tables."""
        frame, bounds = self._built
        totals: Any = np.cumsum(pd.util.hash_pandas_object(frame, index=False).to_numpy()) if len(frame) else []
        return np.diff(np.append(np.uint64(0), np.asarray(totals, np.uint64))[bounds])

    @once
    def categorical_names(self) -> list[Any]:
        return list(self._built[0].select_dtypes("category"))

    def pick(self, positions: Array) -> tuple[Array, Any]:
        """The lengths of some of the tables, and those tables as one frame."""
        frame, bounds = self._built
        starts, sizes = bounds[positions], bounds[positions + 1] - bounds[positions]
        rows = np.repeat(starts - (np.cumsum(sizes) - sizes), sizes) + np.arange(sizes.sum())
        return sizes, frame.take(rows).reset_index(drop=True)


class NestedTable:
    """One group's table. `to_frame()` opens it, and `unnest` opens a whole column of them."""

    __slots__ = ("position", "stack")
    # pandas would print and compare an iterable cell element by element.
    __iter__ = None

    def __init__(self, stack: Stack, position: int) -> None:
        self.stack = stack
        self.position = position

    def to_frame(self) -> Any:
        """The table as a pandas frame."""
        return self.stack.pick(np.array([self.position]))[1]

    def __getitem__(self, key: Any) -> Any:
        return self.to_frame()[key]

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, NestedTable) or hash(self) != hash(other):
            return False
        return self is other or self.to_frame().astype(object).equals(other.to_frame().astype(object))

    def __hash__(self) -> int:
        return hash(int(self.stack.digests[self.position]))

    def __repr__(self) -> str:
        return f"<{self.stack.name}>"

    def __reduce__(self) -> tuple[Any, ...]:
        # Only this group's rows: a result that was filtered before saving must not carry the others.
        frame = self.to_frame()
        for name in self.stack.categorical_names:
            frame[name] = frame[name].cat.remove_unused_categories()
        return restore, (self.stack.name, frame)


def restore(name: str, frame: Any) -> NestedTable:
    """Rebuild a pickled cell. Saved results refer to this function by its module and name."""
    return NestedTable(Stack(name, partial(_whole, frame)), 0)


def _whole(frame: Any) -> tuple[Any, Array]:
    return frame, np.array([0, len(frame)])
