"""What gets scored: validated arrays with one entry per case."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum
from typing import Any, Literal

import numpy as np

from tidyeval_cd.arrays.compiled import Array
from tidyeval_cd.arrays.grouping import Grouping
from tidyeval_cd.arrays.sorting import ONE_GROUP
from tidyeval_cd.limits import check_rows
from tidyeval_cd.names import WeightType

# What the predictions are. "scores" only rank the cases; "votes" are shares of an ID's rows; "marks" say
# how right each answer was, and the target is then the full mark, 1.
Form = Literal["probabilities", "scores", "votes", "classes", "values", "marks"]
# Whether cases count by how easy or by how hard they are.
Emphasis = Literal["Easy", "Hard"]
PER_CLASS = ("scores", "keys", "spread", "vote_cutoffs", "aligned")


class Scale(IntEnum):
    """What the cases are ranked by."""

    PLAIN = 0
    LOG_ODDS = 1
    # Minus what was given, which was the probability of the negative class, or a raw score that is low if positive.
    FLIPPED = 2


@dataclass(frozen=True)
class Cases:
    """Cases in groups. Every array has one entry per case, and may be the user's own memory."""

    form: Form
    # int16 positions in `classes`, or the true values.
    target: Array
    # One array for the positive class or for the predicted values, else one per class. They are float64, except
    # that a classifier's float32 stays where the cases are only tallied.
    scores: tuple[Array, ...] = ()
    # int16 positions in `classes`.
    predicted: Array | None = None
    classes: tuple[Any, ...] = ()
    # None where no class is singled out.
    positive: int | None = None
    # One for all, or each case's.
    cutoff: float | Array = 0.5
    is_single_precision: bool = False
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
    # None where whole weights could be either, and nobody has said.
    weight_type: WeightType | None = "frequency"
    # Under an emphasis, the frequency weights that `weight` includes.
    frequency: Array | None = None
    # int32 codes that mean the same in every group.
    cluster: Array | None = None
    identity: Array | None = None
    fold: Array | None = None
    # Whether some identity occurs twice in a group.
    has_duplicates: bool = False
    # Positions in the user's frame, where they are not simply 0, 1, 2...
    row: Array | None = None
    # For each of `scores`: the standard deviation behind an ID's mean, and the highest cutoff at which it wins a vote.
    spread: tuple[Array, ...] = ()
    vote_cutoffs: tuple[Array, ...] = ()
    # For each of `scores`, if those are probabilities that lost digits on the way: what to rank by in their place.
    keys: tuple[Array, ...] = ()
    # That of the ranked scores: one for all, or each case's.
    scale: Scale | Array = Scale.PLAIN
    # For each of `unaligned`, if they come from several folds: the same on one scale, or NaN if that cannot be found.
    aligned: tuple[Array, ...] = ()

    def __len__(self) -> int:
        return self.target.size

    @property
    def has_whole_weights(self) -> bool:
        return self.weight is None or bool((self.weight == np.rint(self.weight)).all())

    @property
    def copies(self) -> Array | None:
        """The weights, if they are numbers of independent cases. Within a cluster they are not."""
        return self.weight if self.cluster is None and self.weight_type != "sampling" else self.frequency

    @property
    def participant(self) -> Array | None:
        """Each case's cluster, or else its identity: what it may share with cases of other groups."""
        return self.identity if self.cluster is None else self.cluster

    @property
    def unit(self) -> Array | None:
        """Each case's cluster, or its identity if cases recur. None where every case stands alone."""
        return self.identity if self.cluster is None and self.has_duplicates else self.cluster

    @property
    def is_simple_sample(self) -> bool:
        """Whether the cases are independent, and their weights are counts."""
        return self.unit is None and self.weight_type != "sampling"

    @property
    def unaligned(self) -> tuple[Array, ...]:
        """What ranks the cases of one fold."""
        return self.keys or self.scores

    @property
    def ranked_scores(self) -> tuple[Array, ...]:
        return self.aligned or self.unaligned

    @property
    def scored_classes(self) -> list[int]:
        """The position of each class that has scores and curves of its own."""
        return list(range(len(self.classes))) if self.positive is None else [self.positive]

    def with_difficulty(self, difficulty: Array | None, power: float = 1) -> "Cases":
        if difficulty is None:
            return self if self.if_right is None else replace(self, difficulty=None, if_right=None, if_wrong=None)
        right, wrong = (difficulty, 1 - difficulty) if power == 1 else (difficulty**power, (1 - difficulty) ** power)
        return replace(self, difficulty=difficulty, if_right=right, if_wrong=wrong)

    def factors(self, emphasis: Emphasis) -> Array:
        """What each case's weight is multiplied by under an emphasis."""
        factors = self.if_wrong if emphasis == "Easy" else self.if_right
        assert factors is not None
        return factors

    def emphasised(self, emphasis: Emphasis | None) -> "Cases":
        """The cases with their ease or their difficulty as a sampling weight."""
        if emphasis is None:
            return self
        weight = self.factors(emphasis) if self.weight is None else self.weight * self.factors(emphasis)
        weight_type: WeightType | None = self.weight_type and "sampling"
        return replace(self.with_difficulty(None), weight=weight, weight_type=weight_type, frequency=self.copies)

    def without_scores(self) -> "Cases":
        return replace(self, scale=Scale.PLAIN, **dict.fromkeys(PER_CLASS, ()))  # type: ignore[arg-type]

    def ranked_by(self, scores: tuple[Array, ...]) -> "Cases":
        """The cases with scores that are ranked as they are."""
        return replace(self, scores=scores, keys=(), aligned=(), scale=Scale.PLAIN if self.keys else self.scale)

    def grouping(self) -> Grouping:
        return Grouping.of(len(self), self.group, self.n_groups, self.weight)

    def group_codes(self) -> Array:
        return self.grouping().codes()

    def regrouped(self, new_group: Array, n_groups: int) -> "Cases":
        """The same cases, with those of group `g` in group `new_group[g]`."""
        group = new_group.astype(np.int32)[self.group_codes()] if n_groups > 1 else ONE_GROUP
        return replace(self, group=group, n_groups=n_groups)

    def rows(self) -> Array:
        return np.arange(len(self)) if self.row is None else self.row

    def names(self) -> Array:
        """What stands for each case in every group: its identity, or else its row."""
        return self.rows() if self.identity is None else self.identity

    def class_cells(self) -> Array:
        """Each case's place among the groups by the classes."""
        return self.group_codes() * len(self.classes) + self.target

    def take(self, rows: Array) -> "Cases":
        """The cases at some positions, in the same groups."""
        taken = _mapped([self], lambda arrays: arrays[0][rows] if arrays[0].size else arrays[0])
        return replace(taken, row=rows) if self.row is None else taken

    def detached(self) -> "Cases":
        """The same cases, safe from later changes to the user's frame. Only floats are ever read uncopied."""
        return _mapped([self], lambda arrays: arrays[0].copy() if arrays[0].dtype.kind == "f" else arrays[0])


def join_cases(parts: Sequence[Cases]) -> Cases:
    """Put sets of cases whose groups are numbered alike below each other."""
    if len(parts) == 1:
        return parts[0]
    check_rows(sum(map(len, parts)))
    if any(isinstance(part.scale, np.ndarray) or part.scale != parts[0].scale for part in parts):
        parts = [replace(part, keys=part.unaligned, scale=np.full(len(part), part.scale, np.int8)) for part in parts]
    joined = _mapped([replace(part, row=part.rows()) for part in parts], np.concatenate)
    return replace(joined, has_duplicates=any(part.has_duplicates for part in parts))


def _mapped(parts: Sequence[Cases], join: Callable[[Any], Array]) -> Cases:
    changed: dict[str, Any] = {}
    for name, first in vars(parts[0]).items():
        if isinstance(first, np.ndarray):
            changed[name] = join([getattr(part, name) for part in parts])
        elif name in PER_CLASS:
            changed[name] = tuple(map(join, zip(*(getattr(part, name) for part in parts), strict=True)))
    return replace(parts[0], **changed)
