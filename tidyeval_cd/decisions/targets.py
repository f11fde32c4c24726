"""Calls that have targets but no predictions."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from tidyeval_cd.cases import Task
from tidyeval_cd.frames.source import Source, as_names
from tidyeval_cd.inputs.request import Name, Request
from tidyeval_cd.inputs.study import Study, prepare
from tidyeval_cd.metrics.selection import Selection

_TARGET_COPY = "(a copy of the target)"


def read_targets(source: Source, target_col: Name, type: Task | None, options: Mapping[str, Any]) -> Study:
    """Read a call that has no predictions, with the targets standing in for them."""
    selection = Selection.of(options.get("metrics"))
    if type is None and len(selection.tasks()) == 1:
        (type,) = selection.tasks()
    by = [column.name for column in source.group_columns(options.get("by"))]
    changed = {"by": by, "metrics": None, "are_classes": True, "id_method": "mean", "apply_softmax": False}
    request = Request.of(target_col, _TARGET_COPY, type, {**options, **changed})
    names = [
        source.column(name, argument).name
        for argument in ("target_col", "id_col", "cluster_col", "difficulty_col", "weight_col")
        for name in as_names(argument, getattr(request, argument))
    ]
    columns = source.with_groups(names, options.get("by"))
    columns[_TARGET_COPY] = source.column(target_col, "target_col").native
    study = prepare(source.library.from_columns(columns), request)
    cases = study.parts[0]
    form: Any = "values" if cases.task == "gaussian" else "probabilities"
    parts = [replace(part, form=form, cutoff=request.cutoff) for part in study.parts]
    return replace(study, parts=parts, measures=selection.resolve(cases.task, form, cases.difficulty is not None))
