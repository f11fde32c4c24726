"""The tallies of some cases: their statistics, confusion counts and rankings."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from tidyeval_cd.arrays.compiled import Array
from tidyeval_cd.arrays.grouping import Grouping
from tidyeval_cd.arrays.score_intervals import Interval
from tidyeval_cd.cases import Cases, Emphasis
from tidyeval_cd.limits import check_rows
from tidyeval_cd.runtime.threads import Memo, in_threads, once
from tidyeval_cd.tallies.areas import Areas
from tidyeval_cd.tallies.auc_variance import AucSpread, obuchowski_variance, unit_totals
from tidyeval_cd.tallies.counts import Counts, count_classes
from tidyeval_cd.tallies.ranking import Curve, Ranking, RankingKey
from tidyeval_cd.tallies.scales import unscaled
from tidyeval_cd.tallies.totals import Statistic, Totals
from tidyeval_cd.tallies.training import TRAINING_INFLATION
from tidyeval_cd.tallies.units import Units

POSITIVE_CLASS = RankingKey()


class Tallies(Totals):
    """What metrics are computed from.

    Only the methods of `Totals`, `sweep`, `curve`, `units` and `unit_totals` look at single cases. A lazy frame
    replaces those.
    """

    # How far the area under a thinned ROC table can be from the exact one. In memory nothing is thinned.
    roc_error: Array | None = None

    def reweighted(self, weights: Array) -> "Tallies":
        """The tallies under each row of `weights`, which replaces the cases' own. Nothing is sorted again."""
        return Tallies(self.cases, replace(self.grouping, weights=weights), self.sorts)

    def emphasised(self, emphasis: Emphasis | None) -> "Tallies":
        """The tallies with each case weighted by its ease or by its difficulty as well."""

        def make(emphasis: Emphasis) -> Tallies:
            tallies = self._emphasised(emphasis)
            tallies.n_unemphasised = self.total(_COUNTING_CASES, emphasis)
            return tallies

        return self if emphasis is None else self.made.get(emphasis, partial(make, emphasis))

    def _emphasised(self, emphasis: Emphasis) -> "Tallies":
        factors, weights = self.cases.factors(emphasis)[None, :], self.grouping.weights
        grouping = replace(self.grouping, weights=weights * factors if weights.size else factors)
        return Tallies(self.cases.emphasised(emphasis), grouping, self.sorts)

    def class_counts(self, by_difficulty: bool = False) -> Counts:
        """Each class against the rest, with a column per class."""
        return self.made.get(
            ("counts", by_difficulty), lambda: count_classes(self.cases, self.grouping, by_difficulty=by_difficulty)
        )

    def counts(self, by_difficulty: bool = False) -> Counts:
        """The positive class against the other."""
        return self.made.get(
            ("positive", by_difficulty),
            lambda: self.class_counts(by_difficulty).map(lambda cells: cells[:, self.cases.positive].copy()),
        )

    @once
    def support(self) -> Array:
        """The cases of each class."""
        return self.class_counts().positives

    @once
    def is_present(self) -> Array:
        """Whether a group holds or predicts each class."""
        return self.support + self.class_counts().fp > 0

    def areas(self, key: RankingKey = POSITIVE_CLASS) -> Areas:
        def sweep(on_grid: bool) -> Array:
            sums = self.sweep(self.gridded(key) if on_grid else key)
            return sums * self.if_ranked(key) if self.cases.aligned else sums

        return Areas(sweep, self.lacks_origin(key), lambda: self.areas(self.pooled(key)))

    def pooled(self, key: RankingKey) -> RankingKey:
        return key._replace(pools_folds=True) if self.cases.aligned else key

    def if_ranked(self, key: RankingKey) -> Array:
        """1 for each group, or NaN where its folds hold too few pairs to be aligned."""
        if key.pools_folds or not self.cases.aligned:
            return np.ones(self.grouping.size)
        return np.where(self.total(_UNALIGNED, key.position) > 0, np.nan, 1)

    def per_class(self, measure: Callable[[Areas], Array], *, balanced: bool = False) -> Array:
        """A column for each class against the rest."""

        def measure_class(position: int) -> Array:
            with np.errstate(all="ignore"):
                return measure(self.areas(RankingKey(position, "balanced" if balanced else "plain")))

        n_classes = len(self.cases.classes)
        return np.column_stack(in_threads(measure_class, range(n_classes), len(self.cases) * n_classes))

    def gridded(self, key: RankingKey) -> RankingKey:
        return key._replace(on_grid=True) if self.cases.grid else key

    def lacks_origin(self, key: RankingKey) -> Array | bool:
        """Whether a group has scores of 1, which the grid cannot rise above."""
        return bool(self.cases.grid) and self.total(_HIGHEST_SCORE, key.position, key.pools_folds) >= 1

    def sweep(self, key: RankingKey) -> Array:
        return self.made.get(key, lambda: self.ranking(key).totals())

    def curve(self, key: RankingKey = POSITIVE_CLASS) -> Curve:
        return self.ranking(key).curve()

    def influence(self, key: RankingKey = POSITIVE_CLASS) -> Array:
        return self.made.get(("influence", key), lambda: self.ranking(key).influence)

    def units(self) -> Units:
        return Units(self.cases)

    def unit_totals(self, key: RankingKey, influence: Array | None = None) -> Array:
        """The totals of an influence, by default that on the AUC, over the independent units."""
        cases, influence = self.cases, self.influence(key) if influence is None else influence
        is_positive, sizes = cases.target == cases.positive, self.sweep(key)[:2]
        return unit_totals(influence, is_positive, cases.unit, self.grouping, cases.copies, sizes)

    @property
    def inflation(self) -> Array | float:
        """What a variance is multiplied by to allow for training."""
        return 1.0 if self.cases.fold is None else self.total(TRAINING_INFLATION)

    def auc_interval(self, level: float) -> Interval:
        def find() -> Interval:
            key = self.gridded(POSITIVE_CLASS)
            sweep, auc = self.sweep(key), self.areas().auc
            is_simple = self.cases.is_simple_sample
            spread = AucSpread.of_cases(sweep) if is_simple else AucSpread.of_units(sweep, self.unit_totals(key))
            return spread.interval(auc if self.cases.weight_type else auc * np.nan, level, self.inflation)

        return self.made.get(("interval", level), find)

    @once
    def pooled_auc_variance(self) -> Array:
        """DeLong's variance for the scores as they are, with clusters and repeated cases kept whole."""
        key = self.pooled(POSITIVE_CLASS)
        if self.cases.weight_type != "frequency":
            return np.full(self.grouping.size, np.nan)
        is_simple = self.cases.is_simple_sample
        return AucSpread.of_cases(self.sweep(key)).variance if is_simple else obuchowski_variance(self.unit_totals(key))

    def ranking(self, key: RankingKey, class_counts: Counts | None = None) -> Ranking:
        """`class_counts` are those of the whole frame, where these cases are only a batch of it."""
        cases, sorts = self.cases, self.sorts.get((key.position, key.kind == "micro", key.pools_folds), Memo)
        by_class = _scores_for(cases, key.pools_folds)
        difficulty = None if cases.if_right is None or cases.if_wrong is None else (cases.if_right, cases.if_wrong)
        if key.kind == "micro":
            ranking = self.made.get(
                ("micro", key.pools_folds), lambda: self._micro(by_class, class_counts or self.class_counts(), sorts)
            )
        else:
            scores, positive = (
                _filled(by_class[key.position or 0], cases),
                cases.positive if key.position is None else key.position,
            )
            assert positive is not None
            ranking = Ranking(
                scores, cases.target, positive, self.grouping, sorts, difficulty, not cases.is_simple_sample
            )
        if key.kind == "balanced":
            grouping = self.made.get("balanced", lambda: self._balanced(class_counts or self.class_counts()))
            ranking = replace(ranking, grouping=grouping, difficulty=None)
        if not (key.on_grid and cases.grid):
            return ranking
        return replace(ranking, scores=unscaled(cases, ranking.scores)).on_grid(cases.grid)

    def _balanced(self, counts: Counts) -> Grouping:
        cases, weights, support = self.cases, self.grouping.weights, counts.positives
        per_case = np.divide(1, support, out=np.zeros_like(support), where=support > 0)
        cell = cases.class_cells()
        balanced = per_case.reshape(len(weights), -1).take(cell, axis=1)
        return replace(self.grouping, weights=balanced * weights if weights.size else balanced)

    def _micro(self, scores: tuple[Array, ...], counts: Counts, sorts: Memo) -> Ranking:
        cases, n_classes, is_present = self.cases, len(self.cases.classes), counts.positives + counts.fp > 0
        check_rows(len(cases) * n_classes)
        weights = np.tile(self.grouping.weights, n_classes)
        if not is_present.all():
            present = is_present.reshape(-1, cases.n_groups, n_classes)[:, cases.group_codes()]
            weights = present.transpose(0, 2, 1).reshape(len(present), -1) * (weights if weights.size else 1.0)
        grouping = Grouping(len(cases) * n_classes, np.tile(cases.group, n_classes), cases.n_groups, weights)
        is_class = (cases.target == np.arange(n_classes)[:, None]).ravel().astype(np.int16)
        right, wrong = cases.if_right, cases.if_wrong
        difficulty = None if right is None or wrong is None else (np.tile(right, n_classes), np.tile(wrong, n_classes))
        return Ranking(_filled(np.concatenate(scores), cases), is_class, 1, grouping, sorts, difficulty)


