"""The time and size of a report, on the example data, many groups and many rows."""

import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

import tidyeval_cd as te


def simulated(n_rows, n_sites):
    generator = np.random.default_rng(0)
    ill = generator.random(n_rows) < 0.2
    scores = {name: np.clip(generator.normal(0.35 + 0.3 * ill, 0.15), 0, 1) for name in ("first", "second")}
    return pl.DataFrame({"ill": ill, "site": np.arange(n_rows) % n_sites, **scores})


def main():
    example = {"prediction_cols": "probability", "by": "model", "id_col": "participant", "difficulty_col": "difficulty"}
    wide = {"model_cols": ["first", "second"]}
    calls = {
        "The example, with difficulty": (te.datasets.participant_predictions(), "diagnosis", example),
        "2 models at 300 sites of 100 cases": (simulated(30_000, 300), "ill", {**wide, "by": "site"}),
        "2 models on a million cases": (simulated(1_000_000, 1), "ill", wide),
    }
    report = te.report
    print("| Data | Time | File |\n|---|---:|---:|")
    with tempfile.TemporaryDirectory() as folder:
        for name, (data, target, options) in calls.items():
            start = time.process_time()
            path = report(data, target, **options, path=Path(folder) / "report.html")
            print(f"| {name} | {time.process_time() - start:.1f} s | {path.stat().st_size / 1000:.0f} kB |", flush=True)


if __name__ == "__main__":
    main()
