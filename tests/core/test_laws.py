"""Laws that hold for every metric. They ask for `metrics="all"`, so a new one cannot skip them."""

from fractions import Fraction
from itertools import product

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn import metrics as sk

import tidyeval_cd as te
from tests.helpers import assert_same, columns, flat, row
from tidyeval_cd.arrays.compiled import interpreting_small_inputs
from tidyeval_cd.design.design import Design
from tidyeval_cd.inputs.purpose import Purpose
from tidyeval_cd.inputs.scores import score_blocks
from tidyeval_cd.results.opening import open_study
from tidyeval_cd.tallies.tallies import Tallies

PREDICTIONS = {"binomial": "p", "multinomial": ["p_0", "p_1", "p_2"], "gaussian": "p"}
PREDICTIONS["ordinal"] = PREDICTIONS["multinomial"]
pytestmark = [pytest.mark.parametrize("task", PREDICTIONS), pytest.mark.parametrize("seed", range(3))]


def sample(task, seed, n=120):
    """Seed 0 has heavy ties."""
    random = np.random.default_rng(seed)
    data = pd.DataFrame({"g": random.choice([*"uvw"], n), "w": random.integers(0, 4, n), "d": random.random(n)})
    if task == "gaussian":
        y = random.gamma(3, 3, n).round(0 if seed == 0 else 8) + 1
        return data.assign(y=y, p=y + random.uniform(-1, 2, n))
    n_classes = 2 if task == "binomial" else 3
    y = random.integers(0, n_classes, n)
    p = np.array([random.dirichlet(1 + np.eye(n_classes)[label]) for label in y])
    if seed == 0:
        p = np.array([random.multinomial(10, each) for each in p]) / 10
    if task == "binomial":
        return data.assign(y=y, p=p[:, 1])
    return data.assign(y=y, p_0=p[:, 0], p_1=p[:, 1], p_2=p[:, 2])


def everything(data, task, **options):
    options = {"difficulty_col": "d", "prediction_cols": PREDICTIONS[task]} | options
    return flat(data, "y", type=task, metrics="all", **options)


def test_all_is_the_whole_catalogue_within_its_limits(task, seed):
    # A calibration fit has no value where a probability is 0 or 1.
    data = sample(task, seed).replace({"p": {0: 0.01, 1: 0.99}})
    found, listed = row(everything(data, task)), te.list_metrics(task)
    assert list(found) == ["N", *listed["Metric"]]
    assert all(line.Min <= found[line.Metric] <= line.Max for line in listed.itertuples())


def test_row_order_does_not_matter(task, seed):
    data = sample(task, seed)
    assert_same(everything(data.sample(frac=1, random_state=seed), task, by="g"), everything(data, task, by="g"))


def test_library_does_not_matter(task, seed, frame):
    data = sample(task, seed)
    assert_same(everything(frame(columns(data)), task, by="g"), everything(data, task, by="g"))


def test_running_uncompiled_does_not_matter(task, seed):
    data = sample(task, seed, 40)
    for options in ({}, {"by": "g", "weight_col": "w"}):
        with interpreting_small_inputs():
            interpreted = everything(data, task, **options)
        assert_same(interpreted, everything(data, task, **options))


@pytest.mark.parametrize(
    "options", [{}, {"by": "g", "difficulty_col": None}, {"cluster_col": "g"}, {"weight_col": "d"}]
)
def test_single_precision_is_scored_in_double(task, seed, options):
    data, names = sample(task, seed), np.atleast_1d(PREDICTIONS[task]).tolist()
    single = data.astype(dict.fromkeys(names, np.float32))
    found, expected = (
        everything(each, task, **options) for each in (single, single.astype(dict.fromkeys(names, float)))
    )
    pd.testing.assert_frame_equal(found, expected, rtol=1e-12, atol=1e-12)


