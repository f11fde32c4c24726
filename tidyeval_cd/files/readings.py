"""The ways to read a column of text, and the choice among them.

A reading turns text into values, and says of each text whether it fits. Text that fits no other
reading stays text. The plain readings are shortcuts: they give the same values for the clean
text that programs write, and fit nothing else.
"""

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import partial

import polars as pl

# Missing among numbers, but labels among labels.
_NO_NUMBER = ["n/a", "nan", "null", "<na>", ".", "#n/a", "#div/0!", "#value!", "#num!", "#ref!", "#name?"]
_CODE = r"^0[0-9]|^[-+]?[0-9]{16,}$"  # a float would lose its zeros or digits
_SPACES = " \u00a0\u202f'\u2019"  # between thousands
_MANY = 20
_TYPO_ADVICE = "Correct it, list it in missing_values= if it means missing, or read the column as IDs (id_columns=)."

Reading = Callable[[pl.Expr, Sequence[str]], tuple[pl.Expr, pl.Expr]]


def _number_pattern(mark: str) -> str:
    group = f"[{',' if mark == '.' else '.'}{_SPACES}]"
    whole = f"([0-9]+|[1-9][0-9]{{0,2}}({group}[0-9]{{3}})+)"
    return f"(?i)^[-+]?(({whole}([{mark}][0-9]*)?|[{mark}][0-9]+)(e[-+]?[0-9]+)?|inf|infinity)$"


def _spelled(text: pl.Expr, missing: Sequence[str]) -> pl.Expr:
    text = text.str.strip_chars()
    absent = pl.any_horizontal(text == word for word in ["", *missing])
    return pl.when(~absent).then(text)


def _numeral(text: pl.Expr, missing: Sequence[str]) -> pl.Expr:
    text = _spelled(text, missing).str.replace("\u2212", "-", literal=True)
    return pl.when(~text.str.to_lowercase().is_in(_NO_NUMBER)).then(text)


def _where(valid: pl.Expr, value: pl.Expr, text: pl.Expr) -> tuple[pl.Expr, pl.Expr]:
    return value, text.is_null() | (value.is_not_null() & valid)


def _text(text: pl.Expr, missing: Sequence[str]) -> tuple[pl.Expr, pl.Expr]:
    return _spelled(text, missing), pl.lit(True)


def _plain_text(text: pl.Expr, missing: Sequence[str]) -> tuple[pl.Expr, pl.Expr]:
    untouched = text.str.strip_chars().str.len_bytes() == text.str.len_bytes()
    return text, pl.all_horizontal(untouched, *(text != word for word in ["", *missing])).fill_null(True)


def _plain(dtype: pl.DataType, text: pl.Expr, missing: Sequence[str]) -> tuple[pl.Expr, pl.Expr]:
    value = text.cast(dtype, strict=False)
    padded = text.str.starts_with("0")
    if dtype.is_integer():
        valid = ~padded | (text == "0")
    else:
        valid = (value.abs() < 1e15) & (~padded | text.str.starts_with("0.") | (text == "0"))
    absent = pl.any_horizontal(text.is_null(), *(text == word for word in missing))
    if any(re.search("[0-9]|inf|nan", word.lower()) for word in missing):
        value = pl.when(~absent).then(value)
    return value, absent | (value.is_not_null() & valid)


def _plain_comma(text: pl.Expr, missing: Sequence[str]) -> tuple[pl.Expr, pl.Expr]:
    words = [word.replace(",", ".", 1) for word in missing]
    value, fits = _plain(pl.Float64(), text.str.replace(",", ".", literal=True), words)
    return value, fits & ~text.str.contains(".", literal=True).fill_null(False)


def _whole(text: pl.Expr, missing: Sequence[str]) -> tuple[pl.Expr, pl.Expr]:
    text = _numeral(text, missing)
    return _where(~text.str.contains("^0."), text.cast(pl.Int64, strict=False), text)


def _decimal(mark: str, text: pl.Expr, missing: Sequence[str]) -> tuple[pl.Expr, pl.Expr]:
    text = _numeral(text, missing)
    bare = text.str.replace_many([*_SPACES, "," if mark == "." else "."], [""])
    value = bare.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    return _where(text.str.contains(_number_pattern(mark)) & ~text.str.contains(_CODE), value, text)


def _either_mark(text: pl.Expr, missing: Sequence[str]) -> tuple[pl.Expr, pl.Expr]:
    value, fits = _decimal(".", text, missing)
    return value, fits & (value.is_null() | ~text.str.contains("[.,]"))


def _boolean(text: pl.Expr, missing: Sequence[str]) -> tuple[pl.Expr, pl.Expr]:
    text = _spelled(text, missing).str.to_lowercase()
    return _where(text.is_in(["true", "false"]), text == "true", text)


