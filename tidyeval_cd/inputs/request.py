"""The arguments that every scoring function shares, checked once."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, fields
from typing import Any, Literal, TypeAlias, TypedDict

from tidyeval_cd.cases import TASKS, Task
from tidyeval_cd.errors import InputError, InputTypeError, did_you_mean
from tidyeval_cd.metrics.selection import MetricChoice
from tidyeval_cd.options import check_choice, check_flag, check_integer, check_number

Name: TypeAlias = str | int
Names: TypeAlias = Name | Sequence[Name]
PredictionCols: TypeAlias = Names | Mapping[Any, Name]
ModelCols: TypeAlias = Sequence[Name] | Mapping[Any, PredictionCols]


class Options(TypedDict, total=False):
    """The keyword arguments of `evaluate` that other functions take too."""

    by: Names | None
    model_cols: ModelCols | None
    id_col: Name | None
    id_method: Literal["mean", "majority"]
    cluster_col: Name | None
    difficulty_col: Names | None
    difficulty_power: float
    weight_col: Name | None
    positive: Any
    cutoff: float
    apply_softmax: bool
    auc_thresholds: int | None
    metrics: MetricChoice
    missing: Literal["raise", "drop"]


@dataclass(frozen=True)
class Request:
    """What to score and how.

    Beyond the arguments of `evaluate`: `case_col` tells cases apart without merging their rows, and
    `are_classes` says that the predictions are labels, whatever they look like.
    """

    target_col: Name
    prediction_cols: PredictionCols | None = None
    type: Task | None = None
    _: KW_ONLY
    by: Names | None = None
    model_cols: ModelCols | None = None
    id_col: Name | None = None
    id_method: Literal["mean", "majority"] = "mean"
    cluster_col: Name | None = None
    case_col: Name | None = None
    difficulty_col: Names | None = None
    difficulty_power: float = 1.0
    weight_col: Name | None = None
    positive: Any = None
    cutoff: float = 0.5
    apply_softmax: bool = False
    auc_thresholds: int | None = None
    metrics: MetricChoice = None
    missing: Literal["raise", "drop"] = "raise"
    are_classes: bool = False
    # What the caller calls `case_col`, for messages.
    case_argument: str = "case_col"
    # Whether the default cutoff must give the classes that a Predictions table already holds.
    keeps_calls: bool = False

    @classmethod
    def of(
        cls,
        target_col: Name,
        prediction_cols: PredictionCols | None,
        type: Task | None,
        options: Mapping[str, Any],
    ) -> "Request":
        """Build a request from a function's `**options`, refusing those that do not exist."""
        known = [each.name for each in fields(cls) if each.kw_only]
        for name in options:
            if name not in known:
                raise InputTypeError(f"There is no argument {name!r}.{did_you_mean(name, known)}")
        return cls(target_col, prediction_cols, type, **options)

    def __post_init__(self) -> None:
        if (self.prediction_cols is None) == (self.model_cols is None):
            raise InputError(
                "Pass either prediction_cols or, where each model has its own columns, model_cols; "
                f"got {'neither' if self.model_cols is None else 'both'}."
            )
        grid = self.auc_thresholds
        settled = {
            "type": None if self.type is None else check_choice("type", self.type, TASKS),
            "id_method": check_choice("id_method", self.id_method, ["mean", "majority"]),
            "missing": check_choice("missing", self.missing, ["raise", "drop"]),
            "cutoff": check_number("cutoff", self.cutoff, 0, 1),
            "difficulty_power": check_number("difficulty_power", self.difficulty_power, 0),
            "apply_softmax": check_flag("apply_softmax", self.apply_softmax),
            "auc_thresholds": None if grid is None else check_integer("auc_thresholds", grid, 2, 1_000_000),
        }
        for name, value in settled.items():
            object.__setattr__(self, name, value)
        if self.id_method == "majority" and self.id_col is None:
            raise InputError('id_method="majority" needs id_col, the column whose rows vote together.')

    def classification_options(self) -> list[str]:
        """The arguments given that make sense only for classes."""
        given = {
            "positive": self.positive is not None,
            "cutoff": self.cutoff != 0.5,
            "difficulty_col": self.difficulty_col is not None,
            'id_method="majority"': self.id_method == "majority",
            "apply_softmax": self.apply_softmax,
            "auc_thresholds": self.auc_thresholds is not None,
        }
        return [name for name, is_given in given.items() if is_given]