def test_label_type_does_not_matter(task, seed):
    data = sample(task, seed)
    kinds = {"gaussian": ["Float64", object], "multinomial": [float, str, "category", "Int8"]}
    kinds["ordinal"] = [float, "Int8", pd.CategoricalDtype([0, 1, 2], ordered=True)]
    for kind in kinds.get(task, [bool, float, str, "category", "Int8", "boolean", object]):
        assert_same(everything(data.astype({"y": kind}), task), everything(data, task))


def test_a_grouped_call_equals_separate_calls(task, seed):
    data = sample(task, seed)
    separate = pd.concat(everything(rows, task) for _, rows in data.groupby("g"))
    assert_same(everything(data, task, by="g").drop(columns="g"), separate)


def test_wide_equals_long(task, seed):
    first, second = sample(task, seed), sample(task, seed + 10)
    names = np.atleast_1d(PREDICTIONS[task]).tolist()
    wide = first.join(second[names].add_prefix("other_"))
    long = pd.concat([first.assign(Model="b"), first.assign(**second[names], Model="a")])
    models = {"b": names, "a": [f"other_{name}" for name in names]}
    assert_same(
        everything(wide, task, prediction_cols=None, model_cols=models, by="g"),
        everything(long, task, by=["g", "Model"]),
    )


def test_whole_weights_equal_repeated_rows(task, seed):
    data = sample(task, seed)
    repeated = data.loc[data.index.repeat(data["w"])]
    assert_same(
        everything(data, task, by="g", weight_col="w", weight_type="frequency"), everything(repeated, task, by="g")
    )


@pytest.mark.parametrize("unit", [1e-100, 1e80])
def test_the_unit_of_sampling_weights_does_not_matter(task, seed, unit):
    data, options = sample(task, seed), {"weight_col": "w", "weight_type": "sampling"}
    found, expected = (row(everything(data.assign(w=each), task, **options)) for each in (unit, 1.0))
    # Counts and totals are in that unit, and the spreads take weights above 1 for further cases.
    sized = ["N", "TP", "FP", "TN", "FN", "TAE", "TSE", "NRMSE(STD)", "NRMSE(IQR)", "Median AE"]
    for name in [*sized, "ICI", "E50", "E90", "CCC", "ICC", "Lower LoA", "Upper LoA"]:
        for each, prefix in product((found, expected), ("", "d_", "Easy ", "Hard ")):
            each.pop(prefix + name, None)
    assert found == approx(expected)


def test_many_weightings_at_once_equal_one_at_a_time(task, seed):
    data = sample(task, seed)
    weights = np.random.default_rng(seed + 100).integers(0, 3, (3, len(data))).astype(float)
    options = {"by": "g", "metrics": "all", "difficulty_col": "d"}
    study = open_study(data, Design.of("y", PREDICTIONS[task], task, options), Purpose("evaluate"))
    together = score_blocks(Tallies(study.parts[0].cases).reweighted(weights), study.measures)
    singly = pd.concat(
        everything(data.assign(w=each), task, by="g", weight_col="w", weight_type="frequency") for each in weights
    )
    assert_same(
        pd.DataFrame(together.T, columns=[each.name for each in study.measures]), singly.drop(columns=["g", "N"])
    )


def test_difficulty_of_one_half_gives_the_ordinary_ratios(task, seed):
    found = row(everything(sample(task, seed).assign(d=0.5), task))
    weighted = [name for name in found if name.startswith("d_")]
    assert bool(weighted) == (task != "gaussian")
    for name in weighted:
        assert found[name] == approx(found[name[2:]] * (0.5 if name[2:] in ("TP", "FP", "TN", "FN") else 1)), name


