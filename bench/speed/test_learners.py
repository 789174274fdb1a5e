"""Workloads C and H, and one large network: the delta rule, and prediction."""

import functools

import numpy as np
import pytest
from joblib import parallel_config
from sklearn import ensemble, linear_model, neural_network

import fastcommittee as fc

from ..job import Job, linear_classes
from ..race import CORES, OURS, Case

N_ROWS, EPOCHS = 100_000, 10
DELTA = {Case("C", f"100,000 x {d}", N_ROWS * EPOCHS, "row", 6): d for d in (20, 200)}
PREDICT = {
    Case("H", "1 row", 1, "call", 200): 1,
    Case("H", "100,000 rows", 1, "call", 11, 2 * 16 * N_ROWS * (16 + 5) * 64): N_ROWS,
}
LARGE = {
    Case(
        "One network", f"{job}, batch {job.batch_size}", job.steps, "row", 1, job.flops
    ): job
    for job in (
        Job((784, 512, 256, 10), 20_000, 1, 200, 2),
        Job((1000, 1024, 1024, 10), 20_480, 1, 2048, 2),
    )
}
LBFGS_ROWS, ITERATIONS = 20_000, 30
LBFGS = Case("One network", "50-100-10, L-BFGS", LBFGS_ROWS * ITERATIONS, "row", 1)


@pytest.mark.parametrize("contender", [OURS, "scikit-learn"])
@pytest.mark.parametrize("case", DELTA, ids=str)
def test_delta_rule(race, case, contender):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((N_ROWS, DELTA[case]), np.float32)
    y = X @ rng.standard_normal(DELTA[case], np.float32) + rng.standard_normal(
        N_ROWS, np.float32
    )
    same = {
        "learning_rate": "constant",
        "max_iter": EPOCHS,
        "tol": None,
        "random_state": 0,
    }
    model = {
        OURS: fc.DeltaRuleRegressor(learning_rate_init=1e-4, **same),
        "scikit-learn": linear_model.SGDRegressor(penalty=None, eta0=1e-4, **same),
    }[contender]
    race(lambda: model.fit(X, y), rounds=7)
    assert model.n_iter_ == EPOCHS
    assert np.mean((model.predict(X) - y) ** 2) < 1.05


@functools.cache
def same_committees():
    """Return the rows, and a committee of each library with the very same weights."""
    X, y = linear_classes(N_ROWS, 16, 5)
    ours = fc.BaggingClassifier(fc.MLPClassifier((64,), max_iter=5), 16)
    theirs = ensemble.BaggingClassifier(
        neural_network.MLPClassifier((64,), max_iter=5), 16
    )
    ours.fit(X[:2000], y[:2000])
    theirs.fit(X[:2000], y[:2000])
    for one, other in zip(ours.estimators_, theirs.estimators_, strict=True):
        other.coefs_, other.intercepts_ = one.coefs_, one.intercepts_
    theirs.estimators_features_ = ours.estimators_features_
    return X, ours, theirs


@pytest.mark.parametrize("contender", [OURS, "scikit-learn", "scikit-learn, threads"])
@pytest.mark.parametrize("case", PREDICT, ids=str)
def test_prediction(race, case, contender):
    X, ours, theirs = same_committees()
    X = X[: PREDICT[case]]
    model = ours if contender == OURS else theirs
    model.set_params(n_jobs=None if contender == "scikit-learn" else CORES)
    with parallel_config("threading"):
        found = race(lambda: model.predict_proba(X), rounds=200 if len(X) == 1 else 7)
    np.testing.assert_allclose(found, ours.predict_members(X).mean(axis=0), atol=1e-5)


@pytest.mark.parametrize("contender", [OURS, "scikit-learn"])
@pytest.mark.parametrize("case", LARGE, ids=str)
def test_one_large_network(race, case, contender):
    job = LARGE[case]
    model = (fc if contender == OURS else neural_network).MLPClassifier(
        job.sizes[1:-1], batch_size=job.batch_size, max_iter=job.epochs, random_state=0
    )
    X, y = job.data
    race(lambda: model.fit(X, y))
    assert model.t_ == job.steps
    assert model.score(X[:2000], y[:2000]) > 0.7


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("contender", [OURS, "scikit-learn"])
@pytest.mark.parametrize("case", [LBFGS], ids=str)
def test_lbfgs(race, case, contender):
    model = (fc if contender == OURS else neural_network).MLPClassifier(
        solver="lbfgs", max_iter=ITERATIONS, random_state=0
    )
    X, y = linear_classes(LBFGS_ROWS, 50, 10)
    race(lambda: model.fit(X, y))
    assert model.n_iter_ == ITERATIONS
    assert model.score(X, y) > 0.7
