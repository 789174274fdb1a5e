"""One rule for a weight that would leave the other rows no say."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone, is_classifier
from sklearn.utils.class_weight import compute_sample_weight
from sklearn.utils.validation import has_fit_parameter
from zoo import ZOO

import fastcommittee as fc
from fastcommittee._base.checks.weights import check_heavy_rows, limited

WEIGHTED = [
    name
    for name, model in ZOO.items()
    if has_fit_parameter(model, "sample_weight") and hasattr(model, "predict")
]


@pytest.fixture
def plane(rng):
    X = rng.normal(size=(600, 5))
    return X, 1.6 * X[:, 0] + X[:, 1] + 0.3 * rng.normal(size=600)


def one_heavy(weight, n_rows=600):
    return np.where(np.arange(n_rows) == 7, weight, 1.0)


@pytest.mark.parametrize("name", WEIGHTED)
@pytest.mark.filterwarnings("error:sample_weight gives")
def test_every_estimator_names_the_row(name, plane):
    (X, y), model = plane, getattr(fc, name)()
    with pytest.raises(UserWarning, match=r"row 7 a weight of 1e\+08"):
        clone(model).fit(X, y > 0 if is_classifier(model) else y, one_heavy(1e8))


@pytest.mark.parametrize("weight", [1e5, 1e8, 1e12, 1e300])
@pytest.mark.filterwarnings("ignore:sample_weight gives")
def test_boosted_trees_still_learn_from_the_other_rows(weight, plane):
    (X, y), weights = plane, one_heavy(weight, 400)
    settings = {"max_iter": 40, "learning_rate": 0.2, "random_state": 0, "n_jobs": 1}
    for model, target in [
        (fc.BoostedTreesRegressor(**settings), y),
        (fc.BoostedTreesRegressor("absolute_error", **settings), y),
        (fc.BoostedTreesClassifier(**settings), y > 0),
    ]:
        model.fit(X[:400], target[:400], weights)
        assert model.score(X[400:], target[400:]) > 0.85


def test_honest_weights_pass_unchanged(rng):
    for weights in [
        np.array([370412.0, 46545, 3935, 317, 28, 3, 2, 1, 1]),  # counts of claims
        1e6 / np.arange(1, 500) ** 2,
        rng.lognormal(0, 3, 600),
        10 ** rng.uniform(-4, 4, 600),
        compute_sample_weight("balanced", np.arange(100_000) == 0),
        np.where(np.arange(600) < 100, 1, 1e-12),
        np.where(np.arange(600) < 3, 1.0, 0),
        np.full(600, 1e308),
    ]:
        assert_array_equal(check_heavy_rows(weights, "weights", True), weights)


def test_several_heavy_rows_and_validation_rows_are_named_too(plane):
    weights = np.where(np.arange(600) % 200 == 7, 1e9, 1)
    with pytest.warns(UserWarning, match="sample_weight_val gives row 7 .*3 rows"):
        fc.BoostedTreesRegressor(max_iter=1).fit(
            *plane, X_val=plane[0], y_val=plane[1], sample_weight_val=weights
        )


def test_adaboost_may_give_its_members_any_weights(plane):
    seen = []

    class Member(fc.StumpClassifier):
        def fit(self, X, y, sample_weight=None):
            seen.append(sample_weight.max() / np.median(sample_weight))
            return super().fit(X, y, sample_weight)

    X, y = plane[0], plane[0][:, 0] > 0
    y[X[:, 0].argmax()] = False
    fc.AdaBoostClassifier(Member(), n_estimators=2, learning_rate=4).fit(X, y)
    assert max(seen) > 1e8


@pytest.mark.parametrize("seed", range(5))
def test_limited_weights_differ_only_at_their_limit(seed):
    weights = np.random.default_rng(seed).lognormal(0, 5, 200)
    found = limited(weights)
    assert_allclose(found.max(), found.sum() / 20)
    assert_array_equal(found, np.minimum(weights, found.max()))
