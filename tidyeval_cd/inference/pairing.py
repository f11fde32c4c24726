"""Lining up models' predictions case by case."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tidyeval_cd.arrays.codes import combine
from tidyeval_cd.arrays.compiled import Array
from tidyeval_cd.arrays.sorting import ONE_GROUP, group_bounds, group_order
from tidyeval_cd.cases import Cases
from tidyeval_cd.errors import InputError, listing
from tidyeval_cd.frames.source import Source, as_names
from tidyeval_cd.inference.units import describe_cases
from tidyeval_cd.inputs.request import Name, Request
from tidyeval_cd.inputs.study import DIFFICULTY_MEASURE, MODEL, Study, prepare
from tidyeval_cd.table import Coded, Table, take

# What belongs to a case whichever model predicts it, and the argument that gave it.
_OF_THE_CASE = {
    "target": "target_col",
    "weight": "weight_col",
    "cluster": "cluster_col",
    "difficulty": "difficulty_col",
}


@dataclass(frozen=True)
class Paired:
    """Models on the same cases in the same order: `panels` has a list of them for each difficulty column.

    The study's keys are those of the comparison, without the model: group `g` of panel `p` is `g * len(panels) + p`.
    """

    study: Study
    names: list[Any]
    levels: Any
    panels: list[list[Cases]]


def pair_models(data: Any, request: Request, model_col: Name | None) -> Paired:
    if request.model_cols is not None:
        if model_col is not None:
            raise InputError("Pass model_cols, where each model has its own columns, or model_col; got both.")
        return _wide(prepare(data, request))
    source = Source(data)
    if model_col is None and MODEL not in source.names:
        alike = [name for name in source.names if str(name).casefold() == MODEL.casefold()]
        model_col = alike[0] if len(alike) == 1 else None
    if model_col is None and MODEL not in source.names:
        raise InputError(
            "Say which models to compare: model_col names the column that holds each row's model, and model_cols, "
            "in place of prediction_cols, names each model's own columns."
        )
    column = source.column(MODEL if model_col is None else model_col, "model_col")
    source.require_rows()
    column.require_complete()
    model_col = column.name
    if request.case_col is None and request.id_col is None:
        raise InputError(
            f"To pair the rows of the models in {model_col!r}, pass case_col, the column that tells which case each "
            "row is, or id_col to make one case of each ID. The order of the rows is never relied on."
        )
    by = [name for name in as_names("by", request.by) if name != model_col]
    return _long(prepare(data, replace(request, by=[*by, model_col])), model_col)


def _key(study: Study, name: Any) -> Coded:
    key = study.keys[name]
    assert isinstance(key, Coded)
    return key


def _require_two(names: list[Any], source: str) -> None:
    if len(names) < 2:
        raise InputError(f"A comparison needs at least two models, but {source} has only {listing(names)}.")


def _wide(study: Study) -> Paired:
    model = _key(study, MODEL)
    _require_two(model.levels, "model_cols")
    n_panels = len(study.parts) // len(model.levels)
    keys = take({name: key for name, key in study.keys.items() if name != MODEL}, np.flatnonzero(model.codes == 0))
    panels = [study.parts[panel::n_panels] for panel in range(n_panels)]
    return Paired(replace(study, keys=keys), model.levels, model.levels, panels)


def _long(study: Study, model_col: Name) -> Paired:
    n_panels, first, model = len(study.parts), study.parts[0], _key(study, model_col)
    names = study.library.to_list(model.levels)
    _require_two(names, f"column {model_col!r}")
    outer, keys = _groups_without(study, model_col)
    compared, n_groups = replace(study, keys=keys), int(outer.max()) + 1
    group = outer[first.group] if n_groups > 1 else ONE_GROUP
    model_of = model.codes[::n_panels].astype(np.int32)[first.group]
    assert first.identity is not None
    cases = combine(group, n_groups, first.identity, int(first.identity.max()) + 1)
    gaps = _Gaps(compared, names, first.identity, group, n_panels)
    bounds = group_bounds(model_of, len(names), len(first))
    by_model = np.split(group_order(model_of, bounds), bounds[1:-1])
    case_bounds = [group_bounds(cases.codes[rows], cases.n_levels, 0) for rows in by_model]
    gaps.require_same_cases([np.diff(each) for each in case_bounds], cases.examples)
    if by_model[0].size == cases.n_levels:
        by_model = [rows[group_order(cases.codes[rows], case_bounds[0])] for rows in by_model]
    else:
        # A case's repeats are one unit, so any matching of them that agrees on these columns will do.
        ties = [getattr(part, name) for part in study.parts for name in _OF_THE_CASE]
        ties = [*(values for values in ties if values is not None), cases.codes]
        by_model = [rows[np.lexsort([values[rows] for values in ties])] for rows in by_model]
    panels = [[replace(part, group=group, n_groups=n_groups).take(rows) for rows in by_model] for part in study.parts]
    for models in panels:
        gaps.require_same_values(models)
    return Paired(compared, names, model.levels, panels)


def _groups_without(study: Study, model_col: Name) -> tuple[Array, Table]:
    """The group that each of the study's groups falls in once the model is set aside, and their keys."""
    n_panels = len(study.parts)
    others = {name: key for name, key in study.keys.items() if name != model_col}
    columns = [_key(study, name).codes[::n_panels] for name in others if n_panels == 1 or name != DIFFICULTY_MEASURE]
    codes, examples = np.zeros(study.parts[0].n_groups, np.int32), np.zeros(1, np.int32)
    for column in columns:
        joined = combine(codes, examples.size, column, int(column.max()) + 1)
        codes, examples = joined.codes, joined.examples
    return codes, take(others, (examples[:, None] * n_panels + np.arange(n_panels)).ravel())


