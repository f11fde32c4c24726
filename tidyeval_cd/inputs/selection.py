"""From the `metrics` argument to the columns of a result."""

import re
from collections import deque
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from tidyeval_cd.cases import Form
from tidyeval_cd.checks import check_flag
from tidyeval_cd.design.arguments import MetricChoice
from tidyeval_cd.errors import InputError, InputTypeError, choice, did_you_mean, option
from tidyeval_cd.metrics.catalogue import ADDED, CATALOGUE, D_DEFAULTS, EMPHASIS_DEFAULTS, top_k_accuracy
from tidyeval_cd.metrics.declaration import Metric
from tidyeval_cd.metrics.measures import Measure, measures_of
from tidyeval_cd.metrics.other_names import BY_SPELLING, MISLEADING, SCIKIT_LEARN
from tidyeval_cd.names import PARENT_TYPES
from tidyeval_cd.tasks.choosing import MULTINOMIAL, TASKS, inferable
from tidyeval_cd.tasks.task import Task

WHY_NOT: dict[Form, str] = {
    "classes": "needs probabilities, but the predictions are classes",
    "votes": "needs probabilities, but " + choice("id_method", "majority") + ' gives votes; use "mean"',
    "scores": "needs probabilities, but the predictions are raw scores",
}
# A result can hold only the names of the user's own metrics. These are the last that were asked for, newest first.
RECENT_OWN_METRICS: deque[Metric] = deque(maxlen=256)


def plain_name(name: str) -> str:
    """A name without its case, spaces, underscores and inner hyphens."""
    return re.sub(r"[\s_()]|-(?=\w)", "", name).casefold()


def metric_spelled(name: str) -> Metric | None:
    """The metric that a name such as Top-5 Accuracy defines."""
    found = re.fullmatch(r"top([1-9][0-9]{0,8})(acc|accuracy)?", plain_name(name))
    return found and top_k_accuracy(int(found[1]))


@dataclass(frozen=True)
class _Menu:
    measures: tuple[Measure, ...]
    by_name: dict[str, Measure]


def _place(measure: Measure) -> int:
    """The plain forms come first, then the d_ forms, and then the Easy and Hard ones."""
    return 2 if measure.emphasis else measure.by_difficulty


@lru_cache(maxsize=64)
def _menu(task: Task, own: tuple[Metric, ...] = ()) -> _Menu:
    metrics = [metric for metric in CATALOGUE + own if task.is_among(metric.tasks)]
    measures = sorted(
        (measure for metric in metrics for measure in measures_of(metric, task.averages_classes)),
        key=_place,
    )
    by_name: dict[str, Measure] = {}
    for measure in measures:
        for base in (measure.metric.name, *measure.metric.aliases):
            names = [measure.named(base)]
            if measure.average == "macro":
                names.append(f"{measure.prefix}Macro {base}")
            for name in names:
                taken = by_name.setdefault(plain_name(name), measure)
                if taken is not measure:
                    raise InputError(f"The name {name!r} is taken by the metric {taken.name!r}. Choose another.")
    for name, columns in SCIKIT_LEARN.items():
        for column in [each for each in map(plain_name, columns) if each in by_name][:1]:
            by_name.setdefault(plain_name(name), by_name[column])
    return _Menu(tuple(measures), by_name)


def all_measures(task: Task) -> tuple[Measure, ...]:
    return _menu(task).measures


@lru_cache(maxsize=1)
def catalogue_names() -> frozenset[str]:
    """The name of every column that the catalogue can give."""
    return frozenset(measure.name for task in TASKS.values() for measure in all_measures(task))


def is_default(measure: Measure, task: Task) -> bool:
    if not measure.by_difficulty:
        is_wanted = measure.emphasis is None or measure.metric.name in EMPHASIS_DEFAULTS
        return is_wanted and task.is_among(measure.metric.default) and measure.pattern == "{}"
    is_wanted_form = measure.average is None or (measure.average != "weighted" and measure.metric.over == "counts")
    return measure.metric.name in D_DEFAULTS and is_wanted_form


@lru_cache
def _defaults(task: Task, has_difficulty: bool) -> tuple[Measure, ...]:
    return tuple(m for m in all_measures(task) if is_default(m, task) and (has_difficulty or not m.needs_difficulty))


