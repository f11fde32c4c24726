"""Predicted probabilities beside observed frequencies."""

from dataclasses import replace
from functools import partial
from typing import Any, Literal, Unpack

import numpy as np

from tidyeval_cd.cases import Task
from tidyeval_cd.decisions.binning import find_bins
from tidyeval_cd.decisions.sweeping import read_call, tabulate_classes, to_frame
from tidyeval_cd.evaluation.curves import GROUP
from tidyeval_cd.evaluation.scores import as_counts
from tidyeval_cd.inference.formulas import critical_z, wilson
from tidyeval_cd.inference.proportions import Proportion, wilson_interval
from tidyeval_cd.inference.units import Units
from tidyeval_cd.inputs.request import Name, Options, PredictionCols
from tidyeval_cd.inputs.study import Study
from tidyeval_cd.limits import check_cells
from tidyeval_cd.metrics.selection import Selection
from tidyeval_cd.options import check_choice, check_integer, check_number
from tidyeval_cd.table import Table
from tidyeval_cd.tallies import Tallies

MAX_BINS = 1000
(_PREVALENCE,) = Selection.of(["Prevalence"]).named("binomial")


def calibration_curve(
    data: Any,
    target_col: Name,
    prediction_cols: PredictionCols | None = None,
    type: Task | None = None,
    *,
    n_bins: int = 10,
    strategy: Literal["uniform", "quantile"] = "uniform",
    level: float = 0.95,
    **options: Unpack[Options],
) -> Any:
    """Bin the predicted probabilities, and give the share of positive cases in each bin.

    Parameters
    ----------
    data, target_col, prediction_cols, type, **options
        As in `evaluate`.
    n_bins
        The number of bins, at most 1,000. They are closed on the right, and empty ones are left out.
    strategy
        ``"uniform"`` makes bins of equal width, as ECE does. ``"quantile"`` gives each about as many cases,
        which suits rare events.
    level
        The confidence level of each bin's interval.

    Returns
    -------
    frame
        The group columns, ``Class`` if multinomial, ``Bin Start``, ``Bin End``, ``N``, the mean ``Predicted``
        probability, and the ``Observed`` share of positives with Wilson's interval from ``Lower`` to ``Upper``.
        With `cluster_col` the interval allows for the clusters, and is missing for a bin that holds only one.

    Examples
    --------
    >>> import pandas as pd
    >>> import tidyeval_cd as te
    >>> data = pd.DataFrame({"y": [0, 0, 0, 1, 0, 0, 1, 1], "p": [0.2] * 4 + [0.9] * 4})
    >>> te.calibration_curve(data, "y", "p")[["N", "Predicted", "Observed"]]
       N  Predicted  Observed
    0  4        0.2      0.25
    1  4        0.9      0.50
    """
    n_bins = check_integer("n_bins", n_bins, 1, MAX_BINS)
    level = check_number("level", level, 0, 1, inclusive=False)
    by_quantile = check_choice("strategy", strategy, ["uniform", "quantile"]) == "quantile"
    study = read_call("calibration_curve", ["probabilities"], data, target_col, prediction_cols, type, options)
    check_cells(study.n_groups * n_bins, "Binning every group", "Use fewer groups or bins.")
    tabulate = partial(_bins, study, n_bins, by_quantile, level)
    return to_frame(study, tabulate_classes(study.cases.without_difficulty(), tabulate))


def _bins(study: Study, n_bins: int, by_quantile: bool, level: float, tallies: Tallies) -> Table:
    cases, levels = tallies.cases, np.arange(n_bins + 1) / n_bins
    edges = np.tile(levels, (cases.n_groups, 1))
    if by_quantile:
        edges = tallies.grouping.quantiles(cases.scores[0], levels.tolist()).T
    bin_of = find_bins(cases, edges[:, 1:-1])
    n, positives, expected = tallies.probabilities.bins(n_bins, bin_of)
    group, position = np.nonzero(n)
    start, end, size = edges[group, position], edges[group, position + 1], n[group, position]
    is_counted = bool(tallies.is_counted.all())
    with np.errstate(all="ignore"):
        observed = np.minimum(positives / n, 1)
        if is_counted and cases.cluster is None:
            lower, upper = wilson(observed.ravel(), n.ravel(), critical_z(level))
        else:
            binned = replace(cases, group=cases.group_codes() * np.int32(n_bins) + bin_of, n_groups=n.size)
            proportion = Proportion.of(_PREVALENCE, Tallies(binned))
            assert proportion is not None
            found = wilson_interval(proportion, observed.ravel(), Units(binned, study), level)
            lower, upper = found.lower, found.upper
    return {
        GROUP: group,
        "Bin Start": start,
        "Bin End": end,
        "N": as_counts(size, is_counted),
        "Predicted": expected[group, position] / size,
        "Observed": observed[group, position],
        "Lower": lower[group * n_bins + position],
        "Upper": upper[group * n_bins + position],
    }
