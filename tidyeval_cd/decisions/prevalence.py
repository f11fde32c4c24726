"""Metrics restated for other prevalences."""

from typing import Any, Unpack

import numpy as np

from tidyeval_cd.cases import Task
from tidyeval_cd.decisions.sweeping import Numbers, check_numbers, read_call, tabulate_classes, to_frame
from tidyeval_cd.decisions.thresholds import refuse_metrics_named
from tidyeval_cd.evaluation.curves import GROUP
from tidyeval_cd.frames.source import as_names
from tidyeval_cd.inputs.request import Name, Options, PredictionCols
from tidyeval_cd.metrics.declaration import Over
from tidyeval_cd.metrics.measures import compute_measures
from tidyeval_cd.metrics.selection import Selection
from tidyeval_cd.table import Table
from tidyeval_cd.tallies import Tallies


def at_prevalence(
    data: Any,
    target_col: Name,
    prediction_cols: PredictionCols | None = None,
    type: Task | None = None,
    *,
    prevalence: Numbers = (0.001, 0.01, 0.1, 0.5),
    **options: Unpack[Options],
) -> Any:
    """Restate the metrics for the prevalences expected in use.

    The two classes are reweighted to each prevalence. That assumes that only their sizes change, not how their
    cases are scored: Sensitivity, Specificity and AUC stay as they are.

    Parameters
    ----------
    data, target_col, prediction_cols, type, **options
        As in `evaluate`. `metrics` takes the binomial metrics, also for each class of a multinomial problem.
    prevalence
        One or several shares of positive cases, above 0 and below 1.

    Returns
    -------
    frame
        The group columns, ``Class`` if multinomial, ``Prevalence`` (rising) and the metrics. Counts are those
        expected in a sample as large as the group.

    Examples
    --------
    >>> import pandas as pd
    >>> import tidyeval_cd as te
    >>> data = pd.DataFrame({"y": [0, 0, 1, 1], "p": [0.1, 0.6, 0.7, 0.9]})
    >>> te.at_prevalence(data, "y", "p", prevalence=[0.01, 0.5], metrics=["ppv", "AUC"]).round(2)
       Prevalence  Pos Pred Value  AUC
    0        0.01            0.02  1.0
    1        0.50            0.67  1.0
    """
    shares = check_numbers("prevalence", prevalence, 0, 1, inclusive=False)
    selection = Selection.of(options.get("metrics"))
    has_difficulty = bool(as_names("difficulty_col", options.get("difficulty_col")))
    study = read_call(
        "at_prevalence", _needs(selection, has_difficulty), data, target_col, prediction_cols, type, options
    )
    measures = selection.resolve("binomial", study.parts[0].form, has_difficulty)
    refuse_metrics_named(["Class"], [measure.name for measure in measures])
    # AUC's interval rests on the cases that were observed, whatever weight they are given.
    intervals = [measure for measure in measures if measure.metric.over == "interval"]
    restated = [measure for measure in measures if measure not in intervals]
    observed: dict[int, tuple[Any, dict[str, Any]]] = {}

    def tabulate(tallies: Tallies) -> Table:
        cases = tallies.cases
        if id(cases) not in observed:
            observed[id(cases)] = cases, compute_measures(intervals, Tallies(cases))
        values = observed[id(cases)][1] | compute_measures(restated, tallies)
        has_both = tallies.grouping.n > 0
        return {
            GROUP: np.arange(cases.n_groups),
            **{measure.name: np.where(has_both, values[measure.name], np.nan) for measure in measures},
        }

    return to_frame(study, tabulate_classes(study.cases, tabulate, shares))


def _needs(selection: Selection, has_difficulty: bool) -> list[Over]:
    wanted = selection.wanted("binomial", has_difficulty)
    if wanted and all(measure.is_served_by("scores") for measure in wanted):
        return ["ranking"]
    wants_scores = any(on and not each.is_served_by("classes") for each, on in selection.named("binomial").items())
    return ["counts", "ranking"] if wants_scores else ["counts"]
