"""Threads for work that releases the interpreter lock."""

import os
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Generic, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

# Below this many elements, starting threads costs more than it saves.
_WORTH_THREADS = 150_000
_own = threading.local()


def keep_to(n_threads: int) -> None:
    """Limit the work of the calling thread, which is one of several that share the cores."""
    _own.n_threads = n_threads


def thread_count() -> int:
    """The threads to use. joblib sets NUMBA_NUM_THREADS in its workers, so they do not crowd each other."""
    if hasattr(_own, "n_threads"):
        return _own.n_threads
    limit = os.environ.get("NUMBA_NUM_THREADS", "")
    if limit.isdigit():
        return max(int(limit), 1)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(cores, 16)


def joblib_threads(n_jobs: int | None, default: int) -> int | None:
    """The threads for work that prefers them, or None if the user has chosen a backend without threads."""
    from joblib.parallel import effective_n_jobs, get_active_backend

    if not getattr(get_active_backend(prefer="threads")[0], "uses_threads", False):
        return None
    # Asked without a preference, since with one joblib answers 1 whatever was configured.
    return int(effective_n_jobs(n_jobs or get_active_backend()[1] or default))


def in_threads(
    function: Callable[[Item], Result], items: Iterable[Item], size: int, *, waiting: bool = False
) -> list[Result]:
    """Map over items, in threads if the work covers `size` elements. `waiting` items mostly await each other."""
    items = list(items)
    if size < _WORTH_THREADS or len(items) < 2 or thread_count() == 1:
        return [function(item) for item in items]
    # A pool per call: one that lived on would be dead in a forked child.
    pool = ThreadPoolExecutor(32 if waiting else thread_count() - 1)
    try:
        futures = [pool.submit(function, item) for item in items[1:]]
        # The caller is one of the threads, since waking another takes as long as a small job.
        first = function(items[0])
        taken = {
            i: function(items[i + 1]) for i in reversed(range(len(futures))) if not waiting and futures[i].cancel()
        }
        return [first, *(taken[i] if i in taken else future.result() for i, future in enumerate(futures))]
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def in_slices(function: Callable[[slice], Result], size: int) -> list[Result]:
    """Map over a few slices that together cover `size` rows, in threads if there are enough rows."""
    step = -(-size // thread_count()) if size > 4 * _WORTH_THREADS else max(size, 1)
    return in_threads(function, (slice(start, start + step) for start in range(0, max(size, 1), step)), size)


class Memo:
    """Values that are each computed once, however many threads ask."""

    def __init__(self) -> None:
        self._values: dict[object, Any] = {}
        self._locks: dict[object, threading.Lock] = {}

    def get(self, key: object, compute: Callable[[], Result]) -> Result:
        if key not in self._values:
            with self._locks.setdefault(key, threading.Lock()):
                if key not in self._values:
                    self._values[key] = compute()
        return self._values[key]

    def __contains__(self, key: object) -> bool:
        return key in self._locks

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return Memo, ()


# Those of the properties that are being computed.
_locks: dict[tuple[int, str], threading.Lock] = {}


class once(Generic[Result]):
    """A cached property that locks per object. The standard one locks per class, or not at all."""

    def __init__(self, compute: Callable[[Any], Result]) -> None:
        self._compute = compute
        self.__doc__ = compute.__doc__

    def __get__(self, instance: Any, owner: type | None = None) -> Result:
        if instance is None:
            return self  # type: ignore[return-value]
        name, known = self._compute.__name__, instance.__dict__
        with _locks.setdefault(key := (id(instance), name), threading.Lock()):
            try:
                if name not in known:
                    known[name] = self._compute(instance)
            finally:
                _locks.pop(key, None)
        return known[name]
