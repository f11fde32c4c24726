"""A call on a lazy frame, validated and ready for passes over its cases."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from operator import or_
from typing import Any

import numpy as np

from tidyeval_cd.arrays.codes import lookup
from tidyeval_cd.arrays.compiled import Array
from tidyeval_cd.cases import Cases
from tidyeval_cd.design.design import Design
from tidyeval_cd.design.roles import Roles
from tidyeval_cd.errors import InputError
from tidyeval_cd.frames.user_frame import UserFrame, library_named
from tidyeval_cd.inputs.cutoffs import cutoffs_of_groups
from tidyeval_cd.inputs.participants import VariesWithinIdError
from tidyeval_cd.inputs.predictions_tables import is_predictions_table, recognise
from tidyeval_cd.inputs.purpose import Purpose
from tidyeval_cd.inputs.reading import in_groups
from tidyeval_cd.inputs.selection import Selection
from tidyeval_cd.inputs.study import Part, Study
from tidyeval_cd.lazy import sizes
from tidyeval_cd.lazy.batch import PARTITION_BITS, Batch, fingerprints, join_batches
from tidyeval_cd.lazy.checksum import checked
from tidyeval_cd.lazy.engine import Engine, Merge, Pieces, Split, Summarise, open_engine, scatter
from tidyeval_cd.lazy.faults import count_varying, read_witnesses
from tidyeval_cd.lazy.reading import Reader, changed_between_passes, cutoffs_in_batch, find_columns
from tidyeval_cd.lazy.riders import Ridden, Rider
from tidyeval_cd.lazy.sampling import sampling_rate
from tidyeval_cd.lazy.survey import Survey, Surveyor, groups_in
from tidyeval_cd.table import Coded
from tidyeval_cd.tallies.kinds import KINDS
from tidyeval_cd.tasks.choosing import completed


@dataclass(frozen=True)
class LazyStudy:
    """`outline` has the keys, measures and parts of the whole frame, but its cases are only examples.

    A pass sees all the parts as one, which is laid out as `joined` is.
    """

    outline: Study
    joined: Part
    # The position in the lazy frame of each place.
    positions: Callable[[Array], Array]
    batch_rows: int
    _pieces: Pieces
    _read: Callable[[Any], Part]
    # Some rows at random, unless rows have to be read together.
    _samples: list[Batch]
    _rider: Rider | None = None

    @property
    def n_batches(self) -> int:
        return -(-(self.outline.n_rows or 1) // self.batch_rows)

    @property
    def most_rows_together(self) -> int:
        return self.batch_rows * sizes.MAX_BATCHES_TOGETHER

    def fold(self, summarise: Callable[[Part], Any], merge: Merge) -> Any:
        """Summarise each batch that has cases, and merge the summaries."""
        try:
            found = self._parts().fold(summarise, merge)
        except VariesWithinIdError:
            found = count_varying(self._pieces, self._read)
        if found is None or isinstance(found, Exception):
            raise found or changed_between_passes()
        return found

    def exchange(self, split: Callable[[Part], Any], n_buckets: int) -> Pieces:
        return self._parts().exchange(split, n_buckets)

    def _parts(self) -> Pieces:
        parts = _Parts(self._pieces, self._read)
        return parts if self._rider is None else Ridden(parts, self._rider)

    def carrying(self, rider: Rider) -> "LazyStudy":
        """The study whose passes also give each batch that has cases to a rider."""
        return replace(self, _rider=rider)

    def sampled(self) -> tuple[Cases, float] | None:
        """Some cases at random and how many each stands for, if those can be had without a pass."""
        if not self._samples:
            return None
        rows = join_batches(self._samples).in_order()
        cases = self._read(rows).cases
        return (cases, (self.outline.n_rows or 1) / len(rows)) if len(cases) else None

    def mapped(self, change: Callable[[Cases], Cases]) -> "LazyStudy":
        """The study with each batch's cases changed."""
        read = self._read
        return replace(self, _read=lambda piece: replace(part := read(piece), cases=change(part.cases)))

    def regrouped(self, key: Callable[[Batch], Array], what: str, remedy: str) -> "LazyStudy":
        """The study in which all the rows with one key are read together."""
        n_buckets, limit, read_batch = self.n_batches, self.most_rows_together, self._read

        def split(batch: Batch) -> Iterator[tuple[int, Batch]]:
            for bucket, rows in scatter(key(batch).astype(np.uint64), n_buckets):
                yield bucket, batch.take(rows)

        def read(piece: tuple[int, Iterator[Batch]]) -> Part:
            return read_batch(join_batches(held_together(piece[1], len, limit, what, remedy)))

        return replace(self, _pieces=self._pieces.exchange(split, n_buckets), _read=read, _samples=[])

    def for_result(self, column: Any) -> Any:
        """A column of a batch, in the library of the result."""
        return _converted(column, self.outline.library is library_named("pandas"))


