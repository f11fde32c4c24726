"""The estimates that intervals and tests start from."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tidyeval_cd.arrays.compiled import Array
from tidyeval_cd.cases import Cases
from tidyeval_cd.metrics.measures import Measure, compute_measures
from tidyeval_cd.tallies import Tallies


def estimate(cases: Cases, measures: Sequence[Measure]) -> tuple[Tallies, Array]:
    """The cases' tallies, and the measures' values with a column per group."""
    if not any(measure.by_difficulty for measure in measures):
        cases = replace(cases, if_right=None, if_wrong=None)
    tallies = Tallies(cases)
    return tallies, np.where(tallies.grouping.n > 0, list(compute_measures(measures, tallies).values()), np.nan)
