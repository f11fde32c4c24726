"""Recognising the frames whose rows are held by an engine. No library is imported to find out."""

from typing import Any

# By the package and the name of the class. Spark Connect and classic Spark have classes of the same names.
_ENGINES = {
    ("polars", "LazyFrame"): "polars",
    ("polars", "LazyGroupBy"): "polars",
    ("duckdb", "DuckDBPyRelation"): "duckdb",
    ("_duckdb", "DuckDBPyRelation"): "duckdb",
    ("dask", "DataFrame"): "dask",
    ("dask", "GroupBy"): "dask",
    ("pyspark", "DataFrame"): "spark",
    ("pyspark", "GroupedData"): "spark",
}
_COLLECT = {"polars": ".collect()", "duckdb": ".df()", "dask": ".compute()", "spark": ".toPandas()"}


def engine_of(data: Any) -> str | None:
    """The engine behind a lazy frame, grouped or not, or None for anything else."""
    for cls in type(data).__mro__:
        engine = _ENGINES.get((cls.__module__.partition(".")[0], cls.__name__))
        if engine:
            return engine
    return None


def advice_to_collect(data: Any) -> str:
    call = _COLLECT[str(engine_of(data))]
    return f"Select the rows and columns that you need, and bring them into memory with {call}."


def how_to_collect(data: Any) -> str:
    """What to do with a lazy frame where one in memory is needed, as a sentence with a leading space, or nothing."""
    if engine_of(data) is None:
        return ""
    return (
        " Only evaluate, evaluate_residuals, most_challenging, confidence_intervals and compare_models take a lazy "
        f"frame. {advice_to_collect(data)}"
    )
