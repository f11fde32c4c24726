"""polars and DuckDB, which stream their rows within this process."""

import pickle
import tempfile
import threading
from array import array
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import IO, Any

import polars as pl

from tidyeval_cd.errors import LimitError
from tidyeval_cd.lazy import sizes
from tidyeval_cd.lazy.batch import Cutter
from tidyeval_cd.lazy.engine import Engine, Merge, Pieces, Split, Summarise, merged
from tidyeval_cd.lazy.failures import running_query
from tidyeval_cd.runtime.threads import keep_to, once, thread_count

# Each thread holds a batch, so their number bounds the memory.
_MAX_THREADS = 4


def _rows(start: Callable[[], Iterable[Any]]) -> Iterator[Any]:
    with running_query():
        yield from start()


class PolarsEngine(Engine):
    result_library = "polars"

    @running_query()
    def names(self) -> list[Any]:
        return self.frame.collect_schema().names()

    def _renamed(self, names: list[str]) -> Any:
        return self.frame.select(pl.nth(position).alias(name) for position, name in enumerate(names))

    def _cut(self, frame: Any, cutter: Cutter) -> Pieces:
        start = partial(frame.collect_batches, engine="streaming")
        return _Streamed(lambda: cutter.of_polars(_rows(start)), self.cleanup)


class DuckDBEngine(Engine):
    def _renamed(self, names: list[str]) -> Any:
        return self.frame.project(", ".join(f"#{number} AS {name}" for number, name in enumerate(names, 1)))

    def _cut(self, frame: Any, cutter: Cutter) -> Pieces:
        has_vectors = any("[" in str(dtype) for dtype in frame.dtypes)
        start = partial(frame.to_arrow_reader, 2048 if has_vectors else cutter.n_rows)
        return _Streamed(lambda: cutter.of_arrow(_rows(start)), self.cleanup)


@dataclass(frozen=True)
class _Streamed(Pieces):
    items: Callable[[], Iterator[Any]]
    cleanup: ExitStack

    def fold(self, summarise: Summarise, merge: Merge) -> Any:
        return merged(self._mapped(summarise), merge)

    def exchange(self, split: Split, n_buckets: int) -> Pieces:
        spill = _Spill(self.cleanup)
        for parcels in self._mapped(lambda item: [(bucket, pickle.dumps(each, 5)) for bucket, each in split(item)]):
            spill.write(parcels)
        return _Streamed(spill.buckets, self.cleanup)

    def _mapped(self, function: Summarise) -> Iterator[Any]:
        """The results in order, with only a few items under way."""
        n_threads = min(thread_count(), _MAX_THREADS)
        under_way: deque[Future[Any]] = deque()
        with ThreadPoolExecutor(n_threads, initializer=keep_to, initargs=(thread_count() // n_threads,)) as pool:
            for item in self.items():
                under_way.append(pool.submit(function, item))
                if len(under_way) > n_threads:
                    yield under_way.popleft().result()
            while under_way:
                yield under_way.popleft().result()


class _Spill:
    """Parcels by bucket. All but the first go to a private file, which has no name and so cannot be left behind."""

    def __init__(self, cleanup: ExitStack) -> None:
        self._cleanup, self._room = cleanup, sizes.UNSPILLED_BYTES
        self._held: dict[int, list[bytes]] = defaultdict(list)
        self._extents: dict[int, array[int]] = defaultdict(lambda: array("q"))
        self._lock = threading.Lock()

    @once
    def _file(self) -> IO[bytes]:
        return self._cleanup.enter_context(tempfile.TemporaryFile())

    def write(self, parcels: list[tuple[int, bytes]]) -> None:
        self._room -= sum(len(parcel) for _, parcel in parcels)
        if self._room >= 0:
            for bucket, parcel in parcels:
                self._held[bucket].append(parcel)
            return
        try:
            for bucket, parcel in parcels:
                self._extents[bucket].extend((self._file.tell(), len(parcel)))
                self._file.write(parcel)
            self._file.flush()
        except OSError as error:
            raise LimitError(
                f"The rows cannot be regrouped in {tempfile.gettempdir()}: {error.strerror}. "
                "Set TMPDIR to a folder with more room."
            ) from error

    def buckets(self) -> Iterator[tuple[int, Iterator[Any]]]:
        for bucket in sorted({*self._held, *self._extents}):
            extents = self._extents[bucket]
            yield bucket, map(pickle.loads, chain(self._held[bucket], map(self._read, extents[::2], extents[1::2])))

    def _read(self, start: int, size: int) -> bytes:
        with self._lock:
            self._file.seek(start)
            return self._file.read(size)
