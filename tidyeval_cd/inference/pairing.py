"""Lining up models' predictions case by case."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tidyeval_cd.arrays.codes import combine
from tidyeval_cd.arrays.compiled import Array
from tidyeval_cd.arrays.sorting import group_bounds, group_order
from tidyeval_cd.cases import Cases, join_cases
from tidyeval_cd.errors import InputError, listing
from tidyeval_cd.frames.lazy import engine_of
from tidyeval_cd.frames.user_frame import UserFrame, library_of
from tidyeval_cd.inputs.study import Part, Study
from tidyeval_cd.labels import is_missing
from tidyeval_cd.names import MODEL, REPEAT, ROW, names_models
from tidyeval_cd.table import Coded, take

# What belongs to a case whichever model predicts it.
_OF_THE_CASE = ("target", "weight", "cluster", "difficulty")
_WHICH_MODELS = (
    "Say which models to compare: model_col names the column that holds each row's model. For raw data, model_cols "
    "may name each model's own columns instead."
)


@dataclass(frozen=True)
class Paired:
    """Models on the same cases in the same order. The study has the keys but the model, and the first model's part."""

    study: Study
    names: Coded
    models: list[Cases]


class UnpairedError(InputError):
    """Models were not scored on the same cases. `reason` says so without naming any."""

    def __init__(self, reason: str, cases: str) -> None:
        super().__init__(reason, cases)
        self.reason = reason

    def __str__(self) -> str:
        return "".join(self.args)


def default_model_col(data: Any) -> Any:
    if engine_of(data):
        # Imported late, since it loads polars.
        from tidyeval_cd.lazy.engine import column_names

        names = column_names(data)
    else:
        names = UserFrame(data).names
    if (name := _named_model(names)) is None:
        raise InputError(_WHICH_MODELS)
    return name


def find_model_key(study: Study) -> Any:
    """The key that was said to name the models, or else the only one whose name says so."""
    if study.model_key is not None:
        return study.model_key
    telling = [key for key in study.keys if names_models(key)]
    return _named_model(study.keys) or (telling[0] if len(telling) == 1 else None)


def _named_model(names: Iterable[Any]) -> Any:
    alike = [name for name in names if str(name).casefold() == MODEL.casefold()]
    return MODEL if MODEL in alike else alike[0] if len(alike) == 1 else None


def is_pairable(study: Study) -> bool:
    if study.fingerprints is None and any(part.design.case_col == ROW for part in study.parts):
        return False
    return study.models_share_rows or all(part.cases.identity is not None for part in study.parts)


def pair_models(study: Study) -> Paired:
    pairing = Pairing.of(study)
    return pairing.paired(pairing.models(study.parts))


