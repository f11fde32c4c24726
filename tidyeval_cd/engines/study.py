"""A call on a lazy frame, validated and ready for passes over its cases."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tidyeval_cd.arrays.compiled import Array
from tidyeval_cd.engines import sizes
from tidyeval_cd.engines.batch import PARTITION_BITS, Batch, fingerprints, join_batches
from tidyeval_cd.engines.engine import Engine, Merge, Pieces, scatter
from tidyeval_cd.engines.faults import count_varying, settle
from tidyeval_cd.engines.reading import Reader, find_columns
from tidyeval_cd.engines.survey import Survey, Surveyor, groups_in
from tidyeval_cd.errors import InputError
from tidyeval_cd.frames.source import library_named
from tidyeval_cd.inputs.participants import VariesWithinIdError
from tidyeval_cd.inputs.request import Request
from tidyeval_cd.inputs.roles import Roles
from tidyeval_cd.inputs.study import Study, part_keys
from tidyeval_cd.metrics.selection import Selection
from tidyeval_cd.table import Coded


@dataclass(frozen=True)
class LazyStudy:
    """`outline` has the keys, measures and classes of the whole frame; its cases are only examples."""

    outline: Study
    n_groups: int
    # The position in the lazy frame of each place.
    positions: Callable[[Array], Array]
    _pieces: Pieces
    _read: Callable[[Any], Study]

    def fold(self, summarise: Callable[[Study], Any], merge: Merge) -> Any:
        """Summarise the study of each batch, and merge the summaries."""
        read = self._read
        try:
            return self._pieces.fold(lambda piece: summarise(read(piece)), merge)
        except VariesWithinIdError:
            pass
        raise count_varying(self._pieces, read)

    def exchange(self, split: Callable[[Study], Any], n_buckets: int) -> Pieces:
        read = self._read
        return self._pieces.exchange(lambda piece: split(read(piece)), n_buckets)

    def for_result(self, column: Any) -> Any:
        """A column of a batch, in the library of the result."""
        return _converted(column, self.outline.library is library_named("pandas"))


def prepare_lazily(engine: Engine, request: Request) -> LazyStudy:
    """Validate a call in one pass over the frame."""
    # The arguments are read again for each batch.
    listed: dict[str, Any] = {name: list(each) for name, each in vars(request).items() if isinstance(each, Iterator)}
    request = replace(request, **listed)
    Selection.of(request.metrics)
    roles = find_columns(engine.names(), request)
    needed = list(dict.fromkeys(column.name for column in roles.needed()))
    names = list(dict.fromkeys([*needed, *(column.name for column in roles.by)]))
    batches = engine.batches(names, _batch_rows(roles))
    surveyor = Surveyor(roles, sizes.MAX_GROUPS)
    survey = batches.fold(surveyor.survey, surveyor.merge)
    if survey is None:
        raise InputError("The data has no rows.")
    positions = _positions(survey)
    reader = Reader(request, survey.witnesses.select(needed), survey.keys)
    study = settle(reader, batches, positions)
    example = study.parts[0]
    reader = replace(reader, n_witness_cases=len(example), classes=example.classes)
    groups, n_parts = groups_in(survey.keys), len(study.parts)
    keys = {
        name: Coded(key.codes, _converted(key.levels, engine.result_library == "pandas"))
        for name, key in groups.keys.items()
        if isinstance(key, Coded)
    }
    outline = replace(
        study,
        library=library_named(engine.result_library),
        keys=part_keys(replace(groups, keys={**keys}), roles, is_wide=request.model_cols is not None),
        rows_dropped=np.repeat(survey.dropped, n_parts),
    )
    pieces = batches
    read: Callable[[Any], Study] = reader.read
    if roles.identity is not None:
        n_rows = _batch_rows(roles, len(example.classes) if request.id_col is not None else 1)
        pieces, read = _with_whole_ids(batches, reader, roles.identity.name, survey.partition_sizes.total(), n_rows)
    return LazyStudy(outline, groups.n_groups * n_parts, positions, pieces, read)


def _batch_rows(roles: Roles, n_scores: int = 1) -> int:
    n_scores = max(n_scores, *(len(model.columns) for model in roles.models))
    width = len(roles.models) * max(len(roles.difficulties), 1) * (n_scores + 3)
    return max(sizes.BATCH_VALUES // width, 1)


def _positions(survey: Survey) -> Callable[[Array], Array]:
    counts = survey.partition_sizes
    starts = np.cumsum([0, *(counts[partition] for partition in range(max(counts)))])
    return lambda places: starts[places >> PARTITION_BITS] + (places & ((1 << PARTITION_BITS) - 1))


def _with_whole_ids(
    batches: Pieces, reader: Reader, name: Any, n_rows: int, batch_rows: int
) -> tuple[Pieces, Callable[[Any], Study]]:
    """Regroup the rows so that all those of an ID are read together."""
    n_buckets, limit = -(-n_rows // batch_rows), batch_rows * sizes.MAX_BATCHES_TOGETHER

    def split(batch: Batch) -> Iterator[tuple[int, Batch]]:
        for bucket, rows in scatter(fingerprints(batch.column(name)), n_buckets):
            yield bucket, batch.take(rows)

    def read(piece: tuple[int, Iterator[Batch]]) -> Study:
        parcels, size = [], 0
        for parcel in piece[1]:
            parcels.append(parcel)
            size += len(parcel)
            remedy = "Evaluate fewer groups at a time, or average each ID's rows with the engine first."
            sizes.check_size(size, limit, f"rows for a few of the IDs in {name!r}", remedy)
        return reader.read(join_batches(parcels))

    return batches.exchange(split, n_buckets), read


def _converted(column: Any, to_pandas: bool) -> Any:
    if not to_pandas or not hasattr(column, "to_pandas"):
        return column
    # As floats, long whole numbers would lose their last digits.
    return column.to_pandas(use_pyarrow_extension_array=column.has_nulls() and column.dtype.is_integer())
