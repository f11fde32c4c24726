"""How far training on other cases would move a metric of calls, by moving the probabilities past the cutoff.

Training settles the level and the spread of a model's probabilities only so well. Where few cases reach the cutoff, a
slightly steeper model calls many more, and that can outweigh the luck of who was tested.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import expit, logit

from tidyeval_cd.arrays.compiled import Array
from tidyeval_cd.cases import Cases
from tidyeval_cd.inputs.scores import score_blocks
from tidyeval_cd.metrics.measures import Measure
from tidyeval_cd.tallies.tallies import Tallies
from tidyeval_cd.tallies.units import Units
from tidyeval_cd.tasks.class_predictions import classify

_LARGEST_LOGIT, _LARGEST_DRIFT = 20, 2


def cutoff_drift(cases: Cases, units: Units, measures: Sequence[Measure]) -> Array:
    """For each measure and group, its change over one standard error of a logistic calibration line at the cutoff."""
    drift, of_calls = np.zeros((len(measures), cases.n_groups)), [m.metric.tally.is_of_calls for m in measures]
    if cases.form != "probabilities" or cases.positive is None or not any(of_calls) or units.inflation.max() == 1:
        return drift
    grouping, cut = cases.grouping(), _logits(np.asarray(cases.cutoff))
    distance, information = _logits(cases.scores[0]) - cut, cases.scores[0] * (1 - cases.scores[0])
    level, cross, spread = grouping.sums(lambda rows: [information[rows] * distance[rows] ** k for k in range(3)])
    variance = spread / np.maximum(level * spread - cross**2, 0) * grouping.n / units.n
    error = np.fmin(np.sqrt(variance), _LARGEST_DRIFT)[cases.group_codes()]
    counted = [measure for measure, is_of_calls in zip(measures, of_calls, strict=True) if is_of_calls]
    calls = (classify(cases.scores, expit(cut + sign * error), cases.positive) for sign in (-1, 1))
    low, high = (score_blocks(Tallies(replace(cases, predicted=each)), counted) for each in calls)
    drift[of_calls] = np.nan_to_num((high - low) / 2, posinf=0, neginf=0) * (units.inflation > 1)
    return drift


def drift_between(model: Cases, reference: Cases, own: Array, other: Array) -> Array:
    """That of a difference. Models drift together as far as their predictions are alike."""
    if not (own * other).any():
        return np.abs(own - other)
    grouping, (x, y) = model.grouping(), (_logits(cases.scores[0]) for cases in (model, reference))
    x, y = grouping.centred(x), grouping.centred(y)
    likeness = np.nan_to_num(grouping.sum(x * y) / np.sqrt(grouping.sum(x * x) * grouping.sum(y * y))).clip(0, 1)
    return np.sqrt(np.maximum(own**2 + other**2 - 2 * likeness * own * other, 0))


def _logits(probabilities: Array) -> Array:
    return np.clip(logit(probabilities), -_LARGEST_LOGIT, _LARGEST_LOGIT)
