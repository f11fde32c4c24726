"""The one error or warning about fits that failed or need a second look."""

from collections.abc import Sequence
from itertools import compress

import numpy as np

from tidyeval_cd.arrays.compiled import Array
from tidyeval_cd.cross_validation.dataset import Dataset
from tidyeval_cd.cross_validation.folds import Fold
from tidyeval_cd.cross_validation.run import Run, describe_folds
from tidyeval_cd.errors import FitError, FitWarning, listing, warn
from tidyeval_cd.names import SINGULAR_FITS

_MOST_NAMED = 10


def report_problems(dataset: Dataset, runs: Sequence[Run]) -> None:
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
    folds = describe_folds(list(compress(run.folds, map(any, is_unseen))), run.folds)
    size = "" if run.size is None else f" at training size {run.size:,}"
    return [f"The training rows of {folds}{size} lack a class ({labels}), which there gets probability 0."]
