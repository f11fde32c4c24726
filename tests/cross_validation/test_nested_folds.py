"""Wherever an estimator stands in a model, it is never validated on a participant whom it was trained on."""

import pickle
import warnings
from functools import wraps

import numpy as np
import pandas as pd
import pytest
from imblearn.combine import SMOTETomek
from imblearn.ensemble import BalancedBaggingClassifier
from imblearn.over_sampling import SMOTE, SMOTENC, RandomOverSampler
from imblearn.pipeline import make_pipeline as resampling
from imblearn.under_sampling import InstanceHardnessThreshold, RandomUnderSampler
from scipy import sparse
from sklearn import ensemble, model_selection
from sklearn.base import is_classifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.dummy import DummyClassifier
from sklearn.feature_selection import RFECV, SelectFromModel, SequentialFeatureSelector
from sklearn.linear_model import LassoCV, LogisticRegression, RidgeCV, SGDClassifier
from sklearn.model_selection import GridSearchCV, TunedThresholdClassifierCV
from sklearn.multiclass import OneVsOneClassifier, OneVsRestClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import TargetEncoder
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils import all_estimators

import tidyeval_cd as te
from tidyeval_cd.learning.grouped_splits import can_split_whole
from tidyeval_cd.learning.inner_folds import with_grouped_folds
from tidyeval_cd.learning.resampled_groups import resampled_groups

pytestmark = [
    pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning"),
    pytest.mark.filterwarnings("ignore::FutureWarning"),
]
ONCE = {"folds": 0.2, "train_metrics": False, "on_error": "raise", "nested": False}


def visits(n_classes=2):
    """Sorted by visit, with a rarer class 0. Both features tell who the participant is."""
    random = np.random.default_rng(0)
    unit = np.tile(np.arange(50), 3)
    y = np.maximum(np.arange(50) % (n_classes + 1) - 1, 0)
    x = random.normal(size=50) + y
    return pd.DataFrame({"unit": unit, "x0": x[unit], "x1": x[unit] ** 3, "y": y[unit], "w": 2})


def fit(model, data=None, **options):
    metric = "Accuracy" if is_classifier(model) else "RMSE"
    data, options = visits() if data is None else data, ONCE | {"cluster_col": "unit", "metrics": metric} | options
    return te.cross_validate(data, "y", model, ["x0", "x1"], **options)


@pytest.fixture
def shared(monkeypatch):
    """For each split that scikit-learn uses, whether a value of the first feature is on both sides."""
    found, trained = [], []

    def note(train, test):
        found.append(bool(np.isin(np.asarray(train)[:, 0], np.asarray(test)[:, 0]).any()))

    def watch(kind, method, look):
        owner = next(each for each in kind.__mro__ if method in vars(each))
        original = vars(owner)[method]

        @wraps(original)
        def watched(self, *given, **named):
            result = original(self, *given, **named)
            result = list(result) if method == "split" else result
            look(result, *given, **named)
            return iter(result) if method == "split" else result

        monkeypatch.setattr(owner, method, watched)

    def in_folds(splits, X=None, *_, **__):
        for train, test in splits if np.ndim(X) == 2 else []:
            note(np.asarray(X)[train], np.asarray(X)[test])

    def in_bins(_, X, *__, is_training_data):
        trained.append(X) if is_training_data else note(trained.pop(), X)

    for splitter in (type(model_selection.check_cv([])), model_selection.BaseCrossValidator):
        watch(splitter, "split", in_folds)
    watch(ensemble.GradientBoostingClassifier, "_fit_stages", lambda _, *given: note(given[0], given[5]))
    watch(ensemble.HistGradientBoostingClassifier, "_bin_data", in_bins)
    watch(SGDClassifier, "_make_validation_score_cb", lambda _, held, X, *__, **___: note(X[held == 0], X[held == 1]))
    watch(MLPClassifier, "_backprop", lambda _, X, *__: trained.append(X))
    watch(MLPClassifier, "_update_no_improvement_count", lambda _, __, X_val, *___: note(trained.pop(), X_val))
    return found


def splitting_estimators():
    """Each predictor of scikit-learn that has folds or can stop early, made quick."""
    stopping = {"early_stopping": True, "n_iter_no_change": 1, "validation_fraction": 0.2, "n_estimators": 3}
    for name, kind in all_estimators(["classifier", "regressor"]):
        try:
            with warnings.catch_warnings(action="ignore"):
                model = kind()
        except TypeError:
            continue
        own = model.get_params()
        if own.keys() & {"cv", "validation_fraction"} and not name.startswith("MultiTask") and "Chain" not in name:
            values = stopping | ({"cv": 2, "Cs": 2} if "cv" in own else {"max_iter": 3})
            yield model.set_params(**{key: value for key, value in values.items() if key in own})


