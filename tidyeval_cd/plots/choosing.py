"""Which of a table's metrics to draw."""

from collections.abc import Sequence

import numpy as np

from tidyeval_cd.curves.cutoff_validation import ENDS
from tidyeval_cd.design.arguments import MetricChoice
from tidyeval_cd.errors import InputError, did_you_mean, listing
from tidyeval_cd.inputs.selection import Selection, all_measures, catalogue_names, metric_spelled, plain_name
from tidyeval_cd.metrics.catalogue import CATALOGUE, D_DEFAULTS
from tidyeval_cd.metrics.declaration import Metric
from tidyeval_cd.names import INFORMATION_CRITERIA, WARNING_COUNTS, N
from tidyeval_cd.plots.tidy import PREFIXES, Tidy
from tidyeval_cd.tasks.choosing import TASKS, inferable

_MOST_SHOWN = 8
# What is drawn of a table that has more.
HEADLINE = (
    *("Overall Accuracy", "Accuracy", "Balanced Accuracy", "F1", "Sensitivity", "Specificity", "AUC"),
    *("RMSE", "MAE", "R2", "Quadratic Kappa", "RPS"),
)
_NO_METRICS = (
    *("N", "Threshold", "Cutoff", "Training Size", "Training Rows", "Fit Time", "Run", *ENDS, *WARNING_COUNTS),
    *(metric.name for metric in CATALOGUE if metric.over == "interval"),
)


def metric_columns(tidy: Tidy) -> list[str]:
    return [name for name in tidy.table if name not in (*tidy.keys, *_NO_METRICS)]


def lengthened(wide: Tidy, metrics: MetricChoice = "all", *, with_sizes: bool = False) -> Tidy:
    """A result's metric columns below each other, as `Metric`, `Estimate` and the ends of the AUC's interval."""
    table, names = wide.table, metric_columns(wide)
    if N not in table and not catalogue_names() & set(names):
        raise InputError(
            f"The frame has no metrics, only {listing(table.columns, 12)}. Pass a result. A plot also takes raw "
            "data with target_col and prediction_cols."
        )
    parts = {}
    for name in [N] * (with_sizes and N in table) + choose(names, metrics):
        # A baseline's rows describe its runs, and the ends' spread is no interval for the spread of the AUC.
        has_ends = name == "AUC" and "Measure" not in wide.keys
        ends = {end: table.get(f"{end} CI", np.nan) if has_ends else np.nan for end in ("Lower", "Upper")}
        parts[name] = wide.with_table(table[wide.keys].assign(Estimate=table[name], **ends))
    return Tidy.stacked("Metric", parts)


def choose(available: Sequence[str], metrics: MetricChoice, defaults: Sequence[str] = HEADLINE) -> list[str]:
    """Those named, by any alias. By default all if they are few, and else `defaults` and the user's own."""
    if not available:
        raise InputError("The frame has no metric columns. Pass a result, or raw data with target_col.")
    selection = Selection.of(metrics)
    switches = {_find(key, available, is_on): is_on for key, is_on in selection.switches}
    chosen = [] if selection.base == "none" else list(available)
    plain = {name: split_prefix(name, available)[1] for name in available}
    if selection.base is None and len(set(plain.values())) > _MOST_SHOWN:
        defaults = [plain[name] for name in available if name.startswith("d_") and name[2:] in D_DEFAULTS] or defaults
        known = catalogue_names() | set(INFORMATION_CRITERIA)
        chosen = [name for name in chosen if plain[name] in defaults or name not in known]
    chosen = [name for name in dict.fromkeys([*chosen, *switches]) if name and switches.get(name, True)]
    if not chosen:
        raise InputError(f"No metric is chosen. Pass `metrics`, from {listing(available, 12)}.")
    return chosen


def split_prefix(name: str, others: Sequence[str]) -> tuple[str, str]:
    """What marks a metric's form by difficulty, and its plain name. A user's own may happen to start with "Hard"."""
    for prefix in filter(None, PREFIXES):
        plain = name.removeprefix(prefix)
        if plain != name and (prefix == "d_" or name in catalogue_names() or plain in others):
            return prefix, plain
    return "", name


def declaration(name: str) -> Metric:
    """The catalogue's metric behind a column, or one of which nothing is known."""
    unknown = metric_spelled(name) or Metric(name, id, better=None)
    return next((m.metric for task in TASKS.values() for m in all_measures(task) if m.name == name), unknown)


def _find(key: str | Metric, available: Sequence[str], is_needed: bool) -> str:
    wanted = key.name if isinstance(key, Metric) else key
    selection = Selection.of([wanted])
    # Where a name means two columns, only a multinomial result has both, and the later task's is meant.
    meanings = [
        m.name
        for task in reversed(TASKS.values())
        if task in inferable(selection.tasks())
        for m in selection.named(task)
    ]
    found = next(
        (name for each in [*meanings, wanted] for name in available if plain_name(name) == plain_name(each)), ""
    )
    if is_needed and not found:
        raise InputError(
            f"The frame has no metric {wanted!r}.{did_you_mean(wanted, available)} It has {listing(available, 12)}."
        )
    return found
