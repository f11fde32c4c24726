import pickle
from functools import partial

import numpy as np
import pytest
from matplotlib.figure import Figure
from sklearn import config_context
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.feature_selection import RFECV
from sklearn.inspection import permutation_importance
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import f1_score, get_scorer, log_loss, make_scorer, recall_score
from sklearn.model_selection import (
    FixedThresholdClassifier,
    GridSearchCV,
    KFold,
    LearningCurveDisplay,
    TunedThresholdClassifierCV,
    ValidationCurveDisplay,
)
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

import tidyeval_cd as te
from tests.cross_validation.samples import X, by_row, cases
from tests.helpers import allowing_undefined, flat
from tidyeval_cd.inputs.selection import all_measures
from tidyeval_cd.tasks.choosing import TASKS

DIFFICULTY = np.random.default_rng(0).random(120)


def d_accuracy(is_right, difficulty):
    return difficulty[is_right].sum() / (difficulty[is_right].sum() + (1 - difficulty[~is_right]).sum())


@pytest.mark.parametrize(
    ("ours", "theirs", "model", "classes"),
    [
        ("AUC", "roc_auc", GaussianNB(), (0, 1)),
        ("AUC", "roc_auc", GaussianNB(), ("cat", "dog")),
        ("AUC", "roc_auc", SVC(), (0, 1)),
        ("AUC", "roc_auc", FixedThresholdClassifier(GaussianNB(), threshold=0.2), (0, 1)),
        ("F1", "f1", FixedThresholdClassifier(GaussianNB(), threshold=0.2), (0, 1)),
        ("MCC", "matthews_corrcoef", SVC(), ("cat", "dog")),
        ("precision", "precision", GaussianNB(), (-1, 1)),
        ("Average Precision", "average_precision", SVC(), (0, 1)),
        ("Brier", "neg_brier_score", GaussianNB(), (False, True)),
        ("Log Loss", "neg_log_loss", GaussianNB(), ("b", "c", "a")),
        ("Macro AUC", "roc_auc_ovr", GaussianNB(), (2, 10, 1)),
        ("Weighted F1", "f1_weighted", SVC(), ("b", "c", "a")),
        ("RMSE", "neg_root_mean_squared_error", LinearRegression(), (0, 1, 5)),
        ("R2", "r2", LinearRegression(), (0, 1)),
    ],
)
def test_it_equals_scikit_learns_scorer(ours, theirs, model, classes):
    data = cases(classes=classes)
    arguments = model.fit(data[X], data["y"]), data[X], data["y"]
    scorer = pickle.loads(pickle.dumps(te.scorer(ours)))
    assert scorer(*arguments) == pytest.approx(get_scorer(theirs)(*arguments))
    weights = {"sample_weight": DIFFICULTY}
    assert scorer(*arguments, **weights) == pytest.approx(get_scorer(theirs)(*arguments, **weights))


@pytest.mark.parametrize(("task", "classes"), [("binomial", (0, 1)), ("multinomial", (0, 1, 2)), ("gaussian", (1, 3))])
def test_every_metric_that_judges_is_a_scorer(task, classes):
    data = cases(classes=classes).assign(d=DIFFICULTY)
    model = (LinearRegression() if task == "gaussian" else GaussianNB()).fit(data[X].to_numpy()[:60], data["y"][:60])
    features = data[X].to_numpy()
    if task == "gaussian":
        expected = flat(data.assign(p=model.predict(features)), "y", "p", task, metrics="all", difficulty_col="d")
    else:
        scores = {f"p_{label}": p for label, p in zip(classes, model.predict_proba(features).T, strict=True)}
        expected = flat(data.assign(**scores), "y", list(scores), task, metrics="all", difficulty_col="d")
    for measure in (measure for measure in all_measures(TASKS[task]) if measure.metric.better):
        value = expected[measure.name][0]
        value = {"higher": value, "lower": -value, "zero": -abs(value)}[measure.metric.better]
        with allowing_undefined():
            found = te.scorer(measure.name)(model, features, data["y"], difficulty=DIFFICULTY)
        assert found == pytest.approx(value, nan_ok=True), measure.name


def test_positive_cutoff_and_a_metric_of_ones_own():
    data = cases(classes=("cat", "dog"))
    arguments = (model := GaussianNB().fit(data[X], data["y"])), data[X], data["y"]
    is_cat, is_called = data["y"] == "cat", model.predict_proba(data[X])[:, 0] >= 0.2
    assert te.scorer("recall", positive="cat", cutoff=0.2)(*arguments) == recall_score(is_cat, is_called)
    misses = te.Metric("Misses", lambda c: c.fn, better="lower")
    assert te.scorer(misses, positive="cat", cutoff=0.2)(*arguments) == -(is_cat & ~is_called).sum()
    with pytest.raises(te.InputError, match="positive='dog'"):
        te.scorer("recall")(*arguments)


