"""The main call."""

from typing import Any, Literal

from tidyeval_cd.cases import Task
from tidyeval_cd.evaluation.nested import NestedChoice, nested_columns, requested_tables
from tidyeval_cd.evaluation.scores import score
from tidyeval_cd.frames.lazy import engine_of
from tidyeval_cd.inputs.request import ModelCols, Name, Names, PredictionCols, Request
from tidyeval_cd.inputs.study import prepare
from tidyeval_cd.metrics.selection import MetricChoice


def evaluate(
    data: Any,
    target_col: Name,
    prediction_cols: PredictionCols | None = None,
    type: Task | None = None,
    *,
    by: Names | None = None,
    model_cols: ModelCols | None = None,
    id_col: Name | None = None,
    id_method: Literal["mean", "majority"] = "mean",
    cluster_col: Name | None = None,
    difficulty_col: Names | None = None,
    difficulty_power: float = 1.0,
    weight_col: Name | None = None,
    positive: Any = None,
    cutoff: float = 0.5,
    apply_softmax: bool = False,
    auc_thresholds: int | None = None,
    metrics: MetricChoice = None,
    nested: NestedChoice = True,
    missing: Literal["raise", "drop"] = "raise",
) -> Any:
    """Score predictions against targets, for each group.

    Parameters
    ----------
    data
        A pandas or polars frame, grouped or not, or a pyarrow table. It is never changed. A polars LazyFrame, a
        DuckDB relation, a Dask frame or a PySpark frame is scored without being collected.
    target_col
        The true classes or values.
    prediction_cols
        One column of predicted values, predicted classes or probabilities of the positive class; or a column of
        probabilities for each class, matched by name (``cat``, ``p_cat``) or given as ``{class: column}``.
    type
        ``"binomial"``, ``"multinomial"`` or ``"gaussian"``. It may be left out where only one fits.
    by
        Columns whose values define the groups, such as the model or the site.
    model_cols
        In place of `prediction_cols`, where each model has its own columns: a list, or ``{model: columns}``.
        Adds the group ``Model``.
    id_col
        Makes one case of all the rows of an ID, within each group.
    id_method
        ``"mean"`` averages an ID's predictions; ``"majority"`` counts its rows' votes.
    cluster_col
        Scores rows singly, but keeps those of a participant together in intervals.
    difficulty_col
        Case difficulties from 0 to 1, which add the ``d_`` metrics. Several columns add the group
        ``Difficulty Measure``.
    difficulty_power
        A right answer weighs ``d ** power`` and a wrong one ``(1 - d) ** power``.
    weight_col
        How many times each case counts.
    positive
        The label of the positive class. It may be left out for 0/1, -1/1, false/true, no/yes and
        negative/positive, or if the prediction column is named for a class.
    cutoff
        The probability from which a case is called positive.
    apply_softmax
        Turns a column of raw scores for each class into probabilities first.
    auc_thresholds
        Takes ROC areas on a grid of this many thresholds. Kwon et al. use 100. By default they are exact.
    metrics
        ``"all"``, a list of names and `Metric` objects, or switches over the defaults such as ``{"AUC": False}``.
    nested
        Whether to add the nested tables, or a list of those to add. `unnest` opens them.
    missing
        ``"drop"`` leaves out rows that lack a needed value, and counts them in the Process table.

    Returns
    -------
    frame
        In the library of `data`, with one row per group, sorted: the group columns, ``N``, the metrics and the
        nested tables. For a lazy frame it is a pandas frame (polars for a LazyFrame) without Predictions.

    Raises
    ------
    TidyEvalError
        If the input is ambiguous, incomplete or out of range.

    Warns
    -----
    UndefinedMetricWarning
        Once, if any metric is undefined in any group. Those values are missing.

    Examples
    --------
    >>> import tidyeval_cd as te
    >>> musicians = te.datasets.predicted_musicians()
    >>> result = te.evaluate(musicians, "Target", ["A", "B", "C", "D"], by="Classifier", id_col="ID")
    >>> result[["Classifier", "N", "Predictions"]]
              Classifier   N    Predictions
    0          e1071_svm  60  <Predictions>
    1      nnet_multinom  60  <Predictions>
    2       randomForest  60  <Predictions>
    """
    request = Request(
        target_col,
        prediction_cols,
        type,
        by=by,
        model_cols=model_cols,
        id_col=id_col,
        id_method=id_method,
        cluster_col=cluster_col,
        difficulty_col=difficulty_col,
        difficulty_power=difficulty_power,
        weight_col=weight_col,
        positive=positive,
        cutoff=cutoff,
        apply_softmax=apply_softmax,
        auc_thresholds=auc_thresholds,
        metrics=metrics,
        missing=missing,
    )
    tables = requested_tables(nested)
    if engine_of(data):
        from tidyeval_cd.engines.evaluate import evaluate_lazily

        return evaluate_lazily(data, request, tables)
    study = prepare(data, request, with_spread=tables is None or "Predictions" in tables)
    details = nested_columns(study, tables)
    return study.frame(score(study) | details)
