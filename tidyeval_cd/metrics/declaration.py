"""The declaration of a metric."""

import math
from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, get_args

from tidyeval_cd.checks import check_choice
from tidyeval_cd.errors import InputError, InputTypeError
from tidyeval_cd.names import PARENT_TYPES, TaskName
from tidyeval_cd.tallies.kinds import KINDS, Average, Over, TallyKind


@dataclass(frozen=True)
class Uncertainty:
    """What a metric's intervals and tests need to know, beyond its `limits` and `share`."""

    # "hits" is the share of right answers, "pairs" that of rightly ordered pairs, and "maximum" the largest value.
    form: Literal["hits", "pairs", "maximum"] | None = None
    # For "hits": the places among the scores that count as right, where it is not the predicted class that does.
    places: int | None = None
    # For a ratio of two proportions of different cases, those.
    ratio_of: tuple["Metric", "Metric"] | None = None
    # From the tally, a function that tells how far the value falls when each of some units is left out.
    changes: Callable[[Any], Any] | None = None
    # How many standard errors noise can add to it.
    noise_bias: float = 0.0
    # How many standard errors noise gives a distance whose true value is 0. That fades as the distance grows.
    noise_floor: float = 0.0
    # Whether the classes' values sum to 1, so that their mean is a constant.
    sums_to_one: bool = False
    ignores_predictions: bool = False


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
          If multinomial, both arrays have a row for each case and a column for each class.
        - ``"grades"``: ``observed(power)`` and ``by_chance(power)``, the mean steps from truth to prediction.
        - ``"marks"``: ``right``, ``wrong`` and their sum ``n``.
        - ``"places"``: ``share_within(k)``, the share of cases whose class has one of the k highest scores.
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
    uncertainty
        For a catalogue metric, whatever else is special about its intervals and tests.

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
    tasks: tuple[TaskName, ...] = ()
    better: Literal["higher", "lower", "zero"] | None = "higher"
    aliases: tuple[str, ...] = ()
    limits: tuple[float, float] = (-math.inf, math.inf)
    description: str = ""
    default: tuple[TaskName, ...] = ()
    share: Callable[[Any], Any] | None = None
    averages: Mapping[Average, str] | None = None
    d_formula: Callable[[Any], Any] | None = None
    uncertainty: Uncertainty = Uncertainty()

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not self.name.strip() or not callable(self.formula):
            raise InputTypeError('A Metric needs a name and a function, as in Metric("Misses", lambda c: c.fn).')
        over = check_choice("over", self.over, list(KINDS))
        tasks = tuple(check_choice("tasks", task, get_args(TaskName)) for task in _as_tuple(self.tasks))
        if not {PARENT_TYPES.get(task, task) for task in set(tasks) - set(KINDS[over].tasks)} <= set(KINDS[over].tasks):
            raise InputError(f"A metric over {over!r} can serve {KINDS[over].tasks}, but tasks={self.tasks!r}.")
        better = self.better and check_choice("better", self.better, ["higher", "lower", "zero"])
        settled = {
            "over": over,
            "tasks": tasks or KINDS[over].tasks,
            "aliases": _as_tuple(self.aliases),
            "better": better,
        }
        for name, value in settled.items():
            object.__setattr__(self, name, value)

    @property
    def tally(self) -> TallyKind:
        return KINDS[self.over]

    def __repr__(self) -> str:
        return f"Metric({self.name!r}, over={self.over!r})"


def _as_tuple(values: Any) -> tuple[Any, ...]:
    return (values,) if isinstance(values, str) else tuple(values)
