"""Bad arguments are refused before any fit, and a failed fit never leaves a score."""

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold
from sklearn.naive_bayes import GaussianNB
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import tidyeval_cd as te
from tests.cross_validation.samples import Faulty, Spy, X, cases, predictions
from tests.helpers import allowing_undefined, assert_same, columns

DATA = cases().assign(
    word=lambda d: np.where(d["y"], "cat", "dog"),
    gappy=lambda d: d["y"].mask(d.index == 4),
    one=1,
    pair=np.arange(120) // 2,
    Repeat=np.arange(120),
    AUC=1,
    Target=1,
    big=2.0,
)


def tuned(scoring):
    return GridSearchCV(Spy(), {"var_smoothing": [1e-9]}, scoring=scoring, cv=2)


@pytest.mark.parametrize("function", [te.cross_validate, te.learning_curve])
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"data": DATA[:0]}, "no rows"),
        ({"data": "file.csv"}, "read_table"),
        ({"data": DATA[["y"]], "feature_cols": None}, "no feature column"),
        ({"target_col": "Y"}, "Did you mean 'y'"),
        ({"target_col": "word"}, "Which class is positive"),
        ({"target_col": "gappy"}, r"'gappy' \(target_col\) has missing values in 1 row"),
        ({"target_col": "one"}, "one class"),
        ({"target_col": "x1", "feature_cols": "x2"}, "holds fractions"),
        ({"target_col": "word", "models": LinearRegression()}, "must hold numbers"),
        ({"positive": 3}, "not a label"),
        ({"type": "gaussian"}, "is a classifier"),
        ({"models": {}}, "empty"),
        ({"models": 3}, "must list formulas or map names"),
        ({"models": [Spy(), Spy()]}, "'Spy' twice"),
        ({"models": {"a": Spy(), 1: Spy()}}, "must be text"),
        ({"models": {"a": Spy(), "z": GaussianNB}}, r"GaussianNB\(\)"),
        ({"models": {"a": Spy(), "z": StandardScaler()}}, "fit and predict"),
        ({"models": {"a": Spy(), "z": LinearRegression()}}, "mixes classifiers"),
        ({"models": SVC(), "metrics": ["AUC"]}, "CalibratedClassifierCV"),
        ({"models": SVC(), "cutoff": 0.2}, "cutoff needs probabilities"),
        ({"models": tuned(te.scorer("d_Accuracy"))}, "difficulty_col"),
        ({"models": tuned(te.scorer("RMSE"))}, "gaussian metric"),
        ({"models": tuned(te.scorer("F1", positive="cow")), "target_col": "word", "positive": "cat"}, "not a label"),
        ({"feature_cols": ["x1", "y"]}, "'y' is target_col"),
        ({"feature_cols": ["x1", "one"], "weight_col": "one"}, "'one' is weight_col"),
        ({"feature_cols": ["x1", "word"], "folds": "word"}, "'word' is folds"),
        ({"feature_cols": ["x3"]}, "not a column"),
        ({"weight_col": "y"}, "both target_col and weight_col"),
        ({"id_col": "pair"}, "varies within"),
        ({"id_col": "Repeat"}, "Rename"),
        ({"by": "AUC"}, "Rename"),
        ({"difficulty_col": "big"}, "from 0 to 1"),
        ({"metrics": ["AUK"]}, "Did you mean"),
        ({"metrics": ["d_AUC"]}, "needs difficulty_col"),
        ({"metrics": [te.Metric("Error", lambda c: c.fp)]}, "Rename"),
        ({"cv": 3}, "Pass folds"),
        ({"idcol": "pair"}, "Did you mean 'id_col'"),
        ({"prediction_cols": "x1"}, "prediction_cols has no meaning"),
        ({"folds": 1}, "at least 2"),
        ({"folds": 121}, "120 rows"),
        ({"folds": True}, "whole number"),
        ({"folds": 5.0}, "share"),
        ({"folds": 0.999}, "holds out all"),
        ({"folds": None}, "folds must be"),
        ({"folds": KFold}, "folds must be"),
        ({"folds": np.arange(120) % 3}, "in a column"),
        ({"folds": DATA["one"]}, "in a column"),
        ({"folds": []}, "no split"),
        ({"folds": "one"}, "one value"),
        ({"folds": "gappy"}, "missing values"),
        ({"folds": GroupKFold()}, "id_col or cluster_col"),
        ({"folds": [([0, 1, 2], [2, 3])]}, "also trains on"),
        ({"folds": [([0, 1, 2], [120])]}, "outside the data"),
        ({"folds": [([0, 1, 2], [])]}, "no rows to test"),
        ({"folds": KFold(), "repeats": 2}, "does not shuffle"),
        ({"folds": "word", "repeats": 2}, "several fold columns"),
        ({"repeats": 0}, "at least 1"),
        ({"repeats": 10**9}, "limit"),
        ({"nested": "Result s"}, "nested"),
        ({"n_jobs": 0}, "n_jobs"),
        ({"on_error": "ignore"}, "on_error"),
        ({"random_state": -1}, "random_state"),
    ],
)
def test_bad_arguments_are_refused_before_any_fit(calls, function, arguments, message):
    with pytest.raises(te.TidyEvalError, match=message):
        function(**{"data": DATA, "target_col": "y", "models": Spy(), "feature_cols": X} | arguments)
    assert not calls


