"""The nested tables that differ for a lazy frame: a thinned ROC, and Process with the error bounds."""

from dataclasses import replace
from typing import Any

import numpy as np

from tidyeval_cd.arrays.compiled import Array
from tidyeval_cd.arrays.sorting import group_bounds
from tidyeval_cd.cases import Cases
from tidyeval_cd.engines.rankings import Swept
from tidyeval_cd.engines.rows import Rows, join_rows
from tidyeval_cd.evaluation.curves import GROUP, roc_points
from tidyeval_cd.table import Coded, Nested, Table, take
from tidyeval_cd.tallies import Tallies
from tidyeval_cd.tallies import sweep as sums

BOUND_COLUMNS = ("Error Bound", "ROC Error Bound")


def roc_column(cells: Cases, curves: list[Rows]) -> Nested:
    """The ROC through the blocks of each class's ranking. Every point of it is a point of the full curve."""
    n_curves = len(curves)

    def build() -> tuple[Table, Array]:
        # Each class of each group is a group of one binomial problem.
        rows = join_rows([replace(each, group=each.group * n_curves + i) for i, each in enumerate(curves)])
        cases = Cases(
            "binomial", "scores", rows.is_positive.astype(np.int16), (rows.score,), classes=(0, 1), grid=cells.grid,
            group=rows.group, n_groups=cells.n_groups * n_curves, weight=rows.weight, if_right=rows.right,
            if_wrong=rows.wrong,
        )  # fmt: skip
        table: Any = roc_points(Tallies(cases))
        if cells.task == "multinomial":
            table = take(table, Tallies(cells).is_present.ravel()[table[GROUP]])
            table = {"Class": Coded(table[GROUP] % n_curves, list(cells.classes))} | table
        group = (table.pop(GROUP) // n_curves).astype(np.int32)
        return table, group_bounds(group, cells.n_groups, group.size)

    return Nested(cells.n_groups, build)


def with_bounds(process: Any, curves: list[Swept]) -> Nested:
    """Add how far the metrics, and the area under the ROC table's points, can be from those of all the cases."""
    roc_bound: Array = np.full(process.n_cells, np.nan)
    for curve in curves:
        pairs = curve.sums[sums.POSITIVES] * curve.sums[sums.NEGATIVES]
        # A pair whose order is hidden counts half, where it should count 0 or 1.
        hidden = np.divide(curve.hidden_pairs, 2 * pairs, out=np.zeros_like(pairs), where=pairs > 0)
        roc_bound = np.fmax(roc_bound, hidden)

    def build() -> tuple[Table, Array]:
        table, bounds = process.build()
        # No metric is approximated: what thinning takes from a sweep is added back.
        return table | dict(zip(BOUND_COLUMNS, [np.zeros(roc_bound.size), roc_bound], strict=True)), bounds

    return replace(process, build=build)