READINGS: dict[str, Reading] = {
    "integer": partial(_plain, pl.Int64()),
    "whole": _whole,
    "plain .": partial(_plain, pl.Float64()),
    "plain ,": _plain_comma,
    "unmarked": _either_mark,
    ".": partial(_decimal, "."),
    ",": partial(_decimal, ","),
    "boolean": _boolean,
    "plain text": _plain_text,
}
TEXT_READINGS = (_plain_text, _text)


def marks_in_use(cells: Iterable[str]) -> set[str]:
    """Find the decimal marks of the numbers that can be read in one way only."""
    texts = pl.Series(list(cells), dtype=pl.String)
    point, comma = (texts.str.contains(_number_pattern(mark)) for mark in ".,")
    return {mark for mark, only in ((".", point & ~comma), (",", comma & ~point)) if only.any()}


class UnreadableValueError(Exception):
    """A column's name, a value in it, and what is wrong with that. The caller knows the line."""


@dataclass(frozen=True)
class Conventions:
    """What is known of how a file writes its values."""

    marks: str  # the decimal marks that a column may use
    missing: Sequence[str]
    id_columns: Collection[str]
    usual_mark: str | None = None  # the one that settles both 1.234 and 1,234
    plain_points: bool = False  # whether 1.234 is a decimal even without a usual mark

    def choose(self, samples: dict[str, list[str]]) -> dict[str, Reading]:
        """Give each column the narrowest reading that fits its sample."""
        text = pl.col("text")
        stacked = pl.DataFrame(
            {"column": list(samples), "text": list(samples.values())},
            schema={"column": pl.String, "text": pl.List(pl.String)},
        ).filter(text.list.len() > 0)
        verdicts = stacked.select(pl.col("column").repeat_by(text.list.len()).explode(), text.explode())
        verdicts = verdicts.with_columns(
            reading(text, self.missing)[1].alias(name) for name, reading in READINGS.items()
        )
        fitting = verdicts.group_by("column", maintain_order=True).agg(
            pl.col(*READINGS).all(), any_number=pl.any_horizontal(".", ",").any()
        )
        chosen = dict.fromkeys(samples, READINGS["integer"])
        for fits in fitting.iter_rows(named=True):
            chosen[fits["column"]] = self._narrowest(fits["column"], fits, verdicts)
        return chosen

    def _narrowest(self, column: str, fits: dict[str, bool], verdicts: pl.DataFrame) -> Reading:
        for name in ("integer", "whole"):
            if fits[name]:
                return READINGS[name]
        as_text = _plain_text if fits["plain text"] else _text
        if column in self.id_columns:
            return as_text
        if fits["boolean"]:
            return _boolean
        marks = [mark for mark in self.marks if fits[mark]]
        if self.plain_points and fits["plain ."]:
            return READINGS["plain ."]
        if len(marks) == 2 and self.usual_mark:
            marks = [self.usual_mark]
        if len(marks) == 1:
            return READINGS[plain if fits[plain := f"plain {marks[0]}"] else marks[0]]
        if fits["unmarked"]:
            return _either_mark
        if not fits["any_number"]:
            return as_text
        sample = verdicts.filter(pl.col("column") == column)
        if marks:
            raise UnreadableValueError(
                column,
                sample.filter(~pl.col("unmarked"))["text"][0],
                "which could have a decimal mark or a thousands mark. Pass decimal='.' or decimal=','.",
            )
        # Decimals with a few exceptions are a typo. As text they could pass for class labels.
        sample = sample.filter(_numeral(pl.col("text"), self.missing).is_not_null())
        mark = max(self.marks, key=lambda mark: sample[mark].sum())
        numbers = sample.filter(mark)["text"]
        if len(numbers) > len(sample) / 2 and numbers.str.contains(mark, literal=True).any():
            raise UnreadableValueError(
                column,
                sample.filter(~pl.col(mark))["text"][0],
                f"among numbers with the decimal mark {mark!r}. {_TYPO_ADVICE}",
            )
        return as_text

    def refuse_lone_word(self, column: str, sample: Sequence[str], table: pl.LazyFrame) -> None:
        """One word among many whole numbers is a typo. More words, or 007, make labels of them all."""
        wholes = sum(cell.lstrip("-").isdigit() for cell in sample)
        if column in self.id_columns or wholes < _MANY:
            return
        others = table.filter(~_whole(pl.col("text"), self.missing)[1]).head(2).collect(engine="streaming")
        if len(others) == 1 and not re.fullmatch("[0-9]+", others.item()):
            raise UnreadableValueError(column, others.item(), f"among whole numbers. {_TYPO_ADVICE}")
