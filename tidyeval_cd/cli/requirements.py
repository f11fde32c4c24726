"""`--require`: limits that a result must meet."""

import math
from typing import Any

import polars as pl

from tidyeval_cd.cli.parser import Requirement
from tidyeval_cd.errors import InputError
from tidyeval_cd.inputs.selection import Selection, plain_name
from tidyeval_cd.metrics.other_names import NEGATED
from tidyeval_cd.names import INFORMATION_CRITERIA, N
from tidyeval_cd.tasks.choosing import TASKS

_SHOWN_GROUPS = 20


def with_required(metrics: list[str] | None, requirements: list[Requirement]) -> Any:
    """The `metrics` argument that also gives the required ones."""
    for each in requirements:
        if plain_name(each.metric) in map(plain_name, NEGATED):
            raise InputError(f"--require '{each}' names a negated score. Put an upper limit on the loss itself.")
    required = [each.metric for each in requirements if each.metric.upper() != N]
    return dict.fromkeys(required, True) if metrics is None else [*metrics, *required]


def shortfalls(result: pl.DataFrame, requirements: list[Requirement], *, has_intervals: bool) -> list[str]:
    """A sentence for each requirement that some group does not meet."""
    keys = result.columns[: result.columns.index("Metric" if has_intervals else N)]
    sentences = []
    for requirement in requirements:
        if has_intervals:
            rows = result.filter(pl.col("Metric") == _name_among(requirement, result["Metric"].to_list()))
            values, prefix = (
                (rows["Lower"], "the lower limit ") if ">" in requirement.sign else (rows["Upper"], "the upper limit ")
            )
        else:
            rows, prefix = result, ""
            values = result[_name_among(requirement, result.columns[len(keys) :])]
        short = [at for at, value in enumerate(values) if not requirement.is_met_by(value)]
        found = [
            "".join(f"{key}={rows[key][at]!r} " for key in keys) + _has(prefix, values[at], requirement.limit)
            for at in short[:_SHOWN_GROUPS]
        ]
        if short:
            count = f" by {len(short):,} of {len(rows):,} groups" if keys else ""
            more = ["..."] * (len(short) > _SHOWN_GROUPS)
            sentences.append(f"{requirement} is not met{count}: {'' if keys else 'it '}{'; '.join(found + more)}")
    return sentences


def _has(prefix: str, value: float | None, limit: float) -> str:
    if value is None or math.isnan(value):
        return "has no value"
    # Rounding must not make a near miss look like the limit itself.
    return f"has {prefix}{value:.{12 if math.isclose(value, limit, rel_tol=1e-5) else 6}g}"


def _name_among(requirement: Requirement, names: list[str]) -> str:
    if requirement.metric.upper() == N and N in names:
        return N
    for name in (name for name in INFORMATION_CRITERIA if name in names):
        if plain_name(name) == plain_name(requirement.metric):
            return name
    selection = Selection.of([requirement.metric])
    # A name can mean one column among two classes and another among more. Only the latter's results have both.
    meant = [measure.name for task in TASKS.values() if task in selection.tasks() for measure in selection.named(task)]
    for name in reversed(meant):
        if name in names:
            return name
    raise InputError(f"--require '{requirement}' names no single metric of the result.")
