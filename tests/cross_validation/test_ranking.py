"""Two cases are ranked only by a model that saw neither."""

import pickle
from itertools import combinations, product

import numpy as np
import pandas as pd
import polars as pl
import pytest
from pytest import approx
from scipy.special import expit
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import KFold, LeaveOneGroupOut, LeaveOneOut, StratifiedKFold, TimeSeriesSplit
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier

import tidyeval_cd as te
from benchmarks import recipes
from tests.cross_validation.samples import Spy, X, cases, out_of_fold
from tests.helpers import allowing_undefined, assert_same, row
from tidyeval_cd.cross_validation.joint_folds import _covering
from tidyeval_cd.lazy import sizes

FEATURES = ["x0", "x1", "x2"]
BY_SITE = {"cluster_col": "unit", "folds": LeaveOneGroupOut()}
DESIGNS = {
    "leave one out": (lambda r: recipes.independent(r, 23, 9), {"folds": LeaveOneOut()}),
    "rare": (lambda r: recipes.independent(r, 100, 7), {"folds": 10, "repeats": 2}),
    "participants": (lambda r: recipes.participants(r, 32, 24), {"id_col": "unit", "repeats": 3}),
    "votes": (lambda r: recipes.participants(r, 8, 4), {"id_col": "unit", "id_method": "majority", "folds": 8}),
    "sites": (lambda r: recipes.sites(r, 6), BY_SITE | {"weight_col": "w"}),
    "three sites": (lambda r: recipes.sites(r, 3).iloc[:95], BY_SITE | {"weight_col": "w"}),
    "few participants": (lambda r: recipes.participants(r, 12, 6), {"id_col": "unit", "folds": 4, "repeats": 2}),
    "groups": (lambda r: recipes.sites(r, 6).assign(sex=[0, 1] * 120), {"cluster_col": "unit", "by": "sex"}),
    "time": (lambda r: recipes.drifting(r, 120), {"folds": TimeSeriesSplit(4)}),
    "classes": (lambda r: recipes.three_classes(r, 12), {"folds": LeaveOneOut()}),
}


def study(design):
    make, options = DESIGNS[design]
    data = make(random := np.random.default_rng(1))
    return data.assign(w=random.random(len(data))), options


@pytest.mark.parametrize("design", DESIGNS)
def test_a_constant_model_scores_exactly_chance(design):
    data, options = study(design)
    result = te.cross_validate(data, "y", DummyClassifier(), FEATURES, metrics="AUC", **options)
    with allowing_undefined():
        assert set(result["AUC"]) == {0.5} == set(te.confidence_intervals(result, n_boot=50)["Estimate"])
    assert set(te.roc_curve(result)["Sensitivity"]) == {0, 1}
    if design in ("leave one out", "sites", "classes"):
        assert te.evaluate(result, metrics="Pooled AUC")["Pooled AUC"][0] < 0.4
    if design in ("leave one out", "rare"):
        assert te.evaluate(result, metrics="AP")["Average Precision"][0] == approx(data["y"].mean())


@pytest.mark.parametrize("design", DESIGNS)
def test_the_ranks_travel_with_the_result_and_its_table(design):
    data, options = study(design)
    data["x0"] += 2 * (data["y"] == data["y"][0])
    result = te.cross_validate(data, "y", GaussianNB(), FEATURES, metrics="AUC", **options)
    flat = te.cross_validate(data, "y", GaussianNB(), FEATURES, metrics="AUC", nested=False, **options)
    assert_same(te.evaluate(pickle.loads(pickle.dumps(result)), nested=False), flat)
    table = te.unnest(result, "Predictions")
    said = {name: options[name] for name in ("id_col", "id_method", "cluster_col") if name in options}
    said |= {"by": list(flat)[:-2], "metrics": "AUC", "nested": False}
    scores = [name for name in table if name.startswith("Prediction")][::-1]
    for rows in (table, pl.from_pandas(table).lazy()):
        assert_same(te.evaluate(rows, "Target", scores, **said), flat)
    curve = te.learning_curve(data, "y", GaussianNB(), FEATURES, train_sizes=[1.0], metrics="AUC", **options)
    assert curve["AUC"][1::2].tolist() == approx(flat["AUC"].tolist())


