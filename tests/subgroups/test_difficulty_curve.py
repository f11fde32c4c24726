import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import tidyeval_cd as te
from tests.helpers import allowing_undefined, assert_same, columns

RATED = {"target_col": "y", "prediction_cols": "p", "difficulty_col": "d"}
INTERVALS = ["Metric", "Estimate", "Lower", "Upper", "Method"]


@pytest.fixture(scope="module")
def data():
    random = np.random.default_rng(0)
    y, d = random.integers(0, 2, 300), random.random(300)
    x = (2 * y - 1) * (1 - d) + random.normal(size=300) / 2
    others = {"unit": random.integers(0, 40, 300), "w": random.random(300) + 0.5, "fold": np.arange(300) % 3}
    return pd.DataFrame({"y": y, "x": x, "p": 1 / (1 + np.exp(-x)), "q": random.random(300), "d": d, **others})


def test_bands_by_hand(frame):
    data = frame({"y": [1, 0, 1, 0, 1], "p": [0.9, 0.1, 0.2, 0.3, 0.4], "d": [0.0, 0.25, 0.3, 0.5, 1.0]})
    found = columns(te.difficulty_curve(data, **RATED, n_bands=4))
    expected = {"Band": [1, 2, 4], "Band Start": [0, 0.25, 0.75], "Band End": [0.25, 0.5, 1]}
    expected |= {"Difficulty": [0.125, 0.4, 1], "N": [2, 2, 1], "Estimate": [1, 0.5, 0]}
    assert_same({name: found[name] for name in expected}, expected)


@pytest.mark.parametrize("design", [{}, {"cluster_col": "unit"}, {"weight_col": "w"}, {"fold_col": "fold"}])
def test_a_band_has_the_interval_of_its_cases(data, design):
    options = {"model_cols": ["p", "q"], "metrics": ["Sensitivity", "AUC", "MCC"], "n_boot": 100, **design}
    found = te.difficulty_curve(data, "y", difficulty_col="d", n_bands=2, **options)
    expected = te.confidence_intervals(data.assign(band=data["d"] > 0.5), "y", by="band", **options)
    assert_same(found[INTERVALS], expected.sort_values("Model", kind="stable")[INTERVALS])


def test_quantile_bands_are_equally_full_in_each_group(data):
    data = data.assign(d=data["d"] ** (1 + data["fold"]))
    assert te.difficulty_curve(data, **RATED, by="fold", strategy="quantile")["N"].tolist() == [20] * 15


def test_a_result_gives_the_same(data):
    assert_same(te.difficulty_curve(te.evaluate(data, **RATED)), te.difficulty_curve(data, **RATED))


def test_repeats_count_once_and_allow_for_training(data):
    models = {"lr": LogisticRegression()}
    result = te.cross_validate(data, "y", models, feature_cols="x", difficulty_col="d", repeats=2, progress=False)
    found = te.difficulty_curve(result)
    assert found["N"].sum() == 300
    assert np.average(found["Estimate"], weights=found["N"]) == pytest.approx(result["Accuracy"][0])
    assert set(found["Method"]) == {"Wilson, cross-validated"}


def test_difficulty_is_needed(data):
    with pytest.raises(te.InputError, match="needs difficulty_col"):
        te.difficulty_curve(data, "y", "p")


def test_the_warning_names_the_band():
    data = pd.DataFrame({"y": [0, 1] * 4 + [1, 1], "p": np.arange(10) / 10, "d": [0.1] * 8 + [0.9] * 2})
    with pytest.warns(te.UndefinedMetricWarning, match="Band=5"):
        te.difficulty_curve(data, **RATED, metrics="AUC")


def test_the_plot_draws_the_table(data):
    with allowing_undefined():
        curve = te.difficulty_curve(data, "y", model_cols=["p", "q"], difficulty_col="d", metrics=["Accuracy", "AUC"])
    plot = te.plot_difficulty_curve(curve)
    assert sorted(plot.data["Upper"]) == sorted(curve["Upper"])
    assert len(plot.draw().axes) == 2
    assert te.plot_difficulty_curve(data, **RATED).labels.y == "Accuracy"


@pytest.mark.parametrize("method", ["irt", "share"])
def test_a_few_models_are_not_banded_by_their_own_answers(method):
    random, models = np.random.default_rng(0), {"model_cols": [*"abcde"], "type": "correctness"}
    chance = random.uniform(0.3, 1, (400, 1))
    marks = pd.DataFrame(random.binomial(1, chance, (400, 5)), columns=[*"abcde"])
    with pytest.raises(te.InputError, match="how many of these few models"):
        te.difficulty_curve(te.item_difficulty(marks, method=method, **models), difficulty_col="difficulty", **models)
    curve = te.difficulty_curve(marks.assign(known=1 - chance.round(1)), difficulty_col="known", n_bands=2, **models)
    assert (curve["Estimate"] - (1 - curve["Difficulty"])).groupby(curve["Band"]).mean().abs().max() < 0.05
