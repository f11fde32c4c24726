"""What the measures are for, with the default settings."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import spearmanr
from sklearn.metrics import roc_auc_score

import tidyeval_cd as te
from tidyeval_cd.names import DIFFICULTY_METHODS


def estimate(data, method, **options):
    return te.case_difficulty(data, "y", method=method, progress=False, n_jobs=1, **options)


@pytest.mark.parametrize("sizes", [(150, 150), (80, 80, 80)])
def test_flipped_labels_are_found_and_two_seeds_agree(sizes, blobs):
    data = pd.DataFrame(blobs(sizes))
    flipped = data.index % 20 == 0
    data.loc[flipped, "y"] = (data["y"] + 1) % len(sizes)
    result = estimate(data, ["cdmc", "cdpu"])
    assert roc_auc_score(flipped, result["cdmc"]) >= 0.97
    assert roc_auc_score(flipped, result["cdpu"]) >= 0.97
    assert spearmanr(result["cdpu"], estimate(data, "cdpu", random_state=1)["cdpu"]).statistic >= 0.9


@pytest.mark.parametrize("method", DIFFICULTY_METHODS)
def test_a_rare_class_is_not_written_off(method, blobs):
    data = pd.DataFrame(blobs((980, 20), gap=2.5))
    balance = {"class_weight": "balanced"} if method == "stacked_hardness" else {}
    result = estimate(
        data, method, **balance, **({} if method == "kdn" else {"repeats": 2 if method != "cdpu" else 10})
    )
    clear = (data["y"] == 1) & (data["x1"] > 3)
    assert clear.sum() >= 3
    assert result[method][clear].mean() < 0.3
    never = te.evaluate(result.assign(p=0.0), "y", "p", "binomial", difficulty_col=method, metrics=["d_Sensitivity"])
    assert never["d_Sensitivity"].item() == 0


def test_ignoring_a_rare_class_does_not_do_well_on_the_hard_cases(blobs):
    rated = te.case_difficulty(pd.DataFrame(blobs((950, 50), gap=1)), "y", progress=False).assign(never=0)
    scores = te.evaluate(rated, "y", "never", difficulty_col="stacked_hardness", metrics="Hard Accuracy")
    assert scores["Hard Accuracy"].item() == pytest.approx(0.5, abs=0.05)


def test_without_balancing_the_rare_class_looks_hard(blobs):
    data = pd.DataFrame(blobs((980, 20), gap=1.5))
    plain, balanced = (estimate(data, "cdmc", class_weight=way, repeats=2)["cdmc"] for way in (None, "auto"))
    assert plain[data["y"] == 1].mean() > 0.9
    assert balanced[data["y"] == 1].mean() < 0.6


def test_cddm_marks_the_overlap_and_not_the_label(blobs):
    data = pd.DataFrame(blobs((200, 200), gap=2))
    values, from_boundary = estimate(data, "cddm")["cddm"], np.abs(data["x1"] - 1)
    assert spearmanr(values, from_boundary).statistic < -0.8
    assert abs(roc_auc_score(data["y"], values) - 0.5) < 0.1
