"""The plots that suit the predictions, as images."""

import base64
import io
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import matplotlib
import plotnine as p9

from tidyeval_cd.plots.calibration import plot_calibration
from tidyeval_cd.plots.confusion import plot_confusion_matrix
from tidyeval_cd.plots.curves import plot_pr, plot_roc
from tidyeval_cd.plots.difficulty import plot_difficulty
from tidyeval_cd.plots.metrics import plot_metrics
from tidyeval_cd.plots.residuals import plot_residuals
from tidyeval_cd.reporting.page import Block, Figure, Note, noted
from tidyeval_cd.reporting.scores import Scores
from tidyeval_cd.reporting.subject import Subject
from tidyeval_cd.reporting.wording import joined

# What can still be read at the width of a page.
_MOST_PANELS, _MOST_ROWS, _MOST_METRICS = 12, 30, 8
# Text stays text, and the same report gives the same bytes.
_SVG = {"svg.fonttype": "none", "svg.hashsalt": "tidyeval_cd", "svg.image_inline": True}
# Verdana is as wide as DejaVu Sans, for which the figure was laid out.
_FONTS = b'<style>text{font-family:"DejaVu Sans",Verdana,sans-serif!important}</style></svg>'


@dataclass(frozen=True)
class _Plan:
    title: str
    caption: str
    plot: Callable[[], p9.ggplot]
    fits: bool
    # Whether it has a mark for each case.
    shows_cases: bool = False


def figures(subject: Subject, scores: Scores) -> Iterator[Block]:
    plans = list(_plans(subject, scores))
    for plan in (plan for plan in plans if plan.fits):
        yield from noted(partial(_draw, plan), f"{plan.title}: not drawn.")
    if crowded := [plan.title for plan in plans if not plan.fits]:
        yield Note(f"Not drawn, as too many groups or classes would crowd the page: {'; '.join(crowded)}.")
    absent = {
        "classes": "ROC, precision-recall and calibration curves need probabilities, and these are predicted classes.",
        "votes": "A calibration curve needs probabilities, and these are votes.",
        "scores": "Confusion matrices and calibration curves need probabilities, and these are raw scores.",
    }
    if subject.cases.form in absent:
        yield Note(absent[subject.cases.form])


def _plans(subject: Subject, scores: Scores) -> Iterator[_Plan]:
    cases, n_groups = subject.cases, subject.n_groups
    has_room = n_groups <= _MOST_PANELS

    def of(function: Callable[..., p9.ggplot], **changes: object) -> Callable[[], p9.ggplot]:
        return partial(subject.call, function, **{"metrics": None, "difficulty_col": None, **changes})

    names = [each.name for each in subject.foremost(_MOST_METRICS) if each in scores.measures]
    yield _Plan(
        "Main metrics",
        f"Estimates and intervals of {joined(names)}.",
        partial(plot_metrics, scores.intervals, metrics=names, baseline=scores.baseline if cases.classes else None),
        n_groups * subject.n_panels <= _MOST_ROWS and (subject.n_panels == 1 or n_groups <= _MOST_PANELS),
    )
    if cases.task == "gaussian":
        for title, kind, caption in [
            ("Outcome against prediction", "predictions", "Perfect predictions would lie on the diagonal."),
            ("Residuals", "residuals", "A trend away from zero shows where the predictions are too high or too low."),
        ]:
            yield _Plan(title, caption, of(plot_residuals, kind=kind), has_room, shows_cases=True)
        return
    if cases.form != "scores":
        caption = "Columns are the true classes, and rows the predicted ones."
        yield _Plan(
            "Confusion matrix", caption, of(plot_confusion_matrix), has_room and n_groups * len(cases.classes) <= 48
        )
    # Two classes share a panel for each model, or one for all models, however many groups there are.
    is_binomial = cases.task == "binomial"
    n_panels = n_groups // max(len(subject.models), 1) if is_binomial else min(n_groups, len(cases.classes))
    curves = {"facet": []} if is_binomial and n_panels > _MOST_PANELS else {}
    each = "" if is_binomial else ", for each class against the rest"
    each += ". Each line is a group" * bool(curves)
    fits = is_binomial or (has_room and len(cases.classes) <= _MOST_PANELS)
    if cases.form != "classes":
        # These name the one kind of metric that raw scores have.
        ranks = {**curves, "metrics": ["AUC"] if cases.form == "scores" else None}
        yield _Plan(
            "ROC curve", f"Sensitivity against false alarms at every cutoff{each}.", of(plot_roc, **ranks), fits
        )
        caption = f"The share of positive calls that are right, against sensitivity{each}."
        yield _Plan("Precision and recall", caption, of(plot_pr, **ranks), fits)
    if cases.form == "probabilities":
        caption = f"Probabilities that can be taken at face value lie on the diagonal{each}."
        cluster = {} if subject.study.request.case_col is None else {"intervals": False}
        plot = of(plot_calibration, level=subject.settings.level, **curves, **cluster)
        yield _Plan("Calibration", caption, plot, fits)
    if subject.difficulty_cols and cases.form != "scores":
        plot = of(plot_difficulty, difficulty_col=subject.difficulty_cols)
        fits = n_groups * subject.n_panels <= _MOST_PANELS and len(cases.classes) <= _MOST_PANELS
        yield _Plan("Difficulty by class", "How hard the cases are, and which of them were missed.", plot, fits)


def _draw(plan: _Plan) -> Iterator[Block]:
    plot = plan.plot()
    if plan.shows_cases:
        # As pixels, since vector marks would hold each case's exact values, in the order of the rows.
        for layer in plot.layers:
            layer.raster = True
    yield Figure(plan.title, plan.caption, _as_svg(plot), plot.theme.getp("figure_size")[0])


def _as_svg(plot: p9.ggplot) -> str:
    file = io.BytesIO()
    with matplotlib.rc_context(_SVG), warnings.catch_warnings():
        # The browser sets the text, and has fonts for scripts that matplotlib lacks.
        warnings.filterwarnings("ignore", r"Glyph \d+ .*missing from|Matplotlib currently does not support")
        plot.save(file, format="svg", dpi=200, verbose=False, metadata={"Date": None, "Creator": None})
    return base64.b64encode(file.getvalue().rstrip().removesuffix(b"</svg>") + _FONTS).decode()
