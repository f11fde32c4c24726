"""What a model loses when its own folds part a participant's rows, on simulated studies.

    python benchmarks/inner_folds.py [RUNS]

It prints a table of docs/simulations.md. Guessing has a Log Loss of 0.69.
"""

import sys
import warnings

import numpy as np
import pandas as pd
import recipes
from imblearn.over_sampling import SMOTE, RandomOverSampler
from imblearn.pipeline import make_pipeline
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import GradientBoostingClassifier, HistGradientBoostingClassifier, StackingClassifier
from sklearn.linear_model import LogisticRegressionCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC

import tidyeval_cd as te

TUNED = LogisticRegressionCV(scoring="neg_log_loss", max_iter=1000)
CALIBRATED = CalibratedClassifierCV(KNeighborsClassifier())
MODELS = {
    "`LogisticRegressionCV`": TUNED,
    "Calibrated kNN": CALIBRATED,
    "The same after random oversampling": make_pipeline(RandomOverSampler(), CALIBRATED),
    "The same after SMOTE": make_pipeline(SMOTE(), CALIBRATED),
    "A stack of kNN": StackingClassifier([("knn", KNeighborsClassifier())]),
    "A stack of `LogisticRegressionCV`": StackingClassifier([("tuned", TUNED)], cv=3),
    "Histogram boosting that stops early": HistGradientBoostingClassifier(early_stopping=True),
    "Gradient boosting that stops early": GradientBoostingClassifier(n_iter_no_change=5),
    "A network that stops early": MLPClassifier(early_stopping=True, learning_rate_init=0.01),
    "`SVC(probability=True)`": SVC(probability=True),
}


def visits(random, n=60, rows=5):
    """Sorted by visit, with features that are mostly the participant's."""
    people = recipes.independent(random, n, 24, signal=1.5, n_features=20).reset_index(names="unit")
    data = pd.concat([people] * rows, ignore_index=True)
    data[recipes.features_of(data)] += 0.3 * random.normal(size=(len(data), 20))
    return data.assign(fold=data["unit"] % 5)


def log_loss(data, cluster_col):
    options = {"folds": "fold", "metrics": "Log Loss", "nested": False, "train_metrics": False, "progress": False}
    result = te.cross_validate(data, "y", MODELS, recipes.features_of(data), cluster_col=cluster_col, **options)
    return result.set_index("Model").loc[list(MODELS), "Log Loss"].to_numpy()


if __name__ == "__main__":
    warnings.simplefilter("ignore", FutureWarning)
    random = np.random.default_rng(0)
    studies = [visits(random) for _ in range(int(sys.argv[1]) if sys.argv[1:] else 10)]
    by_row, whole = (np.mean([log_loss(data, each) for data in studies], axis=0) for each in (None, "unit"))
    print("| Log Loss | Inner splits by row | By participant |\n|---|---:|---:|")
    for name, *values in zip(MODELS, by_row, whole, strict=True):
        print(f"| {name} | {values[0]:.2f} | {values[1]:.2f} |")
