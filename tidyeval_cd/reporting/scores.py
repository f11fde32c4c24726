"""The metrics with their intervals, beside the baseline."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tidyeval_cd.arrays.compiled import Array
from tidyeval_cd.baselines.baseline import baseline_table, once_for_all_models
from tidyeval_cd.baselines.runs import scores_per_guess
from tidyeval_cd.errors import InputError
from tidyeval_cd.inference.intervals import intervals_table
from tidyeval_cd.inference.settings import estimable_measures
from tidyeval_cd.metrics.measures import Measure
from tidyeval_cd.plots.text import named
from tidyeval_cd.reporting.page import Block, Cell, Grid, Note, Used, Verdict, noted
from tidyeval_cd.reporting.subject import Subject
from tidyeval_cd.reporting.wording import beside, counted, in_words, joined, label, with_interval
from tidyeval_cd.results.cell_text import count_text
from tidyeval_cd.table import Table, constant

# A table of all metrics has a column for each of a few groups. Past a few such tables, each group gets one row.
_MOST_COLUMNS, _MOST_TABLES, _OVERVIEW_METRICS = 3, 4, 4
# The mean of random runs settles sooner the larger the data, so they are limited to about this many guesses.
_GUESSES, _FEWEST_RUNS, _MOST_RUNS = 5_000_000, 10, 100
# The findings give this many metrics, for each of up to so many groups.
_METRICS_IN_WORDS, _GROUPS_IN_WORDS = 3, 3


def _spoken(measure: Measure) -> str:
    return measure.name + " (the mean over classes)" * (measure.average == "macro")


@dataclass(frozen=True)
class MetricsSection:
    """The intervals and the baselines, and the notes that came with them."""

    subject: Subject
    measures: list[Measure]
    # The groups in each table, or None for one table with a row per group.
    tables: list[list[int]] | None
    intervals: Table
    # Each baseline's values by group, panel and metric.
    baselines: dict[str, Array]
    n_runs: int
    notes: list[Block]

    @classmethod
    def of(cls, subject: Subject) -> "MetricsSection":
        tables = [
            part.tolist()
            for cohort in subject.cohorts
            for part in np.array_split(cohort, -(-len(cohort) // _MOST_COLUMNS))
        ]
        is_detailed = len(tables) <= _MOST_TABLES
        measures = estimable_measures(subject.study) if is_detailed else subject.foremost(_OVERVIEW_METRICS)
        # Whole weights are guessed at copy by copy.
        guessed, stands_for = once_for_all_models(replace(subject.study, measures=measures))
        n_guesses = max(
            subject.sizes.sum() * guessed.n_groups / subject.n_groups,
            len(subject.study.parts[0].cases) / subject.study.parts[0].n_repeats.max(),
        )
        n_runs = int(np.clip(_GUESSES // n_guesses // scores_per_guess(guessed), _FEWEST_RUNS, _MOST_RUNS))
        intervals: Table = {}
        baselines: dict[str, Array] = {}

        def compute() -> Iterator[Block]:
            intervals.update(intervals_table(subject.study, measures, subject.settings))
            wanted = subject.study.task.report_baselines
            if not wanted:
                return
            try:
                table = baseline_table(guessed, n_runs if "Mean" in wanted.values() else 1, subject.settings.seed)
            except InputError as error:
                yield Note(f"There is no baseline. {error}")
                return
            # Models of the same cases get the baseline of the first, as theirs differ only by the luck of the runs.
            group = stands_for.reshape(-1, subject.n_panels).copy()
            for cohort in subject.cohorts:
                group[cohort] = group[cohort[0]]
            values, rows = np.column_stack([table[measure.name] for measure in measures]), table["Measure"]
            baselines.update(
                {name: values[rows.codes == rows.levels.index(row)][group] for name, row in wanted.items()}
            )

        notes = noted(compute)
        return cls(subject, measures, tables if is_detailed else None, intervals, baselines, n_runs, notes)

    def random_baseline(self) -> Any:
        """The mean of the random runs as `plot_metrics` takes it, if it is shown."""
        if "Random" not in self.baselines:
            return None
        study, values = self.subject.study, self.baselines["Random"].reshape(-1, len(self.measures)).T
        head = {"Measure": constant("Mean", study.n_groups), "N": np.zeros(study.n_groups)}
        return study.frame(head | {measure.name: each for measure, each in zip(self.measures, values, strict=True)})

    def blocks(self) -> Iterator[Block]:
        subject, baselines = self.subject, self.baselines
        remark = subject.study.task.baseline_remark.format(n_runs=self.n_runs) if baselines else ""
        level = f"{100 * subject.settings.level:g}%"
        yield f"Each estimate has its {level} confidence interval in brackets. " + remark
        # By group, panel, metric, and then the estimate and its two ends.
        shape = (subject.n_groups, subject.n_panels, len(self.measures))
        values = np.stack([self.intervals[name].reshape(shape) for name in ("Estimate", "Lower", "Upper")], axis=-1)
        if self.tables is None:
            yield from self._overview(values, baselines)
        else:
            yield from (self._detail(groups, values, baselines) for groups in self.tables)
        if any(measure.emphasis for measure in self.measures):
            yield (
                "An Easy metric weighs each case by how easy it is, and shows whether a model blunders. A Hard one "
                "weighs it by its difficulty, and shows whether a model copes where others fail."
            )
        if any(measure.by_difficulty for measure in self.measures):
            yield (
                "The d_ metrics join the two: a right answer earns more on a hard case, and a wrong one costs more on "
                "an easy case. Read them against their own baselines, and compare models by Easy and Hard, since a "
                "d_Accuracy below 0.5 favours the one of two equally accurate models that misses the easier cases."
            )
        yield from self.notes
        yield Used(measures=self.measures, intervals=self.intervals)
        yield from map(Verdict, self._verdicts(values[:, 0]))

    def _verdicts(self, values: Array) -> Iterator[str]:
        subject, level = self.subject, f"{100 * self.subject.settings.level:g}% confidence interval"
        ranked = [each for each in subject.by_importance() if each in self.measures] or self.measures
        ranked.sort(key=lambda each: np.isnan(values[:, self.measures.index(each), 0]).any())
        shown = [self.measures.index(each) for each in ranked[:_METRICS_IN_WORDS]]
        if subject.n_groups <= _GROUPS_IN_WORDS:
            for group in range(subject.n_groups):
                figures = joined(f"{_spoken(self.measures[i])} is {in_words(*values[group, i])}" for i in shown)
                yield (
                    f"For {subject.name(group)}, " * bool(subject.keys)
                    + f"{figures}."
                    + (f" Brackets hold {level}s." * (group == subject.n_groups - 1))
                )
        elif not np.isnan(estimates := values[:, shown[0], 0]).all():
            low, high = (
                f"{in_words(*values[group, shown[0]])} for {subject.name(group)}"
                for group in (int(np.nanargmin(estimates)), int(np.nanargmax(estimates)))
            )
            yield (
                f"Over the {subject.n_groups:,} groups, {_spoken(ranked[0])} runs from {low} to {high}. Brackets hold "
                f"{level}s, which do not allow for having picked the extremes."
            )

    def _detail(self, groups: list[int], values: Array, baselines: dict[str, Array]) -> Grid:
        subject, first = self.subject, groups[0]
        rows: list[list[Cell | str] | str] = []
        weighted = ["Weighted by difficulty"]
        for name, panel, i in subject.lines(self.measures):
            if self.measures[i].needs_difficulty and weighted:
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
        caption += f"{count_text(subject.sizes[first].sum())} cases"
        return Grid(["Metric", *heads, *baselines], rows, caption, n_muted=len(baselines))

    def _overview(self, values: Array, baselines: dict[str, Array]) -> Iterator[Block]:
        subject = self.subject
        lines = subject.lines(self.measures)
        rows: list[list[Cell | str] | str] = []
        for group in range(subject.n_groups):
            row: list[Cell | str] = [subject.name(group), count_text(subject.sizes[group].sum())]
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
