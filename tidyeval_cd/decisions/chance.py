"""Predictions made without looking at the features, and their scores."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from tidyeval_cd.arrays.compiled import Array
from tidyeval_cd.arrays.threads import in_threads
from tidyeval_cd.cases import Cases
from tidyeval_cd.decisions.training import Training
from tidyeval_cd.errors import LimitError
from tidyeval_cd.inputs.labels import label_text
from tidyeval_cd.inputs.predictions import classify
from tidyeval_cd.metrics.measures import Measure, compute_measures
from tidyeval_cd.tallies import Tallies

MAX_COPIES = 20_000_000
TRAINING_ROWS = "Training Rows"
# As in cvms, a constant prediction is just short of certain.
_DOUBT = 1e-6
# Runs are scored together, as groups, up to this many predictions.
_BATCH = 1 << 17


@dataclass(frozen=True)
class Scored:
    """Metrics by run and group; for multinomial also by run, group and class, with which classes count."""

    overall: dict[str, Array]
    by_class: dict[str, Array]
    is_present: Array

    @classmethod
    def joined(cls, parts: Sequence["Scored"]) -> "Scored":
        def join(tables: list[dict[str, Array]]) -> dict[str, Array]:
            return {name: np.concatenate([table[name] for table in tables]) for name in tables[0]}

        is_present = np.concatenate([part.is_present for part in parts])
        return cls(join([part.overall for part in parts]), join([part.by_class for part in parts]), is_present)


def as_copies(cases: Cases) -> Cases:
    """Write whole weights out as copies, since each copy gets a guess of its own."""
    if cases.weight is None or (cases.weight != np.rint(cases.weight)).any():
        return cases
    if cases.weight.sum() > max(MAX_COPIES, len(cases)):
        raise LimitError(
            f"The weights stand for {cases.weight.sum():,.0f} cases, each of which needs its own guess, and the limit "
            f"is {MAX_COPIES:,}. If they are not counts, divide them by their mean."
        )
    return replace(cases.take(np.repeat(np.arange(len(cases)), cases.weight.astype(np.int64))), weight=None)


def random_runs(cases: Cases, measures: list[Measure], training: Training | None, n: int, seed: int | None) -> Scored:
    """Score `n` sets of random predictions. The batches, and so the results, do not depend on the threads."""
    n_scores = _n_scores(cases)
    size = max(len(cases) * n_scores, len(training.cases) if training else 0)
    per_batch = max(_BATCH // size, 1)
    batches = [min(per_batch, n - start) for start in range(0, n, per_batch)]

    def run(batch: tuple[int, np.random.Generator]) -> Scored:
        n_runs, generator = batch
        if training is not None:
            return _score_means(cases, measures, *training.subsets(n_runs, generator))
        scores = generator.random((n_scores, n_runs * len(cases)))
        if n_scores > 1:
            np.exp(scores, out=scores)
            scores /= scores.sum(axis=0)
        return _score(cases, measures, scores)

    generators = np.random.default_rng(seed).spawn(len(batches))
    return Scored.joined(in_threads(run, zip(batches, generators, strict=True), size * n))


def constant_runs(cases: Cases, measures: list[Measure], training: Training | None) -> tuple[list[str], Scored]:
    """The name and the scores of each way to predict the same for all of a group's cases."""
    if training is not None:
        means, sizes = training.whole()
        return ["All_rows"], _score_means(cases, measures, means[None, :], sizes[None, :])
    n_classes = len(cases.classes)
    shown = slice(cases.positive, cases.positive + 1) if cases.task == "binomial" else slice(None)

    def always(position: int) -> Scored:
        chances = np.where(np.arange(n_classes) == position, 1 - _DOUBT, _DOUBT / (n_classes - 1))
        scores = np.repeat(chances[shown, None], len(cases), axis=1)
        return _score(cases, measures, scores, np.full(len(cases), position, np.int16))

    def class_shares() -> Scored:
        support = Tallies(replace(cases, predicted=cases.target)).support
        return _score(cases, measures, support[cases.group_codes()].T[shown] / support.sum(axis=1)[cases.group_codes()])

    runs: dict[str, Callable[[], Scored]] = {
        f"All_{label_text(label)}": lambda position=position: always(position)  # type: ignore[misc]
        for position, label in enumerate(cases.classes)
    }
    runs["Class Shares"] = class_shares
    return list(runs), Scored.joined([run() for run in runs.values()])


def _n_scores(cases: Cases) -> int:
    return len(cases.classes) if cases.task == "multinomial" else 1


def _score_means(cases: Cases, measures: list[Measure], means: Array, sizes: Array) -> Scored:
    scored = _score(cases, measures, means[:, cases.group_codes()].reshape(1, -1))
    return replace(scored, overall=scored.overall | {TRAINING_ROWS: sizes})


def _score(cases: Cases, measures: list[Measure], scores: Array, predicted: Array | None = None) -> Scored:
    """Score runs that lie end to end in each row of `scores`."""
    n_runs, n_groups = scores.shape[1] // len(cases), cases.n_groups
    runs = cases
    if n_runs > 1:
        group = (np.arange(n_runs, dtype=np.int32)[:, None] * np.int32(n_groups) + cases.group_codes()).ravel()
        runs = replace(cases.take(np.tile(np.arange(len(cases)), n_runs)), group=group, n_groups=n_runs * n_groups)
    columns = tuple(np.ascontiguousarray(scores))
    if predicted is None and cases.task != "gaussian":
        predicted = classify(columns, cases.cutoff, cases.positive)
    tallies = Tallies(replace(runs, scores=columns, predicted=predicted))
    has_cases = tallies.grouping.n > 0
    overall = {
        name: np.where(has_cases, values, np.nan).reshape(n_runs, n_groups)
        for name, values in compute_measures(measures, tallies).items()
    }
    if cases.task != "multinomial":
        return Scored(overall, {}, np.zeros((n_runs, n_groups, 0), bool))
    shape = (n_runs, n_groups, len(cases.classes))
    behind = (Measure(m.metric, "macro", m.by_difficulty) for m in measures if m.average not in (None, "pairs"))
    by_class = {measure.name: measure.per_class(tallies).reshape(shape) for measure in dict.fromkeys(behind)}
    return Scored(overall, by_class, tallies.is_present.reshape(shape))
