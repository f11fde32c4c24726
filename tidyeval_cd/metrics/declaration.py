"""The declaration of a metric."""

import math
from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal

from tidyeval_cd.cases import TASKS, Task
from tidyeval_cd.errors import InputError, InputTypeError
from tidyeval_cd.options import check_choice

Over = Literal["counts", "classes", "ranking", "interval", "probabilities", "residuals"]
Average = Literal["macro", "weighted", "micro", "pairs"]

_TASKS_OVER: dict[Over, tuple[Task, ...]] = {
    "counts": ("binomial", "multinomial"),
    "classes": ("multinomial",),
    "ranking": ("binomial", "multinomial"),
    "interval": ("binomial",),
    "probabilities": ("binomial", "multinomial"),
    "residuals": ("gaussian",),
}


@dataclass(frozen=True, eq=False)
class Metric:
    """A metric, declared once. Pass it in `metrics`; its multinomial and `d_` forms follow from it.

    Parameters
    ----------
    name
        The name of its column.
    formula
        A function of one tally that gives an array with one value per group. It is called for all groups at
        once, so write it with arithmetic and numpy functions.
    over
        The tally that `formula` gets.

        - ``"counts"``: ``tp``, ``fp``, ``fn``, ``tn``, and their sums ``n``, ``positives``, ``negatives``,
          ``called_positive`` and ``called_negative``.
        - ``"classes"``: the same with a column for each class, for a metric of the whole multinomial table.
        - ``"ranking"``: ``auc``, ``average_precision`` and ``pr_auc``.
        - ``"probabilities"``: ``mean(loss)``, where ``loss(outcome, probability)`` gives a value per case.
        - ``"residuals"``: ``n``, ``absolute_error``, ``squared_error``, and ``mean(loss)`` with
          ``loss(target, prediction)``.
    tasks
        The types it applies to. By default, all that have the tally.
    better
        ``"higher"``, ``"lower"``, ``"zero"``, or None for a metric that describes rather than judges.
    aliases
        Other names by which it can be asked for.
    limits
        The least and the greatest value it can take.
    description
        Its definition, in a line.
    default
        The tasks for which a catalogue metric is on without being asked for.
    share
        For a proportion of counts, a function that gives its denominator.
    averages
        The multinomial forms, each with the pattern of its name.
    d_formula
        The difficulty-weighted formula of a ranking metric. Those of counts need none.

    Examples
    --------
    >>> import pandas as pd
    >>> import tidyeval_cd as te
    >>> cost = te.Metric("Cost", lambda c: (5 * c.fn + c.fp) / c.n, better="lower")
    >>> data = pd.DataFrame({"y": [0, 0, 1, 1], "p": [0.1, 0.6, 0.4, 0.9]})
    >>> te.evaluate(data, "y", "p", metrics=["AUC", cost], nested=False)
       N   AUC  Cost
    0  4  0.75   1.5
    """

    name: str
    formula: Callable[[Any], Any]
    _: KW_ONLY
    over: Over = "counts"
    tasks: tuple[Task, ...] = ()
    better: Literal["higher", "lower", "zero"] | None = "higher"
    aliases: tuple[str, ...] = ()
    limits: tuple[float, float] = (-math.inf, math.inf)
    description: str = ""
    default: tuple[Task, ...] = ()
    share: Callable[[Any], Any] | None = None
    averages: Mapping[Average, str] | None = None
    d_formula: Callable[[Any], Any] | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not self.name.strip() or not callable(self.formula):
            raise InputTypeError('A Metric needs a name and a function, as in Metric("Misses", lambda c: c.fn).')
        over = check_choice("over", self.over, list(_TASKS_OVER))
        tasks = tuple(check_choice("tasks", task, TASKS) for task in _as_tuple(self.tasks))
        if not set(tasks) <= set(_TASKS_OVER[over]):
            raise InputError(f"A metric over {over!r} can serve {_TASKS_OVER[over]}, but tasks={self.tasks!r}.")
        better = self.better and check_choice("better", self.better, ["higher", "lower", "zero"])
        settled = {
            "over": over,
            "tasks": tasks or _TASKS_OVER[over],
            "aliases": _as_tuple(self.aliases),
            "better": better,
        }
        for name, value in settled.items():
            object.__setattr__(self, name, value)

    def __repr__(self) -> str:
        return f"Metric({self.name!r}, over={self.over!r})"


def _as_tuple(values: Any) -> tuple[Any, ...]:
    return (values,) if isinstance(values, str) else tuple(values)
