"""Making one case of each ID's rows."""

from dataclasses import replace

import numpy as np

from tidyeval_cd.arrays.codes import combine, lookup
from tidyeval_cd.arrays.compiled import Array
from tidyeval_cd.arrays.grouping import Grouping
from tidyeval_cd.arrays.means import exact_means, standard_deviations
from tidyeval_cd.cases import Cases
from tidyeval_cd.errors import InputError, listing
from tidyeval_cd.frames.column import Column
from tidyeval_cd.inputs.predictions import classify
from tidyeval_cd.limits import check_cells


class VariesWithinIdError(InputError):
    """A column varies within `n_ids` IDs, of which `ids` are the first."""

    def __init__(
        self, name: object, argument: str, id_name: object, remedy: str, ids: list[object], n_ids: int
    ) -> None:
        super().__init__(name, argument, id_name, remedy, ids, n_ids)
        self.argument, self.ids, self.n_ids = argument, ids, n_ids

    def __str__(self) -> str:
        name, argument, id_name, remedy = self.args[:4]
        return (
            f"Column {name!r} ({argument}) must be the same in all rows of an ID, but varies within "
            f"{id_name!r} = {listing(self.ids, total=self.n_ids)}. {remedy}".rstrip()
        )


class Participants:
    """The rows of each ID within each group, sorted by group and then ID."""

    def __init__(self, ids: Column, group: Array, n_groups: int) -> None:
        self._ids = ids
        self._pairs = combine(group, n_groups, ids.codes.codes, ids.codes.n_levels) if group.size else ids.codes
        self._grouping = Grouping.of(len(ids), self._pairs.codes, self._pairs.n_levels)

    def first(self, values: Array) -> Array:
        """Each ID's value of something that is known to be the same in all its rows."""
        return lookup(values, self._pairs.examples) if values.size else values

    def constant(self, values: Array, column: Column, remedy: str = "") -> Array:
        """Each ID's value of a column that must be the same in all its rows."""
        first = self.first(values)
        varies = lookup(first, self._pairs.codes) != values
        if varies.any():
            codes = np.unique(self._ids.codes.codes[varies])
            shown = self._ids.library.to_list(self._ids.library.take(self._ids.levels, codes[:5]))
            raise VariesWithinIdError(column.name, column.argument, self._ids.name, remedy, shown, codes.size)
        return first

    def mean(self, values: Array) -> Array:
        return exact_means(values, self._grouping)

    def average(self, rows: Cases, with_spread: bool) -> Cases:
        """The predictions of each ID, as the mean over its rows. Classes count as 0 and 1."""
        if rows.form == "classes":
            shares = self._vote_shares(rows)
            sizes = self._grouping.n
            with np.errstate(all="ignore"):
                spread = tuple(np.sqrt(p * (1 - p) * sizes / (sizes - 1)) for p in shares) if with_spread else ()
            return replace(rows, scores=shares, spread=spread, predicted=classify(shares, rows.cutoff, rows.positive))
        means = self._means(rows)
        pairs = zip(rows.scores, means, strict=True) if with_spread else ()
        spread = tuple(standard_deviations(values, mean, self._grouping) for values, mean in pairs)
        predicted = None if rows.predicted is None else classify(means, rows.cutoff, rows.positive)
        return replace(rows, scores=means, spread=spread, predicted=predicted)

    def vote(self, rows: Cases) -> Cases:
        """The predictions of each ID, as the class that most of its rows predict."""
        shares = self._vote_shares(rows)
        if len(shares) == 1:
            tie_winner = classify(self._means(rows), rows.cutoff, rows.positive) if rows.scores else 0
            predicted = np.where(shares[0] == 0.5, tie_winner, classify(shares, 0.5, rows.positive)).astype(np.int16)
        else:
            most = np.maximum.reduce(shares)
            pairs = zip(shares, self._means(rows) or shares, strict=True)
            predicted = classify(tuple(np.where(share == most, mean, -1.0) for share, mean in pairs), 0.5, 0)
        return replace(rows, form="votes" if rows.scores else "classes", scores=shares, predicted=predicted)

    def _means(self, rows: Cases) -> tuple[Array, ...]:
        return tuple(map(self.mean, rows.scores))

    def _vote_shares(self, rows: Cases) -> tuple[Array, ...]:
        n_ids, n_classes = self._pairs.n_levels, len(rows.classes)
        check_cells(n_ids * n_classes, "Counting each ID's votes for each class", "Evaluate fewer IDs at a time.")
        assert rows.predicted is not None
        cell = rows.predicted.astype(np.int32) * n_ids + self._pairs.codes
        shares = Grouping.of(len(rows), cell, n_ids * n_classes).n.reshape(n_classes, n_ids) / self._grouping.n
        return (shares[rows.positive],) if rows.task == "binomial" else tuple(shares)
