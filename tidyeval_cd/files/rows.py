"""The rows of delimited text, split by pyarrow into batches of text columns."""

import threading
import weakref
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
from pyarrow import csv

from tidyeval_cd.errors import InputError
from tidyeval_cd.files.input_file import InputFile
from tidyeval_cd.files.layout import TableLayout, records
from tidyeval_cd.files.non_cases import could_be_filler, fillers, is_filler
from tidyeval_cd.files.quotes import refuse_stray_quote

BATCH_BYTES = 1 << 23  # No row can be longer.


def text_batches(layout: TableLayout, positions: Sequence[int]) -> Iterator[pl.DataFrame]:
    """The columns at `positions`, named by them, without fillers. An empty cell is null."""
    name, content = layout.source.name, layout.source.content
    if layout.start == len(content):
        return
    refusals: list[InputError] = []
    has_quotes, has_spaces = (content.find(byte, layout.start) >= 0 for byte in (b'"', b" "))
    # A stray quote shows as a cell of several lines, unless it is on the last line.
    is_suspect = content[content.rfind(b"\n", layout.start - 1) + 1 :].count(b'"') % 2 == 1
    try:
        for batch in _parsed(layout, refusals, has_quotes):
            is_suspect = is_suspect or (has_quotes and any(map(_has_line_end, batch.columns)))
            text = pl.DataFrame(batch.select(positions))
            is_number = not layout.header[positions[0]][:1].isdigit() and _all_start_with_digits(batch[positions[0]])
            if not is_number and could_be_filler(layout, text.to_series()).any():
                text = text.filter(~fillers(layout, pl.DataFrame(batch)))
            yield text.select(pl.all().str.strip_chars()) if has_spaces else text
    except pa.ArrowInvalid as error:
        refuse_stray_quote(layout)
        if "UTF8" in str(error):
            raise UnicodeError("it is not all in one encoding") from None
        cause = f"a row is longer than {BATCH_BYTES >> 20} MiB" if "straddl" in str(error) else error
        raise (refusals[0] if refusals else InputError(f"{name} cannot be read: {cause}.")) from None
    if is_suspect:
        refuse_stray_quote(layout)


def _parsed(layout: TableLayout, refusals: list[InputError], has_quotes: bool) -> Iterator[pa.RecordBatch]:
    fields = dict.fromkeys(map(str, range(len(layout.header))), pa.string())
    given_back = threading.Semaphore(0)

    def lent(thing: Any) -> Any:
        weakref.finalize(thing, given_back.release)
        return thing

    try:
        yield from csv.open_csv(
            pa.BufferReader(lent(memoryview(layout.source.content)[layout.start :])),
            csv.ReadOptions(column_names=list(fields), block_size=BATCH_BYTES, use_threads=False),
            csv.ParseOptions(
                delimiter=layout.separator,
                newlines_in_values=has_quotes,
                invalid_row_handler=lent(partial(_skip_or_refuse, layout, refusals)),
            ),
            csv.ConvertOptions(column_types=fields, null_values=[""], strings_can_be_null=True),
        )
    finally:
        # A thread of pyarrow's may be the last to hold these two. If Python exits before it lets go, it aborts.
        for _ in range(2):
            given_back.acquire(timeout=1)


def _all_start_with_digits(column: Any) -> bool:
    if column.null_count or not len(column):
        return False
    _, offsets, text = column.buffers()
    firsts = np.frombuffer(text, np.uint8).take(np.frombuffer(offsets, np.int32, len(column), 4 * column.offset))
    return bool(ord("0") <= firsts.min() and firsts.max() <= ord("9"))


def _has_line_end(column: Any) -> bool:
    text = bytes(column.buffers()[2] or b"")
    return b"\n" in text or b"\r" in text


def _skip_or_refuse(layout: TableLayout, refusals: list[InputError], row: Any) -> str:
    """Tell pyarrow what to do with a row of another width. It cannot pass an error on."""
    cells = next((each.cells for each in records(InputFile("", row.text.encode()), layout.separator)), [])
    try:
        if is_filler(layout, cells):
            return "skip"
        line = next((each.line for each in layout.rows() if each.cells == cells), layout.header_line + row.number)
        raise InputError(
            f"{layout.source.name} is ragged: line {line:,} has {len(cells):,} field{'s' * (len(cells) != 1)} where "
            f"{len(layout.header):,} are expected, with the header on line {layout.header_line:,} and the separator "
            f"{layout.separator!r}. The line starts {row.text[:60]!r}."
        )
    except InputError as refusal:
        refusals.append(refusal)
        return "error"
