"""What a method finds for one measure, and the result's columns made from that."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from scipy.special import ndtr, ndtri

from tidyeval_cd.arrays.compiled import Array
from tidyeval_cd.arrays.score_intervals import critical_z
from tidyeval_cd.inputs.scores import why_unranked
from tidyeval_cd.inputs.study import Part, Study
from tidyeval_cd.metrics.measures import Measure
from tidyeval_cd.metrics.undefined import warn_undefined
from tidyeval_cd.table import GROUP, Coded, Table
from tidyeval_cd.tallies.units import Units

_PLAIN_METHODS = [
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
    "Jackknife",
    "Clustered jackknife",
]
METHODS: list[str | None] = [*_PLAIN_METHODS, *(f"{name}, cross-validated" for name in _PLAIN_METHODS), None]
NO_METHOD = np.array(METHODS.index(None))
_NO_INTERVAL = "An interval needs a defined estimate that varies over at least two cases or clusters."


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
    estimate: Array = field(default_factory=lambda: np.array(np.nan))

    @classmethod
    def of_maximum(cls, largest: Array) -> "Finding":
        """No resample holds a larger value than the sample does, so the bootstrap knows nothing of larger ones."""
        return cls(largest, np.array(np.inf), np.array(METHODS.index("Sample maximum")))

    @classmethod
    def stacked(cls, findings: Sequence["Finding"]) -> "Finding":
        """One finding whose arrays have a row for each of these."""
        shape = findings[0].estimate.shape
        return cls(*(np.array([np.broadcast_to(getattr(f, name), shape) for f in findings]) for name in _FIELDS))

    def unstacked(self) -> list["Finding"]:
        return [Finding(*row) for row in zip(*(getattr(self, name) for name in _FIELDS), strict=True)]

    def where(self, keep: Array, other: "Finding") -> "Finding":
        """This finding in the groups that `keep` marks, and `other` in the rest."""
        return Finding(**{name: np.where(keep, own, getattr(other, name)) for name, own in vars(self).items()})

    def only_for(self, estimate: Array) -> "Finding":
        """With its estimate, and without the intervals that have no width or no estimate."""
        is_sound = (self.lower < self.upper) & ~np.isnan(estimate)
        return replace(
            self,
            lower=np.where(is_sound, self.lower, np.nan),
            upper=np.where(is_sound, self.upper, np.nan),
            p=np.where(np.isnan(estimate), np.nan, self.p),
            estimate=estimate,
        )

    def widened(self, error: Array, level: float, limits: tuple[float, float]) -> "Finding":
        """With a further, independent standard error."""
        if not error.any():
            return self
        margin, half = critical_z(level) * error, (self.upper - self.lower) / 2
        lower = np.maximum(self.estimate - np.hypot(self.estimate - self.lower, margin), limits[0])
        upper = np.minimum(self.estimate + np.hypot(self.upper - self.estimate, margin), limits[1])
        p = 2 * ndtr(ndtri(self.p / 2) * half / np.hypot(half, margin))
        return replace(self, lower=lower, upper=upper, p=np.fmax(p, self.p)).where(error != 0, self)

    def noting(self, units: Units) -> "Finding":
        """With methods whose names say where they allow for training."""
        return replace(
            self, method=self.method + len(_PLAIN_METHODS) * ((units.inflation > 1) & (self.method < NO_METHOD))
        )

    def over_repeats(self, part: Part) -> "Finding":
        """The means over each group's repeats. They share their cases, so more of them tell no more than one."""
        if not part.is_repeated:
            return self
        # Models that agree on every case of a repeat differ there by exactly 0.
        lower, upper = (np.where((self.p == 1) & np.isnan(end), 0, end) for end in (self.lower, self.upper))
        # Weighted by width, the mean z is the mean difference over the mean standard error, as in the interval.
        width, z = upper - lower, -np.sign(self.estimate) * ndtri(np.maximum(self.p, 1e-300) / 2)
        p = np.where(
            part.sum_of_repeats(width) == 0,
            1,
            2 * ndtr(-np.abs(part.sum_of_repeats(z * width) / part.sum_of_repeats(width))),
        )
        method, undefined = (
            self.method[..., part.first_blocks()],
            np.ceil(np.nan_to_num(part.mean_of_repeats(self.undefined))),
        )
        return Finding(part.mean_of_repeats(lower), part.mean_of_repeats(upper), method, p, undefined).only_for(
            part.mean_of_repeats(self.estimate)
        )


_FIELDS = list(Finding.__dataclass_fields__)


def findings_table(study: Study, measures: Sequence[Measure], found: Finding, name: str, tests: Table) -> Table:
    """Lay out findings whose arrays are by anything, measure and group, with a warning of missing intervals."""
    lower = found.lower.reshape(-1, len(measures), study.n_groups).min(axis=0)
    missing = {f"the interval of {measure.name}": ends for measure, ends in zip(measures, lower, strict=True)}
    warn_undefined(missing, study.describe_group, why_unranked(study) or _NO_INTERVAL)
    numbers = {name: found.estimate, "Lower": found.lower, "Upper": found.upper, **tests}
    rows = np.arange(found.lower.size)

    def by_group(values: Array) -> Array:
        return np.moveaxis(values, -1, 0).ravel()

    return {
        GROUP: rows // (rows.size // study.n_groups),
        "Metric": Coded(rows % len(measures), [measure.name for measure in measures]),
        **{column: by_group(values) for column, values in numbers.items()},
        "Method": Coded(by_group(found.method).astype(np.int8), METHODS),
        "Undefined Resamples": by_group(found.undefined).astype(np.int64),
    }


def gather_findings(study: Study, findings: Sequence[Finding]) -> Finding:
    """Join the findings of a study's parts."""
    return Finding(*(study.gather([getattr(each, name) for each in findings]) for name in _FIELDS))
