"""Many classes are drawn as a mean, or as a choice of them."""

import io

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy.special import softmax
from sklearn.metrics import average_precision_score, recall_score, roc_auc_score, roc_curve

import tidyeval_cd as te
from tests.helpers import allowing_undefined

N_CLASSES = 110


def simulate(n_classes=N_CLASSES):
    random = np.random.default_rng(0)
    y = np.arange(8 * n_classes) % n_classes
    p = softmax(2 * random.normal(size=(y.size, n_classes)) + 6 * np.eye(n_classes)[y], axis=1)
    return {"y": y, "p": p, "d": random.random(y.size)}


@pytest.fixture(scope="module")
def data():
    return simulate()


def rendered(plot):
    plot.save(io.BytesIO(), format="png", dpi=40, verbose=False)
    return plot.data


def test_curves_keep_their_corners_and_so_their_areas(data):
    roc, pr = (each(data, "y", "p").groupby("Class") for each in (te.roc_curve, te.pr_curve))
    for label in (0, 57):
        truth, scores = data["y"] == label, data["p"][:, label]
        own, (alarms, hits, thresholds) = roc.get_group(label), roc_curve(truth, scores, drop_intermediate=False)
        kept = np.isin(thresholds, own["Threshold"])
        assert len(own) == kept.sum() <= 2 * 8 + 2
        assert np.c_[1 - own["Specificity"], own["Sensitivity"]] == approx(np.c_[alarms, hits][kept])
        assert np.trapezoid(own["Sensitivity"], 1 - own["Specificity"]) == approx(roc_auc_score(truth, scores))
        own = pr.get_group(label)
        assert np.diff(own["Recall"]) @ own["Precision"][1:] == approx(average_precision_score(truth, scores))


def test_the_nested_table_has_the_same_corners_and_the_weighted_area_is_kept(data):
    with allowing_undefined():
        result = te.evaluate(data, "y", "p", difficulty_col="d", metrics=["AUC"], nested=["ROC"])
    curves = te.roc_curve(data, "y", "p", difficulty_col="d")
    assert te.unnest(result, "ROC")["Threshold"].tolist() == curves["Threshold"].tolist()
    own, alone = curves[curves["Class"] == 3], data | {"y": data["y"] == 3, "p": data["p"][:, 3]}
    whole = te.evaluate(alone, "y", "p", difficulty_col="d", metrics=["d_AUC"], nested=False)
    assert np.trapezoid(own["d_Sensitivity"], 1 - own["d_Specificity"]) == approx(whole["d_AUC"].item())


@pytest.mark.parametrize("repeats", [1, 2])
def test_the_best_threshold_of_a_class_is_among_its_corners(data, repeats):
    n = data["y"].size
    rows = {"y": np.tile(data["y"], repeats), "p": np.vstack([data["p"], softmax(data["p"] ** 0.3, axis=1)][:repeats])}
    rows |= {"case": np.tile(np.arange(n), repeats), "repeat": np.arange(repeats).repeat(n)}
    options = {"metrics": ["F1"], "case_col": "case", "repeat_col": "repeat"}
    found = te.threshold_metrics(rows, "y", "p", **options).query("Class == 5")
    whole = te.threshold_metrics(rows | {"y": rows["y"] == 5, "p": rows["p"][:, 5]}, "y", "p", **options)
    assert len(found) <= 2 * 8 * repeats + 1
    assert found["F1"].tolist() == approx(whole.set_index("Threshold")["F1"][found["Threshold"]].tolist())
    assert found["F1"].max() == approx(whole["F1"].max())


def test_the_mean_curves_enclose_the_macro_areas(data):
    truth = np.eye(N_CLASSES)[data["y"]]
    roc, pr = rendered(te.plot_roc(data, "y", "p")), rendered(te.plot_pr(data, "y", "p"))
    assert roc["Curve Area"].to_numpy() == approx(roc_auc_score(truth, data["p"]))
    assert np.trapezoid(roc["Sensitivity"], roc["False Pos Rate"]) == approx(roc["Curve Area"][0], abs=1e-3)
    assert roc[["False Pos Rate", "Sensitivity"]].iloc[[0, -1]].to_numpy() == approx(np.array([[0, 0], [1, 1]]))
    assert pr["Curve Area"].to_numpy() == approx(average_precision_score(truth, data["p"]))
    assert np.diff(pr["Recall"]) @ pr["Precision"][1:] == approx(pr["Curve Area"][0], abs=3e-3)


def test_a_class_without_cases_is_left_out_of_the_mean():
    data = simulate(50)
    kept = {name: values[data["y"] > 0] for name, values in data.items()}
    with allowing_undefined():
        plot = te.plot_roc(kept, "y", "p", classes=list(range(50)))
    assert "49 classes" in plot.labels.caption
    assert plot.data["Curve Area"][0] == approx(roc_auc_score(np.eye(50)[kept["y"]][:, 1:], kept["p"][:, 1:]))


