"""The `tidyeval` command."""

import json
import pickle
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

import tidyeval_cd as te
from tests.helpers import assert_same, flat
from tidyeval_cd.cli import reading
from tidyeval_cd.cli.wording import in_command_terms
from tidyeval_cd.errors import ColumnNotFoundError, choice, message_of, option

DATA = Path(__file__).parents[2] / "data"
EXAMPLE = DATA / "participant_predictions.csv"
SCORED = ["--target-col", "diagnosis", "--prediction-cols", "probability"]
TABLE = te.datasets.participant_predictions("polars")


def test_evaluate(table):
    found = table(
        "evaluate", EXAMPLE, *SCORED, "--by", "model", "--id-col", "participant", "--difficulty-col", "difficulty"
    )
    assert_same(
        found, flat(TABLE, "diagnosis", "probability", by="model", id_col="participant", difficulty_col="difficulty")
    )


@pytest.mark.parametrize("columns", [["A", "B", "C", "D"], ["d,c,b,a"], ["A=A", "B=B,C=C", "D=D"]])
def test_ways_to_list_columns(table, columns):
    found = table("evaluate", DATA / "predicted_musicians.csv", "--target-col", "target", "--prediction-cols", *columns)
    assert_same(found, flat(te.datasets.predicted_musicians(), "Target", [*"ABCD"]))


def test_wide_models_and_a_nested_table(table, tmp_path):
    (tmp_path / "in.csv").write_text("y,a,b\n0,0.1,0.6\n1,0.9,0.2\n")
    found = table(
        "evaluate",
        tmp_path / "in.csv",
        "--target-col",
        "y",
        "--model-cols",
        "good=a",
        "bad=b",
        "--metrics",
        "auc",
        "--table",
        "confusion_matrix",
    )
    assert found.filter(pl.col("N") > 0)["Model", "Pos_1"].rows() == [
        ("bad", "FP"),
        ("bad", "FN"),
        ("good", "TN"),
        ("good", "TP"),
    ]


@pytest.mark.parametrize(
    ("command", "function", "flags", "options"),
    [
        ("challenging", "most_challenging", ["--obs-id-col", "participant"], {"obs_id_col": "participant"}),
        (
            "intervals",
            "confidence_intervals",
            ["--metrics", "auc,mcc", "--n-boot", "200"],
            {"metrics": ["AUC", "MCC"], "n_boot": 200},
        ),
        (
            "compare",
            "compare_models",
            ["--model-col", "model", "--id-col", "participant", "--metrics", "auc"],
            {"model_col": "model", "id_col": "participant", "metrics": ["AUC"]},
        ),
        ("intervals", "confidence_intervals", ["--metrics", "auc", "--stream"], {"metrics": ["AUC"]}),
        (
            "compare",
            "compare_models",
            ["--model-col", "model", "--id-col", "participant", "--metrics", "auc", "--stream"],
            {"model_col": "model", "id_col": "participant", "metrics": ["AUC"]},
        ),
    ],
)
def test_other_commands_give_their_functions_result(table, command, function, flags, options):
    assert_same(
        table(command, EXAMPLE, *SCORED, *flags), getattr(te, function)(TABLE, "diagnosis", "probability", **options)
    )


def test_difficulty_keeps_every_column(table, tmp_path):
    (tmp_path / "in.csv").write_text("name,x,y\nq,0,a\nr,1,a\ns,2.5,b\nt,10,b\nu,11,b\n")
    found = table(
        "difficulty", tmp_path / "in.csv", "--target-col", "y", "--feature-cols", "x", "--method", "kdn", "--k", "2"
    )
    assert (found.columns, found["kdn"].to_list()) == (["name", "x", "y", "kdn"], [0.5, 0.5, 1, 0, 0])


