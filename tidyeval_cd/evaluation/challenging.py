"""The observations that a model does worst on."""

from dataclasses import dataclass, replace
from typing import Any, Literal, Unpack

import numpy as np

from tidyeval_cd.arrays.codes import combine
from tidyeval_cd.arrays.compiled import Array
from tidyeval_cd.arrays.grouping import Grouping
from tidyeval_cd.arrays.means import exact_means
from tidyeval_cd.cases import Cases, Task
from tidyeval_cd.errors import InputError, did_you_mean, listing
from tidyeval_cd.evaluation.scores import as_counts
from tidyeval_cd.frames.lazy import engine_of
from tidyeval_cd.inputs.request import Name, Options, PredictionCols, Request
from tidyeval_cd.inputs.study import Study, prepare
from tidyeval_cd.metrics.selection import fold_name
from tidyeval_cd.options import check_choice, check_number
from tidyeval_cd.table import Coded, Table, take
from tidyeval_cd.tallies.probabilities import cross_entropy, outcomes

# For each metric, those that order the observations, foremost first.
_ORDER = {
    "RMSE": ("RMSE", "MAE"),
    "MAE": ("MAE", "RMSE", "Cross Entropy", "Accuracy"),
    "Cross Entropy": ("Cross Entropy", "MAE", "Accuracy"),
    "Accuracy": ("Accuracy",),
    "Penalty": ("Penalty", "MAE", "Accuracy"),
}
_SAME_KIND = {"rmse": "RMSE", "accuracy": "Accuracy", "crossentropy": "Log Loss"}
# 2.3 - 2 is a hair under 0.3, and must still count as on a limit of 0.3.
_ROUNDING = 1e-12
_BLOCK = 1 << 15


def most_challenging(
    data: Any,
    target_col: Name,
    prediction_cols: PredictionCols | None = None,
    type: Task | None = None,
    *,
    obs_id_col: Name | None = None,
    threshold: float = 0.15,
    threshold_is: Literal["percentage", "score"] = "percentage",
    metric: str | None = None,
    **options: Unpack[Options],
) -> Any:
    """List the observations that are predicted worst, in each group.

    Parameters
    ----------
    data, target_col, prediction_cols, type, **options
        As in `evaluate`, except that `metric` takes the place of `metrics`.
    obs_id_col
        Identifies an observation that was predicted several times; it is scored over all its rows. Without
        this or `id_col`, each row is an observation, named by its position.
    threshold, threshold_is
        ``"percentage"`` keeps the worst share, a fraction between 0 and 1. ``"score"`` keeps those whose
        metric is `threshold` or worse. Observations on the limit are kept, but never flawless ones.
    metric
        ``"RMSE"`` (the default) or ``"MAE"`` for regression. For classification ``"Accuracy"``; with
        probabilities also ``"MAE"`` (the default: 1 minus the probability of the true class) and
        ``"Cross Entropy"``; and with `difficulty_col`, ``"Penalty"``: the mean of (1 - d) ** power over wrong
        answers and 0 over right ones, which is highest for easy cases that are missed.

    Returns
    -------
    frame
        The group columns, the observation, its metrics and the group's ``Limit``, worst first in each group.

    Examples
    --------
    >>> import pandas as pd
    >>> import tidyeval_cd as te
    >>> data = pd.DataFrame({"id": [*"aabbcc"], "y": [1.0, 1, 2, 2, 3, 3], "p": [1.0, 1, 5, 5, 4, 2]})
    >>> te.most_challenging(data, "y", "p", "gaussian", obs_id_col="id", threshold=0.5)
      id  MAE  RMSE  Limit
    0  b  3.0   3.0    1.0
    1  c  1.0   1.0    1.0
    """
    request = challenging_request(target_col, prediction_cols, type, obs_id_col, metric, options)
    rule = Rule.of(threshold, threshold_is, metric)
    if engine_of(data):
        from tidyeval_cd.engines.challenging import most_challenging_lazily

        return most_challenging_lazily(data, request, rule)
    study = prepare(data, request)
    return list_worst(study, score_observations(study), rule)


def challenging_request(
    target_col: Name,
    prediction_cols: PredictionCols | None,
    type: Task | None,
    obs_id_col: Name | None,
    metric: str | None,
    options: Any,
) -> Request:
    if options.get("metrics") is not None:
        raise InputError("most_challenging ranks by one metric. Pass `metric`, not `metrics`.")
    if obs_id_col is not None and options.get("id_col") is not None:
        raise InputError(
            "Pass obs_id_col to score an observation's rows singly, or id_col to merge them first; not both."
        )
    # No metric of the catalogue is computed, but naming one of the same kind settles the type.
    like = _SAME_KIND.get(fold_name(str(metric))) if type is None else None
    own = {
        "case_col": obs_id_col,
        "case_argument": "obs_id_col",
        "metrics": dict.fromkeys(["all", like or "all"], False),
    }
    return Request.of(target_col, prediction_cols, type, {**options, **own})


