"""Workload I: the delta rule, the perceptron and a network on a million sparse columns."""

import functools

import numpy as np
import pytest
from scipy import sparse
from sklearn import linear_model, neural_network

import fastcommittee as fc

from ..race import OURS, Case

N_ROWS, N_STORED, N_COLUMNS, EPOCHS = 20_000, 50, 10**6, 5
DELTA = Case("I", "delta rule, with decay", N_ROWS * EPOCHS, "row", 1.5)
PERCEPTRON = Case("I", "perceptron", N_ROWS * EPOCHS, "row", 1.2)
NETWORK = Case("Sparse network", "16 hidden units, SGD", N_ROWS, "row", 1.5)

pytestmark = pytest.mark.parametrize("contender", [OURS, "scikit-learn"])


@functools.cache
def sparse_rows():
    """Return rows with their stored values in random columns, and a linear target."""
    rng, size = np.random.default_rng(0), N_ROWS * N_STORED
    values = rng.standard_normal(size, np.float32)
    columns = rng.integers(N_COLUMNS, size=size, dtype=np.int32)
    starts = np.arange(0, size + 1, N_STORED, dtype=np.int32)
    X = sparse.csr_array((values, columns, starts), (N_ROWS, N_COLUMNS))
    X.sum_duplicates()
    return X, X @ rng.standard_normal(N_COLUMNS, np.float32)


@pytest.mark.parametrize("case", [DELTA], ids=str)
def test_sparse_delta_rule(race, case, contender):
    X, y = sparse_rows()
    same = {
        "learning_rate": "constant",
        "max_iter": EPOCHS,
        "tol": None,
        "random_state": 0,
    }
    model = {
        OURS: fc.DeltaRuleRegressor(learning_rate_init=0.01, weight_decay=1e-4, **same),
        "scikit-learn": linear_model.SGDRegressor(eta0=0.01, alpha=1e-4, **same),
    }[contender]
    race(lambda: model.fit(X, y), rounds=15)
    assert model.n_iter_ == EPOCHS
    assert model.score(X, y) > 0.95


@pytest.mark.filterwarnings("ignore:Maximum iterations")
@pytest.mark.parametrize("case", [PERCEPTRON], ids=str)
def test_sparse_perceptron(race, case, contender):
    """Ours has its pocket, for which it also scores all rows after each epoch."""
    X, y = sparse_rows()
    labels = y > 0
    model = {
        OURS: fc.PerceptronClassifier(max_iter=EPOCHS, random_state=0),
        "scikit-learn": linear_model.Perceptron(max_iter=EPOCHS, tol=None),
    }[contender]
    race(lambda: model.fit(X, labels), rounds=15)
    assert model.n_iter_ == EPOCHS
    assert model.score(X, labels) > 0.99


@pytest.mark.filterwarnings("ignore:.*Maximum iterations")
@pytest.mark.parametrize("case", [NETWORK], ids=str)
def test_sparse_network(race, case, contender):
    """One epoch, with the default momentum and penalty."""
    X, y = sparse_rows()
    model = (fc if contender == OURS else neural_network).MLPRegressor(
        hidden_layer_sizes=(16,), solver="sgd", max_iter=1, random_state=0
    )
    race(lambda: model.fit(X, y), rounds=2)
    assert model.t_ == N_ROWS
    assert model.loss_ == pytest.approx(y.var() / 2, rel=0.05)
