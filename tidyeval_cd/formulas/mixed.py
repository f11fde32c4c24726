"""Mixed models by maximum likelihood, with Laplace's approximation for logistic ones, as in lme4.

gpboost fits random effects that are independent of each other, and is the quicker. mixedlm fits correlated ones. Both
get only arrays of numbers, which are rescaled so that the units of a column cannot trouble an optimiser.
"""

import math
import warnings
from contextvars import ContextVar
from importlib import import_module
from importlib.util import find_spec
from itertools import combinations
from logging import Logger
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tidyeval_cd.arrays.compiled import Array
from tidyeval_cd.errors import FitError, MissingDependencyError
from tidyeval_cd.formulas.estimates import NOT_CONVERGED, Estimates, GroupEffects, Notice, Response
from tidyeval_cd.formulas.linear import Orthonormal
from tidyeval_cd.formulas.matrices import INTERCEPT, Matrices, RandomBlock
from tidyeval_cd.names import SINGULAR_FITS

# A random effect whose standard deviation is below this share of the residuals' has none to speak of.
_NO_SPREAD = 2e-3
# Its own tolerance stops too early to match lme4.
_GPBOOST_SETTINGS = {"delta_rel_conv": 1e-11}
# The first and last step of mixedlm's search. All that it seeks is of about unit size.
_GLMER_STEPS = {"initial_tr_radius": 0.2, "final_tr_radius": 3e-5}
_is_our_fit = ContextVar("is_our_fit", default=False)
_SINGULAR = Notice(SINGULAR_FITS, "The fit is singular: a random effect has no variance, or a correlation is 1 or -1.")


class _Block(NamedTuple):
    """A random term at the training rows. Its own columns are `to_own.T @ columns`, and its levels count from 0."""

    columns: Array
    to_own: Array
    level: Array
    seen: Array
    source: RandomBlock


class _Problem(NamedTuple):
    """The fixed effects' own columns are `to_own.T @ columns`. A solution is in terms of those."""

    columns: Array
    to_own: Array
    target: Array
    offset: Array
    blocks: list[_Block]
    is_logistic: bool
    with_errors: bool


class _Solution(NamedTuple):
    values: Array
    errors: Array
    log_likelihood: float
    residual_sd: float
    # For each block: its covariance matrix, and its effects by column and level.
    covariances: list[Array]
    effects: list[Array]
    has_converged: bool


def require_library(matrices: Matrices) -> None:
    library = _library_for(matrices)
    if matrices.random and find_spec(library) is None:
        raise MissingDependencyError(
            f'A formula with such random effects needs {library}. Install it with `pip install ".[mixed]"` in the '
            "folder of this package."
        )


def fit_mixed(matrices: Matrices, response: Response, rows: Array, with_errors: bool = True) -> Estimates:
    """A row is repeated by its weight, which must be whole."""
    rows = np.repeat(rows, response.weight[rows].astype(np.intp))
    n, names, is_logistic = rows.size, matrices.fixed.names, response.is_logistic
    basis, triangle, kept = Orthonormal.of(matrices.fixed.columns, rows, np.full(n, n**-0.5))
    target, offset, unit = response.values[rows], matrices.offset[rows], 1.0
    if np.ptp(target) == 0:
        raise FitError("The target is the same in all the training rows.")
    if not is_logistic:
        unit = float(np.std(target - offset))
        target, offset = (target - offset) / unit, np.zeros(n)
    blocks = [_block(block, rows, is_logistic) for block in matrices.random]
    solve = {"mixedlm": _by_mixedlm, "gpboost": _by_gpboost}[_library_for(matrices)]
    solution = solve(_Problem(basis * n**0.5, triangle, target, offset, blocks, is_logistic, with_errors))
    if not np.isfinite([*solution.values, solution.log_likelihood]).all():
        raise FitError("The mixed model has no finite solution.")

    values, errors = np.full((2, len(names)), np.nan)
    values[kept], errors[kept] = solution.values * unit, solution.errors * unit
    spreads: dict[str, float] = {}
    effects = []
    for block, covariance, found in zip(blocks, solution.covariances, solution.effects, strict=True):
        back = unit * np.linalg.inv(block.to_own)
        spreads |= _spreads(block.source, back @ covariance @ back.T)
        by_level = np.zeros((len(back), len(block.source.group.levels)))
        by_level[:, block.seen] = back @ found
        effects.append(GroupEffects(by_level, block.source.group.levels))
    spreads |= {} if is_logistic else {"SD (Residual)": solution.residual_sd * unit}
    least_variance = min(np.linalg.eigvalsh(covariance)[0] for covariance in solution.covariances)
    notices = [NOT_CONVERGED] * (not solution.has_converged)
    notices += [_SINGULAR] * bool(least_variance < (_NO_SPREAD * solution.residual_sd) ** 2)
    n_parameters = kept.size + sum(math.comb(len(each) + 1, 2) for each in solution.covariances) + (not is_logistic)
    log_likelihood, df = solution.log_likelihood - n * math.log(unit), math.inf if is_logistic else n - n_parameters
    return Estimates(names, values, errors, log_likelihood, n, n_parameters, df, notices, spreads, effects)


