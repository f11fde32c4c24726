import io
import subprocess
import sys

import polars as pl
import pytest
from xlsxwriter import Workbook

import tidyeval_cd as te
from tidyeval_cd.files.read import scan_table

TABLE = pl.DataFrame({"ID": ["007", "7"], "Label": ["None", "yes"], "P": [0.1234567890123456, 1e-20]})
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
    assert scan_table(path, columns=["p", "id"]).collect().equals(TABLE.select(p="P", id="ID"))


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


def test_a_pipe_through_polars_loads_neither_pandas_nor_pyarrow(tmp_path):
    script = """
import sys
from tidyeval_cd.files.read import read_table
from tidyeval_cd.files.write import print_table, write_table
write_table(read_table(sys.stdin.buffer, library="polars"), sys.argv[1])
print_table(read_table(sys.argv[1], library="polars"), "csv")
assert not {"pandas", "pyarrow"} & set(sys.modules)
"""
    command = [sys.executable, "-c", script, tmp_path / "out.xlsx"]
    done = subprocess.run(command, input="a;b\né;0,5\n".encode(), capture_output=True, check=True)
    assert done.stdout.decode() == "a,b\né,0.5\n"
