"""Errors that count their rows or IDs over the whole lazy frame. Each costs one more pass."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from tidyeval_cd.arrays.compiled import Array
from tidyeval_cd.errors import TidyEvalError
from tidyeval_cd.frames.column import describe_positions
from tidyeval_cd.inputs.participants import CONSTANT, VariesWithinIdError
from tidyeval_cd.inputs.study import Study
from tidyeval_cd.labels import sort_labels
from tidyeval_cd.lazy.batch import Batch, join_batches
from tidyeval_cd.lazy.engine import Pieces
from tidyeval_cd.lazy.reading import Reader, changed_between_passes

_SHOWN = 5


def read_witnesses(reader: Reader, batches: Pieces, positions: Callable[[Array], Array]) -> Study:
    """The study of the witnesses, or the error that all the rows would give."""
    if isinstance(study := _study_or_rows_at_fault(reader), Study):
        return study

    def count(batch: Batch) -> tuple[int, Batch]:
        if isinstance(rows := _study_or_rows_at_fault(reader, batch), Study):
            raise changed_between_passes()
        own = rows[rows >= len(reader.witnesses)] - len(reader.witnesses)
        return own.size, batch.take(own[:_SHOWN])

    def merge(first: tuple[int, Batch], second: tuple[int, Batch]) -> tuple[int, Batch]:
        shown = join_batches([first[1], second[1]]).in_order()
        return first[0] + second[0], shown.take(np.arange(min(len(shown), _SHOWN)))

    total, shown = batches.fold(count, merge)
    witnesses = join_batches([reader.witnesses, shown]).in_order()
    description = describe_positions(positions(shown.places).tolist(), total)
    replace(reader, witnesses=witnesses).read_together(describe=lambda rows: description)
    raise changed_between_passes()


def _study_or_rows_at_fault(reader: Reader, batch: Batch | None = None) -> Study | Array:
    """An error that names no rows is raised as it is."""
    described: list[Array] = []

    def note(rows: Array) -> str:
        described.append(rows)
        return ""

    try:
        return reader.read_together(batch, note)
    except TidyEvalError:
        if not described:
            raise
        return described[-1]


def count_varying(pieces: Pieces, read: Callable[[Any], Any]) -> Exception:
    """The error for a value that varies within IDs, from pieces that share no ID."""

    def find(piece: Any) -> VariesWithinIdError | None:
        try:
            read(piece)
        except VariesWithinIdError as error:
            return error.with_traceback(None)
        return None

    def merge(first: VariesWithinIdError, second: VariesWithinIdError) -> VariesWithinIdError:
        if first.argument != second.argument:
            return min(first, second, key=lambda error: list(CONSTANT).index(error.argument))
        ids = sort_labels(first.ids + second.ids)[:_SHOWN]
        name, argument, id_name = first.args[:3]
        return VariesWithinIdError(name, argument, id_name, ids, first.n_ids + second.n_ids)

    return pieces.fold(find, merge) or changed_between_passes()
