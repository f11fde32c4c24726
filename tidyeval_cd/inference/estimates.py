"""The estimates that intervals and tests start from."""

from collections.abc import Sequence

import numpy as np

from tidyeval_cd.arrays.compiled import Array
from tidyeval_cd.cases import Cases
from tidyeval_cd.metrics.measures import Measure, as_needed, compute_measures
from tidyeval_cd.tallies import Tallies


def estimate(cases: Cases, measures: Sequence[Measure]) -> tuple[Tallies, Array]:
    """The cases' tallies, and the measures' values with a column per group."""
    tallies = Tallies(as_needed(cases, measures))
    return tallies, np.where(tallies.grouping.n > 0, list(compute_measures(measures, tallies).values()), np.nan)