@dataclass(frozen=True)
class Pairing:
    """How a study's blocks pair up. `compared` has the keys but the model, and one part with a block for each set."""

    compared: Study
    names: Coded
    # For the blocks of all the parts, one after another: its model, and its block in `compared`.
    places: tuple[Array, Array]
    has_dropped_rows: bool

    @classmethod
    def of(cls, study: Study) -> "Pairing":
        key, names, model_of = _models_in(study)
        _require_alike(study)
        group_of, firsts = study.groups_without(key, *study.annotations)
        keys = take({name: each for name, each in study.keys.items() if name not in (key, *study.annotations)}, firsts)
        first, own = study.parts[0], np.concatenate([part.groups[part.group_of_block] for part in study.parts])
        group = group_of[own]
        repeat = np.concatenate([0 * p.group_of_block if p.repeats is None else p.repeats.codes for p in study.parts])
        blocks = combine(group, firsts.size, repeat, int(repeat.max()) + 1)
        repeats = first.repeats and Coded(repeat[blocks.examples], first.repeats.levels)
        part = replace(first, groups=np.arange(firsts.size), group_of_block=group[blocks.examples], repeats=repeats)
        compared = replace(study, keys=keys, n_groups=firsts.size, parts=[part])
        has_dropped_rows = any(each.rows_dropped.any() for each in study.parts)
        return cls(compared, names, (model_of[own].astype(np.int32), blocks.codes), has_dropped_rows)

    def models(self, parts: Sequence[Part]) -> list[Cases]:
        """Each model's cases, all in one order. The parts are the study's, or hold a batch of its cases."""
        layout = replace(self.compared.parts[0], identities=parts[0].identities)
        models = _by_model(parts, *self.places, layout.group_of_block.size)
        labels = self.compared.library.values(self.names)
        gaps = _Gaps(replace(self.compared, parts=[layout]), labels, self.has_dropped_rows)
        if any(model.identity is not models[0].identity or model.target is not models[0].target for model in models):
            models = _aligned(models, gaps)
        gaps.require_same_values(models)
        return models

    def paired(self, models: list[Cases]) -> Paired:
        part = replace(self.compared.parts[0], cases=models[0])
        return Paired(replace(self.compared, parts=[part]), self.names, models)

    def by_model(self, values: Array) -> Array:
        """Values whose last axis is the study's blocks, with a first axis of models and a last of compared blocks."""
        model, block = self.places
        found = np.zeros((model.max() + 1, *values.shape[:-1], block.max() + 1))
        found[model, ..., block] = np.moveaxis(values, -1, 0)
        return found


def _models_in(study: Study) -> tuple[Any, Coded, Array]:
    """The key that names the models, their names, and each group's model."""
    if (key := find_model_key(study)) is None:
        raise InputError(_WHICH_MODELS)
    _, firsts, model_of = np.unique(study.keys[key].codes, return_index=True, return_inverse=True)
    names = study.keys[key][firsts]
    labels = study.library.values(names)
    if any(map(is_missing, labels)):
        raise InputError(f"The group column {key!r}, which names the models, has a missing value. Fill it first.")
    if len(labels) < 2:
        raise InputError(f"A comparison needs at least two models, but {key!r} has only {listing(labels)}.")
    if study.fingerprints is None and not is_pairable(study):
        raise InputError(
            "These results were made from frames that differ in their rows or in their order, so positions cannot pair "
            "them. Make them from one frame, or with id_col or case_col."
        )
    if not is_pairable(study):
        raise InputError(
            f"To pair the rows of the models in {key!r}, pass case_col, the column that tells which case each row is, "
            "or id_col to make one case of each ID; for a result, pass it to evaluate. The order of the rows is never "
            "relied on."
        )
    return key, names, model_of


def _require_alike(study: Study) -> None:
    """Concatenated results may have been made in different ways."""
    ways: dict[str, set[Any]] = {
        "classes": {(part.cases.classes, part.cases.positive) for part in study.parts},
        "cases": {(part.design.identity_col, part.is_merged, part.repeats is None) for part in study.parts},
        "auc_thresholds": {part.cases.grid for part in study.parts},
        "difficulty_power": {part.design.difficulty_power for part in study.parts},
    }
    ways |= {f"{role}_col": {getattr(part.cases, role) is None for part in study.parts} for role in _OF_THE_CASE}
    for what in (what for what, found in ways.items() if len(found) > 1):
        raise InputError(f"The models were evaluated with different {what}, so they cannot be compared.")


def _by_model(parts: Sequence[Part], model_of: Array, block_of: Array, n_blocks: int) -> list[Cases]:
    """Each model's cases, in blocks that are numbered alike."""
    ends = np.cumsum([part.group_of_block.size for part in parts])
    pieces: dict[int, list[Cases]] = defaultdict(list)
    for part, models, block in zip(parts, np.split(model_of, ends), np.split(block_of, ends), strict=False):
        cases = part.cases.regrouped(block, n_blocks)
        if (models == models[0]).all():
            pieces[models[0]].append(cases)
            continue
        model = models[part.cases.group]
        bounds = group_bounds(model, int(models.max()) + 1, len(cases))
        for number, rows in enumerate(np.split(group_order(model, bounds), bounds[1:-1])):
            pieces[number] += [cases.take(rows)] if number in models else []
    if any(len({cases.form for cases in own}) > 1 for own in pieces.values()):
        raise InputError("A model gives probabilities in some groups and not in others. Compare those groups apart.")
    return [join_cases(pieces[number]) for number in range(len(pieces))]


