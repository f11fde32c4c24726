"""The cells that hold nested tables in a pandas result."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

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
        return isinstance(other, NestedTable) and self.to_frame().equals(other.to_frame())

    def __hash__(self) -> int:
        return hash(self.stack.name)

    def __repr__(self) -> str:
        return f"<{self.stack.name}>"

    def __reduce__(self) -> tuple[Any, ...]:
        # Only this group's rows: a result that was filtered before saving must not carry the others.
        frame = self.to_frame()
        for name in frame.select_dtypes("category"):
            frame[name] = frame[name].cat.remove_unused_categories()
        return restore, (self.stack.name, frame)


def restore(name: str, frame: Any) -> NestedTable:
    """Rebuild a pickled cell. Saved results refer to this function by its module and name."""
    return NestedTable(Stack(name, partial(_whole, frame)), 0)


def _whole(frame: Any) -> tuple[Any, Array]:
    return frame, np.array([0, len(frame)])
