"""Whether `best_cutoff` reports what new cases will give, and whether its interval holds the best cutoff.

    python benchmarks/cutoffs.py [--scale 1] [SECTION ...]

Each section prints a table of docs/simulations.md. `--scale` multiplies the number of runs.
"""

import argparse
import warnings
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
import recipes
from harness import header
from scipy.special import expit, logit, ndtr, ndtri
from sklearn.linear_model import LogisticRegression

import tidyeval_cd as te

# Each aim's arguments, and the metric that is shown for it.
AIMS = {
    "Youden J": ({}, "Youden J"),
    "F1": ({"metric": "F1"}, "F1"),
    "A miss costs 5": ({"costs": {"FN": 5, "FP": 1}}, "Cost"),
    "Sensitivity 0.9": ({"at_least": {"Sensitivity": 0.9}}, "Sensitivity"),
    "Sensitivity 0.95": ({"at_least": {"Sensitivity": 0.95}}, "Sensitivity"),
    "Specificity 0.95": ({"at_least": {"Specificity": 0.95}}, "Specificity"),
    "PPV 0.5": ({"at_least": {"Pos Pred Value": 0.5}}, "Pos Pred Value"),
    "PPV 0.7": ({"at_least": {"Pos Pred Value": 0.7}}, "Pos Pred Value"),
    "NPV 0.9": ({"at_least": {"Neg Pred Value": 0.9}}, "Neg Pred Value"),
    "NPV 0.95": ({"at_least": {"Neg Pred Value": 0.95}}, "Neg Pred Value"),
}
# How much higher the positives score, for an AUC of 0.8.
SHIFT = ndtri(0.8) * 2**0.5


class Design(NamedTuple):
    """`best_cutoff` on every run; the metrics of new cases at given log odds; and the cutoffs that may be the best."""

    choose: Callable
    truth: Callable
    grid: np.ndarray = np.linspace(-6, 8, 2801)


def population(score, share, shift, spread=1.0):
    """Each metric at some cutoffs on the normal scale, where `share` of the cases are positive."""
    hits, alarms = ndtr((shift - score) / spread), ndtr(-score)
    tp, fn, fp, tn = (
        share * hits,
        share * ndtr((score - shift) / spread),
        (1 - share) * alarms,
        (1 - share) * ndtr(score),
    )
    with np.errstate(invalid="ignore"):
        return {
            "Youden J": hits - alarms,
            "F1": 2 * tp / (2 * tp + fp + fn),
            "Cost": 5 * fn + fp,
            "Sensitivity": hits,
            "Specificity": 1 - alarms,
            "Pos Pred Value": tp / (tp + fp),
            "Neg Pred Value": tn / (tn + fn),
        }


def binormal(random, runs, positives, negatives, auc, spread=1.0):
    share, shift = positives / (positives + negatives), ndtri(auc) * np.hypot(1, spread)
    data = recipes.binormal(random, positives, negatives, auc, runs, spread)
    return Design(
        partial(te.best_cutoff, data, "y", "p", by="run"), partial(population, share=share, shift=shift, spread=spread)
    )


def tied(random, runs):
    data = recipes.binormal(random, 30, 70, 0.8, runs)
    data["p"] = expit(np.floor(2 * logit(data["p"])) / 2)
    choose = partial(te.best_cutoff, data, "y", "p", by="run")
    return Design(choose, partial(population, share=0.3, shift=SHIFT), np.arange(-6, 8, 0.5))


def weighted(random, runs):
    data = recipes.binormal(random, 50, 50, 0.8, runs)
    data["w"] = random.lognormal(0, 0.5, len(data)) * np.where(data["y"], 1, 3)
    choose = partial(te.best_cutoff, data, "y", "p", by="run", weight_col="w", weight_type="sampling")
    return Design(choose, partial(population, share=0.25, shift=SHIFT))


