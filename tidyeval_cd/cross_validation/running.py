"""Fitting every model on every fold, through joblib."""

from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils.parallel import Parallel, delayed

from tidyeval_cd.arrays.compiled import Array
from tidyeval_cd.cross_validation.dataset import Dataset, as_array
from tidyeval_cd.cross_validation.fitting import Fit, Recipe, Split, fit_fold
from tidyeval_cd.cross_validation.folds import Fold
from tidyeval_cd.cross_validation.formula_fitting import FormulaData
from tidyeval_cd.cross_validation.isolation import Isolation
from tidyeval_cd.cross_validation.kept_models import vouch_for
from tidyeval_cd.cross_validation.scorers import Scorer
from tidyeval_cd.cross_validation.scoring import BATCH_ROWS, score_fits
from tidyeval_cd.errors import FitError, FitWarning, InputError, LimitError, listing, warn
from tidyeval_cd.learning.estimators import (
    ignores_names,
    may_give_probabilities,
    needs_difficulty,
    parts,
    seeded,
    takes_pairs,
)
from tidyeval_cd.learning.fit_arguments import FitArguments, can_route, with_fit_arguments
from tidyeval_cd.learning.inner_folds import with_grouped_folds
from tidyeval_cd.learning.numbered_classes import with_numbered_classes
from tidyeval_cd.limits import MAX_CELLS, check_cells
from tidyeval_cd.names import SINGULAR_FITS
from tidyeval_cd.runtime.progress import progress_bar

_QUIET_SECONDS = 2
_MOST_NAMED = 10
# A formula without random effects is so quick that one task fits it to several folds, up to so many rows in all.
_ROWS_OF_A_TASK = 1 << 17


@dataclass(frozen=True)
class Run:
    """One model over a set of folds, with the fit and the training scores of each. `size` is a learning curve's."""

    name: Any
    folds: Sequence[Fold]
    scores_training: bool
    size: int | None = None
    # The folds that are held out together as well, for ranking, and their fits.
    joint: Sequence[Fold] = ()
    # The repeats whose fits all keep their predictions of their training rows, also for ranking.
    overviewed: Collection[int] = ()
    # Where several numbers of folds are compared, this run's.
    n_folds: int | None = None
    keeps_models: bool = False
    joint_fits: list[tuple[Fold, Fit]] = field(default_factory=list)
    fits: list[Fit] = field(default_factory=list)
    train_scores: list[Array] = field(default_factory=list)

    @property
    def is_complete(self) -> bool:
        return all(fit.error is None for fit in self.fits)

    def describe(self, folds: Sequence[Fold]) -> str:
        """This model and some of its folds, for a message."""
        size = "" if self.size is None else f" at training size {self.size:,}"
        count = "" if self.n_folds is None else f" with {self.n_folds:,} folds"
        return f"Model {self.name!r}{size}{count} in {_describe_folds(folds, self.folds)}"

    def n_predicted(self, n_rows: int) -> int:
        """How many predictions its fits keep."""
        return sum(n_rows if fold.repeat in self.overviewed else fold.test.size for fold in (*self.folds, *self.joint))

    def split(self, fold: Fold, is_joint: bool, n_rows: int) -> Split:
        predicts_train = (self.scores_training and not is_joint) or fold.repeat in self.overviewed
        return Split(
            fold.training_rows(n_rows), fold.test, is_joint, predicts_train, self.keeps_models and not is_joint
        )


class _Job(NamedTuple):
    """One of joblib's tasks: some folds of a run, each with whether it is a joint one."""

    run: Run
    folds: Sequence[tuple[Fold, bool]]


def fit_all(dataset: Dataset, models: Mapping[Any, Any], runs: Sequence[Run], options: Mapping[str, Any]) -> None:
    """Fill in the fits of each run, and report those that failed."""
    n_predicted = sum(run.n_predicted(len(dataset)) for run in runs)
    check_cells(n_predicted * max(1, len(dataset.cases.classes)), "The predictions", "Use fewer models or repeats.")
    per_row, training = _per_row(dataset, options), _TrainingScores(dataset)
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
    _report(dataset, runs)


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
    recipes = {name: _recipes(name, models[name], dataset, per_row, n_repeats, options) for name in names}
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


def _per_row(dataset: Dataset, options: Mapping[str, Any]) -> dict[str, Array]:
    """What `fit` may be told of each row, under scikit-learn's names."""
    weight = dataset.cases.weight if options["weighted_fit"] else None
    groups = dataset.participants
    if groups is None and weight is not None:
        # So that a search can keep the copies of a row together.
        groups = np.arange(len(dataset))
    difficulty = dataset.cases.difficulty if len(dataset.study.parts) == 1 else None
    offered = {"sample_weight": weight, "groups": groups, "difficulty": difficulty}
    return {name: values for name, values in offered.items() if values is not None}


