"""The public kernels give right answers."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from reference import Net, Optimiser, splitmix64
from scipy import special, stats

from fastcommittee import kernels
from fastcommittee._core import sampling

pytestmark = [pytest.mark.kernels, pytest.mark.usefixtures("isa")]


@pytest.mark.parametrize(("dtype", "rtol"), [(np.float32, 2e-6), (np.float64, 1e-14)])
@pytest.mark.parametrize("n_columns", [1, 2, 3, 4, 5, 7, 8, 9, 16, 31, 100])
def test_softmax(rng, dtype, rtol, n_columns):
    scores = rng.normal(1000, 4, (37, n_columns)).astype(dtype)
    found = kernels.softmax(scores)
    assert found.dtype == dtype
    assert_allclose(found, special.softmax(scores.astype(float), axis=1), rtol=rtol)
    assert_array_equal(kernels.softmax(scores[33]), found[33])
    assert kernels.softmax(scores, out=scores) is scores
    assert_array_equal(scores, found)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("n_columns", [3, 11])
def test_softmax_of_extreme_scores(dtype, n_columns):
    scores = np.full((5, n_columns), -np.inf, dtype)
    scores[0, :2] = 0, 0
    scores[1, :2] = np.finfo(dtype).max, np.finfo(dtype).min
    scores[2, :2] = 0, np.nan
    scores[3, :2] = 0, np.inf
    found = kernels.softmax(scores)
    assert_array_equal(found[:2, :3], [[0.5, 0.5, 0], [1, 0, 0]])
    assert np.isnan(found[2:]).all()


@pytest.mark.parametrize(("dtype", "atol"), [(np.float32, 2e-6), (np.float64, 1e-14)])
@pytest.mark.parametrize("shape", [(0, 2, 2), (1, 1, 1), (7, 3, 9), (150, 17, 4)])
def test_softmax_gate(rng, shape, dtype, atol):
    X = rng.normal(size=shape[:2]).astype(dtype)
    weights, bias = rng.normal(size=shape[1:]), rng.normal(size=shape[2])
    found = kernels.softmax_gate(X, weights, bias)
    assert (found.dtype, found.shape) == (dtype, shape[::2])
    assert_allclose(
        found,
        np.exp(X @ weights + bias) / np.exp(X @ weights + bias).sum(1)[:, None],
        atol=atol,
    )


@pytest.mark.parametrize("batch_size", [1, 4, 100])
@pytest.mark.parametrize("shape", [(1, 1), (7, 3), (20, 1), (9, 9)])
def test_delta_rule_epoch(rng, shape, batch_size):
    X, t = rng.normal(size=(30, shape[0])), rng.normal(size=(30, shape[1]))
    coef, intercept = np.zeros(shape, np.float32), np.zeros(shape[1], np.float32)
    twin = Net(
        [np.zeros(shape), np.zeros(shape[1])], "identity", "identity", "squared_error"
    )
    for _ in range(3):
        order = rng.integers(30, size=45)
        loss = kernels.delta_rule_epoch(
            coef,
            intercept,
            X,
            t,
            learning_rate=0.02,
            order=order,
            batch_size=batch_size,
        )
        assert loss == pytest.approx(
            Optimiser(0.02, batch_size).epoch(twin, X, t, order), 1e-5
        )
    assert_allclose(coef, twin.parameters[0], atol=1e-6)
    assert_allclose(intercept, twin.parameters[1], atol=1e-6)


@pytest.mark.parametrize("batch_size", [1, 7])
@pytest.mark.parametrize("momentum", [0.0, 0.6])
@pytest.mark.parametrize(
    "head", [("logistic", "logistic", "squared_error"), ("relu", "softmax", "log_loss")]
)
def test_backprop_epoch_carries_the_callers_velocities(rng, head, momentum, batch_size):
    X, t = rng.normal(size=(20, 5)), np.eye(3)[rng.integers(3, size=20)]
    arrays = [rng.normal(size=s).astype(np.float32) for s in [(5, 9), (9, 3), 9, 3]]
    velocities = [np.zeros_like(array) for array in arrays]
    twin = Net([array.astype(float) for array in arrays], *head)
    rule = {
        "batch_size": batch_size,
        "momentum": momentum,
        "weight_decay": 0.1 * momentum,
    }
    optimiser = Optimiser(0.05, **rule)
    rule |= dict(zip(["activation", "output", "loss"], head, strict=True))
    for _ in range(3):
        loss = kernels.backprop_epoch(
            arrays[:2],
            arrays[2:],
            X,
            t,
            learning_rate=0.05,
            velocities=velocities,
            **rule,
        )
        assert loss == pytest.approx(optimiser.epoch(twin, X, t, np.arange(20)), 1e-5)
    for i, array in enumerate(arrays):
        assert_allclose(array, twin.parameters[i], atol=1e-5)
        assert_allclose(velocities[i], optimiser.first[i], atol=1e-6)


def test_a_diverging_epoch_leaves_the_arrays_alone():
    coef, intercept = np.ones((1, 1), np.float32), np.ones(1, np.float32)
    X = np.full((50, 1), 1000.0)
    with pytest.raises(ValueError, match=r"non-finite.*lower learning_rate"):
        kernels.delta_rule_epoch(coef, intercept, X, np.zeros(50), learning_rate=1)
    assert (coef.item(), intercept.item()) == (1, 1)


@pytest.mark.parametrize("bad", [np.nan, np.inf])
@pytest.mark.parametrize("batch_size", [1, 2])
@pytest.mark.parametrize("activation", ["logistic", "relu"])
def test_an_epoch_names_a_bad_value_in_x(bad, batch_size, activation):
    arrays = [-np.ones(shape, np.float32) for shape in [(1, 1), (1, 1), 1, 1]]
    with pytest.raises(ValueError, match="Input X contains"):
        kernels.backprop_epoch(
            arrays[:2],
            arrays[2:],
            [[1], [bad]],
            [0, 1],
            learning_rate=0.1,
            batch_size=batch_size,
            activation=activation,
        )


def test_the_generator_is_splitmix64():
    # The first outputs of Vigna's reference code for the seed 1234567.
    words = splitmix64(1234567)
    assert [next(words), next(words)] == [6457827717110365317, 3203168211198807973]
    words = splitmix64(1234567)
    assert sampling.draw_uniform(2**30, 9, 1234567).tolist() == [
        next(words) >> 34 for _ in range(9)
    ]


def test_weighted_resample_known_answer():
    # The table of 1 : 0 : 3 : 4 by hand, each column as (own share, alias).
    table = [(0.5, 3), (0.0, 3), (1.0, 2), (0.5, 2)]
    words, expected = splitmix64(42), []
    for _ in range(200):
        word = next(words)
        share, alias = table[word >> 62]
        expected.append(word >> 62 if word % 2**32 < share * 2**32 else alias)
    assert kernels.weighted_resample([1, 0, 3, 4], 200, seed=42).tolist() == expected


def test_shuffle_known_answer():
    words, rows = splitmix64(5), list(range(9))
    for n in range(9, 1, -2):
        word = next(words)
        for last, bits in ((n - 1, word >> 32), (n - 2, word % 2**32)):
            other = bits * (last + 1) >> 32
            rows[last], rows[other] = rows[other], rows[last]
    assert sampling.permutation(9, 5).tolist() == rows


def test_every_permutation_is_equally_likely():
    drawn = [tuple(sampling.permutation(4, seed)) for seed in range(4800)]
    counts = np.unique(drawn, axis=0, return_counts=True)[1]
    assert len(counts) == 24
    assert stats.chisquare(counts).pvalue > 0.001


@pytest.mark.parametrize("scale", [1e-320, 1.0, 1e306])
@pytest.mark.parametrize("n", [2, 7, 300])
def test_weighted_resample_is_in_proportion_and_independent(rng, n, scale):
    weights = rng.integers(0, 20, n) * (rng.random(n) < 0.7)
    weights[:2] = 3, 100
    drawn = kernels.weighted_resample(weights * scale, 200_000, seed=n)
    counts, chances = np.bincount(drawn, minlength=n), weights / weights.sum()
    assert not counts[weights == 0].any()
    assert (
        stats.chisquare(counts[weights > 0], chances[weights > 0] * 200_000).pvalue
        > 0.001
    )
    pairs = stats.contingency.crosstab(drawn[::2] == 1, drawn[1::2] == 1).count
    assert stats.chi2_contingency(pairs).pvalue > 0.001


def test_weighted_resample_never_draws_a_zero_weight(rng):
    for seed in range(300):
        n = rng.integers(1, 40)
        weights = 10.0 ** rng.uniform(-300, 300 * (seed % 2) - 299, n) * (
            rng.random(n) < 0.5
        )
        weights[rng.integers(n)] = 1e-299
        assert weights[kernels.weighted_resample(weights, 500, seed=seed)].min() > 0


def test_weighted_resample_without_a_seed_differs_from_call_to_call():
    draws = [kernels.weighted_resample(np.ones(100), 50).tolist() for _ in range(2)]
    assert draws[0] != draws[1]
    assert kernels.weighted_resample([1], 0).shape == (0,)
