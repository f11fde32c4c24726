"""ROC and precision-recall plots."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import plotnine as p9

from tidyeval_cd.cases import Task
from tidyeval_cd.decisions.curves import pr_curve, roc_curve
from tidyeval_cd.inputs.request import Name, Names, PredictionCols
from tidyeval_cd.plots import style
from tidyeval_cd.plots.given import Given, reopen_scores
from tidyeval_cd.plots.layout import PANEL, SERIES, Layout
from tidyeval_cd.plots.thinning import thinned
from tidyeval_cd.plots.tidy import WEIGHTING, WEIGHTINGS, Tidy


def plot_roc(
    data: Any,
    target_col: Name | None = None,
    prediction_cols: PredictionCols | None = None,
    type: Task | None = None,
    *,
    by_difficulty: bool | None = None,
    color: Names | None = None,
    facet: Names | None = None,
    **options: Any,
) -> p9.ggplot:
    """Draw ROC curves, each with its AUC.

    Parameters
    ----------
    data
        The frame from `roc_curve`, a result of `evaluate`, or raw data.
    target_col, prediction_cols, type, **options
        For raw data, as in `roc_curve`.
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
    layout = Layout.of(roc_table(Given(data, target_col, prediction_cols, type, options), by_difficulty), color, facet)
    chance = p9.geom_abline(intercept=0, slope=1, color=style.GREY, linetype="dashed", size=0.4)
    plot = p9.ggplot(layout.table, p9.aes("False Pos Rate", "Sensitivity")) + chance + layout.line()
    return _with_areas(plot, layout, "AUC", 0.98) + p9.labs(x="1 \N{MINUS SIGN} Specificity")


def plot_pr(
    data: Any,
    target_col: Name | None = None,
    prediction_cols: PredictionCols | None = None,
    type: Task | None = None,
    *,
    by_difficulty: bool | None = None,
    color: Names | None = None,
    facet: Names | None = None,
    **options: Any,
) -> p9.ggplot:
    """Draw precision-recall curves, each with its average precision (AP). A dashed line marks the prevalence.

    Parameters
    ----------
    data
        The frame from `pr_curve`, a result of `evaluate`, or raw data.
    target_col, prediction_cols, type, **options
        For raw data, as in `pr_curve`.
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
    layout = Layout.of(pr_table(Given(data, target_col, prediction_cols, type, options), by_difficulty), color, facet)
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
    plot = p9.ggplot(table, p9.aes("Recall", "Precision")) + (None if layout.is_crowded else chance)
    return _with_areas(plot + layout.line(p9.geom_step, direction="vh"), layout, "AP", 0.02)


def roc_table(given: Given, by_difficulty: bool | None = None) -> Tidy:
    """The visible points of each curve, and its `Curve Area` if the curve is whole."""

    def area(curve: pd.DataFrame) -> dict[str, float]:
        x, y = curve["False Pos Rate"].to_numpy(), curve["Sensitivity"].to_numpy()
        is_whole = curve["Threshold"].iloc[0] >= 1 and x[-1] == y[-1] == 1
        return {"Curve Area": float(np.trapezoid(y, x)) if is_whole else np.nan}

    rates = ["Sensitivity", "Specificity"]
    tidy = given.tidy(roc_curve, ["Threshold", *rates], nested="ROC").weightings(rates, by_difficulty)
    tidy = tidy.with_table(tidy.table.assign(**{"False Pos Rate": 1 - tidy.table["Specificity"]}))
    return thinned(tidy, "False Pos Rate", "Sensitivity", area)


def pr_table(given: Given, by_difficulty: bool | None = None) -> Tidy:
    """The visible points of each curve and, if it is whole, its `Curve Area` and the precision of `Chance`."""

    def area(curve: pd.DataFrame) -> dict[str, float]:
        recall, precision = curve["Recall"].to_numpy(), curve["Precision"].to_numpy()
        is_whole = recall[0] == 0 and recall[-1] == 1
        return {
            "Curve Area": float(np.diff(recall) @ precision[1:]) if is_whole else np.nan,
            "Chance": precision[-1] if is_whole else np.nan,
        }

    rates = ["Recall", "Precision"]
    tidy = given.tidy(pr_curve, ["Threshold", *rates], reopen=partial(reopen_scores, takes_votes=True))
    return thinned(tidy.weightings(rates, by_difficulty), "Recall", "Precision", area)


def _with_areas(plot: p9.ggplot, layout: Layout, name: str, x: float) -> p9.ggplot:
    """Finish a plot of the unit square, with the areas in the legend or else in a lower corner of each panel."""
    areas = layout.table.drop_duplicates([PANEL, SERIES]).sort_values([PANEL, SERIES])
    is_weighed = areas[WEIGHTING] == WEIGHTINGS[1] if WEIGHTING in areas else [False] * len(areas)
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
    return plot + square + layout.scales(labels) + layout.facets() + layout.theme(legend=legend)
