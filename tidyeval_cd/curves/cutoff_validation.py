"""Choosing a cutoff again on parts of the cases: how it does on the others."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tidyeval_cd.arrays.compiled import Array
from tidyeval_cd.curves.cutoff_counts import CutoffCounts, class_factors, counts_under, measure_along, pick
from tidyeval_cd.curves.cutoff_interval import Resamples, areas
from tidyeval_cd.curves.cutoff_predictive_values import chance_cases, is_predictive, predictive_counts
from tidyeval_cd.curves.cutoff_rule import Bound, CutoffRule
from tidyeval_cd.inference.resampling import GroupSample, samples
from tidyeval_cd.metrics.measures import Measure
from tidyeval_cd.runtime.threads import in_threads
from tidyeval_cd.tallies.counts import Counts
from tidyeval_cd.tallies.ranking import Curve
from tidyeval_cd.tallies.tallies import Tallies
from tidyeval_cd.tallies.units import Units

ENDS = ("Cutoff Lower", "Cutoff Upper")
_FOLDS, _REPEATS, _STRATIFIED = 10, 5, 1000
# The cutoffs that are tried lie at these distances from the chosen one, counted in scores, and at even steps.
_DISTANCES, _STEPS = np.unique((1.2 ** np.arange(120)).astype(np.int64)), 100


@dataclass(frozen=True)
class CutoffValidation:
    rule: CutoffRule
    measures: Sequence[Measure]
    level: float
    seed: int

    def of_blocks(self, tallies: Tallies, curve: Curve, chosen: Array) -> Array:
        """The measures and then the cutoff's interval, by block. `chosen` is each block's cutoff."""
        cases, blocks = tallies.cases, np.flatnonzero(~np.isnan(chosen) & (tallies.grouping.n > 0))
        grouping, scores, tried = cases.grouping(), cases.scores[0].copy(), []
        if cases.aligned and cases.form != "votes":
            # New cases will be scored by one model, and so on one scale.
            np.copyto(scores, cases.aligned[0], where=~np.isnan(cases.aligned[0]))
        for block in blocks:
            tried.append(_candidates(curve.threshold[curve.bounds[block] : curve.bounds[block + 1]], chosen[block]))
            rows, rising = grouping.order[grouping.bounds[block] : grouping.bounds[block + 1]], tried[-1][::-1]
            # Lowered to a candidate, any number of independent cases merge into a few.
            scores[rows] = rising[np.searchsorted(rising, scores[rows], "right") - 1]
        coarse = replace(cases.without_scores(), scores=(scores,), predicted=None, is_single_precision=False)
        units = Units(cases)
        work = zip(
            samples([coarse], units, blocks), tried, tallies.support[blocks], _n_outcomes(units)[blocks], strict=True
        )
        found = np.full((cases.n_groups, len(self.measures) + 2), np.nan)
        for block, values in zip(
            blocks, in_threads(lambda each: self._of_sample(*each), work, 10**5 * blocks.size), strict=True
        ):
            found[block] = values
        return found.T

    def _of_sample(self, sample: GroupSample, tried: Array, support: Array, n_outcomes: float) -> list[float]:
        cases, random = sample.models[0], np.random.default_rng(self.seed)
        at_hand = counts_under(cases, sample.on_cases(sample.copies[None] * 1.0), support, tried)
        gaps = [_gap(bound, at_hand) for bound in self.rule.bounds]
        rounds = [self._held_out(sample, tried, support, gaps, random) for _ in range(_REPEATS)]
        resamples, n_units = Resamples.of(self.rule, sample, support, tried, random), sample.copies.sum()
        values = self._expected(rounds, at_hand.curve, chance_cases(areas(at_hand)[0], resamples.auc) / n_outcomes)
        ends = resamples.interval(tried, self.level, cases.form == "scores")
        return [*values, *(ends if n_units > 1 else [np.nan] * 2)]

    def _expected(self, rounds: list[Curve], at_hand: Curve, chance: float) -> list[float]:
        """Each measure, from the held-out counts of all the folds."""
        points = np.searchsorted(-at_hand.threshold, -np.concatenate([each.threshold for each in rounds]))
        summed: list[Any] = [None, None]
        predictive: list[Any] = [None, None]
        for kind, name in enumerate(["counts", "d_counts"]):
            if (whole := getattr(at_hand, name)) is not None:
                folds = _joined([getattr(each, name) for each in rounds])
                summed[kind] = folds.map(lambda cells: cells.sum(keepdims=True) / _REPEATS)
                predictive[kind] = predictive_counts(folds, whole, points, _REPEATS, chance)
        plain, evened = (
            measure_along(Curve(np.arange(2), np.zeros(1, int), np.zeros(1), *each), self.measures)
            for each in (summed, predictive)
        )
        return [(evened if is_predictive(each) else plain)[each.name][0] for each in self.measures]

    def _held_out(
        self, sample: GroupSample, tried: Array, support: Array, gaps: list[Array], random: np.random.Generator
    ) -> Curve:
        """Each fold's counts at the cutoff that the other folds choose."""
        cases, dealt = sample.models[0], _dealt(sample, random)
        turns = (random.permutation(_FOLDS) + random.random()) / _FOLDS
        limits = (np.repeat(low + turns * (high - low), tried.size) for low, high in gaps)
        bounds = [replace(bound, limit=each) for bound, each in zip(self.rule.bounds, limits, strict=True)]
        training = counts_under(cases, sample.on_cases(sample.copies - dealt), support, tried)
        points, cutoffs = replace(self.rule, bounds=bounds).choose(training, cases.form == "scores", or_nearest=True)
        tested = sample.on_cases(dealt) * ~np.isnan(cutoffs)[:, None]
        tested *= class_factors(cases, tested.sum(axis=0, keepdims=True), support)
        return pick(CutoffCounts(Tallies(cases).reweighted(tested), None, tried).curve, points)


