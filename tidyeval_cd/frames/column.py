"""One column of the user's frame, read as numbers or as codes."""

from dataclasses import replace
from functools import reduce
from math import isfinite
from typing import Any

import numpy as np

from tidyeval_cd.arrays.codes import Codes, encode, is_compact
from tidyeval_cd.arrays.compiled import Array
from tidyeval_cd.errors import InputError, InputTypeError, LimitError, MissingValueError, choice, listing
from tidyeval_cd.frames.library import Kind, Library
from tidyeval_cd.frames.vectors import as_matrix
from tidyeval_cd.labels import composed
from tidyeval_cd.limits import MAX_CLASSES
from tidyeval_cd.runtime.threads import in_slices, once
from tidyeval_cd.table import Coded

# Enough rows to see that a column is not what it was passed as, without reading all of it.
_GLANCE = 4 * MAX_CLASSES
# The arguments whose text names classes or groups. IDs are taken as they are.
_NAMING = ("target_col", "prediction_cols", "model_cols", "model_col", "by")
_TAKING_VECTORS = ("prediction_cols", "model_cols", "feature_cols")


class Column:
    """A column, with the argument that named it. `positions` are its rows' places in the user's frame."""

    def __init__(self, library: Library, native: Any, name: Any, argument: str, positions: Array | None = None) -> None:
        self.library = library
        self.native = native
        self.name = name
        self.argument = argument
        self.positions = positions
        self._levels: Any = None

    def __str__(self) -> str:
        return f"{self.name!r} ({self.argument})"

    def __len__(self) -> int:
        return len(self.native)

    def take(self, rows: Array) -> "Column":
        positions = rows if self.positions is None else self.positions[rows]
        return Column(self.library, self.library.take(self.native, rows), self.name, self.argument, positions)

    @once
    def _stored_kind(self) -> Kind:
        return self.library.kind(self.native)

    @property
    def kind(self) -> Kind:
        if self._stored_kind == "nested":
            raise InputTypeError(
                f"Column {self} holds lists, tables or other objects. It needs one plain value in each row, such as a "
                "number or text." + " Of one-hot targets, pass the argmax." * (self.argument == "target_col")
            )
        return self._stored_kind

    @property
    def is_vector(self) -> bool:
        """Whether it holds lists where those may stand for several columns."""
        return self.argument in _TAKING_VECTORS and self._stored_kind == "nested"

    @once
    def matrix(self) -> Array:
        """The vectors as rows of floats, with NaN for a missing one."""
        return as_matrix(self.native, f"Column {self}")

    def entries(self) -> list["Column"]:
        """A column for each position of a vector, under the vector's name. Any other column is its own entry."""
        if not self.is_vector:
            return [self]
        frame = self.library.frame({str(position): values for position, values in enumerate(self.matrix.T)})
        return [self.holding(frame[name]) for name in self.library.names(frame)]

    def holding(self, native: Any) -> "Column":
        """Other values in the same rows."""
        return Column(self.library, native, self.name, self.argument, self.positions)

    @property
    def is_numeric(self) -> bool:
        return self.kind != "label"

    @once
    def raw(self) -> Array:
        """The numbers in their own type. They may be the user's memory, so never write to them."""
        if not self.is_numeric:
            shown = self.library.to_list(self.levels)
            odd = [value for value in shown if not _reads_as_number(value)] or shown
            raise InputTypeError(
                f"Column {self} must hold numbers, but holds text or categories such as "
                f"{listing(list(dict.fromkeys(odd))[:3])}. Convert it to numbers first."
            )
        raw = self.library.numbers(self.native)
        if raw.dtype == bool:
            return raw.view(np.uint8)
        is_plain = raw.dtype.isnative and raw.dtype.char not in "eg"
        return raw if is_plain else raw.astype(np.float64)

    @once
    def extent(self) -> tuple[Any, Any]:
        """The least and the greatest number, NaN if any is missing."""
        raw = self.raw
        least, greatest = zip(*in_slices(lambda rows: (raw[rows].min(), raw[rows].max()), raw.size), strict=True)
        return reduce(np.minimum, least).item(), reduce(np.maximum, greatest).item()

    @once
    def is_whole(self) -> bool:
        """Whether every number is a whole one."""
        if self.raw.dtype.kind != "f":
            return True
        blocks = (self.raw[start : start + _GLANCE] for start in range(0, len(self), _GLANCE))
        return all((block == np.rint(block)).all() for block in blocks) and bool(np.isfinite(self.extent).all())

    @once
    def missing(self) -> Array | None:
        """Which rows are null or NaN, or None if none are."""
        if self.is_vector:
            has_gap = np.isnan(self.matrix.max(axis=1))
            return has_gap if has_gap.any() else None
        if not self.is_numeric:
            return self.library.is_missing(self.native)
        return np.isnan(self.raw) if self.raw.dtype.kind == "f" and np.isnan(self.extent[0]) else None

    @once
    def codes(self) -> Codes:
        """The rows numbered by value, in the order that groups are sorted in. Missing is the last level."""
        if self.is_numeric and self.is_whole:
            low, high = map(int, self.extent)
            if is_compact(low, high, len(self)):
                return encode(self.raw, low, high)
        ranks, highest = self.library.ranks(self.native)
        codes = encode(ranks, 0, highest)
        return self._with_accents_merged(codes) if self.argument in _NAMING and not self.is_numeric else codes

    def _with_accents_merged(self, codes: Codes) -> Codes:
        levels = self.library.take(self.native, codes.examples)
        texts = self.library.to_list(levels)
        if all(composed(text) == text for text in texts if isinstance(text, str)):
            self._levels = levels
            return codes
        merged = Coded.of(list(map(composed, texts))).codes
        firsts = np.unique(merged, return_index=True)[1]
        return replace(encode(codes.recoded(merged), 0, firsts.size - 1), examples=codes.examples[firsts])

    @property
    def levels(self) -> Any:
        """The value behind each code, as a column of the user's library."""
        examples = self.codes.examples
        if self._levels is None:
            self._levels = self.library.take(self.native, examples)
        return self._levels

    @once
    def labels(self) -> list[Any]:
        """The value behind each code, for a column of classes."""
        glance = np.arange(_GLANCE) if len(self) > 50 * _GLANCE and self.kind == "float" else None
        for column in [self] if glance is None else [self.take(glance), self]:
            if column.codes.n_levels > MAX_CLASSES:
                raise LimitError(
                    f"Column {self} has more than {MAX_CLASSES:,} distinct values, the limit on classes. "
                    "If it holds measurements, pass " + choice("type", "gaussian") + "."
                )
        values = self.library.to_list(self.levels)
        return [composed(label.item() if isinstance(label, np.generic) else label) for label in values]

    @property
    def known_labels(self) -> list[Any]:
        """`labels`, without the missing one."""
        return self.labels if self.missing is None else self.labels[:-1]

    def numbers(self, low: float = -np.inf, high: float = np.inf, remedy: str = "", *, widens: bool = True) -> Array:
        """The values as float64, checked to be finite and from `low` to `high`. float32 stays unless it `widens`."""
        least, greatest = self.extent
        if not (low <= least and greatest <= high and isfinite(least) and isfinite(greatest)):
            wrong = ~((self.raw >= low) & (self.raw <= high) & np.isfinite(self.raw))
            span = "" if low == -np.inf else f" of at least {low:g}" if high == np.inf else f" from {low:g} to {high:g}"
            raise InputError(
                f"Column {self} must hold finite numbers{span}, but has {listing(self.raw[wrong][:3].tolist())} "
                f"in {self.describe_rows(wrong)}.{' ' * bool(remedy)}" + remedy
            )
        return np.ascontiguousarray(self.raw, np.float64 if widens or self.raw.dtype != np.float32 else None)

    def require_complete(self, remedy: str = "Fill or remove them first.") -> None:
        if self.missing is not None:
            rows = self.describe_rows(self.missing)
            raise MissingValueError(f"Column {self} has missing values in {rows}. " + remedy)

    def describe_rows(self, chosen: Array) -> str:
        """How many rows a mask picks, and the first of them, for a message."""
        rows = np.flatnonzero(chosen)
        first = (rows if self.positions is None else self.positions[rows])[:5].tolist()
        return describe_positions(first, rows.size)


def describe_positions(first: list[int], n_rows: int) -> str:
    plural = "s" * (n_rows > 1)
    return f"{n_rows:,} row{plural} (position{plural} {listing(first, total=n_rows)}, counting from 0)"


def _reads_as_number(value: Any) -> bool:
    try:
        float(value)
    except (TypeError, ValueError):
        return value is None
    return True
