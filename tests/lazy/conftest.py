import os
import shutil
import sys

import pytest

from tidyeval_cd.lazy import sizes

LOCAL = ["polars", "duckdb"]
DASK = pytest.param("dask", marks=pytest.mark.xdist_group("dask"))
SPARK = pytest.param(
    "spark",
    marks=[
        pytest.mark.xdist_group("spark"),
        # Said of pandas functions, though only Arrow ones are used.
        pytest.mark.filterwarnings("ignore:PySpark does not yet fully support pandas:FutureWarning"),
    ],
)
ON_THIS_MACHINE = {
    "threads_per_worker": 1,
    "processes": True,
    "host": "127.0.0.1",
    "dashboard_address": None,
    # The scheduler has an HTTP port even without a dashboard.
    "scheduler_kwargs": {"dashboard": False, "dashboard_address": "127.0.0.1:0"},
    "worker_dashboard_address": None,
}


@pytest.fixture
def small_pieces(monkeypatch):
    """Makes a few hundred rows go through several batches, ranges and buckets, and a file."""
    monkeypatch.setattr(sizes, "BATCH_VALUES", 900)
    monkeypatch.setattr(sizes, "RANGE_ROWS", 130)
    monkeypatch.setattr(sizes, "UNSPILLED_BYTES", 2000)


@pytest.fixture(scope="package")
def dask_client():
    distributed = pytest.importorskip("distributed")
    pytest.importorskip("dask.dataframe")
    with (
        distributed.LocalCluster(n_workers=2, **ON_THIS_MACHINE) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


@pytest.fixture(scope="package")
def spark_session(tmp_path_factory):
    sql = pytest.importorskip("pyspark.sql")
    if not (shutil.which("java") or os.environ.get("JAVA_HOME")):
        pytest.skip("Spark needs Java")
    folder = tmp_path_factory.mktemp("spark")
    settings = {
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
        "spark.sql.shuffle.partitions": "2",
        "spark.sql.warehouse.dir": str(folder / "warehouse"),
        "spark.local.dir": str(folder),
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        session = sql.SparkSession.builder.master("local[1]").config(map=settings).getOrCreate()
        yield session
        session.stop()


@pytest.fixture(params=LOCAL)
def local(request, small_pieces):
    """Makes a lazy frame of polars or DuckDB from a polars frame."""
    return _maker(request)


@pytest.fixture(params=[*LOCAL, DASK, SPARK])
def lazy(request, small_pieces):
    """Makes a lazy frame of each engine from a polars frame."""
    return _maker(request)


def _maker(request):
    if request.param == "polars":
        return lambda frame: frame.lazy()
    if request.param == "duckdb":
        connection = pytest.importorskip("duckdb").connect()
        request.addfinalizer(connection.close)
        return lambda frame: connection.from_arrow(frame.to_arrow())
    if request.param == "dask":
        request.getfixturevalue("dask_client")
        import dask.dataframe as dd

        return lambda frame: dd.from_pandas(frame.to_pandas(), npartitions=3)
    session, folder = request.getfixturevalue("spark_session"), request.getfixturevalue("tmp_path")

    def on_spark(frame):
        # One file in several row groups, which Spark reads in order as several partitions.
        path = folder / f"{len(list(folder.iterdir()))}.parquet"
        frame.write_parquet(path, row_group_size=max(len(frame) // 4, 1))
        session.conf.set("spark.sql.files.maxPartitionBytes", path.stat().st_size // 2)
        return session.read.parquet(str(path))

    return on_spark
