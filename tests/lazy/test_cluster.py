"""Shards and lazy predictions on a cluster of processes, on loopback."""

import os
import threading
import time

import dask
import pytest
from distributed import Client, Event
from lazy_samples import QUICK, curve, cut, fit, lazy
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.linear_model import Ridge

import fastcommittee as fc
from fastcommittee._base.lazy.cluster import ClusterScheduler

pytestmark = pytest.mark.filterwarnings("ignore::ResourceWarning")

TABLE = curve(5000).assign(shop=lambda rows: (rows["c"] * 300).round().astype(str))
PARTS = cut(TABLE.sort_values("y"), 0, 40, 2500)
INPUTS = TABLE.drop(columns="y")


def busy_tasks(dask_worker):
    return len(dask_worker.state.executing) + len(dask_worker.state.long_running)


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def same_bits_everywhere(client):
    model = fc.CommitteeRegressor(max_rows=1000, families=["trees", "linear"], **QUICK)
    frame = lazy(PARTS)
    with dask.config.set(scheduler="threads"):
        expected = fit(clone(model), frame).predict(INPUTS)
    assert_array_equal(fit(model, frame).predict(INPUTS), expected)
    assert_array_equal(model.predict(lazy(cut(INPUTS, 0, 700))).compute(), expected)


def a_killed_worker(client):
    class Fatal(Ridge):
        """Its first fit on a worker takes the process down."""

        def fit(self, X, y, sample_weight=None):
            if os.getpid() != parent and not (done := Event("killed")).is_set():
                done.set()
                os.kill(os.getpid(), 9)
            return super().fit(X, y, sample_weight)

    parent, workers = os.getpid(), set(client.nthreads())
    model = fc.CommitteeRegressor(max_rows=1000, families=[("own", Fatal())], **QUICK)
    found = fit(model, lazy(PARTS)).predict(INPUTS)
    assert workers - set(client.nthreads())
    assert_array_equal(fit(model, lazy(PARTS)).predict(INPUTS), found)
    Event("killed").clear()


def a_bad_value(client):
    parts = [part.copy() for part in PARTS]
    parts[3].loc[5, "b"] = float("inf")
    with pytest.raises(ValueError, match="In partition 3: Column 'b' holds infinity"):
        fit(fc.CommitteeRegressor(max_rows=1000), lazy(parts))


def ctrl_c_and_deadlines(client, ctrl_c):
    def endless(progress):
        while True:
            progress.advance()
            time.sleep(0.005)

    def interrupt():
        wait_until(lambda: any(client.run(busy_tasks).values()))
        ctrl_c()

    scheduler = ClusterScheduler(client)
    for seconds in 0.5, float("inf"):
        progress, results = scheduler.new_progress(seconds), []
        tasks = [dask.delayed(endless)(progress) for _ in range(5)]
        if seconds < 1:
            scheduler.run(tasks, results.append, progress)
        else:
            threading.Thread(target=interrupt).start()
            with pytest.raises(KeyboardInterrupt):
                scheduler.run(tasks, results.append, progress)
        wait_until(lambda: not any(client.run(busy_tasks).values()))
        assert not results
        assert not any(client.processing().values())


def the_model_goes_once_to_each_worker(client):
    model = fc.BoostedTreesRegressor(max_iter=5).fit(INPUTS, TABLE["y"])
    graph = dict(model.predict(lazy(cut(INPUTS, *range(500, 5000, 500)))).dask)
    holders = [task for task in graph.values() if "BoostedTrees" in repr(task)]
    assert len(holders) == 1


def test_on_a_cluster(on_loopback, ctrl_c):
    """One test, since starting the workers takes longer than all of its parts."""
    with Client(n_workers=2, threads_per_worker=1, **on_loopback) as client:
        same_bits_everywhere(client)
        a_bad_value(client)
        ctrl_c_and_deadlines(client, ctrl_c)
        the_model_goes_once_to_each_worker(client)
        a_killed_worker(client)
