"""Large data is used where it is."""

import os
import tracemalloc
from contextlib import contextmanager

import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided
from numpy.testing import assert_allclose, assert_array_equal

import fastcommittee as fc
from fastcommittee import kernels

N_ROWS, N_FEATURES = 2_000_000, 50


@contextmanager
def extra_memory_below(n_bytes):
    tracemalloc.start()  # it sees NumPy's arrays, and the kernels allocate nothing
    try:
        yield
        assert tracemalloc.get_traced_memory()[1] < n_bytes
    finally:
        tracemalloc.stop()


@pytest.fixture(scope="module")
def mapped(tmp_path_factory):
    path = tmp_path_factory.mktemp("big") / "rows"
    block = np.random.default_rng(0).standard_normal(
        (N_ROWS // 40, N_FEATURES), np.float32
    )
    with path.open("wb") as file:
        for _ in range(40):
            block.tofile(file)
    X = np.memmap(path, np.float32, "r", shape=(N_ROWS, N_FEATURES))
    yield X, (X[:, 0] > X[:, 1]).astype(int)
    del X
    if os.name == "posix":  # Windows keeps a mapped file
        path.unlink()


@pytest.mark.parametrize("batch_size", [1, 200])
def test_32_bagged_networks_need_less_than_half_of_x(mapped, batch_size):
    X, y = mapped
    member = fc.MLPClassifier(2, solver="sgd", batch_size=batch_size, max_iter=1)
    bag = fc.BaggingClassifier(member, 32, n_jobs=2, random_state=0)
    with extra_memory_below(X.nbytes / 2):
        bag.fit(X, y)
    with extra_memory_below(X.nbytes / 4):  # all members' outputs would be 1.3 times X
        predicted = bag.predict(X)
    assert np.mean(predicted == y) > 0.99


def test_x_in_another_layout_is_not_copied_either(mapped):
    X, y = mapped[0][:, :0:-1], mapped[0][:, 1]
    with extra_memory_below(X.nbytes / 4):
        model = fc.DeltaRuleRegressor(max_iter=1, random_state=0).fit(X, y)
    assert_allclose(model.coef_, np.eye(49)[-1], atol=1e-4)


@pytest.mark.kernels
@pytest.mark.skipif(os.name != "posix", reason="needs a sparse file")
def test_rows_past_2_to_the_31_values_are_read_rightly(tmp_path, rng, isa):
    # Few rows, far apart in a file that takes no space: the last is at value 2.7e9.
    near, y = rng.standard_normal((41, 9), np.float32), rng.normal(size=41)
    far = np.memmap(tmp_path / "far", np.float32, "w+", shape=(41, 2**26))[:, :9]
    far[:] = near
    for batch_size in (1, 8):
        found = []
        for X in (near, far):
            coef, intercept = np.zeros(9, np.float32), np.zeros(1, np.float32)
            kernels.delta_rule_epoch(
                coef, intercept, X, y, learning_rate=0.1, batch_size=batch_size
            )
            found.append(coef)
        assert_array_equal(*found)
    model = fc.MLPRegressor(max_iter=1).fit(near, y)
    assert_array_equal(model.predict(far), model.predict(near))


def test_too_many_rows_are_refused_before_they_are_read():
    X = as_strided(np.full(1, np.nan, np.float32), (2**31, 1), (0, 0))
    with pytest.raises(ValueError, match="at most 2,147,483,647 rows"):
        fc.MLPRegressor().fit(X, X[:, 0])
