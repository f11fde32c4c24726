"""Bringing weights, groups and difficulties to the parts of a model that take them.

Where names such as `step__sample_weight` reach every part, they are used. Otherwise scikit-learn's metadata routing is.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from inspect import signature
from typing import Any

import sklearn
from sklearn import clone, config_context, get_config
from sklearn.base import is_classifier
from sklearn.exceptions import UnsetMetadataPassedError
from sklearn.linear_model import RidgeClassifierCV, RidgeCV
from sklearn.metrics import get_scorer
from sklearn.preprocessing import TargetEncoder
from sklearn.utils.metadata_routing import MetadataRequest, MetadataRouter, get_routing_for_object
from sklearn.utils.validation import has_fit_parameter

from tidyeval_cd.learning.estimators import (
    grids,
    is_search,
    members,
    needs_difficulty,
    parts,
    resamples,
    splits_by_group,
)
from tidyeval_cd.learning.group_carriers import Carrier

WEIGHT = "sample_weight"
# These hand the weights to their members without routing, though `fit` does not name them.
_PASSING_ON = ("Voting", "Stacking", "RFE", "SelectFromModel", "TransformedTargetRegressor")
# By this version, a search also scores by the weights without routing, and bagging draws its rows by them.
_WEIGHS_BY_ITSELF = tuple(map(int, sklearn.__version__.split(".")[:2])) >= (1, 8)


@dataclass(frozen=True)
class FitArguments:
    """The arguments of a model's `fit` that get a value for each row, and the kind of value each gets."""

    kinds: dict[str, str]
    is_routed: bool

    @property
    def has_weights(self) -> bool:
        return WEIGHT in self.kinds.values()


def with_fit_arguments(model: Any, available: set[str], is_routed: bool = False) -> tuple[Any, FitArguments]:
    """A model, ready for those of "sample_weight", "groups" and "difficulty" that are `available` and that it takes."""
    is_routed = is_routed or needs_difficulty(model) or (get_config()["enable_metadata_routing"] and can_route(model))
    offered = available - {WEIGHT}
    if WEIGHT in available and (is_routed or _gains_by_routing(model)):
        with config_context(enable_metadata_routing=True):
            if _is_weighted_by_routing(asking := _asking_for_weights(model)):
                model, offered, is_routed = asking, available, True
    if not is_routed:
        finders = {WEIGHT: _weight_names, "groups": _group_names}
        kinds = {name: kind for kind in finders.keys() & available for name in finders[kind](model)}
        return model, FitArguments(kinds, False)
    with config_context(enable_metadata_routing=True):
        taken = get_routing_for_object(model).consumes("fit", offered)
    return model, FitArguments({name: name for name in taken}, True)


def can_route(model: Any) -> bool:
    """Whether none of its parts refuses metadata routing, as AdaBoost does."""
    try:
        with config_context(enable_metadata_routing=True):
            get_routing_for_object(model)
    except NotImplementedError:
        return False
    return True


def _weight_names(model: Any) -> list[str]:
    if hasattr(model, "steps"):
        steps = [[f"{step}__{name}" for name in _weight_names(part)] for step, part in model.steps]
        return [name for names in steps for name in names] if steps[-1] and not resamples(model) else []
    if is_search(model):
        # The same arguments go to every candidate, and one that does not take them would fail and be passed over.
        names = _weight_names(model.estimator)
        return names if all(each is not None and _weight_names(each) == names for each in _swapped(model)) else []
    kind = type(model).__name__
    if kind.startswith(_PASSING_ON) and kind != "RFECV":
        return [WEIGHT] * all(_weight_names(each) == [WEIGHT] for each in members(model))
    # Some draw rows by the weights where a member takes none. The others look at the member's signature.
    draws_rows = kind.startswith("AdaBoost") or (kind.startswith("Bagging") and _WEIGHS_BY_ITSELF)
    needing = [] if draws_rows else members(model)
    return [WEIGHT] * (
        all(has_fit_parameter(each, WEIGHT) for each in [model, *needing]) and all(map(_weight_names, needing))
    )


def _gains_by_routing(model: Any) -> bool:
    fitted = [part for part in parts(model) if hasattr(part, "fit")]
    # Under routing, it fails unless it is given groups.
    if any(isinstance(part, TargetEncoder) for part in fitted):
        return False
    unreached = [part for part in fitted if not _weight_names(part) or (is_search(part) and not _WEIGHS_BY_ITSELF)]
    return any(has_fit_parameter(part, WEIGHT) for part in parts(unreached))


