"""One decision tree, as a user meets it."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from packaging.version import Version
from scipy import sparse
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from fastcommittee import TreeClassifier, TreeRegressor
from fastcommittee._trees.cart.grower import GrowthSettings

TWINS = [
    (TreeClassifier, DecisionTreeClassifier, "gini"),
    (TreeClassifier, DecisionTreeClassifier, "entropy"),
    (TreeRegressor, DecisionTreeRegressor, "squared_error"),
    (TreeRegressor, DecisionTreeRegressor, "poisson"),
]


def finest(model, X):
    return getattr(model, "predict_proba", model.predict)(X)


def with_both_ends(X):
    """Give the first column twice, with its missing values lowest and then highest."""
    return np.c_[np.nan_to_num(X[:, 0], nan=-1), np.nan_to_num(X, nan=99)]


# On NaN, scikit-learn 1.7 and older misplace rows while a tree grows, and 1.8 misjudges Poisson
# splits. The two filled columns offer the same splits, and every version gets them right.
FILLS = [with_both_ends]
if Version(sklearn.__version__) >= Version("1.9"):
    FILLS.append(np.asarray)


@pytest.mark.parametrize("fill", FILLS)
@pytest.mark.parametrize(("ours", "theirs", "criterion"), TWINS)
def test_few_values_give_scikit_learns_tree(rng, ours, theirs, criterion, fill):
    X, later = rng.integers(40, size=(2, 1500, 4)).astype(float)
    y = rng.poisson(1 + X[:, 0] / 10 + (X[:, 1] > X[:, 2]) * 2).clip(max=6)
    X[rng.random(1500) < 0.2, 0] = later[::5, 0] = np.nan
    settings = {"criterion": criterion, "max_depth": 4, "min_samples_leaf": 20}
    weights = rng.random(1500)
    found = ours(**settings).fit(X, y, weights)
    expected = theirs(**settings).fit(fill(X), y, weights)
    assert_allclose(finest(found, X), finest(expected, fill(X)))
    shares = expected.feature_importances_
    assert_allclose(found.feature_importances_, [shares[:-3].sum(), *shares[-3:]])
    assert len(np.unique(found.apply(later))) == expected.get_n_leaves()


def test_a_split_that_gains_nothing_is_still_made():
    X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    assert TreeClassifier().fit(X, y).predict(X).tolist() == y


def test_a_chain_deeper_than_the_stack():
    X = sparse.identity(1200, format="csr")
    y = 1.3 ** np.arange(1200)
    tree = TreeRegressor().fit(X, y)
    assert_array_equal(tree.predict(X), y)
    assert "(depth 1199) value" in tree.export_text()


@pytest.mark.parametrize(("offset", "scale"), [(1e12, 1), (0, 1e-300), (0, 1e300)])
def test_the_scale_of_the_targets_has_no_say(rng, offset, scale):
    X, y = rng.normal(size=(200, 3)), rng.integers(9, size=200)
    tree = TreeRegressor(max_depth=4, random_state=0)
    leaves = tree.fit(X, y).apply(X)
    assert_array_equal(tree.fit(X, offset + y * scale).apply(X), leaves)


@pytest.mark.parametrize("cls", [TreeClassifier, TreeRegressor])
@pytest.mark.parametrize("scale", [1e-310, 1e307])
def test_the_scale_of_the_weights_has_no_say(rng, cls, scale):
    X, y = rng.normal(size=(600, 3)), rng.integers(3, size=600)
    weights, tree = rng.integers(1, 9, 600), cls(max_depth=4, random_state=0)
    expected = finest(tree.fit(X, y, weights), X)
    assert_allclose(
        finest(tree.fit(X, y, weights * 2.0 ** np.log2(scale).round()), X), expected
    )


def test_very_light_rows_are_parted_well():
    X = np.arange(100.0)[:, None]
    tree = TreeClassifier().fit(X, X[:, 0] >= 90, np.where(X[:, 0] >= 90, 1e-13, 1))
    assert tree.export_text().startswith("x0 <= 89.5")


@pytest.mark.parametrize("label", [0, 1])
def test_missing_values_learn_their_side(label):
    X = np.array([[1.0], [2], [3], [4], [np.nan]])
    tree = TreeClassifier(max_depth=1).fit(X, [0, 0, 1, 1, label])
    assert tree.predict(X).tolist() == [0, 0, 1, 1, label]


@pytest.mark.parametrize(("weight", "label"), [(3, 0), (1, 1)])
def test_unmet_missing_values_go_to_the_heavier_side(weight, label):
    tree = TreeClassifier().fit([[1], [2], [3]], [0, 1, 1], [weight, 1, 1])
    assert tree.predict([[np.nan]]) == label


def test_being_missing_can_be_the_split():
    tree = TreeClassifier().fit([[1], [2], [np.nan]], [0, 0, 1])
    assert tree.predict([[-3e38], [3e38], [np.nan]]).tolist() == [0, 0, 1]
    assert tree.export_text().splitlines()[::2] == [
        "x0 is not missing",
        "x0 is missing",
    ]


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize("n_classes", [2, 4, 12])
@pytest.mark.filterwarnings("ignore:.* gives the target away")
def test_levels_are_split_as_sets(rng, frame, n_classes):
    shops = rng.integers(200, size=3000)
    X = frame({"shop": [f"shop {i}" for i in shops], "noise": rng.random(3000)})
    tree = TreeClassifier().fit(X, shops % n_classes)
    assert_array_equal(tree.predict(X), shops % n_classes)
    assert len(np.unique(tree.apply(X))) == n_classes
    unseen = frame({"shop": ["new", None], "noise": [0.5, 0.5]})
    assert len(set(tree.apply(unseen))) == 1


def test_a_categorical_type_of_numbers_has_no_order():
    X = pd.DataFrame({"code": pd.Categorical([1, 2, 3, 4])})
    assert TreeRegressor(max_depth=1).fit(X, [0, 9, 0, 9]).score(X, [0, 9, 0, 9]) == 1


def test_several_outputs(curve):
    X, y = curve
    Y = np.column_stack([y, X[:, 0]])
    assert_array_equal(TreeRegressor().fit(X, Y).predict(X), Y)


def test_sparse_rows_are_dense_rows(rng):
    X = sparse.random(300, 40, density=0.2, random_state=rng)
    y, tree = rng.random(300), TreeRegressor(max_depth=3, random_state=0)
    expected = tree.fit(X.toarray(), y).predict(X.toarray())
    assert_array_equal(tree.fit(X, y).predict(X), expected)


def test_names_and_labels_cannot_forge_lines():
    X = pd.DataFrame({"a\nb %s {0}": ["x\x1b[2J", "y"]})
    lines = TreeClassifier().fit(X, ["up\ndown", "$ok$"]).export_text().split("\n")
    assert len(lines) == 4
    assert all(line.isprintable() for line in lines)
    assert "%s {0}" in lines[0]


def test_dates_are_written_as_dates():
    X = pd.DataFrame({"day": pd.to_datetime(["2020-01-01", "2020-01-03"])})
    text = TreeRegressor().fit(X, [0, 1]).export_text()
    assert text.startswith("day <= 2020-01-02T00:03:12")


@pytest.mark.parametrize(
    ("given", "n_tried"),
    [
        (None, 40),
        ("sqrt", 6),
        ("log2", 5),
        (0.5, 20),
        (1e-9, 1),
        (1, 1),
        (1.0, 40),
        (99, 40),
    ],
)
def test_max_features(given, n_tried):
    assert GrowthSettings("gini", None, 1, given, 255).n_tried(40) == n_tried


@pytest.mark.filterwarnings("ignore:.* gives the target away")
def test_drawn_features_that_cannot_split_do_not_end_the_growth():
    X = np.zeros((50, 30))
    X[:, 7] = y = np.arange(50)
    assert_array_equal(TreeRegressor(max_features=1).fit(X, y).predict(X), y)


def test_min_samples_leaf_can_be_a_share(curve):
    leaves = TreeRegressor(min_samples_leaf=0.1).fit(*curve).apply(curve[0])
    assert 30 <= np.unique(leaves, return_counts=True)[1].min() < 60


@pytest.mark.parametrize(
    ("model", "y", "message"),
    [
        (TreeRegressor(criterion="poisson"), [1, -1], "none negative"),
        (TreeRegressor(criterion="poisson"), [0, 0], "not all zero"),
        (TreeRegressor(criterion="gini"), [0, 1], "'criterion' parameter"),
        (TreeRegressor(), np.eye(2, 5000), "4,096 classes or outputs"),
        (TreeClassifier(max_bins=256), [0, 1], "from 2 to 255"),
        (TreeClassifier(categorical_features=["age"]), [0, 1], "X lacks"),
    ],
)
def test_bad_input_is_named(model, y, message):
    with pytest.raises(ValueError, match=message):
        model.fit([[0], [1]], y)
