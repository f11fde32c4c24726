"""A call's data, validated and ready to be tallied."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tidyeval_cd.arrays.compiled import Array
from tidyeval_cd.arrays.grouping import Grouping
from tidyeval_cd.arrays.threads import Memo, once
from tidyeval_cd.cases import Cases, stack_cases
from tidyeval_cd.errors import InputError
from tidyeval_cd.frames.library import Library
from tidyeval_cd.frames.source import Groups, Source, find_groups
from tidyeval_cd.inputs.own_tables import check_against_calls, repeats_as_clusters
from tidyeval_cd.inputs.participants import Participants
from tidyeval_cd.inputs.predictions import read_predictions
from tidyeval_cd.inputs.request import Request
from tidyeval_cd.inputs.roles import Roles, find_roles, incomplete_rows
from tidyeval_cd.inputs.task import settle_task
from tidyeval_cd.metrics.measures import Measure
from tidyeval_cd.metrics.selection import Selection
from tidyeval_cd.table import Coded, Table, take
from tidyeval_cd.tallies import Tallies

MODEL = "Model"
DIFFICULTY_MEASURE = "Difficulty Measure"
_VARYING_TARGET = "If the outcome changes over time, pass the column as cluster_col instead of id_col."


@dataclass(frozen=True)
class Study:
    """The cases to score, the groups they fall in, and the metrics to compute.

    Each wide model and each of several difficulty columns is one of `parts`: the same rows, read another way.
    In `keys` and `cases`, group `g` of part `p` is number `g * len(parts) + p`.
    """

    request: Request
    library: Library
    parts: list[Cases]
    keys: Table
    measures: list[Measure]
    rows_dropped: Array
    prediction_names: list[list[Any]]
    # The values behind the cases' `identity` and `cluster` codes, as columns of the caller's library.
    identities: Any = None
    clusters: Any = None

    @property
    def n_groups(self) -> int:
        return self.parts[0].n_groups * len(self.parts)

    @once
    def cases(self) -> Cases:
        """All parts as one set of cases."""
        return stack_cases(self.parts)

    @once
    def sorts(self) -> Memo:
        """The sorted scores of `cases`, for all their tallies to share."""
        return Memo()

    def tallies(self, cases: Cases, sorts: Memo | None = None) -> Tallies:
        """The tallies of `cases` or of a part. The study of a lazy frame has them ready made."""
        return Tallies(cases, sorts=sorts)

    def frame(self, table: Table, group: Array | None = None) -> Any:
        """The caller's kind of frame: the keys of each row's `group` (by default each in turn), then `table`."""
        self.refuse_keys_named(table)
        return self.library.frame((self.keys if group is None else take(self.keys, group)) | table)

    def refuse_keys_named(self, names: Iterable[Any], where: str = "the result") -> None:
        for name in names:
            if name in self.keys:
                raise InputError(f"The group column {name!r} has the name of a column of {where}. Rename it.")

    def describe_group(self, group: int) -> str:
        """A group's keys, for a message."""
        keys = take(self.keys, np.array([group]))
        values = {name: self.library.to_list(self.library.column(name, key))[0] for name, key in keys.items()}
        return ", ".join(f"{name}={value!r}" for name, value in values.items())


