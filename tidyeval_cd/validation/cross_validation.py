"""From raw data and models to a comparison."""

from typing import Any, Literal, Unpack

from tidyeval_cd.cases import Task
from tidyeval_cd.evaluation.nested import NestedChoice
from tidyeval_cd.inputs.request import Name, Names, Options
from tidyeval_cd.table import Table
from tidyeval_cd.validation.estimators import read_models
from tidyeval_cd.validation.folds import fold_columns, make_folds
from tidyeval_cd.validation.running import Run, Settings, fit_all
from tidyeval_cd.validation.sample import read_sample
from tidyeval_cd.validation.tables import RESULTS, Outcome, check_layout


def cross_validate(
    data: Any,
    target_col: Name,
    models: Any,
    feature_cols: Names | None = None,
    *,
    type: Task | None = None,
    folds: Any = 5,
    repeats: int = 1,
    train_metrics: bool = True,
    weighted_fit: bool = True,
    nested: NestedChoice = True,
    on_error: Literal["warn", "raise"] = "warn",
    random_state: int | None = 0,
    n_jobs: int | None = None,
    progress: bool = True,
    **options: Unpack[Options],
) -> Any:
    """Fit each model on the same folds, and score what it predicts for the rows it has not seen.

    The folds of a repeat are scored together, and the repeats are then averaged.

    Parameters
    ----------
    data
        A pandas or polars frame or a pyarrow table. Models get a polars frame if it is one, and else a pandas frame.
    target_col
        The classes or values to predict.
    models
        Names and scikit-learn estimators, pipelines or searches, or just one. Each fold fits a fresh copy, so
        whatever preprocessing, resampling and tuning it holds sees the training rows only.
    feature_cols
        The columns that the models get. By default all but those named in another argument, and those that
        `case_difficulty` adds. The target, ID, cluster, fold, weight and difficulty columns are refused.
    type
        As in `evaluate`. By default it follows from the models and the number of classes.
    folds
        A number of stratified folds; a share between 0 and 1 to hold out; a scikit-learn splitter; pairs of
        training and test positions; or the name of a fold column, or a list with one for each repeat. With
        `id_col` or `cluster_col` no participant is split, and folds of your own that would do so are refused.
    repeats
        How many times to draw the folds anew.
    train_metrics
        Also score each fit on its own training rows, in ``Results``.
    weighted_fit
        Let `weight_col` count in training too: as ``sample_weight`` or, for a model without it, as repeated rows.
    nested
        Whether to add the nested tables, or a list of those to add.
    on_error
        ``"warn"`` leaves a model that fails in any fold without scores. ``"raise"`` stops at the first failure.
    random_state
        Seeds the folds, and every estimator and splitter whose own `random_state` is unset.
    n_jobs
        The number of joblib workers, -1 for one on each core. By default as ``joblib.parallel_config`` says, or one.
    progress
        Show a progress bar on standard error once a run has taken two seconds.
    **options
        Those of `evaluate`. `by` scores groups apart, while the models are trained on all of them.

    Returns
    -------
    frame
        The result of `evaluate`, with a row for each ``Model``. ``Predictions`` has each tested row in each repeat,
        with its ``Row``, ``Repeat`` and ``Fold``. ``Results`` has each fold's scores on the training and the test
        ``Set``, its ``Fit Time`` in seconds, the ``Parameters`` that a search chose, and any ``Error``.

    Raises
    ------
    InputError
        Before any model is fitted, if the data or an argument cannot be used.
    FitError
        If every model failed in some fold.

    Warns
    -----
    FitWarning
        If some models failed, a fold's training rows lack a class, or ranking metrics pool folds most of which hold
        a single class.

    Examples
    --------
    >>> import tidyeval_cd as te
    >>> from sklearn.linear_model import LogisticRegression
    >>> from sklearn.neighbors import KNeighborsClassifier
    >>> models = {"lr": LogisticRegression(), "knn": KNeighborsClassifier()}
    >>> result = te.cross_validate(te.datasets.simulated("b", 100), "label", models, metrics=["Accuracy", "AUC"])
    >>> result[["Model", "N", "Accuracy", "Results"]]
      Model    N  Accuracy    Results
    0   knn  200     0.985  <Results>
    1    lr  200     0.920  <Results>
    """
    settings = Settings.of(train_metrics, weighted_fit, on_error, random_state, n_jobs, progress)
    estimators = read_models(models)
    sample = read_sample(data, target_col, estimators, feature_cols, fold_columns(folds), type, options)
    tables = check_layout(sample, nested)
    splits = make_folds(sample, folds, repeats, settings.seed)
    runs = [Run(name, splits, settings.train_metrics and RESULTS in tables) for name in estimators]
    fit_all(sample, estimators, runs, settings)
    outcome = Outcome(sample, runs)
    details: Table = {name: outcome.nested(name) for name in tables}
    return outcome.frame(outcome.keys(), outcome.test_scores(), outcome.is_fitted(), details)
