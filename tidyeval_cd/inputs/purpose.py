"""What an analysis needs of its data."""

from collections.abc import Set
from dataclasses import dataclass

from tidyeval_cd.cases import Form
from tidyeval_cd.errors import InputError
from tidyeval_cd.inputs.selection import Selection
from tidyeval_cd.tallies.kinds import KINDS, Over
from tidyeval_cd.tasks.choosing import TASKS
from tidyeval_cd.tasks.task import Task, Wanted


@dataclass(frozen=True)
class Purpose:
    function: str
    # The tallies that it uses, or None for those of the metrics that are asked for.
    tallies: tuple[Over, ...] | None = None
    tasks: Set[Task] = frozenset(TASKS.values())
    needs_predictions: bool = True
    # Whether a column of numbers holds labels, whatever they look like.
    reads_labels: bool = False
    # Whether predicted classes will do in place of the probabilities that its tallies need.
    takes_calls: bool = False
    # Whether it keeps what only the rows of an ID can tell: their spread, and where their vote turns.
    keeps_details: bool = False
    # Whether it has to know which rows are independent, and what the cases are called.
    needs_units: bool = False
    names_cases: bool = False
    # Whether its result is to show which frame it came from, so that joined results are not wrongly paired by row.
    records_rows: bool = False
    # Whether it only tallies the cases, so that equal rows may come as one weighted case.
    only_tallies: bool = False

    @property
    def may_rank(self) -> bool:
        return self.tallies is None or "ranking" in self.tallies

    def is_served_by(self, form: Form) -> bool:
        return (self.takes_calls and form == "classes") or all(form in KINDS[over].forms for over in self.tallies or ())

    def possible_tasks(self, selection: Selection) -> Set[Task]:
        if self.tallies is None:
            return selection.tasks() & self.tasks or self.tasks
        return {task for task in self.tasks if all(task.is_among(KINDS[over].tasks) for over in self.tallies)}

    def require_task(self, task: Task, selection: Selection) -> None:
        if task not in (self.tasks if self.tallies is None else self.possible_tasks(selection)):
            kind = (
                "classification" if any(each.has_classes for each in self.possible_tasks(selection)) else "regression"
            )
            raise InputError(f"{self.function}() is for {kind}, but the type here is {task.name}.")

    def wanted(self, selection: Selection, task: Task, has_difficulty: bool) -> Wanted:
        if self.tallies is not None:
            return Wanted(frozenset(self.tallies), frozenset(self.tallies), self.reads_labels)
        named = selection.named(task)
        return Wanted(
            frozenset(measure.metric.over for measure in selection.wanted(task, has_difficulty, named)),
            frozenset(measure.metric.over for measure, is_on in named.items() if is_on),
            self.reads_labels,
            self.only_tallies,
        )
