"""Item response theory: a model gets a case right with the log odds ``intercept + slope * ability``.

Models are few and cases many, so no parameter is known well enough to be taken as fixed. Each gets a normal
posterior, found by variational Newton steps, under normal priors whose spreads are learned along the way.
"""

import math
from dataclasses import dataclass

import numpy as np

from tidyeval_cd.arrays.compiled import Array, helper, kernel

# Around a mean slope of 1. It leaves room for a case on which the better models do worse.
_SLOPE_VARIANCE = 0.25
# The bounds keep the priors proper where all are alike, and where abilities explain every answer.
_LEAST_VARIANCE, _MOST_VARIANCE = 0.01, 25.0
_TOLERANCE, _MOST_STEPS = 1e-3, 1000
# Beyond this many models, evenly spaced ones stand for them all.
_MOST_ABILITIES = 256
# The rows of the array of cases, and of that of models.
_INTERCEPT, _SLOPE, _INTERCEPT_VARIANCE, _COVARIANCE, _VARIANCE_OF_SLOPE = range(5)
_ABILITY, _ABILITY_VARIANCE = range(2)


@dataclass(frozen=True)
class ResponseFit:
    # For each answer, its expected mark.
    expected: Array
    # For each case: the mean expected mark of all models, the slope for one standard deviation of ability, and the
    # mean ability of the models that answered it.
    expected_of_all: Array
    discrimination: Array
    audience: Array


def fit_responses(bounds: Array, model: Array, mark: Array, copies: Array, has_slopes: bool) -> ResponseFit:
    """Fit marks from 0 to 1. Models are codes from 0.

    The marks of case `i` are ``mark[bounds[i]:bounds[i + 1]]``, and it stands for `copies[i]` cases.
    """
    shares = copies / copies.sum()
    cases, models = np.zeros((5, bounds.size - 1)), np.zeros((2, model.max() + 1))
    cases[_SLOPE] = 1
    intercepts, slopes, abilities = cases[_INTERCEPT], cases[_SLOPE], models[_ABILITY]
    prior_means, intercept_variance, ability_variance = np.zeros(slopes.size), 4.0, 4.0
    for _ in range(_MOST_STEPS):
        before = np.concatenate([intercepts, slopes, abilities])
        slope_and_curvature = np.zeros(models.shape)
        _step_cases(bounds, model, mark, models, prior_means, intercept_variance, has_slopes, cases)
        _sum_for_models(bounds, model, mark, copies, models, cases, slope_and_curvature)
        models[_ABILITY_VARIANCE] = 1 / (slope_and_curvature[1] + 1 / ability_variance)
        abilities += np.clip((slope_and_curvature[0] - abilities / ability_variance) * models[_ABILITY_VARIANCE], -1, 1)

        # The answers fix neither the origin nor the unit of ability.
        intercepts += slopes * abilities.mean()
        abilities -= abilities.mean()
        abilities *= shares @ slopes
        slopes /= shares @ slopes
        audience = np.add.reduceat(abilities[model], bounds[:-1]) / np.diff(bounds)
        prior_means = trend(intercepts, audience, shares)
        intercept_variance = _prior_variance(intercepts - prior_means, cases[_INTERCEPT_VARIANCE], shares)
        ability_variance = _prior_variance(abilities, models[_ABILITY_VARIANCE])
        if np.abs(np.concatenate([intercepts, slopes, abilities]) - before).max() < _TOLERANCE:
            break

    count = min(abilities.size, _MOST_ABILITIES)
    typical = abilities.argsort()[((np.arange(count) + 0.5) * abilities.size / count).astype(np.int32)]
    fit = ResponseFit(np.empty(mark.size), np.zeros(slopes.size), slopes * math.sqrt(ability_variance), audience)
    _expect(bounds, model, typical, models, cases, fit.expected, fit.expected_of_all)
    return fit


def trend(values: Array, audience: Array, shares: Array | None = None) -> Array:
    """What to expect of each case's value from who answered it, since strong models may have been given hard cases."""
    centred = audience - _mean(audience, shares)
    slope = _mean(centred * values, shares) / (_mean(centred**2, shares) + _LEAST_VARIANCE)
    return _mean(values, shares) + slope * centred


def _prior_variance(means: Array, variances: Array, shares: Array | None = None) -> float:
    variance = _mean((means - _mean(means, shares)) ** 2 + variances, shares)
    return min(max(variance, _LEAST_VARIANCE), _MOST_VARIANCE)


def _mean(values: Array, shares: Array | None) -> float:
    return float(values.mean() if shares is None else shares @ values)


