"""Compare `case_difficulty` with the values that Kwon et al. published, and time it.

    TIDYEVAL_PAPER_DATA=FOLDER python benchmarks/difficulty_agreement.py --data a telco --methods cdmc

Exits with 1 if a target is missed.
"""

import argparse
import ast
import os
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import torch  # noqa: F401  Loaded here, so that the first timing leaves it out.
from scipy.stats import spearmanr
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.preprocessing import scale

import tidyeval_cd as te

CDMC_DIFFERENCE = {"breast_cancer": 0.02, "a": 0.02, "b": 0.04, "c": 0.08, "d": 0.05, "telco": 0.04, "customer": 0.08}
CDPU_SPEARMAN = {"telco": 0.95, "breast_cancer": 0.75, "a": 0.65, "b": 0.65}
CDDM_JUDGED = ("telco", "c")
NOT_FEATURES = ["case", "label", "cdmc", "cddm", "cdpu"]


def judge_cdmc(name, data, ours):
    published = data["cdmc"]
    difference, constant = (ours - published).abs().mean(), (published - published.median()).abs().mean()
    limit = min(CDMC_DIFFERENCE[name], constant)
    yield f"difference {difference:.3f} (best constant {constant:.3f})", difference < limit
    auc = roc_auc_score(published >= 0.5, ours)
    yield f"AUC for hard cases {auc:.3f}", auc >= 0.97 or data["label"].nunique() > 2


def judge_cdpu(name, data, ours):
    known = data["cdpu"].notna()
    ours, published = ours[known], data["cdpu"][known]
    rank, difference = spearmanr(ours, published).statistic, (ours - published).abs().mean()
    yield f"Spearman {rank:.3f}", rank >= CDPU_SPEARMAN.get(name, -1)
    yield f"difference {difference:.3f}", difference <= 0.05 or name not in CDPU_SPEARMAN


def judge_cddm(name, data, ours):
    features = pd.get_dummies(data.drop(columns=NOT_FEATURES, errors="ignore"), dtype=float)
    features = scale(features.fillna(features.mean()))
    fresh = {"boosting": HistGradientBoostingClassifier(random_state=0), "logistic": LogisticRegression(max_iter=1000)}
    for label, model in fresh.items():
        folds = KFold(5, shuffle=True, random_state=1)
        wrong = cross_val_predict(model, features, data["label"], cv=folds) != data["label"]
        auc, published = roc_auc_score(wrong, ours), roc_auc_score(wrong, data["cddm"])
        yield (
            f"AUC for {label} errors {auc:.3f} (published {published:.3f})",
            auc >= published or name not in CDDM_JUDGED,
        )


JUDGES = {"cdmc": judge_cdmc, "cdpu": judge_cdpu, "cddm": judge_cddm}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", nargs="+", choices=CDMC_DIFFERENCE, default=list(CDMC_DIFFERENCE))
    parser.add_argument("--methods", nargs="+", choices=JUDGES, default=list(JUDGES))
    parser.add_argument("--options", type=ast.literal_eval, default={}, help="for case_difficulty, as a dict")
    arguments = parser.parse_args()
    if not os.environ.get("TIDYEVAL_PAPER_DATA"):
        parser.error("set TIDYEVAL_PAPER_DATA to the folder with the published values")
    folder = Path(os.environ["TIDYEVAL_PAPER_DATA"]) / "difficulty"

    verdicts = []
    for method in arguments.methods:
        for name in arguments.data:
            larger_draw = folder / f"{name}_{method}.csv"
            data = pd.read_csv(larger_draw if larger_draw.exists() else folder / f"{name}.csv")
            if method not in data:
                continue
            raw = data.drop(columns=NOT_FEATURES, errors="ignore").assign(label=data["label"])
            wall, cpu = time.perf_counter(), time.process_time()
            ours = te.case_difficulty(raw, "label", method=method, progress=False, **arguments.options)[method]
            wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
            findings = list(JUDGES[method](name, data, ours))
            verdicts += [met for _, met in findings]
            report = "; ".join(text + ("" if met else " MISSED") for text, met in findings)
            print(f"{method} {name:13} {wall:5.1f} s ({cpu:5.1f} s CPU)  {report}", flush=True)
    return 0 if np.all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