def test_leave_one_out_gives_the_share_of_pairs_won_when_both_are_held_out():
    data, wins = recipes.independent(np.random.default_rng(0), 12, 5, signal=0.5), []
    for pair in map(list, product(data.index[data["y"] == 0], data.index[data["y"] == 1])):
        model = GaussianNB().fit(data.drop(pair)[FEATURES], data.drop(pair)["y"])
        wins.append(model.predict_proba(data.loc[pair, FEATURES])[:, 1].argmax())
    result = te.cross_validate(data, "y", GaussianNB(), folds=LeaveOneOut(), metrics="AUC")
    assert result["AUC"][0] == approx(np.mean(wins))


def test_the_further_fits_are_no_ensemble():
    random, gaps = np.random.default_rng(0), []
    for _ in range(8):
        data = recipes.independent(random, 240, 120, signal=1.2).assign(unit=np.arange(240) % 8)
        result = te.cross_validate(
            data, "y", DecisionTreeClassifier(max_depth=3), metrics=["AUC", "Pooled AUC"], **BY_SITE
        )
        gaps.append(result["AUC"][0] - result["Pooled AUC"][0])
    assert np.mean(gaps) == approx(0, abs=0.02)


@pytest.mark.parametrize(("positives", "auc", "n_folds"), [(7, 0.5, 10), (6, 0.9, 10), (10, 0.9, 10), (5, 0.9, 5)])
def test_folds_leave_the_average_precision_of_a_fixed_score_as_it_is(positives, auc, n_folds):
    data = recipes.binormal(np.random.default_rng(0), positives, 100 - positives, auc, 600).assign(
        fold=lambda d: d.index % n_folds
    )
    folded, plain = (
        te.evaluate(data, "y", "p", by="run", fold_col=each, metrics="AP", nested=False) for each in ("fold", None)
    )
    assert folded["Average Precision"].mean() == approx(plain["Average Precision"].mean(), abs=0.02)


def test_predictions_that_were_replaced_are_aligned_anew():
    table = te.unnest(te.cross_validate(cases(), "y", GaussianNB()), "Predictions").drop(columns="Predicted Class")
    table["Prediction"] = np.random.default_rng(0).random(len(table))
    expected = np.mean([roc_auc_score(rows["Target"], rows["Prediction"]) for _, rows in table.groupby("Fold")])
    assert te.evaluate(table, "Target", "Prediction", metrics="AUC")["AUC"][0] == approx(expected, abs=0.001)


@pytest.mark.parametrize("n_folds", [3, 20, 21, 170, 400])
def test_every_two_folds_are_held_out_together_once_in_few_fits(n_folds):
    sets = list(_covering(n_folds, np.random.default_rng(0)))
    assert sorted(pair for each in sets for pair in combinations(each, 2)) == list(combinations(range(n_folds), 2))
    assert len(sets) <= max(190, 2 * n_folds)


@pytest.mark.parametrize("folds", [5, StratifiedKFold(5), KFold(5, shuffle=True), "part"])
def test_ordinary_folds_cost_no_further_fits(calls, folds):
    data = cases().sort_values("y", ignore_index=True).assign(part=np.arange(120) % 5)
    te.cross_validate(data, "y", Spy(), X, folds=folds)
    assert len(calls) == 5


def test_nothing_more_is_fitted_where_nothing_is_ranked(calls):
    te.cross_validate(cases(14), "y", Spy(), folds=14, metrics="Accuracy", nested=False)
    assert len(calls) == 14


@pytest.mark.parametrize("between", [0, 0.9])
def test_sites_give_no_skill_from_noise_and_keep_what_lies_between_them(between):
    random, options = np.random.default_rng(0), {"metrics": "AUC", "nested": False, **BY_SITE}
    studies = [recipes.sites(random, 8, between=between) for _ in range(8)]
    found = [te.cross_validate(each, "y", LogisticRegression(), **options)["AUC"][0] for each in studies]
    best = np.mean([roc_auc_score(each["y"], each["x1"]) for each in studies]) if between else 0.5
    assert np.mean(found) == approx(best, abs=0.04)


