"""Logistic regressions of the outcomes on the logits of their predicted probabilities."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from tidyeval_cd.arrays.compiled import Array, helper, kernel
from tidyeval_cd.arrays.grouping import Grouping
from tidyeval_cd.cases import Cases, Scale
from tidyeval_cd.tallies.scales import sigmoid
from tidyeval_cd.tallies.totals import Statistic, Totals
from tidyeval_cd.tallies.units import Units

# The terms of the three models: a shift of the logits, a line, and a restricted cubic spline with Harrell's four knots.
_SHIFT, _LINE, _SPLINE = 1, 2, 4
_KNOTS = (0.05, 0.35, 0.65, 0.95)
_NO_KNOTS = np.zeros((0, len(_KNOTS)))
_MOST_STEPS, _BLOCK = 40, 1 << 15
# A direction in which the information is this much less than in the best is not determined.
_SINGULAR = 1e-10
# A penalty on the spline's bends, too small to show, that gives it one best fit where a tail holds one class only.
_RIDGE = np.array([0, 0, 1e-9, 1e-9])
_ByUnit = Callable[[Units], tuple[Array, Array]]
WHY_UNCALIBRATED = (
    "A calibration fit needs probabilities above 0 and below 1 that vary, and classes whose probabilities overlap."
)


@dataclass(frozen=True)
class Spline:
    """Smooth calibration curves. Both arrays have a row for each group and weighting, NaN if it has no curve."""

    knots: Array
    coefficients: Array

    def at(self, logits: Array, group: Array, n_groups: int) -> Array:
        """The fitted probability at some logits, each in its group, with a row for each weighting."""
        fitted = np.empty((len(self.knots) // n_groups, logits.size))
        _predict(logits, group, n_groups, self.knots, self.coefficients, fitted)
        return sigmoid(fitted)

    def terms(self, logits: Array) -> Array:
        """What the coefficients multiply, at a row of logits for each curve."""
        n_curves = len(self.knots)
        curve = np.repeat(np.arange(n_curves, dtype=np.int32), logits.shape[1])
        terms, alone = np.empty((_SPLINE, logits.size)), np.repeat(np.eye(_SPLINE), n_curves, axis=0)
        _predict(logits.ravel(), curve, n_curves, np.tile(self.knots, (_SPLINE, 1)), alone, terms)
        return terms.T.reshape(*logits.shape, _SPLINE)


@dataclass(frozen=True)
class Calibration:
    """Results are one per group. The changes are functions: how far a value falls without each of some units."""

    _totals: Totals

    @property
    def observed_over_expected(self) -> Array:
        return np.divide(*self._totals.total(_EVENTS))

    @property
    def intercept(self) -> Array:
        """With the slope fixed at 1."""
        return self._coefficients(_SHIFT)[:, 0]

    @property
    def slope(self) -> Array:
        return self._coefficients(_LINE)[:, 1]

    @property
    def spline(self) -> Spline:
        def fit() -> Spline:
            knots = np.ascontiguousarray(self._totals.quantiles(_finite_logits, _KNOTS).T)
            line = self._coefficients(_LINE)
            return Spline(knots, _fit(self._totals, np.hstack([line, 0 * line]), knots))

        return self._totals.made.get(Spline, fit)

    @property
    def mean_gap(self) -> Array:
        """The mean distance between the probabilities and the smooth curve."""
        return self._totals.total(_SUMMED_GAPS, partial(_gaps, self.spline)) / self._totals.grouping.n * self._if_smooth

    @property
    def gap_quantiles(self) -> Array:
        """Its median and its 90th percentile."""
        find = partial(self._totals.quantiles, partial(_gaps, self.spline), (0.5, 0.9))
        return self._totals.made.get(_gaps, find) * self._if_smooth

    def ratio_changes(self) -> Callable[[Units], Array]:
        return partial(_ratio_changes, self._totals.total(_EVENTS))

    def intercept_changes(self) -> Callable[[Units], Array]:
        return partial(_intercept_changes, self._by_unit(self._coefficients(_SHIFT)))

    def slope_changes(self) -> Callable[[Units], Array]:
        return partial(_slope_changes, self._by_unit(self._coefficients(_LINE)))

    @property
    def spline_information(self) -> Array:
        return self._totals.total(_DERIVATIVES, self.spline.coefficients, self.spline.knots)[:, 1:, 1:]

    def spline_by_unit(self, units: Units) -> tuple[Array, Array]:
        return self._by_unit(self.spline.coefficients, self.spline.knots)(units)

    @property
    def _if_smooth(self) -> Array:
        return np.where(np.isnan(self.spline.coefficients[:, 0]), np.nan, 1)

    def _coefficients(self, n_terms: int) -> Array:
        start = np.zeros((self._totals.grouping.size, n_terms))
        return self._totals.made.get((_fit, n_terms), lambda: _fit(self._totals, start, _NO_KNOTS))

    def _by_unit(self, coefficients: Array, knots: Array = _NO_KNOTS) -> _ByUnit:
        return partial(_unit_derivatives, coefficients, knots, self._totals.total(_DERIVATIVES, coefficients, knots))


def _unit_derivatives(coefficients: Array, knots: Array, whole: Array, units: Units) -> tuple[Array, Array]:
    """Each unit's score, and the information of all the others: one Newton step then leaves the unit out."""
    cases, group = units.cases, units.grouping.codes()
    unit = np.arange(len(cases), dtype=np.int32) if units.codes is None else units.codes.codes
    by_unit = Grouping.of(len(cases), unit, group.size, units.within)
    own = _derivatives(cases, by_unit, coefficients[group], knots[group] if knots.size else knots)
    return own[:, 0, 1:], whole[group, 1:, 1:] - own[:, 1:, 1:]


