"""Small data sets, and estimators that tell what they were given."""

from typing import ClassVar

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.naive_bayes import GaussianNB

import tidyeval_cd as te

X = ["x1", "x2"]


def cases(n=120, classes=(0, 1), seed=0):
    """Overlapping classes of equal size, in random order."""
    random = np.random.default_rng(seed)
    codes = random.permutation(np.arange(n) % len(classes))
    points = random.normal(size=(n, 2)) + codes[:, None] * [1.2, 0.4]
    return pd.DataFrame({"x1": points[:, 0], "x2": points[:, 1], "y": np.array(classes)[codes]})


def visits(n_ids=40, each=4, classes=(0, 1), seed=0):
    """Participants with several noisy rows each, shuffled."""
    random = np.random.default_rng(seed)
    people = cases(n_ids, classes, seed).assign(id=[f"p{i:03}" for i in range(n_ids)])
    data = people.iloc[random.permutation(np.repeat(np.arange(n_ids), each))].reset_index(drop=True)
    data[X] += random.normal(scale=0.5, size=(len(data), 2))
    return data


def predictions(result):
    return te.unnest(result, "Predictions")


def by_row(result):
    return predictions(result).sort_values(["Model", "Repeat", "Row"], ignore_index=True)


class Spy(GaussianNB):
    """Keeps the arguments of each fit."""

    calls: ClassVar = []

    def fit(self, X, y, sample_weight=None):
        Spy.calls.append({"X": X, "y": y, "sample_weight": sample_weight})
        return super().fit(X, y, sample_weight)


class Faulty(ClassifierMixin, BaseEstimator):
    """Fails when the first row is held out, in the way that `fault` says."""

    def __init__(self, fault="raise"):
        self.fault = fault

    def fit(self, X, y):
        self.classes_, self.fails_ = np.unique(y), 0 not in X.index
        if self.fails_ and self.fault == "raise":
            raise RuntimeError("out of luck")
        return self

    def predict_proba(self, X):
        first = {"nan": np.nan, "sum": 0.9}.get(self.fault, 0.4) if self.fails_ else 0.4
        return np.tile([first, 0.6], (len(X) + (self.fails_ and self.fault == "shape"), 1))


def out_of_fold(seed, n=90, n_folds=3):
    random = np.random.default_rng(seed)
    y, fold = np.arange(n) // n_folds % 3 == 0, np.arange(n) % n_folds
    return pd.DataFrame({"y": y * 1, "fold": fold, "p": (random.random(n) + y * 0.4 + fold) / (n_folds + 0.4)})
