"""The command's options. Each is an argument of the function behind it, and is passed on only if given."""

import argparse
import csv
import math
import operator
import re
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, Literal, NamedTuple, NoReturn, get_args, get_origin

from tidyeval_cd import __version__
from tidyeval_cd.cli.wording import flag_of, help_in_command_terms
from tidyeval_cd.design.arguments import (
    ChallengingOptions,
    EvaluateOptions,
    FitOptions,
    InferenceOptions,
    ItemOptions,
    ReportOptions,
)
from tidyeval_cd.design.signatures import declared
from tidyeval_cd.names import TaskName

_LISTS = "Lists are separated by spaces or commas. Column names may differ from the file's in letter case."
_SHARED: dict[str, Any] = {"evaluate": EvaluateOptions, "challenging": ChallengingOptions, "report": ReportOptions}
_SHARED |= dict.fromkeys(["intervals", "compare"], InferenceOptions)
_SHARED |= {"cross-validate": FitOptions, "item-difficulty": ItemOptions}
_FEWER_METRICS = "leaves out metrics whose cases are resampled"
_COMPARISONS = {">=": operator.ge, ">": operator.gt, "<=": operator.le, "<": operator.lt}
_METAVARS = {"model_cols": "COL...", "metrics": "NAME...", "positive": "LABEL", "classes": "LABEL..."}
_METAVARS["folds"] = "N|COL..."
# The arguments whose own help speaks of Python.
_SAID_DIFFERENTLY = {
    "model_cols": "In place of --prediction-cols, a column per model, or MODEL=COL,COL,... for each.",
    "metrics": "'all', or just these, such as auc,f1,d_accuracy.",
    "positive": "The class that the probabilities are of.",
    "folds": "A number of folds, or several to compare; a share to hold out; or fold columns, one for each repeat.",
    "n_jobs": "The number of workers, -1 for one on each core.",
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"tidyeval: error: {message}. See '{self.prog} --help'.\n")


class Requirement(NamedTuple):
    metric: str
    sign: str
    limit: float

    def __str__(self) -> str:
        return f"{self.metric}{self.sign}{self.limit:.15g}"

    def is_met_by(self, value: float | None) -> bool:
        # The mean of 0.7 and 0.9 comes out a hair below 0.8.
        if value is not None and math.isclose(value, self.limit, rel_tol=1e-12):
            return "=" in self.sign
        return value is not None and _COMPARISONS[self.sign](value, self.limit)


def _requirement(text: str) -> Requirement:
    found = re.fullmatch(r"\s*([^<>=]*[^<>=\s])\s*([<>]=?)\s*([-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?)\s*", text)
    if not found:
        raise argparse.ArgumentTypeError(f"{text!r} is not of the form 'AUC>=0.8', which a shell needs in quotes")
    return Requirement(found[1], found[2], float(found[3]))


def split_list(items: list[str]) -> list[str]:
    """Items separated by commas as well as by spaces. Double quotes keep a comma in a name."""
    return [name for row in csv.reader(items, skipinitialspace=True) for name in row if name]


def _adder(parser: argparse.ArgumentParser, title: str) -> Callable[..., None]:
    group = parser.add_argument_group(title)

    def add(flag: str, metavar: str | list[str] | None, help: str, **options: Any) -> None:
        if metavar is None:
            options = {"action": "store_true"} | options
        elif isinstance(metavar, list):
            options["choices"] = metavar
        elif metavar.endswith("..."):
            options |= {"metavar": metavar[:-3], "nargs": "+", "action": "extend"}
        else:
            options["metavar"] = metavar
        group.add_argument(*flag.split(), help=help, **options)

    return add


def _input_options(parser: argparse.ArgumentParser) -> None:
    formats = "CSV, TSV, Parquet, Arrow, JSON, xlsx, SPSS, Stata or SAS"
    parser.add_argument("file", metavar="FILE", help=f"{formats}; - for standard input")
    add = _adder(parser, "reading the file (found from its content unless given)")
    add("--sheet", "NAME", "the sheet of a workbook")
    add("--separator", "CHAR", "the character between fields")
    add("--decimal", "MARK", "the decimal mark: . or ,")
    add("--encoding", "NAME", "such as cp1251")
    add("--missing-values", "TEXT...", "what means missing, beside an empty cell (default: NA, NaN, NULL and the like)")
    add("--as-written", "COL...", "columns of codes, such as 250.10 beside V58, that are never decimals")


