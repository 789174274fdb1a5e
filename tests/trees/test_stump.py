"""The stump, and its kernels against plain NumPy."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse, special
from sklearn.datasets import make_classification
from sklearn.tree import DecisionTreeClassifier

from fastcommittee import StumpClassifier
from fastcommittee._core.boosting import reweighting as boosting
from fastcommittee._core.trees import stump
from fastcommittee._trees.stump import blocks as columns

SIZES = [1, 2, 3, 4, 5, 15, 16, 17, 31, 32, 33, 100]


def best_split(X, y, weights, criterion):
    """Try every threshold of every feature."""

    def score(rows):
        totals = np.bincount(y[rows], weights[rows])
        return (totals**2).sum() / totals.sum() if criterion == "gini" else totals.max()

    best, split = score(slice(None)), (-1, 0.0)
    for feature, column in enumerate(X.T):
        values = np.unique(column)
        for threshold in (values[1:] + values[:-1]) / 2:
            own = score(column <= threshold) + score(column > threshold)
            if own > best + 1e-9:
                best, split = own, (feature, threshold)
    return split


@pytest.mark.filterwarnings("ignore:No column is left")
@pytest.mark.kernels
@pytest.mark.parametrize("layout", ["binned", "sorted", "sparse"])
@given(
    seed=st.integers(0, 10**6),
    n_rows=st.sampled_from(SIZES),
    n_features=st.integers(1, 9),
    n_classes=st.integers(1, 5),
    criterion=st.sampled_from(["gini", "error"]),
)
def test_finds_the_best_split(
    isa, layout, seed, n_rows, n_features, n_classes, criterion
):
    rng = np.random.default_rng(seed)
    X = rng.integers(-3, 4, (n_rows, n_features)) * rng.integers(2, size=n_features)
    y, weights = rng.integers(n_classes, size=n_rows), rng.random(n_rows) + 0.01
    model = StumpClassifier(criterion, None if layout == "sorted" else 256)
    model.fit(sparse.csr_array(X) if layout == "sparse" else X, y, weights)
    expected = best_split(X, y, weights, criterion)
    assert (model.feature_, model.threshold_) == pytest.approx(expected, abs=1e-3)


@pytest.mark.kernels
@pytest.mark.parametrize("n_rows", SIZES)
def test_sum_leaves(isa, rng, n_rows):
    table = rng.integers(4, size=(5, n_rows)).astype(float)
    features = rng.integers(5, size=7, dtype=np.int32)
    thresholds, leaves = rng.integers(4, size=7) * 1.0, rng.normal(size=(7, 2, 3))
    expected = sum(
        leaf[(table[feature] > threshold).astype(int)]
        for feature, threshold, leaf in zip(features, thresholds, leaves, strict=True)
    )
    found = stump.sum_leaves(table, features, thresholds, leaves)
    np.testing.assert_array_equal(found.T, expected)


@pytest.mark.kernels
@pytest.mark.parametrize("n_rows", SIZES)
@pytest.mark.parametrize("step", [0.0, 0.7, -40.0, 1e9])
def test_reweight(isa, rng, n_rows, step):
    logs, losses = rng.normal(size=n_rows) - 900, rng.random(n_rows)
    raised = logs + step * losses
    shares = boosting.reweight(logs, losses, step, 1e-12)
    np.testing.assert_array_equal(logs, raised - raised.max())
    expected = np.maximum(special.softmax(raised), 1e-12)
    np.testing.assert_allclose(shares, expected, rtol=1e-13)


@pytest.mark.kernels
@pytest.mark.parametrize("n_coins", [0, 1, 10, 200])
def test_match_coins(rng, n_coins):
    outcomes = (rng.random(100) < 0.3).astype(np.uint8)
    coins, expected = rng.integers(2, size=n_coins, dtype=np.uint8), []
    for row, outcome in enumerate(outcomes):
        if len(expected) < n_coins and outcome == coins[len(expected)]:
            expected.append(row)
    assert boosting.match_coins(outcomes, coins).tolist() == expected


def ints(*values):
    return np.array(values, np.int32)


def search():
    return stump.Search(stump.Labels(ints(0, 1), 2), np.ones(2), np.ones(2), True, 0)


@pytest.mark.kernels
@pytest.mark.parametrize(
    "call",
    [
        lambda: stump.Labels(ints(0, 2), 2),
        lambda: stump.Labels(ints(-1), 2**40),
        lambda: stump.Labels(ints(), 2),
        lambda: stump.Labels(ints(0), 1).tally(np.zeros(2, np.uint8), np.ones(1)),
        lambda: stump.Labels(ints(0), 2).look_up(
            np.zeros(1, np.uint8), np.ones((2, 1))
        ),
        lambda: search().among_binned(np.ones((1, 3), np.uint8), np.ones(1, np.uint8)),
        lambda: search().among_binned(np.ones((2, 2), np.uint8), np.ones(1, np.uint8)),
        lambda: search().among_sorted(ints(3), np.ones(1, np.uint8), np.int64([0, 1])),
        lambda: search().among_sorted(ints(0), np.ones(1, np.uint8), np.int64([0, 2])),
        lambda: stump.sum_leaves(
            np.ones((1, 1)), ints(1), np.ones(1), np.ones((1, 2, 1))
        ),
        lambda: stump.sum_leaves(
            np.ones((1, 1)), ints(0), np.ones(1), np.ones((1, 1, 1))
        ),
        lambda: boosting.reweight(np.ones(2), np.ones(1), 1, 0),
    ],
)
def test_kernels_refuse_inconsistent_arrays(call):
    with pytest.raises(ValueError, match=r"must|Expected|needs|bins"):
        call()


@pytest.mark.parametrize("seed", range(4))
def test_exact_stump_is_scikit_learns_tree(seed):
    X, y = make_classification(600, 8, n_informative=5, n_classes=4, random_state=seed)
    weights = np.random.default_rng(seed).exponential(size=600)
    tree = DecisionTreeClassifier(max_depth=1).fit(X, y, weights)
    model = StumpClassifier(max_bins=None).fit(X, y, weights)
    np.testing.assert_allclose(model.predict_proba(X), tree.predict_proba(X))
    np.testing.assert_allclose(model.feature_importances_, tree.feature_importances_)


@pytest.mark.parametrize("max_bins", [256, None])
def test_ties_go_to_the_first_feature_across_blocks(rng, monkeypatch, max_bins):
    monkeypatch.setattr(columns, "BINNED_BLOCK", 1)
    monkeypatch.setattr(columns, "SORTED_BLOCK", 1)
    for _ in range(10):
        x = rng.normal(size=200)
        X = np.column_stack([*rng.normal(size=(5, 200)), x, *[-x] * 6])
        y = x + 0.3 * rng.normal(size=200) > 0
        assert (
            StumpClassifier("gini", max_bins).fit(X, y, rng.random(200)).feature_ == 5
        )


@pytest.mark.parametrize("max_bins", [2, 16, 256])
def test_binning_treats_sparse_and_repeated_rows_alike(rng, max_bins):
    X = rng.normal(size=(900, 3)) * (rng.random((900, 3)) < 0.6)
    y, counts = X[:, 1] + rng.normal(size=900) > 0.5, rng.integers(4, size=900)
    splits = {
        (model.feature_, model.threshold_)
        for model in (
            StumpClassifier(max_bins=max_bins).fit(*data)
            for data in [
                (X, y, counts),
                (sparse.csc_array(X), y, counts),
                (X.repeat(counts, axis=0), y.repeat(counts)),
            ]
        )
    }
    assert len(splits) == 1


def test_a_common_value_does_not_use_up_the_bins():
    x = np.concatenate([-np.arange(1.0, 301), np.zeros(100_000)])
    model = StumpClassifier().fit(x[:, np.newaxis], x < -150)
    assert abs(model.threshold_ + 150.5) < 1.001


@pytest.mark.parametrize("max_bins", [256, None])
@pytest.mark.parametrize("low", [np.float32(2**23), 2.0**52 + 1, 1e13, 0.0])
def test_parts_neighbouring_floats_that_are_more_than_rounding_apart(low, max_bins):
    X = np.array([[low], [np.nextafter(low, 2 * low + 1)]])
    model = StumpClassifier(max_bins=max_bins).fit(X, [0, 1])
    assert model.predict(X).tolist() == [0, 1]


@pytest.mark.parametrize("scale", [1e-300, 1e300])
def test_the_scale_of_the_weights_does_not_matter(scale):
    model = StumpClassifier().fit([[0], [1], [2]], [0, 0, 1], np.full(3, scale))
    assert model.threshold_ == pytest.approx(1.5, abs=1e-4)


def test_wide_sparse_rows_stay_sparse(rng):
    rows, features = rng.integers(50_000, size=5000), rng.integers(10**6, size=5000)
    features[:500] = 777_777
    X = sparse.csr_array((np.ones(5000), (rows, features)), (50_000, 10**6))
    y = np.isin(np.arange(50_000), rows[:500])
    model = StumpClassifier().fit(X, y)
    assert (model.feature_, model.score(X, y)) == (777_777, 1)


@pytest.mark.filterwarnings("ignore:No column is left")
def test_without_a_useful_split_it_predicts_the_heaviest_class():
    model = StumpClassifier().fit(np.ones((3, 2)), list("aab"), [1, 1, 6])
    assert model.feature_ == -1
    assert not model.feature_importances_.any()
    assert model.predict_proba([[-5, 0], [5, 0]]).tolist() == [[0.25, 0.75]] * 2
