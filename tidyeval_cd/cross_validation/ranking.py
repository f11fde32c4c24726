"""Handing the joint fits to the core, which ranks the cases across folds by them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tidyeval_cd.arrays.compiled import Array
from tidyeval_cd.cases import Cases
from tidyeval_cd.cross_validation.dataset import Dataset
from tidyeval_cd.cross_validation.folds import Fold
from tidyeval_cd.cross_validation.running import Run
from tidyeval_cd.cross_validation.scoring import predicted_parts
from tidyeval_cd.inputs.participants import merge_ids
from tidyeval_cd.tallies.alignment import Rivals, with_folds_aligned
from tidyeval_cd.tallies.lost_training import Overviews, lost_auc


class _Output(NamedTuple):
    """One fit's probabilities for some rows, and the run and the fold that it belongs to."""

    rows: Array
    probabilities: Array
    run_number: int
    fold: Fold
    is_joint: bool


def aligned_scores(dataset: Dataset, runs: Sequence[Run], cases: Cases) -> tuple[Array, ...]:
    """The scores on one scale. The groups of `cases` are the dataset's, by runs, by repeats."""
    joint = [
        _Output(fold.test, fit.test, number, fold, True)
        for number, run in enumerate(runs)
        for fold, fit in run.joint_fits
        if fit.test is not None and fit.test.ndim == 2
    ]
    if not joint:
        return with_folds_aligned(cases).aligned
    overviews = _overviews(dataset, runs, cases)
    rivals = Rivals(*_located(dataset, runs, cases, joint))
    return with_folds_aligned(cases, rivals, overviews and lost_auc(cases, overviews)).aligned


def _overviews(dataset: Dataset, runs: Sequence[Run], cases: Cases) -> Overviews | None:
    outputs = [
        _Output(
            np.append(fold.test, fold.training_rows(len(dataset))),
            np.vstack([fit.test, fit.train]),
            number,
            fold,
            is_joint,
        )
        for number, run in enumerate(runs)
        for is_joint, fits in [(False, list(zip(run.folds, run.fits, strict=True))), (True, run.joint_fits)]
        for fold, fit in fits
        if fit.test is not None and fit.train is not None and fit.test.ndim == 2
    ]
    if not outputs:
        return None
    seen, positions = _located(dataset, runs, cases, outputs)
    output, names = seen.group_codes() % len(outputs), _names(dataset.cases)
    is_held_out = np.zeros((len(outputs), names.max() + 1), bool)
    for number, each in enumerate(outputs):
        is_held_out[number, names[each.fold.test]] = True
    is_joint = np.array([each.is_joint for each in outputs])
    return Overviews(seen, positions, is_held_out[output, _names(seen)], is_joint[output])


def _located(dataset: Dataset, runs: Sequence[Run], cases: Cases, outputs: Sequence[_Output]) -> tuple[Cases, Array]:
    """The outputs as cases, with a group for each fit in each group, and where they stand among `cases`."""
    rows, probabilities, numbers, folds, _ = zip(*outputs, strict=True)
    parts = predicted_parts(dataset.for_model(runs[0].name), rows, probabilities, range(len(rows)), len(rows))
    found = merge_ids(parts[:1], dataset.study.library)[0].cases
    group, output = np.divmod(found.group_codes(), len(rows))
    run, repeat = np.array(numbers)[output], np.array([fold.repeat for fold in folds])[output]
    positions = positions_among(cases, found, (group * len(runs) + run) * (runs[0].folds[-1].repeat + 1) + repeat)
    return replace(found, fold=np.asarray(cases.fold)[positions]), positions


def positions_among(cases: Cases, others: Cases, block: Array) -> Array:
    """Where each of some rows or IDs stands among the cases of a given block."""
    keys = cases.group_codes().astype(np.int64) << 32 | _names(cases)
    order = np.argsort(keys)
    return order[np.searchsorted(keys, block.astype(np.int64) << 32 | _names(others), sorter=order)]


def _names(cases: Cases) -> Array:
    """What stands for each case in every fit: its ID, or else its row."""
    return cases.rows() if cases.identity is None else cases.identity
