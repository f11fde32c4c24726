"""Imports, threads, forks, interrupts and memory, each in a process of its own where that matters."""

import os
import signal
import subprocess
import sys
import textwrap
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

import tidyeval_cd as te
from tests.helpers import flat

LARGE = """
import numpy as np, pandas as pd, tidyeval_cd as te
random = np.random.default_rng(0)
data = pd.DataFrame({"y": random.integers(0, 2, 700_000), "p": random.random(700_000)})
"""
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs fork, signals and address-space limits")


def run(*parts, **environment):
    code = "\n".join(map(textwrap.dedent, parts))
    done = subprocess.run(
        [sys.executable, "-c", code], env=os.environ | environment, capture_output=True, text=True, timeout=240
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def large(n, seed=0):
    random = np.random.default_rng(seed)
    ids = random.integers(0, n // 50, n)
    return pd.DataFrame({"y": ids % 2, "p": random.random(n), "d": random.random(n), "g": ids % 7, "id": ids})


@pytest.mark.parametrize(("library", "other"), [("pandas", "polars"), ("polars", "pandas")])
def test_evaluating_loads_nothing_heavy(library, other):
    loaded = run(f"""
        import sys, {library}, tidyeval_cd as te
        te.evaluate({library}.DataFrame({{"y": [0, 0, 1, 1], "p": [0.1, 0.6, 0.4, 0.9]}}), "y", "p")
        heavy = ("torch", "plotnine", "matplotlib", "sklearn", "tidyeval_cd.inference.bootstrap", "{other}")
        print([name for name in heavy if name in sys.modules])
    """)
    assert loaded == "[]"


def test_a_later_process_compiles_nothing(tmp_path):
    call = LARGE + "te.evaluate(data[:100], 'y', 'p', metrics=['F1'])"
    settings = {"NUMBA_CACHE_DIR": str(tmp_path), "NUMBA_DEBUG_CACHE": "1"}
    assert "data saved" in run(call, **settings)
    assert "data saved" not in run(call, **settings)


ONE_KERNEL = """
import numpy as np
from tidyeval_cd.arrays.codes import lookup
print(lookup(np.array([7, 8], np.int32), np.arange(40_000) % 2).sum())
"""


@pytest.mark.parametrize(("suffix", "kept"), [("nbi", 0), ("nbc", 100)])
def test_a_cache_that_is_cut_short_is_made_anew(tmp_path, suffix, kept):
    settings = {"NUMBA_CACHE_DIR": str(tmp_path), "NUMBA_DEBUG_CACHE": "1"}
    run(ONE_KERNEL, **settings)
    (file,) = tmp_path.rglob(f"*.{suffix}")
    os.truncate(file, kept)
    assert run(ONE_KERNEL, **settings).endswith("300000")
    assert "data saved" in run(ONE_KERNEL, **settings)


@on_linux
def test_a_full_disk_under_the_cache(tmp_path):
    fill_disk = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (10, 10))"
    assert run(fill_disk, ONE_KERNEL, NUMBA_CACHE_DIR=str(tmp_path), PYTHONDONTWRITEBYTECODE="1") == "300000"


def test_it_runs_where_no_cache_can_be_written():
    no_cache = "from numba.core import caching; caching.CacheImpl._locator_classes = []"
    assert run(no_cache, LARGE, "print(te.evaluate(data[:100], 'y', 'p', metrics=['F1'])['N'][0])") == "100"


def test_calls_from_several_threads():
    frames = [large(200_000, seed) for seed in range(4)]

    def call(data):
        return te.evaluate(data, "y", "p", by="g", difficulty_col="d", nested=False)

    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(call, frames * 2))
    assert all(found.equals(call(data)) for found, data in zip(together, frames * 2, strict=True))


def test_the_number_of_threads_changes_nothing(monkeypatch):
    data, results = large(700_000), []
    for n_threads in ("1", "3"):
        monkeypatch.setattr("tidyeval_cd.runtime.threads.thread_count", lambda n=n_threads: int(n))
        results.append(flat(data, "y", "p", id_col="id", difficulty_col="d"))
    assert results[0].equals(results[1])


@on_linux
def test_calls_after_a_fork():
    assert run(LARGE, """
        import multiprocessing
        def auc(_):
            return te.evaluate(data, "y", "p")["AUC"][0]
        before = auc(0)
        with multiprocessing.get_context("fork").Pool(2) as pool:
            print(pool.map(auc, [0, 1]) == [before] * 2)
    """) == "True"  # fmt: skip


@on_linux
def test_ctrl_c_stops_a_bootstrap_of_hours():
    code = LARGE + textwrap.dedent("""
        import signal
        signal.signal(signal.SIGINT, signal.default_int_handler)
        te.confidence_intervals(data[:2000], "y", "p", method="bootstrap", n_boot=200)
        print("started", flush=True)
        te.confidence_intervals(data, "y", "p", method="bootstrap", n_boot=1_000_000)
    """)
    with subprocess.Popen(
        [sys.executable, "-c", code], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as child:
        try:
            assert child.stdout.readline() == "started\n"
            with pytest.raises(subprocess.TimeoutExpired):
                child.wait(2)
            child.send_signal(signal.SIGINT)
            assert "KeyboardInterrupt" in child.communicate(timeout=60)[1]
        finally:
            child.kill()


@on_linux
def test_limits_are_refused_under_a_memory_cap():
    messages = run(LARGE, """
        import resource
        data = data.assign(k=np.arange(700_000) % 9000, g=np.arange(700_000) // 7, h=lambda rows: rows.k)
        te.evaluate(data, "y", "p", by="g", metrics=["Accuracy"])
        in_use = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (in_use + 2**30, resource.RLIM_INFINITY))
        for arguments, options in [(("p", "h"), {}), (("k", "h"), {"by": "g"}), (("k", "h"), {"id_col": "p"})]:
            try:
                te.evaluate(data, *arguments, "multinomial", nested=False, **options)
            except te.TidyEvalError as error:
                print(type(error).__name__)
    """)  # fmt: skip
    assert messages.split() == ["LimitError"] * 3


def peak_over_columns(data, predictions, **options):
    flat(data, "y", predictions, **options)
    tracemalloc.start()
    flat(data, "y", predictions, **options)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / data[["y", *predictions, *options.values()]].memory_usage(index=False).sum()


@pytest.mark.parametrize("options", [{}, {"by": "g"}, {"difficulty_col": "d"}, {"id_col": "id"}, {"cluster_col": "id"}])
def test_a_flat_call_takes_less_than_twice_the_columns_it_reads(options):
    assert peak_over_columns(large(1_000_000), ["p"], **options) < 2


def test_so_does_one_of_boolean_targets_and_single_precision():
    assert peak_over_columns(large(1_000_000).astype({"y": bool, "p": np.float32}), ["p"]) < 2