def _is_weighted_by_routing(model: Any) -> bool:
    """Whether the weights would reach each estimator that makes its predictions."""
    if not can_route(model) or not (routing := get_routing_for_object(model)).consumes("fit", [WEIGHT]):
        return False
    try:
        signature(model.fit).bind_partial(sample_weight=[1])
        if isinstance(routing, MetadataRouter):
            routing.route_params(caller="fit", params={WEIGHT: [1]})
    except (TypeError, UnsetMetadataPassedError):
        return False
    if hasattr(model, "steps"):
        return not resamples(model) and _is_weighted_by_routing(model.steps[-1][1])
    return all(
        map(_is_weighted_by_routing, [model.estimator, *_swapped(model)] if is_search(model) else members(model))
    )


def _asking_for_weights(model: Any) -> Any:
    """A copy in which each estimator and scorer asks for them, unless the user has said otherwise."""
    model = clone(model)
    # An iterative imputer would hand the weights of all rows to a fit on some.
    imputers = [part for part in parts(model) if type(part).__name__ == "IterativeImputer"]
    declining = set(map(id, parts(imputers)))
    for part in list(parts(model)):
        for name in (WEIGHT, "groups"):
            if hasattr(part, "set_fit_request") and part._get_metadata_request().fit.requests.get(name, False) is None:
                part.set_fit_request(**{name: id(part) not in declining})
        # Others that have `scoring`, such as histogram boosting, weigh it by themselves.
        if hasattr(part, "fit") and {"scoring", "cv"} <= vars(part).keys():
            part.scoring = _weighted_scoring(part, part.scoring)
    return model


def _weighted_scoring(part: Any, scoring: Any) -> Any:
    if isinstance(scoring, dict | list | tuple | set):
        named = scoring if isinstance(scoring, dict) else {name: name for name in scoring}
        return {name: _weighted_scoring(part, each) for name, each in named.items()}
    if scoring is None and isinstance(part, RidgeCV | RidgeClassifierCV):
        return None
    if scoring in (None, "warn") and not hasattr(part, "estimator"):
        scoring = "accuracy" if is_classifier(part) else "r2"
    scorer = get_scorer(scoring)
    if not hasattr(scorer, "get_metadata_routing"):
        return _PlainScorer(scorer) if scorer is None or WEIGHT in signature(scorer).parameters else scorer
    if hasattr(scorer, "set_score_request") and WEIGHT in signature(scorer._score_func).parameters:
        stated = {
            name: alias for name, alias in scorer.get_metadata_routing().score.requests.items() if alias is not None
        }
        return scorer.set_score_request(**{WEIGHT: True} | stated)
    return scorer


@dataclass(frozen=True)
class _PlainScorer:
    """A function, or else the estimator's own `score`, that gets the weights as it would without routing."""

    function: Any

    def __call__(self, estimator: Any, X: Any, y: Any, sample_weight: Any = None) -> Any:
        with config_context(enable_metadata_routing=False):
            if self.function is None:
                return estimator.score(X, y, sample_weight=sample_weight)
            return self.function(estimator, X, y, sample_weight=sample_weight)

    def get_metadata_routing(self) -> MetadataRequest:
        return score_request(self, [WEIGHT])


def score_request(scorer: Any, names: list[str]) -> MetadataRequest:
    """What a scorer answers when routing asks which values it wants."""
    request = MetadataRequest(owner=repr(scorer))
    for name in names:
        request.score.add_request(param=name, alias=True)
    return request


def _swapped(search: Any) -> Iterator[Any]:
    """The search's estimator with each step that its grid may put in, or None where that cannot be built alone."""
    for grid in grids(search):
        for key, values in grid.items():
            if isinstance(values, list | tuple) and any(hasattr(part, "fit") for part in parts(values)):
                for value in values:
                    try:
                        yield clone(search.estimator).set_params(**{key: value})
                    except (ValueError, AttributeError):
                        yield None


def _group_names(model: Any) -> list[str]:
    if isinstance(model, Carrier):
        return ["groups"]
    if hasattr(model, "steps"):
        names = [f"{step}__{name}" for step, part in model.steps for name in _group_names(part)]
        return [] if resamples(model) else names
    return ["groups"] if (is_search(model) and splits_by_group(model)) or has_fit_parameter(model, "groups") else []
