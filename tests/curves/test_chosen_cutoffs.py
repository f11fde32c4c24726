"""What a chosen cutoff does on new cases, and using it again."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from pytest import approx
from scipy.special import expit, logit, ndtr, ndtri
from scipy.stats import norm
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB

import tidyeval_cd as te
from benchmarks import recipes
from tests.helpers import assert_same, row

VISITS = te.datasets.participant_predictions()
RAW = VISITS, "diagnosis", "probability"
COUNTED = {"metrics": ["Sensitivity", "Specificity"]}


@pytest.mark.parametrize("auc", [0.5, 0.75])
@pytest.mark.parametrize("aim", [{}, {"at_least": {"Sensitivity": 0.9}}], ids=["Youden", "bound"])
def test_the_metrics_are_those_of_new_cases(auc, aim):
    data, shift = recipes.binormal(np.random.default_rng(0), 20, 80, auc, 300), ndtri(auc) * 2**0.5
    found = te.best_cutoff(data, "y", "p", by="run", **COUNTED, **aim)
    truth = {"Sensitivity": ndtr(shift - logit(found["Cutoff"])), "Specificity": ndtr(logit(found["Cutoff"]))}
    assert [found[name].mean() for name in truth] == approx([each.mean() for each in truth.values()], abs=0.02)
    best = shift - ndtri(0.9) if aim else shift / 2
    assert ((logit(found["Cutoff Lower"]) <= best) & (best <= logit(found["Cutoff Upper"]))).mean() >= 0.9


@pytest.mark.filterwarnings("ignore:The AUC is below", "ignore::tidyeval_cd.UndefinedMetricWarning")
@pytest.mark.parametrize(
    ("positives", "auc", "metric", "bound", "allowed"),
    [
        (20, 0.75, "Pos Pred Value", 0.5, 0.03),
        (50, 0.85, "Neg Pred Value", 0.95, 0.015),
        (20, 0.5, "Pos Pred Value", 0.5, 0.07),
    ],
)
def test_a_bounded_predictive_value_is_that_of_new_cases(positives, auc, metric, bound, allowed):
    data = recipes.binormal(np.random.default_rng(0), positives, 100 - positives, auc, 300)
    found = te.best_cutoff(data, "y", "p", by="run", at_least={metric: bound}, metrics=[])
    side, score = 1 if metric == "Pos Pred Value" else -1, logit(found["Cutoff"])
    called = positives * ndtr(side * (ndtri(auc) * 2**0.5 - score)), (100 - positives) * ndtr(-side * score)
    assert (found[metric] - called[side < 0] / sum(called)).mean() == approx(0, abs=allowed)


def test_every_form_of_a_predictive_value_agrees():
    own = te.Metric("Own", lambda counts: counts.tp / (counts.tp + counts.fp))
    metrics = ["ppv", "d_ppv", "False Discovery Rate", own]
    data = recipes.binormal(np.random.default_rng(0), 20, 80, 0.7, 1).assign(d=0.5)
    found = row(te.best_cutoff(data, "y", "p", difficulty_col="d", at_least={"ppv": 0.4}, metrics=metrics))
    others = [found["Own"], found["d_Pos Pred Value"], 1 - found["False Discovery Rate"]]
    assert others == approx([found["Pos Pred Value"]] * 3)


@pytest.mark.parametrize(("positives", "bound"), [(20, 0.95), (8, 0.9)])
@pytest.mark.parametrize("metric", ["Sensitivity", "Specificity"])
def test_the_interval_reaches_a_cutoff_beyond_the_last_case_of_a_class(positives, bound, metric):
    data = recipes.binormal(np.random.default_rng(0), positives, 60, 0.85, 150)
    best = expit(ndtri(0.85) * 2**0.5 - ndtri(bound))
    if metric == "Specificity":
        data, best = data.assign(y=1 - data["y"], p=1 - data["p"]), 1 - best
    found = te.best_cutoff(data, "y", "p", by="run", at_least={metric: bound}, metrics=[])
    assert ((found["Cutoff Lower"] <= best) & (best <= found["Cutoff Upper"])).mean() >= 0.925


def test_the_interval_narrows_to_that_of_a_quantile():
    data = recipes.binormal(np.random.default_rng(0), 2000, 2000, 0.8, 20)
    found = te.best_cutoff(data, "y", "p", by="run", at_least={"Sensitivity": 0.9}, metrics=[])
    error = (0.9 * 0.1 / 2000) ** 0.5 / norm.pdf(ndtri(0.9))
    assert (logit(found["Cutoff Upper"]) - logit(found["Cutoff Lower"])).mean() == approx(2 * 1.96 * error, rel=0.25)


@pytest.mark.filterwarnings("ignore:The AUC is below")  # As it is in some of a hundred runs of noise.
def test_copied_rows_of_a_participant_are_held_out_together():
    once = recipes.binormal(np.random.default_rng(0), 15, 15, 0.5, 100).reset_index(names="unit")
    found = te.best_cutoff(pd.concat([once] * 6), "y", "p", by="run", cluster_col="unit", metrics=[])
    assert found["Youden J"].mean() == approx(0, abs=0.05)


def test_a_cutoff_that_every_fold_chooses_keeps_its_counts():
    data = pd.DataFrame({"y": [1, 1, 0, 0], "p": [0.8, 0.1, 0.8, 0.1], "w": [800, 200, 100, 900]})
    found = row(te.best_cutoff(data, "y", "p", weight_col="w", weight_type="frequency", prevalence=0.1, metrics="ppv"))
    expected = {"Prevalence": 0.1, "Cutoff": 0.8, "Youden J": 0.7, "Pos Pred Value": 0.08 / (0.08 + 0.09)}
    assert {name: found[name] for name in expected} == approx(expected)
    with pytest.raises(te.InputError, match="weight_type"):
        te.best_cutoff(data, "y", "p", weight_col="w")


def test_neither_row_order_nor_other_groups_matter():
    together = te.best_cutoff(VISITS.sample(frac=1, random_state=0), *RAW[1:], by="model", cluster_col="participant")
    apart = te.best_cutoff(VISITS.query("model == 'logistic'"), *RAW[1:], by="model", cluster_col="participant")
    assert_same(together[1:], apart)


@pytest.mark.parametrize("design", [{}, {"id_col": "participant"}, {"id_col": "participant", "id_method": "majority"}])
def test_cutoff_takes_the_frame(frame, design, monkeypatch, tmp_path):
    monkeypatch.setattr("tidyeval_cd.lazy.sizes.BATCH_VALUES", 400)
    data, design = frame(VISITS.to_dict("list")), design | {"by": "model", **COUNTED}
    chosen = te.best_cutoff(*RAW, in_sample=True, **design)
    expected = chosen[["model", "Sensitivity", "Specificity"]]
    result = te.evaluate(data, *RAW[1:], cutoff=chosen[::-1], **design)
    lazy = te.evaluate(pl.from_pandas(VISITS).lazy(), *RAW[1:], cutoff=chosen, **design)
    for found in (result, lazy, te.evaluate(result)):
        assert_same(pl.DataFrame(te.select_metrics(found)), expected)
        assert pl.DataFrame(te.unnest(found, "Process"))["Cutoff"].to_list() == chosen["Cutoff"].tolist()
    means = pl.DataFrame(te.baseline(result, nested=False)).filter(Measure="Mean")
    assert means["Specificity"].to_list() == approx(chosen["Cutoff"].tolist(), abs=0.03)


def test_each_wide_model_and_each_fitted_model_gets_its_own():
    cutoffs = pd.DataFrame({"Model": ["a", "b"], "Cutoff": [0.2, 0.7]})
    data = recipes.independent(np.random.default_rng(0), 60, 25, 1).assign(
        a=np.linspace(0, 1, 60), b=np.linspace(1, 0, 60)
    )
    models, features = {"a": GaussianNB(), "b": LogisticRegression()}, ["x0", "x1"]
    for call in (
        lambda cutoff: te.evaluate(data, "y", model_cols=["a", "b"], cutoff=cutoff, **COUNTED),
        lambda cutoff: te.evaluate(
            pl.from_pandas(data).lazy(), "y", model_cols=["a", "b"], cutoff=cutoff, **COUNTED
        ).to_pandas(),
        lambda cutoff: te.cross_validate(data, "y", models, features, repeats=2, cutoff=cutoff, **COUNTED),
    ):
        assert_same(te.select_metrics(call(cutoffs)), te.select_metrics(pd.concat([call(0.2)[:1], call(0.7)[1:]])))


@pytest.mark.parametrize(
    ("cutoffs", "message"),
    [
        ({"model": ["forest"], "Cutoff": [0.3]}, "no Cutoff from 0 to 1 for model='logistic'"),
        ({"model": ["forest", "logistic"], "Cutoff": [0.3, np.nan]}, "model='logistic'"),
        ({"site": [1, 2], "Cutoff": [0.3, 0.4]}, "several rows.*group by 'site'"),
        ({"site": ["north"], "Cutoff": [7.0]}, "from 0 to 1"),
        ({"Threshold": [0.3]}, "'Cutoff'"),
    ],
)
def test_a_frame_that_does_not_fit_is_refused(cutoffs, message):
    with pytest.raises(te.InputError, match=message):
        te.evaluate(*RAW, by="model", cutoff=pd.DataFrame(cutoffs))


def test_the_baseline_guesses_once_for_each_cluster():
    data = recipes.participants(np.random.default_rng(0), 20, 10, rows=20)
    spread = te.baseline(data, "y", cluster_col="unit", metrics="AUC", n=1000).set_index("Measure")["AUC"]["SD"]
    assert spread == approx(((10 + 10 + 1) / (12 * 10 * 10)) ** 0.5, rel=0.07)


def test_a_few_large_sites_do_not_pull_the_predictive_values_to_the_prevalence():
    data = recipes.sites(np.random.default_rng(1), 3, 200, within=1).assign(p=lambda d: 1 / (1 + np.exp(-d["x0"])))
    data.loc[data["unit"] == 0, "p"] **= 3
    found = te.best_cutoff(data, "y", "p", cluster_col="unit").iloc[0]
    share = data["y"].mean()
    hits, alarms = share * found["Sensitivity"], (1 - share) * (1 - found["Specificity"])
    assert found["Pos Pred Value"] == pytest.approx(hits / (hits + alarms), abs=0.04)
