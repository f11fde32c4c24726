"""Reading batches as cases, with the type, the classes and the errors of the whole frame.

Each batch goes through the ordinary reading with the survey's witnesses on top of it. They make every decision
come out as it would for all the rows, and are then left out.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from tidyeval_cd.arrays.codes import lookup
from tidyeval_cd.arrays.compiled import Array
from tidyeval_cd.cases import join_cases
from tidyeval_cd.design.design import Design
from tidyeval_cd.design.roles import Roles, find_roles
from tidyeval_cd.errors import InputError
from tidyeval_cd.frames.column import Column
from tidyeval_cd.frames.user_frame import UserFrame, library_named
from tidyeval_cd.inputs.purpose import Purpose
from tidyeval_cd.inputs.reading import read_study
from tidyeval_cd.inputs.study import Part, Study
from tidyeval_cd.lazy.batch import Batch, join_batches
from tidyeval_cd.lazy.survey import distinct_keys, groups_in
from tidyeval_cd.metrics.measures import as_needed

# Says which rows are at fault in an error, given their positions in the batch.
Describe = Callable[[Array], str]
# No column of the user's can have this name.
_GROUP = ("group",)


def changed_between_passes() -> InputError:
    return InputError(
        "The lazy frame gave other rows when it was read again. It is read several times, so it must not sample "
        "at random or keep the first rows of an unordered result, and its source must not change or be a stream. "
        "Collect it, or write it to a file first."
    )


def find_columns(names: list[Any], design: Design) -> Roles:
    """The columns of a call, without their rows."""
    return find_roles(_BatchSource("polars", names, defaultdict(tuple)), design)


def cutoffs_in_batch(cutoffs: Array, study: Study) -> Array:
    """The cutoffs of the groups that a batch was read as, from those of the whole frame by part and block."""
    return cutoffs.take(_blocks_of(study), axis=1, mode="clip").T.ravel()


def _blocks_of(study: Study) -> Array:
    """For each block that a batch was read as, its number in the whole frame. A witness's is negative."""
    keys = study.keys[_GROUP]
    return np.asarray(keys.levels, np.int32)[keys.codes[:: len(study.parts)]]


@dataclass(frozen=True)
class Reader:
    """Turns batches into cases whose blocks are numbered over the whole frame."""

    design: Design
    purpose: Purpose
    witnesses: Batch
    keys: Batch
    # What the witnesses alone come to.
    n_witness_cases: int = 0
    classes: tuple[Any, ...] = ()
    # All the parts are read as one. This has a row for each, with the number that each of its blocks then gets.
    joined_block: Array = field(default_factory=lambda: np.zeros(0))

    def read_together(self, batch: Batch | None = None, describe: Describe | None = None) -> Study:
        """The witnesses and then a batch. Each witness is a group of its own, so that none joins an ID."""
        rows, group = self.witnesses, np.arange(-len(self.witnesses), 0, dtype=np.int32)
        if batch is not None:
            rows, group = join_batches([rows, batch]), np.concatenate([group, self.group_of(batch)])
        source = _BatchSource(rows.library_name, list(rows.columns), rows.columns, group, describe)
        return read_study(source, self.design, self.purpose)

    def read(self, batch: Batch) -> Part:
        """The cases of a batch. Their `row` is their place in the lazy frame, unless they are IDs."""
        study = self.read_together(batch, lambda rows: "rows that were not there when the lazy frame was first read")
        numbers, first = _blocks_of(study), study.parts[0].cases
        own: Any = slice(self.n_witness_cases, None)
        if first.classes != self.classes or numbers[-1] >= len(self.keys):
            raise changed_between_passes()
        places = batch.places if first.row is None else batch.places[first.row[own] - len(self.witnesses)]
        shared: dict[str, Any] = {
            "n_groups": self.joined_block.size,
            "row": places if self.design.id_col is None else None,
        }
        parts = [
            replace(part.cases.take(own), group=lookup(block[numbers.clip(0)], first.group[own]), **shared)
            for part, block in zip(study.parts, self.joined_block, strict=True)
        ]
        parts = [as_needed(part, study.measures) for part in parts] if self.purpose.tallies is None else parts
        return replace(study.parts[0], cases=join_cases(parts))

    def group_of(self, batch: Batch) -> Array:
        """Each row's group, or the number of groups for a key that is unknown."""
        n_groups = len(self.keys)
        if not self.keys.columns:
            return np.zeros(len(batch), np.int32)
        keys = batch.select(self.keys.columns)
        own = distinct_keys(keys)
        both = groups_in(join_batches([self.keys, keys.take(own.examples)]))
        numbers = np.full(both.n_groups, n_groups, np.int32)
        numbers[both.codes[:n_groups]] = np.arange(n_groups)
        return own.recoded(numbers[both.codes[n_groups:]])


class _BatchSource(UserFrame):
    """Columns that are already apart. `group`, if given, takes the place of the group columns."""

    def __init__(
        self,
        library: str,
        names: list[Any],
        columns: Mapping[Any, Any],
        group: Array | None = None,
        describe: Describe | None = None,
    ) -> None:
        self.library, self.frame, self.grouped_by = library_named(library), columns, {}
        self.names, self.name_counts = names, Counter(names)
        self.n_rows = 0 if group is None else group.size
        self._group, self._describe = group, describe

    def column(self, name: Any, argument: str) -> Column:
        column = super().column(name, argument)
        return column if self._describe is None else _Described(column, self._describe)

    def group_columns(self, by: Any) -> list[Column]:
        if self._group is None:
            return super().group_columns(by)
        frame = self.library.frame({"group": self._group})
        return [Column(self.library, frame["group"], _GROUP, "by")]


class _Described(Column):
    """A column that leaves it to another to say which of its rows are at fault."""

    def __init__(self, column: Column, describe: Describe) -> None:
        super().__init__(column.library, column.native, column.name, column.argument, column.positions)
        self._describe = describe

    def take(self, rows: Array) -> Column:
        return _Described(super().take(rows), self._describe)

    def holding(self, native: Any) -> Column:
        return _Described(super().holding(native), self._describe)

    def describe_rows(self, chosen: Array) -> str:
        rows = np.flatnonzero(chosen)
        return self._describe(rows if self.positions is None else self.positions[rows])
