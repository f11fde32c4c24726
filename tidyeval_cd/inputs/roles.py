"""The columns that a request names, and the rows of them that get scored."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from tidyeval_cd.arrays.compiled import Array
from tidyeval_cd.errors import InputError, InputTypeError
from tidyeval_cd.frames.column import Column
from tidyeval_cd.frames.source import Source, as_names
from tidyeval_cd.inputs.labels import sort_labels
from tidyeval_cd.inputs.request import Request


@dataclass(frozen=True)
class Model:
    """One model's prediction columns, and their classes if the user mapped them."""

    name: Any
    columns: list[Column]
    classes: list[Any] | None = None


@dataclass(frozen=True)
class Roles:
    """The columns of a call, by what they are for. `identity` is the ID or the case column."""

    by: list[Column]
    target: Column
    models: list[Model]
    difficulties: list[Column]
    identity: Column | None
    cluster: Column | None
    weight: Column | None

    def needed(self) -> list[Column]:
        """The columns in which no value may be missing."""
        optional = [column for column in (self.identity, self.cluster, self.weight) if column is not None]
        return [self.target, *self.predictions(), *self.difficulties, *optional]

    def predictions(self) -> list[Column]:
        return [column for model in self.models for column in model.columns]

    def map(self, change: Callable[[Column], Column]) -> "Roles":
        identity, cluster, weight = (
            None if c is None else change(c) for c in (self.identity, self.cluster, self.weight)
        )
        models = [Model(model.name, list(map(change, model.columns)), model.classes) for model in self.models]
        by, difficulties = list(map(change, self.by)), list(map(change, self.difficulties))
        return Roles(by, change(self.target), models, difficulties, identity, cluster, weight)


def find_roles(source: Source, request: Request) -> Roles:
    def optional(argument: str) -> Column | None:
        name = getattr(request, argument)
        return (
            None if name is None else source.column(name, request.case_argument if argument == "case_col" else argument)
        )

    difficulty_names = sort_labels(as_names("difficulty_col", request.difficulty_col))
    roles = Roles(
        by=source.group_columns(request.by),
        target=source.column(request.target_col, "target_col"),
        models=[_model(source, *spec) for spec in model_specs(request)],
        difficulties=[source.column(name, "difficulty_col") for name in difficulty_names],
        identity=optional("case_col" if request.id_col is None else "id_col"),
        cluster=optional("cluster_col"),
        weight=optional("weight_col"),
    )
    scored = [roles.target, *roles.predictions()]
    keys = [*roles.by, *([] if roles.identity is None else [roles.identity])]
    for first, others in [
        (roles.target, scored[1:]),
        *((key, scored + keys[i + 1 :]) for i, key in enumerate(keys)),
    ]:
        for other in others:
            if other.name == first.name:
                raise InputError(f"Column {first.name!r} cannot be both {first.argument} and {other.argument}.")
    return roles


def model_specs(request: Request) -> list[tuple[Any, Any, str]]:
    """Each model's name (None in long form), its prediction columns as given, and the argument that gave them."""
    wide = request.model_cols
    if wide is None:
        return [(None, request.prediction_cols, "prediction_cols")]
    specs = dict(wide) if isinstance(wide, Mapping) else {name: name for name in as_names("model_cols", wide)}
    if not specs:
        raise InputError("model_cols is empty. Name at least one model's column.")
    return [(name, specs[name], "model_cols") for name in sort_labels(specs)]


def _model(source: Source, name: Any, spec: Any, argument: str) -> Model:
    is_mapped = isinstance(spec, Mapping)
    names = as_names(argument, list(spec.values()) if is_mapped else spec)
    if not names:
        raise InputTypeError(f"{argument} names no column.")
    classes = [c.item() if isinstance(c, np.generic) else c for c in spec] if is_mapped else None
    return Model(name, [source.column(column, argument) for column in names], classes)


def incomplete_rows(roles: Roles, missing: str) -> Array | None:
    """Which rows lack a needed value, if any do and may be dropped."""
    gaps = [column for column in roles.needed() if column.missing is not None]
    if not gaps:
        return None
    if missing == "raise":
        gaps[0].require_complete('Fill them, or pass missing="drop" to leave those rows out.')
    incomplete = np.logical_or.reduce([column.missing for column in gaps if column.missing is not None])
    if incomplete.all():
        raise InputError(f"Every row lacks a value in {' or '.join(map(str, gaps))}, so nothing is left to score.")
    return incomplete