@pytest.mark.parametrize("power", [1, 2])
def test_easy_and_hard_are_the_metric_under_weights(task, seed, power):
    data = sample(task, seed)
    data["d"] = data["d"].where(data["w"] > 0, data["d"].round())
    found = columns(everything(data, task, by="g", difficulty_power=power))
    for side, weights in {"Easy": 1 - data["d"], "Hard": data["d"]}.items():
        weighted = everything(data.assign(w=weights**power), task, by="g", weight_col="w", difficulty_col=None)
        names = [name for name in weighted.columns[2:] if not name.endswith(" CI")]
        assert_same(pd.DataFrame({name: found[f"{side} {name}"] for name in names}), weighted[names])


def test_an_ids_mean_is_exact_in_any_row_order(task, seed):
    data = sample(task, seed, 600)
    data["id"] = np.random.default_rng(seed).integers(0, 60, len(data)) * 100 + data["y"].astype(int)
    data["y"] = data["id"] % 100
    expected = everything(data, task, id_col="id")
    shuffled = data.sample(frac=1, random_state=seed)
    assert columns(everything(shuffled, task, id_col="id")) == columns(expected)
    names = [*np.atleast_1d(PREDICTIONS[task]), "d", "y"]
    means = data.groupby("id")[names].agg(lambda values: float(sum(map(Fraction, map(str, values))) / len(values)))
    assert_same(expected, everything(means, task))


def test_agrees_with_scikit_learn(task, seed):
    data = sample(task, seed)
    references = {
        "binomial": binomial_references,
        "multinomial": multinomial_references,
        "gaussian": gaussian_references,
        "ordinal": ordinal_references,
    }
    for weight in (data["d"].to_numpy(), None):
        expected = references[task](data["y"].to_numpy(), data[PREDICTIONS[task]].to_numpy(), {"sample_weight": weight})
        expected |= {"Pooled AUC": expected["AUC"]} if "AUC" in expected else {}
        found = row(everything(data, task, weight_col=None if weight is None else "d"))
        assert {name: found[name] for name in expected} == approx(expected, rel=1e-9)
    plain = (name for name in found if name not in expected and not name.startswith(("d_", "Easy ", "Hard ")))
    unchecked = {name.removeprefix("Weighted ").removeprefix("Micro ") for name in plain}
    assert unchecked - set(expected) <= CHECKED_ELSEWHERE


# Those that scikit-learn lacks: see test_cvms.py, test_edge_cases.py and test_frozen_answers.py.
CHECKED_ELSEWHERE = {
    *(
        "N",
        "Lower CI",
        "Upper CI",
        "Wald Lower CI",
        "Wald Upper CI",
        "PR AUC",
        "ECE",
        "NRMSE(RNG)",
        "NRMSE(IQR)",
        "NRMSE(STD)",
        "NRMSE(AVG)",
    ),
    *("RSE", "RRSE", "RAE", "MALE", "TAE", "TSE", "Detection Rate", "Detection Prevalence", "Prevalence"),
    *("False Neg Rate", "False Pos Rate", "False Discovery Rate", "False Omission Rate"),
    *("Calibration Slope", "Calibration Intercept", "O/E", "ICI", "E50", "E90", "RPS"),
    *("CCC", "ICC", "Pearson", "Spearman", "Lower LoA", "Upper LoA"),
}


def two_class_references(y, h, weight):
    sensitivity, specificity = (sk.recall_score(y, h, pos_label=label, **weight) for label in (1, 0))
    return {
        "Accuracy": sk.accuracy_score(y, h, **weight),
        "Balanced Accuracy": sk.balanced_accuracy_score(y, h, **weight),
        "Youden J": sk.balanced_accuracy_score(y, h, adjusted=True, **weight),
        "Sensitivity": sensitivity,
        "Specificity": specificity,
        "G-Mean": (sensitivity * specificity) ** 0.5,
        "Pos Pred Value": sk.precision_score(y, h, **weight),
        "Neg Pred Value": sk.precision_score(y, h, pos_label=0, **weight),
        "F1": sk.f1_score(y, h, **weight),
        "F2": sk.fbeta_score(y, h, beta=2, **weight),
        "Kappa": sk.cohen_kappa_score(y, h, **weight),
        "Threat Score": sk.jaccard_score(y, h, **weight),
    }


