"""Models side by side."""

from dataclasses import replace
from typing import Any, Literal, Unpack

import numpy as np
import pandas as pd
import plotnine as p9

from tidyeval_cd.checks import check_choice, check_flag
from tidyeval_cd.design.arguments import InferenceOptions, MetricChoice, Name, Names, PredictionCols
from tidyeval_cd.design.signatures import takes_options
from tidyeval_cd.errors import InputError, LimitError, UndefinedMetricWarning, listing, warn
from tidyeval_cd.evaluation.result import scores_table
from tidyeval_cd.frames.user_frame import UserFrame, as_names
from tidyeval_cd.inference.intervals import INTERVALS, intervals_table
from tidyeval_cd.inference.settings import InferenceSettings
from tidyeval_cd.inputs.selection import Selection
from tidyeval_cd.inputs.study import Study
from tidyeval_cd.metrics.declaration import Metric
from tidyeval_cd.metrics.measures import measures_of
from tidyeval_cd.names import DIFFICULTY_MEASURE, TaskName, names_models
from tidyeval_cd.plots import style
from tidyeval_cd.plots.choosing import HEADLINE, choose, declaration, lengthened, split_prefix
from tidyeval_cd.plots.layout import SERIES, Layout, text_size
from tidyeval_cd.plots.plot_call import PlotCall
from tidyeval_cd.plots.text import all_shown, named
from tidyeval_cd.plots.tidy import PREFIXES, WEIGHTING, WEIGHTINGS, Tidy
from tidyeval_cd.results.opening import open_study
from tidyeval_cd.results.reopening import reopen, rows_by_type
from tidyeval_cd.table import GROUP
from tidyeval_cd.tallies.units import ASK_WEIGHT_TYPE

MAX_LINES_OF_METRICS = 100
_ENDS = ["Lower", "Upper"]
_NOT_RANKED = ("Metric", DIFFICULTY_MEASURE, "Prevalence")
_BY_PREVALENCE = ("Accuracy", "F1", "Pos Pred Value", "MCC", "AUC", "Average Precision")


@takes_options
def plot_metrics(
    data: Any,
    target_col: Name | None = None,
    prediction_cols: PredictionCols | None = None,
    type: TaskName | None = None,
    *,
    intervals: bool = True,
    kind: Literal["points", "bars"] = "points",
    baseline: Any = None,
    color: Names | None = None,
    facet: Names | None = None,
    **options: Unpack[InferenceOptions],
) -> p9.ggplot:
    """Draw each group's metrics with their intervals, in a panel for each metric.

    A metric's forms by difficulty stand beside the conventional one. That, Easy and Hard are numbered by rank, within
    each combination of the other groups. The ``d_`` forms are not, since they can put the worse model first.

    Parameters
    ----------
    data
        A frame from `confidence_intervals`, `compare_models`, `evaluate`, `cross_validate` or `at_prevalence`,
        or raw data.
    metrics
        By default all that the frame has if they are few, and otherwise the best-known ones.
    intervals
        Whether to draw those of `confidence_intervals`. A result without its Predictions has one for AUC only.
    kind
        Points, or bars from zero with their values.
    baseline
        A result of `baseline`. A dashed line marks the mean of its random runs.
    color, facet
        The group columns that become colours, and those that become panels. The others label the rows.

    Examples
    --------
    >>> import tidyeval_cd as te
    >>> data = te.datasets.participant_predictions()
    >>> plot = te.plot_metrics(data, "diagnosis", "probability", by="model", metrics=["AUC", "F1"])
    """
    kind = check_choice("kind", kind, ["points", "bars"])
    metrics = options.pop("metrics")
    call = PlotCall(data, target_col, prediction_cols, type, options)
    tidy = metrics_table(call, metrics, check_flag("intervals", intervals))
    if baseline is not None:
        tidy = with_baseline(tidy, baseline)
    return _draw(*_arranged(tidy, color, facet), kind)


