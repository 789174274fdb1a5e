"""BLAS is held to one thread during a fit, and then left as it was found."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
from threadpoolctl import ThreadpoolController

import fastcommittee as fc
from fastcommittee._base.parallel import blas
from fastcommittee._base.parallel.blas import ONE_BLAS_THREAD
from fastcommittee._base.parallel.tasks import Progress, run_tasks


def counts():
    return {library["num_threads"] for library in blas.blas_libraries().info()}


def set_threads(n_threads):
    for library in blas.blas_libraries().lib_controllers:
        blas._set_threads(library, n_threads)


@pytest.fixture(params=["blas", "openmp"])
def libraries(request, monkeypatch):
    """Libraries on 3 threads. OpenMP stands in for a BLAS whose limit is a thread's own."""
    found = ThreadpoolController().select(user_api=request.param)
    monkeypatch.setattr(blas, "blas_libraries", lambda: found)
    with found.limit():  # this thread gives up any claim to OpenBLAS
        pass
    before = [library.num_threads for library in found.lib_controllers]
    set_threads(3)
    if counts() != {3}:
        pytest.skip("no library whose threads can be set")
    yield found
    for library, n_threads in zip(found.lib_controllers, before, strict=True):
        blas._set_threads(library, n_threads)


@pytest.fixture
def on_threads(libraries):
    """Two functions, each of which makes calls on a lasting thread of its own."""
    with ThreadPoolExecutor(1) as first, ThreadPoolExecutor(1) as second:
        callers = [
            lambda *call, pool=pool: pool.submit(*call).result()
            for pool in (first, second)
        ]
        for call in callers:
            call(set_threads, 3)
        yield callers


@pytest.mark.parametrize("leaver", [0, 1])
def test_overlapping_holders_may_leave_in_any_order(on_threads, leaver):
    for call in on_threads:
        call(ONE_BLAS_THREAD.__enter__)
    assert [call(counts) for call in on_threads] == [{1}, {1}]
    on_threads[leaver](ONE_BLAS_THREAD.__exit__)
    assert on_threads[1 - leaver](counts) == {1}
    on_threads[1 - leaver](ONE_BLAS_THREAD.__exit__)
    assert [counts(), *(call(counts) for call in on_threads)] == [{3}] * 3


def test_only_the_outer_block_lifts_the_limit(libraries):
    with ONE_BLAS_THREAD:
        with ONE_BLAS_THREAD:
            pass
        assert counts() == {1}
    assert counts() == {3}


def test_another_thread_can_set_limits_after_a_fit(libraries, on_threads, iris):
    fc.MLPClassifier(solver="lbfgs", max_iter=2, random_state=0).fit(*iris)

    def within_a_limit():
        with libraries.limit(limits=2):
            return counts()

    assert on_threads[0](within_a_limit) == {2}


def test_a_limit_that_the_user_has_lifted_meanwhile_stays_lifted(libraries, on_threads):
    first, second = on_threads
    users = ExitStack()
    first(lambda: users.enter_context(libraries.limit(limits=2)))
    first(ONE_BLAS_THREAD.__enter__)
    second(ONE_BLAS_THREAD.__enter__)
    first(ONE_BLAS_THREAD.__exit__)
    first(users.close)
    second(ONE_BLAS_THREAD.__exit__)
    assert [first(counts), second(counts)] == [{3}, {3}]


def test_tasks_are_limited_within_the_users_own_limit(libraries):
    def task(*_):
        with ONE_BLAS_THREAD:
            return counts()

    with libraries.limit(limits=2):
        assert run_tasks(task, None, "abc", 2, Progress(), len) == [{1}] * 3
        assert counts() == {2}


@pytest.mark.parametrize("stage", ["limiting", "fitting", "lifting"])
def test_ctrl_c_leaves_the_limits_and_the_threads_as_they_were(
    libraries, stage, monkeypatch
):
    set_one, threads, waiting = blas._set_threads, threading.enumerate(), {stage}

    def interrupt_once(now):
        if now in waiting:
            waiting.clear()
            raise KeyboardInterrupt

    def interrupted(library, n_threads):
        if n_threads > 1:
            interrupt_once("lifting")
        set_one(library, n_threads)
        interrupt_once("limiting")

    monkeypatch.setattr(blas, "_set_threads", interrupted)
    with pytest.raises(KeyboardInterrupt), ONE_BLAS_THREAD:
        interrupt_once("fitting")
    assert counts() == {3}
    assert threading.enumerate() == threads


@pytest.mark.parametrize(
    "make",
    [
        lambda: fc.MLPRegressor(solver="lbfgs", max_iter=3, random_state=0),
        lambda: fc.MixtureOfExpertsRegressor(2, n_init=1, max_iter=3, random_state=0),
    ],
    ids=["lbfgs", "mixture"],
)
def test_the_first_of_two_fits_may_end_first(on_threads, make, curve, monkeypatch):
    has_begun, may_end, advance = threading.Event(), threading.Event(), Progress.advance
    later = threading.Thread(target=lambda: make().fit(*curve))

    def overlapping(self, *amount):
        if threading.current_thread() is later:
            has_begun.set()
            may_end.wait(60)
        elif not has_begun.is_set():
            later.start()
            has_begun.wait(60)
        advance(self, *amount)

    monkeypatch.setattr(Progress, "advance", overlapping)
    on_threads[0](make().fit, *curve)
    may_end.set()
    later.join()
    assert [counts(), on_threads[0](counts)] == [{3}, {3}]
