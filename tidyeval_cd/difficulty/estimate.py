"""`case_difficulty`: from a frame to the same frame with a difficulty for each case."""

from collections.abc import Sequence
from dataclasses import replace
from importlib import import_module
from typing import Any, Unpack

import numpy as np

from tidyeval_cd.checks import check_choice, check_flag, check_integer
from tidyeval_cd.design.signatures import takes_options
from tidyeval_cd.difficulty.choices import NETWORK_METHODS, DifficultyMethodOptions, check_methods, resolve_choices
from tidyeval_cd.difficulty.columns import require_free, with_columns
from tidyeval_cd.difficulty.holdout import Holdouts
from tidyeval_cd.difficulty.reading import MANY_CLASSES, FrameReader, count_folds
from tidyeval_cd.errors import InputError, LimitError, MissingDependencyError, choice, listing, option
from tidyeval_cd.frames.user_frame import UserFrame, as_names
from tidyeval_cd.names import DIFFICULTY_METHODS
from tidyeval_cd.runtime.workers import Workers
from tidyeval_cd.tasks.choosing import CLASSIFICATION, REGRESSION, TASKS

_FOR_MANY_CLASSES = ("stacked_hardness", "kdn")
_FOLDS = 5
_TYPES = [name for name, task in TASKS.items() if task in CLASSIFICATION | REGRESSION]
_WITHOUT_TORCH = listing([name for name in DIFFICULTY_METHODS if name not in NETWORK_METHODS])


@takes_options
def case_difficulty(
    data: Any,
    target_col: Any,
    feature_cols: Any = None,
    *,
    type: str | None = None,
    method: str | Sequence[str] = "stacked_hardness",
    train_data: Any = None,
    id_col: Any = None,
    folds: int | str = _FOLDS,
    class_weight: str | None = "auto",
    device: str = "auto",
    progress: bool = True,
    memory_mb: int = 1024,
    scale: bool = True,
    preset: str = "fast",
    **options: Unpack[DifficultyMethodOptions],
) -> Any:
    """Estimate how hard each case is to predict, from 0 (easy) to 1 (hard).

    A case is only ever scored by models that have not seen it. The result is what `evaluate` takes
    as ``difficulty_col``.

    Parameters
    ----------
    data
        A pandas or polars frame or a pyarrow table, one row per case.
    target_col
        The column of class labels, of any type, or of measurements.
    feature_cols
        The columns to learn from: numbers, text, categories or times, with or without missing values.
        By default all but the target, the ID and earlier difficulty columns.
    type
        ``"gaussian"`` for regression; ``"binomial"``, ``"multinomial"`` and ``"ordinal"`` all mean classes. By default
        up to ten numbers are classes, and more than ten values with decimals are measurements.
    method
        One of these, or a list. The first three also serve regression, and the last three need torch.

        - ``"stacked_hardness"``: 1 minus the probability of the true class, from a fitted blend of three models.
        - ``"instance_hardness"``: the same from the plain mean of a pool of classifiers.
        - ``"kdn"``: the share of the nearest neighbours with another label.
        - ``"cdpu"``: how wrong and how spread the predictions of many networks are.
        - ``"cdmc"``: how wide a network must be to get the case right reliably.
        - ``"cddm"``: a second network's probability that a first one gets the case wrong.
    train_data
        A frame that the models learn from alone, with the features and the target. `data` is then only scored, and
        for CDdm it needs no target.
    id_col
        A column of participants, who are then held out whole. Each row still gets its own value.
    folds
        The number of stratified folds, or ``"loo"`` to leave out one case or participant at a time.
    class_weight
        ``"balanced"`` makes all classes count the same, None leaves them as they are, and ``"auto"``
        balances when the rarest class is under a fifth of the commonest, but for stacked hardness never.
    n_jobs
        The number of joblib workers. By default as ``joblib.parallel_config`` says, or up to four threads.
        Stacked and instance hardness use processes, and only when asked to.
    device
        ``"cpu"``, ``"cuda"``, ``"cuda:1"`` and so on, or ``"auto"`` for CUDA where there is one.
    progress
        Show a progress bar on standard error.
    memory_mb
        The working memory for training, beside the data and the libraries.
    scale
        Standardise numeric features.
    preset
        The defaults for the options below: ``"fast"``, or ``"paper"`` for the published settings. The
        paper also has ``class_weight=None``, and ``folds="loo"`` for CDmc and CDpu. An option that is given
        is used as it is, and not searched.

    Returns
    -------
    frame
        `data` in its own library and order, plus a column named after each method.

    Raises
    ------
    InputError
        If a feature is an identifier or free text, a class is too small to split, there are too few
        rows, or a result column already exists.
    MissingDependencyError
        If the method needs torch and it is not installed.

    References
    ----------
    Kwon et al. (2024), Scientific Reports, doi:10.1038/s41598-024-61284-z, for CDmc, CDdm and CDpu.

    Examples
    --------
    >>> import pandas as pd
    >>> cases = pd.DataFrame({"x": [0, 1, 2.5, 10, 11], "y": ["a", "a", "b", "b", "b"]})
    >>> case_difficulty(cases, "y", method="kdn", k=2, progress=False)
          x  y  kdn
    0   0.0  a  0.5
    1   1.0  a  0.5
    2   2.5  b  1.0
    3  10.0  b  0.0
    4  11.0  b  0.0
    """
    methods = check_methods(method)
    choices = resolve_choices(methods, preset, **options)
    feature_cols = None if feature_cols is None else as_names("feature_cols", feature_cols)
    asked_folds = _check_folds(folds)
    if class_weight is not None:
        class_weight = check_choice("class_weight", class_weight, ("auto", "balanced"))
    seed, n_jobs = np.random.SeedSequence(options["random_state"]), options["n_jobs"]
    memory = check_integer("memory_mb", memory_mb, 32) << 20

    task = None if type is None else TASKS[check_choice("type", type, _TYPES)]
    reader = FrameReader(target_col, feature_cols, id_col, task, class_weight, check_flag("scale", scale))

    source = _open(data, "data")
    require_free(source, methods)
    if train_data is None:
        training, (cases, new) = source, reader.read(source, None)
    else:
        _check_new_rows(source, data is train_data, target_col, methods, asked_folds)
        training = _open(train_data, "train_data")
        named = [name for name in (target_col, id_col, *(feature_cols or ())) if isinstance(name, str | int)]
        if lacking := [name for name in named if name not in training.names]:
            raise InputError(f"train_data lacks {listing(lacking)}. Its columns are {listing(training.names, 20)}.")
        cases, new = reader.read(training, source)
    if cases.values is not None and (unfit := [name for name in methods if name in NETWORK_METHODS]):
        raise InputError(
            option("method", unfit[0]) + f" is for classification, but {target_col!r} holds measurements. "
            f"For regression, use {_WITHOUT_TORCH}."
        )
    if cases.classes > MANY_CLASSES and (unfit := [name for name in methods if name not in _FOR_MANY_CLASSES]):
        raise LimitError(
            f"{target_col!r} has {cases.classes:,} classes, and the limit for "
            + option("method", unfit[0])
            + f" is {MANY_CLASSES}. Use {' or '.join(map(repr, _FOR_MANY_CLASSES))}, or merge rare classes."
        )
    fold_count = len(cases.fold_units)
    if methods != ["kdn"]:
        target = training.column(target_col, "target_col")
        fold_count = count_folds(cases, asked_folds if new is None else 1, target, id_col)
    workers = Workers(n_jobs, _find_device(device, methods), memory, check_flag("progress", progress))

    # Each method has a stream of its own, so its values do not depend on what else is asked for.
    streams = dict(zip(DIFFICULTY_METHODS, seed.spawn(len(DIFFICULTY_METHODS)), strict=True))
    columns = {}
    for name in methods:
        random = np.random.default_rng(streams[name])
        own = (
            replace(cases, features=cases.features.astype(np.float32, copy=False)) if name in NETWORK_METHODS else cases
        )
        if name == "stacked_hardness" and class_weight == "auto":
            # Balanced, it would no longer be a chance, and ignoring a rare class would do well on the hard cases.
            own = replace(own, weights=None)
        holdouts = Holdouts(own, fold_count, int(random.integers(1 << 62)), new)
        estimator = getattr(import_module(f"tidyeval_cd.difficulty.{name}"), name)
        columns[name] = estimator(holdouts, choices[name], workers, random).clip(0, 1)
    return with_columns(source, columns)


