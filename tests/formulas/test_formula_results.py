"""Formulas within `cross_validate`: what they learn from, and that their result is like any other."""

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import KFold

import tidyeval_cd as te
from tests.formulas.study import FOLD_COLS, STUDY, cross_validate, predicted, terms
from tests.helpers import allowing_undefined, assert_same, columns

LOGISTIC = ["relapse ~ visit", "relapse ~ visit + arm", "relapse ~ dose * age"]


def test_a_formula_and_its_estimator_agree_in_one_call():
    models = {"formula": "score ~ visit + dose", "estimator": LinearRegression(), "dot": "score ~ ."}
    result = cross_validate(models, feature_cols={"estimator": ["visit", "dose"], "dot": ["dose", "visit"]})
    assert result["RMSE"].tolist() == pytest.approx([result["RMSE"][0]] * 3, abs=1e-12)
    assert result["AIC"].isna().tolist() == result["Other Warnings"].isna().tolist() == [False, True, False]
    assert te.unnest(result, "Coefficients")["Model"].unique().tolist() == ["dot", "formula"]


def test_ranking_across_small_folds_agrees_with_an_estimator():
    data = STUDY.head(72)
    models = ["relapse ~ dose + visit", LogisticRegression(C=1e12, tol=1e-12, solver="newton-cholesky")]
    result = cross_validate(models, data, feature_cols=["dose", "visit"], folds="participant", metrics=["AUC", "Brier"])
    assert result["Model"].tolist() == ["LogisticRegression", "relapse ~ dose + visit"]
    assert result.loc[0, ["AUC", "Brier"]].tolist() == pytest.approx(result.loc[1, ["AUC", "Brier"]].tolist(), abs=1e-6)


def test_the_intercept_alone_ranks_at_chance():
    assert cross_validate("relapse ~ 1", STUDY.head(60), folds="participant", metrics="AUC")["AUC"][0] == 0.5


@pytest.mark.parametrize("options", [{"by": "arm"}, {"cluster_col": "participant", "folds": 6, "repeats": 2}])
def test_each_formula_scores_as_it_does_alone(options):
    options = {"folds": FOLD_COLS} | options
    together = cross_validate(LOGISTIC, **options)
    for formula in LOGISTIC:
        alone, own = cross_validate(formula, **options), together[together["Model"] == formula]
        assert_same(te.select_metrics(own), te.select_metrics(alone))
        for table in ("Predictions", "Coefficients", "Results", "ROC"):
            assert_same(*(te.unnest(each, table).drop(columns="Fit Time", errors="ignore") for each in (own, alone)))


@pytest.mark.parametrize("term", ["scale(dose)", "poly(dose, 2)", "ns(dose, 3)", "bs(dose, 4)", "I(dose > mean(dose))"])
def test_transforms_learn_from_the_training_rows_only(term):
    changed = STUDY.assign(dose=STUDY["dose"].where(STUDY.index != 0, 1000))
    before, after = (te.unnest(cross_validate(f"score ~ {term}", each), "Coefficients") for each in (STUDY, changed))
    holds_it_out = before["Fold"] == STUDY["fold_1"][0]
    assert_same(before[holds_it_out], after[holds_it_out], tolerance=0)
    assert not np.allclose(before["Estimate"], after["Estimate"])


def test_new_participants_get_the_prediction_for_the_population():
    result = cross_validate("score ~ visit + (1 | participant)", cluster_col="participant")
    estimates = te.unnest(result, "Coefficients").pivot(index="Fold", columns="Term", values="Estimate")
    own = estimates.loc[STUDY["fold_1"]].reset_index()
    assert predicted(result) == pytest.approx(own["(Intercept)"] + own["visit"] * STUDY["visit"])
    assert set(estimates) == {"(Intercept)", "visit", "SD (Intercept | participant)", "SD (Residual)"}


@pytest.mark.parametrize("effects", ["(visit || participant)", "(visit | participant)"])
def test_units_do_not_change_a_mixed_model(effects):
    formula, data = f"score ~ visit + age + {effects}", STUDY.head(180)
    rescaled = data.assign(score=data["score"] * 1e6 + 1e9, visit=data["visit"] * 1e-5, age=data["age"] * 1e4 + 1e8)
    found = (predicted(cross_validate(formula, rescaled, folds=KFold(2, shuffle=True))) - 1e9) / 1e6
    assert found == pytest.approx(predicted(cross_validate(formula, data, folds=KFold(2, shuffle=True))), abs=2e-3)


