"""The result columns that follow from a declaration: its averages over classes, and its forms by difficulty."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, get_args

import numpy as np

from tidyeval_cd.arrays.compiled import Array
from tidyeval_cd.cases import Cases, Emphasis, Form
from tidyeval_cd.errors import InputError, listing
from tidyeval_cd.metrics.declaration import Metric
from tidyeval_cd.tallies.counts import Counts
from tidyeval_cd.tallies.kinds import Average
from tidyeval_cd.tallies.ranking import RankingKey
from tidyeval_cd.tallies.tallies import Tallies


@dataclass(frozen=True)
class Measure:
    """One column of a result: a metric, perhaps averaged over classes, perhaps weighted by difficulty.

    `by_difficulty` marks the ``d_`` form, and `emphasis` the Easy and the Hard form.
    """

    metric: Metric
    average: Average | None = None
    by_difficulty: bool = False
    pattern: str = "{}"
    emphasis: Emphasis | None = None

    @cached_property
    def name(self) -> str:
        return self.named(self.metric.name)

    def named(self, base: str) -> str:
        return self.prefix + self.pattern.format(base)

    @property
    def prefix(self) -> str:
        return f"{self.emphasis} " if self.emphasis else "d_" * self.by_difficulty

    def merit(self, values: Any) -> Array:
        """A copy of some values, turned so that higher is better. The metric must have a better direction."""
        turns: dict[Any, Any] = {"higher": np.positive, "lower": np.negative, "zero": lambda each: -np.abs(each)}
        return turns[self.metric.better](values)

    @property
    def needs_difficulty(self) -> bool:
        return self.by_difficulty or self.emphasis is not None

    def is_served_by(self, form: Form) -> bool:
        return form in self.metric.tally.forms

    def compute(self, tallies: Tallies) -> Array:
        """One value for each group and weighting; NaN where undefined."""
        if self.emphasis:
            emphasised = tallies.emphasised(self.emphasis)
            return np.where(emphasised.grouping.n > 0, replace(self, emphasis=None).compute(emphasised), np.nan)
        with np.errstate(all="ignore"):
            if self.average is None:
                return self._apply(self.metric.tally.pick(tallies, self.by_difficulty), (tallies.grouping.size,))
            if self.average == "micro":
                return self._apply(self._micro(tallies), (tallies.grouping.size,))
            share = {
                "macro": lambda: tallies.is_present,
                "weighted": lambda: tallies.support,
                "pairs": lambda: tallies.support > 0,
            }[self.average]()
            return np.where(share > 0, self.per_class(tallies) * share, 0).sum(axis=1) / share.sum(axis=1)

    def per_class(self, tallies: Tallies) -> Array:
        """The values behind an average, with a column for each class."""
        tallies = tallies.emphasised(self.emphasis)
        if self.metric.over == "counts":
            return self.of_counts(tallies.class_counts(self.by_difficulty))
        # Hand and Till's mean over pairs of classes is one-vs-rest with the rest balanced.
        shape = (tallies.grouping.size,)
        return tallies.per_class(lambda areas: self._apply(areas, shape), balanced=self.average == "pairs")

    def of_counts(self, counts: Counts) -> Array:
        """A count metric of any tables, such as those along a curve."""
        with np.errstate(all="ignore"):
            return self._apply(counts, counts.tp.shape)

    def _apply(self, tally: Any, shape: tuple[int, ...]) -> Array:
        formula = (self.by_difficulty and self.metric.d_formula) or self.metric.formula
        try:
            values = np.asarray(formula(tally), float)
        except AttributeError as error:
            if error.obj is not tally:
                raise
            known = listing((name for name in dir(tally) if name[0] != "_"), 20)
            raise InputError(f"The formula of {self.metric.name!r} reads {error.name!r}. There is {known}.") from error
        if values.shape != shape:
            raise InputError(
                f"The formula of {self.metric.name!r} must give one value for each group, an array of shape "
                f"{shape}, but gave shape {values.shape}. Use arithmetic on the tally's arrays, without summing them."
            )
        return values

    def _micro(self, tallies: Tallies) -> Any:
        if self.metric.over == "ranking":
            return tallies.areas(RankingKey(kind="micro"))
        return tallies.class_counts(self.by_difficulty).map(lambda cells: (cells * tallies.is_present).sum(axis=1))


def measures_of(metric: Metric, averages_classes: bool) -> list[Measure]:
    """Every column that a metric can give: the plain ones, then those weighted by difficulty."""
    averages = averages_classes and (metric.averages or metric.tally.averages)
    forms: list[tuple[Average | None, str]] = list(averages.items()) if averages else [(None, "{}")]
    has_d_form = metric.tally.is_of_calls or metric.d_formula is not None
    plain = [Measure(metric, average, pattern=pattern) for average, pattern in forms]
    d_forms = [replace(each, by_difficulty=True) for each in plain if has_d_form and each.average != "pairs"]
    emphases = get_args(Emphasis) if metric.over != "interval" else ()
    return [*plain, *d_forms, *(replace(each, emphasis=emphasis) for each in plain for emphasis in emphases)]


def class_level(measures: Sequence[Measure]) -> list[Measure]:
    """A measure for each metric that is averaged over classes. A class's own value is the same for any average."""
    averaged = (measure for measure in measures if measure.average not in (None, "pairs"))
    return list(dict.fromkeys(replace(measure, average="macro", pattern="{}") for measure in averaged))


def by_emphasis(measures: Sequence[Measure]) -> dict[Emphasis | None, dict[int, Measure]]:
    """For each emphasis, the positions of its measures, and what each is on cases that have been emphasised."""
    found: dict[Emphasis | None, dict[int, Measure]] = {}
    for position, measure in enumerate(measures):
        found.setdefault(measure.emphasis, {})[position] = replace(measure, emphasis=None)
    return found


def as_needed(cases: Cases, measures: Sequence[Measure]) -> Cases:
    """The cases, without their difficulty unless a measure uses it: it makes the sort and the sweep slower."""
    return cases if any(measure.needs_difficulty for measure in measures) else cases.with_difficulty(None)
