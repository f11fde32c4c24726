"""Tables that set one class against the rest, and the first of them: the ROC curve."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np

from tidyeval_cd.arrays.sorting import group_bounds, group_order
from tidyeval_cd.arrays.threads import Memo, in_threads
from tidyeval_cd.cases import Cases
from tidyeval_cd.table import Coded, Table, stack, take
from tidyeval_cd.tallies import Tallies

# The column that holds each row's group code, until the group's keys take its place.
GROUP = "\0group"
# From the tallies of a binomial problem to a table that is sorted by its GROUP column.
Tabulate: TypeAlias = Callable[[Tallies], Table]


def class_by_class(cases: Cases, tabulate: Tabulate, sorts: Memo | None = None) -> Table:
    """The table of the positive class; or, with a `Class` column, of each class that a group holds or predicts."""
    if cases.task == "binomial":
        return tabulate(Tallies(cases, sorts=sorts))
    is_present = Tallies(cases).is_present

    def table_of(position: int) -> Table:
        table: Any = tabulate(Tallies(_against_rest(cases, position)))
        table = {"Class": Coded(np.full(len(table[GROUP]), position, np.int16), list(cases.classes))} | table
        return table if is_present[:, position].all() else take(table, is_present[:, position][table[GROUP]])

    n_classes = len(cases.classes)
    return stack_by_group(in_threads(table_of, range(n_classes), len(cases) * n_classes), cases.n_groups)


def stack_by_group(tables: list[Table], n_groups: int) -> Table:
    """Join tables so that each group's rows are together, in the order of the tables."""
    stacked = tables[0] if len(tables) == 1 else stack(tables)
    if n_groups == 1 or len(tables) == 1:
        return stacked
    group = np.asarray(stacked[GROUP], np.int32)
    return take(stacked, group_order(group, group_bounds(group, n_groups, group.size)))


def roc_points(tallies: Tallies) -> Table:
    """The points under which the trapezoid area is AUC, and with difficulties those for d_AUC."""
    curve, is_drawn = tallies.ranking().roc()
    table: Table = {GROUP: curve.group, "Threshold": curve.threshold}
    with np.errstate(invalid="ignore"):
        for prefix, counts in (("", curve.counts), ("d_", curve.d_counts)):
            if counts is not None:
                table[f"{prefix}Sensitivity"] = counts.tp / counts.positives
                table[f"{prefix}Specificity"] = counts.tn / counts.negatives
    return table if is_drawn is None else take(table, is_drawn)


def _against_rest(cases: Cases, position: int) -> Cases:
    assert cases.predicted is not None
    return replace(
        cases,
        task="binomial",
        target=(cases.target == position).astype(np.int16),
        scores=cases.scores[position : position + 1],
        predicted=(cases.predicted == position).astype(np.int16),
        classes=(0, 1),
        positive=1,
    )
