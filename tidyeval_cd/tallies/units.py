"""What was sampled independently: rows, repeated cases or clusters."""

from collections.abc import Callable, Sequence
from copy import copy

import numpy as np

from tidyeval_cd.arrays.codes import combine
from tidyeval_cd.arrays.compiled import Array
from tidyeval_cd.arrays.grouping import Grouping
from tidyeval_cd.cases import Cases
from tidyeval_cd.errors import InputError, LimitError, choice
from tidyeval_cd.runtime.threads import once
from tidyeval_cd.tallies.training import training_inflation

# Past this, float64 no longer holds every count.
_MAX_COPIES = 2**53
ASK_WEIGHT_TYPE = (
    "Whole weights may be counts or survey weights, whose intervals differ severalfold. Pass "
    + choice("weight_type", "frequency") + " if a weight of 3 stands for three observed cases, or "
    + choice("weight_type", "sampling") + " if for one that represents three."
)  # fmt: skip


def kish_df(size_sums: Array) -> Array:
    holding, total, squares = size_sums
    return np.where(holding > 1, np.maximum(total**2 / squares - 1, 1), 0)


class Units:
    """The independent units of each group.

    A unit stands for `copies` like it, and each of its cases weighs `within` in one copy. A frequency weight on a
    case is a number of copies. A weight inside a cluster, or a sampling weight, is `within`.
    """

    def __init__(self, cases: Cases, others: Sequence[Cases] = ()) -> None:
        """`others` are the same cases as further models predict them."""
        if cases.weight_type is None:
            raise InputError(ASK_WEIGHT_TYPE)
        self.cases, self.is_counted, copies = cases, cases.weight_type == "frequency", cases.copies
        unit, self.others = cases.unit, others
        # Each case's unit, or None where every case is its own.
        self.codes = None if unit is None else combine(cases.group, cases.n_groups, unit, int(unit.max()) + 1)
        if copies is not None and copies.sum() > _MAX_COPIES:
            raise LimitError(f"The weights add up to {copies.sum():.3g} cases, and the limit is {_MAX_COPIES:.3g}.")
        self.within = cases.weight if copies is None else None
        if cases.frequency is not None and cases.weight is not None:
            self.within = cases.weight / cases.frequency
        self.copies = None if copies is None else self.first(copies)
        size = len(cases) if self.codes is None else self.codes.n_levels
        self.grouping = Grouping.of(size, self.first(cases.group), cases.n_groups, self.copies)

    @property
    def n(self) -> Array:
        """The number of units in each group."""
        return self.grouping.n

    @once
    def is_clustered(self) -> Array:
        """Whether each group's cases hang together in larger units."""
        if self.cases.cluster is not None or self.codes is None:
            return np.full(self.cases.n_groups, self.codes is not None)
        return np.diff(self.grouping.bounds) < np.diff(self.cases.grouping().bounds)

    @property
    def is_simple(self) -> Array:
        """Whether each group is a plain count of independent cases."""
        return ~self.is_clustered & self.is_counted

    @once
    def inflation(self) -> Array:
        """What a variance is multiplied by to allow for training."""
        return self.inflations.max(axis=0)

    @once
    def inflations(self) -> Array:
        """That of each model."""
        return np.array([training_inflation(each, each.grouping()) for each in (self.cases, *self.others)])

    def of_pair(self, first: int, second: int) -> "Units":
        """The units for comparing two of the models, whatever the others are like."""
        inflation = np.maximum(self.inflations[first], self.inflations[second])
        if (inflation == self.inflation).all():
            return self
        pair = copy(self)
        vars(pair)["inflation"] = inflation
        return pair

    def total(self, sums_of: Callable[["Units"], Array]) -> Array:
        """Sums over all the units. A lazy frame adds them up over batches that split no unit."""
        return sums_of(self)

    def first(self, values: Array) -> Array:
        """Each unit's value of something that all its cases share."""
        return values if self.codes is None or not values.size else values[self.codes.examples]

    def sums(self, values: Array) -> Array:
        """The sum over the cases in one copy of each unit."""
        if self.codes is None:
            return values if self.within is None else values * self.within
        return Grouping.of(len(self.cases), self.codes.codes, self.codes.n_levels, self.within).sum(values)

    def holding(self, values: Array) -> Array:
        """How many units of each group have a case whose value is above 0."""
        return self.grouping.sum(self.sums(values) > 0)

    @property
    def are_cases(self) -> bool:
        """Whether each unit is one case of weight 1, or several copies of one."""
        return self.codes is None and self.within is None

    def df(self, values: Array | None = None) -> Array:
        """Degrees of freedom: Kish's effective number of units, less 1. Each is as large as its sum of `values`."""
        if values is None and self.are_cases:
            return np.maximum(self.n - 1, 0)
        return kish_df(self.size_sums(values))

    def size_sums(self, values: Array | None = None) -> Array:
        """How many units have a size, the sum of the sizes, and that of their squares."""
        sizes = self.sums(np.ones(len(self.cases)) if values is None else values)
        return self.grouping.sums(lambda rows: (sizes[rows] > 0, sizes[rows], sizes[rows] ** 2))

    @property
    def per_class(self) -> Array:
        """How many units of each group hold each class."""
        return self.class_sums[0]

    @property
    def worth_per_class(self) -> Array:
        """Kish's effective number of those."""
        _, total, squares = self.class_sums
        return np.divide(total**2, squares, out=np.zeros_like(total), where=total > 0)

    @once
    def class_sums(self) -> Array:
        """`size_sums` by group and class."""
        cases, n_classes = self.cases, len(self.cases.classes)
        cell, copies = cases.class_cells(), self.copies
        if self.are_cases:
            return np.tile(Grouping.of(cell.size, cell, cases.n_groups * n_classes, copies).n, 3).reshape(
                3, -1, n_classes
            )
        sizes = np.ones(len(cases)) if self.within is None else self.within
        if self.codes is not None:
            held = combine(self.codes.codes, self.codes.n_levels, cases.target, n_classes)
            sizes, cell = np.bincount(held.codes, sizes), cell[held.examples]
            copies = None if copies is None else copies[self.codes.codes[held.examples]]
        by_class = Grouping.of(cell.size, cell, cases.n_groups * n_classes, copies)
        return by_class.sums(lambda rows: (sizes[rows] > 0, sizes[rows], sizes[rows] ** 2)).reshape(3, -1, n_classes)
