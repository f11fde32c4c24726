"""Handing predictions to the core, to be scored as `evaluate` scores them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from tidyeval_cd.arrays.compiled import Array
from tidyeval_cd.arrays.threads import once
from tidyeval_cd.cases import Cases
from tidyeval_cd.evaluation.scores import score
from tidyeval_cd.frames.column import Column
from tidyeval_cd.frames.source import library_named
from tidyeval_cd.inputs.participants import Participants
from tidyeval_cd.inputs.predictions import classify
from tidyeval_cd.inputs.study import Study
from tidyeval_cd.validation.sample import Sample

# `N` and each metric, as arrays of groups by blocks by difficulty measures.
Scores = dict[str, Array]


@dataclass(frozen=True)
class Predicted:
    """Predictions for some rows, in blocks that are scored apart: repeats or folds."""

    sample: Sample
    rows: Array
    block: Array
    n_blocks: int
    values: Array

    @classmethod
    def of(cls, sample: Sample, rows: Sequence[Array], values: Sequence[Array], blocks: Sequence[int]) -> "Predicted":
        """Join the predictions of several folds. If any gave only classes, so do all."""
        if len({each.ndim for each in values}) > 1:
            values = [each if each.ndim == 1 else _read(sample.cases, each)["predicted"] for each in values]
        block = np.repeat(np.array(blocks, np.int32), [each.size for each in rows])
        return cls(sample, np.concatenate(rows), block, max(blocks) + 1, np.concatenate(values))

    @once
    def by_row(self) -> Study:
        """A case for each row. Block `b` of the sample's group `g` is group `g * n_blocks + b`."""
        return self._study(self.sample.by_row, self.rows, self.block, _read(self.sample.cases, self.values))

    @once
    def by_case(self) -> Study:
        """The same, with one case for each ID in each block."""
        sample = self.sample
        if sample.request.id_col is None:
            return self.by_row
        case = sample.case_of_row[self.rows]
        column = Column(library_named("pandas"), pd.Series(case), sample.request.id_col, "id_col")
        ids, rows = Participants(column, self.block, self.n_blocks), self.by_row.parts[0]
        merged = ids.vote(rows) if sample.request.id_method == "majority" else ids.average(rows, with_spread=False)
        predictions = {"form": merged.form, "scores": merged.scores, "predicted": merged.predicted}
        return self._study(sample.by_case, ids.first(case), ids.first(self.block), predictions)

    def scores(self) -> Scores:
        study = self.by_case
        shape = (self.sample.cases.n_groups, self.n_blocks, len(study.parts))
        values = score(study, warn=False)
        return {name: column.reshape(shape) for name, column in values.items()}

    def _study(self, base: Study, rows: Array, block: Array, predictions: dict) -> Study:
        first = base.parts[0]
        group = first.group[rows] * np.int32(self.n_blocks) + block if first.group.size else block
        n_groups = first.n_groups * self.n_blocks
        grouped: dict = {"group": group if n_groups > 1 else first.group, "n_groups": n_groups}
        parts = [
            replace(replace(part, scores=(), predicted=None).take(rows), **grouped, **predictions)
            for part in base.parts
        ]
        served = [measure for measure in self.sample.measures if measure.is_served_by(parts[0].form)]
        return replace(base, parts=parts, measures=served)


def _read(cases: Cases, values: Array) -> dict:
    if cases.task == "gaussian":
        return {"form": "values", "scores": (values,), "predicted": None}
    if values.ndim == 1:
        return {"form": "classes", "scores": (), "predicted": values}
    columns = [cases.positive] if cases.task == "binomial" else range(len(cases.classes))
    scores = tuple(np.ascontiguousarray(values[:, column]) for column in columns)
    return {"form": "probabilities", "scores": scores, "predicted": classify(scores, cases.cutoff, cases.positive)}


def join_blocks(scores: Sequence[Scores | None], names: Sequence[str], shape: tuple[int, ...]) -> Scores:
    """Set scores side by side, as blocks. What one lacks is missing; `shape` is that of one that lacks all."""
    return {
        name: np.concatenate(
            [each[name] if each and name in each else np.full(shape, 0 if name == "N" else np.nan) for each in scores],
            axis=1,
        )
        for name in names
    }


def mean_over_blocks(scores: Scores) -> Scores:
    """Average over the blocks in which a group has cases. A metric undefined in any of them stays undefined."""
    has_cases = scores["N"] > 0
    if has_cases.shape[1] == 1:
        return scores
    count = has_cases.sum(axis=1, keepdims=True)
    with np.errstate(invalid="ignore"):
        means = {name: np.where(has_cases, x, 0).sum(axis=1, keepdims=True) / count for name, x in scores.items()}
    return means | {"N": np.nan_to_num(means["N"])}
