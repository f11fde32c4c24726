"""Spread tasks through joblib, with a progress bar and a prompt stop."""

import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from joblib import Parallel, delayed, effective_n_jobs
from joblib.parallel import get_active_backend
from tqdm import tqdm

from tidyeval_cd.arrays.threads import thread_count

Result = TypeVar("Result")
Advance = Callable[[float], object]

# The steps are short, so more threads than this mostly wait for the interpreter lock.
_MOST_THREADS = 4


@dataclass(frozen=True)
class Task(Generic[Result]):
    """A picklable piece of work. `run` gets a function to tell each further share of it that is done.

    That function raises once the caller has given up, so long loops call it even with 0.
    """

    run: Callable[[Advance], Result]
    cost: float = 1.0
    memory: int = 0


@dataclass(frozen=True)
class Workers:
    """Where and how tasks run. `memory` is in bytes."""

    n_jobs: int | None
    device: str
    memory: int
    progress: bool

    def each(
        self,
        label: str,
        tasks: Sequence[Task[Result]],
        receive: Callable[[int, Result], object],
        *,
        thread_safe: bool = True,
    ) -> None:
        """Run the tasks, and hand each result with its position to `receive`, in order.

        Tasks that are not `thread_safe` run one at a time, or in processes if workers were asked for.
        """
        prefer = "threads" if thread_safe else None
        with self._bar(label, sum(task.cost for task in tasks)) as bar:
            watch = _Watch(bar, [task.cost for task in tasks])
            parallel = Parallel(self._count(tasks, prefer), prefer=prefer, return_as="generator", batch_size=1)
            calls = (delayed(watch.run)(position, task) for position, task in enumerate(tasks))
            try:
                with closing(parallel(calls)) as results:
                    for position, result in enumerate(results):
                        watch.advance(position, 1)
                        receive(position, result)
            finally:
                watch.stop()

    def _count(self, tasks: Sequence[Task[Any]], prefer: str | None) -> int | None:
        if not getattr(get_active_backend(prefer=prefer)[0], "uses_threads", False):
            return self.n_jobs
        if prefer is None:
            return 1
        # Asked without a preference, since with one joblib answers 1 whatever was configured.
        configured = get_active_backend()[1]
        asked = self.n_jobs or configured or (min(thread_count(), _MOST_THREADS) if self.device == "cpu" else 1)
        affordable = self.memory // max(1, *(task.memory for task in tasks))
        return max(1, min(effective_n_jobs(asked), affordable, len(tasks)))

    def _bar(self, label: str, total: float) -> tqdm:
        on_screen = sys.stderr is not None and sys.stderr.isatty()
        return tqdm(
            desc=label,
            total=total,
            bar_format="{l_bar}{bar}| {elapsed}<{remaining}",
            disable=not self.progress or sys.stderr is None,
            leave=False,
            mininterval=0.1 if on_screen else 1,
            miniters=0,
            smoothing=0,
        )


class _Stopped(Exception):
    """Ends a task whose caller has given up."""


class _Watch:
    """What running tasks share with their caller. A copy sent to another process reports to nobody."""

    def __init__(self, bar: tqdm | None = None, costs: Sequence[float] = ()) -> None:
        self.bar, self.costs, self.left = bar, costs, list(costs)
        self.changed = threading.Condition()
        self.running, self.stopped = 0, False

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return _Watch, ()

    def run(self, position: int, task: Task[Result]) -> Result:
        with self._counted():
            return task.run(lambda share: self.advance(position, share))

    def advance(self, position: int, share: float) -> None:
        with self.changed:
            if self.stopped:
                raise _Stopped
            if self.bar is not None:
                step = min(share * self.costs[position], self.left[position])
                self.left[position] -= step
                self.bar.update(min(step, self.bar.total - self.bar.n))

    def stop(self) -> None:
        """Make the tasks in this process give up, and wait for them a moment."""
        with self.changed:
            self.stopped = True
            self.changed.wait_for(lambda: not self.running, timeout=2)

    @contextmanager
    def _counted(self) -> Iterator[None]:
        with self.changed:
            if self.stopped:
                raise _Stopped
            self.running += 1
        try:
            yield
        finally:
            with self.changed:
                self.running -= 1
                self.changed.notify_all()
