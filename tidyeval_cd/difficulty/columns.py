"""Giving the user's frame back with further columns."""

from collections.abc import Iterable, Mapping
from typing import Any

from tidyeval_cd.arrays.compiled import Array
from tidyeval_cd.errors import InputError, listing
from tidyeval_cd.frames.user_frame import UserFrame


def require_free(source: UserFrame, names: Iterable[str]) -> None:
    if taken := [name for name in names if name in source.names]:
        raise InputError(f"The data already has a column named {listing(taken)}. Drop or rename it first.")


def with_columns(source: UserFrame, columns: Mapping[str, Array]) -> Any:
    frame = source.frame
    for name, values in columns.items():
        frame = source.library.with_column(frame, name, values)
    return frame
