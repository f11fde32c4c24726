"""Slices in which a model fails, or cases are hard: suggested by half of the cases, and tested on the others."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import NamedTuple

import numpy as np

from tidyeval_cd.arrays.compiled import Array
from tidyeval_cd.arrays.score_intervals import critical_z
from tidyeval_cd.cases import Cases
from tidyeval_cd.errors import InputError
from tidyeval_cd.inference.formulas import holm
from tidyeval_cd.inference.settings import InferenceSettings
from tidyeval_cd.inputs.scores import is_available
from tidyeval_cd.inputs.study import Part, Study
from tidyeval_cd.metrics.measures import Measure, as_needed
from tidyeval_cd.metrics.undefined import warn_undefined
from tidyeval_cd.names import N
from tidyeval_cd.subgroups.case_losses import case_losses
from tidyeval_cd.subgroups.conditions import BinnedFeature, describe_rule
from tidyeval_cd.subgroups.differences import find_differences
from tidyeval_cd.subgroups.halves import deal_halves
from tidyeval_cd.subgroups.slice_search import Losses, Rule, rule_holds, suggest_rules
from tidyeval_cd.subgroups.splitting import each_group, mean_sums, split_groups
from tidyeval_cd.table import GROUP, Coded, Table, as_counts
from tidyeval_cd.tallies.tallies import Tallies
from tidyeval_cd.tallies.units import ASK_WEIGHT_TYPE

_MOST_TESTED = 10
# Whether a metric is worse when it rises. Any other is searched both ways.
_SIGNS: dict[str | None, list[int]] = {"lower": [1], "higher": [-1]}
_TOO_FEW = "Half of the cases, or of the participants, must give the metric a value, and be at least min_size."


@dataclass(frozen=True)
class SliceSearch:
    """The features, and for each part of the study the position of each case among their values."""

    features: Sequence[BinnedFeature]
    rows: Sequence[Array]
    max_depth: int = 2
    min_size: int = 30


class _Tested(NamedTuple):
    rule: Rule
    n: float
    n_tested: float
    estimate: float
    rest: float
    lower: float
    upper: float
    p: float


def slices_table(study: Study, measure: Measure, search: SliceSearch, settings: InferenceSettings) -> Table:
    """Each group's confirmed slices, worst first."""
    if measure.metric.uncertainty.form == "maximum":
        raise InputError(f"{measure.name!r} rests on a single case, so no slice can be tested. Choose another metric.")
    if study.lacks_weight_type:
        raise InputError(ASK_WEIGHT_TYPE)
    bins = np.array([feature.bins for feature in search.features])
    # Each case's `row` finds its features, however the cases are dealt.
    parts = [
        replace(part, cases=replace(as_needed(part.cases, [measure]), row=rows))
        for part, rows in zip(study.parts, search.rows, strict=True)
    ]
    found: list[tuple[int, _Tested]] = []
    searched = np.full(study.n_groups, np.nan)
    for group, part in each_group(replace(study, parts=parts)):
        alone = replace(study, keys={}, n_groups=1, parts=[part])
        if (
            is_available(measure, part.cases)
            and (own := _confirmed(alone, measure, search, bins, settings)) is not None
        ):
            searched[group] = 0
            found += [(group, each) for each in own]
    # Each group is one more chance of a slice.
    n_searched = int((searched == 0).sum())
    found = [(group, each._replace(p=p)) for group, each in found if (p := each.p * n_searched) < 1 - settings.level]
    warn_undefined({f"the slices of {measure.name}": searched}, study.describe_group, _TOO_FEW)
    found.sort(key=lambda each: (each[0], -_badness(measure, each[1].estimate, each[1].rest)))
    n, n_tested, *numbers = np.array([tested[1:] for _, tested in found]).reshape(-1, len(_Tested._fields) - 1).T
    is_whole = all(part.cases.has_whole_weights for part in study.parts)
    return {
        GROUP: np.array([group for group, _ in found], np.int64),
        "Slice": Coded(np.arange(len(found)), [describe_rule(each.rule, search.features) for _, each in found] or [""]),
        "Metric": Coded(np.zeros(len(found), np.int8), [measure.name]),
        N: as_counts(n, is_whole),
        "N Tested": as_counts(n_tested, is_whole),
        **dict(zip(["Estimate", "Rest", "Lower", "Upper", "P Adjusted"], numbers, strict=True)),
    }


