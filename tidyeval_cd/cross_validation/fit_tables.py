"""What a result says of the fits themselves: coefficients, information criteria, warnings and the fitted models."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from tidyeval_cd.arrays.compiled import Array
from tidyeval_cd.checks import check_flag
from tidyeval_cd.cross_validation.fitting import Fit
from tidyeval_cd.cross_validation.kept_models import PICKLE
from tidyeval_cd.cross_validation.run import Run
from tidyeval_cd.errors import InputError
from tidyeval_cd.formulas.estimates import coefficients_table
from tidyeval_cd.inputs.selection import plain_name
from tidyeval_cd.names import FOLD, INFORMATION_CRITERIA, REPEAT, WARNING_COUNTS
from tidyeval_cd.table import GROUP, Coded, Table, as_counts, take

COEFFICIENTS, WARNINGS = "Coefficients", "Warnings"


def without_criteria(metrics: Any, has_formulas: bool) -> tuple[Any, list[str]]:
    """The `metrics` argument without AIC and its like, which are not of the predictions; and those of them to give."""
    known = {plain_name(name): name for name in INFORMATION_CRITERIA}
    if isinstance(metrics, Mapping):
        given = list(metrics)
    else:
        given = list(metrics) if isinstance(metrics, Iterable) and not isinstance(metrics, str) else [metrics]
    named = {key: known[plain_name(key)] for key in given if isinstance(key, str) and plain_name(key) in known}
    if not named:
        return metrics, list(INFORMATION_CRITERIA) * has_formulas
    if not has_formulas:
        raise InputError(f"{next(iter(named))!r} needs a likelihood, which only formulas have.")
    rest = [key for key in given if not (isinstance(key, str) and key in named)]
    if not isinstance(metrics, Mapping):
        return rest, list(INFORMATION_CRITERIA)
    off = {name for key, name in named.items() if not check_flag(f"metrics[{key!r}]", metrics[key])}
    return {key: metrics[key] for key in rest}, [name for name in INFORMATION_CRITERIA if name not in off]


def criteria_by_fold(fits: Sequence[Fit]) -> Table:
    values = [fit.estimates.information_criteria() if fit.estimates else (np.nan,) * 3 for fit in fits]
    return dict(zip(INFORMATION_CRITERIA, np.array(values).T, strict=True))


def warnings_by_fold(fits: Sequence[Fit]) -> Coded:
    return Coded.of([" ".join(notice.text for notice in fit.notices) or None for fit in fits])


def summaries(runs: Sequence[Run], criteria: Sequence[str], run_of_group: Array) -> Table:
    """Each formula's mean criteria and its counts of warnings, over the folds. An estimator has neither."""
    by_fold, sizes = criteria_by_fold([fit for run in runs for fit in run.fits]), [len(run.fits) for run in runs]
    starts = np.cumsum(sizes) - sizes
    table = {name: np.add.reduceat(by_fold[name], starts) / sizes for name in criteria}
    is_formula = [any(fit.estimates for fit in run.fits) for run in runs]
    for name in WARNING_COUNTS:
        counts = [sum(notice.counted_in == name for fit in run.fits for notice in fit.notices) for run in runs]
        table[name] = np.array(counts) if all(is_formula) else as_counts(np.where(is_formula, counts, np.nan), False)
    return take(table, run_of_group)


def coefficients(runs: Sequence[Run], run_of_group: Array) -> Table:
    def table_of(fits: list[Fit]) -> tuple[Table, Array]:
        sizes = np.zeros(len(fits), np.intp)
        table, sizes[[bool(fit.estimates) for fit in fits]] = coefficients_table(
            [f.estimates for f in fits if f.estimates]
        )
        return table, sizes

    return _by_fold(runs, run_of_group, table_of)


def pickles(runs: Sequence[Run], run_of_group: Array) -> Table:
    def table_of(fits: list[Fit]) -> tuple[Table, Array]:
        return {PICKLE: Coded(np.arange(len(fits)), [fit.model or "" for fit in fits])}, np.ones(len(fits), np.intp)

    return _by_fold(runs, run_of_group, table_of)


def _by_fold(runs: Sequence[Run], run_of_group: Array, table_of: Callable[[list[Fit]], tuple[Table, Array]]) -> Table:
    """Each group gets its run's rows of a table, in which each fit has a given number of rows."""
    folds = [fold for run in runs for fold in run.folds]
    table, sizes = table_of([fit for run in runs for fit in run.fits])
    fit = np.repeat(np.arange(len(folds)), sizes)
    labels = {REPEAT: np.array([fold.repeat + 1 for fold in folds]), FOLD: Coded.of([fold.label for fold in folds])}
    bounds = np.searchsorted(fit, np.cumsum([0, *(len(run.folds) for run in runs)]))
    rows = [np.arange(bounds[run], bounds[run + 1]) for run in run_of_group]
    group = np.repeat(np.arange(len(rows)), list(map(len, rows)))
    return {GROUP: group} | take(take(labels, fit) | table, np.concatenate(rows))
