"""Reading raw data as a study."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from tidyeval_cd.arrays.compiled import Array
from tidyeval_cd.arrays.grouping import Grouping
from tidyeval_cd.arrays.sorting import ONE_GROUP
from tidyeval_cd.cases import Form
from tidyeval_cd.design.design import Design
from tidyeval_cd.design.roles import Roles, find_roles
from tidyeval_cd.errors import InputError, InputWarning, choice, warn
from tidyeval_cd.frames.column import Column
from tidyeval_cd.frames.library import Library
from tidyeval_cd.frames.user_frame import Groups, UserFrame, find_groups
from tidyeval_cd.inputs.cutoffs import with_cutoffs
from tidyeval_cd.inputs.equal_rows import distinct_rows
from tidyeval_cd.inputs.participants import Participants, merge_ids, with_repeated_cases
from tidyeval_cd.inputs.predictions_tables import check_calls, with_stored_ranking
from tidyeval_cd.inputs.purpose import Purpose
from tidyeval_cd.inputs.selection import WHY_NOT, Selection
from tidyeval_cd.inputs.study import Part, Study
from tidyeval_cd.inputs.weights import weight_type_of
from tidyeval_cd.labels import spelled_alike
from tidyeval_cd.names import DIFFICULTY_MEASURE, MODEL
from tidyeval_cd.table import Coded, Table, take
from tidyeval_cd.tallies.alignment import with_folds_aligned
from tidyeval_cd.tasks.choosing import choose_task


def read_study(source: UserFrame, design: Design, purpose: Purpose) -> Study:
    """Validate a call and read its cases."""
    study = read_rows(source, design, purpose)
    if design.cutoff_source is not None:
        study = with_cutoffs(study, design.cutoff_source)
    parts = merge_ids(study.parts, study.library, purpose.keeps_details)
    if design.fold_col is not None and purpose.may_rank:
        parts = [replace(part, cases=with_folds_aligned(part.cases)) for part in parts]
    return replace(study, parts=parts)


def read_rows(source: UserFrame, design: Design, purpose: Purpose, also_needed: Sequence[Column] = ()) -> Study:
    """The study in which each row is still a case of its own. A row is incomplete without any of `also_needed` too."""
    selection, named = Selection.of(design.metrics), find_roles(source, design)
    source.require_rows()
    if design.model_col is not None:
        source.column(design.model_col, "model_col").require_complete()
    if purpose.only_tallies and (distinct := distinct_rows(named, design)):
        # An error is found again on all the rows, so that its message counts them.
        with suppress(InputError):
            few = named.map(lambda column: column.take(distinct.rows))
            study = _read_roles(source, few, design, purpose, selection)
            parts = [replace(part, cases=replace(part.cases, weight=distinct.counts)) for part in study.parts]
            return replace(study, parts=parts)
    return _read_roles(source, named, design, purpose, selection, also_needed)


def _read_roles(
    source: UserFrame,
    named: Roles,
    design: Design,
    purpose: Purpose,
    selection: Selection,
    also_needed: Sequence[Column] = (),
) -> Study:
    roles, blocks, rows_dropped = _scored_rows(named, design, also_needed)
    roles = roles.spread()
    task = choose_task(design, roles, purpose.possible_tasks(selection))
    purpose.require_task(task, selection)
    has_difficulty = bool(roles.difficulties)
    wanted = purpose.wanted(selection, task, has_difficulty)
    models = task.read(roles, design, wanted)
    check_calls(roles.calls, models[0], design, wanted)
    form: Form = "votes" if design.id_method == "majority" and models[0].scores else models[0].form
    _require_served(purpose, form, roles, design)

    def codes(column: Column | None) -> Array | None:
        return None if column is None else column.codes.codes

    shared: dict = {"group": blocks.codes, "n_groups": blocks.n_groups, "row": roles.target.positions}
    shared |= {"identity": codes(roles.identity), "cluster": codes(roles.cluster), "fold": codes(roles.fold)}
    if roles.weight is not None:
        shared |= {"weight": roles.weight.numbers(0), "weight_type": weight_type_of(roles.weight, design.weight_type)}
        design = design.changed(weight_type=shared["weight_type"])
    elif design.weight_type is not None:
        raise InputError("weight_type needs weight_col, the column of weights.")
    if roles.ranking:
        models = [with_stored_ranking(models[0], roles.ranking)]
    named_by = {"identities": roles.identity, "clusters": roles.cluster, "folds": roles.fold}
    levels: dict = {name: column.levels for name, column in named_by.items() if column is not None}
    # `in_groups` lays the parts out.
    rows = Part(replace(models[0], **shared), design, ONE_GROUP, ONE_GROUP, ONE_GROUP, **levels)
    if design.identity_argument == "case_col":
        shared["has_duplicates"] = with_repeated_cases(rows, source.library)
    difficulties: list = [(column.name, column.numbers(0, 1)) for column in roles.difficulties] or [(None, None)]
    names: list = [[column.name for column in model.columns] for model in named.models] or [None]
    parts = [
        replace(
            rows,
            cases=replace(cases, **shared).with_difficulty(values, design.difficulty_power),
            design=design.changed(prediction_cols=columns, model_cols=None, difficulty_col=name),
        )
        for cases, columns in zip(models, names, strict=True)
        for name, values in difficulties
    ]
    study = Study(task, source.library, {}, 0, parts, [], model_key=design.model_col, n_rows=source.n_rows)
    if purpose.records_rows and (design.model_cols is not None or not roles.models):
        study = replace(study, fingerprints=source.fingerprints(design.target_col))
    if purpose.tallies is None:
        measures = selection.resolve(task, form, has_difficulty)
        study = replace(study, measures=measures, named_measures=selection.asked_for(task))
    return in_groups(study, named, blocks, rows_dropped)


def in_groups(study: Study, roles: Roles, blocks: Groups, rows_dropped: Array) -> Study:
    """Give a study its keys: those of the blocks, but for the repeat; the wide model; and the difficulty column."""
    keys, group_of_block, repeats = dict(blocks.keys), np.arange(blocks.n_groups), None
    _warn_of_spellings(keys, study.library)
    if roles.repeat is not None:
        repeats = keys.pop(roles.repeat.name)
        group_of_block, firsts = replace(study, keys=keys, n_groups=blocks.n_groups).groups_without()
        keys, rows_dropped = take(keys, firsts), np.add.reduceat(rows_dropped, firsts)
    is_wide, n_parts = any(column.argument == "model_cols" for column in roles.predictions()), len(study.parts)
    added = {MODEL: [model.name for model in roles.models]} if is_wide else {}
    added |= {DIFFICULTY_MEASURE: [column.name for column in roles.difficulties]} if len(roles.difficulties) > 1 else {}
    if added:
        replace(study, keys=keys).refuse_keys_named(added)
        group, *codes = np.indices((rows_dropped.size, *map(len, added.values()))).reshape(len(added) + 1, -1)
        keys = take(keys, group) | {name: Coded(c, added[name]) for name, c in zip(added, codes, strict=True)}
    n_groups = rows_dropped.size * n_parts
    layout: dict = {"group_of_block": group_of_block, "rows_dropped": rows_dropped}
    parts = [
        replace(part, groups=np.arange(first, n_groups, n_parts), repeats=repeats, **layout)
        for first, part in enumerate(study.parts)
    ]
    model_key = MODEL if is_wide else study.model_key
    return replace(study, keys=keys, n_groups=n_groups, parts=parts, model_key=model_key, models_share_rows=is_wide)


def _warn_of_spellings(keys: Table, library: Library) -> None:
    """Such groups may be meant, as the genotypes AA and Aa are, so they stay apart."""
    for name, key in keys.items():
        if library.kind(key.levels) == "label" and (alike := spelled_alike(library.to_list(key.levels))):
            warn(
                f"The group column {name!r} has both {alike[0]!r} and {alike[1]!r}, which are scored apart. "
                "If they are one group, spell them the same.",
                InputWarning,
            )


def _require_served(purpose: Purpose, form: Form, roles: Roles, design: Design) -> None:
    if not purpose.is_served_by(form):
        raise InputError(f"{purpose.function}() " + WHY_NOT[form] + ".")
    if (
        not purpose.is_served_by("classes")
        and design.id_col is None
        and form not in ("values", "scores")
        and not design.apply_softmax
    ):
        # Zeros and ones serve as scores for a metric that is named, but give no curve.
        for column, *others in (model.columns for model in roles.models):
            if not others and column.kind != "float" and column.extent[0] >= 0 and column.extent[1] <= 1:
                raise InputError(f"{purpose.function}() needs probabilities or scores, but {column} holds classes.")


def _scored_rows(roles: Roles, design: Design, also_needed: Sequence[Column]) -> tuple[Roles, Groups, Array]:
    """Leave out rows that weigh nothing, as if they were never there, and incomplete ones, which are counted."""
    incomplete = _incomplete_rows([*roles.needed(), *also_needed], design.missing)
    if roles.weight is not None and not roles.weight.extent[0] > 0:
        if design.id_col is not None:
            _require_constant_weight(roles if incomplete is None else _at(roles, ~incomplete))
        is_weighed = roles.weight.raw != 0
        incomplete = None if incomplete is None else incomplete[is_weighed]
        if not is_weighed.any() or (incomplete is not None and incomplete.all()):
            raise InputError(f"Column {roles.weight} is 0 in every complete row, so nothing is left to score.")
        roles = _at(roles, is_weighed)
    blocks = find_groups(roles.scored_apart())
    if incomplete is None:
        return roles, blocks, np.zeros(blocks.n_groups, np.int64)
    dropped = Grouping.of(incomplete.size, blocks.codes, blocks.n_groups).sum(incomplete).astype(np.int64)
    blocks = replace(blocks, codes=blocks.codes[~incomplete] if blocks.codes.size else ONE_GROUP)
    return _at(replace(roles, by=[]), ~incomplete), blocks, dropped


def _at(roles: Roles, is_kept: Array) -> Roles:
    rows = np.flatnonzero(is_kept)
    return roles.map(lambda column: column.take(rows))


def _incomplete_rows(needed: Sequence[Column], missing: str) -> Array | None:
    """Which rows lack a needed value, if any do and may be dropped."""
    gaps = [column for column in needed if column.missing is not None]
    if not gaps:
        return None
    if missing == "raise":
        gaps[0].require_complete("Fill them, or pass " + choice("missing", "drop") + " to leave those rows out.")
    incomplete = np.logical_or.reduce([column.missing for column in gaps if column.missing is not None])
    if incomplete.all():
        raise InputError(f"Every row lacks a value in {' or '.join(map(str, gaps))}, so nothing is left to score.")
    return incomplete


def _require_constant_weight(roles: Roles) -> None:
    ids, weight, blocks = roles.identity, roles.weight, find_groups(roles.scored_apart())
    assert ids is not None and weight is not None
    participants = Participants(
        Coded(ids.codes.codes, ids.levels), ids.name, ids.library, blocks.codes, blocks.n_groups
    )
    participants.constant(weight.raw, weight.name, weight.argument)
