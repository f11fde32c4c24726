"""Training and test scores by the amount of training data."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from numbers import Integral, Real
from typing import Any, Unpack

import numpy as np

from tidyeval_cd.arrays.compiled import Array
from tidyeval_cd.checks import check_flag, check_integer, check_number
from tidyeval_cd.cross_validation.dataset import read_dataset
from tidyeval_cd.cross_validation.folds import Fold, fold_columns, make_folds
from tidyeval_cd.cross_validation.joint_folds import joint_folds, repeats_of_few_folds
from tidyeval_cd.cross_validation.models import read_models
from tidyeval_cd.cross_validation.outcome import SETS, Outcome, check_layout, will_rank
from tidyeval_cd.cross_validation.run import Run
from tidyeval_cd.cross_validation.running import fit_all
from tidyeval_cd.design.arguments import FeatureCols, FitOptions
from tidyeval_cd.design.design import Design
from tidyeval_cd.design.signatures import takes_options
from tidyeval_cd.errors import InputError
from tidyeval_cd.inputs.scores import score_groups
from tidyeval_cd.learning.folds import FoldUnits
from tidyeval_cd.limits import check_cells
from tidyeval_cd.metrics.undefined import warn_undefined
from tidyeval_cd.names import RESULTS, N, TaskName
from tidyeval_cd.table import GROUP, Coded, Nested, Table, as_counts, by_group


@takes_options
def learning_curve(
    data: Any,
    target_col: Any = None,
    models: Any = None,
    feature_cols: FeatureCols = None,
    *,
    train_sizes: Sequence[float] = (0.1, 0.25, 0.5, 0.75, 1.0),
    type: TaskName | None = None,
    nested: bool = False,
    **options: Unpack[FitOptions],
) -> Any:
    """Cross-validate each model on growing parts of the training rows, and on the same test rows.

    A part is random and stratified, holds the smaller ones, and is the same for all models.

    Parameters
    ----------
    train_sizes
        Shares of each fold's training data, written as floats up to 1.0, or whole numbers. They count
        participants if there is an `id_col` or `cluster_col`, and otherwise rows. Among shares, 1 means all.
    nested
        Add ``Results``, the folds behind each row.
    data, target_col, models, feature_cols, type
        As in `cross_validate`.

    Returns
    -------
    frame
        ``Model``, ``Training Size`` (its mean over the folds, rounded), ``Set`` (``"train"`` or ``"test"``), ``N``
        and the metrics. Test scores are those of `cross_validate`; training scores are means over the folds.

    Examples
    --------
    >>> import tidyeval_cd as te
    >>> from sklearn.tree import DecisionTreeClassifier
    >>> moons, models = te.datasets.simulated("b", 100), {"tree": DecisionTreeClassifier()}
    >>> te.learning_curve(moons, "label", models, train_sizes=[20, 1.0], metrics=["Accuracy"])
      Model  Training Size    Set    N  Accuracy
    0  tree             20  train   20     1.000
    1  tree             20   test  200     0...
    2  tree            160  train  160     1.000
    3  tree            160   test  200     0.9...
    """
    target_col, estimators = read_models(target_col, models)
    design = Design.of(target_col, None, type, options)
    dataset = read_dataset(data, design, estimators, feature_cols, fold_columns(options["folds"]))
    tables = check_layout(dataset, next(iter(estimators)), [RESULTS] if check_flag("nested", nested) else False)
    folds, ranks = make_folds(dataset, options), will_rank(dataset, tables)
    joint = joint_folds(dataset, folds, options["random_state"]) if ranks else []
    by_size = _shrunk(folds, joint, dataset.fold_units(), train_sizes, options["random_state"])
    few = repeats_of_few_folds(folds, joint, len(dataset))
    runs = [
        Run(name, sized[: len(folds)], True, size, sized[len(folds) :], few)
        for name in estimators
        for size, sized in by_size.items()
    ]
    fit_all(dataset, estimators, runs, options)

    outcome = Outcome(dataset, runs, ranks)
    study, test = outcome.by_case, score_groups(outcome.by_case)
    values = np.stack([outcome.train_scores(), list(test.values())], axis=-1).reshape(len(test), -1)
    scores, (group, side) = dict(zip(test, values, strict=True)), np.divmod(np.arange(2 * study.n_groups), 2)
    sizes = np.array([run.size for run in runs])[np.unravel_index(group, outcome.shape)[1]]
    warn_undefined(
        {name: np.where(scores[N] > 0, column, 0) for name, column in scores.items()},
        lambda row: f"{study.describe_group(group[row])}, Training Size={sizes[row]}, Set={SETS[side[row]]!r}",
        outcome.why_undefined,
    )
    table: Table = {GROUP: group, "Training Size": sizes, "Set": Coded(side, SETS), **scores, N: as_counts(scores[N])}
    return study.frame(
        table | {name: Nested(group.size, lambda: _results_by_set(outcome, group.size)) for name in tables}
    )


def _results_by_set(outcome: Outcome, n_cells: int) -> Table:
    table = outcome.results()
    side = table.pop("Set").codes
    return by_group(table | {GROUP: 2 * table[GROUP] + side}, n_cells)


def _shrunk(
    folds: list[Fold], joint: list[Fold], units: FoldUnits, train_sizes: Any, seed: int
) -> dict[int, list[Fold]]:
    """The folds and then the joint folds at each training size, rising."""
    wanted = list(train_sizes) if isinstance(train_sizes, Iterable) else [train_sizes]
    if not wanted:
        raise InputError("train_sizes is empty. Pass shares such as [0.25, 0.5, 1.0], or whole numbers.")
    if any(isinstance(size, Real) and 0 < float(size) < 1 for size in wanted):
        wanted = [1.0 if isinstance(size, Integral) and size == 1 else size for size in wanted]
    n_rows, n_plain, folds = units.of_row.size, len(folds), folds + joint
    check_cells(len(wanted) * len(folds) * n_rows, "The training sets", "Use fewer folds or sizes.")
    trains = [fold.training_rows(n_rows) for fold in folds]
    places = [
        _joining_order(units, train, np.random.default_rng([seed, number])) for number, train in enumerate(trains)
    ]
    available = np.array([place.max() + 1 for place in places[:n_plain]])
    by_size = {}
    for counts in sorted((_counts(size, available, units.noun) for size in wanted), key=sum):
        by_size[round(counts.mean())] = [
            replace(fold, train=train[place < count])
            for fold, train, place, count in zip(
                folds, trains, places, [*counts, *[counts.max()] * len(joint)], strict=True
            )
        ]
    return by_size


def _counts(size: Any, available: Array, noun: str) -> Array:
    if isinstance(size, Integral):
        count = check_integer("Each whole number in train_sizes", size, 2)
        if count > available.min():
            raise InputError(f"train_sizes asks for {count:,} {noun}, but a fold has {available.min():,} to train on.")
        return np.full(available.size, count)
    share = check_number("Each share in train_sizes", size, 0, 1)
    if not share:
        raise InputError("train_sizes has the share 0, which leaves nothing to train on.")
    return np.minimum(np.maximum(np.rint(share * available), 2), available).astype(int)


def _joining_order(units: FoldUnits, train: Array, random: np.random.Generator) -> Array:
    """For each training row, how many units join the training set before its own.

    One of each class comes first, and from there on the classes keep their proportions.
    """
    members = units.shuffled(np.bincount(units.of_row[train], minlength=len(units)) > 0, random)
    sizes = np.bincount(units.strata[members])
    rank = np.arange(members.size) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    due = np.where(rank == 0, 0, (rank + 0.5) / np.repeat(sizes, sizes))
    place = np.empty(units.strata.size, np.int32)
    place[members[np.argsort(due, kind="stable")]] = np.arange(members.size)
    return place[units.of_row[train]]