def test_count_metrics_and_net_benefit_are_means_at_each_threshold(data):
    truth, called = np.eye(N_CLASSES)[data["y"]], data["p"] >= 0.2
    table = rendered(te.plot_thresholds(data, "y", "p", thresholds=[0.2, 0.5], metrics=["Sensitivity"]))
    recalls = recall_score(truth, called, average=None)
    expected = [recalls.mean(), *np.quantile(recalls, [0.1, 0.9])]
    assert table[["Value", "Class P10", "Class P90"]].iloc[0].tolist() == approx(expected)
    assert len(te.plot_thresholds(data, "y", "p").data) == 4 * 99
    benefit = rendered(te.plot_decision_curve(data, "y", "p")).set_index("Threshold")["Net Benefit"][0.2]
    assert benefit == approx((called * truth).mean() - (called * (1 - truth)).mean() * 0.2 / 0.8)


def test_calibration_is_that_of_the_predicted_class(data):
    bins = rendered(te.plot_calibration(data, "y", "p")).dropna(subset="Observed")
    is_right, highest = data["p"].argmax(axis=1) == data["y"], data["p"].max(axis=1)
    assert bins["Observed"].iloc[-1] == approx(is_right[highest > 0.9].mean())
    ece = te.evaluate(data, "y", "p", metrics=["ECE"], nested=False)["ECE"].item()
    assert np.average(abs(bins["Observed"] - bins["Predicted"]), weights=bins["N"]) == approx(ece)


@pytest.mark.parametrize(
    "plot", [te.plot_roc, te.plot_pr, te.plot_calibration, te.plot_thresholds, te.plot_decision_curve]
)
def test_by_class_overrules_the_number_of_classes(plot):
    few, many = simulate(4), simulate(49)
    assert "Class" not in plot(few, "y", "p", by_class=False).data
    assert plot(many, "y", "p", color="Class").data["Class"].nunique() == 49
    with pytest.raises(te.InputError, match="by_class=False draws no class alone"):
        plot(few, "y", "p", by_class=False, facet="Class")


def test_a_computed_frame_that_gives_no_mean_says_so():
    few = simulate(4)
    with pytest.raises(te.InputError, match="same thresholds"):
        te.plot_thresholds(te.threshold_metrics(few, "y", "p"), by_class=False)
    with pytest.raises(te.InputError, match="needs the cases"):
        te.plot_calibration(te.calibration_curve(few, "y", "p"), by_class=False)


def test_the_confusion_matrix_shows_the_pairs_that_are_confused_most():
    errors = [(7, 90)] * 3 + [(90, 7)] * 2 + [(4, 3)] * 4 + [(7, 50), (60, 61)]
    data = pd.DataFrame([(label, label) for label in range(120)] + errors, columns=["y", "called"])
    plot = te.plot_confusion_matrix(data, "y", "called", "multinomial", max_classes=4)
    tiles = rendered(plot).set_index(["Target", "Prediction"])
    assert list(plot.data["Target"].cat.categories) == ["7", "90", "3", "4", "Others"]
    assert tiles["N"][[("7", "90"), ("7", "Others"), ("Others", "Others")]].tolist() == [3, 1, 117]
    assert tiles["Column Share"]["7", "7"] == approx(1 / 5)
    assert "4 of 120 classes" in plot.labels.caption
    assert te.plot_confusion_matrix(data, "y", "called", "multinomial").data["Target"].nunique() == 21
    chosen = te.plot_confusion_matrix(data, "y", "called", "multinomial", class_order=[61, 60]).data
    assert chosen["N"].tolist() == [1, 0, 0, 1, 1, 0, 0, 0, 128]
    with pytest.raises(te.InputError, match="class_order must name up to 100"):
        te.plot_confusion_matrix(data, "y", "called", "multinomial", class_order=[61, 500])


def test_difficulty_shows_the_hardest_and_the_easiest_classes(data):
    table = rendered(te.plot_difficulty(data | {"d": data["y"] / 200}, "y", "p", difficulty_col="d"))
    expected = [*map(str, range(109, 99, -1)), "90 classes between", *map(str, range(9, -1, -1))]
    assert list(table["Class"].cat.categories) == expected
    assert table["Mean"][table["Class"] == expected[10]].to_numpy() == approx(54.5 / 200)


def test_the_report_draws_every_figure():
    with allowing_undefined():
        page = te.report(simulate(60), "y", "p", n_boot=100).html
    assert "not drawn" not in page.lower()
    assert all(title in page for title in ("ROC curve", "Confusion matrix", "probabilities of the predicted classes"))
