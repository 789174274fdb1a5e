"""One large network shares its batches among threads."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from threadpoolctl import threadpool_limits

from fastcommittee import AveragingClassifier, MLPClassifier
from fastcommittee._core.networks import sharding
from fastcommittee._networks.training import lbfgs

pytestmark = pytest.mark.kernels


@pytest.mark.parametrize("batch_size", [250, "full"])
def test_shards_give_the_same_bits_on_any_threads(digits, monkeypatch, batch_size):
    X, y = digits[0][:300], digits[1][:300]
    model = MLPClassifier(
        (500, 500), "tanh", solver="sgd", batch_size=batch_size, max_iter=2
    )
    unsharded = (
        AveragingClassifier(model, 1, random_state=0).fit(X, y, 1.0 + y).estimators_[0]
    )
    model.set_params(random_state=unsharded.random_state)
    teams, found = [], []
    monkeypatch.setattr(
        "fastcommittee._networks.training.sharding.Team",
        lambda *given: teams.append(given) or sharding.Team(*given),
    )
    for n_threads in (1, 3):
        monkeypatch.setattr(
            "fastcommittee._networks.training.sharding.blas_threads",
            lambda n=n_threads: n,
        )
        found.append(model.fit(X, y, 1.0 + y).coefs_)
    assert len(teams) == 2
    np.testing.assert_equal(*found)
    assert_allclose(model.loss_curve_, unsharded.loss_curve_, rtol=1e-6)
    for ours, theirs in zip(model.coefs_, unsharded.coefs_, strict=True):
        assert_allclose(ours, theirs, atol=1e-7)


@pytest.mark.filterwarnings("ignore:Maximum iterations")
def test_lbfgs_gives_the_same_bits_on_any_threads(digits, monkeypatch):
    (X, y), shards = digits, []
    monkeypatch.setattr(
        lbfgs, "Shard", lambda *given: shards.append(given) or sharding.Shard(*given)
    )
    model = MLPClassifier((300, 200), "tanh", solver="lbfgs", max_iter=3)
    member = AveragingClassifier(model, 1, random_state=0).fit(X, y, 1.0 + y)[0]
    model.set_params(random_state=member.random_state)
    for n_threads in (1, 3):
        monkeypatch.setattr(lbfgs, "blas_threads", lambda n=n_threads: n)
        with threadpool_limits(n_threads):
            np.testing.assert_equal(model.fit(X, y, 1.0 + y).coefs_, member.coefs_)
    assert len(shards) == 3
    monkeypatch.setattr(lbfgs, "count_shards", lambda learner: 1)
    assert member.loss_ == pytest.approx(model.fit(X, y, 1.0 + y).loss_, rel=1e-4)
