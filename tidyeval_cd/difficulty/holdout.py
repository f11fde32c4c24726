"""Decide which cases each model trains on, validates on and never sees."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

TRAIN, UNSEEN, VALIDATE = 1, 0, -1


@dataclass(frozen=True)
class Cases:
    """The prepared data. A unit, a participant or else a row, is never split.

    Attributes
    ----------
    features
        Rows by features, finite.
    labels, units
        Each row's class and unit, as codes from 0 with none unused.
    weights
        Each row's weight in training, or None where all weigh the same.
    """

    features: NDArray[np.float32]
    labels: NDArray[np.intp]
    units: NDArray[np.intp]
    weights: NDArray[np.float64] | None = None

    def __len__(self) -> int:
        return len(self.labels)

    @cached_property
    def classes(self) -> int:
        return int(self.labels.max()) + 1

    @cached_property
    def strata(self) -> NDArray[np.int16]:
        """For each unit, the rank by size of the rarest class among its rows."""
        rank = np.bincount(self.labels).argsort(kind="stable").argsort().astype(np.int16)
        strata = np.full(self.units.max() + 1, self.classes, np.int16)
        np.minimum.at(strata, self.units, rank[self.labels])
        return strata

    def shuffled_units(self, random: np.random.Generator) -> NDArray[np.intp]:
        """List the units class by class, in random order within each."""
        order = random.permutation(len(self.strata))
        return order[self.strata[order].argsort(kind="stable")]

    def take_share(self, among: NDArray[np.bool_], share: float, random: np.random.Generator) -> NDArray[np.bool_]:
        """Mark a stratified random share of the marked units."""
        order = self.shuffled_units(random)
        order = order[among[order]]
        marks = np.floor(np.arange(len(order) + 1) * share + random.random())
        taken = np.zeros(len(among), bool)
        taken[order] = np.diff(marks) > 0
        return taken

    def roles(self, seen: NDArray[np.bool_], validation: float, random: np.random.Generator) -> NDArray[np.int8]:
        """Give each row's role for a network that may see the marked units."""
        roles = np.where(seen, TRAIN, UNSEEN).astype(np.int8)
        roles[self.take_share(seen, validation, random)] = VALIDATE
        return roles[self.units]


@dataclass(frozen=True)
class Holdouts:
    """Numbered sets of held-out units. Each run of `folds` numbers holds out every unit once.

    With as many folds as units this is leave-one-out.
    """

    cases: Cases
    folds: int
    seed: int

    @property
    def leave_one_out(self) -> bool:
        return self.folds == len(self.cases.strata)

    def units(self, number: int) -> NDArray[np.bool_]:
        """Mark the units that this set holds out."""
        repeat, fold = divmod(int(number), self.folds)
        held_out = np.zeros(len(self.cases.strata), bool)
        if self.leave_one_out:
            held_out[fold] = True
        else:
            order = self.cases.shuffled_units(np.random.default_rng([self.seed, repeat]))
            held_out[order[fold :: self.folds]] = True
        return held_out
