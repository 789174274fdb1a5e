"""Committees on a real cluster of worker processes, on loopback."""

import os
import threading
import time

import numpy as np
import pytest
from joblib import Parallel, cpu_count, delayed, parallel_config
from numpy.testing import assert_array_equal
from sklearn import config_context, get_config
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.linear_model import Ridge
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

import fastcommittee as fc
from fastcommittee._base.parallel.tasks import (
    Progress,
    count_task_workers,
    count_workers,
    run_tasks,
)

distributed = pytest.importorskip("distributed")

# Dask leaves sockets and coroutines for the collector when a worker dies.
pytestmark = pytest.mark.filterwarnings(
    "ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning"
)


@pytest.fixture(scope="module")
def client(on_loopback):
    with (
        distributed.LocalCluster(
            n_workers=2, threads_per_worker=1, **on_loopback
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


def tasks_run(client):
    return client.run(lambda dask_worker: dask_worker.state.executed_count)


@pytest.mark.parametrize(
    "model",
    [
        fc.BaggingClassifier(
            fc.MLPClassifier.textbook((3,), max_iter=3), 20, max_features=0.5
        ),
        fc.BaggingClassifier(DecisionTreeClassifier(), 4),
        fc.AveragingClassifier(
            fc.MLPClassifier(max_iter=3, scoring="accuracy"), 4, combine="best"
        ),
        fc.CommitteeClassifier(
            2, cv=2, max_iter=2, families=["networks", "trees"], effort="fast"
        ),
    ],
    ids=lambda model: type(model).__name__,
)
def test_a_cluster_gives_the_same_bits(client, digits, model):
    X, y = (part[:400] for part in digits)
    model = clone(model).set_params(random_state=0)
    expected = model.fit(X, y).predict_proba(X)
    before = sum(tasks_run(client).values())
    with parallel_config("dask"):
        assert_array_equal(model.fit(X, y).predict_proba(X), expected)
    assert sum(tasks_run(client).values()) > before + 1


def bytes_received(dask_worker):
    from_workers = sum(one["total"] for one in dask_worker.transfer_incoming_log)
    return from_workers, dask_worker.state.executed_count


def test_x_goes_to_each_worker_once(client, rng):
    X = rng.standard_normal((60_000, 50), np.float32)
    model = fc.BaggingRegressor(fc.MLPRegressor(max_iter=2), 12)
    sent = client.scheduler_comm.comm  # the client's stream of graphs
    written, write = [], sent.write

    async def counting_write(*args, **kwargs):
        written.append(await write(*args, **kwargs))
        return written[-1]

    sent.write = counting_write
    before = client.run(bytes_received)
    with parallel_config("dask"):
        model.fit(X, X[:, 0])
    del sent.write
    assert X.nbytes < sum(written) < 1.2 * X.nbytes
    for worker, (received, executed) in client.run(bytes_received).items():
        assert executed > before[worker][1]
        assert received - before[worker][0] < 1.2 * X.nbytes


def test_an_error_on_a_worker_reaches_the_caller(client, curve):
    model = fc.AveragingRegressor(
        fc.MLPRegressor(solver="sgd", learning_rate_init=1e6), 3
    )
    with (
        parallel_config("dask"),
        pytest.raises(ValueError, match=r"diverged: member \d"),
    ):
        model.fit(*curve)


def test_a_fit_that_is_itself_a_task_does_not_wait_for_the_cluster(client, iris):
    model = fc.BaggingClassifier(fc.MLPClassifier(max_iter=3), 3, random_state=0)
    expected = cross_val_score(model, *iris)
    with parallel_config("dask"):
        assert_array_equal(cross_val_score(model, *iris, n_jobs=-1), expected)


def on_cluster(function, **options):
    with parallel_config("dask", **options):
        return run_tasks(function, None, "abcd", None, Progress(), len)


def test_tasks_see_the_callers_configuration(client):
    with config_context(transform_output="pandas", enable_metadata_routing=True):
        assert on_cluster(lambda *_: get_config()) == [get_config()] * 4
    assert client.submit(get_config, pure=False).result() == get_config()


def test_a_bagged_pipeline_that_needs_frames(client, curve):
    by_name = make_column_transformer(("passthrough", ["x0", "x2"]))
    member = make_pipeline(StandardScaler(), by_name, Ridge())
    model = fc.BaggingRegressor(member, 4, random_state=0)
    with config_context(transform_output="pandas"):
        expected = model.fit(*curve).predict(curve[0])
        with parallel_config("dask"):
            assert_array_equal(model.fit(*curve).predict(curve[0]), expected)


def test_n_jobs_counts_local_threads_and_tasks_fill_the_cluster(client):
    with parallel_config("dask"):
        local = [count_workers(n_jobs) for n_jobs in (1, 3, -1, None)]
        assert local == [1, 3, cpu_count(), cpu_count()]
        assert [count_task_workers(n_jobs) for n_jobs in (1, 3, None)] == [1, 2, 2]
        counts = count_workers, count_task_workers
        assert Parallel()(delayed(count)(None) for count in counts) == [1, 1]


def test_retries_are_passed_on(client, tmp_path):
    def fails_once(shared, name, progress):
        if not (tmp_path / name).exists():
            (tmp_path / name).touch()
            raise OSError("not yet")
        return name

    assert on_cluster(fails_once, retries=1, pure=True) == list("abcd")


def test_resources_are_passed_on(client):
    async def equip(dask_worker):
        await dask_worker.set_resources(licence=1)

    for_licence = min(client.nthreads())
    client.run(equip, workers=[for_licence])
    addresses = on_cluster(
        lambda *_: distributed.get_worker().address, resources={"licence": 1}
    )
    assert addresses == [for_licence] * 4


def test_a_cluster_without_workers_is_an_error(on_loopback):
    with (
        distributed.LocalCluster(n_workers=0, **on_loopback) as cluster,
        distributed.Client(cluster, set_as_default=False) as empty,
        pytest.raises(TimeoutError, match="no worker"),
    ):
        on_cluster(print, client=empty, wait_for_workers_timeout=0.01)


def kill_the_first_holder_of_the_data(client, killed):
    """Wait until a worker has the data and is training, and then kill its process."""
    pids, deadline = client.run(os.getpid), time.monotonic() + 60
    while not killed and time.monotonic() < deadline:
        busy = client.processing()
        for key, holders in client.who_has().items():
            if key.startswith("shared_data") and holders and busy.get(holders[0]):
                os.kill(pids[holders[0]], 9)
                killed.append(holders[0])
                break


def test_a_fit_outlives_a_killed_worker(client, digits):
    X, y = digits
    member = fc.MLPClassifier(max_iter=100, n_iter_no_change=np.inf)
    model = fc.BaggingClassifier(member, 16, random_state=0)
    expected, killed = model.fit(X, y).predict_proba(X), []
    killer = threading.Thread(
        target=kill_the_first_holder_of_the_data, args=(client, killed)
    )
    killer.start()
    with parallel_config("dask"):
        model.fit(X, y)
    killer.join()
    assert killed[0] not in client.nthreads()
    assert_array_equal(model.predict_proba(X), expected)
