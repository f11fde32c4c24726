"""`cross_validate`, with all its scoring, against scikit-learn on the same folds.

python benchmarks/cross_validation.py
"""

import pandas as pd
import polars as pl
from harness import best_times
from sklearn import model_selection
from sklearn.datasets import make_classification
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import tidyeval_cd as te

FOLDS = model_selection.StratifiedKFold(5, shuffle=True, random_state=0)
LOGISTIC = make_pipeline(StandardScaler(), LogisticRegression())
FOREST = RandomForestClassifier(20, random_state=0)
BOOSTING = HistGradientBoostingClassifier(max_iter=20, random_state=0)
# Those of our default metrics that scikit-learn has.
SCORING = [
    "accuracy", "balanced_accuracy", "f1", "recall", "precision", "roc_auc", "matthews_corrcoef",
    "average_precision", "neg_brier_score",
]  # fmt: skip


def report(name, model, n_rows, library, *, scores_folds=False):
    features, y = make_classification(n_rows, 20, n_informative=8, random_state=0)
    data = library.DataFrame({f"x{i}": column for i, column in enumerate(features.T)} | {"y": y})
    X = data[list(data.columns[:-1])]

    def ours():
        result = te.cross_validate(data, "y", {name: model}, train_metrics=scores_folds, progress=False)
        return te.unnest(result, "Results") if scores_folds else result

    def theirs():
        if scores_folds:
            return model_selection.cross_validate(model, X, y, cv=FOLDS, scoring=SCORING, return_train_score=True)
        return model_selection.cross_val_predict(model, X, y, cv=FOLDS, method="predict_proba")

    times = best_times({"ours": ours, "theirs": theirs}, rounds=30, budget=8)
    peer = "`cross_validate`" if scores_folds else "`cross_val_predict`"
    work = f"{name}, {n_rows:,} rows, {library.__name__}"
    ratio = times["ours"] / times["theirs"]
    print(f"| {work} | {times['ours']:.3f} s | {peer}, {times['theirs']:.3f} s | {ratio:.2f} |", flush=True)


if __name__ == "__main__":
    print("| Work | Ours | scikit-learn | Ours / theirs |\n|---|---:|---|---:|")
    for library in (pd, pl):
        for n_rows in (500, 10_000, 200_000):
            report("Logistic regression", LOGISTIC, n_rows, library)
    report("Random forest", FOREST, 2_000, pd)
    report("Gradient boosting", BOOSTING, 20_000, pd)
    for n_rows in (500, 200_000):
        report("Logistic regression", LOGISTIC, n_rows, pd, scores_folds=True)
