"""Tidy model evaluation by group, participant and case difficulty."""

from importlib import import_module
from typing import Any

# Each public name and its module. Loading on first use keeps the import quick.
_PUBLIC = {
    "InputError": "errors",
    "InputTypeError": "errors",
    "Metric": "metrics.declaration",
    "TidyEvalError": "errors",
    "UndefinedMetricWarning": "errors",
    "case_difficulty": "difficulty.estimate",
    "confusion_matrix": "evaluation.shortcuts",
    "evaluate": "evaluation.evaluate",
    "evaluate_residuals": "evaluation.shortcuts",
    "list_metrics": "metrics.listing",
    "most_challenging": "evaluation.challenging",
    "select_metrics": "evaluation.results",
    "summarize_metrics": "evaluation.summary",
    "unnest": "evaluation.results",
    "read_table": "files.read",
}
__all__ = [*_PUBLIC, "datasets"]


def __getattr__(name: str) -> Any:
    if name == "datasets":
        return import_module("tidyeval_cd.datasets")
    if name not in _PUBLIC:
        raise AttributeError(f"module 'tidyeval_cd' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"tidyeval_cd.{_PUBLIC[name]}"), name)
    return value


def __dir__() -> list[str]:
    return sorted(__all__)
