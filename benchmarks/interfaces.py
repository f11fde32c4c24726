"""The analyses beside `evaluate`, from pandas, polars and the command, on small and large data.

Times are of the processor, the best of a few calls after a first. Those of the command are of a whole process.

    OMP_NUM_THREADS=1 python benchmarks/interfaces.py [--only small] [--no-command] [WORDS OF A ROW ...]
"""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.special import expit

import tidyeval_cd as te

SMALL, LARGE, FITTED = 1000, 1_000_000, 100_000
FEATURES, MODELS = ["age", "dose", "sex", "arm"], [f"m{number}" for number in range(10)]
CALIBRATION = ["Calibration Slope", "Calibration Intercept", "O/E", "ICI", "E50", "E90"]
AGREEMENT = ["CCC", "ICC", "Pearson", "Spearman", "Lower LoA", "Upper LoA"]
LINEAR, LOGISTIC = "score ~ age + dose + arm", "y ~ age + dose + arm"
MIXED = LINEAR + " + (1 | person)"


class Work(NamedTuple):
    name: str
    call: Callable
    # The arguments of the command, if it has one for this, without the file.
    command: tuple[str, ...] = ()
    large: int = LARGE


def scored(name, function, target="y", predictions="m0", command="", large=LARGE, **options):
    """A function of targets and predictions. The command gets the same arguments."""
    given = {"target_col": target, **({"prediction_cols": predictions} if predictions else {}), **options}
    words = [
        word
        for key, value in given.items()
        if key not in ("nested", "progress")
        for word in ("--" + key.replace("_", "-"), *([value] if isinstance(value, str) else value))
    ]
    words += ["--output", "report.html"] * (command == "report")
    return Work(name, lambda data: getattr(te, function)(data, **given), (command, *words) if command else (), large)


def crossed(name, formula, cluster_col=None):
    def call(data):
        return te.cross_validate(data, [formula], cluster_col=cluster_col, progress=False)

    clusters = ["--cluster-col", cluster_col] if cluster_col else []
    return Work(name, call, ("cross-validate", "--formula", formula, *clusters), FITTED)


evaluated = partial(scored, function="evaluate", command="evaluate", nested=False)
of_models = partial(scored, predictions=None, model_cols=MODELS)
rated = partial(
    scored, function="case_difficulty", predictions=None, command="difficulty", large=FITTED, progress=False
)
WORK = [
    evaluated("Calibration metrics", metrics=CALIBRATION),
    evaluated("Ordinal metrics", target="grade", predictions="graded", type="ordinal"),
    evaluated("Agreement metrics", target="score", predictions="scored", metrics=AGREEMENT),
    scored("`calibration_curve`", "calibration_curve"),
    scored("`decision_curve`", "decision_curve"),
    rated("`case_difficulty`", feature_cols=FEATURES),
    rated("`case_difficulty`, kDN", feature_cols=FEATURES, method="kdn"),
    of_models("`item_difficulty`, 10 models", "item_difficulty", command="item-difficulty"),
    of_models("`item_difficulty`, shares", "item_difficulty", command="item-difficulty", method="share"),
    scored("`difficulty_curve`", "difficulty_curve", difficulty_col="d"),
    scored("`find_slices`", "find_slices", feature_cols=FEATURES),
    scored("`compare_groups`", "compare_groups", group_col="arm"),
    scored("`pool_groups`, 10 sites", "pool_groups", group_col="site"),
    of_models("`best_model`, 10 models", "best_model"),
    of_models("`best_model`, by RMSE", "best_model", target="d", type="gaussian"),
    crossed("`cross_validate`, linear formula", LINEAR),
    crossed("`cross_validate`, logistic formula", LOGISTIC),
    crossed("`cross_validate`, mixed formula", MIXED, "person"),
    Work("`validate`, logistic formula", lambda data: te.validate(data[::2], data[1::2], [LOGISTIC], progress=False)),
    Work("`fold`, by class and person", lambda data: te.fold(data, cat_col="y", id_col="person")),
    Work("`partition`, by class and number", lambda data: te.partition(data, cat_col="y", num_col="score")),
    Work(
        "`format_table` of `evaluate` by person",
        lambda data: te.format_table(te.evaluate(data, "y", "m0", by="person", nested=False)),
        large=FITTED,
    ),
    scored("`report`, 2 models", "report", predictions=None, command="report", model_cols=MODELS[:2]),
]


@cache
def simulate(n):
    random, person = np.random.default_rng(0), np.arange(n) // 10
    age, dose, arm = random.normal(50, 10, n), random.uniform(1, 9, n), random.choice([*"abc"], n)
    signal = (age - 50) / 10 + (dose - 5) / 4 + 0.5 * (arm == "b") + 0.5 * random.normal(size=n)[person] - 1
    score = signal + random.normal(size=n)
    columns = {"person": person, "site": person % 10, "age": age, "dose": dose, "arm": arm}
    columns |= {
        "sex": random.choice([*"FM"], n),
        "y": (random.random(n) < expit(signal)) * 1,
        "d": random.beta(1, 2, n),
    }
    columns |= {"score": score, "scored": signal}
    columns |= {name: np.digitize(each, [-2, -1, 0, 1]) for name, each in [("grade", score), ("graded", signal)]}
    columns |= {name: expit(signal + (0.5 + k / 20) * random.normal(size=n)) for k, name in enumerate(MODELS)}
    return pl.DataFrame(columns)


def best_time(call, clock=time.process_time):
    times = []
    while len(times) < 2 or (sum(times[1:]) < 0.5 and len(times) < 30):
        start = clock()
        call()
        times.append(clock() - start)
        if times[0] > 10:
            break
    return min(times)


def time_of_children():
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def time_command(work, n, folder):
    file = Path(folder) / f"{n}.csv"
    if not file.exists():
        simulate(n).write_csv(file)
    words = [sys.executable, "-m", "tidyeval_cd", work.command[0], file, *work.command[1:]]
    return best_time(partial(subprocess.run, words, cwd=folder, check=True, capture_output=True), time_of_children)


def cells(work, n, folder):
    times = [best_time(partial(work.call, data)) for data in (simulate(n).to_pandas(), simulate(n))]
    times += [time_command(work, n, folder)] if work.command and folder else []
    texts = [f"{each:.2f} s" if each >= 1 else f"{each * 1000:.3g} ms" for each in times]
    return [f"{n:,}", *texts, ""][:4]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("words", nargs="*", help="run only the rows whose name holds one of these")
    parser.add_argument("--only", choices=["small", "large"])
    parser.add_argument("--no-command", action="store_true")
    given = parser.parse_args()
    wanted = [given.only] if given.only else ["small", "large"]
    warnings.simplefilter("ignore")
    print("| Work" + " | Rows | pandas | polars | Command" * len(wanted) + " |\n|---" + "|---:" * 4 * len(wanted) + "|")
    with tempfile.TemporaryDirectory() as folder:
        for work in (each for each in WORK if any(word in each.name for word in given.words or [""])):
            sizes = [SMALL if size == "small" else work.large for size in wanted]
            row = [cell for n in sizes for cell in cells(work, n, None if given.no_command else folder)]
            print(f"| {work.name} | {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
