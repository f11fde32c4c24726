"""How the models do in each subgroup, and whether the gaps are real."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from tidyeval_cd.inference.formulas import holm
from tidyeval_cd.inference.intervals import intervals_table
from tidyeval_cd.inference.settings import InferenceSettings
from tidyeval_cd.inputs.scores import score_groups
from tidyeval_cd.inputs.study import Study
from tidyeval_cd.metrics.measures import Measure
from tidyeval_cd.names import N
from tidyeval_cd.plots.forest import plot_forest
from tidyeval_cd.plots.text import named
from tidyeval_cd.reporting.figures import drawn
from tidyeval_cd.reporting.page import Block, Cell, Grid, Note, Used, Verdict
from tidyeval_cd.reporting.subject import Subject
from tidyeval_cd.reporting.wording import (
    counted,
    in_words,
    label,
    quoted,
    tests_in_words,
    with_interval,
)
from tidyeval_cd.results.cell_text import count_text, p_text
from tidyeval_cd.subgroups.compare_groups import group_comparison_table
from tidyeval_cd.subgroups.grouped import Families
from tidyeval_cd.subgroups.pool_groups import pooling_table
from tidyeval_cd.table import GROUP

_METRICS, _MOST_GAPS = 3, 60
# Fewer groups say next to nothing of how groups vary.
_FEWEST_POOLED = 5


def subgroups(subject: Subject, grouped: Study, key: Any) -> Iterator[Block]:
    """`grouped` is the study with `key` among its keys."""
    measures = [each for each in subject.by_importance() if not each.needs_difficulty][:_METRICS]
    if not measures:
        yield Note("Subgroups are compared on metrics that need no difficulty, and none was asked for.")
        return
    settings, families = subject.settings, Families.of(grouped, key)
    if min(own.size for own in families.members()) >= _FEWEST_POOLED:
        caption = f"{measures[0].name} for each {quoted(key)}, and pooled over them by random effects."
        yield from drawn("Subgroups", caption, partial(_forest, grouped, key, measures[0], settings))
    if grouped.n_groups <= _MOST_GAPS:
        yield _estimates(grouped, measures, settings)
    n_pairs = sum(own.size * (own.size - 1) // 2 for own in families.members())
    if n_pairs > _MOST_GAPS:
        yield Note(f"The {n_pairs:,} pairs of groups are not compared here. compare_groups gives them.")
        return
    measures = measures[: _MOST_GAPS // n_pairs]
    within, table = group_comparison_table(grouped, key, measures, None, settings)
    values, adjusted = grouped.library.values, holm(table["P"])
    groups, references = ([named(key, label(each)) for each in values(table[name])] for name in ("Group", "Reference"))
    keys = {name: list(map(label, values(each[table[GROUP]]))) for name, each in within.keys.items()}
    rows: list[list[Cell | str] | str] = []
    found = []
    for at, metric in enumerate(values(table["Metric"])):
        where = ", ".join(named(name, each[at]) for name, each in keys.items())
        title = f"{where}{': ' * bool(where)}{groups[at]} minus {references[at]}"
        gap = [table[name][at] for name in ("Difference", "Lower", "Upper")]
        rows += [title] * (at % len(measures) == 0)
        rows.append([metric, with_interval(*gap), p_text(table["P"][at]), p_text(adjusted[at])])
        if adjusted[at] < 1 - settings.level:
            pair = f"{groups[at]} minus {references[at]}{f' for {where}' * bool(where)}"
            found.append((adjusted[at], f"{pair} is {in_words(*gap)} in {metric}"))
    n_tests = int(np.isfinite(adjusted).sum())
    yield f"Adjusted P allows for the {counted(n_tests, 'test')} in this table, by Holm's method."
    yield Grid(["Metric", "Difference", "P", "Adjusted P"], rows)
    yield Used(["Holm"])
    yield Verdict(tests_in_words(found, n_tests, f"groups of {quoted(key)}"))


def _forest(grouped: Study, key: Any, measure: Measure, settings: InferenceSettings) -> Any:
    pooled, table = pooling_table(grouped, key, [measure], settings)
    return plot_forest(pooled.frame(table))


def _estimates(grouped: Study, measures: list[Measure], settings: InferenceSettings) -> Grid:
    found, keys = intervals_table(grouped, measures, settings), list(grouped.keys)
    values = np.stack([found[name].reshape(grouped.n_groups, -1) for name in ("Estimate", "Lower", "Upper")], axis=-1)
    sizes = score_groups(replace(grouped, measures=[]))[N]
    rows: list[list[Cell | str] | str] = [
        [", ".join(map(named, keys, map(label, names))), count_text(size), *(with_interval(*each) for each in own)]
        for names, size, own in zip(grouped.key_rows(keys), sizes, values, strict=True)
    ]
    return Grid([", ".join(map(str, keys)), "Cases", *(measure.name for measure in measures)], rows)
