"""Sums over whole clusters, whose rows are brought together by their fingerprints."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from operator import add
from typing import Any

import numpy as np

from tidyeval_cd.arrays.associations import cluster_sums
from tidyeval_cd.arrays.codes import Codes, combine, encode_hashes
from tidyeval_cd.arrays.compiled import Array
from tidyeval_cd.arrays.grouping import Grouping
from tidyeval_cd.cases import Cases
from tidyeval_cd.frames.column import Column
from tidyeval_cd.frames.user_frame import library_of
from tidyeval_cd.inputs.study import Part
from tidyeval_cd.lazy.batch import fingerprints
from tidyeval_cd.lazy.engine import mixed, scatter
from tidyeval_cd.lazy.ranges import Range, Ranges, sort_in_ranges
from tidyeval_cd.lazy.rankings import ranking_of
from tidyeval_cd.lazy.rows import Rows, join_rows
from tidyeval_cd.lazy.study import LazyStudy
from tidyeval_cd.tallies.areas import Areas
from tidyeval_cd.tallies.auc_variance import unit_totals
from tidyeval_cd.tallies.ranking import RankingKey
from tidyeval_cd.tallies.tallies import Tallies


def sum_of_influences(
    study: LazyStudy, key: RankingKey, ranges: Ranges, sweep: Array, totals_of: Callable[[Rows], Array]
) -> Array:
    """Find each case's influence on its AUC by ranges, and add up `totals_of` rows that hold whole units."""
    auc = Areas(lambda _: sweep).auc
    n_groups, n_buckets = auc.size, len(ranges)
    pieces, assemble = sort_in_ranges(study, {None: ranges}, partial(_clustered_rows, key))

    def split(piece: Any) -> Iterator[tuple[int, Rows]]:
        part = assemble(piece)[1]
        rows = part.inside
        if len(rows):
            yield from _scattered(part.renumbered(replace(rows, score=_influence(part, auc)), n_groups), n_buckets)

    def summarise(piece: tuple[int, Iterable[Rows]]) -> Array:
        with np.errstate(all="ignore"):
            return totals_of(join_rows(list(piece[1])))

    return pieces.exchange(split, n_buckets).fold(summarise, add)


def own_totals(sizes: Array, rows: Rows) -> Array:
    """The `unit_totals` of influences."""
    return unit_totals(rows.score, rows.is_positive, _cluster_codes(rows), rows.grouping(), rows.copies, sizes)


def paired_totals(
    model_of: Array, block_of: Array, pairs: Sequence[tuple[int, int]], sizes: Array, rows: Rows
) -> Array:
    """For each pair of models, those of one's influence less the other's. Each group is one model's in one block."""
    rows = _by_cluster(replace(rows, cluster=_cluster_codes(rows)))
    cells = _cells(replace(rows, n_groups=sizes.shape[1], group=block_of[rows.group]))
    influence = np.zeros((model_of.max() + 1, cells.n_levels))
    influence[model_of[rows.group], cells.codes] = rows.score
    shared = rows.take(cells.examples)
    shared = replace(shared, n_groups=sizes.shape[1], group=block_of[shared.group])
    return np.array([own_totals(sizes, replace(shared, score=influence[a] - influence[b])) for a, b in pairs])


def codes_of(fingerprints: Array) -> Array:
    # Mixed once more, since those of one bucket share their high bits. The table goes by the low ones.
    return encode_hashes(mixed(mixed(fingerprints)).byteswap()).codes


def find_cluster_sums(study: LazyStudy, values_of: Callable[[Cases], Array], centres: Array, n_buckets: int) -> Array:
    def split(batch: Part) -> Iterable[tuple[int, Rows]]:
        rows = Rows.of(values_of(batch.cases), batch.cases.grouping(), cluster=unit_fingerprints(batch))
        return _scattered(rows, n_buckets) if len(rows) else ()

    def summarise(piece: tuple[int, Iterable[Rows]]) -> Array:
        rows = join_rows(list(piece[1]))
        return cluster_sums(rows.score, _cluster_codes(rows), rows.grouping(), centres)

    return study.exchange(split, n_buckets).fold(summarise, add)


def _scattered(rows: Rows, n_buckets: int) -> Iterator[tuple[int, Rows]]:
    units = _by_cluster(rows)
    assert units.cluster is not None
    return ((bucket, units.take(own)) for bucket, own in scatter(units.cluster, n_buckets))


def unit_fingerprints(batch: Part) -> Array:
    cases = batch.cases
    codes, levels = (cases.identity, batch.identities) if cases.cluster is None else (cases.cluster, batch.clusters)
    if codes is None:
        return cases.rows().astype(np.uint64)
    library = library_of(levels, column=True)
    assert library
    return fingerprints(Column(library, levels, None, "cluster_col"))[codes]


def _clustered_rows(key: RankingKey, batch: Part) -> list[tuple[None, Rows]]:
    cases, cluster = batch.cases, unit_fingerprints(batch)
    scores, is_positive = Tallies(cases).ranking(key).scores, cases.target == cases.positive
    return [(None, Rows.of(scores, cases.grouping(), is_positive, cluster=cluster, copies=cases.copies))]


def _influence(part: Range, auc: Array) -> Array:
    rows = join_rows([replace(part.inside, cluster=None, copies=None), part.outside])
    ranking, cell = ranking_of(rows), 2 * rows.group + rows.is_positive
    class_size = Grouping.of(len(rows), cell, 2 * rows.n_groups, rows.weight).n
    with np.errstate(all="ignore"):
        # The placements are exact, but centred on the AUC of the collapsed rows.
        excess = Areas(lambda _: ranking.totals()).auc - auc[part.first_group : part.first_group + rows.n_groups]
        return (ranking.influence + excess[rows.group] / class_size[cell])[: len(part.inside)]


def _cluster_codes(rows: Rows) -> Array:
    assert rows.cluster is not None
    return rows.cluster if rows.cluster.dtype == np.int32 else codes_of(rows.cluster)


def _cells(rows: Rows) -> Codes:
    codes = _cluster_codes(rows)
    return combine(rows.group, rows.n_groups, 2 * codes + rows.is_positive, 2 * int(codes.max()) + 2)


def _by_cluster(rows: Rows) -> Rows:
    """One row for each group, cluster and class, with the mean of its scores."""
    units = _cells(rows)
    if units.n_levels == len(rows):
        return rows
    grouping = Grouping.of(len(rows), units.codes, units.n_levels, rows.weight)
    return replace(rows.take(units.examples), score=grouping.sum(rows.score) / grouping.n, weight=grouping.n)
