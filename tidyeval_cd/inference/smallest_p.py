"""A limit on what a few differences can show.

Two equally good models that differ on k units have one of them ahead on all k with probability 2 ** (1 - k).
"""

from dataclasses import replace

import numpy as np

from tidyeval_cd.arrays.compiled import Array
from tidyeval_cd.inference.findings import Finding
from tidyeval_cd.inference.proportions import Proportion
from tidyeval_cd.metrics.measures import Measure
from tidyeval_cd.tallies.tallies import Tallies
from tidyeval_cd.tallies.units import Units


def smallest_p(measure: Measure, model: Tallies, reference: Tallies, units: Units) -> Array:
    """The smallest P that the number of differing units allows."""
    return p_of_unanimous(count_differing(measure, model, reference, units))


def p_of_unanimous(n_units: Array) -> Array:
    return np.minimum(2 ** (1 - n_units), 1)


def count_differing(measure: Measure, model: Tallies, reference: Tallies, units: Units) -> Array:
    first, second = Proportion.of(measure, model), Proportion.of(measure, reference)
    if measure.is_served_by("classes"):
        differs = np.asarray(model.cases.predicted != reference.cases.predicted)
        if first and second:
            differs &= first.whole + second.whole > 0
    elif first and second:
        differs = first.part != second.part
    else:
        is_alike = np.array_equal(model.cases.scale, reference.cases.scale)
        own, other = (each.cases.unaligned if is_alike else each.cases.scores for each in (model, reference))
        differs = np.any([a != b for a, b in zip(own, other, strict=True)], axis=0)
    return units.holding(differs)


def tempered(finding: Finding, least: Array, level: float) -> Finding:
    """A finding with its P at `least` or more, and with 0 in its interval if that rules out significance."""
    is_open = least > 1 - level
    return replace(
        finding,
        lower=np.where(is_open, np.minimum(finding.lower, 0), finding.lower),
        upper=np.where(is_open, np.maximum(finding.upper, 0), finding.upper),
        p=np.maximum(finding.p, least),
    )
