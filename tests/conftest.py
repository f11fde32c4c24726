import os
from pathlib import Path

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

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
