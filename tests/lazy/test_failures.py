"""The failures of engines reach the user as our own errors."""

import logging
import os

import pytest

import tidyeval_cd as te
from tests.lazy.conftest import ON_THIS_MACHINE, SPARK
from tests.lazy.examples import example

ROWS = example()["y", "p", "name"].to_pandas()


def on_spark(test):
    for mark in SPARK.marks:
        test = mark(test)
    return test


def with_a_file_removed(read, folder):
    for number in range(2):
        ROWS.to_parquet(folder / f"{number}.parquet")
    frame = read(str(folder))
    (folder / "1.parquet").unlink()
    return frame


def test_a_dask_frame_that_cannot_be_read(tmp_path):
    dask, frames = pytest.importorskip("dask"), pytest.importorskip("dask.dataframe")
    whole = frames.from_pandas(ROWS, 2)
    failing = {
        r"no columns.*path matches": frames.read_parquet(tmp_path / "*.absent"),
        r"cannot be read. FileNotFoundError.*1\.parquet": with_a_file_removed(frames.read_parquet, tmp_path),
        r"cannot be read. ValueError.*'person number": whole.assign(p=whole["name"].astype(float)),
    }
    for message, frame in failing.items():
        with dask.config.set(scheduler="sync"), pytest.raises(te.InputError, match=message):
            te.evaluate(frame, "y", "p")


@pytest.mark.xdist_group("dask")
def test_a_dask_worker_that_dies():
    dask, frames, distributed = map(pytest.importorskip, ["dask", "dask.dataframe", "distributed"])
    fatal = frames.from_pandas(ROWS, 1).map_partitions(lambda part: os._exit(1), meta=ROWS)
    with (
        dask.config.set({"distributed.scheduler.allowed-failures": 0}),
        distributed.Client(n_workers=1, silence_logs=logging.CRITICAL, **ON_THIS_MACHINE),
        pytest.raises(te.LimitError, match=r"worker died.*smaller partitions.*KilledWorker"),
    ):
        te.evaluate(fatal, "y", "p")


@on_spark
def test_a_spark_frame_that_cannot_be_read(spark_session, tmp_path):
    whole = spark_session.range(4).selectExpr("id % 2 AS y", "id / 4 AS p")

    def exhausted(batches):
        raise MemoryError("9 GiB")

    failing = {
        r"cannot be read\. \S+ \[FAILED_READ_FILE.*1\.parquet": with_a_file_removed(
            spark_session.read.parquet, tmp_path
        ),
        r"cannot be read.*'low'.*cannot be cast": whole.selectExpr("y", "CAST(IF(y = 0, 'low', '1') AS DOUBLE) AS p"),
        r"out of memory.*memory\. MemoryError: 9 GiB$": whole.mapInArrow(exhausted, whole.schema),
        r"worker died.*memory\. \S+ Python worker exited": whole.mapInArrow(lambda _: os._exit(1), whole.schema),
    }
    for message, frame in failing.items():
        with pytest.raises(te.InputError, match=message) as caught:
            te.evaluate(frame, "y", "p")
        assert len(str(caught.value)) < 600
