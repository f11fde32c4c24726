"""A study's metrics. Every number of a result, and every estimate, comes from here."""

from collections.abc import Sequence

import numpy as np

from tidyeval_cd.arrays.compiled import Array
from tidyeval_cd.cases import Cases
from tidyeval_cd.inputs.study import Study
from tidyeval_cd.metrics.measures import Measure
from tidyeval_cd.names import N
from tidyeval_cd.runtime.threads import in_threads
from tidyeval_cd.tallies.alignment import WHY_UNALIGNED
from tidyeval_cd.tallies.ranking import RankingKey
from tidyeval_cd.tallies.tallies import Tallies


def is_available(measure: Measure, cases: Cases) -> bool:
    return measure.is_served_by(cases.form) and not (measure.needs_difficulty and cases.if_right is None)


def score_blocks(tallies: Tallies, measures: Sequence[Measure]) -> Array:
    """A row for each measure and a column for each block. What the predictions cannot give is missing."""
    values = np.empty((len(measures), tallies.grouping.size))

    def compute(row: int) -> None:
        values[row] = measures[row].compute(tallies) if is_available(measures[row], tallies.cases) else np.nan

    # On large data the tallies are made side by side. The slow ones come first, since threads start in this order.
    rows = sorted(range(len(measures)), key=lambda row: measures[row].metric.tally.is_of_calls)
    in_threads(compute, rows, max(len(tallies.cases), tallies.grouping.weights.size), waiting=True)
    values[:, np.flatnonzero(tallies.grouping.n == 0)] = np.nan
    return values


def why_unranked(study: Study) -> str:
    """The reason to give where some folds could not be aligned, and else nothing."""
    aligned = (study.tallies(part) for part in study.parts if part.cases.aligned)
    return WHY_UNALIGNED * any(np.isnan(each.if_ranked(RankingKey())).any() for each in aligned)


def score_groups(study: Study) -> dict[str, Array]:
    """`N` and each metric, with one value for each group: the mean over its repeats."""
    sizes, values = [], []
    for part in study.parts:
        tallies = study.tallies(part)
        values.append(part.mean_of_repeats(score_blocks(tallies, study.measures)))
        sizes.append(part.sum_of_repeats(tallies.grouping.n) / part.n_repeats)
    names = (measure.name for measure in study.measures)
    return {N: study.gather(sizes, 0.0), **dict(zip(names, study.gather(values), strict=True))}
