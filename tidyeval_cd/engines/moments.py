"""Metrics over probabilities and residuals, whose formulas may ask for the mean of any loss.

A formula is run until it asks for a sum that is not known yet. One pass over the frame answers what all the formulas
have asked, and they are run again from the start.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import count
from operator import add
from types import SimpleNamespace
from typing import Any

import numpy as np

from tidyeval_cd.arrays.compiled import Array
from tidyeval_cd.engines.engine import Merge
from tidyeval_cd.engines.rows import Rows
from tidyeval_cd.errors import InputError
from tidyeval_cd.metrics.measures import Measure
from tidyeval_cd.tallies import Tallies
from tidyeval_cd.tallies.residuals import Residuals


@dataclass(frozen=True)
class Question:
    """Something to find in each batch's tallies, and how two answers become one."""

    ask: Callable[[Tallies], Any]
    merge: Merge = add


class _Unanswered(BaseException):
    """Stops a formula. It is no `Exception`, so that the formula cannot catch it by mistake."""


class Moments:
    """The values of some measures, worked out over as many passes as they need."""

    def __init__(self, measures: Sequence[Measure], n_groups: int) -> None:
        self._measures = [measure for measure in measures if measure.metric.over in ("probabilities", "residuals")]
        self._n_groups = n_groups
        self.values: dict[Measure, Array] = {}
        # A group's `n` and `sample_size`, and the quantiles, are put here by whoever makes the passes.
        self.answers: dict[Any, Any] = {}
        self._open: dict[Any, Question | None] = {}

    def advance(self) -> dict[Any, Question | None]:
        """Run the formulas that are not done, and give what they ask. None stands for an answer from elsewhere."""
        self._open = {}
        for measure in (each for each in self._measures if each not in self.values):
            tally = _LazyResiduals if measure.metric.over == "residuals" else _LazyProbabilities
            stand_in: Any = SimpleNamespace(grouping=SimpleNamespace(size=self._n_groups))
            setattr(stand_in, measure.metric.over, tally(self, measure))
            try:
                self.values[measure] = measure.compute(stand_in)
            except _Unanswered:
                continue
        return self._open

    def need(self, key: Any, question: Question | None = None) -> Any:
        if key not in self.answers:
            self._open[key] = question
            raise _Unanswered
        return self.answers[key]

    def settled(self, measure: Measure) -> Measure:
        """A measure that gives its known values, whatever the tally."""
        if measure not in self.values:
            return measure
        values = self.values[measure]
        return replace(measure, metric=replace(measure.metric, formula=lambda tally: values))


class _Lazy:
    """What the two tallies share."""

    def __init__(self, moments: Moments, measure: Measure) -> None:
        # Not by assignment, which the frozen `Residuals` forbids.
        vars(self).update(_need=moments.need, _measure=measure, _calls=count())

    def __getattr__(self, name: str) -> Any:
        raise InputError(
            f"The formula of {self._measure.name!r} reads {name!r}, which a lazy frame does not have in memory. "
            "Write it with mean(loss), or collect the frame."
        )

    def mean(self, loss: Callable[[Array, Array], Array]) -> Array:
        over = self._measure.metric.over

        def total(tallies: Tallies) -> Array:
            n = tallies.grouping.n
            return np.where(n > 0, getattr(tallies, over).mean(loss) * n, 0)

        # A loss is known by when it is asked for, since each run of the formula makes it anew.
        return self._need((self._measure.name, next(self._calls)), Question(total)) / self._need("n")


class _LazyProbabilities(_Lazy):
    def bins(self, n_bins: int) -> Array:
        return self._need(("bins", n_bins), Question(lambda tallies: tallies.probabilities.bins(n_bins)))


class _LazyResiduals(_Lazy, Residuals):
    @property
    def grouping(self) -> Any:
        return SimpleNamespace(n=self._need("n"), sample_size=self._need("sample_size"))

    @property
    def n(self) -> Array:
        return self._need("n")

    @property
    def error_sums(self) -> Array:
        return self._need("errors", ERRORS)

    @property
    def log_errors(self) -> Array:
        return self._need("log errors", Question(lambda tallies: tallies.residuals.log_errors))

    @property
    def target_extremes(self) -> Array:
        return self._need("targets", TARGETS)[1:]

    @property
    def target_mean(self) -> Array:
        return np.clip(self._need("targets", TARGETS)[0] / self.n, *self.target_extremes)

    @property
    def target_deviations(self) -> Array:
        mean = self.target_mean
        return self._need("deviations", Question(lambda t: t.grouping.deviations(t.cases.target, mean)))

    @property
    def target_iqr(self) -> Array:
        lower, upper = self._need("target quartiles")
        return upper - lower

    @property
    def median_error(self) -> Array:
        return self._need("median error")[0]

    @property
    def max_error(self) -> Array:
        return self._need("max error", Question(lambda tallies: tallies.residuals.max_error, np.fmax))


def _merge_targets(first: Array, second: Array) -> Array:
    return np.array([first[0] + second[0], np.fmin(first[1], second[1]), np.fmax(first[2], second[2])])


ERRORS = Question(lambda tallies: tallies.residuals.error_sums)
TARGETS = Question(
    lambda tallies: np.array([tallies.grouping.sum(tallies.cases.target), *tallies.residuals.target_extremes]),
    _merge_targets,
)
# For each answer that is a quantile: of which values, and at which levels.
QUANTILES: dict[str, tuple[Callable[[Tallies], Rows], list[float]]] = {
    "target quartiles": (lambda tallies: Rows.of(tallies.cases.target, tallies.grouping), [0.25, 0.75]),
    "median error": (lambda tallies: Rows.of(tallies.residuals.distances(), tallies.grouping), [0.5]),
}
