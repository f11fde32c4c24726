"""`evaluate` on a lazy frame."""

from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import fields
from functools import partial
from typing import Any

import numpy as np

from tidyeval_cd.engines import sizes
from tidyeval_cd.engines.clusters import find_clustered_variance
from tidyeval_cd.engines.counts import Counted
from tidyeval_cd.engines.engine import open_engine
from tidyeval_cd.engines.moments import ERRORS, QUANTILES, TARGETS, Moments, Question
from tidyeval_cd.engines.quantiles import Sizes, find_quantiles
from tidyeval_cd.engines.ranges import Ranges, sampler
from tidyeval_cd.engines.rankings import BatchTallies, Ranked, Swept, sweep_rankings
from tidyeval_cd.engines.reading import changed_between_passes
from tidyeval_cd.engines.study import LazyStudy, prepare_lazily
from tidyeval_cd.engines.tables import BOUND_COLUMNS, roc_column, with_bounds
from tidyeval_cd.engines.tallies import WholeStudy, WholeTallies, exact_areas
from tidyeval_cd.errors import InputError
from tidyeval_cd.evaluation.nested import chosen_tables, nested_columns
from tidyeval_cd.evaluation.scores import score
from tidyeval_cd.inputs.request import Request
from tidyeval_cd.inputs.study import Study
from tidyeval_cd.tallies import Tallies


def evaluate_lazily(data: Any, request: Request, requested: list[str] | None) -> Any:
    if "Predictions" in (requested or ()):
        raise InputError(
            "A lazy frame has no Predictions table, which would hold every case. Leave it out of `nested`."
        )
    with ExitStack() as cleanup:
        study = prepare_lazily(open_engine(data, cleanup), request)
        outline, example = study.outline, study.outline.parts[0]
        tables = [name for name in chosen_tables(example, requested) if name != "Predictions"]
        _refuse_clashes(outline, tables)
        curves = [key._replace(on_grid=bool(example.grid)) for key in _class_rankings(outline) if "ROC" in tables]
        wanted = list(dict.fromkeys([*_rankings_for(outline, "Class Level Results" in tables), *curves]))
        moments = Moments(outline.measures, study.n_groups)
        counted, samples = _first_pass(study, moments, wanted)
        _finish_moments(study, moments, counted, samples)
        swept = _sweep(study, counted, {key: samples[key] for key in wanted}, curves)
        variance = None
        if example.cluster is not None and any(measure.metric.over == "interval" for measure in outline.measures):
            ranges = Ranges.of(samples[Ranked("plain")], counted.n_cases.sum())
            with np.errstate(all="ignore"):
                variance = find_clustered_variance(study, ranges, exact_areas(swept, None)[Ranked("plain")].auc)
    known = {field.name: getattr(outline, field.name) for field in fields(Study)}
    known |= {"parts": [counted.cells], "measures": [moments.settled(measure) for measure in outline.measures]}
    whole = WholeStudy(**known, whole=WholeTallies(counted, exact_areas(swept, example.grid), variance))
    details = nested_columns(whole, tables)
    if curves:
        details["ROC"] = roc_column(counted.cells, [swept[key].blocks for key in curves])
    if "Process" in tables:
        details["Process"] = with_bounds(details["Process"], [swept[key] for key in curves])
    return whole.frame(score(whole) | details)


def _refuse_clashes(outline: Study, tables: list[str]) -> None:
    """Refuse a group column named like one of the result now, and not after all the passes."""
    outline.refuse_keys_named(["N", *(measure.name for measure in outline.measures), *tables])
    outline.refuse_keys_named(BOUND_COLUMNS if "Process" in tables else (), "the Process table")
    nested_columns(outline, tables)


def _class_rankings(outline: Study) -> list[Ranked]:
    cases = outline.parts[0]
    return [Ranked("plain")] if cases.task == "binomial" else [Ranked("plain", i) for i in range(len(cases.classes))]


