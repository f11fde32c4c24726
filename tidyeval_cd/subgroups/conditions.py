"""Features in bins, and the conditions on them from which slices are made."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, time, timedelta
from typing import Any

import numpy as np

from tidyeval_cd.arrays.compiled import Array, kernel
from tidyeval_cd.frames.column import Column
from tidyeval_cd.labels import label_text
from tidyeval_cd.table import Coded

# Finer towards the ends, where small slices are.
_QUANTILES = np.array([2, 5, 10, 15, 20, 25, 30, 40, 50, 60, 70, 75, 80, 85, 90, 95, 98]) / 100
_MOST_CATEGORIES = 100
# How far a cut may move to become a round number, as a share of the cases.
_ROUNDING = 0.004


@dataclass(frozen=True)
class Condition:
    """A run of one feature's bins, from `start` up to but without `end`."""

    feature: int
    start: int
    end: int

    def holds(self, bins: Array) -> Array:
        """`bins` has a row for each feature."""
        return (bins[self.feature] >= self.start) & (bins[self.feature] < self.end)


@dataclass(frozen=True)
class BinnedFeature:
    """A number has `cuts`, and bins that are closed on the right. Its missing values, like categories, get `names`."""

    name: Any
    bins: Array
    cuts: list[str]
    # What follows the feature's name for each further bin; None for that of the rare categories.
    names: list[str | None]

    @classmethod
    def of(cls, column: Column) -> "BinnedFeature":
        """The targets and predictions have no part in this, so all the cases may be used."""
        if column.kind in ("integer", "float"):
            return _of_numbers(column)
        first = column.library.to_list(column.library.take(column.levels, np.arange(1)))[0]
        return _of_times(column) if isinstance(first, date | time | timedelta) else _of_categories(column)

    @property
    def n_ordered(self) -> int:
        return len(self.cuts) + 1 if self.cuts else 0

    @property
    def n_bins(self) -> int:
        return self.n_ordered + len(self.names)

    def runs(self) -> list[tuple[int, int]]:
        """The start and the end of each condition."""
        sides = [run for cut in range(1, self.n_ordered) for run in ((0, cut), (cut, self.n_ordered))]
        return sides + [(at, at + 1) for at, name in enumerate(self.names, self.n_ordered) if name is not None]

    def describe(self, start: int, end: int) -> str:
        if start >= self.n_ordered:
            return f"{self.name} {self.names[start - self.n_ordered]}"
        low = self.cuts[start - 1] if start else None
        high = self.cuts[end - 1] if end < self.n_ordered else None
        if low and high:
            return f"{low} < {self.name} <= {high}"
        return f"{self.name} > {low}" if low else f"{self.name} <= {high}"


def describe_rule(rule: Sequence[Condition], features: Sequence[BinnedFeature]) -> str:
    """The conditions in the order of the features, with two on one number as a range."""
    parts = []
    for feature in sorted({condition.feature for condition in rule}):
        own = [condition for condition in rule if condition.feature == feature]
        parts.append(features[feature].describe(max(each.start for each in own), min(each.end for each in own)))
    return " and ".join(parts)


def _of_categories(column: Column) -> BinnedFeature:
    codes = column.codes
    # Levels are sorted, so a tie in size is settled without regard to the order of the rows.
    kept = np.sort(np.argsort(-np.bincount(codes.codes), kind="stable")[:_MOST_CATEGORIES])
    values = column.library.to_list(column.library.take(column.levels, kept))
    names: list[str | None] = [f"== {_value_text(value)}" for value in values]
    if column.missing is not None and kept[-1] == codes.n_levels - 1:
        names[-1] = "is missing"
    bin_of_level = np.full(codes.n_levels, kept.size, np.uint8)
    bin_of_level[kept] = np.arange(kept.size)
    return BinnedFeature(column.name, codes.recoded(bin_of_level), [], names + [None] * (kept.size < codes.n_levels))


def _of_numbers(column: Column) -> BinnedFeature:
    values = np.ascontiguousarray(column.raw, np.float64)
    rising = np.sort(values)
    known = rising[: np.searchsorted(rising, np.nan)]
    if not known.size or np.searchsorted(known, known[0], "right") >= np.searchsorted(known, known[-1]):
        # Two values read better as categories.
        return _of_categories(column)
    finite = known[np.searchsorted(known, -np.inf, "right") : np.searchsorted(known, np.inf)]
    cuts, bins = _round_cuts(finite, known), np.empty(values.size, np.uint8)
    _count_below(values, cuts, bins)
    return BinnedFeature(
        column.name, bins, list(map(_number_text, cuts.tolist())), ["is missing"] * (known.size < values.size)
    )


def _of_times(column: Column) -> BinnedFeature:
    """Their codes rise as they do, and a missing one is the last."""
    codes, n_known = column.codes.codes, column.codes.n_levels - (column.missing is not None)
    if n_known <= 2:
        return _of_categories(column)
    cuts = np.unique(np.quantile(codes[codes < n_known], _QUANTILES, method="lower").clip(max=n_known - 2))
    texts = [str(each).removesuffix(" 00:00:00") for each in column.library.values(Coded(cuts, column.levels))]
    bins = np.searchsorted(np.append(cuts, n_known - 1), codes).astype(np.uint8)
    return BinnedFeature(column.name, bins, texts, ["is missing"] * (column.missing is not None))


def _round_cuts(finite: Array, known: Array) -> Array:
    """Near each quantile, the number with the fewest digits. Both arrays are sorted."""
    exact = finite[(_QUANTILES * (finite.size - 1)).astype(np.int64)]
    # A quantile that falls on the largest value cuts just below it.
    exact = np.minimum(exact, known[np.searchsorted(known, known[-1]) - 1]).clip(finite[0])
    counts, cuts, is_open = np.searchsorted(known, exact, "right"), exact.copy(), np.ones(exact.size, bool)
    for digits in range(1, 17):
        rounded = np.array([float(f"{value:.{digits}g}") for value in exact.tolist()])
        moved = np.searchsorted(known, rounded, "right")
        is_near = is_open & (np.abs(moved - counts) <= _ROUNDING * known.size) & (moved > 0) & (moved < known.size)
        cuts[is_near], is_open = rounded[is_near], is_open & ~is_near
        if not is_open.any():
            break
    return cuts[np.unique(np.searchsorted(known, cuts, "right"), return_index=True)[1]]


def _number_text(value: float) -> str:
    return repr(value + 0.0).removesuffix(".0")


def _value_text(value: Any) -> str:
    return repr(str(value)) if isinstance(value, str) else label_text(value)


@kernel
def _count_below(values: Array, cuts: Array, out: Array) -> None:
    """A missing value gets the bin after the last. Comparing with every cut is quicker than a search."""
    for i in range(values.size):
        out[i] = 0 if values[i] == values[i] else cuts.size + 1
    for cut in cuts:
        for i in range(values.size):
            out[i] += values[i] > cut