def _output_options(parser: argparse.ArgumentParser) -> None:
    add = _adder(parser, "output")
    add(
        "--format", ["table", "csv", "json", "markdown"], "for standard output (default: table on a terminal, else csv)"
    )
    add("--output -o", "PATH", "write a .csv, .tsv, .json, .md, .parquet or .xlsx file instead")


def _shared_options(parser: argparse.ArgumentParser, options: Any) -> None:
    add = _adder(parser, "what to score, and how")
    if options is not FitOptions:
        add("--target-col", "COL", "the true classes or values, or the marks")
        add("--prediction-cols", "COL...", "one column, also of vectors; or one per class (by name, or as CLASS=COL)")
    add("--type", list(get_args(TaskName)), "needed only where the data leaves it open")
    for name, (kind, argument) in declared(options).items():
        flag, kinds = flag_of(name), get_args(kind) or (kind,)
        help = _SAID_DIFFERENTLY.get(name) or help_in_command_terms(argument.help)
        help += "" if argument.default is None or kind is bool else f" (default: {argument.default})"
        if argument.default is True:
            add(flag, None, f"{help} (default: on)", action=argparse.BooleanOptionalAction)
        elif get_origin(kind) is Literal or get_origin(kinds[0]) is Literal or kind is bool:
            add(flag, None if kind is bool else list(get_args(kinds[0]) or kinds), help)
        elif str in kinds or name in _METAVARS:
            add(flag, _METAVARS.get(name, "COL" + "..." * (len(kinds) > 3)), help)
        else:
            add(flag, "N" if int in kinds else "X", help, type=kinds[0])


def _stream_option(add: Callable[..., None], when: str = "default: for large files") -> None:
    help = f"reduce the file piece by piece instead of loading it ({when})"
    add("--stream", None, help, action=argparse.BooleanOptionalAction)


def _require_option(add: Callable[..., None], what: str) -> None:
    add("--require", "LIMIT...", f"exit with 3 unless {what} meets these, such as 'AUC>=0.8'", type=_requirement)


def _intervals(add: Callable[..., None]) -> None:
    _require_option(add, "the whole interval of every group")
    _stream_option(add, _FEWER_METRICS)


def _evaluate(add: Callable[..., None]) -> None:
    add("--table", "NAME", "give a nested table instead, such as 'Confusion Matrix' or Predictions")
    _require_option(add, "every group")
    _stream_option(add)


def _challenging(add: Callable[..., None]) -> None:
    add("--metric", "NAME", "RMSE, MAE, 'Cross Entropy', Accuracy or Penalty")
    _stream_option(add)


def _compare(add: Callable[..., None]) -> None:
    _model_options(add)
    _stream_option(add, _FEWER_METRICS)


def _model_options(add: Callable[..., None]) -> None:
    add("--model-col", "COL", "names the model of each row, in long form")
    add("--reference", "MODEL", "compare the others with this one (default: all pairs)")


def _report(add: Callable[..., None]) -> None:
    add("--output -o --path", "PATH", "the .html file to write", required=True)
    add("--group-col", "COL", "adds a section on these subgroups")
    add("--title", "TEXT", "the heading of the page")
    add("--n-challenging", "N", "cases to list for each group; 0 lists none (default: 5)", type=int)
    add("--n-boot", "N", "bootstrap resamples (default: 2000; on large data, 200)", type=int)
    _model_options(add)


def _cross_validate(add: Callable[..., None]) -> None:
    add("--formula -f", "TEXT...", "in quotes, such as 'y ~ x + (1 | id)'; give as many as you like", required=True)
    add("--feature-cols", "COL...", "what . stands for (default: every column that no other option names)")
    add("--table", "NAME", "give a nested table instead, such as Coefficients, Results or Predictions")
    add("--best", "METRIC", "give only the best formula, with a score that is corrected for the choice")
    _require_option(add, "every formula, or the corrected score of the best,")


