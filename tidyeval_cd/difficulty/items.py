"""`item_difficulty`: how hard each case is, from the answers of many models."""

from typing import Any, Unpack

import numpy as np

from tidyeval_cd.arrays.codes import encode
from tidyeval_cd.arrays.compiled import Array
from tidyeval_cd.arrays.sorting import group_bounds, group_order
from tidyeval_cd.checks import check_choice, check_integer
from tidyeval_cd.design.arguments import ItemOptions, Name, PredictionCols
from tidyeval_cd.design.design import Design
from tidyeval_cd.design.signatures import takes_options
from tidyeval_cd.difficulty.answers import AnswerSheet, read_answers
from tidyeval_cd.difficulty.columns import require_free, with_columns
from tidyeval_cd.difficulty.misses import degree_of_miss, spread_of
from tidyeval_cd.difficulty.responses import Responses
from tidyeval_cd.errors import InputError, choice, option
from tidyeval_cd.names import ITEM_COLUMNS, TaskName

FEWEST_MODELS, FEWEST_FOR_SLOPES = 3, 10
# Fewer cases tell too little of the models' abilities, and of how much cases differ.
FEWEST_CASES_FOR_IRT = 5
_COLUMNS = {"share": list(ITEM_COLUMNS[:1]), "irt": list(ITEM_COLUMNS)}


@takes_options
def item_difficulty(
    data: Any,
    target_col: Name | None = None,
    prediction_cols: PredictionCols | None = None,
    type: TaskName | None = None,
    *,
    model_col: Name | None = None,
    method: str = "irt",
    parameters: int | None = None,
    **options: Unpack[ItemOptions],
) -> Any:
    """Estimate how hard each case is from the answers of several models, with no features and no training.

    A difficulty lies from 0 to 1 and is the same in all rows of a case, so `evaluate` takes it as ``difficulty_col``.
    Each group is rated by itself.

    Parameters
    ----------
    model_col
        In long form, the column that holds each row's model. By default the one named ``Model`` or ``model``.
    method
        - ``"irt"``: the chance that one of these models misses the case. Item response theory allows for the ability
          of the models that answered it, and the luck of single answers is taken out. So the Easy and Hard forms
          may judge the very models that it comes from.
        - ``"share"``: the plain share of the models that missed it, among those that answered it. A model's own
          errors then make its cases look hard, so use it to describe cases or to judge other models.
    parameters
        For IRT: 1 gives all cases one discrimination, and 2 gives each its own. By default 2 if the typical case
        was answered by at least 10 models.

    Returns
    -------
    frame
        `data` in its own library and order, plus ``difficulty`` and, under IRT, ``discrimination``: the rise in the
        log odds of a right answer for one standard deviation of ability. For a result, its Predictions tables are
        stacked and get those columns. They are missing for a case whose rows were all left out.

    Raises
    ------
    InputError
        If fewer than 3 models answered the typical case or, for a share, any case; or if the models fall into sets
        that have no case in common.

    Examples
    --------
    >>> import pandas as pd
    >>> import tidyeval_cd as te
    >>> data = pd.DataFrame({"y": [1, 0, 1], "a": [1, 0, 0], "b": [1, 1, 0], "c": [1, 0, 0], "d": [1, 0, 1]})
    >>> te.item_difficulty(data, "y", model_cols=["a", "b", "c", "d"], method="share")
       y  a  b  c  d  difficulty
    0  1  1  1  1  1        0.00
    1  0  0  1  0  0        0.25
    2  1  0  0  0  1        0.75
    """
    method = check_choice("method", method, list(_COLUMNS))
    if parameters is not None:
        parameters = check_integer("parameters", parameters, 1, 2)
        if method != "irt":
            raise InputError(option("parameters") + " is an option of " + choice("method", "irt") + ". Leave it out.")
    sheet = read_answers(data, Design.of(target_col, prediction_cols, type, options).changed(model_col=model_col))
    require_free(sheet.source, _COLUMNS[method])

    groups, case_of_row = sheet.groups, sheet.case_of_row
    rated = np.full((len(_COLUMNS[method]), case_of_row.max() + 1), np.nan)
    group = groups.codes[sheet.row] if groups.codes.size else groups.codes
    bounds = group_bounds(group, groups.n_groups, sheet.row.size)
    for number, answers in enumerate(np.split(group_order(group, bounds), bounds[1:-1])):
        if not answers.size:
            continue
        case = case_of_row[sheet.row[answers]]
        own = encode(case, int(case.min()), int(case.max()))
        responses = Responses.of(own.codes, sheet.model[answers], _marks_of(sheet, answers))
        if problem := _problem_with(responses, method, parameters):
            raise InputError(_name_group(sheet, number) + problem)
        has_slopes = parameters != 1 and bool(np.median(responses.counts) >= FEWEST_FOR_SLOPES)
        rated[:, case[own.examples]] = responses.by_irt(has_slopes) if method == "irt" else responses.by_share()
    return with_columns(sheet.source, dict(zip(_COLUMNS[method], rated[:, case_of_row], strict=True)))


def _marks_of(sheet: AnswerSheet, answers: Array) -> Array:
    if sheet.targets is None:
        return sheet.score[answers]
    return 1 - degree_of_miss(sheet.score[answers] / spread_of(sheet.targets[answers]))


def _problem_with(responses: Responses, method: str, parameters: int | None) -> str | None:
    typical, too_few = np.median(responses.counts), np.count_nonzero(responses.counts < FEWEST_MODELS)
    if responses.n_models < FEWEST_MODELS:
        return (
            f"At least {FEWEST_MODELS} models are needed to judge cases by, but the data has {responses.n_models}. "
            "Add models, or estimate difficulty from features with case_difficulty."
        )
    if typical < FEWEST_MODELS:
        return (
            f"At least {FEWEST_MODELS} models are needed to judge a case by, but {too_few:,} of the "
            f"{responses.counts.size:,} cases were answered by fewer. Add answers, and check that a case has the same "
            "name under every model."
        )
    if method == "share" and too_few:
        return (
            f"A share needs at least {FEWEST_MODELS} models for each case, but {too_few:,} of the "
            f"{responses.counts.size:,} cases were answered by fewer. Leave those out, or pass "
            + choice("method", "irt")
            + "."
        )
    if method == "share":
        return None
    if parameters == 2 and typical < FEWEST_FOR_SLOPES:
        return (
            f"A discrimination for each case needs at least {FEWEST_FOR_SLOPES} models, but the typical case was "
            f"answered by {typical:g}. Add models, or pass " + option("parameters", 1) + "."
        )
    if responses.counts.size < FEWEST_CASES_FOR_IRT:
        return (
            f"IRT needs at least {FEWEST_CASES_FOR_IRT} cases, but the data has {responses.counts.size}. Add cases, or "
            "pass " + choice("method", "share") + "."
        )
    if (islands := responses.count_islands()) > 1:
        return (
            f"The models fall into {islands:,} sets that have no case in common, so harder cases cannot be told from "
            "weaker models. Let the sets share some cases, or rate them apart with " + option("by") + "."
        )
    return None


def _name_group(sheet: AnswerSheet, group: int) -> str:
    library = sheet.source.library
    keys = ", ".join(f"{name}={library.values(key[[group]])[0]!r}" for name, key in sheet.groups.keys.items())
    return f"In the group {keys}: " if keys else ""
