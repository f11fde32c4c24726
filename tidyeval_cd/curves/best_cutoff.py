"""Choosing a cutoff."""

from collections import Counter
from collections.abc import Mapping
from typing import Any, Unpack

import numpy as np

from tidyeval_cd.arrays.compiled import Array
from tidyeval_cd.cases import Scale
from tidyeval_cd.checks import check_flag
from tidyeval_cd.curves.by_class import curves_frame, tabulate_classes
from tidyeval_cd.curves.cutoff_counts import CutoffCounts, count_measures, open_for_cutoffs
from tidyeval_cd.curves.cutoff_rule import CutoffRule
from tidyeval_cd.curves.cutoff_validation import ENDS, CutoffValidation
from tidyeval_cd.design.arguments import BestCutoffOptions, Name, PredictionCols
from tidyeval_cd.design.design import Design
from tidyeval_cd.design.signatures import takes_options
from tidyeval_cd.errors import InputError, InputWarning, option, warn
from tidyeval_cd.inputs.study import Part, refuse_metrics_named
from tidyeval_cd.metrics.declaration import Metric
from tidyeval_cd.names import TaskName
from tidyeval_cd.table import GROUP, Table
from tidyeval_cd.tallies.tallies import POSITIVE_CLASS, Tallies


@takes_options
def best_cutoff(
    data: Any,
    target_col: Name | None = None,
    prediction_cols: PredictionCols | None = None,
    type: TaskName | None = None,
    *,
    metric: str | Metric | None = None,
    costs: Mapping[str, float] | None = None,
    at_least: Mapping[Any, float] | None = None,
    at_most: Mapping[Any, float] | None = None,
    in_sample: bool = False,
    **options: Unpack[BestCutoffOptions],
) -> Any:
    """Find each group's best cutoff: by a metric or by costs, perhaps under constraints.

    The metrics are those to expect on new cases: the cutoff is chosen again on nine tenths of the cases and scored on
    the rest, in five rounds of ten folds. The predictions may be any scores that are higher for the positive class.

    Parameters
    ----------
    metric
        The count metric to make best, ``d_`` forms and your own included. By default Youden J; but Specificity if
        only missed positives are constrained, and Sensitivity if only false alarms are.
    costs
        In place of `metric`: what each of ``"FN"``, ``"FP"``, ``"TP"`` and ``"TN"`` costs, 0 if left out. The
        mean ``Cost`` of a case is made least.
    at_least, at_most
        Bounds that count metrics must meet, such as ``at_least={"Sensitivity": 0.9}``. They are met on these
        cases, so new cases may fall short.
    in_sample
        Give the metrics on the very cases that chose the cutoff, which flatter it, and no interval.

    Returns
    -------
    frame
        The group columns, ``Class`` if multinomial, ``Cutoff``, the metric made best, the other metrics, and the
        cutoff's bootstrap interval from ``Cutoff Lower`` to ``Cutoff Upper``. Other functions take it as `cutoff`.
        The cutoff is the lowest score that is called positive, or under `lower_is_positive` the highest. Among equally
        good ones, that with the higher Youden J wins, and then that which calls the fewest cases positive.

    Warns
    -----
    UndefinedMetricWarning
        If a group has no cutoff at which the metric is defined and the constraints are met. Its row is missing values.
    InputWarning
        If the scores seem to be lower for the positive class.

    Examples
    --------
    >>> import pandas as pd
    >>> import tidyeval_cd as te
    >>> data = pd.DataFrame({"y": [0, 0, 1, 1], "p": [0.1, 0.6, 0.4, 0.9]})
    >>> te.best_cutoff(data, "y", "p", at_least={"Sensitivity": 0.9}, metrics=["F1"], in_sample=True)
       Cutoff  Specificity  Sensitivity   F1
    0     0.4          0.5          1.0  0.8
    """
    if metric is not None and costs is not None:
        raise InputError("Pass either metric or costs, not both.")
    design = Design.of(target_col, prediction_cols, type, options)
    study = open_for_cutoffs(data, design, "best_cutoff", needs_units=not check_flag("in_sample", in_sample))
    rule = CutoffRule.of(study, metric, costs, at_least, at_most)
    measures = list(dict.fromkeys([*rule.measures, *count_measures(study, options["metrics"])]))
    for name, _ in (each for each in Counter(measure.name for measure in measures).items() if each[1] > 1):
        raise InputError(f"Two different metrics are named {name!r}. Rename one.")
    refuse_metrics_named(["Cutoff", "Class", *ENDS], measures)
    validation = CutoffValidation(rule, measures, options["level"], options["random_state"])
    backwards: list[int] = []

    def tabulate(tallies: Tallies, part: Part) -> Table:
        counts = CutoffCounts(tallies, part)
        points, cutoff = rule.choose(counts, tallies.cases.form == "scores")
        if in_sample:
            values = counts.metrics(measures, points)
        else:
            *scores, lower, upper = part.mean_of_repeats(
                validation.of_blocks(tallies, counts.curve, cutoff[part.group_of_block])
            )
            values = dict(zip((measure.name for measure in measures), scores, strict=True))
            values |= dict(zip(ENDS, (np.minimum(lower, cutoff), np.maximum(upper, cutoff)), strict=True))
        found = {name: np.where(np.isnan(cutoff), np.nan, each) for name, each in values.items()}
        if tallies.cases.scale is Scale.FLIPPED:
            cutoff = 0.0 - cutoff
            found |= {end: 0.0 - found[other] for end, other in zip(ENDS, ENDS[::-1], strict=True) if end in found}
        if not study.task.averages_classes:
            backwards.extend(part.groups[_runs_backwards(tallies, part)].tolist())
        return {GROUP: counts.group[points], "Cutoff": cutoff} | found

    table = tabulate_classes(study, tabulate, options["prevalence"], any(each.by_difficulty for each in measures))
    if backwards:
        where = study.describe_group(min(backwards))
        warn(
            f"The AUC is below 0.5{f' for {where}' * bool(where)}, so the scores may run the other way. Check "
            + option("positive")
            + ", and pass "
            + option("lower_is_positive", True)
            + " only if low scores mark that class.",
            InputWarning,
        )
    if np.isnan(table["Cutoff"]).any():
        reason = "No cutoff meets the constraints where Cutoff is missing." * bool(rule.bounds)
    else:
        reason = "" if in_sample else "Scoring a cutoff on other cases needs two of each class."
    return curves_frame(study, table, reason)


def _runs_backwards(tallies: Tallies, part: Part) -> Array:
    """Which groups rank clearly worse than chance. It takes more to doubt the direction of probabilities."""
    with np.errstate(all="ignore"):
        positives, negatives = tallies.sweep(POSITIVE_CLASS)[:2]
        error = np.sqrt((positives + negatives + 1) / (12 * positives * negatives))
        margin = error * (1.5 if tallies.cases.form == "scores" else 3)
        return part.mean_of_repeats(tallies.areas().auc + margin) < 0.5
