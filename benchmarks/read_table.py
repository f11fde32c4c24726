"""Processor time of read_table beside the plain CSV readers, on a clean file."""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import polars as pl
from harness import cpu_seconds

import tidyeval_cd as te

ROWS = 2_000_000
READERS = {
    "read_table": lambda path: te.read_table(path, library="polars"),
    "polars.read_csv": pl.read_csv,
    "pandas.read_csv": pd.read_csv,
}


if __name__ == "__main__":
    random = np.random.default_rng(0)
    columns = {
        "id": random.integers(0, 100_000, ROWS),
        "model": pl.Series(["logistic", "forest", "boost"]).gather(random.integers(0, 3, ROWS)),
        "y": random.integers(0, 2, ROWS),
        "p": random.random(ROWS),
        "d": random.random(ROWS).round(4),
    }
    with TemporaryDirectory() as folder:
        pl.DataFrame(columns).write_csv(path := Path(folder, "cases.csv"))
        times = {name: min(cpu_seconds(partial(reader, path)) for _ in range(3)) for name, reader in READERS.items()}
    for name, taken in times.items():
        print(f"{name:16} {taken:.2f} s  {taken / times['read_table']:.2f}x")
