"""Case difficulty: its distribution by class, and a map of the cases."""

from typing import Any, Literal, Unpack

import numpy as np
import pandas as pd
import plotnine as p9

from tidyeval_cd.checks import check_choice, check_integer
from tidyeval_cd.design.arguments import MapOptions, Name, Names, PredictionCols
from tidyeval_cd.design.signatures import takes_options
from tidyeval_cd.errors import InputError
from tidyeval_cd.frames.user_frame import UserFrame
from tidyeval_cd.inputs.purpose import Purpose
from tidyeval_cd.inputs.study import Part, Study
from tidyeval_cd.labels import label_text
from tidyeval_cd.names import DIFFICULTY_MEASURE, TaskName, names_difficulty
from tidyeval_cd.plots import style
from tidyeval_cd.plots.difficulty_map import draw_map, map_table
from tidyeval_cd.plots.layout import PANEL, Layout, text_size
from tidyeval_cd.plots.plot_call import PlotCall
from tidyeval_cd.plots.text import all_shown, shown
from tidyeval_cd.plots.tidy import Tidy, as_categories, distinct
from tidyeval_cd.results.opening import open_study
from tidyeval_cd.table import GROUP, Coded, Table
from tidyeval_cd.tasks.choosing import CLASSIFICATION

# Of more classes than the first number, the second is shown from each end.
MAX_LISTED_CLASSES, _AT_EACH_END = 50, 10
_BINS = 25


@takes_options
def plot_difficulty(
    data: Any,
    target_col: Name | None = None,
    prediction_cols: PredictionCols | None = None,
    type: TaskName | None = None,
    *,
    kind: Literal["distribution", "map"] | None = None,
    feature_cols: Names | None = None,
    method: Literal["auto", "features", "tsne", "famd"] = "auto",
    max_points: int = 2000,
    **options: Unpack[MapOptions],
) -> p9.ggplot:
    """Draw the distribution of difficulty in each class, or a map of the cases coloured by difficulty.

    Of more than 50 classes, the ten hardest and the ten easiest on average get a row each, and the others share one.

    Parameters
    ----------
    data
        Cases with their difficulties, such as the frame from `case_difficulty`; or, for the distribution, a result.
    prediction_cols
        Not needed. With predictions, the model's errors are marked.
    difficulty_col
        By default, every column that is named after a method of `case_difficulty`, or ``difficulty``.
    kind
        By default a map if there are `feature_cols`, and otherwise the distribution.
    feature_cols
        What places a case on the map. By default, every column that has no other role.
    method
        ``"auto"`` takes two numeric features as they are, t-SNE for more of them, and otherwise factor analysis of
        mixed data (FAMD).
    max_points, random_state
        A map of more cases than this, at most 20,000, shows a random sample. The seed is for that and for t-SNE.

    Examples
    --------
    >>> import tidyeval_cd as te
    >>> data = te.datasets.participant_predictions()
    >>> plot = te.plot_difficulty(data, "diagnosis", "probability", by="model")
    """
    form = check_choice("kind", kind or ("distribution" if feature_cols is None else "map"), ["distribution", "map"])
    call = PlotCall(data, target_col, prediction_cols, type, options)
    if target_col is None and form == "map":
        raise InputError("A map needs the features, which a result lacks. Pass the raw data with target_col.")
    if target_col is not None and options["difficulty_col"] is None:
        options["difficulty_col"] = list(filter(names_difficulty, UserFrame(data).names))
    study = open_study(data, call.design(), Purpose("plot_difficulty", (), CLASSIFICATION, needs_predictions=False))
    if not all(part.cases.difficulty is not None for part in study.parts):
        raise InputError("Pass difficulty_col, or add one with case_difficulty. For a result, pass it to evaluate.")
    title = "Difficulty" if DIFFICULTY_MEASURE in study.keys else _title(study.parts[0].design.difficulty_col)
    if form == "distribution":
        return _draw(Layout.of(distribution_table(study), [], None), title)
    tidy, axes, caption = map_table(
        UserFrame(data),
        study,
        cases_table(study),
        feature_cols,
        check_choice("method", method, ["auto", "features", "tsne", "famd"]),
        check_integer("max_points", max_points, 5, 20_000),
        (options["random_state"] or 0) % 2**32,
    )
    return draw_map(Layout.of(tidy, [], None, max_columns=3), axes, title, caption)


def cases_table(study: Study) -> Tidy:
    """Each case's `Class`, `Difficulty` and `Weight`, whether it `Is Wrong`, and its row or ID as `_case`."""

    def table_of(part: Part) -> Table:
        cases = part.pooled()
        return {
            GROUP: cases.group_codes(),
            "Class": Coded(cases.target, distinct([label_text(label) for label in cases.classes])),
            "Difficulty": cases.difficulty,
            "Weight": (1.0 if cases.weight is None else cases.weight) / part.n_repeats[cases.group_codes()],
            "Is Wrong": cases.target != (cases.target if cases.predicted is None else cases.predicted),
            "_case": cases.identity if part.is_merged else cases.rows(),
        }

    table = study.tabulate(table_of)
    study.refuse_keys_named(table, "the plot's table")
    groups, group = UserFrame(study.library.frame(study.keys)) if study.keys else None, table.pop(GROUP)
    keys = {name: as_categories(groups.column(name, "by"))[group] for name in study.keys if groups}
    classes = pd.Categorical.from_codes(table["Class"].codes, table["Class"].levels)
    return Tidy(pd.DataFrame(keys | table | {"Class": classes}), list(keys))