@dataclass(frozen=True)
class _Gaps:
    """Refusals of models that were not scored on the same cases."""

    study: Study
    names: list[Any]
    identity: Array
    group: Array
    n_panels: int

    def require_same_cases(self, occurrences: list[Array], examples: Array) -> None:
        for model in range(1, len(occurrences)):
            for short, full in ((model, 0), (0, model)):
                fewer = occurrences[short] < occurrences[full]
                if not fewer.any():
                    continue
                absent = fewer & (occurrences[short] == 0)
                how = "lacks" if absent.any() else "has fewer rows for"
                rows = examples[absent if absent.any() else fewer]
                dropped = self.study.rows_dropped.any()
                raise InputError(
                    f"Models must be scored on the same cases, but {self.names[short]!r} {how} {rows.size:,} of "
                    f"those that {self.names[full]!r} has: {self._name(self.identity[rows], self.group, rows)}. "
                    + ('missing="drop" drops a row for its own model only. ' if dropped else "")
                    + "Keep the cases that all the models share."
                )

    def require_same_values(self, models: list[Cases]) -> None:
        first = models[0]
        assert first.identity is not None
        for name, argument in _OF_THE_CASE.items():
            for position, model in enumerate(models[1:] if getattr(first, name) is not None else (), 1):
                rows = np.flatnonzero(getattr(model, name) != getattr(first, name))
                if rows.size:
                    raise InputError(
                        f"Column {getattr(self.study.request, argument)!r} ({argument}) must agree between models, but "
                        f"differs between {self.names[0]!r} and {self.names[position]!r} for "
                        f"{self._name(first.identity[rows], first.group, rows)}."
                    )

    def _name(self, identities: Array, group: Array, rows: Array) -> str:
        """The cases among `rows` that are in the first of their groups."""
        if not group.size:
            return describe_cases(self.study, identities)
        groups = group[rows]
        more = np.unique(groups).size - 1
        where = self.study.describe_group(int(groups[0]) * self.n_panels)
        elsewhere = f", and others in {more:,} more group{'s' * (more > 1)}" if more else ""
        return f"{describe_cases(self.study, identities[groups == groups[0]])} in {where}{elsewhere}"
