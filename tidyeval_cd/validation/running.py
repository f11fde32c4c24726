"""Fitting every model on every fold, through joblib."""

import sys
import warnings
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import Any

import numpy as np
from sklearn.utils.parallel import Parallel, delayed
from tqdm import tqdm

from tidyeval_cd.arrays.compiled import Array
from tidyeval_cd.errors import FitError, FitWarning, InputError, LimitError, listing
from tidyeval_cd.limits import MAX_CELLS, check_cells
from tidyeval_cd.metrics.undefined import callers_level
from tidyeval_cd.options import check_choice, check_flag, check_integer
from tidyeval_cd.validation.estimators import (
    FitArguments,
    ignores_names,
    needs_difficulty,
    parts,
    seeded,
    with_grouped_searches,
)
from tidyeval_cd.validation.fitting import Fit, Recipe, fit_fold
from tidyeval_cd.validation.folds import Fold
from tidyeval_cd.validation.isolation import Isolation
from tidyeval_cd.validation.sample import Sample, as_array
from tidyeval_cd.validation.scorers import Scorer
from tidyeval_cd.validation.scoring import Predicted, Scores

_QUIET_SECONDS = 2


@dataclass(frozen=True)
class Settings:
    """The arguments that say how models are fitted."""

    train_metrics: bool
    weighted_fit: bool
    on_error: str
    seed: int
    n_jobs: int | None
    progress: bool

    @classmethod
    def of(
        cls, train_metrics: Any, weighted_fit: Any, on_error: Any, random_state: Any, n_jobs: Any, progress: Any
    ) -> "Settings":
        if n_jobs is not None and not check_integer("n_jobs", n_jobs, -(2**15)):
            raise InputError("n_jobs cannot be 0. Pass a number of workers, or -1 for one on each core.")
        if random_state is None:
            random_state = np.random.default_rng().integers(2**32)
        return cls(
            check_flag("train_metrics", train_metrics),
            check_flag("weighted_fit", weighted_fit),
            check_choice("on_error", on_error, ["warn", "raise"]),
            check_integer("random_state", random_state, 0, 2**32 - 1),
            n_jobs,
            check_flag("progress", progress),
        )


@dataclass(frozen=True)
class Run:
    """One model over a set of folds, with the fit and the training scores of each. `size` is a learning curve's."""

    name: Any
    folds: Sequence[Fold]
    scores_training: bool
    size: int | None = None
    fits: list[Fit] = field(default_factory=list)
    train_scores: list[Scores | None] = field(default_factory=list)

    @property
    def is_complete(self) -> bool:
        return all(fit.error is None for fit in self.fits)

    def predicted(self, sample: Sample, blocks: Iterable[int]) -> Predicted | None:
        """The test predictions of the folds that were fitted, each in its block."""
        fitted = [
            (fold.test, fit.test, block)
            for fold, fit, block in zip(self.folds, self.fits, blocks, strict=True)
            if fit.test is not None
        ]
        return Predicted.of(sample, *zip(*fitted, strict=True)) if fitted else None

    def describe(self, folds: Sequence[Fold]) -> str:
        """This model and some of its folds, for a message."""
        size = "" if self.size is None else f" at training size {self.size:,}"
        return f"Model {self.name!r}{size} in {_describe_folds(folds, self.folds)}"


def fit_all(sample: Sample, models: Mapping[Any, Any], runs: Sequence[Run], settings: Settings) -> None:
    """Fill in the fits of each run, and report those that failed."""
    n_predicted = sum(fold.test.size for run in runs for fold in run.folds)
    check_cells(n_predicted * max(1, len(sample.cases.classes)), "The predictions", "Use fewer models or repeats.")
    features, targets, per_row = sample.features(), sample.targets(), _per_row(sample, settings)
    n_repeats = runs[0].folds[-1].repeat + 1
    recipes = {name: _recipes(name, model, sample, per_row, n_repeats, settings) for name, model in models.items()}
    takes_array = {name: ignores_names(model) for name, model in models.items()}
    array = as_array(features) if any(takes_array.values()) else None
    jobs = [(run, fold) for run in runs for fold in run.folds]
    calls = (
        delayed(fit_fold)(
            recipes[run.name][fold.repeat],
            array if takes_array[run.name] else features,
            targets,
            per_row,
            fold.training_rows(len(sample)),
            fold.test,
            run.scores_training,
            run.describe([fold]),
        )
        for run, fold in jobs
    )
    parallel = Parallel(settings.n_jobs, return_as="generator")
    with _bar(len(jobs), settings.progress) as bar, closing(parallel(calls)) as fits:
        for fit, (run, fold) in zip(fits, jobs, strict=True):
            scores = None
            if fit.train is not None:
                # Scored at once, so that the training predictions of all folds are never held together.
                scores = Predicted.of(sample, [fold.training_rows(len(sample))], [fit.train], [0]).scores()
            run.fits.append(replace(fit, train=None))
            run.train_scores.append(scores)
            bar.set_description(str(run.name), refresh=False)
            bar.update()
    _report(sample, runs)


