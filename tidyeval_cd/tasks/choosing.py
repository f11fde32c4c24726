"""The types of problem, and telling them apart where only one reading of the columns is possible."""

from collections.abc import Set

import numpy as np

from tidyeval_cd.design.design import Design
from tidyeval_cd.design.roles import Roles
from tidyeval_cd.errors import InputError, choice, option
from tidyeval_cd.frames.column import Column
from tidyeval_cd.labels import Labels, conventional_pair
from tidyeval_cd.limits import SURELY_CLASSES
from tidyeval_cd.names import PARENT_TYPES
from tidyeval_cd.tasks.classification import Binomial, Multinomial
from tidyeval_cd.tasks.correctness import Correctness
from tidyeval_cd.tasks.gaussian import Gaussian
from tidyeval_cd.tasks.ordinal import Ordinal
from tidyeval_cd.tasks.task import Task

BINOMIAL, MULTINOMIAL, GAUSSIAN = Binomial(), Multinomial(), Gaussian()
TASKS: dict[str, Task] = {task.name: task for task in (BINOMIAL, MULTINOMIAL, GAUSSIAN, Ordinal(), Correctness())}
CLASSIFICATION, REGRESSION = frozenset(task for task in TASKS.values() if task.has_classes), frozenset([GAUSSIAN])


def task_of_classes(n_classes: int) -> Task:
    return MULTINOMIAL if n_classes > 2 else BINOMIAL if n_classes else GAUSSIAN


def completed(design: Design) -> Design:
    return TASKS[design.type].completed(design) if design.type else design


def inferable(possible: Set[Task]) -> Set[Task]:
    """Those of some tasks that a call without `type` can mean. A special type gives way to the general one."""
    return {
        task for task in possible if task.is_inferred and TASKS.get(PARENT_TYPES.get(task.name, "")) not in possible
    }


def choose_task(design: Design, roles: Roles, possible: Set[Task]) -> Task:
    """`possible` are the tasks that have what the call asks for."""
    stated = design.stated()
    is_classified = any(name in stated for name in GAUSSIAN.meaningless)
    task = TASKS[design.type] if design.type else _infer(roles, inferable(possible), is_classified)
    for name in task.meaningless:
        if name in stated:
            raise InputError(option(name) + f" has no meaning for a {task.name} problem. Leave it out.")
    return task


def _infer(roles: Roles, possible: Set[Task], is_classified: bool) -> Task:
    target, predictions = roles.target, roles.predictions() or [roles.target]
    if len(possible) == 1 and (only := next(iter(possible))).name in PARENT_TYPES:
        return only
    if roles.models and (len(roles.models[0].columns) > 1 or roles.models[0].classes is not None):
        return task_of_classes(len(roles.models[0].columns))
    if possible == REGRESSION or (len(possible) == 1 and not roles.models):
        return next(iter(possible))
    are_numbers = all(column.kind in ("integer", "float") for column in [target, *predictions])
    if not are_numbers or is_classified or (possible and possible <= CLASSIFICATION):
        return _of_labels(target, predictions)
    if not target.is_whole:
        return GAUSSIAN
    are_shares = all(column.extent[0] >= 0 and column.extent[1] <= 1 for column in predictions)
    ends = sorted(set(target.extent))
    if _holds_only(target, ends):
        pair = conventional_pair(ends)
        if are_shares or (pair and all(_holds_only(column, list(pair)) for column in predictions)):
            return BINOMIAL
        choices = (
            choice("type", "binomial")
            + " for classes or raw scores, or "
            + choice("type", "gaussian")
            + " for measurements"
        )
    elif not are_shares and not any(column.is_whole for column in predictions):
        return GAUSSIAN
    else:
        choices = (
            choice("type", "multinomial")
            + " if they are classes, or "
            + choice("type", "gaussian")
            + " if they are measurements"
        )
    if roles.difficulties and target.codes.n_levels <= SURELY_CLASSES:
        return _of_labels(target, predictions)
    raise InputError(
        f"Column {target} holds whole numbers, which can be read in more than one way. Pass " + choices + "."
    )


def _of_labels(target: Column, predictions: list[Column]) -> Task:
    labels = Labels(target.labels)
    for column in predictions:
        if not column.is_numeric:
            labels = labels.joined(column.labels, f"Column {column}")
    labels.refuse_lookalikes(target, "pass " + option("type"))
    # A stray prediction, such as "unsure", must not make a third class of two.
    return task_of_classes(len(target.labels))


def _holds_only(column: Column, values: list[float]) -> bool:
    low, high = min(values), max(values)
    if column.extent[0] < low or column.extent[1] > high:
        return False
    if column.kind == "integer" and high - low <= 1:
        return True
    return bool(np.all((column.raw == low) | (column.raw == high)))
