"""Which rows each model is trained on and tested on."""

import warnings
from collections.abc import Iterable, Iterator, Mapping
from copy import copy
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.model_selection import PredefinedSplit

from tidyeval_cd.arrays.compiled import Array
from tidyeval_cd.checks import check_number
from tidyeval_cd.cross_validation.dataset import Dataset
from tidyeval_cd.errors import InputError, InputTypeError, listing, option
from tidyeval_cd.frames.user_frame import as_names
from tidyeval_cd.labels import label_text
from tidyeval_cd.learning.folds import FoldUnits
from tidyeval_cd.limits import check_cells
from tidyeval_cd.table import Coded

_FORMS = "a number of folds, a share to hold out, a splitter, (train, test) positions, or the names of fold columns"


@dataclass(frozen=True)
class Fold:
    """One split. `repeat` counts from 0; `train` is None where it is simply all the other rows, in order."""

    repeat: int
    label: Any
    test: Array
    train: Array | None = None
    # Whether its rows or participants were picked at random.
    is_drawn: bool = False

    def training_rows(self, n_rows: int) -> Array:
        if self.train is not None:
            return self.train
        is_trained = np.ones(n_rows, bool)
        is_trained[self.test] = False
        return np.flatnonzero(is_trained)


def fold_columns(folds: Any) -> list[Any]:
    """The columns that `folds` names, if it does."""
    is_named = isinstance(folds, list | tuple) and all(isinstance(name, str) for name in folds)
    return as_names("folds", folds) if is_named or isinstance(folds, str) else []


def folds_by_count(dataset: Dataset, options: Mapping[str, Any]) -> dict[int | None, list[Fold]]:
    """The folds under None or, where `folds` lists several numbers to compare, under each of those."""
    counts = fold_counts(options["folds"])
    if counts is None:
        return {None: make_folds(dataset, options)}
    return {count: make_folds(dataset, {**options, "folds": count}) for count in counts}


def fold_counts(folds: Any) -> list[int] | None:
    """The numbers of folds, rising, if `folds` is a list of those."""
    if not isinstance(folds, list | tuple | range) or not all(isinstance(each, Integral) for each in folds):
        return None
    # With repeats, it is more likely to be a fold for each row.
    is_distinct = 0 < len(set(folds)) == len(folds) and min(folds) > 1
    return sorted(map(int, folds)) if is_distinct else None


def make_folds(dataset: Dataset, options: Mapping[str, Any]) -> list[Fold]:
    """Every split, repeat by repeat. No row is tested twice in a repeat."""
    folds, repeats, seed = options["folds"], options["repeats"], options["random_state"] % 2**32
    check_cells(repeats * len(dataset), "The predictions of so many repeats", "Use fewer repeats.")
    if isinstance(folds, Real):
        _require_participants(dataset)
        return [replace(fold, is_drawn=True) for fold in _drawn(dataset.fold_units(), folds, repeats, seed)]
    names = fold_columns(folds)
    if hasattr(folds, "split") and not isinstance(folds, str | type | PredefinedSplit):
        splits = _numbered(_split_by(folds, dataset, repeats, seed), len(dataset))
        found: Iterable[Fold] = (replace(fold, is_drawn=_shuffles(folds)) for fold in splits)
    elif not isinstance(folds, Iterable | PredefinedSplit):
        raise InputTypeError(f"folds must be {_FORMS}, but is {folds!r}.")
    elif repeats > 1:
        raise InputError("repeats needs folds that are drawn at random. To repeat your own, pass several fold columns.")
    elif names:
        found = _from_columns(dataset, names)
    else:
        pairs = folds.split() if isinstance(folds, PredefinedSplit) else folds
        found = _numbered(_among_usable_rows(pairs, dataset), len(dataset))
    checked = [_checked(fold, dataset) for fold in found]
    if not checked:
        raise InputError(f"folds gives no split. Pass {_FORMS}.")
    return checked


def _require_participants(dataset: Dataset) -> None:
    """A random effect shows that rows belong together, and a level that it has trained on is far easier to predict."""
    names = [name for formula in dataset.inputs.formulas.values() for name in formula.grouping_columns]
    if names and dataset.participants is None:
        raise InputError(
            f"A formula has a random effect of {names[0]!r}, which can be tested in two ways. For new ones, pass "
            + option("cluster_col", names[0])
            + ". For further rows of known ones, make the folds with fold() and pass their column as "
            + option("folds")
            + "."
        )


def _drawn(units: FoldUnits, folds: Real, repeats: int, seed: int) -> Iterator[Fold]:
    random = np.random.RandomState(seed)
    if isinstance(folds, Integral):
        for repeat, (fold_of_unit, _) in enumerate(units.deals(folds, repeats, random)):
            fold_of_row = fold_of_unit[units.of_row]
            yield from (Fold(repeat, fold + 1, np.flatnonzero(fold_of_row == fold)) for fold in range(folds))
        return
    share = check_number("folds, as a share to hold out,", folds, 0, 1, inclusive=False)
    if (n_tested := units.share_of(share)) == len(units):
        raise InputError(f"folds={share} holds out all {len(units):,} {units.noun}. Pass a smaller share.")
    for repeat in range(repeats):
        test = units.hold_out(np.arange(len(units)), n_tested, random)
        yield Fold(repeat, 1, np.flatnonzero(np.isin(units.of_row, test)))


