"""Case difficulty: its distribution by class, and a map of the cases."""

from typing import Any, Literal

import numpy as np
import pandas as pd
import plotnine as p9

from tidyeval_cd.cases import Task
from tidyeval_cd.decisions.targets import read_targets
from tidyeval_cd.difficulty.choices import METHODS
from tidyeval_cd.errors import InputError, LimitError, listing
from tidyeval_cd.frames.source import Source, as_names
from tidyeval_cd.inputs.labels import label_text
from tidyeval_cd.inputs.request import Name, Names, PredictionCols, Request
from tidyeval_cd.inputs.study import DIFFICULTY_MEASURE, Study, prepare
from tidyeval_cd.options import check_choice, check_integer
from tidyeval_cd.plots import style
from tidyeval_cd.plots.difficulty_map import draw_map, map_table
from tidyeval_cd.plots.given import Given
from tidyeval_cd.plots.layout import PANEL, Layout, text_size
from tidyeval_cd.plots.text import all_shown, shown
from tidyeval_cd.plots.tidy import Tidy, as_categories, distinct

MAX_CLASSES = 50
_BINS = 25


def plot_difficulty(
    data: Any,
    target_col: Name,
    prediction_cols: PredictionCols | None = None,
    type: Task | None = None,
    *,
    difficulty_col: Names | None = None,
    kind: Literal["distribution", "map"] | None = None,
    feature_cols: Names | None = None,
    method: Literal["auto", "features", "tsne", "famd"] = "auto",
    max_points: int = 2000,
    random_state: int | None = 0,
    **options: Any,
) -> p9.ggplot:
    """Draw the distribution of difficulty in each class, or a map of the cases coloured by difficulty.

    Parameters
    ----------
    data
        Cases with their difficulties, such as the frame from `case_difficulty`.
    target_col, prediction_cols, type, **options
        As in `evaluate`. Predictions are not needed; with them, the model's errors are marked.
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
    source = Source(data)
    if difficulty_col is None:
        difficulty_col = [name for name in source.names if str(name).casefold() in (*METHODS, "difficulty")]
    if not as_names("difficulty_col", difficulty_col):
        raise InputError(
            f"Pass difficulty_col, or add one with case_difficulty. The columns are {listing(source.names, 20)}."
        )
    study = read_cases(Given(data, target_col, prediction_cols, type, {**options, "difficulty_col": difficulty_col}))
    title = "Difficulty" if DIFFICULTY_MEASURE in study.keys else _title(as_names("difficulty_col", difficulty_col)[0])
    if form == "distribution":
        return _draw(Layout.of(distribution_table(study), [], None), title)
    tidy, axes, caption = map_table(
        source,
        study,
        cases_table(study),
        feature_cols,
        check_choice("method", method, ["auto", "features", "tsne", "famd"]),
        check_integer("max_points", max_points, 5, 20_000),
        None if random_state is None else check_integer("random_state", random_state, 0, 2**32 - 1),
    )
    return draw_map(Layout.of(tidy, [], None, max_columns=3), axes, title, caption)


def read_cases(given: Given) -> Study:
    assert given.target_col is not None
    if given.prediction_cols is None and given.options.get("model_cols") is None:
        # Read as multinomial, two classes need no positive one.
        options = {name: value for name, value in given.options.items() if name not in ("positive", "cutoff")}
        return read_targets(Source(given.data), given.target_col, "multinomial", options)
    return prepare(
        given.data, Request.of(given.target_col, given.prediction_cols, given.type, {**given.options, "metrics": []})
    )


def cases_table(study: Study) -> Tidy:
    """Each case's `Class`, `Difficulty` and `Weight`, and whether it `Is Wrong`."""
    cases = study.cases
    assert cases.difficulty is not None
    columns = {
        "Class": pd.Categorical.from_codes(cases.target, distinct([label_text(label) for label in cases.classes])),
        "Difficulty": cases.difficulty,
        "Weight": np.ones(len(cases)) if cases.weight is None else cases.weight,
        "Is Wrong": cases.predicted != cases.target,
    }
    study.refuse_keys_named(columns, "the plot's table")
    groups = Source(study.library.frame(study.keys)) if study.keys else None
    keys = {name: as_categories(groups.column(name, "by"))[cases.group_codes()] for name in study.keys if groups}
    return Tidy(pd.DataFrame(keys | columns), list(keys))


def distribution_table(study: Study) -> Tidy:
    """For each class and each of 25 bins from `Start` to `End`: its `Share` of the class, and that of `Errors`.

    `Mean` is the class's mean difficulty.
    """
    tidy = cases_table(study)
    table, keys = tidy.table, [*tidy.keys, "Class"]
    if table["Class"].nunique() > MAX_CLASSES:
        raise LimitError(f"The plot would have {table['Class'].nunique():,} classes, and the limit is {MAX_CLASSES}.")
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
