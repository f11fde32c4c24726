"""How much wider the variance of a cross-validated metric is than that of a fixed model's."""

import numpy as np

from tidyeval_cd.arrays.codes import combine
from tidyeval_cd.arrays.compiled import Array
from tidyeval_cd.arrays.grouping import Grouping
from tidyeval_cd.cases import Cases
from tidyeval_cd.tallies.counts import count_classes
from tidyeval_cd.tallies.totals import Statistic

# Folds train each other's models, which on pure noise about doubles a variance. This holds up to five folds.
_USUAL, _USUAL_FOLDS, _MOST_FOLDS = 1.5**2, 5, 80
# Between these z scores, a classifier goes from one that may be fitting noise to one that clearly is not.
_MAY_BE_NOISE, _IS_SKILLED = 3, 5
# A regression's variance grows by this, divided by the share of its error that is not its fit's own noise.
_PER_SHARE, _MOST = 1.25, 3**2


def count_distinct(cases: Cases, codes: Array) -> Array:
    """How many different codes each group has."""
    examples = combine(cases.group, cases.n_groups, codes, int(codes.max()) + 1).examples
    return np.bincount(cases.group_codes()[examples], minlength=cases.n_groups)


def training_inflation(cases: Cases, grouping: Grouping) -> Array:
    """Small folds make it worse for a classifier near chance, since holding out one can turn its model round."""
    if cases.fold is None:
        return np.ones(cases.n_groups)
    n_folds, growth = count_distinct(cases, cases.fold), np.ones(cases.n_groups)
    if cases.predicted is not None and n_folds.max() > _USUAL_FOLDS:
        near_chance = np.interp(np.nan_to_num(_skill(cases, grouping)), [_MAY_BE_NOISE, _IS_SKILLED], [1, 0])
        growth = (n_folds.clip(_USUAL_FOLDS, _MOST_FOLDS) / _USUAL_FOLDS) ** (near_chance / 2)
    inflation = _USUAL * growth
    if cases.form == "values":
        inflation = np.fmax(inflation, _PER_SHARE / np.maximum(_unavoidable_share(cases, grouping), _PER_SHARE / _MOST))
    return np.where(n_folds > 1, inflation, 1.0)


def _unavoidable_share(cases: Cases, grouping: Grouping) -> Array:
    """The share of the errors' variance that goes with the targets. The rest is noise that the fit picked up.

    Under least squares it is the share of the rows that is left as degrees of freedom for the errors.
    """
    with np.errstate(all="ignore"):
        target, error = grouping.centred(cases.target), grouping.centred(cases.target - cases.scores[0])
        return grouping.sum(error * target) / grouping.sum(error**2)


def _skill(cases: Cases, grouping: Grouping) -> Array:
    """A z score of the calls against chance: their correlation with the classes, times the root of the units."""
    c = count_classes(cases, grouping, by_difficulty=False)
    covariance = (c.tp * c.tn - c.fp * c.fn).sum(axis=1)
    variances = (c.positives * c.negatives).sum(axis=1) * (c.called_positive * c.called_negative).sum(axis=1)
    n_units = grouping.n if cases.weight_type == "frequency" else np.diff(grouping.bounds)
    with np.errstate(all="ignore"):
        return covariance * np.sqrt((n_units if cases.unit is None else count_distinct(cases, cases.unit)) / variances)


TRAINING_INFLATION = Statistic(training_inflation, np.maximum)
