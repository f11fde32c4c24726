"""What leaving out one unit at a time shows: a fitted metric's variance, and how skewed and heavy-tailed a loss is."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from tidyeval_cd.arrays.compiled import Array
from tidyeval_cd.cases import Cases
from tidyeval_cd.inference.degrees_of_freedom import class_degrees_of_freedom
from tidyeval_cd.inference.findings import Finding, method_where
from tidyeval_cd.inference.formulas import around, critical_t
from tidyeval_cd.inference.resampling import GroupSample
from tidyeval_cd.inference.weighting_jobs import Job, WeightingSpan
from tidyeval_cd.metrics.measures import Measure
from tidyeval_cd.tallies.tallies import Tallies
from tidyeval_cd.tallies.units import Units

# The cost grows with the square of the units, so many are left out in random sets. Skewness fades with their number.
_MOST_SINGLY, _N_SETS, _MOST_UNITS = 500, 100, 50_000


def jackknife_interval(measure: Measure, tallies: Tallies, estimate: Array, units: Units, level: float) -> Finding:
    """For a metric that declares its changes, and so needs no refit."""
    metric = measure.metric
    assert metric.uncertainty.changes is not None
    changes = metric.uncertainty.changes(metric.tally.pick(tallies, False))
    squares = units.total(lambda some: some.grouping.sum(changes(some) ** 2))
    variance = squares * (units.n - 1) / units.n * units.inflation
    margin = critical_t(level, class_degrees_of_freedom(units)) * np.sqrt(variance)
    method = method_where(units.is_clustered, "Clustered jackknife", "Jackknife")
    return Finding(*around(estimate, np.array([margin, margin]), metric.limits), method)


def tail_shape(cases: Cases, units: Units, measures: Sequence[Measure], estimates: Array, n_jobs: int | None) -> Array:
    """For each measure and group, the skewness and the degrees of freedom that the kurtosis leaves the variance.

    A few large errors dominate a mean loss. A sample that lacks them shows both too low a loss and too little spread.
    """
    found = np.array([np.zeros(estimates.shape), np.full(estimates.shape, np.inf)])
    losses = [i for i, measure in enumerate(measures) if measure.metric.tally.is_of_losses]
    if losses:
        job = _LeavingOut([measures[i] for i in losses])
        sums = job.run([cases], units, estimates[losses, None], 1, n_jobs, units.n <= _MOST_UNITS)
        n, mean, second, third, fourth = sums[0, :, 0], *(sums[1:, :, 0] / sums[0, :, 0])
        variance = second - mean**2
        skew = (third - 3 * mean * second + 2 * mean**3) / variance**1.5 / np.sqrt(n)
        df = 2 * n * variance**2 / (fourth - 4 * mean * third + 6 * mean**2 * second - 3 * mean**4)
        is_sound = (np.abs(skew) <= 1) & (df >= 1)
        found[:, losses] = np.where(is_sound, [skew, df], found[:, losses])
    return found


def _sets(sample: GroupSample) -> Array:
    """The turn at which a copy of each unit is left out."""
    n_units = sample.copies.size
    return np.arange(n_units) if n_units <= _MOST_SINGLY else np.random.default_rng(0).permutation(n_units) % _N_SETS


@dataclass(frozen=True)
class _LeavingOut(Job):
    n_sums = 5

    def count(self, sample: GroupSample) -> int:
        return int(_sets(sample).max()) + 1

    def weights(self, span: WeightingSpan) -> Iterator[Array]:
        sets, start = _sets(span.sample), span.start
        for size in span.batches:
            yield span.sample.on_cases(span.sample.copies - 1.0 * (sets == np.arange(start, start + size)[:, None]))
            start += size

    def sums(self, span: WeightingSpan, values: Array) -> Array:
        influence, sets = span.estimates[..., None] - values, _sets(span.sample)
        copies = (np.bincount(sets, span.sample.copies) / np.bincount(sets))[span.start : span.start + values.shape[-1]]
        return np.array([(copies * influence**power).sum(axis=-1) for power in range(5)])
