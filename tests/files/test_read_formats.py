import bz2
import gzip
import io
import json
import lzma
import pickle
import subprocess
import sys
import zipfile
from functools import partial
from pathlib import Path

import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyreadstat
import pytest
from xlsxwriter import Workbook

import tidyeval_cd as te

TABLE = pl.DataFrame({"ID": ["007", "7"], "Label": ["None", "yes"], "P": [0.1234567890123456, 1e-20]})
SAMPLES = Path(__file__).parent / "samples"
FORMATS = ["write_parquet", "write_ipc", "write_ipc_stream", "write_ndjson", "write_json", "write_excel"]


def workbook(**sheets):
    file = io.BytesIO()
    with Workbook(file) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for at, row in enumerate(rows):
                sheet.write_row(at, 0, row)
    return io.BytesIO(file.getvalue())


@pytest.mark.parametrize("writer", FORMATS)
def test_formats_are_known_by_content(tmp_path, writer):
    path = tmp_path / "data [1].bin"
    getattr(TABLE, writer)(buffer := io.BytesIO())
    path.write_bytes(buffer.getvalue())
    assert te.read_table(path, library="polars").equals(TABLE)
    assert te.read_table(io.BytesIO(buffer.getvalue()), library="polars").equals(TABLE)
    assert te.scan_table(path, columns=["p", "id"]).collect().equals(TABLE.select(p="P", id="ID"))


@pytest.mark.parametrize("writer", FORMATS)
def test_a_cut_off_file_is_refused(writer):
    getattr(TABLE, writer)(buffer := io.BytesIO())
    with pytest.raises(te.InputError, match=r"be read"):
        te.read_table(io.BytesIO(buffer.getvalue()[: -130 if "ipc" in writer else -30]))


def test_json_lines_are_typed_by_all_rows():
    content = '{"id":7,"p":1}\n' * 500 + '\n{"id":"007","p":0.5}\n'
    table = te.read_table(io.BytesIO(content.encode("utf-16")), library="polars")
    assert table[[0, -1]].rows() == [("7", 1.0), ("007", 0.5)]


def test_json_as_python_writes_it():
    table = te.read_table(io.BytesIO(b'{"id":123456789012345678901,"p":NaN}\n{"id":1,"p":0.5}'))
    assert table["id"].tolist() == ["123456789012345678901", "1"]
    assert table["p"].isna().tolist() == [True, False]


@pytest.mark.parametrize(("content", "line"), [(b'{"a":1}\n\n{"a":2,}', 3), (b'// note\n{"a":1}', 1)])
def test_faulty_json_is_named_by_its_line(content, line):
    with pytest.raises(te.InputError, match=f"on line {line},"):
        te.read_table(io.BytesIO(content))


def test_a_sheet_follows_the_rules_of_text():
    rows = [[], ["Pilot"], [], ["ID ", "N", "P"], ["007", 123456789012345, 1.234], [], [7, 2, "NA"]]
    table = te.read_table(workbook(Data=rows, Blank=[]), library="polars")
    assert table.to_dict(as_series=False) == {
        "ID": ["007", "7"],
        "N": [123456789012345, 2],
        "P": [1.234, None],
    }


def test_a_typo_in_a_sheet_is_named_by_its_row():
    with pytest.raises(te.InputError, match="'x' in column 'p' on line 6"):
        te.read_table(workbook(Data=[[], [], ["y", "p"], [1, 0.5], [0, 0.25], [1, "x"]]))


def test_several_sheets_need_a_choice():
    sheets = {"Train": [["y"], [1]], "Test": [["y"], [0]]}
    assert te.read_table(workbook(**sheets), sheet="test")["y"].tolist() == [0]
    with pytest.raises(te.InputError, match=r"'Train', 'Test'.*sheet="):
        te.read_table(workbook(**sheets))
    with pytest.raises(te.InputError, match="no sheet 'Other'"):
        te.read_table(workbook(**sheets), sheet="Other")


def test_pandas_keeps_long_ids_beside_missing_ones():
    table = te.read_table(io.BytesIO(b"id,ok\n9007199254740993,TRUE\nNA,NA\n"))
    assert table.dtypes.astype(str).tolist() == ["Int64", "boolean"]
    assert table["id"][0] == 9007199254740993


def test_sources_that_cannot_be_read(tmp_path):
    with pytest.raises(te.InputError, match=r"absent\.csv cannot be read"):
        te.read_table(tmp_path / "absent.csv")
    with pytest.raises(te.InputError, match="cannot be read"):
        te.read_table(tmp_path)
    with pytest.raises(te.InputTypeError, match="binary mode"):
        te.read_table(io.StringIO("a\n1\n"))