@helper
def _chance(cases: Array, case: int, models: Array, model: int) -> tuple[float, float]:
    """The chance of a right answer over the posteriors, by the probit approximation, and its derivative."""
    ability, slope = models[_ABILITY, model], cases[_SLOPE, case]
    variance = cases[_INTERCEPT_VARIANCE, case] + slope * slope * models[_ABILITY_VARIANCE, model]
    variance += ability * (2 * cases[_COVARIANCE, case] + ability * cases[_VARIANCE_OF_SLOPE, case])
    flattening = 1 / math.sqrt(1 + math.pi / 8 * variance)
    chance = 1 / (1 + math.exp(-flattening * (cases[_INTERCEPT, case] + slope * ability)))
    return chance, flattening * chance * (1 - chance)


@kernel
def _step_cases(
    bounds: Array,
    model: Array,
    mark: Array,
    models: Array,
    prior_means: Array,
    prior_variance: float,
    has_slopes: bool,
    out_cases: Array,
) -> None:
    """Take one Newton step for each case's intercept and slope, and renew their covariance."""
    for case in range(bounds.size - 1):
        slope = out_cases[_SLOPE, case]
        pull_on_intercept = (prior_means[case] - out_cases[_INTERCEPT, case]) / prior_variance
        pull_on_slope = (1 - slope) / _SLOPE_VARIANCE
        intercept_precision, shared, slope_precision = 1 / prior_variance, 0.0, 1 / _SLOPE_VARIANCE
        for answer in range(bounds[case], bounds[case + 1]):
            chance, weight = _chance(out_cases, case, models, model[answer])
            ability, doubt = models[_ABILITY, model[answer]], models[_ABILITY_VARIANCE, model[answer]]
            pull_on_intercept += mark[answer] - chance
            pull_on_slope += (mark[answer] - chance) * ability - weight * slope * doubt
            intercept_precision += weight
            shared += weight * ability
            slope_precision += weight * (ability * ability + doubt)

        intercept_variance, covariance, slope_variance = 1 / intercept_precision, 0.0, 0.0
        if has_slopes:
            determinant = intercept_precision * slope_precision - shared * shared
            intercept_variance = slope_precision / determinant
            covariance, slope_variance = -shared / determinant, intercept_precision / determinant
        intercept_step = intercept_variance * pull_on_intercept + covariance * pull_on_slope
        slope_step = covariance * pull_on_intercept + slope_variance * pull_on_slope
        # Far from the optimum, a full step can overshoot it.
        share = 1 / max(1.0, abs(intercept_step), abs(slope_step))
        out_cases[_INTERCEPT, case] += share * intercept_step
        out_cases[_SLOPE, case] += share * slope_step
        # Half way, or the mean and the variance of a case that all get right would chase each other.
        out_cases[_INTERCEPT_VARIANCE, case] += (intercept_variance - out_cases[_INTERCEPT_VARIANCE, case]) / 2
        out_cases[_COVARIANCE, case] += (covariance - out_cases[_COVARIANCE, case]) / 2
        out_cases[_VARIANCE_OF_SLOPE, case] += (slope_variance - out_cases[_VARIANCE_OF_SLOPE, case]) / 2


@kernel
def _sum_for_models(
    bounds: Array, model: Array, mark: Array, copies: Array, models: Array, cases: Array, out_sums: Array
) -> None:
    """Sum the first derivative of each model's expected log likelihood, and minus the second."""
    for case in range(bounds.size - 1):
        slope, doubt = cases[_SLOPE, case], cases[_VARIANCE_OF_SLOPE, case]
        for answer in range(bounds[case], bounds[case + 1]):
            own = model[answer]
            chance, weight = _chance(cases, case, models, own)
            # Without this term, abilities would stretch to fit the noise in the slopes.
            caution = weight * (cases[_COVARIANCE, case] + doubt * models[_ABILITY, own])
            out_sums[0, own] += copies[case] * ((mark[answer] - chance) * slope - caution)
            out_sums[1, own] += copies[case] * weight * (slope * slope + doubt)


@kernel
def _expect(
    bounds: Array, model: Array, typical: Array, models: Array, cases: Array, out_answers: Array, out_cases: Array
) -> None:
    for case in range(bounds.size - 1):
        for answer in range(bounds[case], bounds[case + 1]):
            out_answers[answer] = _chance(cases, case, models, model[answer])[0]
        for each in typical:
            out_cases[case] += _chance(cases, case, models, each)[0] / typical.size
