from . import datasets
from .decisions.baseline import baseline
from .decisions.calibration import calibration_curve
from .decisions.curves import pr_curve, roc_curve
from .decisions.cutoff import best_cutoff
from .decisions.prevalence import at_prevalence
from .decisions.thresholds import decision_curve, threshold_metrics
from .difficulty.estimate import case_difficulty
from .errors import FitError, FitWarning, InputError, InputTypeError, LimitError, TidyEvalError, UndefinedMetricWarning
from .evaluation.challenging import most_challenging
from .evaluation.evaluate import evaluate
from .evaluation.results import select_metrics, unnest
from .evaluation.shortcuts import confusion_matrix, evaluate_residuals
from .evaluation.summary import summarize_metrics
from .files.read import read_table
from .inference.comparison import compare_models
from .inference.intervals import confidence_intervals
from .metrics.declaration import Metric
from .metrics.listing import list_metrics
from .plots.calibration import plot_calibration
from .plots.challenging import plot_challenging
from .plots.confusion import plot_confusion_matrix
from .plots.curves import plot_pr, plot_roc
from .plots.density import plot_metric_density
from .plots.difficulty import plot_difficulty
from .plots.learning import plot_learning_curve
from .plots.metrics import plot_metrics
from .plots.residuals import plot_residuals
from .plots.thresholds import plot_decision_curve, plot_thresholds
from .reporting.report import report
from .validation.cross_validation import cross_validate
from .validation.learning import learning_curve
from .validation.reference import reference_models
from .validation.scorers import scorer

__all__ = [
    "FitError",
    "FitWarning",
    "InputError",
    "InputTypeError",
    "LimitError",
    "Metric",
    "TidyEvalError",
    "UndefinedMetricWarning",
    "at_prevalence",
    "baseline",
    "best_cutoff",
    "calibration_curve",
    "case_difficulty",
    "compare_models",
    "confidence_intervals",
    "confusion_matrix",
    "cross_validate",
    "datasets",
    "decision_curve",
    "evaluate",
    "evaluate_residuals",
    "learning_curve",
    "list_metrics",
    "most_challenging",
    "plot_calibration",
    "plot_challenging",
    "plot_confusion_matrix",
    "plot_decision_curve",
    "plot_difficulty",
    "plot_learning_curve",
    "plot_metric_density",
    "plot_metrics",
    "plot_pr",
    "plot_residuals",
    "plot_roc",
    "plot_thresholds",
    "pr_curve",
    "read_table",
    "reference_models",
    "report",
    "roc_curve",
    "scorer",
    "select_metrics",
    "summarize_metrics",
    "threshold_metrics",
    "unnest",
]
