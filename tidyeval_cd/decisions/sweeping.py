"""What the curves and cutoffs share: reading a call, restating it for a prevalence, and building its frame."""

from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any

import numpy as np

from tidyeval_cd.arrays.compiled import Array
from tidyeval_cd.cases import Cases, Task
from tidyeval_cd.errors import InputError
from tidyeval_cd.evaluation.curves import GROUP, Tabulate, class_by_class, stack_by_group
from tidyeval_cd.frames.column import Column
from tidyeval_cd.frames.source import Source
from tidyeval_cd.inputs.request import Name, PredictionCols, Request
from tidyeval_cd.inputs.study import Study, prepare
from tidyeval_cd.limits import check_cells
from tidyeval_cd.metrics.declaration import Metric, Over
from tidyeval_cd.metrics.undefined import warn_undefined
from tidyeval_cd.options import check_number
from tidyeval_cd.table import Coded, Table
from tidyeval_cd.tallies import Tallies

Numbers = float | Iterable[float]


def read_call(
    function: str,
    needs: Iterable[Over],
    data: Any,
    target_col: Name,
    prediction_cols: PredictionCols | None,
    type: Task | None,
    options: Mapping[str, Any],
) -> Study:
    """Read predictions as `evaluate` would for metrics over the tallies that `function` needs."""
    stand_ins = [_stand_in("its counts" if over == "counts" else f"{function}()", over) for over in needs]
    request = Request.of(target_col, prediction_cols, type, {**options, "metrics": stand_ins})
    if request.type == "gaussian":
        raise InputError(f'{function}() is for classification, but type="gaussian".')
    study = prepare(data, request)
    if all(metric.over != "counts" for metric in stand_ins) and request.id_col is None:
        for column, names in zip(first_columns(data, study), study.prediction_names, strict=True):
            if len(names) == 1 and column.kind != "float" and column.extent[0] >= 0 and column.extent[1] <= 1:
                raise InputError(f"{function}() needs probabilities or scores, but column {column} holds classes.")
    return study


@cache
def _stand_in(name: str, over: Over) -> Metric:
    # A stand-in's name appears in the error about predictions that cannot serve it.
    return Metric(name, id, over=over)


def first_columns(data: Any, study: Study) -> list[Column]:
    """The first prediction column of each of the study's parts."""
    source = Source(data)
    argument = "prediction_cols" if study.request.model_cols is None else "model_cols"
    return [source.column(names[0], argument) for names in study.prediction_names]


def check_numbers(argument: str, values: Any, low: float, high: float, *, inclusive: bool = True) -> Array:
    """One number or several, sorted and without repeats."""
    listed = values if isinstance(values, Iterable) and not isinstance(values, str | Mapping) else [values]
    numbers = np.unique([check_number(argument, value, low, high, inclusive=inclusive) for value in listed])
    if not numbers.size:
        raise InputError(f"{argument} is empty. Pass at least one number.")
    return numbers


def tabulate_classes(cases: Cases, tabulate: Tabulate, prevalence: Numbers | None = None) -> Table:
    """The table of each class against the rest, as observed or once for each prevalence."""
    if prevalence is None:
        return class_by_class(cases, tabulate)
    shares = check_numbers("prevalence", prevalence, 0, 1, inclusive=False)

    def at_each(tallies: Tallies) -> Table:
        tables = []
        for share in shares:
            table: Any = tabulate(_restated(tallies, share))
            n_rows = len(table[GROUP])
            check_cells(n_rows * len(table) * shares.size, "The result", "Pass fewer prevalences.")
            table.pop("Prevalence", None)
            tables.append({"Prevalence": np.full(n_rows, share)} | table)
        return stack_by_group(tables, cases.n_groups)

    return class_by_class(cases, at_each)


def _restated(tallies: Tallies, prevalence: float) -> Tallies:
    """Reweigh the two classes, keeping each group's size. A group that lacks one is left with no weight."""
    cases, support = tallies.cases, tallies.support
    shares = np.where(np.arange(2) == cases.positive, prevalence, 1 - prevalence)
    factor = np.zeros_like(support)
    np.divide(shares * support.sum(axis=1)[:, None], support, out=factor, where=support.all(axis=1, keepdims=True))
    weights = factor.ravel().take(cases.group * 2 + cases.target if cases.group.size else cases.target)
    return tallies.reweighted((weights if cases.weight is None else weights * cases.weight)[None, :])


def to_frame(study: Study, table: Table, reason: str = "") -> Any:
    """The caller's frame, with a warning about each column that has no value at all on some curve."""
    group = np.asarray(table.pop(GROUP))
    study.refuse_keys_named(table)
    classes = table.get("Class")
    labels = classes if isinstance(classes, Coded) else None
    is_start = np.ones(group.size, bool)
    is_start[1:] = group[1:] != group[:-1]
    if labels is not None:
        is_start[1:] |= labels.codes[1:] != labels.codes[:-1]
    starts = np.flatnonzero(is_start)
    middles = (starts + np.append(starts[1:], group.size)) // 2

    def describe(curve: int) -> str:
        label = [] if labels is None else [f"Class={labels.levels[labels.codes[starts[curve]]]!r}"]
        return ", ".join(filter(None, [study.describe_group(group[starts[curve]]), *label]))

    suspects = {
        name: np.fmax.reduceat(column, starts)
        for name, column in table.items()
        if isinstance(column, np.ndarray) and column.dtype.kind == "f" and np.isnan(column[middles]).any()
    }
    warn_undefined(suspects, describe, reason)
    return study.frame(table, group)
