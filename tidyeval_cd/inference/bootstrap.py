"""Bootstrap standard errors, of metrics or of their differences between models."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice

import numpy as np

from tidyeval_cd.arrays.compiled import Array
from tidyeval_cd.arrays.threads import thread_count
from tidyeval_cd.cases import Cases
from tidyeval_cd.inference.formulas import is_noise
from tidyeval_cd.inference.resampling import Sample, samples
from tidyeval_cd.inference.settings import Settings
from tidyeval_cd.inference.units import Units
from tidyeval_cd.metrics.measures import Measure
from tidyeval_cd.tallies import Tallies

# In array elements: a batch of resamples stays in the cache, and a block, with its own seed, takes a moment.
_BATCH = 1 << 17
_BLOCK = 1 << 23
# What is summed over the resamples of each statistic.
_FINITE, _SUM, _SQUARES, _FAR_BELOW, _FAR_ABOVE, _UNDEFINED = range(6)

Pairs = Sequence[tuple[int, int]]


@dataclass(frozen=True)
class Spread:
    """How statistics vary over resamples. Arrays are indexed by measure, then model or pair, then group."""

    sums: Array
    size: Array
    settings: Settings

    def error(self, at: tuple[int, int], df: Array) -> Array:
        """The standard error, without the bootstrap's bias in small samples. NaN if most resamples gave no number."""
        n, total, squares = self.sums[_FINITE][at], self.sums[_SUM][at], self.sums[_SQUARES][at]
        scatter = squares - total**2 / n
        error = np.sqrt(np.where(scatter > 1e-12 * squares, scatter, 0) / (n - 1) * (df + 1) / df)
        return np.where(2 * n >= self.settings.n_boot, np.where(is_noise(error, self.size[at]), 0, error), np.nan)

    def is_unbounded(self, at: tuple[int, int]) -> Array:
        """Whether more than a tail's worth of resamples was infinite: below, and above."""
        tail = (1 - self.settings.level) / 2 * self.settings.n_boot
        return self.sums[[_FAR_BELOW, _FAR_ABOVE], *at] > tail

    def undefined(self, at: tuple[int, int]) -> Array:
        return self.sums[_UNDEFINED][at]


def bootstrap(
    models: Sequence[Cases],
    units: Units,
    measures: Sequence[Measure],
    estimates: Array,
    settings: Settings,
    pairs: Pairs = (),
) -> Spread:
    """Resample each group's units. `estimates` are by measure, model and group; `pairs` asks for differences."""
    if not any(measure.by_difficulty for measure in measures):
        models = [replace(model, difficulty=None, if_right=None, if_wrong=None) for model in models]
    centres, size = _contrast(estimates, pairs), np.abs(estimates)
    if pairs:
        size = np.stack([size[:, pair].max(axis=1) for pair in pairs], axis=1)
    groups = np.flatnonzero(units.n > 0)
    blocks = (
        block
        for group, sample in zip(groups, samples(models, units, groups), strict=True)
        for block in _blocks(sample, int(group), centres[..., group], settings.n_boot)
    )
    sums = np.zeros((6, *centres.shape))
    for results in _run(_tasks(blocks), _Job(measures, pairs, settings.seed), settings.n_jobs):
        for group, block_sums in results:
            sums[..., group] += block_sums
    return Spread(sums, size, settings)


@dataclass(frozen=True)
class _Block:
    """Some of a group's resamples. How they are cut up and seeded depends on that group alone."""

    sample: Sample
    group: int
    centres: Array
    number: int
    batches: list[int]


@dataclass(frozen=True)
class _Job:
    measures: Sequence[Measure]
    pairs: Pairs
    seed: int

    def __call__(self, task: list[_Block]) -> list[tuple[int, Array]]:
        with np.errstate(all="ignore"):
            return [(block.group, _summed(self._replicates(block), block.centres)) for block in task]

    def _replicates(self, block: _Block) -> Array:
        bits = np.random.SFC64(np.random.SeedSequence(self.seed, spawn_key=(block.number,)))
        models = [Tallies(model) for model in block.sample.models]
        batches = []
        for weights in block.sample.draws(bits, block.batches):
            resampled = [tallies.reweighted(weights) for tallies in models]
            batches.append([[measure.compute(tallies) for tallies in resampled] for measure in self.measures])
        return _contrast(np.concatenate(batches, axis=-1), self.pairs)


def _contrast(values: Array, pairs: Pairs) -> Array:
    if not pairs:
        return values
    model, reference = np.array(pairs).T
    return values[:, model] - values[:, reference]


def _summed(replicates: Array, centres: Array) -> Array:
    is_finite = np.isfinite(replicates)
    shifts = np.where(is_finite, replicates - centres[..., None], 0)
    terms = is_finite, shifts, shifts**2, replicates == -np.inf, replicates == np.inf, np.isnan(replicates)
    return np.array([term.sum(axis=-1) for term in terms])


def _blocks(sample: Sample, group: int, centres: Array, n_boot: int) -> Iterator[_Block]:
    cost = sample.cost
    per_batch = min(max(_BATCH // cost, 1), 2048)
    per_block = per_batch * min(max(_BLOCK // (cost * per_batch), 8), max(2048 // per_batch, 1))
    for number, start in enumerate(range(0, n_boot, per_block)):
        full, rest = divmod(min(per_block, n_boot - start), per_batch)
        yield _Block(sample, group, centres, number, [per_batch] * full + [rest] * (rest > 0))


def _tasks(blocks: Iterable[_Block]) -> Iterator[list[_Block]]:
    """Bundle the blocks of small groups, so that each task is worth sending."""
    task, cost = [], 0
    for block in blocks:
        task.append(block)
        cost += max(block.sample.cost * sum(block.batches), _BATCH) * len(block.sample.models)
        if 2 * cost >= _BLOCK:
            yield task
            task, cost = [], 0
    if task:
        yield task


def _run(tasks: Iterator[list[_Block]], job: _Job, n_jobs: int | None) -> Iterable[list[tuple[int, Array]]]:
    """Each task's result, in order. joblib takes tasks as workers come free, so few samples exist at a time."""
    from joblib import Parallel, delayed
    from joblib.parallel import get_active_backend

    backend, configured = get_active_backend(prefer="threads")
    if getattr(backend, "uses_threads", False):
        first = list(islice(tasks, 2))
        if len(first) < 2:
            return map(job, first)
        tasks, n_jobs = chain(first, tasks), n_jobs or configured or thread_count()
    return Parallel(n_jobs, prefer="threads", batch_size=1)(delayed(job)(task) for task in tasks)
