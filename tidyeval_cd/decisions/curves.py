"""The ROC and precision-recall curves."""

from typing import Any, Unpack

import numpy as np

from tidyeval_cd.cases import Task
from tidyeval_cd.decisions.sweeping import Numbers, read_call, tabulate_classes, to_frame
from tidyeval_cd.evaluation.curves import GROUP, roc_points
from tidyeval_cd.inputs.request import Name, Options, PredictionCols
from tidyeval_cd.table import Table
from tidyeval_cd.tallies import Tallies


def roc_curve(
    data: Any,
    target_col: Name,
    prediction_cols: PredictionCols | None = None,
    type: Task | None = None,
    **options: Unpack[Options],
) -> Any:
    """Give the ROC curve of each group, and of each class against the rest if multinomial.

    Parameters
    ----------
    data, target_col, prediction_cols, type, **options
        As in `evaluate`. The predictions may be any scores that are higher for the positive class.

    Returns
    -------
    frame
        The group columns, ``Class`` if multinomial, ``Threshold``, ``Sensitivity`` and ``Specificity``; with
        `difficulty_col` also ``d_Sensitivity`` and ``d_Specificity``. Each curve runs from an infinite threshold
        down through every distinct score. The trapezoid areas under them are AUC and d_AUC.

    Examples
    --------
    >>> import pandas as pd
    >>> import tidyeval_cd as te
    >>> te.roc_curve(pd.DataFrame({"y": [0, 0, 1, 1], "p": [0.1, 0.6, 0.6, 0.9]}), "y", "p")
       Threshold  Sensitivity  Specificity
    0        inf          0.0          1.0
    1        0.9          0.5          1.0
    2        0.6          1.0          0.5
    3        0.1          1.0          0.0
    """
    study = read_call("roc_curve", ["ranking"], data, target_col, prediction_cols, type, options)
    return to_frame(study, tabulate_classes(study.cases, roc_points))


def pr_curve(
    data: Any,
    target_col: Name,
    prediction_cols: PredictionCols | None = None,
    type: Task | None = None,
    *,
    prevalence: Numbers | None = None,
    **options: Unpack[Options],
) -> Any:
    """Give the precision-recall curve of each group, and of each class against the rest if multinomial.

    Parameters
    ----------
    data, target_col, prediction_cols, type, **options
        As in `evaluate`. The predictions may be any scores that are higher for the positive class.
    prevalence
        Restates the curve for one or several shares of positive cases, and adds the column ``Prevalence``.

    Returns
    -------
    frame
        The group columns, ``Class`` if multinomial, ``Threshold``, ``Recall`` and ``Precision``; with
        `difficulty_col` also ``d_Recall`` and ``d_Precision``. Each curve starts at an infinite threshold, where
        precision is 1 by convention.

    Examples
    --------
    >>> import pandas as pd
    >>> import tidyeval_cd as te
    >>> te.pr_curve(pd.DataFrame({"y": [0, 0, 1, 1], "p": [0.1, 0.6, 0.6, 0.9]}), "y", "p").round(2)
       Threshold  Recall  Precision
    0        inf     0.0       1.00
    1        0.9     0.5       1.00
    2        0.6     1.0       0.67
    3        0.1     1.0       0.50
    """
    study = read_call("pr_curve", ["ranking"], data, target_col, prediction_cols, type, options)
    return to_frame(study, tabulate_classes(study.cases, _pr_points, prevalence))


def _pr_points(tallies: Tallies) -> Table:
    curve = tallies.ranking().curve()
    table: Table = {GROUP: curve.group, "Threshold": curve.threshold}
    with np.errstate(invalid="ignore"):
        for prefix, counts in (("", curve.counts), ("d_", curve.d_counts)):
            if counts is not None:
                precision = counts.tp / counts.called_positive
                precision[curve.bounds[:-1]] = 1
                table |= {f"{prefix}Recall": counts.tp / counts.positives, f"{prefix}Precision": precision}
    return table
