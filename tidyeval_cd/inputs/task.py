"""Telling the type of a problem from its columns, where only one reading is possible."""

import numpy as np

from tidyeval_cd.cases import Task
from tidyeval_cd.errors import InputError, listing
from tidyeval_cd.frames.column import Column
from tidyeval_cd.inputs.labels import Labels, conventional_pair
from tidyeval_cd.inputs.request import Request
from tidyeval_cd.inputs.roles import Roles
from tidyeval_cd.metrics.selection import Selection


def settle_task(request: Request, roles: Roles, selection: Selection) -> Task:
    task = request.type or _infer(request, roles, selection.tasks())
    options = request.classification_options()
    misplaced = {
        "gaussian": options,
        "multinomial": [name for name in options if name in ("positive", "cutoff")],
    }
    if misplaced.get(task):
        raise InputError(f"{misplaced[task][0]} has no meaning for a {task} problem. Leave it out.")
    return task


def _infer(request: Request, roles: Roles, possible: set[Task]) -> Task:
    target, model = roles.target, roles.models[0]
    if len(model.columns) > 1 or model.classes is not None:
        return "multinomial" if len(model.columns) > 2 else "binomial"
    predictions = roles.predictions()
    are_numbers = all(column.kind in ("integer", "float") for column in [target, *predictions])
    if possible == {"gaussian"}:
        return "gaussian"
    if not are_numbers or request.classification_options() or (possible and "gaussian" not in possible):
        labels = Labels(target.labels)
        for column in predictions:
            if not column.is_numeric:
                labels = labels.joined(column.labels, f"Column {column}")
        refuse_lookalikes(labels, target)
        return "multinomial" if len(labels.labels) > 2 else "binomial"
    if not target.is_whole:
        return "gaussian"
    are_shares = all(column.extent[0] >= 0 and column.extent[1] <= 1 for column in predictions)
    ends = sorted(set(target.extent))
    if _holds_only(target, ends):
        pair = conventional_pair(ends)
        if are_shares or (pair and all(_holds_only(column, list(pair)) for column in predictions)):
            return "binomial"
        choices = 'type="binomial" for classes or raw scores, or type="gaussian" for measurements'
    elif not are_shares and not any(column.is_whole for column in predictions):
        return "gaussian"
    else:
        choices = 'type="multinomial" if they are classes, or type="gaussian" if they are measurements'
    raise InputError(f"Column {target} holds whole numbers, which can be read in more than one way. Pass {choices}.")


def refuse_lookalikes(labels: Labels, target: Column) -> None:
    """Keep a class that is spelled two ways from being counted as two."""
    if alike := labels.lookalikes():
        raise InputError(
            f"The labels {listing(alike)} of {target} look like one class. Spell them the same, "
            "or pass `type` if they are different classes."
        )


def _holds_only(column: Column, values: list[float]) -> bool:
    low, high = min(values), max(values)
    if column.extent[0] < low or column.extent[1] > high:
        return False
    if column.kind == "integer" and high - low <= 1:
        return True
    return bool(np.all((column.raw == low) | (column.raw == high)))
