"""Score a Parquet file that is never held in memory, and report the time and the peak memory.

python benchmarks/beyond_memory.py [--rows 200000000] [--engines polars duckdb sql dask spark]

"sql" is the peer: a hand-written DuckDB query for AUC alone, under the same limit on memory. Dask has two local
workers of 1.5 GB each, and Spark two cores and a heap of 1.5 GB. Their CPU time and memory are the caller's alone.

The last columns give the cost of a row over that in memory: the best of three calls on the file's first 20 million
rows, read beforehand and scored without nested tables.
"""

import argparse
import multiprocessing
import os
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import polars as pl

import tidyeval_cd as te

ENGINES = ["polars", "duckdb", "sql", "dask", "spark"]
N_GROUPS = 20
ROWS_AT_ONCE = 1_000_000
ROWS_IN_MEMORY = 20_000_000
AUC_QUERY = """
    WITH runs AS (SELECT model, p, sum(y) AS pos, count(*) - sum(y) AS neg FROM read_parquet(?) GROUP BY model, p),
    swept AS (SELECT *, sum(neg) OVER (PARTITION BY model ORDER BY p ROWS UNBOUNDED PRECEDING) AS below FROM runs)
    SELECT sum(pos * (below - neg / 2)) / sum(pos) / sum(neg) FROM swept GROUP BY model ORDER BY model
"""


def write_file(path, n_rows):
    """Scores that are nearly all distinct, with the groups mixed through the file."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    random = np.random.default_rng(0)
    models = pa.array([f"model {number:02}" for number in range(N_GROUPS)])
    schema = pa.schema({"model": pa.string(), "y": pa.int8(), "p": pa.float64()})
    with pq.ParquetWriter(path, schema, use_dictionary=["model"]) as writer:
        for start in range(0, n_rows, ROWS_AT_ONCE):
            size = min(ROWS_AT_ONCE, n_rows - start)
            p = random.random(size)
            y = (random.random(size) < p).astype(np.int8)
            writer.write_table(pa.table([models.take(random.integers(N_GROUPS, size=size)), y, p], schema=schema))


def first_auc(path):
    """The first group's AUC from scikit-learn, which fits in memory."""
    from sklearn.metrics import roc_auc_score

    rows = pl.scan_parquet(path).filter(model="model 00").collect(engine="streaming")
    return roc_auc_score(rows["y"], rows["p"])


def cost_in_memory(path):
    """The time and the CPU time of one row."""
    frame, costs = pl.scan_parquet(path).head(ROWS_IN_MEMORY).collect(), []
    for _ in range(4):
        start = np.array([time.perf_counter(), time.process_time()])
        te.evaluate(frame, "y", "p", by="model", nested=False)
        costs.append([time.perf_counter(), time.process_time()] - start)
    return np.min(costs[1:], axis=0) / len(frame)


def on_workers(engine, path, stack):
    if engine == "dask":
        import dask.dataframe as dd
        from dask.distributed import Client

        stack.enter_context(Client(n_workers=2, threads_per_worker=1, memory_limit="1.5GB", dashboard_address=None))
        # Dask cannot itself read partitions of its default size within that limit.
        return dd.read_parquet(path, blocksize="32MB")
    from pyspark.sql import SparkSession

    os.environ |= {"SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": sys.executable}
    settings = {"spark.driver.memory": "1500m", "spark.ui.enabled": "false", "spark.ui.showConsoleProgress": "false"}
    session = SparkSession.builder.master("local[2]").config(map=settings).getOrCreate()
    return stack.enter_context(session).read.parquet(path)


def measure(engine, path):
    with ExitStack() as stack:
        return measure_within(engine, path, stack)


def measure_within(engine, path, stack):
    if engine == "polars":
        frame = pl.scan_parquet(path)
    elif engine in ("dask", "spark"):
        frame = on_workers(engine, path, stack)
    else:
        import duckdb

        connection = duckdb.connect(config={"memory_limit": "1500MB", "temp_directory": f"{path}.duckdb"})
        connection.execute("SET enable_progress_bar = false")
        frame = connection.read_parquet(path)
    if engine in ("polars", "duckdb"):
        # Loads the compiled loops, as the first call in memory does.
        te.evaluate(pl.scan_parquet(path).head(2 * ROWS_AT_ONCE + 1), "y", "p", by="model")
    start, cpu_start = time.perf_counter(), time.process_time()
    if engine == "sql":
        auc = connection.execute(AUC_QUERY, [path]).fetchall()[0][0]
    else:
        auc = te.evaluate(frame, "y", "p", by="model")["AUC"][0]
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    return time.perf_counter() - start, time.process_time() - cpu_start, peak, auc


def in_new_process(function, *args):
    """So that each peak is that of one job alone."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *args).result()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=200_000_000)
    parser.add_argument("--engines", nargs="+", default=["polars", "duckdb"], choices=ENGINES)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        path = str(Path(folder) / "predictions.parquet")
        in_new_process(write_file, path, arguments.rows)
        expected = in_new_process(first_auc, path)
        print(f"{arguments.rows:,} rows in {N_GROUPS} groups, {Path(path).stat().st_size / 1e9:.1f} GB of Parquet\n")
        print("| Engine | Time | CPU time | Peak memory | AUC minus scikit-learn's | Time a row | CPU time a row |")
        print("|---|---:|---:|---:|---:|---:|---:|")
        for engine in arguments.engines:
            in_memory = in_new_process(cost_in_memory, path) * arguments.rows
            seconds, cpu, peak, auc = in_new_process(measure, engine, path)
            of_time, of_cpu = (f"{ratio:.1f}x" for ratio in [seconds, cpu] / in_memory)
            ratios = f"{of_time} | {'' if engine in ('dask', 'spark') else of_cpu}"
            print(
                f"| {engine} | {seconds:.1f} s | {cpu:.1f} s | {peak / 1e9:.2f} GB | {auc - expected:.0e} | {ratios} |"
            )


if __name__ == "__main__":
    main()
