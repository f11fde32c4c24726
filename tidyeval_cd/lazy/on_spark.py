"""Spark frames."""

import pickle
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter
from typing import Any

import pyarrow as pa
from pyspark import TaskContext

from tidyeval_cd.errors import InputTypeError, TidyEvalError
from tidyeval_cd.lazy.batch import Cutter
from tidyeval_cd.lazy.engine import Engine, Merge, Pieces, Split, Summarise, merged
from tidyeval_cd.lazy.failures import running_query

_SCHEMA = pa.schema([("bucket", pa.int64()), ("parcel", pa.binary())])
_SENT_AT_ONCE = 8 << 20
# Spark would hand our errors back as text in one of its own, so they travel in this bucket.
_FAILED = -1


class SparkEngine(Engine):
    def _renamed(self, names: list[str]) -> Any:
        if not hasattr(self.frame, "mapInArrow"):
            raise InputTypeError("A pandas-on-Spark frame cannot be evaluated as it is. Pass its .to_spark().")
        return self.frame.toDF(*names)

    def _cut(self, frame: Any, cutter: Cutter) -> Pieces:
        def items(record_batches: Iterable[Any]) -> Iterator[Any]:
            task = TaskContext.get()
            assert task is not None
            return cutter.of_arrow(record_batches, task.partitionId())

        return _SparkPartitions(frame, items)


@dataclass(frozen=True)
class _SparkPartitions(Pieces):
    frame: Any
    # The items in a partition, given its Arrow batches.
    items: Callable[[Iterable[Any]], Iterator[Any]]

    @running_query()
    def fold(self, summarise: Summarise, merge: Merge) -> Any:
        summaries = self._mapped(lambda items: [(0, merged(map(summarise, items), merge))])
        # Merged by an executor, which reads them one by one. The driver would have to hold them all.
        gathered = _SparkPartitions(summaries.repartition(1), _buckets)
        total = gathered._mapped(lambda items: ((0, merged(parcels, merge)) for _, parcels in items))
        return merged((_opened(bucket, parcel) for bucket, parcel in total.collect()), merge)

    @running_query()
    def exchange(self, split: Split, n_buckets: int) -> Pieces:
        parcels = self._mapped(lambda items: (pair for item in items for pair in split(item)))
        return _SparkPartitions(parcels.repartition("bucket").sortWithinPartitions("bucket"), _buckets)

    def _mapped(self, work: Callable[[Iterator[Any]], Iterable[tuple[int, Any]]]) -> Any:
        items = self.items

        def pairs(record_batches: Iterable[Any]) -> Iterator[tuple[int, Any]]:
            try:
                yield from work(items(record_batches))
            except TidyEvalError as error:
                yield _FAILED, error

        return self.frame.mapInArrow(
            lambda record_batches: _packed(pairs(record_batches)), "bucket long, parcel binary"
        )


def _packed(pairs: Iterable[tuple[int, Any]]) -> Iterator[Any]:
    buckets, parcels, size = [], [], 0
    for bucket, parcel in pairs:
        buckets.append(bucket)
        parcels.append(pickle.dumps(parcel, 5))
        size += len(parcels[-1])
        if size > _SENT_AT_ONCE:
            yield pa.record_batch([buckets, parcels], schema=_SCHEMA)
            buckets, parcels, size = [], [], 0
    if buckets:
        yield pa.record_batch([buckets, parcels], schema=_SCHEMA)


def _opened(bucket: int, parcel: bytes) -> Any:
    value = pickle.loads(parcel)
    if bucket == _FAILED:
        raise value
    return value


def _buckets(record_batches: Iterable[Any]) -> Iterator[tuple[int, Iterator[Any]]]:
    pairs = (pair for batch in record_batches for pair in zip(*batch.to_pydict().values(), strict=True))
    for bucket, parcels in groupby(pairs, itemgetter(0)):
        opened = (_opened(*pair) for pair in parcels)
        if bucket == _FAILED:
            next(opened)
        yield bucket, opened