def _n_outcomes(units: Units) -> Array:
    """Those that can be lucky by themselves: each case's, but one for a cluster that has only one class."""
    if units.codes is None:
        return units.n
    sizes, positives = units.sums(np.ones(len(units.cases))), units.sums(units.cases.target * 1.0)
    n_cases = sizes if units.is_counted else np.bincount(units.codes.codes)
    return units.grouping.sum(np.where((positives == 0) | (positives == sizes), 1, n_cases))


def _candidates(falling: Array, chosen: float) -> Array:
    at, last = np.searchsorted(-falling, -chosen), falling.size - 1
    wanted = np.r_[1, at, at - _DISTANCES, at + _DISTANCES, np.linspace(0, last, _STEPS + 1).round().astype(np.int64)]
    return falling[np.unique(wanted.clip(0, last))]


def _dealt(sample: GroupSample, random: np.random.Generator) -> Array:
    """The copies of each unit in each fold. A small sample is stratified, lest a fold take much of a rare class."""
    n_units, target = sample.copies.size, sample.models[0].target
    if sample.copies.sum() > max(n_units, _STRATIFIED):
        return random.multinomial(sample.copies, np.full(_FOLDS, 1 / _FOLDS)).T * 1.0
    share = target if sample.unit is None else np.bincount(sample.unit, target) / np.bincount(sample.unit)
    units = random.permutation(np.arange(n_units).repeat(sample.copies))
    cell = np.arange(units.size) % _FOLDS * n_units + units[share[units].argsort(kind="stable")]
    return np.bincount(cell, minlength=_FOLDS * n_units).reshape(_FOLDS, n_units) * 1.0


def _gap(bound: Bound, counts: CutoffCounts) -> Array:
    """The limits that allow the same cutoffs as this one.

    The folds use them all. With the one limit, rounding would make them stricter: 90% of 20 cases spares two, but 90%
    of 18 only one.
    """
    values = counts.metrics([bound.measure])[bound.measure.name]
    signed, is_met = bound.sign * values[np.isfinite(values)], bound.shortfall(values[np.isfinite(values)]) == 0
    if is_met.all() or not is_met.any():
        return np.full(2, bound.limit)
    return bound.sign * np.array([signed[~is_met].max(), signed[is_met].min()])


def _joined(counts: Sequence[Counts]) -> Counts:
    return Counts(*np.hstack([[each.tp, each.fp, each.fn, each.tn] for each in counts]))
