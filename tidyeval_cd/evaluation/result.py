"""A study's result: its metrics and its nested tables."""

from dataclasses import replace
from typing import Any

import numpy as np

from tidyeval_cd.curves.points import roc_points
from tidyeval_cd.design.design import Design
from tidyeval_cd.errors import InputError
from tidyeval_cd.evaluation.nested import choose_tables, nested_columns
from tidyeval_cd.frames.lazy import engine_of
from tidyeval_cd.inputs.equal_rows import with_equal_cases_merged
from tidyeval_cd.inputs.purpose import Purpose
from tidyeval_cd.inputs.scores import score_blocks, score_groups, why_unranked
from tidyeval_cd.inputs.study import Study
from tidyeval_cd.metrics.measures import Measure, class_level
from tidyeval_cd.metrics.undefined import warn_undefined
from tidyeval_cd.names import CLASS_LEVEL_RESULTS, PREDICTIONS, PROCESS, ROC, N
from tidyeval_cd.results.opening import open_study
from tidyeval_cd.results.process import process_table
from tidyeval_cd.table import Nested, Table, as_counts
from tidyeval_cd.tallies.tallies import Tallies
from tidyeval_cd.tallies.units import ASK_WEIGHT_TYPE

_ERROR_BOUNDS = ("Error Bound", "ROC Error Bound")


def result_of(data: Any, design: Design, function: str, requested: list[str] | None) -> Any:
    """The result of a frame of any kind, with the `requested` tables or else all."""
    if engine_of(data):
        return _lazy_result(data, design, Purpose(function, needs_units=True), requested)
    keeps_cases = requested is None or PREDICTIONS in requested
    purpose = Purpose(function, keeps_details=keeps_cases, needs_units=True, records_rows=keeps_cases)
    study = open_study(data, design, replace(purpose, only_tallies=not keeps_cases))
    merged = with_equal_cases_merged(study)
    details = nested_columns(study, choose_tables(study, requested), merged)
    return study.frame(scores_table(merged) | details)


def scores_table(study: Study, reason: str = "") -> Table:
    """`N` and the metrics, with a warning if any is undefined in a group that has predictions."""
    scores = score_groups(study)
    has_whole_weights = all(
        study.tallies(part).has_whole_weights.all() for part in study.parts if part.cases.weight is not None
    )
    if study.lacks_weight_type and any(m.metric.over == "interval" for m in study.measures):
        reason += " " * bool(reason) + ASK_WEIGHT_TYPE
    if any(measure.is_served_by("scores") for measure in study.measures) and (why := why_unranked(study)):
        reason += " " * bool(reason) + why
    for why in dict.fromkeys(m.metric.tally.why_undefined for m in study.measures if _lacks_value(m, scores)):
        reason += " " * bool(reason) + why
    has_part = study.gather([np.ones(part.groups.size) for part in study.parts], 0) > 0
    shown = scores if has_part.all() else {name: np.where(has_part, x, 0) for name, x in scores.items()}
    warn_undefined(shown, study.describe_group, reason)
    return scores | {N: as_counts(scores[N], has_whole_weights)}


def _lacks_value(measure: Measure, scores: Table) -> bool:
    return bool(measure.metric.tally.why_undefined) and bool(np.isnan(scores[measure.name]).any())


def _lazy_result(data: Any, design: Design, purpose: Purpose, requested: list[str] | None) -> Any:
    # Imported late, since it loads polars.
    from tidyeval_cd.lazy.study import open_lazily
    from tidyeval_cd.lazy.tallies import tallied

    if PREDICTIONS in (requested or ()):
        raise InputError(
            "A lazy frame has no Predictions table, which would hold every case. Leave it out of `nested`."
        )
    with open_lazily(data, design, purpose) as lazy:
        outline = lazy.outline
        possible = [*outline.task.tables(outline.form), PROCESS]
        names = choose_tables(outline, possible if requested is None else requested)
        outline.refuse_keys_named(_ERROR_BOUNDS if PROCESS in names else (), "the Process table")

        def use(tallies: Tallies) -> None:
            score_blocks(tallies, outline.measures + class_level(outline.measures) * (CLASS_LEVEL_RESULTS in names))
            for position in tallies.cases.scored_classes if ROC in names else ():
                roc_points(tallies, position if outline.task.averages_classes else None)

        study = tallied(lazy, use)
        table = scores_table(study) | nested_columns(study, names)
    if PROCESS in names:
        (part,) = study.parts
        # No metric is approximated: what thinning takes from a sweep is added back.
        bounds = np.zeros(study.n_groups), part.mean_of_repeats(np.asarray(study.tallies(part).roc_error))
        process = process_table(outline) | dict(zip(_ERROR_BOUNDS, bounds, strict=True))
        table[PROCESS] = Nested(study.n_groups, lambda: process)
    return study.frame(table)
