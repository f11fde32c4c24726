"""How well scores put one class above the rest: areas, curves and DeLong's variance."""

from dataclasses import dataclass, replace

import numpy as np

from tidyeval_cd.arrays.codes import combine
from tidyeval_cd.arrays.compiled import Array, kernel
from tidyeval_cd.arrays.grouping import Grouping
from tidyeval_cd.arrays.sorting import ONE, Sorted, sort_labelled, sort_rows
from tidyeval_cd.arrays.threads import Memo, in_threads, once
from tidyeval_cd.tallies import sweep as sums
from tidyeval_cd.tallies.counts import Counts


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
    grid: int | None = None
    # Set where `influence` will be wanted, so that one sort serves it and the areas.
    keeps_rows: bool = False

    @once
    def auc(self) -> Array:
        concordant, discordant, top_ties = self._roc_sums[[sums.CONCORDANT, sums.DISCORDANT, sums.TOP_TIES]]
        return (concordant - np.where(self._lacks_origin, top_ties, 0)) / (concordant + discordant)

    @property
    def d_auc(self) -> Array:
        area, top_area, positives, negatives = self._roc_sums[
            [sums.D_AREA, sums.D_TOP_AREA, sums.POSITIVES, sums.NEGATIVES]
        ]
        area = np.minimum(area + np.where(self._lacks_origin, 0, top_area), 1)
        return np.where(positives * negatives > 0, area, np.nan)

    @property
    def average_precision(self) -> Array:
        return self.totals[sums.STEP_PRECISION] / self.totals[sums.POSITIVES]

    @property
    def pr_auc(self) -> Array:
        return self.totals[sums.TRAPEZOID_PRECISION] / self.totals[sums.POSITIVES]

    @once
    def auc_variance(self) -> Array:
        """DeLong's variance for independent cases, each counted as often as its weight."""
        positives, negatives, concordant, discordant, negative_squares, positive_squares = self.totals[:6]
        of_negatives = (negative_squares / negatives - (concordant / negatives) ** 2) / positives**2
        of_positives = (positive_squares / positives - (discordant / positives) ** 2) / negatives**2
        variance = np.maximum(of_positives, 0) / (positives - 1) + np.maximum(of_negatives, 0) / (negatives - 1)
        return np.where(
            np.minimum(positives, negatives) > 1, np.where(concordant * discordant > 0, variance, 0), np.nan
        )

    @once
    def influence(self) -> Array:
        """How far one copy of each case moves its group's exact AUC: its centred placement over its class's size."""
        order = self._sorted(with_rows=True)
        totals, cells, entry = replace(self, difficulty=None)._trace(order)
        influence = np.empty(self.scores.size)
        _place(order.keys, order.row_mask, order.bounds, totals, cells[0], cells[1], entry, influence)
        return influence

    def curve(self) -> Curve:
        """The counts at every threshold, under the first set of weights."""
        order = self._sorted()
        totals, cells, entry = self._trace(order)
        is_start = entry < 0
        threshold = self._score_at(order, entry)
        threshold[is_start] = np.inf
        if self.grouping.weights.size:
            called = cells[0] + cells[1]
            has_weight = is_start | (np.diff(called, prepend=0) > 0)
            cells, threshold, is_start = cells[:, has_weight], threshold[has_weight], is_start[has_weight]
        bounds = np.append(np.flatnonzero(is_start), is_start.size)
        group = np.repeat(np.arange(self.grouping.n_groups, dtype=np.int32), np.diff(bounds))
        sizes = totals[[sums.POSITIVES, sums.NEGATIVES]]
        positives, negatives = sizes if self.grouping.n_groups == 1 else np.repeat(sizes, np.diff(bounds), axis=1)
        counts = Counts(cells[0], cells[1], positives - cells[0], negatives - cells[1])
        return Curve(bounds, group, threshold, counts, Counts(*cells[2:]) if self.difficulty else None)

    def roc(self) -> tuple[Curve, Array | None]:
        """The curve whose area `auc` is, and on a grid which of its points count."""
        if not self.grid:
            return self.curve(), None
        curve = self.on_grid.curve()
        return curve, np.isfinite(curve.threshold) | ~np.asarray(self._lacks_origin)[curve.group]

    @once
    def totals(self) -> Array:
        return self._sweep(self._sorted(), self.grouping.weights)[0]

    @property
    def _roc_sums(self) -> Array:
        return self.on_grid.totals if self.grid else self.totals

    @once
    def on_grid(self) -> "Ranking":
        assert self.grid
        thresholds = np.linspace(0, 1, self.grid)
        lowered = self.sorts.get("grid", lambda: thresholds[np.searchsorted(thresholds, self.scores, "right") - 1])
        sorts = self.sorts.get("grid sorts", Memo)
        return Ranking(lowered, self.labels, self.positive, self.grouping, sorts, self.difficulty)

    @property
    def _lacks_origin(self) -> Array | bool:
        """The grid stops at 1, so the curve of a group with scores of 1 does not reach (0, 0)."""
        if not self.grid:
            return False
        highest = Grouping.of(self.scores.size, self.grouping.group, self.grouping.n_groups).extremes(self.scores)[1]
        return np.tile(highest >= 1, self.grouping.weights.shape[0])

    def _sorted(self, *, with_rows: bool = False) -> Sorted:
        group, bounds = self.grouping.group, self.sorts.get("bounds", lambda: self.grouping.bounds)
        is_weighted = self.grouping.weights.size > 0 or self.difficulty is not None
        if with_rows or self.keeps_rows or is_weighted or "rows" in self.sorts or self.scores.min(initial=0) < 0:
            return self.sorts.get("rows", lambda: sort_rows(self.scores, group, bounds, self.labels, self.positive))
        return self.sorts.get("labels", lambda: sort_labelled(self.scores, self.labels, self.positive, group, bounds))

    def _score_at(self, order: Sorted, entries: Array) -> Array:
        bits = order.keys[entries] >> ONE
        return bits.view(np.float64) if order.shift == 1 else self.scores[(bits & order.row_mask).view(np.int64)]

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


