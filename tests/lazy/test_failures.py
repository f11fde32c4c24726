"""The failures of engines reach the user as our own errors."""

import pytest

import tidyeval_cd as te
from tests.lazy.examples import example

DATA = example()


def test_a_failing_dask_frame_raises_our_error():
    dask, frames = pytest.importorskip("dask"), pytest.importorskip("dask.dataframe")
    rows = DATA["y", "p"].to_pandas()
    failing = frames.from_pandas(rows, 2).map_partitions(lambda part: part["absent"], meta=rows)
    with dask.config.set(scheduler="sync"), pytest.raises(te.InputError, match=r"cannot be read.*absent"):
        te.evaluate(failing, "y", "p")


@pytest.mark.xdist_group("spark")
@pytest.mark.filterwarnings("ignore:PySpark does not yet fully support pandas:FutureWarning")
def test_a_failing_spark_frame_raises_our_error_without_the_stack(spark_session):
    failing = spark_session.range(4).selectExpr("id % 2 AS y", "CAST(raise_error('no scores') AS DOUBLE) AS p")
    with pytest.raises(te.InputError, match=r"(?s)cannot be read.*no scores") as caught:
        te.evaluate(failing, "y", "p")
    assert len(str(caught.value)) < 2000
