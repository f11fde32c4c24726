"""What the package needs of an engine."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from importlib import import_module
from typing import Any, TypeAlias

import numpy as np

from tidyeval_cd.arrays.compiled import Array
from tidyeval_cd.arrays.sorting import group_bounds, group_order
from tidyeval_cd.errors import InputTypeError
from tidyeval_cd.frames.lazy import engine_of
from tidyeval_cd.lazy.batch import Cutter
from tidyeval_cd.lazy.failures import running_query

Summarise: TypeAlias = Callable[[Any], Any]
Merge: TypeAlias = Callable[[Any, Any], Any]
Split: TypeAlias = Callable[[Any], Iterable[tuple[int, Any]]]

_ADAPTERS = {
    "polars": ("local", "PolarsEngine"),
    "duckdb": ("local", "DuckDBEngine"),
    "dask": ("on_dask", "DaskEngine"),
    "spark": ("on_spark", "SparkEngine"),
}


class Pieces(ABC):
    """Items that an engine makes one at a time, anew for each use. The functions given may run in other processes."""

    @abstractmethod
    def fold(self, summarise: Summarise, merge: Merge) -> Any:
        """Summarise each item and merge the summaries, in any order. None if there are no items."""

    @abstractmethod
    def exchange(self, split: Split, n_buckets: int) -> "Pieces":
        """Split each item into `(bucket, parcel)` pairs. The new items are `(bucket, its parcels)`.

        `n_buckets` is how many of them are large.
        """


class Engine(ABC):
    """One lazy frame. `cleanup` releases whatever a call has set aside."""

    result_library = "pandas"

    def __init__(self, frame: Any, cleanup: ExitStack) -> None:
        self.frame = frame
        self.cleanup = cleanup

    @running_query()
    def names(self) -> list[Any]:
        return list(self.frame.columns)

    @running_query()
    def batches(self, names: list[Any], n_rows: int) -> Pieces:
        """Some columns, in batches of at most `n_rows`."""
        # Columns go by their positions, so that no name of the user's is ever part of a query.
        known = self.names()
        numbered = self._renamed([f"c{position}" for position in range(len(known))])
        return self._cut(self._selected(numbered, [f"c{known.index(name)}" for name in names]), Cutter(names, n_rows))

    def _selected(self, frame: Any, names: list[str]) -> Any:
        return frame.select(*names)

    @abstractmethod
    def _renamed(self, names: list[str]) -> Any: ...

    @abstractmethod
    def _cut(self, frame: Any, cutter: Cutter) -> Pieces: ...


def open_engine(data: Any, cleanup: ExitStack) -> Engine:
    if "Group" in type(data).__name__:
        raise InputTypeError(
            f"A grouped lazy frame ({type(data).__name__}) cannot be evaluated. "
            'Pass the frame itself and name its groups, as in by="model".'
        )
    module, adapter = _ADAPTERS[str(engine_of(data))]
    return getattr(import_module(f"tidyeval_cd.lazy.{module}"), adapter)(data, cleanup)


def column_names(data: Any) -> list[Any]:
    with ExitStack() as cleanup:
        return open_engine(data, cleanup).names()


def merged(summaries: Iterable[Any], merge: Merge) -> Any:
    """Merge summaries as they come, skipping None."""
    total = None
    for summary in summaries:
        if summary is not None:
            total = summary if total is None else merge(total, summary)
    return total


def mixed(fingerprints: Array) -> Array:
    """Values whose high bits are evenly spread, and that are distinct where the fingerprints are."""
    return (fingerprints ^ (fingerprints >> np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15)


def scatter(fingerprints: Array, n_buckets: int) -> Iterator[tuple[int, Array]]:
    """The rows that go to each bucket. Equal fingerprints go to the same one, and others spread evenly."""
    bucket = ((mixed(fingerprints) >> np.uint64(32)) * np.uint64(n_buckets) >> np.uint64(32)).astype(np.int32)
    bounds = group_bounds(bucket, n_buckets, bucket.size)
    order = group_order(bucket, bounds)
    for number in np.flatnonzero(np.diff(bounds)).tolist():
        yield number, order[bounds[number] : bounds[number + 1]]