def _ratio_changes(events: Array, units: Units) -> Array:
    observed, expected = map(units.sums, _events(units.cases))
    all_observed, all_expected = events[:, units.grouping.codes()]
    return (observed - all_observed / all_expected * expected) / (all_expected - expected)


def _intercept_changes(by_unit: _ByUnit, units: Units) -> Array:
    score, information = by_unit(units)
    return score[:, 0] / information[:, 0, 0]


def _slope_changes(by_unit: _ByUnit, units: Units) -> Array:
    score, information = by_unit(units)
    (level, cross), (_, spread) = information.transpose(1, 2, 0)
    return (level * score[:, 1] - cross * score[:, 0]) / (level * spread - cross**2)


def logits(cases: Cases, rows: slice = slice(None)) -> Array:
    """Those of the positive class. They are infinite at 0 and 1, unless they were given as logits."""
    with np.errstate(divide="ignore"):
        probability = np.asarray(cases.scores[0][rows], float)
        found = np.log(probability / (1 - probability))
    scale = cases.scale[rows] if isinstance(cases.scale, np.ndarray) else cases.scale
    return np.where(scale == Scale.LOG_ODDS, cases.keys[0][rows], found) if cases.keys else found


def _finite_logits(cases: Cases) -> Array:
    return np.nan_to_num(logits(cases), posinf=0, neginf=0)


def _events(cases: Cases) -> tuple[Array, Array]:
    return (cases.target == cases.positive) * 1.0, np.asarray(cases.scores[0], float)


def _gaps(spline: Spline, cases: Cases) -> Array:
    gaps = np.nan_to_num(np.abs(spline.at(_finite_logits(cases), cases.group, cases.n_groups) - cases.scores[0]))
    return gaps[0] if len(gaps) == 1 else gaps


def _fit(totals: Totals, start: Array, knots: Array) -> Array:
    """Newton's method for all groups at once. A step that lowers the likelihood is halved.

    A line or shift must come to rest, which under separation it never does. A spline only has to settle its fit.
    """
    found, best, step = np.full(start.shape, np.nan), start.copy(), np.zeros(start.shape)
    likelihood, is_open = np.full(len(start), -np.inf), ~np.isnan(start[:, 0])
    for _ in range(_MOST_STEPS):
        if not is_open.any():
            break
        tried = np.where(is_open[:, None], best + step, np.nan)
        sums = totals.total(_DERIVATIVES, tried, knots) / totals.grouping.n[:, None, None]
        if knots.size:
            sums[:, 0, 0] -= (_RIDGE * tried**2).sum(axis=1) / 2
            sums[:, 0, 1:] -= _RIDGE * tried
            sums[:, 1:, 1:] += np.diag(_RIDGE)
        is_open &= np.isfinite(sums).all(axis=(1, 2))
        is_better = is_open & (sums[:, 0, 0] >= likelihood - 1e-12)
        step[~is_better] /= 2
        moved, sums = np.flatnonzero(is_better), sums[is_better]
        best[moved] += step[moved]
        likelihood[moved] = sums[:, 0, 0]
        step[moved], is_determined = _newton_step(sums[:, 0, 1:], sums[:, 1:, 1:])
        if knots.size:
            is_done = (step[moved] * sums[:, 0, 1:]).sum(axis=1) < 1e-16
        else:
            is_done = is_determined & (np.abs(step[moved]) < 1e-5 * (1 + np.abs(best[moved]))).all(axis=1)
        done = moved[is_done]
        found[done], is_open[done] = best[done] + step[done], False
        if start.shape[1] == _SHIFT:
            # Far from its root, the score of a shift is flat.
            step = step.clip(-4, 4)
    return found