def score_references(y, p, h, weight):
    return {
        "MCC": sk.matthews_corrcoef(y, h, **weight),
        "Brier": sk.brier_score_loss(y, p, **weight),
        "Log Loss": sk.log_loss(y, p, **weight),
        "Average Precision": sk.average_precision_score(y, p, **weight),
    }


def binomial_references(y, p, weight):
    h = (p >= 0.5).astype(int)
    cells = dict(zip(["TN", "FP", "FN", "TP"], sk.confusion_matrix(y, h, **weight).ravel(), strict=True))
    ratios = dict(zip(["LR+", "LR-"], sk.class_likelihood_ratios(y, h, **weight), strict=True))
    area = {"AUC": sk.roc_auc_score(y, p, **weight)}
    return two_class_references(y, h, weight) | score_references(y, p, h, weight) | cells | ratios | area


def multinomial_references(y, p, weight):
    h, one_hot, w = p.argmax(axis=1), np.eye(3, dtype=int), weight["sample_weight"]
    classes = pd.DataFrame([two_class_references(one_hot[y, k], one_hot[h, k], weight) for k in range(3)])
    support = np.bincount(y, w)
    pooled = two_class_references(
        one_hot[y].ravel(), one_hot[h].ravel(), {"sample_weight": w if w is None else w.repeat(3)}
    )
    found = dict(classes.mean()) | dict((support @ classes / support.sum()).add_prefix("Weighted "))
    found |= {f"Micro {name}": value for name, value in pooled.items()} | score_references(y, p, h, weight)
    found |= {
        f"{kind} AUC": sk.roc_auc_score(one_hot[y], p, average=kind.lower(), **weight)
        for kind in ("Macro", "Weighted", "Micro")
    }
    found |= {"Macro Accuracy": found.pop("Accuracy"), "Support Weighted Kappa": found.pop("Weighted Kappa")}
    # scikit-learn gives a tie to the last class, so it gets them in reverse.
    found["Top-2 Accuracy"] = sk.top_k_accuracy_score(2 - y, p[:, ::-1], k=2, **weight)
    pairs = [(k, (y == k) | (y == j)) for k in range(3) for j in range(3) if j != k]
    areas = [sk.roc_auc_score(y[both] == k, p[both, k], sample_weight=w if w is None else w[both]) for k, both in pairs]
    return found | {
        "AUC": sk.roc_auc_score(y, p, multi_class="ovo") if w is None else np.mean(areas),
        "Overall Accuracy": sk.accuracy_score(y, h, **weight),
        "Overall Balanced Accuracy": sk.balanced_accuracy_score(y, h, **weight),
        "Overall Kappa": sk.cohen_kappa_score(y, h, **weight),
    }


def ordinal_references(y, p, weight):
    kinds = ("Linear", "Quadratic")
    kappas = {
        f"{kind} Kappa": sk.cohen_kappa_score(y, p.argmax(axis=1), weights=kind.lower(), **weight) for kind in kinds
    }
    return multinomial_references(y, p, weight) | kappas


def gaussian_references(y, p, weight):
    found = {
        "RMSE": sk.root_mean_squared_error(y, p, **weight),
        "MSE": sk.mean_squared_error(y, p, **weight),
        "MAE": sk.mean_absolute_error(y, p, **weight),
        "RMSLE": sk.root_mean_squared_log_error(y, p, **weight),
        "MAPE": sk.mean_absolute_percentage_error(y, p, **weight),
        "R2": sk.r2_score(y, p, **weight),
        "Max Error": sk.max_error(y, p),
        "Bias": np.average(p - y, weights=weight["sample_weight"]),
    }
    # A median under fractional weights has several definitions.
    return found | ({"Median AE": sk.median_absolute_error(y, p)} if weight["sample_weight"] is None else {})
