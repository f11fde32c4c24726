"""Finding the parts of a model that split rows for themselves, and seeing that they learn each row's participant."""

from collections.abc import Iterator
from inspect import signature
from typing import Any

import numpy as np
from sklearn import clone, config_context
from sklearn.base import is_classifier
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.utils.validation import has_fit_parameter

from tidyeval_cd.errors import InputError, InputWarning, warn
from tidyeval_cd.learning.estimators import (
    children,
    fits_on_all_rows,
    grids,
    is_resampler,
    is_search,
    parts,
    splits_by_group,
)
from tidyeval_cd.learning.fit_arguments import can_route
from tidyeval_cd.learning.group_carriers import make_carrier, routes_groups
from tidyeval_cd.learning.grouped_splits import can_split_whole, leaves_folds_open, splits_rows
from tidyeval_cd.learning.numbered_classes import with_numbered_classes

# A search over one of these may make an estimator split its rows.
_SWITCHES = {"cv", "early_stopping", "n_iter_no_change", "probability", "validation_fraction"}


def with_grouped_folds(name: Any, model: Any, copies_rows: bool, n_rows: float) -> tuple[Any, bool]:
    """A copy that keeps a participant's rows, or the copies of a row, together; and whether it needs routing."""
    model = clone(model)
    if copies_rows or any(map(is_resampler, parts(model))):
        n_rows = np.inf
    plan = _GroupingPlan(name, copies_rows, n_rows)
    with config_context(enable_metadata_routing=True):
        plan.prepare(model)
    is_routed = any(map(routes_groups, parts(model)))
    if is_routed:
        for part in reversed(list(parts(model))):
            if hasattr(part, "fit") and not can_route(part):
                make_carrier(part)
    if plan.by_row:
        warn(
            f"Model {name!r} may train and validate on {plan.leak} at once, since scikit-learn offers no way to "
            f"keep them together in its {' or '.join(dict.fromkeys(plan.by_row))}. The scores are still those of "
            "new cases, but the model may be worse for it.",
            InputWarning,
        )
    return model, is_routed


class _GroupingPlan:
    """Makes a carrier of each estimator that needs the groups, and of all those around it."""

    def __init__(self, name: Any, copies_rows: bool, n_rows: float) -> None:
        self.name, self.copies_rows, self.n_rows = name, copies_rows, n_rows
        self.leak = "the copies of a weighted row" if copies_rows else "a participant's rows"
        # The parts that go on splitting by row.
        self.by_row: list[str] = []

    def prepare(self, part: Any, barrier: Any = None, varied: frozenset[str] = frozenset()) -> bool:
        """Whether it has become a carrier.

        `barrier` is an estimator around it that cannot pass the groups on, and `varied` what searches around it set.
        """
        is_stack = hasattr(part, "final_estimator")
        if is_stack and part.final_estimator is None and not is_classifier(part):
            part.final_estimator = RidgeCV()
        inner_barrier = barrier if barrier is not None or _passes_groups(part) else part
        varied |= {key.split("__")[-1] for grid in grids(part) for key in grid} & _SWITCHES
        is_around = sum(self.prepare(each, inner_barrier, varied) for each in _fitted_children(part)) > 0
        may_split = barrier is None and not varied.isdisjoint(dir(part)) and can_split_whole(part)
        is_needed = self._splits(part, barrier) or is_around or may_split
        if is_around:
            for each in _on_the_way(part):
                make_carrier(each)
        if is_needed:
            make_carrier(part)
        return is_needed

    def _splits(self, part: Any, barrier: Any) -> bool:
        if is_search(part) and not leaves_folds_open(part) and not splits_by_group(part):
            if self.copies_rows:
                self._refuse("Give it a number of folds as cv")
            return False
        if not splits_rows(part, self.n_rows):
            return barrier is None and has_fit_parameter(part, "groups")
        if barrier is None and can_split_whole(part):
            return True
        if barrier is not None and (is_search(part) or splits_by_group(part)):
            self._refuse(f"Move it out of {type(barrier).__name__}")
        self.by_row.append(type(part).__name__ + f" within {type(barrier).__name__}" * (barrier is not None))
        return False

    def _refuse(self, remedy: str) -> None:
        way_out = "pass weighted_fit=False" if self.copies_rows else "accept that by giving it KFold as cv"
        raise InputError(
            f"Model {self.name!r} has inner folds that would train and test on {self.leak} at once. "
            f"{remedy}, or {way_out}."
        )


def _fitted_children(part: Any) -> list[Any]:
    is_prefit = getattr(part, "prefit", False) or (isinstance(cv := getattr(part, "cv", None), str) and cv == "prefit")
    return [] if is_prefit else children(part)


def _passes_groups(part: Any) -> bool:
    """Whether what it fits can be told the groups of its own rows."""
    if fits_on_all_rows(part) or is_search(part):
        return True
    # It would hand the groups of all rows to a fit on some.
    if type(part).__name__ == "IterativeImputer" or not children(part):
        return False
    try:
        is_router = hasattr(part.get_metadata_routing(), "route_params")
    except NotImplementedError:
        # The refusal may be a member's, which its carrier will lift.
        is_router = not all(map(can_route, children(part)))
    except AttributeError:
        return False
    return is_router and any(each.kind is each.VAR_KEYWORD for each in signature(part.fit).parameters.values())


def _is_wrapper(part: Any) -> bool:
    return bool(children(part)) or (hasattr(part, "fit") and "estimator" in signature(type(part)).parameters)


def _on_the_way(part: Any) -> Iterator[Any]:
    """What stands between an estimator and the carriers within it, though it splits nothing itself."""
    if is_search(part):
        # A grid may put a carrier anywhere in it.
        yield from (each for each in parts(part.estimator) if each is part.estimator or _is_wrapper(each))
        yield from filter(is_resampler, parts(part))
    if hasattr(part, "steps"):
        yield from filter(is_resampler, children(part))
    if hasattr(part, "final_estimator"):
        # A stack hands whatever it is given to its final estimator too.
        given = part.final_estimator
        part.final_estimator = LogisticRegression() if given is None else with_numbered_classes(given)
        yield part.final_estimator
