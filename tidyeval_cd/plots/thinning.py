"""Curves with no more points than can be seen."""

from collections.abc import Callable, Iterator, Mapping

import numpy as np
import pandas as pd

from tidyeval_cd.arrays.compiled import Array
from tidyeval_cd.errors import InputError, LimitError
from tidyeval_cd.plots.layout import MAX_SERIES
from tidyeval_cd.plots.tidy import Tidy

_STEPS = 1000


def visible(x: Array, y: Array) -> Array:
    """The first, last, lowest and highest points within each thousandth of the extent of x."""
    if x.size <= _STEPS:
        return np.arange(x.size)
    is_finite = np.isfinite(x)
    low, high = x.min(where=is_finite, initial=np.inf), x.max(where=is_finite, initial=-np.inf)
    column = np.where(is_finite, np.floor((x - low) * (_STEPS / (high - low))) if high > low else 0, -1)
    is_drawn = np.isfinite(y)
    moves = (column[1:] != column[:-1]) | (is_drawn[1:] != is_drawn[:-1])
    is_first = np.append(True, moves)
    is_kept = is_first | np.append(moves, True)
    stretch = np.cumsum(is_first) - 1
    for extreme in (np.minimum, np.maximum):
        reached = np.flatnonzero(y == extreme.reduceat(y, np.flatnonzero(is_first))[stretch])
        is_kept[reached[np.diff(stretch[reached], prepend=-1) > 0]] = True
    return np.flatnonzero(is_kept)


def curves_of(tidy: Tidy) -> Iterator[pd.DataFrame]:
    """Each curve, by falling threshold."""
    for curve in tidy.groups():
        # Where low scores are positive, the curve rises from minus infinity.
        if (rises := curve["Threshold"].min() == -np.inf) or not curve["Threshold"].is_monotonic_decreasing:
            curve = curve.sort_values("Threshold", ascending=bool(rises), kind="stable")
        thresholds = curve["Threshold"].to_numpy()
        # Further on, the mean of several repeats may have two points at one threshold.
        if (thresholds[1:2] == thresholds[0]).any():
            raise InputError("Several curves have the same groups. Add a column of labels that tells them apart.")
        yield curve


def thinned(
    tidy: Tidy, x: str, y: str, summarize: Callable[[pd.DataFrame], Mapping[str, float]] = lambda curve: {}
) -> Tidy:
    """The visible points of each curve, with whatever `summarize` finds on the whole of it."""
    parts = []
    for curve in curves_of(tidy):
        parts.append(curve.iloc[visible(curve[x].to_numpy(), curve[y].to_numpy())].assign(**summarize(curve)))
        if len(parts) > MAX_SERIES:
            raise LimitError(f"There are more than {MAX_SERIES:,} curves, the limit for a plot. Use fewer groups.")
    return tidy.with_table(pd.concat(parts))
