"""Reading prediction columns: what each model says of each row."""

from dataclasses import replace

import numpy as np

from tidyeval_cd.arrays.compiled import Array, kernel
from tidyeval_cd.cases import Cases, Task
from tidyeval_cd.errors import InputError, listing
from tidyeval_cd.frames.column import Column
from tidyeval_cd.inputs.labels import Labels, conventional_pair, label_text, sort_labels
from tidyeval_cd.inputs.matching import Matched, match_classes, settle_classes
from tidyeval_cd.inputs.request import Request
from tidyeval_cd.inputs.roles import Roles
from tidyeval_cd.metrics.selection import Selection

_RAW_SCORES = (
    "Raw scores need a column per class with apply_softmax=True; or, where metrics can be chosen, ranking metrics "
    'alone (metrics=["AUC"]) without auc_thresholds or a majority vote.'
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
    models = [match_classes(model, targets, task, request.are_classes) for model in roles.models]
    positive = request.positive
    is_symmetric = request.cutoff == 0.5 and all(model.holds_labels or len(model.columns) > 1 for model in models)
    if positive is None and not wanted and is_symmetric and conventional_pair(targets.labels) is None:
        # Only right and wrong are asked for. They are the same either way, and a tie goes to the first class.
        positive = targets.labels[0]
    classes, positive = settle_classes(task, targets, models, positive, roles.target)
    base = Cases(
        task, "classes", _positions(roles.target, classes), classes=tuple(classes.labels), positive=positive,
        cutoff=request.cutoff, grid=request.auc_thresholds,
    )  # fmt: skip
    takes_raw = ranks_only and request.auc_thresholds is None and request.id_method == "mean"
    parts = [_read_model(model, base, classes, request, takes_raw, wants_scores) for model in models]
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


def _read_values(roles: Roles) -> list[Cases]:
    target = roles.target.numbers()
    for model in roles.models:
        if len(model.columns) > 1 or model.classes is not None:
            raise InputError(
                f"A gaussian model has one prediction column, but got {listing(c.name for c in model.columns)}. "
                "Pass several models as model_cols."
            )
    return [Cases("gaussian", "values", target, (model.columns[0].numbers(),)) for model in roles.models]


def _positions(column: Column, classes: Labels) -> Array:
    return column.codes.recoded(np.array([classes.find(label) for label in column.labels], np.int16))


def _read_model(
    model: Matched, base: Cases, classes: Labels, request: Request, takes_raw: bool, wants_scores: bool
) -> Cases:
    first, is_single = model.columns[0], len(model.columns) == 1
    if request.apply_softmax and is_single:
        raise InputError(f"apply_softmax needs a column of scores for each class, but got only {first}.")
    is_zero_one = is_single and first.kind in ("integer", "boolean") and first.extent[0] >= 0 and first.extent[1] <= 1
    # Zeros and ones serve as scores on request, but only where that changes no count.
    as_scores = wants_scores and is_zero_one and request.id_method == "mean" and request.cutoff > 0
    if model.holds_labels and not (as_scores and classes.find(1) == base.positive and classes.find(0) is not None):
        return replace(base, predicted=_positions(first, classes))
    if is_single and base.task == "binomial":
        scores, is_raw = _read_one_column(model, base, classes, takes_raw, is_zero_one)
    else:
        # Neither of two raw scores ranks the cases alone.
        takes_raw = takes_raw and base.task == "multinomial"
        scores, is_raw = _read_class_columns(model, classes, request.apply_softmax, takes_raw)
        scores = scores[base.positive : base.positive + 1] if base.task == "binomial" else scores
    if is_zero_one and not (as_scores or model.is_mapped):
        return replace(base, predicted=classify(scores, 0.5, base.positive))
    cutoff = float(for_single_precision(base.cutoff)) if first.raw.dtype == np.float32 else base.cutoff
    predicted = classify(scores, cutoff, base.positive)
    return replace(
        base, form="scores" if is_raw else "probabilities", scores=scores, predicted=predicted, cutoff=cutoff
    )


def _read_one_column(
    model: Matched, base: Cases, classes: Labels, takes_raw: bool, is_zero_one: bool
) -> tuple[tuple[Array, ...], bool]:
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
        complement = np.where(np.round(scores, 9) == scores, np.round(1 - scores, 9), 1 - scores)
        return (-scores if is_raw else complement,), is_raw
    pair = conventional_pair(classes.labels)
    could_be_classes = is_zero_one or (not is_raw and label_text(positive) in ("0", "False") and column.is_whole)
    if not model.classes and could_be_classes and not (pair and pair[1] == positive):
        raise InputError(
            f"Column {column} holds only 0 and 1, which could be classes or probabilities of {positive!r}. Give it the "
            f"targets' labels (as integers or text), or pass {{{positive!r}: {column.name!r}}} if 1 means {positive!r}."
        )
    return (scores,), is_raw


def _read_class_columns(
    model: Matched, classes: Labels, apply_softmax: bool, takes_raw: bool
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
