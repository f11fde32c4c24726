"""The estimates that intervals and tests start from."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tidyeval_cd.arrays.compiled import Array
from tidyeval_cd.cases import Cases
from tidyeval_cd.metrics.measures import Measure, compute_measures
from tidyeval_cd.tallies import Tallies


def needed_for(measures: Sequence[Measure], cases: Cases) -> Cases:
    """The cases, without their difficulties if no measure uses them."""
    if any(measure.by_difficulty for measure in measures):
        return cases
    return replace(cases, difficulty=None, if_right=None, if_wrong=None)


def estimate(cases: Cases, measures: Sequence[Measure]) -> tuple[Tallies, Array]:
    """The cases' tallies, and the measures' values with a column per group."""
    tallies = Tallies(needed_for(measures, cases))
    return tallies, np.where(tallies.grouping.n > 0, list(compute_measures(measures, tallies).values()), np.nan)
