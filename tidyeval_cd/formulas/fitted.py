"""Fitting a formula of any kind, and the fitted model that users get."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit

from tidyeval_cd.arrays.compiled import Array
from tidyeval_cd.errors import InputError, listing
from tidyeval_cd.formulas.estimates import Estimates, Notice, Response, coefficients_table
from tidyeval_cd.formulas.formula import Formula, naming
from tidyeval_cd.formulas.linear import fit_fixed
from tidyeval_cd.formulas.matrices import Matrices, Variables
from tidyeval_cd.formulas.mixed import fit_mixed
from tidyeval_cd.formulas.syntax import Node
from tidyeval_cd.formulas.values import Factor, read_column, read_factor
from tidyeval_cd.frames.user_frame import UserFrame, library_named
from tidyeval_cd.learning.features import entries_of
from tidyeval_cd.names import OTHER_WARNINGS


def fit_matrices(matrices: Matrices, response: Response, rows: Array, with_errors: bool = True) -> Estimates:
    return fit_mixed(matrices, response, rows, with_errors) if matrices.random else fit_fixed(matrices, response, rows)


def unlearned_effects(matrices: Matrices, estimates: Estimates, train: Array, test: Array) -> list[Notice]:
    """A notice if test rows depend on a coefficient that the training rows leave open, as of a level they lack."""
    is_open = np.isnan(estimates.values)
    if not is_open.any():
        return []
    size = np.abs(matrices.fixed.columns).max(axis=1, keepdims=True)
    scaled = matrices.fixed.columns / np.where(size > 0, size, 1)
    kept, dropped = scaled[~is_open], scaled[is_open]
    rule = np.linalg.lstsq(kept[:, train].T, dropped[:, train].T)[0]
    matters = np.abs(dropped[:, test] - rule.T @ kept[:, test]).max(axis=1) > 1e-5
    names = [estimates.names[each] for each in np.flatnonzero(is_open)[matters]]
    text = f"The training rows say nothing about {listing(names)}, which is taken as 0 in the test rows."
    return [Notice(OTHER_WARNINGS, text)] if names else []


@dataclass(frozen=True, repr=False)
class FittedFormula:
    """A formula that has been fitted, as `fitted_models` gives it."""

    _formula: Formula
    _estimates: Estimates
    _lessons: dict[Any, Any]
    # The columns that it computes with, each with whether it holds truth values.
    _columns: dict[str, bool]
    _is_logistic: bool

    @property
    def formula(self) -> str:
        return self._formula.text

    @property
    def coefficients(self) -> Any:
        """A pandas frame like one fold of a result's ``Coefficients``."""
        return library_named("pandas").frame(coefficients_table([self._estimates])[0])

    def predict(self, data: Any) -> Array:
        """The value for each row of a frame, or the probability of the positive class."""
        source = UserFrame(data)
        source.require_rows()
        groupings = {name: source.column(name, "formula") for name in self._formula.grouping_columns}
        for column in groupings.values():
            column.require_complete("For the prediction of the population, fill in a new ID.")
        factors = {name: read_factor(column) for name, column in groupings.items()}
        variables = Variables(self._read(source), factors, np.arange(source.n_rows), dict(self._lessons))
        with naming(self.formula):
            linear = self._estimates.linear_predictor(variables.matrices(self._formula))
        return expit(linear) if self._is_logistic else linear

    def _read(self, source: UserFrame) -> dict[str, Array | Factor]:
        # An entry `e_0` of a vector comes from the column `e`.
        vectors = {name.rpartition("_")[0] for name in self._columns if name not in source.names} & set(source.names)
        entries = {each.name: each for name in vectors for each in entries_of(source.column(name, "feature_cols"))}
        found = {}
        for name, is_logical in self._columns.items():
            column = entries[name] if name in entries else source.column(name, "formula")
            column.require_complete()
            found[name] = value = read_column(column)
            was_factor = Node("column", name) in self._lessons
            if isinstance(value, Factor) != was_factor or (column.kind == "boolean") != is_logical:
                kind = "text or categories" if was_factor else "true and false" if is_logical else "numbers"
                raise InputError(f"Column {column} must hold {kind}, as it did in training.")
        return found

    def __repr__(self) -> str:
        return f"<FittedFormula: {self.formula}>"
