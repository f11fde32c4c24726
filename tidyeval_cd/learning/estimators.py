"""The user's estimators: what they are, and what they are made of."""

from collections.abc import Iterator, Mapping
from typing import Any

from sklearn import clone
from sklearn.base import BaseEstimator, is_classifier, is_regressor
from sklearn.utils import get_tags
from sklearn.utils.metadata_routing import get_routing_for_object

from tidyeval_cd.errors import InputTypeError

# The parts of scikit-learn that turn a frame into an array first thing, and never look at its names or types.
_ARRAY_MODULES = tuple(
    f"sklearn.{name}"
    for name in (
        "calibration", "decomposition", "discriminant_analysis", "dummy", "ensemble._forest", "ensemble._gb", "impute",
        "linear_model", "model_selection", "naive_bayes", "neighbors", "neural_network", "pipeline",
        "preprocessing._data", "svm", "tree",
    )
)  # fmt: skip
# These fit their members on the very rows that they are given, as a pipeline does but for its resamplers.
_ON_ALL_ROWS = {
    "AdaBoostClassifier", "ColumnTransformer", "FeatureUnion", "FixedThresholdClassifier", "OneVsRestClassifier",
    "OutputCodeClassifier", "RFE", "SelectFromModel", "SelfTrainingClassifier",
    "TransformedTargetRegressor", "VotingClassifier", "VotingRegressor",
}  # fmt: skip


def unfitted(name: Any, model: Any) -> Any:
    """A fresh copy of what must be an estimator."""
    if isinstance(model, type):
        raise InputTypeError(f"Model {name!r} is a class. Pass an instance of it: {model.__name__}().")
    if not _predicts(model):
        raise InputTypeError(
            f"Model {name!r} must be a formula or an estimator with fit and predict, but is {model!r}."
        )
    try:
        return clone(model)
    except (TypeError, RuntimeError) as error:
        raise InputTypeError(f"Model {name!r} cannot be copied for each fold. {error}") from error


def parts(value: Any, deep: bool = True) -> Iterator[Any]:
    """An estimator and everything among its parameters: steps, candidates, splitters, scorers and functions."""
    if isinstance(value, Mapping | list | tuple):
        for each in value.values() if isinstance(value, Mapping) else value:
            yield from parts(each, deep)
    elif value is not None and not isinstance(value, str | int | float | type):
        yield value
        # A frozen estimator is shared with its clones, and is never fitted.
        if deep and hasattr(value, "get_params") and not _is_frozen(value):
            yield from parts(value.get_params(deep=False))


def children(model: Any) -> list[Any]:
    """The estimators of any kind that it fits itself: steps, members, and a search's candidates."""
    given = model.get_params(deep=False) if hasattr(model, "get_params") and not _is_frozen(model) else {}
    return [each for each in parts(given, deep=False) if hasattr(each, "fit") and not _is_frozen(each)]


def fits_on_all_rows(model: Any) -> bool:
    return hasattr(model, "steps") or type(model).__name__ in _ON_ALL_ROWS


def grids(model: Any) -> list[Mapping[str, Any]]:
    """What a search tries."""
    given = getattr(model, "param_grid", None) or getattr(model, "param_distributions", [])
    return list(given) if isinstance(given, list | tuple) else [given]


def members(model: Any) -> list[Any]:
    """The classifiers and regressors that a vote, a stack or another wrapper fits."""
    given = list(model.get_params(deep=False).values()) if hasattr(model, "get_params") else []
    listed = [each for value in given if isinstance(value, list | tuple) for each in value]
    found = [each[1] if isinstance(each, tuple) and len(each) > 1 else each for each in given + listed]
    return [each for each in found if _predicts(each) and not _is_frozen(each) and not _is_frozen(model)]


def _is_frozen(model: Any) -> bool:
    return type(model).__name__ == "FrozenEstimator"


