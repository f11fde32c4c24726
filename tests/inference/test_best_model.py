"""`best_model`."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, ndtri

import tidyeval_cd as te
from tests.helpers import assert_same, columns, row


def scored(aucs, n=100, seed=0):
    """Independent models with these true AUCs."""
    y, random = np.arange(n) % 2, np.random.default_rng(seed)
    scores = {f"m{i:02}": expit(random.normal(size=n) + (y - 0.5) * 2**0.5 * ndtri(auc)) for i, auc in enumerate(aucs)}
    return pd.DataFrame({"y": y, **scores}), list(scores)


def best(data, names, **options):
    return te.best_model(data, "y", model_cols=names, n_boot=200, **options)


def contenders(result):
    return columns(te.unnest(result, "Contenders"))["Contender"]


def test_the_best_of_equal_models_is_not_flattered():
    found = pd.concat([best(*scored([0.75] * 20, seed=seed)) for seed in range(60)])
    assert found["Uncorrected"].mean() > 0.82
    assert found["Estimate"].mean() == pytest.approx(0.75, abs=0.015)
    assert sum(len(cell.to_frame()) < 20 for cell in found["Contenders"]) <= 6


def test_a_clear_winner_keeps_its_score_and_stands_alone(frame):
    data, names = scored([0.6, 0.95, 0.55], n=400)
    result = best(frame(columns(data)), names)
    found = row(result)
    assert (found["Model"], found["Metric"], contenders(result)) == ("m01", "AUC", ["m01"])
    assert found["Estimate"] == found["Uncorrected"] == te.evaluate(data, "y", "m01")["AUC"][0]


def test_a_loss_is_corrected_upwards_and_close_models_are_listed():
    result = best(*scored([0.8, 0.8, 0.8, 0.5], n=300), metric="Brier")
    assert result["Estimate"][0] > result["Uncorrected"][0]
    assert sorted(contenders(result)) == ["m00", "m01", "m02"]


def test_two_models_are_tested_as_by_compare_models():
    data, names = scored([0.75, 0.7], n=400, seed=3)
    result = te.best_model(data, "y", model_cols=names, level=0.9999)
    expected = te.compare_models(data, "y", model_cols=names, metrics="AUC")["P"][0]
    assert te.unnest(result, "Contenders")["P Adjusted"].tolist() == pytest.approx([1, expected], abs=0.03)


def test_copies_of_a_model_or_of_a_row_change_nothing():
    data, names = scored([0.75] * 3)
    data["id"] = data.index
    expected = best(data, names, cluster_col="id")["Estimate"][0]
    assert best(pd.concat([data] * 3), names, cluster_col="id")["Estimate"][0] == pytest.approx(expected)
    result = best(data.assign(twin=data[names[0]]), [*names, "twin"], cluster_col="id")
    assert result["Estimate"][0] == pytest.approx(expected) and len(contenders(result)) == 4


def test_row_order_and_other_groups_change_nothing():
    data, names = scored([0.75] * 3)
    both = pd.concat([scored([0.7] * 3, seed=1)[0].assign(site="a"), data.assign(site="b")]).sample(
        frac=1, random_state=0
    )
    kept = ["Model", "Estimate", "Uncorrected"]
    assert_same(best(both, names, by="site")[1:][kept], best(data, names)[kept])


def test_frequency_weights_are_rows():
    data, names = scored([0.75] * 4, n=60)
    weighted = te.best_model(data.assign(w=3), "y", model_cols=names, weight_col="w", weight_type="frequency")
    repeated = te.best_model(pd.concat([data] * 3), "y", model_cols=names)
    assert weighted["Estimate"][0] == pytest.approx(repeated["Estimate"][0], abs=0.003)


def test_one_positive_case_gives_no_estimate():
    data, names = scored([0.75] * 3, n=20)
    with pytest.warns(te.UndefinedMetricWarning, match="corrected estimate"):
        result = best(data.assign(y=(data.index == 0) * 1), names)
    assert np.isnan(result["Estimate"][0]) and len(contenders(result)) == 3


@pytest.mark.parametrize(
    ("metric", "message"), [("Prevalence", "is better than"), ("AIC", "sort"), (["AUC"], "one name")]
)
def test_refusals(metric, message):
    with pytest.raises(te.TidyEvalError, match=message):
        best(*scored([0.7, 0.7]), metric=metric)


@pytest.mark.parametrize("design", ["plain", "clusters", "counts", "sampling", "repeats", "classes"])
def test_halves_drawn_from_influences_are_like_those_that_are_dealt(design, monkeypatch):
    random, n = np.random.default_rng(0), 1200
    who, y = np.arange(n) // 4, np.arange(n) % (24 if design == "classes" else 2)
    lead = np.eye(24)[y] if design == "classes" else y - 0.5
    skill = 1 + random.normal(size=(3, n // 4))[:, who]
    data = {"y": y, "who": who, "w": random.integers(1, 5, n), "case": np.arange(n) % 600, "run": np.arange(n) // 600}
    data |= {name: (lead.T * own).T + random.normal(size=lead.shape) for name, own in zip("abc", skill, strict=True)}
    options = {
        "clusters": {"cluster_col": "who"},
        "counts": {"weight_col": "w", "weight_type": "frequency"},
        "sampling": {"weight_col": "w", "weight_type": "sampling"},
        "repeats": {"case_col": "case", "repeat_col": "run"},
    }.get(design, {})

    def choose(is_linear):
        monkeypatch.setattr("tidyeval_cd.inference.halves._is_linear", lambda *_: is_linear)
        found = te.best_model(data, "y", model_cols=[*"abc"], metric="AUC", level=0.999999, **options)
        return (found["Uncorrected"] - found["Estimate"]).item(), te.unnest(found, "Contenders")["P Adjusted"].tolist()

    (luck, p), (dealt_luck, dealt_p) = choose(True), choose(False)
    assert luck == pytest.approx(dealt_luck, rel=0.2)
    assert p == pytest.approx(dealt_p, abs=0.05)


def test_on_large_data_a_copy_stays_a_contender_and_row_order_changes_nothing():
    data, names = scored([0.8, 0.799, 0.7], n=6000)
    data, names = data.assign(copy=data["m00"]), [*names, "copy"]
    found, shuffled = (best(each, names) for each in (data, data.sample(frac=1, random_state=0)))
    assert sorted(contenders(found)) == ["copy", "m00", "m01"]
    assert found["Estimate"].item() == pytest.approx(shuffled["Estimate"].item())


def test_a_group_without_a_score_has_no_winner_and_the_others_keep_theirs(frame):
    y = [0, 1] * 20 + [1] * 10
    data = frame({"g": [0] * 40 + [1] * 10, "y": y, "good": [0.1 + 0.8 * each for each in y], "flat": [0.5] * 50})
    with pytest.warns(te.UndefinedMetricWarning, match="g=1"):
        found = columns(te.best_model(data, "y", model_cols=["good", "flat"], by="g", metric="AUC"))
    assert found["Model"][0] == "good" and pd.isna(found["Model"][1]) and pd.isna(found["Estimate"][1])
