"""The plots that suit the predictions, as images."""

import base64
import io
import threading
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import matplotlib.style
import numpy as np
import plotnine as p9

from tidyeval_cd.inputs.selection import as_switches
from tidyeval_cd.plots.calibration import plot_calibration
from tidyeval_cd.plots.confusion import plot_confusion_matrix
from tidyeval_cd.plots.confusion_table import FEW_CLASSES
from tidyeval_cd.plots.curves import plot_pr, plot_roc
from tidyeval_cd.plots.density import plot_metric_density
from tidyeval_cd.plots.difficulty import MAX_LISTED_CLASSES, plot_difficulty
from tidyeval_cd.plots.difficulty_curve import plot_difficulty_curve
from tidyeval_cd.plots.metrics import plot_metrics
from tidyeval_cd.plots.residuals import plot_residuals
from tidyeval_cd.plots.thresholds import plot_decision_curve
from tidyeval_cd.reporting.page import Block, Figure, Note, Used, noted
from tidyeval_cd.reporting.scores import MetricsSection
from tidyeval_cd.reporting.subject import Subject
from tidyeval_cd.reporting.wording import joined

# What can still be read at the width of a page.
_MOST_PANELS, _MOST_ROWS, _MOST_LINES, _MOST_METRICS, _MOST_CLASSES = 12, 30, 60, 8, 48
# A choice of fewer classes than this says too little.
_FEWEST_CLASSES = 6
# Text stays text, and the same report gives the same bytes.
_SVG: dict[Any, Any] = {"svg.fonttype": "none", "svg.hashsalt": "tidyeval_cd", "svg.image_inline": True}
# Verdana is as wide as DejaVu Sans, for which the figure was laid out.
_FONTS = b'<style>text{font-family:"DejaVu Sans",Verdana,sans-serif!important}</style></svg>'
# matplotlib's settings and Python's warning filters belong to the whole process, and drawing changes both.
_drawing = threading.Lock()


@dataclass(frozen=True)
class _Plan:
    title: str
    caption: str
    plot: Callable[[], p9.ggplot]
    fits: bool
    # Whether it has a mark for each case.
    shows_cases: bool = False


def figures(subject: Subject, scores: MetricsSection) -> Iterator[Block]:
    plans = list(_plans(subject, scores))
    for plan in (plan for plan in plans if plan.fits):
        yield from _drawn(plan)
    if crowded := [plan.title for plan in plans if not plan.fits]:
        yield Note(f"Not drawn, as too many groups or classes would crowd the page: {'; '.join(crowded)}.")
    absent = {
        "classes": "ROC, precision-recall and calibration curves need probabilities, and these are predicted classes.",
        "votes": "A calibration curve needs probabilities, and these are votes.",
        "scores": "Plots of errors and of calibration need probabilities, and these are raw scores.",
    }
    if subject.study.form in absent:
        yield Note(absent[subject.study.form])


def drawn(title: str, caption: str, plot: Callable[[], p9.ggplot]) -> list[Block]:
    """A figure for another section."""
    return _drawn(_Plan(title, caption, plot, fits=True))


def _drawn(plan: _Plan) -> list[Block]:
    with _drawing:
        return [*noted(partial(_draw, plan), f"{plan.title}: not drawn."), Used([plan.title])]


