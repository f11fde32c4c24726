"""Scoring frames that do not fit in memory: polars LazyFrames, DuckDB relations, Dask and Spark frames.

An engine cuts its frame into batches and runs the package's ordinary code on each, wherever the rows are. What comes
back is small: sums, and weighted rows that stand for many cases. The ordinary tallies finish the job.

    engine, local, on_dask, on_spark   running a function over batches, and regrouping what it gives
    batch, survey, reading, faults,    from the rows to cases, settled and checked as a frame in memory would be
    study
    rows, ranges                       weighted rows, and sorting them one range of scores at a time
    counts, moments, rankings,         the tallies
    quantiles, clusters, tallies
    evaluate, tables, challenging      the two calls
"""
