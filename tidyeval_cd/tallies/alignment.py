"""Putting the scores of different folds on one scale.

A fold's scores rise and fall with the outcomes of the other folds, on which its model was trained. So the AUC is the
share of pairs that are ranked rightly by a model that saw neither case. The scores are then dealt out again among the
cases, in an order that gives this AUC and otherwise stays as near to their own as the folds allow.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tidyeval_cd.arrays.codes import combine
from tidyeval_cd.arrays.compiled import Array, helper, kernel
from tidyeval_cd.arrays.grouping import Grouping
from tidyeval_cd.arrays.sorting import sort_rows
from tidyeval_cd.cases import Cases
from tidyeval_cd.runtime.threads import Memo
from tidyeval_cd.tallies.ranking import Ranking
from tidyeval_cd.tallies.training import count_distinct

# Places that differ by less are tied.
_DECIMALS = 11
_N_TRIES = 24
# The F ratio of the folds up to which they are taken to be on one scale.
_BEYOND_CHANCE = 3
WHY_UNALIGNED = (
    "Cases are ranked only by a model that saw neither, and too few folds hold both classes. Use stratified folds, or "
    'cross_validate, which fits the models needed. "Pooled AUC" ranks across folds, and can be far too low.'
)


class Rivals(NamedTuple):
    """Further predictions of the cases, each by a model that held out several folds. Its groups are those models."""

    cases: Cases
    # Each one's position among the cases that are to be aligned.
    positions: Array


def with_folds_aligned(cases: Cases, rivals: Rivals | None = None) -> Cases:
    """Compare the cases within each fold and, with `rivals`, across folds too."""
    if not cases.scores or cases.form in ("classes", "values", "marks") or cases.fold is None or _is_aligned(cases):
        return cases
    is_folded = count_distinct(cases, cases.fold) > 1
    if not is_folded.any():
        return replace(cases, aligned=())
    by_fold, rivals_by_fold = fold_grouping(cases), rivals and fold_grouping(rivals.cases)
    aligned = []
    for number in range(len(cases.scores)):
        results = _results(cases, number, by_fold)
        if rivals and rivals_by_fold:
            others = _results(rivals.cases, number, rivals.cases.grouping())
            others -= _results(rivals.cases, number, rivals_by_fold)
            results += [np.bincount(rivals.positions, each, len(cases)) for each in others]
        with np.errstate(all="ignore"):
            aligned.append(_aligned(cases, number, results, by_fold, is_folded))
    return replace(cases, aligned=tuple(aligned))


def _is_aligned(cases: Cases) -> bool:
    """Whether there are aligned scores, and they were dealt from these scores and not from ones since replaced."""
    return bool(cases.aligned) and bool(np.isin(cases.aligned[0][:1000], cases.unaligned[0]).any())


def fold_grouping(cases: Cases) -> Grouping:
    assert cases.fold is not None
    cells = combine(cases.group, cases.n_groups, cases.fold, int(cases.fold.max()) + 1)
    return Grouping.of(len(cases), cells.codes, cells.n_levels, cases.weight)


def _results(cases: Cases, number: int, grouping: Grouping) -> Array:
    """The positives and the negatives that each case outranks in its group, and then those that it meets."""
    position = cases.scored_classes[number]
    met = _class_sizes(cases.target == position, grouping).take(grouping.codes(), axis=1)
    ranking = Ranking(cases.unaligned[number], cases.target, position, grouping, Memo())
    return np.concatenate([ranking.outranked(), met])


def _class_sizes(is_positive: Array, grouping: Grouping) -> Array:
    return grouping.sums(lambda rows: (is_positive[rows], ~is_positive[rows]))


def _aligned(cases: Cases, number: int, results: Array, by_fold: Grouping, is_folded: Array) -> Array:
    scores, is_positive = cases.unaligned[number], cases.target == cases.scored_classes[number]
    grouping, group, (won, met) = cases.grouping(), cases.group_codes(), np.split(results, 2)
    has_met = met > 1e-12 * met.sum(axis=0)
    sizes, paired = _class_sizes(is_positive, grouping), has_met.all(axis=0)
    wins, pairs, *in_pairs = grouping.sums(
        lambda rows: [
            each[rows]
            for each in (won[1] * is_positive, met[1] * is_positive, paired & is_positive, paired & ~is_positive)
        ]
    )
    # A case's share of wins, as if it had met the classes in their overall proportions.
    proportions = sizes.take(group, axis=1) * has_met
    share = (np.where(has_met, won / met, 0) * proportions).sum(axis=0) / proportions.sum(axis=0)
    place = _shares_below(scores, grouping)
    doubt = np.clip(_disagreement(cases, place, share, is_positive, by_fold), 1e-6, 1).round(_DECIMALS - 3)[group]
    dealt = _dealt_for(
        wins / pairs,
        _shares_below((place + doubt * (share - place)).round(_DECIMALS), grouping),
        scores,
        is_positive,
        grouping,
    )
    is_ranked, has_pairs = is_folded & sizes.all(axis=0), 2 * np.min(in_pairs, axis=0) >= sizes.min(axis=0)
    return np.where(is_ranked[group], np.where(has_pairs[group], dealt, np.nan), scores)


def _shares_below(values: Array, grouping: Grouping) -> Array:
    """The share of its group that lies below each value. A tie counts half."""
    below = Ranking(values, np.zeros(values.size, np.int16), 0, grouping, Memo()).outranked()[0]
    return (below / grouping.n[grouping.codes()]).round(_DECIMALS)


def _disagreement(cases: Cases, place: Array, share: Array, is_positive: Array, by_fold: Grouping) -> Array:
    """From 0 to 1, how far each group's folds are on different scales, so that shares of wins order its cases better.

    It rises as the spread between folds passes what chance would give, and as the classes explain the gap between
    place and share.
    """
    grouping, group = cases.grouping(), cases.group_codes()
    by_class = Grouping.of(len(cases), 2 * group + is_positive, 2 * cases.n_groups, cases.weight)

    def squares(values: Array, within: Grouping) -> Array:
        return grouping.sum(within.centred(values) ** 2)

    rest, gap = by_class.centred(place), share - place
    total, inside = grouping.sum(rest**2), squares(rest, by_fold)
    n_folds = grouping.sum(1 / by_fold.n[by_fold.codes()])
    n = grouping.n if cases.copies is not None else np.diff(grouping.bounds)
    of_folds = 1 - _BEYOND_CHANCE * inside / np.where(n - n_folds > 0.5, n - n_folds, np.nan) / (
        (total - inside) / (n_folds - 1)
    )
    is_flat = np.ptp(grouping.extremes(share.round(_DECIMALS)), axis=0) == 0
    of_classes = 1 - squares(gap, by_class) / squares(gap, grouping)
    return np.where(is_flat, 1, np.nan_to_num(np.fmax(of_folds, of_classes**2)))


def _dealt_for(auc: Array, place: Array, scores: Array, is_positive: Array, grouping: Grouping) -> Array:
    """Deal the scores out by place, after moving all the positives as far as brings the AUC nearest to `auc`."""
    order, rising = (sort_rows(each, grouping.group, grouping.bounds).rows() for each in (place, scores))
    weight = (grouping.weights[0] if grouping.weights.size else 1.0) / grouping.n[grouping.codes()]
    dealt, found = np.empty((2, scores.size))
    # On the logit scale, so that a small move does not carry cases past all those at the top.
    _move(
        np.log(place / (1 - place)).clip(-40, 40)[order],
        is_positive[order],
        weight[order],
        scores[rising],
        weight[rising],
        grouping.bounds,
        auc,
        dealt,
    )
    found[order] = dealt
    return found


@kernel
def _move(
    place: Array, is_positive: Array, weight: Array, scores: Array, room: Array, bounds: Array, auc: Array, out: Array
) -> None:
    """Bisect for each group's shift. The first try, 0, is kept unless another is better."""
    for g in range(auc.size):
        own = slice(bounds[g], bounds[g + 1])
        low, high, best, least = -16.0, 16.0, 0.0, np.inf
        for _ in range(_N_TRIES):
            shift = (low + high) / 2
            excess = _deal(shift, place[own], is_positive[own], weight[own], scores[own], room[own], out[own]) - auc[g]
            if abs(excess) < least - 1e-9:
                best, least = shift, abs(excess)
            if not least > 1e-6:
                break
            # Off centre, so that no shift but 0 ties a positive with a negative.
            low, high = (low, shift - 1e-9) if excess > 0 else (shift + 1e-9, high)
        _deal(best, place[own], is_positive[own], weight[own], scores[own], room[own], out[own])


