"""Estimators that take the groups of their rows, split by them, and pass them on to what they fit.

A carrier is the user's estimator under a subclass of the same name. One that fits its members on all its rows hands
them the groups itself. One that fits them on some of the rows leaves that to scikit-learn's metadata routing.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass
from functools import cache, partial, wraps
from inspect import signature
from typing import Any

import numpy as np
from sklearn import config_context, get_config
from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import MetadataRequest, MetadataRouter, MethodMapping
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import has_fit_parameter

from tidyeval_cd.arrays.compiled import Array
from tidyeval_cd.errors import FitError
from tidyeval_cd.learning.estimators import children, fits_on_all_rows, is_resampler, parts, resamples
from tidyeval_cd.learning.grouped_splits import fit_with_whole_groups, setting
from tidyeval_cd.learning.resampled_groups import resampled_groups


@dataclass
class _Handed:
    """The groups that an estimator's members share. A resampler changes them for the steps after it."""

    groups: Array


class Carrier:
    """Without groups, it is fitted as its plain class would be."""

    _plain_class: Any
    _handed: _Handed | None = None
    _is_fitting = False

    def get_metadata_routing(self) -> Any:
        asking = MetadataRequest(owner=type(self).__name__)
        asking.fit.add_request(param="groups", alias=True)
        routing = self._plain_routing()
        if isinstance(routing, MetadataRouter):
            return routing.add(carrier=asking, method_mapping=MethodMapping().add(caller="fit", callee="fit"))
        if routing is None:
            return asking if not has_fit_parameter(self, "sample_weight") else _asking(asking, "sample_weight")
        return _asking(routing, "groups")

    def _plain_routing(self) -> Any:
        """None for one that knows no routing, as AdaBoost. It is then fitted with routing off."""
        try:
            return deepcopy(self._plain_class.get_metadata_routing(self))
        except (NotImplementedError, AttributeError):
            return None

    def __sklearn_clone__(self) -> Any:
        own = getattr(self._plain_class, "__sklearn_clone__", BaseEstimator.__sklearn_clone__)
        copy = make_carrier(own(self))
        copy._handed = self._handed
        return copy

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        return _blank_carrier, (self._plain_class,), self.__getstate__()

    def _carry(self, method: str, X: Any, y: Any, arguments: dict[str, Any]) -> Any:
        fit = getattr(super(), method)
        # As when `fit_transform` calls `fit`.
        if self._is_fitting:
            return fit(X, y, **arguments)
        groups = arguments.pop("groups", self._handed and self._handed.groups)
        if groups is None:
            return fit(X, y, **arguments)
        if (n_rows := X.shape[0] if hasattr(X, "shape") else len(X)) != len(groups):
            raise FitError(f"{type(self).__name__} got {n_rows:,} rows, but the participants of {len(groups):,}.")
        groups, passes_on = np.asarray(groups), routes_groups(self)
        is_routed = passes_on or (get_config()["enable_metadata_routing"] and bool(arguments))
        if passes_on or (has_fit_parameter(self, "groups") and not fits_on_all_rows(self)):
            arguments["groups"] = groups
        with (
            config_context(enable_metadata_routing=is_routed and self._plain_routing() is not None),
            # Any copy that it makes of itself is fitted on other rows.
            setting(self, _is_fitting=True, _handed=None),
            self._handing_on(groups),
        ):
            result = fit_with_whole_groups(self, fit, X, y, groups, arguments)
        if self._handed and is_resampler(self):
            self._handed.groups = resampled_groups(self, (X, y), result, groups)
        return result

    @contextmanager
    def _handing_on(self, groups: Array) -> Iterator[None]:
        handed = _Handed(groups) if fits_on_all_rows(self) else None
        for each in children(self):
            if isinstance(each, Carrier):
                each._handed = handed
        # A resampler that is read from a cache would not say what became of the rows.
        with setting(self, **{"memory": None} if hasattr(self, "steps") and resamples(self) else {}):
            yield


def make_carrier(estimator: Any) -> Any:
    """Turn it into one, in place."""
    if not isinstance(estimator, Carrier):
        estimator.__class__ = _carrier_class(estimator.__class__)
    return estimator


def routes_groups(part: Any) -> bool:
    """Whether it is a carrier that needs routing to reach those within it."""
    is_around = isinstance(part, Carrier) and any(isinstance(each, Carrier) for each in children(part))
    return is_around and not fits_on_all_rows(part)


def without_carriers(model: Any) -> Any:
    """Give a fitted model and all within it their own classes back, in place."""
    waiting, seen = [model], set()
    while waiting:
        for part in parts(waiting.pop(), deep=False):
            if id(part) in seen or not (hasattr(part, "fit") or hasattr(part, "predict_proba")):
                continue
            seen.add(id(part))
            if isinstance(part, Carrier):
                vars(part).pop("_handed", None)
                part.__class__ = part._plain_class
            waiting.append(getattr(part, "__dict__", {}))
    return model


@cache
def _carrier_class(plain: Any) -> Any:
    namespace = {"_plain_class": plain, "__module__": plain.__module__, "fit": _carrying(plain, "fit")}
    for method in ("fit_transform", "fit_resample"):
        if hasattr(plain, method):
            namespace[method] = available_if(partial(_has_method, method))(_carrying(plain, method))
    if issubclass(plain, Pipeline):
        namespace["score"] = available_if(partial(_has_method, "score"))(_score)
    return type(plain)(plain.__name__, (Carrier, plain), namespace)


def _carrying(plain: Any, method: str) -> Callable[..., Any]:
    # The signature stays, since scikit-learn looks there for `sample_weight`.
    @wraps(getattr(plain, method))
    def carrying(self: Carrier, X: Any, y: Any = None, *others: Any, **arguments: Any) -> Any:
        names = list(signature(getattr(plain, method)).parameters)[3:] if others else []
        return self._carry(method, X, y, dict(zip(names, others, strict=False)) | arguments)

    return carrying


def _score(pipeline: Any, X: Any, y: Any = None, sample_weight: Any = None, **arguments: Any) -> Any:
    """Under routing, some pipelines fail on the very absence of weights, and a search then scores no candidate."""
    is_routed = get_config()["enable_metadata_routing"] and (sample_weight is not None or bool(arguments))
    with config_context(enable_metadata_routing=is_routed):
        return pipeline._plain_class.score(pipeline, X, y, sample_weight=sample_weight, **arguments)


def _has_method(method: str, carrier: Carrier) -> bool:
    return hasattr(super(Carrier, carrier), method)


def _blank_carrier(plain: Any) -> Any:
    return object.__new__(_carrier_class(plain))


def _asking(request: MetadataRequest, name: str) -> MetadataRequest:
    request.fit.add_request(param=name, alias=True)
    return request
