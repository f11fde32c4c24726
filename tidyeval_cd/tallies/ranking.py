"""How well scores put one class above the rest: the sweep, the curves and each case's influence."""

from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from tidyeval_cd.arrays.codes import lookup
from tidyeval_cd.arrays.compiled import Array, kernel
from tidyeval_cd.arrays.grouping import Grouping
from tidyeval_cd.arrays.sorting import Sorted, sort_labelled, sort_rows
from tidyeval_cd.runtime.threads import Memo, in_threads, once
from tidyeval_cd.tallies import sweep as sums
from tidyeval_cd.tallies.counts import Counts

ONE = np.uint64(1)


class RankingKey(NamedTuple):
    """Names a ranking of some cases.

    It is of the class at `position`, or else of the positive one, against the rest. "balanced" makes each class of
    the rest weigh the same, and "micro" ranks every pair of a case and a class together.
    """

    position: int | None = None
    kind: Literal["plain", "balanced", "micro"] = "plain"
    # Whether the scores are lowered to the cases' grid.
    on_grid: bool = False
    # Whether the scores of different folds are taken as they are, and not as aligned.
    pools_folds: bool = False


@dataclass(frozen=True)
class Curve:
    """Counts at each threshold: group by group, from infinity down through every distinct score."""

    bounds: Array
    group: Array
    threshold: Array
    counts: Counts
    d_counts: Counts | None


@dataclass(frozen=True)
class Ranking:
    """Scores for the cases whose label is `positive` against all others. Results are one per group."""

    scores: Array
    labels: Array
    positive: int
    grouping: Grouping
    # Keeps the sort, which other weights for the same scores can use again.
    sorts: Memo
    difficulty: tuple[Array, Array] | None = None
    # Set where `influence` will be wanted, so that one sort serves it and the areas.
    keeps_rows: bool = False

    @once
    def influence(self) -> Array:
        """How far one copy of each case moves its group's exact AUC: its centred placement over its class's size."""
        order, influence = self._sorted(with_rows=True), np.empty((1, self.scores.size))
        positives, negatives, concordant, discordant = replace(self, difficulty=None).totals()[:4]
        auc, pairs, none = concordant / (concordant + discordant), positives * negatives, np.zeros(positives.size)
        terms = np.array([[-1 / pairs, none, (1 - auc) / negatives], [none, 1 / pairs, -auc / positives]])
        _place(order.keys, np.uint64(order.shift), order.bounds, self.grouping.weights[0], terms[None], influence)
        return influence[0]

    def outranked(self) -> Array:
        """The positives, and the negatives, that each case outranks. A tie counts half, also that with itself."""
        order, found = self._sorted(with_rows=True), np.empty((2, self.scores.size))
        terms = np.broadcast_to(np.eye(2, 3)[:, None, :, None], (2, 2, 3, self.grouping.n_groups))
        _place(order.keys, np.uint64(order.shift), order.bounds, self.grouping.weights[0], terms, found)
        return found

    def curve(self) -> Curve:
        """The counts at every threshold, under the first set of weights."""
        order = self._sorted()
        totals, cells, entry = self._trace(order)
        if self.grouping.weights.size:
            has_weight = (entry < 0) | (np.diff(cells[0] + cells[1], prepend=0) > 0)
            cells, entry = cells[:, has_weight], entry[has_weight]
        bounds, group = np.empty(self.grouping.n_groups + 1, np.int64), np.empty(entry.size, np.int32)
        missed, rejected = np.empty(entry.size), np.empty(entry.size)
        sizes = totals[[sums.POSITIVES, sums.NEGATIVES]]
        _describe_points(entry, cells[0], cells[1], sizes, bounds, group, missed, rejected)
        threshold = self._score_at(order, entry)
        threshold[bounds[:-1]] = np.inf
        counts = Counts(cells[0], cells[1], missed, rejected)
        return Curve(bounds, group, threshold, counts, Counts(*cells[2:]) if self.difficulty else None)

    def totals(self) -> Array:
        """The sums of the sweep, from which every area follows."""
        return self._sweep(self._sorted(), self.grouping.weights)[0]

    def on_grid(self, n_thresholds: int) -> "Ranking":
        thresholds = np.linspace(0, 1, n_thresholds)
        lowered = self.sorts.get("grid", lambda: thresholds[np.searchsorted(thresholds, self.scores, "right") - 1])
        return replace(self, scores=lowered, sorts=self.sorts.get("grid sorts", Memo), keeps_rows=False)

    def _sorted(self, *, with_rows: bool = False) -> Sorted:
        group, bounds = self.grouping.group, self.sorts.get("bounds", lambda: self.grouping.bounds)
        is_weighted = self.grouping.weights.size > 0 or self.difficulty is not None
        if with_rows or self.keeps_rows or is_weighted or "rows" in self.sorts or self.scores.min(initial=0) < 0:
            return self.sorts.get("rows", lambda: sort_rows(self.scores, group, bounds, self.labels, self.positive))
        return self.sorts.get("labels", lambda: sort_labelled(self.scores, self.labels, self.positive, group, bounds))

    def _score_at(self, order: Sorted, entries: Array) -> Array:
        bits = lookup(order.keys, np.maximum(entries, 0)) if order.keys.size else np.zeros(entries.size, np.uint64)
        bits >>= 1
        found = bits.view(f"f{bits.itemsize}") if order.shift == 1 else lookup(self.scores, bits & order.row_mask)
        return found.astype(float, copy=False)

    def _trace(self, order: Sorted) -> tuple[Array, Array, Array]:
        room = self.scores.size + self.grouping.n_groups
        cells, entry = np.zeros((6 if self.difficulty else 2, room)), np.empty(room, np.int32)
        totals, n_points = self._sweep(order, self.grouping.weights[:1], cells, entry)
        return totals, cells[:, :n_points], entry[:n_points]

    def _sweep(
        self, order: Sorted, weights: Array, curve: Array | None = None, entry: Array | None = None
    ) -> tuple[Array, int]:
        def arrange_difficulty() -> list[Array]:
            return in_threads(lambda values: order.arrange(values[None, :])[0], self.difficulty or (), order.keys.size)

        right, wrong = arrange_difficulty() if self.difficulty else (None, None)
        totals = np.zeros((sums.N_SUMS, weights.shape[0], self.grouping.n_groups))
        arranged = order.arrange(weights) if weights.size else None
        n_points = sums.sweep(
            order.keys,
            np.uint64(order.shift),
            order.bounds,
            arranged,
            right,
            wrong,
            totals,
            curve,
            entry,
        )
        return totals.reshape(sums.N_SUMS, -1), n_points


