"""What a type of problem has to provide."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple

import numpy as np

from tidyeval_cd.arrays.compiled import Array
from tidyeval_cd.cases import Cases, Form
from tidyeval_cd.design.design import Design
from tidyeval_cd.design.roles import Roles
from tidyeval_cd.names import DIFFICULTY, PARENT_TYPES, TaskName
from tidyeval_cd.runtime.threads import in_threads
from tidyeval_cd.table import as_counts
from tidyeval_cd.tallies.kinds import Over
from tidyeval_cd.tasks.training_means import TrainingMeans


class Wanted(NamedTuple):
    """The tallies that a call will use; those of them that it insists on; and whether it knows it was given labels."""

    tallies: frozenset[Over]
    named: frozenset[Over]
    reads_labels: bool = False
    # Whether the cases go nowhere but into those tallies.
    only_tallies: bool = False


@dataclass(frozen=True)
class Guesses:
    """Runs of predictions that ignore the features, end to end in each row of `scores`. Classes alone have no row."""

    scores: Array
    # Where the classes are not those that the scores would give.
    predicted: Array | None = None
    # Further columns, with a value for each run and group.
    notes: dict[str, Array] = field(default_factory=dict)


@dataclass(frozen=True)
class Task(ABC):
    """A type of problem. It owns its reading, its defaults, its tables, its baseline and its figures."""

    name: ClassVar[TaskName]
    title: ClassVar[str]
    has_classes: ClassVar[bool] = False
    averages_classes: ClassVar[bool] = False
    # Whether it is ever chosen without being named in `type`.
    is_inferred: ClassVar[bool] = True
    # The most that predictions can be.
    fullest_form: ClassVar[Form]
    # The arguments that it refuses.
    meaningless: ClassVar[tuple[str, ...]] = ()
    # The metric that is the share of right answers.
    accuracy: ClassVar[str | None] = None
    # The baselines that a report shows, each with its row in `baseline`; and what it says of them.
    report_baselines: ClassVar[dict[str, str]]
    baseline_remark: ClassVar[str]

    def __hash__(self) -> int:
        return hash(self.name)

    def is_among(self, names: tuple[TaskName, ...]) -> bool:
        return self.name in names or PARENT_TYPES.get(self.name) in names

    def completed(self, design: Design) -> Design:
        """The design with what this type lets a call leave out."""
        return design

    def class_sequence(self, labels: Iterable[Any]) -> tuple[Any, ...]:
        """Some classes as `Cases` holds them."""
        return tuple(labels)

    @abstractmethod
    def read(self, roles: Roles, design: Design, wanted: Wanted) -> list[Cases]:
        """The rows as cases, once for each model; or once, with the targets alone, if there is no model."""

    @abstractmethod
    def with_output(self, cases: Cases, output: Array) -> Cases:
        """The cases with what a fitted model gave for them: a value each, or a row of probabilities."""

    @abstractmethod
    def tables(self, form: Form) -> list[str]:
        """The nested tables that such predictions have, between Predictions and Process."""

    @abstractmethod
    def figures(self, form: Form) -> list[str]:
        """The figures that a report draws of such predictions."""

    @abstractmethod
    def losses(self, cases: Cases, mean: Callable[[Array], Array], total: Callable[[Array], Array]) -> dict[str, Array]:
        """How badly each observation is predicted, given how to average and to sum over its cases."""

    def training_means(self, cases: Cases) -> TrainingMeans | None:
        """What the baseline learns from by default, if it learns at all."""
        return None

    @abstractmethod
    def random_guesses(
        self, cases: Cases, training: TrainingMeans | None, n_runs: int, generator: np.random.Generator
    ) -> Guesses: ...

    @abstractmethod
    def constant_guesses(self, cases: Cases, training: TrainingMeans | None) -> Iterator[tuple[str, Guesses]]:
        """Each way to predict the same for all of a group's cases, with its name."""


def losses_of_marks(
    cases: Cases, marks: Array, mean: Callable[[Array], Array], total: Callable[[Array], Array], **others: Array
) -> dict[str, Array]:
    """`Task.losses` where each case is right to a degree from 0 to 1."""
    right, wrong = in_threads(total, [marks, 1 - marks], marks.size)
    is_whole = cases.has_whole_weights and (marks.dtype.kind != "f" or not (marks % 1).any())
    found = {"Correct": as_counts(right, is_whole), "Incorrect": as_counts(wrong, is_whole)}
    found |= {"Accuracy": right / (right + wrong), **others}
    if cases.difficulty is not None:
        found |= {DIFFICULTY: mean(cases.difficulty), "Penalty": mean((1 - marks) * cases.factors("Easy"))}
    return found
