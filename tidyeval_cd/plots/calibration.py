"""The calibration plot."""

from dataclasses import replace
from functools import reduce
from itertools import chain
from typing import Any, Unpack

import numpy as np
import pandas as pd
import plotnine as p9
from matplotlib.ticker import MaxNLocator

from tidyeval_cd.cases import Cases
from tidyeval_cd.checks import check_flag
from tidyeval_cd.curves.calibration import CALIBRATION_CURVE, calibration_curve
from tidyeval_cd.curves.smooth_calibration import smooth_table
from tidyeval_cd.design.arguments import CalibrationOptions, Name, Names, PredictionCols
from tidyeval_cd.design.signatures import takes_options
from tidyeval_cd.errors import InputError
from tidyeval_cd.inputs.study import Study
from tidyeval_cd.names import TaskName
from tidyeval_cd.plots import style
from tidyeval_cd.plots.bands import BAND_ENDS, has_few_curves, ribbons
from tidyeval_cd.plots.layout import PANEL, SERIES, Layout
from tidyeval_cd.plots.over_classes import joins_classes, settle_by_class
from tidyeval_cd.plots.plot_call import PlotCall
from tidyeval_cd.plots.tidy import Tidy
from tidyeval_cd.results.opening import open_study
from tidyeval_cd.tasks.choosing import BINOMIAL

_BINS = ["Bin Start", "N", "Predicted"]


@takes_options
def plot_calibration(
    data: Any,
    target_col: Name | None = None,
    prediction_cols: PredictionCols | None = None,
    type: TaskName | None = None,
    *,
    smooth: bool | None = None,
    intervals: bool | None = None,
    by_class: bool | None = None,
    color: Names | None = None,
    facet: Names | None = None,
    **options: Unpack[CalibrationOptions],
) -> p9.ggplot:
    """Draw the observed share of positives against the predicted probability. A point's area is its bin's size.

    The smooth curve is the one that ``ICI`` is measured from, and a histogram below it shows the predictions' spread.

    Parameters
    ----------
    data
        The frame from `calibration_curve`, a result, or raw data.
    smooth
        Whether to draw the smooth curve. By default wherever it can be fitted; otherwise the bins are joined.
    intervals
        Whether to draw the curve's band, or else each bin's interval. By default, if a panel has at most three curves.
    by_class
        Whether to draw each class, or how often the predicted class is right against its probability, which is what
        ``ECE`` measures. By default each class, up to 48.
    color, facet
        The group columns that become colours, and those that become panels.

    Examples
    --------
    >>> import tidyeval_cd as te
    >>> data = te.datasets.participant_predictions()
    >>> plot = te.plot_calibration(data, "diagnosis", "probability", by="model", n_bins=5)
    """
    is_smooth = None if smooth is None else check_flag("smooth", smooth)
    call, by_class = PlotCall(data, target_col, prediction_cols, type, options), settle_by_class(by_class, color, facet)
    labels = p9.labs(x="Predicted probability", y="Observed share")
    if call.has_cases:
        study = open_study(data, call.design(), CALIBRATION_CURVE)
        if joins_classes(study, by_class):
            study, labels = _of_predicted_class(study), p9.labs(x="Probability of the predicted class", y="Share right")
        call = PlotCall(study, options=options)
    tidy = calibration_table(call, is_smooth)
    if by_class is False and joins_classes(tidy, by_class):
        raise InputError("by_class=False needs the cases. Pass the raw data, or a result with its Predictions.")
    layout = Layout.of(tidy, color, facet)
    return _draw(layout, has_few_curves(layout) if intervals is None else check_flag("intervals", intervals)) + labels


def _of_predicted_class(study: Study) -> Study:
    """A study of two classes: whether the predicted class is right, with the probability that it was given."""

    def recast(cases: Cases) -> Cases:
        is_right, highest = (cases.target == cases.predicted).astype(np.int16), reduce(np.maximum, cases.scores)
        changes: dict[str, Any] = {"target": is_right, "predicted": np.ones_like(is_right), "scores": (highest,)}
        return replace(cases.without_scores(), classes=(0, 1), positive=1, **changes)

    return replace(study, task=BINOMIAL, parts=[replace(part, cases=recast(part.cases)) for part in study.parts])


def calibration_table(call: PlotCall, smooth: bool | None = None) -> Tidy:
    """The bins, which have a share `Observed`, and the narrow bins of the smooth curves, which have none."""
    if smooth is not False and call.has_cases:
        parts = _bins_and_curves(call, warns=bool(smooth))
    else:
        is_smooth = not call.is_raw and "Smoothed" in call.source().names
        parts = [call.tidy(calibration_curve, [*_BINS, "Smoothed" if is_smooth else "Observed"])]
        if smooth not in (None, is_smooth):
            raise InputError(f"This frame was not computed with smooth={smooth}. Compute it so, or pass the raw data.")
    for part in parts:
        part.require_unique("Predicted")
    return parts[0].with_table(pd.concat([part.table for part in parts]).sort_values([*parts[0].keys, "Predicted"]))