@kernel
def _describe_points(
    entry: Array, tp: Array, fp: Array, sizes: Array, out_bounds: Array, out_group: Array, out_fn: Array, out_tn: Array
) -> None:
    """Each group's points begin with an entry of -1."""
    g, positives, negatives = -1, 0.0, 0.0
    for i in range(entry.size):
        if entry[i] < 0:
            g += 1
            out_bounds[g], positives, negatives = i, sizes[0, g], sizes[1, g]
        out_group[i], out_fn[i], out_tn[i] = g, positives - tp[i], negatives - fp[i]
    out_bounds[-1] = entry.size


@kernel
def _place(keys: Array, shift: np.uint64, bounds: Array, weights: Array, terms: Array, out: Array) -> None:
    """Give each case a * the positives that it outranks + b * the negatives + c.

    `terms` are a, b and c by row of `out`, then by the case's label; its last axis is the group.
    """
    row_mask = (ONE << (shift - ONE)) - ONE
    for g in range(bounds.size - 1):
        start, positives, negatives = bounds[g], 0.0, 0.0
        while start < bounds[g + 1]:
            stop, tied_positives, tied_negatives = start, 0.0, 0.0
            while stop < bounds[g + 1] and (keys[stop] ^ keys[start]) >> shift == 0:
                weight = weights[(keys[stop] >> ONE) & row_mask] if weights.size else 1.0
                tied_positives += weight * (keys[stop] & ONE)
                tied_negatives += weight * (~keys[stop] & ONE)
                stop += 1
            for r in range(out.shape[0]):
                for i in range(start, stop):
                    label = keys[i] & ONE
                    out[r, (keys[i] >> ONE) & row_mask] = (
                        terms[r, label, 0, g] * (positives + tied_positives / 2)
                        + terms[r, label, 1, g] * (negatives + tied_negatives / 2)
                        + terms[r, label, 2, g]
                    )
            start, positives, negatives = stop, positives + tied_positives, negatives + tied_negatives
