"""Which keys become colours and which become panels, and how large the figure must be."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import plotnine as p9

from tidyeval_cd.arrays.compiled import Array
from tidyeval_cd.design.arguments import Names
from tidyeval_cd.errors import InputError, LimitError, did_you_mean, listing
from tidyeval_cd.frames.user_frame import as_names
from tidyeval_cd.names import names_models
from tidyeval_cd.plots import style
from tidyeval_cd.plots.text import all_shown, named, shown
from tidyeval_cd.plots.tidy import WEIGHTING, Tidy

# Plots map these columns, and never one that a user named, whose name plotnine might run as code.
SERIES, PANEL = "_series", "_panel"
# The column that marks a mean over classes, which gets a caption.
N_CLASSES = "_n_classes"
MAX_PANELS = 48
# More series than this are drawn alike, without a legend.
MAX_NAMED_SERIES = 2 * len(style.COLORS)
MAX_SERIES = 1000
LEGEND_WIDTH = 30
# The inches that a journal's column leaves for a panel.
_COLUMN = 2.75


@dataclass(frozen=True)
class Layout:
    """A table with a `_series` and a `_panel` for each row."""

    table: pd.DataFrame
    series_keys: list[Any]
    panel_keys: list[Any]
    n_columns: int

    @classmethod
    def of(
        cls,
        tidy: Tidy,
        color: Names | None,
        facet: Names | None,
        *,
        panels: Sequence[Any] = (),
        max_columns: int = 4,
        label_width: int = 26,
    ) -> "Layout":
        """Follow `color` and `facet`, and place the other keys. Those in `panels` are panels by default."""
        table = tidy.table.assign()
        for key in tidy.keys:
            table[key] = table[key].cat.remove_unused_categories()
        tidy = Tidy(table, tidy.keys)
        sizes = {key: len(table[key].cat.categories) for key in tidy.keys}
        series, faceted = (
            _chosen(argument, names, tidy.keys) for argument, names in [("color", color), ("facet", facet)]
        )
        free = [key for key in tidy.keys if sizes[key] > 1 and key not in (*series, *faceted)]
        open_keys = [key for key in free if key not in (*panels, WEIGHTING)]
        if color is None:
            series = open_keys if facet is not None else _default_series(open_keys, sizes)
        labelled = [key for key in tidy.keys if key in (*panels, WEIGHTING) and key not in (*series, *faceted)]
        faceted += [key for key in tidy.keys if key not in series and (key in free or key in labelled)]
        panel_codes, panel_names = _combined(tidy, faceted, is_named=True)
        series_codes, series_names = _combined(tidy, series, is_named=len(series) > 1)
        for what, keys, names, limit in [
            ("panels", faceted, panel_names, MAX_PANELS),
            ("series", series, series_names, MAX_SERIES),
        ]:
            if len(names) > limit:
                raise LimitError(
                    f"{listing(keys)} would make {len(names):,} {what}, and the limit is {limit:,}. "
                    "Filter the frame, or use fewer groups."
                )
        table[PANEL] = pd.Categorical.from_codes(panel_codes, all_shown(panel_names, label_width, 3))
        table[SERIES] = pd.Categorical.from_codes(series_codes, all_shown(series_names, LEGEND_WIDTH, 3))
        inner = sizes[faceted[-1]] if len(faceted) > 1 else 0
        return cls(table, series, faceted, _n_columns(len(panel_names), inner, max_columns))

    @property
    def series(self) -> list[str]:
        return list(self.table[SERIES].cat.categories)

    @property
    def n_panels(self) -> int:
        return len(self.table[PANEL].cat.categories)

    @property
    def n_rows(self) -> int:
        return math.ceil(self.n_panels / self.n_columns)

    @property
    def has_legend(self) -> bool:
        return 1 < len(self.series) <= MAX_NAMED_SERIES

    @property
    def is_crowded(self) -> bool:
        return len(self.series) > MAX_NAMED_SERIES

    @property
    def title(self) -> str:
        return shown(", ".join(map(str, self.series_keys)), LEGEND_WIDTH)

    def line(self, geom: Any = p9.geom_path, **options: Any) -> Any:
        """A line for each series."""
        look = {"size": 0.3, "alpha": 0.4} if self.is_crowded else {"size": 0.8 if len(self.series) < 5 else 0.6}
        return geom(p9.aes(color=SERIES, linetype=SERIES, group=SERIES), na_rm=True, **{**look, **options})

    def paths(self, x: str, y: str) -> Iterator[tuple[Array, Array]]:
        """Two columns, series by series."""
        for _, rows in self.table.groupby([PANEL, SERIES], observed=True):
            yield rows[x].to_numpy(), rows[y].to_numpy()

    def scales(self, labels: list[str] | None = None) -> list[Any]:
        """The colours and line types of the series."""
        n = len(self.series)
        shared: dict[str, Any] = {"name": self.title, "limits": self.series, "labels": labels or self.series}
        shared |= {} if self.has_legend else {"guide": None}
        colors = [style.COLORS[0]] * n if self.is_crowded else style.colors(n)
        return [
            p9.scale_color_manual(values=colors, **shared),
            p9.scale_fill_manual(values=colors, **shared),
            p9.scale_linetype_manual(values=["solid"] * n if self.is_crowded else style.linetypes(n), **shared),
        ]

    def facets(self, scales: Any = "fixed") -> Any:
        return p9.facet_wrap([PANEL], ncol=self.n_columns, scales=scales) if self.panel_keys else None

    def theme(
        self,
        aspect: float = 1.0,
        *,
        side: float | None = None,
        legend: Sequence[str] | None = None,
        lines: Iterable[tuple[Any, Any]] | None = None,
        **changes: Any,
    ) -> p9.theme:
        """A theme whose figure fits the panels, each `side` inches wide and `aspect` times as high, and the legend.

        `lines` are the x and y of what is drawn, from 0 to 1. A lone panel takes the legend in a corner clear of them.
        """
        side = side or {1: 3.6, 2: 2.9, 3: 2.3}.get(self.n_columns, 2.0) / aspect**0.5
        legend = ([*self.series, self.title] if self.has_legend else []) if legend is None else legend
        width, height = self.size(side, side * aspect)
        height += 0.3 * (N_CLASSES in self.table)
        if legend and lines is not None and self.n_panels == 1 and (corner := _free_corner(legend, lines, aspect)):
            return style.paper_theme(width, height, **style.legend_in(corner), **changes)
        legend_width, legend_height = text_size(legend)
        return style.paper_theme(
            width + (legend_width + 0.65 if legend else 0),
            max(height, legend_height + 0.11 * len(legend) + 0.6),
            **changes,
        )

    def size(self, panel_width: float, panel_height: float) -> tuple[float, float]:
        """The inches that the panels take, with their strips and the axes."""
        lines = max(name.count("\n") + 1 for name in self.table[PANEL].cat.categories)
        strip = 0.12 + style.LINE * lines if self.panel_keys else 0
        return self.n_columns * (panel_width + 0.08) + 0.65, self.n_rows * (panel_height + strip + 0.08) + 0.5


def text_size(labels: Sequence[str]) -> tuple[float, float]:
    """The inches that labels take, one below the other."""
    lines = [line for label in labels for line in label.split("\n")]
    return max(map(len, lines), default=0) * style.CHARACTER, len(lines) * style.LINE


def _free_corner(legend: Sequence[str], lines: Iterable[tuple[Any, Any]], aspect: float) -> tuple[int, int] | None:
    """Where a legend would cover no line, even if the figure were shrunk to a journal's column."""
    width, height = text_size(legend)
    width, height = (width + 0.4) / _COLUMN, (height + 0.04 * len(legend) + 0.15) / (_COLUMN * aspect)
    if width > 0.8 or height > 0.6:
        return None
    x, y = np.concatenate([[_filled_in(values) for values in line] for line in lines], axis=1)
    corners = [(1, 0), (0, 0), (1, 1), (0, 1)]
    return next(((a, b) for a, b in corners if not ((abs(x - a) < width) & (abs(y - b) < height)).any()), None)


