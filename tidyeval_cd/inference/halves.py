"""Scoring models on random halves of their cases, with clusters whole and the same halves in every repeat."""

from collections.abc import Sequence

import numpy as np

from tidyeval_cd.arrays.compiled import Array
from tidyeval_cd.cases import Cases
from tidyeval_cd.inference.delong import suits_delong
from tidyeval_cd.inference.many_classes import class_influence, has_many_classes
from tidyeval_cd.metrics.measures import Measure
from tidyeval_cd.tallies.tallies import Tallies
from tidyeval_cd.tallies.units import Units

# In array elements: a batch of weightings stays in the cache.
_BATCH = 1 << 19
# From this many units of each class, AUC moves by the sum of its cases' influences, and that sum is normal.
_MANY_UNITS = 2000


def scores_of_halves(tallies: Sequence[Tallies], units: Units, measure: Measure, n_halves: int, seed: int) -> Array:
    """By model, split and side, the mean over the blocks. A half counts twice, so that totals keep their size."""
    find = _from_influences if _is_linear(measure, tallies[0], units) else _dealt
    return find(tallies, measure, n_halves // 2, np.random.default_rng(seed))


def _is_linear(measure: Measure, tallies: Tallies, units: Units) -> bool:
    if measure.emphasis or tallies.cases.grid:
        return False
    if suits_delong(measure):
        return bool(units.worth_per_class[units.n > 0].min() >= _MANY_UNITS)
    return has_many_classes(measure, tallies)


def _dealt(tallies: Sequence[Tallies], measure: Measure, n_splits: int, random: np.random.Generator) -> Array:
    cases, has_cases = tallies[0].cases, tallies[0].grouping.n > 0
    unit, copies, weight = _units(cases, [each.cases for each in tallies])
    per_batch, scores = max(_BATCH // (2 * len(cases)), 1), np.empty((len(tallies), n_splits, 2))
    for start in range(0, n_splits, per_batch):
        shape = (min(per_batch, n_splits - start), copies.size)
        first = random.integers(2, size=shape) if cases.copies is None else random.binomial(copies, 0.5, shape)
        weights = np.stack([first, copies - first], axis=1).reshape(-1, copies.size).take(unit, axis=1) * (2 * weight)
        for own, each in zip(scores, tallies, strict=True):
            by_block = measure.compute(each.reweighted(weights)).reshape(-1, 2, cases.n_groups)
            own[start : start + per_batch] = by_block[..., has_cases].mean(axis=-1)
    return scores


def _from_influences(tallies: Sequence[Tallies], measure: Measure, n_splits: int, random: np.random.Generator) -> Array:
    """Draws that vary as the halves would, for the price of one sweep."""
    has_cases, (unit, copies, weight) = tallies[0].grouping.n > 0, _units(tallies[0].cases)
    influences = (each.influence() if suits_delong(measure) else class_influence(measure, each) for each in tallies)
    moves = np.array([np.bincount(unit, np.nan_to_num(each) * weight) for each in influences])
    moves *= np.sqrt(copies) / has_cases.sum()
    # The symmetric root of their covariance, found without squaring, so that close models keep their digits.
    _, sizes, directions = np.linalg.svd(np.linalg.qr(moves.T, "r"), full_matrices=False)
    noise = directions.T * sizes @ directions @ random.normal(size=(len(tallies), n_splits))
    scores = np.array([measure.compute(each)[has_cases].mean() for each in tallies])
    return scores[:, None, None] + noise[..., None] * [1, -1]


def _units(cases: Cases, models: Sequence[Cases] = ()) -> tuple[Array, Array, Array]:
    """Each case's independent unit, each unit's copies, and what a case weighs in one copy.

    Rows are numbered by their values under the `models`, so that their order does not matter.
    """
    if (codes := cases.participant) is not None:
        unit = np.unique(codes, return_inverse=True)[1]
    elif models:
        values = [each for model in models for each in (*model.scores, model.predicted)] + [cases.target, cases.weight]
        unit = np.argsort(np.lexsort([each for each in values if each is not None]))
    else:
        unit = np.arange(len(cases))
    copies = np.ones(unit.max() + 1, np.int64)
    if cases.copies is not None:
        copies[unit] = cases.copies
    return unit, copies, np.ones(len(cases)) if cases.weight is None or cases.copies is not None else cases.weight