@dataclass(frozen=True)
class Selection:
    """The `metrics` argument, before the task is known. `base` is "all", "none" or None for the defaults."""

    base: str | None
    switches: tuple[tuple[str | Metric, bool], ...]

    @classmethod
    def of(cls, metrics: MetricChoice) -> "Selection":
        if metrics is None:
            return cls(None, ())
        base: str | None = None
        if isinstance(metrics, Mapping):
            pairs = [(key, check_flag(f"metrics[{key!r}]", on)) for key, on in metrics.items()]
        else:
            listed = metrics if isinstance(metrics, Iterable) and not isinstance(metrics, str) else [metrics]
            pairs, base = [(key, True) for key in listed], "none"
        switches = []
        for key, on in pairs:
            if not isinstance(key, str | Metric):
                raise InputTypeError(
                    f'metrics takes "all", a list of names or Metric objects, or a dict of switches, but got {key!r}.'
                )
            if isinstance(key, str) and plain_name(key) == "all":
                base = "all" if on else "none"
            else:
                switches.append((metric_spelled(key) or BY_SPELLING.get(key, key) if isinstance(key, str) else key, on))
            if isinstance(key, Metric) and key not in RECENT_OWN_METRICS:
                RECENT_OWN_METRICS.appendleft(key)
        return cls(base, tuple(switches))

    def tasks(self) -> set[Task]:
        """The tasks that have every metric named."""

        def has(task: Task, key: str | Metric) -> bool:
            return task.is_among(key.tasks) if isinstance(key, Metric) else plain_name(key) in self._menu(task).by_name

        return {task for task in TASKS.values() if all(has(task, key) for key, _ in self.switches)}

    def named(self, task: Task) -> dict[Measure, bool]:
        """The measures that were switched on or off by name."""
        menu = self._menu(task)
        return {_find(key, task, menu): on for key, on in self.switches}

    def asked_for(self, task: Task) -> frozenset[Measure]:
        return frozenset(measure for measure, is_on in self.named(task).items() if is_on)

    def resolve(self, task: Task, form: Form, has_difficulty: bool) -> list[Measure]:
        """The columns to compute, in the result's order. One that was named and cannot be had is an error."""
        named = self.named(task)
        for measure in (measure for measure, on in named.items() if on):
            if not measure.is_served_by(form):
                raise InputError(f"{measure.name!r} " + WHY_NOT[form] + ".")
            if measure.needs_difficulty and not has_difficulty:
                raise InputError(
                    f"{measure.name!r} needs " + option("difficulty_col") + ", a column of values from 0 to 1."
                )
        chosen = [measure for measure in self.wanted(task, has_difficulty, named) if measure.is_served_by(form)]
        if self.base is None and task.averages_classes:
            # cvms has this AUC off by default, so unless it was named it follows cvms's own defaults.
            chosen.sort(
                key=lambda m: (
                    _place(m),
                    m.metric in ADDED or (m.average == "pairs" and m not in named),
                )
            )
        return chosen

    def wanted(self, task: Task, has_difficulty: bool, named: dict[Measure, bool] | None = None) -> list[Measure]:
        """The columns asked for, whatever the predictions turn out to be."""
        if self.base is None and not self.switches:
            return list(_defaults(task, has_difficulty))
        named = self.named(task) if named is None else named
        if self.base == "none":
            # Hashing every measure of the menu would be a fifth of a small call's time.
            metrics = {measure.metric for measure in named}
            return [m for m in self._menu(task).measures if m.metric in metrics and named.get(m)]
        own = {measure.metric for measure, on in named.items() if on and measure.metric not in CATALOGUE}

        def is_on(measure: Measure) -> bool:
            if measure.needs_difficulty and not has_difficulty:
                return False
            if self.base is None:
                return is_default(measure, task)
            return self.base == "all" and (measure.metric in own or measure.name in catalogue_names())

        return [m for m in self._menu(task).measures if (named[m] if named and m in named else is_on(m))]

    def _menu(self, task: Task) -> _Menu:
        own = (key for key, _ in self.switches if isinstance(key, Metric) and key not in CATALOGUE)
        return _menu(task, tuple(dict.fromkeys(own)))


def as_switches(measures: Iterable[Measure]) -> dict[Any, bool]:
    """The `metrics` argument that gives just these. A user's own metric must be declared before it is named."""
    return {"all": False} | {key: key == m.name for m in measures for key in (m.metric, m.name) if key not in CATALOGUE}


def _find(key: str | Metric, task: Task, menu: _Menu) -> Measure:
    if isinstance(key, Metric):
        if not task.is_among(key.tasks):
            raise InputError(f"{key.name!r} serves {' and '.join(key.tasks)}, but the type here is {task.name}.")
        return next(measure for measure in menu.measures if measure.metric is key)
    folded = plain_name(key)
    if folded in menu.by_name:
        return menu.by_name[folded]
    for name, why in MISLEADING.items():
        if re.sub("^(d|easy|hard)", "", folded) == plain_name(name):
            raise InputError(f"{key!r} {why}")
    if task.has_classes and folded in _menu(MULTINOMIAL).by_name:
        raise InputError(
            f"{key!r} is a {MULTINOMIAL.name} metric, but the type here is {task.name}. To treat both classes alike, "
            "pass " + choice("type", MULTINOMIAL.name) + " with predicted classes or a column for each class."
        )
    having = inferable({other for other in TASKS.values() if folded in _menu(other).by_name})
    elsewhere = [other.name for other in TASKS.values() if other in having]
    nearest = did_you_mean(key, [name for m in menu.measures for name in (m.name, *map(m.named, m.metric.aliases))])
    what = (
        f"is a{'n' * (elsewhere[0][0] in 'aeiou')} {' and '.join(elsewhere)} metric, but the type here is {task.name}"
        if elsewhere
        else "is not a metric"
    )
    if elsewhere and PARENT_TYPES.get(elsewhere[0]) == task.name:
        raise InputError(f"{key!r} {what}. Evaluate the raw data with " + choice("type", elsewhere[0]) + ".")
    raise InputError(f"{key!r} {what}.{nearest} list_metrics() has them all.")
