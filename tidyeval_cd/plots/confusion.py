"""The confusion matrix plot."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, Unpack

import numpy as np
import pandas as pd
import plotnine as p9
from matplotlib import colormaps

from tidyeval_cd.checks import check_choice, check_flag, check_integer
from tidyeval_cd.design.arguments import CallOptions, Name, PredictionCols
from tidyeval_cd.design.signatures import takes_options
from tidyeval_cd.errors import InputError, did_you_mean
from tidyeval_cd.names import TaskName
from tidyeval_cd.plots import style
from tidyeval_cd.plots.confusion_table import (
    MAX_TILED_CLASSES,
    OTHERS,
    SUB_TEXT,
    all_classes,
    read_counts,
    shown_classes,
    tiles_table,
)
from tidyeval_cd.plots.layout import PANEL, Layout, text_size
from tidyeval_cd.plots.plot_call import PlotCall
from tidyeval_cd.plots.text import all_shown, shown
from tidyeval_cd.results.cell_text import count_text

_LONGEST_SUB_TEXT = 24
_INTENSITIES = {"counts": "N", "log counts": "N", "row": "Row Share", "column": "Column Share"}


@takes_options
def plot_confusion_matrix(
    data: Any,
    target_col: Name | None = None,
    prediction_cols: PredictionCols | None = None,
    type: TaskName | None = None,
    *,
    counts_col: Name | None = None,
    sub_col: Name | None = None,
    by_difficulty: bool | None = None,
    class_order: Sequence[Any] | None = None,
    max_classes: int | None = None,
    add_sums: bool = False,
    add_counts: bool | None = None,
    add_normalized: bool | None = None,
    add_row_percentages: bool | None = None,
    add_col_percentages: bool | None = None,
    diag_percentages_only: bool = False,
    counts_on_top: bool = False,
    digits: int = 1,
    intensity_by: Literal["counts", "log counts", "row", "column"] = "counts",
    palette: str = "Blues",
    **options: Unpack[CallOptions],
) -> p9.ggplot:
    """Draw a confusion matrix for each group, with a column for each target and a row for each prediction.

    A tile shows its share of all cases and its count, with its share of the column at the bottom edge and of the row
    at the right edge. Repeats are averaged.

    Parameters
    ----------
    data
        A result, also of `confusion_matrix`; a frame of ``Target``, ``Prediction`` and ``N``; or raw data.
    counts_col
        Says that `data` is a table with a row for each tile, and names its counts. `target_col` and
        `prediction_cols` then default to ``Target`` and ``Prediction``, and `by` gives the panels.
    sub_col
        A column of such a table, whose text each tile shows in place of its count.
    by_difficulty
        Whether to draw the difficulty-weighted form. By default it stands beside the conventional one, if there is one.
    class_order
        The classes to show, from the top left: all of them, unless they are more than `max_classes`. By default
        sorted; but of two classes, the second comes first.
    max_classes
        Of more classes than this, only this many are shown: the pairs that are most often confused. The rest become
        ``Others``. By default up to 100 classes are all shown, and of more than that 20.
    add_sums
        Adds a row and a column of totals.
    add_counts, add_normalized, add_row_percentages, add_col_percentages
        Which numbers the tiles show. By default, as many as can be read.
    diag_percentages_only
        Shows the shares of rows and columns only on the diagonal.
    counts_on_top
        Puts the count first and largest.
    digits
        The decimals of the percentages.
    intensity_by
        What deepens a tile's colour: its count, the logarithm of that, or its share of the row or of the column.
    palette
        A matplotlib colour map that runs from light to dark.

    Examples
    --------
    >>> import tidyeval_cd as te
    >>> data = te.datasets.participant_predictions()
    >>> plot = te.plot_confusion_matrix(data, "diagnosis", "probability", by="model", add_sums=True)
    """
    call = PlotCall(data, target_col, prediction_cols, type, options)
    max_classes = None if max_classes is None else check_integer("max_classes", max_classes, 2, MAX_TILED_CLASSES)
    counts = read_counts(call, plot_confusion_matrix, by_difficulty, counts_col, sub_col)
    classes = shown_classes(counts, class_order, max_classes)
    tidy = tiles_table(counts, classes, check_flag("add_sums", add_sums))
    n_tiles = len(tidy.table["Target"].cat.categories)
    layout = Layout.of(tidy, [], None, max_columns=4 if n_tiles <= 4 else 3 if n_tiles <= 16 else 2)
    tile = min(
        1.25 if layout.n_columns == 1 else 1.0, (8.5 if layout.n_columns == 1 else 12) / n_tiles / layout.n_columns
    )
    tile = min(tile, 19 / n_tiles / layout.n_rows, max(3.6 / n_tiles, 0.7))

    def wanted(argument: str, value: bool | None, least_tile: float) -> bool:
        return tile >= least_tile if value is None else check_flag(argument, value)

    texts = _Texts(
        counts=wanted("add_counts", add_counts, 0.2),
        normalized=wanted("add_normalized", add_normalized, 0.45),
        rows=wanted("add_row_percentages", add_row_percentages, 0.64),
        columns=wanted("add_col_percentages", add_col_percentages, 0.64),
        diagonal_only=check_flag("diag_percentages_only", diag_percentages_only),
        counts_on_top=check_flag("counts_on_top", counts_on_top),
        digits=check_integer("digits", digits, 0, 6),
        choice=_about_choice(len(classes), len(all_classes(counts)), is_by_user=class_order is not None),
    )
    intensity = check_choice("intensity_by", intensity_by, list(_INTENSITIES))
    if palette not in colormaps:
        raise InputError(f"palette={palette!r} is no matplotlib colour map.{did_you_mean(palette, colormaps)}")
    return _draw(layout, tile, texts, intensity, palette)


def _about_choice(n_shown: int, n_classes: int, *, is_by_user: bool) -> list[str]:
    which = "" if is_by_user else ": the pairs most often confused"
    return [f"{n_shown} of {n_classes:,} classes{which}. {OTHERS} holds the rest."] * (n_shown < n_classes)


@dataclass(frozen=True)
class _Texts:
    """The numbers that tiles show, and what is said of the choice of classes."""

    counts: bool
    normalized: bool
    rows: bool
    columns: bool
    diagonal_only: bool
    counts_on_top: bool
    digits: int
    choice: list[str]

    def percentages(self, shares: pd.Series) -> list[str]:
        least = 10.0**-self.digits

        def text(percent: float) -> str:
            # Rounding must not make a few cases look like none, or most like all.
            if 0 < percent < least / 2:
                return f"<{least:.{self.digits}f}%"
            if 100 - least / 2 <= percent < 100 - 1e-9:
                return f">{100 - least:.{self.digits}f}%"
            return "100%" if percent > 100 - 1e-9 else f"{percent:.{self.digits}f}%"

        return [text(100 * share) for share in shares]

    def layers(self, tiles: pd.DataFrame, tile: float) -> list[Any]:
        tiles = tiles[tiles["N"] > 0]
        counts = [count_text(round(n) if n >= 1000 else n) for n in tiles["N"]]
        if SUB_TEXT in tiles:
            own = [
                text if isinstance(text, str) else count for text, count in zip(tiles[SUB_TEXT], counts, strict=True)
            ]
            counts = [text and shown(text, _LONGEST_SUB_TEXT, 1) for text in own]
        middle = [self.percentages(tiles["Share"])] * self.normalized + [counts] * self.counts
        middle = middle[::-1] if self.counts_on_top else middle
        points = 72 * tile

        def layer(rows: pd.DataFrame, labels: list[str], size: float, dx: float, dy: float, **look: Any) -> Any:
            size = min(size, 1.4 * points * (0.8 if self.rows else 1) / max([1, *map(len, labels)]))
            placed = rows.assign(_x=rows["_x"] + dx, _y=rows["_y"] + dy, _label=labels)
            return p9.geom_text(p9.aes(label="_label", color="_ink"), placed, size=size, **look) if labels else None

        sizes = np.clip([0.16 * points, 0.12 * points], [7.5, 6.5], [13, 10])
        offsets = [0.1 if self.columns else 0.15, -0.11 if self.columns else -0.17] if len(middle) > 1 else [0]
        shift = -0.04 * (self.rows and tile < 0.9)
        layers = [layer(tiles, text, size, shift, dy) for text, size, dy in zip(middle, sizes, offsets, strict=False)]
        edged = tiles[~tiles["Is Sum"] & ((tiles["Target"] == tiles["Prediction"]) | (not self.diagonal_only))]
        small = float(np.clip(0.09 * points, 5.5, 8))
        if self.columns:
            layers.append(layer(edged, self.percentages(edged["Column Share"]), small, 0, -0.4))
        if self.rows:
            layers.append(layer(edged, self.percentages(edged["Row Share"]), small, 0.41, 0, angle=90))
        return [each for each in layers if each is not None]

    @property
    def caption(self) -> str:
        notes = ["Bottom edge: share of the column."] * self.columns + ["Right edge: share of the row."] * self.rows
        return "\n".join([*self.choice, *notes])


def _shaded(table: pd.DataFrame, intensity: str, palette: str) -> pd.DataFrame:
    """The tiles with their places and colours."""
    values = table[_INTENSITIES[intensity]].where(~table["Is Sum"]).fillna(0)
    values = np.log1p(values) if intensity == "log counts" else values
    if "counts" in intensity:
        values = (values / values.groupby(table[PANEL], observed=True).transform("max")).fillna(0)
    fills = colormaps[palette](0.03 + 0.82 * values.to_numpy())[:, :3]
    fills[table["Is Sum"].to_numpy()] = 0.9
    return table.assign(
        _x=table["Target"].cat.codes.astype(float),
        _y=-table["Prediction"].cat.codes.astype(float),
        _fill=[f"#{r:02x}{g:02x}{b:02x}" for r, g, b in np.rint(fills * 255).astype(int).tolist()],
        _ink=np.where(fills @ [0.299, 0.587, 0.114] < 0.53, "white", "black"),
    )


def _draw(layout: Layout, tile: float, texts: _Texts, intensity: str, palette: str) -> p9.ggplot:
    tiles = _shaded(layout.table, intensity, palette)
    classes = list(tiles["Target"].cat.categories)
    max_lines = int(np.clip(tile / 0.19, 1, 3))
    down = all_shown(classes, 20 if max_lines > 1 else 26, max_lines)
    across = all_shown(classes, max(int(tile / style.CHARACTER), 2), 3)
    is_upright = all("…" not in label for label in across) and all(
        len(word) <= tile / style.CHARACTER for label in classes for word in label.replace("_", " ").split()
    )
    size = min(style.FONT_SIZE - 1, tile * 72 * 0.85)
    width, height = layout.size(tile * len(classes), tile * len(classes))
    label_width = text_size(down)[0] * size / (style.FONT_SIZE - 1)
    below = style.LINE * max(label.count("\n") for label in across)
    slant: dict[str, Any] = {}
    if not is_upright:
        # Slanted labels would run under a neighbouring panel, and those of several lines into each other.
        is_slanted = layout.n_panels == 1 and (tile >= 0.6 or not any("\n" in label for label in down))
        slant = {"rotation": 45, "ha": "right"} if is_slanted else {"rotation": 90, "ma": "right"}
        below = label_width * (0.75 if is_slanted else 1)
    places = np.arange(len(classes))
    # The sum of all other classes has many digits, which must not shrink the text of every tile.
    is_large = tiles["Is Sum"] & bool(texts.choice)
    return (
        p9.ggplot(tiles, p9.aes("_x", "_y"))
        + p9.geom_tile(p9.aes(fill="_fill"), width=1, height=1, color="white", size=min(tile, 0.6))
        + [layer for _, own in tiles.groupby(is_large) for layer in texts.layers(own, tile)]
        + p9.scale_fill_identity()
        + p9.scale_color_identity()
        + p9.scale_x_continuous(breaks=list(places), labels=across if is_upright else down, expand=(0, 0))
        + p9.scale_y_continuous(breaks=list(-places), labels=down, expand=(0, 0))
        + p9.coord_fixed()
        + p9.labs(x="Target", y="Prediction", caption=texts.caption)
        + layout.facets()
        + style.paper_theme(
            max(width + label_width - 0.2, 2.8),
            height + below + 0.33 * bool(texts.caption),
            axis_text_x=p9.element_text(size=size, **slant),
            axis_text_y=p9.element_text(size=size, ma="right"),
            axis_ticks_major=p9.element_line(color=style.GREY, size=0.5),
            panel_grid_major=p9.element_blank(),
        )
    )
