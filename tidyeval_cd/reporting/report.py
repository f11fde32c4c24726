"""One page that can be passed around."""

import os
import warnings
from dataclasses import replace
from datetime import date
from importlib.metadata import version
from pathlib import Path
from typing import Any, Unpack

from tidyeval_cd.cases import Task
from tidyeval_cd.errors import InputTypeError, UndefinedMetricWarning
from tidyeval_cd.files.destination import atomic_write, check_destination
from tidyeval_cd.inference.settings import Settings
from tidyeval_cd.inputs.request import Name, Options, PredictionCols
from tidyeval_cd.metrics.undefined import callers_level
from tidyeval_cd.options import check_integer
from tidyeval_cd.reporting.challenging import challenging
from tidyeval_cd.reporting.comparison import comparison
from tidyeval_cd.reporting.facts import facts
from tidyeval_cd.reporting.figures import figures
from tidyeval_cd.reporting.imbalance import imbalance
from tidyeval_cd.reporting.page import Note, Section, noted, render
from tidyeval_cd.reporting.scores import Scores
from tidyeval_cd.reporting.subject import Subject

# The fewer resamples settle an interval's width to about 5%, which on so many cases hardly shows in its decimals.
_RESAMPLES, _FEW_RESAMPLES, _MANY_UNITS = 2000, 200, 50_000


def report(
    data: Any,
    target_col: Name,
    prediction_cols: PredictionCols | None = None,
    type: Task | None = None,
    *,
    path: str | os.PathLike[str],
    title: str = "Model evaluation",
    model_col: Name | None = None,
    case_col: Name | None = None,
    reference: Any = None,
    level: float = 0.95,
    n_boot: int | None = None,
    random_state: int | None = 0,
    n_challenging: int = 5,
    **options: Unpack[Options],
) -> Path:
    """Write one self-contained HTML page of metrics, intervals, baselines, comparisons and plots.

    The page has no script and fetches nothing. A part that cannot be made says why.

    Parameters
    ----------
    data, target_col, prediction_cols, type, **options
        As for `evaluate`.
    path
        The ``.html`` file to write. One that exists is replaced only once the new page is whole.
    title
        The heading of the page.
    model_col
        The column that holds each row's model. By default, the group column with a name such as ``model`` or
        ``classifier``.
    case_col, reference
        As for `compare_models`. Models in long form are compared if `case_col` or ``id_col`` pairs their rows.
    level, random_state
        As for `confidence_intervals`.
    n_boot
        The number of bootstrap resamples: by default 2,000, or 200 if every group has over 50,000 cases or clusters.
    n_challenging
        How many of each group's worst cases to list, up to 100. With 0, the page lists none.

    Returns
    -------
    Path
        The file that was written.

    Raises
    ------
    TidyEvalError
        If `evaluate` would refuse the input, the path cannot be written, or there are over 1,000 groups.

    Warns
    -----
    UndefinedMetricWarning
        Once, if any value on the page is undefined. The page says so too.

    Examples
    --------
    >>> import tempfile
    >>> import tidyeval_cd as te
    >>> musicians = te.datasets.predicted_musicians()
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = f"{folder}/musicians.html"
    ...     te.report(musicians, "Target", "Predicted Class", by="Classifier", case_col="ID", path=path).name
    'musicians.html'
    """
    target = check_destination(path, suffixes=[".html", ".htm"])
    if not isinstance(title, str):
        raise InputTypeError(f"title must be text, but is {title!r}.")
    n_challenging = check_integer("n_challenging", n_challenging, 0, 100)
    settings = Settings.of(level, "auto", _RESAMPLES if n_boot is None else n_boot, random_state, None)
    roles = {"model_col": model_col, "case_col": case_col, "reference": reference}
    subject = Subject.of(data, target_col, prediction_cols, type, {**options}, settings, **roles)
    if n_boot is None and subject.fewest_units > _MANY_UNITS:
        subject = replace(subject, settings=replace(settings, n_boot=_FEW_RESAMPLES))
    scores = Scores.of(subject)
    sections = [
        Section("What was evaluated", [*facts(subject)]),
        Section("Metrics", [*imbalance(subject), *scores.blocks()]),
        Section("Model comparison", noted(lambda: comparison(subject))),
        Section("Plots", [*figures(subject, scores)]),
        Section("Most challenging cases", [*challenging(subject, n_challenging)]),
        Section("Definitions and methods", [*scores.definitions()]),
    ]
    page = render(title=title, sections=sections, date=date.today(), version=version("tidyeval_cd"))
    with atomic_write(target) as file:
        file.write(page)
    notes = (block for section in sections for block in section.blocks if isinstance(block, Note))
    if undefined := dict.fromkeys(note.text for note in notes if note.is_undefined):
        warnings.warn(" ".join(undefined), UndefinedMetricWarning, stacklevel=callers_level())
    return target
