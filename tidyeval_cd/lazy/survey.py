"""The first pass over a lazy frame: its groups, and a few rows that show everything that validation looks for."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np

from tidyeval_cd.arrays.codes import Codes, combine, encode_hashes
from tidyeval_cd.arrays.compiled import Array
from tidyeval_cd.design.roles import Roles
from tidyeval_cd.frames.column import Column
from tidyeval_cd.frames.user_frame import Groups, find_groups
from tidyeval_cd.lazy.batch import PARTITION_BITS, Batch, join_batches
from tidyeval_cd.lazy.sampling import sample
from tidyeval_cd.lazy.sizes import check_size
from tidyeval_cd.limits import MAX_CLASSES


@dataclass(frozen=True)
class Survey:
    """What some batches hold.

    `witnesses` have the same extremes, labels, gaps and fractions as all the rows, so that the ordinary checks come
    to the same type, the same classes and the same errors on them alone.
    """

    witnesses: Batch
    # The keys of each group, sorted, and its incomplete rows.
    keys: Batch
    dropped: Array
    partition_sizes: Counter[int]
    samples: list[Batch]


@dataclass(frozen=True)
class Surveyor:
    """Surveys batches. `roles` has the columns of the call, without any rows."""

    roles: Roles
    max_groups: int
    sampling_rate: float

    def survey(self, batch: Batch) -> Survey:
        roles = self._roles_in(batch)
        is_weighed, is_incomplete = _row_states(roles, len(batch))
        keys = batch.select(column.name for column in roles.scored_apart())
        dropped = is_incomplete
        if not is_weighed.all():
            keys, dropped = keys.take(np.flatnonzero(is_weighed)), dropped[is_weighed]
        partition = int(batch.places[0] >> PARTITION_BITS)
        witnesses = batch.take(_witnesses(roles, is_weighed, is_incomplete))
        few = batch.take(sample(batch.places, self.sampling_rate))
        return Survey(witnesses, *self._by_group(keys, dropped), Counter({partition: len(batch)}), [few])

    def merge(self, first: Survey, second: Survey) -> Survey:
        candidates = join_batches([first.witnesses, second.witnesses]).in_order()
        roles = self._roles_in(candidates)
        return Survey(
            candidates.take(_witnesses(roles, *_row_states(roles, len(candidates)))),
            *self._by_group(join_batches([first.keys, second.keys]), np.concatenate([first.dropped, second.dropped])),
            first.partition_sizes + second.partition_sizes,
            first.samples + second.samples,
        )

    def _roles_in(self, batch: Batch) -> Roles:
        return self.roles.map(lambda c: Column(batch.library, batch.columns[c.name], c.name, c.argument))

    def _by_group(self, keys: Batch, dropped: Array) -> tuple[Batch, Array]:
        if not len(keys):
            return keys, dropped
        if not keys.columns:
            return keys.take(np.arange(1)), dropped.sum(keepdims=True)
        own = distinct_keys(keys)
        examples = keys.take(own.examples)
        groups = groups_in(examples)
        check_size(groups.n_groups, self.max_groups, "groups", "Check `by`, or evaluate fewer groups at a time.")
        sums = np.bincount(own.recoded(groups.codes), dropped) if dropped.any() else np.zeros(groups.n_groups)
        return examples.take(np.unique(groups.codes, return_index=True)[1]), sums.astype(np.int64)


def groups_in(keys: Batch) -> Groups:
    return find_groups([keys.column(name) for name in keys.columns])


def distinct_keys(keys: Batch) -> Codes:
    """The rows numbered by their keys, in any order. Text goes by its hash, which is several times faster."""
    found, *others = (
        keys.column(name).codes if (hashes := keys.text_hashes(name)) is None else encode_hashes(hashes)
        for name in keys.columns
    )
    for codes in others:
        found = combine(found.codes, found.n_levels, codes.codes, codes.n_levels)
    return found


def _row_states(roles: Roles, n_rows: int) -> tuple[Array, Array]:
    is_incomplete = np.zeros(n_rows, bool)
    for column in roles.needed():
        if column.missing is not None:
            is_incomplete |= column.missing
    if roles.weight is None or not roles.weight.is_numeric:
        return np.ones(n_rows, bool), is_incomplete
    return roles.weight.raw != 0, is_incomplete


def _witnesses(roles: Roles, is_weighed: Array, is_incomplete: Array) -> Array:
    rows: list[Any] = [
        0,
        is_incomplete.argmin(),
        *(c.missing.argmax() for c in roles.needed() if c.missing is not None),
    ]
    is_scored = is_weighed & ~is_incomplete
    if is_scored.all():
        return _joined(rows, _telling_rows(roles))
    scored = np.flatnonzero(is_scored)
    return _joined(
        rows, scored[_telling_rows(roles.map(lambda column: column.take(scored)))] if scored.size else scored
    )


def _joined(rows: list[Any], others: Array) -> Array:
    """Each once, rising."""
    rising = np.sort(np.append(others, rows))
    return rising[np.diff(rising, prepend=-1) > 0]


def _telling_rows(roles: Roles) -> Array:
    """Among complete rows, those with an extreme, a first fraction, a new label or an extreme sum."""
    roles = roles.spread()
    may_hold_labels = [roles.target, *(model.columns[0] for model in roles.models if len(model.columns) == 1)]
    rows: list[Any] = []
    labelled = []
    for column in [roles.target, *roles.predictions(), *roles.difficulties, *filter(None, [roles.weight])]:
        if column.is_numeric:
            rows += [column.raw.argmin(), column.raw.argmax()]
        if column in may_hold_labels or not column.is_numeric:
            labelled.append(_distinct_rows(column))
        if column in [*may_hold_labels, roles.weight] and column.is_numeric and not column.is_whole:
            rows.append(_first_fraction(column.raw))
    for model in roles.models:
        if len(model.columns) > 1 and all(column.is_numeric for column in model.columns):
            with np.errstate(all="ignore"):
                total = sum(column.raw.astype(np.float64, copy=False) for column in model.columns)
            rows += [np.argmin(total), np.argmax(total)]
    return np.concatenate([np.array(rows, np.int64), *labelled])


def _first_fraction(values: Array) -> int:
    """It is nearly always among the first few."""
    head = values[:64] != np.rint(values[:64])
    return int((head if head.any() else values != np.rint(values)).argmax())


def _distinct_rows(column: Column) -> Array:
    """A row for each value, or enough of them to show that there are too many for classes."""
    enough = MAX_CLASSES + 1
    if len(column) >= enough and column.is_numeric:
        if (np.diff(np.sort(column.raw[:enough])) > 0).all():
            return np.arange(enough)
        first_rows = np.unique(column.raw[: 2 * enough], return_index=True)[1]
        if first_rows.size >= enough:
            return np.sort(first_rows)[:enough]
    return np.sort(column.codes.examples)[:enough]
