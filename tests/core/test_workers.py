"""Parallel runs, progress bars and interruption."""

import io
import os
import signal
import subprocess
import sys
import threading

import joblib
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from threadpoolctl import threadpool_info, threadpool_limits

import statsmodels_cw as cw
from statsmodels_cw.runtime import memory
from statsmodels_cw.runtime.workers import one_blas_thread
from tests.data import one_plane

MODEL = cw.clusterwise_ols("y ~ .", one_plane(1_200, p=3), n_clusters=3)


def everything(n_jobs):
    res = MODEL.fit(n_starts=600, refine=1, n_jobs=n_jobs, disp=False)
    held_out = cw.cross_validate(MODEL, 3, n_jobs=n_jobs, disp=False).predictions
    test = cw.homogeneity_test(MODEL, 49, n_jobs=n_jobs, disp=False)
    parts = (res.search.starts, res.labels, res.bse, held_out, test.null_statistics)
    return np.concatenate([np.ravel(part) for part in parts])


@pytest.fixture(scope="module")
def serial():
    return everything(1)


def test_processes_give_the_serial_result(serial):
    assert_array_equal(everything(2), serial)


@pytest.mark.filterwarnings(
    "ignore"
)  # distributed reports the lost worker in many ways
def test_a_dask_cluster_gives_the_serial_result_though_a_worker_dies(serial):
    distributed = pytest.importorskip("distributed")

    class KillOnce(distributed.SchedulerPlugin):
        """Tells when the first task has finished, with others still running."""

        def transition(self, key, start, finish, *args, **options):
            if finish == "memory" and start == "processing":
                busy.set()

    busy = threading.Event()
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with (
        distributed.LocalCluster(host="127.0.0.1", **options) as cluster,
        distributed.Client(cluster) as client,
    ):
        cluster.scheduler.add_plugin(KillOnce())
        victim = next(iter(client.run(os.getpid).values()))
        killer = threading.Thread(
            target=lambda: busy.wait(60) and os.kill(victim, signal.SIGKILL)
        )
        killer.start()
        with joblib.parallel_config(backend="dask"):
            found = everything(-1)
        killer.join()
        assert victim not in client.run(os.getpid).values()
    assert_array_equal(found, serial)


class Terminal(io.StringIO):
    def isatty(self):
        return True


class Notebook(io.StringIO):
    __module__ = "ipykernel.iostream"


@pytest.mark.parametrize(
    ("stream", "slow", "disp", "shown"),
    [
        (Terminal, True, None, True),
        (Notebook, True, None, True),
        (Terminal, False, None, False),
        (Terminal, True, False, False),
        (io.StringIO, True, None, False),
        (io.StringIO, False, True, True),
    ],
)
def test_progress_shows_when_asked_or_slow_and_watched(
    monkeypatch, stream, slow, disp, shown
):
    monkeypatch.setattr("statsmodels_cw.runtime.progress.DELAY", 0 if slow else 1e6)
    monkeypatch.setattr("sys.stderr", stream())
    MODEL.fit(n_starts=2, refine=1, disp=disp)
    assert ("Improving" in sys.stderr.getvalue()) == shown


@pytest.mark.parametrize("disp", [None, True])
def test_a_process_without_standard_error_can_fit(monkeypatch, disp):
    monkeypatch.setattr("statsmodels_cw.runtime.progress.DELAY", 0)
    monkeypatch.setattr("sys.stderr", None)
    assert MODEL.fit(n_starts=2, refine=1, disp=disp).search.n_rounds == 1


def test_blas_gets_its_threads_back_whichever_thread_ends_last():
    def counts():
        return {p["num_threads"] for p in threadpool_info() if p["user_api"] == "blas"}

    with threadpool_limits(2):
        first, second = one_blas_thread(), one_blas_thread()
        first.__enter__(), second.__enter__(), first.__exit__(None, None, None)
        assert counts() == {1}
        second.__exit__(None, None, None)
        with joblib.parallel_config(backend="threading"):
            MODEL.fit(n_starts=300, refine=0, n_jobs=2)
        assert counts() == {2}


@pytest.mark.parametrize(
    "files",
    [
        {"job/memory.max": "50000", "job/step/memory.max": "max"},
        {"memory/memory.limit_in_bytes": "50000"},
    ],
)
def test_a_containers_memory_limit_refuses_a_large_fit(tmp_path, monkeypatch, files):
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (files | {"proc/self/cgroup": "0::/job/step"}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert memory.container_limit(tmp_path) == 50_000
    monkeypatch.setattr(memory, "container_limit", lambda: 5_000)
    with pytest.raises(MemoryError, match="1,200 rows"):
        MODEL.fit()


def test_ctrl_c_stops_a_fit():
    script = """
import signal, statsmodels_cw as cw
signal.signal(signal.SIGINT, signal.default_int_handler)
model = cw.clusterwise_ols("y ~ .", cw.datasets.simulate(), n_clusters=3)
model.fit(refine=10**6, disp=True)
"""
    with subprocess.Popen(
        [sys.executable, "-c", script], stderr=subprocess.PIPE
    ) as child:
        child.stderr.read(1)  # the progress bar: the search has begun
        child.send_signal(signal.SIGINT)
        assert b"KeyboardInterrupt" in child.communicate(timeout=60)[1]
