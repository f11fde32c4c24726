"""Judge the measures of difficulty against a known truth.

python benchmarks/difficulty_flips.py flips     # change 5% of the labels, and look for them in the hardest 5%
python benchmarks/difficulty_flips.py meaning   # compare with the true chance of an error, as the data grows
"""

import argparse

import numpy as np
import pandas as pd
from difficulty_data import CHECKED_ON, CHOSEN_ON, known_chances, with_flips

import tidyeval_cd as te

DATA = CHOSEN_ON | CHECKED_ON
METHODS = ["stacked_hardness", "instance_hardness", "kdn"]
SIZES = [(200, 2), (2000, 2), (10_000, 2), (2000, 10), (2000, 40)]


def rate(features, labels, methods, seed=0):
    data = pd.DataFrame(features).assign(label=labels)
    options = {"method": methods, "random_state": seed, "n_jobs": 1, "progress": False}
    return te.case_difficulty(data, "label", type="multinomial", **options)[methods]


def find_flips(name, methods, draws):
    """The share of changed labels among as many of the hardest cases. Ties are broken at random."""
    features, labels = DATA[name]()
    found = []
    for seed in range(100, 100 + draws):
        changed, flipped = with_flips(labels, seed)
        rated = rate(features, changed, methods, seed).sample(frac=1, random_state=seed)
        found.append([flipped[rated[method].nlargest(flipped.sum()).index].mean() for method in methods])
    return [name, f"{len(labels):,}", str(labels.max() + 1), *(f"{share:.2f}" for share in np.mean(found, axis=0))]


def compare_with_truth(rows, classes, methods):
    features, labels, truth = known_chances(rows, classes, seed=100)
    rated = rate(features, labels, methods)
    cells = [f"{rated[method].mean():.2f} ({(rated[method] - truth).abs().mean():.2f})" for method in methods]
    return [f"{rows:,}", str(classes), f"{truth.mean():.2f}", *cells]


def print_rows(header, rows):
    print(f"| {' | '.join(header)} |\n|---{'|---:' * (len(header) - 1)}|")
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("part", choices=["flips", "meaning"])
    parser.add_argument("--data", nargs="+", choices=DATA, default=list(DATA))
    parser.add_argument("--methods", nargs="+")
    parser.add_argument("--draws", type=int, default=3)
    given = parser.parse_args()
    if given.part == "flips":
        methods = given.methods or METHODS
        print_rows(
            ["Data", "Rows", "Classes", *methods], (find_flips(name, methods, given.draws) for name in given.data)
        )
    else:
        methods = given.methods or [*METHODS, "cdpu"]
        print_rows(["Rows", "Classes", "Truth", *methods], (compare_with_truth(*size, methods) for size in SIZES))
