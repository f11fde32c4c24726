"""The metrics with their intervals, beside the baseline."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tidyeval_cd.arrays.compiled import Array
from tidyeval_cd.decisions.baseline import baseline
from tidyeval_cd.errors import InputError
from tidyeval_cd.frames.source import Source
from tidyeval_cd.inference.intervals import confidence_intervals
from tidyeval_cd.inference.settings import estimable_measures
from tidyeval_cd.metrics.measures import Measure
from tidyeval_cd.plots.text import named
from tidyeval_cd.reporting.page import Block, Cell, Grid, Note, noted
from tidyeval_cd.reporting.subject import Subject, as_switches, in_order_of, labels_of, values_of
from tidyeval_cd.reporting.wording import beside, count, counted, joined, label, with_interval

# A table of all metrics has a column for each of a few groups. Past a few such tables, each group gets one row.
_MOST_COLUMNS, _MOST_TABLES, _OVERVIEW_METRICS = 3, 4, 4
# The mean of random runs settles sooner the larger the data, so they are limited to about this many guesses.
_GUESSES, _FEWEST_RUNS, _MOST_RUNS = 5_000_000, 10, 100
_BETTER = {"higher": "Higher", "lower": "Lower", "zero": "Nearer 0", None: ""}
_AVERAGES = {
    "macro": "; each class against the rest, averaged",
    "weighted": "; each class against the rest, averaged by class size",
    "micro": "; of the counts summed over classes",
    "pairs": "; averaged over pairs of classes (Hand and Till)",
    None: "",
}


@dataclass(frozen=True)
class Scores:
    """The frames of `confidence_intervals` and `baseline`, and the notes that came with them."""

    subject: Subject
    measures: list[Measure]
    # The groups in each table, or None for one table with a row per group.
    tables: list[list[int]] | None
    intervals: Any
    baseline: Any
    n_runs: int
    notes: list[Block]

    @classmethod
    def of(cls, subject: Subject) -> "Scores":
        tables = [
            part.tolist()
            for cohort in subject.cohorts
            for part in np.array_split(cohort, -(-len(cohort) // _MOST_COLUMNS))
        ]
        is_detailed = len(tables) <= _MOST_TABLES
        measures = estimable_measures(subject.study) if is_detailed else subject.foremost(_OVERVIEW_METRICS)
        # Whole weights are guessed at copy by copy.
        n_guesses = max(subject.sizes.sum() / subject.n_wide, len(subject.cases)) * subject.n_panels
        n_runs = int(np.clip(_GUESSES // n_guesses, _FEWEST_RUNS, _MOST_RUNS))
        frames = {}

        def compute() -> Iterator[Block]:
            frames["intervals"] = subject.infer(confidence_intervals, measures)
            n, seed = 1 if subject.cases.task == "gaussian" else n_runs, subject.settings.seed
            try:
                frame = subject.call(baseline, metrics=as_switches(measures), n=n, random_state=seed, nested=False)
                frames["baseline"] = _shared_by_cohorts(subject, frame, measures)
            except InputError as error:
                yield Note(f"There is no baseline. {error}")

        notes = noted(compute)
        shown, measures = tables if is_detailed else None, in_order_of(frames["intervals"], measures)
        return cls(subject, measures, shown, frames["intervals"], frames.get("baseline"), n_runs, notes)

    def blocks(self) -> Iterator[Block]:
        subject, baselines = self.subject, self._baselines()
        level = f"{100 * subject.settings.level:g}%"
        yield f"Each estimate has its {level} confidence interval in brackets. " + self._explain_baselines()
        # By group, panel, metric, and then the estimate and its two ends.
        shape = (subject.n_groups, subject.n_panels, len(self.measures))
        values = np.stack([values_of(self.intervals, name, *shape) for name in ("Estimate", "Lower", "Upper")], axis=-1)
        if self.tables is None:
            yield from self._overview(values, baselines)
        else:
            yield from (self._detail(groups, values, baselines) for groups in self.tables)
        if any(measure.by_difficulty for measure in self.measures):
            yield (
                "The d_ metrics weigh each case by its difficulty: a right answer earns more on a hard case, and a "
                "wrong one costs more on an easy case. Compare them with each other and with their own baselines, "
                "not with the conventional metrics. Below a d_Accuracy of 0.5 they favour, among equally accurate "
                "models, the one that misses the easier cases."
            )
        yield from self.notes

    def definitions(self) -> Iterator[Block]:
        methods, rows = labels_of(self.intervals, "Method"), []
        for i, measure in enumerate(self.measures):
            meaning = (
                measure.metric.description + _AVERAGES[measure.average] + "; by difficulty" * measure.by_difficulty
            )
            used = ", ".join(dict.fromkeys(methods[i :: len(self.measures)]))
            rows.append([measure.name, meaning.removeprefix("; "), _BETTER[measure.metric.better], used])
        yield Grid(["Metric", "Definition", "Better", "Interval"], [[*row] for row in rows], words=(0, 1, 2, 3))
        settings = self.subject.settings
        cells = "TP, FP, TN and FN are the true and false positives and negatives. " * bool(self.subject.cases.classes)
        yield f"{cells}NA is undefined. A bootstrap takes {settings.n_boot:,} resamples, with the seed {settings.seed}."
        if undefined := int(values_of(self.intervals, "Undefined Resamples").max()):
            yield Note(f"Some metrics had no value in up to {undefined:,} of the resamples, which intervals leave out.")

    def _baselines(self) -> dict[str, Array]:
        """Each baseline's values by group, panel and metric."""
        if self.baseline is None:
            return {}
        subject, rows = self.subject, np.array(labels_of(self.baseline, "Measure"))
        values = np.column_stack([values_of(self.baseline, measure.name) for measure in self.measures])
        is_regression = subject.cases.task == "gaussian"
        wanted = {"Constant": "All_rows"} if is_regression else {"Random": "Mean", "Constant": "Class Shares"}
        shape = (-1, subject.n_panels, len(self.measures))
        return {name: values[rows == row].reshape(shape).repeat(subject.n_wide, axis=0) for name, row in wanted.items()}

    def _explain_baselines(self) -> str:
        if self.baseline is None:
            return ""
        if self.subject.cases.task == "gaussian":
            return "The baseline, Constant, always predicts the mean outcome of these cases."
        return (
            f"The baselines know nothing of the single case: Random is the mean of {self.n_runs} runs of guessing, "
            "and Constant gives every case the same probabilities, the shares of the classes."
        )

    def _detail(self, groups: list[int], values: Array, baselines: dict[str, Array]) -> Grid:
        subject, first = self.subject, groups[0]
        rows: list[list[Cell | str] | str] = []
        weighted = ["Weighted by difficulty"]
        for name, panel, i in subject.lines(self.measures):
            if self.measures[i].by_difficulty and weighted:
                rows.append(weighted.pop())
            estimates = (with_interval(*values[group, panel, i]) for group in groups)
            rows.append(
                [
                    name,
                    *estimates,
                    *(beside(each[first, panel, i], values[first, panel, i]) for each in baselines.values()),
                ]
            )
        heads, caption = [subject.name(group) or "Estimate" for group in groups], ""
        if subject.model_key is not None and len(subject.keys) > 1:
            heads = [named(subject.model_key, label(subject.keys[subject.model_key][group])) for group in groups]
            caption = f"{subject.name(first, with_model=False)}: "
        caption += f"{count(subject.sizes[first].sum())} cases"
        return Grid(["Metric", *heads, *baselines], rows, caption, n_muted=len(baselines))

    def _overview(self, values: Array, baselines: dict[str, Array]) -> Iterator[Block]:
        subject = self.subject
        lines = subject.lines(self.measures)
        rows: list[list[Cell | str] | str] = []
        for group in range(subject.n_groups):
            row: list[Cell | str] = [subject.name(group), count(subject.sizes[group].sum())]
            for _, panel, i in lines:
                below = " / ".join(
                    beside(each[group, panel, i], values[group, panel, i]) for each in baselines.values()
                )
                row.append(replace(with_interval(*values[group, panel, i]), below=below))
            rows.append(row)
        caption = f"Below each estimate: {' / '.join(baselines)}" if baselines else ""
        if rest := [measure.name for measure in estimable_measures(subject.study) if measure not in self.measures]:
            yield Note(
                f"With {counted(subject.n_groups, 'group')} there is room for {counted(len(self.measures), 'metric')}; "
                f"the argument metrics can choose which. Left out: {joined(rest, 30)}."
            )
        yield Grid([", ".join(map(str, subject.keys)), "Cases", *(name for name, _, _ in lines)], rows, caption)


def _shared_by_cohorts(subject: Subject, frame: Any, measures: list[Measure]) -> Any:
    """Give models of the same cases the baseline of the first, as theirs differ only by the luck of the runs."""
    if subject.n_wide > 1:
        return frame
    source, names = Source(frame), {measure.name for measure in measures}
    rows = np.arange(source.n_rows).reshape(subject.n_groups, -1)
    for cohort in subject.cohorts:
        rows[cohort] = rows[cohort[0]]
    return source.library.from_columns(
        {
            name: source.library.take(frame[name], rows.ravel()) if name in names else frame[name]
            for name in source.names
        }
    )