@pytest.mark.parametrize(
    ("ours", "theirs", "classes"),
    [
        (te.scorer("F1"), "f1", (0, 0, 1)),
        (te.scorer("MCC"), "matthews_corrcoef", ("cat", "cat", "dog")),
        (te.scorer("F1", positive="cat"), make_scorer(f1_score, pos_label="cat"), ("cat", "dog", "dog")),
        (te.scorer(te.Metric("Errors", lambda c: c.fn + c.fp, better="lower")), "accuracy", (0, 0, 1)),
    ],
)
def test_a_threshold_is_tuned_as_by_scikit_learns_scorer(ours, theirs, classes):
    data = cases(classes=classes)
    found, expected = (
        TunedThresholdClassifierCV(GaussianNB(), scoring=each, cv=2, thresholds=20).fit(data[X], data["y"])
        for each in (ours, theirs)
    )
    assert found.best_threshold_ == expected.best_threshold_
    assert found.predict(data[X]).tolist() == expected.predict(data[X]).tolist()


def test_a_threshold_is_tuned_by_difficulty():
    data, thresholds = cases(), np.linspace(0.1, 0.9, 9)
    model = GaussianNB().fit(data[X], data["y"])
    tuned = TunedThresholdClassifierCV(model, scoring=te.scorer("d_Accuracy"), cv="prefit", refit=False)
    with config_context(enable_metadata_routing=True):
        tuned.set_params(thresholds=thresholds).fit(data[X], data["y"], difficulty=DIFFICULTY)
    calls = model.predict_proba(data[X])[:, 1] >= thresholds[:, None]
    assert tuned.best_score_ == pytest.approx(max(d_accuracy(each == data["y"], DIFFICULTY) for each in calls))


@pytest.mark.parametrize(
    ("scorer", "message"), [(te.scorer("AUC"), "same at every threshold"), (te.scorer("F1", cutoff=0.2), "no effect")]
)
def test_what_cannot_tune_a_threshold(scorer, message):
    data = cases()
    with pytest.raises(te.InputError, match=message):
        TunedThresholdClassifierCV(GaussianNB(), scoring=scorer).fit(data[X], data["y"])


def shown(display, scoring, features, y, **options):
    drawn = display.from_estimator(GaussianNB(), features, y, scoring=scoring, cv=2, ax=Figure().gca(), **options)
    assert drawn.score_name in ("Negative brier", "Negative brier score")
    return drawn.test_scores


@pytest.mark.parametrize(
    "use",
    [
        partial(shown, ValidationCurveDisplay, param_name="var_smoothing", param_range=[0.1, 1]),
        partial(shown, LearningCurveDisplay, train_sizes=[0.5, 1.0]),
        lambda s, *data: permutation_importance(GaussianNB().fit(*data), *data, scoring=s, random_state=0).importances,
        lambda s, *data: RFECV(LogisticRegression(), scoring=s, cv=2).fit(*data).cv_results_["mean_test_score"],
        lambda s, *data: (
            HistGradientBoostingClassifier(max_iter=3, early_stopping=True, scoring=s, random_state=0)
            .fit(*data)
            .validation_score_
        ),
    ],
)
def test_it_serves_wherever_scikit_learns_scorer_does(use):
    data = cases()
    np.testing.assert_allclose(*(use(each, data[X], data["y"]) for each in (te.scorer("Brier"), "neg_brier_score")))


def test_a_class_that_the_model_never_saw():
    data = cases(classes=(0, 1, 2))
    model = GaussianNB().fit(data[X][data["y"] > 0], data["y"][data["y"] > 0])
    assert te.scorer("Overall Accuracy")(model, data[X], data["y"]) == model.score(data[X], data["y"])
    expected = log_loss(data["y"], np.pad(model.predict_proba(data[X]), ((0, 0), (1, 0))))
    assert te.scorer("Log Loss")(model, data[X], data["y"]) == pytest.approx(-expected, rel=0.1)


