"""Time `case_difficulty`: one CDmc network beside scikit-learn's, and the growth with the rows.

    python benchmarks/difficulty_speed.py network
    python benchmarks/difficulty_speed.py rows --rows 700 7000 70000 --methods cdmc cdpu

Times are CPU seconds on one thread.
"""

import argparse
import warnings
from functools import partial

import numpy as np
import pandas as pd
from harness import cpu_seconds
from sklearn.datasets import make_classification
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import scale
from threadpoolctl import threadpool_limits

import tidyeval_cd as te
from tidyeval_cd.names import DIFFICULTY_METHODS

estimate = partial(te.case_difficulty, target_col="label", n_jobs=1, progress=False)


def draw(rows):
    features, labels = make_classification(rows, 9, n_informative=5, random_state=0)
    return pd.DataFrame(scale(features)).add_prefix("x").assign(label=labels)


def time_network(rounds=3):
    """Both sides train the ladder's widths up to 7 on 490 of 700 rows, for all of 100 epochs in batches of 32."""
    data, widths = draw(700), [1, 2, 3, 4, 5, 7]
    features, labels = data.drop(columns="label").to_numpy()[:490], data["label"].to_numpy()[:490]
    # Our time is that of the whole call: it also validates every epoch and scores the held-out cases.
    ours = partial(estimate, data, method="cdmc", learning_rate=0.001, batch_size=32, epochs=100, patience=100)
    networks = len(widths) * 20 * 5

    def theirs():
        for width in widths:
            MLPClassifier((width,), alpha=0, batch_size=32, max_iter=100, n_iter_no_change=100).fit(features, labels)

    warnings.simplefilter("ignore", ConvergenceWarning)
    turns = [(cpu_seconds(ours) / networks, cpu_seconds(theirs) / len(widths)) for _ in range(rounds)]
    our_time, their_time = np.min(turns, axis=0)
    print(
        f"One network: {our_time * 1000:.2f} ms; MLPClassifier {their_time * 1000:.0f} ms; "
        f"ratio {their_time / our_time:.0f}"
    )


def time_rows(sizes, methods):
    for method in methods:
        estimate(draw(40), method=method)
        times = [cpu_seconds(partial(estimate, draw(rows), method=method)) for rows in sizes]
        cells = (f"{rows:,} rows {seconds:.2f} s" for rows, seconds in zip(sizes, times, strict=True))
        print(f"{method:18}", "; ".join(cells), flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("part", choices=["network", "rows"])
    parser.add_argument("--rows", nargs="+", type=int, default=[700, 7000, 70_000])
    parser.add_argument("--methods", nargs="+", choices=DIFFICULTY_METHODS, default=DIFFICULTY_METHODS)
    arguments = parser.parse_args()
    with threadpool_limits(1):
        time_network() if arguments.part == "network" else time_rows(arguments.rows, arguments.methods)
