"""The tables that a result holds beside its metrics."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from tidyeval_cd.arrays.compiled import Array
from tidyeval_cd.arrays.sorting import group_bounds, group_order
from tidyeval_cd.cases import Cases
from tidyeval_cd.errors import InputError, InputTypeError
from tidyeval_cd.evaluation.curves import GROUP, class_by_class, roc_points
from tidyeval_cd.evaluation.scores import as_counts
from tidyeval_cd.inputs.labels import label_text
from tidyeval_cd.inputs.study import Study
from tidyeval_cd.limits import check_cells
from tidyeval_cd.metrics.measures import Measure, as_needed
from tidyeval_cd.options import check_choice
from tidyeval_cd.table import Coded, Nested, Table, constant, take
from tidyeval_cd.tallies.counts import count_pairs

NestedChoice: TypeAlias = bool | str | Iterable[str]
Stacked: TypeAlias = tuple[Table, Array]
TABLE_NAMES = ("Predictions", "ROC", "Confusion Matrix", "Class Level Results", "Process")


def requested_tables(nested: NestedChoice, also: Iterable[str] = ()) -> list[str] | None:
    """The tables that `nested` names, or None for all there are."""
    if isinstance(nested, bool | np.bool_):
        return None if nested else []
    if not isinstance(nested, Iterable):
        raise InputTypeError(f"nested must be True, False or a list of table names, but is {nested!r}.")
    names = [nested] if isinstance(nested, str) else nested
    return [check_choice("nested", str(name).replace("_", " "), [*TABLE_NAMES, *also]) for name in names]


def nested_columns(study: Study, requested: list[str] | None) -> Table:
    """The nested columns. Their rows are made when the frame library asks, which pandas does only on opening."""
    names = chosen_tables(study.parts[0], requested)
    if not names:
        return {}
    _refuse_clashes(study, names)
    for name in {measure.name for measure in study.measures} & set(names):
        raise InputError(f"A metric cannot be named {name!r}, which is a nested table.")
    if study.library.builds_cells_later:
        study = replace(study, parts=[part.detached() for part in study.parts])
    return {name: Nested(study.n_groups, partial(_BUILDERS[name], study), len(study.parts[0])) for name in names}


def chosen_tables(cases: Cases, requested: list[str] | None) -> list[str]:
    """The names of the tables to build, in the result's order."""
    available = _available(cases)
    for name in requested or ():
        if name not in available:
            raise InputError(f"These predictions have no {name!r} table. They have {', '.join(available)}.")
    return [name for name in available if requested is None or name in requested]


def _available(cases: Cases) -> list[str]:
    has_classes = cases.form not in ("values", "scores")
    has_ranks = cases.form not in ("values", "classes")
    is_there = [True, has_ranks, has_classes, has_classes and cases.task == "multinomial", True]
    return [name for name, there in zip(TABLE_NAMES, is_there, strict=True) if there]


def _refuse_clashes(study: Study, names: list[str]) -> None:
    """Find a group or ID column named like a nested one now, and not when the table is opened."""
    cases = study.parts[0]
    if "Predictions" in names and (study.keys or _named_keys(study, cases)):
        own = list(_case_columns(study, cases.take(np.arange(0))))
        study.refuse_keys_named(own, "the Predictions table")
        for name in _named_keys(study, cases).keys() & own:
            raise InputError(f"The column {name!r} has the name of a column of the Predictions table. Rename it.")
    class_column = ["Class"] * (cases.task == "multinomial")
    fixed = {
        "ROC": [*class_column, "Threshold", "Sensitivity", "Specificity"],
        "Confusion Matrix": ["Prediction", "Target"],
        "Class Level Results": ["Class", "Support", "TP", "FP", "TN", "FN"],
        "Process": _PROCESS_COLUMNS,
    }
    for name in names:
        study.refuse_keys_named(fixed.get(name, ()), f"the {name} table")


def predictions(study: Study) -> Stacked:
    cases = study.cases
    bounds = group_bounds(cases.group, cases.n_groups, len(cases))
    table = _case_columns(study, cases)
    named = _named_keys(study, cases)
    if study.request.id_col is not None:
        # The ID stands before id_method, as in cvms.
        before = list(table)[: list(table).index("id_method")]
        table = {name: table[name] for name in before} | named | table
    table |= named
    return take(table, group_order(cases.group, bounds)), bounds


