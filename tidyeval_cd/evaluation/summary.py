"""Descriptive statistics of a result's columns."""

from typing import Any

import numpy as np

from tidyeval_cd.arrays.compiled import Array
from tidyeval_cd.arrays.grouping import Grouping
from tidyeval_cd.arrays.means import standard_deviations
from tidyeval_cd.checks import check_flag
from tidyeval_cd.design.arguments import Names
from tidyeval_cd.errors import InputError
from tidyeval_cd.frames.user_frame import UserFrame, as_names, find_groups
from tidyeval_cd.table import Coded, Table, take

MEASURES = ["Mean", "Median", "SD", "IQR", "Max", "Min", "NAs", "INFs"]


def summarize_metrics(
    data: Any, cols: Names | None = None, *, by: Names | None = None, na_rm: bool = True, inf_rm: bool = True
) -> Any:
    """Describe numeric columns, such as a metric over folds or repeats.

    Parameters
    ----------
    data
        A frame, grouped or not.
    cols
        The columns to describe. By default, every numeric one that is not a group.
    by
        Columns whose values define the groups.
    na_rm, inf_rm
        Whether to leave out missing and infinite values. Either way they are counted.

    Returns
    -------
    frame
        The group columns, ``Measure`` (Mean, Median, SD, IQR, Max, Min, NAs, INFs) and the described columns.

    Examples
    --------
    >>> import pandas as pd
    >>> import tidyeval_cd as te
    >>> te.summarize_metrics(pd.DataFrame({"AUC": [0.6, 0.8, None]})).iloc[[0, 6]]
      Measure  AUC
    0    Mean  0.7
    6     NAs  1.0
    """
    na_rm, inf_rm = check_flag("na_rm", na_rm), check_flag("inf_rm", inf_rm)
    source = UserFrame(data)
    keys = source.group_columns(by)
    source.require_rows()
    groups = find_groups(keys)
    names = as_names("cols", cols) or [
        name
        for name in source.names
        if name not in groups.keys and source.library.kind(source.column(name, "cols").native) in ("integer", "float")
    ]
    if not names:
        raise InputError("The data has no numeric column to summarize.")
    for name in [*groups.keys, *names]:
        if name == "Measure" or (name in groups.keys and name in names):
            raise InputError(f"The result would have two columns named {name!r}. Rename it, or leave it out.")
    grouping = Grouping.of(source.n_rows, groups.codes, groups.n_groups)
    group, measure = np.divmod(np.arange(groups.n_groups * len(MEASURES)), len(MEASURES))
    table: Table = take(groups.keys, group) | {"Measure": Coded(measure, MEASURES)}
    for name in names:
        values = source.column(name, "cols").raw.astype(float, copy=False)
        table[name] = describe(values, grouping, na_rm=na_rm, inf_rm=inf_rm).T.ravel()
    return source.library.frame(table)


def describe(values: Array, grouping: Grouping, *, na_rm: bool = True, inf_rm: bool = True) -> Array:
    """A row for each of `MEASURES` and a column for each group."""
    kept, rest, (n_missing, n_infinite) = values, grouping, np.zeros((2, grouping.n_groups))
    if not (is_finite := np.isfinite(values)).all():
        n_missing, n_infinite = grouping.sum(np.isnan(values)), grouping.sum(np.isinf(values))
        is_kept = is_finite if inf_rm else ~np.isnan(values)
        kept, group = values[is_kept], grouping.group[is_kept] if grouping.group.size else grouping.group
        rest = Grouping.of(kept.size, group, grouping.n_groups)
    with np.errstate(all="ignore"):
        low, lower, median, upper, high = rest.quantiles(kept, [0, 0.25, 0.5, 0.75, 1])
        mean = np.clip(rest.sum(kept) / rest.n, low, high)
        statistics = np.array([mean, median, standard_deviations(kept, mean, rest), upper - lower, high, low])
    if not na_rm:
        statistics[:, n_missing > 0] = np.nan
    return np.vstack([statistics, n_missing, n_infinite])