def metrics_table(call: PlotCall, metrics: MetricChoice = None, intervals: bool = True) -> Tidy:
    """`Estimate`, `Lower` and `Upper` by group and `Metric`, and by `Weighting` if any is weighted by difficulty."""
    if call.is_raw:
        frame, metrics = _computed(call, metrics, intervals), "all"
    else:
        frame = call.source().frame
    names = UserFrame(frame).names
    value = next((name for name in ("Estimate", "Difference") if name in names and "Metric" in names), None)
    tidy = lengthened(Tidy.of(frame)) if value is None else Tidy.of(frame, [value])
    table = tidy.table
    chosen = choose(
        list(table["Metric"].cat.categories), metrics, _BY_PREVALENCE if "Prevalence" in tidy.keys else HEADLINE
    )
    table = table[table["Metric"].isin(chosen)].assign(Estimate=table[value or "Estimate"])
    table = table.assign(**{end: np.nan for end in _ENDS if end not in table or not intervals})
    if not call.is_raw and intervals and call.has_cases:
        table = _with_intervals(table, call, metrics, chosen)
    elif not call.is_raw:
        call.refuse_options(plot_metrics)
    keys = [key for key in tidy.keys if key != "Metric"]
    table = table[[*keys, "Metric", "Estimate", *_ENDS, *["Difference"] * (value == "Difference")]]
    prefixes, plain_names = zip(*(split_prefix(name, chosen) for name in chosen), strict=True)
    plain = table["Metric"].astype(str).map(dict(zip(chosen, plain_names, strict=True)))
    if any(prefixes):
        weighting = table["Metric"].astype(str).map(dict(zip(chosen, map(PREFIXES.get, prefixes), strict=True)))
        table = table.assign(Weighting=pd.Categorical(weighting, list(PREFIXES.values())).remove_unused_categories())
        keys.append(WEIGHTING)
    order = list(dict.fromkeys(plain_names))
    tidy = Tidy(table.assign(Metric=pd.Categorical(plain, order)).reset_index(drop=True), [*keys, "Metric"])
    tidy.require_unique()
    return tidy


def with_baseline(tidy: Tidy, baseline: Any) -> Tidy:
    """Add each row's `Baseline`: the mean of the random runs, in the baseline's matching group."""
    chance = Tidy.of(baseline)
    if "Measure" not in chance.keys or not (chance.table["Measure"] == "Mean").any():
        raise InputError("baseline must be a result of te.baseline(), with its Mean rows.")
    means = chance.with_table(chance.table[chance.table["Measure"] == "Mean"])
    chance = metrics_table(PlotCall(means.table.drop(columns="Measure")), "all")
    shared = [key for key in chance.keys if key in tidy.keys]
    values = chance.table
    if WEIGHTING in chance.keys and WEIGHTING not in shared:
        values = values[values[WEIGHTING] == WEIGHTINGS[0]]
    if values.duplicated(shared).any():
        extra = [key for key in chance.keys if key not in (*shared, WEIGHTING)]
        raise InputError(f"The baseline has the groups {listing(extra)}, which the plotted frame lacks.")
    found = tidy.table[shared].astype(str).merge(values.astype(dict.fromkeys(shared, str)), "left", shared)["Estimate"]
    if WEIGHTING in tidy.keys and WEIGHTING not in shared:
        found = found.where(tidy.table[WEIGHTING] == WEIGHTINGS[0])
    return tidy.with_table(tidy.table.assign(Baseline=found))


def _computed(call: PlotCall, metrics: MetricChoice, intervals: bool) -> Any:
    study = open_study(call.data, call.design(metrics=metrics), INTERVALS)
    by_name = {measure.name: measure for measure in study.measures if measure.metric.over != "interval"}
    measures = [by_name[name] for name in choose(list(by_name), "all" if metrics else None)]
    if not intervals or _lacks_weight_type(study):
        return study.frame(scores_table(replace(study, measures=measures)))
    return study.frame(intervals_table(study, measures, InferenceSettings.of(call.options or {})))


def _lacks_weight_type(study: Study) -> bool:
    if study.lacks_weight_type:
        warn(f"No intervals are drawn. {ASK_WEIGHT_TYPE}", UndefinedMetricWarning)
    return study.lacks_weight_type


