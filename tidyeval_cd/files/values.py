"""What the text in a column means: integers, decimals, booleans or labels."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from tidyeval_cd.errors import option

SHEET_ERRORS = ("#N/A", "#DIV/0!", "#VALUE!", "#NUM!", "#REF!", "#NAME?", "#NULL!")
UNIT = "[%$€£¥₹]"
_NO_NUMBER = {"n/a", "nan", "null", "<na>", ".", *map(str.lower, SHEET_ERRORS)}
_MANY = 20
# What may stand between thousands, for each decimal mark and for none.
_GROUPING = {mark: re.compile(f"[{other} \u00a0\u202f'\u2019]") for mark, other in {"": "", ".": ",", ",": "."}.items()}
_MEASUREMENT = re.compile(r"\(?-?\d+[.,]\d+ ?\D{1,8}")
_FIX = (
    "Correct it, list it in " + option("missing_values=") + " if it means missing, or name the column in "
    + option("id_columns=") + " if it holds codes."
)  # fmt: skip


def _number_pattern(mark: str) -> re.Pattern[str]:
    whole = f"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:{_GROUPING[mark].pattern}[0-9]{{3}})+)"
    digits = f"(?:{whole}(?:[{mark}][0-9]*)?|[{mark}][0-9]+)" if mark else whole
    # A float would lose the zeros of 007, and the digits of a long code.
    return re.compile(f"(?i)(?!0[0-9]|[-+]?[0-9]{{16,}}$)[-+]?(?:{digits}(?:e[-+]?[0-9]+)?|inf|infinity)")


_NUMBERS = {mark: _number_pattern(mark) for mark in _GROUPING}


def _marks_that_fit(cell: str) -> str:
    bare = re.sub(UNIT, "", cell).replace("\u2212", "-").strip()
    return "".join(mark for mark in ".," if _NUMBERS[mark].fullmatch(bare))


def is_number(cell: str) -> bool:
    return bool(_marks_that_fit(cell))


class UnreadableValueError(Exception):
    """A value, and what is wrong with it. The caller knows its place."""


@dataclass(frozen=True)
class Reading:
    """One way to read a column. `parse` defines it, and `plain` is a shortcut for the text that programs write."""

    missing: Collection[str]
    is_code: bool
    dtype: Any = pl.String
    mark: str = ""
    unit: str = ""

    def parse(self, cell: str) -> Any:
        """The cell's value, or None if it is missing. Raises ValueError if it does not fit."""
        cell = cell.strip()
        if cell in self.missing:
            return None
        if self.dtype is pl.String:
            return cell
        if self.dtype is pl.Boolean:
            return bool(["false", "true"].index(cell.lower()))
        if cell.lower() in _NO_NUMBER:
            return None
        cell = cell.replace("\u2212", "-")
        if self.dtype is pl.Int64:
            # pandas writes the IDs of a column that has a gap as 1.0.
            bare = re.sub(r"[.,]0$", "", cell) if self.is_code else cell
            if re.fullmatch("(?!0.)[-+]?[0-9]{1,19}", bare) and -(2**63) <= int(bare) < 2**63:
                return int(bare)
        elif self.unit in cell and _NUMBERS[self.mark].fullmatch(bare := cell.replace(self.unit, "", 1).strip()):
            bare = _GROUPING[self.mark].sub("", bare).replace(",", ".")
            return float(bare + "e-2" * (self.unit == "%"))
        raise ValueError(cell)

    def unfit(self, cells: Iterable[str]) -> Iterable[str]:
        for cell in cells:
            try:
                self.parse(cell)
            except ValueError:
                yield cell

    def plain(self, text: pl.Series) -> pl.Series:
        """The values that need no closer look, and null for the others."""
        if self.dtype is pl.String:
            return _where((text == text.str.strip_chars()) & ~text.is_in(self.missing), text)
        if self.dtype is pl.Boolean or self.unit:
            return pl.Series(text.name, dtype=self.dtype).clear(len(text))
        values = (text.str.replace(",", ".", literal=True) if self.mark == "," else text).cast(self.dtype, strict=False)
        cell, doubts = pl.first(), []
        if (text.str.len_bytes() > 1).any():
            doubts.append(cell.is_between(pl.lit("00"), pl.lit("0:"), closed="left"))
        if re.search("[0-9]", "".join(word for word in self.missing if word[:1] != "#")):
            doubts.append(cell.is_in(self.missing))
        if self.dtype is pl.Float64 and self.mark != ".":
            doubts.append(cell.str.contains(".", literal=True))
        if doubts:
            values = _where(~text.to_frame().select(pl.any_horizontal(doubts)).to_series(), values)
        return _where(values.abs() < 1e15, values) if self.dtype is pl.Float64 else values