def _check_folds(folds: object) -> int | None:
    if isinstance(folds, str):
        if folds.casefold() != "loo":
            raise InputError(option("folds") + f' must be a whole number or "loo", but is {folds!r}.')
        return None
    return check_integer("folds", folds, 2)


def _check_new_rows(
    source: UserFrame, is_trained_on: bool, target_col: Any, methods: list[str], folds: int | None
) -> None:
    if is_trained_on:
        raise InputError("train_data is the data itself. Leave it out, so that each case is held out in turn.")
    if folds != _FOLDS:
        raise InputError(
            option("folds") + " has no effect with train_data, all of which is learned from. Leave it out."
        )
    # CDdm alone can do without the labels of the cases that it scores.
    if (needing := [name for name in methods if name != "cddm"]) and target_col not in source.names:
        raise InputError(
            f"The data lacks {target_col!r} (target_col), which {listing(needing)} "
            "needs. For cases without labels, pass " + choice("method", "cddm") + "."
        )


def _open(data: Any, argument: str) -> UserFrame:
    source = UserFrame(data, argument)
    if not source.n_rows:
        raise InputError("The data has no rows." if argument == "data" else f"{argument} has no rows.")
    if source.grouped_by:
        raise InputError(
            f"The frame is grouped by {listing(source.grouped_by)}, but difficulty is learned from all rows "
            "together. Pass the plain frame, or call case_difficulty on each group."
        )
    return source


def _find_device(device: object, methods: list[str]) -> str:
    needing = [name for name in methods if name in NETWORK_METHODS]
    if not needing:
        return "cpu"
    try:
        import_module("torch")
    except ModuleNotFoundError as error:
        raise MissingDependencyError(
            option("method", needing[0]) + " needs torch. Install it with `pip install torch`, or with "
            '`pip install ".[difficulty]"` in the folder of this package. The methods '
            f"{_WITHOUT_TORCH} work without it."
        ) from error
    return import_module("tidyeval_cd.learning.torch_state").resolve_device(device)