@pytest.mark.parametrize("between", [0, 0.8])
def test_three_sites_keep_what_a_model_learns_between_two(between):
    """One site alone teaches nothing of it. The truth is each fold's least-squares line on a new study."""
    random, gaps = np.random.default_rng(0), []
    for _ in range(150):
        data = recipes.sites(random, 3, between=between)
        new = recipes.sites(random, 3, 200, between=between)
        slopes = [np.cov(rest["x1"], rest["y"])[0, 1] for rest in (data.query(f"unit != {site}") for site in range(3))]
        truth = 0.5 + np.sign(slopes).mean() * (roc_auc_score(new["y"], new["x1"]) - 0.5)
        result = te.cross_validate(data, "y", "y ~ x1", metrics="AUC", nested=False, **BY_SITE)
        gaps.append(result["AUC"][0] - truth)
    assert np.mean(gaps) == approx(0, abs=0.035)


@pytest.mark.parametrize("model", [RandomForestClassifier(15), LogisticRegression()])
def test_separate_classes_stay_separate_in_three_sites(model):
    data = recipes.views_of_sites(np.random.default_rng(3), 3, 50, signal=12)
    result = te.cross_validate(data, "y", model, FEATURES, metrics=["AUC", "AP"], nested=False, **BY_SITE)
    assert result["AUC"][0] == result["Average Precision"][0] == 1


def test_a_model_that_learns_nothing_from_its_training_keeps_its_auc_in_three_sites():
    class Sum(DummyClassifier):
        def predict_proba(self, features):
            return expit(np.outer(np.asarray(features).sum(axis=1), [-1, 1]))

    data = recipes.sites(np.random.default_rng(0), 3, within=1, between=0.8)
    result = te.cross_validate(data, "y", Sum(), FEATURES, metrics="AUC", **BY_SITE)
    assert result["AUC"][0] == approx(roc_auc_score(data["y"], data[FEATURES].sum(axis=1)))


@pytest.mark.parametrize("seed", range(3))
def test_predictions_made_elsewhere_are_ranked_within_their_folds(seed):
    data = out_of_fold(seed)
    expected = np.mean([roc_auc_score(rows["y"], rows["p"]) for _, rows in data.groupby("fold")])
    found = row(te.evaluate(data, "y", "p", fold_col="fold", metrics=["AUC", "Pooled AUC"], nested=False))
    assert found == approx({"N": 90, "AUC": expected, "Pooled AUC": roc_auc_score(data["y"], data["p"])})
    assert set(te.roc_curve(data, "y", "p", fold_col="fold")["Threshold"][1:]) <= set(data["p"])


def test_a_perfect_model_stays_perfect_in_uneven_folds():
    data = (
        out_of_fold(0)
        .iloc[7:]
        .query("fold < 2 or y == 0")
        .assign(p=lambda d: (d["p"] / 9 + d["y"] * 0.3 + d["fold"]) / 3)
    )
    assert te.evaluate(data, "y", "p", fold_col="fold", metrics="AUC")["AUC"][0] == 1


@pytest.mark.parametrize("lazily", [False, True])
def test_folds_without_pairs_give_no_auc_and_say_why(lazily, monkeypatch):
    monkeypatch.setattr(sizes, "BATCH_VALUES", 100)
    data = pl.from_pandas(pd.concat([out_of_fold(0).assign(g=0), out_of_fold(1).assign(g=1, fold=range(90))]))
    with pytest.warns(te.UndefinedMetricWarning, match=r"AUC.*\(for g=1\).*too few folds hold both.*Pooled AUC"):
        result = te.evaluate(data.lazy() if lazily else data, "y", "p", by="g", fold_col="fold", metrics=["AUC", "F1"])
    assert result["AUC"].is_null().to_list() == [False, True] and result["F1"].is_not_null().all()
    assert te.unnest(result, "ROC").filter(g=1)["Sensitivity"].is_null().all()


def test_a_weight_is_so_many_copies_within_folds_too():
    data = out_of_fold(0).assign(w=np.random.default_rng(0).integers(1, 4, 90))
    with allowing_undefined():
        weighted = te.evaluate(data, "y", "p", fold_col="fold", weight_col="w", weight_type="frequency", nested=False)
        assert_same(
            weighted, te.evaluate(data.loc[data.index.repeat(data["w"])], "y", "p", fold_col="fold", nested=False)
        )
