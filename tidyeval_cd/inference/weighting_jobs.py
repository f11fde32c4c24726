"""Scoring each group under many weightings, in spans that joblib spreads over its workers.

A span gives back only sums over its weightings. How a group is cut into spans depends on that group alone, and
the sums are added in order, so results are the same to the last bit wherever the spans run.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import ClassVar

import numpy as np

from tidyeval_cd.arrays.compiled import Array
from tidyeval_cd.cases import Cases
from tidyeval_cd.inference.resampling import GroupSample, samples
from tidyeval_cd.metrics.measures import Measure, as_needed
from tidyeval_cd.runtime.threads import joblib_threads, thread_count
from tidyeval_cd.tallies.tallies import Tallies
from tidyeval_cd.tallies.units import Units

# In array elements: a batch of weightings stays in the cache, and a span takes a moment.
_BATCH = 1 << 19
_SPAN = 1 << 23
# What the interpreter's work on a span is worth.
_OVERHEAD = 1 << 16
_MOST_WEIGHTINGS = 2048


@dataclass(frozen=True)
class WeightingSpan:
    """A group's weightings from number `start` on, in batches. `estimates` are by measure and model."""

    sample: GroupSample
    group: int
    estimates: Array
    start: int
    batches: list[int]


Bundle = list[WeightingSpan]


@dataclass(frozen=True)
class Job(ABC):
    """Which weightings to score, and what to keep of the scores."""

    measures: Sequence[Measure]
    n_sums: ClassVar[int]

    @abstractmethod
    def count(self, sample: GroupSample) -> int:
        """The number of weightings."""

    @abstractmethod
    def weights(self, span: WeightingSpan) -> Iterator[Array]:
        """The cases' weights, batch by batch."""

    @abstractmethod
    def sums(self, span: WeightingSpan, values: Array) -> Array:
        """Sum up values that are indexed by measure, model and weighting."""

    def score(self, models: list[Tallies]) -> Array:
        """The values under a batch of weightings."""
        return np.array([[measure.compute(tallies) for tallies in models] for measure in self.measures])

    def run(
        self,
        models: Sequence[Cases],
        units: Units,
        estimates: Array,
        n_results: int,
        n_jobs: int | None,
        wanted: Array | bool = True,
    ) -> Array:
        """The sums of the `wanted` groups, indexed by their kind, measure, result and group."""
        groups = np.flatnonzero((units.n > 0) & wanted)
        needed = [as_needed(model, self.measures) for model in models]
        spans = (
            span
            for group, sample in zip(groups.tolist(), samples(needed, units, groups), strict=True)
            for span in _spans(sample, group, estimates[..., group], self.count(sample))
        )
        totals = np.zeros((self.n_sums, len(self.measures), n_results, units.n.size))
        for results in self._spread(_bundles(spans), n_jobs):
            for group, sums in results:
                totals[..., group] += sums
        return totals

    def perform(self, bundle: Bundle) -> list[tuple[int, Array]]:
        with np.errstate(all="ignore"):
            return [(span.group, self.sums(span, self._scores(span))) for span in bundle]

    def _scores(self, span: WeightingSpan) -> Array:
        models = [Tallies(model) for model in span.sample.models]
        batches = []
        for weights in self.weights(span):
            batches.append(self.score([tallies.reweighted(weights) for tallies in models]))
        return np.concatenate(batches, axis=-1)

    def _spread(self, bundles: Iterator[Bundle], n_jobs: int | None) -> Iterable[list[tuple[int, Array]]]:
        """Each bundle's result, in order. joblib takes bundles as workers come free, so few samples exist at a time."""
        from joblib import Parallel, delayed

        if n_threads := joblib_threads(n_jobs, thread_count()):
            first = list(islice(bundles, 2))
            if len(first) < 2:
                return map(self.perform, first)
            bundles, n_jobs = chain(first, bundles), n_threads
        return Parallel(n_jobs, prefer="threads", batch_size=1)(
            delayed(Job.perform)(self, bundle) for bundle in bundles
        )


def _weightings_at_once(cost: int) -> int:
    """As many as stay in the cache, but several while memory allows, since each batch works out the cases' losses."""
    return max(_BATCH // cost, min(_SPAN // cost, 4), 1)


def _spans(sample: GroupSample, group: int, estimates: Array, count: int) -> Iterator[WeightingSpan]:
    cost = sample.cost
    per_batch = min(_weightings_at_once(cost), _MOST_WEIGHTINGS)
    # Each span sorts the scores anew, which takes several batches to pay off.
    per_span = per_batch * min(max(_SPAN // (cost * per_batch), 8), _MOST_WEIGHTINGS // per_batch)
    for start in range(0, count, per_span):
        full, rest = divmod(min(per_span, count - start), per_batch)
        yield WeightingSpan(sample, group, estimates, start, [per_batch] * full + [rest] * (rest > 0))


def _bundles(spans: Iterable[WeightingSpan]) -> Iterator[Bundle]:
    """Bundle the spans of small groups, so that each bundle is worth sending."""
    bundle, cost = [], 0
    for span in spans:
        bundle.append(span)
        cost += (span.sample.cost * sum(span.batches) + _OVERHEAD) * len(span.sample.models)
        if 2 * cost >= _SPAN:
            yield bundle
            bundle, cost = [], 0
    if bundle:
        yield bundle
