"""Numbers and labels in the words of the page."""

import math
from collections.abc import Iterable
from typing import Any

from tidyeval_cd.formatting import format_value
from tidyeval_cd.labels import is_missing, label_text
from tidyeval_cd.reporting.page import Cell

_DIGITS, _MOST_DIGITS = 3, 6
_MOST_FINDINGS = 3


def numbers(*values: float) -> list[str]:
    """Values in one notation: three decimals, or as many as the largest needs to show two digits."""
    scale = max((abs(float(value)) for value in values if math.isfinite(value)), default=0.0)
    needed = 1 - math.floor(math.log10(scale)) if scale else _DIGITS
    digits = needed if _DIGITS < needed <= _MOST_DIGITS else _DIGITS
    texts = (format_value(float(value) + 0.0, digits, scale=scale) for value in values)
    return [text.replace("-", "\N{MINUS SIGN}").replace("inf", "\N{INFINITY}") for text in texts]


def number(value: float) -> str:
    return numbers(value)[0]


def beside(value: float, others: Iterable[float]) -> str:
    """A value no finer than those it is read against, so that noise around zero shows as zero."""
    text = numbers(value, *others)[0]
    return text if any(digit in text for digit in "123456789\N{INFINITY}") else text.removeprefix("\N{MINUS SIGN}")


def with_interval(estimate: float, lower: float, upper: float) -> Cell:
    text, start, end = numbers(estimate, lower, upper)
    return Cell(text, "" if math.isnan(estimate) else "no interval" if math.isnan(lower) else f"{start} to {end}")


def in_words(estimate: float, lower: float, upper: float) -> str:
    cell = with_interval(estimate, lower, upper)
    return f"{cell.text} ({cell.interval})" if cell.interval else "undefined"


def counted(n: int, noun: str) -> str:
    return f"{n:,} {noun}{'s' * (n != 1)}"


def percent(share: float) -> str:
    """A share that is never rounded to none or to all."""
    if math.isnan(share):
        return format_value(None)
    gap = 100 * float(min(share, 1 - share))
    digits = min(max(-math.floor(math.log10(gap)), 1), _MOST_DIGITS) if gap > 1e-9 else 1
    return f"{format_value(100 * float(share), digits, scale=10)}%"


def tests_in_words(findings: list[tuple[float, str]], n_tests: int, between: str) -> str:
    """The clearest of the differences that were found, each given with its adjusted P."""
    tests = counted(n_tests, "test")
    if not findings:
        return f"No difference between the {between} is shown in {tests}, which does not prove that there is none."
    texts = [text for _, text in sorted(findings)]
    rest = f" The table has {len(texts) - _MOST_FINDINGS:,} more." * (len(texts) > _MOST_FINDINGS)
    return f"Allowing for {tests} between the {between}, {'; '.join(texts[:_MOST_FINDINGS])}.{rest}"


def label(value: Any) -> str:
    return "(missing)" if is_missing(value) else label_text(value)


def quoted(value: Any) -> str:
    return f"\N{LEFT DOUBLE QUOTATION MARK}{label(value)}\N{RIGHT DOUBLE QUOTATION MARK}"


def joined(texts: Iterable[str], limit: int = 12) -> str:
    """As in "a, b and c", or "a, b and 7 more"."""
    items = list(texts)
    *first, last = [*items[:limit], f"{len(items) - limit:,} more"] if len(items) > limit else items
    return f"{', '.join(first)} and {last}" if first else last
