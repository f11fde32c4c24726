"""Fitting on one frame and scoring another."""

from typing import Any, Unpack

import numpy as np

from tidyeval_cd.cross_validation.dataset import Dataset, read_dataset
from tidyeval_cd.cross_validation.folds import Fold
from tidyeval_cd.cross_validation.models import ModelInputs, role_columns
from tidyeval_cd.cross_validation.result import FitCall
from tidyeval_cd.design.arguments import FeatureCols, Name, TrainingOptions
from tidyeval_cd.design.signatures import takes_options
from tidyeval_cd.errors import InputError, InputTypeError, listing
from tidyeval_cd.evaluation.nested import NestedChoice
from tidyeval_cd.frames.user_frame import UserFrame, as_names
from tidyeval_cd.names import TaskName
from tidyeval_cd.table import Coded


@takes_options
def validate(
    train_data: Any,
    test_data: Any,
    target_col: Any = None,
    models: Any = None,
    feature_cols: FeatureCols = None,
    *,
    type: TaskName | None = None,
    train_metrics: bool = True,
    keep_models: bool = True,
    nested: NestedChoice = True,
    **options: Unpack[TrainingOptions],
) -> Any:
    """Fit each model on one frame, and score what it predicts for another.

    Parameters
    ----------
    train_data, test_data
        Frames of one library. Both need each column that the call uses, except that `by` columns may be in
        `test_data` alone. With `id_col` or `cluster_col`, no participant may be in both.
    target_col, models, feature_cols, type, train_metrics, nested
        As in `cross_validate`. The default features are those of `train_data`.
    keep_models
        Whether to add ``Fitted Models``, from which `fitted_models` takes them.
    by
        Scores groups of `test_data` apart.
    random_state
        Seeds every estimator and splitter whose own `random_state` is unset.

    Returns
    -------
    frame
        The result of `cross_validate` for one fold. ``Row`` is the position in `test_data`.

    Examples
    --------
    >>> import tidyeval_cd as te
    >>> scores = te.datasets.participant_scores()
    >>> train, test = scores[scores["participant"] <= 7], scores[scores["participant"] > 7]
    >>> result = te.validate(train, test, ["score ~ session + diagnosis"], cluster_col="participant")
    >>> result[["Model", "N", "Coefficients"]]
                             Model  N            Coefficients
    0  score ~ session + diagnosis  9  <Coefficients: 3 rows>
    >>> te.fitted_models(result)
    {'score ~ session + diagnosis': [<FittedFormula: score ~ session + diagnosis>]}
    """
    call = FitCall.of(target_col, models, type, options)
    train, test = UserFrame(train_data, "train_data"), UserFrame(test_data, "test_data")
    data = _stacked(test, train, _needed(call, train, test, feature_cols), as_names("by", call.design.by))
    try:
        dataset = read_dataset(data, call.design, call.models, feature_cols, [])
        is_tested = dataset.cases.rows() < test.n_rows
        fold = _the_fold(dataset, is_tested)
        is_shown = np.bincount(dataset.cases.group_codes()[is_tested], minlength=dataset.cases.n_groups) > 0
        return call.result(dataset, lambda: {None: [fold]}, nested, train_metrics, keep_models, is_shown)
    except InputError as error:
        if "counting from 0" in str(error):
            error.args = (
                error.args[0] + f" The rows of test_data come first, and train_data from {test.n_rows:,} on.",
            )
        raise


def _needed(call: FitCall, train: UserFrame, test: UserFrame, feature_cols: Any) -> list[Name]:
    """The columns that the call uses, which must be alike in the two frames."""
    if train.library is not test.library:
        raise InputTypeError("train_data and test_data must be frames of one library. Convert one of them.")
    for argument, source in (("train_data", train), ("test_data", test)):
        if source.grouped_by or not source.n_rows:
            raise InputError(
                f"{argument} " + ("is grouped. Pass the groups as by." if source.n_rows else "has no rows.")
            )
    target, keys = train.column(call.design.target_col, "target_col").name, as_names("by", call.design.by)
    roles = role_columns(call.design)
    inputs = ModelInputs.of(train, call.models, feature_cols, target, roles, keys)
    # A vector's entries are named after it.
    used = {name if name in train.name_counts else name.rpartition("_")[0] for name in inputs.columns}
    used |= {target, *roles}
    for name, argument in roles.items():
        train.column(name, argument)
    if lacking := [name for name in train.names if name in used and name not in test.name_counts]:
        raise InputError(f"test_data lacks {listing(lacking)}, which train_data has and the call uses.")
    names = [name for name in train.names if name in used or name in keys]
    for name in (name for name in names if name in test.name_counts):
        kinds = [source.library.kind(source.column(name, "data").native) for source in (train, test)]
        if len({"number" if kind in ("integer", "float") else kind for kind in kinds}) > 1:
            raise InputError(f"Column {name!r} is of the kind {kinds[0]} in train_data, but {kinds[1]} in test_data.")
    return names


def _stacked(test: UserFrame, train: UserFrame, names: list[Name], keys: list[Name]) -> Any:
    """The rows of both, those for testing first. Training rows that lack a `by` column have it missing."""
    library, keys = test.library, [test.column(name, "by").name for name in keys]
    frames = library.select(test.frame, list(dict.fromkeys([*names, *keys]))), library.select(train.frame, names)
    return library.stacked(*frames)


def _the_fold(dataset: Dataset, is_tested: Any) -> Fold:
    if is_tested.all() or not is_tested.any():
        raise InputError(
            f"No row of {'train' if is_tested.any() else 'test'}_data is complete and has a weight above 0."
        )
    part = dataset.study.parts[0]
    for name, codes, levels in [
        (part.design.cluster_col, part.cases.cluster, part.clusters),
        (part.design.id_col, part.cases.identity, part.identities),
    ]:
        if codes is not None and (shared := np.intersect1d(codes[is_tested], codes[~is_tested])).size:
            shown = dataset.study.library.values(Coded(shared[:5], levels))
            raise InputError(
                f"Both frames have {name!r} = {listing(shown, total=shared.size)}, so a model would be tested on "
                "participants it has seen. Split the data with partition, or give different people different IDs."
            )
    return Fold(0, 1, np.flatnonzero(is_tested))
