"""Loops that numba compiles on first use and keeps on disk."""

import inspect
import pickle
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import update_wrapper
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Function = TypeVar("Function", bound=Callable[..., Any])

_unregistered_helpers: list[Callable[..., Any]] = []
_lock = threading.Lock()
# Array elements that may still go through kernels as plain Python.
_interpreter_budget = 0


def helper(function: Function) -> Function:
    """Mark a function that kernels call. Like their constants, it must be in their file: the cache watches no other."""
    _unregistered_helpers.append(function)
    return function


def kernel(function: Function) -> Function:
    """Compile a loop over arrays. It may write only to parameters whose names start with `out`."""
    return cast(Function, update_wrapper(_Kernel(function), function))


@contextmanager
def interpreting_small_inputs() -> Iterator[None]:
    """Run the first small kernels as Python: a process that makes one call gains nothing by loading numba."""
    global _interpreter_budget
    _interpreter_budget = 150_000
    try:
        yield
    finally:
        _interpreter_budget = 0


@contextmanager
def loading_compiler() -> Iterator[None]:
    """Load numba in a thread during work that mostly leaves the interpreter free, such as parsing a file."""

    def load() -> None:
        # Whatever goes wrong shows again when a kernel is needed.
        with suppress(Exception), _lock:
            _compile(_nothing)()

    usual, thread = sys.getswitchinterval(), threading.Thread(target=load)
    # Or the other work would wait 5 ms each time that it needs the interpreter.
    sys.setswitchinterval(5e-5)
    thread.start()
    try:
        yield
    finally:
        sys.setswitchinterval(usual)
        thread.join()


def _nothing() -> None:
    pass


class _Kernel:
    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self._inputs = [not name.startswith("out") for name in inspect.signature(function).parameters]
        self._compiled: Callable[..., Any] | None = None

    def __call__(self, *args: Any) -> Any:
        global _interpreter_budget
        if _interpreter_budget > 0:
            _interpreter_budget -= sum(arg.size for arg in args if isinstance(arg, np.ndarray))
            if _interpreter_budget > 0:
                with np.errstate(all="ignore"):
                    return self._function(*args)
        if self._compiled is None:
            with _lock:
                self._compiled = self._compiled or _compile(self._function)
        frozen = [_frozen(arg) if is_input else arg for arg, is_input in zip(args, self._inputs, strict=True)]
        try:
            return self._compiled(*frozen)
        except (EOFError, pickle.UnpicklingError, OSError):
            # The cache is cut short or the disk is full, and the loop has not begun.
            with _lock:
                self._compiled = _compile(self._function, cache=False)
                with suppress(OSError):
                    _compile(self._function).recompile()  # Empties the cache, for the next process to fill.
            return self._compiled(*frozen)


def _frozen(arg: Any) -> Any:
    # numba compiles anew for each mix of writable, read-only and strided arrays, so inputs get one form.
    if isinstance(arg, np.ndarray):
        arg = np.ascontiguousarray(arg).view()
        arg.flags.writeable = False
    return arg


def _compile(function: Callable[..., Any], cache: bool = True) -> Any:
    import numba
    from numba.extending import register_jitable

    while _unregistered_helpers:
        register_jitable(_unregistered_helpers.pop())
    options: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    try:
        return numba.njit(cache=cache, **options)(function)
    except RuntimeError:  # Neither the install nor the user's cache folder can be written.
        return numba.njit(**options)(function)
