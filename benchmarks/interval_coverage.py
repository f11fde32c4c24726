"""How often 95% intervals hold the true value, and how often tests reject, on simulated studies.

    python benchmarks/interval_coverage.py [--runs 2000] [--n-boot 500] [--save runs.parquet]

Exits with 1 if a coverage is outside 92 to 98%, or a test of equally good models rejects more than 7% of the time.
"""

import argparse
import warnings
from dataclasses import dataclass
from functools import cache
from itertools import product

import numpy as np
import polars as pl
from harness import header
from scipy.special import expit, logit
from sklearn import metrics as sk
from tqdm import tqdm

import tidyeval_cd as te
from tidyeval_cd.design.design import Design
from tidyeval_cd.inputs.purpose import Purpose
from tidyeval_cd.results.opening import open_study
from tidyeval_cd.tallies.tallies import Tallies

CLASSIFICATION = ["Accuracy", "Sensitivity", "AUC", "MCC", "Average Precision", "d_Accuracy"]
METRICS = [*CLASSIFICATION, "RMSE"]
ROWS = 1000
# Each model's distance between the classes' mean scores, and the scale of its regression errors.
MODELS = {"a": (1.5, 1.0), "equal": (1.5, 1.0), "better": (1.9, 0.85)}
RUNS_PER_CALL = 100


@dataclass(frozen=True)
class Setting:
    rows_each: int
    prevalence: float

    def __str__(self):
        return f"{'1,000 rows' if self.rows_each == 1 else '50 x 20 rows'}, {self.prevalence}"

    @property
    def options(self):
        return {"by": "run", "cluster_col": "participant" if self.rows_each > 1 else None}


SETTINGS = [Setting(rows_each, prevalence) for rows_each in (1, 20) for prevalence in (0.5, 0.2)]


