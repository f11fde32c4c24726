"""Standard errors of coefficients where the rows of a participant or a cluster are not independent."""

from dataclasses import replace

import numpy as np
from scipy.special import expit

from tidyeval_cd.arrays.compiled import Array, kernel
from tidyeval_cd.formulas.estimates import Estimates, Response
from tidyeval_cd.formulas.linear import Orthonormal
from tidyeval_cd.formulas.matrices import Matrices
from tidyeval_cd.tallies.units import kish_df

# Each cluster costs the cube of the coefficients.
_MOST_STEPS = 2 * 10**9
# A coefficient has no error if leaving out one cluster multiplies its variance by this.
_UNDETERMINED = 1e6


def with_clustered_errors(
    estimates: Estimates, matrices: Matrices, response: Response, linear: Array, rows: Array, cluster: Array
) -> Estimates:
    """The jackknife's, which leaves out one cluster at a time. `rows` are the training rows, cluster by cluster."""
    known, errors = np.flatnonzero(~np.isnan(estimates.values)), np.full(len(estimates.names), np.nan)
    bounds = np.append(np.flatnonzero(np.diff(cluster[rows], prepend=-1)), rows.size)
    sizes = np.add.reduceat(response.weight[rows], bounds[:-1])
    if sizes.size < 2 or sizes.size * known.size**3 > _MOST_STEPS:
        return replace(estimates, errors=errors)
    fitted = expit(linear[rows]) if response.is_logistic else linear[rows]
    variance = np.maximum(fitted * (1 - fitted), 1e-12) if response.is_logistic else 1.0
    root = np.sqrt(response.weight[rows] * variance)
    basis, triangle, kept = Orthonormal.of(matrices.fixed.columns[known], rows, root, 1e-11)
    squares = np.zeros(kept.size)
    _leave_out(basis, np.linalg.inv(triangle), root * (response.values[rows] - fitted) / variance, bounds, squares)
    errors[known[kept]] = np.sqrt(squares * (1 - 1 / sizes.size))
    df = kish_df(np.array([sizes.size, sizes.sum(), (sizes**2).sum()]))
    return replace(estimates, errors=errors, residual_df=float(df))


@kernel
def _leave_out(basis: Array, undoing: Array, residuals: Array, bounds: Array, out: Array) -> None:
    """Sum the squared changes of the coefficients. They are exact for least squares, and one Newton step otherwise."""
    rank = len(basis)
    for c in range(bounds.size - 1):
        own = np.ascontiguousarray(basis[:, bounds[c] : bounds[c + 1]])
        spread = np.dot(undoing, np.linalg.inv((1 + 1e-10) * np.eye(rank) - np.dot(own, own.T)))
        change = np.dot(spread, np.dot(own, residuals[bounds[c] : bounds[c + 1]]))
        for k in range(rank):
            is_determined = np.dot(spread[k], undoing[k]) < _UNDETERMINED * np.dot(undoing[k], undoing[k])
            out[k] += change[k] ** 2 if is_determined else np.nan
