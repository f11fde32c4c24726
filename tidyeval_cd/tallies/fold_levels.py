"""How high a fold scores as a whole, which its own model knows better than one that held out two of a few folds.

A fold's level under a model is the log odds of its mean probability, less those of all the cases. Whatever the training
outcomes do to all of a model's probabilities so cancels, and no held-out outcome is used.
"""

from typing import NamedTuple

import numpy as np

from tidyeval_cd.arrays.compiled import Array
from tidyeval_cd.cases import Cases
from tidyeval_cd.tallies.alignment import Rivals, fold_grouping

# Levels that differ by less are the same, so that tied cases stay tied.
_DECIMALS = 9


class Overviews(NamedTuple):
    """Cases as several models score them, perhaps with those they trained on. Its groups are the models."""

    cases: Cases
    # Each one's position among the cases that are to be aligned.
    positions: Array
    # Whether its model held it out, and whether that model held out several folds.
    is_held_out: Array
    is_joint: Array


def levelled_rivals(overviews: Overviews, n_cases: int) -> Rivals:
    """What the joint models held out. A fold whose own model is there too is moved to its level under that."""
    seen, positions, is_held_out, is_joint = overviews
    own, rivals = np.flatnonzero(is_held_out & ~is_joint), np.flatnonzero(is_held_out & is_joint)
    if not own.size:
        return Rivals(seen.take(rivals), positions[rivals])
    groupings, moved = (fold_grouping(seen), seen.grouping()), []
    with np.errstate(all="ignore"):
        for scores in seen.scores:
            level = np.subtract(*(_log_odds(each.means(scores)) for each in groupings))
            own_level = np.full(n_cases, np.nan)
            own_level[positions[own]] = level[own]
            shift = np.nan_to_num(own_level[positions[rivals]] - level[rivals], posinf=0, neginf=0)
            moved.append(_log_odds(scores[rivals]) + shift.round(_DECIMALS))
    return Rivals(seen.take(rivals).ranked_by(tuple(moved)), positions[rivals])


def _log_odds(probabilities: Array) -> Array:
    return np.log(probabilities) - np.log1p(-probabilities)
