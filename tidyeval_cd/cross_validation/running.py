"""Fitting every model on every fold, through joblib."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from functools import lru_cache
from typing import Any, NamedTuple

from sklearn.utils.parallel import Parallel, delayed

from tidyeval_cd.arrays.compiled import Array
from tidyeval_cd.cross_validation.dataset import Dataset, as_array
from tidyeval_cd.cross_validation.fit_problems import report_problems
from tidyeval_cd.cross_validation.fitting import fit_fold
from tidyeval_cd.cross_validation.folds import Fold
from tidyeval_cd.cross_validation.formula_fitting import FormulaData
from tidyeval_cd.cross_validation.kept_models import vouch_for
from tidyeval_cd.cross_validation.recipes import fit_values, recipes_of
from tidyeval_cd.cross_validation.run import Run
from tidyeval_cd.cross_validation.scoring import BATCH_ROWS, score_fits
from tidyeval_cd.learning.estimators import (
    ignores_names,
    may_give_probabilities,
)
from tidyeval_cd.limits import check_cells
from tidyeval_cd.runtime.progress import progress_bar

_QUIET_SECONDS = 2
# A formula without random effects is so quick that one task fits it to several folds, up to so many rows in all.
_ROWS_OF_A_TASK = 1 << 17


class _Job(NamedTuple):
    """One of joblib's tasks: some folds of a run, each with whether it is a joint one."""

    run: Run
    folds: Sequence[tuple[Fold, bool]]


def fit_all(dataset: Dataset, models: Mapping[Any, Any], runs: Sequence[Run], options: Mapping[str, Any]) -> None:
    """Fill in the fits of each run, and report those that failed."""
    n_predicted = sum(run.n_predicted(len(dataset)) for run in runs)
    check_cells(n_predicted * max(1, len(dataset.cases.classes)), "The predictions", "Use fewer models or repeats.")
    per_row, training = fit_values(dataset, options), _TrainingScores(dataset)
    callers = [_estimator_calls(dataset, models, runs, per_row, options), _formula_calls(dataset, per_row, options)]
    jobs = [job for run in runs for job in _jobs(run, models[run.name], dataset)]
    calls = (callers[job.run.name in dataset.inputs.formulas](job) for job in jobs)
    parallel, n_fits = Parallel(options["n_jobs"], return_as="generator"), sum(len(job.folds) for job in jobs)
    with progress_bar("", n_fits, options["progress"], _QUIET_SECONDS) as bar, closing(parallel(calls)) as done:
        for fits, (run, folds) in zip(done, jobs, strict=True):
            for fit, (fold, is_joint) in zip(fits, folds, strict=True):
                if is_joint:
                    run.joint_fits.append((fold, fit))
                    continue
                training.add(run, fold, fit.train if run.scores_training else None)
                run.fits.append(fit if fold.repeat in run.overviewed else replace(fit, train=None))
                if fit.model is not None:
                    vouch_for(fit.model)
            bar.set_description(str(run.name), refresh=False)
            bar.update(len(fits))
    training.score()
    report_problems(dataset, runs)


def _jobs(run: Run, model: Any, dataset: Dataset) -> list[_Job]:
    formula = dataset.inputs.formulas.get(run.name)
    joint = run.joint if formula or may_give_probabilities(model) else ()
    folds = [(fold, False) for fold in run.folds] + [(fold, True) for fold in joint]
    size = max(1, _ROWS_OF_A_TASK // len(dataset)) if formula and not formula.random else 1
    return [_Job(run, folds[start : start + size]) for start in range(0, len(folds), size)]


def _estimator_calls(
    dataset: Dataset,
    models: Mapping[Any, Any],
    runs: Sequence[Run],
    per_row: Mapping[str, Array],
    options: Mapping[str, Any],
) -> Callable[[_Job], Any]:
    targets, n_repeats, names = dataset.targets(), runs[0].folds[-1].repeat + 1, dataset.inputs.features
    recipes = {name: recipes_of(name, models[name], dataset, per_row, n_repeats, options) for name in names}
    # A model that is kept must know the names of its columns, to check those of the frames that it gets later.
    takes_array = {name: ignores_names(models[name]) and not runs[0].keeps_models for name in names}

    @lru_cache(maxsize=2)
    def features(columns: tuple[Any, ...], is_array: bool) -> Any:
        return as_array(dataset.features(columns)) if is_array else dataset.features(columns)

    def call(job: _Job) -> Any:
        run, ((fold, is_joint),) = job
        given, split = features(tuple(names[run.name]), takes_array[run.name]), run.split(fold, is_joint, len(dataset))
        return delayed(fit_fold)(recipes[run.name][fold.repeat], given, targets, per_row, split, run.describe([fold]))

    return call


def _formula_calls(dataset: Dataset, per_row: Mapping[str, Array], options: Mapping[str, Any]) -> Callable[[_Job], Any]:
    data = FormulaData.of(dataset, per_row.get("sample_weight"), options["on_error"] == "raise")

    def call(job: _Job) -> Any:
        splits = [job.run.split(fold, is_joint, len(dataset)) for fold, is_joint in job.folds]
        descriptions = [job.run.describe([fold]) for fold, _ in job.folds]
        return delayed(FormulaData.fit)(data, dataset.inputs.formulas[job.run.name], splits, descriptions)

    return call


class _TrainingScores:
    """Scores training predictions a batch at a time: singly is slow, and those of all folds might not fit in memory."""

    def __init__(self, dataset: Dataset) -> None:
        self._dataset = dataset
        self._waiting: list[tuple[Run, Fold, Array]] = []
        self._n_rows, self._kind = 0, None

    def add(self, run: Run, fold: Fold, output: Array | None) -> None:
        kind: Any = None if output is None else (self._dataset.scored_alike(run.name), output.shape[1:])
        if kind != self._kind or self._n_rows > BATCH_ROWS:
            self.score()
        if output is None:
            run.train_scores.append(score_fits(self._dataset, [], [], [], 1))
            return
        self._waiting.append((run, fold, output))
        self._n_rows, self._kind = self._n_rows + len(output) + self._dataset.cases.n_groups, kind

    def score(self) -> None:
        if not self._waiting:
            return
        runs, folds, outputs = zip(*self._waiting, strict=True)
        rows = [fold.training_rows(len(self._dataset)) for fold in folds]
        scores = score_fits(self._dataset.for_model(runs[0].name), rows, outputs, range(len(rows)), len(rows))
        for number, run in enumerate(runs):
            run.train_scores.append(scores[:, :, number : number + 1])
        self._waiting, self._n_rows = [], 0
