"""Folds of clusters are stratified, and an estimator's own folds keep participants whole."""

import numpy as np
import pandas as pd
import pytest
from sklearn.calibration import CalibratedClassifierCV
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import HistGradientBoostingClassifier, StackingClassifier, VotingClassifier
from sklearn.feature_selection import RFECV, SequentialFeatureSelector
from sklearn.linear_model import LassoCV, LogisticRegression, RidgeCV
from sklearn.model_selection import GridSearchCV, GroupKFold, StratifiedGroupKFold, TunedThresholdClassifierCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import tidyeval_cd as te
from benchmarks import recipes

SEEN = []


class Watcher(LogisticRegression):
    """Notes whether it is ever asked about a participant whom it was trained on. The feature is the participant."""

    def fit(self, X, y, sample_weight=None):
        self.known_ = set(np.asarray(X)[:, 0])
        return super().fit(X, y, sample_weight)

    def decision_function(self, X):
        SEEN.append(bool(self.known_ & set(np.asarray(X)[:, 0])))
        return super().decision_function(X)


def visits(n=40, n_features=2):
    """Sorted by visit, with features that only tell the participants apart."""
    random = np.random.default_rng(0)
    people = recipes.independent(random, n, n // 2, n_features=n_features).reset_index(names="unit")
    return pd.concat([people] * 5, ignore_index=True)


CALIBRATED = CalibratedClassifierCV(Watcher())


@pytest.mark.parametrize(
    "model",
    [
        CALIBRATED,
        CalibratedClassifierCV(Watcher(), cv=GroupKFold(2), ensemble=False),
        make_pipeline(StandardScaler(), StackingClassifier([("w", Watcher())], cv=3)),
        VotingClassifier([("c", CALIBRATED), ("d", DummyClassifier())], voting="soft"),
        VotingClassifier([("s", GridSearchCV(Watcher(), {"C": [1]}, cv=2))], voting="soft"),
        TunedThresholdClassifierCV(Watcher(), cv=2),
        TunedThresholdClassifierCV(Watcher(), cv=0.4),
        RFECV(Watcher(), cv=2),
        make_pipeline(SequentialFeatureSelector(Watcher(), n_features_to_select=1, cv=2), DummyClassifier()),
        GridSearchCV(CALIBRATED, {"method": ["sigmoid"]}, cv=2),
        CalibratedClassifierCV(GridSearchCV(Watcher(), {"C": [1]}, cv=2), cv=2),
    ],
    ids=lambda model: type(model).__name__,
)
@pytest.mark.parametrize("weights", [{}, {"weight_col": "w", "weight_type": "frequency"}], ids=["plain", "weighted"])
def test_no_inner_model_is_asked_about_a_participant_it_knows(model, weights):
    SEEN.clear()
    options = {"folds": 2, "train_metrics": False, "metrics": "Accuracy", "on_error": "raise", **weights}
    te.cross_validate(visits().assign(w=2), "y", model, ["x0", "x1"], id_col="unit", **options)
    assert len(SEEN) > 1 and not any(SEEN)


BOOSTING = HistGradientBoostingClassifier(early_stopping=True, min_samples_leaf=5, n_iter_no_change=3)


@pytest.mark.parametrize(
    "model",
    [
        CalibratedClassifierCV(KNeighborsClassifier()),
        BOOSTING,
        make_pipeline(StandardScaler(), BOOSTING),
        GridSearchCV(BOOSTING, {"max_depth": [None]}, cv=2),
    ],
)
def test_recognising_participants_gives_no_confidence(model):
    data = visits(60).assign(fold=lambda d: d["unit"] % 3)
    options = {"folds": "fold", "metrics": "Log Loss", "nested": False, "on_error": "raise"}
    whole, split = (
        te.cross_validate(data, "y", model, ["x0", "x1"], cluster_col=each, **options) for each in ("unit", None)
    )
    assert whole["Log Loss"][0] < 0.75 * split["Log Loss"][0]


@pytest.mark.parametrize("model", [LassoCV(tol=0.01), RidgeCV(np.logspace(-2, 4, 7))])
def test_a_penalty_is_chosen_on_other_participants(model):
    result = te.cross_validate(
        visits(30, 40), "y", model, cluster_col="unit", folds=3, metrics="RMSE", on_error="raise"
    )
    assert result["RMSE"][0] < 0.65


@pytest.mark.parametrize("seed", range(3))
def test_clusters_are_stratified_at_least_as_by_scikit_learn_and_differently_in_each_repeat(seed):
    data = recipes.sites(np.random.default_rng(seed), 111, 6).sample(frac=0.7, random_state=seed)
    tables = [
        te.unnest(
            te.cross_validate(data, "y", DummyClassifier(), cluster_col="unit", metrics="F1", **folds), "Predictions"
        )
        for folds in ({"folds": 10, "repeats": 2}, {"folds": StratifiedGroupKFold(10)})
    ]
    ours, theirs = (table.groupby(["Repeat", "Fold"])["Target"].agg(["mean", "size"]).agg(np.ptp) for table in tables)
    assert ours["mean"] <= theirs["mean"] + 1e-9 and ours["size"] <= theirs["size"] + 1
    assert len(tables[0].pivot(index="Row", columns="Repeat", values="Fold").drop_duplicates()) > 40