@pytest.mark.parametrize("model", list(splitting_estimators()), ids=lambda model: type(model).__name__)
def test_each_estimator_that_splits_its_rows(model, shared):
    fit(model)
    assert shared and not any(shared)


def test_the_watch_sees_a_leak(shared):
    for model in splitting_estimators():
        shared.clear()
        fit(model, visits().sample(frac=1, random_state=0), cluster_col=None)
        assert any(shared), model


TREE = DecisionTreeClassifier(max_depth=2)
CALIBRATED = CalibratedClassifierCV(TREE, cv=2)
STOPPING = ensemble.GradientBoostingClassifier(n_estimators=2, n_iter_no_change=1)
ADA = ensemble.AdaBoostClassifier(n_estimators=2)
AROUND = {
    "oversampled": lambda inner: resampling(RandomOverSampler(), inner),
    "resampled twice": lambda inner: resampling(RandomOverSampler(), RandomUnderSampler(), inner),
    "stack": lambda inner: ensemble.StackingClassifier([("a", inner), ("b", ADA)], cv=2),
    "vote": lambda inner: ensemble.VotingClassifier([("a", inner), ("b", ADA)], voting="soft"),
    "bagging": lambda inner: ensemble.BaggingClassifier(inner, 2, max_features=1),
    "AdaBoost": lambda inner: ensemble.AdaBoostClassifier(inner, n_estimators=2),
    "one against the rest": OneVsRestClassifier,
    "one against one": OneVsOneClassifier,
    "search": lambda inner: GridSearchCV(inner, {}, cv=2),
    "candidate": lambda inner: GridSearchCV(Pipeline([("c", DummyClassifier())]), {"c": [inner]}, cv=2),
    "calibration": lambda inner: CalibratedClassifierCV(inner, cv=2),
    "threshold": lambda inner: TunedThresholdClassifierCV(inner, cv=2, thresholds=3),
    "selection": lambda inner: make_pipeline(SequentialFeatureSelector(inner, cv=2), TREE),
}


@pytest.mark.parametrize("around", AROUND)
@pytest.mark.parametrize(
    ("inner", "weights"),
    [(CALIBRATED, {}), (STOPPING, {"weight_col": "w", "weight_type": "frequency"})],
    ids=["folds", "weighted stopping"],
)
def test_within_each_kind_of_wrapper(around, inner, weights, shared):
    fit(AROUND[around](inner), visits(3 if "against" in around else 2), **weights)
    assert shared and not any(shared)


@pytest.mark.parametrize(
    "model",
    [
        AROUND["stack"](AROUND["oversampled"](AROUND["search"](STOPPING))),
        AROUND["search"](AROUND["oversampled"](AROUND["stack"](CALIBRATED))),
        resampling(SMOTE(), GridSearchCV(TREE, {}, cv=2)),
        resampling(SMOTETomek(), CALIBRATED),
        GridSearchCV(SGDClassifier(), {"early_stopping": [True]}, cv=2),
        ensemble.StackingClassifier([("a", LogisticRegression())], CALIBRATED, cv=2),
        ensemble.StackingRegressor([("a", RidgeCV(cv=2))], cv=2),
        TransformedTargetRegressor(LassoCV(cv=2)),
        GridSearchCV(ensemble.BaggingClassifier(n_estimators=2), {"estimator": [CALIBRATED]}, cv=2),
        RFECV(STOPPING, cv=2),
        make_pipeline(SelectFromModel(STOPPING, threshold=0), TREE),
    ],
    ids=lambda model: type(model).__name__,
)
def test_deeper_and_rarer_places(model, shared):
    fit(model)
    assert shared and not any(shared)


def test_sampling_weights_reach_a_stack_beside_adaboost(shared):
    fit(AROUND["stack"](CALIBRATED), visits().assign(w=np.linspace(1, 2, 150)), weight_col="w")
    assert shared and not any(shared)


@pytest.mark.skipif(not can_split_whole(TargetEncoder()), reason="this scikit-learn gives it no splitter")
def test_an_encoder_does_not_give_a_participant_their_own_outcome():
    encoder = make_column_transformer((TargetEncoder(), ["x0"]))
    model = AROUND["search"](make_pipeline(encoder, LogisticRegression()))
    (fitted,) = te.fitted_models(fit(model, keep_models=True, nested=True)).popitem()[1]
    assert fitted.best_estimator_[-1].coef_[0, 0] < 0.5


