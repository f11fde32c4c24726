"""ROC and precision-recall plots."""

from typing import Any, Unpack

import numpy as np
import pandas as pd
import plotnine as p9

from tidyeval_cd.arrays.compiled import Array
from tidyeval_cd.curves.averaging import mean_roc
from tidyeval_cd.curves.roc_and_pr import PR_CURVE, ROC_CURVE, pr_curve, roc_curve
from tidyeval_cd.design.arguments import Name, Names, PrCurveOptions, PredictionCols, RocCurveOptions
from tidyeval_cd.design.signatures import takes_options
from tidyeval_cd.names import REPEAT, ROC, TaskName
from tidyeval_cd.plots import style
from tidyeval_cd.plots.bands import BAND_ENDS, Bands, class_spread, ribbons
from tidyeval_cd.plots.layout import N_CLASSES, PANEL, SERIES, Layout
from tidyeval_cd.plots.over_classes import joins_classes, mean_at_shares, settle_by_class
from tidyeval_cd.plots.plot_call import PlotCall
from tidyeval_cd.plots.thinning import thinned
from tidyeval_cd.plots.tidy import WEIGHTING, WEIGHTINGS, Tidy


@takes_options
def plot_roc(
    data: Any,
    target_col: Name | None = None,
    prediction_cols: PredictionCols | None = None,
    type: TaskName | None = None,
    *,
    intervals: bool | None = None,
    by_class: bool | None = None,
    by_difficulty: bool | None = None,
    color: Names | None = None,
    facet: Names | None = None,
    **options: Unpack[RocCurveOptions],
) -> p9.ggplot:
    """Draw ROC curves, each with its AUC. A dashed diagonal marks chance, but not for difficulty-weighted curves.

    Parameters
    ----------
    data
        The frame from `roc_curve`, a result, or raw data.
    intervals
        Whether to draw the pointwise confidence band of each curve. By default, if a panel has at most three curves
        and the data gives one.
    by_class
        Whether to draw each class, or the mean over the classes. By default each, up to 48 classes.
    by_difficulty
        Whether to draw the difficulty-weighted form. By default it stands beside the conventional one, if there is one.
    color, facet
        The group columns that become colours, and those that become panels.

    Examples
    --------
    >>> import tidyeval_cd as te
    >>> data = te.datasets.participant_predictions()
    >>> plot = te.plot_roc(data, "diagnosis", "probability", by="model")
    """
    by_class = settle_by_class(by_class, color, facet, intervals)
    bands = Bands.of(PlotCall(data, target_col, prediction_cols, type, options), intervals, ROC_CURVE, by_class)
    layout = Layout.of(roc_table(bands.call, by_difficulty, by_class), color, facet)
    plot = p9.ggplot(layout.table, p9.aes("False Pos Rate", "Sensitivity")) + class_spread(layout)
    plot += ribbons(layout.table) if bands.are_drawn(layout) else None
    plot += _diagonal(layout.table)
    return _with_areas(plot + layout.line(), layout, "AUC", 0.98) + p9.labs(x="1 \N{MINUS SIGN} Specificity")


