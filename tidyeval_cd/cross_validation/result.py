"""From a call's data and folds to its result. `cross_validate` and `validate` differ only in the folds."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from tidyeval_cd.arrays.compiled import Array
from tidyeval_cd.checks import check_flag
from tidyeval_cd.cross_validation import fit_tables
from tidyeval_cd.cross_validation.dataset import Dataset
from tidyeval_cd.cross_validation.fit_tables import COEFFICIENTS
from tidyeval_cd.cross_validation.folds import Fold
from tidyeval_cd.cross_validation.joint_folds import joint_folds, repeats_of_few_folds
from tidyeval_cd.cross_validation.kept_models import FITTED_MODELS, FOLDS
from tidyeval_cd.cross_validation.models import read_models
from tidyeval_cd.cross_validation.outcome import Outcome, check_layout, will_rank
from tidyeval_cd.cross_validation.run import Run
from tidyeval_cd.cross_validation.running import fit_all
from tidyeval_cd.design.design import Design
from tidyeval_cd.evaluation.nested import NestedChoice, nested_columns
from tidyeval_cd.evaluation.result import scores_table
from tidyeval_cd.formulas.formula import WrittenFormula
from tidyeval_cd.names import PREDICTIONS, PROCESS, RESULTS
from tidyeval_cd.table import GROUP, Nested, Table, take


@dataclass(frozen=True)
class FitCall:
    """The arguments that do not depend on the data."""

    design: Design
    models: dict[Any, Any]
    # Those of AIC, AICc and BIC to give.
    criteria: list[str]
    options: Mapping[str, Any]

    @classmethod
    def of(cls, target_col: Any, models: Any, type: Any, options: Mapping[str, Any]) -> "FitCall":
        target_col, models = read_models(target_col, models)
        has_formulas = any(isinstance(model, WrittenFormula) for model in models.values())
        metrics, criteria = fit_tables.without_criteria(options["metrics"], has_formulas)
        return cls(Design.of(target_col, None, type, {**options, "metrics": metrics}), models, criteria, options)

    def result(
        self,
        dataset: Dataset,
        folds_by_count: Callable[[], Mapping[int | None, Sequence[Fold]]],
        nested: NestedChoice,
        train_metrics: bool,
        keep_models: bool,
        shown_groups: Array | None = None,
    ) -> Any:
        """`shown_groups` marks those of the dataset's groups that get rows, if not all do."""
        train_metrics, keep_models = check_flag("train_metrics", train_metrics), check_flag("keep_models", keep_models)
        tables, schemes = check_layout(dataset, next(iter(self.models)), nested), folds_by_count()
        if None not in schemes:
            dataset.study.refuse_keys_named([FOLDS])
        ranks, seed = will_rank(dataset, tables), self.options["random_state"]
        joint = {count: joint_folds(dataset, folds, seed) if ranks else [] for count, folds in schemes.items()}
        few = {count: repeats_of_few_folds(folds, joint[count], len(dataset)) for count, folds in schemes.items()}
        scores_training = train_metrics and RESULTS in tables
        runs = [
            Run(
                name,
                folds,
                scores_training,
                joint=joint[count],
                overviewed=few[count],
                n_folds=count,
                keeps_models=keep_models,
            )
            for name in self.models
            for count, folds in schemes.items()
        ]
        fit_all(dataset, self.models, runs, self.options)
        return self._frame(Outcome(dataset, runs, ranks), tables + [FITTED_MODELS] * keep_models, shown_groups)

    def _frame(self, outcome: Outcome, tables: list[str], shown_groups: Array | None) -> Any:
        by_row, study, (group, run, _) = outcome.by_row, outcome.by_case, np.indices(outcome.shape).reshape(3, -1)
        shown = np.arange(group.size) if shown_groups is None else np.flatnonzero(shown_groups[group])
        if shown.size < group.size:
            by_row, study, run = by_row.take(shown), study.take(shown), run[shown]
        builders: dict[str, Callable[[], Table]] = {
            RESULTS: lambda: _of_groups(outcome.results(self.criteria), shown),
            COEFFICIENTS: partial(fit_tables.coefficients, outcome.runs, run),
            FITTED_MODELS: partial(fit_tables.pickles, outcome.runs, run),
        }
        # Predictions keeps the rows of an ID, and Process says how to read that table.
        details = nested_columns(by_row, [name for name in tables if name in (PREDICTIONS, PROCESS)])
        details |= nested_columns(study, [name for name in tables if name not in (PREDICTIONS, PROCESS, *builders)])
        details |= {name: Nested(study.n_groups, build, len(outcome.dataset)) for name, build in builders.items()}
        of_fits = fit_tables.summaries(outcome.runs, self.criteria, run) if outcome.dataset.inputs.formulas else {}
        return study.frame(
            scores_table(study, outcome.why_undefined) | of_fits | {name: details[name] for name in tables}
        )


def _of_groups(table: Table, groups: Array) -> Table:
    """The rows of some groups, which are numbered anew."""
    table = take(table, np.flatnonzero(np.isin(table[GROUP], groups)))
    return table | {GROUP: np.searchsorted(groups, table[GROUP])}