def test_any_kind_of_column_can_group():
    number = STUDY["rater"].str[1:].astype(int)
    data = STUDY.assign(long=2**60 + number, day=pd.to_datetime(number, unit="D"))
    result = cross_validate([f"score ~ (1 | {name})" for name in ("rater", "long", "day")], data, keep_models=True)
    assert result["RMSE"].tolist() == pytest.approx([result["RMSE"][0]] * 3)
    by_day, by_number, _ = (models[0].predict(data[:9]) for models in te.fitted_models(result).values())
    assert by_day == pytest.approx(by_number) and np.ptp(by_day) > 0.5


def test_the_dot_leaves_out_roles_and_groups():
    data = STUDY[["participant", "rater", "visit", "arm", "score", "fold_1"]].assign(id=range(len(STUDY)))
    assert terms("score ~ . - id - rater", data, cluster_col="participant") == ["(Intercept)", "visit", "armb", "armc"]
    assert terms("score ~ .^2", data[["score", "visit", "fold_1"]].assign(x=STUDY["dose"]))[1:] == [
        "visit",
        "x",
        "visit:x",
    ]
    assert terms("score ~ . + (1 | rater)", data[["score", "visit", "rater", "fold_1"]])[:3] == [
        "(Intercept)", "visit", "SD (Intercept | rater)",
    ]  # fmt: skip
    with pytest.raises(te.InputError, match="looks like an identifier"):
        cross_validate("score ~ .", data)


def test_the_positive_class_and_the_order_of_categories_are_the_users():
    data = STUDY.assign(outcome=STUDY["relapse"].map({0: "well", 1: "ill"}))
    data["arm"] = pd.Categorical(data["arm"], ["c", "unused", "a", "b"])
    ill, well = (cross_validate("outcome ~ arm", data, positive=label) for label in ("ill", "well"))
    assert predicted(ill) == pytest.approx(predicted(cross_validate("relapse ~ arm")))
    assert predicted(well) == pytest.approx(1 - predicted(ill))
    assert terms("outcome ~ arm", data, positive="ill") == ["(Intercept)", "arma", "armb"]


@pytest.mark.parametrize("formula", ["score ~ dose", "relapse ~ dose + arm", "score ~ dose + (1 | rater)"])
def test_a_whole_weight_is_that_many_rows(formula):
    data = STUDY.assign(w=STUDY["visit"] % 3)
    weighted = cross_validate(formula, data, weight_col="w", weight_type="frequency")
    repeated = cross_validate(formula, data.loc[data.index.repeat(data["w"])])
    assert_same(te.unnest(weighted, "Coefficients"), te.unnest(repeated, "Coefficients"), 1e-6)
    assert weighted["BIC"][0] == pytest.approx(repeated["BIC"][0])


def test_sampling_weights_count_in_the_fit_but_give_no_likelihood():
    data, models = STUDY.assign(w=STUDY["dose"] / 7), ["score ~ visit", LinearRegression()]
    result = cross_validate(models, data, feature_cols="visit", weight_col="w")
    assert result["RMSE"][0] == pytest.approx(result["RMSE"][1])
    assert result["AIC"].isna().all() and te.unnest(result, "Coefficients")["P"].isna().all()
    with pytest.raises(te.InputError, match="weighted_fit=False"):
        cross_validate("score ~ (1 | rater)", data, weight_col="w")


def test_a_row_with_a_gap_is_dropped_for_all_the_models(frame):
    data = frame(columns(STUDY.assign(dose=STUDY["dose"].where(STUDY.index > 4))))
    with pytest.raises(te.InputError, match=r"'dose' \(formula\) has missing values in 5 rows.*missing=\"drop\""):
        cross_validate(["score ~ dose", "score ~ age"], data)
    result = cross_validate(["score ~ dose", "score ~ age"], data, missing="drop")
    expected = cross_validate(["score ~ dose", "score ~ age"], STUDY[5:])
    assert_same(te.select_metrics(result), te.select_metrics(expected))
    assert columns(te.unnest(result, "Process"))["Rows Dropped"] == [5, 5]


