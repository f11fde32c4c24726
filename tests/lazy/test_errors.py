"""Bad input gets the eager path's message, counted over the whole frame, and limits get a clear refusal."""

import subprocess
import sys
import tempfile

import numpy as np
import polars as pl
import pytest

import tidyeval_cd as te
from tests.lazy.examples import CLASSES, assert_same_error, example, with_gaps
from tidyeval_cd.errors import LimitError
from tidyeval_cd.lazy import sizes

DATA = example()
ROW = pl.int_range(pl.len())


def spoiled(name, value, every=47):
    """A column with another value in a few rows, none of them in the first batch."""
    return {name: pl.when((ROW > 300) & (ROW % every == 0)).then(pl.lit(value)).otherwise(name)}


def test_every_engine_counts_and_places_missing_values(lazy):
    assert_same_error(lazy, with_gaps(DATA, ["p"]), "y", "p")


def test_every_engine_names_the_ids_whose_target_varies(lazy):
    assert_same_error(lazy, DATA.with_columns(**spoiled("y", 0, 7)), "y", "p", id_col="name")


@pytest.mark.parametrize(
    ("changes", "args", "options"),
    [
        (spoiled("answer", None), ("answer", "p"), {}),
        (spoiled("p", np.nan, 599), ("y", "p"), {}),
        (spoiled("name", None), ("y", "p"), {"cluster_col": "name"}),
        (spoiled("p", 1.5), ("y", "p", "binomial"), {}),
        ({"p": pl.col("p") * 1.1}, ("y", "p", "binomial"), {"weight_col": "count"}),
        (spoiled("estimate", np.inf), ("value", "estimate"), {}),
        (spoiled("d", -0.1), ("y", "p"), {"difficulty_col": "d"}),
        (spoiled("count", -1), ("y", "p"), {"weight_col": "count"}),
        (spoiled("cat", 0.5), ("kind", CLASSES), {}),
        (spoiled("answer", "maybe"), ("answer", "p", "binomial"), {}),
        (spoiled("call", "Yes"), ("answer", "call"), {}),
        (spoiled("kind", "ant"), ("kind", CLASSES), {}),
        (spoiled("y", 2), ("y", "p"), {}),
        (spoiled("count", 9, 11), ("y", "p"), {"id_col": "person", "weight_col": "count"}),
        (spoiled("count", 9, 11) | spoiled("y", 1, 13), ("y", "p"), {"id_col": "person", "weight_col": "count"}),
        ({"count": 0}, ("y", "p"), {"weight_col": "count"}),
        ({"p": pl.lit(None, pl.Float64)}, ("y", "p"), {"missing": "drop"}),
        ({"p": pl.concat_list("p", "p")}, ("y", "p"), {}),
        ({"N": "fold"}, ("y", "p"), {"by": "N"}),
        ({"Model": "fold"}, ("y",), {"by": "Model", "model_cols": ["p"]}),
        ({"Threshold": "fold"}, ("y", "p"), {"by": "Threshold"}),
        ({}, ("y", "p"), {"weight_col": "site", "missing": "drop"}),
        ({}, ("y", "P"), {}),
        ({}, ("y", "p"), {"by": "y"}),
        ({}, ("y", "p"), {"metrics": ["RMSE", "AUC"]}),
        ({}, ("answer", "call"), {"metrics": ["AUC"]}),
        ({}, ("answer", "call"), {"nested": ["ROC"]}),
    ],
)
def test_same_error(small_pieces, changes, args, options):
    assert_same_error(pl.DataFrame.lazy, DATA.with_columns(**changes), *args, **options)


def test_no_rows(local):
    assert_same_error(local, DATA.clear(), "y", "p")


def test_measurements_passed_as_classes():
    data = pl.DataFrame({"y": np.arange(30_000) / 7, "p": "a"})
    assert_same_error(pl.DataFrame.lazy, data, "y", "p", "multinomial")


def test_a_grouped_frame_is_refused(lazy):
    frame = lazy(DATA)
    if "DuckDB" in type(frame).__name__:
        pytest.skip("DuckDB has no grouped relation")
    grouped = frame.group_by("site") if isinstance(frame, pl.LazyFrame) else frame.groupby("site")
    with pytest.raises(te.InputTypeError, match=r'grouped lazy frame.*by="model"'):
        te.evaluate(grouped, "y", "p")


