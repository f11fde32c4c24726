"""The time from a million rows of raw data to a PNG file: python benchmarks/plots.py"""

import io

import numpy as np
import polars as pl
from harness import best_times

import tidyeval_cd as te

N_ROWS = 1_000_000
SCORED = ["roc", "pr", "calibration", "decision_curve", "thresholds", "confusion_matrix", "metrics", "challenging"]
WORK = [
    *((f"plot_{name}", "", ("y", "p"), {}) for name in SCORED),
    ("plot_metric_density", ", with 100 random runs", ("y", "p"), {}),
    ("plot_residuals", "", ("u", "v"), {}),
    ("plot_difficulty", ", distribution", ("y", "p"), {}),
    ("plot_difficulty", ", FAMD", ("y", "p"), {"feature_cols": ["u", "v", "kind"]}),
    ("plot_difficulty", ", t-SNE", ("y", "p"), {"feature_cols": ["u", "v", "w"]}),
]


def simulate():
    rng = np.random.default_rng(0)
    y, (u, v, w, noise) = rng.random(N_ROWS) < 0.2, rng.normal(size=(4, N_ROWS))
    others = {"difficulty": rng.beta(1, 3, N_ROWS), "kind": rng.choice([*"abc"], N_ROWS)}
    return pl.DataFrame({"y": y, "p": 1 / (1 + np.exp(1.5 - 2 * y - noise)), "u": u + v, "v": v, "w": w, **others})


def seconds(data, name, columns, options):
    def render():
        getattr(te, name)(data, *columns, **options).save(io.BytesIO(), format="png", verbose=False)

    return best_times({"ours": render}, rounds=1)["ours"]


if __name__ == "__main__":
    data = simulate()
    print("| Plot | Time |\n|---|---:|")
    for name, detail, columns, options in WORK:
        print(f"| `{name}`{detail} | {seconds(data, name, columns, options):.1f} s |", flush=True)
