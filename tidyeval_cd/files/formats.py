"""Telling a file's format from its first bytes, and handing it to the reader of that format."""

import csv
import lzma
import os
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager

import polars as pl
from pyarrow import ArrowException

from tidyeval_cd.errors import InputError, option
from tidyeval_cd.files.columnar import read_arrow_stream, scan_arrow, scan_parquet
from tidyeval_cd.files.delimited import read_delimited
from tidyeval_cd.files.input_file import InputFile, as_utf8
from tidyeval_cd.files.json_rows import is_json, read_json_rows
from tidyeval_cd.files.layout import find_layout
from tidyeval_cd.files.request import Request

_LABELLED = {
    "sav": rb"\$FL[23]",
    "dta": rb"<stata_dta>|[\x66-\x73][\x01\x02]\x01",
    "xport": rb"HEADER RECORD\*{7}LIB",
    "sas7bdat": rb"\x00{12}\xc2\xea\x81\x60",
}
_OTHER_FORMATS = {
    "R data": rb"(RD[XAB][23]\n)?(X\n\x00|A\n[23]\n|B\n[\x02\x03])",
    "ARFF": rb"(?i)(\s|%.*\n)*@relation\s",
    "a pickle": rb"\x80[\x02-\x05]",
    "a NumPy array": rb"\x93NUMPY",
    "HDF5": rb"\x89HDF",
    "MATLAB data": rb"MATLAB \d",
    "an SQLite database": rb"SQLite format",
    "PDF": rb"%PDF-",
    "HTML or XML": rb"(?i)\s*<(!doctype|html|table|\?xml)",
    "compressed with Zstandard": rb"\x28\xb5\x2f\xfd",
    "a zip archive": rb"PK\x03\x04",
}


def open_table(source: InputFile, request: Request, *, lazy: bool) -> pl.LazyFrame:
    """The columns that were asked for. Call it, and collect the result, inside `explaining`."""
    head = source.content[: 1 << 16]
    content = source.path or bytes(source.content)
    is_zipped_book = head.startswith(b"PK\x03\x04") and re.search(rb"xl/|\[Content_Types|opendocument\.spread", head)
    if is_zipped_book or head.startswith(b"\xd0\xcf\x11\xe0"):
        from tidyeval_cd.files.workbook import sheet_layout

        return read_delimited(sheet_layout(source, request), request, lazy=False)
    if other := next((name for name, start in _OTHER_FORMATS.items() if re.match(start, head)), None):
        raise InputError(f"{source.name} is {other}, which cannot be read. Save its table as CSV or Parquet.")
    if request.sheet is not None:
        raise InputError(option("sheet", request.sheet) + f" was given, but {source.name} is not a workbook.")
    if head.startswith(b"PAR1\x15") or source.name.lower().endswith(".parquet"):
        table = scan_parquet(content)
    elif head.startswith(b"ARROW1\x00"):
        table = scan_arrow(content)
    elif head.startswith(b"\xff\xff\xff\xff"):
        table = read_arrow_stream(content)
    elif format := next((name for name, start in _LABELLED.items() if re.match(start, head)), None):
        from tidyeval_cd.files.labelled import read_labelled

        table = read_labelled(source, format).lazy()
    elif is_json(source := as_utf8(source, request.encoding)):
        table = read_json_rows(source).lazy()
    elif re.match(rb"[^\r\n]*\x00", source.content[:1024]):
        raise InputError(
            f"{source.name} is not a table in a known format. If it is UTF-16 text without a byte-order mark, pass "
            + option("encoding", "utf-16-le")
            + "."
        )
    else:
        return read_delimited(find_layout(source, request), request, lazy=lazy)
    positions = request.positions(table.collect_schema().names(), source.name)
    return table.select(pl.nth(position).alias(name) for name, position in positions.items())


@contextmanager
def explaining(source: object) -> Iterator[None]:
    """Turn the errors of the system and the parsers into ours."""
    name = os.fspath(source) if isinstance(source, str | os.PathLike) else "The input"
    usual_limit = csv.field_size_limit(2**31 - 1)
    try:
        yield
    except UnicodeError as error:
        raise InputError(
            f"{name} cannot be decoded: {error}. Name its encoding with " + option("encoding=") + "."
        ) from error
    except (
        OSError,
        EOFError,
        zlib.error,
        lzma.LZMAError,
        csv.Error,
        ArrowException,
        pl.exceptions.PolarsError,
    ) as error:
        cause = getattr(error, "strerror", None) or str(error).partition("\n")[0]
        raise InputError(f"{name} cannot be read: {cause.rstrip('.')}.") from error
    finally:
        csv.field_size_limit(usual_limit)
