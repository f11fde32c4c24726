"""Reading the command's FILE."""

import io
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import polars as pl

from tidyeval_cd.errors import InputError
from tidyeval_cd.files.read import read_table, scan_table

# Files from these sizes up are streamed, by the commands that can.
_LARGE_ROWS, _LARGE_BYTES = 50_000_000, 2**30


def read_input(file: str, options: dict[str, Any], is_label: Callable[[str], bool], *, stream: bool) -> Any:
    """The table in `file`, as a polars frame or, if `stream`, a lazy one. `is_label` tells names from numbers."""
    piped = _piped(file)

    def read(ids: list[str]) -> Any:
        source = file if piped is None else io.BytesIO(piped)
        reading: dict[str, Any] = options | {"id_columns": [*options["id_columns"], *ids]}
        return scan_table(source, **reading) if stream else read_table(source, library="polars", **reading)

    data = read([])
    decimals = [name for name, dtype in data.collect_schema().items() if is_label(name) and dtype.is_float()]
    if not decimals:
        return data
    # Versions 1.1 and 1.10 are one number but two groups. Such a column stays as it was written.
    count = pl.selectors.by_name(decimals).n_unique()
    as_numbers, as_written = (
        table.lazy().select(count).collect(engine="streaming") for table in (data, read(decimals))
    )
    merged = [name for name in decimals if as_numbers[name][0] < as_written[name][0]]
    return read(merged) if merged else data


def is_large(file: str) -> bool:
    path = Path(file)
    size = path.stat().st_size if path.is_file() else 0
    # Parquet can pack a great many rows into few bytes, and says how many without being read.
    if 2**20 < size < _LARGE_BYTES and path.suffix.lower() == ".parquet":
        return scan_table(path).select(pl.len()).collect().item() >= _LARGE_ROWS
    return size >= _LARGE_BYTES


def _piped(file: str) -> bytes | None:
    """The content of a pipe, which can be read only once."""
    if file != "-":
        return Path(file).read_bytes() if Path(file).is_fifo() else None
    if sys.stdin.isatty():
        raise InputError("FILE is -, but nothing is piped to standard input.")
    return sys.stdin.buffer.read()
