"""Stacked hardness: the probability that a fitted blend of unlike models withholds from the true class.

A plain mean of probabilities is as vague as its worst member, and more so the more classes there are. The blend's
weights are fitted to held-out cases, so that its probabilities mean what they say.
"""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize, nnls
from scipy.special import log_softmax, softmax
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import LogisticRegression, Ridge, RidgeCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

from tidyeval_cd.difficulty.choices import Choices
from tidyeval_cd.difficulty.holdout import Holdouts, LabelledRows
from tidyeval_cd.difficulty.pool import Outputs, Pool, missed, sample_by_class
from tidyeval_cd.difficulty.reading import MANY_CLASSES
from tidyeval_cd.limits import check_cells
from tidyeval_cd.runtime.workers import Workers

_BUILT_IN_MODELS, _LANDMARKS, _ROWS_PER_TREE = 3, 200, 5000
# Leave-one-out shares this many blends between its folds; and with new rows, this many folds fit the blend.
_BLENDS = 5
# With many classes, a blend is fitted to this many rows times classes.
_MOST_OPINIONS = 2_000_000
# Times a class's share, this is added to its probability, so that no model can veto a class.
_DOUBT = 0.04


def stacked_hardness(
    holdouts: Holdouts, choices: Choices, workers: Workers, random: np.random.Generator
) -> NDArray[np.float64]:
    cases = holdouts.cases
    classifiers = _classifiers if cases.classes <= MANY_CLASSES else _classifiers_for_many
    pool = Pool(classifiers if cases.values is None else _regressors, choices["classifiers"])
    repeats = 1 if holdouts.leave_one_out else choices["repeats"]
    inner = holdouts if holdouts.new is None else replace(holdouts, new=None, folds=min(_BLENDS, len(cases.fold_units)))
    total = np.zeros(len(holdouts.scored))
    for repeat in range(repeats):
        opinions, blend_of_row = _opinions(pool, inner, repeat, workers, random)
        if holdouts.new is not None:
            weights = _fit_blend(cases, opinions, np.arange(len(cases)), random)
            opinions, _ = _opinions(pool, holdouts, repeat, workers, random)
            total += missed(holdouts.new, np.arange(len(total)), _blended(cases, opinions, weights))
            continue
        for blend in np.unique(blend_of_row):
            weights = _fit_blend(cases, opinions, np.flatnonzero(blend_of_row != blend), random)
            rows = np.flatnonzero(blend_of_row == blend)
            total[rows] += missed(cases, rows, _blended(cases, opinions[rows], weights))
    return total / repeats


def _classifiers(features: NDArray[np.float64]) -> list[Any]:
    """A straight boundary, a smooth one, and one of thresholds."""
    return [
        LogisticRegression(max_iter=200),
        make_pipeline(_kernel(features), LogisticRegression(C=10, max_iter=200, tol=1e-3)),
        RandomForestClassifier(40, min_samples_leaf=2, max_samples=min(len(features), _ROWS_PER_TREE)),
    ]


def _classifiers_for_many(features: NDArray[np.float64]) -> list[Any]:
    """A straight boundary, a smooth one and a local one, which need no search and no table of classes in each leaf."""
    discriminant = partial(LinearDiscriminantAnalysis, solver="lsqr", shrinkage=1e-3)
    return [discriminant(), make_pipeline(_kernel(features), discriminant()), KNeighborsClassifier(10)]


def _regressors(features: NDArray[np.float64]) -> list[Any]:
    rows_per_tree = min(len(features), _ROWS_PER_TREE)
    return [
        RidgeCV(np.logspace(-2, 3, 6)),
        make_pipeline(_kernel(features), Ridge(0.3)),
        RandomForestRegressor(40, min_samples_leaf=2, max_features=1 / 3, max_samples=rows_per_tree),
    ]


def _kernel(features: NDArray[np.float64]) -> Nystroem:
    return Nystroem(gamma=1 / (features.var(axis=0).sum() or 1), n_components=min(len(features), _LANDMARKS))


def _opinions(
    pool: Pool, holdouts: Holdouts, repeat: int, workers: Workers, random: np.random.Generator
) -> tuple[NDArray[np.float32], NDArray[np.intp]]:
    """What the models say of rows that they never saw, as rows by classes by models; and each row's blend.

    An opinion is a predicted value, or the log of how many times its share a class is thought likely.
    """
    cases, n_rows = holdouts.cases, len(holdouts.scored)
    shape = n_rows, cases.classes if cases.values is None else 1, len(pool.own) if pool.own else _BUILT_IN_MODELS
    check_cells(int(np.prod(shape)), "Every model's probability of every class", "Use fewer rows or another method.")
    opinions, blend_of_row = np.empty(shape, np.float32), np.empty(n_rows, np.intp)
    blends, shares = iter(np.arange(holdouts.folds) % _BLENDS), _class_shares(cases)[:, None]

    def receive(rows: NDArray[np.intp], outputs: NDArray[np.float32]) -> None:
        opinions[rows] = np.log(outputs / shares + _DOUBT) if cases.values is None else outputs
        blend_of_row[rows] = next(blends)

    seeds = dict(enumerate(random.integers(1 << 31, size=holdouts.folds).tolist(), start=repeat * holdouts.folds))
    pool.run("stacked_hardness", holdouts, seeds, workers, _side_by_side, receive)
    return opinions, blend_of_row


def _side_by_side(scored: LabelledRows, rows: NDArray[np.intp], outputs: Outputs) -> NDArray[np.float32]:
    return np.stack([output.astype(np.float32) for output in outputs], axis=2)


def _class_shares(cases: LabelledRows) -> NDArray[np.float64]:
    return np.bincount(cases.labels, cases.weights) / len(cases)


def _blended(cases: LabelledRows, opinions: NDArray[np.float32], weights: NDArray[np.float64]) -> NDArray[np.float64]:
    """With weights of 0, that is the shares of the classes, or the mean target."""
    return (
        softmax(opinions @ weights + np.log(_class_shares(cases)), axis=1)
        if cases.values is None
        else opinions @ weights
    )


def _fit_blend(
    cases: LabelledRows, opinions: NDArray[np.float32], rows: NDArray[np.intp], random: np.random.Generator
) -> NDArray[np.float64]:
    """The weights, none negative, that best predict some rows. A penalty holds them near equal where rows are few."""
    most = {"most": _MOST_OPINIONS // cases.classes} if cases.classes > MANY_CLASSES else {}
    rows, n_models = sample_by_class(rows, cases.labels, random, **most), opinions.shape[2]
    opinions, equal = opinions[rows].astype(np.float64), np.full(n_models, 1 / n_models)
    if cases.values is not None:
        return nnls(np.vstack([opinions[:, 0], np.eye(n_models)]), np.concatenate([cases.values[rows], equal]))[0]
    labels, shares = cases.labels[rows], _class_shares(cases)
    counts = len(rows) * shares[labels] / np.bincount(labels)[labels]
    at_truth = np.arange(len(rows)), labels

    def loss_and_gradient(weights: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        logs = log_softmax(opinions @ weights + np.log(shares), axis=1)
        gradient = counts @ (np.einsum("rc,rcm->rm", np.exp(logs), opinions) - opinions[at_truth])
        return np.square(weights - equal).sum() - counts @ logs[at_truth], gradient + 2 * (weights - equal)

    return minimize(loss_and_gradient, equal, jac=True, bounds=[(0, None)] * n_models).x
