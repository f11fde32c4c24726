"""One formula on several folds, which share its model matrix unless it learns from the training rows."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from tidyeval_cd.arrays.compiled import Array
from tidyeval_cd.cross_validation.dataset import Dataset
from tidyeval_cd.cross_validation.fitting import Fit, Split, failed
from tidyeval_cd.cross_validation.isolation import one_blas_thread
from tidyeval_cd.cross_validation.kept_models import packed
from tidyeval_cd.errors import FitError, InputError
from tidyeval_cd.formulas.clustered_errors import with_clustered_errors
from tidyeval_cd.formulas.estimates import Estimates, Response
from tidyeval_cd.formulas.fitted import FittedFormula, fit_matrices, unlearned_effects
from tidyeval_cd.formulas.formula import Formula, naming
from tidyeval_cd.formulas.matrices import Matrices, Variables
from tidyeval_cd.formulas.mixed import require_library
from tidyeval_cd.formulas.values import read_column, read_factor
from tidyeval_cd.limits import check_cells


@dataclass(frozen=True)
class FormulaData:
    """What all the formulas of a call are fitted to."""

    variables: Variables
    response: Response
    # Such weights give no likelihood, and standard errors that would be too small.
    has_sampling_weights: bool
    raises: bool
    # Each row's participant or cluster, if some have several.
    cluster: Array | None

    @classmethod
    def of(cls, dataset: Dataset, weight: Array | None, raises: bool) -> "FormulaData":
        """Refuses now whatever no fold could fit."""
        cases, formulas = dataset.cases, dataset.inputs.formulas.values()
        # A name that is no column is one of R's constants.
        names = dict.fromkeys(
            name for each in formulas for name in each.value_columns if name in dataset.inputs.columns
        )
        groups = dict.fromkeys(name for each in formulas for name in each.grouping_columns)
        variables = Variables(
            {name: read_column(dataset.column(name, "formula")) for name in names},
            {name: read_factor(dataset.column(name, "formula")) for name in groups},
            cases.rows(),
        )
        is_sampled = weight is not None and cases.weight_type == "sampling"
        weight = np.ones(len(cases)) if weight is None else weight / weight.mean() if is_sampled else weight
        for formula in formulas:
            with naming(formula.text):
                # On a copy, so that nothing learned from all the rows is left for a fold to find.
                matrices = (variables.trained_on(slice(None)) if formula.learns else variables).matrices(formula)
                require_library(matrices)
                if formula.random:
                    _check_copies(weight, is_sampled, matrices)
        target = cases.target == cases.positive if cases.classes else cases.target
        response, cluster = Response(target.astype(np.float64), weight, bool(cases.classes)), dataset.participants
        is_clustered = cluster is not None and np.bincount(cluster).max() > 1
        return cls(variables, response, is_sampled, raises, cluster if is_clustered else None)

    def fit(self, formula: Formula, splits: Sequence[Split], descriptions: Sequence[str]) -> list[Fit]:
        fits = []
        with one_blas_thread():
            shared = None if formula.learns else self.variables.matrices(formula)
            for split, description in zip(splits, descriptions, strict=True):
                try:
                    fits.append(self._fit(formula, shared, split))
                except Exception as error:
                    fits.append(failed(error, description, self.raises))
        return fits

    def _fit(self, formula: Formula, shared: Matrices | None, split: Split) -> Fit:
        start, variables = time.perf_counter(), self.variables
        if shared is None:
            variables = variables.trained_on(split.train)
        matrices = shared or variables.matrices(formula)
        estimates = fit_matrices(matrices, self.response, split.train, with_errors=not split.is_joint)
        seconds, predicted = time.perf_counter() - start, estimates.linear_predictor(matrices)
        if not np.isfinite(predicted).all():
            raise FitError("Some predictions are infinite or undefined.")
        if self.cluster is not None and not (split.is_joint or matrices.random or self.has_sampling_weights):
            rows = split.train[np.argsort(self.cluster[split.train], kind="stable")]
            estimates = with_clustered_errors(estimates, matrices, self.response, predicted, rows, self.cluster)
        if self.response.is_logistic:
            predicted = expit(predicted)[:, None]
        train = predicted[split.train] if split.predicts_train else None
        if split.is_joint:
            return Fit(predicted[split.test], train)
        estimates.notices += unlearned_effects(matrices, estimates, split.train, split.test)
        if self.has_sampling_weights:
            estimates = replace(estimates, errors=estimates.errors * np.nan, log_likelihood=np.nan)
        kept = packed(self._model(formula, estimates, variables)) if split.keeps_model else None
        return Fit(predicted[split.test], train, seconds, estimates=replace(estimates, effects=()), model=kept)

    def _model(self, formula: Formula, estimates: Estimates, variables: Variables) -> FittedFormula:
        read = {name: variables.columns[name] for name in formula.value_columns if name in variables.columns}
        is_logical = {name: isinstance(value, np.ndarray) and value.dtype == bool for name, value in read.items()}
        return FittedFormula(formula, estimates, variables.lessons(formula), is_logical, self.response.is_logistic)


def _check_copies(weight: Array, is_sampled: bool, matrices: Matrices) -> None:
    remedy = "Pass weighted_fit=False to use the weights in the scores alone."
    if is_sampled:
        raise InputError(f"A mixed model cannot be fitted with fractions or sampling weights. {remedy}")
    check_cells(int(weight.sum()) * len(matrices.fixed.names), "Repeating each row by its weight", remedy)
