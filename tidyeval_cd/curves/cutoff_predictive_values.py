"""The predictive values to expect of a chosen cutoff, from what the folds' cutoffs did on their held-out cases."""

import numpy as np

from tidyeval_cd.arrays.compiled import Array
from tidyeval_cd.metrics.measures import Measure
from tidyeval_cd.tallies.counts import Counts

# The cases drawn by chance that join those called, where the scores show no signal. Set by benchmarks/cutoffs.py.
_CHANCE_CASES = 15


def is_predictive(measure: Measure) -> bool:
    """Whether it depends only on how often each of the two calls is right, and not on how often each is made."""
    # The same table, and then with three times the positive calls and twice the negative ones.
    cells = np.array([[17.0, 51], [5, 15], [3, 6], [29, 58]])
    with np.errstate(all="ignore"):
        values = np.broadcast_to(measure.of_counts(Counts(*cells)), 2)
    return bool(np.isclose(values[0], values[1], rtol=1e-9, atol=0))


def chance_cases(auc: float, resampled: Array) -> float:
    """How many such cases join. They fall away as the likelihood that the AUC is 0.5."""
    resampled = resampled[np.isfinite(resampled)]
    if not auc > 0.5 or not resampled.size:
        return _CHANCE_CASES
    with np.errstate(divide="ignore"):
        return _CHANCE_CASES * np.exp(-0.5 * (auc - 0.5) ** 2 / resampled.var())


def predictive_counts(held_out: Counts, at_hand: Counts, points: Array, n_repeats: int, chance: float) -> Counts:
    """Counts with the expected predictive values. `points` are the folds' cutoffs, and `chance` a share of the sample.

    A plain sum over the folds would be ruled by the lenient cutoffs, which call the most cases and are the least often
    right. So each fold's calls count in inverse proportion to the calls that its cutoff makes.

    A cutoff that meets a bound by one or two lucky cases does so in most folds too. Hence the share drawn by chance.
    """

    def side(right: Array, wrong: Array, calls: Array, if_all_called: list[float]) -> Array:
        cells = np.array([right, wrong])
        evened = cells @ np.divide(1, calls, out=np.zeros(calls.size), where=calls > 0)
        if not evened.any():
            return np.zeros(2)
        return evened * cells.sum() / (n_repeats * evened.sum()) + chance * np.array(if_all_called)

    tp, fp = side(held_out.tp, held_out.fp, at_hand.called_positive[points], [at_hand.tp[-1], at_hand.fp[-1]])
    tn, fn = side(held_out.tn, held_out.fn, at_hand.called_negative[points], [at_hand.tn[0], at_hand.fn[0]])
    return Counts(*np.array([[tp], [fp], [fn], [tn]]))
