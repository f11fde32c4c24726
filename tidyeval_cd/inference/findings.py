"""What a method finds for one measure, and the result's columns made from that."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from tidyeval_cd.arrays.compiled import Array
from tidyeval_cd.metrics.measures import Measure
from tidyeval_cd.table import Coded, Table

METHODS = [
    "Wilson",
    "Weighted Wilson",
    "Clustered Wilson",
    "Wilson ratio",
    "DeLong",
    "Weighted DeLong",
    "Clustered DeLong",
    "Bootstrap",
    "Clustered bootstrap",
    "Exact McNemar",
    "Paired DeLong",
    "Paired bootstrap",
    "Sample maximum",
]
METHOD_COLUMNS = ("Method", "Undefined Resamples")
NO_INTERVAL = "An interval needs a defined estimate that varies over at least two cases or clusters."


def method_where(is_clustered: Array, clustered: str, otherwise: str) -> Array:
    """Each group's position in `METHODS`."""
    return np.where(is_clustered, METHODS.index(clustered), METHODS.index(otherwise)).astype(np.int8)


@dataclass(frozen=True)
class Finding:
    """An interval, and for a difference its P. Each array has one value per group, or one for all."""

    lower: Array
    upper: Array
    method: Array
    p: Array = field(default_factory=lambda: np.array(np.nan))
    undefined: Array = field(default_factory=lambda: np.array(0))

    def where(self, keep: Array, other: "Finding") -> "Finding":
        """This finding in the groups that `keep` marks, and `other` in the rest."""
        return Finding(**{name: np.where(keep, own, getattr(other, name)) for name, own in vars(self).items()})

    def only_for(self, estimate: Array) -> "Finding":
        """Without the intervals that have no width or no estimate."""
        is_sound = (self.lower < self.upper) & ~np.isnan(estimate)
        return replace(
            self,
            lower=np.where(is_sound, self.lower, np.nan),
            upper=np.where(is_sound, self.upper, np.nan),
            p=np.where(np.isnan(estimate), np.nan, self.p),
        )


def gather(findings: Sequence[Finding], name: str, n_groups: int) -> Array:
    """One field of some findings, with a row per group."""
    return np.column_stack([np.broadcast_to(getattr(finding, name), n_groups) for finding in findings])


def metric_column(measures: Sequence[Measure], n_rows: int) -> Coded:
    return Coded(np.arange(n_rows) % len(measures), [measure.name for measure in measures])


def method_columns(findings: Sequence[Finding], n_groups: int) -> Table:
    return {
        "Method": Coded(gather(findings, "method", n_groups).ravel(), METHODS),
        "Undefined Resamples": gather(findings, "undefined", n_groups).ravel().astype(np.int64),
    }
