"""A study's metrics, as the columns of a result."""

import numpy as np

from tidyeval_cd.arrays.compiled import Array
from tidyeval_cd.errors import InputError
from tidyeval_cd.inputs.study import Study
from tidyeval_cd.metrics.measures import as_needed, compute_measures
from tidyeval_cd.metrics.undefined import warn_undefined

_FRACTIONAL_WEIGHTS = "An interval needs whole weights."


def score(study: Study, *, warn: bool = True) -> dict[str, Array]:
    """`N` and each metric, one value per group, with a warning if any is undefined."""
    study.refuse_keys_named(["N", *(measure.name for measure in study.measures)])
    for measure in study.measures:
        if measure.name == "N":
            raise InputError('A metric cannot be named "N", which is the number of cases.')
    results = []
    # Part by part, so that many wide models never take more memory than one.
    for part in study.parts:
        tallies = study.tallies(as_needed(part, study.measures), study.sorts if len(study.parts) == 1 else None)
        results.append(compute_measures(study.measures, tallies))
    n = np.repeat(tallies.grouping.n, len(results))
    values = (
        results[0]
        if len(results) == 1
        else {name: np.column_stack([r[name] for r in results]).ravel() for name in results[0]}
    )
    if not n.all():
        values = {name: np.where(n > 0, column, np.nan) for name, column in values.items()}
    is_counted = bool(tallies.is_counted.all())
    has_interval = any(measure.metric.over == "interval" for measure in study.measures)
    if warn:
        warn_undefined(values, study.describe_group, _FRACTIONAL_WEIGHTS if has_interval and not is_counted else "")
    return {"N": as_counts(n, is_counted)} | values


def as_counts(sums: Array, is_counted: bool) -> Array:
    """Summed weights as integers, if the weights were whole."""
    return sums.astype(np.int64) if is_counted and sums.max(initial=0) < 2**62 else sums
