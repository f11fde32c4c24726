"""Bland and Altman's plot of how two measurements agree."""

from typing import Any, Unpack

import numpy as np
import pandas as pd
import plotnine as p9

from tidyeval_cd.checks import check_flag
from tidyeval_cd.design.arguments import AgreementOptions, Name, PredictionCols
from tidyeval_cd.design.signatures import takes_options
from tidyeval_cd.inference.intervals import intervals_table
from tidyeval_cd.inference.settings import InferenceSettings
from tidyeval_cd.inputs.purpose import Purpose
from tidyeval_cd.inputs.scores import score_blocks
from tidyeval_cd.inputs.selection import Selection
from tidyeval_cd.inputs.study import Part, Study
from tidyeval_cd.names import TaskName
from tidyeval_cd.plots import style
from tidyeval_cd.plots.bands import BAND_ENDS
from tidyeval_cd.plots.layout import PANEL, Layout
from tidyeval_cd.plots.plot_call import PlotCall
from tidyeval_cd.plots.residuals import cloud
from tidyeval_cd.plots.text import shown
from tidyeval_cd.plots.tidy import Tidy
from tidyeval_cd.results.opening import open_study
from tidyeval_cd.table import GROUP, Table

_LINES = {"Lower LoA": "dashed", "Bias": "solid", "Upper LoA": "dashed"}
# By default, more cases than this are not resampled.
_MOST_RESAMPLED = 50_000


@takes_options
def plot_agreement(
    data: Any,
    target_col: Name | None = None,
    prediction_cols: PredictionCols | None = None,
    type: TaskName | None = None,
    *,
    intervals: bool | None = None,
    **options: Unpack[AgreementOptions],
) -> p9.ggplot:
    """Draw a Bland-Altman plot: prediction minus target against their mean, in a panel for each group.

    Lines mark ``Bias``, ``Lower LoA`` and ``Upper LoA``, between which 95% of the differences are expected. With
    `cluster_col` the limits allow for repeated measures. Over 3,000 cases a panel are drawn as a density.

    Parameters
    ----------
    data
        A result, or raw data.
    intervals
        Whether to shade those that `confidence_intervals` gives the three lines. By default, up to 50,000 cases.

    Examples
    --------
    >>> import pandas as pd
    >>> import tidyeval_cd as te
    >>> data = pd.DataFrame({"lab": [4.1, 5.0, 6.2, 7.9, 9.3], "meter": [4.4, 4.9, 6.8, 8.1, 9.9]})
    >>> plot = te.plot_agreement(data, "lab", "meter")
    """
    is_wanted = None if intervals is None else check_flag("intervals", intervals)
    call = PlotCall(data, target_col, prediction_cols, type, options)
    study = open_study(data, call.design(), Purpose("plot_agreement", ("agreement",), needs_units=True))
    layout = Layout.of(Tidy.of(study.frame(study.tabulate(_cases)), ["Mean", "Difference", "Weight"]), [], None)
    if is_wanted is None:
        is_wanted = len(layout.table) <= _MOST_RESAMPLED and not study.lacks_weight_type
    lines = _lines(study, InferenceSettings.of(options) if is_wanted else None)
    panels = layout.table.drop_duplicates(PANEL)[[*study.keys, PANEL]]
    lines = lines.merge(panels, on=list(study.keys) or None, how="inner" if study.keys else "cross")
    return _draw(layout, lines) + _titles(study)


def _cases(part: Part) -> Table:
    """Each repeat has points of its own, since the limits are those of a single prediction."""
    cases = part.pooled()
    target, prediction = cases.target, cases.scores[0]
    return {
        GROUP: cases.group_codes(),
        "Mean": (target + prediction) / 2,
        "Difference": prediction - target,
        "Weight": (1 if cases.weight is None else cases.weight) / part.n_repeats[cases.group_codes()],
    }