def simulate(setting, n_runs, rng):
    """Studies in which the outcome and half of all noise belong to the participant. Models share 60% of the noise."""
    n = n_runs * ROWS

    def per_participant(values):
        return np.repeat(values, setting.rows_each)

    def noise():
        return (per_participant(rng.normal(size=n // setting.rows_each)) + rng.normal(size=n)) / np.sqrt(2)

    y = per_participant(rng.random(n // setting.rows_each) < setting.prevalence).astype(np.int8)
    shared, shared_error = np.sqrt(0.6) * noise(), np.sqrt(0.6) * noise()
    columns = {
        "run": np.arange(n) // ROWS,
        "participant": np.arange(n) % ROWS // setting.rows_each,
        "y": y,
        "value": 2 * y + noise(),
        "difficulty": expit(-1.5 * (0.75 + (2 * y - 1) * shared)),
    }
    for model, (distance, scale) in MODELS.items():
        score = distance * (y - 0.5) + shared + np.sqrt(0.4) * noise()
        columns[model] = expit(distance * score + logit(setting.prevalence))
        error = scale * (1 + 0.5 * y) * (shared_error + np.sqrt(0.4) * noise())
        columns[f"value_{model}"] = columns["value"] + error
    return pl.DataFrame(columns)


@cache
def truth(prevalence):
    """Model a's metrics on four million independent rows, without this package."""
    data = simulate(Setting(1, prevalence), 4000, np.random.default_rng(0))
    y, p, d = (data[name].to_numpy() for name in ("y", "a", "difficulty"))
    called = (p >= 0.5).astype(np.int8)
    is_right = called == y
    return {
        "Accuracy": is_right.mean(),
        "Sensitivity": is_right[y == 1].mean(),
        "AUC": sk.roc_auc_score(y, p),
        "MCC": np.corrcoef(y, called)[0, 1],
        "Average Precision": sk.average_precision_score(y, p),
        "d_Accuracy": d[is_right].sum() / (d[is_right].sum() + (1 - d[~is_right]).sum()),
        "RMSE": np.sqrt(1 + 1.25 * prevalence),
    }


def intervals(data, **options):
    classes = te.confidence_intervals(data, "y", "a", difficulty_col="difficulty", metrics=CLASSIFICATION, **options)
    return pl.concat([classes, te.confidence_intervals(data, "value", "value_a", metrics="RMSE", **options)])


def comparisons(data, **options):
    classes = {"model_cols": list(MODELS), "difficulty_col": "difficulty", "metrics": CLASSIFICATION}
    values = {"model_cols": {model: f"value_{model}" for model in MODELS}, "metrics": "RMSE"}
    return pl.concat(
        [
            te.compare_models(data, "y", reference="a", **classes, **options),
            te.compare_models(data, "value", reference="a", **values, **options),
        ]
    )


def percentile_intervals(data, setting, rng, n_boot=1000):
    """The usual alternative: the middle 95% of the metric over resamples of participants."""
    participant = data["participant"].to_numpy()[:ROWS]
    n_units = ROWS // setting.rows_each
    weights = rng.multinomial(n_units, np.full(n_units, 1 / n_units), n_boot).astype(float).take(participant, axis=1)
    found = []
    for (run,), study in data.group_by("run", maintain_order=True):
        for request in (
            Design.of("y", "a", None, {"difficulty_col": "difficulty", "metrics": CLASSIFICATION}),
            Design.of("value", "value_a", None, {"metrics": "RMSE"}),
        ):
            prepared = open_study(study, request, Purpose("evaluate"))
            resampled = Tallies(prepared.parts[0].cases).reweighted(weights)
            for measure in prepared.measures:
                found.append((run, measure.name, *np.nanquantile(measure.compute(resampled), [0.025, 0.975])))
    return pl.DataFrame(found, ["run", "Metric", "Lower", "Upper"], orient="row")


def outcomes(setting, n_runs, n_boot, seed):
    """For each run, question and metric: whether the interval covered, or the test rejected."""
    rng = np.random.default_rng([seed, SETTINGS.index(setting), 1])
    data = simulate(setting, n_runs, rng)
    options = setting.options | {"n_boot": n_boot, "random_state": seed}
    true = pl.col("Metric").replace_strict(truth(setting.prevalence))
    covers, rejects = true.is_between(pl.col("Lower"), pl.col("Upper")), pl.col("P") < 0.05
    tests = comparisons(data, **options)
    answers = {
        "Coverage": (intervals(data, **options), covers),
        "Size": (tests.filter(Model="equal"), rejects),
        "Power": (tests.filter(Model="better"), rejects),
    }
    if setting == SETTINGS[-1]:
        answers["Percentile bootstrap"] = percentile_intervals(data, setting, rng), covers
        answers["Rows taken as independent"] = intervals(data, by="run", n_boot=100, random_state=seed), covers
    # A missing interval does not cover, and a missing P does not reject.
    return pl.concat(
        table.select(
            "Metric", "Lower", "Upper", "run", seed=seed, setting=pl.lit(str(setting)), question=pl.lit(question),
            yes=answer.fill_null(False),
        )
        for question, (table, answer) in answers.items()
    )  # fmt: skip


def print_tables(rates):
    for (question,), rows in rates.group_by("question", maintain_order=True):
        header(f"{question}, %", *METRICS)
        for (setting,), cells in rows.group_by("setting", maintain_order=True):
            rate = dict(cells.select("Metric", "yes").rows())
            print(f"| {setting} | {' | '.join(f'{100 * rate[metric]:.1f}' for metric in METRICS)} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--runs", type=int, default=2000, help="runs for each setting")
    parser.add_argument("--n-boot", type=int, default=500, help="resamples in each run")
    parser.add_argument("--save", help="a Parquet file for the outcome of every run")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", te.UndefinedMetricWarning)
    calls = tqdm(list(product(SETTINGS, range(0, arguments.runs, RUNS_PER_CALL))), leave=False)
    runs = pl.concat(
        outcomes(setting, min(RUNS_PER_CALL, arguments.runs - start), arguments.n_boot, start)
        for setting, start in calls
    )
    if arguments.save:
        runs.write_parquet(arguments.save)
    rates = runs.group_by("question", "setting", "Metric", maintain_order=True).agg(pl.col("yes").mean())
    print_tables(rates)
    coverage, size = (rates.filter(question=question)["yes"] for question in ("Coverage", "Size"))
    return int(not coverage.is_between(0.92, 0.98).all() or size.max() > 0.07)


if __name__ == "__main__":
    raise SystemExit(main())