def test_difficulty_learns_from_another_file_and_never_writes_over_it(run, table, tmp_path):
    train, test = tmp_path / "train.csv", tmp_path / "test.csv"
    train.write_text("x;y\n0;a\n1;a\n2,5;b\n10;b\n11;b\n")
    test.write_text("x,y\n0.2,b\n2,a\n12,b\n")
    options = ["difficulty", test, "--target-col", "y", "--method", "kdn", "--k", "2", "--train-data", train]
    assert table(*options)["kdn"].to_list() == [1, 0.5, 0]
    assert run(*options, "-o", train)[0] == 1
    assert train.read_text().startswith("x;y")
    status, _, error = run(*options[:-1], tmp_path / "absent.csv")
    assert status == 1 and "absent.csv" in error


def test_item_difficulty_adds_the_share_of_misses(run, saved):
    marks = {"1.1": "111", "1.10": "100", "2": "001"}
    rows = [f"{item},{item},{model},{each[i]}\n" for item, each in marks.items() for i, model in enumerate("abc")]
    options = ["--target-col", "mark", "--type", "correctness", "--case-col", "item", "--method", "share"]
    lines = run("item-difficulty", saved("item,topic,model,mark\n" + "".join(rows)), *options)[1].splitlines()
    assert lines[0] == "item,topic,model,mark,difficulty"
    assert [line.rpartition(",")[0] + "\n" for line in lines[1:]] == rows
    assert [float(line.rpartition(",")[2]) for line in lines[1::3]] == pytest.approx([0, 2 / 3, 2 / 3])


def test_report(run, tmp_path):
    status, out, _ = run("report", EXAMPLE, *SCORED, "--metrics", "auc", "--title", "Pilot", "-o", tmp_path / "r.html")
    assert (status, out) == (0, "")
    assert "<title>Pilot</title>" in (tmp_path / "r.html").read_text()


def test_large_files_are_streamed(table, monkeypatch):
    expected = table("evaluate", EXAMPLE, *SCORED, "--by", "model")
    monkeypatch.setattr(reading, "_LARGE_BYTES", 1000)
    evaluate, given = te.evaluate, []
    monkeypatch.setattr(te, "evaluate", lambda data, **options: given.append(data) or evaluate(data, **options))
    assert_same(table("evaluate", EXAMPLE, *SCORED, "--by", "model"), expected)
    assert isinstance(given[0], pl.LazyFrame)


@pytest.mark.parametrize("suffix", ["csv", "json", "parquet", "xlsx"])
def test_output_files(run, tmp_path, suffix):
    path = tmp_path / f"out.{suffix}"
    assert run("evaluate", EXAMPLE, *SCORED, "--by", "model", "--output", path) == (0, "", "")
    assert_same(te.read_table(path), flat(TABLE, "diagnosis", "probability", by="model"))


def test_the_input_is_never_overwritten(run, tmp_path):
    path = tmp_path / "in.csv"
    path.write_bytes(EXAMPLE.read_bytes())
    assert run("evaluate", path, *SCORED, "-o", path)[0] == 1
    assert path.read_bytes() == EXAMPLE.read_bytes()


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["absent.csv", *SCORED], 1, "absent.csv cannot be read"),
        ([EXAMPLE, *SCORED, "--by", "modle"], 1, "Did you mean 'model'?"),
        ([EXAMPLE, *SCORED, "--id-col", "visit"], 1, "as --cluster-col instead of --id-col"),
        ([EXAMPLE, *SCORED, "--positive", "type=x"], 1, "--positive type=x is not a label"),
        ([EXAMPLE, *SCORED, "--format", "json", "-o", "out.csv"], 1, "does not fit"),
        ([EXAMPLE, *SCORED, "--cutoff", "half"], 2, "--cutoff"),
        ([EXAMPLE, *SCORED, "--cutoff", "2"], 1, "--cutoff must be a finite number from 0 to 1"),
        ([EXAMPLE, *SCORED, "--id-method", "majority"], 1, "--id-method majority needs --id-col"),
        ([EXAMPLE, *SCORED, "--id-col", "id_col"], 1, "error: 'id_col' is not a column"),
        ([EXAMPLE, *SCORED, "--table", "Rock"], 1, "--table Rock is not one of"),
        ([EXAMPLE, *SCORED, "--sheet", "my data"], 1, "--sheet 'my data' was given"),
        ([EXAMPLE, *SCORED, "--require", "AUC"], 2, "a shell needs in quotes"),
        ([EXAMPLE, *SCORED, "--require", "AUK>0.5"], 1, "Did you mean 'AUC'"),
        ([EXAMPLE, *SCORED, "--require", "all>0.5"], 1, "names no single metric"),
        ([EXAMPLE], 2, "--target-col"),
    ],
)
def test_errors_are_one_line(run, arguments, status, message):
    found, out, err = run("evaluate", *arguments)
    assert (found, out, err.count("\n")) == (status, "", 1)
    assert message in err