def _rankings_for(outline: Study, with_class_levels: bool) -> list[Ranked]:
    """The rankings that the measures are computed from."""
    plain, keys = _class_rankings(outline), []
    for measure in outline.measures:
        if measure.average == "pairs":
            keys += [key._replace(kind="balanced") for key in plain]
        elif measure.metric.over == "ranking" and measure.average == "micro":
            keys += [Ranked("pooled"), *(plain if with_class_levels else ())]
        elif measure.metric.over in ("ranking", "interval"):
            keys += plain
    return keys + [key._replace(on_grid=True) for key in keys if outline.parts[0].grid]


def _first_pass(study: LazyStudy, moments: Moments, rankings: list[Ranked]) -> tuple[Counted, dict[Any, Any]]:
    """Count the cases, answer the formulas' first questions, and sample whatever may have to be sorted."""
    sample, is_gaussian = sampler(), study.outline.parts[0].task == "gaussian"

    def take_samples(tallies: Tallies) -> dict[Any, Any]:
        # The first case too, so that there is one.
        few = BatchTallies(tallies.cases.take(np.append(sample(tallies.cases.scores[0]), 0)))
        if is_gaussian:
            return {key: [values_of(few)] for key, (values_of, _) in QUANTILES.items()}
        return {key: [few.rows(key)] for key in rankings}

    questions = {key: question for key, question in moments.advance().items() if question}
    questions["counted"] = Question(Counted.of, partial(Counted.merge, limit=sizes.MAX_RETURNED))
    if is_gaussian:
        questions |= {"errors": ERRORS, "targets": TARGETS}
    if is_gaussian or rankings:
        questions["samples"] = Question(take_samples, lambda first, second: {k: first[k] + second[k] for k in first})
    moments.answers |= _answer(study, questions)
    counted = moments.answers.pop("counted")
    n = counted.cells.grouping().n
    moments.answers |= {"n": n, "sample_size": np.maximum(n, counted.n_cases)}
    return counted, moments.answers.pop("samples", {})


def _finish_moments(study: LazyStudy, moments: Moments, counted: Counted, samples: Mapping[Any, Any]) -> None:
    group_sizes = Sizes(moments.answers["n"], moments.answers["sample_size"])
    while asked := moments.advance():
        if questions := {key: question for key, question in asked.items() if question}:
            moments.answers |= _answer(study, questions)
        for key in asked.keys() & QUANTILES.keys():
            values_of, levels = QUANTILES[key]
            ranges = Ranges.of(samples[key], counted.n_cases.sum())
            moments.answers[key] = find_quantiles(study, partial(_of_cases, values_of), ranges, levels, group_sizes)


def _of_cases(function: Any, batch: Study) -> Any:
    return function(Tallies(batch.cases))


def _answer(study: LazyStudy, questions: Mapping[Any, Question]) -> dict[Any, Any]:
    """Answer several questions in one pass."""

    def ask(batch: Study) -> dict[Any, Any] | None:
        if not len(batch.cases):
            return None
        tallies = Tallies(batch.cases)
        with np.errstate(all="ignore"):
            return {key: question.ask(tallies) for key, question in questions.items()}

    def merge(first: dict[Any, Any], second: dict[Any, Any]) -> dict[Any, Any]:
        with np.errstate(all="ignore"):
            return {key: question.merge(first[key], second[key]) for key, question in questions.items()}

    answers = study.fold(ask, merge)
    if answers is None:
        raise changed_between_passes()
    return answers


def _sweep(study: LazyStudy, counted: Counted, samples: dict[Ranked, Any], curves: list[Ranked]) -> dict[Ranked, Swept]:
    if not samples:
        return {}
    tallies = Tallies(counted.cells)
    is_shared = any(key.kind != "plain" for key in samples)
    whole = {"support": tallies.support, "is_present": tallies.is_present} if is_shared else {}
    by_difficulty = any(m.by_difficulty and (curves or m.metric.over == "ranking") for m in study.outline.measures)
    swept = sweep_rankings(study, samples, counted.n_cases, whole, curves, by_difficulty)
    for key in (key for key in swept if key.kind == "plain"):
        if not np.allclose(swept[key].blocks.grouping().n, tallies.grouping.n, rtol=1e-9, atol=0):
            raise changed_between_passes()
    return swept
