"""Parquet and Arrow files. polars reads them, but keeps the order of categories only in files of its own."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import polars as pl
import pyarrow as pa
from pyarrow import ipc


def scan_parquet(content: Path | bytes) -> pl.LazyFrame:
    table = pl.scan_parquet(content, glob=False)
    if not _categorical(table):
        return table
    from pyarrow.parquet import ParquetFile

    with _opened(content) as source:
        file = ParquetFile(source, pre_buffer=False)
        names = [name for name in _categorical(table) if _is_ordered(file.schema_arrow.field(name))]
        return _in_order(table, file.iter_batches(columns=names, use_threads=False)) if names else table


def scan_arrow(content: Path | bytes) -> pl.LazyFrame:
    table = pl.scan_ipc(content, glob=False)
    if not (names := _categorical(table)):
        return table
    with _opened(content) as source:
        positions = list(map(table.collect_schema().names().index, names))
        file = ipc.open_file(source, options=ipc.IpcReadOptions(included_fields=positions, use_threads=False))
        numbers = range(file.num_record_batches)
        has_gaps = any(column.null_count for number in numbers for column in file.get_batch(number).columns)
        # pandas codes a missing category as -1, which polars refuses to read from a file.
        if has_gaps and file.schema.pandas_metadata:
            table = pl.LazyFrame(ipc.open_file(source).read_all())
        return _in_order(table, map(file.get_batch, numbers))


def read_arrow_stream(content: Path | bytes) -> pl.LazyFrame:
    with _opened(content) as source:
        table = ipc.open_stream(source, options=ipc.IpcReadOptions(use_threads=False)).read_all()
    return _in_order(pl.LazyFrame(table), table.to_batches())


def _opened(content: Path | bytes) -> Any:
    return pa.BufferReader(content) if isinstance(content, bytes) else pa.OSFile(str(content))


def _categorical(table: pl.LazyFrame) -> list[str]:
    return [name for name, dtype in table.collect_schema().items() if dtype == pl.Categorical]


def _is_ordered(field: Any) -> bool:
    return pa.types.is_dictionary(field.type) and field.type.ordered


def _in_order(table: pl.LazyFrame, batches: Iterable[Any]) -> pl.LazyFrame:
    """The table with an Enum for each categorical column that is ordered in the batches."""
    orders: dict[str, dict[str, None]] = {}
    names = _categorical(table)
    for batch in batches:
        for field in (field for field in batch.schema if field.name in names and _is_ordered(field)):
            orders.setdefault(field.name, {}).update(dict.fromkeys(batch[field.name].dictionary.to_pylist()))
    position = table.collect_schema().names().index
    return table.with_columns(pl.nth(position(name)).cast(pl.Enum(list(order))) for name, order in orders.items())