@dataclass(frozen=True)
class _Parts(Pieces):
    """What pieces are read as, without those that have no cases."""

    pieces: Pieces
    read: Callable[[Any], Part]

    def fold(self, summarise: Summarise, merge: Merge) -> Any:
        return self.pieces.fold(self._after_reading(summarise, None), merge)

    def exchange(self, split: Split, n_buckets: int) -> Pieces:
        return self.pieces.exchange(self._after_reading(split, ()), n_buckets)

    def _after_reading(self, function: Callable[[Part], Any], if_empty: Any) -> Callable[[Any], Any]:
        read = self.read
        return lambda piece: function(part) if len((part := read(piece)).cases) else if_empty


@contextmanager
def open_lazily(data: Any, design: Design, purpose: Purpose, *, holds_folds: bool = False) -> Iterator[LazyStudy]:
    """Validate a call in one pass over the frame. Further passes can be made until the block ends.

    With `holds_folds`, all the folds of a group and repeat come in one batch even if nothing is ranked.
    """
    design = completed(design)
    design.check(needs_predictions=True)
    Selection.of(design.metrics)
    with ExitStack() as cleanup:
        engine = open_engine(data, cleanup)
        if not (names := engine.names()):
            raise InputError(
                "The lazy frame has no columns. If it is read from files, check that its path matches any."
            )
        if is_predictions_table(names, design.target_col):
            design = recognise(names, find_columns(names, design), design, purpose, partial(_scan, engine))
        yield _surveyed(engine, find_columns(names, design), design, purpose, holds_folds)


