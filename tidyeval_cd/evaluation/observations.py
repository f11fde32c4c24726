"""How badly each observation is predicted, and which of them count as the worst."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from tidyeval_cd.arrays.codes import combine, lookup
from tidyeval_cd.arrays.compiled import Array
from tidyeval_cd.arrays.grouping import Grouping
from tidyeval_cd.arrays.means import exact_means
from tidyeval_cd.arrays.sorting import order_by
from tidyeval_cd.cases import Cases
from tidyeval_cd.checks import check_number
from tidyeval_cd.errors import InputError, did_you_mean, listing
from tidyeval_cd.inputs.selection import plain_name
from tidyeval_cd.inputs.study import Part
from tidyeval_cd.names import PREDICTED_CLASS, PREDICTION, ROW, TARGET
from tidyeval_cd.table import GROUP, Coded, Table, take
from tidyeval_cd.tasks.task import Task

# For each metric, those that order the observations, foremost first.
_ORDER = {
    "Steps": ("Steps", "MAE", "Accuracy"),
    "RMSE": ("RMSE", "MAE"),
    "MAE": ("MAE", "RMSE", "Cross Entropy", "Accuracy"),
    "Cross Entropy": ("Cross Entropy", "MAE", "Accuracy"),
    "Accuracy": ("Accuracy",),
    "Penalty": ("Penalty", "MAE", "Accuracy"),
}
# 2.3 - 2 is a hair under 0.3, and must still count as on a limit of 0.3.
_ROUNDING = 1e-12


@dataclass(frozen=True)
class Rule:
    """Which observations to keep."""

    threshold: float
    is_share: bool
    metric: str | None

    @classmethod
    def of(cls, threshold: float, threshold_is: str, metric: str | None) -> "Rule":
        is_share = threshold_is == "percentage"
        limits = (0, 1) if is_share else (-np.inf, np.inf)
        return cls(check_number("threshold", threshold, *limits, inclusive=False), is_share, metric)

    def settled(self, observations: Sequence["Observations"]) -> "Rule":
        """This rule with the name of its metric, which all of these must have."""
        choices = [name for name in _ORDER if all(name in each.scores for each in observations)]
        asked = plain_name(str(self.metric))
        for name in (name for name in choices if self.metric is None or plain_name(name) == asked):
            return replace(self, metric=name)
        hint = " Penalty needs difficulty_col." if asked == "penalty" else did_you_mean(self.metric, choices)
        raise InputError(
            f"metric={self.metric!r} is not one of those these predictions have: {listing(choices)}.{hint}"
        )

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
    # For some of them, what was true and what was predicted: values, or positions among the classes.
    outcomes: Callable[[Array], dict[str, Array]]
    # How many times each counts towards a percentage; and one of its cases, among those of `Part.pooled`.
    copies: Array | None = None
    examples: Array | None = None


def score_observations(task: Task, part: Part) -> Observations:
    cases, design = part.pooled(), part.design
    weight, group = cases.weight, cases.group_codes()
    if cases.identity is None:
        scores = task.losses(
            cases, lambda values: np.array(values, float), lambda x: x * (1.0 if weight is None else weight)
        )
        return Observations(group, {ROW: cases.rows()}, scores, partial(_of_cases, cases), weight)
    units = combine(cases.group, cases.n_groups, cases.identity, len(part.identities))
    grouping, examples = Grouping.of(len(cases), units.codes, units.n_levels, weight), units.examples
    copies = None if weight is None else exact_means(weight, grouping)

    def mean(values: Array) -> Array:
        # Exact, so that observations with the same predictions tie, and stay together at the limit.
        return exact_means(values, grouping) if copies is None else exact_means(values * weight, grouping) / copies

    names = {design.identity_col: Coded(cases.identity[examples], part.identities)}
    # The weights of an observation's rows say how often it was predicted, unless it is a case.
    is_case = design.obs_id_col in (None, design.case_col, ROW)
    scores = task.losses(cases, mean, grouping.sum)
    outcomes = partial(_of_units, cases, units.codes, units.n_levels)
    return Observations(group[examples], names, scores, outcomes, copies if is_case else None, examples)


def _of_cases(cases: Cases, rows: Array) -> dict[str, Array]:
    if cases.predicted is not None:
        return {TARGET: cases.target[rows], PREDICTED_CLASS: cases.predicted[rows]}
    return {TARGET: cases.target[rows], PREDICTION: cases.scores[0][rows]} if cases.form == "values" else {}


def _of_units(cases: Cases, unit: Array, n_units: int, chosen: Array) -> dict[str, Array]:
    """Mean values; or the class that is predicted most often, and the true one unless it changes."""
    number = np.full(n_units, -1, np.int32)
    number[chosen] = np.arange(chosen.size)
    numbers = lookup(number, unit)
    rows = np.flatnonzero(numbers >= 0)
    found, own, n_classes = _of_cases(cases, rows), numbers[rows], len(cases.classes)
    if not chosen.size:
        return found
    grouping = Grouping.of(rows.size, own, chosen.size, None if cases.weight is None else cases.weight[rows])
    if cases.predicted is None:
        return {name: np.clip(grouping.sum(x) / grouping.n, *grouping.extremes(x)) for name, x in found.items()}
    least, most = grouping.extremes(found[TARGET])
    calls = combine(own, chosen.size, found[PREDICTED_CLASS].astype(np.int32), n_classes)
    often, caller = Grouping(rows.size, calls.codes, calls.n_levels, grouping.weights).n, own[calls.examples]
    commonest = order_by([-often], caller, chosen.size)[np.searchsorted(caller, np.arange(chosen.size))]
    return {
        TARGET: np.where(least == most, least, n_classes).astype(np.int16),
        PREDICTED_CLASS: found[PREDICTED_CLASS][calls.examples[commonest]],
    }


def worst_rows(
    observations: Observations, n_groups: int, rule: Rule, limits: Array | None = None
) -> tuple[Array, Array]:
    """The observations that a settled rule keeps, worst first in each group, and the limit of each.

    `limits` are each group's, where these are not all the observations.
    """
    scores, group, metric = observations.scores, observations.group, str(rule.metric)
    if limits is None and rule.is_share:
        grouping = Grouping.of(group.size, group, n_groups, observations.copies)
        limits = grouping.quantiles(scores[metric], [rule.level])[0]
    limit = np.full(group.size, rule.threshold) if limits is None else limits[group]
    kept = np.flatnonzero(rule.keeps(scores, limit))
    keys = [scores[name][kept] * (1 if name == "Accuracy" else -1) for name in _ORDER[metric] if name in scores]
    kept = kept[order_by(keys, group[kept], n_groups)]
    return kept, limit[kept]


def worst_table(
    observations: Observations, classes: Sequence[Any], n_groups: int, rule: Rule, limits: Array | None = None
) -> Table:
    kept, limit = worst_rows(observations, n_groups, rule, limits)
    outcomes = {
        name: Coded(values, [*classes, None] if (values == len(classes)).any() else classes) if classes else values
        for name, values in observations.outcomes(kept).items()
    }
    for name in observations.names.keys() & {*outcomes, *observations.scores, "Limit"}:
        raise InputError(f"The ID column {name!r} has the name of a column of the result. Rename it.")
    named = take({GROUP: observations.group} | observations.names, kept)
    return named | outcomes | take(observations.scores, kept) | {"Limit": limit}
