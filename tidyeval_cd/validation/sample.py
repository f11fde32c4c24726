"""The rows to train on and to score, read by the rules of `evaluate` before any model is fitted."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tidyeval_cd.arrays.codes import combine
from tidyeval_cd.arrays.compiled import Array
from tidyeval_cd.arrays.threads import once
from tidyeval_cd.cases import TASKS, Cases, Form, Task
from tidyeval_cd.difficulty.choices import METHODS
from tidyeval_cd.difficulty.features import Encoding, is_named_as_id
from tidyeval_cd.errors import InputError, InputTypeError, listing
from tidyeval_cd.frames.column import Column
from tidyeval_cd.frames.source import Source, as_names, library_named
from tidyeval_cd.inputs.labels import Labels, label_text
from tidyeval_cd.inputs.request import Request
from tidyeval_cd.inputs.study import Study, prepare
from tidyeval_cd.inputs.task import refuse_lookalikes
from tidyeval_cd.metrics.measures import Measure
from tidyeval_cd.metrics.selection import Selection
from tidyeval_cd.options import check_choice
from tidyeval_cd.validation.estimators import may_give_probabilities, parts, predicts_classes

_ROLES = ("id_col", "cluster_col", "weight_col", "difficulty_col")
_NOT_TAKEN = ("prediction_cols", "model_cols", "apply_softmax", "case_col", "are_classes")
# What scikit-learn and cvms call them.
_KNOWN_ELSEWHERE = {"cv": "folds", "fold_cols": "folds", "scoring": "metrics", "groups": "id_col or cluster_col"}


@dataclass(frozen=True)
class Sample:
    """The usable rows of the data. Elsewhere in this package a row is a position among these.

    `by_row` has a case for each of them, and `by_case` one for each ID, or is the same without `id_col`.
    In both, the targets stand in for the predictions that are still to come.
    """

    source: Source
    by_row: Study
    by_case: Study
    # The most that any of the models gives, and the metrics that this allows.
    form: Form
    measures: list[Measure]
    feature_names: list[Any]

    def __len__(self) -> int:
        return len(self.cases)

    @property
    def cases(self) -> Cases:
        return self.by_row.parts[0]

    @property
    def request(self) -> Request:
        return self.by_case.request

    @property
    def participants(self) -> Array | None:
        """The code of each row's cluster or else ID, which no fold may split."""
        return self.cases.identity if self.cases.cluster is None else self.cases.cluster

    @once
    def case_of_row(self) -> Array:
        """Under `id_col`, each row's position in `by_case`."""
        cases = self.cases
        assert cases.identity is not None
        return combine(cases.group, cases.n_groups, cases.identity, len(self.by_row.identities)).codes

    def column(self, name: Any, argument: str) -> Column:
        column = self.source.column(name, argument)
        return column if self.cases.row is None else column.take(self.cases.row)

    def features(self) -> Any:
        """The feature columns as a pandas frame, or as a polars one if the data is."""
        library = self.source.library
        frame = library.select(self.source.frame, self.feature_names)
        if library is library_named("pyarrow"):
            frame = frame.to_pandas()
        return frame if self.cases.row is None else take_rows(frame, self.cases.row)

    def labels(self) -> list[Any]:
        """The classes as the models learn them: the user's own labels wherever scikit-learn takes those."""
        classes = list(self.cases.classes)
        are_whole = all(isinstance(label, int | float) and label % 1 == 0 for label in classes)
        return classes if are_whole else [label_text(label) for label in classes]

    def targets(self) -> Array:
        return np.array(self.labels())[self.cases.target] if self.cases.classes else self.cases.target


def as_array(frame: Any) -> Any:
    """Features as an array if all are plain numbers, and else as they are."""
    plain = {"float64", "int64"} if hasattr(frame, "iloc") else {"Float64", "Int64"}
    return np.asfortranarray(frame.to_numpy()) if set(map(str, set(frame.dtypes))) <= plain else frame


def take_rows(frame: Any, rows: Array) -> Any:
    if isinstance(frame, np.ndarray):
        # Column by column, as a frame is laid out: the layout decides the order of sums.
        return np.asarray(frame).T.take(rows, axis=1).T
    return frame.take(rows) if hasattr(frame, "iloc") else frame[rows]