def _lines(study: Study, settings: InferenceSettings | None) -> pd.DataFrame:
    """Each group's three lines, and with `settings` their intervals."""
    measures = Selection.of(list(_LINES)).resolve(study.task, study.form, False)
    if settings:
        found = intervals_table(study, measures, settings)
        group, estimate, ends = found[GROUP], found["Estimate"], {end: found[end] for end in BAND_ENDS}
    else:
        values = [part.mean_of_repeats(score_blocks(study.tallies(part, measures), measures)) for part in study.parts]
        group, estimate = np.arange(study.n_groups).repeat(len(measures)), study.gather(values).T.ravel()
        ends = dict.fromkeys(BAND_ENDS, estimate * np.nan)
    table = Tidy.of(study.frame({GROUP: group, "Estimate": estimate, **ends}), ["Estimate"]).table
    return table.assign(_line=[measure.name for measure in measures] * study.n_groups).dropna(subset="Estimate")


def _draw(layout: Layout, lines: pd.DataFrame) -> p9.ggplot:
    """The lines stop just past the cases, and their values stand in a margin to the right."""
    (plot, legend), means = cloud(layout, "Mean", "Difference"), layout.table["Mean"]
    span = means.max() - means.min() or 1
    end = means.max() + 0.04 * span
    lines = lines.assign(_start=-np.inf, _end=end)
    plot += p9.annotate("segment", x=-np.inf, xend=end, y=0, yend=0, color=style.GREY, size=0.3)
    if len(shaded := lines.dropna(subset=BAND_ENDS)):
        bounds = p9.aes(xmin="_start", xmax="_end", ymin="Lower", ymax="Upper")
        plot += p9.geom_rect(bounds, shaded, inherit_aes=False, fill=style.COLORS[1], alpha=0.14)
    if len(lines):
        level = p9.aes(x="_start", xend="_end", y="Estimate", yend="Estimate", linetype="_line")
        plot += p9.geom_segment(level, lines, color=style.COLORS[1], size=0.6)
        plot += p9.scale_linetype_manual(values=_LINES, guide=None)
        labelled = lines.assign(_label=_labels(lines), _x=end + 0.02 * span, _y=_label_heights(layout, lines))
        plot += p9.geom_text(p9.aes("_x", "_y", label="_label"), labelled, ha="left", size=style.FONT_SIZE - 2)
    margin = {1: 0.25, 2: 0.22}.get(layout.n_columns, 0.32)
    plot += [p9.scale_x_continuous(expand=(0.04, 0, margin, 0)), p9.scale_y_continuous(expand=(0.08, 0))]
    return plot + layout.facets() + layout.theme(0.75, legend=legend)


def _titles(study: Study) -> Any:
    """By the names of the two columns, if all groups share them. Cross-validated predictions had no column."""
    target = _shared_name([part.design.target_col for part in study.parts], "target")
    columns = [part.design.prediction_cols if part.cases.fold is None else None for part in study.parts]
    prediction = _shared_name(columns, "prediction")
    return p9.labs(x=f"Mean of {target} and {prediction}", y=f"{prediction} \N{MINUS SIGN} {target}")


def _shared_name(columns: list[Any], otherwise: str) -> str:
    names = {name for each in columns for name in (each if isinstance(each, list | tuple) else [each])}
    return shown(name, 18, 1) if len(names) == 1 and isinstance(name := names.pop(), str) else otherwise


def _label_heights(layout: Layout, lines: pd.DataFrame) -> pd.Series:
    """Each at its line, unless the limits are so close that their labels would run into that of the bias."""
    drawn = np.concatenate([layout.table["Difference"], lines[["Estimate", *BAND_ENDS]].to_numpy().ravel(), [0]])
    least = (np.nanmax(drawn) - np.nanmin(drawn)) * (0.15 if layout.n_columns < 3 else 0.19)
    bias = lines.groupby(PANEL, observed=True)["Estimate"].transform("mean")
    side = lines["_line"].map(dict(zip(_LINES, (-1, 0, 1), strict=True)))
    return bias + side * np.maximum((lines["Estimate"] - bias).abs(), least)


def _labels(lines: pd.DataFrame) -> list[str]:
    """All with the decimals that give the largest three digits."""
    decimals = max(2 - int(np.floor(np.log10(lines["Estimate"].abs().max() or 1))), 0)
    return [
        f"{name}\n{round(value, decimals) + 0.0:,.{decimals}f}".replace("-", "\N{MINUS SIGN}")
        for name, value in zip(lines["_line"], lines["Estimate"], strict=True)
    ]