def _recipes(
    name: Any, model: Any, dataset: Dataset, per_row: Mapping[str, Array], n_repeats: int, options: Mapping[str, Any]
) -> list[Recipe]:
    if "difficulty" not in per_row and needs_difficulty(model):
        raise InputError(f"Model {name!r} is tuned by a d_ metric, which needs one column as difficulty_col.")
    if needs_difficulty(model) and not can_route(model):
        raise InputError(
            f"Model {name!r} is tuned by a d_ metric, but scikit-learn cannot route difficulties past one of its "
            "parts, such as AdaBoost. Tune it by another metric."
        )
    for part in parts(model):
        if isinstance(part, Scorer):
            part.join_run(dataset.study.task, dataset.labels(), dataset.cases.positive)
    given = model
    model, arguments = _prepared(name, given, dataset, set(per_row), copies_rows=False)
    if copies_rows := "sample_weight" in per_row and not arguments.has_weights:
        model, arguments = _prepared(name, given, dataset, set(per_row) - {"sample_weight"}, copies_rows=True)
    is_sampled = dataset.cases.weight_type == "sampling"
    pairs = _pair_columns(name, dataset) if takes_pairs(model) else None
    if copies_rows:
        weights = per_row["sample_weight"]
        _check_copies(name, weights, is_sampled, len(dataset.inputs.features[name]) if pairs is None else weights.sum())
    model = with_numbered_classes(model)
    isolation, raises = Isolation.of(model), options["on_error"] == "raise"
    seeds = [(options["random_state"] + repeat) % 2**32 for repeat in range(n_repeats)]
    return [
        Recipe(
            seeded(model, seed), seed, dataset.labels(), arguments, isolation, copies_rows, is_sampled, raises, pairs
        )
        for seed in seeds
    ]


def _prepared(
    name: Any, model: Any, dataset: Dataset, available: set[str], copies_rows: bool
) -> tuple[Any, FitArguments]:
    is_routed = False
    if copies_rows or dataset.participants is not None:
        model, is_routed = with_grouped_folds(name, model, bool(dataset.cases.classes), copies_rows, len(dataset))
    return with_fit_arguments(model, available, is_routed)


def _pair_columns(name: Any, dataset: Dataset) -> Array:
    n_rows, n_features = dataset.source.n_rows, len(dataset.inputs.features[name])
    if n_features != n_rows:
        raise InputError(
            f"Model {name!r} takes a precomputed kernel or distances, with a feature column for each row in the same "
            f"order. The data has {n_rows:,} rows and {n_features:,} such columns. Name them in feature_cols."
        )
    return dataset.cases.rows()


def _check_copies(name: Any, weights: Array, is_sampled: bool, n_features: int) -> None:
    problem = f"Model {name!r} takes no sample_weight, and its rows cannot be repeated instead"
    remedy = "Pass weighted_fit=False to use the weights in the scores alone."
    if is_sampled:
        raise InputError(f"{problem}, as weight_col holds fractions or sampling weights. {remedy}")
    if weights.sum() * n_features > MAX_CELLS:
        raise LimitError(f"{problem}: {weights.sum():,.0f} rows pass the limit of {MAX_CELLS:,} cells. {remedy}")


def _report(dataset: Dataset, runs: Sequence[Run]) -> None:
    problems = []
    for run in runs:
        failed = [(fold, fit.error) for fold, fit in zip(run.folds, run.fits, strict=True) if fit.error]
        if failed:
            problems.append(f"{run.describe([fold for fold, _ in failed])} failed: {failed[0][1]}")
    if len(problems) == len(runs):
        raise FitError("\n".join(["No model could be fitted in all its folds.", *problems[:_MOST_NAMED]]))
    if problems:
        problems = ["Some fits failed, so these models have no scores.", *_first_few(problems, "have errors")]
    for run in (run for run in runs if run.name == runs[0].name):
        problems += _unseen_classes(dataset, run)
    for run in (run for run in runs if run.is_complete):
        if errors := [fit.error for _, fit in run.joint_fits if fit.error]:
            problems.append(
                f"Model {run.name!r} failed in {len(errors):,} of the {len(run.joint_fits):,} fits that hold out "
                f"several folds to rank their cases, so those cases are not compared: {errors[0]}"
            )
    if problems := problems + _notices(runs):
        warn("\n".join(problems), FitWarning)


def _notices(runs: Sequence[Run]) -> list[str]:
    """The warnings of the first few formulas that have any. A singular fit is a valid one, and is only counted."""
    found = []
    for run in runs:
        texts = [[notice.text for notice in fit.notices if notice.counted_in != SINGULAR_FITS] for fit in run.fits]
        if any(texts):
            found.append(f"{run.describe(list(compress(run.folds, texts)))}: {' '.join(next(filter(None, texts)))}")
    return _first_few(found, "have warnings")


def _first_few(sentences: list[str], what: str) -> list[str]:
    more = len(sentences) - _MOST_NAMED
    return sentences[:_MOST_NAMED] + [f"{more:,} more models {what}, which are in the Results table."] * (more > 0)


def _unseen_classes(dataset: Dataset, run: Run) -> list[str]:
    classes, target = dataset.cases.classes, dataset.cases.target
    if not classes:
        return []
    totals = np.bincount(target, minlength=len(classes))

    def trained(fold: Fold) -> Array:
        counts = np.bincount(target[fold.test if fold.train is None else fold.train], minlength=len(classes))
        return totals - counts if fold.train is None else counts

    is_unseen = np.array([trained(fold) == 0 for fold in run.folds])
    if not is_unseen.any():
        return []
    labels = listing(classes[position] for position in np.flatnonzero(is_unseen.any(axis=0)))
    folds = _describe_folds(list(compress(run.folds, map(any, is_unseen))), run.folds)
    size = "" if run.size is None else f" at training size {run.size:,}"
    return [f"The training rows of {folds}{size} lack a class ({labels}), which there gets probability 0."]


def _describe_folds(folds: Sequence[Fold], among: Sequence[Fold]) -> str:
    is_repeated = among[-1].repeat > 0
    shown = [f"fold {fold.label!r}" + f" of repeat {fold.repeat + 1}" * is_repeated for fold in folds[:5]]
    return ", ".join(shown) + (f" and {len(folds) - 5:,} more" if len(folds) > 5 else "")
