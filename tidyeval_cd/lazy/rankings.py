"""Exact areas under curves, from scores that are sorted one range at a time.

What a sweep adds for a run of tied scores depends only on that run and on the counts above it. So each range is
swept twice, in full and thinned to a few blocks, and gives back the blocks and the difference. The sweep of all the
blocks, plus all the differences, is the sweep of all the cases.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from operator import add
from typing import Any

import numpy as np

from tidyeval_cd.arrays.compiled import Array, kernel
from tidyeval_cd.inputs.study import Part
from tidyeval_cd.lazy import sizes
from tidyeval_cd.lazy.ranges import Range, Ranges, sort_in_ranges
from tidyeval_cd.lazy.rows import Rows, join_rows
from tidyeval_cd.lazy.study import LazyStudy
from tidyeval_cd.runtime.threads import Memo
from tidyeval_cd.tallies.counts import Counts
from tidyeval_cd.tallies.ranking import Ranking, RankingKey
from tidyeval_cd.tallies.sweep import N_SUMS, sweep
from tidyeval_cd.tallies.tallies import Tallies

_LEAST_POINTS = 8


def rows_of_ranking(ranking: Ranking) -> Rows:
    right, wrong = ranking.difficulty or (None, None)
    return Rows.of(ranking.scores, ranking.grouping, ranking.labels == ranking.positive, right=right, wrong=wrong)


def ranking_of(rows: Rows) -> Ranking:
    difficulty = None if rows.right is None or rows.wrong is None else (rows.right, rows.wrong)
    return Ranking(rows.score, rows.is_positive.astype(np.int16), 1, rows.grouping(), Memo(), difficulty)


@dataclass(frozen=True)
class Swept:
    """A ranking's blocks, each at its lowest score, and the sums of the sweep over all of its cases."""

    blocks: Rows
    sums: Array
    # For each group, the pairs of a positive and a negative case whose order the blocks hide.
    hidden_pairs: Array


def sweep_rankings(
    study: LazyStudy,
    samples: Mapping[RankingKey, list[Rows]],
    n_cases: Array,
    class_counts: Counts | None,
    curves: Iterable[RankingKey],
    by_difficulty: bool,
) -> dict[RankingKey, Swept]:
    """Sweep some rankings in one pass. Those in `curves` keep many blocks, and the others as few as may be."""
    n_classes, total, curves = len(study.outline.parts[0].cases.classes), int(n_cases.sum()), set(curves)
    plans = {key: Ranges.of(samples[key], total * (n_classes if key.kind == "micro" else 1)) for key in samples}
    share = np.maximum(n_cases / total, 1 / n_cases.size) * sizes.CURVE_POINTS / max(len(curves), 1)
    n_blocks = {key: np.maximum(np.ceil(share / plans[key].per_group()), _LEAST_POINTS) for key in curves}

    def rows_of(batch: Part) -> Iterator[tuple[RankingKey, Rows]]:
        tallies = Tallies(batch.cases if by_difficulty else batch.cases.with_difficulty(None))
        return ((key, rows_of_ranking(tallies.ranking(key, class_counts))) for key in plans)

    pieces, assemble = sort_in_ranges(study, plans, rows_of)

    def summarise(piece: Any) -> list[tuple[RankingKey, int, Swept]]:
        key, part = assemble(piece)
        if not len(part.inside):
            return []
        groups = slice(part.first_group, part.first_group + part.inside.n_groups)
        blocks, difference, hidden = _thin(part, n_blocks[key][groups] if key in n_blocks else 1)
        return [(key, part.first_group, Swept(part.renumbered(blocks, n_cases.size), difference, hidden))]

    found: dict[RankingKey, list[tuple[int, Swept]]] = {key: [] for key in plans}
    for key, first_group, part in pieces.fold(summarise, add) or ():
        found[key].append((first_group, part))
    return {key: _joined(parts) for key, parts in found.items()}


def _thin(part: Range, n_blocks: Array | int) -> tuple[Rows, Array, Array]:
    """A range's blocks, what their sweep lacks, and the pairs that they hide."""
    rows = part.inside
    runs = np.flatnonzero(rows.starts_run())
    chosen = _first_runs(rows, runs, n_blocks)
    starts = runs[chosen]
    sums = rows.block_sums(starts)
    blocks = Rows.of_sums(rows.n_groups, rows.group[starts], rows.score[starts], sums)
    if chosen.size == runs.size:
        return blocks, np.zeros((1, rows.n_groups)), np.zeros(rows.n_groups)
    full, thinned = (_sweep_sorted(part.around(each)) for each in (rows, blocks))
    hidden = sums[0, 0] * sums[0, 1] * (np.diff(chosen, append=runs.size) > 1)
    return blocks, full - thinned, np.bincount(rows.group[starts], hidden, rows.n_groups)


def _first_runs(rows: Rows, runs: Array, n_blocks: Array | int) -> Array:
    """The runs at which blocks start: all of a group's if they are few, or else at even steps of weight."""
    first = np.searchsorted(runs, rows.sorted_bounds())
    n_runs = np.diff(first)
    is_chosen = np.append(np.repeat(n_runs <= n_blocks, n_runs), True)
    edges = np.append(runs, len(rows))
    below = edges if rows.weight is None else np.r_[0, np.cumsum(rows.weight)][edges]
    n_steps = np.where(n_runs > n_blocks, n_blocks, 0).astype(np.int64)
    step = np.repeat(np.diff(below[first]) / n_blocks, n_steps)
    number = np.arange(step.size) - np.repeat(np.cumsum(n_steps) - n_steps, n_steps)
    reached = np.repeat(below[first[:-1]], n_steps) + number * step
    hit = np.minimum(np.searchsorted(below, reached.astype(below.dtype), "right") - 1, runs.size - 1)
    is_chosen[hit] = is_chosen[first] = True
    # A heavy run is a block of its own. So is the highest, which a grid treats apart.
    is_chosen[hit[below[hit + 1] - below[hit] > step] + 1] = is_chosen[first - 1] = True
    return np.flatnonzero(is_chosen[:-1])


def _sweep(rows: Rows) -> Array:
    with np.errstate(all="ignore"):
        return ranking_of(rows).totals()


def _sweep_sorted(rows: Rows) -> Array:
    """`_sweep` of rows that need no sort. The number of a run will do for its score."""
    keys = np.empty(len(rows), np.uint64)
    _run_keys(rows.score, rows.is_positive, keys)
    totals, weights = np.zeros((N_SUMS, 1, rows.n_groups)), None if rows.weight is None else rows.weight[None, :]
    with np.errstate(all="ignore"):
        sweep(keys, np.uint64(1), rows.sorted_bounds(), weights, rows.right, rows.wrong, totals, None, None)
    return totals[:, 0]


@kernel
def _run_keys(score: Array, is_positive: Array, out: Array) -> None:
    run = 0
    for i in range(score.size):
        run += i > 0 and score[i] != score[i - 1]
        out[i] = 2 * run + is_positive[i]


def _joined(parts: list[tuple[int, Swept]]) -> Swept:
    blocks = join_rows([part.blocks for _, part in parts])
    sums, hidden = _sweep(blocks), np.zeros(blocks.n_groups)
    scale = np.abs(sums)
    for first_group, part in parts:
        groups = slice(first_group, first_group + part.hidden_pairs.size)
        sums[:, groups] += part.sums
        hidden[groups] += part.hidden_pairs
    # What cancels must come to exactly 0, or a perfect ranking would have an interval.
    return Swept(blocks, np.where(np.abs(sums) < 1e-14 * scale, 0, sums), hidden)