@takes_options
def plot_pr(
    data: Any,
    target_col: Name | None = None,
    prediction_cols: PredictionCols | None = None,
    type: TaskName | None = None,
    *,
    intervals: bool | None = None,
    by_class: bool | None = None,
    by_difficulty: bool | None = None,
    color: Names | None = None,
    facet: Names | None = None,
    **options: Unpack[PrCurveOptions],
) -> p9.ggplot:
    """Draw precision-recall curves, each with its average precision (AP). A dashed line marks the prevalence.

    Parameters
    ----------
    data
        The frame from `pr_curve`, a result, or raw data.
    intervals
        Whether to draw the pointwise confidence band of each curve. By default, if a panel has at most three curves
        and the data gives one.
    by_class
        Whether to draw each class, or the mean over the classes. By default each, up to 48 classes.
    by_difficulty
        Whether to draw the difficulty-weighted form. By default it stands beside the conventional one, if there is one.
    color, facet
        The group columns that become colours, and those that become panels.

    Examples
    --------
    >>> import tidyeval_cd as te
    >>> data = te.datasets.participant_predictions()
    >>> plot = te.plot_pr(data, "diagnosis", "probability", by="model", prevalence=[0.01, 0.5])
    """
    by_class = settle_by_class(by_class, color, facet, intervals)
    bands = Bands.of(PlotCall(data, target_col, prediction_cols, type, options), intervals, PR_CURVE, by_class)
    layout = Layout.of(pr_table(bands.call, by_difficulty, by_class), color, facet)
    table = layout.table
    levels = table.drop_duplicates([PANEL, SERIES]).dropna(subset="Chance").round({"Chance": 9})
    is_shared = not levels.drop_duplicates([PANEL, "Chance"]).duplicated(PANEL).any()
    look = {"color": style.GREY} if is_shared else {"alpha": 0.6}
    chance = p9.geom_hline(
        p9.aes(yintercept="Chance", **({} if is_shared else {"color": SERIES})),
        levels.drop_duplicates(PANEL) if is_shared else levels,
        linetype="dashed",
        size=0.4,
        show_legend=False,
        **look,
    )
    plot = p9.ggplot(table, p9.aes("Recall", "Precision")) + class_spread(layout)
    plot += ribbons(_as_steps(table)) if bands.are_drawn(layout) else None
    plot += None if layout.is_crowded else chance
    return _with_areas(plot + layout.line(p9.geom_step, direction="vh"), layout, "AP", 0.02)


def roc_table(call: PlotCall, by_difficulty: bool | None = None, by_class: bool | None = None) -> Tidy:
    """The visible points of each curve, and its `Curve Area` if the curve is whole."""

    def area(curve: pd.DataFrame) -> dict[str, float]:
        x, y = curve["False Pos Rate"].to_numpy(), curve["Sensitivity"].to_numpy()
        is_whole = abs(curve["Threshold"].iloc[0]) >= 1 and x[-1] == y[-1] == 1
        return {"Curve Area": float(np.trapezoid(y, x)) if is_whole else np.nan}

    rates = ["Sensitivity", "Specificity"]
    tidy = call.tidy(roc_curve, ["Threshold", *rates], ROC)
    if REPEAT in tidy.keys and not call.is_raw and ROC in call.source().nested_names():
        tidy = _mean_over_repeats(tidy)
    tidy = _weightings(tidy, rates, by_difficulty)
    tidy = tidy.with_table(tidy.table.assign(**{"False Pos Rate": 1 - tidy.table["Specificity"]}))
    if joins_classes(tidy, by_class):
        return mean_at_shares(tidy, "False Pos Rate", "Sensitivity", _on_line, area)
    return thinned(tidy, "False Pos Rate", "Sensitivity", area)


def _mean_over_repeats(tidy: Tidy) -> Tidy:
    """For a result without its cases, such as a lazy frame's."""
    whole, means = Tidy(tidy.table, [key for key in tidy.keys if key != REPEAT]), []
    for rows in whole.groups():
        repeats = (curve.drop(columns=tidy.keys) for _, curve in rows.groupby(REPEAT, observed=True))
        mean = mean_roc([{name: column.to_numpy() for name, column in curve.items()} for curve in repeats])
        means.append(rows[whole.keys].iloc[np.zeros(mean["Threshold"].size, int)].assign(**mean))
    return whole.with_table(pd.concat(means))


def pr_table(call: PlotCall, by_difficulty: bool | None = None, by_class: bool | None = None) -> Tidy:
    """The visible points of each curve and, if it is whole, its `Curve Area` and the precision of `Chance`."""

    def area(curve: pd.DataFrame) -> dict[str, float]:
        recall, precision = curve["Recall"].to_numpy(), curve["Precision"].to_numpy()
        is_whole = recall[0] == 0 and recall[-1] == 1
        return {
            "Curve Area": float(np.diff(recall) @ precision[1:]) if is_whole else np.nan,
            "Chance": precision[-1] if is_whole else np.nan,
        }

    rates = ["Recall", "Precision"]
    tidy = _weightings(call.tidy(pr_curve, ["Threshold", *rates]), rates, by_difficulty)
    if joins_classes(tidy, by_class):
        return mean_at_shares(tidy, "Recall", "Precision", _on_reaching, area)
    return thinned(tidy, "Recall", "Precision", area)


