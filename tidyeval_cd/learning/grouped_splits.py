"""The ways in which one estimator splits its rows, with groups kept whole: folds, validation sets, Platt scaling."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import copy
from inspect import unwrap
from itertools import combinations
from numbers import Integral, Real
from types import FunctionType, MethodType
from typing import Any

import numpy as np
from sklearn import clone, config_context
from sklearn.base import is_classifier
from sklearn.model_selection import GroupKFold, StratifiedGroupKFold, cross_validate
from sklearn.svm import SVC, NuSVC
from sklearn.utils import _safe_indexing, check_random_state
from sklearn.utils.validation import has_fit_parameter

from tidyeval_cd.arrays.compiled import Array
from tidyeval_cd.errors import FitError
from tidyeval_cd.learning.estimators import is_resampler, is_search, splits_by_group
from tidyeval_cd.learning.folds import FoldUnits

Splits = list[tuple[Array, Array]]
# Above this many rows, histogram boosting stops early by default.
_STOPS_EARLY_FROM = 10_000
_DEFAULT_FOLDS = 5


def splits_rows(part: Any, n_rows: float) -> bool:
    """Whether it makes folds or a validation set, other than by a splitter of the user's that wants no groups."""
    return _wants_folds(part) or _stops_early(part, n_rows) or _scales_margins(part)


def can_split_whole(part: Any) -> bool:
    if _has_cv(part):
        # These two options of ridge regression exist for its leave-one-out shortcut alone.
        needs_shortcut = getattr(part, "store_cv_results", False) or getattr(part, "alpha_per_target", False)
        allowed = getattr(part, "_parameter_constraints", {}).get("cv", ())
        takes_splits = any(each == "cv_object" for each in allowed) and not needs_shortcut
        # InstanceHardnessThreshold declares that it takes splits, but needs a number.
        return (takes_splits and not is_resampler(part)) or is_search(part) or splits_by_group(part)
    takes_rows = has_fit_parameter(part, "X_val") or hasattr(part, "_make_validation_split")
    return isinstance(part, SVC | NuSVC) or takes_rows or _splitting_method(part) is not None


def fit_with_whole_groups(
    part: Any, fit: Callable[..., Any], X: Any, y: Any, groups: Array, arguments: dict[str, Any]
) -> Any:
    # With one site to train on, there is nothing to keep apart.
    is_alone = (groups == groups[0]).all() and not (_has_cv(part) and splits_by_group(part))
    if is_alone or not splits_rows(part, groups.size) or not can_split_whole(part):
        return fit(X, y, **arguments)
    targets = np.zeros(groups.size) if y is None else np.asarray(y).ravel()
    if _wants_folds(part):
        with setting(part, cv=_splits(part, X, targets, groups)):
            return fit(X, y, **arguments)
    if _scales_margins(part):
        fit(X, y, **arguments)
        _scale_margins(part, X, targets, groups, arguments)
        return part
    is_held = _held_out(part, targets, groups, part.validation_fraction)
    return _fit_validated(part, fit, X, targets, is_held, arguments) if is_held.any() else fit(X, y, **arguments)


@contextmanager
def setting(part: Any, **values: Any) -> Iterator[None]:
    """Give it some attributes for a while."""
    before = {name: vars(part)[name] for name in values.keys() & vars(part)}
    vars(part).update(values)
    try:
        yield
    finally:
        for name in values:
            del vars(part)[name]
        vars(part).update(before)


def leaves_folds_open(part: Any) -> bool:
    return _has_cv(part) and (part.cv is None or isinstance(part.cv, Real))


def _has_cv(part: Any) -> bool:
    return "cv" in getattr(part, "__dict__", ())


def _wants_folds(part: Any) -> bool:
    if has_fit_parameter(part, "groups") and not hasattr(part, "_parameter_constraints") and not is_search(part):
        return False
    return leaves_folds_open(part) or (_has_cv(part) and splits_by_group(part))


def _stops_early(part: Any, n_rows: float) -> bool:
    if getattr(part, "validation_fraction", None) is None or getattr(part, "solver", None) == "lbfgs":
        return False
    switch = getattr(part, "early_stopping", getattr(part, "n_iter_no_change", None))
    return n_rows > _STOPS_EARLY_FROM if switch == "auto" else bool(switch)


def _scales_margins(part: Any) -> bool:
    return isinstance(part, SVC | NuSVC) and not isinstance(part.probability, str) and bool(part.probability)


def _strata(part: Any, targets: Array) -> Array | None:
    """Each row's class, if there are classes. A selector or an encoder does not say so itself."""
    distinct, codes = np.unique(targets, return_inverse=True)
    return codes if is_classifier(part) or targets.dtype.kind != "f" or distinct.size == 2 else None


def _splits(part: Any, X: Any, targets: Array, groups: Array) -> Splits:
    if not leaves_folds_open(part):
        splitter = copy(part.cv)
        if isinstance(splitter, GroupKFold | StratifiedGroupKFold):
            splitter.n_splits = _at_most(splitter.n_splits, groups)
        return list(splitter.split(X, targets, groups))
    if part.cv is None or isinstance(part.cv, Integral):
        return _folds(_strata(part, targets), groups, int(part.cv or _DEFAULT_FOLDS))
    if not (is_held := _held_out(part, targets, groups, part.cv)).any():
        raise FitError(f"{type(part).__name__} needs two participants of one class to set a validation set aside.")
    return [(np.flatnonzero(~is_held), np.flatnonzero(is_held))]


