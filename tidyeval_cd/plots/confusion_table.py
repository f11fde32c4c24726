"""The tiles of a confusion matrix plot, as a table."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import takewhile
from typing import Any

import numpy as np
import pandas as pd

from tidyeval_cd.arrays.compiled import Array
from tidyeval_cd.design.arguments import Name
from tidyeval_cd.design.design import Design
from tidyeval_cd.design.roles import find_roles
from tidyeval_cd.errors import InputError, LimitError, listing
from tidyeval_cd.evaluation.nested import confusion_matrices
from tidyeval_cd.frames.user_frame import UserFrame, as_names, find_groups
from tidyeval_cd.inputs.purpose import Purpose
from tidyeval_cd.inputs.study import Study
from tidyeval_cd.labels import is_missing, label_text
from tidyeval_cd.names import CONFUSION_MATRIX, REPEAT
from tidyeval_cd.plots.plot_call import PlotCall
from tidyeval_cd.plots.tidy import Tidy, distinct
from tidyeval_cd.results.opening import open_study
from tidyeval_cd.results.unnest import unnest
from tidyeval_cd.tasks.choosing import CLASSIFICATION

MAX_TILED_CLASSES, MAX_TILES = 100, 100_000
# How many are shown of more classes than that.
FEW_CLASSES = 20
TOTAL, OTHERS = "\N{N-ARY SUMMATION}", "Others"
SUB_TEXT = "Sub Text"
_SIDES = ["Target", "Prediction"]
# As we, dplyr, R's table, pandas and polars name them.
_COUNTS = ("N", "n", "Freq", "count", "len")


def read_counts(
    call: PlotCall, plot: Callable[..., Any], by_difficulty: bool | None, counts_col: Name | None, sub_col: Name | None
) -> Tidy:
    """The `N` of each `Target` and `Prediction`, and any text of `sub_col`."""
    if counts_col is not None or sub_col is not None:
        call = PlotCall(_under_our_names(call, plot, counts_col, sub_col))
    is_table = not call.is_raw and {*_SIDES, "N"} <= set(call.source().names)
    frame = call.computed(plot, [*_SIDES, "N"], CONFUSION_MATRIX)
    if frame is None:
        study = open_study(call.data, _counted(call), Purpose(plot.__name__, (), CLASSIFICATION))
        frame = study.frame(confusion_matrices(study))
    tidy = Tidy.of(frame, [*_SIDES, "N"], labels=[*_SIDES, SUB_TEXT]).weightings(["N"], by_difficulty)
    if REPEAT in tidy.keys and not is_table:
        tidy = _mean_over_repeats(tidy)
    if not (np.isfinite(tidy.table["N"]) & (tidy.table["N"] >= 0)).all():
        raise InputError("The column N must hold counts, but has negative, infinite or missing values.")
    tidy.require_unique(*_SIDES)
    return tidy


def all_classes(counts: Tidy) -> list[str]:
    return list(dict.fromkeys(label for side in _SIDES for label in counts.table[side].cat.categories))


def shown_classes(counts: Tidy, class_order: Sequence[Any] | None, max_classes: int | None) -> list[str]:
    """The classes that get a row and a column of their own, from the top left."""
    classes = all_classes(counts)
    limit = max_classes or MAX_TILED_CLASSES
    if class_order is not None:
        order = [label_text(label) for label in class_order]
        if len(classes) <= limit and sorted(order) != sorted(classes):
            raise InputError(f"class_order must name each of {listing(classes, 20)} once, but is {listing(order, 20)}.")
        if not 0 < len(order) == len(set(order) & set(classes)) <= limit:
            raise InputError(
                f"class_order must name up to {limit} of {listing(classes, 20)} once, but is {listing(order, 20)}."
            )
        return order
    if len(classes) > limit:
        return _most_confused(counts.table, classes)[: max_classes or FEW_CLASSES]
    return classes[::-1] if len(classes) == 2 else classes


def _most_confused(table: pd.DataFrame, classes: list[str]) -> list[str]:
    """The two classes that are most often taken for each other, then the next two, and last those that never are."""
    target, predicted = (_positions(table[side], classes) for side in _SIDES)
    is_error = (target != predicted) & (table["N"].to_numpy() > 0)
    pairs = [end(target, predicted)[is_error] for end in (np.minimum, np.maximum)]
    errors = table["N"][is_error].groupby(pairs).sum().sort_values(ascending=False, kind="stable")
    return list(dict.fromkeys([*(classes[position] for pair in errors.index for position in pair), *classes]))


def _positions(labels: pd.Series, classes: list[str]) -> Array:
    """Those among the classes. Any other label comes after them all."""
    codes = labels.cat.set_categories(classes).cat.codes.to_numpy(np.int64)
    return np.where(codes < 0, len(classes), codes)


def tiles_table(counts: Tidy, classes: list[str], add_sums: bool) -> Tidy:
    """A row for each tile: `N` and its `Share`, `Row Share` and `Column Share`. The other classes are merged."""
    table, panel = counts.table, counts.codes()
    labels = [*classes, *[OTHERS] * (len(classes) < len(all_classes(counts)))]
    n_panels, n = panel.max() + 1, len(labels)
    if n_panels * n * n > MAX_TILES:
        raise LimitError(
            f"The plot would have {n_panels:,} matrices of {n:,} classes, and the limit is {MAX_TILES:,} tiles. "
            "Pass max_classes, or use fewer groups."
        )
    cells = np.zeros((n_panels, n + 1, n + 1))
    target, predicted = (_positions(table[side], classes) for side in _SIDES)
    np.add.at(cells, (panel, target, predicted), table["N"].to_numpy())
    cells[:, n] = cells.sum(axis=1)
    cells[:, :, n] = cells.sum(axis=2)
    own_texts = np.full(cells.shape, None)
    if SUB_TEXT in table:
        is_merged = np.maximum(target, predicted) == len(classes)
        own_texts[panel, target, predicted] = np.where(is_merged, None, table[SUB_TEXT])
    names = distinct([*labels, TOTAL])[: n + add_sums]
    at, target, predicted = np.indices((n_panels, len(names), len(names))).reshape(3, -1)
    # Among the other classes, right and wrong answers share a tile, which is thus only a sum.
    is_sum = (np.maximum(target, predicted) == n) | (np.minimum(target, predicted) == len(classes))
    found = cells[at, target, predicted]
    with np.errstate(invalid="ignore"):
        shares = {
            "Share": found / cells[at, n, n],
            "Row Share": np.where(is_sum, np.nan, found / cells[at, n, predicted]),
            "Column Share": np.where(is_sum, np.nan, found / cells[at, target, n]),
        }
    keys = table[counts.keys].iloc[np.unique(panel, return_index=True)[1][at]]
    sides = {
        side: pd.Categorical.from_codes(codes, names) for side, codes in zip(_SIDES, [target, predicted], strict=True)
    }
    others = {"Is Sum": is_sum} | ({SUB_TEXT: own_texts[at, target, predicted]} if SUB_TEXT in table else {})
    return counts.with_table(keys.assign(**sides, N=found, **shares, **others))


def _under_our_names(call: PlotCall, plot: Callable[..., Any], counts_col: Name | None, sub_col: Name | None) -> Any:
    """A table of counts as a frame of its keys, `Target`, `Prediction`, `N` and `SUB_TEXT`."""
    options, source = dict(call.options or {}), UserFrame.of_result(call.data)
    if CONFUSION_MATRIX in source.nested_names():
        source = UserFrame(unnest(source.frame, CONFUSION_MATRIX))
    by = options.pop("by", None)
    replace(call, options=options).refuse_options(plot)
    if counts_col is None:
        counts_col = next((name for name in _COUNTS if name in source.names), "N")
    predictions = as_names("prediction_cols", call.prediction_cols) or ["Prediction"]
    if len(predictions) > 1:
        raise InputError("With counts_col or sub_col, prediction_cols must be the one column of predicted classes.")
    columns = {
        "Target": source.column("Target" if call.target_col is None else call.target_col, "target_col"),
        "Prediction": source.column(predictions[0], "prediction_cols"),
        "N": source.column(counts_col, "counts_col"),
    }
    for column in columns.values():
        column.require_complete()
    columns["N"].numbers(0)
    used, keys = {sub_col, *(column.name for column in columns.values())}, source.group_columns(by)
    if not keys and not call.is_raw:
        # As in any table of ours, the groups come first.
        leading = takewhile(lambda name: name not in columns and name != counts_col, source.names)
        keys = [source.column(name, "by") for name in leading if name not in used]
    natives = {column.name: column.native for column in keys} | {name: each.native for name, each in columns.items()}
    if sub_col is not None:
        values = source.library.to_list(source.column(sub_col, "sub_col").native)
        texts = [
            "" if is_missing(each) else f"{each:.4g}" if _is_fraction(each) else label_text(each) for each in values
        ]
        natives[SUB_TEXT] = source.library.from_list(texts)
    return source.library.from_columns(
        {name: source.library.take(each, np.arange(source.n_rows)) for name, each in natives.items()}
    )


def _is_fraction(value: Any) -> bool:
    return isinstance(value, float) and not value.is_integer()


def _counted(call: PlotCall) -> Design:
    """The call's design. In a table of counts whose columns were named, the counts are weights."""
    design = call.design()
    if isinstance(call.data, Study) or not call.is_raw or design.prediction_cols is None or design.weight_col:
        return design
    source = UserFrame(call.data)
    roles, counts = find_roles(source, design), [name for name in _COUNTS if name in source.names]
    cells = [*roles.scored_apart(), roles.target, *roles.predictions()]
    if not counts or len(roles.predictions()) > 1 or cells[-1].is_vector or counts[0] in (c.name for c in cells):
        return design
    is_ours = [roles.target.name, cells[-1].name, counts[0]] == ["Target", "Prediction", "N"]
    # Raw data may have such a column too, but then some pair of classes recurs.
    is_table = (not cells[-1].is_numeric or cells[-1].is_whole) and (
        is_ours or find_groups(cells).n_groups == source.n_rows
    )
    return design.changed(weight_col=counts[0]) if is_table else design


def _mean_over_repeats(tidy: Tidy) -> Tidy:
    keys, table = [key for key in tidy.keys if key != REPEAT], tidy.table
    n_repeats = table[REPEAT].cat.codes.groupby(tidy.codes(keys)).transform("nunique")
    sums = table.assign(N=table["N"] / n_repeats).groupby([*keys, *_SIDES], observed=True)["N"].sum()
    return Tidy(sums.round(9).reset_index(), keys)