def _aligned(models: list[Cases], gaps: "_Gaps") -> list[Cases]:
    identity = np.concatenate([model.names() for model in models])
    block = np.concatenate([model.group for model in models])
    # A batch's rows are counted from the start of the lazy frame.
    cases = combine(block, models[0].n_groups, identity - identity.min(), int(np.ptp(identity)) + 1)
    codes = np.split(cases.codes, np.cumsum([len(model) for model in models])[:-1])
    bounds = [group_bounds(each, cases.n_levels, 0) for each in codes]
    gaps.require_same_cases(
        [np.diff(each) for each in bounds], identity[cases.examples], block[cases.examples] if block.size else block
    )
    if len(models[0]) == cases.n_levels:
        return [model.take(group_order(each, bounds[0])) for model, each in zip(models, codes, strict=True)]
    # A case's rows are one unit, so any matching of them that agrees on these columns will do.
    ties = [[each for role in _OF_THE_CASE if (each := getattr(model, role)) is not None] for model in models]
    return [model.take(np.lexsort([*own, each])) for model, own, each in zip(models, ties, codes, strict=True)]


@dataclass(frozen=True)
class _Gaps:
    """Refusals of models that were not scored on the same cases."""

    study: Study
    names: list[Any]
    has_dropped_rows: bool

    def require_same_cases(self, occurrences: list[Array], identity: Array, block: Array) -> None:
        for model in range(1, len(occurrences)):
            for short, full in ((model, 0), (0, model)):
                fewer = occurrences[short] < occurrences[full]
                if not fewer.any():
                    continue
                absent = fewer & (occurrences[short] == 0)
                how, cases = ("lacks", absent) if absent.any() else ("has fewer rows for", fewer)
                raise UnpairedError(
                    f"Models must be scored on the same cases, but {self.names[short]!r} {how} {cases.sum():,} of "
                    f"those that {self.names[full]!r} has",
                    f": {self._name(identity, block, cases)}. "
                    + 'missing="drop" drops a row for its own model only. ' * self.has_dropped_rows
                    + "Keep the cases that all the models share.",
                )

    def require_same_values(self, models: list[Cases]) -> None:
        first, design = models[0], self.study.parts[0].design
        for role in _OF_THE_CASE:
            for name, model in zip(self.names, models, strict=True):
                ours, theirs = getattr(first, role), getattr(model, role)
                if ours is not theirs and (ours != theirs).any():
                    identity = first.names()
                    raise UnpairedError(
                        f"Column {getattr(design, f'{role}_col')!r} ({role}_col) must agree between models, but "
                        f"differs between {self.names[0]!r} and {name!r}",
                        f" for {self._name(identity, first.group, ours != theirs)}.",
                    )

    def _name(self, identity: Array, block: Array, is_at_fault: Array) -> str:
        """Those of the cases at fault that are in the first of their blocks."""
        part, library, identity = self.study.parts[0], self.study.library, identity[is_at_fault]
        # A lazy frame's batches need not be in the library of its result.
        of_cases = library_of(part.identities, column=True) or library
        if not block.size:
            return part.describe_cases(of_cases, identity)
        block = block[is_at_fault]
        more = np.unique(block).size - 1
        repeat = "" if part.repeats is None else f"{REPEAT}={library.values(part.repeats[block[:1]])[0]!r}"
        where = ", ".join(filter(None, [self.study.describe_group(part.group_of_block[block[0]]), repeat]))
        elsewhere = f", and others in {more:,} more group{'s' * (more > 1)}" if more else ""
        return f"{part.describe_cases(of_cases, identity[block == block[0]])} in {where}{elsewhere}"
