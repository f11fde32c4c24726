"""Choosing among models, without being flattered by the choice."""

from dataclasses import replace
from typing import Any, Unpack

import numpy as np
from scipy.special import ndtri

from tidyeval_cd.arrays.compiled import Array, kernel
from tidyeval_cd.cases import Cases
from tidyeval_cd.design.arguments import ChoiceOptions, Name, PredictionCols
from tidyeval_cd.design.design import Design
from tidyeval_cd.design.signatures import takes_options
from tidyeval_cd.errors import InputError, InputTypeError
from tidyeval_cd.inference.cutoff_drift import cutoff_drift, drift_between
from tidyeval_cd.inference.degrees_of_freedom import degrees_of_freedom
from tidyeval_cd.inference.formulas import is_noise, t_test
from tidyeval_cd.inference.halves import scores_of_halves
from tidyeval_cd.inference.pairing import default_model_col, pair_models
from tidyeval_cd.inference.smallest_p import smallest_p
from tidyeval_cd.inputs.purpose import Purpose
from tidyeval_cd.inputs.scores import is_available, score_blocks
from tidyeval_cd.inputs.selection import plain_name
from tidyeval_cd.inputs.study import Study
from tidyeval_cd.limits import check_cells
from tidyeval_cd.metrics.declaration import Metric
from tidyeval_cd.metrics.measures import Measure, as_needed
from tidyeval_cd.metrics.undefined import warn_undefined
from tidyeval_cd.names import INFORMATION_CRITERIA, MODEL, TaskName
from tidyeval_cd.results.opening import open_study
from tidyeval_cd.table import GROUP, Coded, Nested, Table, constant, stack
from tidyeval_cd.tallies.tallies import Tallies
from tidyeval_cd.tallies.units import Units

CONTENDERS = "Contenders"
_N_DRAWS = 1000
_CHOICE = Purpose("best_model", needs_units=True, names_cases=True)


@takes_options
def best_model(
    data: Any,
    target_col: Name | None = None,
    prediction_cols: PredictionCols | None = None,
    type: TaskName | None = None,
    *,
    metric: str | Metric | None = None,
    model_col: Name | None = None,
    **options: Unpack[ChoiceOptions],
) -> Any:
    """Find the model with the best score in each group, and what it can be expected to score on new cases.

    The best of many scores is partly luck. Its size is found by choosing on one random half of the cases or clusters,
    and scoring the choice on the other half.

    Parameters
    ----------
    metric
        What to choose by. By default AUC if the result has it for all models, and else its first metric.
    model_col
        As in `compare_models`.

    Returns
    -------
    frame
        One row per group: the winning ``Model``, the ``Metric``, its corrected ``Estimate`` and its ``Uncorrected``
        score. The nested ``Contenders`` are the winner and the models not shown to be worse, best first: each
        ``Contender`` with its ``Score``, its ``Difference`` from the winner, and a ``P Adjusted`` for all the pairs of
        models.

    Examples
    --------
    >>> import tidyeval_cd as te
    >>> data = te.datasets.participant_predictions()
    >>> result = te.evaluate(data, "diagnosis", "probability", by="model", id_col="participant")
    >>> te.best_model(result)[["Metric", "Contenders"]]
      Metric            Contenders
    0    AUC  <Contenders: 2 rows>
    """
    if not isinstance(metric, str | Metric | None):
        raise InputTypeError(f"metric must be one name or Metric, but is {metric!r}.")
    if isinstance(metric, str) and plain_name(metric) in map(plain_name, INFORMATION_CRITERIA):
        raise InputError(f"{metric} is no score of the predictions. To rank by it, sort the result by that column.")
    design = Design.of(target_col, prediction_cols, type, {**options, "metrics": None if metric is None else [metric]})
    if model_col is None and target_col is not None and design.model_cols is None:
        model_col = default_model_col(data)
    study = open_study(data, design.changed(model_col=model_col), _CHOICE)
    groups, table = choice_table(study, options["level"], options["n_boot"], options["random_state"] or 0)
    return groups.frame(table)


