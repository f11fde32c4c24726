"""What a model gets to see: features, weights, and tuning and resampling within the training rows."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from imblearn.ensemble import BalancedBaggingClassifier
from imblearn.over_sampling import SMOTE, RandomOverSampler
from imblearn.pipeline import make_pipeline as make_resampling_pipeline
from imblearn.under_sampling import ClusterCentroids
from sklearn.cluster import KMeans
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyClassifier
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, GroupKFold, StratifiedKFold, cross_val_predict
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

import tidyeval_cd as te
from tests.cross_validation.samples import Spy, X, by_row, cases, visits
from tests.helpers import assert_same

THREE = StratifiedKFold(3, shuffle=True, random_state=0)


def noise(n, width, n_positive):
    data = pd.DataFrame(np.random.default_rng(0).normal(size=(n, width))).add_prefix("x")
    return data.assign(y=(np.arange(n) < n_positive).astype(int))


def test_columns_with_a_role_are_not_features(calls, frame):
    data = visits().assign(
        w=2,
        d=0.3,
        cdpu=0.2,
        difficulty=0.1,
        discrimination=1.0,
        site="a",
        fold=lambda d: d["id"].str[-1],
        family=lambda d: d["id"],
    )
    roles = {
        "id_col": "id",
        "cluster_col": "family",
        "weight_col": "w",
        "weight_type": "frequency",
        "difficulty_col": "d",
        "by": "site",
    }
    te.cross_validate(frame(data.to_dict("list")), "y", Spy(), folds="fold", nested=False, **roles)
    assert [list(call["X"].columns) for call in calls] == [X] * len(calls) and len(calls) >= 10


@pytest.mark.parametrize(
    "model",
    [
        GridSearchCV(
            make_pipeline(StandardScaler(), KNeighborsClassifier()), {"standardscaler__with_std": [True, False]}, cv=2
        ),
        make_resampling_pipeline(SMOTE(random_state=1), GaussianNB()),
        make_resampling_pipeline(
            ClusterCentroids(estimator=KMeans(n_init=1, random_state=1), random_state=1), GaussianNB()
        ),
    ],
)
def test_searches_and_samplers_give_what_scikit_learn_gives(model):
    data = cases(classes=(0, 0, 0, 1))
    expected = cross_val_predict(model, data[X], data["y"], cv=THREE, method="predict_proba")[:, 1]
    np.testing.assert_allclose(by_row(te.cross_validate(data, "y", model, folds=3))["Prediction"], expected)


def test_a_pipeline_can_pick_columns_by_name(frame):
    data = cases()
    model = make_pipeline(make_column_transformer(("passthrough", ["x2"])), GaussianNB())
    if frame is pl.DataFrame and sklearn.__version__.startswith("1.6.") and not hasattr(frame, "__dataframe__"):
        pytest.skip("scikit-learn 1.6 cannot pick columns from the frames of polars 2")
    result = te.cross_validate(frame(data.to_dict("list")), "y", model, nested=False)
    assert_same(result, te.cross_validate(data, "y", GaussianNB(), "x2", nested=False))


def test_oversampling_does_not_leak():
    data, tree = noise(600, 3, 100), DecisionTreeClassifier()
    features, y = RandomOverSampler(random_state=0).fit_resample(data.drop(columns="y"), data["y"])
    assert te.cross_validate(features.assign(y=y), "y", tree, nested=False)["AUC"][0] > 0.8
    result = te.cross_validate(data, "y", make_resampling_pipeline(RandomOverSampler(), tree))
    assert result["AUC"][0] == pytest.approx(0.5, abs=0.07)
    assert result["N"][0] == 600 and set(te.unnest(result, "Results")["N"]) == {480, 120}


def test_undersampling_changes_only_what_is_trained_on(calls):
    model = make_resampling_pipeline(ClusterCentroids(), Spy())
    result = te.cross_validate(cases(classes=(0, 0, 0, 1)), "y", model, folds=3)
    assert [np.bincount(call["y"]).tolist() for call in calls] == [[20, 20]] * 3
    assert result["Prevalence"][0] == 0.25


def test_feature_selection_does_not_leak():
    data = noise(60, 1000, 30)
    picked = SelectKBest(k=20).set_output(transform="pandas").fit_transform(data.drop(columns="y"), data["y"])
    assert te.cross_validate(picked.assign(y=data["y"]), "y", GaussianNB(), nested=False)["AUC"][0] > 0.85
    assert te.cross_validate(data, "y", make_pipeline(SelectKBest(k=20), GaussianNB()), nested=False)["AUC"][0] < 0.65


@pytest.mark.parametrize("cv", [GroupKFold(2), 2])
@pytest.mark.parametrize("in_pipeline", [False, True])
def test_a_search_sees_training_rows_only_and_gets_the_participants(calls, in_pipeline, cv):
    data, search = visits(), GridSearchCV(Spy(), {"var_smoothing": [1e-9]}, cv=cv)
    model = make_pipeline("passthrough", search) if in_pipeline else search
    result = te.cross_validate(data, "y", model, id_col="id", folds=2)
    first, second, refit = (set(data["id"][call["X"].index]) for call in calls[:3])
    assert not first & second and first | second == refit
    assert not refit & set(by_row(result).query("Fold == 1")["id"])
    assert set(te.unnest(result, "Results")["Parameters"]) == {"var_smoothing=1e-09"}


@pytest.mark.parametrize(
    "model",
    [
        make_pipeline(StandardScaler(), LogisticRegression(C=0.05, tol=1e-10)),
        KNeighborsClassifier(7),
        make_resampling_pipeline(RandomOverSampler(sampling_strategy={}), GaussianNB()),
    ],
)
def test_a_weight_is_so_many_copies_in_training_too(model):
    data = cases().assign(w=lambda d: np.where(d["y"], 3, np.arange(120) % 3), fold=np.arange(120) // 40)
    copies = data.loc[data.index.repeat(data["w"])].drop(columns="w")
    weighted = te.cross_validate(data, "y", model, folds="fold", weight_col="w", weight_type="frequency", nested=False)
    assert_same(weighted, te.cross_validate(copies, "y", model, folds="fold", nested=False), 1e-6)


def test_weights_can_be_kept_out_of_training(calls):
    data = cases().assign(w=np.linspace(0.5, 2, 120))
    options = {"weight_col": "w", "folds": 2, "metrics": ["AUC"]}
    te.cross_validate(data, "y", Spy(), **options)
    weights = data["w"][calls[0]["X"].index]
    np.testing.assert_allclose(calls[0]["sample_weight"], weights / weights.mean())
    te.cross_validate(data, "y", Spy(), weighted_fit=False, **options)
    assert calls[-1]["sample_weight"] is None
    with pytest.raises(te.InputError, match=r"'knn' takes no sample_weight.*weighted_fit=False"):
        te.cross_validate(data, "y", {"knn": KNeighborsClassifier()}, **options)
    with pytest.raises(te.InputError, match="limit"):
        te.cross_validate(data.assign(w=10**9), "y", KNeighborsClassifier(), **options)


@pytest.mark.parametrize(
    ("knn", "scoring"),
    [(KNeighborsClassifier(), None), (KNeighborsRegressor(), None), (KNeighborsClassifier(), te.scorer("d_Accuracy"))],
)
def test_a_search_keeps_the_copies_of_a_row_together(knn, scoring):
    def candidate_scores(search):
        found.append(search["mean_test_score"][0])
        return 0

    found, data = [], noise(100, 2, 50).assign(w=3, d=0.5)
    data = pd.concat([data, data]).assign(id=[*range(100)] * 2)
    search = GridSearchCV(knn, {"n_neighbors": [1]}, scoring=scoring, refit=candidate_scores)
    options = {"difficulty_col": "d"} if scoring else {}
    te.cross_validate(
        data, "y", search, ["x0", "x1"], weight_col="w", weight_type="frequency", cluster_col="id", folds=0.2, **options
    )
    te.cross_validate(
        data[:100], "y", search, ["x0", "x1"], weight_col="w", weight_type="frequency", folds=0.2, **options
    )
    assert len(found) == 2 and max(found) < 0.7


def test_inner_folds_that_cannot_keep_rows_together(calls):
    data, search = visits().assign(w=2), GridSearchCV(KNeighborsClassifier(), {}, cv=THREE)
    with pytest.raises(te.InputError, match=r"copies of a weighted row.*number of folds"):
        te.cross_validate(data, "y", search, X, weight_col="w")
    with pytest.raises(te.InputError, match=r"a participant's rows.*out of BalancedBaggingClassifier"):
        te.cross_validate(data, "y", BalancedBaggingClassifier(GridSearchCV(Spy(), {})), X, id_col="id")
    te.cross_validate(data, "y", GridSearchCV(Spy(), {}, cv=THREE), X, id_col="id", folds=0.2)
    first, _, _, refit = (call["X"].index for call in calls)
    assert first.equals(refit[next(THREE.split(refit, data["y"][refit]))[0]])


def test_the_scale_of_fractional_weights_does_not_change_the_fit():
    data, model = cases().assign(w=1 / 120), LogisticRegression()
    expected = cross_val_predict(model, data[X], data["y"], cv=THREE, method="predict_proba")[:, 1]
    result = te.cross_validate(data, "y", model, folds=3, weight_col="w", metrics=["AUC"])
    np.testing.assert_allclose(by_row(result)["Prediction"], expected)


def test_a_search_keeps_the_candidates_that_take_no_weights(calls):
    def run(other, weight):
        search = GridSearchCV(Pipeline([("c", DummyClassifier())]), {"c": [DummyClassifier(), other]}, cv=2)
        return te.cross_validate(cases().assign(w=weight), "y", search, weight_col="w", folds=2, metrics=["AUC"])

    assert set(te.unnest(run(KNeighborsClassifier(), 2), "Results")["Parameters"]) == {"c=KNeighborsClassifier()"}
    with pytest.raises(te.InputError, match="takes no sample_weight"):
        run(KNeighborsClassifier(), 0.5)
    run(Spy(), 2)
    assert set(calls[0]["sample_weight"]) == {2}


@pytest.mark.parametrize("name", ["index", "rownames", "X", "...1", "level_0", "Unnamed: 0", "id", "patient_id"])
def test_a_row_number_is_no_default_feature(frame, name):
    data, tree = noise(60, 1, 30).assign(**{name: np.arange(60)}), DecisionTreeClassifier()
    with pytest.raises(te.InputError, match=rf"'{name}'.*identifier.*name it in feature_cols"):
        te.cross_validate(frame(data.to_dict("list")), "y", tree)
    assert te.cross_validate(data, "y", tree, name, nested=False)["AUC"][0] > 0.9


def test_counts_and_measured_indices_are_default_features(calls):
    data = cases().assign(day=np.arange(120), pain_index=np.arange(120) % 20, index=np.arange(120) / 7)
    te.cross_validate(data, "y", Spy(), nested=False)
    assert list(calls[0]["X"]) == [*X, "day", "pain_index", "index"]


def test_a_share_of_wrong_answers_is_no_default_feature():
    data = {"y": [0, 1] * 10, "x": np.linspace(0, 5, 20), "difficulty": np.linspace(0, 1, 20)}
    with pytest.raises(te.InputError, match="looks like a case difficulty"):
        te.cross_validate(data, "y", DummyClassifier())
    named = te.cross_validate(data, "y", DummyClassifier(), feature_cols=["x", "difficulty"], metrics="AUC")
    levels = te.cross_validate(data | {"difficulty": [1, 2, 3, 4] * 5}, "y", DummyClassifier(), metrics="AUC")
    assert list(named["AUC"]) == list(levels["AUC"]) == [0.5]