def _difficulty(add: Callable[..., None]) -> None:
    add("--target-col", "COL", "the classes or measurements", required=True)
    add("--type", ["binomial", "multinomial", "gaussian"], "(default: whole numbers are classes)")
    add("--feature-cols", "COL...", "(default: every other column)")
    add("--method", "NAME...", "stacked_hardness (the default), instance_hardness, kdn, cdpu, cdmc or cddm")
    add("--train-data", "FILE", "learn from this file alone, which is read like the first")
    add("--id-col", "COL", "hold out each participant's rows together")
    add("--folds", "N", "a number, or loo for leave-one-out (default: 5)", type=lambda x: int(x) if x.isdigit() else x)
    add("--class-weight", ["auto", "balanced", "none"], "(default: auto, balanced if a class is rare)")
    add("--preset", ["fast", "paper"], "the training settings (default: fast)")
    add("--repeats", "N", "repeats of the folds", type=int)
    add("--k", "N", "the neighbours of kdn", type=int)
    add("--random-state", "SEED", "(default: 0)", type=int)
    add("--n-jobs", "N", "(default: every core)", type=int)
    add("--device", "NAME", "auto, cpu or cuda")
    add("--progress", None, "on standard error (default: on)", action=argparse.BooleanOptionalAction)


def _item_difficulty(add: Callable[..., None]) -> None:
    add("--model-col", "COL", "names the model of each row, in long form (default: Model or model)")
    add("--method", ["irt", "share"], "item response theory (the default), or the share of models that miss a case")
    add("--parameters", "N", "1 or 2, for irt (default: 2 if ten models answered the typical case)", type=int)


_SCORED = "results.csv --target-col y --prediction-cols p"
_COMMANDS = {
    "evaluate": ("Score predictions, by group or participant", _evaluate, f"{_SCORED} --by model --id-col patient"),
    "challenging": ("List the observations predicted worst", _challenging, f"{_SCORED} --obs-id-col patient"),
    "difficulty": ("Add each case's difficulty to a table", _difficulty, "data.csv --target-col y -o rated.csv"),
    "item-difficulty": ("Add difficulty from many models' answers", _item_difficulty, f"{_SCORED} --case-col item"),
    "intervals": ("Give metrics with confidence intervals", _intervals, f"{_SCORED} --cluster-col patient"),
    "compare": ("Test paired differences between models", _compare, "wide.csv --target-col y --model-cols lr rf"),
    "cross-validate": ("Fit and score formulas", _cross_validate, "data.csv -f 'y ~ x' 'y ~ x + z' --cluster-col id"),
    "report": ("Write one HTML page of metrics and plots", _report, f"{_SCORED} -o report.html"),
}


def parse(arguments: Sequence[str] | None) -> dict[str, Any]:
    options = vars(build_parser().parse_args(arguments))
    # Marks in a column for each model are the one thing that has no target.
    if not ({"target_col", "formula"} & options.keys() or {"model_cols", "type"} <= options.keys()):
        build_parser().error("the following arguments are required: --target-col")
    return options


@cache
def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="tidyeval", description="Evaluate model predictions that are saved in a file.")
    parser.add_argument("--version", action="version", version=f"tidyeval {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, (summary, own_options, example) in _COMMANDS.items():
        needed = "--formula TEXT" if own_options is _cross_validate else "--target-col COL"
        command = commands.add_parser(
            name,
            help=summary.lower().replace("html", "HTML"),
            usage=f"tidyeval {name} FILE {needed} [options]",
            description=f"{summary}.\n{_LISTS}" + "\nIn a formula they may not." * (own_options is _cross_validate),
            epilog=f"example:\n  tidyeval {name} {example}",
            formatter_class=argparse.RawDescriptionHelpFormatter,
            argument_default=argparse.SUPPRESS,
        )
        if name in _SHARED:
            _shared_options(command, _SHARED[name])
        own_options(_adder(command, name))
        if name != "report":
            _output_options(command)
        _input_options(command)
    return parser