def test_a_pipe_through_polars_does_not_load_pandas(tmp_path):
    script = """
import sys
from tidyeval_cd.files.read import read_table
from tidyeval_cd.files.write import as_bytes, write_table
write_table(read_table(sys.stdin.buffer, library="polars"), sys.argv[1])
sys.stdout.buffer.write(as_bytes(read_table(sys.argv[1], library="polars"), "csv"))
assert "pandas" not in sys.modules
"""
    command = [sys.executable, "-c", script, tmp_path / "out.xlsx"]
    done = subprocess.run(command, input="a;b\né;0,5\n".encode(), capture_output=True, check=True)
    assert done.stdout.decode() == "a,b\né,0.5\n"


def test_sheets_that_were_pasted_together_lose_their_headers():
    part = [["y", "p"], *[["yes", 0.75], ["no", 0.25]] * 30]
    assert te.read_table(workbook(Data=part * 3), library="polars").rows() == [("yes", 0.75), ("no", 0.25)] * 90


def test_merged_cells_name_each_of_their_rows():
    with Workbook(file := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        sheet.merge_range("B2:D2", "Pilot")
        sheet.write_row("B3", ["model", "y", "p"])
        sheet.merge_range("B4:B5", "forest")
        sheet.merge_range("B6:B7", "boost")
        sheet.write_column("C4", [0, 1, 0, 1])
        sheet.write_column("D4", [0.25, 0.5, 0.75, 1])
    table = te.read_table(io.BytesIO(file.getvalue()), library="polars")
    assert table.rows() == [("forest", 0, 0.25), ("forest", 1, 0.5), ("boost", 0, 0.75), ("boost", 1, 1)]


@pytest.mark.parametrize("program", ["xlsxwriter", "openpyxl"])
def test_formulas_that_were_never_computed_are_refused_if_needed(program):
    rows = [["y", "p"], [1, "=A2/2"], [0, "=A3/2"]]
    file = workbook(Blank=[], Data=rows)
    if program == "openpyxl":
        openpyxl.load_workbook(file).save(file := io.BytesIO())
    with pytest.raises(te.InputError, match="formula in B2"):
        te.read_table(io.BytesIO(file.getvalue()))
    assert te.read_table(io.BytesIO(file.getvalue()), columns="y")["y"].tolist() == [1, 0]


def test_formulas_with_values_are_read():
    with Workbook(file := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        sheet.write_column("A1", ["y", 1, 0])
        sheet.write("B1", "p")
        sheet.write_formula("B2", "=A2/2", value=0.5)
        sheet.write_formula("B3", "=A3/2", value=0)
    assert te.read_table(io.BytesIO(file.getvalue()))["p"].tolist() == [0.5, 0]


@pytest.mark.parametrize("format", ["sav", "dta", "xport"])
def test_spss_stata_and_sas(tmp_path, format):
    data = pd.DataFrame(
        {"ID": [1.0, 2, 3], "Y": [0, 1, None], "Pain": [1, 2, 5], "P": [0.25, 0.5, 1], "S": ["a", "", "b"]}
    )
    labels = {"Y": {0: "well", 1: "ill"}, "Pain": {1: "least", 5: "worst"}}
    # SAS keeps its labels in a file of their own.
    options = {} if format == "xport" else {"variable_value_labels": labels}
    getattr(pyreadstat, f"write_{format}")(data, str(path := tmp_path / "data"), **options)
    table = te.read_table(path, library="polars")
    assert table.to_dict(as_series=False) == {
        "ID": [1, 2, 3],
        "Y": ["well", "ill", None] if options else [0, 1, None],
        "Pain": [1, 2, 5],
        "P": [0.25, 0.5, 1],
        "S": ["a", None, "b"],
    }
    assert table["ID"].dtype == pl.Int64
    with pytest.raises(te.InputError, match="cannot be read"):
        te.read_table(io.BytesIO(path.read_bytes()[:150]))


@pytest.mark.parametrize("version", [114, 118])
def test_stata_from_pandas(version):
    data = pd.DataFrame(
        {"y": pd.Categorical(["no", "yes"]), "p": pd.array([0.3, 0.7], "float32"), "none": float("nan")}
    )
    data.to_stata(file := io.BytesIO(), version=version, write_index=False)
    table = te.read_table(io.BytesIO(file.getvalue()), library="polars")
    assert (table["y"].to_list(), table["p"].dtype, table["none"].null_count()) == (["no", "yes"], pl.Float32, 2)


def test_a_value_that_spss_declares_missing(tmp_path):
    pyreadstat.write_sav(pd.DataFrame({"age": [30, 99]}), str(path := tmp_path / "a.sav"), missing_ranges={"age": [99]})
    assert te.read_table(path, library="polars")["age"].to_list() == [30, None]


def zipped():
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("a.csv", "y,p\n1,0.5\n")
    return file.getvalue()


OTHER_FORMATS = {
    "ARFF": b"% Weka\n\n@RELATION r\n@attribute y {a,b}\n@data\na\n",
    "R data": gzip.compress(b"X\n\x00\x00\x00\x03\x00\x04\x03\x01"),
    "a pickle": pickle.dumps([1]),
    "a zip archive": zipped(),
    "HTML or XML": b"<!DOCTYPE html>\n<p>Sign in, please</p>\n",
}


@pytest.mark.parametrize("name", OTHER_FORMATS)
def test_other_formats_are_refused_by_name(name):
    with pytest.raises(te.InputError, match=f"is {name}, .* CSV or Parquet"):
        te.read_table(io.BytesIO(OTHER_FORMATS[name]))


@pytest.mark.parametrize("module", [gzip, bz2, lzma])
def test_a_cut_off_archive_is_refused(module):
    with pytest.raises(te.InputError, match="cannot be read"):
        te.read_table(io.BytesIO(module.compress(b"y,p\n1,0.5\n" * 99)[:-10]))


@pytest.mark.parametrize("dtype", [pl.List(pl.Float32), pl.Array(pl.Float64, 2)])
def test_vectors_in_parquet_stay_as_they_are(tmp_path, dtype):
    table = pl.DataFrame({"y": [0, 1], "logits": pl.Series([[-2.5, 40], None], dtype=dtype)})
    table.write_parquet(path := tmp_path / "a.parquet")
    for found in (te.read_table(path, library="polars"), te.scan_table(path, columns=["y", "logits"]).collect()):
        assert (found.rows(), found.schema) == (table.rows(), table.schema)
    assert te.read_table(path)["logits"][0].tolist() == [-2.5, 40]


def test_vectors_in_json_lines_stay_as_they_are():
    vectors = [[0, 1]] * 200 + [[1, 0.1234567890123456], None, [float("-inf"), 1e-300]]
    content = "\r\n".join(json.dumps({"y": 1, "logits": vector}) for vector in vectors)
    found = te.read_table(io.BytesIO(content.encode()), library="polars")["logits"]
    assert (found.to_list(), found.dtype) == (vectors, pl.List(pl.Float64))


def test_json_by_columns_is_refused_with_the_fix():
    with pytest.raises(te.InputError, match="orient='records'"):
        te.read_table(io.BytesIO(pd.DataFrame({"y": [0, 1]}).to_json().encode()))


def write_stream(frame, file):
    table = pa.table(frame)
    with pa.ipc.new_stream(file, table.schema) as writer:
        writer.write_table(table, 2)


@pytest.mark.parametrize(
    "write", [partial(pd.DataFrame.to_parquet, row_group_size=2), pd.DataFrame.to_feather, write_stream]
)
def test_ordered_categories_keep_their_order(tmp_path, write):
    order = ["none", "mild", "moderate", "bad"]
    grades = pd.Categorical(["bad", "mild", None, "moderate", "bad"], order, ordered=True)
    data = pd.DataFrame({"n": range(5), "^grade$": grades, "site": pd.Categorical(list("bab") + [None] * 2)})
    with (path := tmp_path / "data").open("wb") as file:
        write(data, file)
    assert te.read_table(path)["^grade$"].equals(data["^grade$"])
    assert te.read_table(io.BytesIO(path.read_bytes()), library="pyarrow")["^grade$"].type.ordered
    assert te.scan_table(path).collect().dtypes == [pl.Int64, pl.Enum(order), pl.Categorical]


@pytest.mark.parametrize("suffix", ["xls", "ods", "sas7bdat"])
def test_files_from_other_programs(suffix):
    content = (SAMPLES / f"scores.{suffix}").read_bytes()
    table = te.read_table(io.BytesIO(content), library="polars")
    expected = {
        "ID": ["007", "7", "8"],
        "Site": ["Tromsø", None, "Oslo"],
        "Y": [1, 0, None],
        "P": [0.25, 0.123456789, 1],
    }
    assert table.equals(pl.DataFrame(expected, strict=False))
    assert table.dtypes == [pl.String, pl.String, pl.Int64, pl.Float64]
    with pytest.raises(te.InputError, match="be read"):
        te.read_table(io.BytesIO(content[: len(content) // 2]))
