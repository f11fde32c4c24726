"""Every function on a job the size of ImageNet's validation set: 50,000 cases of 1,000 classes.

Each call runs in a process of its own, whose peak memory includes the data: 0.2 GB for each model.

    python benchmarks/many_classes.py [--models 2] [--pictures FOLDER] [NAME ...]
"""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import polars as pl
from scipy.special import softmax

import tidyeval_cd as te

N_FEATURES = 8
FEATURES = [f"x{number}" for number in range(N_FEATURES)]
SCORED = [
    *("evaluate", "confidence_intervals", "baseline", "most_challenging", "at_prevalence", "best_cutoff"),
    *("roc_curve", "pr_curve", "calibration_curve", "threshold_metrics", "decision_curve"),
    *("plot_confusion_matrix", "plot_roc", "plot_pr", "plot_calibration", "plot_thresholds", "plot_decision_curve"),
    *("plot_metrics", "plot_metric_density", "plot_challenging"),
]
OPTIONS = {
    **{name: {} for name in SCORED},
    **{name: {"difficulty_col": "d"} for name in ("difficulty_curve", "plot_difficulty_curve", "plot_difficulty")},
    **{name: {"group_col": "site"} for name in ("compare_groups", "pool_groups", "plot_forest")},
    "find_slices": {"feature_cols": FEATURES},
    "report": {},
}
OF_SEVERAL_MODELS = {"compare_models": {}, "best_model": {}}
OF_THE_DATA = {
    "unnest": lambda data: te.unnest(te.evaluate(data, "y", "first"), "Predictions"),
    "format_table": lambda data: te.format_table(te.evaluate(data, "y", "first")),
    "roc_curve of a result": lambda data: te.roc_curve(te.evaluate(data, "y", "first")),
    "item_difficulty": lambda data: te.item_difficulty(data, "y", model_cols=dict.fromkeys("abc", "first")),
    "confusion_matrix": lambda data: te.confusion_matrix(data["y"], data["first"].arr.arg_max()),
    "fold": lambda data: te.fold(data, cat_col="y"),
    "partition": lambda data: te.partition(data, cat_col="y"),
    "case_difficulty": lambda data: te.case_difficulty(data, "y", FEATURES, type="multinomial", progress=False),
    "cross_validate": lambda data: te.cross_validate(data, "y", naive_bayes(), FEATURES, progress=False),
    "validate": lambda data: te.validate(data[::2], data[1::2], "y", naive_bayes(), FEATURES, progress=False),
    "learning_curve": lambda data: te.learning_curve(
        data, "y", naive_bayes(), FEATURES, train_sizes=(0.25, 0.5), progress=False
    ),
}


def naive_bayes():
    return te.reference_models(["nb"])


def simulate(n_models, n_rows=50_000, n_classes=1000):
    """About three in four cases are right. Classes differ in difficulty, and are mistaken for their neighbours."""
    random = np.random.default_rng(0)
    y, rows = random.permutation(n_rows) % n_classes, np.arange(n_rows)
    ease = random.normal(size=n_rows) + 0.7 * random.normal(size=n_classes)[y]
    features = 2 * random.normal(size=(n_classes, N_FEATURES))[y] + random.normal(size=(n_rows, N_FEATURES))
    likeness = 4 * random.random(n_classes) ** 3
    columns = {"y": y, "d": 1 / (1 + np.exp(1 + ease)), "site": random.integers(5, size=n_rows)}
    for name, skill in [("first", 4.7), ("second", 4.3)][:n_models]:
        logits = random.standard_normal((n_rows, n_classes), np.float32)
        logits[rows, y] += skill + ease
        logits[rows, y ^ 1] += likeness[y]
        for start in range(0, n_rows, 1000):
            logits[start : start + 1000] = softmax(3 * logits[start : start + 1000], axis=1)
        columns[name] = logits
    return pl.DataFrame(columns | dict(zip(FEATURES, features.T, strict=True)))


def call(name, data, folder):
    if name in OF_THE_DATA:
        return OF_THE_DATA[name](data)
    models = {"model_cols": ["first", "second"]} if "second" in data else {"prediction_cols": "first"}
    path = {"path": folder / "report.html"} if name == "report" else {}
    found = getattr(te, name)(data, "y", **models, **(OPTIONS | OF_SEVERAL_MODELS)[name], **path)
    return found.save(folder / f"{name}.png", verbose=False) if name.startswith("plot") else found


def measure(name, n_models, folder):
    warnings.simplefilter("ignore")
    data = simulate(n_models)
    getattr(te, name.split()[0])
    start = time.process_time()
    found = call(name, data, folder)
    seconds, peak = time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    rows = f"{len(found):,}" if isinstance(found, pl.DataFrame) else ""
    print(f"| `{name}` | {seconds:.1f} s | {peak:.1f} GB | {rows} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="the functions to run; by default all")
    parser.add_argument("--models", type=int, choices=[1, 2], default=1)
    parser.add_argument("--pictures", type=Path, help="a folder in which to keep the plots and the report")
    parser.add_argument("--here", action="store_true", help=argparse.SUPPRESS)
    given = parser.parse_args()
    if given.here:
        measure(given.names[0], given.models, given.pictures)
        return
    print("| Function | Processor time | Peak memory | Rows |\n|---|---:|---:|---:|", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        options = ["--here", f"--models={given.models}", f"--pictures={given.pictures or folder}"]
        for name in given.names or [*OPTIONS, *(OF_THE_DATA if given.models == 1 else OF_SEVERAL_MODELS)]:
            run = subprocess.run([sys.executable, __file__, name, *options], stderr=subprocess.PIPE, text=True)
            if run.returncode:
                print(f"| `{name}` | {run.stderr.strip().splitlines()[-1:]} | | |", flush=True)


if __name__ == "__main__":
    main()
