"""Intervals on a lazy frame: those that have a formula, and those that follow from its counts."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from tidyeval_cd.cases import Cases
from tidyeval_cd.design.design import Design
from tidyeval_cd.inference.delong import suits_delong
from tidyeval_cd.inference.findings import Finding, findings_table
from tidyeval_cd.inference.lazy_methods import in_whole_blocks, is_of_cells, served_measures
from tidyeval_cd.inference.proportions import Proportion
from tidyeval_cd.inference.settings import InferenceSettings, estimable_measures
from tidyeval_cd.inputs.purpose import Purpose
from tidyeval_cd.inputs.scores import score_blocks
from tidyeval_cd.lazy.study import open_lazily
from tidyeval_cd.lazy.tallies import tallied
from tidyeval_cd.metrics.measures import Measure
from tidyeval_cd.tallies.tallies import Tallies

FindIntervals = Callable[[Tallies, Sequence[Measure], InferenceSettings], Finding]


def intervals_lazily(
    data: Any, design: Design, purpose: Purpose, settings: InferenceSettings, find: FindIntervals
) -> Any:
    """The result of `confidence_intervals`. `find` is what gives a frame in memory its intervals."""
    with open_lazily(data, design, purpose, holds_folds=True) as lazy:
        outline, measures = lazy.outline, estimable_measures(lazy.outline)
        if lazy.joined.design.fold_col is not None:
            study = tallied(lazy, lambda tallies: None)
            found = in_whole_blocks(lazy, lambda batch: (batch.cases, find(Tallies(batch.cases), measures, settings)))
        else:
            # Whether cases recur shows only once they are counted.
            hoped = served_measures(
                outline, measures, partial(_is_served, lazy.joined.cases, settings), data, warns=False
            )
            study = tallied(replace(lazy, outline=replace(outline, measures=hoped)), lambda t: score_blocks(t, hoped))
            tallies = study.tallies(study.parts[0])
            measures = served_measures(outline, measures, partial(_is_served, tallies.cases, settings), data)
            with np.errstate(all="ignore"):
                found = find(tallies, measures, settings)
        return study.frame(findings_table(study, measures, found.over_repeats(study.parts[0]), "Estimate", {}))


def _is_served(cases: Cases, settings: InferenceSettings, measure: Measure) -> bool:
    known = measure.metric.uncertainty
    if known.form == "maximum" or is_of_cells(measure, cases):
        return True
    is_ratio = known.ratio_of is not None and measure.average is None and cases.unit is None
    is_proportion = Proportion.of(measure, Tallies(cases)) is not None
    return settings.uses_formulas and (is_proportion or is_ratio or suits_delong(measure) or known.changes is not None)