def clustered_variance(
    influence: Array, is_positive: Array, cluster: Array, grouping: Grouping, copies: Array | None = None
) -> tuple[Array, Array]:
    """Obuchowski's variance of an AUC, or of a difference of AUCs, and the clusters that hold the rarer class.

    With one case in each cluster this is DeLong's variance. `copies` says for each case how often its cluster counts.
    """
    return variance_of_totals(cluster_totals(influence, is_positive, cluster, grouping, copies))


def cluster_totals(
    influence: Array, is_positive: Array, cluster: Array, grouping: Grouping, copies: Array | None = None
) -> Array:
    """The sums over each group's clusters that `variance_of_totals` needs. They add up over sets of clusters."""
    units = combine(grouping.group, grouping.n_groups, cluster, int(cluster.max()) + 1)
    by_unit = Grouping(grouping.n_rows, units.codes, units.n_levels, grouping.weights)
    of_positives, of_negatives, positives, negatives = by_unit.sums(
        lambda rows: (
            np.where(is_positive[rows], influence[rows], 0),
            np.where(is_positive[rows], 0, influence[rows]),
            is_positive[rows],
            ~is_positive[rows],
        )
    )
    group = grouping.group[units.examples] if grouping.group.size else grouping.group
    terms = np.array(
        [
            [of_positives**2, of_negatives**2, 2 * of_positives * of_negatives],
            [positives > 0, negatives > 0, positives + negatives > 0],
        ]
    ).reshape(6, -1)
    counted = None if copies is None else copies[units.examples]
    return Grouping.of(units.n_levels, group, grouping.n_groups, counted).sums(lambda rows: list(terms[:, rows]))


def variance_of_totals(totals: Array) -> tuple[Array, Array]:
    squares, n_units = totals[:3], totals[3:]
    variance = np.maximum((squares * n_units / (n_units - 1)).sum(axis=0), 0)
    return np.where(n_units.min(axis=0) > 1, variance, np.nan), n_units.min(axis=0)


@kernel
def _place(
    keys: Array, row_mask: np.uint64, bounds: Array, totals: Array, tp: Array, fp: Array, entry: Array, out: Array
) -> None:
    """Give each case the share of the other class that its run outranks, centred and over its own class's size."""
    g = -1
    for point in range(entry.size):
        if entry[point] < 0:
            g += 1
            stop = bounds[g + 1]
            positives, negatives = totals[sums.POSITIVES, g], totals[sums.NEGATIVES, g]
            auc = totals[sums.CONCORDANT, g] / (totals[sums.CONCORDANT, g] + totals[sums.DISCORDANT, g])
            continue
        of_positive = (1 - (fp[point] + fp[point - 1]) / 2 / negatives - auc) / positives
        of_negative = ((tp[point] + tp[point - 1]) / 2 / positives - auc) / negatives
        for i in range(entry[point], stop):
            out[(keys[i] >> ONE) & row_mask] = of_positive if keys[i] & ONE else of_negative
        stop = entry[point]
