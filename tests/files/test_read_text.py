import gzip
import io
import random
import struct

import polars as pl
import pytest

import tidyeval_cd as te
from tidyeval_cd.files.read import scan_table

CLEAN = "ID,Site,Truth,P\n007,Århus,yes,0.25\n7,None,no,NA\n12,São Paulo,no,0.125\n"
EXPECTED = {
    "ID": ["007", "7", "12"],
    "Site": ["Århus", "None", "São Paulo"],
    "Truth": ["yes", "no", "no"],
    "P": [0.25, None, 0.125],
}
FILLER = 30_000  # rows, to get well past every sample


@pytest.fixture(params=["read", "scan"])
def read(request, tmp_path):
    """Saves the content and reads it into a dict, at once or lazily."""

    def read(content, **options):
        path = tmp_path / "data [1].csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        if request.param == "scan":
            return scan_table(path, **options).collect().to_dict(as_series=False)
        return te.read_table(path, library="polars", **options).to_dict(as_series=False)

    return read


VARIANTS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "bom": CLEAN.encode("utf-8-sig"),
    "bom and title": ("Pilot\n" + CLEAN).encode("utf-8-sig"),
    "bom and quotes": CLEAN.replace("ID", '"ID"').encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 big-endian": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "old mac": CLEAN.replace("\n", "\r"),
    "gzip": gzip.compress(CLEAN.encode()),
    "no last line end": CLEAN.rstrip(),
    "title": "Pilot study, spring\n\n" + CLEAN,
    "title with a quote": 'Scans at 5" depth\n' + CLEAN,
    "padded title": "Pilot,,,\nExported,2024-01-31,,\n,,,\n" + CLEAN,
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "empty lines": "\n" + CLEAN.replace("\n", "\n\n"),
    "empty rows": CLEAN.replace("\n7", "\n,,,\n  \n7") + ",,,\n",
    "spaces": CLEAN.replace(",", " , "),
    "spaces around quotes": CLEAN.replace(",no,", ', "no" ,'),
    "separator after each row": CLEAN.replace("\n", ",\n"),
    "separator after the header": CLEAN.replace("P\n", "P,\n"),
    "separator after the data": CLEAN.replace("\n", ",\n").replace("P,\n", "P\n"),
}


@pytest.mark.parametrize("columns", [None, list(EXPECTED)], ids=["all", "named"])
@pytest.mark.parametrize("content", VARIANTS.values(), ids=VARIANTS)
def test_ways_of_saving_give_the_same_table(read, content, columns):
    assert read(content, columns=columns) == EXPECTED


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1", "-2", "NA", ""], [1, -2, None, None]),
        (["007", "7"], ["007", "7"]),
        (["9007199254740993", "NA"], [9007199254740993, None]),
        (["123456789012345678901", "2"], ["123456789012345678901", "2"]),
        (["1", "2.5", "1e-3", "-Inf"], [1.0, 2.5, 0.001, float("-inf")]),
        (["0.5", "NaN", "n/a", "#DIV/0!", "\u22121"], [0.5, None, None, None, -1.0]),
        (["yes", "None", "null", "N/A", "NA"], ["yes", "None", "null", "N/A", None]),
        (["0", "1", "None"], ["0", "1", "None"]),
        (["TRUE", "false", "NA"], [True, False, None]),
        (["1.234", "2.500"], [1.234, 2.5]),
        (['"1,234.5"', '"2,000"'], [1234.5, 2000.0]),
        (['"1.234,5"', "2.000", '"3\u00a0000,5"'], [1234.5, 2000.0, 3000.5]),
        (['5" nail', '"a ""b"",\nc"'], ['5" nail', 'a "b",\nc']),
        (["°"], ["°"]),
    ],
)
def test_values(read, cells, expected):
    values = read("k,x\n" + "".join(f"a,{cell}\n" for cell in cells))["x"]
    assert values == expected
    assert list(map(type, values)) == list(map(type, expected))


@pytest.mark.parametrize(
    ("usual", "last", "expected"),
    [
        ("7", "007", ["7", "007"]),
        ("7", "7.5", [7.0, 7.5]),
        ("7", " 8 ", [7, 8]),
        ("", "word", [None, "word"]),
        ("true", "unsure", ["true", "unsure"]),
        ("a", "é", ["a", "é"]),
    ],
)
def test_the_last_row_has_a_say_in_the_type(read, usual, last, expected):
    values = read(("k,x\n" + f"abc,{usual}\n" * FILLER + f"abc,{last}\n").encode("cp1252"))["x"]
    assert [values[0], values[-1]] == expected


