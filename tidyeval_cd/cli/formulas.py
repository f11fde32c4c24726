"""The `cross-validate` command."""

from typing import Any

import polars as pl

import tidyeval_cd as te
from tidyeval_cd.cli.reading import Needs, read_input
from tidyeval_cd.errors import InputError
from tidyeval_cd.files.input_file import FileLike
from tidyeval_cd.formulas.formula import WrittenFormula, columns_in
from tidyeval_cd.inference.best_model import CONTENDERS
from tidyeval_cd.inputs.selection import plain_name
from tidyeval_cd.names import PREDICTIONS, PROCESS, N
from tidyeval_cd.tasks.choosing import TASKS


def cross_validate_file(
    source: FileLike,
    reading: dict[str, Any],
    formulas: list[str],
    arguments: dict[str, Any],
    table_name: str | None,
    best_by: str | None,
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The result, and the scores that `--require` judges."""
    if best_by is not None and table_name and plain_name(table_name) != plain_name(CONTENDERS):
        raise InputError(f"With --best, the only table is {CONTENDERS}.")
    if "folds" in arguments:
        arguments = arguments | {"folds": _as_folds(arguments["folds"])}
    data = read_input(
        source, reading, arguments, _needs(list(map(WrittenFormula.of, formulas)), arguments), stream=False
    )
    nested = [PREDICTIONS, PROCESS] if best_by is not None else [table_name] if table_name else False
    result = te.cross_validate(data, formulas, nested=nested, **arguments)
    if best_by is None:
        return result, result
    best = te.best_model(result, metric=best_by, random_state=arguments.get("random_state", 0))
    keys = best.columns[: best.columns.index("Metric")]
    judged = best.select(*map(best.get_column, keys), pl.lit(None).alias(N), best["Estimate"].alias(best["Metric"][0]))
    return best if table_name else best.with_columns(pl.col(CONTENDERS).list.len()), judged


def _as_folds(items: list[str]) -> Any:
    """Numbers of folds, a share, or else names of columns."""
    if all(item.isdecimal() for item in items):
        return int(items[0]) if len(items) == 1 else list(map(int, items))
    is_share = len(items) == 1 and items[0].replace(".", "", 1).isdecimal()
    return float(items[0]) if is_share else items


def _needs(written: list[WrittenFormula], arguments: dict[str, Any]) -> Needs:
    """All the columns, since `.` may stand for any."""
    folds = arguments.get("folds")
    fold_cols = [name for name in folds if isinstance(name, str)] if isinstance(folds, list) else []
    bars = [node for each in written for node in each.right.walk() if node.is_operator("|", "||")]
    labels = [*fold_cols, *columns_in([bar.arguments[1] for bar in bars])]
    if (task := TASKS.get(arguments.get("type", ""))) and task.has_classes:
        labels.append(written[0].target)
    return Needs(keeps_all=True, named=fold_cols, labels=labels)
