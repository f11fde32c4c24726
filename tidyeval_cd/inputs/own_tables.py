"""Predictions tables that come back as input. They show things that a caller can forget to say again."""

import re
from dataclasses import replace

import numpy as np

from tidyeval_cd.arrays.compiled import Array
from tidyeval_cd.cases import Cases
from tidyeval_cd.errors import InputError
from tidyeval_cd.frames.source import Source
from tidyeval_cd.inputs.labels import Labels
from tidyeval_cd.inputs.request import Request
from tidyeval_cd.inputs.roles import Roles, find_roles

CROSS_VALIDATED = ("Row", "Repeat", "Fold")
_OWN_COLUMNS = r"Target|Prediction(_.*)?|Predicted Class|Row|Repeat|Fold|Weight|Difficulty( Measure)?|Model"


def is_cross_validated(source: Source) -> bool:
    return set(CROSS_VALIDATED) <= set(source.names)


def as_in_the_run(source: Source, request: Request) -> Request:
    """A request for inference on out-of-fold predictions, with their weights, and their repeats as one case."""
    if not is_cross_validated(source):
        return request
    request = replace(request, keeps_calls=True)
    if request.weight_col is None and "Weight" in source.names:
        request = replace(request, weight_col="Weight")
    if request.id_col is not None or request.case_col is not None:
        return request
    roles = find_roles(source, request)
    named = {column.name for column in [*roles.by, *roles.needed()]}
    unknown = [name for name in source.names if name not in named and not re.fullmatch(_OWN_COLUMNS, str(name))]
    if unknown and request.cluster_col is None:
        raise InputError(
            f"These cross-validated predictions have the column {unknown[0]!r}. If it names participants, pass it as "
            'id_col or cluster_col, as in the run; if the rows are independent, pass case_col="Row".'
        )
    return replace(request, case_col="Row")


def repeats_as_clusters(source: Source, request: Request, positions: Array | None) -> Array | None:
    """The code of each row's case, if cross-validation predicted it several times and nothing else groups them."""
    if (request.id_col, request.cluster_col, request.case_col) != (None,) * 3 or not is_cross_validated(source):
        return None
    if source.column("Repeat", "data").codes.n_levels == 1:
        return None
    codes = source.column("Row", "data").codes.codes
    return codes if positions is None else codes[positions]


def check_against_calls(source: Source, request: Request, roles: Roles, rows: Cases) -> None:
    """Refuse to read `Prediction` in a way that the table's own `Predicted Class` contradicts."""
    model, positions = roles.models[0], roles.target.positions
    is_own = model.classes is None and [column.name for column in model.columns] == ["Prediction"]
    if not (is_own and "Predicted Class" in source.names and rows.task == "binomial" and rows.form == "probabilities"):
        return
    column = source.column("Predicted Class", "data")
    column = column if positions is None else column.take(positions)
    classes = Labels(rows.classes)
    known = [classes.find(label) for label in column.labels]
    if None in known:
        return
    called, scores = column.codes.recoded(np.array(known, np.int16)), rows.scores[0]
    if called[scores.argmin()] == rows.positive != called[scores.argmax()]:
        raise InputError(
            f"By 'Predicted Class', 'Prediction' is the probability of {rows.classes[1 - rows.positive]!r}. "
            f"Pass positive={rows.classes[1 - rows.positive]!r}, as in the call that made this table."
        )
    if request.keeps_calls and request.cutoff == 0.5 and (called != rows.predicted).any():
        raise InputError(
            "'Predicted Class' was not made with cutoff=0.5 and this positive class. Pass the run's cutoff and "
            "positive, or remove that column to score at 0.5."
        )
