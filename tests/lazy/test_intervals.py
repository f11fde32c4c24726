"""Intervals on lazy frames."""

import polars as pl
import pytest

import tidyeval_cd as te
from tests.helpers import assert_same
from tests.lazy.examples import CLASSES, assert_as_eager, example, outcome

DATA = example().with_columns(part=pl.col("person") % 3, mark=pl.col("tenths"), hit=pl.col("p").round())
FITS = ["Calibration Slope", "Calibration Intercept", "O/E"]


@pytest.mark.parametrize(
    ("call", "options"),
    [
        (("y", "p"), {"by": "site", "metrics": ["AUC", "Sensitivity", "MCC", "LR+"], "level": 0.9}),
        (("y",), {"model_cols": ["p", "tenths"], "id_col": "name", "metrics": ["AUC", "F1"]}),
        (
            ("y", "p"),
            {"weight_col": "count", "weight_type": "frequency", "repeat_col": "fold", "metrics": ["AUC", "F1"]},
        ),
        (("y", "p"), {"cluster_col": "name", "weight_col": "share", "metrics": "AUC"}),
        (("kind", CLASSES), {"metrics": ["Overall Accuracy", "F1"]}),
        (("y", "p"), {"by": "site", "metrics": FITS}),
        (("y", "p"), {"by": "site", "cluster_col": "name", "metrics": [*FITS, "Accuracy", "Pos Pred Value"]}),
        (("y", "p"), {"by": "person", "cluster_col": "fold", "metrics": ["Accuracy", "Sensitivity"]}),
        (("y", "p"), {"id_col": "person", "cluster_col": "ward", "metrics": ["AUC", "Specificity", "O/E"]}),
        (("y", "p"), {"case_col": "name", "by": "site", "metrics": ["AUC", "Accuracy", "O/E"]}),
        (("y", "p"), {"case_col": "d", "metrics": ["AUC", "MCC", "LR+"]}),
        (("y", "p"), {"weight_col": "share", "metrics": ["AUC", "Sensitivity", "LR-", *FITS]}),
        (("y", "p"), {"difficulty_col": "d", "metrics": ["d_Accuracy", "d_LR+", "Hard AUC", "Easy Sensitivity"]}),
        (("y", "p"), {"fold_col": "part", "by": "site", "repeat_col": "fold", "cluster_col": "name"}),
        (("answer", "call"), {"fold_col": "part", "by": "site", "metrics": ["Accuracy", "F1"]}),
        (("kind", CLASSES), {"by": "site", "metrics": ["Top-2 Accuracy"]}),
        (("mark", None, "correctness"), {"by": "site"}),
        (("hit", None, "correctness"), {"by": "site"}),
        (("value", "estimate"), {"by": "site", "metrics": "Max Error"}),
    ],
)
def test_they_are_those_in_memory(small_pieces, call, options):
    assert_as_eager(pl.DataFrame.lazy, DATA, *call, function=te.confidence_intervals, n_boot=100, **options)


def test_every_engine_sums_over_clusters(lazy):
    options = {"cluster_col": "name", "metrics": "O/E"}
    assert_as_eager(lazy, DATA.head(300), "y", "p", function=te.confidence_intervals, **options)


@pytest.mark.parametrize(
    ("call", "options"),
    [
        (("y", "p"), {}),
        (("y", "p"), {"cluster_col": "name", "difficulty_col": "d"}),
        (("y", "p"), {"weight_col": "share"}),
        (("kind", CLASSES), {"weight_col": "share"}),
        (("value", "estimate"), {}),
    ],
)
def test_only_what_is_resampled_is_left_out(call, options):
    eagerly, lazily = (
        outcome(te.confidence_intervals, data, *call, metrics="all", n_boot=100, **options)[0]
        for data in (DATA, DATA.lazy())
    )
    is_kept = pl.col("Metric").is_in(lazily["Metric"].to_list())
    assert_same(lazily, eagerly.filter(is_kept))
    assert set(eagerly.filter(~is_kept)["Method"]) <= {"Bootstrap", "Clustered bootstrap"}


def test_what_needs_the_cases_is_left_out_or_refused():
    with pytest.warns(te.UndefinedMetricWarning, match="in memory: 'Average Precision', 'Brier'"):
        assert "AUC" in te.confidence_intervals(DATA.lazy(), "y", "p", n_boot=100)["Metric"]
    for design in ({"cluster_col": "name"}, {"case_col": "name"}):
        with pytest.raises(te.InputError, match=r"'F1' needs all the single cases.*would do for 'AUC'.*collect"):
            te.confidence_intervals(DATA.lazy(), "y", "p", metrics=["AUC", "F1"], **design)


def test_a_cluster_that_is_too_large_to_hold_is_refused(small_pieces):
    data = pl.concat([DATA] * 20).lazy()
    with pytest.raises(te.LimitError, match="cases in a few of the clusters"):
        te.confidence_intervals(data, "y", "p", cluster_col="fold", metrics="Accuracy")