def _plans(subject: Subject, scores: MetricsSection) -> Iterator[_Plan]:
    study, plain, n_groups, n_classes = (
        subject.study,
        subject.without_difficulty,
        subject.n_groups,
        len(subject.classes),
    )
    names = [each.name for each in subject.foremost(_MOST_METRICS) if each in scores.measures]
    plot = partial(plot_metrics, study.frame(scores.intervals), metrics=names, baseline=scores.random_baseline())
    yield _Plan("Main metrics", f"Estimates and intervals of {joined(names)}.", plot, study.n_groups <= _MOST_ROWS)
    if study.n_groups > _MOST_ROWS:
        first = subject.foremost(1)
        plot = partial(
            plot_metric_density,
            study if first[0].needs_difficulty else plain,
            metrics=as_switches(first),
            baseline=False,
        )
        yield _Plan("Spread over the groups", f"The distribution of the groups' {first[0].name}.", plot, True)

    has_room, class_room = n_groups <= _MOST_PANELS, _MOST_CLASSES // n_groups
    n_shown = (
        n_classes if n_classes <= class_room else min(max(class_room - 1, _FEWEST_CLASSES), FEW_CLASSES, n_classes)
    )
    plans = _curves(subject) | {
        "predictions": _Plan(
            "Outcome against prediction", "Perfect predictions would lie on the diagonal.",
            partial(plot_residuals, plain, kind="predictions"), has_room, shows_cases=True,
        ),
        "residuals": _Plan(
            "Residuals", "A trend away from zero shows where the predictions are too high or too low.",
            partial(plot_residuals, plain), has_room, shows_cases=True,
        ),
        "confusion": _Plan(
            "Confusion matrix", "Columns are the true classes, and rows the predicted ones.",
            partial(plot_confusion_matrix, plain, max_classes=max(n_shown, 2)), has_room and n_shown <= class_room,
        ),
        "difficulty": _Plan(
            "Difficulty by class", "How hard the cases are, and which of them were missed.",
            partial(plot_difficulty, study),
            study.n_groups <= _MOST_PANELS and not _MOST_PANELS < n_classes <= MAX_LISTED_CLASSES,
        ),
    }  # fmt: skip
    yield from (plans[name] for name in study.task.figures(study.form) if name != "difficulty" or study.has_difficulty)
    if study.has_difficulty:
        plot = partial(plot_difficulty_curve, study, level=subject.settings.level, n_boot=subject.settings.n_boot)
        caption = "The cases are in bands of difficulty, and a point's area is its band's size."
        yield _Plan("From easy to hard cases", caption, plot, study.n_groups <= _MOST_PANELS)


def _curves(subject: Subject) -> dict[str, _Plan]:
    plain, n_classes, has_classes = (
        subject.without_difficulty,
        len(subject.classes),
        subject.study.task.averages_classes,
    )
    shared: dict[str, Any] = {}
    # Models are lines, and the other groups panels. Too many of those become lines too, in one panel.
    n_panels = subject.n_groups // max(len(subject.models), 1)
    if has_classes:
        shared, fits = (
            {"by_class": max(n_classes, n_panels * n_classes // 2) <= _MOST_PANELS},
            subject.n_groups <= _MOST_PANELS,
        )
        remark = " Each class stands against the rest."
    else:
        shared, fits = {"facet": []} if n_panels > _MOST_PANELS else {}, subject.n_groups <= _MOST_LINES
        remark = " Each line is a group." if shared or len(subject.models) > _MOST_PANELS else ""
    on_calibration = (
        remark if shared.get("by_class", True) else " These are the probabilities of the predicted classes."
    )
    settings = subject.settings
    banded: dict[str, Any] = shared | {
        "level": settings.level,
        "n_boot": settings.n_boot,
        "random_state": settings.seed,
    }
    cases = plain.parts[0].cases
    n_bins = int(np.clip(np.sqrt(len(cases) / cases.n_groups / 2), 3, 10))
    return {
        "roc": _Plan(
            "ROC curve", f"Sensitivity against false alarms, at every cutoff.{remark}",
            partial(plot_roc, plain, **banded), fits,
        ),
        "pr": _Plan(
            "Precision and recall", f"The share of positive calls that are right, against sensitivity.{remark}",
            partial(plot_pr, plain, **banded), fits,
        ),
        "decision": _Plan(
            "Decision curve", "The net benefit of acting on the predictions, beside acting on all cases and on none.",
            partial(plot_decision_curve, plain, **banded), fits,
        ),
        "calibration": _Plan(
            "Calibration", f"Probabilities that can be taken at face value lie on the diagonal.{on_calibration}",
            partial(plot_calibration, plain, level=subject.settings.level, n_bins=n_bins, **shared), fits,
        ),
    }  # fmt: skip


def _draw(plan: _Plan) -> Iterator[Block]:
    plot = plan.plot()
    if plan.shows_cases:
        # As pixels, since vector marks would hold each case's exact values, in the order of the rows.
        for layer in plot.layers:
            layer.raster = True
    yield Figure(plan.title, plan.caption, _as_svg(plot), plot.theme.getp("figure_size")[0])


def _as_svg(plot: p9.ggplot) -> str:
    file = io.BytesIO()
    with matplotlib.style.context(["default", _SVG]), warnings.catch_warnings():
        # The browser sets the text, and has fonts for scripts that matplotlib lacks.
        warnings.filterwarnings("ignore", r"Glyph \d+ .*missing from|Matplotlib currently does not support")
        plot.save(file, format="svg", dpi=200, verbose=False, metadata={"Date": None, "Creator": None})
    return base64.b64encode(file.getvalue().rstrip().removesuffix(b"</svg>") + _FONTS).decode()
