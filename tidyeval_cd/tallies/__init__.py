"""The few summaries from which every metric is computed. Each is made on first use, and once."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from tidyeval_cd.arrays.compiled import Array
from tidyeval_cd.arrays.grouping import Grouping
from tidyeval_cd.arrays.threads import Memo, in_threads, once
from tidyeval_cd.cases import Cases
from tidyeval_cd.limits import check_rows
from tidyeval_cd.tallies.counts import Counts, count_classes
from tidyeval_cd.tallies.probabilities import Probabilities
from tidyeval_cd.tallies.ranking import Ranking, clustered_variance
from tidyeval_cd.tallies.residuals import Residuals


class Tallies:
    """Summaries of cases, for all groups at once."""

    def __init__(self, cases: Cases, grouping: Grouping | None = None, sorts: Memo | None = None) -> None:
        self.cases = cases
        self.grouping = grouping or cases.grouping()
        self._sorts = sorts or Memo()
        self._made = Memo()

    def reweighted(self, weights: Array) -> "Tallies":
        """The tallies under each row of `weights`, which replaces the cases' own. Nothing is sorted again."""
        return Tallies(self.cases, replace(self.grouping, weights=weights), self._sorts)

    def class_counts(self, by_difficulty: bool = False) -> Counts:
        """Each class against the rest, with a column per class."""
        return self._made.get(
            ("counts", by_difficulty),
            lambda: count_classes(self.cases, self.grouping, by_difficulty=by_difficulty),
        )

    def counts(self, by_difficulty: bool = False) -> Counts:
        """The positive class against the other."""
        return self._made.get(
            ("positive", by_difficulty),
            lambda: self.class_counts(by_difficulty).map(lambda cells: cells[:, self.cases.positive]),
        )

    @once
    def support(self) -> Array:
        """The cases of each class."""
        return self.class_counts().positives

    @once
    def is_present(self) -> Array:
        """Whether a group holds or predicts each class."""
        return self.support + self.class_counts().fp > 0

    @once
    def is_counted(self) -> Array:
        """Whether all of a group's weights are whole, so that they can be read as numbers of cases."""
        weights = self.grouping.weights
        if not weights.size:
            return np.ones(self.grouping.size, bool)
        return replace(self.grouping, weights=(weights != np.rint(weights)).astype(float)).n == 0

    def ranking(self, position: int | None = None) -> Ranking:
        """The positive class, or the class at `position` of a multinomial task, against the rest."""
        return self._made.get(("ranking", position), lambda: self.rank(position, self.grouping, by_difficulty=True))

    def per_class(self, measure: Callable[[Ranking], Array], *, balanced: bool = False) -> Array:
        """A column for each class against the rest. `balanced` makes each class of the rest weigh the same."""
        grouping = self._balanced if balanced else None

        def measure_class(position: int) -> Array:
            with np.errstate(all="ignore"):
                return measure(self.rank(position, grouping) if grouping else self.ranking(position))

        n_classes = len(self.cases.classes)
        return np.column_stack(in_threads(measure_class, range(n_classes), len(self.cases) * n_classes))

    @once
    def pooled_ranking(self) -> Ranking:
        """Every pair of a case and a class, ranked together."""
        cases, grouping, n_classes = self.cases, self.grouping, len(self.cases.classes)
        check_rows(len(cases) * n_classes)
        weights = np.tile(grouping.weights, n_classes)
        if not self.is_present.all():
            present = self.is_present.reshape(-1, cases.n_groups, n_classes)[:, cases.group_codes()]
            weights = present.transpose(0, 2, 1).reshape(len(present), -1) * (weights if weights.size else 1.0)
        pooled = Grouping(len(cases) * n_classes, np.tile(cases.group, n_classes), cases.n_groups, weights)
        is_class = cases.target == np.arange(n_classes)[:, None]
        difficulty = self._difficulty and (
            np.tile(self._difficulty[0], n_classes),
            np.tile(self._difficulty[1], n_classes),
        )
        sorts = self._sorts.get("pooled", Memo)
        return Ranking(
            np.concatenate(cases.scores),
            is_class.ravel().astype(np.int16),
            1,
            pooled,
            sorts,
            difficulty,
            cases.grid,
        )

    @once
    def auc_variance(self) -> Array:
        """DeLong's variance, with clusters kept whole. Missing where weights are not counts."""
        ranking, cases = self.ranking(), self.cases
        if cases.cluster is None:
            variance = ranking.auc_variance
        else:
            is_positive = cases.target == cases.positive
            variance = clustered_variance(ranking.influence, is_positive, cases.cluster, self.grouping)[0]
        return np.where(self.is_counted, variance, np.nan)

    @once
    def probabilities(self) -> Probabilities:
        return Probabilities(self.cases, self.grouping)

    @once
    def residuals(self) -> Residuals:
        return Residuals(self.cases.target, self.cases.scores[0], self.grouping, self._sorts)

    @property
    def _difficulty(self) -> tuple[Array, Array] | None:
        right, wrong = self.cases.if_right, self.cases.if_wrong
        return None if right is None or wrong is None else (right, wrong)

    @once
    def _balanced(self) -> Grouping:
        cases, weights = self.cases, self.grouping.weights
        per_case = np.divide(1, self.support, out=np.zeros_like(self.support), where=self.support > 0)
        cell = cases.group_codes() * len(cases.classes) + cases.target
        balanced = per_case.reshape(len(weights), -1).take(cell, axis=1)
        return replace(self.grouping, weights=balanced * weights if weights.size else balanced)

    def rank(self, position: int | None, grouping: Grouping, *, by_difficulty: bool = False) -> Ranking:
        cases = self.cases
        return Ranking(
            cases.scores[position or 0],
            cases.target,
            cases.positive if position is None else position,
            grouping,
            self._sorts.get(("class", position), Memo),
            self._difficulty if by_difficulty else None,
            cases.grid,
            keeps_rows=cases.cluster is not None,
        )