def _library_for(matrices: Matrices) -> str:
    names = [block.effects.names for block in matrices.random]
    # gpboost cannot predict the effects of a slope that stands alone.
    is_lone_slope = len(names) == 1 and names != [[INTERCEPT]]
    return "mixedlm" if is_lone_slope or any(len(each) > 1 for each in names) else "gpboost"


def _block(source: RandomBlock, rows: Array, is_logistic: bool) -> _Block:
    seen, level = np.unique(source.group.codes[rows], return_inverse=True)
    n_columns, group = len(source.effects.names), source.group_name
    if seen.size < 2:
        raise FitError(f"The training rows have one level of {group}, and a random effect needs several.")
    if not is_logistic and seen.size * n_columns >= rows.size:
        raise FitError(
            f"{group} has {seen.size * n_columns:,} random effects for {rows.size:,} training rows, so they cannot be "
            "told from the residuals."
        )
    basis, triangle, kept = Orthonormal.of(source.effects.columns, rows, np.full(rows.size, rows.size**-0.5))
    if kept.size < n_columns:
        raise FitError(f"The random effects of {group} depend on each other in the training rows.")
    return _Block(basis * rows.size**0.5, triangle, level, seen, source)


def _spreads(block: RandomBlock, covariance: Array) -> dict[str, float]:
    names, group = [name.replace(INTERCEPT, "Intercept") for name in block.effects.names], block.group_name
    sd = np.sqrt(covariance.diagonal().clip(0))
    spreads = {f"SD ({name} | {group})": float(each) for name, each in zip(names, sd, strict=True)}
    for a, b in combinations(range(len(names)), 2):
        correlation = np.clip(covariance[a, b] / (sd[a] * sd[b]), -1, 1) if sd[a] * sd[b] else math.nan
        spreads[f"Cor ({names[a]}, {names[b]} | {group})"] = float(correlation)
    return spreads


class _QuietLog(Logger):
    """gpboost prints its remarks to standard output. This drops those on our fits, and passes on any others."""

    def __init__(self, usual: Any) -> None:
        super().__init__("gpboost")
        self._usual = usual

    def info(self, msg: object, *_: Any, **__: Any) -> None:
        if not _is_our_fit.get():
            self._usual.info(msg)

    def warning(self, msg: object, *_: Any, **__: Any) -> None:
        if not _is_our_fit.get():
            self._usual.warning(msg)


def _by_gpboost(problem: _Problem) -> _Solution:
    gpboost, token = import_module("gpboost"), _is_our_fit.set(True)
    if not isinstance(usual := gpboost.basic._LOGGER, _QuietLog):
        gpboost.register_logger(_QuietLog(usual))
    try:
        return _gpboost_solution(gpboost, problem)
    finally:
        _is_our_fit.reset(token)