def distribution_table(study: Study) -> Tidy:
    """For each class and each of 25 bins from `Start` to `End`: its `Share` of the class, and that of `Errors`.

    `Mean` is the class's mean difficulty.
    """
    tidy = cases_table(study)
    table, keys = tidy.table, [*tidy.keys, "Class"]
    if table["Class"].nunique() > MAX_LISTED_CLASSES:
        table = table.assign(Class=_hardest_and_easiest(table))
    weight = table["Weight"]
    sums = table[keys].assign(
        Start=np.minimum(np.floor(table["Difficulty"] * _BINS + 1e-9), _BINS - 1) / _BINS,
        Share=weight,
        Errors=weight * table["Is Wrong"],
        Mean=weight * table["Difficulty"],
    )
    sums = sums.groupby([*keys, "Start"], observed=True).sum().reset_index()
    totals = sums.groupby(keys, observed=True)[["Share", "Mean"]].transform("sum")
    sums[["Share", "Errors"]] = sums[["Share", "Errors"]].div(totals["Share"], axis=0)
    return tidy.with_table(sums.assign(End=sums["Start"] + 1 / _BINS, Mean=totals["Mean"] / totals["Share"]))


def _hardest_and_easiest(cases: pd.DataFrame) -> pd.Categorical:
    """Each case's class, from the hardest to the easiest, with those between the two ends as one."""
    sums = cases.assign(Total=cases["Weight"] * cases["Difficulty"]).groupby("Class", observed=True)
    ranked = list((sums["Total"].sum() / sums["Weight"].sum()).sort_values(ascending=False, kind="stable").index)
    ends = [*ranked[:_AT_EACH_END], *ranked[-_AT_EACH_END:]]
    codes = cases["Class"].cat.set_categories(ends).cat.codes
    names = distinct([*ends, f"{len(ranked) - len(ends):,} classes between"])
    rows = pd.Categorical.from_codes(codes.where(codes >= 0, len(ends)), names)
    return rows.reorder_categories([*names[:_AT_EACH_END], names[-1], *names[_AT_EACH_END:-1]])


def _title(column: Any) -> str:
    return "Difficulty" if str(column).casefold() == "difficulty" else shown(f"Difficulty ({column})", 18)


def _draw(layout: Layout, title: str) -> p9.ggplot:
    table = layout.table
    classes = table["Class"].cat.remove_unused_categories().cat
    labels, floor = all_shown(classes.categories, 30, 2), -classes.codes.astype(float)
    scale = 0.85 / table.groupby([PANEL, "Class"], observed=True)["Share"].transform("max")
    table = table.assign(_floor=floor, _errors=floor + table["Errors"] * scale, _top=floor + table["Share"] * scale)
    plot = p9.ggplot(table, p9.aes(xmin="Start", xmax="End"))
    has_errors = bool(table["Errors"].any())
    fills = {"Right": "#8FC1E3", "Wrong": style.COLORS[1]}
    plot += p9.geom_rect(p9.aes(ymin="_errors", ymax="_top", fill="_answer"), table.assign(_answer="Right"))
    if has_errors:
        plot += p9.geom_rect(p9.aes(ymin="_floor", ymax="_errors", fill="_answer"), table.assign(_answer="Wrong"))
    means = table.drop_duplicates([PANEL, "Class"])
    means = means.assign(_top=means["_floor"] + 0.85, _label=[f" {mean:.2f} " for mean in means["Mean"]])
    plot += p9.geom_segment(p9.aes(x="Mean", xend="Mean", y="_floor", yend="_top"), means, inherit_aes=False, size=0.5)
    beside = means.assign(_side=np.where(means["Mean"] > 0.8, "right", "left"))
    plot += p9.geom_text(
        p9.aes("Mean", "_top", label="_label", ha="_side"), beside, inherit_aes=False, size=7, va="top"
    )
    row_height = max(min(2.4 if layout.n_rows == 1 else 1.5, 0.9 * len(labels)) / len(labels), 0.34)
    width, height = layout.size({1: 4, 2: 3}.get(layout.n_columns, 2.1), row_height * len(labels))
    return (
        plot
        + p9.scale_fill_manual(values=fills, name="Prediction", guide="legend" if has_errors else None)
        + style.share_axis("x", limits=(0, 1 + 1e-9))
        + p9.scale_y_continuous(breaks=list(0.35 - np.arange(len(labels))), labels=labels, expand=(0, 0.12))
        + p9.labs(x=title.replace("\n", " "), y="Class", caption="Each class has its own scale. A line marks its mean.")
        + layout.facets()
        + style.paper_theme(
            width + text_size(labels)[0] + has_errors,
            height + 0.2,
            axis_text_y=p9.element_text(ma="right"),
            axis_ticks_major_y=p9.element_blank(),
            panel_grid_major_y=p9.element_blank(),
        )
    )
