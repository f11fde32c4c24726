"""Reading a classifier's columns: what each model says of each row."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from tidyeval_cd.arrays.compiled import Array, kernel
from tidyeval_cd.cases import Cases, Scale
from tidyeval_cd.design.design import Design
from tidyeval_cd.design.roles import Roles
from tidyeval_cd.errors import InputError, listing, mapping, option
from tidyeval_cd.frames.column import Column
from tidyeval_cd.labels import Labels, conventional_pair, label_text, sort_labels
from tidyeval_cd.tallies.kinds import KINDS
from tidyeval_cd.tallies.scales import complement, log_odds, sigmoid
from tidyeval_cd.tasks.matching import Matched, match_classes, settle_classes
from tidyeval_cd.tasks.misreadings import class_hinted_at, refuse_confidences, refuse_counting_from_one
from tidyeval_cd.tasks.task import Wanted

_RANKING_ONLY = (
    "serve only curves, cutoffs and ranking metrics, as with " + option("metrics", ["AUC"]) + ", and neither "
    + option("auc_thresholds") + " nor a majority vote."
)  # fmt: skip
_RULED_OUT = "Give a class that is ruled out a very low logit, such as -100, in place of -inf."
_RAW_SCORES = "Logits need " + option("apply_softmax", True) + ". Other raw scores " + _RANKING_ONLY


class _Needs(NamedTuple):
    """What a call can do with scores."""

    takes_raw: bool
    wants_scores: bool
    # Whether single precision must be copied as double. The tallies widen it themselves, a block at a time.
    widens: bool


def read_class_predictions(
    roles: Roles, design: Design, wanted: Wanted, *, has_positive: bool, order: Callable[[Labels], Labels] | None = None
) -> list[Cases]:
    """The rows as cases, once for each model. `order` arranges the classes, which are otherwise sorted."""
    targets, positive = Labels(sort_labels(roles.target.labels)), design.positive
    if design.classes is not None and not order and not any(model.is_vector for model in roles.models):
        raise InputError(
            option("classes") + " names the positions in a vector of scores, and the predictions hold none. Leave it "
            "out: separate columns are matched to classes by name, or by a mapping."
        )
    models = [match_classes(model, targets, design, wanted.reads_labels or not has_positive) for model in roles.models]
    is_symmetric = design.cutoff == 0.5 and all(model.holds_labels or len(model.columns) > 1 for model in models)
    if positive is None and not wanted.tallies and is_symmetric and conventional_pair(targets.labels) is None:
        # Only right and wrong are asked for. They are the same either way, and a tie goes to the first class.
        positive = targets.labels[0]
    classes, positive = settle_classes(targets, models, has_positive, positive, roles.target)
    classes = order(classes) if order else classes
    base = Cases(
        "probabilities", class_positions(roles.target, classes), classes=tuple(classes.labels), positive=positive,
        cutoff=design.shared_cutoff, grid=design.auc_thresholds,
    )  # fmt: skip
    ranks_only = bool(wanted.tallies) and all("scores" in KINDS[over].forms for over in wanted.tallies)
    takes_raw = ranks_only and design.auc_thresholds is None and design.id_method == "mean"
    wants_scores = any("classes" not in KINDS[over].forms for over in wanted.named)
    widens = not wanted.only_tallies or design.id_col is not None or design.fold_col is not None
    needs = _Needs(takes_raw, wants_scores, widens)
    parts = [_read_model(model, base, classes, design, needs) for model in models] or [base]
    forms = {part.form for part in parts}
    if "classes" in forms and len(forms) > 1:
        hard = [model.name for model, part in zip(roles.models, parts, strict=True) if part.form == "classes"]
        raise InputError(
            f"{listing(hard)} in " + option("model_cols") + " gives classes and the others probabilities. Use one kind."
        )
    return list(map(_as_raw, parts)) if "scores" in forms else parts


def classify(scores: tuple[Array, ...], cutoff: float | Array, positive: int | None) -> Array:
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


def in_single_precision(cases: Cases) -> Cases:
    return replace(cases, cutoff=for_single_precision(cases.cutoff), is_single_precision=True)


def at_cutoffs(cases: Cases, cutoffs: Array) -> Cases:
    """The cases, called anew with a cutoff for each of their groups."""
    cases = replace(cases, cutoff=cutoffs[cases.group_codes()])
    cases = in_single_precision(cases) if cases.is_single_precision else cases
    if cases.form != "probabilities" or not cases.scores:
        return cases
    return replace(cases, predicted=classify(cases.scores, cases.cutoff, cases.positive))


def class_positions(column: Column, classes: Labels) -> Array:
    return column.codes.recoded(np.array([classes.find(label) for label in column.labels], np.int16))


def _read_model(model: Matched, base: Cases, classes: Labels, design: Design, needs: _Needs) -> Cases:
    first, is_single = model.columns[0], len(model.columns) == 1
    holds_scores = design.apply_softmax or design.lower_is_positive
    is_zero_one = is_single and first.kind in ("integer", "boolean") and first.extent[0] >= 0 and first.extent[1] <= 1
    is_zero_one = is_zero_one and not holds_scores
    # Zeros and ones serve as scores on request, but only where that changes no count.
    as_scores = needs.wants_scores and is_zero_one and design.id_method == "mean" and design.shared_cutoff > 0
    if model.holds_labels and not (as_scores and classes.find(1) == base.positive and classes.find(0) is not None):
        return replace(base, form="classes", predicted=class_positions(first, classes))
    if is_single and base.positive is not None:
        cases = _read_one_column(model, base, classes, design, needs, is_zero_one)
    elif design.lower_is_positive:
        raise InputError(option("lower_is_positive") + " is for one column of scores. Leave it out.")
    else:
        cases = _read_class_columns(model, base, classes, design.apply_softmax, needs)
    if is_zero_one and not (as_scores or model.is_mapped):
        return replace(base, form="classes", predicted=classify(cases.scores, 0.5, base.positive))
    cases = in_single_precision(cases) if first.raw.dtype == np.float32 and not design.apply_softmax else cases
    predicted = classify(cases.scores, cases.cutoff, cases.positive)
    if not (is_single or model.is_mapped) and base.target.min() > 0 and _are_positions(base.classes):
        refuse_counting_from_one(first, base.target, predicted)
    return replace(cases, predicted=predicted)


def _are_positions(classes: tuple[Any, ...]) -> bool:
    return all(label_text(label) == str(position) for position, label in enumerate(classes))


def _read_one_column(
    model: Matched, base: Cases, classes: Labels, design: Design, needs: _Needs, is_zero_one: bool
) -> Cases:
    column, positive = model.columns[0], base.classes[base.scored_classes[0]]
    if design.lower_is_positive and not (needs.takes_raw or design.apply_softmax):
        raise InputError(option("lower_is_positive") + " is for raw scores, which " + _RANKING_ONLY)
    is_raw = needs.takes_raw and (design.lower_is_positive or column.extent[0] < 0 or column.extent[1] > 1)
    named_for = model.classes[0] if model.classes else class_hinted_at(column.name, classes)
    is_flipped = design.lower_is_positive or (named_for is not None and classes.find(named_for) != base.positive)
    scores = _scores(column, is_raw or design.apply_softmax, needs.widens or is_flipped or design.apply_softmax)
    if is_flipped and not (model.is_mapped or design.lower_is_positive):
        raise InputError(
            f"Column {column} is named for the class {named_for!r}, but the positive class is {positive!r}. "
            "Say whose probability it holds: " + mapping(column.argument, {named_for: column.name})
            + " or " + mapping(column.argument, {positive: column.name}) + "."
        )  # fmt: skip
    if design.apply_softmax:
        return _of_log_odds(base, [-scores if is_flipped else scores])
    if is_flipped:
        flipped = replace(base, scores=(complement(scores),), keys=(0.0 - scores,), scale=Scale.FLIPPED)
        return _as_raw(flipped) if is_raw else flipped
    if not model.classes and not is_raw:
        refuse_confidences(column, positive)
        pair = conventional_pair(classes.labels)
        could_be_classes = is_zero_one or (label_text(positive) in ("0", "False") and column.is_whole)
        if could_be_classes and not (pair and pair[1] == positive):
            raise InputError(
                f"Column {column} holds only 0 and 1, which could be classes or probabilities of {positive!r}. Give it "
                "the targets' labels (as integers or text), or pass "
                + mapping(column.argument, {positive: column.name}) + f" if 1 means {positive!r}."
            )  # fmt: skip
    return replace(base, form="scores" if is_raw else "probabilities", scores=(scores,))


def _read_class_columns(model: Matched, base: Cases, classes: Labels, apply_softmax: bool, needs: _Needs) -> Cases:
    by_position = dict(zip(map(classes.find, model.classes or ()), model.columns, strict=False))
    lacking = [label for position, label in enumerate(classes.labels) if position not in by_position]
    if lacking or len(by_position) < len(model.columns):
        raise InputError(
            option(model.columns[0].argument)
            + f" needs exactly one column for each of the classes {listing(classes.labels)}"
            + (f", but has none for {listing(lacking)}." if lacking else ".")
        )
    columns = [by_position[position] for position in range(len(by_position))]
    if apply_softmax:
        keys = log_odds(np.array([column.numbers(remedy=_RULED_OUT) for column in columns]))
        return _of_log_odds(base, [keys[position] for position in base.scored_classes])
    # Neither of two raw scores ranks the cases alone.
    takes_raw = needs.takes_raw and base.positive is None
    widens = needs.widens or any(column.raw.dtype != np.float32 for column in columns if column.is_numeric)
    values = [_scores(column, takes_raw, widens) for column in columns]
    excess = np.subtract(values[0], 1, dtype=float)
    for other in values[1:]:
        excess += other
    is_off = np.abs(excess) > _rounding(len(values))
    if is_off.any() and not takes_raw:
        raise InputError(
            f"The probabilities in {listing(dict.fromkeys(column.name for column in columns))} do not sum to 1 in "
            f"{columns[0].describe_rows(is_off)}; the first sums to {excess[is_off][0] + 1:.6g}. Add any class that is "
            "left out, or divide each row by its sum. " + _RAW_SCORES
        )
    is_raw = is_off.any() or any(column.extent[0] < 0 or column.extent[1] > 1 for column in columns)
    scores = tuple(values[position] for position in base.scored_classes)
    return replace(base, form="scores" if is_raw else "probabilities", scores=scores)


def _scores(column: Column, is_raw: bool, widens: bool) -> Array:
    return column.numbers(widens=widens) if is_raw else column.numbers(0, 1, _RAW_SCORES, widens=widens)


def _rounding(n_classes: int) -> float:
    """What a sum can be off by: two decimals for up to ten classes, and three for 200. Half precision is finer."""
    return max(0.005 * min(n_classes, 10), 0.0005 * min(n_classes, 200)) + 1e-6


def _of_log_odds(base: Cases, keys: list[Array]) -> Cases:
    return replace(base, scores=tuple(map(sigmoid, keys)), keys=tuple(keys), scale=Scale.LOG_ODDS)


def _as_raw(cases: Cases) -> Cases:
    return replace(cases, form="scores", scores=cases.unaligned, keys=())


@kernel
def _keep_best(scores: Array, position: int, out_best: Array, out_class: Array) -> None:
    for i in range(scores.size):
        out_class[i] = max(out_class[i], position * (scores[i] > out_best[i]))
        out_best[i] = max(out_best[i], scores[i])
