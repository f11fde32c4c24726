"""The two catalogue metrics for which a standard error alone would mislead."""

import numpy as np

from tidyeval_cd.arrays.compiled import Array
from tidyeval_cd.inference.findings import METHODS, Finding
from tidyeval_cd.metrics.measures import Measure

# ECE adds up the absolute noise of ten bins, which inflates it by up to sqrt(10 * 2 / pi) standard errors.
_ECE_BIAS = 2.52


def is_maximum(measure: Measure) -> bool:
    """No resample holds a larger error than the sample does, so the bootstrap knows nothing of larger ones."""
    return measure.name == "Max Error" and measure.metric.over == "residuals"


def maximum_interval(largest: Array) -> Finding:
    return Finding(largest, np.array(np.inf), np.array(METHODS.index("Sample maximum")))


def maximum_test() -> Finding:
    return Finding(np.array(np.nan), np.array(np.nan), np.array(METHODS.index("Sample maximum")))


def allow_for_bias(measure: Measure, estimate: Array, error: Array, critical: Array, lower: Array) -> Array:
    """The lower end of an interval, lowered for ECE so that it reaches 0 for a calibrated model."""
    if measure.name != "ECE" or measure.metric.over != "probabilities":
        return lower
    return np.maximum(estimate - (critical + _ECE_BIAS) * error, 0)
