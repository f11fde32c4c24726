"""`most_challenging` on a lazy frame."""

from contextlib import ExitStack
from typing import Any

import numpy as np

from tidyeval_cd.arrays.compiled import Array
from tidyeval_cd.arrays.grouping import Grouping
from tidyeval_cd.engines import sizes
from tidyeval_cd.engines.batch import join_columns
from tidyeval_cd.engines.engine import open_engine
from tidyeval_cd.engines.quantiles import Sizes, find_quantiles
from tidyeval_cd.engines.ranges import Ranges, sampler
from tidyeval_cd.engines.reading import changed_between_passes
from tidyeval_cd.engines.rows import Rows
from tidyeval_cd.engines.study import LazyStudy, prepare_lazily
from tidyeval_cd.evaluation.challenging import Observations, Rule, list_worst, score_observations
from tidyeval_cd.frames.column import Column
from tidyeval_cd.inputs.request import Request
from tidyeval_cd.inputs.study import Study
from tidyeval_cd.table import Coded


def most_challenging_lazily(data: Any, request: Request, rule: Rule) -> Any:
    with ExitStack() as cleanup:
        study = prepare_lazily(open_engine(data, cleanup), request)
        rule = rule.settled(score_observations(study.outline).scores)
        limits = _limits(study, rule) if rule.is_share else np.full(study.n_groups, rule.threshold)
        parts = _kept(study, rule, limits)
    if not parts:
        raise changed_between_passes()
    group = np.concatenate([part.group for part in parts])
    scores = {name: np.concatenate([part.scores[name] for part in parts]) for name in parts[0].scores}
    (name,) = parts[0].names
    found: list[Any] = [part.names[name] for part in parts]
    # Observations that tie stay in the order of their IDs or rows.
    if study.outline.identities is None:
        rows = study.positions(np.concatenate(found))
        order = np.argsort(rows, kind="stable")
        names: Any = rows[order]
    else:
        ids = Column(study.outline.library, study.for_result(join_columns(found)), name, "id_col")
        order = np.argsort(ids.codes.codes, kind="stable") if group.size else np.arange(0)
        names = Coded(order, ids.native)
    observations = Observations(group[order], {name: names}, {key: values[order] for key, values in scores.items()})
    return list_worst(study.outline, observations, rule, limits)


def _limits(study: LazyStudy, rule: Rule) -> Array:
    sample, n_groups = sampler(), study.n_groups

    def values_of(batch: Study) -> Rows:
        if not len(batch.cases):
            return Rows.of(np.zeros(0), Grouping.of(0, n_groups=n_groups))
        observations = score_observations(batch)
        values = observations.scores[str(rule.metric)]
        return Rows.of(values, Grouping.of(values.size, observations.group, n_groups, observations.copies))

    def count(batch: Study) -> tuple[Array, list[Rows]]:
        rows = values_of(batch)
        totals = np.array([np.bincount(rows.group, weight, n_groups) for weight in (rows.weight, None)], float)
        return totals, [rows.take(sample(rows.score))]

    (n, n_rows), samples = study.fold(count, lambda first, second: (first[0] + second[0], first[1] + second[1]))
    ranges = Ranges.of(samples, int(n_rows.sum()))
    return find_quantiles(study, values_of, ranges, [rule.level], Sizes(n, np.maximum(n, n_rows)))[0]


def _kept(study: LazyStudy, rule: Rule, limits: Array) -> list[Observations]:
    """Each batch's observations on or past the limit, named by their places or by a column of their IDs."""
    most = sizes.MAX_RETURNED

    def checked(parts: list[Observations]) -> list[Observations]:
        size = sum(part.group.size for part in parts)
        sizes.check_size(size, most, "observations to list", "Pass a `threshold` that keeps fewer.")
        return parts

    def keep(batch: Study) -> list[Observations]:
        if not len(batch.cases):
            return []
        found = score_observations(batch)
        kept = np.flatnonzero(rule.keeps(found.scores, limits[found.group]))
        names: dict[Any, Any] = {
            name: batch.library.take(ids.levels, ids.codes[kept]) if isinstance(ids, Coded) else ids[kept]  # type: ignore[index]
            for name, ids in found.names.items()
        }
        return checked([Observations(found.group[kept], names, {k: v[kept] for k, v in found.scores.items()})])

    return study.fold(keep, lambda first, second: checked(first + second))
