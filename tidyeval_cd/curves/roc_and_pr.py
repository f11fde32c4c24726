"""The ROC and precision-recall curves."""

from dataclasses import replace
from typing import Any, Unpack

from tidyeval_cd.checks import check_flag
from tidyeval_cd.curves.bands import banded_frame, pr_band, roc_band
from tidyeval_cd.curves.by_class import tabulate_classes
from tidyeval_cd.curves.points import mean_pr_points, mean_roc_points
from tidyeval_cd.design.arguments import Name, PrCurveOptions, PredictionCols, RocCurveOptions
from tidyeval_cd.design.design import Design
from tidyeval_cd.design.signatures import takes_options
from tidyeval_cd.inference.settings import InferenceSettings
from tidyeval_cd.inputs.purpose import Purpose
from tidyeval_cd.inputs.study import Part
from tidyeval_cd.names import TaskName
from tidyeval_cd.results.opening import open_study
from tidyeval_cd.table import Table
from tidyeval_cd.tallies.tallies import Tallies

ROC_CURVE, PR_CURVE = Purpose("roc_curve", ("ranking",)), Purpose("pr_curve", ("ranking",))


@takes_options
def roc_curve(
    data: Any,
    target_col: Name | None = None,
    prediction_cols: PredictionCols | None = None,
    type: TaskName | None = None,
    *,
    intervals: bool = False,
    **options: Unpack[RocCurveOptions],
) -> Any:
    """Give the ROC curve of each group, and of each class against the rest if multinomial.

    The predictions may be any scores that are higher for the positive class. Repeats are averaged into one curve.

    Parameters
    ----------
    intervals
        Adds ``Lower`` and ``Upper``: the confidence interval for the sensitivity at each row's specificity.

    Returns
    -------
    frame
        The group columns, ``Class`` if multinomial, ``Threshold``, ``Sensitivity`` and ``Specificity``; with
        `difficulty_col` also ``d_Sensitivity`` and ``d_Specificity``. Each curve runs from an infinite threshold
        down through every distinct score, or past 100 classes through those at which it turns. The trapezoid areas
        under them are AUC and d_AUC.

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
    purpose = replace(ROC_CURVE, needs_units=check_flag("intervals", intervals))
    study = open_study(data, Design.of(target_col, prediction_cols, type, options), purpose)

    def tabulate(tallies: Tallies, part: Part) -> Table:
        table = mean_roc_points(tallies, part)
        return roc_band(table, tallies, part, InferenceSettings.of(options)) if intervals else table

    return banded_frame(study, tabulate_classes(study, tabulate))


@takes_options
def pr_curve(
    data: Any,
    target_col: Name | None = None,
    prediction_cols: PredictionCols | None = None,
    type: TaskName | None = None,
    *,
    intervals: bool = False,
    **options: Unpack[PrCurveOptions],
) -> Any:
    """Give the precision-recall curve of each group, and of each class against the rest if multinomial.

    The predictions may be any scores that are higher for the positive class. Repeats are averaged into one curve.

    Parameters
    ----------
    intervals
        Adds ``Lower`` and ``Upper``: the confidence interval for the precision at each row's recall.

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
    purpose = replace(PR_CURVE, needs_units=check_flag("intervals", intervals))
    study = open_study(data, Design.of(target_col, prediction_cols, type, options), purpose)

    def tabulate(tallies: Tallies, part: Part) -> Table:
        table, is_restated = mean_pr_points(tallies, part), options["prevalence"] is not None
        return pr_band(table, tallies, part, InferenceSettings.of(options), is_restated) if intervals else table

    return banded_frame(study, tabulate_classes(study, tabulate, options["prevalence"]))
