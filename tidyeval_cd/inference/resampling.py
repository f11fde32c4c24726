"""One group's cases, ready to be drawn with replacement. A resample is a row of weights."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tidyeval_cd.arrays.compiled import Array, kernel
from tidyeval_cd.arrays.sorting import ONE_GROUP
from tidyeval_cd.cases import Cases
from tidyeval_cd.tallies.units import Units

# From this many copies per distinct unit, a binomial draw for each unit is quicker than a pick for each copy.
_MANY_COPIES = 32
_HALF, _PICKS = np.uint64(32), 512
_GOLDEN, _MIXERS = np.uint64(0x9E3779B97F4A7C15), (np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB))


@dataclass(frozen=True)
class GroupSample:
    """Each model's reading of the same cases. `copies` counts each distinct unit, and `unit` is each case's."""

    models: list[Cases]
    copies: Array
    unit: Array | None
    within: Array | None

    @property
    def cost(self) -> int:
        """Roughly the array elements that one resample takes."""
        first = self.models[0]
        picks = min(int(self.copies.sum()), _MANY_COPIES * self.copies.size)
        return max(picks, len(first) * max(len(first.scores), 1) + 4 * len(first.classes))

    def draws(self, bits: np.random.BitGenerator, sizes: Sequence[int]) -> Iterator[Array]:
        """For each size, that many resamples as weights on the cases."""
        total, n_units = int(self.copies.sum()), self.copies.size
        is_sparse = total < min(_MANY_COPIES * n_units, 2**31)
        owner = np.repeat(np.arange(n_units, dtype=np.uint32), self.copies) if is_sparse and total > n_units else None
        for size in sizes:
            if is_sparse:
                picks = np.zeros((size, total), np.uint8)
                _pick(bits.random_raw(size), picks)
                if owner is None:
                    weights = picks.astype(float)
                else:
                    weights = np.zeros((size, n_units))
                    _add_to_owners(picks, owner, weights)
            else:
                weights = np.random.Generator(bits).multinomial(total, self.copies / total, size).astype(float)
            yield self.on_cases(weights)

    def on_cases(self, weights: Array) -> Array:
        """The cases' weights under rows of weights on the units."""
        if self.unit is not None:
            weights = weights.take(self.unit, axis=1)
        return weights if self.within is None else weights * self.within


def samples(models: Sequence[Cases], units: Units, groups: Array) -> Iterator[GroupSample]:
    """The sample of each of some groups. It depends neither on the order of the rows nor on the other groups."""
    grouping = units.cases.grouping()
    unused: dict[str, Any] = dict.fromkeys(["weight", "frequency", "cluster", "identity", "fold", "row"])
    unused |= {"group": ONE_GROUP, "n_groups": 1, "has_duplicates": False, "spread": (), "vote_cutoffs": ()}
    unused["cutoff"] = 0.5
    bare = [replace(model, **unused) for model in models]
    for group in groups:
        rows = grouping.order[grouping.bounds[group] : grouping.bounds[group + 1]]
        yield (_of_clusters if units.is_clustered[group] else _of_cases)(bare, units, rows)


def _of_clusters(models: list[Cases], units: Units, rows: Array) -> GroupSample:
    assert units.codes is not None
    rows, within = _merged(models, rows, units.codes.codes, units.within)
    codes, unit = np.unique(units.codes.codes[rows], return_inverse=True)
    copies = np.ones(codes.size) if units.copies is None else units.copies[codes]
    return GroupSample([model.take(rows) for model in models], copies.astype(np.int64), unit, _unless_ones(within))


def _of_cases(models: list[Cases], units: Units, rows: Array) -> GroupSample:
    rows, copies = _merged(models, rows, units.within, units.cases.copies)
    within = None if units.within is None else units.within[rows]
    return GroupSample([model.take(rows) for model in models], copies.astype(np.int64), None, within)


def _unless_ones(weights: Array) -> Array | None:
    return None if (weights == 1).all() else weights


def _merged(models: list[Cases], rows: Array, apart: Array | None, weight: Array | None) -> tuple[Array, Array]:
    """One row for each set of cases that agree in `apart` and all their values, sorted, and each set's weight."""
    first = models[0]
    features = [
        *(scores for model in models for scores in (*model.scores, *model.keys, *model.aligned)),
        *(model.predicted for model in models),
        *(first.target, apart, first.if_right, first.if_wrong),
    ]
    keys = [values[rows] for values in features if values is not None]
    # One quick sort is enough where the first scores have no ties.
    order = np.argsort(keys[0]) if first.scores else None
    if order is not None and np.diff(keys[0][order]).all():
        return rows[order], np.ones(rows.size) if weight is None else weight[rows[order]]
    order = np.lexsort(keys[::-1])
    is_new = np.logical_or.reduce([np.diff(values[order]) != 0 for values in keys])
    starts, rows = np.flatnonzero(np.append(True, is_new)), rows[order]
    return rows[starts], np.diff(starts, append=rows.size) if weight is None else np.add.reduceat(weight[rows], starts)


@kernel
def _pick(seeds: Array, out: Array) -> None:
    """Count as many uniform picks as there are columns. The chance that a count passes 255 is below 1e-500.

    Each row's come from SplitMix64, two from a number. numpy's generators would take longer than all the rest.
    """
    n, picks = np.uint64(out.shape[1]), np.empty((2, _PICKS), np.uint32)
    for r in range(out.shape[0]):
        counts, seed = out[r], seeds[r]
        for start in range(0, counts.size, 2 * _PICKS):
            left = min(counts.size - start, 2 * _PICKS)
            for i in range((left + 1) // 2):
                z = seed + np.uint64(start // 2 + i + 1) * _GOLDEN
                z = (z ^ (z >> np.uint64(30))) * _MIXERS[0]
                z = (z ^ (z >> np.uint64(27))) * _MIXERS[1]
                z ^= z >> np.uint64(31)
                picks[0, i], picks[1, i] = ((z >> _HALF) * n) >> _HALF, ((z << _HALF >> _HALF) * n) >> _HALF
            for half in range(2):
                for i in range((left + 1 - half) // 2):
                    counts[picks[half, i]] += 1


@kernel
def _add_to_owners(picks: Array, owner: Array, out: Array) -> None:
    for r in range(picks.shape[0]):
        own, sums = picks[r], out[r]
        for i in range(own.size):
            sums[owner[i]] += own[i]
