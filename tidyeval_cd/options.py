"""Checks of single arguments, shared by every public function."""

import math
from collections.abc import Sequence
from numbers import Integral, Real
from typing import TypeVar

import numpy as np

from tidyeval_cd.errors import InputError, InputTypeError, did_you_mean, listing

Choice = TypeVar("Choice", bound=str)


def check_choice(argument: str, value: object, choices: Sequence[Choice]) -> Choice:
    """Return the choice that `value` names."""
    for choice in choices:
        if isinstance(value, str) and value.casefold() == choice.casefold():
            return choice
    raise InputError(f"{argument}={value!r} is not one of {listing(choices, limit=20)}.{did_you_mean(value, choices)}")


def check_number(
    argument: str, value: object, low: float = -math.inf, high: float = math.inf, *, inclusive: bool = True
) -> float:
    """Return `value` if it is a finite number from `low` to `high`."""
    if isinstance(value, bool) or not isinstance(value, Real):
        raise InputTypeError(f"{argument} must be a number, but is {value!r}.")
    number = float(value)
    if not math.isfinite(number) or not (low <= number <= high if inclusive else low < number < high):
        span = f"from {low:g} to {high:g}" if inclusive else f"above {low:g} and below {high:g}"
        raise InputError(f"{argument} must be a finite number {span}, but is {value!r}.")
    return number


def check_integer(argument: str, value: object, low: int, high: int | None = None) -> int:
    """Return `value` if it is a whole number from `low` to `high`."""
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise InputTypeError(f"{argument} must be a whole number, but is {value!r}.")
    number = int(value)
    if number < low or (high is not None and number > high):
        span = f"at least {low:,}" if high is None else f"from {low:,} to {high:,}"
        raise InputError(f"{argument} must be {span}, but is {number:,}.")
    return number


def check_flag(argument: str, value: object) -> bool:
    """Return `value` if it is True or False."""
    if not isinstance(value, bool | np.bool_):
        raise InputTypeError(f"{argument} must be True or False, but is {value!r}.")
    return bool(value)