def _scores_for(cases: Cases, pools_folds: bool) -> tuple[Array, ...]:
    return cases.unaligned if pools_folds else cases.ranked_scores


def _filled(scores: Array, cases: Cases) -> Array:
    """Scores that can be sorted. `if_ranked` takes back what they give."""
    return np.where(np.isnan(scores), 0, scores) if cases.aligned else scores


def _largest(values: list[Array], cases: Cases, grouping: Grouping) -> Array:
    chosen = np.maximum.reduce(values)
    return np.tile(Grouping.of(len(cases), cases.group, cases.n_groups).extremes(chosen)[1], len(grouping.weights))


def _highest_score(cases: Cases, grouping: Grouping, position: int | None, pools_folds: bool) -> Array:
    by_class = _scores_for(cases, pools_folds)
    chosen = by_class if position is None else [by_class[position]]
    return _largest([unscaled(cases, each) for each in chosen], cases, grouping)


def _unaligned(cases: Cases, grouping: Grouping, position: int | None) -> Array:
    scores = cases.aligned if position is None else [cases.aligned[position]]
    return _largest([np.isnan(each) * 1.0 for each in scores], cases, grouping)


_COUNTING_CASES = Statistic(lambda cases, grouping, emphasis: grouping.sum(cases.factors(emphasis) > 0))
_HIGHEST_SCORE, _UNALIGNED = Statistic(_highest_score, np.fmax), Statistic(_unaligned, np.fmax)
