"""The cases of a lazy frame as one weighted case for each group, true class and predicted class."""

from dataclasses import dataclass, replace

import numpy as np

from tidyeval_cd.arrays.codes import combine
from tidyeval_cd.arrays.compiled import Array
from tidyeval_cd.arrays.grouping import Grouping
from tidyeval_cd.arrays.sorting import group_bounds
from tidyeval_cd.cases import Cases
from tidyeval_cd.engines.sizes import check_size
from tidyeval_cd.tallies import Tallies

_NO_VALUES = np.zeros(0)


@dataclass(frozen=True)
class Counted:
    """The weighted cases, and what they no longer show: each group's real cases, and if their weights are whole."""

    cells: Cases
    n_cases: Array
    is_counted: Array

    @classmethod
    def of(cls, tallies: Tallies) -> "Counted":
        cases = tallies.cases
        n_cases = np.diff(group_bounds(cases.group, cases.n_groups, len(cases)))
        return cls(_collapsed(cases), n_cases, tallies.is_counted)

    def merge(self, other: "Counted", limit: int) -> "Counted":
        both = {
            name: np.concatenate([getattr(self.cells, name), getattr(other.cells, name)])
            for name in ("group", "target", "predicted", "weight", "if_right", "if_wrong")
            if getattr(self.cells, name) is not None
        }
        cells = _collapsed(replace(self.cells, **both))  # type: ignore[arg-type]
        check_size(len(cells), limit, "cells with cases in the confusion matrices", "Evaluate fewer groups at a time.")
        return Counted(cells, self.n_cases + other.n_cases, self.is_counted & other.is_counted)


def _collapsed(cases: Cases) -> Cases:
    n_classes = max(len(cases.classes), 1)
    pair = np.zeros(len(cases), np.int32)
    if cases.predicted is not None:
        pair += cases.target
        pair *= n_classes
        pair += cases.predicted
    cells = combine(cases.group, cases.n_groups, pair, n_classes**2)
    grouping = Grouping.of(len(cases), cells.codes, cells.n_levels, cases.weight)
    right, wrong = (
        None if each is None else grouping.sum(each) / grouping.n for each in (cases.if_right, cases.if_wrong)
    )
    return Cases(
        cases.task,
        cases.form,
        cases.target[cells.examples],
        # They are gone, but the tables look at whether there were any.
        scores=(_NO_VALUES,) * len(cases.scores),
        predicted=None if cases.predicted is None else cases.predicted[cells.examples],
        classes=cases.classes,
        positive=cases.positive,
        cutoff=cases.cutoff,
        grid=cases.grid,
        group=cases.group[cells.examples],
        n_groups=cases.n_groups,
        weight=grouping.n,
        if_right=right,
        if_wrong=wrong,
    )
