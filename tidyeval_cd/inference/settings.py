"""The arguments that intervals and comparisons share."""

from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np

from tidyeval_cd.errors import InputError
from tidyeval_cd.frames.source import Source
from tidyeval_cd.inputs.own_tables import as_in_the_run
from tidyeval_cd.inputs.request import Request
from tidyeval_cd.inputs.study import Study
from tidyeval_cd.metrics.measures import Measure
from tidyeval_cd.metrics.selection import Selection
from tidyeval_cd.options import check_choice, check_integer, check_number

Method: TypeAlias = Literal["auto", "bootstrap"]

MAX_RESAMPLES = 1_000_000
# Fewer resamples leave a standard error uncertain by a tenth or more.
MIN_RESAMPLES = 50


@dataclass(frozen=True)
class Settings:
    """Checked arguments. `seed` is fixed even where `random_state` was None."""

    level: float
    method: Method
    n_boot: int
    seed: int
    n_jobs: int | None

    @classmethod
    def of(cls, level: object, method: object, n_boot: object, random_state: object, n_jobs: object) -> "Settings":
        jobs = None if n_jobs is None else check_integer("n_jobs", n_jobs, -1024)
        if jobs == 0:
            raise InputError("n_jobs cannot be 0. Use 1 for one worker, or -1 for one per core.")
        methods: tuple[Method, ...] = ("auto", "bootstrap")
        fresh = random_state is None
        return cls(
            check_number("level", level, 0, 1, inclusive=False),
            check_choice("method", method, methods),
            check_integer("n_boot", n_boot, MIN_RESAMPLES, MAX_RESAMPLES),
            int(np.random.default_rng().integers(2**63)) if fresh else check_integer("random_state", random_state, 0),
            jobs,
        )


def settle_identity(data: Any, request: Request) -> Request:
    """The request with one way to tell cases apart. Predictions from `cross_validate` bring their own."""
    if request.id_col is not None and request.case_col is not None:
        raise InputError(
            "Pass id_col, to make one case of each ID's rows, or case_col, to score those rows singly; got both."
        )
    return as_in_the_run(Source(data), request)


def estimable_measures(study: Study, *, comparing: bool = False) -> list[Measure]:
    """The study's measures, without the ends of intervals, and without constants unless they were named."""
    named = Selection.of(study.request.metrics).named(study.parts[0].task)
    measures = [
        measure
        for measure in study.measures
        if measure.metric.over != "interval" and (measure in named or not _is_constant(measure, comparing))
    ]
    if not measures:
        hint = ' Lower CI and Upper CI are the ends of an interval; ask for "AUC".' if study.measures else ""
        raise InputError(f"metrics leaves nothing to estimate.{hint}")
    return measures


def _is_constant(measure: Measure, comparing: bool) -> bool:
    """Shares of all classes average to one over their number, and all models meet the same prevalence."""
    if measure.by_difficulty or measure.metric.name not in ("Prevalence", "Detection Prevalence"):
        return False
    return measure.average in ("macro", "micro") or (comparing and measure.metric.name == "Prevalence")
