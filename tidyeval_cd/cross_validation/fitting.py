"""One model on one fold. This is the part that runs in joblib's workers."""

import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from sklearn import clone, config_context

from tidyeval_cd.arrays.compiled import Array
from tidyeval_cd.cross_validation.dataset import take_rows
from tidyeval_cd.cross_validation.isolation import Isolation
from tidyeval_cd.cross_validation.kept_models import packed
from tidyeval_cd.errors import FitError, listing
from tidyeval_cd.formulas.estimates import Estimates, Notice
from tidyeval_cd.labels import Labels
from tidyeval_cd.learning.estimators import fitted_search, gives_probabilities
from tidyeval_cd.learning.fit_arguments import FitArguments
from tidyeval_cd.learning.group_carriers import without_carriers


@dataclass(frozen=True)
class Recipe:
    """A seeded, unfitted model and how to fit it. `labels` are the classes as it learns them, if there are any."""

    model: Any
    seed: int
    labels: list[Any]
    arguments: FitArguments
    isolation: Isolation
    # Where `fit` takes no weights, each row is given as many times as it weighs.
    copies_rows: bool
    # The scale of sampling weights is arbitrary, and must not set how much a model regularises.
    rescales_weights: bool
    raises: bool
    # Where the features are a kernel or distances, the column that stands for each row.
    pair_columns: Array | None


@dataclass(frozen=True)
class Fit:
    """What came of a fit. Predictions are values, positions of classes, or rows by classes of probabilities."""

    test: Array | None = None
    train: Array | None = None
    seconds: float = np.nan
    parameters: str | None = None
    error: str | None = None
    # Of a formula.
    estimates: Estimates | None = None
    # The fitted model, pickled, if it is kept.
    model: str | None = None

    @property
    def notices(self) -> list[Notice]:
        return self.estimates.notices if self.estimates else []


class Split(NamedTuple):
    """The rows of one fit, and what is wanted of it. A joint fit serves only to rank its test rows."""

    train: Array
    test: Array
    is_joint: bool
    predicts_train: bool
    keeps_model: bool


def fit_fold(
    recipe: Recipe,
    features: Any,
    targets: Array,
    per_row: Mapping[str, Array],
    split: Split,
    description: str,
) -> list[Fit]:
    """A list of one, as a formula's task gives one for each of its folds."""
    train, test = split.train, split.test
    rows = np.repeat(train, per_row["sample_weight"][train].astype(np.intp)) if recipe.copies_rows else train
    values = {kind: each[rows] for kind, each in per_row.items()}
    if recipe.rescales_weights and "sample_weight" in values:
        values["sample_weight"] = values["sample_weight"] / values["sample_weight"].mean()
    arguments = {name: values[kind] for name, kind in recipe.arguments.kinds.items()}
    model = clone(recipe.model)
    try:
        with config_context(enable_metadata_routing=recipe.arguments.is_routed), recipe.isolation.applied(recipe.seed):
            if recipe.pair_columns is not None:
                features = np.asarray(features, np.float64)[:, recipe.pair_columns[rows]]
            start = time.perf_counter()
            model.fit(take_rows(features, rows), targets[rows], **arguments)
            seconds, parameters = time.perf_counter() - start, _chosen_parameters(model)
            tested = predict(model, take_rows(features, test), recipe.labels)
            trained = predict(model, take_rows(features, train), recipe.labels) if split.predicts_train else None
        kept = packed(without_carriers(model)) if split.keeps_model else None
    except Exception as error:
        return [failed(error, description, recipe.raises)]
    return [Fit(tested, trained, seconds, parameters, model=kept)]


def failed(error: Exception, description: str, raises: bool) -> Fit:
    if raises:
        raise FitError(f"{description} failed: {type(error).__name__}: {error}") from error
    return Fit(error=f"{type(error).__name__}: {error}".strip())


def _chosen_parameters(model: Any) -> str | None:
    search = fitted_search(model)
    if search is None:
        return None
    if np.isnan(getattr(search, "best_score_", 0.0)):
        raise FitError("The search could score none of its candidates, so it chose among them blindly.")
    return ", ".join(f"{name}={value!r}" for name, value in search.best_params_.items())


def predict(model: Any, features: Any, labels: list[Any]) -> Array:
    """Values, classes or probabilities, checked. A class that the model never saw has probability 0."""
    n_rows = features.shape[0] if hasattr(features, "shape") else len(features)
    if labels and gives_probabilities(model):
        return _probabilities(model, features, labels, n_rows)
    predicted = np.asarray(model.predict(features))
    if predicted.shape not in ((n_rows,), (n_rows, 1)):
        raise FitError(f"predict gave an array of shape {predicted.shape} for {n_rows:,} rows.")
    if labels:
        distinct, positions = np.unique(predicted.ravel(), return_inverse=True)
        return _positions(distinct, labels)[positions]
    values = predicted.ravel().astype(np.float64)
    if not np.isfinite(values).all():
        raise FitError(f"predict gave missing or infinite values for {(~np.isfinite(values)).sum():,} rows.")
    return values


def _probabilities(model: Any, features: Any, labels: list[Any], n_rows: int) -> Array:
    given, columns = np.asarray(model.predict_proba(features), np.float64), _positions(model.classes_, labels)
    if given.shape != (n_rows, columns.size):
        raise FitError(f"predict_proba gave shape {given.shape} for {n_rows:,} rows and {columns.size} classes.")
    if not (given.min() > -1e-6 and np.abs(given @ np.ones(columns.size) - 1).max() < 1e-3):
        raise FitError("predict_proba gave rows that are missing, negative or do not sum to 1.")
    probabilities = np.zeros((n_rows, len(labels)))
    probabilities[:, columns] = given.clip(0, 1)
    return probabilities


def _positions(given: Any, labels: list[Any]) -> Array:
    known, given = Labels(labels), np.asarray(given).tolist()
    positions = [known.find(label) for label in given]
    if None in positions:
        raise FitError(f"The model gave the class {given[positions.index(None)]!r}, not one of {listing(labels)}.")
    return np.array(positions, np.int16)
