"""Reading the command's FILE."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import polars as pl

from tidyeval_cd.arrays.compiled import loading_compiler
from tidyeval_cd.files.formats import explaining, open_table
from tidyeval_cd.files.input_file import FileLike, open_source
from tidyeval_cd.files.read import scan_table
from tidyeval_cd.files.request import Request
from tidyeval_cd.files.values import UNIT
from tidyeval_cd.names import FOLD, REPEAT, ROW
from tidyeval_cd.tasks.choosing import TASKS

# Files from these sizes up are streamed, by the commands that can.
_LARGE_ROWS, _LARGE_BYTES = 50_000_000, 2**30
# From this size up, the rows will need the compiled loops, and reading them leaves time to load those.
_SLOW_BYTES = 2**22
_IDS = ("id_col", "obs_id_col", "cluster_col", "case_col", "fold_col", "repeat_col")


@dataclass(frozen=True)
class Needs:
    """What a command needs of its file, beside the columns that its arguments name."""

    keeps_all: bool = False
    # Whether the columns that nothing computes with go back out as they were written.
    passes_on: bool = False
    # Whether the target holds classes even if no type says so.
    has_classes: bool = False
    named: Sequence[str] = ()
    labels: Sequence[str] = ()


def read_input(
    file: FileLike, reading: dict[str, Any], arguments: dict[str, Any], needs: Needs, *, stream: bool
) -> Any:
    """The table in `file`, as a polars frame or, if `stream`, a lazy one. `reading` has the options of `read_table`."""
    named = _flattened([value for name, value in arguments.items() if name.endswith(("_col", "_cols")) or name == "by"])
    ids = reading["id_columns"] + [arguments[name] for name in _IDS if name in arguments]
    # Out-of-fold predictions are read whole: their other columns say which rows belong together.
    request = Request([*named, *needs.named], needs.keeps_all or (ROW, REPEAT, FOLD), **reading | {"id_columns": ids})
    keys = [*arguments.get("by", []), arguments.get("model_col"), arguments.get("group_col"), *needs.labels]

    def is_label(name: str) -> bool:
        return name in keys or (needs.passes_on and name not in named)

    with loading_compiler() if _size(file) >= _SLOW_BYTES else nullcontext():
        return _read(file, request, _class_columns(arguments, needs), is_label, stream=stream)


def _class_columns(arguments: dict[str, Any], needs: Needs) -> list[str]:
    task = TASKS.get(arguments.get("type", ""))
    classes = _flattened(arguments.get("target_col", [])) if needs.has_classes or (task and task.has_classes) else []
    if task and task.averages_classes:
        # Among several classes, a model's only column holds labels too.
        models = arguments.get("model_cols", [arguments.get("prediction_cols", [])])
        each_model = map(_flattened, models.values() if isinstance(models, dict) else models)
        classes += [columns[0] for columns in each_model if len(columns) == 1]
    return classes


def _flattened(value: Any) -> list[str]:
    if isinstance(value, str):
        return [value]
    return [name for inner in (value.values() if isinstance(value, dict) else value) for name in _flattened(inner)]


def _read(
    file: FileLike, request: Request, classes: Sequence[str], is_label: Callable[[str], bool], *, stream: bool
) -> Any:
    """`classes` are columns with one set of labels, and `is_label` tells the other columns of labels."""
    with explaining(file):
        source = open_source(file)

        def read(as_written: Sequence[str]) -> pl.LazyFrame:
            return open_table(source, replace(request, as_written=as_written), lazy=stream)

        data = read([])
        schema = data.collect_schema()
        decimals = [name for name, dtype in schema.items() if dtype.is_float()]
        classes = [name for name in classes if not schema[name].is_nested()]
        sets = [[name] for name in decimals if is_label(name)] + [list(classes)] * bool({*classes} & {*decimals})
        if sets:
            written = read([name for names in sets for name in names])
            altered = [name for names in sets if _are_altered(names, data, written) for name in names]
            data = read(altered) if altered else data
        return data if stream else data.collect()


def _are_altered(names: list[str], data: pl.LazyFrame, written: pl.LazyFrame) -> bool:
    """Versions 1.1 and 1.10 are one number but two labels, and a dose of 5% is not called 0.05."""

    def labels(table: pl.LazyFrame) -> list[pl.Series]:
        columns = (table.select(pl.selectors.by_name(name)).unique().collect(engine="streaming") for name in names)
        return [column.to_series().drop_nulls() for column in columns]

    texts, values = pl.concat([each.cast(pl.String) for each in labels(written)]), labels(data)
    n_values = len(values[0]) if len(values) == 1 else len({label for each in values for label in each})
    return texts.str.contains(UNIT).any() or texts.str.replace("[.,]0$", "").n_unique() != n_values


def _size(file: FileLike) -> int:
    return Path(file).stat().st_size if isinstance(file, str) and Path(file).is_file() else 0


def is_large(file: str) -> bool:
    path, size = Path(file), _size(file)
    # Parquet can pack a great many rows into few bytes, and says how many without being read.
    if 2**20 < size < _LARGE_BYTES and path.suffix.lower() == ".parquet":
        return scan_table(path).select(pl.len()).collect().item() >= _LARGE_ROWS
    return size >= _LARGE_BYTES
