"""The independent units of a lazy frame. Sums over them are taken in batches that split no unit."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from operator import add
from typing import Any

import numpy as np

from tidyeval_cd.arrays.compiled import Array
from tidyeval_cd.cases import Cases, join_cases
from tidyeval_cd.inputs.study import Part
from tidyeval_cd.lazy.clusters import codes_of, unit_fingerprints
from tidyeval_cd.lazy.engine import Pieces, scatter
from tidyeval_cd.lazy.study import LazyStudy, held_together
from tidyeval_cd.runtime.threads import once
from tidyeval_cd.tallies.units import Units, kish_df

# The cases of a batch as each model predicts them, all in one order.
ModelsOf = Callable[[Part], list[Cases]]


def lazy_units(cells: Cases, study: LazyStudy, models_of: ModelsOf = lambda batch: [batch.cases]) -> Units:
    # Of a simple sample, the cells of the confusion matrices tell all about the units.
    return (_CellUnits if cells.is_simple_sample else _SummedUnits)(cells, study, models_of)


class _CellUnits(Units):
    """`cells` stand for the cases, and `total` is a pass."""

    def __init__(self, cells: Cases, study: LazyStudy, models_of: ModelsOf) -> None:
        super().__init__(cells)
        self._study, self._models_of = study, models_of

    def total(self, sums_of: Callable[[Units], Any]) -> Any:
        models_of = self._models_of

        def summarise(models: list[Cases]) -> Any:
            with np.errstate(all="ignore"):
                return sums_of(Units(models[0], models[1:]))

        if self.cases.cluster is None:
            return self._study.fold(lambda batch: summarise(models_of(batch)), add)
        pieces, gather = self._clusters
        return pieces.fold(lambda piece: summarise(gather(piece[1])), add)

    @once
    def _clusters(self) -> tuple[Pieces, Callable[[Iterator[list[Cases]]], list[Cases]]]:
        """Parcels by cluster, and how to make one batch of a bucket's. On the way, a cluster is its fingerprint."""
        study, models_of = self._study, self._models_of
        n_buckets, limit = study.n_batches, study.most_rows_together

        def split(batch: Part) -> Iterator[tuple[int, list[Cases]]]:
            models = models_of(batch)
            cluster = unit_fingerprints(replace(batch, cases=models[0]))
            models = [replace(model, cluster=cluster) for model in models]
            return ((bucket, [model.take(own) for model in models]) for bucket, own in scatter(cluster, n_buckets))

        def gather(parcels: Iterator[list[Cases]]) -> list[Cases]:
            what, remedy = "cases in a few of the clusters", "Select fewer rows, or bring them into memory."
            held = held_together(parcels, lambda models: len(models[0]), limit, what, remedy)
            models = [join_cases(each) for each in zip(*held, strict=True)]
            assert models[0].cluster is not None
            cluster = codes_of(models[0].cluster)
            return [replace(model, cluster=cluster) for model in models]

        return study.exchange(split, n_buckets), gather


class _SummedUnits(_CellUnits):
    """Clusters, repeated cases or sampling weights, of which the cells tell nothing."""

    @property
    def n(self) -> Array:
        return self._sums[0]

    @once
    def is_clustered(self) -> Array:
        if self.cases.cluster is not None or self.codes is None:
            return np.full(self.cases.n_groups, self.codes is not None)
        return self._sums[1] > 0

    def df(self, values: Array | None = None) -> Array:
        assert values is None
        return kish_df(self._sums[2:5])

    @once
    def class_sums(self) -> Array:
        return self._sums[5:].reshape(3, -1, self.cases.n_groups).swapaxes(1, 2)

    @once
    def _sums(self) -> Array:
        return self.total(_all_sums)


def _all_sums(units: Units) -> Array:
    by_class = units.class_sums.swapaxes(1, 2).reshape(-1, units.cases.n_groups) if units.cases.classes else ()
    return np.vstack([units.n, units.is_clustered, units.size_sums(), *by_class])
