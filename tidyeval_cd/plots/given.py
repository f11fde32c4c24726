"""What a plot is given: raw data, the frame that the matching function returned, or a result of `evaluate`."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any

from tidyeval_cd.cases import Task
from tidyeval_cd.errors import InputError, InputTypeError, did_you_mean, listing
from tidyeval_cd.evaluation.results import unnest
from tidyeval_cd.frames.source import Source
from tidyeval_cd.inputs.request import Name, Options, PredictionCols
from tidyeval_cd.plots.tidy import Tidy

_OWN_PREDICTION_COLUMNS = {"Target", "Predicted Class", "Row", "id_method", "Weight", "Difficulty", "Repeat", "Fold"}
_SCORE_PREFIXES = ("Prediction", "Vote Share", "SD")


@dataclass(frozen=True)
class Given:
    """A plot's first arguments. With `target_col`, `data` is raw."""

    data: Any
    target_col: Name | None
    prediction_cols: PredictionCols | None
    type: Task | None
    options: Mapping[str, Any]

    @property
    def is_raw(self) -> bool:
        return self.target_col is not None

    def call(self, function: Callable[..., Any], **defaults: Any) -> Any:
        return function(self.data, self.target_col, self.prediction_cols, self.type, **{**defaults, **self.options})

    def frame(
        self,
        function: Callable[..., Any],
        columns: Collection[str],
        *,
        nested: str | None = None,
        reopen: Callable[["Given"], "Given"] | None = None,
        **defaults: Any,
    ) -> Any:
        """The frame that `function` returns, known by its `columns`.

        A result of `evaluate` holds that frame as its `nested` table, or gives raw data again through `reopen`.
        """
        if self.is_raw:
            return self.call(function, **defaults)
        source = self.source()
        if set(columns) <= set(source.names):
            self.refuse_options()
            return source.frame
        tables = nested_names(source)
        if nested and nested in tables:
            self.refuse_options()
            return unnest(source.frame, nested)
        if reopen and "Predictions" in tables:
            self.refuse_options(but=set(self.options) - set(Options.__annotations__) | {"metrics"})
            return reopen(self).call(function, **defaults)
        wanted = f"a result with the nested {nested or 'Predictions'} table, " if nested or reopen else ""
        raise InputError(
            f"This plot takes {wanted}a frame with {listing(columns)}, or raw data with target_col and "
            f"prediction_cols. The frame has {listing(source.names, 12)}."
        )

    def tidy(self, function: Callable[..., Any], columns: Collection[str], **how: Any) -> Tidy:
        """`frame`, with whatever stands before or beside its numbers as keys."""
        return Tidy.of(self.frame(function, columns, **how), columns)

    def source(self) -> Source:
        """The frame that was given in place of raw data."""
        if self.prediction_cols is not None:
            raise InputError("prediction_cols needs target_col. Pass both for raw data, or neither for a result.")
        source = Source.of_result(self.data)
        source.require_rows()
        return source

    def refuse_options(self, but: Collection[str] = ()) -> None:
        for name in [*(self.options.keys() - set(but)), *["type"] * (self.type is not None)]:
            near = "" if name in Options.__annotations__ else did_you_mean(name, ["color", "facet", "metrics"])
            raise InputTypeError(
                f"The argument {name!r} has no use here, since the frame is already computed.{near} "
                "To compute it anew, pass the raw data with target_col and prediction_cols."
            )

    def with_options(self, **options: Any) -> "Given":
        return replace(self, options={**self.options, **options})


def nested_names(source: Source) -> list[Any]:
    return [name for name, kind in source.kinds().items() if kind == "nested"]


@dataclass(frozen=True)
class Reopened:
    """The cases behind a result, as raw data again."""

    given: Given
    rows: Source
    task: Task
    classes: list[str]
    positive: Any
    cutoff: float | None
    has_ranks: bool

    @classmethod
    def of(cls, given: Given) -> "Reopened":
        result = given.source()
        tables = nested_names(result)
        if "Process" not in tables:
            raise InputError("The result lacks its Process table. Evaluate with nested=True, or pass the raw data.")
        process, rows = Source(unnest(result.frame, "Process")), Source(unnest(result.frame, "Predictions"))
        settings: list[Any] = []
        for name in ("Type", "Positive Class", "Cutoff"):
            values = process.column(name, "data").known_labels
            if len(values) > 1:
                raise InputError(f"The result's rows differ in {name} ({listing(values)}). Plot them apart.")
            settings.append(values[0] if values else None)
        options = {"by": process.names[: process.names.index("Type")], **given.options}
        options |= {"weight_col": "Weight"} if "Weight" in rows.names else {}
        classes = [name.removeprefix("Prediction_") for name in map(str, rows.names) if name.startswith("Prediction_")]
        raw = Given(rows.frame, "Target", None, settings[0], options)
        return cls(raw, rows, settings[0], classes, settings[1], settings[2], "ROC" in tables)

    @property
    def has_votes(self) -> bool:
        return any(str(name).startswith("Vote Share") for name in self.rows.names)

    @property
    def identity(self) -> Name:
        """The column that tells which rows are the same case."""
        names = self.rows.names
        return names[names.index("id_method") - 1] if "id_method" in names else "Row"

    @property
    def cluster(self) -> Name | None:
        """The user's cluster column or, after repeated cross-validation, the case."""
        known = {*_OWN_PREDICTION_COLUMNS, *self.given.options["by"], self.identity}
        others = [name for name in self.rows.names if name not in known and not str(name).startswith(_SCORE_PREFIXES)]
        is_repeated = "Repeat" in self.rows.names and self.rows.column("Repeat", "data").extent[1] > 1
        return others[0] if others else self.identity if is_repeated else None

    def reading(self, column: str) -> Given:
        """The raw data, with `column` (and its kin for each class) as the predictions."""
        if self.task == "gaussian":
            return replace(self.given, prediction_cols=column)
        given = self.given if self.positive is None else self.given.with_options(positive=self.positive)
        if column == "Predicted Class":
            return replace(given, prediction_cols=column)
        by_class = {label: f"{column}_{label}" for label in self.classes}
        return replace(given, prediction_cols=by_class or {self.positive: column})


def reopen_scores(given: Given, *, takes_votes: bool = False) -> Given:
    """The probabilities or scores behind a result."""
    cases = Reopened.of(given)
    if not cases.has_ranks:
        raise InputError("The result has no ROC table, so it may hold no probabilities. Pass the raw data instead.")
    if cases.has_votes and not takes_votes:
        raise InputError('The result holds votes (id_method="majority"), not probabilities. Pass the raw data instead.')
    return cases.reading("Vote Share" if cases.has_votes else "Prediction").with_options(cluster_col=cases.cluster)
