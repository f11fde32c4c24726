"""Formulas in `cross_validate`, with all its default metrics, against a plain loop over statsmodels on the same folds.

The loop only fits, predicts and takes one error. Times are of the processor, so set OMP_NUM_THREADS=1.

python benchmarks/formulas.py
"""

import warnings

import numpy as np
import pandas as pd
import polars as pl
import statsmodels.formula.api as smf
from harness import cpu_seconds
from scipy.special import expit

import tidyeval_cd as te

PREDICTORS = ["visit", "age", "dose", "arm"]


def study(n_participants, n_visits):
    random, person = np.random.default_rng(0), np.arange(n_participants).repeat(n_visits)
    data = pd.DataFrame(
        {
            "participant": person,
            "rater": random.integers(8, size=person.size),
            "visit": np.tile(np.arange(n_visits), n_participants) * 6 / n_visits,
            "age": random.normal(50, 10, n_participants)[person],
            "arm": random.choice([*"abc"], n_participants)[person],
            "dose": random.uniform(1, 9, person.size),
        }
    )
    level, slope = random.normal(size=(2, n_participants))[:, person]
    signal = (0.3 + 0.25 * slope) * data["visit"] + 0.7 * (data["arm"] == "b") + level + data["rater"] / 5 - 1.5
    data["score"] = 20 + signal + random.normal(size=person.size)
    data["relapse"] = (random.random(person.size) < expit(signal)).astype(int)
    return te.fold(data, 5, id_col="participant")


def loop(data, formulas, fit):
    for formula in formulas:
        for _, test in data.groupby("fold"):
            predicted = fit(formula, data.drop(test.index)).predict(test)
            np.mean((test[formula.split()[0]] - predicted) ** 2)


def report(work, data, formulas, fit=None, effects="", rounds=3, library=pd):
    given = data if library is pd else pl.from_pandas(data)
    calls = [lambda: te.cross_validate(given, [each + effects for each in formulas], folds="fold", progress=False)]
    calls += [lambda: loop(data, formulas, fit)] * (fit is not None)
    ours, *theirs = np.min([[cpu_seconds(call) for call in calls] for _ in range(rounds)], axis=0)
    peer = f"{theirs[0]:.2f} s | {theirs[0] / ours:.1f}x" if theirs else "|"
    print(f"| {work}, {len(data):,} rows | {ours:.2f} s | {peer} |", flush=True)


def mixedlm(slopes=None):
    return lambda formula, train: smf.mixedlm(formula, train, groups="participant", re_formula=slopes).fit(reml=False)


def logit(formula, train):
    return smf.logit(formula, train).fit(disp=False)


def ols(formula, train):
    return smf.ols(formula, train).fit()


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    small, large = study(60, 6), study(5000, 20)
    linear, logistic = (te.combine_predictors(y, PREDICTORS, max_interaction_size=2) for y in ("score", "relapse"))
    print("| Work | Ours | statsmodels | Ratio |\n|---|---:|---:|---:|")
    report("112 linear formulas", small, linear, ols)
    report("112 logistic formulas", small, logistic, logit)
    report("The same in polars, which builds every nested table", small, logistic, logit, library=pl, rounds=2)
    report("14 formulas with `(1 \\| participant)`", small, linear[::8], mixedlm(), " + (1 | participant)")
    report("14 with `(visit \\| participant)`", small, linear[::8], mixedlm("~visit"), " + (visit | participant)", 2)
    report("One with `(1 \\| participant)`", small, linear[20:21], mixedlm(), " + (1 | participant)")
    report("One linear", large, linear[20:21], ols)
    report("One logistic", large, logistic[20:21], logit)
    alike = te.fold(large.drop(columns="fold"), 5, cat_col="relapse", id_col="participant")
    report("The same on stratified folds, which need no further fits", alike, logistic[20:21], logit)
    report("One with `(1 \\| participant)`", large, linear[20:21], mixedlm(), " + (1 | participant)", 1)
    for kind, formulas in (("linear", linear), ("logistic", logistic)):
        for effects in ("(1 | participant) + (1 | rater)", "(visit || participant)", "(visit | participant)"):
            shown = effects.replace("|", "\\|")
            report(f"One {kind} with `{shown}`", large, formulas[20:21], effects=f" + {effects}", rounds=1)
