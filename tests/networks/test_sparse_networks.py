"""Networks on sparse rows give what they give on dense ones."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sparse_samples import sparse_rows

import fastcommittee as fc
from fastcommittee._networks.training import early_stopping
from fastcommittee._networks.training import trainer as training

pytestmark = pytest.mark.filterwarnings("ignore:Maximum iterations")

SGD = fc.MLPClassifier(
    (6,), "tanh", solver="sgd", alpha=0.01, batch_size=8, max_iter=3, random_state=0
).set_params(learning_rate_init=0.02)


@pytest.fixture
def rows(rng):
    X = sparse_rows(rng, 300, 3000)
    X.sum_duplicates()
    return X, rng.integers(3, size=300)


@pytest.fixture
def lazy_learners(monkeypatch):
    found, layer = [], training.LazyLayer
    monkeypatch.setattr(
        training, "LazyLayer", lambda one: found.append(one) or layer(one)
    )
    return found


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"batch_size": 1, "learning_rate": "cosine", "learning_rate_init": 0.005},
        {"learning_rate": "cosine", "weight_decay": 0.1},
        {"learning_rate": "invscaling", "nesterovs_momentum": False},
        {"dropout": 0.3, "class_weight": {0: 3}},
        {"early_stopping": True},
        {"early_stopping": "cv", "cv": 2},
        {"hidden_layer_sizes": ()},
    ],
    ids=str,
)
def test_sgd_gives_the_dense_result(rows, lazy_learners, options):
    (X, y), model = rows, clone(SGD).set_params(**options)
    dense = clone(model).fit(X.toarray(), y)
    assert not lazy_learners
    assert_allclose(model.fit(X, y).loss_curve_, dense.loss_curve_, rtol=2e-5)
    assert lazy_learners
    assert_allclose(model.coefs_[0], dense.coefs_[0], atol=1e-5)


def test_adam_gives_the_dense_bits(rows):
    (X, y), model = rows, clone(SGD).set_params(solver="adam")
    expected = clone(model).fit(X.toarray(), y).predict_proba(X.toarray())
    assert_array_equal(model.fit(X, y).predict_proba(X.astype("f")), expected)


@pytest.mark.parametrize("batch_size", [1, 8])
def test_a_bag_gives_the_dense_result_on_any_threads(rows, lazy_learners, batch_size):
    X, y = rows
    member = clone(SGD).set_params(batch_size=batch_size, learning_rate_init=0.005)
    bag = fc.BaggingClassifier(member, 9, max_features=0.9, random_state=0)
    expected = clone(bag).fit(X.toarray(), y).predict_proba(X.toarray())
    found = [bag.set_params(n_jobs=n).fit(X, y).predict_proba(X) for n in (1, 2)]
    assert len(lazy_learners) == 18
    assert_array_equal(*found)
    assert_allclose(found[0], expected, atol=1e-5)


def test_dense_validation_rows_serve_sparse_training(rows, rng):
    (X, y), given = (
        rows,
        {"X_val": rng.normal(size=(9, 3000)), "y_val": np.arange(9) % 3},
    )
    dense = clone(SGD).fit(X.toarray(), y, **given)
    found = clone(SGD).fit(X, y, **given).validation_loss_curve_
    assert_allclose(found, dense.validation_loss_curve_, rtol=1e-4)


def test_epochs_in_separate_calls_give_the_same_bits(rng):
    # So many rows take several stretches.
    X, y = sparse_rows(rng, 12_000, 500), rng.normal(size=12_000)
    model = fc.MLPRegressor(hidden_layer_sizes=300, solver="sgd", random_state=0)
    whole = clone(model.set_params(batch_size=20, max_iter=2)).fit(X, y)
    parts = model.partial_fit(X, y).partial_fit(X, y)
    assert_array_equal(parts.coefs_[0], whole.coefs_[0])
    assert parts.loss_curve_ == whole.loss_curve_


def test_the_pocket_scores_alike_on_any_threads(rng, monkeypatch):
    X, y = sparse_rows(rng, 600_000, 200_000), rng.integers(2, size=600_000)
    asked, found = [], []
    for n in (1, 3):
        monkeypatch.setattr(
            early_stopping, "blas_threads", lambda n=n: asked.append(n) or n
        )
        model = fc.PerceptronClassifier(max_iter=3, random_state=0).fit(X, y)
        found.append([model.coef_, model.validation_loss_curve_])
    assert set(asked) == {1, 3}
    assert model.best_validation_score_ == model.score(X, y)
    np.testing.assert_equal(*found)