def _bar(total: int, is_wanted: bool) -> tqdm:
    is_shown = is_wanted and sys.stderr is not None
    interval = 0.1 if is_shown and sys.stderr.isatty() else 5
    return tqdm(
        total=total, unit="fit", delay=_QUIET_SECONDS, mininterval=interval, miniters=1, leave=False,
        disable=not is_shown,
    )  # fmt: skip


def _per_row(sample: Sample, settings: Settings) -> dict[str, Array]:
    """What `fit` may be told of each row, under scikit-learn's names."""
    weight = sample.cases.weight if settings.weighted_fit else None
    groups = sample.participants
    if groups is None and weight is not None:
        # So that a search can keep the copies of a row together.
        groups = np.arange(len(sample))
    difficulty = sample.cases.difficulty if len(sample.by_row.parts) == 1 else None
    offered = {"sample_weight": weight, "groups": groups, "difficulty": difficulty}
    return {name: values for name, values in offered.items() if values is not None}


def _recipes(
    name: Any, model: Any, sample: Sample, per_row: Mapping[str, Array], n_repeats: int, settings: Settings
) -> list[Recipe]:
    if "difficulty" not in per_row and needs_difficulty(model):
        raise InputError(f"Model {name!r} is tuned by a d_ metric, which needs one column as difficulty_col.")
    for part in parts(model):
        if isinstance(part, Scorer):
            part.check(sample.cases.task, sample.labels())
    arguments = FitArguments.of(model, set(per_row))
    copies_rows = "sample_weight" in per_row and "sample_weight" not in arguments.kinds.values()
    if copies_rows:
        _check_copies(name, per_row["sample_weight"], len(sample.feature_names))
    if copies_rows or sample.participants is not None:
        model = with_grouped_searches(name, model, bool(sample.cases.classes), copies_rows)
        arguments = FitArguments.of(model, set(per_row))
    isolation, raises = Isolation.of(model), settings.on_error == "raise"
    seeds = [(settings.seed + repeat) % 2**32 for repeat in range(n_repeats)]
    return [
        Recipe(seeded(model, seed), seed, sample.labels(), arguments, isolation, copies_rows, raises) for seed in seeds
    ]


def _check_copies(name: Any, weights: Array, n_features: int) -> None:
    problem = f"Model {name!r} takes no sample_weight, and its rows cannot be repeated instead"
    remedy = "Pass weighted_fit=False to use the weights in the scores alone."
    if (weights % 1).any():
        raise InputError(f"{problem}, as weight_col holds fractions. {remedy}")
    if weights.sum() * n_features > MAX_CELLS:
        raise LimitError(f"{problem}: {weights.sum():,.0f} rows pass the limit of {MAX_CELLS:,} cells. {remedy}")


def _report(sample: Sample, runs: Sequence[Run]) -> None:
    problems = []
    for run in runs:
        failed = [(fold, fit.error) for fold, fit in zip(run.folds, run.fits, strict=True) if fit.error]
        if failed:
            problems.append(f"{run.describe([fold for fold, _ in failed])} failed: {failed[0][1]}")
    if len(problems) == len(runs):
        raise FitError("\n".join(["No model could be fitted in all its folds.", *problems]))
    if problems:
        problems.insert(0, "Some fits failed, so these models have no scores.")
    for run in (run for run in runs if run.name == runs[0].name):
        problems += _unseen_classes(sample, run)
    problems += _pooling_bias(sample, runs[0].folds)
    if problems:
        warnings.warn("\n".join(problems), FitWarning, stacklevel=callers_level())


def _unseen_classes(sample: Sample, run: Run) -> list[str]:
    classes, target = sample.cases.classes, sample.cases.target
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


def _pooling_bias(sample: Sample, folds: Sequence[Fold]) -> list[str]:
    """Holding out rows of one class makes that class rarer in training, which lowers just their probabilities."""
    ranking = [measure.name for measure in sample.measures if measure.is_served_by("scores")]
    if not ranking or len(folds) == folds[-1].repeat + 1:
        return []
    n_single = sum(np.ptp(sample.cases.target[fold.test]) == 0 for fold in folds)
    if n_single <= len(folds) / 2:
        return []
    return [
        f"{n_single:,} of the {len(folds):,} test folds hold a single class. Ranking metrics ({listing(ranking)}) "
        "pool the folds, and can then come out far too low. Use folds that mix the classes, such as folds=5, and "
        "compare with each fold's own scores in Results."
    ]


def _describe_folds(folds: Sequence[Fold], among: Sequence[Fold]) -> str:
    is_repeated = among[-1].repeat > 0
    shown = [f"fold {fold.label!r}" + f" of repeat {fold.repeat + 1}" * is_repeated for fold in folds[:5]]
    return ", ".join(shown) + (f" and {len(folds) - 5:,} more" if len(folds) > 5 else "")
