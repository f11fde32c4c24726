"""Delimited text as a typed table. The first rows propose each type, and every value has to bear it out."""

from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, islice
from tempfile import TemporaryFile, gettempdir

import polars as pl
from pyarrow import ipc

from tidyeval_cd.errors import InputError
from tidyeval_cd.files.layout import TableLayout
from tidyeval_cd.files.non_cases import is_filler, refuse_summary
from tidyeval_cd.files.quotes import without_spaces_before_quotes
from tidyeval_cd.files.request import Request
from tidyeval_cd.files.rows import text_batches
from tidyeval_cd.files.values import SHEET_ERRORS, Reading, UnreadableValueError, choose_reading, decimal_marks

_ENOUGH_UNFIT = 20


def read_delimited(layout: TableLayout, request: Request, *, lazy: bool) -> pl.LazyFrame:
    """Read the table into memory, or if `lazy` into a temporary file."""
    positions = request.positions(layout.names, layout.source.name)
    layout = without_spaces_before_quotes(layout)
    refuse_summary(layout)
    sample = [cells for cells in layout.sample if not is_filler(layout, cells)]
    marks = (request.decimal, "") if request.decimal else decimal_marks([*chain(*sample)], layout.separator)
    codes = {positions.get(name) for name in [*request.id_columns, *request.as_written]}
    missing = ("", *request.missing_values, *SHEET_ERRORS)

    def choose(at: int, unfit: list[str]) -> Reading:
        try:
            return choose_reading(Reading(missing, at in codes), [cells[at] for cells in sample], unfit, *marks)
        except UnreadableValueError as error:
            value, problem = error.args
            place = f"in column {layout.names[at]!r} on line {next(layout.lines_with(value, at), 0):,}"
            raise InputError(f"{layout.source.name} has {value!r} {place}, " + problem) from None

    readings = {at: choose(at, []) for at in positions.values()}
    evidence: dict[int, list[str]] = defaultdict(list)
    while True:
        unfit: dict[int, list[str]] = defaultdict(list)
        empty = pl.DataFrame(schema={str(at): reading.dtype for at, reading in readings.items()})
        batches = _typed_batches(layout, readings, unfit)
        table = _on_disk(empty, batches) if lazy else pl.concat([empty, *batches]).lazy()
        if not any(unfit.values()):
            break
        for at in filter(unfit.get, unfit):
            evidence[at] += unfit[at]
            readings[at] = choose(at, evidence[at])

    for name in request.id_columns:
        if readings[positions[name]].dtype is pl.String:
            _refuse_twin_ids(table.select(id=str(positions[name])), f"Column {name!r} of {layout.source.name}")
    if unnamed := [str(at) for name, at in positions.items() if not layout.header[at] and name not in request.wanted]:
        is_empty = table.select(pl.col(unnamed).is_null().all()).collect(engine="streaming").row(0, named=True)
        positions = {name: at for name, at in positions.items() if not is_empty.get(str(at))}
    # Columns go by number until here, as polars takes names such as "*" for patterns.
    return table.select(pl.col(str(at)).alias(name) for name, at in positions.items())


def _typed_batches(
    layout: TableLayout, readings: dict[int, Reading], unfit: dict[int, list[str]]
) -> Iterator[pl.DataFrame]:
    """Convert each batch, and add the cells that don't fit their reading to `unfit`."""
    for text in _one_ahead(text_batches(layout, list(readings))):
        columns = [reading.plain(cells) for reading, cells in zip(readings.values(), text, strict=True)]
        for (at, reading), cells, values in zip(readings.items(), text, columns, strict=True):
            if values.null_count() > cells.null_count() and len(unfit[at]) < _ENOUGH_UNFIT:
                rows = (values.is_null() & cells.is_not_null()).arg_true()
                left = cells.gather(rows)
                try:
                    parsed = {cell: reading.parse(cell) for cell in left.unique()}
                    values.scatter(rows, left.replace_strict(parsed, return_dtype=reading.dtype))
                except ValueError:
                    unfit[at] += islice(reading.unfit(left), _ENOUGH_UNFIT)
        yield pl.DataFrame(columns)


def _one_ahead(batches: Iterator[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """Split the next batch in a thread while this one is converted."""
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(next, batches, None)
        while (batch := coming.result()) is not None:
            coming = pool.submit(next, batches, None)
            yield batch


def _on_disk(empty: pl.DataFrame, batches: Iterator[pl.DataFrame]) -> pl.LazyFrame:
    """Keep the batches in a file without a name, so that a query's passes need not parse the text again."""
    try:
        with TemporaryFile() as file:
            with ipc.new_file(file, empty.to_arrow().schema, options=ipc.IpcWriteOptions(compression="lz4")) as writer:
                for batch in batches:
                    writer.write_table(batch.to_arrow())
            file.seek(0)
            return pl.scan_ipc(file)  # polars keeps its own handle.
    except OSError as error:
        raise OSError(f"its copy does not fit in {gettempdir()}. Set TMPDIR to a folder with more room") from error


def _refuse_twin_ids(ids: pl.LazyFrame, column: str) -> None:
    stems = ids.filter(pl.col("id").str.contains(r"^[0-9]+\.0$")).select(pl.col("id").str.strip_suffix(".0"))
    if (found := stems.unique().collect(engine="streaming")).height:
        for twin in ids.join(found.lazy(), on="id", how="semi").head(1).collect(engine="streaming")["id"]:
            raise InputError(f"{column} has the IDs {twin!r} and '{twin}.0'. Spell them the same if they are one.")
