"""Reading predictions as marks: which model answered which case, and how well."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from tidyeval_cd.arrays.codes import combine
from tidyeval_cd.arrays.compiled import Array
from tidyeval_cd.cases import Cases
from tidyeval_cd.design.design import Design
from tidyeval_cd.errors import InputError, option
from tidyeval_cd.frames.user_frame import Groups, UserFrame, as_names, find_groups
from tidyeval_cd.inference.pairing import default_model_col, find_model_key, is_pairable
from tidyeval_cd.inputs.cutoffs import with_cutoffs
from tidyeval_cd.inputs.participants import Participants, merge_ids
from tidyeval_cd.inputs.purpose import Purpose
from tidyeval_cd.inputs.reading import read_rows
from tidyeval_cd.names import PREDICTIONS, ROW
from tidyeval_cd.results.opening import is_result, open_study
from tidyeval_cd.results.unnest import unnest
from tidyeval_cd.table import take
from tidyeval_cd.tasks.choosing import completed
from tidyeval_cd.tasks.task import Task

_PURPOSE = Purpose("item_difficulty", (), names_cases=True)


@dataclass(frozen=True)
class AnswerSheet:
    """A frame with the group and the case of each row, and the answers that its rows hold."""

    source: UserFrame
    groups: Groups
    # Codes from 0, which differ between groups.
    case_of_row: Array
    # For each answer. A score is a mark from 0 to 1 or, where there are `targets`, the distance from those.
    row: Array
    model: Array
    score: Array
    targets: Array | None


def read_answers(data: Any, design: Design) -> AnswerSheet:
    source = UserFrame(data)
    if is_result(source, completed(design).target_col):
        return _of_result(data, design)
    if design.model_col is None and design.model_cols is None:
        design = design.changed(model_col=default_model_col(data))
    completed(design).check(needs_predictions=True)
    if design.model_cols is None and design.identity_col is None:
        raise InputError(
            "To tell which rows of the models are the same case, pass "
            + option("case_col")
            + ", or "
            + option("id_col")
            + " to make one case of each ID. The order of the rows is never relied on."
        )
    found = list(_raw_cases(source, design))
    if design.model_cols is None:
        models = [source.column(design.model_col, "model_col").codes.codes[rows] for _, _, rows in found]
    else:
        models = [np.full(rows.size, number, np.int32) for number, (_, _, rows) in enumerate(found)]
    by = [column for column in source.group_columns(design.by) if column.name != design.model_col]
    case = np.arange(source.n_rows)
    if design.identity_col is not None:
        case = source.column(design.identity_col, str(design.identity_argument)).codes.codes
    return _sheet(source, find_groups(by), case, found, models)


def _raw_cases(source: UserFrame, design: Design) -> Iterator[tuple[Task, Cases, Array]]:
    """Each part's cases, with a row of the frame for each."""
    designs, wide = [design], design.model_cols
    # A gap in one model's column must not cost the others their answers.
    if wide and design.missing == "drop":
        specs = wide if isinstance(wide, Mapping) else {name: name for name in as_names("model_cols", wide)}
        designs = [design.changed(model_cols={name: spec}) for name, spec in specs.items()]
    for each in map(completed, designs):
        study = read_rows(source, each, _PURPOSE)
        if each.cutoff_source is not None:
            study = with_cutoffs(study, each.cutoff_source)
        for part, merged in zip(study.parts, merge_ids(study.parts, study.library), strict=True):
            rows = part.cases.rows()
            yield study.task, merged.cases, rows if part is merged else Participants.of(part, study.library).first(rows)


def _of_result(result: Any, design: Design) -> AnswerSheet:
    """The frame is the result's Predictions tables, stacked."""
    study = open_study(result, design, _PURPOSE)
    identity_cols = {ROW if part.cases.identity is None else part.design.identity_col for part in study.parts}
    if (model_key := find_model_key(study)) is None:
        raise InputError("Say which group column of the result names the models, with " + option("model_col") + ".")
    if not is_pairable(study) or len(identity_cols) > 1:
        raise InputError(
            "This result does not tell which rows of the models are the same case. Make it from one frame, with "
            "model_cols, case_col or id_col."
        )
    source, nested = UserFrame(unnest(result, PREDICTIONS)), UserFrame.of_result(result)
    # The study has left out the rows of the result that have no predictions.
    sizes = nested.library.explode(nested.frame[PREDICTIONS])[0]
    group_of_row = np.repeat(np.arange(study.n_groups), sizes[sizes > 0])
    identity = source.column(identity_cols.pop(), "case_col")
    case = identity.raw if study.parts[0].cases.identity is None else identity.codes.codes
    stride = int(case.max()) + 1
    keys, examples = np.unique(group_of_row * stride + case, return_index=True)

    found, models = [], []
    for part in study.parts:
        cases = part.pooled()
        group = part.groups[cases.group_codes()]
        own_keys = group * stride + cases.names()
        found.append((study.task, cases, examples[keys.searchsorted(own_keys)]))
        models.append(study.keys[model_key].codes[group])
    merged, firsts = study.groups_without(model_key, *study.annotations)
    others = {name: key for name, key in study.keys.items() if name not in (model_key, *study.annotations)}
    return _sheet(source, Groups(merged[group_of_row], firsts.size, take(others, firsts)), case, found, models)


def _sheet(
    source: UserFrame, groups: Groups, case: Array, found: list[tuple[Task, Cases, Array]], models: list[Array]
) -> AnswerSheet:
    case = combine(groups.codes, groups.n_groups, case, int(case.max()) + 1).codes
    scores, has_marks = [], True
    for task, cases, rows in found:
        _require_one_target(case[rows], cases.target)
        if cases.form == "scores":
            raise InputError("Raw scores only rank the cases, so no single case is right or wrong. Pass probabilities.")
        losses = task.losses(cases, np.asarray, lambda values: np.asarray(values, float))
        has_marks = "Accuracy" in losses
        scores.append(losses["Accuracy" if has_marks else "MAE"])
    targets = None if has_marks else np.concatenate([cases.target for _, cases, _ in found])
    rows = np.concatenate([rows for _, _, rows in found])
    return AnswerSheet(source, groups, case, rows, np.concatenate(models), np.concatenate(scores), targets)


def _require_one_target(case: Array, target: Array) -> None:
    of_case = np.empty(case.max() + 1, target.dtype)
    of_case[case] = target
    if n_cases := np.unique(case[of_case[case] != target]).size:
        raise InputError(
            f"The target differs between the rows of {n_cases:,} of the cases, so those rows are not one case. If "
            "cases are numbered anew in each part of the data, name that part in " + option("by") + "."
        )
