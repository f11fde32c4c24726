"""What gets scored: validated arrays with one entry per case."""

from dataclasses import dataclass, field, fields, replace
from typing import Any, Literal

import numpy as np

from tidyeval_cd.arrays.compiled import Array
from tidyeval_cd.arrays.grouping import Grouping
from tidyeval_cd.arrays.sorting import ONE_GROUP
from tidyeval_cd.limits import check_rows

Task = Literal["binomial", "multinomial", "gaussian"]
TASKS: tuple[Task, ...] = ("binomial", "multinomial", "gaussian")
# What the predictions are. "scores" only rank the cases; "votes" are shares of an ID's rows.
Form = Literal["probabilities", "scores", "votes", "classes", "values"]


@dataclass(frozen=True)
class Cases:
    """Cases in groups. Every array has one entry per case, and may be the user's own memory."""

    task: Task
    form: Form
    # int16 positions in `classes`, or the true values.
    target: Array
    # One array for the positive class or for the predicted values, else one per class.
    scores: tuple[Array, ...] = ()
    # int16 positions in `classes`.
    predicted: Array | None = None
    classes: tuple[Any, ...] = ()
    positive: int = 1
    cutoff: float = 0.5
    # The number of grid thresholds for ROC areas, or None for exact ones.
    grid: int | None = None
    # int32 codes, empty if there is one group.
    group: Array = field(default_factory=lambda: ONE_GROUP)
    n_groups: int = 1
    # How many times the case counts; and what each of those weighs in the d_ metrics if right and if wrong.
    weight: Array | None = None
    difficulty: Array | None = None
    if_right: Array | None = None
    if_wrong: Array | None = None
    # int32 codes that mean the same in every group.
    cluster: Array | None = None
    identity: Array | None = None
    # Positions in the user's frame, where they are not simply 0, 1, 2...
    row: Array | None = None
    # The standard deviation behind each of `scores`, for an ID's mean.
    spread: tuple[Array, ...] = ()

    def __len__(self) -> int:
        return self.target.size

    @property
    def is_counted(self) -> bool:
        """Whether every weight is whole, and so a number of cases."""
        return self.weight is None or bool((self.weight == np.rint(self.weight)).all())

    def without_difficulty(self) -> "Cases":
        return replace(self, difficulty=None, if_right=None, if_wrong=None)

    def grouping(self) -> Grouping:
        return Grouping.of(len(self), self.group, self.n_groups, self.weight)

    def group_codes(self) -> Array:
        """`group`, spelled out even if there is just one."""
        return self.group if self.group.size else np.zeros(len(self), np.int32)

    def rows(self) -> Array:
        return np.arange(len(self)) if self.row is None else self.row

    def take(self, rows: Array) -> "Cases":
        """The cases at some positions, in the same groups."""
        taken = _mapped([self], lambda arrays: arrays[0][rows] if arrays[0].size else arrays[0])
        return replace(taken, row=rows) if self.row is None else taken

    def detached(self) -> "Cases":
        """The same cases, safe from later changes to the user's frame. Only floats are ever read uncopied."""
        return _mapped([self], lambda arrays: arrays[0].copy() if arrays[0].dtype.kind == "f" else arrays[0])


def stack_cases(parts: list[Cases]) -> Cases:
    """Join sets of cases that share their groups. Group `g` of part `p` becomes `g * len(parts) + p`."""
    if len(parts) == 1:
        return parts[0]
    check_rows(sum(map(len, parts)))
    n_parts = len(parts)
    numbered = [
        replace(part, group=part.group_codes() * np.int32(n_parts) + np.int32(position), row=part.rows())
        for position, part in enumerate(parts)
    ]
    return replace(_mapped(numbered, np.concatenate), n_groups=parts[0].n_groups * n_parts)


def _mapped(parts: list[Cases], join: Any) -> Cases:
    changed: dict[str, Any] = {}
    for name in (each.name for each in fields(Cases)):
        values = [getattr(part, name) for part in parts]
        if isinstance(values[0], np.ndarray):
            changed[name] = join(values)
        elif name in ("scores", "spread"):
            changed[name] = tuple(join(arrays) for arrays in zip(*values, strict=True))
    return replace(parts[0], **changed)
