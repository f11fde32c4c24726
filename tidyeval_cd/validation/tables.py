"""The runs' scores and details, laid out as a result.

A result's rows are the sample's groups, by runs, by difficulty measures, the last varying fastest.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from tidyeval_cd.arrays.compiled import Array
from tidyeval_cd.arrays.sorting import group_bounds, group_order
from tidyeval_cd.arrays.threads import once
from tidyeval_cd.errors import InputError, listing
from tidyeval_cd.evaluation.nested import TABLE_NAMES, NestedChoice, Stacked, nested_columns, requested_tables
from tidyeval_cd.evaluation.scores import as_counts
from tidyeval_cd.inputs.study import DIFFICULTY_MEASURE, MODEL, Study
from tidyeval_cd.metrics.undefined import warn_undefined
from tidyeval_cd.table import Coded, Nested, Table, stack, take
from tidyeval_cd.validation.running import Run
from tidyeval_cd.validation.sample import Sample
from tidyeval_cd.validation.scoring import Predicted, Scores, join_blocks, mean_over_blocks

RESULTS = "Results"
SETS = ["train", "test"]
_OWN_COLUMNS = (MODEL, RESULTS, "Row", "Repeat", "Fold", "Set", "Training Size", "Fit Time", "Parameters", "Error")


def check_layout(sample: Sample, nested: NestedChoice) -> list[str]:
    """The nested tables to give. Names that would clash are found now, on made-up predictions for one row."""
    request, cases, measures = sample.request, sample.cases, sample.measures
    for name in [*sample.by_row.keys, request.id_col, request.cluster_col, *(measure.name for measure in measures)]:
        if name in (*_OWN_COLUMNS, "N") or name in TABLE_NAMES:
            raise InputError(f"{name!r} is the name of a column of the result or of its tables. Rename yours.")
    requested = requested_tables(nested, also=[RESULTS])
    values: Array = np.zeros(1) if cases.task == "gaussian" else np.zeros(1, np.int16)
    if cases.classes and sample.form == "probabilities":
        values = np.full((1, len(cases.classes)), 1 / len(cases.classes))
    study = Predicted.of(sample, [np.zeros(1, np.intp)], [values], [0]).by_case
    study.refuse_keys_named(["N", *(measure.name for measure in measures)])
    names = list(nested_columns(study, requested and [name for name in requested if name != RESULTS]))
    return names + [RESULTS] * (requested is None or RESULTS in requested)


@dataclass(frozen=True)
class Outcome:
    """Fitted runs, and the scores and tables that follow from them."""

    sample: Sample
    runs: Sequence[Run]

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.sample.cases.n_groups, len(self.runs), len(self.sample.by_row.parts)

    @once
    def predicted(self) -> list[Predicted | None]:
        """Each run's out-of-fold predictions by repeat, or None if any fit failed."""
        return [
            run.predicted(self.sample, [fold.repeat for fold in run.folds]) if run.is_complete else None
            for run in self.runs
        ]

    def keys(self) -> Table:
        group, run, part = np.indices(self.shape).reshape(3, -1)
        keys = take(self.sample.by_row.keys, group * self.shape[2] + part)
        measure = {DIFFICULTY_MEASURE: keys.pop(DIFFICULTY_MEASURE)} if self.shape[2] > 1 else {}
        return keys | {MODEL: Coded(run, [each.name for each in self.runs])} | measure

    def test_scores(self) -> Scores:
        """The folds of a repeat are scored together, and the repeats are then averaged."""
        return self._joined([mean_over_blocks(each.scores()) if each else None for each in self.predicted])

    def train_scores(self) -> Scores:
        """The mean over the folds, since their training rows overlap."""
        return self._joined(
            [mean_over_blocks(self._joined(run.train_scores)) if run.is_complete else None for run in self.runs]
        )

    def frame(self, keys: Table, scores: Scores, is_fitted: Array, details: Table) -> Any:
        """The result, with one warning for what is undefined in the rows that were fitted."""
        values = {name: column.ravel() for name, column in scores.items()}
        study = replace(self.sample.by_row, keys=keys)
        reasons = []
        hard = [run.name for run, each in zip(self.runs, self.predicted, strict=True) if self._is_hard(each)]
        if hard:
            reasons.append(f"Without probabilities, {listing(dict.fromkeys(hard))} can be scored only by classes.")
        if "Lower CI" in values and not self._is_counted:
            reasons.append("An interval needs whole weights.")
        shown = {name: np.where(is_fitted, column, 0) for name, column in values.items()}
        warn_undefined(shown, study.describe_group, " ".join(reasons))
        return study.frame(values | {"N": _as_counts(values["N"])} | details)

    def is_fitted(self) -> Array:
        return np.broadcast_to(np.array([run.is_complete for run in self.runs])[:, None], self.shape).ravel()

    def nested(self, name: str) -> Nested:
        n_cases = sum(each.rows.size for each in self.predicted if each)
        return Nested(int(np.prod(self.shape)), partial(self._stacked, name), n_cases)

    def results(self) -> tuple[Table, Array]:
        """Each fold's training and test scores, and the row of the result that each belongs to."""
        labels = list(dict.fromkeys(fold.label for fold in self.runs[0].folds))
        pairs = [self._fold_results(position, labels) for position in range(len(self.runs))]
        table = _stack([table for table, _ in pairs])
        return table | {"N": _as_counts(table["N"])}, np.concatenate([cell for _, cell in pairs])

    @property
    def _is_counted(self) -> bool:
        weight = self.sample.cases.weight
        return weight is None or not (weight % 1).any()

    def _is_hard(self, predicted: Predicted | None) -> bool:
        """Whether a run gave only classes where others give probabilities."""
        return predicted is not None and predicted.values.ndim == 1 and self.sample.form == "probabilities"

    def _joined(self, scores: Sequence[Scores | None]) -> Scores:
        names = ["N", *(measure.name for measure in self.sample.measures)]
        return join_blocks(scores, names, (self.shape[0], 1, self.shape[2]))

    def _stacked(self, name: str) -> Stacked:
        if name == RESULTS:
            return by_cell(*self.results(), int(np.prod(self.shape)))
        pairs = [self._details(name, position) for position, each in enumerate(self.predicted) if each]
        found = [pair for pair in pairs if pair is not None]
        if not found:
            return {"Repeat": np.zeros(0, np.int64)}, np.zeros(int(np.prod(self.shape)) + 1, np.int64)
        tables, cells = zip(*found, strict=True)
        return by_cell(_stack(tables), np.concatenate(cells), int(np.prod(self.shape)))

    def _details(self, name: str, position: int) -> tuple[Table, Array] | None:
        """One of evaluate's tables for one run, with the repeat of each row."""
        predicted = self.predicted[position]
        assert predicted is not None
        if name == "ROC" and predicted.values.ndim == 1:
            return None
        study = self._described(name, predicted)
        column = nested_columns(study, [name])[name]
        assert isinstance(column, Nested)
        table, bounds = column.build()
        cells = np.repeat(np.arange(study.n_groups), np.diff(bounds))
        group, repeat, part = np.unravel_index(cells, (self.shape[0], predicted.n_blocks, self.shape[2]))
        cell = np.ravel_multi_index((group, position, part), self.shape)
        if name == "Predictions":
            return self._out_of_fold(table, position), cell
        if name == "Process":
            return take(table, np.flatnonzero(repeat == 0)), cell[repeat == 0]
        return {"Repeat": repeat + 1} | table, cell

    def _described(self, name: str, predicted: Predicted) -> Study:
        if name == "Predictions":
            # Each case's place among the predictions rides in `row`, to look up the rest by.
            places, study = np.arange(predicted.rows.size), predicted.by_row
            return replace(study, parts=[replace(part, row=places) for part in study.parts])
        study, n_parts = predicted.by_case, self.shape[2]
        dropped = np.repeat(study.rows_dropped.reshape(-1, n_parts), predicted.n_blocks, axis=0).ravel()
        source = "predict" if predicted.values.ndim == 1 else "predict_proba"
        return replace(study, rows_dropped=dropped, prediction_names=[[source]] * n_parts)

    def _out_of_fold(self, table: Any, position: int) -> Table:
        sample, predicted, folds = self.sample, self.predicted[position], self.runs[position].folds
        assert predicted is not None
        if self._is_hard(predicted):
            # Beside probabilities, calls written as 0 and 1 would pass for more of them.
            table = {name: column for name, column in table.items() if not str(name).startswith("Prediction_")}
        place, rows = table["Row"], predicted.rows[table["Row"]]
        labels = list(dict.fromkeys(fold.label for fold in folds))
        fold = np.repeat(_codes((each.label for each in folds), labels), [each.test.size for each in folds])
        added: Table = {"Row": sample.cases.rows()[rows], "Repeat": predicted.block[place].astype(np.int64) + 1}
        added["Fold"] = Coded(fold[place], labels)
        if sample.cases.identity is not None and sample.request.id_col not in sample.by_row.keys:
            added[sample.request.id_col] = Coded(sample.cases.identity[rows], sample.by_row.identities)
        return {name: table[name] for name in list(table)[: list(table).index("Row")]} | added | table | added

    def _fold_results(self, position: int, labels: list[Any]) -> tuple[Table, Array]:
        run, (n_groups, _, n_parts) = self.runs[position], self.shape
        predicted = run.predicted(self.sample, range(len(run.folds)))
        tested = self._joined([None] * len(run.folds))
        if predicted is not None:
            for name, values in predicted.scores().items():
                tested[name] = tested[name].astype(float)
                tested[name][:, : predicted.n_blocks] = values
        trained = self._joined(run.train_scores)
        scores = {name: np.stack([trained[name], tested[name]], axis=2).ravel() for name in tested}
        group, fold, side, part = np.indices((n_groups, len(run.folds), 2, n_parts)).reshape(4, -1)
        table: Table = {
            "Repeat": np.array([each.repeat + 1 for each in run.folds])[fold],
            "Fold": Coded(_codes((each.label for each in run.folds), labels)[fold], labels),
            "Set": Coded(side, SETS),
            **scores,
            "Fit Time": np.array([fit.seconds for fit in run.fits])[fold],
        }
        for name, attribute in (("Parameters", "parameters"), ("Error", "error")):
            texts = list(dict.fromkeys(getattr(fit, attribute) for each in self.runs for fit in each.fits))
            table[name] = Coded(_codes((getattr(fit, attribute) for fit in run.fits), texts)[fold], texts)
        has_failed = np.array([fit.error is not None for fit in run.fits])[fold]
        rows = np.flatnonzero((scores["N"] > 0) | (has_failed & ((side == 1) | run.scores_training)))
        return take(table, rows), np.ravel_multi_index((group, position, part), self.shape)[rows]