def test_warnings_are_counted_and_said_once():
    data = STUDY.assign(leak=STUDY["relapse"] + STUDY["dose"] / 100, rare=np.where(STUDY.index < 6, "z", STUDY["arm"]))
    with pytest.warns(te.FitWarning, match=r"(?s)leak.*did not converge.*'rarez'") as caught:
        result = cross_validate(["relapse ~ leak", "relapse ~ rare", "relapse ~ visit"], data)
    assert len(caught) == 1
    assert result["Convergence Warnings"].tolist() == [4, 0, 0] and result["Other Warnings"].tolist()[1:] == [1, 0]
    assert te.unnest(result, "Results").query("Set == 'test'")["Warnings"].notna().sum() == 5


def test_a_mixed_model_that_cannot_be_fitted_fails_alone():
    data = STUDY.assign(one_each=[f"r{row}" for row in STUDY.index])
    with pytest.warns(te.FitWarning, match="cannot be told from the residuals"):
        result = cross_validate(["score ~ (1 | one_each)", "score ~ visit"], data)
    assert result["N"].tolist() == [0, 360] and result["AIC"].isna().tolist() == [True, False]


def test_information_criteria_among_the_metrics():
    assert list(cross_validate("score ~ visit", metrics=["aic", "MAE"]))[:6] == [
        "Model",
        "N",
        "MAE",
        "AIC",
        "AICc",
        "BIC",
    ]
    assert "AICc" not in cross_validate("score ~ visit", metrics={"AICc": False})
    with pytest.raises(te.InputError, match="only formulas"):
        te.cross_validate(STUDY, "score", LinearRegression(), ["visit"], metrics=["AIC"])


def test_the_result_is_an_ordinary_one(tmp_path):
    result = cross_validate(LOGISTIC, cluster_col="participant", metrics=["AUC", "Brier"], keep_models=True)
    result.to_parquet(tmp_path / "result.parquet")
    intervals, comparisons = te.confidence_intervals(result, n_boot=50), te.compare_models(result, n_boot=50)
    assert list(intervals)[:3] == ["Model", "Metric", "Estimate"] and len(comparisons) == 6
    assert list(te.unnest(result, "Coefficients"))[:4] == ["Model", "Repeat", "Fold", "Term"]
    assert list(te.select_metrics(result)) == ["Model", "AUC", "Brier", "AIC", "AICc", "BIC"]
    for again in (pd.read_parquet(tmp_path / "result.parquet"), pl.read_parquet(tmp_path / "result.parquet")):
        assert_same(te.confidence_intervals(again, n_boot=50), intervals)
        assert_same(te.unnest(again, "Coefficients"), te.unnest(result, "Coefficients"))
        assert_same(te.best_model(again)[["Model", "Estimate"]], te.best_model(result)[["Model", "Estimate"]])
        assert len(te.fitted_models(again)[LOGISTIC[0]]) == 4


def test_the_report_takes_it(tmp_path):
    page = te.report(
        cross_validate(["score ~ visit", "score ~ I(age < 50)"], metrics="MAE"), path=tmp_path / "a.html", n_boot=50
    )
    assert "score ~ I(age &lt; 50)" in page.read_text("utf-8")


def test_tables_and_plots_take_the_criteria_but_not_the_counts():
    result = cross_validate(LOGISTIC[:2])
    assert te.format_table(result)["Metric"].tolist()[-3:] == ["AIC", "AICc", "BIC"]
    assert "AIC" not in set(te.plot_metrics(result, intervals=False).data["Metric"])
    assert te.plot_metrics(result, metrics="AIC").data["Estimate"].tolist() == result["AIC"].tolist()


def test_learning_curves_and_threads():
    formulas = ["score ~ scale(visit)", "score ~ visit + (1 | rater)"]
    result = cross_validate(formulas, metrics="RMSE")
    with allowing_undefined():
        curve = te.learning_curve(STUDY, formulas, folds="fold_1", train_sizes=[0.5, 1.0], metrics="RMSE")
    whole = curve.query("Set == 'test' and `Training Size` == 270")
    assert whole["RMSE"].tolist() == pytest.approx(result["RMSE"].tolist(), rel=1e-14, abs=0)
    with joblib.parallel_config(backend="threading"):
        assert cross_validate(formulas, metrics="RMSE", n_jobs=2)["RMSE"].tolist() == result["RMSE"].tolist()