def _on_line(wanted: Array, alarms: Array, hits: Array) -> Array:
    return np.where(wanted > 0, np.interp(wanted, alarms, hits), hits[0])


def _on_reaching(wanted: Array, recall: Array, precision: Array) -> Array:
    return precision[recall.searchsorted(wanted - 1e-12).clip(max=recall.size - 1)]


def _weightings(tidy: Tidy, rates: list[str], by_difficulty: bool | None) -> Tidy:
    """A difficulty-weighted curve takes its own band with it, or none."""
    ends = [end for end in BAND_ENDS if end in tidy.table]
    table = tidy.table.assign(**{f"d_{end}": np.nan for end in ends if f"d_{end}" not in tidy.table})
    return Tidy(table, tidy.keys).weightings([*rates, *ends], by_difficulty)


def _diagonal(table: pd.DataFrame) -> Any:
    """Under difficulty weights, a model that guesses does not follow the diagonal."""
    conventional = table[table[WEIGHTING] == WEIGHTINGS[0]] if WEIGHTING in table else table
    panels = conventional[[PANEL]].drop_duplicates().assign(_intercept=0, _slope=1)
    line = p9.aes(intercept="_intercept", slope="_slope")
    return p9.geom_abline(line, panels, color=style.GREY, linetype="dashed", size=0.4) if len(panels) else None


def _as_steps(table: pd.DataFrame) -> pd.DataFrame:
    """Each point that adds recall, at the start of its step and at the end."""
    start = table.groupby([PANEL, SERIES], observed=True)["Recall"].shift()
    steps = table[start < table["Recall"]]
    return pd.concat([steps.assign(Recall=start[steps.index]), steps]).sort_index(kind="stable")


def _with_areas(plot: p9.ggplot, layout: Layout, name: str, x: float) -> p9.ggplot:
    """Finish a plot of the unit square, with the areas in the legend or else in a lower corner of each panel."""
    areas = layout.table.drop_duplicates([PANEL, SERIES]).sort_values([PANEL, SERIES])
    is_weighed = areas[WEIGHTING] == WEIGHTINGS[1] if WEIGHTING in areas else [False] * len(areas)
    name = f"Macro {name}" if N_CLASSES in areas else name
    areas = areas.assign(
        _label=[
            "" if np.isnan(area) else f"{'d_' * weighed}{name} {area:.3f}"
            for area, weighed in zip(areas["Curve Area"], is_weighed, strict=True)
        ]
    )
    labels = layout.series
    if layout.has_legend and layout.n_panels == 1:
        labels = [f"{label} ({area})" if area else label for label, area in zip(labels, areas["_label"], strict=True)]
    elif len(labels) <= len(style.COLORS):
        size, step = (8, 0.06) if layout.n_columns < 3 else (6.5, 0.062)
        below = areas.groupby(PANEL, observed=True).cumcount(ascending=False)
        plot += p9.geom_label(
            p9.aes(x="_x", y="_y", label="_label", color=SERIES),
            areas.assign(_x=x, _y=0.01 + step * below),
            ha="right" if x > 0.5 else "left",
            va="bottom",
            size=size,
            fill="#FFFFFFD0",
            label_size=0,
            label_padding=0.08,
            show_legend=False,
        )
    square = [style.share_axis("x"), style.share_axis("y"), p9.coord_fixed(xlim=(0, 1), ylim=(0, 1))]
    legend = [*labels, layout.title] if layout.has_legend else []
    lines = layout.paths(str(plot.mapping["x"]), str(plot.mapping["y"]))
    return plot + square + layout.scales(labels) + layout.facets() + layout.theme(legend=legend, lines=lines)