def test_readable_table(run, tmp_path, monkeypatch):
    monkeypatch.setenv("COLUMNS", "40")
    (tmp_path / "in.csv").write_text("g,y,p\n\x1b[2J,1.5,2.5\nb,1,1.00001\n")
    arguments = ["evaluate", tmp_path / "in.csv", "--target-col", "y", "--prediction-cols", "p", "--format", "table"]
    assert run(*arguments, "--by", "g", "--metrics", "mae")[1].splitlines() == [
        "g        N       MAE",
        "-------  -  --------",
        r"\x1b[2J  1    1.0000",
        "b        1  1.00e-05",
    ]
    for options in ([], ["--by", "model", "visit"]):
        out = run("evaluate", EXAMPLE, *SCORED, "--format", "table", *options)[1]
        assert "Brier" in out
        assert max(map(len, out.splitlines())) <= 40


def test_as_a_program_with_standard_input_and_a_warning():
    command = [sys.executable, "-m", "tidyeval_cd", "evaluate", "-", "--target-col", "y", "--prediction-cols", "p"]
    done = subprocess.run([*command, "--format", "json"], input="Y;P\n1;0,8\n1;0,3\n", capture_output=True, text=True)
    assert (done.returncode, json.loads(done.stdout)[0]["Sensitivity"], json.loads(done.stdout)[0]["AUC"]) == (
        0,
        0.5,
        None,
    )
    assert done.stderr.startswith("tidyeval: warning: Undefined")
    assert done.stderr.count("\n") == 1


@pytest.mark.parametrize(("keys", "expected"), [(["1.1", "1.10"], ["1.1", "1.10"]), (["10.5", "2.5"], [2.5, 10.5])])
def test_groups_that_are_one_number_stay_apart(run, tmp_path, keys, expected):
    (tmp_path / "in.csv").write_text(f"version,y,p\n{keys[0]},0.5,1\n{keys[1]},1.5,1\n")
    options = ["--target-col", "y", "--prediction-cols", "p", "--by", "version", "--metrics", "mae", "--format", "json"]
    assert [row["version"] for row in json.loads(run("evaluate", tmp_path / "in.csv", *options)[1])] == expected


def test_repeats_in_a_file_of_out_of_fold_predictions_count_once(table, tmp_path):
    repeats = [TABLE.with_row_index("Row").with_columns(pl.col("Row") % 240, Repeat=n, Fold=1) for n in (1, 2, 3)]
    data = pl.concat(repeats).drop("participant", "visit", "difficulty").rename({"model": "Model"})
    data.write_csv(tmp_path / "in.csv")
    options = {"metrics": ["AUC"], "case_col": "Row"}
    for command, function, by in (
        ("intervals", te.confidence_intervals, ["Model"]),
        ("compare", te.compare_models, []),
    ):
        found = table(command, tmp_path / "in.csv", *SCORED, "--metrics", "auc", *(["--by", *by] if by else []))
        assert_same(found, function(data, "diagnosis", "probability", by=by, **options))


def test_difficulty_does_not_merge_the_values_of_other_columns(run, tmp_path):
    (tmp_path / "in.csv").write_text("code,x,y\n1.1,0,a\n1.10,1,a\n2,2.5,b\n3,10,b\n4,11,b\n")
    options = ["--target-col", "y", "--feature-cols", "x", "--method", "kdn", "--k", "2"]
    lines = run("difficulty", tmp_path / "in.csv", *options)[1].splitlines()
    assert [line.split(",")[0] for line in lines] == ["code", "1.1", "1.10", "2", "3", "4"]