def _from_columns(dataset: Dataset, names: list[Any]) -> Iterator[Fold]:
    columns = [dataset.column(name, "folds") for name in names]
    for column in columns:
        column.require_complete("Give every row a fold.")
        if column.codes.n_levels < 2:
            raise InputError(f"Column {column} has one value, so holding out its rows leaves none to train on.")
    labels = [column.library.to_list(column.levels) for column in columns]
    is_mixed = len({type(each[0]) for each in labels}) > 1
    for repeat, column in enumerate(columns):
        for code, label in enumerate(labels[repeat]):
            yield Fold(repeat, label_text(label) if is_mixed else label, np.flatnonzero(column.codes.codes == code))


def _shuffles(splitter: Any) -> bool:
    return hasattr(splitter, "random_state") and bool(getattr(splitter, "shuffle", True))


def _split_by(splitter: Any, dataset: Dataset, repeats: int, seed: int) -> Iterator[tuple[Array, Array]]:
    is_random = _shuffles(splitter)
    if repeats > 1 and not is_random:
        raise InputError(f"repeats={repeats} would give the same folds each time, as {splitter!r} does not shuffle.")
    features, targets = dataset.features(list(dataset.inputs.columns)), dataset.targets()
    for repeat in range(repeats):
        own = copy(splitter)
        if is_random and (splitter.random_state is None or isinstance(splitter.random_state, Integral)):
            own.random_state = (
                (seed if splitter.random_state is None else int(splitter.random_state)) + repeat
            ) % 2**32
        try:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "The groups parameter is ignored")
                pairs = iter(own.split(features, targets, dataset.participants))
            yield from pairs
        except ValueError as error:
            remedy = " Name them in id_col or cluster_col." * ("groups" in str(error) and dataset.participants is None)
            raise InputError(f"folds={splitter!r} cannot split this data: {error}{remedy}") from error


def _among_usable_rows(pairs: Iterable[Any], dataset: Dataset) -> Iterator[tuple[Array, Array]]:
    """Positions in the user's frame, as positions among the rows that are not left out."""
    n_rows = dataset.source.n_rows
    place = np.full(n_rows, -1)
    place[dataset.cases.rows()] = np.arange(len(dataset))
    for pair in pairs:
        try:
            sides = [np.asarray(side) for side in pair] if isinstance(pair, tuple | list) else []
        except ValueError:  # Lists within lists, of unequal length.
            sides = []
        if len(sides) != 2 or any(side.ndim != 1 or (side.size and side.dtype.kind not in "iu") for side in sides):
            raise InputTypeError(f"folds must be {_FORMS}. Put a fold for each row in a column, and pass its name.")
        if any(side.size and not 0 <= side.min() <= side.max() < n_rows for side in sides):
            raise InputError(f"folds has positions outside the data, whose rows are 0 to {n_rows - 1:,}.")
        train, test = (place[side.astype(np.intp)] for side in sides)
        yield train[train >= 0], test[test >= 0]


def _numbered(pairs: Iterable[tuple[Array, Array]], n_rows: int) -> Iterator[Fold]:
    """A new repeat begins with each fold that tests a row again."""
    tested_in, repeat, number = np.full(n_rows, -1), 0, 0
    for train, test in pairs:
        if (tested_in[test] == repeat).any():
            repeat, number = repeat + 1, 0
        tested_in[test], number = repeat, number + 1
        fold = Fold(repeat, number, np.asarray(test))
        is_rest = np.array_equal(train, fold.training_rows(n_rows))
        yield fold if is_rest else Fold(repeat, number, fold.test, np.asarray(train))


def _checked(fold: Fold, dataset: Dataset) -> Fold:
    """Refuse a split of the user's that would let a model see what it is tested on."""
    where = f"Fold {fold.label!r} of repeat {fold.repeat + 1}"
    train = fold.training_rows(len(dataset))
    if not train.size or not fold.test.size:
        raise InputError(f"{where} has no rows to {'test' if train.size else 'train'} on.")
    times_tested = np.bincount(fold.test, minlength=len(dataset))
    if times_tested[train].any() or times_tested.max() > 1:
        raise InputError(f"{where} has test rows that it also trains on, or tests twice.")
    part = dataset.study.parts[0]
    for name, codes, levels in [
        (part.design.cluster_col, part.cases.cluster, part.clusters),
        (part.design.id_col, part.cases.identity, part.identities),
    ]:
        if codes is None:
            continue
        is_tested = np.zeros(len(levels), bool)
        is_tested[codes[fold.test]] = True
        # An ID's rows make one case, so they cannot be spread over test folds either.
        others = codes[times_tested == 0] if name == part.design.id_col else codes[train]
        split = np.unique(others[is_tested[others]])
        if split.size:
            shown = dataset.study.library.values(Coded(split[:5], levels))
            raise InputError(
                f"{where} splits the rows of {name!r} = {listing(shown, total=split.size)}, so a model would be "
                "tested on participants it has seen. Pass a number of folds, or folds that keep participants "
                "whole, such as StratifiedGroupKFold."
            )
    return fold
