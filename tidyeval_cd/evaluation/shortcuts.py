"""`evaluate` for the two plainest cases."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, Unpack

import numpy as np

from tidyeval_cd.design.arguments import EvaluateOptions, MetricChoice, Name, RegressionOptions
from tidyeval_cd.design.design import Design
from tidyeval_cd.design.signatures import settle, takes_options
from tidyeval_cd.errors import InputError, InputTypeError
from tidyeval_cd.evaluation.nested import NestedChoice, choose_tables, nested_columns, requested_tables
from tidyeval_cd.evaluation.result import result_of, scores_table
from tidyeval_cd.frames.library import Library
from tidyeval_cd.frames.user_frame import UserFrame, library_named, library_of
from tidyeval_cd.frames.vectors import as_numpy
from tidyeval_cd.inputs.purpose import Purpose
from tidyeval_cd.inputs.reading import read_study
from tidyeval_cd.names import PREDICTIONS, N, TaskName
from tidyeval_cd.table import constant
from tidyeval_cd.tasks.choosing import CLASSIFICATION, GAUSSIAN


@takes_options
def evaluate_residuals(
    data: Any, target_col: Name, prediction_col: Name | None = None, **options: Unpack[RegressionOptions]
) -> Any:
    """Score a regression: `evaluate` with ``type="gaussian"`` and no nested tables.

    Parameters
    ----------
    data
        A frame, in memory or lazy.
    prediction_col
        The predicted values.

    Examples
    --------
    >>> import pandas as pd
    >>> import tidyeval_cd as te
    >>> data = pd.DataFrame({"y": [1.0, 2.0, 6.0], "p": [2.0, 2.0, 4.0]})
    >>> te.evaluate_residuals(data, "y", "p", metrics=["MAE", "TSE"])
       N  MAE  TSE
    0  3  1.0  5.0
    """
    return result_of(data, Design.of(target_col, prediction_col, GAUSSIAN.name, options), "evaluate_residuals", [])


def confusion_matrix(
    targets: Any,
    predictions: Any,
    *,
    type: TaskName | None = None,
    positive: Any = None,
    metrics: MetricChoice = None,
    nested: NestedChoice = True,
    missing: str = "raise",
) -> Any:
    """Count predicted against true classes, and give the metrics that follow from the counts.

    Parameters
    ----------
    targets, predictions
        Lists, arrays, tensors or columns of labels, of one length. They are paired by position.
    type, positive, metrics, nested, missing
        As in `evaluate`.

    Returns
    -------
    frame
        One row: ``N``, ``Positive Class`` if there are two classes, the metrics, and the nested
        ``Confusion Matrix`` and, with more classes, ``Class Level Results``. It is in the library of `targets`,
        or else pandas.

    Examples
    --------
    >>> import tidyeval_cd as te
    >>> result = te.confusion_matrix(["no", "no", "yes"], ["no", "yes", "yes"])
    >>> te.unnest(result, "Confusion Matrix")[["Prediction", "Target", "N"]]
      Prediction Target  N
    0         no     no  1
    1        yes     no  1
    2         no    yes  0
    3        yes    yes  1
    """
    options = settle(
        "confusion_matrix", EvaluateOptions, {"positive": positive, "metrics": metrics, "missing": missing}
    )
    design, tables = Design.of("targets", "predictions", type, options), requested_tables(nested)
    purpose = Purpose("confusion_matrix", tasks=CLASSIFICATION, reads_labels=True)
    purpose = replace(purpose, only_tallies=PREDICTIONS not in (tables or ()))
    study = read_study(_pair(targets, predictions), design, purpose)
    tables = study.task.tables("classes") if tables is None else tables
    details = nested_columns(study, choose_tables(study, tables))
    cases, scores = study.parts[0].cases, scores_table(study)
    head = {} if cases.positive is None else {"Positive Class": constant(cases.classes[cases.positive], 1)}
    return study.frame({N: scores[N]} | head | scores | details)


def _as_list(library: Library, column: Any) -> list[Any]:
    values, missing = library.to_list(column), library.is_missing(column)
    return values if missing is None else [None if gap else value for value, gap in zip(values, missing, strict=True)]


def _pair(targets: Any, predictions: Any) -> UserFrame:
    library = library_of(targets, column=True) or library_named("pandas")
    columns = {}
    for name, values in {"targets": targets, "predictions": predictions}.items():
        own = library_of(values, column=True)
        if own is library:
            columns[name] = library.viewing(values)
        elif isinstance(values, str | Mapping) or not isinstance(values, Iterable) or getattr(values, "ndim", 1) != 1:
            shape = f" of the shape {tuple(values.shape)}" if hasattr(values, "shape") else ""
            raise InputTypeError(
                f"{name} must be a list, array or column of labels, but is {type(values).__name__}{shape}."
            )
        elif own:
            columns[name] = library.from_list(_as_list(own, values))
        else:
            values = values if hasattr(values, "__array__") else list(values)
            is_listed = isinstance(values, list) and not (values and hasattr(values[0], "detach"))
            array = np.fromiter(values, object) if is_listed else as_numpy(values, name)
            is_plain = array.ndim == 1 and array.dtype.kind in "biuf"
            columns[name] = library.viewing(array) if is_plain else library.from_list(array.tolist())
    lengths = [len(column) for column in columns.values()]
    if lengths[0] != lengths[1]:
        raise InputError(f"There are {lengths[0]:,} targets but {lengths[1]:,} predictions.")
    return UserFrame.of_columns(library, columns)