def by_cell(table: Table, cell: Array, n_cells: int) -> Stacked:
    """Order a table's rows by the row of the result that each belongs to."""
    cell = cell.astype(np.int32)
    bounds = group_bounds(cell, n_cells, cell.size)
    return (table if (cell[1:] >= cell[:-1]).all() else take(table, group_order(cell, bounds))), bounds


def _as_counts(sums: Any) -> Array:
    return as_counts(sums, not (sums % 1).any())


def _codes(values: Iterable[Any], levels: list[Any]) -> Array:
    place = {level: code for code, level in enumerate(levels)}
    return np.array([place[value] for value in values], np.int32)


def _stack(tables: Sequence[Table]) -> Table:
    """Stack the runs' tables. Numbers that one lacks are missing, and their labels need not agree."""
    if len(tables) == 1:
        return tables[0]
    widest = max(tables, key=len)
    filled: list[Any] = [
        {name: table[name] if name in table else np.full(_length(table), np.nan) for name in widest} for table in tables
    ]
    for name, column in widest.items():
        if isinstance(column, Coded) and isinstance(column.levels, list):
            levels = list(dict.fromkeys(level for table in filled for level in table[name].levels))
            for table in filled:
                table[name] = Coded(_codes(table[name].levels, levels)[table[name].codes], levels)
    return stack(filled)


def _length(table: Table) -> int:
    column: Any = next(iter(table.values()))
    return len(column.codes if isinstance(column, Coded) else column)
