"""Comparisons on lazy frames."""

import polars as pl
import pytest

import tidyeval_cd as te
from tests.helpers import assert_same
from tests.lazy.examples import CLASSES, assert_as_eager, assert_same_error, example, outcome, with_gaps

OTHER = example(seed=1)
WIDE = example().with_row_index("row")
WIDE = WIDE.with_columns(
    **{f"other_{name}": (pl.col(name) + 2 * OTHER[name]) / 3 for name in ["p", "estimate", *CLASSES]},
    part=pl.col("person") % 3,
    hit=pl.col("p").round(),
    other_hit=OTHER["p"].round(),
)
MODELS = ["p", "tenths", "other_p"]
LONG = pl.concat(WIDE.with_columns(Model=pl.lit(name), risk=name, mark=pl.col(name).round()) for name in MODELS).sample(
    fraction=1, shuffle=True, seed=0
)
OF_CLASSES = {"one": CLASSES, "other": {name: f"other_{name}" for name in CLASSES}}


def assert_as_in_memory(make_lazy, data, *call, **options):
    return assert_as_eager(make_lazy, data, *call, function=te.compare_models, n_boot=100, **options)


@pytest.mark.parametrize(
    "options",
    [
        {"metrics": ["F1", "AUC", "Sensitivity", "Pos Pred Value"], "by": "site", "level": 0.9},
        {"metrics": ["AUC", "Accuracy"], "weight_col": "count", "weight_type": "frequency", "reference": "p"},
        {"metrics": ["AUC", "MCC"], "id_col": "name", "repeat_col": "fold"},
        {"metrics": "AUC", "cluster_col": "name", "by": "site"},
        {"metrics": "AUC", "cluster_col": "person", "by": ["ward", "site"]},
        {"metrics": "AUC"},
        {"metrics": "AUC", "weight_col": "share"},
        {"metrics": "AUC", "case_col": "name", "by": "site"},
        {"metrics": ["Easy AUC", "AUC", "Hard AUC"], "difficulty_col": "d"},
        {"metrics": "Accuracy", "method": "bootstrap"},
        {"metrics": ["AUC", "Brier", "F1"], "fold_col": "part", "repeat_col": "fold", "by": "site"},
    ],
)
@pytest.mark.parametrize("form", ["wide", "long"])
def test_they_are_those_in_memory(small_pieces, form, options):
    if form == "wide":
        assert_as_in_memory(pl.DataFrame.lazy, WIDE, "y", model_cols=MODELS, **options)
    else:
        cases = {} if "id_col" in options else {"case_col": "row"}
        assert_as_in_memory(pl.DataFrame.lazy, LONG, "y", "risk", **cases | options)


@pytest.mark.parametrize(
    ("data", "call", "options"),
    [
        (WIDE, ("kind",), {"model_cols": OF_CLASSES, "metrics": ["Top-2 Accuracy", "Overall Accuracy", "F1"]}),
        (WIDE, ("value",), {"model_cols": ["estimate", "other_estimate"], "metrics": "Max Error"}),
        (LONG, ("mark", None, "correctness"), {"case_col": "row"}),
    ],
)
def test_other_types(small_pieces, data, call, options):
    assert_as_in_memory(pl.DataFrame.lazy, data, *call, by="site", **options)


def test_every_engine(lazy):
    few = LONG.filter(pl.col("row") < 40)
    found = assert_as_in_memory(lazy, few, "y", "risk", case_col="row", metrics=["AUC", "Accuracy"], reference="p")
    assert set(found["Method"]) == {"Paired DeLong", "Exact McNemar"}


def test_rows_with_gaps_are_dropped_for_all_models(local):
    data = with_gaps(WIDE, ["y", "p", "other_p"])
    assert_as_in_memory(local, data, "y", model_cols=MODELS, missing="drop", metrics=["AUC", "Accuracy"], by="ward")


@pytest.mark.parametrize("options", [{}, {"cluster_col": "name", "difficulty_col": "d"}])
def test_only_what_is_resampled_is_left_out(options):
    (eagerly, _), (lazily, warned) = (
        outcome(te.compare_models, data, "y", model_cols=["p", "other_p"], n_boot=100, **options)
        for data in (WIDE, WIDE.lazy())
    )
    is_kept = pl.col("Metric").is_in(lazily["Metric"].to_list())
    assert_same(lazily, eagerly.filter(is_kept))
    assert set(eagerly.filter(~is_kept)["Method"]) <= {"Paired bootstrap", "Clustered bootstrap"}
    assert "'Brier'" in warned[0]


@pytest.mark.parametrize(
    ("call", "options", "message"),
    [
        (("y", "risk"), {"metrics": ["Brier", "AUC"]}, r"'Brier' needs.*would do for 'AUC'.*\.collect\(\)"),
        (("y", "risk"), {"metrics": "AUC", "method": "bootstrap"}, "'AUC' needs.*would do for .*'Accuracy'"),
        (("y", "risk"), {"metrics": "Accuracy", "case_col": "name"}, "'Accuracy' needs.*would do for 'AUC'"),
        (("risk", None, "correctness"), {}, "'Accuracy' needs all the single cases at once here. Select"),
    ],
)
def test_a_refusal_says_what_would_work(call, options, message):
    with pytest.raises(te.InputError, match=message):
        te.compare_models(LONG.lazy(), *call, **{"case_col": "row"} | options)


@pytest.mark.parametrize(
    ("data", "options"),
    [
        (LONG, {}),
        (LONG.drop("Model"), {"case_col": "row"}),
        (LONG.filter(Model="p"), {"case_col": "row"}),
        (LONG, {"case_col": "row", "reference": "P "}),
    ],
)
def test_errors_are_those_in_memory(local, data, options):
    assert_same_error(local, data, "y", "risk", function=te.compare_models, metrics="AUC", **options)


def test_models_must_have_the_same_cases(local):
    data = LONG.filter((pl.col("Model") != "tenths") | (pl.col("row") != 7))
    with pytest.raises(te.InputError, match=r"'tenths' lacks 1 of those that 'other_p' has: 'row' = 7\..*one batch"):
        te.compare_models(local(data), "y", "risk", case_col="row", metrics="AUC")
