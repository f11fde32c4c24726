"""The points at which a curve turns. With many classes nearly all others lie in long runs of negative cases."""

import numpy as np

from tidyeval_cd.arrays.compiled import Array
from tidyeval_cd.cases import Cases
from tidyeval_cd.table import GROUP, Table, take

MOST_CLASSES_IN_FULL = 100


def keeps_only_corners(cases: Cases) -> bool:
    return len(cases.classes) > MOST_CLASSES_IN_FULL


def is_corner(group: Array, found: Array) -> Array:
    """Whether a point ends its group's curve, or a run along which no more positive cases are `found`."""
    found, moves = np.where(np.isnan(found), 0, found), np.ones(group.size + 1, bool)
    moves[1:-1] = (found[1:] != found[:-1]) | (group[1:] != group[:-1])
    return moves[1:] | moves[:-1]


def at_corners(points: Table, found: str, cases: Cases) -> Table:
    """The points that are kept of a curve of these cases."""
    return (
        take(points, np.flatnonzero(is_corner(points[GROUP], points[found]))) if keeps_only_corners(cases) else points
    )
