"""Flip 5% of the labels of data that the paper does not use, and see how well each measure finds them.

python benchmarks/difficulty_flips.py --data wine digits
"""

import argparse
from functools import partial

import numpy as np
import pandas as pd
from scipy.stats import spearmanr
from sklearn import datasets
from sklearn.metrics import roc_auc_score

import tidyeval_cd as te

DATA = {
    "blobs": partial(datasets.make_blobs, 1000, n_features=10, centers=4, cluster_std=2, random_state=7),
    "moons": partial(datasets.make_moons, 1000, noise=0.1, random_state=7),
    "clusters": partial(datasets.make_classification, 1000, 20, n_informative=5, class_sep=3, flip_y=0, random_state=7),
    "iris": partial(datasets.load_iris, return_X_y=True),
    "wine": partial(datasets.load_wine, return_X_y=True),
    "wdbc": partial(datasets.load_breast_cancer, return_X_y=True),
    "digits": partial(datasets.load_digits, return_X_y=True),
}
METHODS = ["cdmc", "cdpu", "kdn", "instance_hardness"]


def report(name):
    features, labels = DATA[name]()
    flipped = np.random.default_rng(7).permutation(len(labels)) < len(labels) // 20
    data = pd.DataFrame(features).assign(label=np.where(flipped, (labels + 1) % (labels.max() + 1), labels))
    result = te.case_difficulty(data, "label", method=METHODS, progress=False)
    again = te.case_difficulty(data, "label", random_state=1, progress=False)
    cells = [roc_auc_score(flipped, result[method]) for method in METHODS]
    cells.append(spearmanr(result["cdpu"], again["cdpu"]).statistic)
    print(f"| {name} |", " | ".join(f"{cell:.3f}" for cell in cells), "|", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", nargs="+", choices=DATA, default=list(DATA))
    names = parser.parse_args().data
    print("| Data |", " | ".join(METHODS), "| cdpu, two seeds |")
    for name in names:
        report(name)
