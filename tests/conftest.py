import os
from importlib.util import find_spec
from pathlib import Path

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

os.environ["MPLBACKEND"] = "Agg"
# Under pytest -n, OpenMP threads that wait for each other make boosting a hundred times slower.
os.environ.setdefault("OMP_NUM_THREADS", "1")
EXTRAS = ["torch", "duckdb", "dask", "distributed", "pyspark", "gpboost", "mixedlm"]
# These import torch as they load.
NEED_TORCH = [
    "difficulty/test_formulas.py",
    "difficulty/test_holdout.py",
    "difficulty/test_trainer.py",
    "difficulty/test_workers.py",
    "cross_validation/test_reference_models.py",
]
collect_ignore = [] if find_spec("torch") else NEED_TORCH
CONSTRUCTORS = {"pandas": pd.DataFrame, "polars": pl.DataFrame, "pyarrow": pa.table}


@pytest.fixture(params=list(CONSTRUCTORS))
def frame(request):
    """Builds a frame of each library from a dict of columns."""
    return CONSTRUCTORS[request.param]


@pytest.fixture(scope="session")
def paper_data():
    """The folder with the published values of Kwon et al., which may not be redistributed."""
    folder = os.environ.get("TIDYEVAL_PAPER_DATA")
    if not folder:
        pytest.skip("TIDYEVAL_PAPER_DATA is not set")
    return Path(folder)


def absent_extra(error):
    """The optional package whose absence caused an error, if it is truly not installed."""
    while error is not None:
        if isinstance(error, ImportError):
            named = [name for name in EXTRAS if name == error.name or f"needs {name}" in str(error)]
            if named and find_spec(named[0]) is None:
                return named[0]
        error = error.__cause__ or error.__context__
    return None


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    """Skips a test that needs an extra which is not installed. `.ci/run` installs them all."""
    try:
        return (yield)
    except Exception as error:
        if extra := absent_extra(error):
            pytest.skip(f"needs {extra}")
        raise
