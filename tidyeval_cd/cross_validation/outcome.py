"""Fitted runs as a study, and the scores of their single folds."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tidyeval_cd.arrays.compiled import Array
from tidyeval_cd.cross_validation.dataset import Dataset
from tidyeval_cd.cross_validation.fit_tables import COEFFICIENTS, WARNINGS, criteria_by_fold, warnings_by_fold
from tidyeval_cd.cross_validation.fitting import Fit
from tidyeval_cd.cross_validation.folds import Fold
from tidyeval_cd.cross_validation.kept_models import FITTED_MODELS, FOLDS
from tidyeval_cd.cross_validation.ranking import aligned_scores, positions_among
from tidyeval_cd.cross_validation.run import Run
from tidyeval_cd.cross_validation.scoring import BATCH_ROWS, predicted_parts, score_fits
from tidyeval_cd.errors import InputError, listing
from tidyeval_cd.evaluation.nested import TABLE_NAMES, NestedChoice, choose_tables, requested_tables
from tidyeval_cd.formulas.estimates import COEFFICIENT_COLUMNS
from tidyeval_cd.inputs.participants import merge_ids
from tidyeval_cd.inputs.study import Part, Study
from tidyeval_cd.names import (
    DIFFICULTY_MEASURE,
    FOLD,
    INFORMATION_CRITERIA,
    MODEL,
    PREDICTIONS,
    REPEAT,
    RESULTS,
    ROC,
    ROW,
    WARNING_COUNTS,
    N,
)
from tidyeval_cd.runtime.threads import once
from tidyeval_cd.table import GROUP, Coded, Table, as_counts, by_group, stack, take

SETS = ["train", "test"]
_OWN_COLUMNS = (MODEL, RESULTS, ROW, REPEAT, FOLD, N, "Set", "Training Size", "Fit Time", "Parameters", "Error")
_OF_FORMULAS = (COEFFICIENTS, WARNINGS, *INFORMATION_CRITERIA, *WARNING_COUNTS, *COEFFICIENT_COLUMNS)


def check_layout(dataset: Dataset, model: Any, nested: NestedChoice) -> list[str]:
    """The nested tables to give. Names that would clash are found now, on a made-up fit of one row."""
    study, design, n_classes = dataset.study, dataset.study.parts[0].design, len(dataset.cases.classes)
    own_tables = [RESULTS] + [COEFFICIENTS] * bool(dataset.inputs.formulas)
    taken = (*_OWN_COLUMNS, *TABLE_NAMES, FITTED_MODELS, *_OF_FORMULAS * bool(dataset.inputs.formulas))
    for name in [*study.keys, design.id_col, design.cluster_col, *(measure.name for measure in study.measures)]:
        if name in taken:
            raise InputError(f"{name!r} is the name of a column of the result or of its tables. Rename yours.")
    requested = requested_tables(nested, also=own_tables)
    output = np.full((1, n_classes), 1 / n_classes) if dataset.form == "probabilities" else dataset.cases.target[:1]
    trial = Outcome(dataset, [Run(model, [Fold(0, 1, np.zeros(1, np.intp))], False, fits=[Fit(output)])], False)
    names = choose_tables(trial.by_row, requested and [name for name in requested if name not in own_tables])
    return names + [name for name in own_tables if requested is None or name in requested]


def will_rank(dataset: Dataset, tables: Sequence[str]) -> bool:
    """Whether a metric or a table ranks the cases, now or when the result is analysed."""
    by_metric = any(measure.is_served_by("scores") for measure in dataset.study.measures)
    return dataset.form == "probabilities" and (by_metric or PREDICTIONS in tables or ROC in tables)


@dataclass(frozen=True)
class Outcome:
    """Its groups are the dataset's, by runs, by difficulty columns, the last varying fastest."""

    dataset: Dataset
    runs: Sequence[Run]
    # Whether anything will rank the cases.
    ranks: bool = True

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.dataset.cases.n_groups, len(self.runs), len(self.dataset.study.parts)

    @property
    def by_row(self) -> Study:
        """The out-of-fold predictions. A run in which any fit failed has none."""
        return self._studies[0]

    @property
    def by_case(self) -> Study:
        """The same, with one case for each ID in each repeat."""
        return self._studies[1]

    @once
    def _studies(self) -> list[Study]:
        study, (group, run, part) = self.dataset.study, np.indices(self.shape).reshape(3, -1)
        keys = take(study.keys, group * self.shape[2] + part)
        measure = {DIFFICULTY_MEASURE: keys.pop(DIFFICULTY_MEASURE)} if self.shape[2] > 1 else {}
        counts = Coded.of([each.n_folds for each in self.runs])
        keys |= {MODEL: Coded.of([each.name for each in self.runs])[run]}
        keys |= ({} if counts.levels == [None] else {FOLDS: counts[run]}) | measure
        study = replace(study, keys=keys, n_groups=group.size, model_key=MODEL, models_share_rows=True)
        found = [self._aligned(batch) for batch in self._batches if self.runs[batch[0]].is_complete]
        return [replace(study, parts=[part for each in found for part in each[side]]) for side in (0, 1)]

    @once
    def _batches(self) -> list[list[int]]:
        """The positions of runs that can be scored together, since they have the same folds and kind of output."""
        alike: dict[Any, list[int]] = {}
        for position, run in enumerate(self.runs):
            fits = [*run.fits, *(fit for _, fit in run.joint_fits)]
            shapes = frozenset(None if fit.test is None else fit.test.shape[1:] for fit in fits)
            key = (id(run.folds), self.dataset.scored_alike(run.name), shapes)
            alike.setdefault(key if len(shapes) == 1 and run.is_complete else position, []).append(position)
        batches = []
        for positions in alike.values():
            run = self.runs[positions[0]]
            n_rows = run.n_predicted(len(self.dataset)) + self.shape[0] * (len(run.folds) + len(run.joint))
            size = max(1, BATCH_ROWS // n_rows)
            batches += [positions[start : start + size] for start in range(0, len(positions), size)]
        return batches

    def _aligned(self, batch: list[int]) -> tuple[list[Part], list[Part]]:
        """The parts of some runs, by row and by case."""
        rows = self._parts(batch)
        merged = merge_ids(rows, self.dataset.study.library)
        if not self.ranks:
            return rows, merged
        cases = merged[0].cases
        aligned = aligned_scores(self.dataset, [self.runs[each] for each in batch], cases)
        own = slice(None) if merged is rows else positions_among(cases, rows[0].cases, rows[0].cases.group_codes())
        of_rows = tuple(each[own] for each in aligned)
        return (
            [replace(part, cases=replace(part.cases, aligned=of_rows)) for part in rows],
            [replace(part, cases=replace(part.cases, aligned=aligned)) for part in merged],
        )

    @property
    def why_undefined(self) -> str:
        study = self.by_row
        calls = sorted(group for part in study.parts if part.cases.form != study.form for group in part.groups)
        names = dict.fromkeys(study.library.values(study.keys[MODEL][calls])) if calls else ()
        return f"Without probabilities, {listing(names)} can be scored only by classes." if names else ""

    def _parts(self, batch: list[int]) -> list[Part]:
        """Their blocks are the dataset's groups, by runs, by repeats."""
        runs, folds = [self.runs[position] for position in batch], self.runs[batch[0]].folds
        tests, n_repeats = [fold.test for fold in folds] * len(runs), folds[-1].repeat + 1
        outputs = [np.asarray(fit.test) for run in runs for fit in run.fits]
        blocks = [number * n_repeats + fold.repeat for number in range(len(runs)) for fold in folds]
        parts = predicted_parts(self.dataset.for_model(runs[0].name), tests, outputs, blocks, len(runs) * n_repeats)
        labels = self._labels_of(batch)[np.repeat(np.arange(len(tests)), list(map(len, tests)))]
        group_of_block, repeat = np.divmod(np.arange(parts[0].cases.n_groups), n_repeats)
        repeats = Coded(repeat, list(range(1, n_repeats + 1)))
        groups = np.arange(np.prod(self.shape)).reshape(self.shape)[:, batch].reshape(-1, self.shape[2]).T
        roles = {"repeat_col": REPEAT, "fold_col": FOLD, "case_col": ROW if parts[0].design.id_col is None else None}
        return [
            replace(
                part, cases=replace(part.cases, fold=labels.codes), design=part.design.changed(**roles), groups=own,
                repeats=repeats, folds=labels.levels, group_of_block=group_of_block,
                rows_dropped=np.repeat(part.rows_dropped, len(runs)),
            )
            for part, own in zip(parts, groups, strict=True)
        ]  # fmt: skip

    @once
    def _fold_labels(self) -> Coded:
        """Those of every run's folds in turn. They share their levels, so that codes mean the same in all runs."""
        return Coded.of([fold.label for run in self.runs for fold in run.folds])

    @once
    def _first_folds(self) -> Array:
        return np.cumsum([0, *(len(run.folds) for run in self.runs)])

    def _labels_of(self, batch: list[int]) -> Coded:
        return self._fold_labels[np.add.outer(self._first_folds[batch], range(len(self.runs[batch[0]].folds))).ravel()]

    def train_scores(self) -> Array:
        """`N` and each metric, by group. They are means over the folds, since their training rows overlap."""
        means = []
        for run in self.runs:
            scores = np.concatenate(run.train_scores, axis=2)
            has_cases = (scores[0] > 0) & run.is_complete
            with np.errstate(invalid="ignore"):
                means.append(np.where(has_cases, scores, 0).sum(axis=2) / has_cases.sum(axis=1))
        joined = np.stack(means, axis=2).reshape(len(means[0]), -1)
        return np.vstack([np.nan_to_num(joined[0]), joined[1:]])

    def results(self, criteria: Sequence[str] = ()) -> Table:
        """Each fold's training and test scores."""
        tables = [self._fold_results(batch, criteria) for batch in self._batches]
        table = by_group(stack(tables), int(np.prod(self.shape)))
        return table | {N: as_counts(np.nan_to_num(table[N]))}

    def _fold_results(self, batch: list[int], criteria: Sequence[str]) -> Table:
        runs, (n_groups, _, n_parts) = [self.runs[position] for position in batch], self.shape
        folds, fits = [fold for run in runs for fold in run.folds], [fit for run in runs for fit in run.fits]
        fitted = [number for number, fit in enumerate(fits) if fit.test is not None]
        outputs: list[Any] = [fits[number].test for number in fitted]
        tested = score_fits(
            self.dataset.for_model(runs[0].name), [folds[each].test for each in fitted], outputs, fitted, len(folds)
        )
        trained = np.concatenate([each for run in runs for each in run.train_scores], axis=2)
        scores = np.stack([trained, tested], axis=3).reshape(len(tested), -1)
        group, fold, side, part = np.indices((n_groups, len(folds), 2, n_parts)).reshape(4, -1)
        of_fits = {name: values for name, values in criteria_by_fold(fits).items() if name in criteria} | {
            "Fit Time": np.array([fit.seconds for fit in fits]),
            "Parameters": Coded.of([fit.parameters for fit in fits]),
            **({WARNINGS: warnings_by_fold(fits)} if self.dataset.inputs.formulas else {}),
            "Error": Coded.of([fit.error for fit in fits]),
        }
        table: Table = {
            GROUP: np.ravel_multi_index((group, np.repeat(batch, len(runs[0].folds))[fold], part), self.shape),
            REPEAT: np.array([each.repeat + 1 for each in folds])[fold],
            FOLD: self._labels_of(batch)[fold],
            "Set": Coded(side, SETS),
            **dict(zip([N, *(measure.name for measure in self.dataset.study.measures)], scores, strict=True)),
            **take(of_fits, fold),
        }
        has_failed = np.array([fit.error is not None for fit in fits])[fold]
        return take(table, np.flatnonzero((scores[0] > 0) | (has_failed & ((side == 1) | runs[0].scores_training))))