def test_difficulty_is_routed_to_each_inner_fold():
    data, scoring = cases(), {"d": te.scorer("d_Accuracy"), "auc": te.scorer("AUC")}
    with config_context(enable_metadata_routing=True):
        search = GridSearchCV(KNeighborsClassifier(), {"n_neighbors": [7]}, scoring=scoring, refit="d", cv=KFold(2))
        search.fit(data[X], data["y"], difficulty=DIFFICULTY)
    model = KNeighborsClassifier(7).fit(data[X][60:], data["y"][60:])
    is_right = model.predict(data[X][:60]) == data["y"][:60].to_numpy()
    assert search.cv_results_["split0_test_d"][0] == pytest.approx(d_accuracy(is_right, DIFFICULTY[:60]))
    with pytest.raises(te.InputError, match="enable_metadata_routing"):
        scoring["d"](model, data[X], data["y"])


def test_weights_reach_several_scorers_without_routing():
    data, scoring = cases(), {"ours": te.scorer("AUC"), "theirs": "roc_auc"}
    search = GridSearchCV(GaussianNB(), {}, scoring=scoring, refit=False, cv=2)
    found = search.fit(data[X], data["y"], sample_weight=DIFFICULTY).cv_results_
    assert found["mean_test_ours"] == pytest.approx(found["mean_test_theirs"])


def test_cross_validate_routes_difficulty_by_itself():
    data = cases().assign(d=DIFFICULTY)
    search = GridSearchCV(KNeighborsClassifier(), {"n_neighbors": [1, 5, 15]}, scoring=te.scorer("d_Accuracy"), cv=2)
    found = by_row(te.cross_validate(data, "y", search, difficulty_col="d", folds=[(range(90), range(90, 120))]))
    with config_context(enable_metadata_routing=True):
        search.fit(data[X][:90], data["y"][:90], difficulty=DIFFICULTY[:90])
    assert found["Prediction"].tolist() == search.predict_proba(data[X][90:])[:, 1].tolist()


@pytest.mark.parametrize(
    ("metric", "options", "message"),
    [
        ("AUK", {}, "Did you mean"),
        ("all", {}, "one metric"),
        (["AUC"], {}, "one metric"),
        ("Prevalence", {}, "does not judge"),
        ("F1", {"cutoff": 2}, "cutoff"),
        ("RMSE", {"cutoff": 0.2}, "cutoff"),
    ],
)
def test_bad_arguments(metric, options, message):
    with pytest.raises(te.TidyEvalError, match=message):
        te.scorer(metric, **options)


@pytest.mark.parametrize(
    ("scorer", "classes", "message"),
    [
        (te.scorer("Log Loss"), (0, 1), "needs probabilities"),
        (te.scorer("Brier"), (0, 1), "needs probabilities"),
        (te.scorer("F1", cutoff=0.2), (0, 1), "cutoff has no effect"),
        (te.scorer("Macro AUC"), (0, 1, 2), "pairs of classes"),
        (te.scorer("Macro AUC"), (0, 1, 2, 3), "pairs of classes"),
    ],
)
def test_what_a_model_without_probabilities_cannot_give(scorer, classes, message):
    data = cases(classes=classes)
    with pytest.raises(te.InputError, match=message):
        scorer(SVC(decision_function_shape="ovo").fit(data[X], data["y"]), data[X], data["y"])


@pytest.mark.parametrize(("metric", "kind"), [("AUC", GaussianNB), ("RMSE", LinearRegression)])
def test_unfitted_models_and_wrong_lengths(metric, kind):
    data, scorer, model = cases(), te.scorer(metric), kind()
    with pytest.raises(te.InputError, match="not fitted"):
        scorer(model, data[X], data["y"])
    model.fit(data[X], data["y"])
    with pytest.raises(te.InputError, match=r"120 rows.*119 target"):
        scorer(model, data[X], data["y"][1:])
    with pytest.raises(te.InputError, match=r"120 rows.*2 weight"):
        scorer(model, data[X], data["y"], sample_weight=[1, 2])


def test_inside_cross_validate_it_takes_the_positive_class_of_the_call():
    data, unsaid = cases(), te.scorer("Sensitivity")

    def chosen(scorer):
        search = GridSearchCV(LogisticRegression(), {"class_weight": [{0: 1, 1: 50}, {0: 50, 1: 1}]}, scoring=scorer)
        return set(te.unnest(te.cross_validate(data, "y", search, positive=0, folds=2), "Results")["Parameters"])

    assert chosen(unsaid) == {"class_weight={0: 50, 1: 1}"} and unsaid.positive is None
    assert chosen(te.scorer("Sensitivity", positive=1)) == {"class_weight={0: 1, 1: 50}"}
