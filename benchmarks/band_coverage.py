"""How often the 95% bands of curves hold the true curve, at single places along it.

python benchmarks/band_coverage.py [--runs 1000] [--method bootstrap] [--curves roc pr]
"""

import argparse
import warnings
from typing import NamedTuple

import numpy as np
import pandas as pd
from harness import header
from scipy.special import expit, logit, ndtr, ndtri

import tidyeval_cd as te

# Scores are normal in each class with a standard deviation of 1, and this far apart: an AUC of 0.80.
DISTANCE = 1.2
PLACES = {
    "roc": [0.01, 0.02, 0.05, 0.1, 0.3, 0.5, 0.7, 0.9],
    "pr": [0.05, 0.1, 0.3, 0.5, 0.7, 0.9, 0.95, 0.98],
    "decision": [0.02, 0.05, 0.1, 0.2, 0.4, 0.6, 0.8, 0.9],
    "calibration": [0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7],
}
TITLES = {
    "roc": "ROC, at 1 - Specificity",
    "pr": "Precision, at Recall",
    "decision": "Net Benefit, at Threshold",
    "calibration": "Smoothed, at Predicted",
}


class Setting(NamedTuple):
    n_units: int
    prevalence: float
    # The rows of each unit: one, lognormal numbers of up to 500, 2 to 10, or 200 in the first and 10 in the others.
    sizes: str = "one"
    is_outcome_shared: bool = False
    is_weighted: bool = False


SETTINGS = {
    "100 rows": Setting(100, 0.5),
    "300 rows": Setting(300, 0.3),
    "2,000 rows, 5% positive": Setting(2000, 0.05),
    "3,000 rows": Setting(3000, 0.3),
    "500 rows, sampling weights": Setting(500, 0.3, is_weighted=True),
    "30 very unequal clusters": Setting(30, 0.5, "lognormal"),
    "100 very unequal clusters": Setting(100, 0.3, "lognormal"),
    "One large cluster among 20": Setting(20, 0.5, "one large"),
    "80 participants, one outcome each": Setting(80, 0.4, "few", is_outcome_shared=True),
}


def simulate(random, setting, n_runs):
    """Calibrated probabilities. A cluster holds 30% of the scores' variance, and is easy or hard in both classes."""
    shape = n_runs, setting.n_units
    sizes = {
        "one": np.ones(shape),
        "lognormal": np.minimum(np.ceil(random.lognormal(2, 1.5, shape)), 500),
        "few": random.integers(2, 11, shape),
        "one large": np.broadcast_to(np.where(np.arange(setting.n_units) == 0, 200, 10), shape),
    }[setting.sizes].astype(int)
    unit = np.arange(sizes.size).repeat(sizes.ravel())
    y = (
        random.random(sizes.size)[unit] if setting.is_outcome_shared else random.random(unit.size)
    ) < setting.prevalence
    noise = (2 * y - 1) * 0.3**0.5 * random.normal(size=sizes.size)[unit] + 0.7**0.5 * random.normal(size=unit.size)
    p = expit(DISTANCE * (DISTANCE * (y - 0.5) + noise) + logit(setting.prevalence))
    weight = random.lognormal(0, 0.7, y.size)
    return pd.DataFrame({"run": unit // setting.n_units, "unit": unit, "y": y * 1, "p": p, "weight": weight})


def truth(curve, places, prevalence):
    if curve == "calibration":
        return places
    if curve == "roc":
        return ndtr(ndtri(places) + DISTANCE)
    if curve == "pr":
        return places / (places + ndtr(ndtri(places) - DISTANCE) * (1 - prevalence) / prevalence)
    score = (logit(places) - logit(prevalence)) / DISTANCE
    found, alarmed = ndtr(DISTANCE / 2 - score), ndtr(-DISTANCE / 2 - score)
    return prevalence * found - (1 - prevalence) * alarmed * places / (1 - places)


def bands(curve, data, method="auto", **options):
    """The curves of all runs, with their places as `x`."""
    if curve == "calibration":
        return te.calibration_curve(data, smooth=True, **options).assign(x=lambda table: table["Predicted"])
    options |= {"intervals": True, "method": method, "n_boot": 500}
    if curve == "roc":
        return te.roc_curve(data, **options).assign(x=lambda table: 1 - table["Specificity"])
    if curve == "pr":
        return te.pr_curve(data, **options).assign(x=lambda table: table["Recall"])
    return te.decision_curve(data, thresholds=PLACES[curve], **options).assign(x=lambda table: table["Threshold"])


def covers(table, places, true):
    """Whether the band, drawn as straight lines between the rows, holds the truth at each place that it reaches."""
    lower, upper = (np.interp(places, table["x"], table[end]) for end in ("Lower", "Upper"))
    is_reached = (table["x"].min() <= places) & (places <= table["x"].max())
    return np.where(is_reached, (lower <= true) & (true <= upper), np.nan)


def coverage(curve, setting, n_runs, **options):
    data, places = simulate(np.random.default_rng(setting.n_units), setting, n_runs), np.array(PLACES[curve])
    options |= {"cluster_col": "unit"} if setting.sizes != "one" else {}
    options |= {"weight_col": "weight"} if setting.is_weighted else {}
    found = bands(curve, data, target_col="y", prediction_cols="p", by="run", **options)
    true = truth(curve, places, setting.prevalence)
    return np.nanmean([covers(table, places, true) for _, table in found.groupby("run")], axis=0)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--runs", type=int, default=1000, help="runs for each setting")
    parser.add_argument("--method", choices=["auto", "bootstrap"], default="auto")
    parser.add_argument("--curves", nargs="+", choices=list(PLACES), default=list(PLACES))
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", te.UndefinedMetricWarning)
    for curve in arguments.curves:
        header(TITLES[curve], *PLACES[curve])
        for name, setting in SETTINGS.items():
            rates = coverage(curve, setting, arguments.runs, method=arguments.method)
            print(f"| {name} | {' | '.join(f'{100 * rate:.1f}' for rate in rates)} |", flush=True)


if __name__ == "__main__":
    main()