def _with_intervals(table: pd.DataFrame, call: PlotCall, metrics: MetricChoice, chosen: list[str]) -> pd.DataFrame:
    """Give a result's own values the intervals of those that its cases reproduce. `table` is metric by metric."""
    source, given = call.source(), [key for key, _ in Selection.of(metrics).switches if isinstance(key, Metric)]
    lower, upper = (table[end].to_numpy(copy=True).reshape(len(chosen), -1) for end in _ENDS)
    names, estimates = list(table["Metric"].unique()), table["Estimate"].to_numpy().reshape(lower.shape)
    for rows, alike in rows_by_type(source):
        study = reopen(alike, call.design(metrics=[]), INTERVALS)
        known = [*study.measures, *(m for own in given for m in measures_of(own, study.task.averages_classes))]
        measures = list({measure.name: measure for measure in known if measure.name in names}.values())
        if not measures or _lacks_weight_type(study):
            continue
        found = intervals_table(study, measures, InferenceSettings.of(call.options or {}))
        at = np.array([names.index(measure.name) for measure in measures])[found["Metric"].codes], rows[found[GROUP]]
        is_same = np.isclose(found["Estimate"], estimates[at], atol=0.01)
        lower[at], upper[at] = (np.where(is_same, found[end], np.nan) for end in _ENDS)
    return table.assign(Lower=lower.ravel(), Upper=upper.ravel())


def _arranged(tidy: Tidy, color: Names | None, facet: Names | None) -> tuple[Layout, list[str]]:
    """The layout, with each row's `_rank` and its place `_row` on the vertical axis; and that axis's labels."""
    table = tidy.table
    varying = [key for key in tidy.keys if key not in ("Metric", WEIGHTING) and table[key].nunique() > 1]
    placed = [*as_names("color", color), *as_names("facet", facet)]
    free = sorted((key for key in varying if key not in placed), key=lambda key: not names_models(key))
    if color is None:
        paired = [key for key in free[1:] if key != "Reference" and table[key].nunique() <= 6]
        color = [WEIGHTING] if WEIGHTING in tidy.keys and WEIGHTING not in placed else paired[:1]
    rows = [key for key in free if key not in as_names("color", color)]
    is_difference = "Difference" in table and {"Model", "Reference"} <= set(tidy.keys)
    if is_difference:
        rows = ["Model", "Reference", *(key for key in rows if key not in ("Model", "Reference"))]
    elif not rows and "Metric" not in placed and table["Estimate"].abs().max() <= 1:
        rows = ["Metric"]
    codes = tidy.codes(rows)
    if codes.max() >= MAX_LINES_OF_METRICS:
        raise LimitError(
            f"{listing(rows)} would make {codes.max() + 1:,} rows, and the limit is {MAX_LINES_OF_METRICS}. "
            "Try plot_metric_density."
        )
    labels = []
    for _, row in table.iloc[np.unique(codes, return_index=True)[1]].iterrows():
        parts = [row[key] if key == "Metric" else named(key, row[key]) for key in rows]
        labels.append(", ".join([f"{parts[0]} \N{MINUS SIGN} {parts[1]}", *parts[2:]] if is_difference else parts))
    rest = Tidy(table.assign(_row=codes, _rank=_ranks(tidy, rows)), [key for key in tidy.keys if key not in rows])
    layout = Layout.of(rest, color, facet, panels=["Metric"], max_columns=3)
    return layout, all_shown(labels, 30, 3 if is_difference else 2) if rows else [""]


def _ranks(tidy: Tidy, rows: list[Any]) -> pd.Series:
    """Each model's rank among those that share all its other keys. Without models, the first row key is ranked."""
    table = tidy.table
    models = [key for key in tidy.keys if names_models(key) and table[key].nunique() > 1]
    ranked = models or [key for key in rows if key not in _NOT_RANKED][:1]
    signs = {
        name: {"higher": -1, "lower": 1}.get(declaration(name).better or "", np.nan) if ranked else np.nan
        for name in table["Metric"].cat.categories
    }
    merit = (table["Estimate"] * table["Metric"].astype(str).map(signs)).round(12)
    if WEIGHTING in tidy.keys:
        merit = merit.where(table[WEIGHTING] != WEIGHTINGS[1])
    return merit.groupby(tidy.codes([key for key in tidy.keys if key not in ranked])).rank(method="min")


def _value_labels(table: pd.DataFrame) -> Any:
    """Each bar's value, beyond its end and its interval."""
    table = table.dropna(subset="Estimate")
    reach = table[["Estimate", *_ENDS]].replace([np.inf, -np.inf], np.nan).max(axis=1).clip(lower=0)
    texts = [f" {value:,.0f}" if abs(value) >= 100 else f" {value:#.3g}" for value in table["Estimate"]]
    labelled = table.assign(_end=reach, _text=texts)
    return p9.geom_text(p9.aes(x="_end", label="_text"), labelled, ha="left", size=6.5, color=style.INK)


