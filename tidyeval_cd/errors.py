"""The errors and warnings that the package raises."""

import sys
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from difflib import get_close_matches
from itertools import islice
from typing import NamedTuple


class Mention(NamedTuple):
    """An argument that a message names, and its value, or `...` if the message gives none."""

    argument: str
    value: object
    text: str  # as Python has it

    def __str__(self) -> str:
        return self.text


class Message(str):
    """Text that knows which arguments it names, so that the command can name its options in their place.

    Join with `+`, which keeps the parts. An f-string keeps only the text.
    """

    parts: tuple[str | Mention, ...]

    def __new__(cls, *pieces: str | Mention) -> "Message":
        message = super().__new__(cls, "".join(map(str, pieces)))
        message.parts = tuple(part for piece in pieces for part in getattr(piece, "parts", [piece]))
        return message

    def __add__(self, other: str) -> "Message":
        return Message(self, other)

    def __radd__(self, other: str) -> "Message":
        return Message(other, self)


def option(argument: str, value: object = ...) -> Message:
    """An argument for a message: `name=value`, or the name alone, which may end in = to mark it as one."""
    return Message(Mention(argument.rstrip("="), value, argument if value is ... else f"{argument}={value!r}"))


def choice(argument: str, word: str) -> Message:
    """An argument with one of its fixed words, for a message: `missing="drop"`."""
    return Message(Mention(argument, word, f'{argument}="{word}"'))


def mapping(argument: str, columns: dict[object, object], *, is_whole: bool = True) -> Message:
    """Classes and their columns for a message: `{class: column}`, or the start of such a mapping."""
    return Message(Mention(argument, columns, repr(columns) if is_whole else f"{str(columns)[:-1]}, ...}}"))


def message_of(problem: BaseException) -> Message:
    """What an error or a warning says, with the arguments that it names."""
    is_plain = type(problem).__str__ is BaseException.__str__ and len(problem.args) == 1
    return Message(problem.args[0] if is_plain else problem.__str__())


class TidyEvalError(Exception):
    """Base of every error that the package raises."""


class InputError(TidyEvalError, ValueError):
    """The data or an option has a value that cannot be used."""


class InputTypeError(TidyEvalError, TypeError):
    """The data, a column or an option is of the wrong type."""


class ColumnNotFoundError(InputError):
    """A named column is not in the data."""

    def __init__(self, name: object, argument: str, columns: Sequence[object]) -> None:
        self.name, self.argument, self.columns = name, argument, list(columns)
        super().__init__(
            option(argument, name) + f" is not a column of the data.{did_you_mean(name, columns)} "
            f"The columns are {listing(columns, limit=30)}."
        )

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return type(self), (self.name, self.argument, self.columns)


class MissingValueError(InputError):
    """A column that is needed has missing values."""


class LimitError(InputError):
    """The input is past one of the stated limits."""


class MissingDependencyError(TidyEvalError, ImportError, ValueError):
    """An optional dependency is needed and not installed."""


class FitError(TidyEvalError, ValueError):
    """A model could not be fitted, or gave predictions that cannot be scored."""


class FitWarning(UserWarning):
    """A model failed in some fold, or was trained there without one of the classes."""


class InputWarning(UserWarning):
    """The data was scored as it is, but looks like a mistake."""


class UndefinedMetricWarning(UserWarning):
    """A metric has no value in some groups, and is reported as missing there."""


_collected: ContextVar[list[str] | None] = ContextVar("collected", default=None)


@contextmanager
def collecting_undefined() -> Iterator[list[str]]:
    """Keep this thread's warnings of undefined values in a list. Python's own filters are shared by all threads."""
    messages: list[str] = []
    token = _collected.set(messages)
    try:
        yield messages
    finally:
        _collected.reset(token)


def warn(message: str, category: type[Warning]) -> None:
    """Warn from the line of the user's that called the package."""
    if category is UndefinedMetricWarning and (messages := _collected.get()) is not None:
        messages.append(message)
        return
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").startswith(("tidyeval_cd.", "contextlib")):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


def listing(values: Iterable[object], limit: int = 5, total: int | None = None) -> str:
    """Write the first values for a message, and how many more there are."""
    if total is None:
        values = list(values)
        total = len(values)
    shown = ", ".join(repr(value) for value in islice(values, limit))
    return shown + (f" and {total - limit:,} more" if total > limit else "")


def did_you_mean(name: object, choices: Iterable[object]) -> str:
    """Suggest the nearest choices, as a sentence with a leading space, or nothing."""
    by_folded = {str(choice).casefold(): choice for choice in choices}
    near = get_close_matches(str(name).casefold(), by_folded, n=3)
    return f" Did you mean {' or '.join(repr(by_folded[key]) for key in near)}?" if near else ""