def _predicts(model: Any) -> bool:
    # Asked of the class, since some estimators show these methods only once fitted.
    kind = type(model if is_search(model) else final_estimator(model))
    return hasattr(model, "fit") and (hasattr(kind, "predict") or hasattr(kind, "predict_proba"))


def seeded(model: Any, seed: int) -> Any:
    """A copy in which each unset `random_state` is set, the first to `seed` and the others to the next numbers."""
    copy = clone(model)
    for position, part in enumerate([part for part in parts(copy) if _lacks_seed(part)]):
        if hasattr(part, "set_params"):
            part.set_params(random_state=(seed + position) % 2**32)
        else:
            part.random_state = (seed + position) % 2**32
    return copy


def _lacks_seed(part: Any) -> bool:
    if hasattr(part, "get_params"):
        return not _is_frozen(part) and part.get_params(deep=False).get("random_state", 0) is None
    return hasattr(part, "split") and getattr(part, "random_state", 0) is None


def ignores_names(model: Any) -> bool:
    """Whether an array serves it as well as a frame of numbers, which saves checking the frame at every call."""
    return all(type(part).__module__.startswith(_ARRAY_MODULES) for part in parts(model))


def takes_pairs(model: Any) -> bool:
    """Whether its features are a kernel or distances, with a column for each training row."""
    if hasattr(model, "steps"):
        return takes_pairs(model.steps[0][1])
    is_tagged = isinstance(model, BaseEstimator) and get_tags(model).input_tags.pairwise
    return is_tagged or any(map(takes_pairs, members(model)))


def final_estimator(model: Any) -> Any:
    """The estimator that makes the predictions, inside any pipelines and searches."""
    if hasattr(model, "steps"):
        return final_estimator(model.steps[-1][1])
    if is_search(model):
        return final_estimator(getattr(model, "best_estimator_", model.estimator))
    return model


def fitted_search(model: Any) -> Any:
    """The search that a fitted model is, or that its pipeline ends in, or None."""
    if hasattr(model, "steps"):
        return fitted_search(model.steps[-1][1])
    return model if hasattr(model, "best_params_") else None


def is_search(model: Any) -> bool:
    return hasattr(model, "estimator") and hasattr(model, "refit") and not _sets_threshold(model)


def _sets_threshold(model: Any) -> bool:
    return type(model).__name__ in ("FixedThresholdClassifier", "TunedThresholdClassifierCV")


def predicts_classes(model: Any) -> bool | None:
    """Whether it is a classifier or a regressor, or None if it does not say."""
    if hasattr(model, "__sklearn_tags__") and (is_classifier(model) or is_regressor(model)):
        return bool(is_classifier(model))
    return True if hasattr(model, "predict_proba") else None


def gives_probabilities(model: Any, as_called: bool = True) -> bool:
    """Whether it has probabilities and, if `as_called`, no threshold of its own by which its classes differ."""
    final = final_estimator(model)
    # A stack with the default final estimator shows predict_proba only once fitted.
    is_default_stack = getattr(final, "final_estimator", 0) is None and is_classifier(final)
    return (hasattr(model, "predict_proba") or is_default_stack) and not (as_called and _sets_threshold(final))


def may_give_probabilities(model: Any) -> bool:
    """Whether it gives probabilities, or is a search that may choose a step which does."""
    return any(gives_probabilities(each) for each in [model, *parts(grids(model))])


def needs_difficulty(model: Any) -> bool:
    """Whether it is tuned by a d_ metric."""
    return any(getattr(part, "needs_difficulty", False) for part in parts(model))


def splits_by_group(model: Any) -> bool:
    return bool(get_routing_for_object(getattr(model, "cv", None)).consumes("split", ["groups"]))


def resamples(pipeline: Any) -> bool:
    """Whether a step changes the rows, so that values given for each row no longer match them."""
    return any(hasattr(part, "fit_resample") for _, part in pipeline.steps)


def is_resampler(part: Any) -> bool:
    return hasattr(part, "fit_resample") and not hasattr(part, "steps")
