"""The failures of an engine, as our own errors."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from tidyeval_cd.errors import InputError, LimitError, TidyEvalError

_OUT_OF_MEMORY = re.compile(r"MemoryError|OutOfMemory")
_LOST_WORKER = re.compile(r"^KilledWorker|Python worker exited unexpectedly|ExecutorLostFailure")
# All up to the last of these: the start of Java's error, that of a task's, or a line of Python's stack.
_WRAPPER = re.compile(r"(?s)^.*(?:occurred while calling \S+\n: |Lost task [^\n]*?\): |Traceback \(most.*\n  [^\n]*\n)")
_SMALLER = "Use smaller partitions, fewer threads or more memory."


@contextmanager
def running_query() -> Iterator[None]:
    """Where the engine runs the user's query, whose failures come as its own errors, Arrow's or the system's."""
    try:
        yield
    except TidyEvalError:
        raise
    except Exception as error:
        cause = _cause(error)
        if _OUT_OF_MEMORY.search(cause):
            raise LimitError(f"The lazy frame's engine ran out of memory. {_SMALLER} {cause}") from error
        if _LOST_WORKER.search(cause):
            raise LimitError(f"A worker died, most likely for lack of memory. {_SMALLER} {cause}") from error
        if isinstance(error, ConnectionError):
            raise InputError(f"The lazy frame's engine has stopped or cannot be reached. {cause}") from error
        raise InputError(f"The lazy frame cannot be read. {cause}") from error


def _cause(error: Exception) -> str:
    """Its type and message, without the stacks and the wrappers that Spark adds."""
    message = re.split(r"\n\s+at |\nJVM stacktrace", str(error))[0].strip()
    innermost = _WRAPPER.sub("", message)
    return f"{type(error).__name__}: {message}" if innermost == message else innermost
