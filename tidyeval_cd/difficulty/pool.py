"""Fitting a pool of scikit-learn models to all but one set of held-out cases."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import is_classifier
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import threadpool_limits

from tidyeval_cd.difficulty.holdout import Holdouts, LabelledRows
from tidyeval_cd.difficulty.misses import degree_of_miss
from tidyeval_cd.errors import FitError, InputTypeError, option
from tidyeval_cd.learning.estimators import seeded
from tidyeval_cd.runtime.workers import Advance, Result, Workers, WorkItem

# The built-in models learn from a sample beyond this many rows, which keeps the time linear.
_MOST_TRAINING_ROWS = 20_000
_ROWS_AT_ONCE = 1 << 15
# For each model in turn: rows by classes of probabilities or, for regression, one column of values.
Outputs = Iterator[NDArray[np.float64]]


@dataclass(frozen=True)
class Pool:
    """The user's `own` models, or else those that `built_in` gives for the training features."""

    built_in: Callable[[NDArray[np.float64]], list[Any]]
    own: Sequence[Any] | None

    def run(
        self,
        label: str,
        holdouts: Holdouts,
        seeds: dict[int, int],
        workers: Workers,
        summarise: Callable[[LabelledRows, NDArray[np.intp], Outputs], Result],
        receive: Callable[[NDArray[np.intp], Result], object],
    ) -> None:
        """Fit the pool for each numbered set in `seeds`, and hand its held-out rows and their summary to `receive`."""
        self._check_own(holdouts.cases)
        memory = 4 * holdouts.cases.features.nbytes
        tasks = [WorkItem(partial(self._score, holdouts, *each, summarise), memory=memory) for each in seeds.items()]
        # scikit-learn swaps the global warning filters while it fits, so fits in threads would corrupt them.
        workers.each(label, tasks, lambda _, found: receive(*found), thread_safe=False)

    def _check_own(self, cases: LabelledRows) -> None:
        for model in self.own or ():
            if cases.values is None and not hasattr(model, "predict_proba"):
                raise InputTypeError(option("classifiers") + f" must have predict_proba, which {model!r} lacks.")
            if cases.values is not None and (hasattr(model, "predict_proba") or is_classifier(model)):
                raise InputTypeError(
                    "For regression, " + option("classifiers") + f" must be regressors, but {model!r} is not."
                )

    def _score(
        self,
        holdouts: Holdouts,
        number: int,
        seed: int,
        summarise: Callable[[LabelledRows, NDArray[np.intp], Outputs], Result],
        advance: Advance,
    ) -> tuple[NDArray[np.intp], Result]:
        rows = np.flatnonzero(holdouts.rows(number))
        with threadpool_limits(1), warnings.catch_warnings():
            if self.own is None:
                # The user cannot tune these, and a fit that stops early is only a little worse.
                warnings.simplefilter("ignore", ConvergenceWarning)
            return rows, summarise(holdouts.scored, rows, self._outputs(holdouts, number, rows, seed, advance))

    def _outputs(self, holdouts: Holdouts, number: int, rows: NDArray[np.intp], seed: int, advance: Advance) -> Outputs:
        cases = holdouts.cases
        seen = allowed = np.flatnonzero(~holdouts.units(number)[cases.units])
        if self.own is None:
            seen = sample_by_class(allowed, cases.labels, np.random.default_rng(seed))
        # Bayes' rule turns the class shares of the training rows into those that are wanted.
        wanted = np.bincount(cases.labels[allowed], minlength=cases.classes) if cases.weights is None else 1
        shift = wanted / np.maximum(np.bincount(cases.labels[seen], minlength=cases.classes), 1)

        training = cases.features[seen].astype(np.float64)
        models = self.own or self.built_in(training)
        for model in models:
            output = np.zeros((len(rows), cases.classes if cases.values is None else 1))
            try:
                fitted = seeded(model, seed).fit(
                    training, (cases.labels if cases.values is None else cases.values)[seen]
                )
                for start in range(0, len(rows), _ROWS_AT_ONCE):
                    part = slice(start, start + _ROWS_AT_ONCE)
                    scored = holdouts.scored.features[rows[part]].astype(np.float64)
                    if cases.values is None:
                        output[part, fitted.classes_] = fitted.predict_proba(scored) * shift[fitted.classes_]
                    else:
                        output[part, 0] = fitted.predict(scored)
            except Exception as error:
                raise FitError(
                    f"{type(model).__name__} failed with {len(seen):,} training rows: {type(error).__name__}: {error}"
                ) from error
            yield output / output.sum(axis=1, keepdims=True) if cases.values is None else output
            advance(1 / len(models))


def missed(scored: LabelledRows, rows: NDArray[np.intp], output: NDArray[np.float64]) -> NDArray[np.float64]:
    """How far one output misses each of some rows, from 0 to 1."""
    if scored.values is not None:
        return degree_of_miss(output[:, 0] - scored.values[rows])
    return 1 - output[np.arange(len(rows)), scored.labels[rows]]


def sample_by_class(
    rows: NDArray[np.intp], labels: NDArray[np.intp], random: np.random.Generator, most: int = _MOST_TRAINING_ROWS
) -> NDArray[np.intp]:
    """Thin out large classes to an equal part of the most rows, and keep small classes whole."""
    if len(rows) <= most:
        return rows
    shuffled, classes = random.permutation(rows), np.unique(labels[rows])
    quota = max(most // len(classes), 1)
    return np.concatenate([shuffled[labels[shuffled] == label][:quota] for label in classes])