def _gpboost_solution(gpboost: Any, problem: _Problem) -> _Solution:
    blocks = problem.blocks
    # It orders the effects as all the intercepts and then all the slopes. Each block gets a grouping of its own.
    is_slope = [block.source.effects.names != [INTERCEPT] for block in blocks]
    slopes = np.flatnonzero(is_slope)
    place = np.argsort(np.argsort(is_slope, kind="stable"))
    with_slopes = {
        "group_rand_coef_data": np.array([blocks[each].columns[0] for each in slopes]).T,
        "ind_effect_group_rand_coef": slopes + 1,
        "drop_intercept_group_rand_effect": is_slope,
    }
    model = gpboost.GPModel(
        likelihood="bernoulli_logit" if problem.is_logistic else "gaussian",
        group_data=np.column_stack([block.level for block in blocks]),
        matrix_inversion_method="cholesky",
        num_parallel_threads=1,
        **with_slopes if slopes.size else {},
    )
    offset = problem.offset if problem.offset.any() else None
    # Orthogonal columns take a third fewer steps, but gpboost has no covariances to turn their errors back with.
    to_fitted = (
        problem.to_own / np.linalg.norm(problem.to_own, axis=0) if problem.with_errors else np.eye(len(problem.to_own))
    )
    columns, back = problem.columns.T @ to_fitted, np.linalg.solve(problem.to_own, to_fitted)
    model.fit(problem.target, columns, params=dict(_GPBOOST_SETTINGS), offset=offset)
    if model._get_convergence_status():
        # A search that stalls has mostly arrived. Restarts tell, but would slow every fit.
        again = _GPBOOST_SETTINGS | {"max_num_restarts_lbfgs": 3}
        model.fit(problem.target, columns, params=again, offset=offset)
    found = np.atleast_2d(model.get_coef(std_err=problem.with_errors, format_pandas=False))
    variances = np.ravel(model.get_cov_pars(format_pandas=False))
    by_row = model.predict_training_data_random_effects(offset=offset).to_numpy()
    effects = [np.zeros((1, block.seen.size)) for block in blocks]
    for block, own, position in zip(blocks, effects, place, strict=True):
        own[0, block.level] = by_row[:, position]
    return _Solution(
        back @ found[0],
        back.diagonal() * (found[1] if problem.with_errors else np.nan),
        -model.get_current_neg_log_likelihood(),
        1.0 if problem.is_logistic else math.sqrt(variances[0]),
        list(variances[-len(blocks) :][place].reshape(-1, 1, 1)),
        effects,
        model._get_convergence_status() == 0,
    )


def _by_mixedlm(problem: _Problem) -> _Solution:
    mixedlm = import_module("mixedlm")
    data = {f"x{j}": column for j, column in enumerate(problem.columns)}
    formula = "y ~ 0 + " + " + ".join(data)
    own_names = []
    for number, block in enumerate(problem.blocks):
        own = {f"z{number}_{j}": column for j, column in enumerate(block.columns)}
        formula += f" + (0 + {' + '.join(own)} | g{number})"
        data |= own | {f"g{number}": block.level}
        own_names.append(list(own))
    frame = pd.DataFrame(data | {"y": problem.target})
    with warnings.catch_warnings():
        # The result says all that they do.
        warnings.simplefilter("ignore")
        if problem.is_logistic:
            family, control = mixedlm.families.Binomial(), mixedlm.GlmerControl(optCtrl=dict(_GLMER_STEPS))
            fit = mixedlm.glmer(formula, frame, family=family, offset=problem.offset, control=control)
        else:
            fit = mixedlm.lmer(formula, frame, REML=False)
        back, by_group, groups = np.linalg.inv(problem.to_own), fit.ranef(), fit.VarCorr().groups
        errors = np.sqrt((back @ fit.vcov() @ back.T).diagonal())
    positions = {each.grouping_factor: each.level_map for each in fit.matrices.random_structures}
    effects = []
    for number, (block, names) in enumerate(zip(problem.blocks, own_names, strict=True)):
        order = [positions[f"g{number}"][level] for level in range(block.seen.size)]
        effects.append(np.array([by_group[f"g{number}"][name][order] for name in names]))
    covariances = [np.atleast_2d(groups[f"g{number}"].cov) for number in range(len(effects))]
    residual_sd = 1.0 if problem.is_logistic else fit.sigma
    return _Solution(back @ fit.beta, errors, float(fit.logLik()), residual_sd, covariances, effects, fit.converged)
