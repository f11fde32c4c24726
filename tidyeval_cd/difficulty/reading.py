"""From the user's frame to cases that can be held out."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tidyeval_cd.difficulty.holdout import LabelledRows
from tidyeval_cd.difficulty.misses import spread_of
from tidyeval_cd.errors import InputError, LimitError, choice, listing, option
from tidyeval_cd.frames.column import Column
from tidyeval_cd.frames.user_frame import UserFrame
from tidyeval_cd.labels import Labels
from tidyeval_cd.learning.encoding import Encoding
from tidyeval_cd.learning.features import feature_columns, feature_names
from tidyeval_cd.limits import MAX_CLASSES, SURELY_CLASSES
from tidyeval_cd.tasks.task import Task

FEWEST_ROWS = 20
# Past this, only the methods whose cost hardly grows with the classes are offered.
MANY_CLASSES = 200
MAX_LEAVE_ONE_OUT = 20_000
# One to hold out, one to validate on and one to train on.
_FEWEST_PER_CLASS = 3
_RARE = 5
_MOST_BANDS = 10


@dataclass(frozen=True)
class FrameReader:
    """The arguments that say how to read a frame."""

    target_col: Any
    feature_cols: Any
    id_col: Any
    # None where the target is to tell.
    task: Task | None
    class_weight: str | None
    scale: bool

    def read(self, source: UserFrame, new: UserFrame | None) -> tuple[LabelledRows, LabelledRows | None]:
        """The rows to learn from, and any `new` rows, prepared as those were. New rows need not have a target."""
        target = source.column(self.target_col, "target_col")
        target.require_complete()
        is_regression = _is_regression(target, self.task)
        if is_regression and self.class_weight == "balanced":
            raise InputError(choice("class_weight", "balanced") + " has no meaning for regression. Leave it out.")
        labels = _bands(target) if is_regression else _read_labels(target)
        units = np.arange(source.n_rows) if self.id_col is None else self._ids(source).codes.codes.astype(np.intp)
        roles = {self.id_col: "id_col"}
        columns = feature_columns(source, self.feature_cols, target.name, roles)
        encoding = Encoding.learn(columns, scale=self.scale, named=self.feature_cols is not None)
        # Single precision is enough only for values around 0.
        precision = np.float32 if self.scale else np.float64
        cases = LabelledRows(encoding.apply(columns, precision), labels, units)
        if is_regression:
            cases = replace(cases, values=_standardised(target, target))
        else:
            cases = replace(cases, weights=balancing_weights(labels, self.class_weight))
        if new is None:
            return cases, None

        self._require_other_participants(source, new)
        names = feature_names(source, self.feature_cols, target.name, roles)
        if lacking := [name for name in names if name not in new.names]:
            raise InputError(
                f"The data lacks the features {listing(lacking)} of train_data. Add them, or name those that both "
                "have in " + option("feature_cols") + "."
            )
        features = encoding.apply([new.column(name, "feature_cols") for name in names], precision)
        scored = LabelledRows(features, np.zeros(new.n_rows, np.intp), np.arange(new.n_rows))
        if self.target_col not in new.names:
            return cases, scored
        new_target = new.column(self.target_col, "target_col")
        new_target.require_complete()
        if is_regression:
            return cases, replace(scored, values=_standardised(new_target, target))
        return cases, replace(scored, labels=_known_labels(new_target, target))

    def _ids(self, source: UserFrame) -> Column:
        ids = source.column(self.id_col, "id_col")
        if self.id_col == self.target_col:
            raise InputError(
                f"{self.id_col!r} is both "
                + option("target_col")
                + " and "
                + option("id_col")
                + ". They must be different columns."
            )
        ids.require_complete()
        return ids

    def _require_other_participants(self, source: UserFrame, new: UserFrame) -> None:
        if self.id_col is None:
            return
        known, others = (each.library.to_list(self._ids(each).levels) for each in (source, new))
        trained_on = Labels(known)
        if shared := [each for each in others if trained_on.find(each) is not None]:
            raise InputError(
                f"{self.id_col!r} = {listing(shared)} are in both the data and train_data, so the models would have "
                "seen them. Leave them out of train_data."
            )


def balancing_weights(labels: NDArray[np.intp], class_weight: str | None) -> NDArray[np.float64] | None:
    """Weigh rows so that all classes count the same, if that is asked for or a class is rare."""
    counts = np.bincount(labels)
    if class_weight is None or (class_weight == "auto" and _RARE * counts.min() >= counts.max()):
        return None
    return (len(labels) / len(counts) / counts)[labels]


def count_folds(cases: LabelledRows, folds: int | None, target: Column, id_col: Any) -> int:
    """Give the number of folds, None being leave-one-out, if the cases can be split that way."""
    units, noun = len(cases.fold_units), "rows" if id_col is None else "participants"
    if len(cases) < FEWEST_ROWS:
        raise InputError(
            f"The data has {len(cases)} rows, too few to train models on: at least {FEWEST_ROWS} are needed. "
            "Add data, or use " + choice("method", "kdn") + "."
        )
    needed = max(folds or 0, _FEWEST_PER_CLASS)
    sizes = np.bincount(np.unique(cases.units * cases.classes + cases.labels) % cases.classes)
    if cases.values is not None and units < needed:
        raise InputError(
            f"The data has {units} {noun}, but {needed} are needed. Add data, or lower " + option("folds") + "."
        )
    if cases.values is None and sizes.min() < needed:
        small = {target.labels[code]: int(sizes[code]) for code in np.flatnonzero(sizes < needed)[:5]}
        may_be_measured = target.is_numeric and cases.classes > SURELY_CLASSES
        lower = ", or pass " + option("folds", int(sizes.min())) if sizes.min() >= _FEWEST_PER_CLASS else ""
        raise InputError(
            f"Column {target} has classes too small to split: each needs at least {needed} {noun}, and "
            + ", ".join(f"{label!r} has {size}" for label, size in small.items())
            + ". Merge or drop such classes"
            + lower
            + "."
            + (" If these are measurements, pass " + choice("type", "gaussian") + "." if may_be_measured else "")
        )
    if folds is None and units > MAX_LEAVE_ONE_OUT:
        raise LimitError(
            choice("folds", "loo")
            + f" trains models for each of {units:,} {noun}, and its limit is {MAX_LEAVE_ONE_OUT:,}. "
            "Use a number of folds."
        )
    return folds or units


def _is_regression(target: Column, task: Task | None) -> bool:
    if task is not None:
        return not task.has_classes
    if not target.is_numeric or target.codes.n_levels <= SURELY_CLASSES:
        return False
    if target.is_whole:
        raise InputError(
            f"Column {target} holds {target.codes.n_levels:,} different whole numbers. Pass "
            + choice("type", "gaussian")
            + " if they are measurements, or "
            + choice("type", "multinomial")
            + " if they are classes."
        )
    return True


def _standardised(target: Column, training: Column) -> NDArray[np.float64]:
    spread = spread_of(training.numbers())
    return target.numbers() / spread - (training.numbers() / spread).mean()


def _bands(target: Column) -> NDArray[np.intp]:
    """Equally many rows in each band, from low targets to high."""
    ranks = target.numbers().argsort(kind="stable").argsort()
    return ranks * max(1, min(_MOST_BANDS, len(ranks) // FEWEST_ROWS)) // len(ranks)


def _known_labels(target: Column, training: Column) -> NDArray[np.intp]:
    positions = [Labels(training.labels).find(label) for label in target.labels]
    if unknown := [label for label, position in zip(target.labels, positions, strict=True) if position is None]:
        raise InputError(
            f"Column {target} has the classes {listing(unknown)}, but train_data has only {listing(training.labels)}. "
            "Spell them the same, or leave those rows out."
        )
    return np.array(positions, np.intp)[target.codes.codes]


def _read_labels(target: Column) -> NDArray[np.intp]:
    classes = target.codes.n_levels
    if classes > MAX_CLASSES:
        raise LimitError(f"Column {target} has {classes:,} classes, and the limit is {MAX_CLASSES:,}. Merge rare ones.")
    if classes < 2:
        raise InputError(f"Column {target} has the one class {listing(target.labels)}. At least two are needed.")
    Labels(target.labels).refuse_lookalikes(target, "recode them, such as to 0, 1, 2,")
    return target.codes.codes.astype(np.intp)
