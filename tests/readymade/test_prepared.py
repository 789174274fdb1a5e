"""What is prepared for prediction changes no answer, and is no part of the model."""

import gc
import pickle
import weakref
from concurrent.futures import ThreadPoolExecutor
from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from zoo import reweighted

import fastcommittee as fc
from fastcommittee._core.arrays import mean_in_order
from fastcommittee._core.boosting.tree_sums import TreeSums
from fastcommittee._core.pooling import are_finite, weighted_total, with_complements
from fastcommittee._core.tables.binning import MISSING, assign_bins
from fastcommittee._readymade.families import tree_settings

QUICK = {"cv": 2, "max_iter": 20, "effort": "fast", "random_state": 0}


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 4))
    y = X[:, 0] + X[:, 1] * X[:, 2]
    X[::9, 1], X[:, 3] = np.nan, rng.integers(3, size=200)
    return X, y


@pytest.fixture(
    scope="module",
    params=list(product([(1, 3), (32, 150), (21,)], [0, 2, 19])),
    ids=str,
)
def stored(request, data):
    """A committee's pickle, so that one fit serves every instruction set."""
    (hidden, n_classes), (X, y) = request.param, data
    kind = fc.CommitteeClassifier if n_classes else fc.CommitteeRegressor
    families = ["networks", "linear", "trees"][: 2 + (len(hidden) == 1)]
    model = kind(9, hidden_layer_sizes=hidden, categorical_features=[3], **QUICK)
    model.set_params(families=families, max_iter=4)
    with pytest.MonkeyPatch.context() as patch:
        # More rounds take long under the sanitizers, and show nothing more.
        patch.setattr(tree_settings.TreeHyperparameters, "n_rounds", lambda *_: 20)
        model.fit(X, y.argsort().argsort() * n_classes // len(y) if n_classes else y)
    return pickle.dumps(reweighted(model))


@pytest.mark.kernels
def test_a_row_has_the_same_bits_in_any_batch(isa, data, stored):
    X, model = data[0], pickle.loads(stored)
    predict = getattr(model, "predict_proba", model.predict)
    whole = predict(X)
    for size in 1, 3:
        parts = [predict(X[first : first + size]) for first in range(0, 12, size)]
        assert_array_equal(np.concatenate(parts), whole[:12])


def test_threads_share_a_model_from_its_first_prediction(data):
    X, y = data
    model = fc.CommitteeClassifier(families=["networks", "trees"], **QUICK).fit(
        X, y > 0
    )
    expected = pickle.loads(pickle.dumps(model)).predict_proba(X)
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(model.predict_proba, X[:, np.newaxis]))
    assert_array_equal(np.concatenate(found), expected)


def test_nothing_prepared_is_stored_or_outlives_its_fit(data):
    X, y = data
    model = fc.CommitteeRegressor(**QUICK).fit(X, y)
    stored, names = pickle.dumps(model), set(vars(model))
    before = model.predict(X)
    assert (pickle.dumps(model), set(vars(model))) == (stored, names)
    prepared = weakref.ref(model._model_)
    assert prepared() is model._model_
    assert np.corrcoef(model.fit(X, -y).predict(X), before)[0, 1] < -0.8
    gc.collect()
    assert prepared() is None


@pytest.mark.kernels
@pytest.mark.parametrize("growth", ["symmetric", "depthwise"])
def test_tree_sums_are_the_models_own(isa, data, growth):
    X, y = data
    options = {"growth": growth, "max_iter": 5, "random_state": 0}
    one = fc.BoostedTreesRegressor(**options).fit(X, y)
    three = fc.BoostedTreesClassifier(**options).fit(X, np.digitize(y, [-1, 1]))
    codes, a, b = one._codes(X, 1), one._model_, three._model_
    scores = a.scores(codes), b.scores(codes)
    expected = np.array([np.hstack(scores), np.hstack(scores[::-1])])
    sums = TreeSums([[a, b], [b, a]], len(codes))
    for n_rows in 1, 7, 200:
        sums.fill(codes[:, :n_rows].copy(), out := np.empty((2, n_rows, 4)))
        assert_array_equal(out, expected[:, :n_rows])
    longer = options | {"max_iter": 150, "early_stopping": False}
    other = fc.BoostedTreesRegressor(max_depth=3, **longer).fit(X, y**2)._model_
    single = TreeSums([[a, other], [other, other]], len(codes))
    first, second = scores[0], other.scores(codes)
    expected = np.array([np.hstack([first, second]), np.hstack([second, second])])
    for rows in np.split(np.arange(200), [*range(1, 40), 47, 55]):
        single.fill(codes[:, rows].copy(), found := np.empty((2, len(rows), 2)))
        assert_array_equal(found, expected[:, rows])
    with pytest.raises(ValueError, match="do not fit"):
        sums.fill(codes[1:], out)
    with pytest.raises(ValueError, match="tests column"):
        TreeSums([[a]], 1)
    with pytest.raises(ValueError, match="number of scores"):
        TreeSums([[a], [b]], len(codes))


@pytest.mark.kernels
@pytest.mark.parametrize("n_thresholds", [0, 1, 2, 7, 254])
def test_few_rows_are_binned_as_many_are(n_thresholds):
    thresholds, starts = np.arange(float(n_thresholds)), np.int64([0, n_thresholds])
    for value in *np.arange(-1, n_thresholds + 1, 0.5), np.nan:
        codes = np.empty((1, 1), np.uint8)
        assign_bins(np.full((1, 1), value, np.float32), thresholds, starts, codes)
        assert codes[0, 0] == (
            MISSING if np.isnan(value) else (thresholds < value).sum()
        )


@pytest.mark.kernels
def test_the_mean_is_summed_in_order(rng):
    stack = rng.normal(size=(20, 5, 3))
    assert_array_equal(mean_in_order(stack), sum(stack) / 20)


@pytest.mark.kernels
def test_the_steps_of_pooling_are_numpys(rng):
    p = rng.random((3, 5, 1))
    pairs, least = with_complements(p)
    assert_array_equal(pairs, np.concatenate([1 - p, p], axis=2))
    assert least == 1 - p.max()
    a, b = pairs[0], pairs[1, ::-1]
    assert_array_equal(weighted_total([a, b], [0.3, 0.7]), 0.3 * a + 0.7 * b)
    with pytest.raises(ValueError, match="differ in shape"):
        weighted_total([a, b[1:]], [0.3, 0.7])
    for bad in np.nan, -np.inf:
        pairs[-1, -1, -1] = bad
        assert not are_finite(pairs)
        assert are_finite(pairs[:, :-1])
