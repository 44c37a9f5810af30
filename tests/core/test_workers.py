"""Parallel runs, progress bars and interruption."""

import os
import signal
import subprocess
import sys
import threading

import joblib
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import statsmodels_cw as cw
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


def test_progress_shows_when_asked_or_slow_and_never_with_disp_false(
    capsys, monkeypatch
):
    def bar_shown(disp):
        MODEL.fit(n_starts=2, refine=1, disp=disp)
        return "Improving" in capsys.readouterr().err

    monkeypatch.setattr("statsmodels_cw.runtime.progress.DELAY", 1e6)
    assert (bar_shown(True), bar_shown(None)) == (True, False)
    monkeypatch.setattr("statsmodels_cw.runtime.progress.DELAY", 0.0)
    assert (bar_shown(None), bar_shown(False)) == (True, False)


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
