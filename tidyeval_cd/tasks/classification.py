"""Classification, of two classes or of more."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import ClassVar

import numpy as np

from tidyeval_cd.arrays.compiled import Array
from tidyeval_cd.cases import Cases, Form
from tidyeval_cd.design.design import Design
from tidyeval_cd.design.roles import Roles
from tidyeval_cd.labels import label_text
from tidyeval_cd.names import CLASS_LEVEL_RESULTS, CONFUSION_MATRIX, ROC, TaskName
from tidyeval_cd.runtime.threads import in_threads
from tidyeval_cd.tallies.kinds import KINDS
from tidyeval_cd.tallies.probabilities import cross_entropy, of_class, outcomes
from tidyeval_cd.tallies.tallies import Tallies
from tidyeval_cd.tallies.units import Units
from tidyeval_cd.tasks.class_predictions import classify, read_class_predictions
from tidyeval_cd.tasks.task import Guesses, Task, Wanted, losses_of_marks
from tidyeval_cd.tasks.training_means import TrainingMeans

# As in cvms, a constant prediction is just short of certain.
_DOUBT = 1e-6
_BLOCK = 1 << 16


class Classification(Task):
    has_classes, fullest_form = True, "probabilities"
    report_baselines: ClassVar = {"Random": "Mean", "Constant": "Class Shares"}
    baseline_remark = (
        "The baselines know nothing of the single case: Random is the mean of {n_runs} runs of guessing, and Constant "
        "gives every case the same probabilities, the shares of the classes."
    )

    def read(self, roles: Roles, design: Design, wanted: Wanted) -> list[Cases]:
        return read_class_predictions(roles, design, wanted, has_positive=not self.averages_classes)

    def with_output(self, cases: Cases, output: Array) -> Cases:
        if output.ndim == 1:
            return replace(cases, form="classes", scores=(), predicted=output)
        columns = output.T if output.shape[1] == 1 else (output[:, position] for position in cases.scored_classes)
        scores = tuple(map(np.ascontiguousarray, columns))
        return replace(cases, scores=scores, predicted=classify(scores, cases.cutoff, cases.positive))

    def tables(self, form: Form) -> list[str]:
        of_calls = [CONFUSION_MATRIX, *[CLASS_LEVEL_RESULTS] * self.averages_classes]
        return [ROC] * (form in KINDS["ranking"].forms) + of_calls * (form in KINDS["counts"].forms)

    def figures(self, form: Form) -> list[str]:
        ranked, called = (form in KINDS[over].forms for over in ("ranking", "counts"))
        fitted = ["calibration"] if self.averages_classes else ["calibration", "decision"]
        curves = ["roc", "pr"] * ranked + fitted * (form == "probabilities")
        return ["confusion"] * called + curves + ["difficulty"] * called

    def losses(self, cases: Cases, mean: Callable[[Array], Array], total: Callable[[Array], Array]) -> dict[str, Array]:
        losses = _probability_losses(cases) if cases.form == "probabilities" else ()
        others = dict(zip(["MAE", "Cross Entropy"], map(mean, losses), strict=False))
        return losses_of_marks(cases, np.asarray(cases.predicted == cases.target).view(np.int8), mean, total, **others)

    def random_guesses(
        self, cases: Cases, training: TrainingMeans | None, n_runs: int, generator: np.random.Generator
    ) -> Guesses:
        # A model may do no more than recognise participants, and so have one guess for each.
        units = None if cases.cluster is None else Units(cases).codes
        shape = n_runs, len(cases) if units is None else units.n_levels

        def of_cases(guesses: Array) -> Array:
            return (guesses if units is None else guesses.take(units.codes, axis=-1)).reshape(len(guesses), -1)

        if self.averages_classes and cases.form == "classes":
            predicted = of_cases(generator.integers(len(cases.classes), size=(1, *shape), dtype=np.int16))[0]
            return Guesses(np.zeros((0, predicted.size)), predicted)
        scores = of_cases(generator.random((len(cases.scored_classes), *shape)))
        if len(scores) > 1:
            np.exp(scores, out=scores)
            scores /= scores.sum(axis=0)
        return Guesses(scores)

    def constant_guesses(self, cases: Cases, training: TrainingMeans | None) -> Iterator[tuple[str, Guesses]]:
        n_classes, scored = len(cases.classes), cases.scored_classes
        for position, label in enumerate(cases.classes):
            chances = np.where(np.arange(n_classes) == position, 1 - _DOUBT, _DOUBT / (n_classes - 1))
            scores = np.broadcast_to(chances[scored, None], (len(scored), len(cases)))
            yield f"All_{label_text(label)}", Guesses(scores, np.full(len(cases), position, np.int16))
        support, group = Tallies(replace(cases, predicted=cases.target)).support, cases.group_codes()
        shares = support / np.maximum(support.sum(axis=1, keepdims=True), 1e-300)
        commonest = shares.argmax(axis=1).astype(np.int16)[group] if self.averages_classes else None
        yield "Class Shares", Guesses(shares[:, scored].T[:, group], commonest)


class Binomial(Classification):
    name, title, accuracy = "binomial", "Two classes (binomial)", "Accuracy"


class Multinomial(Classification):
    name: ClassVar[TaskName] = "multinomial"
    title, accuracy = "Several classes (multinomial)", "Overall Accuracy"
    averages_classes, meaningless = True, ("positive", "cutoff", "lower_is_positive")


def _probability_losses(cases: Cases) -> Array:
    losses = np.empty((2, len(cases)))

    def fill(start: int) -> None:
        rows = slice(start, start + _BLOCK)
        if len(cases.scores) == 1:
            distance = np.abs(np.subtract(*outcomes(cases, rows)))
        else:
            distance = 1 - of_class(cases.scores, cases.target, rows)
        # 1 - 0.7 and 0.3 differ in the last bit, which must not decide their order.
        rounded = np.round(distance, 9)
        losses[0, rows] = np.where((np.abs(rounded - distance) < 2e-16) & (rounded > 0), rounded, distance)
        losses[1, rows] = cross_entropy(cases, rows)

    in_threads(fill, range(0, len(cases), _BLOCK), len(cases))
    return losses
