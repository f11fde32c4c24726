"""The few rows from which ranges of scores are planned."""

import numpy as np

from tidyeval_cd.arrays.compiled import Array
from tidyeval_cd.lazy import sizes

# Enough that no range comes out at twice its intended size.
_SAMPLED_PER_RANGE = 256


def sampling_rate() -> float:
    return min(_SAMPLED_PER_RANGE / sizes.RANGE_ROWS, 1)


def sample(values: Array, rate: float) -> Array:
    """Some of a batch's rows, the first among them. Seeded by the batch, so that a call repeats exactly."""
    random = np.random.default_rng([values.size, *values[:8].astype(np.float64).view(np.uint64).tolist()])
    return np.append(random.integers(values.size, size=random.binomial(values.size, rate)), 0)