def _where(is_kept: pl.Series, values: pl.Series) -> pl.Series:
    return values if is_kept.all() else pl.select(pl.when(is_kept).then(values)).to_series()


def decimal_marks(cells: Sequence[str], separator: str) -> tuple[str, str]:
    """The marks that a column may use, the likelier first, and those that leave 1.234 or 1,234 in doubt."""
    seen = {mark for mark in ".," if any(_marks_that_fit(cell) == mark for cell in cells if mark in cell)}
    if not seen:
        # 1.234 can be a thousand only where decimal commas are at home.
        return ".,", ".," if separator == ";" else ","
    if separator == ",":
        # Here "1,2" may well be a list, so it proves nothing of other columns.
        return (".", "") if "." in seen else (".,", ".,")
    return ",." if seen == {","} else ".,", ".," if len(seen) == 2 else ""


def choose_reading(text: Reading, sample: Sequence[str], unfit: Sequence[str], marks: str, doubtful: str) -> Reading:
    """The narrowest reading for a column's first cells, and the cells anywhere that were `unfit` for an earlier one."""
    cells = [cell for cell in map(text.parse, [*sample, *unfit]) if cell]
    whole = replace(text, dtype=pl.Int64)

    def fits(reading: Reading) -> bool:
        return not any(reading.unfit(cells))

    if fits(whole):
        return whole
    if text.is_code:
        return text
    unit = "".join(re.findall(UNIT, "".join(cells))[:1])
    decimals = {mark: replace(text, dtype=pl.Float64, mark=mark, unit=unit) for mark in ["", *marks]}
    for reading in (replace(text, dtype=pl.Boolean), *decimals.values()):
        if fits(reading):
            doubt = reading.mark and next((cell for cell in cells if set(cell) & set(doubtful)), None)
            if doubt and all(fits(decimals[mark]) for mark in marks):
                choice = "Pass " + option("decimal", ".") + " or " + option("decimal", ",")
                raise UnreadableValueError(
                    doubt, "which could have a decimal mark or a thousands mark. " + choice + "."
                )
            return reading
    # Numbers with a few exceptions are a typo. As text they could pass for class labels.
    cells = [cell for cell in cells if cell.lower() not in _NO_NUMBER]
    mark = max(marks, key=lambda mark: sum(mark in _marks_that_fit(cell) for cell in cells))
    numbers = "|".join(cell for cell in cells if mark in _marks_that_fit(cell))
    if numbers.count("|") + 1 > len(cells) / 2 and re.search(f"[.,]|{UNIT}", numbers):
        unit = "".join(re.findall(UNIT, numbers)[:1])
        odd = next(iter(replace(decimals[mark], unit=unit).unfit(cells)))
        kind = f"the unit {unit!r}" if unit else f"the decimal mark {mark!r}"
        raise UnreadableValueError(odd, f"among numbers with {kind}. " + _FIX)
    if len({cell for cell in cells if _MEASUREMENT.fullmatch(cell)}) >= max(_MANY, len(set(cells)) / 2):
        raise UnreadableValueError(next(filter(_MEASUREMENT.fullmatch, cells)), "a number with a unit. " + _FIX)
    # So is one word among many integers. Whether it is the only one shows once the column is read as integers.
    words = list(whole.unfit(unfit or cells))
    if len(words) == 1 and not words[0].strip().isdigit() and len(cells) - len([*whole.unfit(cells)]) >= _MANY:
        if unfit:
            raise UnreadableValueError(words[0].strip(), "among whole numbers. " + _FIX)
        return whole
    return text
