"""The areas under a ranking's curves, from the sums of its sweep."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from tidyeval_cd.arrays.compiled import Array
from tidyeval_cd.tallies import sweep as sums


@dataclass(frozen=True)
class Areas:
    """Results are one per group. ROC areas are taken on the grid if there is one."""

    # Gives the sums of the sweep: on the grid if passed True, and otherwise exact.
    _sweep: Callable[[bool], Array]
    # The grid stops at 1, so the curve of a group with scores of 1 does not reach (0, 0).
    _lacks_origin: Array | bool = False
    _pooled: "Callable[[], Areas] | None" = None

    @property
    def pooled_auc(self) -> Array:
        """The AUC of the scores of all folds, taken as they are."""
        return (self._pooled() if self._pooled else self).auc

    @property
    def auc(self) -> Array:
        swept = self._sweep(True)
        won = swept[sums.CONCORDANT]
        return (won - self._lacks_origin * swept[sums.TOP_TIES]) / (won + swept[sums.DISCORDANT])

    @property
    def d_auc(self) -> Array:
        area, top, positives, negatives = self._sweep(True)[
            [sums.D_AREA, sums.D_TOP_AREA, sums.POSITIVES, sums.NEGATIVES]
        ]
        return np.where(positives * negatives > 0, np.minimum(area + np.where(self._lacks_origin, 0, top), 1), np.nan)

    @property
    def average_precision(self) -> Array:
        swept = self._sweep(False)
        return swept[sums.STEP_PRECISION] / swept[sums.POSITIVES]

    @property
    def pr_auc(self) -> Array:
        swept = self._sweep(False)
        return swept[sums.TRAPEZOID_PRECISION] / swept[sums.POSITIVES]
