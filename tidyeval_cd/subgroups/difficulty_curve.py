"""Metrics from the easiest cases to the hardest."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Unpack

import numpy as np

from tidyeval_cd.arrays.compiled import Array
from tidyeval_cd.arrays.grouping import Grouping
from tidyeval_cd.curves.binning import find_bins
from tidyeval_cd.design.arguments import DifficultyCurveOptions, Name, PredictionCols
from tidyeval_cd.design.design import Design
from tidyeval_cd.design.signatures import takes_options
from tidyeval_cd.errors import InputError, option
from tidyeval_cd.inference.intervals import intervals_table
from tidyeval_cd.inference.pairing import find_model_key, is_pairable
from tidyeval_cd.inference.settings import InferenceSettings, estimable_measures
from tidyeval_cd.inputs.purpose import Purpose
from tidyeval_cd.inputs.study import Part, Study
from tidyeval_cd.metrics.measures import Measure
from tidyeval_cd.names import DIFFICULTY, N, TaskName
from tidyeval_cd.results.opening import open_study
from tidyeval_cd.results.reopening import leave_out
from tidyeval_cd.subgroups.headline import headline_measure
from tidyeval_cd.subgroups.splitting import mean_sums, split_groups
from tidyeval_cd.table import GROUP, Table, as_counts, take
from tidyeval_cd.tallies.probabilities import uniform_edges

BAND, BAND_START, BAND_END = "Band", "Band Start", "Band End"
_PURPOSE = Purpose("difficulty_curve", needs_units=True)
_ENOUGH_MODELS, _CASES_PER_LEVEL = 10, 5


@takes_options
def difficulty_curve(
    data: Any,
    target_col: Name | None = None,
    prediction_cols: PredictionCols | None = None,
    type: TaskName | None = None,
    **options: Unpack[DifficultyCurveOptions],
) -> Any:
    """Give metrics and their intervals in bands of difficulty, from the easiest cases to the hardest.

    Parameters
    ----------
    metrics
        The metrics to give. By default the share of right answers, RMSE for regression, or AUC for raw scores.

    Returns
    -------
    frame
        One row per group, band and metric: the group columns, ``Band`` (from 1, the easiest), ``Band Start``,
        ``Band End``, the band's mean ``Difficulty``, ``N``, and the columns of `confidence_intervals`.

    Warns
    -----
    UndefinedMetricWarning
        Once, if any interval is missing, as that of AUC is in a band with one class.

    Examples
    --------
    >>> import pandas as pd
    >>> import tidyeval_cd as te
    >>> data = pd.DataFrame({"y": [0, 1] * 10, "p": [0.1, 0.9] * 8 + [0.6, 0.4] * 2, "d": [0.1] * 10 + [0.7] * 10})
    >>> curve = te.difficulty_curve(data, "y", "p", difficulty_col="d", n_bands=2)
    >>> curve[["Band", "Difficulty", "N", "Metric", "Estimate", "Lower", "Upper"]].round(2)
       Band  Difficulty   N    Metric  Estimate  Lower  Upper
    0     1         0.1  10  Accuracy       1.0   0.72   1.00
    1     2         0.7  10  Accuracy       0.6   0.31   0.83
    """
    study = open_study(data, Design.of(target_col, prediction_cols, type, options), _PURPOSE)
    if not study.has_difficulty:
        raise InputError(
            "difficulty_curve() needs " + option("difficulty_col") + ", a column of values from 0 to 1. For a result, "
            "pass it to evaluate or cross_validate."
        )
    unrated = [part.groups for part in study.parts if part.cases.difficulty is None]
    study = leave_out(study, np.isin(np.arange(study.n_groups), np.concatenate([[], *unrated])), "they lack difficulty")
    _refuse_own_difficulty(study)
    measures = [headline_measure(study)] if options["metrics"] is None else estimable_measures(study)
    settings, by_quantile = InferenceSettings.of(options), options["strategy"] == "quantile"
    return study.frame(difficulty_curve_table(study, measures, settings, options["n_bands"], by_quantile))


def difficulty_curve_table(
    study: Study, measures: Sequence[Measure], settings: InferenceSettings, n_bands: int = 5, by_quantile: bool = False
) -> Table:
    """Every part of the study must have difficulties."""
    study.refuse_keys_named([BAND])
    edges = [_edges(part, n_bands, by_quantile) for part in study.parts]
    inner = [own[:, 1:-1] if by_quantile else np.tile(uniform_edges(n_bands), (len(own), 1)) for own in edges]
    bands = [
        find_bins(replace(part.cases, scores=(_difficulty(part),)), own[part.group_of_block])
        for part, own in zip(study.parts, inner, strict=True)
    ]
    banded, group, band = split_groups(study, bands, n_bands)
    edge = study.gather([own.T for own in edges])
    size = banded.gather([mean_sums(part) for part in banded.parts])
    described = {
        GROUP: group,
        BAND: band + 1,
        BAND_START: edge[band, group],
        BAND_END: edge[band + 1, group],
        DIFFICULTY: banded.gather([mean_sums(part, _difficulty(part)) for part in banded.parts]) / size,
        N: as_counts(size, all(part.cases.has_whole_weights for part in study.parts)),
    }
    found = intervals_table(replace(banded, keys=banded.keys | {BAND: band + 1}), measures, settings)
    return take(described, found.pop(GROUP)) | found


def _refuse_own_difficulty(study: Study) -> None:
    """Where a difficulty only says how many of a few models were right, each one's answer all but picks its band."""
    key, parts = find_model_key(study), study.parts
    key = next(iter(study.keys)) if key is None and len(study.keys) == 1 else key
    if (
        key is None
        or not is_pairable(study)
        or not all(part.cases.classes or part.cases.form == "marks" for part in parts)
    ):
        return
    family = study.groups_without(key)[0]
    if not 1 < np.bincount(family).max() < _ENOUGH_MODELS:
        return

    def of_part(part: Part) -> Array:
        cases = part.cases
        right = cases.scores[0] if cases.form == "marks" else cases.predicted == cases.target
        return np.array(
            [family[part.groups[part.group_of_block]][cases.group_codes()], cases.names(), right, _difficulty(part)]
        )

    families, names, right, difficulty = np.hstack(list(map(of_part, parts)))
    case = np.unique(families * (names.max() + 1) + names, return_inverse=True)[1]
    shares = (np.bincount(case, right) / np.bincount(case)).round(9)
    levels, level = np.unique(2 * families + shares[case], return_inverse=True)
    low, high = Grouping.of(level.size, level.astype(np.int32), levels.size).extremes(difficulty)
    if shares.size >= _CASES_PER_LEVEL * levels.size and np.allclose(low, high) and np.unique(low.round(6)).size > 2:
        raise InputError(
            "These difficulties follow from how many of these few models got each case right, so every curve would "
            "fall steeply even if all cases were alike. Compare the models by Easy and Hard Accuracy, or take the "
            "difficulties from other models or from case_difficulty."
        )


def _difficulty(part: Part) -> Array:
    assert part.cases.difficulty is not None
    return part.cases.difficulty


def _edges(part: Part, n_bands: int, by_quantile: bool) -> Array:
    """A row of edges for each of the part's groups."""
    levels = np.arange(n_bands + 1) / n_bands
    if by_quantile:
        return np.nan_to_num(part.pooled().grouping().quantiles(_difficulty(part), levels.tolist()).T)
    return np.tile(levels, (part.groups.size, 1))