def test_a_group_named_like_a_column_of_predictions_is_refused_before_any_fit(calls):
    with pytest.raises(te.InputError, match="Predictions table"):
        te.cross_validate(DATA, "y", Spy(), X, by="Target")
    assert not calls


@pytest.mark.parametrize(
    ("fault", "message"),
    [("raise", "RuntimeError: out of luck"), ("nan", "missing"), ("sum", "sum to 1"), ("shape", "shape")],
)
def test_a_model_that_fails_in_one_fold_has_no_scores(fault, message):
    with pytest.warns(te.FitWarning, match=f"Model 'bad' in fold 1 failed: .*{message}") as caught:
        result = te.cross_validate(cases(), "y", {"nb": GaussianNB(), "bad": Faulty(fault)}, folds=KFold(3))
    assert len(caught) == 1 and caught[0].filename == __file__
    scores = te.select_metrics(result)
    assert scores.iloc[0, 1:].isna().all() and result["N"].tolist() == [0, 120]
    assert_same(scores[1:], te.select_metrics(te.cross_validate(cases(), "y", {"nb": GaussianNB()}, folds=KFold(3))))
    assert set(predictions(result)["Model"]) == {"nb"}
    folds = te.unnest(result, "Results").query("Model == 'bad' and Set == 'test'")
    assert folds["Error"].notna().tolist() == folds["AUC"].isna().tolist() == [True, False, False]


def test_a_failure_is_reported_in_every_library(frame):
    models = {"nb": GaussianNB(), "bad": GaussianNB(priors=[1, 1])}
    with pytest.warns(te.FitWarning, match="fold 1 of repeat 1, fold 2 of repeat 1, fold 1 of repeat 2"):
        result = te.cross_validate(frame(cases().to_dict("list")), "y", models, folds=2, repeats=2)
    errors = columns(te.unnest(result, "Results"))["Error"]
    assert all("priors" in error for error in errors[:8]) and errors[8:] == [None] * 8
    assert columns(result)["AUC"][0] is None


def test_it_is_an_error_if_no_model_is_left_or_if_asked_for():
    with pytest.raises(te.FitError, match=r"(?s)No model.*'Faulty' in fold 1 failed: RuntimeError"):
        te.cross_validate(cases(), "y", Faulty(), folds=KFold(3))
    with pytest.raises(te.FitError, match="'bad' in fold 1 failed") as caught:
        te.cross_validate(cases(), "y", {"bad": Faulty(), "nb": GaussianNB()}, folds=KFold(3), on_error="raise")
    assert isinstance(caught.value.__cause__, RuntimeError)


@pytest.mark.filterwarnings("ignore:One or more of the test scores")
def test_a_search_that_could_score_nothing_has_failed():
    with allowing_undefined(), pytest.raises(te.FitError, match="none of its candidates"):
        te.cross_validate(cases(), "y", tuned(lambda *_: np.nan), folds=2)


@pytest.mark.parametrize("labels", [["no", "NO", "yes"], [0, "0", 1]])
def test_a_class_spelled_two_ways_is_refused(labels):
    with pytest.raises(te.InputError, match="look like one class"):
        te.cross_validate(cases().assign(y=labels * 40), "y", GaussianNB())
