"""What chance and constant predictions score."""

from dataclasses import replace
from typing import Any, Unpack

import numpy as np

from tidyeval_cd.arrays.compiled import Array
from tidyeval_cd.arrays.grouping import Grouping
from tidyeval_cd.cases import Task
from tidyeval_cd.decisions.chance import TRAINING_ROWS, Scored, as_copies, constant_runs, random_runs
from tidyeval_cd.decisions.targets import read_targets
from tidyeval_cd.decisions.thresholds import refuse_metrics_named
from tidyeval_cd.decisions.training import Training
from tidyeval_cd.errors import InputError
from tidyeval_cd.evaluation.scores import as_counts
from tidyeval_cd.evaluation.summary import MEASURES, describe
from tidyeval_cd.frames.source import Source
from tidyeval_cd.inputs.request import Name, Options, PredictionCols, Request
from tidyeval_cd.inputs.study import MODEL, Study, prepare
from tidyeval_cd.limits import check_cells
from tidyeval_cd.metrics.undefined import warn_undefined
from tidyeval_cd.options import check_flag, check_integer
from tidyeval_cd.table import Coded, Nested, Table, take
from tidyeval_cd.tallies import Tallies

RANDOM_EVALUATIONS = "Random Evaluations"
_OVER_CLASSES = ["Max", "Min", "NAs", "INFs"]


def baseline(
    data: Any,
    target_col: Name,
    prediction_cols: PredictionCols | None = None,
    type: Task | None = None,
    *,
    n: int = 100,
    train_data: Any = None,
    random_state: int | None = 0,
    nested: bool = True,
    **options: Unpack[Options],
) -> Any:
    """Score random and constant predictions, to show what a model has to beat.

    For classification, each run gives every case random probabilities. For regression, each run predicts the mean
    target of a random subset of the training cases.

    Parameters
    ----------
    data, target_col, type, **options
        As in `evaluate`.
    prediction_cols
        Not needed. If this or `model_cols` is given, the baseline has the very cases, classes and metrics that
        `evaluate` would.
    n
        The number of random runs.
    train_data
        For regression, the frame to take mean targets from; by default `data`. It is split by those group columns
        that it has, and uses the ID and weight columns if it has them.
    random_state
        The seed.
    nested
        Whether to add the nested tables.

    Returns
    -------
    frame
        The group columns, ``Measure``, ``N`` and the metrics. Mean, Median, SD, IQR, Max, Min, NAs and INFs describe
        the runs; ``All_<class>`` always predicts that class, ``Class Shares`` gives each class its share of the group
        as its probability, and ``All_rows`` predicts the mean of all training cases. The runs themselves are nested
        in ``Random Evaluations``. Multinomial adds CL_Max, CL_Min, CL_NAs and CL_INFs, over the single classes, and
        nested ``Class Level Results``.

    Examples
    --------
    >>> import pandas as pd
    >>> import tidyeval_cd as te
    >>> data = pd.DataFrame({"ill": ["no"] * 90 + ["yes"] * 10})
    >>> te.baseline(data, "ill", metrics=["Accuracy", "F1"], nested=False).iloc[[0, 8, 9]].round(1)
       Measure    N  Accuracy   F1
    0     Mean  100       0.5  0.2
    8   All_no  100       0.9  0.0
    9  All_yes  100       0.1  0.2
    """
    n, nested = check_integer("n", n, 1, 1_000_000), check_flag("nested", nested)
    seed = None if random_state is None else check_integer("random_state", random_state, 0)
    if prediction_cols is None and options.get("model_cols") is None:
        study = read_targets(Source(data), target_col, type, options)
    else:
        study = _first_model(prepare(data, Request.of(target_col, prediction_cols, type, options)))
    names = [measure.name for measure in study.measures]
    refuse_metrics_named(["Measure", "N", "Run", "Class", TRAINING_ROWS], names)
    study.refuse_keys_named(["Measure", "Run", *["Class"] * (study.parts[0].task == "multinomial")])
    n_classes = len(study.parts[0].classes)
    n_cells = (n + n_classes) * study.n_groups * len(names) * max(n_classes, 1)
    check_cells(n_cells, "The metrics of every run", "Lower `n`, or use fewer groups or metrics.")
    cases = replace(as_copies(study.cases), scores=(), spread=(), identity=None)
    if cases.task != "gaussian" and train_data is not None:
        raise InputError(f"train_data is for regression, but this is a {cases.task} problem. Leave it out.")
    training = None
    if cases.task == "gaussian":
        training = Training(cases, np.arange(cases.n_groups)) if train_data is None else _training(study, train_data)
    runs = random_runs(cases, study.measures, training, n, seed)
    constants = constant_runs(cases, study.measures, training)
    return _summary(study, runs, *constants, nested)


