"""Finding the subgroups in which a model fails, or in which cases are hard."""

from dataclasses import replace
from typing import Any, Unpack

import numpy as np

from tidyeval_cd.checks import check_integer
from tidyeval_cd.design.arguments import Name, Names, PredictionCols, SliceOptions
from tidyeval_cd.design.design import Design
from tidyeval_cd.design.signatures import takes_options
from tidyeval_cd.errors import InputError, InputTypeError, option
from tidyeval_cd.frames.column import Column
from tidyeval_cd.frames.user_frame import as_names
from tidyeval_cd.inference.settings import InferenceSettings, estimable_measures
from tidyeval_cd.inputs.purpose import Purpose
from tidyeval_cd.inputs.selection import plain_name
from tidyeval_cd.inputs.study import Study
from tidyeval_cd.metrics.declaration import Metric
from tidyeval_cd.metrics.measures import Measure
from tidyeval_cd.names import DIFFICULTY, TaskName, is_predictions_column, names_difficulty
from tidyeval_cd.results.opening import open_study
from tidyeval_cd.subgroups.conditions import BinnedFeature
from tidyeval_cd.subgroups.headline import headline_measure
from tidyeval_cd.subgroups.slices import SliceSearch, slices_table
from tidyeval_cd.subgroups.source_rows import SourceRows

_PURPOSE = Purpose("find_slices", needs_units=True)
_OF_DIFFICULTY = Purpose("find_slices", tallies=(), needs_predictions=False, needs_units=True)
# It is scored on cases whose target is their difficulty.
_MEAN_DIFFICULTY = Metric(
    DIFFICULTY, lambda r: r.mean(lambda target, _: target), over="residuals", better="lower", limits=(0, 1)
)
_ROLES = ("target_col", "difficulty_col", "id_col", "case_col", "cluster_col", "weight_col", "fold_col", "repeat_col")


@takes_options
def find_slices(
    data: Any,
    target_col: Name | None = None,
    prediction_cols: PredictionCols | None = None,
    type: TaskName | None = None,
    *,
    feature_cols: Names | None = None,
    metric: str | Metric | None = None,
    max_depth: int = 2,
    min_size: int = 30,
    **options: Unpack[SliceOptions],
) -> Any:
    """Name the subgroups in which a model does worse than elsewhere, or in which cases are harder.

    A random half of the cases, or of the participants, suggests up to ten rules. Only those that hold in the other
    half are returned, with that half's estimates, so on pure noise the frame is nearly always empty.

    Parameters
    ----------
    feature_cols
        The numeric and categorical columns to make rules of. By default all that have no other role.
    metric
        One metric. By default the share of right answers, RMSE for regression, or AUC for raw scores.
        ``"Difficulty"`` finds where the mean of `difficulty_col` is high, and needs no predictions.
    max_depth
        The most conditions in a rule, from 1 to 4.
    min_size
        About the fewest independent cases in a slice.
    level
        The confidence level. A slice is returned if its adjusted P is below 1 minus this.

    Returns
    -------
    frame
        Each group's slices, worst first: the group columns, ``Slice``, ``Metric``, ``N`` (all its cases), ``N Tested``
        (those in the testing half), and from that half ``Estimate``, ``Rest`` (the metric outside the slice), the
        estimate's ``Lower`` and ``Upper``, and ``P Adjusted`` (Holm's over the group's rules, times the groups).

    Warns
    -----
    UndefinedMetricWarning
        Once, if any group is too small to search.

    Examples
    --------
    >>> import numpy as np
    >>> import pandas as pd
    >>> import tidyeval_cd as te
    >>> data = pd.DataFrame({"age": np.arange(1000) // 20 + 30, "site": [*"abcde"] * 200, "y": [0, 1] * 500})
    >>> data["called"] = data["y"].mask((data["age"] > 64) & (data["site"] == "b"), 1 - data["y"])
    >>> te.find_slices(data, "y", "called")[["Slice", "N", "Estimate", "Rest"]]
                          Slice   N  Estimate  Rest
    0  age > 64 and site == 'b'  60       0.0   1.0
    """
    max_depth, min_size = check_integer("max_depth", max_depth, 1, 4), check_integer("min_size", min_size, 2)
    if not isinstance(metric, str | Metric | None) or metric == "all":
        raise InputTypeError(f"metric must be one metric, by name or as a Metric, but is {metric!r}.")
    design = Design.of(target_col, prediction_cols, type, options)
    is_of_difficulty = isinstance(metric, str) and plain_name(metric) == plain_name(DIFFICULTY)
    if is_of_difficulty:
        study = open_study(data, design, _OF_DIFFICULTY)
    else:
        # A result's own metrics are not needed, and it may have lost their formulas.
        unnamed = None if target_col is not None or design.model_cols is not None else list[str]()
        study = open_study(data, design.changed(metrics=unnamed if metric is None else [metric]), _PURPOSE)
    source = SourceRows.of(study, data, options["source_data"], "the features")
    features = [BinnedFeature.of(column) for column in _feature_columns(study, source, feature_cols)]
    if is_of_difficulty:
        study, measure = with_difficulty_as_target(study)
    else:
        measure = headline_measure(study) if metric is None else estimable_measures(study)[0]
    search = SliceSearch(features, source.rows, max_depth, min_size)
    return study.frame(slices_table(study, measure, search, InferenceSettings.of(options)))


def with_difficulty_as_target(study: Study) -> tuple[Study, Measure]:
    """The study in which to search for hard cases, and the measure that is their mean difficulty."""
    parts = []
    for part in study.parts:
        if (difficulty := part.cases.difficulty) is None:
            raise InputError(
                f"metric={DIFFICULTY!r} needs " + option("difficulty_col") + ", a column of values from 0 to 1."
            )
        bare = part.cases.without_scores().with_difficulty(None)
        plain = replace(bare, form="values", predicted=None, classes=(), positive=None, fold=None)
        parts.append(replace(part, cases=replace(plain, target=difficulty, scores=(np.zeros(len(bare)),))))
    return replace(study, parts=parts), Measure(_MEAN_DIFFICULTY)


def _feature_columns(study: Study, source: SourceRows, feature_cols: Names | None) -> list[Column]:
    frame = source.frame
    if feature_cols is not None:
        columns = [frame.column(name, "feature_cols") for name in as_names("feature_cols", feature_cols)]
        for column in columns:
            source.require_constant(column)
    else:
        taken = {*study.keys, *(getattr(part.design, role) for part in study.parts for role in _ROLES)}
        taken |= {name for part in study.parts for name in part.design.prediction_cols or ()}
        free = [
            name
            for name, kind in frame.kinds().items()
            if kind != "nested" and name not in taken and not is_predictions_column(name) and not names_difficulty(name)
        ]
        columns = [frame.column(name, "feature_cols") for name in free]
        columns = [column for column in columns if not source.varies_within_id(column)]
    if not columns:
        raise InputError("There is no feature to make rules of. Add the columns, and name them in feature_cols.")
    return columns
