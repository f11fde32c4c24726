"""Plots over the threshold: count metrics, and net benefit."""

from itertools import chain
from typing import Any, Unpack

import numpy as np
import pandas as pd
import plotnine as p9

from tidyeval_cd.cases import Scale
from tidyeval_cd.checks import check_number
from tidyeval_cd.curves.cutoff_counts import open_for_cutoffs
from tidyeval_cd.curves.thresholds import DECISION_CURVE, decision_curve, threshold_metrics
from tidyeval_cd.design.arguments import (
    DecisionCurveOptions,
    MetricChoice,
    Name,
    Names,
    PredictionCols,
    ThresholdOptions,
)
from tidyeval_cd.design.signatures import takes_options
from tidyeval_cd.errors import InputError
from tidyeval_cd.inputs.study import Study
from tidyeval_cd.names import TaskName, names_models
from tidyeval_cd.plots import style
from tidyeval_cd.plots.bands import Bands, class_spread, ribbons
from tidyeval_cd.plots.choosing import choose, metric_columns
from tidyeval_cd.plots.layout import PANEL, SERIES, Layout
from tidyeval_cd.plots.over_classes import have_same_thresholds, joins_classes, mean_over_classes, settle_by_class
from tidyeval_cd.plots.plot_call import PlotCall
from tidyeval_cd.plots.thinning import thinned
from tidyeval_cd.plots.tidy import Tidy

_DEFAULT_METRICS = ("F1", "Sensitivity", "Specificity", "Pos Pred Value")
_STRATEGIES = {"Treat all": "dashed", "Treat none": "dotted"}


@takes_options
def plot_thresholds(
    data: Any,
    target_col: Name | None = None,
    prediction_cols: PredictionCols | None = None,
    type: TaskName | None = None,
    *,
    cutoff: float | None = None,
    by_class: bool | None = None,
    color: Names | None = None,
    facet: Names | None = None,
    **options: Unpack[ThresholdOptions],
) -> p9.ggplot:
    """Draw count metrics against the threshold.

    Parameters
    ----------
    data
        The frame from `threshold_metrics`, a result, or raw data.
    cutoff
        Where to draw a dashed line.
    metrics
        By default F1, Sensitivity, Specificity and Pos Pred Value, or all that the frame has if they are few.
    by_class
        Whether to draw each class, or the mean over the classes. By default each, up to 48 classes.
    color, facet
        The group columns that become colours, and those that become panels. ``"Metric"`` is one of them.

    Examples
    --------
    >>> import tidyeval_cd as te
    >>> data = te.datasets.participant_predictions()
    >>> plot = te.plot_thresholds(data, "diagnosis", "probability", by="model", metrics=["F1", "MCC"], cutoff=0.4)
    """
    metrics = options.pop("metrics")
    call = PlotCall(data, target_col, prediction_cols, type, options)
    tidy = thresholds_table(call, metrics, settle_by_class(by_class, color, facet))
    values = tidy.table["Value"]
    is_one_scale = values.abs().max() <= 1
    has_models = any(names_models(key) and tidy.table[key].nunique() > 1 for key in tidy.keys)
    if color is None and facet is None and is_one_scale and not has_models:
        color = "Metric" if 1 < tidy.table["Metric"].nunique() <= len(style.COLORS) else None
    layout = Layout.of(tidy, color, facet, panels=["Metric"])
    plot = p9.ggplot(layout.table, p9.aes("Threshold", "Value")) + class_spread(layout)
    if cutoff is not None:
        plot += p9.geom_vline(xintercept=check_number("cutoff", cutoff), color=style.GREY, linetype="dashed", size=0.4)
    plot += layout.line()
    return (
        plot
        + p9.scale_x_continuous(labels=style.short_numbers)
        + layout.scales()
        + layout.facets("fixed" if is_one_scale else "free_y")
        + layout.theme(0.75, axis_title_y=p9.element_blank())
    )


def thresholds_table(call: PlotCall, metrics: MetricChoice = None, by_class: bool | None = None) -> Tidy:
    """The visible points of each metric's curve, as `Metric` and `Value`."""
    frame = call.computed(threshold_metrics, ["Threshold"])
    if not (is_computed := frame is not None):
        study = open_for_cutoffs(call.data, call.design(), "plot_thresholds")
        defaults = [*_DEFAULT_METRICS, *(f"d_{name}" for name in _DEFAULT_METRICS if study.has_difficulty)]
        changes: dict[str, Any] = {"metrics": metrics or defaults}
        if joins_classes(study, by_class) and (call.options or {}).get("thresholds") is None:
            changes["thresholds"] = _shared_thresholds(study)
        frame = PlotCall(study, options=call.options).call(threshold_metrics, **changes)
    tidy = Tidy.of(frame, ["Threshold"])
    names, is_joined = metric_columns(tidy), _joins_at_thresholds(tidy, by_class)
    if is_computed or not isinstance(metrics, list | tuple | str):
        names = choose(names, metrics, _DEFAULT_METRICS)
    curves = {}
    for name in names:
        table = tidy.table[[*tidy.keys, "Threshold"]].assign(Value=tidy.table[name].replace([np.inf, -np.inf], np.nan))
        curves[name] = (mean_over_classes if is_joined else thinned)(tidy.with_table(table), "Threshold", "Value")
    return Tidy.stacked("Metric", curves)