@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_support_vector_machine_scales_its_margins_on_other_participants(n_classes):
    data, options = visits(n_classes), {"metrics": "Log Loss", "folds": 3}
    # So narrow a kernel knows each participant, and nothing of any other.
    assert fit(make_pipeline(SVC(gamma=1e6, probability=True)), data, **options)["Log Loss"][0] < 1.05 * np.log(
        n_classes
    )
    data = data[:50].assign(x1=lambda d: d["x1"].clip(-9, 9))
    ours, own = (
        fit(SVC(probability=True), data, cluster_col=each, **options)["Log Loss"][0] for each in ("unit", None)
    )
    assert ours == pytest.approx(own, abs=0.1)


def test_a_kept_model_is_plain_scikit_learn():
    model = AROUND["stack"](AROUND["oversampled"](AROUND["search"](STOPPING)))
    (fitted,) = te.fitted_models(fit(model, keep_models=True, nested=True)).popitem()[1]
    assert type(fitted) is type(model) and fitted.cv == 2 and b"tidyeval" not in pickle.dumps(fitted)


def test_a_model_that_was_sent_to_a_worker_still_keeps_them_whole(shared):
    model, _ = with_grouped_folds("model", AROUND["stack"](CALIBRATED), False, 150)
    data = visits()
    pickle.loads(pickle.dumps(model)).fit(data[["x0"]], data["y"], groups=data["unit"].to_numpy())
    assert shared and not any(shared)


@pytest.mark.parametrize("final", ["XGBClassifier", "XGBRegressor"])
def test_a_stack_may_end_in_another_library(final, shared):
    model = getattr(pytest.importorskip("xgboost"), final)(n_estimators=2, n_jobs=1)
    stack, member = (
        (ensemble.StackingClassifier, CALIBRATED)
        if is_classifier(model)
        else (ensemble.StackingRegressor, LassoCV(cv=2))
    )
    fit(stack([("a", member)], model, cv=2))
    assert shared and not any(shared)


@pytest.mark.parametrize(
    ("model", "where"),
    [
        (ensemble.AdaBoostRegressor(LassoCV(), n_estimators=1), "LassoCV within AdaBoostRegressor"),
        (BalancedBaggingClassifier(CALIBRATED, 1), "CalibratedClassifierCV within BalancedBaggingClassifier"),
        (resampling(InstanceHardnessThreshold(estimator=TREE), TREE), "InstanceHardnessThreshold"),
        (RidgeCV(store_cv_results=True), "RidgeCV"),
    ],
)
def test_where_there_is_no_way_the_user_is_told(model, where):
    with pytest.warns(te.InputWarning, match=f"a participant's rows.*in its {where}\\."):
        fit(model)


@pytest.mark.parametrize("form", ["array", "sparse", "text"])
def test_a_synthetic_row_goes_with_the_nearest_real_one(form):
    X, y = np.c_[[0, 1, 100, 101, *range(20)], np.zeros(24)], np.repeat([1, 0], [4, 20])
    groups, sampler = np.r_[7, 7, 8, 8, np.arange(10, 30)], SMOTE(k_neighbors=3, random_state=0)
    if form == "text":
        X, sampler = pd.DataFrame({"a": X[:, 0], "b": "same"}), SMOTENC(["b"], k_neighbors=3, random_state=0)
    before = sparse.csr_array(X) if form == "sparse" else X, y
    after = sampler.fit_resample(*before)
    first = (after[0].toarray() if form == "sparse" else np.asarray(after[0]))[24:, 0]
    assert resampled_groups(sampler, before, after, groups).tolist() == [*groups, *np.where(first < 50.5, 7, 8)]


def few_positive_participants(n_positive):
    random, person = np.random.default_rng(0), np.arange(20).repeat(6)
    y = (person < n_positive) * 1
    return pd.DataFrame({"id": person, "y": y, "a": random.normal(size=120) + 6 * y, "w": random.random(120) + 0.5})


@pytest.mark.parametrize(
    ("model", "n_positive", "options"),
    [
        (SVC(probability=True), 2, {"id_col": "id"}),
        (SVC(probability=True), 3, {"id_col": "id"}),
        (
            ensemble.BaggingClassifier(SVC(probability=True), n_estimators=2),
            8,
            {"cluster_col": "id", "weight_col": "w"},
        ),
        (GridSearchCV(LogisticRegression(), {"C": [0.1, 1]}, scoring="roc_auc"), 5, {"id_col": "id"}),
        (SVC(probability=True), 8, {"cluster_col": "site", "folds": 2}),
        (
            ensemble.GradientBoostingClassifier(n_estimators=5, n_iter_no_change=3),
            8,
            {"cluster_col": "site", "folds": 2},
        ),
    ],
)
def test_few_participants_or_sites_still_give_the_plain_answer(model, n_positive, options):
    data = few_positive_participants(n_positive).assign(site=np.arange(120) % 2)
    result = te.cross_validate(data, "y", model, ["a"], metrics="AUC", on_error="raise", nested=False, **options)
    assert result["AUC"][0] > 0.95
