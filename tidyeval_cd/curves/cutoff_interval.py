"""How far a cutoff moves when it is chosen again on resamples."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtr

from tidyeval_cd.arrays.compiled import Array
from tidyeval_cd.cases import Cases
from tidyeval_cd.curves.cutoff_counts import CutoffCounts, counts_under
from tidyeval_cd.curves.cutoff_rule import CutoffRule
from tidyeval_cd.inference.formulas import critical_t
from tidyeval_cd.inference.resampling import GroupSample

_RESAMPLES = 200
# The mean number of unseen cases of each class in a resample: the half of Jeffreys's prior.
_UNSEEN = 0.5
# The weights that are held at a time.
_BATCH = 1 << 21


@dataclass(frozen=True)
class Resamples:
    """For each resample: its highest and its lowest best cutoff, as positions among those tried, and its AUC."""

    highest: Array
    lowest: Array
    auc: Array
    # The units of the rarer class. Unequal weights make them count as fewer.
    n_units: float

    @classmethod
    def of(
        cls, rule: CutoffRule, sample: GroupSample, support: Array, tried: Array, random: np.random.Generator
    ) -> "Resamples":
        size, found, units = max(_BATCH // sample.cost, 1), [], _ClassUnits.of(sample)
        for drawn in sample.draws(random.bit_generator, [min(size, left) for left in range(_RESAMPLES, 0, -size)]):
            cases, weights = _with_unseen_cases(sample.models[0], drawn, units, random)
            counts = counts_under(cases, weights, support, tried)
            found.append((*_best_places(rule, counts, cases.form == "scores"), areas(counts)))
        highest, lowest, auc = map(np.concatenate, zip(*found, strict=True))
        return cls(highest, lowest, auc, min(each.count for each in units))

    def interval(self, tried: Array, level: float, is_raw: bool) -> Array:
        """Percentiles, moved out as far as Student's t would reach. A score stands for the cutoffs down to the next."""
        if 2 * self.highest.size < _RESAMPLES:
            return np.full(2, np.nan)
        n = max(self.n_units, 2)
        tail = ndtr(-critical_t(level, np.array([n - 1]))[0] * np.sqrt(n / (n - 1)))
        first = np.floor(np.quantile(self.highest, tail, method="weibull"))
        last = np.ceil(np.quantile(self.lowest, 1 - tail, method="weibull"))
        ends = np.append(tried, -np.inf)[[int(last) + 1, int(first)]]
        return ends if is_raw else ends.clip(0, 1)


@dataclass(frozen=True)
class _ClassUnits:
    """The units that have cases of one class: their mean weight in it, and how many of equal weight they are worth."""

    label: int
    weight: float
    count: float
    # The cases that score as badly for this class as its worst, or worse; and the chance that each is drawn.
    beyond: Array
    chances: Array

    @classmethod
    def of(cls, sample: GroupSample) -> list["_ClassUnits"]:
        cases, weight, found = sample.models[0], sample.on_cases(sample.copies[None] * 1.0)[0], []
        for label in np.unique(cases.target):
            is_own, scores = cases.target == label, cases.scores[0] * (1 if label == cases.positive else -1)
            totals = weight * is_own if sample.unit is None else np.bincount(sample.unit, weight * is_own)
            mean = totals.sum() / sample.copies[totals > 0].sum()
            count = totals.sum() ** 2 / (totals**2 / sample.copies).sum()
            beyond = np.flatnonzero(scores <= scores[is_own].min())
            found.append(cls(label, mean, count, beyond, weight[beyond] / weight[beyond].sum()))
        return found


def _with_unseen_cases(
    cases: Cases, drawn: Array, units: list[_ClassUnits], random: np.random.Generator
) -> tuple[Cases, Array]:
    """Add to some resamples a positive that scores below all those seen, or a negative above all.

    Without them no resample could reach the best cutoff where it lies beyond a class's last case. Under a sensitivity
    of 0.95 it does so in a third of the samples with 20 positives.
    """
    rows, targets, weights = [np.arange(len(cases))], [cases.target], [drawn]
    for each in units:
        places, place = np.unique(random.choice(each.beyond, len(drawn), p=each.chances), return_inverse=True)
        added = np.zeros((len(drawn), places.size))
        added[np.arange(len(drawn)), place] = random.poisson(_UNSEEN, len(drawn)) * each.weight
        rows.append(places)
        targets.append(np.full(places.size, each.label, cases.target.dtype))
        weights.append(added)
    return replace(cases.take(np.concatenate(rows)), target=np.concatenate(targets)), np.hstack(weights)


def _best_places(rule: CutoffRule, counts: CutoffCounts, is_raw: bool) -> tuple[Array, Array]:
    """The first and last best point of each resample that has one.

    Where the bounds are not met, the cutoff that meets them may lie beyond all the scores.
    """
    n_resamples, n_tried = counts.bounds.size - 1, counts.bounds[1]
    resample, place = np.divmod(rule.best_points(counts, is_raw, or_nearest=rule.strictest is None)[0], n_tried)
    is_first = np.diff(resample, prepend=-1) > 0
    beyond = np.arange(n_tried)[[] if rule.strictest is None else [rule.strictest] * (n_resamples - is_first.sum())]
    return np.r_[place[is_first], beyond], np.r_[place[np.roll(is_first, -1)], beyond]


def areas(counts: CutoffCounts) -> Array:
    """The AUC of each group, if all have the same cutoffs."""
    cells = counts.curve.counts.map(lambda cells: cells.reshape(counts.bounds.size - 1, -1))
    with np.errstate(invalid="ignore"):
        doubled = (np.diff(cells.fp) * (cells.tp[:, 1:] + cells.tp[:, :-1])).sum(axis=1)
        return doubled / (2 * cells.positives[:, 0] * cells.negatives[:, 0])