def test_groups_are_as_written_but_one_and_one_point_zero_are_one(table, saved):
    options = ["--target-col", "y", "--prediction-cols", "p", "--by", "dose", "--metrics", "mae"]
    for doses, groups in (("5% 5% 7%", [("5%", 2), ("7%", 1)]), ("1 1.0 2.5", [(1, 2), (2.5, 1)])):
        path = saved("dose,y,p\n" + "".join(f"{dose},0.5,1\n" for dose in doses.split()))
        assert table("evaluate", path, *options)["dose", "N"].rows() == groups


@pytest.mark.parametrize("stream", ["--stream", "--no-stream"])
@pytest.mark.parametrize("models", ["--prediction-cols", "--model-cols"])
@pytest.mark.parametrize(("last", "flags"), [("401.9", []), ("V58", ["--as-written", "y,h"])])
def test_classes_that_are_one_number_stay_apart(table, saved, last, flags, models, stream):
    path = saved(f"y,h\n250.1,250.10\n250.10,250.10\n250.10,250.10\n{last},{last}\n")
    options = ["--target-col", "y", models, "h", "--type", "multinomial", "--metrics", "overall_accuracy", stream]
    assert table("evaluate", path, *options, *flags)["Overall Accuracy"].item() == 0.75


def test_percentages_are_measurements(table, saved):
    found = table("evaluate", saved("y,p\n10%,12%\n22%,18%\n"), "--target-col", "y", "--prediction-cols", "p")
    assert found["MAE"].item() == pytest.approx(0.03)


@pytest.mark.parametrize(
    ("content", "advice"),
    [
        ("y,p\n1,0.5\n0,\n", "pass --missing drop to"),
        ("y,p\n1,2\n2,3\n3,3\n", "Pass --type multinomial if they are classes, or --type gaussian"),
        ("y,p\ncat,0.5\nbig dog,0.2\n", "Pass --positive 'big dog' or --positive cat;"),
        ("y;p\n1;1.234\n", "Pass --decimal . or --decimal ,"),
        ("y,p\n1,0.5\n0,0.25\n1,type=x\n", "'type=x' in column 'p' on line 4"),
    ],
)
def test_advice_names_options(run, saved, content, advice):
    assert advice in run("evaluate", saved(content), "--target-col", "y", "--prediction-cols", "p")[2]


def test_an_error_keeps_its_arguments_between_processes():
    error = te.InputError("Pass " + choice("missing", "drop") + " or " + option("prediction_cols", {"a": "b"}) + ".")
    copy = pickle.loads(pickle.dumps(error))
    assert str(copy) == """Pass missing="drop" or prediction_cols={'a': 'b'}."""
    assert in_command_terms(message_of(copy)) == "Pass --missing drop or --prediction-cols a=b."
    copy = pickle.loads(pickle.dumps(ColumnNotFoundError("x", "id_col", ["y"])))
    assert in_command_terms(message_of(copy)).startswith("--id-col x is not a column")


def test_version(run):
    assert run("--version") == (0, f"tidyeval {te.__version__}\n", "")
    assert te.__version__.split(".")[0].isdigit()


def test_marks_in_a_column_for_each_model_need_no_target(run, saved):
    status, out, _ = run(
        "evaluate", saved("a,b\n1,0\n1,1\n0,0\n1,0\n"), "--model-cols", "a", "b", "--type", "correctness"
    )
    assert (status, out.splitlines()) == (0, ["Model,N,Accuracy", "a,4,0.75", "b,4,0.25"])


def test_a_report_of_subgroups(run, saved, tmp_path):
    content = "sex,mark\n" + "f,1\nf,1\nf,0\nm,1\nm,0\nm,0\n" * 5
    options = ["--target-col", "mark", "--type", "correctness", "--group-col", "sex", "-o", tmp_path / "page.html"]
    assert run("report", saved(content), *options)[0] == 0
    assert "sex m minus sex f" in (tmp_path / "page.html").read_text("utf-8")