def _bins_and_curves(call: PlotCall, warns: bool) -> list[Tidy]:
    study, level = open_study(call.data, call.design(), CALIBRATION_CURVE), (call.options or {})["level"]
    curves = calibration_curve(study, smooth=True, level=level) if warns else study.frame(smooth_table(study, level))
    return [PlotCall(study, options=call.options).tidy(calibration_curve, _BINS), Tidy.of(curves, _BINS)]


def _draw(layout: Layout, intervals: bool) -> p9.ggplot:
    table = layout.table
    table = table.assign(**{name: np.nan for name in ("Observed", "Smoothed", *BAND_ENDS) if name not in table})
    bins, narrow = table.dropna(subset="Observed").reset_index(drop=True), table[table["Observed"].isna()]
    curves = narrow.assign(Observed=narrow["Smoothed"]).dropna(subset="Observed")
    # Bins are joined, and have intervals of their own, where no smooth curve runs through them.
    joined = bins[~_curve_of(bins).isin(_curve_of(curves))]
    has_room = has_few_curves(layout)
    points = bins if has_room else joined
    top = _top(pd.concat([points, curves]), joined["Upper"] if intervals else [])
    spread = _spread(narrow if has_room else narrow[:0], top)
    bottom = min(spread["_base"], default=0)

    plot = p9.ggplot(bins if len(bins) else narrow, p9.aes("Predicted", "Observed"))
    plot += p9.annotate("segment", x=0, y=0, xend=top, yend=top, color=style.GREY, linetype="dashed", size=0.4)
    plot += ribbons(curves) if intervals else None
    plot += layout.line(data=_with_neighbours(curves)) if len(_with_neighbours(curves)) else None
    plot += _joined_bins(layout, joined, intervals)
    plot += _points(layout, points, len(curves) > 0) if len(points) and not layout.is_crowded else None
    bars = p9.aes(xmin="Bin Start", xmax="Bin End", ymin="_base", ymax="_top", fill=SERIES)
    plot += p9.geom_rect(bars, spread, inherit_aes=False, show_legend=False) if len(spread) else None
    plot += [*_axes(top), *layout.scales(), p9.scale_size_identity(), p9.coord_fixed(xlim=(0, top), ylim=(bottom, top))]

    paths = [replace(layout, table=each).paths("Predicted", "Observed") for each in (points, curves)]
    straight = [(np.array([0, top]), np.array(y)) for y in ([0, top], [bottom, bottom])]
    lines = ((x / top, (y - bottom) / (top - bottom)) for x, y in chain(*paths, straight))
    return plot + layout.facets() + layout.theme(1 - bottom / top, lines=lines)


def _curve_of(table: pd.DataFrame) -> pd.MultiIndex:
    return pd.MultiIndex.from_frame(table[[PANEL, SERIES]])


def _with_neighbours(table: pd.DataFrame) -> pd.DataFrame:
    return table[table.duplicated([PANEL, SERIES], keep=False)]


def _top(marks: pd.DataFrame, ends: Any) -> float:
    """Where both axes end. With rare events, everything happens in one corner."""
    reach = 1.05 * np.nanmax(np.concatenate([marks["Predicted"], marks["Observed"], ends]), initial=0)
    return reach if 0 < reach <= 0.5 else 1


def _joined_bins(layout: Layout, bins: pd.DataFrame, intervals: bool) -> list[Any]:
    layers, ranged = [], bins.dropna(subset=BAND_ENDS)
    if intervals and len(ranged):
        ranges = p9.aes(ymin="Lower", ymax="Upper", color=SERIES)
        layers.append(p9.geom_linerange(ranges, ranged, size=0.45, alpha=0.5, show_legend=False))
    if len(lines := _with_neighbours(bins)):
        layers.append(layout.line(data=lines, size=0.5))
    return layers


def _points(layout: Layout, bins: pd.DataFrame, are_faint: bool) -> Any:
    largest = (4 if layout.n_columns < 3 else 2.8) * (1 if len(layout.series) < 5 else 0.7) * (0.75 if are_faint else 1)
    sized = bins.assign(_size=np.maximum(largest * np.sqrt(bins["N"] / bins["N"].max()), 1))
    return p9.geom_point(p9.aes(color=SERIES, size="_size"), sized, stroke=0.2, alpha=0.55 if are_faint else 1)


def _spread(bins: pd.DataFrame, top: float) -> pd.DataFrame:
    """A histogram of each curve's predictions, in a strip of its own below 0. A single case still shows."""
    strip = bins[SERIES].cat.codes.groupby(bins[PANEL], observed=True).rank(method="dense")
    height = top * (0.1 if strip.max() == 1 else 0.06)
    share = bins["N"] / bins.groupby([PANEL, SERIES], observed=True)["N"].transform("max")
    base = -height * strip - 0.01 * top
    return bins.assign(_base=base, _top=base + 0.88 * height * share.clip(lower=0.08))[share > 0]


def _axes(top: float) -> list[Any]:
    if top == 1:
        return [style.share_axis("x"), style.share_axis("y")]
    breaks = [each for each in MaxNLocator(5, steps=[1, 2, 5, 10]).tick_values(0, top) if each <= top]
    return [style.share_axis(axis, breaks) for axis in "xy"]