def clustered(random, runs, n, rows, is_outcome_shared):
    """Half of the scores' variance belongs to the cluster."""
    unit = np.arange(runs * n).repeat(rows)
    y = unit % n < 0.3 * n if is_outcome_shared else random.random(unit.size) < 0.3
    noise = 0.5**0.5 * (random.normal(size=runs * n)[unit] + random.normal(size=unit.size))
    data = pd.DataFrame({"run": unit // n, "unit": unit, "y": y * 1, "p": expit(SHIFT * y + noise)})
    choose = partial(te.best_cutoff, data, "y", "p", by="run", cluster_col="unit")
    return Design(choose, partial(population, share=0.3, shift=SHIFT))


def cross_validated(random, runs):
    """New cases are scored by the logistic regression that is fitted on all the rows."""
    studies = [recipes.independent(random, 100, 30, SHIFT) for _ in range(runs)]
    options = {"train_metrics": False, "progress": False}
    results = [te.cross_validate(data, "y", LogisticRegression(), **options) for data in studies]
    fits = [LogisticRegression().fit(data[recipes.features_of(data)], data["y"]) for data in studies]
    slopes, intercept = np.vstack([fit.coef_ for fit in fits]), np.hstack([fit.intercept_ for fit in fits])
    scale = np.linalg.norm(slopes, axis=1)
    return Design(
        lambda **aim: pd.concat([te.best_cutoff(result, **aim) for result in results], ignore_index=True),
        lambda score: population((score - intercept) / scale, 0.3, SHIFT * slopes[:, 0] / scale),
    )


def trial(design, aim):
    """The errors of the aim's metric, reported and in sample; and whether each interval holds the best cutoff."""
    arguments, metric = AIMS[aim]
    chosen, naive = (design.choose(metrics=[], in_sample=each, **arguments) for each in (False, True))
    new = design.truth(logit(chosen["Cutoff"].to_numpy()))[metric]
    goal, on_grid = chosen.columns[chosen.columns.get_loc("Cutoff") + 1], design.truth(design.grid[:, None])
    is_allowed = on_grid[metric] >= arguments.get("at_least", {}).get(metric, -np.inf)
    merit = np.where(is_allowed, on_grid[goal] * (-1 if goal == "Cost" else 1), -np.inf)
    best, (lower, upper) = (
        design.grid[merit.argmax(axis=0)],
        (logit(chosen[f"Cutoff {end}"].to_numpy()) for end in ("Lower", "Upper")),
    )
    # On noise, a cutoff is the best only under a bound on sensitivity or specificity.
    has_best = is_allowed.any() and (on_grid["Youden J"].max() > 0.01 or metric in ("Sensitivity", "Specificity"))
    is_covered = ((lower <= best + 1e-9) & (best - 1e-9 <= upper))[~np.isnan(lower) & has_best]
    return chosen[metric] - new, naive[metric] - new, is_covered


def cell(reported, naive, is_covered):
    coverage = f" / {100 * is_covered.mean():.1f}" if is_covered.size else ""
    return f"{reported.mean():.3f} / {naive.mean():.2f}{coverage}"


def table(designs, runs):
    header("Bias reported / in sample / coverage, %", *designs)
    made = [make(np.random.default_rng(0), runs) for make in designs.values()]
    for aim in AIMS:
        cells = [cell(*trial(design, aim)) for design in made]
        print("| " + " | ".join([aim, *cells]) + " |", flush=True)


def sizes(runs):
    """By positives, negatives and AUC."""
    settings = [(20, 80, 0.75), (20, 80, 0.5), (8, 40, 0.85), (50, 50, 0.85), (150, 350, 0.8)]
    table({f"{m}, {n}, {auc}": partial(binormal, positives=m, negatives=n, auc=auc) for m, n, auc in settings}, runs)


def designs(runs):
    """About 30% positives and an AUC of 0.8."""
    made = {
        "Positives more spread": partial(binormal, positives=30, negatives=70, auc=0.8, spread=1.5),
        "Ties": tied,
        "Sampling weights": weighted,
        "40 participants of 5 rows": partial(clustered, n=40, rows=5, is_outcome_shared=True),
        "4 sites of 80 rows": partial(clustered, n=4, rows=80, is_outcome_shared=False),
        "10 sites of 20 rows": partial(clustered, n=10, rows=20, is_outcome_shared=False),
        "Cross-validated": cross_validated,
    }
    table(made, runs)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sections", nargs="*", help="sizes, designs")
    parser.add_argument("--scale", type=float, default=1)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", te.UndefinedMetricWarning)
    warnings.filterwarnings("ignore", "The AUC is below")
    for section in (sizes, designs):
        if section.__name__ in (arguments.sections or [section.__name__]):
            section(round(1000 * arguments.scale))