def _at_most(n_folds: int, groups: Array) -> int:
    return max(min(n_folds, np.unique(groups).size), 2)


def _fewest_groups(strata: Array, groups: Array) -> int:
    """How many groups hold the class that the fewest do."""
    return min(np.unique(groups[strata == each]).size for each in np.unique(strata))


def _folds(strata: Array | None, groups: Array, n_folds: int) -> Splits:
    if strata is not None and np.unique(strata).size == 2:
        # A fold without one of the classes has no AUC.
        n_folds = min(n_folds, _fewest_groups(strata, groups))
    splitter = (GroupKFold if strata is None else StratifiedGroupKFold)(_at_most(n_folds, groups))
    return [(train, test) for train, test in splitter.split(groups, strata, groups) if test.size]


def _held_out(part: Any, targets: Array, groups: Array, share: float) -> Array:
    """Mark a share of the groups, or about so many rows: of each class at least one group, but never all."""
    strata = _strata(part, targets)
    units = FoldUnits.of(np.zeros(groups.size, int) if strata is None else strata, groups)
    share = share / groups.size if share >= 1 else share
    random, is_held = check_random_state(getattr(part, "random_state", 0)), np.zeros(len(units), bool)
    for stratum in np.unique(units.strata):
        members = random.permutation(np.flatnonzero(units.strata == stratum))
        is_held[members[: min(max(round(share * members.size), 1), members.size - 1)]] = True
    return is_held[units.of_row]


def _fit_validated(
    part: Any, fit: Callable[..., Any], X: Any, y: Array, is_held: Array, arguments: dict[str, Any]
) -> Any:
    """Fit an estimator that stops early, by its own rule but on the marked rows."""
    sides, was_asked = (np.flatnonzero(~is_held), np.flatnonzero(is_held)), []

    def split(*arrays: Any, **_: Any) -> list[Any]:
        was_asked.append(True)
        return [None if each is None else _safe_indexing(each, rows) for each in arrays for rows in sides]

    def mark(*_: Any, **__: Any) -> Array:
        was_asked.append(True)
        return is_held

    if has_fit_parameter(part, "X_val"):
        X, X_val, y, y_val, weight, weight_val = split(X, y, arguments.get("sample_weight"))
        return fit(X, y, sample_weight=weight, X_val=X_val, y_val=y_val, sample_weight_val=weight_val)
    # The others take no validation set. For this one fit, ours stands in for the function that would draw theirs.
    name = _splitting_method(part)
    replaced = {name: _with_split(part, name, split)} if name else {"_make_validation_split": mark}
    with setting(part, **replaced):
        part._validate_params()
        replaced.get("fit", fit)(X, y, **arguments)
    if not was_asked:
        raise FitError(f"{type(part).__name__} drew its own validation set, by row. Turn its early stopping off.")
    return part


def _splitting_method(part: Any) -> str | None:
    """Where scikit-learn's boosting and its networks call `train_test_split`."""
    for name in ("fit", "_fit_stochastic"):
        function = unwrap(getattr(type(part), name, len))
        if function.__module__.startswith("sklearn.") and "train_test_split" in function.__code__.co_names:
            return name
    return None


def _with_split(part: Any, name: str, split: Callable[..., Any]) -> Callable[..., Any]:
    """A copy of a method that finds `split` under the name `train_test_split`. scikit-learn itself is not touched."""
    original = unwrap(getattr(type(part), name))
    names = original.__globals__ | {"train_test_split": split}
    function = FunctionType(original.__code__, names, name, original.__defaults__, original.__closure__)
    function.__kwdefaults__ = original.__kwdefaults__
    return MethodType(function, part)


def _scale_margins(svm: Any, X: Any, y: Array, groups: Array, arguments: dict[str, Any]) -> None:
    """Fit the sigmoid of each pair of classes again. libsvm has fitted it on folds of rows."""
    from sklearn.calibration import _sigmoid_calibration

    margins: list[Array] = []

    def note_margins(fitted: Any, X: Any, y: Any) -> float:
        margins.append(fitted.decision_function(X))
        return 0.0

    codes = np.searchsorted(svm.classes_, y)
    for number, pair in enumerate(combinations(range(svm.classes_.size), 2)):
        rows = np.flatnonzero(np.isin(codes, pair))
        if _fewest_groups(codes[rows], groups[rows]) < 2:
            # No fold could both learn and test that class.
            continue
        folds = _folds(codes[rows], groups[rows], min(_DEFAULT_FOLDS, np.bincount(codes[rows]).max()))
        splits = [(rows[train], rows[test]) for train, test in folds if np.ptp(codes[rows[train]])]
        if not splits:
            raise FitError(f"{type(svm).__name__} has too few participants of a class to fit its probabilities.")
        weights = {code: svm.class_weight_[code] for code in pair}
        unscaled = clone(svm).set_params(probability=type(svm)().probability, gamma=svm._gamma, class_weight=weights)
        margins.clear()
        with config_context(enable_metadata_routing=False):
            cross_validate(unscaled, X, codes, cv=splits, scoring=note_margins, params=arguments, error_score="raise")
        tested, weight = np.concatenate([test for _, test in splits]), arguments.get("sample_weight")
        slope, intercept = _sigmoid_calibration(
            np.concatenate(margins),
            codes[tested] == pair[1],
            None if weight is None else np.asarray(weight, float)[tested],
        )
        # libsvm's margin is positive for the first class of the pair.
        svm._probA[number], svm._probB[number] = slope, -intercept