def choice_table(study: Study, level: float, n_halves: int, seed: int) -> tuple[Study, Table]:
    """The choices, and the study of the groups within which they are made."""
    paired = pair_models(study)
    measure, part = _measure_to_choose_by(study, paired.models), paired.study.parts[0]
    n_models = len(paired.models)
    check_cells(
        max(n_models, _N_DRAWS // 2) * max(n_models, n_halves),
        "Comparing these models",
        "Keep fewer models, or lower n_boot.",
    )
    choices, contenders = [], []
    for group in range(paired.study.n_groups):
        blocks = np.flatnonzero(part.group_of_block == group)
        models = [replace(part, cases=as_needed(cases, [measure])).take(blocks).cases for cases in paired.models]
        with np.errstate(all="ignore"):
            scores, estimate, p = _choose(models, measure, n_halves, seed)
        order = np.argsort(-measure.merit(scores), kind="stable")
        choices.append((order[0], estimate, scores[order[0]]))
        kept = order[~(p[order] < 1 - level) & ~np.isnan(scores[order])]
        contenders.append({
            GROUP: np.full(kept.size, group), "Contender": paired.names[kept], "Score": scores[kept],
            "Difference": scores[kept] - scores[order[0]], "P Adjusted": p[kept],
        })  # fmt: skip
    winners, estimates, uncorrected = map(np.array, zip(*choices, strict=True))
    if (is_unscored := np.isnan(uncorrected)).all():
        raise InputError(f"{measure.name} is undefined for every model.")
    names = Coded(np.where(is_unscored, n_models, winners), [*study.library.values(paired.names), None])
    reason = "A corrected estimate needs enough cases or clusters for the metric to be defined in both halves of them."
    warn_undefined({"the corrected estimate": estimates}, paired.study.describe_group, reason)
    return paired.study, {
        MODEL: names if is_unscored.any() else paired.names[winners],
        "Metric": constant(measure.name, winners.size),
        "Estimate": estimates,
        "Uncorrected": uncorrected,
        CONTENDERS: Nested(winners.size, lambda: stack(contenders)),
    }


def _measure_to_choose_by(study: Study, models: list[Cases]) -> Measure:
    judging = [measure for measure in study.measures if measure.metric.better and measure.metric.over != "interval"]
    if not judging:
        raise InputError("No value of that metric is better than another. Pass a metric such as AUC or RMSE.")
    shared = [measure for measure in judging if all(is_available(measure, model) for model in models)]
    if not shared:
        raise InputError(f"Not every model has {judging[0].name!r}. Leave out those that give only classes.")
    return next((measure for measure in shared if measure.metric.uncertainty.form == "pairs"), shared[0])


def _choose(models: list[Cases], measure: Measure, n_halves: int, seed: int) -> tuple[Array, float, Array]:
    """In one group: each model's score, the winner's corrected one, and the adjusted P of each against the winner."""
    tallies, units = [Tallies(model) for model in models], Units(models[0], models[1:])
    if not (has_cases := units.n > 0).any():
        return np.full(len(models), np.nan), np.nan, np.full(len(models), np.nan)
    scores = np.array([score_blocks(each, [measure])[0, has_cases].mean() for each in tallies])
    if not np.isfinite(merit := measure.merit(scores)).any():
        return scores, np.nan, np.full(scores.size, np.nan)
    best, halves = int(np.nanargmax(merit)), measure.merit(scores_of_halves(tallies, units, measure, n_halves, seed))
    # No split tells anything in which the winner has no score.
    halves = halves[:, np.isfinite(halves[best]).all(axis=1)]
    if 4 * halves.shape[1] < n_halves / 2:
        return scores, np.nan, np.full(scores.size, np.nan)
    corrected = merit[best] - _luck(halves, best)
    direction = {"higher": 1, "lower": -1, "zero": -np.copysign(1, scores[best])}[str(measure.metric.better)]
    p = _adjusted_p(merit, (halves[..., 0] - halves[..., 1]) / 2, tallies, units, measure, seed)
    return scores, float(np.clip(direction * corrected, *measure.metric.limits)), p


def _luck(halves: Array, best: int) -> float:
    """By how much the overall winner beats, on one half, whichever model wins the other half."""
    chosen = np.nanargmax(halves, axis=0)
    gaps = halves[best, :, ::-1] - np.take_along_axis(halves[..., ::-1], chosen[None], axis=0)[0]
    return max(float(gaps[np.isfinite(gaps)].mean()), 0)


def _adjusted_p(merit: Array, noise: Array, tallies: list[Tallies], units: Units, measure: Measure, seed: int) -> Array:
    """Each model's test against the winner, referred to the largest z score among all pairs of equal models.

    `noise` is by model and split, and varies as the scores would from sample to sample.
    """
    best, has_cases = int(np.nanargmax(merit)), units.n > 0
    # What is common to all the models is taken out first, so that close ones keep their digits.
    noise = np.nan_to_num(noise - noise[best], posinf=0, neginf=0)
    products = noise @ noise.T / noise.shape[1]
    errors = np.sqrt((products.diagonal()[:, None] + products.diagonal() - 2 * products).clip(0))
    errors[is_noise(errors, merit[best]) | (errors < 1e-6 * errors[best])] = 0
    # Normal draws that vary together as the splits do. With few units, the splits themselves have too thin tails.
    draws = np.random.default_rng(seed).normal(size=(_N_DRAWS, noise.shape[1])) @ noise.T / np.sqrt(noise.shape[1])
    largest = np.zeros(_N_DRAWS)
    _largest_z(draws, np.where(errors > 0, 1 / errors, 0), largest)

    drifts = [cutoff_drift(each.cases, units, [measure]) for each in tallies]
    drift, least = np.zeros((2, merit.size))
    for model, each in enumerate(tallies):
        drift[model] = np.mean(
            drift_between(each.cases, tallies[best].cases, drifts[model], drifts[best])[0][has_cases]
        )
        least[model] = smallest_p(measure, each, tallies[best], units)[has_cases].mean()
    inflation = np.maximum(units.inflations, units.inflations[best])[:, has_cases].mean(axis=1)
    error = np.hypot(errors[best] * np.sqrt(inflation), drift)
    gap, df = merit[best] - merit, degrees_of_freedom(measure, tallies[best], units)[has_cases].mean()
    p = t_test(np.where(is_noise(gap, merit[best]), 0, gap), error, np.full(merit.size, df), 0.95)[2]
    p = np.fmax(np.where(np.isnan(p) & (df < 1), 1, p), least)
    beyond = 1 - np.searchsorted(np.sort(largest), -ndtri(p / 2)) / largest.size
    return np.maximum(p, beyond)


@kernel
def _largest_z(noise: Array, precision: Array, out: Array) -> None:
    for a in range(noise.shape[1]):
        for draw in range(noise.shape[0]):
            own, largest = noise[draw], out[draw]
            for b in range(a):
                largest = max(largest, abs(own[a] - own[b]) * precision[a, b])
            out[draw] = largest