def _shared_thresholds(study: Study) -> list[float]:
    """Even steps within the range of the scores."""
    ends = [
        (-1 if part.cases.scale is Scale.FLIPPED else 1) * end(scores)
        for part in study.parts
        for scores in part.cases.scores
        for end in (np.min, np.max)
    ]
    return [float(each) for each in np.unique(np.linspace(min(ends), max(ends), 101)[1:-1])]


def _joins_at_thresholds(tidy: Tidy, by_class: bool | None) -> bool:
    if not joins_classes(tidy, by_class):
        return False
    are_shared = have_same_thresholds(tidy)
    if not are_shared and by_class is False:
        raise InputError("A mean over classes needs the same thresholds for all. Pass `thresholds`, or the raw data.")
    return are_shared


@takes_options
def plot_decision_curve(
    data: Any,
    target_col: Name | None = None,
    prediction_cols: PredictionCols | None = None,
    type: TaskName | None = None,
    *,
    intervals: bool | None = None,
    by_class: bool | None = None,
    color: Names | None = None,
    facet: Names | None = None,
    **options: Unpack[DecisionCurveOptions],
) -> p9.ggplot:
    """Draw net benefit against the threshold, beside that of treating all and of treating none.

    Parameters
    ----------
    data
        The frame from `decision_curve`, a result, or raw data.
    intervals
        Whether to draw the pointwise confidence band of each curve. By default, if a panel has at most three curves
        and the data gives one.
    by_class
        Whether to draw each class, or the mean over the classes. By default each, up to 48 classes.
    color, facet
        The group columns that become colours, and those that become panels.

    Examples
    --------
    >>> import tidyeval_cd as te
    >>> data = te.datasets.participant_predictions()
    >>> plot = te.plot_decision_curve(data, "diagnosis", "probability", by="model")
    """
    by_class = settle_by_class(by_class, color, facet, intervals)
    bands = Bands.of(PlotCall(data, target_col, prediction_cols, type, options), intervals, DECISION_CURVE, by_class)
    tidy = decision_table(bands.call, by_class)
    # Curves share a panel only if they share what treating all would gain.
    apart = [key for key in tidy.keys if _changes_reference(tidy, key)]
    layout = Layout.of(tidy, color, facet, panels=apart)
    return _draw_decisions(layout, bands.are_drawn(layout))


def decision_table(call: PlotCall, by_class: bool | None = None) -> Tidy:
    tidy = call.tidy(decision_curve, ["Threshold", "Net Benefit", "Treat All"])
    if _joins_at_thresholds(tidy, by_class):
        return mean_over_classes(tidy, "Threshold", "Net Benefit", ["Treat All"])
    return thinned(tidy, "Threshold", "Net Benefit")


def _changes_reference(tidy: Tidy, key: Any) -> bool:
    others = [other for other in tidy.keys if other != key]
    spread = tidy.table.groupby([*others, "Threshold"], observed=True)["Treat All"].std()
    return bool(spread.max() > 1e-9) and tidy.table[key].nunique() <= 12 and not names_models(key)


def _draw_decisions(layout: Layout, has_bands: bool) -> p9.ggplot:
    table = layout.table
    everyone = table.round({"Treat All": 9}).drop_duplicates([PANEL, "Threshold", "Treat All"])
    everyone = table if everyone.duplicated([PANEL, "Threshold"]).any() else everyone.assign(**{SERIES: ""})
    nobody = (
        table.drop_duplicates([PANEL, "Threshold"]).sort_values("Threshold").assign(**{"Treat All": 0.0, SERIES: ""})
    )
    strategies = pd.concat([everyone.assign(_strategy="Treat all"), nobody.assign(_strategy="Treat none")])
    strategies["_line"] = strategies["_strategy"] + strategies[SERIES].astype(str)
    top = np.nan_to_num(table[["Net Benefit", "Treat All", *["Upper"] * has_bands]].max().max())
    top = top if top > 0 else 1
    bottom, first, span = -0.15 * top, table["Threshold"].min(), np.ptp(table["Threshold"].to_numpy()) or 1
    paths = [layout.paths("Threshold", name) for name in ("Net Benefit", "Treat All")]
    treating_none = np.array([first, first + span]), np.zeros(2)
    lines = (((x - first) / span, (y - bottom) / (top - bottom)) for x, y in chain(*paths, [treating_none]))
    look = {"size": 0.3, "alpha": 0.4} if layout.is_crowded else {"size": 0.8 if len(layout.series) < 5 else 0.6}
    legend = [*([*layout.series, layout.title] if layout.has_legend else []), *_STRATEGIES]
    return (
        p9.ggplot(table, p9.aes("Threshold", "Net Benefit"))
        + (ribbons(table) if has_bands else class_spread(layout))
        + p9.geom_path(
            p9.aes(y="Treat All", linetype="_strategy", group="_line"),
            strategies,
            color="#555555",
            size=0.5,
            na_rm=True,
        )
        + p9.geom_path(p9.aes(color=SERIES, group=SERIES), na_rm=True, **look)
        + layout.scales()[:2]
        + p9.scale_linetype_manual(values=_STRATEGIES, name=" ")
        + p9.scale_x_continuous(labels=style.short_numbers, expand=(0.02, 0))
        + p9.coord_cartesian(ylim=(bottom, top))
        + p9.labs(x="Threshold probability", y="Net benefit")
        + layout.facets()
        + layout.theme(0.75, legend=legend, lines=lines)
    )