@dataclass(frozen=True)
class Rule:
    """Which observations to keep."""

    threshold: float
    is_share: bool
    metric: str | None

    @classmethod
    def of(cls, threshold: float, threshold_is: str, metric: str | None) -> "Rule":
        is_share = check_choice("threshold_is", threshold_is, ["percentage", "score"]) == "percentage"
        limits = (0, 1) if is_share else (-np.inf, np.inf)
        return cls(check_number("threshold", threshold, *limits, inclusive=False), is_share, metric)

    def settled(self, scores: dict[str, Array]) -> "Rule":
        """This rule with the name of its metric among `scores`."""
        return replace(self, metric=_choose_metric(self.metric, scores))

    @property
    def level(self) -> float:
        """The quantile of the metric that is the limit, for a share."""
        return self.threshold if self.metric == "Accuracy" else 1 - self.threshold

    def keeps(self, scores: dict[str, Array], limit: Array) -> Array:
        """Which observations are on or past their limit, and not flawless."""
        values = scores[str(self.metric)]
        if self.metric == "Accuracy":
            return (values <= limit * (1 + _ROUNDING)) & (scores["Incorrect"] > 0)
        return (values >= limit * (1 - _ROUNDING)) & (values > 0)


@dataclass(frozen=True)
class Observations:
    """Observations, sorted by ID within each group: the column that names them, and their metrics."""

    group: Array
    names: Table
    scores: dict[str, Array]
    # How many times each counts towards a percentage.
    copies: Array | None = None


def score_observations(study: Study) -> Observations:
    cases, request = study.cases, study.request
    weight, group = cases.weight, cases.group_codes()
    if cases.identity is None:
        names: Table = {"Row": cases.rows()}
        size = np.ones(len(cases)) if weight is None else weight
        mean = total = lambda values: np.array(values, float)
        if weight is not None:
            total = lambda values: values * weight  # noqa: E731
    else:
        units = combine(cases.group, cases.n_groups, cases.identity, len(study.identities))
        grouping = Grouping.of(len(cases), units.codes, units.n_levels, weight)
        name = request.case_col if request.id_col is None else request.id_col
        names = {name: Coded(cases.identity[units.examples], study.identities)}
        group, size, total = group[units.examples], grouping.n, grouping.sum

        def mean(values: Array) -> Array:
            # Exact, so that observations with the same predictions tie, and stay together at the limit.
            if weight is None:
                return exact_means(values, grouping)
            return exact_means(values * weight, grouping) / exact_means(weight, grouping)

    copies = weight if request.case_col is None else None
    if cases.task == "gaussian":
        error = np.abs(cases.scores[0] - cases.target)
        return Observations(group, names, {"MAE": mean(error), "RMSE": np.sqrt(mean(error * error))}, copies)
    is_wrong = cases.predicted != cases.target
    right, wrong = total(~is_wrong), total(is_wrong)
    is_counted = cases.is_counted
    scores = {
        "Correct": as_counts(right, is_counted),
        "Incorrect": as_counts(wrong, is_counted),
        "Accuracy": right / size,
    }
    if cases.form == "probabilities":
        shortfall, entropy = _losses(cases)
        scores |= {"MAE": mean(shortfall), "Cross Entropy": mean(entropy)}
    if cases.difficulty is not None and cases.if_wrong is not None:
        scores |= {"Difficulty": mean(cases.difficulty), "Penalty": mean(is_wrong * cases.if_wrong)}
    return Observations(group, names, scores, copies)


def _losses(cases: Cases) -> Array:
    losses = np.empty((2, len(cases)))
    for start in range(0, len(cases), _BLOCK):
        rows = slice(start, start + _BLOCK)
        outcome, probability = outcomes(cases, rows)
        distance = np.abs(outcome - probability)
        losses[0, rows] = distance if distance.ndim == 1 else (distance * outcome).sum(axis=0)
        losses[1, rows] = cross_entropy(outcome, probability)
    # 1 - 0.7 and 0.3 differ in the last bit, which must not decide their order.
    rounded = np.round(losses[0], 9)
    np.copyto(losses[0], rounded, where=(np.abs(rounded - losses[0]) < 2e-16) & (rounded > 0))
    return losses


def list_worst(study: Study, observations: Observations, rule: Rule, limits: Array | None = None) -> Any:
    """The observations that a rule keeps. `limits` are each group's, where these are not all the observations."""
    scores, group = observations.scores, observations.group
    rule = rule.settled(scores)
    metric = str(rule.metric)
    if limits is None and rule.is_share:
        limits = Grouping.of(group.size, group, study.n_groups, observations.copies).quantiles(
            scores[metric], [rule.level]
        )[0]
    limit = np.full(group.size, rule.threshold) if limits is None else limits[group]
    kept = np.flatnonzero(rule.keeps(scores, limit))
    keys = [scores[name][kept] * (1 if name == "Accuracy" else -1) for name in _ORDER[metric] if name in scores]
    kept = kept[np.lexsort([*reversed(keys), group[kept]])]
    table: Table = {**scores, "Limit": limit}
    for name in observations.names.keys() & table.keys():
        raise InputError(f"The ID column {name!r} has the name of a column of the result. Rename it.")
    return study.frame(take(observations.names | table, kept), group[kept])


def _choose_metric(metric: str | None, scores: dict[str, Array]) -> str:
    choices = [name for name in _ORDER if name in scores]
    if metric is None:
        return choices[0]
    for name in choices:
        if fold_name(name) == fold_name(str(metric)):
            return name
    needs = {"penalty": " Penalty needs difficulty_col."}.get(fold_name(str(metric)), did_you_mean(metric, choices))
    raise InputError(f"metric={metric!r} is not one of those these predictions have: {listing(choices)}.{needs}")
