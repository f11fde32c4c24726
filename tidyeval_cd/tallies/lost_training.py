"""The AUC that is lost by training on one fold fewer, as the models that rank across folds must.

A model's AUC is one half, plus the mean place of the positives among all its scores, less that of the negatives. So the
loss shows in how the places of held-out cases differ between their own fold's model and those that held out two folds.
Whatever the other folds' outcomes do to a place, they do to both alike, and it cancels.
"""

from typing import NamedTuple

import numpy as np

from tidyeval_cd.arrays.compiled import Array
from tidyeval_cd.cases import Cases
from tidyeval_cd.tallies.alignment import by_fold, class_sizes, meetings, places


class Overviews(NamedTuple):
    """All the cases as each model scores them, also those it trained on. Its groups are the models."""

    cases: Cases
    # Each one's position among the cases that are to be aligned.
    positions: Array
    # Whether its model held it out, and whether that model held out two folds.
    is_held_out: Array
    is_joint: Array


def lost_auc(cases: Cases, overviews: Overviews) -> Array:
    """For each class with scores, and each group."""
    seen, positions, is_held_out, is_joint = overviews
    n_joint = np.bincount(positions, is_held_out & is_joint, len(cases))[positions]
    contrast = np.where(is_joint, -1 / np.maximum(n_joint, 1), n_joint > 0) * is_held_out
    grouping, within_folds, lost = cases.grouping(), by_fold(seen), []

    def gained(values: Array) -> Array:
        return np.bincount(positions, contrast * values, len(cases))

    for number, scored in enumerate(cases.scored_classes):
        is_positive = cases.target == scored
        positives, negatives = class_sizes(is_positive, grouping)
        rise = gained(places(seen.unaligned[number], seen.grouping()))
        # Pairs within a fold are ranked by its own model, and so lose nothing.
        wins = gained(meetings(seen, number, within_folds)[1])
        up, down, kept = (grouping.sum(each) for each in (rise * is_positive, rise * ~is_positive, wins * is_positive))
        with np.errstate(all="ignore"):
            lost.append(up / positives - down / negatives - kept / (positives * negatives))
    return np.array(lost)