def _case_columns(study: Study, cases: Cases) -> Table:
    request, classes = study.request, list(cases.classes)
    suffixes = [f"_{label_text(label)}" for label in classes] if cases.task == "multinomial" else [""]

    def spread(name: str, arrays: Iterable[Array]) -> Table:
        return {name + suffix: values for suffix, values in zip(suffixes, arrays, strict=False)}

    table: Table = {"Target": Coded(cases.target, classes) if classes else cases.target}
    if request.id_method == "majority" or (cases.task == "multinomial" and not cases.scores):
        shown = range(len(classes)) if cases.task == "multinomial" else [cases.positive]
        check_cells(len(cases) * len(shown), "The Predictions table", "Leave it out with `nested`.")
        table |= spread("Prediction", (np.asarray(cases.predicted == position, float) for position in shown))
        table |= spread("Vote Share", cases.scores)
    else:
        table |= spread("Prediction", cases.scores) | spread("SD", cases.spread)
    if cases.predicted is not None and cases.form != "scores":
        table["Predicted Class"] = Coded(cases.predicted, classes)
    table |= {"Row": cases.rows()} if request.id_col is None else {"id_method": constant(request.id_method, len(cases))}
    extras = {"Weight": cases.weight, "Difficulty": cases.difficulty}
    return table | {name: values for name, values in extras.items() if values is not None}


def _named_keys(study: Study, cases: Cases) -> Table:
    """The ID and cluster columns, which keep the user's names."""
    request = study.request
    keys = [
        (request.id_col, cases.identity, study.identities),
        (request.cluster_col, cases.cluster, study.clusters),
    ]
    return {
        name: Coded(codes, levels)
        for name, codes, levels in keys
        if name is not None and codes is not None and name not in study.keys
    }


def roc(study: Study) -> Stacked:
    cases = as_needed(study.cases, study.measures)
    return _stacked(class_by_class(cases, roc_points, study.sorts), cases.n_groups)


def confusion_matrix(study: Study) -> Stacked:
    cases, tallies = as_needed(study.cases, study.measures), study.tallies(study.cases)
    counts, classes = count_pairs(cases), list(cases.classes)
    shown = tallies.is_present if cases.task == "multinomial" else np.ones(counts.shape[:2], bool)
    is_shown = shown[:, :, None] & shown[:, None, :]
    group, target, predicted = np.nonzero(is_shown)
    table: Table = {GROUP: group, "Prediction": Coded(predicted, classes), "Target": Coded(target, classes)}
    for position, label in enumerate(classes if len(classes) == 2 else ()):
        cell = 2 * (target == position) + (predicted == position)
        table[f"Pos_{label_text(label)}"] = Coded(cell, ["TN", "FP", "FN", "TP"])
    table["N"] = as_counts(counts[is_shown], bool(tallies.is_counted.all()))
    if cases.if_right is not None and cases.if_wrong is not None:
        weight = np.where(cases.target == cases.predicted, cases.if_right, cases.if_wrong)
        weighed = replace(cases, weight=weight if cases.weight is None else weight * cases.weight)
        table["d_N"] = count_pairs(weighed)[is_shown]
    return _stacked(table, cases.n_groups)


def class_level_results(study: Study) -> Stacked:
    cases, tallies = study.cases, study.tallies(study.cases)
    shown, counts = tallies.is_present, tallies.class_counts()
    group, position = np.nonzero(shown)
    table: Table = {GROUP: group, "Class": Coded(position, list(cases.classes))}
    # A class's own value is the same whichever average was asked for.
    behind = (Measure(m.metric, "macro", m.by_difficulty) for m in study.measures if m.average not in (None, "pairs"))
    table |= {measure.name: measure.per_class(tallies)[shown] for measure in dict.fromkeys(behind)}
    cells = {"Support": counts.positives, "TP": counts.tp, "FP": counts.fp, "TN": counts.tn, "FN": counts.fn}
    table |= {name: as_counts(values[shown], bool(tallies.is_counted.all())) for name, values in cells.items()}
    return _stacked(table, cases.n_groups)


_PROCESS_COLUMNS = [
    "Type", "Classes", "Positive Class", "Cutoff", "ID Method", "Rows Dropped", "Target Column", "Prediction Columns",
]  # fmt: skip


def process(study: Study) -> Stacked:
    request, cases, n = study.request, study.parts[0], study.n_groups
    is_binomial = cases.task == "binomial"
    names = [", ".join(map(str, part)) for part in study.prediction_names]
    columns: list[Any] = [
        constant(cases.task, n),
        constant(", ".join(map(label_text, cases.classes)) or None, n),
        constant(cases.classes[cases.positive] if is_binomial else None, n),
        np.full(n, request.cutoff if is_binomial and cases.scores and cases.form != "scores" else np.nan),
        constant(None if request.id_col is None else request.id_method, n),
        study.rows_dropped,
        constant(str(request.target_col), n),
        Coded(np.arange(n) % len(names), names),
    ]
    return dict(zip(_PROCESS_COLUMNS, columns, strict=True)), np.arange(n + 1)


def _stacked(table: Table, n_groups: int) -> Stacked:
    group = np.asarray(table.pop(GROUP), np.int32)
    return table, group_bounds(group, n_groups, group.size)


_BUILDERS: dict[str, Callable[[Study], Stacked]] = dict(
    zip(TABLE_NAMES, [predictions, roc, confusion_matrix, class_level_results, process], strict=True)
)
