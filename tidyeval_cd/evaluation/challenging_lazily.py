"""`most_challenging` on a lazy frame."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from tidyeval_cd.arrays.compiled import Array
from tidyeval_cd.arrays.grouping import Grouping
from tidyeval_cd.design.design import Design
from tidyeval_cd.evaluation.observations import Observations, Rule, score_observations, worst_table
from tidyeval_cd.frames.column import Column
from tidyeval_cd.frames.user_frame import library_of
from tidyeval_cd.inputs.purpose import Purpose
from tidyeval_cd.inputs.study import Part
from tidyeval_cd.lazy import sizes
from tidyeval_cd.lazy.batch import join_columns
from tidyeval_cd.lazy.quantiles import GroupSizes, find_quantiles
from tidyeval_cd.lazy.ranges import Ranges
from tidyeval_cd.lazy.rows import Rows
from tidyeval_cd.lazy.sampling import sample, sampling_rate
from tidyeval_cd.lazy.study import LazyStudy, open_lazily
from tidyeval_cd.table import Coded, Table, take
from tidyeval_cd.tasks.task import Task

Observe = Callable[[Part], Observations]


class _Kept(NamedTuple):
    """A batch's observations on or past the limit, named by their places or by a column of their IDs."""

    group: Array
    names: Table
    scores: Table
    outcomes: Table


def most_challenging_lazily(data: Any, design: Design, purpose: Purpose, rule: Rule) -> Any:
    with open_lazily(data, design, purpose) as lazy:
        outline, layout = lazy.outline, lazy.joined
        observe = partial(_observe, outline.task, layout.groups, layout.group_of_block)
        example = outline.parts[0]
        one_case = example.cases.take(np.arange(1)).regrouped(np.zeros(1), 1)
        rule = rule.settled([_observe(outline.task, np.zeros(1), np.zeros(1), replace(example, cases=one_case))])
        limits = _limits(lazy, observe, rule) if rule.is_share else np.full(outline.n_groups, rule.threshold)
        parts = _kept(lazy, observe, rule, limits)
    group = np.concatenate([part.group for part in parts])
    (name,) = parts[0].names
    found = [part.names[name] for part in parts]
    # Observations that tie stay in the order of their IDs or rows.
    if example.identities is None:
        rows = lazy.positions(np.concatenate(found))
        order = np.argsort(rows, kind="stable")
        names: Any = rows[order]
    else:
        ids = Column(outline.library, lazy.for_result(join_columns(found)), name, "id_col")
        order = np.argsort(ids.codes.codes, kind="stable") if group.size else np.arange(0)
        names = Coded(order, ids.native)
    scores = {key: np.concatenate([part.scores[key] for part in parts])[order] for key in parts[0].scores}
    outcomes = {key: np.concatenate([part.outcomes[key] for part in parts])[order] for key in parts[0].outcomes}
    observations = Observations(group[order], {name: names}, scores, partial(take, outcomes))
    return outline.frame(worst_table(observations, example.cases.classes, outline.n_groups, rule, limits))


def _observe(task: Task, groups: Array, group_of_block: Array, batch: Part) -> Observations:
    return score_observations(task, replace(batch, groups=groups, group_of_block=group_of_block))


def _limits(lazy: LazyStudy, observe: Observe, rule: Rule) -> Array:
    rate, n_groups = sampling_rate(), lazy.outline.n_groups

    def values_of(batch: Part) -> Rows:
        found = observe(batch)
        return Rows.of(
            found.scores[str(rule.metric)], Grouping.of(found.group.size, found.group, n_groups, found.copies)
        )

    def count(batch: Part) -> tuple[Array, list[Rows]]:
        rows = values_of(batch)
        totals = np.array([np.bincount(rows.group, weight, n_groups) for weight in (rows.weight, None)], float)
        return totals, [rows.take(sample(rows.score, rate))]

    (n, n_rows), samples = lazy.fold(count, lambda first, second: (first[0] + second[0], first[1] + second[1]))
    ranges = Ranges.of(samples, int(n_rows.sum()))
    return find_quantiles(lazy, values_of, ranges, [rule.level], GroupSizes(n, np.maximum(n, n_rows)))[0]


def _kept(lazy: LazyStudy, observe: Observe, rule: Rule, limits: Array) -> list[_Kept]:
    most = sizes.MAX_RETURNED

    def checked(parts: list[_Kept]) -> list[_Kept]:
        size = sum(part.group.size for part in parts)
        sizes.check_size(size, most, "observations to list", "Pass a `threshold` that keeps fewer.")
        return parts

    def keep(batch: Part) -> list[_Kept]:
        found, library = observe(batch), library_of(batch.identities, column=True)
        kept = np.flatnonzero(rule.keeps(found.scores, limits[found.group]))
        names = {name: library.column(name, ids[kept]) if library else ids[kept] for name, ids in found.names.items()}
        return checked([_Kept(found.group[kept], names, take(found.scores, kept), found.outcomes(kept))])

    return lazy.fold(keep, lambda first, second: checked(first + second))
