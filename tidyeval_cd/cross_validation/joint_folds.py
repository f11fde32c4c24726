"""Further fits that hold out several folds at once, so that a model which saw neither can rank any two cases."""

from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import combinations, count, groupby
from math import isqrt

import numpy as np

from tidyeval_cd.arrays.codes import combine
from tidyeval_cd.arrays.compiled import Array
from tidyeval_cd.cross_validation.dataset import Dataset
from tidyeval_cd.cross_validation.folds import Fold
from tidyeval_cd.limits import check_cells

# From so many independent cases or clusters in each fold, the pairs within folds stand for all pairs.
_ENOUGH_CASES, _ENOUGH_CLUSTERS = 5, 10
# Up to so many folds, every two are held out together. The smallest grid takes about as many fits.
_MOST_IN_PAIRS, _SMALLEST_GRID = 20, 13
# Up to so many folds, holding out a second one takes a third or more of the training rows.
_FEW_FOLDS = 4


def joint_folds(dataset: Dataset, folds: Sequence[Fold], seed: int) -> list[Fold]:
    """Those of the repeats that need any. Each trains on the rows that all of its folds train on."""
    found: list[Fold] = []
    for repeat, members in groupby(folds, lambda fold: fold.repeat):
        own = list(members)
        if len(own) < 2 or _are_alike_and_large(dataset, own):
            continue
        sets = list(_covering(len(own), np.random.default_rng([seed, repeat])))
        n_rows = sum(own[number].test.size for each in sets for number in each) + sum(f.test.size for f in found)
        check_cells(n_rows * len(dataset.cases.classes), "Ranking cases across folds", "Use fewer folds or repeats.")
        joined = (_joined([own[number] for number in each], len(dataset)) for each in sets)
        found += [fold for fold in joined if np.unique(dataset.cases.target[fold.training_rows(len(dataset))]).size > 1]
    return found


def repeats_of_few_folds(folds: Sequence[Fold], joint: Sequence[Fold], n_rows: int) -> set[int]:
    """Those whose joint fits learn so much less than the folds' own that those must set each fold's level."""
    found = set()
    for repeat, members in groupby(folds, lambda fold: fold.repeat):
        own = list(members)
        is_partition = all(fold.train is None for fold in own) and sum(fold.test.size for fold in own) == n_rows
        if is_partition and len(own) <= _FEW_FOLDS:
            found.add(repeat)
    return found & {fold.repeat for fold in joint}


def _are_alike_and_large(dataset: Dataset, folds: Sequence[Fold]) -> bool:
    """Whether each fold is a fair sample of the cases, in every group."""
    cases, rows = dataset.cases, np.concatenate([fold.test for fold in folds])
    fold = np.full(len(dataset), -1)
    fold[rows] = np.repeat(np.arange(len(folds)), [each.test.size for each in folds])

    def tested(codes: Array, n_codes: int, rows: Array) -> Array:
        """The rows with each code, by fold."""
        cell = (fold[rows] + 1) * n_codes + codes[rows]
        return np.bincount(cell, minlength=(len(folds) + 1) * n_codes).reshape(-1, n_codes)[1:]

    counts = tested(cases.target, len(cases.classes), dataset.case_rows)
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
    is_fair = folds[0].is_drawn or (np.abs(counts - expected) <= np.maximum(1.5, 0.01 * expected)).all()
    # A class in too few of the folds, such as one participant's, would be ranked by those alone.
    is_mixed = (counts > 0) & (counts < counts.sum(axis=1, keepdims=True))
    sides = np.array([counts, counts.sum(axis=1, keepdims=True) - counts])
    has_pairs = 2 * (sides * is_mixed).sum(axis=1).min(axis=0) >= sides.sum(axis=1).min(axis=0)
    group, unit = cases.group_codes(), dataset.participants
    units = rows if unit is None else combine(cases.group, cases.n_groups, unit, int(unit.max()) + 1).examples
    enough = _ENOUGH_CASES if cases.cluster is None else _ENOUGH_CLUSTERS
    return bool(is_fair and has_pairs.all() and tested(group, cases.n_groups, units).mean(axis=0).min() >= enough)


def _covering(n_folds: int, random: np.random.Generator) -> Iterator[Sequence[int]]:
    """Sets of folds in which every two meet once: all pairs, or the lines of a square grid with a prime side."""
    if n_folds <= _MOST_IN_PAIRS:
        yield from combinations(range(n_folds), 2)
        return
    sides = count(max(isqrt(n_folds - 1) + 1, _SMALLEST_GRID))
    side = next(n for n in sides if all(n % divisor for divisor in range(2, isqrt(n) + 1)))
    x, y = np.divmod(random.permutation(side**2)[:n_folds], side)
    for line in [x, *((y + slope * x) % side for slope in range(side))]:
        yield from (each for number in range(side) if len(each := np.flatnonzero(line == number).tolist()) > 1)


def _joined(folds: Sequence[Fold], n_rows: int) -> Fold:
    test, label = np.concatenate([fold.test for fold in folds]), tuple(fold.label for fold in folds)
    if all(fold.train is None for fold in folds):
        return Fold(folds[0].repeat, label, test)
    return Fold(folds[0].repeat, label, test, reduce(np.intersect1d, (fold.training_rows(n_rows) for fold in folds)))
