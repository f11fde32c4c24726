"""Scoring frames that do not fit in memory: polars LazyFrames, DuckDB relations, Dask and Spark frames.

An engine cuts its frame into batches and runs the package's ordinary code on each, wherever the rows are. What comes
back is small: statistics, and weighted rows that stand for many cases.

- Running a function over batches, and regrouping what it gives: engine, local, on_dask, on_spark, failures.
- What else each pass sums up: riders, checksum.
- From rows to cases, settled and checked as in memory: batch, survey, reading, faults, study.
- Weighted rows, and sorting them one range of scores at a time: rows, sampling, ranges.
- The tallies of the whole frame: tallies, with rankings, quantiles, ranks, clusters and units.
"""
