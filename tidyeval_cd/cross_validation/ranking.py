"""Handing the joint fits to the core, which ranks the cases across folds by them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tidyeval_cd.arrays.compiled import Array
from tidyeval_cd.cases import Cases
from tidyeval_cd.cross_validation.dataset import Dataset
from tidyeval_cd.cross_validation.folds import Fold
from tidyeval_cd.cross_validation.run import Run
from tidyeval_cd.cross_validation.scoring import predicted_parts
from tidyeval_cd.inputs.participants import merge_ids
from tidyeval_cd.tallies.alignment import with_folds_aligned
from tidyeval_cd.tallies.fold_levels import Overviews, levelled_rivals


class _Output(NamedTuple):
    """One fit's probabilities for some rows, and the run and the fold that it belongs to."""

    rows: Array
    probabilities: Array
    run_number: int
    fold: Fold
    is_joint: bool


def aligned_scores(dataset: Dataset, runs: Sequence[Run], cases: Cases) -> tuple[Array, ...]:
    """The scores on one scale. The groups of `cases` are the dataset's, by runs, by repeats."""
    outputs = list(_outputs(runs, len(dataset)))
    if not any(each.is_joint for each in outputs):
        return with_folds_aligned(cases).aligned
    return with_folds_aligned(cases, levelled_rivals(_overviews(dataset, runs, cases, outputs), len(cases))).aligned


def _outputs(runs: Sequence[Run], n_rows: int) -> Iterator[_Output]:
    """Those of the joint fits, and of any others that kept their predictions of their training rows."""
    for number, run in enumerate(runs):
        for position, (fold, fit) in enumerate([*zip(run.folds, run.fits, strict=True), *run.joint_fits]):
            is_joint = position >= len(run.folds)
            if fit.test is None or fit.test.ndim != 2:
                continue
            if fit.train is not None:
                rows = np.append(fold.test, fold.training_rows(n_rows))
                yield _Output(rows, np.vstack([fit.test, fit.train]), number, fold, is_joint)
            elif is_joint:
                yield _Output(fold.test, fit.test, number, fold, is_joint)


def _overviews(dataset: Dataset, runs: Sequence[Run], cases: Cases, outputs: Sequence[_Output]) -> Overviews:
    rows, probabilities, numbers, folds, is_joint = zip(*outputs, strict=True)
    parts = predicted_parts(dataset.for_model(runs[0].name), rows, probabilities, range(len(rows)), len(rows))
    seen = merge_ids(parts[:1], dataset.study.library)[0].cases
    group, output = np.divmod(seen.group_codes(), len(rows))
    run, repeat = np.array(numbers)[output], np.array([fold.repeat for fold in folds])[output]
    positions = positions_among(cases, seen, (group * len(runs) + run) * (runs[0].folds[-1].repeat + 1) + repeat)
    names = dataset.cases.names().astype(np.int64)
    tested = np.concatenate([number << 32 | names[fold.test] for number, fold in enumerate(folds)])
    is_held_out = np.isin(output.astype(np.int64) << 32 | seen.names(), tested)
    seen = replace(seen, fold=np.asarray(cases.fold)[positions])
    return Overviews(seen, positions, is_held_out, np.array(is_joint)[output])


def positions_among(cases: Cases, others: Cases, block: Array) -> Array:
    """Where each of some rows or IDs stands among the cases of a given block."""
    keys = cases.group_codes().astype(np.int64) << 32 | cases.names()
    order = np.argsort(keys)
    return order[np.searchsorted(keys, block.astype(np.int64) << 32 | others.names(), sorter=order)]
