"""What was sampled independently: rows, repeated cases or clusters."""

import numpy as np

from tidyeval_cd.arrays.codes import Codes, combine, lookup
from tidyeval_cd.arrays.compiled import Array
from tidyeval_cd.arrays.grouping import Grouping
from tidyeval_cd.arrays.threads import once
from tidyeval_cd.cases import Cases
from tidyeval_cd.errors import InputError, LimitError, listing
from tidyeval_cd.inputs.study import Study

# Past this, float64 no longer holds every count.
_MAX_COPIES = 2**53


class Units:
    """The independent units of each group.

    A unit stands for `copies` like it, and each of its cases weighs `within` in one copy. A whole weight on a case
    is a number of copies. A weight inside a cluster, or any weight of a column that has fractions, is `within`.
    """

    def __init__(self, cases: Cases, study: Study) -> None:
        self.cases, self._study = cases, study
        weight = cases.weight
        self.is_counted = cases.is_counted
        # Each case's unit, or None where every case is its own.
        self.codes: Codes | None = None
        repeats = None if study.request.case_col is None else self._within_groups(cases.identity)
        if repeats is not None and repeats.n_levels == len(cases):
            repeats = None
        if cases.cluster is not None:
            if repeats is not None:
                self._require_constant(cases.cluster, repeats, "cluster_col")
            self.codes = self._within_groups(cases.cluster)
        else:
            self.codes = repeats
        has_copies = weight is not None and self.is_counted and cases.cluster is None
        if weight is not None and has_copies:
            if weight.sum() > _MAX_COPIES:
                raise LimitError(f"The weights add up to {weight.sum():.3g} cases, and the limit is {_MAX_COPIES:.3g}.")
            if repeats is not None:
                self._require_constant(weight, repeats, "weight_col")
        self.within = None if has_copies else weight
        self.copies = self.first(weight) if weight is not None and has_copies else None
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

    @once
    def per_class(self) -> Array:
        """How many units of each group hold each class."""
        cases, n_classes = self.cases, len(self.cases.classes)
        cell, copies = cases.group_codes() * n_classes + cases.target, self.copies
        if self.codes is not None:
            held = combine(self.codes.codes, self.codes.n_levels, cases.target, n_classes).examples
            cell, copies = cell[held], None if copies is None else copies[self.codes.codes[held]]
        return Grouping.of(cell.size, cell, cases.n_groups * n_classes, copies).n.reshape(-1, n_classes)

    def _within_groups(self, codes: Array | None) -> Codes:
        assert codes is not None
        return combine(self.cases.group, self.cases.n_groups, codes, int(codes.max()) + 1)

    def _require_constant(self, values: Array, repeats: Codes, argument: str) -> None:
        varies = lookup(values[repeats.examples], repeats.codes) != values
        if varies.any():
            assert self.cases.identity is not None
            raise InputError(
                f"Column {getattr(self._study.request, argument)!r} ({argument}) must be the same in all rows of a "
                f"case, but varies within {describe_cases(self._study, self.cases.identity[varies])}."
            )


def describe_cases(study: Study, identities: Array) -> str:
    """Name the first few cases by their values in `case_col` or `id_col`."""
    request, library, codes = study.request, study.library, np.unique(identities)
    shown = library.to_list(library.take(study.identities, codes[:5]))
    return f"{request.case_col if request.id_col is None else request.id_col!r} = {listing(shown, total=codes.size)}"