def test_floats_are_exact(read):
    generator = random.Random(0)
    floats = [struct.unpack("d", generator.randbytes(8))[0] for _ in range(500)]
    floats = [x for x in floats if x == x] + [generator.random() for _ in range(500)]
    text = "k;x\n" + "".join(f"a;{x!r}\n" for x in floats)
    assert read(text)["x"] == floats
    assert read(text.replace(".", ","))["x"] == floats


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("a,b\n1,2\n3\n4,5\n", "line 3 has 1 field "),
        ("a,b\n1,2\n3,4,\n5,6\n", "line 3 has 3 fields"),
        ("a,b\n1,2,3\n4\n5,6\n7,8\n", "line 2 has 3 fields"),
        ("a,b\nx,y,z\nu,v,w\n", "line 2 has 3 fields"),
        ("a\n0,5\n0,25\n", "line 2 has 2 fields"),
        ('a,b\n"x\ny",1\n\n2\n3,4\n', "line 5 has 1 field "),
        ("a,b\n" + "1,2\n" * FILLER + "1,2,3\n", "line 30,002 has 3 fields"),
        ('a,b\n1,"x\n2,y\n', "never closed, from line 2"),
        ("a,b\n0.5,1\n0.2S,1\n0.1,0\n", "'0.2S' in column 'a' on line 3"),
        ("a,b\n" + "0.5,1\n" * FILLER + "007,1\n", "'007' in column 'a' on line 30,002"),
        ("a,b\n" + "1,1\n0,1\n" * 10 + "o,1\n", "'o' in column 'a' on line 22"),
        ("a;b\n0,5;1\n0.5;1\n0,2;1\n", "'0.5' in column 'a' on line 3"),
        ("a;b\n999;1\n1.234;1\n", "'1.234' in column 'a' on line 3.*decimal="),
        ("a\tb\n1,234\t1\n", "'1,234' in column 'a' on line 2.*decimal="),
        ('a,b\n1.234,"1,2"\n', "'1.234' in column 'a' on line 2.*decimal="),
        ("b,a\nx,1\ny,2\nTotal,3\n\n", "totals, on line 4"),
        ("b,a\nx,1\ny,2\nTotal,3\n".encode("utf-16"), "totals, on line 4"),
        ("a,b\n1,2\n".encode("utf-16-le"), "encoding='utf-16-le'"),
        (("a,b\né,1\n" + "abc,1\n" * FILLER).encode() + b"\xe9,1\n", "not all in one encoding"),
        ("a,a\n1,2\n", "column"),
    ],
    ids=lambda value: ascii(value[:24]),
)
@pytest.mark.parametrize("columns", [None, "a"])
def test_refusals_name_the_cause(read, content, message, columns):
    with pytest.raises(te.InputError, match=message):
        read(content, columns=columns)


def test_a_file_without_a_header_is_refused(read):
    with pytest.raises(te.InputError, match="Add a header"):
        read("1,0.25\n0,0.5\n")


def test_the_decimal_mark_comes_from_the_option_or_other_columns(read):
    assert read("a;b\n1.234;1\n", decimal=",")["a"] == [1234]
    assert read("a;b\n1.234;1\n", decimal=".")["a"] == [1.234]
    assert read("a;b\n1,234;0,5\n", columns="a") == {"a": [1.234]}


def test_names_match_loosely_and_come_back_as_asked(read):
    content = "Other, true  CLASS ,P\nx,a,0.5\n"
    assert list(read(content, columns=["p", "True Class"]).items()) == [("p", [0.5]), ("True Class", ["a"])]
    assert list(read(content, columns="p", keep_others=True)) == ["Other", "true  CLASS", "p"]
    with pytest.raises(te.InputError, match="Did you mean 'Other'"):
        read(content, columns="Otter")


def test_an_exact_name_settles_a_loose_match(read):
    assert read("Ab,aB\n1,2\n", columns="aB") == {"aB": [2]}
    with pytest.raises(te.InputError, match="2 columns that 'ab' could mean"):
        read("Ab,aB\n1,2\n", columns="ab")


def test_names_find_the_header_under_a_title_of_the_same_shape(read):
    assert read("Study,Pilot\n\ny,p\n1,0.5\n", columns=["y", "p"]) == {"y": [1], "p": [0.5]}


def test_odd_headers(read):
    assert read(",y\n0,1\n1,0\n") == {"column_1": [0, 1], "y": [1, 0]}
    assert read("y,1,2\n1,0.25,0.75\n") == {"y": [1], "1": [0.25], "2": [0.75]}
    assert read("*,^a$,fits\n1,2,3\n") == {"*": [1], "^a$": [2], "fits": [3]}
    assert read("y\n1\n\n0\n") == {"y": [1, 0]}
    assert read("y,p\n") == {"y": [], "p": []}


def test_a_row_with_values_only_in_other_columns_stays(read):
    assert read("a,b\n1,x\n,y\n,\nNA,NA\n", columns="a") == {"a": [1, None, None]}


def test_options(read):
    assert read("id,n\n1.1,1\n1.10,2\n", id_columns=["ID", "n"]) == {"ID": ["1.1", "1.10"], "n": [1, 2]}
    assert read("a,b\nNA,-99\nEU,1\n", missing_values="-99") == {"a": ["NA", "EU"], "b": [None, 1]}
    assert read("a,b\nNA,1\n", missing_values=[]) == {"a": ["NA"], "b": [1]}
    assert read("a b\nид 1\n".encode("cp1251"), separator=" ", encoding="cp1251") == {"a": ["ид"], "b": [1]}


@pytest.mark.parametrize(
    "option", [{"separator": ";;"}, {"decimal": "x"}, {"encoding": "nope"}, {"sheet": "a"}, {"columns": [1]}]
)
def test_bad_options_are_named(read, option):
    with pytest.raises(te.TidyEvalError, match=next(iter(option))):
        read(CLEAN, **option)


def test_random_tables_survive_any_dialect():
    generator = random.Random(1)
    words = ["a", "b c", "x,y", "x;y", 'say "hi"', "two\nlines", "é", "None", None]
    for _ in range(25):
        rows = range(generator.randint(2, 30))
        table = pl.DataFrame(
            {
                "word": ["a", *(generator.choice(words) for _ in rows)],
                "count": [1, *(generator.randint(-(2**62), 2**62) for _ in rows)],
                "score": [0.5, *(generator.choice([generator.gauss(0, 1e3), None]) for _ in rows)],
            }
        )
        text = table.write_csv(
            separator=generator.choice(",;\t"),
            line_terminator=generator.choice(["\n", "\r\n"]),
            quote_style=generator.choice(["necessary", "always"]),
            decimal_comma=generator.random() < 0.5,
        )
        content = text.encode(generator.choice(["utf-8", "utf-16", "cp1252"]))
        assert te.read_table(io.BytesIO(content), library="polars").equals(table), text
