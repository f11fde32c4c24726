"""From the marks of several models to the difficulty of each case."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from tidyeval_cd.arrays.codes import combine, encode
from tidyeval_cd.arrays.compiled import Array
from tidyeval_cd.arrays.grouping import Grouping
from tidyeval_cd.arrays.means import exact_means
from tidyeval_cd.difficulty.irt import ResponseFit, fit_responses, trend

# A case's answers are the digits of a number in base 3, which holds this many in 64 bits.
_MOST_IN_PATTERN = 39


@dataclass(frozen=True)
class Responses:
    """One mark from 0 to 1 for each pair of a case and a model that occurs, sorted by both. No code is unused."""

    case: Array
    model: Array
    mark: Array

    @classmethod
    def of(cls, case: Array, model: Array, mark: Array) -> "Responses":
        """A model's repeated answers to a case are averaged, so that it has one voice like the others."""
        models = encode(model, 0, int(model.max()))
        pairs = combine(case, int(case.max()) + 1, models.codes, models.n_levels)
        is_repeated = pairs.n_levels < mark.size
        means = exact_means(mark, Grouping.of(mark.size, pairs.codes, pairs.n_levels)) if is_repeated else None
        return cls(case[pairs.examples], models.codes[pairs.examples], mark[pairs.examples] if means is None else means)

    @cached_property
    def counts(self) -> Array:
        """The number of models that answered each case."""
        return np.bincount(self.case)

    @cached_property
    def n_models(self) -> int:
        return int(self.model.max()) + 1

    def mean(self, values: Array) -> Array:
        return np.bincount(self.case, values) / self.counts

    def count_islands(self) -> int:
        """Count the sets of models that have no case in common with any model outside them."""
        if self.counts.max() == self.n_models:
            return 1
        first_of_case = np.repeat(self.model[np.cumsum(self.counts) - self.counts], self.counts)
        links = csr_array((np.ones(self.model.size, bool), (first_of_case, self.model)), (self.n_models,) * 2)
        return int(connected_components(links, directed=False)[0])

    def by_share(self) -> Array:
        return self.mean(1 - self.mark)

    def by_irt(self, has_slopes: bool) -> tuple[Array, Array]:
        """Give each case's difficulty and discrimination."""
        fit = self._fit(has_slopes)
        residuals = self.mark - fit.expected
        excess = self.mean(residuals)
        # The share that would have missed the case if all had answered it. Where all did, no fit is needed for that.
        shares = np.where(self.counts == self.n_models, self.by_share(), 1 - fit.expected_of_all - excess)
        freedom = max(self.mark.size - self.counts.size - (self.n_models - 1), 1)
        luck = np.square(residuals - excess[self.case]).sum() / freedom / self.counts
        return _without_luck(shares, trend(shares, fit.audience), luck).clip(0, 1), fit.discrimination

    def _fit(self, has_slopes: bool) -> ResponseFit:
        """Cases that the same models got right and wrong are fitted once."""
        bounds = _bounds(self.counts)
        if self.n_models > _MOST_IN_PATTERN or not ((self.mark == 0) | (self.mark == 1)).all():
            return fit_responses(bounds, self.model, self.mark, np.ones(self.counts.size), has_slopes)
        digits = (3 ** np.arange(self.n_models, dtype=np.int64))[self.model] << (self.mark == 1)
        _, firsts, pattern = np.unique(np.add.reduceat(digits, bounds[:-1]), return_index=True, return_inverse=True)
        kept, own_bounds = _runs(bounds[firsts], self.counts[firsts]), _bounds(self.counts[firsts])
        fit = fit_responses(own_bounds, self.model[kept], self.mark[kept], np.bincount(pattern) * 1.0, has_slopes)
        expected = fit.expected[_runs(own_bounds[pattern], self.counts)]
        return ResponseFit(expected, fit.expected_of_all[pattern], fit.discrimination[pattern], fit.audience[pattern])


def _bounds(sizes: Array) -> Array:
    return np.concatenate([[0], np.cumsum(sizes)])


def _runs(starts: Array, sizes: Array) -> Array:
    """The positions in some runs, one run after the other."""
    return np.repeat(starts - _bounds(sizes)[:-1], sizes) + np.arange(sizes.sum())


def _without_luck(shares: Array, expected: Array, luck: Array) -> Array:
    """Move shares towards what was `expected`, by the part of their variance that is the `luck` of single answers.

    A model's own slip raises the share of a case, so the model would seem to fail on hard cases even if all were
    alike. What is left after this regression to the mean varies with the marks only as the true difficulty does.
    """
    real = max((shares - expected).var() - luck.mean(), 0)
    reliability = np.divide(real, real + luck, out=np.ones(luck.size), where=luck > 0)
    return expected + reliability * (shares - expected)