def _newton_step(score: Array, information: Array) -> tuple[Array, Array]:
    """The step in those directions that are determined, and whether all are."""
    scale = np.sqrt(np.maximum(np.einsum("rii->ri", information), 1e-300))
    values, vectors = np.linalg.eigh(information / scale[:, :, None] / scale[:, None, :])
    along = np.einsum("rij,ri->rj", vectors, score / scale) / np.where(values > _SINGULAR, values, np.inf)
    return np.einsum("rij,rj->ri", vectors, along) / scale, values[:, 0] > _SINGULAR


def _derivatives(cases: Cases, grouping: Grouping, coefficients: Array, knots: Array) -> Array:
    """For each result, a matrix: the log likelihood and the score in its first row, and the information below."""
    sums = np.zeros((grouping.size, coefficients.shape[1] + 1, coefficients.shape[1] + 1))
    step = max(_BLOCK // len(grouping.weights), 256)
    for rows in (slice(start, start + step) for start in range(0, len(cases), step)):
        x, group = logits(cases, rows), grouping.group[rows]
        # numpy's exp and log1p are several times quicker than a compiled loop's.
        fitted = np.empty((3, len(grouping.weights), x.size))
        _predict(x, group, grouping.n_groups, knots, coefficients, fitted[0])
        np.log1p(np.exp(-np.abs(fitted[0]), out=fitted[1]), out=fitted[2])
        _add_derivatives(x, cases.target[rows] == cases.positive, group, grouping.weights[:, rows], knots, fitted, sums)
    sums[:, 1:, 1:] += np.tril(sums[:, 1:, 1:], -1).transpose(0, 2, 1)
    return sums


def _summed_gaps(cases: Cases, grouping: Grouping, gaps_of: "partial[Array]") -> Array:
    return grouping.sum_by_weighting(np.atleast_2d(gaps_of(cases)))


_DERIVATIVES, _SUMMED_GAPS = Statistic(_derivatives), Statistic(_summed_gaps)
_EVENTS = Statistic(lambda cases, grouping: np.array([grouping.sum(each) for each in _events(cases)]))


@helper
def _cubic(x: float, knot: float, last: float) -> float:
    if knot == last:
        return 3 * max(x - last, 0.0) ** 2
    return (max(x - knot, 0.0) ** 3 - max(x - last, 0.0) ** 3) / (last - knot)


@helper
def _bends(x: float, first: float, second: float, third: float, last: float) -> tuple[float, float]:
    """The spline's two terms beside the line."""
    shared = _cubic(x, third, last)
    return _cubic(x, first, last) - shared, _cubic(x, second, last) - shared


@kernel
def _predict(logits: Array, group: Array, n_groups: int, knots: Array, coefficients: Array, out: Array) -> None:
    """The linear predictor, with a row for each weighting."""
    for r in range(out.shape[0]):
        for i in range(logits.size):
            at, x = np.uint64(r * n_groups + (group[i] if group.size else 0)), logits[i]
            total = coefficients[at, 0] + x * (coefficients[at, 1] if coefficients.shape[1] > 1 else 1.0)
            if knots.size and not np.isnan(total):
                low, high = _bends(x, knots[at, 0], knots[at, 1], knots[at, 2], knots[at, 3])
                total += coefficients[at, 2] * low + coefficients[at, 3] * high
            out[r, i] = total


@kernel
def _add_derivatives(
    logits: Array, is_positive: Array, group: Array, weights: Array, knots: Array, fitted: Array, out: Array
) -> None:
    """`fitted` holds the linear predictor z, then exp(-|z|), and then the log of 1 more than that."""
    n_groups = out.shape[0] // weights.shape[0]
    for r in range(weights.shape[0]):
        for i in range(logits.size):
            at = np.uint64(r * n_groups + (group[i] if group.size else 0))
            weight, x, sign = weights[r, i] if weights.size else 1.0, logits[i], 2.0 * is_positive[i] - 1
            margin, odds = sign * fitted[0, r, i], fitted[1, r, i]
            if weight == 0:
                continue
            if not np.isfinite(margin):
                out[at, 0, 0] = np.nan
                continue
            likelier = 1 / (1 + odds)
            residual = weight * sign * likelier * (odds + (margin <= 0) * (1 - odds))
            information = weight * odds * likelier * likelier
            out[at, 0, 0] += weight * (min(margin, 0.0) - fitted[2, r, i])
            if knots.size:
                low, high = _bends(x, knots[at, 0], knots[at, 1], knots[at, 2], knots[at, 3])
                terms = 1.0, x, low, high
                for j in range(4):
                    out[at, 0, j + 1] += residual * terms[j]
                    for k in range(j + 1):
                        out[at, j + 1, k + 1] += information * terms[j] * terms[k]
                continue
            out[at, 0, 1] += residual
            out[at, 1, 1] += information
            if out.shape[1] > 2:
                out[at, 0, 2] += residual * x
                out[at, 2, 1] += information * x
                out[at, 2, 2] += information * x * x
