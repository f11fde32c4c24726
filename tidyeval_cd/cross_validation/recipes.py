"""From a user's estimator to how each of its fits is made."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from tidyeval_cd.arrays.compiled import Array
from tidyeval_cd.cross_validation.dataset import Dataset
from tidyeval_cd.cross_validation.fitting import Recipe
from tidyeval_cd.cross_validation.isolation import Isolation
from tidyeval_cd.cross_validation.scorers import Scorer
from tidyeval_cd.errors import InputError, LimitError
from tidyeval_cd.learning.estimators import (
    needs_difficulty,
    parts,
    seeded,
    takes_pairs,
)
from tidyeval_cd.learning.fit_arguments import FitArguments, can_route, with_fit_arguments
from tidyeval_cd.learning.inner_folds import with_grouped_folds
from tidyeval_cd.learning.numbered_classes import with_numbered_classes
from tidyeval_cd.limits import MAX_CELLS


def fit_values(dataset: Dataset, options: Mapping[str, Any]) -> dict[str, Array]:
    """What `fit` may be told of each row, under scikit-learn's names."""
    weight = dataset.cases.weight if options["weighted_fit"] else None
    groups = dataset.participants
    if groups is None and weight is not None:
        # So that a search can keep the copies of a row together.
        groups = np.arange(len(dataset))
    difficulty = dataset.cases.difficulty if len(dataset.study.parts) == 1 else None
    offered = {"sample_weight": weight, "groups": groups, "difficulty": difficulty}
    return {name: values for name, values in offered.items() if values is not None}


def recipes_of(
    name: Any, model: Any, dataset: Dataset, per_row: Mapping[str, Array], n_repeats: int, options: Mapping[str, Any]
) -> list[Recipe]:
    if "difficulty" not in per_row and needs_difficulty(model):
        raise InputError(f"Model {name!r} is tuned by a d_ metric, which needs one column as difficulty_col.")
    if needs_difficulty(model) and not can_route(model):
        raise InputError(
            f"Model {name!r} is tuned by a d_ metric, but scikit-learn cannot route difficulties past one of its "
            "parts, such as AdaBoost. Tune it by another metric."
        )
    for part in parts(model):
        if isinstance(part, Scorer):
            part.join_run(dataset.study.task, dataset.labels(), dataset.cases.positive)
    given = model
    model, arguments = _prepared(name, given, dataset, set(per_row), copies_rows=False)
    if copies_rows := "sample_weight" in per_row and not arguments.has_weights:
        model, arguments = _prepared(name, given, dataset, set(per_row) - {"sample_weight"}, copies_rows=True)
    is_sampled = dataset.cases.weight_type == "sampling"
    pairs = _pair_columns(name, dataset) if takes_pairs(model) else None
    if copies_rows:
        weights = per_row["sample_weight"]
        _check_copies(name, weights, is_sampled, len(dataset.inputs.features[name]) if pairs is None else weights.sum())
    model = with_numbered_classes(model)
    isolation, raises = Isolation.of(model), options["on_error"] == "raise"
    seeds = [(options["random_state"] + repeat) % 2**32 for repeat in range(n_repeats)]
    return [
        Recipe(
            seeded(model, seed), seed, dataset.labels(), arguments, isolation, copies_rows, is_sampled, raises, pairs
        )
        for seed in seeds
    ]


def _prepared(
    name: Any, model: Any, dataset: Dataset, available: set[str], copies_rows: bool
) -> tuple[Any, FitArguments]:
    is_routed = False
    if copies_rows or dataset.participants is not None:
        model, is_routed = with_grouped_folds(name, model, copies_rows, len(dataset))
    return with_fit_arguments(model, available, is_routed)


def _pair_columns(name: Any, dataset: Dataset) -> Array:
    n_rows, n_features = dataset.source.n_rows, len(dataset.inputs.features[name])
    if n_features != n_rows:
        raise InputError(
            f"Model {name!r} takes a precomputed kernel or distances, with a feature column for each row in the same "
            f"order. The data has {n_rows:,} rows and {n_features:,} such columns. Name them in feature_cols."
        )
    return dataset.cases.rows()


def _check_copies(name: Any, weights: Array, is_sampled: bool, n_features: int) -> None:
    problem = f"Model {name!r} takes no sample_weight, and its rows cannot be repeated instead"
    remedy = "Pass weighted_fit=False to use the weights in the scores alone."
    if is_sampled:
        raise InputError(f"{problem}, as weight_col holds fractions or sampling weights. {remedy}")
    if weights.sum() * n_features > MAX_CELLS:
        raise LimitError(f"{problem}: {weights.sum():,.0f} rows pass the limit of {MAX_CELLS:,} cells. {remedy}")
