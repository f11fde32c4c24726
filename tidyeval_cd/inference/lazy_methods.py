"""What intervals and comparisons share on a lazy frame: which metrics they serve, and the way for folds."""

from collections.abc import Callable
from typing import Any

import numpy as np

from tidyeval_cd.arrays.compiled import Array
from tidyeval_cd.cases import Cases
from tidyeval_cd.errors import InputError, UndefinedMetricWarning, listing, warn
from tidyeval_cd.frames.lazy import advice_to_collect
from tidyeval_cd.inference.findings import Finding
from tidyeval_cd.inputs.selection import Selection
from tidyeval_cd.inputs.study import Part, Study
from tidyeval_cd.lazy.study import LazyStudy
from tidyeval_cd.metrics.measures import Measure


def is_of_cells(measure: Measure, cases: Cases) -> bool:
    """Whether any method, the bootstrap too, needs only the cells of the confusion matrices."""
    return measure.metric.tally.is_of_calls and not measure.needs_difficulty and cases.is_simple_sample


def served_measures(
    study: Study, measures: list[Measure], is_served: Callable[[Measure], bool], data: Any, *, warns: bool = True
) -> list[Measure]:
    """Refuses the measures that need a frame in memory if they were named, and else leaves them out."""
    served = list(filter(is_served, measures))
    if lacking := [measure for measure in measures if measure not in served]:
        if refused := [measure for measure in lacking if measure in study.named_measures or not served]:
            usual = Selection.of(None).resolve(study.task, study.form, study.has_difficulty)
            possible = dict.fromkeys(m.name for m in [*served, *usual] if m.metric.over != "interval" and is_served(m))
            raise InputError(
                f"The method for {listing((m.name for m in refused), 20)} needs all the single cases at once here. "
                + f"This lazy frame would do for {listing(possible, 8)}. " * bool(possible)
                + advice_to_collect(data)
            )
        if warns:
            names = listing((measure.name for measure in lacking), 20)
            warn(f"Left out, as their methods need a frame in memory: {names}.", UndefinedMetricWarning)
    return served


def in_whole_blocks(lazy: LazyStudy, find: Callable[[Part], tuple[Cases, Finding]]) -> Finding:
    """With folds no batch splits a block, so each block's finding is that of the batch which has its cases."""

    def summarise(batch: Part) -> tuple[Array, Finding]:
        with np.errstate(all="ignore"):
            cases, found = find(batch)
        return cases.grouping().n > 0, found

    return lazy.fold(summarise, lambda one, other: (one[0] | other[0], one[1].where(one[0], other[1])))[1]