def _scan(engine: Engine, names: list[Any], summarise: Callable[[UserFrame], set[Any]]) -> set[Any]:
    batches = engine.batches(names, max(sizes.BATCH_VALUES // len(names), 1))
    return batches.fold(lambda batch: summarise(UserFrame.of_columns(batch.library, batch.columns)), or_) or set()


def _surveyed(engine: Engine, roles: Roles, design: Design, purpose: Purpose, holds_folds: bool) -> LazyStudy:
    needed = [column.name for column in [*roles.needed(), roles.calls, *roles.ranking] if column is not None]
    names = list(dict.fromkeys([*needed, *(column.name for column in roles.by)]))
    batches = checked(engine.batches(names, _batch_rows(roles)))
    surveyor = Surveyor(roles, sizes.MAX_GROUPS, sampling_rate())
    survey = batches.fold(surveyor.survey, surveyor.merge)
    if survey is None:
        raise InputError("The data has no rows.")
    positions = _positions(survey)
    # Batches come with the numbers of their groups, in place of the group columns.
    of_batches = design.changed(cutoff_source=None, model_col=None)
    reader = Reader(of_batches, purpose, survey.witnesses.select(needed), survey.keys)
    study = replace(read_witnesses(reader, batches, positions), library=library_named(engine.result_library))
    study = replace(study, n_rows=survey.partition_sizes.total(), model_key=design.model_col)
    blocks, to_pandas = groups_in(survey.keys), engine.result_library == "pandas"
    keys = {name: Coded(key.codes, _converted(key.levels, to_pandas)) for name, key in blocks.keys.items()}
    outline = in_groups(study, roles, replace(blocks, keys=keys), survey.dropped)
    joined, joined_block = _joined(outline)
    if design.cutoff_source is not None:
        cutoffs = cutoffs_of_groups(outline, design.cutoff_source)
        outline = replace(outline, parts=[replace(part, cutoffs=cutoffs[part.groups]) for part in outline.parts])
        of_blocks = partial(cutoffs_in_batch, cutoffs[joined.group_of_block][joined_block])
        reader = replace(reader, design=of_batches.changed(cutoff_source=of_blocks))
    example = study.parts[0].cases
    reader = replace(reader, n_witness_cases=len(example), classes=example.classes, joined_block=joined_block)
    n_rows = _batch_rows(roles, len(example.classes) if design.id_col is not None or len(example.scores) > 1 else 1)
    lazy = LazyStudy(outline, joined, positions, n_rows, batches, reader.read, survey.samples)
    if roles.fold is not None and (holds_folds or (purpose.may_rank and example.form in KINDS["ranking"].forms)):
        # Models that are compared stay together.
        others = groups_in(survey.keys.select(name for name in survey.keys.columns if name != design.model_col))
        block = np.append(others.codes if others.codes.size else np.zeros(len(survey.keys), np.int32), 0)
        what = "out-of-fold rows in one group and repeat"
        remedy = "Leave out fold_col, to pool the folds and treat the models as fixed."
        return lazy.regrouped(lambda batch: lookup(block, reader.group_of(batch)), what, remedy)
    if roles.identity is not None:
        name = roles.identity.name
        what = f"rows for a few of the IDs in {name!r}"
        remedy = "Evaluate fewer groups at a time, or average each ID's rows with the engine first."
        return lazy.regrouped(lambda batch: fingerprints(batch.column(name)), what, remedy)
    return lazy


def _joined(outline: Study) -> tuple[Part, Array]:
    """One part with the blocks of all, and for each part the numbers that its blocks get."""
    first = outline.parts[0]
    group = np.concatenate([part.groups[part.group_of_block] for part in outline.parts])
    order = np.argsort(group, kind="stable")
    repeats = first.repeats and first.repeats[order % first.group_of_block.size]
    joined = replace(first, groups=np.arange(outline.n_groups), group_of_block=group[order], repeats=repeats)
    return joined, np.argsort(order).astype(np.int32).reshape(len(outline.parts), -1)


def _batch_rows(roles: Roles, n_scores: int = 1) -> int:
    n_scores = max(n_scores, *(len(model.columns) for model in roles.models))
    width = len(roles.models) * max(len(roles.difficulties), 1) * (n_scores + 3)
    return max(sizes.BATCH_VALUES // width, 1)


def _positions(survey: Survey) -> Callable[[Array], Array]:
    counts = survey.partition_sizes
    starts = np.cumsum([0, *(counts[partition] for partition in range(max(counts)))])
    return lambda places: starts[places >> PARTITION_BITS] + (places & ((1 << PARTITION_BITS) - 1))


def held_together(
    parcels: Iterable[Any], size_of: Callable[[Any], int], limit: int, what: str, remedy: str
) -> list[Any]:
    """The parcels of a bucket, refused as soon as they are too many to hold."""
    held, size = [], 0
    for parcel in parcels:
        held.append(parcel)
        size += size_of(parcel)
        sizes.check_size(size, limit, what, remedy)
    return held


def _converted(column: Any, to_pandas: bool) -> Any:
    if not to_pandas or not hasattr(column, "to_pandas"):
        return column
    # As floats, long whole numbers would lose their last digits.
    return column.to_pandas(use_pyarrow_extension_array=column.has_nulls() and column.dtype.is_integer())
