"""Running a command: read the file, call the function, put out its frame."""

from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Any

import tidyeval_cd as te
from tidyeval_cd.arrays.compiled import interpreting_small_inputs
from tidyeval_cd.cli.parser import split_list
from tidyeval_cd.cli.reading import Needs, is_large, read_input
from tidyeval_cd.cli.requirements import shortfalls, with_required
from tidyeval_cd.cli.streams import is_output_a_terminal, put_out, say, standard_input
from tidyeval_cd.cli.terminal import readable
from tidyeval_cd.cli.wording import flag_of
from tidyeval_cd.errors import InputError
from tidyeval_cd.files.destination import check_destination
from tidyeval_cd.files.write import as_bytes, check_output, write_table

_FUNCTIONS = {
    "evaluate": "evaluate",
    "challenging": "most_challenging",
    "difficulty": "case_difficulty",
    "item-difficulty": "item_difficulty",
    "intervals": "confidence_intervals",
    "compare": "compare_models",
    "report": "report",
}
# Those whose results Markdown shows as `format_table` does.
_FOR_PAPERS = ("evaluate", "intervals", "compare", "cross-validate")
# Those that give back the whole table, with further columns.
_ADDING = ("difficulty", "item-difficulty")
_READING = ("sheet", "separator", "decimal", "encoding", "missing_values")


def run(options: dict[str, Any]) -> list[str]:
    """Returns the ways in which the result falls short of `--require`."""
    command, file = options.pop("command"), options.pop("file")
    output, format = options.pop("output", None), options.pop("format", None)
    table_name, stream = options.pop("table", None), options.pop("stream", None)
    requirements = options.pop("require", [])
    reading = {name: options.pop(name) for name in _READING if name in options}
    reading["id_columns"] = split_list(options.pop("as_written", []))
    formulas, best_by = options.pop("formula", None), options.pop("best", None)
    arguments = {name: _as_argument(name, value) for name, value in options.items()}
    source = standard_input() if file == "-" else file
    inputs = [source, *([arguments["train_data"]] if "train_data" in arguments else [])]

    suffix = "md" if format == "markdown" else format
    if command == "report":
        arguments["path"] = check_destination(output, inputs=inputs, suffixes=[".html", ".htm"])
    elif output is not None:
        if format is not None and Path(output).suffix.lower() != f".{suffix}":
            raise InputError(f"--format {format} does not fit {output}. With --output, the file's ending decides.")
        check_output(output, inputs=inputs)
    elif is_output_a_terminal():
        format = format or "table"
    if command == "evaluate":
        arguments["nested"] = [table_name] if table_name else False
    if command == "compare" and not {"model_col", "model_cols"} & arguments.keys():
        arguments["model_col"] = "Model"
    if requirements:
        arguments["metrics"] = with_required(arguments.get("metrics"), requirements)
    if stream is None:
        is_row_level = (table_name or "").casefold() == "predictions"
        stream = command in ("evaluate", "challenging") and not is_row_level and is_large(file)

    if formulas:
        # Imported late, since it loads scikit-learn.
        from tidyeval_cd.cli.formulas import cross_validate_file

        result, judged = cross_validate_file(source, reading, formulas, arguments, table_name, best_by)
    else:
        is_adding, passes_on = command in _ADDING, command == "item-difficulty" or "feature_cols" in arguments
        needs = Needs(keeps_all=is_adding, passes_on=passes_on, has_classes=is_adding)
        read = partial(read_input, reading=reading, arguments=arguments, needs=needs, stream=stream)
        data = read(source)
        if "train_data" in arguments:
            arguments["train_data"] = read(arguments["train_data"])
        with interpreting_small_inputs() if command in ("evaluate", "challenging") else nullcontext():
            result = judged = getattr(te, _FUNCTIONS[command])(data, **arguments)
    unmet = shortfalls(judged, requirements, has_intervals=command == "intervals") if requirements else []
    if table_name:
        result = te.unnest(result, table_name)
    elif command in _FOR_PAPERS and best_by is None and (suffix == "md" or Path(output or "").suffix.lower() == ".md"):
        result = te.format_table(result)

    if command == "report":
        say(f"wrote {output}")
    elif output is not None:
        write_table(result, output, inputs=inputs)
    else:
        put_out(readable(result) if format == "table" else as_bytes(result, suffix or "csv"))
    return unmet


def _as_argument(name: str, value: Any) -> Any:
    if name == "class_weight" and value == "none":
        return None
    if not isinstance(value, list):
        return value
    if name == "model_cols" and all("=" in item for item in value):
        return {model: _as_argument("prediction_cols", [columns]) for model, columns in _pairs(name, value).items()}
    items = split_list(value)
    return _pairs(name, items) if name == "prediction_cols" and items and all("=" in item for item in items) else items


def _pairs(name: str, items: list[str]) -> dict[str, str]:
    pairs = {key: value for key, _, value in (item.partition("=") for item in items)}
    if len(pairs) < len(items):
        raise InputError(f"{flag_of(name)} has the same name before = twice.")
    return pairs
