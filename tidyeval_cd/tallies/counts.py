"""Confusion counts."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tidyeval_cd.arrays.codes import combine
from tidyeval_cd.arrays.compiled import Array, kernel
from tidyeval_cd.arrays.grouping import Grouping
from tidyeval_cd.cases import PER_CLASS, Cases, join_cases
from tidyeval_cd.limits import check_cells
from tidyeval_cd.runtime.threads import once
from tidyeval_cd.tallies.totals import Statistic

_NONE = np.zeros(0)


@dataclass(frozen=True)
class Counts:
    """True and false positives and negatives, as float arrays of one shape."""

    tp: Array
    fp: Array
    fn: Array
    tn: Array

    @once
    def n(self) -> Array:
        return _read_only(self.tp + self.fp + self.fn + self.tn)

    @once
    def positives(self) -> Array:
        return _read_only(self.tp + self.fn)

    @once
    def negatives(self) -> Array:
        return _read_only(self.tn + self.fp)

    @once
    def called_positive(self) -> Array:
        return _read_only(self.tp + self.fp)

    @once
    def called_negative(self) -> Array:
        return _read_only(self.tn + self.fn)

    def map(self, function: Any) -> "Counts":
        return Counts(function(self.tp), function(self.fp), function(self.fn), function(self.tn))


def _read_only(values: Array) -> Array:
    """Every metric gets the same sums, so that one which changed them would spoil the others."""
    values = np.asarray(values)
    values.flags.writeable = False
    return values


def count_classes(cases: Cases, grouping: Grouping, *, by_difficulty: bool) -> Counts:
    """Each class against the rest: arrays with a row per result and a column per class."""
    n_classes = len(cases.classes)
    check_cells(grouping.size * n_classes, "Counting every class in every group", "Use fewer groups at a time.")
    right, wrong = (cases.if_right, cases.if_wrong) if by_difficulty else (_NONE, _NONE)
    assert cases.predicted is not None and right is not None and wrong is not None
    cells = np.zeros((grouping.weights.shape[0], grouping.n_groups, n_classes, 4 if n_classes != 2 else 2))
    _count(cases.target, cases.predicted, grouping.group, grouping.weights, right, wrong, cells)
    fn, tp, *others = cells.reshape(-1, *cells.shape[2:]).transpose(2, 0, 1)
    if not others:
        return Counts(tp, fn[:, ::-1], fn, tp[:, ::-1])
    fp, involved = others
    # A mistake between two other classes is a true negative for this one.
    involved = involved if by_difficulty else fn + fp
    mistakes = involved.sum(axis=1, keepdims=True) / 2
    elsewhere = np.where(mistakes - involved > 1e-12 * mistakes, mistakes - involved, 0)
    return Counts(tp, fp, fn, tp.sum(axis=1, keepdims=True) - tp + elsewhere)


def held_pairs(cases: Cases) -> Cases:
    """One case for each cell of the confusion matrices that holds any, by group, target and predicted class."""
    return _cells(cases, cases.grouping())


def _cells(cases: Cases, grouping: Grouping) -> Cases:
    """One weighted case for each group, true class and predicted class. They have the counts of all the cases."""
    n_classes, pair = max(len(cases.classes), 1), np.zeros(len(cases), np.int32)
    if cases.predicted is not None:
        pair += cases.target
        pair *= n_classes
        pair += cases.predicted
    cells = combine(cases.group, cases.n_groups, pair, n_classes**2)
    by_cell = Grouping(len(cases), cells.codes, cells.n_levels, grouping.weights)
    right, wrong = (None if d is None else by_cell.sum(d) / by_cell.n for d in (cases.if_right, cases.if_wrong))
    # The scores go, but the tables look at whether there were any.
    gone: dict[str, Any] = {name: (_NONE,) * len(getattr(cases, name)) for name in PER_CLASS}
    bare = replace(cases, **gone)
    return replace(bare.take(cells.examples), weight=by_cell.n, if_right=right, if_wrong=wrong)


def _merge_cells(first: Cases, second: Cases) -> Cases:
    both = join_cases([first, second])
    return _cells(both, both.grouping())


CELLS = Statistic(_cells, _merge_cells)


@kernel
def _count(
    target: Array, predicted: Array, group: Array, weights: Array, right: Array, wrong: Array, out: Array
) -> None:
    # Arithmetic in place of branches: whether a case is right cannot be predicted.
    for r in range(weights.shape[0]):
        for i in range(target.size):
            g = np.uint32(group[i] if group.size else 0)
            true, called = np.uint16(target[i]), np.uint16(predicted[i])
            hit = np.uint8(true == called)
            weight = weights[r, i] if weights.size else 1.0
            missed = weight - weight * hit
            out[r, g, true, hit] += weight * hit * right[i] + missed * wrong[i] if right.size else weight
            # With two classes, one's misses are the other's false alarms.
            if out.shape[2] > 2:
                out[r, g, called, 2] += missed * wrong[i] if right.size else missed
                if right.size:
                    out[r, g, true, 3] += missed * right[i]
                    out[r, g, called, 3] += missed * right[i]
