"""Dask frames, on whichever scheduler is active."""

import pickle
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import dask
import dask.dataframe as dd
import pandas as pd
import pyarrow as pa

from tidyeval_cd.lazy.batch import Cutter
from tidyeval_cd.lazy.engine import Engine, Merge, Pieces, Split, Summarise, merged
from tidyeval_cd.lazy.failures import running_query

_MERGED_AT_ONCE = 8


class DaskEngine(Engine):
    def _renamed(self, names: list[str]) -> Any:
        return self.frame.rename(columns=dict(zip(self.frame.columns, names, strict=True)))

    def _selected(self, frame: Any, names: list[str]) -> Any:
        return frame[names]

    def _cut(self, frame: Any, cutter: Cutter) -> Pieces:
        return _DaskPartitions(frame, cutter.of_pandas)


@dataclass(frozen=True)
class _DaskPartitions(Pieces):
    frame: Any
    # The items in a partition, given it and its number.
    items: Callable[[Any, int], Iterator[Any]]

    @running_query()
    def fold(self, summarise: Summarise, merge: Merge) -> Any:
        items = self.items
        summaries = self._each(lambda partition, number: merged(map(summarise, items(partition, number)), merge))
        combine = dask.delayed(partial(merged, merge=merge))
        while len(summaries) > 1:
            summaries = [combine(summaries[i : i + _MERGED_AT_ONCE]) for i in range(0, len(summaries), _MERGED_AT_ONCE)]
        return summaries[0].compute()

    @running_query()
    def exchange(self, split: Split, n_buckets: int) -> Pieces:
        items = self.items
        parts = self._each(lambda part, number: _packed(pair for item in items(part, number) for pair in split(item)))
        parcels = dd.from_delayed(parts, meta=_packed([]), verify_meta=False)
        return _DaskPartitions(parcels.shuffle("bucket", npartitions=n_buckets, ignore_index=True), _buckets)

    def _each(self, function: Callable[[Any, int], Any]) -> list[Any]:
        # A node of its own, so that the function and what it holds are sent once and not with each task.
        shared = dask.delayed(function)
        call = dask.delayed(_tidyeval_partition)
        return [call(shared, partition, number) for number, partition in enumerate(self.frame.to_delayed())]


def _tidyeval_partition(function: Callable[[Any, int], Any], partition: Any, number: int) -> Any:
    return function(partition, number)


def _packed(pairs: Any) -> pd.DataFrame:
    buckets, parcels = [], []
    for bucket, parcel in pairs:
        buckets.append(bucket)
        parcels.append(pickle.dumps(parcel, 5))
    # Dask would turn a column of plain bytes objects into text.
    binary = pd.ArrowDtype(pa.large_binary())
    return pd.DataFrame({"bucket": pd.Series(buckets, dtype="int64"), "parcel": pd.Series(parcels, dtype=binary)})


def _buckets(partition: Any, number: int) -> Iterator[tuple[int, Iterator[Any]]]:
    for bucket, parcels in partition.groupby("bucket")["parcel"]:
        yield int(bucket), map(pickle.loads, parcels)