@helper
def _deal(
    shift: float, place: Array, is_positive: Array, weight: Array, scores: Array, room: Array, out: Array
) -> float:
    """Merge the classes by place, give each run of ties the score at its middle, and return the AUC of those scores."""
    n, cursors, level = place.size, np.zeros(2, np.int64), 0
    reached = room[0] if n else 0.0
    positives = negatives = wins = tied_positives = tied_negatives = 0.0
    last = np.nan
    while True:
        for label in range(2):
            while cursors[label] < n and is_positive[cursors[label]] != label:
                cursors[label] += 1
        first, second = cursors[0], cursors[1]
        key = min(place[first] if first < n else np.inf, place[second] + shift if second < n else np.inf)
        if key == np.inf:
            return wins / np.float64(positives * negatives)
        up = down = 0.0
        while cursors[0] < n and place[cursors[0]] == key:
            down += weight[cursors[0]] * (1 - is_positive[cursors[0]])
            cursors[0] += 1
        while cursors[1] < n and place[cursors[1]] + shift == key:
            up += weight[cursors[1]] * is_positive[cursors[1]]
            cursors[1] += 1
        # The nudge settles a middle that falls between two scores.
        while level < n - 1 and reached < positives + negatives + (up + down) / 2 + 1e-10:
            level += 1
            reached += room[level]
        if scores[level] != last:
            last, tied_positives, tied_negatives = scores[level], 0.0, 0.0
        wins += up * (negatives - tied_negatives / 2 + down / 2) + down * tied_positives / 2
        positives, negatives = positives + up, negatives + down
        tied_positives, tied_negatives = tied_positives + up, tied_negatives + down
        for label, start in enumerate((first, second)):
            for i in range(start, cursors[label]):
                if is_positive[i] == label:
                    out[i] = last
