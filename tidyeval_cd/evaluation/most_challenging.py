"""The observations that a model does worst on."""

from typing import Any, Unpack

from tidyeval_cd.design.arguments import ChallengingOptions, Name, PredictionCols
from tidyeval_cd.design.design import Design
from tidyeval_cd.design.signatures import takes_options
from tidyeval_cd.errors import InputError
from tidyeval_cd.evaluation.observations import Rule, score_observations, worst_table
from tidyeval_cd.frames.lazy import engine_of
from tidyeval_cd.inputs.purpose import Purpose
from tidyeval_cd.inputs.selection import plain_name
from tidyeval_cd.names import TaskName
from tidyeval_cd.results.opening import open_study
from tidyeval_cd.tasks.choosing import CLASSIFICATION, REGRESSION

# The metrics that only one kind of problem has, and that so settle its type.
_TASKS_WITH = {"rmse": REGRESSION, "accuracy": CLASSIFICATION, "crossentropy": CLASSIFICATION}


@takes_options
def most_challenging(
    data: Any,
    target_col: Name | None = None,
    prediction_cols: PredictionCols | None = None,
    type: TaskName | None = None,
    *,
    metric: str | None = None,
    **options: Unpack[ChallengingOptions],
) -> Any:
    """List the observations that are predicted worst, in each group.

    An observation is scored over all its rows, in every repeat. If no column names it, it is a row, named by its
    position. The data may be a lazy frame.

    Parameters
    ----------
    metric
        ``"RMSE"`` (the default) or ``"MAE"`` for regression. For classification ``"Accuracy"``; with
        probabilities also ``"MAE"`` (the default: 1 minus the probability of the true class) and
        ``"Cross Entropy"``; and with `difficulty_col`, ``"Penalty"``: the mean of (1 - d) ** power over wrong
        answers and 0 over right ones, which is highest for easy cases that are missed. For grades the
        default is ``"Steps"``, the distance from the true to the predicted one.

    Returns
    -------
    frame
        The group columns, the observation, its ``Target``, its ``Predicted Class`` or ``Prediction``, its metrics and
        the group's ``Limit``, worst first in each group. Over several rows, values are means and the predicted class
        is the commonest; a true class that changes is missing.

    Examples
    --------
    >>> import pandas as pd
    >>> import tidyeval_cd as te
    >>> data = pd.DataFrame({"id": [*"aabbcc"], "y": [1.0, 1, 2, 2, 3, 3], "p": [1.0, 1, 5, 5, 4, 2]})
    >>> te.most_challenging(data, "y", "p", "gaussian", obs_id_col="id", threshold=0.5)
      id  Target  Prediction  MAE  RMSE  Limit
    0  b     2.0         5.0  3.0   3.0    1.0
    1  c     3.0         3.0  1.0   1.0    1.0
    """
    design = Design.of(target_col, prediction_cols, type, options)
    rule = Rule.of(options["threshold"], options["threshold_is"], metric)
    tasks = _TASKS_WITH.get(plain_name(str(metric))) if type is None and target_col is not None else None
    purpose = Purpose("most_challenging", (), tasks or Purpose.tasks, names_cases=True)
    if engine_of(data):
        # Imported late, since it loads polars.
        from tidyeval_cd.evaluation.challenging_lazily import most_challenging_lazily

        return most_challenging_lazily(data, design, purpose, rule)
    study = open_study(data, design, purpose)
    if study.form == "scores":
        raise InputError("Raw scores only rank the cases, so no single case is right or wrong. Pass probabilities.")
    observations = [score_observations(study.task, part) for part in study.parts]
    rule, by_part = rule.settled(observations), iter(observations)
    return study.frame(
        study.tabulate(lambda part: worst_table(next(by_part), part.cases.classes, part.groups.size, rule))
    )
