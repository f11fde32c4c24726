"""Quick, seeded versions of the hardest designs in benchmarks/conclusions.py."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.special import ndtr

import tidyeval_cd as te
from benchmarks import recipes
from tests.helpers import assert_same, columns


def coverage(found, truth, ends=("Lower", "Upper")):
    return recipes.covers(found, truth, ends).mean()


@pytest.mark.parametrize("design", [(5, 95, 0.95), (10, 90, 0.9), (15, 15, 0.95), (10, 990, 0.95), (8, 200, 0.6)])
@pytest.mark.parametrize("spread", [1, 2])
def test_the_auc_interval_holds_with_few_positives(design, spread):
    data = recipes.binormal(np.random.default_rng(0), *design, 800, spread)
    result = te.evaluate(data, "y", "p", by="run", metrics=["Lower CI", "Upper CI"], nested=False)
    assert coverage(result, design[2], ("Lower CI", "Upper CI")) >= 0.925


@pytest.mark.parametrize("shape", ["equal", "lognormal", "one large"])
def test_clusters_of_any_sizes(shape):
    random = np.random.default_rng(0)
    sizes = {
        "equal": np.full((1000, 30), 10),
        "lognormal": np.ceil(random.lognormal(2, 1.5, (1000, 30))).clip(max=500).astype(int),
        "one large": np.tile([200] + [10] * 19, (1000, 1)),
    }[shape]
    data, options = recipes.clusters(random, sizes), {"by": "run", "cluster_col": "unit"}
    for metric, truth in {"Accuracy": ndtr(1.53 / 2), "AUC": ndtr(1.53 / 2**0.5)}.items():
        covered = coverage(te.confidence_intervals(data, "y", "a", metrics=metric, **options), truth)
        assert 0.925 <= covered <= (0.98 if shape == "equal" else 1)
    assert (te.compare_models(data, "y", model_cols=["a", "b"], metrics="AUC", **options)["P"] < 0.05).mean() <= 0.07


def test_whole_survey_weights():
    random = np.random.default_rng(0)
    data = recipes.binormal(random, 80, 120, 0.8, 800).assign(w=random.integers(10, 101, 160_000))
    found = te.confidence_intervals(data, "y", "p", by="run", weight_col="w", weight_type="sampling", metrics="AUC")
    assert 0.925 <= coverage(found, 0.8) <= 0.98


@pytest.mark.parametrize(
    "design",
    [
        {"weight_col": "weight", "weight_type": "sampling"},
        {"weight_col": "difficulty", "cluster_col": "unit"},
        {"auc_thresholds": 7, "cluster_col": "unit"},
        {"fold_col": "fold", "cluster_col": "unit"},
    ],
)
def test_evaluate_has_the_same_interval_in_memory_and_lazily(design, monkeypatch):
    monkeypatch.setattr("tidyeval_cd.lazy.sizes.BATCH_VALUES", 400)
    monkeypatch.setattr("tidyeval_cd.lazy.sizes.RANGE_ROWS", 100)
    data = recipes.clusters(np.random.default_rng(0), np.arange(1, 31).reshape(2, 15)).assign(
        fold=lambda d: d["unit"] % 3
    )
    expected = te.confidence_intervals(data, "y", "a", by="run", metrics="AUC", **design)
    for rows in (data, pl.from_pandas(data).lazy()):
        found = columns(te.evaluate(rows, "y", "a", by="run", **design))
        assert_same({end: found[f"{end} CI"] for end in ("Lower", "Upper")}, expected[["Lower", "Upper"]])


@pytest.mark.parametrize(("n", "least"), [(30, 0.85), (200, 0.9)])
def test_rmse_with_heavy_tails(n, least):
    random, runs = np.random.default_rng(0), 80_000 // n
    data = pd.DataFrame(
        {"run": np.arange(runs).repeat(n), "y": 0.5, "p": 0.5 + random.lognormal(size=runs * n) - np.e**0.5}
    )
    found = te.confidence_intervals(data, "y", "p", by="run", metrics="RMSE", n_boot=100)
    assert coverage(found, (np.e * (np.e - 1)) ** 0.5) >= least
