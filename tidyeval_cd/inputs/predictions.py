"""Reading prediction columns: which classes there are, and what each model says of each row."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tidyeval_cd.arrays.compiled import Array, kernel
from tidyeval_cd.cases import Cases, Task
from tidyeval_cd.errors import InputError, listing
from tidyeval_cd.frames.column import Column
from tidyeval_cd.inputs.labels import (
    Labels,
    class_in_name,
    classes_in_names,
    conventional_pair,
    label_text,
    settle_binomial,
    sort_labels,
)
from tidyeval_cd.inputs.request import Request
from tidyeval_cd.inputs.roles import Model, Roles
from tidyeval_cd.metrics.selection import Selection

_RAW_SCORES = (
    'For raw scores, ask for ranking metrics alone (metrics=["AUC"]), '
    "or pass a column per class with apply_softmax=True."
)
# What rounding to three decimals can take from, or add to, one probability.
_ROUNDING = 0.0005 + 1e-7


def read_predictions(task: Task, roles: Roles, request: Request, selection: Selection) -> list[Cases]:
    """The rows as cases, once for each model."""
    if task == "gaussian":
        return _read_values(roles)
    wanted = selection.wanted(task, bool(roles.difficulties))
    ranks_only = bool(wanted) and all(measure.is_served_by("scores") for measure in wanted)
    wants_scores = any(on and not measure.is_served_by("classes") for measure, on in selection.named(task).items())
    targets = Labels(sort_labels(roles.target.labels))
    models = [_match_classes(model, targets, task, wants_scores, request.are_classes) for model in roles.models]
    positive = request.positive
    if positive is None and not wanted and request.id_col is None and all(model.holds_labels for model in models):
        positive = targets.labels[-1]  # Only right and wrong are asked for, and they are the same either way.
    classes, positive = _settle_classes(task, targets, models, positive, roles.target)
    base = Cases(
        task, "classes", _positions(roles.target, classes), classes=tuple(classes.labels), positive=positive,
        cutoff=request.cutoff, grid=request.auc_thresholds,
    )  # fmt: skip
    takes_raw = ranks_only and request.auc_thresholds is None and request.id_method == "mean"
    parts = [_read_model(model, base, classes, request.apply_softmax, takes_raw) for model in models]
    forms = {part.form for part in parts}
    if "classes" in forms and len(forms) > 1:
        hard = [model.name for model, part in zip(roles.models, parts, strict=True) if part.form == "classes"]
        raise InputError(f"{listing(hard)} in model_cols gives classes and the others probabilities. Use one kind.")
    return [replace(part, form="scores") for part in parts] if "scores" in forms else parts


def classify(scores: tuple[Array, ...], cutoff: float, positive: int) -> Array:
    """The predicted class: positive from the cutoff up, or the first of the most probable."""
    if len(scores) == 1:
        return (scores[0] >= cutoff if positive else scores[0] < cutoff).astype(np.int16)
    best, predicted = scores[0].copy(), np.zeros(scores[0].size, np.int16)
    for position in range(1, len(scores)):
        _keep_best(scores[position], position, best, predicted)
    return predicted


def for_single_precision(cutoff: Array | float) -> Array:
    """0.7 stored in single precision is a little under the cutoff 0.7, and must not fall on the other side."""
    return np.minimum(cutoff, np.asarray(cutoff).astype(np.float32).astype(float))


@dataclass(frozen=True)
class _Matched:
    """A model's columns. `classes` has one for each column, unless the one column is of labels or is unnamed."""

    columns: list[Column]
    classes: list[Any] | None = None
    holds_labels: bool = False
    is_mapped: bool = False
    wants_scores: bool = False


def _read_values(roles: Roles) -> list[Cases]:
    target = roles.target.numbers()
    for model in roles.models:
        if len(model.columns) > 1 or model.classes is not None:
            raise InputError(
                f"A gaussian model has one prediction column, but got {listing(c.name for c in model.columns)}. "
                "Pass several models as model_cols."
            )
    return [Cases("gaussian", "values", target, (model.columns[0].numbers(),)) for model in roles.models]