def test_other_functions_say_what_to_do(lazy):
    with pytest.raises(te.InputTypeError, match=r"Only evaluate.*take a lazy frame.*into memory with \.\w+\(\)"):
        te.summarize_metrics(lazy(DATA))


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda folder: pl.scan_csv(folder / "nope.csv"), "nope.csv"),
        (lambda folder: pl.scan_csv(folder / "nope.csv", schema={"y": pl.Int8, "p": pl.Float64}), "nope.csv"),
        (lambda folder: DATA.lazy().select("y", "p", "absent"), "absent"),
        (lambda folder: DATA.lazy().with_columns(y=pl.col("answer").cast(pl.Int8)), "conversion from `str`"),
    ],
)
def test_a_failing_polars_plan(make, cause, tmp_path):
    with pytest.raises(te.InputError, match=f"(?s)lazy frame cannot be read.*{cause}"):
        te.evaluate(make(tmp_path), "y", "p")


@pytest.mark.parametrize("bad_row", [0, 400_000])
def test_a_failing_duckdb_query_and_a_closed_connection(bad_row):
    with pytest.importorskip("duckdb").connect() as connection:
        relation = connection.sql(f"FROM range(400001) t(i) SELECT if(i = {bad_row}, 'oops', '1')::INT AS y, 0.5 AS p")
        with pytest.raises(te.InputError, match=r"lazy frame cannot be read.*oops"):
            te.evaluate(relation, "y", "p")
    with pytest.raises(te.InputError, match=r"lazy frame cannot be read.*closed"):
        te.most_challenging(relation, "y", "p")


def test_predictions_are_refused():
    with pytest.raises(te.InputError, match="no Predictions table"):
        te.evaluate(DATA.lazy(), "y", "p", nested=["Predictions"])


@pytest.mark.parametrize(
    ("args", "over", "formula"),
    [
        (("value", "estimate"), "residuals", lambda r: r.target.max(keepdims=True)),
        (("y", "p"), "probabilities", lambda p: p.cases.scores[0].max(keepdims=True)),
        (("y", "p"), "ranking", lambda r: r.scores.max(keepdims=True)),
    ],
)
def test_a_formula_that_reads_the_rows_is_refused(args, over, formula):
    with pytest.raises(te.InputError, match="The formula of 'Top' reads"):
        te.evaluate(DATA.lazy(), *args, metrics=[te.Metric("Top", formula, over=over)])


@pytest.mark.parametrize(
    ("limit", "function", "options", "message"),
    [
        ("MAX_GROUPS", te.evaluate, {"by": "d"}, "more than 50 groups"),
        ("MAX_RETURNED", te.evaluate, {"by": "person"}, "more than 50 cells"),
        ("MAX_RETURNED", te.most_challenging, {}, "more than 50 observations"),
    ],
)
def test_limits(small_pieces, monkeypatch, limit, function, options, message):
    monkeypatch.setattr(sizes, limit, 50)
    with pytest.raises(LimitError, match=message):
        function(DATA.lazy(), "y", "p", **options)


def test_an_id_with_too_many_rows_is_refused(monkeypatch):
    monkeypatch.setattr(sizes, "BATCH_VALUES", 60)
    with pytest.raises(LimitError, match="rows for a few of the IDs in 'y'"):
        te.evaluate(DATA.lazy(), "answer", "p", id_col="y")


def test_nowhere_to_spill(small_pieces, monkeypatch, tmp_path):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "absent"))
    with pytest.raises(LimitError, match="Set TMPDIR"):
        te.evaluate(DATA.lazy(), "y", "p")


@pytest.mark.parametrize("later", [{"site": pl.lit("west")}, {"p": 2.0}, {"count": 1}])
def test_a_frame_that_changes_between_passes(later):
    versions = iter([DATA] + [DATA.with_columns(**later).cast(DATA.schema)] * 3)
    frame = pl.defer(lambda: next(versions), schema=DATA.schema)
    with pytest.raises(te.InputError, match=r"when it was read again|when the lazy frame was first read"):
        te.evaluate(frame, "y", "p", "binomial", by="site", weight_col="count")


def test_the_eager_path_loads_no_engine():
    code = (
        "import sys, polars as pl, tidyeval_cd as te;"
        "te.evaluate(pl.DataFrame({'y': [1., 2], 'p': [1.5, 2]}), 'y', 'p', 'gaussian', metrics=['MAE']);"
        "print([x for x in ('narwhals', 'duckdb', 'dask', 'pyspark', 'tidyeval_cd.lazy') if x in sys.modules])"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "[]\n"