def _draw(layout: Layout, labels: list[str], kind: str) -> p9.ggplot:
    n_series, table = len(layout.series), layout.table
    thickness = (0.72 if kind == "bars" or n_series > 2 else 0.64) / n_series
    table = table.assign(_y=-table["_row"] - (table[SERIES].cat.codes - (n_series - 1) / 2) * thickness)
    # A metric that has one form only stands in the middle of its row.
    is_alone = table.groupby(["Metric"], observed=True)[SERIES].transform("nunique") == 1
    table["_y"] = table["_y"].where(~is_alone, -table["_row"])
    table["Estimate"] = table["Estimate"].replace([np.inf, -np.inf], np.nan)
    plot = p9.ggplot(table, p9.aes("Estimate", "_y"))
    if kind == "bars":
        bars = table.assign(_zero=0.0, _low=table["_y"] - thickness / 2, _high=table["_y"] + thickness / 2)
        edges = p9.aes(xmin="_zero", xmax="Estimate", ymin="_low", ymax="_high", fill=SERIES)
        plot += p9.geom_rect(edges, bars.dropna(subset="Estimate"))
        plot += _value_labels(table)
    if "Difference" in table:
        plot += p9.geom_vline(xintercept=0, color=style.GREY, linetype="dashed", size=0.4)
    if "Baseline" in table:
        marks = table.dropna(subset="Baseline").assign(
            _low=table["_y"] - 0.5 / n_series, _high=table["_y"] + 0.5 / n_series
        )
        ends = p9.aes(x="Baseline", xend="Baseline", y="_low", yend="_high")
        plot += [p9.geom_segment(ends, marks, color="#555555", linetype="dashed", size=0.5)]
        plot += p9.labs(caption="Dashed: the mean of random predictions.")
    ranges = p9.aes(x="Lower", xend="Upper", yend="_y", **({} if kind == "bars" else {"color": SERIES}))
    plot += p9.geom_segment(ranges, table.dropna(subset=_ENDS), size=0.6, show_legend=False)
    is_ranked = layout.series_keys == [WEIGHTING] and "Metric" in layout.panel_keys and 1 < len(labels) < 20
    is_ranked = is_ranked and kind == "points" and "Difference" not in table and table["_rank"].notna().any()
    if kind == "points":
        plot += p9.geom_point(p9.aes(color=SERIES), size=3.9 if is_ranked else 2.2, stroke=0.2, na_rm=True)
    if is_ranked:
        ranks = table.dropna(subset="_rank").astype({"_rank": int})
        plot += p9.geom_text(p9.aes(label="_rank"), ranks, color="white", size=5.5, fontweight="bold")
        plot += p9.labs(caption=f"Numbers are ranks. {plot.labels.get('caption', '')}".strip())
    n_lines = max(label.count("\n") + 1 for label in labels)
    row_height = max(0.24, 0.1 + 0.125 * n_lines, n_series * (0.19 if is_ranked else 0.16 if kind == "bars" else 0.12))
    width, height = layout.size(3.2 if layout.n_columns == 1 else 2.1, row_height * (len(labels) + 0.2))
    legend = text_size([*layout.series, layout.title])[0] + 0.6 if layout.has_legend else 0
    are_shares = kind == "bars" and table["Estimate"].abs().max() <= 1
    axis: dict[str, Any] = {"breaks": style.few_breaks, "expand": (0.07, 0)}
    if kind == "bars":
        # The room on the right is for the values.
        axis["expand"] = (0.05, 0, 0.28, 0)
        if are_shares and table["Estimate"].min() >= 0 and table["Estimate"].max() > 0.5:
            axis["breaks"] = style.SHARE_BREAKS
            plot += p9.expand_limits(x=1)
    return (
        plot
        + layout.scales()
        + p9.scale_x_continuous(labels=style.short_numbers, **axis)
        + p9.scale_y_continuous(breaks=list(-np.arange(len(labels))), labels=labels, expand=(0, 0))
        + p9.coord_cartesian(ylim=(0.4 - len(labels), 0.6))
        + p9.labs(x="Difference" if "Difference" in table else "Estimate")
        + layout.facets("fixed" if are_shares else "free_x")
        + style.paper_theme(
            width + text_size(labels)[0] + legend - 0.3,
            max(height + 0.22 * (layout.n_rows - 1) + 0.2, 0.25 * n_series + 0.6),
            axis_title_y=p9.element_blank(),
            axis_text_y=p9.element_text(ma="right"),
            axis_ticks_major_y=p9.element_blank(),
        )
    )
