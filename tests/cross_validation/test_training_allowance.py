"""Intervals and tests on cross-validated predictions allow for the training."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from statsmodels.stats.proportion import proportion_confint

import tidyeval_cd as te
from benchmarks import recipes
from tests.cross_validation.samples import out_of_fold
from tests.helpers import allowing_undefined, row


def test_many_folds_widen_the_interval_of_a_classifier_near_chance_only():
    data = pd.DataFrame({"y": [0, 1] * 90, "fold": np.arange(180) // 9}).assign(
        good=lambda d: d["y"] ^ (d.index < 18), poor=1
    )
    for model, right, inflation in [("good", 0.9, 2.25), ("poor", 0.5, 4.5)]:
        found = row(te.confidence_intervals(data.astype(int), "y", model, fold_col="fold", metrics="Accuracy"))
        expected = proportion_confint(right * 180 / inflation, 180 / inflation, method="wilson")
        assert (found["Lower"], found["Upper"]) == approx(expected)


def test_several_folds_widen_an_interval_and_one_fold_does_not():
    data = out_of_fold(0).assign(h=lambda d: np.where(d.index < 18, 1 - d["y"], d["y"]), one=1)
    for column, n, method in [("fold", 40, "Wilson, cross-validated"), ("one", 90, "Wilson")]:
        found = row(te.confidence_intervals(data, "y", "h", fold_col=column, metrics="Accuracy"))
        assert (found["Lower"], found["Upper"]) == approx(proportion_confint(0.8 * n, n, method="wilson"))
        assert found["Method"] == method


def test_metrics_that_turn_on_the_cutoff_allow_for_the_slope_that_training_gives():
    """Two equally weak features, each with the classifier that its classes' means imply."""
    random, runs, n = np.random.default_rng(0), 400, 400
    y, fold = np.arange(n) // 5 % 3 == 0, np.arange(n) % 5
    x, scores = random.normal(size=(2, runs, n)) + 0.5 * y, np.empty((2, runs, n))
    for held in range(5):
        low, high = (x[..., (fold != held) & (y == label)].mean(axis=2, keepdims=True) for label in (0, 1))
        scores[..., fold == held] = (high - low) * (x[..., fold == held] - (high + low) / 2) + np.log(
            y.mean() / (1 - y.mean())
        )
    data = pd.DataFrame({"run": np.arange(runs).repeat(n), "y": np.tile(y, runs), "fold": np.tile(fold, runs)})
    data[["a", "b"]] = 1 / (1 + np.exp(-scores.reshape(2, -1).T))
    options = {
        "model_cols": ["a", "b"],
        "by": "run",
        "fold_col": "fold",
        "metrics": ["F1", "Sensitivity"],
        "n_boot": 100,
    }
    with allowing_undefined():
        tests, found = te.compare_models(data, "y", **options), te.confidence_intervals(data, "y", **options)
    truth = found.groupby("Metric")["Estimate"].transform("mean")
    assert (tests["P"] < 0.05).groupby(tests["Metric"]).mean().max() <= 0.07
    assert truth.between(found["Lower"], found["Upper"]).groupby(found["Metric"]).mean().min() >= 0.9


@pytest.mark.parametrize(("n_features", "signal"), [(40, 0), (44, 3)])
def test_equal_regressions_with_nearly_as_many_features_as_rows_seldom_differ(n_features, signal):
    random, runs, n = np.random.default_rng(0), 400, 60
    y, fold = random.normal(size=(runs, n)), np.arange(n) % 5
    features, fitted = random.normal(size=(2, runs, n, n_features)), np.empty((2, runs, n))
    features[..., 0] += signal * y
    for held in range(5):
        known = features[:, :, fold != held]
        weights = np.linalg.solve(known.mT @ known, known.mT @ y[:, fold != held, None])
        fitted[:, :, fold == held] = (features[:, :, fold == held] @ weights)[..., 0]
    data = pd.DataFrame({"run": np.arange(runs).repeat(n), "y": y.ravel(), "fold": np.tile(fold, runs)})
    data[["a", "b"]] = fitted.reshape(2, -1).T
    tests = te.compare_models(data, "y", model_cols=["a", "b"], by="run", fold_col="fold", metrics="RMSE", n_boot=100)
    assert (tests["P"] < 0.05).mean() <= 0.07


def test_equal_learners_seldom_differ():
    """Least squares on two sets of noise, whose five folds are fitted by hand for speed."""
    random, runs, n = np.random.default_rng(0), 2000, 100
    y, fold, features = np.arange(n) // 5 % 2, np.arange(n) % 5, random.normal(size=(2, runs, n, 5))
    scores = np.empty((2, runs, n))
    for held in range(5):
        weights = np.linalg.pinv(features[:, :, fold != held]) @ (y[fold != held] - 0.5)
        scores[:, :, fold == held] = np.einsum("mrnf,mrf->mrn", features[:, :, fold == held], weights)
    data = pd.DataFrame({"run": np.arange(runs).repeat(n), "y": np.tile(y, runs), "fold": np.tile(fold, runs)})
    data[["a", "b"]] = 1 / (1 + np.exp(-4 * scores.reshape(2, -1).T))
    options = {"model_cols": ["a", "b"], "by": "run", "metrics": ["AUC", "Accuracy"]}
    fixed, trained = (te.compare_models(data, "y", fold_col=column, **options) for column in (None, "fold"))
    assert (fixed["P"] < 0.05)[1::2].mean() > 0.12
    assert (trained["P"] < 0.05).groupby(trained["Metric"]).mean().max() <= 0.07
    found = te.confidence_intervals(data, "y", fold_col="fold", **options)
    assert ((found["Lower"] < 0.5) & (found["Upper"] > 0.5)).groupby(found["Metric"]).mean().min() >= 0.92


def test_a_third_model_does_not_change_the_test_of_two():
    data = recipes.two_views(np.random.default_rng(1), 100, 1, "gaussian", 6).drop(columns="difficulty")
    two, three = (
        te.compare_models(te.cross_validate(data, ["y ~ x0", "y ~ x0 + x6", *more], metrics="RMSE"), reference="y ~ x0")
        for more in ([], ["y ~ (.)^2"])
    )
    # Only the resamples differ. The third model's allowance would double the width.
    assert (three["Upper"] - three["Lower"])[1] == approx((two["Upper"] - two["Lower"])[0], rel=0.1)