def _match_classes(model: Model, targets: Labels, task: Task, wants_scores: bool, are_classes: bool) -> _Matched:
    columns = model.columns
    if model.classes is not None:
        return _Matched(columns, model.classes, is_mapped=True, wants_scores=True)
    if len(columns) > 1:
        classes = classes_in_names([column.name for column in columns], targets)
        if classes is None:
            raise InputError(
                f"The columns {listing(column.name for column in columns)} cannot be matched by name to the classes "
                f"{listing(targets.labels)}. Pass a column for each class, as {columns[0].argument}="
                f"{{{targets.labels[0]!r}: column, ...}}; or, if they are separate models, pass them as model_cols."
            )
        return _Matched(columns, classes)
    if _holds_labels(columns[0], targets, task, wants_scores, are_classes):
        return _Matched(columns, holds_labels=True)
    known = Labels(conventional_pair(targets.labels) or targets.labels)
    named_for = class_in_name(columns[0].name, known)
    return _Matched(columns, None if named_for is None else [known.labels[named_for]], wants_scores=wants_scores)


def _holds_labels(column: Column, targets: Labels, task: Task, wants_scores: bool, are_classes: bool) -> bool:
    if not column.is_numeric:
        return True
    if task == "multinomial" or are_classes:
        if column.is_whole or (column.codes.n_levels <= len(targets.labels) and _are_known(column, targets)):
            return True
        raise InputError(
            f"Column {column} holds fractions, not the classes {listing(targets.labels)}. Pass the predicted classes, "
            "or give evaluate() a column of probabilities for each class."
        )
    known = Labels(conventional_pair(targets.labels) or targets.labels)
    low, high = column.extent
    if wants_scores or not column.is_whole or known.find(low) is None or known.find(high) is None:
        return False
    # A tree's probabilities can all be 0.0 or 1.0.
    return (column.kind != "float" or low < 0 or high > 1) and _are_known(column, known)


def _are_known(column: Column, labels: Labels) -> bool:
    return all(labels.find(label) is not None for label in column.labels)


def _settle_classes(
    task: Task, targets: Labels, models: list[_Matched], positive: Any, target: Column
) -> tuple[Labels, int]:
    classes = targets
    for model in models:
        column = model.columns[0]
        if model.holds_labels:
            if min(len(column.labels), len(targets.labels)) > 1 and all(targets.find(x) is None for x in column.labels):
                raise InputError(
                    f"Column {column} shares no label with the targets: it has {listing(column.labels)} and they "
                    f"have {listing(targets.labels)}. Give both the same labels, or convert probabilities to numbers."
                )
            classes = classes.joined(column.labels, f"Column {column}")
        elif model.classes:
            classes = classes.joined(model.classes, column.argument)
    if task == "multinomial":
        return classes, 0
    if len(classes.labels) > 2:
        raise InputError(
            f"A binomial problem has two classes, but {target} and the predictions have "
            f'{listing(classes.labels, 10)}. Fix the labels, or pass type="multinomial".'
        )
    named = {model.classes[0] for model in models if model.classes and len(model.classes) == 1}
    is_agreed = len(named) == 1 and all(model.classes for model in models)
    return settle_binomial(classes, positive, next(iter(named)) if is_agreed else None)


def _positions(column: Column, classes: Labels) -> Array:
    return column.codes.recoded(np.array([classes.find(label) for label in column.labels], np.int16))


