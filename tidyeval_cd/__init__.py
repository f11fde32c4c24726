"""Tidy model evaluation by group, participant and case difficulty."""

from importlib import import_module
from typing import Any

# Each public name and its module. Loading on first use keeps the import quick.
_PUBLIC = {
    "FitError": "errors",
    "FitWarning": "errors",
    "InputError": "errors",
    "InputTypeError": "errors",
    "Metric": "metrics.declaration",
    "TidyEvalError": "errors",
    "UndefinedMetricWarning": "errors",
    "case_difficulty": "difficulty.estimate",
    "compare_models": "inference.comparison",
    "confidence_intervals": "inference.intervals",
    "confusion_matrix": "evaluation.shortcuts",
    "cross_validate": "validation.cross_validation",
    "evaluate": "evaluation.evaluate",
    "evaluate_residuals": "evaluation.shortcuts",
    "learning_curve": "validation.learning",
    "list_metrics": "metrics.listing",
    "most_challenging": "evaluation.challenging",
    "reference_models": "validation.reference",
    "scorer": "validation.scorers",
    "select_metrics": "evaluation.results",
    "summarize_metrics": "evaluation.summary",
    "unnest": "evaluation.results",
    "at_prevalence": "decisions.prevalence",
    "baseline": "decisions.baseline",
    "best_cutoff": "decisions.cutoff",
    "calibration_curve": "decisions.calibration",
    "decision_curve": "decisions.thresholds",
    "plot_calibration": "plots.calibration",
    "plot_challenging": "plots.challenging",
    "plot_confusion_matrix": "plots.confusion",
    "plot_decision_curve": "plots.thresholds",
    "plot_difficulty": "plots.difficulty",
    "plot_learning_curve": "plots.learning",
    "plot_metric_density": "plots.density",
    "plot_metrics": "plots.metrics",
    "plot_pr": "plots.curves",
    "plot_residuals": "plots.residuals",
    "plot_roc": "plots.curves",
    "plot_thresholds": "plots.thresholds",
    "pr_curve": "decisions.curves",
    "roc_curve": "decisions.curves",
    "threshold_metrics": "decisions.thresholds",
    "read_table": "files.read",
    "report": "reporting.report",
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