def _first_model(study: Study) -> Study:
    """Wide models share their cases, and so their baseline."""
    if study.request.model_cols is None:
        return study
    model = study.keys[MODEL]
    assert isinstance(model, Coded)
    keys = take({name: key for name, key in study.keys.items() if name != MODEL}, model.codes == 0)
    return replace(study, parts=study.parts[: len(study.parts) // len(model.levels)], keys=keys)


def _training(study: Study, train_data: Any) -> Training:
    source, request = Source(train_data, "train_data"), study.request
    if request.target_col not in source.names:
        raise InputError(f"train_data lacks the target column {request.target_col!r}.")
    source.grouped_by = {}
    options: dict[str, Any] = {"by": [name for name in study.keys if name in source.names], "missing": request.missing}
    options |= {
        name: getattr(request, name) for name in ("id_col", "weight_col") if getattr(request, name) in source.names
    }
    train = read_targets(source, request.target_col, "gaussian", options)
    return Training.matched(study, train, as_copies(train.cases))


def _describe_runs(values: Array, is_counted: Array | None = None) -> Array:
    """The `MEASURES` of each column of an array with a row per run."""
    columns = values.reshape(len(values), -1)
    n_columns = columns.shape[1]
    flat, column = columns.ravel().astype(float), np.tile(np.arange(n_columns, dtype=np.int32), len(values))
    if is_counted is not None:
        flat, column = flat[is_counted.ravel()], column[is_counted.ravel()]
    return describe(flat, Grouping.of(flat.size, column, n_columns)).reshape(len(MEASURES), *values.shape[1:])


def _summary(study: Study, runs: Scored, constant_names: list[str], constants: Scored, nested: bool) -> Any:
    n_groups, has_classes = study.n_groups, bool(runs.is_present.size)
    rows = [*MEASURES, *(f"CL_{name}" for name in _OVER_CLASSES if has_classes), *constant_names]
    columns = {}
    for name, values in runs.overall.items():
        over_classes = np.full((len(_OVER_CLASSES) * has_classes, n_groups), np.nan)
        if name in runs.by_class:
            pooled = (each.swapaxes(1, 2).reshape(-1, n_groups) for each in (runs.by_class[name], runs.is_present))
            over_classes = _describe_runs(*pooled)[[MEASURES.index(each) for each in _OVER_CLASSES]]
        columns[name] = np.vstack([_describe_runs(values), over_classes, constants.overall[name]])
    # Only where every run fails: constant predictions always leave a predictive value undefined.
    never = {name: np.fmax.reduce(values.astype(float)) for name, values in runs.overall.items()}
    warn_undefined(never, study.describe_group)
    group, row = np.divmod(np.arange(n_groups * len(rows)), len(rows))
    tallies = Tallies(study.parts[0])
    sizes = as_counts(tallies.grouping.n, bool(tallies.is_counted.all()))[group // len(study.parts)]
    table: Table = {"Measure": Coded(row, rows), "N": sizes}
    table |= {name: values.T.ravel() for name, values in columns.items()}
    if nested:
        table[RANDOM_EVALUATIONS] = Nested(row.size, lambda: _each_run(runs, row == 0))
        if has_classes:
            classes = list(study.parts[0].classes)
            table["Class Level Results"] = Nested(row.size, lambda: _each_class(runs, constants, classes))
    return study.frame(table, group)


def _each_run(runs: Scored, holds_runs: Array) -> tuple[Table, Array]:
    n_runs, n_groups = runs.is_present.shape[:2]
    table: Table = {"Run": np.tile(np.arange(n_runs) + 1, n_groups)}
    table |= {name: values.T.ravel() for name, values in runs.overall.items()}
    return table, np.append(0, np.cumsum(holds_runs * n_runs))


def _each_class(runs: Scored, constants: Scored, classes: list[Any]) -> tuple[Table, Array]:
    """For each row of the summary but the CL_ ones, that row's value in each class."""
    ever_present = np.repeat(runs.is_present.any(axis=0, keepdims=True), len(MEASURES), axis=0)
    skipped = (len(_OVER_CLASSES), *ever_present.shape[1:])
    is_shown = np.concatenate([ever_present, np.zeros(skipped, bool), constants.is_present]).swapaxes(0, 1)
    table: Table = {"Class": Coded(np.nonzero(is_shown)[2], classes)}
    for name, values in runs.by_class.items():
        stacked = np.concatenate([_describe_runs(values, runs.is_present), np.zeros(skipped), constants.by_class[name]])
        table[name] = stacked.swapaxes(0, 1)[is_shown]
    return table, np.append(0, np.cumsum(is_shown.sum(axis=2)))
