"""The catalogue's metrics as scorers for scikit-learn."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from sklearn.exceptions import NotFittedError
from sklearn.utils.metadata_routing import MetadataRequest

from tidyeval_cd.design.arguments import DesignOptions
from tidyeval_cd.design.design import Design
from tidyeval_cd.design.signatures import settle
from tidyeval_cd.errors import InputError, InputTypeError, collecting_undefined, listing
from tidyeval_cd.evaluation.result import scores_table
from tidyeval_cd.frames.user_frame import UserFrame
from tidyeval_cd.inputs.purpose import Purpose
from tidyeval_cd.inputs.reading import read_study
from tidyeval_cd.inputs.selection import Selection
from tidyeval_cd.labels import conventional_pair
from tidyeval_cd.learning.estimators import final_estimator, gives_probabilities, predicts_classes
from tidyeval_cd.learning.fit_arguments import score_request
from tidyeval_cd.metrics.declaration import Metric
from tidyeval_cd.metrics.measures import Measure
from tidyeval_cd.tasks.choosing import BINOMIAL, TASKS, inferable, task_of_classes
from tidyeval_cd.tasks.task import Task

_UNFITTED = "The estimator is not fitted. Call its fit before scoring it."
# Two classes of unequal size with unequal errors, on which a metric shows whether it favours one of them.
_LOPSIDED = {
    "target": [0, 0, 0, 0, 0, 0, 0, 1, 1, 1, 1],
    0: [0.9, 0.85, 0.8, 0.7, 0.6, 0.4, 0.2, 0.55, 0.35, 0.3, 0.1],
    1: [0.1, 0.15, 0.2, 0.3, 0.4, 0.6, 0.8, 0.45, 0.65, 0.7, 0.9],
    "difficulty": [0.1, 0.3, 0.2, 0.6, 0.4, 0.7, 0.9, 0.8, 0.25, 0.45, 0.15],
}


def scorer(
    metric: str | Metric,
    *,
    positive: Any = None,
    classes: Sequence[Any] | None = None,
    cutoff: float = 0.5,
    difficulty_power: float = 1.0,
    auc_thresholds: int | None = None,
) -> "Scorer":
    """Make a metric usable as ``scoring=`` in scikit-learn.

    Higher is better, as scikit-learn expects: a metric that is best when low comes negated, and one that is
    best at 0 as minus its size. An undefined value is NaN, which a search ranks last.

    A metric by difficulty asks for the metadata ``difficulty``. `cross_validate` routes it from `difficulty_col`.
    Elsewhere, call ``sklearn.set_config(enable_metadata_routing=True)`` and pass ``difficulty=`` to `fit`.

    Parameters
    ----------
    metric
        A name from `list_metrics`, or a `Metric`.
    positive
        As in `evaluate`. It is not needed for a metric that treats both classes alike, such as AUC or MCC.
    classes
        For a metric of grades that are not numbers, their order.
    cutoff, difficulty_power, auc_thresholds
        As in `evaluate`.

    Returns
    -------
    callable
        ``scorer(estimator, X, y, sample_weight=None, difficulty=None)``. For an estimator without probabilities,
        ranking metrics use its `decision_function`, and Brier, Log Loss and `cutoff` are refused.

    Examples
    --------
    >>> import tidyeval_cd as te
    >>> from sklearn.model_selection import GridSearchCV
    >>> from sklearn.neighbors import KNeighborsClassifier
    >>> moons = te.datasets.simulated("b", 100)
    >>> search = GridSearchCV(KNeighborsClassifier(), {"n_neighbors": [5, 150]}, scoring=te.scorer("Brier"))
    >>> search.fit(moons[["x1", "x2"]], moons["label"]).best_params_
    {'n_neighbors': 5}
    """
    if not isinstance(metric, str | Metric) or Selection.of(metric).base != "none":
        raise InputTypeError(f"metric must be the name of one metric or a Metric, but is {metric!r}.")
    selection = Selection.of(metric)
    measures = {task: next(iter(selection.named(task))) for task in TASKS.values() if task in selection.tasks()}
    if not measures:
        selection.named(BINOMIAL)  # Raises, with the nearest names.
    measure = next(iter(measures.values()))
    if measure.metric.better is None:
        raise InputError(f"{measure.name!r} describes and does not judge, so no model is better by it.")
    if cutoff != 0.5 and BINOMIAL not in measures:
        raise InputError(f"cutoff has no meaning for {measure.name!r}. Leave it out.")
    options: dict[str, Any] = {"cutoff": cutoff, "difficulty_power": difficulty_power, "auc_thresholds": auc_thresholds}
    options = settle("scorer", DesignOptions, options | {"classes": classes})
    return Scorer(metric, measure.name, measure.needs_difficulty, measure.metric.better != "higher", positive, options)


@dataclass(eq=False)
class Scorer:
    """What `scorer` gives."""

    metric: str | Metric = field(repr=False)
    name: str
    needs_difficulty: bool = field(repr=False)
    is_negated: bool = field(repr=False)
    positive: Any = field(repr=False)
    options: dict[str, Any] = field(repr=False)
    # scikit-learn tunes a threshold by this, `_kwargs` and `_score_func`, which has its sign already.
    _sign: ClassVar = 1

    @property
    def __name__(self) -> str:
        """What scikit-learn's displays label an axis with."""
        return f"neg_{self.name}" if self.is_negated else self.name

    def __call__(self, estimator: Any, X: Any, y_true: Any, sample_weight: Any = None, difficulty: Any = None) -> float:
        columns, classes = self._columns(y_true, sample_weight, difficulty), _classes(estimator)
        n_rows = X.shape[0] if hasattr(X, "shape") else len(X)
        for name, values in columns.items():
            if values.size != n_rows:
                raise InputError(f"X has {n_rows:,} rows, but there are {values.size:,} {name} values.")
        # A class that the model was not trained on has probability 0.
        unseen = [label for label in pd.unique(columns["target"]).tolist() if label not in classes] if classes else []
        task = self._task(task_of_classes(len(classes + unseen)))
        measure = self._measure(task)
        positive = self.positive_among(classes + unseen) if task == BINOMIAL else self.positive
        predictions: Any = {label: position for position, label in enumerate(classes + unseen)}
        if classes and gives_probabilities(estimator, as_called=measure.is_served_by("classes")):
            columns |= dict(enumerate(np.pad(estimator.predict_proba(X), ((0, 0), (0, len(unseen)))).T))
        elif classes and self.options["cutoff"] != 0.5:
            raise InputError(f"cutoff has no effect on {estimator!r}, which calls its own classes. Leave it out.")
        elif measure.is_served_by("scores") and hasattr(estimator, "decision_function") and not unseen:
            margins = _margins(estimator, X)
            columns |= dict(enumerate(margins.T)) if margins.ndim > 1 else {1: margins}
            predictions = predictions if margins.ndim > 1 else {classes[1]: 1}
        elif classes and not measure.is_served_by("classes"):
            raise InputError(
                f"{self.name!r} needs probabilities, and {estimator!r} gives none. Wrap it in CalibratedClassifierCV."
            )
        else:
            try:
                columns["prediction"], predictions = np.ravel(estimator.predict(X)), "prediction"
            except NotFittedError as error:
                raise InputError(_UNFITTED) from error
        return float(measure.merit(self._score(columns, predictions, task, positive)))

    @property
    def _kwargs(self) -> dict[str, Any]:
        return {} if self.positive is None else {"pos_label": self.positive}

    def _score_func(
        self, y_true: Any, y_pred: Any, sample_weight: Any = None, difficulty: Any = None, **_: Any
    ) -> float:
        """The score of the classes that one threshold calls."""
        measure, columns = self._measure(BINOMIAL), self._columns(y_true, sample_weight, difficulty)
        if not measure.is_served_by("classes"):
            raise InputError(f"{self.name!r} is the same at every threshold. Tune it by a metric such as F1 or MCC.")
        if self.options["cutoff"] != 0.5:
            raise InputError("cutoff has no effect where the threshold is tuned. Leave it out.")
        positive = self.positive_among(np.union1d(y_true, y_pred).tolist())
        with collecting_undefined():
            value = self._score(columns | {"prediction": np.ravel(y_pred)}, "prediction", BINOMIAL, positive)
        # The outermost thresholds call one class only, and scikit-learn would take a NaN there for the best score.
        return -np.inf if np.isnan(value) else float(measure.merit(value))

    def positive_among(self, classes: list[Any]) -> Any:
        """The positive one of two classes."""
        if self.positive is not None:
            if self.positive not in classes and len(classes) > 1:
                raise InputError(f"positive={self.positive!r} is not a label. The labels are {listing(classes)}.")
            return self.positive
        pair = conventional_pair(classes)
        if pair is not None:
            return pair[1]
        either = [self._score(_LOPSIDED, {0: 0, 1: 1}, BINOMIAL, positive) for positive in (0, 1)]
        if self.options["cutoff"] != 0.5 or not np.isclose(either[0], either[1]):
            raise InputError(
                f"{self.name!r} depends on which of the labels {listing(classes)} is positive. Name it, as in "
                f"scorer({self.name!r}, positive={classes[-1]!r})."
            )
        return classes[-1]

    def join_run(self, task: Task, classes: list[Any], positive: int | None) -> None:
        """Take a run's positive class, unless it has one, and raise now what would turn a search's scores into NaN."""
        self._measure(task := self._task(task))
        if task == BINOMIAL:
            if self.positive is None and positive is not None:
                self.positive = classes[positive]
            self.positive_among(classes)

    def get_metadata_routing(self) -> MetadataRequest:
        return score_request(self, ["sample_weight", "difficulty"] if self.needs_difficulty else ["sample_weight"])

    # The name by which scikit-learn 1.6 asks when it tunes a threshold.
    _get_metadata_request = get_metadata_routing

    def _accept_sample_weight(self) -> bool:
        # scikit-learn asks this of each scorer in a dict, when metadata routing is off.
        return True

    def _task(self, task: Task) -> Task:
        """An average over classes, such as f1_macro, serves two classes too; and a metric of grades makes grades."""
        first, *others = inferable(Selection.of(self.metric).tasks()) or [task]
        return first if task.has_classes and first.averages_classes and not others else task

    def _columns(self, y_true: Any, sample_weight: Any, difficulty: Any) -> dict[Any, Any]:
        if self.needs_difficulty and difficulty is None:
            raise InputError(
                f"{self.name!r} needs each case's difficulty. Call sklearn.set_config(enable_metadata_routing=True) "
                "and pass difficulty= to fit, or use cross_validate with difficulty_col."
            )
        given = {"target": y_true, "weight": sample_weight, "difficulty": difficulty if self.needs_difficulty else None}
        return {name: np.ravel(values) for name, values in given.items() if values is not None}

    def _measure(self, task: Task) -> Measure:
        return next(iter(Selection.of(self.metric).named(task)))

    def _score(self, columns: dict[Any, Any], predictions: Any, task: Task, positive: Any) -> float:
        options = self.options | {
            "metrics": [self.metric],
            "positive": positive,
            "weight_col": "weight" if "weight" in columns else None,
            "difficulty_col": "difficulty" if self.needs_difficulty else None,
        }
        design, purpose = (
            Design.of("target", predictions, task.name, options),
            Purpose("scorer", reads_labels=predictions == "prediction"),
        )
        study = read_study(UserFrame(pd.DataFrame(columns, copy=False)), design, purpose)
        return float(scores_table(study)[study.measures[0].name][0])


def _classes(estimator: Any) -> list[Any]:
    if not predicts_classes(estimator):
        return []
    if not hasattr(estimator, "classes_"):
        raise InputError(_UNFITTED)
    return list(np.asarray(estimator.classes_).tolist())


def _margins(estimator: Any, X: Any) -> Any:
    """One margin for each class, or one for two. Three classes have three pairs, so the shape alone cannot tell."""
    margins, final = estimator.decision_function(X), final_estimator(estimator)
    is_pairwise = getattr(getattr(final, "estimator_", final), "decision_function_shape", None) == "ovo"
    if margins.ndim > 1 and (is_pairwise or margins.shape[1] != len(estimator.classes_)):
        raise InputError('The margins are for pairs of classes, not for each. Pass decision_function_shape="ovr".')
    return margins