def read_sample(
    data: Any,
    target_col: Any,
    models: Mapping[Any, Any],
    feature_cols: Any,
    fold_cols: Sequence[Any],
    type: Task | None,
    options: Mapping[str, Any],
) -> Sample:
    source = Source(data)
    for name in _NOT_TAKEN:
        if name in options:
            raise InputTypeError(f"{name} has no meaning here: the predictions come from the models.")
    for name in options.keys() & _KNOWN_ELSEWHERE:
        raise InputTypeError(f"There is no argument {name!r}. Pass {_KNOWN_ELSEWHERE[name]}.")
    target = source.column(target_col, "target_col")
    by = [column.name for column in source.group_columns(options.get("by"))]
    roles = {target.name: "target_col"} | {source.column(name, "folds").name: "folds" for name in fold_cols}
    for argument in _ROLES:
        for name in as_names(argument, options.get(argument)):
            if name == target.name:
                raise InputError(f"Column {name!r} cannot be both target_col and {argument}.")
            roles[source.column(name, argument).name] = argument
    source.require_rows()

    stand_in = "Prediction"
    while stand_in in source.names:
        stand_in += "_"
    columns = source.with_groups(list(roles), options.get("by"))
    frame = source.library.from_columns(columns | {stand_in: target.native})
    selection = Selection.of(options.get("metrics"))
    settled = {**options, "by": by, "metrics": None, "are_classes": True}
    request = Request.of(target_col, stand_in, _settle_task(type, models, target, options), settled)
    by_case = prepare(frame, request)
    if type is None and request.type == "multinomial" and len(by_case.parts[0].classes) == 2:
        # The other classes were only in rows that are left out.
        request = replace(request, type="binomial")
        by_case = prepare(frame, request)
    by_row = by_case
    if request.id_col is not None:
        by_row = prepare(frame, replace(request, id_col=None, case_col=request.id_col, id_method="mean"))
    cases = by_row.parts[0]
    if cases.classes and (cases.target == cases.target[0]).all():
        raise InputError(f"Column {target} has the one class {cases.classes[cases.target[0]]!r}. Two are needed.")
    form, measures = _choose_measures(cases, models, selection, request)
    features = _features(source, feature_cols, roles, by)
    sample = Sample(source, _detached(by_row), _detached(by_case), form, measures, features)
    if any(getattr(part, "encodes_any_column", False) for part in parts(models)):
        # Refuses identifiers now. Such a model would learn from them without complaint.
        Encoding.learn([sample.column(name, "feature_cols") for name in features], named=feature_cols is not None)
    if feature_cols is None:
        _refuse_row_numbers(sample)
    return sample


def _refuse_row_numbers(sample: Sample) -> None:
    """They give the label away in data that is sorted by it. Only the name tells them from an honest count."""
    for name in sample.feature_names:
        if is_named_as_id(name):
            column = sample.column(name, "feature_cols")
            if column.is_numeric and not (np.nan_to_num(column.raw) % 1).any() and column.codes.n_levels >= 10:
                raise InputError(
                    f"Column {column} looks like an identifier or a row number. Leave it out of feature_cols, or pass "
                    "it as id_col if it names participants. If it is a measurement, name it in feature_cols."
                )


def _choose_measures(
    cases: Cases, models: Mapping[Any, Any], selection: Selection, request: Request
) -> tuple[Form, list[Measure]]:
    form: Form = "values"
    if cases.classes:
        form = "probabilities" if any(map(may_give_probabilities, models.values())) else "classes"
    if form == "classes":
        wanted = [m.name for m, is_on in selection.named(cases.task).items() if is_on and not m.is_served_by(form)]
        wanted += ["cutoff"] * (request.cutoff != 0.5 and request.id_col is None)
        if wanted:
            raise InputError(
                f"{wanted[0]} needs probabilities, and {listing(models)} can give only classes. "
                "Wrap such a model in CalibratedClassifierCV."
            )
    is_voted = form == "probabilities" and request.id_method == "majority"
    return form, selection.resolve(cases.task, "votes" if is_voted else form, cases.difficulty is not None)


def _detached(study: Study) -> Study:
    return replace(study, parts=[part.detached() for part in study.parts])


def _settle_task(type: Task | None, models: Mapping[Any, Any], target: Column, options: Mapping[str, Any]) -> Task:
    kinds = {name: predicts_classes(model) for name, model in models.items()}
    classifiers, regressors = ([name for name, kind in kinds.items() if kind is wanted] for wanted in (True, False))
    if classifiers and regressors:
        raise InputError(
            f"models mixes classifiers ({listing(classifiers)}) with regressors ({listing(regressors)}). "
            "Compare one kind at a time."
        )
    if type is not None:
        task = check_choice("type", type, TASKS)
        misfits, kind = (classifiers, "classifier") if task == "gaussian" else (regressors, "regressor")
        if misfits:
            raise InputError(f"Model {misfits[0]!r} is a {kind}, which cannot solve a {task} problem.")
        return task
    if regressors:
        return "gaussian"
    if not classifiers and target.is_numeric:
        raise InputError(f"The models do not say whether they classify or regress. Pass type, one of {listing(TASKS)}.")
    if target.kind == "float" and (np.nan_to_num(target.raw) % 1).any():
        raise InputError(
            f"Column {target} holds fractions, but the models are classifiers. Pass regressors or, if those are "
            'classes, type="binomial" or "multinomial".'
        )
    refuse_lookalikes(Labels(target.known_labels), target)
    return "binomial" if len(target.known_labels) <= 2 or options.get("positive") is not None else "multinomial"


def _features(source: Source, feature_cols: Any, roles: Mapping[Any, str], by: Sequence[Any]) -> list[Any]:
    if feature_cols is None:
        # Difficulties are estimated from the labels, and would give them away.
        names = [name for name in source.names if name not in (*roles, *by, *METHODS)]
    else:
        names = as_names("feature_cols", feature_cols)
    for name in names:
        if name in roles:
            raise InputError(f"{name!r} is {roles[name]}, so it cannot be a feature. Leave it out of feature_cols.")
    if not names:
        raise InputError(f"There is no feature column to train on. The data has {listing(source.names, 20)}.")
    if len(set(source.names)) < len(source.names) or feature_cols is not None:
        return [source.column(name, "feature_cols").name for name in names]
    return names
