"""The points of the ROC and precision-recall curves, read off the tallies."""

from dataclasses import replace

import numpy as np

from tidyeval_cd.curves.averaging import mean_pr, mean_roc, over_repeats
from tidyeval_cd.curves.corners import at_corners
from tidyeval_cd.inputs.study import Part
from tidyeval_cd.table import GROUP, Table, take
from tidyeval_cd.tallies.ranking import Curve, RankingKey
from tidyeval_cd.tallies.scales import unscaled
from tidyeval_cd.tallies.tallies import Tallies


def roc_points(tallies: Tallies, position: int | None = None) -> Table:
    """For each block, the points under which the trapezoid area is AUC, and with difficulties those for d_AUC."""
    key = tallies.gridded(RankingKey(position))
    curve = _ranked_curve(tallies, key)
    table: Table = {GROUP: curve.group, "Threshold": curve.threshold}
    with np.errstate(invalid="ignore"):
        for prefix, counts in (("", curve.counts), ("d_", curve.d_counts)):
            if counts is not None:
                # Over the counts, since a curve can have a point for every case.
                tp, fp, fn, tn = counts.tp, counts.fp, counts.fn, counts.tn
                table[f"{prefix}Sensitivity"] = np.divide(tp, np.add(tp, fn, out=fn), out=fn)
                table[f"{prefix}Specificity"] = np.divide(tn, np.add(tn, fp, out=fp), out=tn)
    if key.on_grid:
        table = take(table, np.isfinite(curve.threshold) | ~np.asarray(tallies.lacks_origin(key))[curve.group])
    return at_corners(table, "Sensitivity", tallies.cases)


def _ranked_curve(tallies: Tallies, key: RankingKey) -> Curve:
    curve = tallies.curve(key)
    if not key.on_grid:
        curve = replace(curve, threshold=unscaled(tallies.cases, curve.threshold, curve.group))
    if not tallies.cases.aligned:
        return curve
    factor = tallies.if_ranked(key)[curve.group]
    weighed = curve.d_counts and curve.d_counts.map(factor.__mul__)
    return replace(curve, counts=curve.counts.map(factor.__mul__), d_counts=weighed)


def mean_roc_points(tallies: Tallies, part: Part) -> Table:
    if not part.is_repeated:
        return at_corners(roc_points(tallies), "Sensitivity", part.cases)
    positives, n = part.sum_of_repeats(np.array([tallies.counts().positives, tallies.grouping.n]))
    prevalence = np.divide(positives, n, out=np.full(n.size, 0.5), where=(positives > 0) & (positives < n))
    mean = over_repeats(roc_points(tallies), part, lambda curves, group: mean_roc(curves, prevalence[group]))
    return at_corners(mean, "Sensitivity", part.cases)


def mean_pr_points(tallies: Tallies, part: Part) -> Table:
    curve = _ranked_curve(tallies, RankingKey())
    table: Table = {GROUP: curve.group, "Threshold": curve.threshold}
    with np.errstate(invalid="ignore"):
        for prefix, counts in (("", curve.counts), ("d_", curve.d_counts)):
            if counts is not None:
                precision = counts.tp / counts.called_positive
                precision[curve.bounds[:-1]] = 1
                table |= {f"{prefix}Recall": counts.tp / counts.positives, f"{prefix}Precision": precision}
    return at_corners(over_repeats(table, part, lambda curves, _: mean_pr(curves)), "Recall", part.cases)