def _filled_in(values: Any) -> Array:
    """With points along the straight lines between them."""
    return np.interp(np.arange(0, len(values) - 0.99, 0.05), np.arange(len(values)), values)


def _chosen(argument: str, names: Names | None, keys: list[Any]) -> list[Any]:
    chosen = as_names(argument, names)
    for name in chosen:
        if name not in keys:
            groups = f"The groups are {listing(keys)}." if keys else "There are none; pass `by` with the raw data."
            raise InputError(f"{argument}={name!r} is not a group of this plot.{did_you_mean(name, keys)} {groups}")
    return chosen


def _default_series(keys: list[Any], sizes: dict[Any, int]) -> list[Any]:
    """One key for the colours: one too large for panels, else the model, else the first that has enough colours."""
    few = [key for key in keys if sizes[key] <= len(style.COLORS)]
    candidates = [key for key in keys if sizes[key] > MAX_PANELS] + [key for key in keys if names_models(key)]
    return [*candidates, *few, *(key for key in keys if key != "Class")][:1]


def _combined(tidy: Tidy, keys: list[Any], *, is_named: bool) -> tuple[Any, list[str]]:
    codes = tidy.codes(keys)
    if not keys:
        return codes, ["all"]
    firsts = np.empty(codes.max() + 1, np.int64)
    firsts[codes] = np.arange(codes.size)
    rows = tidy.table[keys].iloc[firsts].itertuples(index=False, name=None)
    return codes, [
        ", ".join(named(key, value) if is_named else value for key, value in zip(keys, row, strict=True))
        for row in rows
    ]


def _n_columns(n_panels: int, inner: int, most: int) -> int:
    """A row for each value of the outer keys if that fits, and otherwise rows that are about equally full."""
    if 1 < inner <= most and n_panels % inner == 0:
        return inner * (2 if n_panels > 5 * inner and 2 * inner <= most else 1)
    if n_panels == 4:
        return min(2, most)
    most += 2 * (n_panels > 6 * most)
    return math.ceil(n_panels / math.ceil(n_panels / most))
