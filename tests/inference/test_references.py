"""Agreement with pROC, scipy, statsmodels and arithmetic written out in full."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit, logit
from sklearn.metrics import average_precision_score
from statsmodels.stats.contingency_tables import mcnemar
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.proportion import proportion_confint

import tidyeval_cd as te
from tests.helpers import columns, row
from tidyeval_cd.inference.formulas import holm

PROC = Path(__file__).parents[1] / "data" / "proc"


def ends(result):
    found = row(result)
    return [found["Lower"], found["Upper"]]


def welch(m, n):
    return (1 / m + 1 / n) ** 2 / (1 / m**2 / (m - 1) + 1 / n**2 / (n - 1))


def logit_interval(estimate, error, df):
    return expit(logit(estimate) + stats.t.ppf([0.025, 0.975], df) * error / (estimate * (1 - estimate)))


def wilson_ends(share, n, critical):
    """The two shares at which the score statistic equals the critical value."""
    return np.sort(np.roots([n + critical**2, -2 * n * share - critical**2, n * share**2]))


def test_paired_delong_matches_proc(frame):
    data, expected = pd.read_csv(PROC / "input.csv").to_dict("list"), pd.read_csv(PROC / "expected.csv")
    found = columns(te.compare_models(frame(data), "y", model_cols=["a", "b"], by="study", metrics="AUC"))
    assert found["study"] == list(expected.study) and set(found["Method"]) == {"Paired DeLong"}
    for name in ("Difference", "Lower", "Upper", "P"):
        assert found[name] == pytest.approx(list(expected[name.lower()]), rel=1e-9)


def test_auc_interval_rests_on_procs_variance():
    data, expected = pd.read_csv(PROC / "input.csv"), pd.read_csv(PROC / "expected.csv")
    found = te.confidence_intervals(data, "y", "a", by="study", metrics="AUC")
    for ours, theirs in zip(found.itertuples(), expected.itertuples(), strict=True):
        (m, n), auc, z = data.y[data.study == ours.study].value_counts(), theirs.auc_a, stats.norm.ppf(0.975)
        newcombe = auc * (1 - auc) * (1 + ((m + n) / 2 - 1) * ((1 - auc) / (2 - auc) + auc / (1 + auc))) / (m * n)
        weight = 10 / (10 + min(m, n) * min(auc, 1 - auc))
        variance = max(theirs.variance_a, weight * newcombe + (1 - weight) * theirs.variance_a)
        expected_ends = wilson_ends(auc, auc * (1 - auc) / variance, z + (z**3 + z) / 4 / welch(m, n))
        assert [ours.Lower, ours.Upper] == pytest.approx(expected_ends)


@pytest.mark.parametrize("level", [0.5, 0.95, 0.999])
@pytest.mark.parametrize(("tp", "fp", "fn", "tn"), [(8, 3, 2, 17), (5, 1, 0, 9), (0, 1, 4, 1), (3e9, 1, 2e9, 7)])
def test_wilson_matches_statsmodels(tp, fp, fn, tn, level):
    data = pd.DataFrame({"y": [1, 0, 1, 0], "h": [1, 1, 0, 0], "w": [tp, fp, fn, tn]})
    n = tp + fp + fn + tn
    shares = {
        "Accuracy": (tp + tn, n),
        "Sensitivity": (tp, tp + fn),
        "Specificity": (tn, tn + fp),
        "Pos Pred Value": (tp, tp + fp),
        "Neg Pred Value": (tn, tn + fn),
        "Detection Rate": (tp, n),
        "False Pos Rate": (fp, tn + fp),
        "Threat Score": (tp, n - tn),
    }
    found = te.confidence_intervals(
        data, "y", "h", weight_col="w", weight_type="frequency", metrics=list(shares), level=level
    )
    assert set(found.Method) == {"Wilson"} and list(found.Metric) == list(shares)
    for ours in found.itertuples():
        expected = proportion_confint(*shares[ours.Metric], alpha=1 - level, method="wilson")
        assert (ours.Lower, ours.Upper) == pytest.approx(expected, abs=1e-12)
        assert 0 <= ours.Lower <= ours.Estimate <= ours.Upper <= 1


def test_overall_accuracy_is_a_wilson_interval():
    data = pd.DataFrame({"y": list("aabbccc"), "h": list("abbbcca")})
    expected = stats.binomtest(5, 7).proportion_ci(method="wilson")
    assert ends(te.confidence_intervals(data, "y", "h", metrics="Overall Accuracy")) == pytest.approx(list(expected))


@pytest.mark.parametrize(("gains", "losses"), [(5, 0), (0, 5), (0, 0), (4, 4), (3, 4), (12, 3), (480, 560)])
def test_mcnemar_matches_statsmodels(gains, losses):
    data = pd.DataFrame({"y": [1, 0, 1, 0], "a": [0, 0, 1, 1], "b": [1, 1, 1, 1], "w": [gains, losses, 20, 6]})
    found = row(
        te.compare_models(data, "y", model_cols=["a", "b"], weight_col="w", weight_type="frequency", metrics="Accuracy")
    )
    assert found["Method"] == "Exact McNemar"
    assert found["P"] == pytest.approx(mcnemar([[20, gains], [losses, 6]], exact=True).pvalue)
    n = gains + losses + 26
    assert found["Difference"] == pytest.approx((gains - losses) / n)
    # Bonett and Price: Wald's interval once a case is added to each kind of disagreement.
    changes = np.repeat([1, -1, 0], [gains + 1, losses + 1, 26])
    expected = stats.norm.interval(0.95, changes.mean(), changes.std() / np.sqrt(n + 2))
    assert (found["Lower"], found["Upper"]) == pytest.approx(expected)


def test_five_cases_that_only_one_model_gets_right(frame):
    data = frame({"y": [1] * 5 + [0] * 5, "a": [1] * 5 + [0] * 5, "b": [0] * 10})
    metrics = ["Accuracy", "Sensitivity", "Specificity"]
    found = columns(te.compare_models(data, "y", model_cols=["a", "b"], reference="b", metrics=metrics))
    assert found["P"] == pytest.approx([0.0625, 0.0625, 1]) and found["Difference"] == [0.5, 1, 0]


def test_holm_is_over_the_pairs_of_one_group_and_metric(study):
    data = pd.DataFrame(study).assign(c=lambda d: d.hard, d=lambda d: (d.a + d.b) / 2)
    found = te.compare_models(data, "y", model_cols=list("abcd"), by="site", metrics=["AUC", "Accuracy"])
    assert len(found) == 2 * 6 * 2
    for _, family in found.groupby(["site", "Metric"]):
        assert list(family["P Adjusted"]) == pytest.approx(multipletests(family.P, method="holm")[1])


def test_holm_skips_missing_values():
    assert holm(np.array([0.04, np.nan, 0.01, 0.03])) == pytest.approx([0.06, np.nan, 0.03, 0.06], nan_ok=True)


@pytest.mark.parametrize("cluster", ["person", None])
def test_weighted_wilson_by_hand(study, cluster):
    data = pd.DataFrame(study)
    held = data[data.y == 1].assign(part=lambda d: d.hard * (d.a >= 0.5))
    units = held.assign(whole=held.part + (1 - held.hard) * (held.a < 0.5)).groupby(cluster or "row")
    part, whole, n = units.part.sum(), units.whole.sum(), units.ngroups
    share = part.sum() / whole.sum()
    variance = (n - 1) * (((part.sum() - part) / (whole.sum() - whole) - share) ** 2).mean()
    df = whole.sum() ** 2 / (whole**2).sum() - 1
    found = te.confidence_intervals(data, "y", "a", difficulty_col="hard", cluster_col=cluster, metrics="d_sens")
    assert row(found)["Method"] == ("Clustered Wilson" if cluster else "Weighted Wilson")
    assert ends(found) == pytest.approx(wilson_ends(share, share * (1 - share) / variance, stats.t.ppf(0.975, df)))


def test_clustered_delong_by_hand(study):
    data = pd.DataFrame(study).assign(clinic=lambda d: d.row % 11)
    positives, negatives = data[data.y == 1], data[data.y == 0]
    wins = {m: (np.sign(np.subtract.outer(positives[m].to_numpy(), negatives[m].to_numpy())) + 1) / 2 for m in "ab"}
    change = wins["b"] - wins["a"]
    # Leaving a clinic out moves the mean placement of the positives, and that of the negatives.
    moves = [
        sum(
            change.mean(axis)[side.clinic != clinic].mean() - change.mean()
            for axis, side in ((1, positives), (0, negatives))
        )
        for clinic in range(11)
    ]
    sizes = data.clinic.value_counts()
    error, df = np.sqrt(10 * np.square(moves).mean()), sizes.sum() ** 2 / (sizes**2).sum() - 1
    found = te.compare_models(data, "y", model_cols=["a", "b"], cluster_col="clinic", metrics="AUC")
    assert ends(found) == pytest.approx(stats.t.interval(0.95, df, change.mean(), error))
    assert row(found)["P"] == pytest.approx(2 * stats.t.sf(abs(change.mean()) / error, df))


@pytest.mark.parametrize(("tp", "fp"), [(14, 3), (20, 1), (9, 12)])
def test_likelihood_ratio_solves_the_mover_equation(tp, fp):
    data = pd.DataFrame({"y": [1, 0, 1, 0], "h": [1, 1, 0, 0], "w": [tp, fp, 20 - tp, 40 - fp]})
    lower, upper = ends(te.confidence_intervals(data, "y", "h", weight_col="w", weight_type="frequency", metrics="LR+"))
    (top_low, top_high), (low, high) = (proportion_confint(*x, method="wilson") for x in [(tp, 20), (fp, 40)])
    top, bottom = tp / 20, fp / 40
    assert top - lower * bottom == pytest.approx(np.hypot(top - top_low, lower * (high - bottom)))
    assert upper * bottom - top == pytest.approx(np.hypot(top_high - top, upper * (bottom - low)))


@pytest.mark.parametrize("cluster", ["person", None])
def test_bootstrap_of_a_mean_difference_is_the_paired_t_test(study, cluster):
    data = pd.DataFrame(study).assign(b_value=lambda d: d.b_value * 0.3 + d.a_value * 0.7)
    data["a_value"] += np.where(data.person % 2, 0.8, -0.8) * (data.person % 5 == 0)
    errors = data[["a_value", "b_value"]].sub(data.value, axis=0).abs().groupby(data[cluster or "row"]).mean()
    expected = stats.ttest_rel(errors.b_value, errors.a_value)
    options = {"cluster_col": cluster, "metrics": "MAE", "n_boot": 40_000}
    found = te.compare_models(data, "value", model_cols=["a_value", "b_value"], **options)
    width = np.ptp(expected.confidence_interval())
    assert ends(found) == pytest.approx(list(expected.confidence_interval()), abs=0.006 * width)
    assert stats.t.isf(row(found)["P"] / 2, expected.df) == pytest.approx(abs(expected.statistic), rel=0.012)


def test_skewed_errors_get_johnsons_term():
    errors = np.random.default_rng(0).exponential(size=25)
    data = pd.DataFrame({"y": np.arange(25) + 0.5}).assign(p=lambda d: d.y + errors)
    t, error = stats.t.ppf(0.975, 24), stats.sem(errors)
    long = stats.t.ppf(0.975, min(24, 2 * 25 / stats.kurtosis(errors, fisher=False)))
    steps = (
        np.array([-t, long + 3 * stats.skew(errors) / 5 * (2 * min(long, stats.t.ppf(0.975, 4)) ** 2 + 1) / 6]) * error
    )
    bias, mae = (ends(te.confidence_intervals(data, "y", "p", metrics=m, n_boot=40_000)) for m in ("Bias", "MAE"))
    assert bias == pytest.approx(errors.mean() + steps, abs=0.03 * error)
    assert np.log(mae) == pytest.approx(np.log(errors.mean()) + steps / errors.mean(), abs=0.03 * error)


def test_bootstrap_agrees_with_scipy_and_scikit_learn(study):
    y, p = study["y"], study["a"]
    error = stats.bootstrap((y, p), average_precision_score, paired=True, n_resamples=500, method="basic", rng=0)
    expected = logit_interval(average_precision_score(y, p), error.standard_error, welch(40, 80))
    assert ends(te.confidence_intervals(pd.DataFrame(study), "y", "a", metrics="AP")) == pytest.approx(
        expected, abs=0.02
    )


@pytest.mark.parametrize("cluster", ["person", None])
def test_forced_bootstrap_is_near_the_formulas(study, cluster):
    metrics = ["Accuracy", "Specificity", "AUC", "d_Accuracy"]
    options = {"cluster_col": cluster, "difficulty_col": "hard", "metrics": metrics}
    auto = te.confidence_intervals(pd.DataFrame(study), "y", "a", **options)
    forced = te.confidence_intervals(pd.DataFrame(study), "y", "a", method="bootstrap", **options)
    assert set(forced.Method) == {"Clustered bootstrap" if cluster else "Bootstrap"}
    assert forced[["Lower", "Upper"]].to_numpy() == pytest.approx(auto[["Lower", "Upper"]].to_numpy(), abs=0.012)