def _confirmed(
    study: Study, measure: Measure, search: SliceSearch, bins: Array, settings: InferenceSettings
) -> list[_Tested] | None:
    """The slices of a study with one group, or None if it cannot be searched."""
    whole = study.parts[0]
    bins = bins.take(whole.cases.rows(), axis=1)
    (suggesting, its_bins), (testing, test_bins) = deal_halves(_as_dealt(whole), bins, settings.seed)
    if not len(suggesting) or not len(testing):
        return None
    losses, test_losses = (case_losses(_pooled(whole, half), measure) for half in (suggesting, testing))
    if losses.weight.sum() < search.min_size:
        return None
    if not losses.loss.any():
        return [] if np.isfinite(measure.compute(Tallies(_pooled(whole, suggesting)))[0]) else None
    held_out = replace(study, parts=[replace(whole, cases=replace(testing, has_duplicates=whole.cases.has_duplicates))])
    tested, n_suggested = [], 0
    for sign in _SIGNS.get(measure.metric.better, [1, -1]):
        signed, test_signed = (replace(each, loss=sign * each.loss) for each in (losses, test_losses))
        rules = list(
            islice(
                suggest_rules(search.features, its_bins, signed, search.max_depth, search.min_size / 2), _MOST_TESTED
            )
        )
        n_suggested += len(rules)
        for rule, inside in _promising(rules, test_bins, test_signed, settings.level):
            n = mean_sums(whole, rule_holds(rule, bins))[0]
            tested.append(_Tested(rule, n, *_against_rest(held_out, inside, measure, settings)))
    # Rules that were not worth testing count as tests that failed.
    p = holm(np.nan_to_num([each.p for each in tested] + [1.0] * (n_suggested - len(tested)), nan=1))
    return [
        each._replace(p=adjusted)
        for each, adjusted in zip(tested, p.tolist(), strict=False)
        if adjusted < 1 - settings.level and _is_worse(measure, each)
    ]


def _badness(measure: Measure, value: float, rest: float) -> float:
    """For a metric that only describes, any departure from the rest counts."""
    better = measure.metric.better
    return _SIGNS[better][0] * value if better in _SIGNS else abs(value if better else value - rest)


def _is_worse(measure: Measure, tested: _Tested) -> bool:
    return _badness(measure, tested.estimate, tested.rest) > _badness(measure, tested.rest, tested.rest)


def _as_dealt(part: Part) -> Cases:
    """The cases, of which those in different repeats are known to be the same."""
    return replace(part.cases, has_duplicates=part.pooled().has_duplicates)


def _pooled(part: Part, half: Cases) -> Cases:
    return half.regrouped(part.group_of_block, 1)


def _promising(rules: Sequence[Rule], bins: Array, losses: Losses, level: float) -> Iterator[tuple[Rule, Array]]:
    """The rules that do badly in the testing half too, even outside the earlier ones; and the cases that they hold.

    This spares the time of hopeless tests, and leaves out slices that are bad only where they overlap another.
    """
    is_left, weighted = np.ones(losses.loss.size, bool), losses.weight * losses.loss
    for rule in rules:
        inside = rule_holds(rule, bins)
        sides = inside & is_left, ~inside & is_left
        (weight, rest), (loss, rest_loss) = ([each @ side for side in sides] for each in (losses.weight, weighted))
        if (
            weight > 0
            and rest > 0
            and loss / weight - rest_loss / rest > critical_z(level) * np.hypot(weight**-0.5, rest**-0.5)
        ):
            yield rule, inside
            is_left &= ~inside


def _against_rest(study: Study, inside: Array, measure: Measure, settings: InferenceSettings) -> tuple[float, ...]:
    """The slice's size, its estimate, that of the rest, its interval and the P of the difference."""
    sides, family, _ = split_groups(study, [inside.astype(np.int32)], 2)
    found = find_differences(sides, family, np.array([[1], [0]]), [measure], settings)
    rest, estimate = found.margins.estimate[0]
    ends = found.margins.lower[0, 1], found.margins.upper[0, 1]
    return mean_sums(sides.parts[0])[1], estimate, rest, *ends, found.p[0, 0]