def prepare(data: Any, request: Request, *, with_spread: bool = False) -> Study:
    """Validate a call and read its cases. `with_spread` also gives the standard deviation behind each ID's mean."""
    source = data if isinstance(data, Source) else Source(data)
    selection = Selection.of(request.metrics)
    roles = find_roles(source, request)
    source.require_rows()
    roles, groups, rows_dropped = _scored_rows(roles, request)
    task = settle_task(request, roles, selection)
    models = read_predictions(task, roles, request, selection)
    shared: dict[str, Any] = {
        "group": groups.codes,
        "n_groups": groups.n_groups,
        "weight": None if roles.weight is None else roles.weight.numbers(0),
        "cluster": None if roles.cluster is None else roles.cluster.codes.codes,
        "identity": None if roles.identity is None else roles.identity.codes.codes,
        "row": roles.target.positions,
    }
    # An engine's batch holds only the columns that were named.
    if source is not data:
        check_against_calls(source, request, roles, models[0])
        if roles.cluster is None:
            shared["cluster"] = repeats_as_clusters(source, request, roles.target.positions)
    difficulties = [column.numbers(0, 1) for column in roles.difficulties]
    if request.id_col is not None and roles.identity is not None:
        ids = Participants(roles.identity, groups.codes, groups.n_groups)
        shared |= {"group": ids.first(groups.codes), "identity": ids.first(shared["identity"]), "row": None}
        shared["target"] = ids.constant(models[0].target, roles.target, _VARYING_TARGET)
        for name, column in (("weight", roles.weight), ("cluster", roles.cluster)):
            if column is not None:
                shared[name] = ids.constant(shared[name], column)
        models = [
            ids.vote(rows) if request.id_method == "majority" else ids.average(rows, with_spread) for rows in models
        ]
        difficulties = [ids.mean(values) for values in difficulties]
    weighings = [_weighing(values, request.difficulty_power) for values in difficulties] or [{}]
    return Study(
        request=request,
        library=source.library,
        parts=[replace(model, **shared, **weighing) for model in models for weighing in weighings],
        keys=part_keys(groups, roles, is_wide=request.model_cols is not None),
        measures=selection.resolve(task, models[0].form, bool(difficulties)),
        rows_dropped=np.repeat(rows_dropped, len(models) * len(weighings)),
        prediction_names=[[column.name for column in model.columns] for model in roles.models for _ in weighings],
        identities=None if roles.identity is None else roles.identity.levels,
        clusters=None if roles.cluster is None else roles.cluster.levels,
    )


def _scored_rows(roles: Roles, request: Request) -> tuple[Roles, Groups, Array]:
    """Leave out rows that weigh nothing, as if they were never there, and incomplete ones, which are counted."""
    incomplete = incomplete_rows(roles, request.missing)
    if roles.weight is not None and not roles.weight.extent[0] > 0:
        if request.id_col is not None:
            _require_constant_weight(roles, incomplete)
        weighed = np.flatnonzero(roles.weight.raw != 0)
        incomplete = None if incomplete is None else incomplete[weighed]
        if not weighed.size or (incomplete is not None and incomplete.all()):
            raise InputError(f"Column {roles.weight} is 0 in every complete row, so nothing is left to score.")
        roles = roles.map(lambda column: column.take(weighed))
    groups = find_groups(roles.by)
    if incomplete is None:
        return roles, groups, np.zeros(groups.n_groups, np.int64)
    dropped = Grouping.of(incomplete.size, groups.codes, groups.n_groups).sum(incomplete).astype(np.int64)
    complete = np.flatnonzero(~incomplete)
    groups = replace(groups, codes=groups.codes[complete]) if groups.codes.size else groups
    return replace(roles, by=[]).map(lambda column: column.take(complete)), groups, dropped


def _require_constant_weight(roles: Roles, incomplete: Array | None) -> None:
    if incomplete is not None:
        complete = np.flatnonzero(~incomplete)
        roles = roles.map(lambda column: column.take(complete))
    assert roles.identity is not None and roles.weight is not None
    groups = find_groups(roles.by)
    Participants(roles.identity, groups.codes, groups.n_groups).constant(roles.weight.raw, roles.weight)


def _weighing(difficulty: Array, power: float) -> dict[str, Any]:
    right, wrong = difficulty, 1 - difficulty
    if power != 1:
        right, wrong = right**power, wrong**power
    return {"difficulty": difficulty, "if_right": right, "if_wrong": wrong}


def part_keys(groups: Groups, roles: Roles, *, is_wide: bool) -> Table:
    models, measures = [model.name for model in roles.models], [column.name for column in roles.difficulties]
    added = {MODEL: models} if is_wide else {}
    added |= {DIFFICULTY_MEASURE: measures} if len(measures) > 1 else {}
    if not added:
        return groups.keys
    group, *codes = np.indices((groups.n_groups, *map(len, added.values()))).reshape(len(added) + 1, -1)
    for name in added.keys() & groups.keys.keys():
        raise InputError(f"The group column {name!r} has the name of a column of the result. Rename it.")
    return take(groups.keys, group) | {name: Coded(c, added[name]) for name, c in zip(added, codes, strict=True)}