def _read_model(model: _Matched, base: Cases, classes: Labels, apply_softmax: bool, takes_raw: bool) -> Cases:
    first = model.columns[0]
    if apply_softmax and len(model.columns) == 1:
        raise InputError(f"apply_softmax needs a column of scores for each class, but got only {first}.")
    if model.holds_labels:
        return replace(base, predicted=_positions(first, classes))
    if len(model.columns) == 1 and base.task == "binomial":
        scores, is_raw = _read_one_column(model, base, classes, takes_raw)
    else:
        scores, is_raw = _read_class_columns(model, classes, apply_softmax, takes_raw)
        scores = scores[base.positive : base.positive + 1] if base.task == "binomial" else scores
    cutoff = float(for_single_precision(base.cutoff)) if first.raw.dtype == np.float32 else base.cutoff
    predicted = classify(scores, cutoff, base.positive)
    if len(model.columns) == 1 and first.kind != "float" and not model.wants_scores:
        # Whole numbers beside labels such as no and yes: 1 is a call of positive, not a probability.
        return replace(base, predicted=classify(scores, 0.5, base.positive))
    return replace(
        base, form="scores" if is_raw else "probabilities", scores=scores, predicted=predicted, cutoff=cutoff
    )


def _read_one_column(model: _Matched, base: Cases, classes: Labels, takes_raw: bool) -> tuple[tuple[Array, ...], bool]:
    column, positive = model.columns[0], base.classes[base.positive]
    is_raw = takes_raw and (column.extent[0] < 0 or column.extent[1] > 1)
    scores = column.numbers() if is_raw else column.numbers(0, 1, _RAW_SCORES)
    if model.classes and classes.find(model.classes[0]) != base.positive:
        if not model.is_mapped:
            raise InputError(
                f"Column {column} is named for the class {model.classes[0]!r}, but the positive class is {positive!r}. "
                f"Say whose probability it holds: {{{model.classes[0]!r}: {column.name!r}}} or "
                f"{{{positive!r}: {column.name!r}}}."
            )
        # Rounded, so that 1 - 0.9 is the 0.1 that a cutoff is written as.
        return (
            -scores if is_raw else np.where(np.round(scores, 9) == scores, np.round(1 - scores, 9), 1 - scores),
        ), is_raw
    if not model.classes and label_text(positive) in ("0", "False") and column.kind == "float" and column.is_whole:
        raise InputError(
            f"Column {column} holds only 0.0 and 1.0, which could be classes or probabilities of {positive!r}. Make it "
            f"an integer column for classes, or pass {{{positive!r}: {column.name!r}}} for probabilities."
        )
    return (scores,), is_raw


def _read_class_columns(
    model: _Matched, classes: Labels, apply_softmax: bool, takes_raw: bool
) -> tuple[tuple[Array, ...], bool]:
    by_position = dict(zip(map(classes.find, model.classes or ()), model.columns, strict=True))
    lacking = [label for position, label in enumerate(classes.labels) if position not in by_position]
    if lacking or len(by_position) < len(model.columns):
        raise InputError(
            f"{model.columns[0].argument} needs exactly one column for each of the classes {listing(classes.labels)}"
            + (f", but has none for {listing(lacking)}." if lacking else ".")
        )
    columns = [by_position[position] for position in range(len(by_position))]
    if apply_softmax:
        scores = np.array([column.numbers() for column in columns])
        scores -= scores.max(axis=0)
        np.exp(scores, out=scores)
        scores /= scores.sum(axis=0)
        return tuple(scores), False
    values = tuple(column.numbers() if takes_raw else column.numbers(0, 1, _RAW_SCORES) for column in columns)
    excess = values[0] - 1
    for other in values[1:]:
        excess += other
    is_off = np.abs(excess) > _ROUNDING * len(values)
    if is_off.any() and not takes_raw:
        raise InputError(
            f"The probabilities in {listing(column.name for column in columns)} do not sum to 1 in "
            f"{columns[0].describe_rows(is_off)}; the first sums to {excess[is_off][0] + 1:.6g}. {_RAW_SCORES}"
        )
    return values, bool(is_off.any()) or any(column.extent[0] < 0 or column.extent[1] > 1 for column in columns)


@kernel
def _keep_best(scores: Array, position: int, out_best: Array, out_class: Array) -> None:
    for i in range(scores.size):
        out_class[i] = max(out_class[i], position * (scores[i] > out_best[i]))
        out_best[i] = max(out_best[i], scores[i])
