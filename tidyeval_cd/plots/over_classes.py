"""One curve in place of those of many classes: their mean, and the range that holds most of them."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
import pandas as pd

from tidyeval_cd.arrays.compiled import Array
from tidyeval_cd.checks import check_flag
from tidyeval_cd.design.arguments import Names
from tidyeval_cd.errors import InputError
from tidyeval_cd.frames.user_frame import as_names
from tidyeval_cd.inputs.study import Study
from tidyeval_cd.plots.layout import MAX_PANELS, N_CLASSES
from tidyeval_cd.plots.thinning import curves_of
from tidyeval_cd.plots.tidy import Tidy

SPREAD = ["Class P10", "Class P90"]
# Closer at the ends, and closest near 0, where each of many classes has all its false alarms.
_SHARES = np.unique(np.r_[0, np.geomspace(1e-6, 0.01, 120), np.linspace(0.01, 1, 199)])


def settle_by_class(
    by_class: bool | None, color: Names | None, facet: Names | None, intervals: bool | None = None
) -> bool | None:
    """A plot's `by_class`. Bands, and a place for ``Class``, both ask for the curve of each."""
    needs_each = bool(intervals) or "Class" in [*as_names("color", color), *as_names("facet", facet)]
    if by_class is None:
        return needs_each or None
    if not check_flag("by_class", by_class) and needs_each:
        raise InputError("by_class=False draws no class alone. Leave out intervals=True, and 'Class' as a group.")
    return bool(by_class)


def joins_classes(source: Tidy | Study, by_class: bool | None) -> bool:
    """Whether the classes become one curve: by default, if they are more than there can be panels."""
    if isinstance(source, Study):
        n_classes = max(len(part.cases.scored_classes) for part in source.parts)
    else:
        n_classes = source.table["Class"].nunique() if "Class" in source.keys else 1
    return n_classes > (MAX_PANELS if by_class is None else np.inf if by_class else 1)


def mean_at_shares(
    tidy: Tidy,
    x: str,
    y: str,
    read: Callable[[Array, Array, Array], Array],
    summarize: Callable[[pd.DataFrame], Mapping[str, float]],
) -> Tidy:
    """The mean of curves whose `x` rises from 0 to 1, and of what `summarize` finds on each.

    `read` takes the wanted x and a curve's x and y, as numpy's `interp` does.
    """
    firsts, values, summaries = [], [], []
    for curve in curves_of(tidy):
        firsts.append(curve.index[0])
        own_x, own_y = curve[x].to_numpy(), curve[y].to_numpy()
        is_defined = not np.isnan(own_x + own_y).any()
        values.append(read(_SHARES, own_x, own_y) if is_defined else _SHARES * np.nan)
        summaries.append(summarize(curve))
    found = pd.DataFrame(summaries, firsts)
    table = tidy.table.loc[firsts, tidy.keys].join(found).iloc[np.arange(len(firsts)).repeat(_SHARES.size)]
    table = table.assign(**{x: np.tile(_SHARES, len(firsts)), y: np.concatenate(values)})
    return mean_over_classes(tidy.with_table(table), x, y, list(found))


def mean_over_classes(tidy: Tidy, x: str, y: str, others: Sequence[str] = ()) -> Tidy:
    """The means of `y` and some others at each `x`, over the classes that have a `y` there."""
    keys, table = [key for key in tidy.keys if key != "Class"], tidy.table
    table = table.assign(**{name: table[name].where(table[y].notna()) for name in others})
    grouped = table.groupby([*keys, x], observed=True)
    spread = dict(zip(SPREAD, map(grouped[y].quantile, (0.1, 0.9)), strict=True))
    return Tidy(grouped[[y, *others]].mean().assign(**spread, **{N_CLASSES: grouped[y].count()}).reset_index(), keys)


def have_same_thresholds(tidy: Tidy) -> bool:
    return len(tidy.table) == tidy.table["Threshold"].nunique() * (tidy.codes().max() + 1)
