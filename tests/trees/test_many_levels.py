"""All the levels of a category count in trees, and meaningless ones do no harm."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone

import fastcommittee as fc

pytestmark = pytest.mark.filterwarnings("ignore:Some inputs do not have OOB scores")

N_ROWS = 8000
TREE = fc.TreeRegressor(random_state=0)
FOREST = fc.BaggingRegressor(TREE, 25, oob_score=True, random_state=0)
BOOSTED = fc.BoostedTreesRegressor(max_iter=20, learning_rate=0.3, random_state=0)


def shops(levels):
    return pd.DataFrame({"shop": [f"S{level}" for level in levels]})


def drawn(rng, n_levels=1000, n_rows=N_ROWS):
    """Return training and later rows, each with their levels."""
    levels, later = (
        rng.integers(n_levels, size=n_rows),
        rng.integers(n_levels, size=500),
    )
    return shops(levels), levels, shops(later), later


@pytest.mark.parametrize(
    "model",
    [
        TREE,
        fc.TreeRegressor(criterion="poisson", max_depth=6),
        fc.TreeRegressor(max_bins=30),
        FOREST,
        fc.AveragingRegressor(TREE, 2),
        fc.AdaBoostRegressor(fc.TreeRegressor(max_depth=5), n_estimators=5),
    ],
    ids=repr,
)
def test_a_thousand_levels_of_a_number(rng, model):
    X, levels, X_later, later = drawn(rng)
    effects = 10 + rng.normal(size=1000)
    model = clone(model).fit(X, effects[levels] + rng.normal(0, 0.1, N_ROWS))
    assert model.score(X_later, effects[later]) > 0.95
    assert_allclose(model.predict({"shop": "new"}), 10, atol=0.6)


@pytest.mark.parametrize(
    ("model", "n_classes"),
    [
        (fc.StumpClassifier(), 2),
        (fc.AdaBoostClassifier(n_estimators=20), 3),
        (fc.BaggingClassifier(fc.StumpClassifier(), 3), 2),
        (fc.TreeClassifier(), 5),
        (fc.TreeClassifier(), 30),
        (fc.BoostedTreesClassifier(max_iter=15, learning_rate=0.3), 20),
    ],
    ids=repr,
)
def test_a_thousand_levels_of_a_class(rng, model, n_classes):
    X, levels, X_later, later = drawn(rng)
    classes = rng.integers(n_classes, size=1000)
    assert clone(model).fit(X, classes[levels]).score(X_later, classes[later]) > 0.97


def test_the_last_of_many_outputs_counts(rng):
    X, levels, X_later, later = drawn(rng)
    effects = np.c_[np.zeros((1000, 19)), 1e200 * rng.normal(size=1000)]
    predicted = clone(TREE).fit(X, effects[levels]).predict(X_later)
    assert (
        np.corrcoef(predicted[:, -1] / 1e200, effects[later, -1] / 1e200)[0, 1] > 0.98
    )


def test_weights_decide_the_means(rng):
    X, levels, X_later, later = drawn(rng, 400)
    effects, is_heavy = rng.normal(size=400), rng.random(N_ROWS) < 0.5
    y = np.where(is_heavy, 1, -1) * effects[levels] + rng.normal(0, 0.1, N_ROWS)
    for light in 0, 1e-4:
        tree = (
            clone(TREE).set_params(max_depth=5).fit(X, y, np.where(is_heavy, 1, light))
        )
        assert tree.score(X_later, effects[later]) > 0.95


@pytest.mark.parametrize("n_levels", [200, 600])
def test_meaningless_levels_neither_leak_nor_win(rng, n_levels):
    X = shops(rng.integers(n_levels, size=3000))
    X[["a", "b", "c"]] = rng.random((3000, 3))
    y = 3 * X["a"] * X["b"] + X["c"] + rng.normal(0, 0.3, 3000)
    plain = clone(FOREST).fit(X.iloc[:2000, 1:], y[:2000])
    forest = clone(FOREST).fit(X[:2000], y[:2000])
    score = forest.score(X[2000:], y[2000:])
    assert score > plain.score(X.iloc[2000:, 1:], y[2000:]) - 0.02
    assert forest.oob_score_ < plain.oob_score_ + 0.02
    assert np.mean([tree.feature_importances_[0] for tree in forest]) < 0.08
    assert clone(FOREST).fit(X[["shop"]], rng.normal(size=3000)).oob_score_ < 0.05


def test_sets_of_many_levels_still_find_an_interaction(rng):
    levels, x = rng.integers(60, size=4000), rng.normal(size=4000)
    X, y = shops(levels).assign(x=x), rng.normal(size=60)[levels] * x
    assert clone(FOREST).fit(X[:3000], y[:3000]).score(X[3000:], y[3000:]) > 0.8


@pytest.mark.parametrize("main_effect", [0, 0.5])
def test_levels_of_ten_rows_still_find_an_interaction(rng, main_effect):
    scores = []
    for _ in range(3):
        levels, x = rng.integers(200, size=3000), rng.uniform(-1, 1, 3000)
        slopes, effects = rng.normal(size=(2, 200))
        X = shops(levels).assign(x=x)
        y = slopes[levels] * x + main_effect * effects[levels]
        scores.append(clone(FOREST).fit(X[:2000], y[:2000]).score(X[2000:], y[2000:]))
    assert np.mean(scores) > 0.5


def test_means_that_predict_nothing_are_left_out(rng):
    X, _, _, _ = drawn(rng)
    trees = [clone(TREE).fit(X, rng.normal(size=N_ROWS)) for _ in range(5)]
    assert sum("shop_mean0" in tree.export_text() for tree in trees) <= 2


@pytest.mark.parametrize("n_targets", [12, 30])
@pytest.mark.parametrize("are_classes", [False, True])
def test_the_encoder_gives_means_for_every_class_and_output(
    rng, n_targets, are_classes
):
    X, levels, _, _ = drawn(rng, 300, 3000)
    classes = np.arange(300) % n_targets
    y = np.char.mod("c%d", classes) if are_classes else np.eye(n_targets)[classes]
    encoder = fc.TableEncoder().fit(X, y[levels])
    is_mean = ["_mean" in name for name in encoder.get_feature_names_out()]
    assert is_mean.count(True) == min(n_targets, 16)
    by_level = encoder.transform(shops(range(300)))[:, is_mean]
    by_level /= np.linalg.norm(by_level, axis=1, keepdims=True)
    is_same = classes[:, np.newaxis] == classes
    assert (by_level @ by_level.T)[~is_same].max() < 0.97


def test_a_committee_tells_the_ninth_class_from_the_tenth(rng):
    X, levels, X_later, later = drawn(rng, 300, 3000)
    model = fc.CommitteeClassifier(1, cv=2, families=["trees"], random_state=0)
    assert model.fit(X, levels % 14).score(X_later, later % 14) > 0.95


def test_stored_named_and_drawn_by_column(rng, tmp_path):
    X, levels, X_later, later = drawn(rng, 300, 3000)
    X, X_later = X.assign(x=levels % 2), X_later.assign(x=later % 2)
    y = rng.normal(size=300)[levels]
    assert clone(TREE).fit(X, y).export_text().startswith("shop_mean0 <= ")
    assert fc.StumpClassifier().fit(X, y > 0).split_name_ == "shop_mean0"
    bag = fc.BaggingRegressor(TREE, 4, bootstrap_features=True, random_state=0).fit(
        X, y
    )
    fc.save(bag, tmp_path / "bag.fcm")
    bag, expected = fc.load(tmp_path / "bag.fcm"), bag.predict_members(X_later)
    for tree, places, own in zip(bag, bag.estimators_features_, expected, strict=True):
        with pytest.warns(UserWarning, match="taken in order"):
            assert_array_equal(tree.predict(X_later.iloc[:, places].to_numpy()), own)


@pytest.mark.parametrize(
    "model", [fc.TreeClassifier(max_depth=6), fc.StumpClassifier()], ids=repr
)
@pytest.mark.parametrize("is_array", [False, True])
def test_export(rng, model, is_array):
    runtime = pytest.importorskip("onnxruntime")
    levels = rng.integers(300, size=3000)
    y = rng.normal(size=300)[levels] + rng.normal(size=3000) > 0
    X, later = shops(levels), shops(range(305))
    feed = {"shop": later.to_numpy()}
    if is_array:
        X, later = (
            levels[:, np.newaxis],
            np.arange(305, dtype=np.float32)[:, np.newaxis],
        )
        feed = {"X": later}
    model = clone(model).set_params(categorical_features=[0]).fit(X, y)
    session = runtime.InferenceSession(fc.to_onnx(model).SerializeToString())
    assert_allclose(session.run(None, feed)[-1], model.predict_proba(later), atol=1e-6)


@pytest.mark.parametrize("form", ["float32", "int64", "frame", "mixed frame"])
@pytest.mark.parametrize("model", [TREE, BOOSTED], ids=["tree", "boosted"])
def test_codes_that_are_bare_numbers(rng, model, form, tmp_path):
    levels, effects = rng.integers(1000, size=N_ROWS), rng.normal(size=1000)
    X = np.c_[rng.integers(5, size=N_ROWS), levels]
    if "frame" in form:
        X = pd.DataFrame(X, columns=["size", "shop"])
        X = X.assign(town=rng.choice(["Ayr", "Ely"], N_ROWS)) if "mixed" in form else X
    else:
        X = X.astype(form)
    y = effects[levels] + rng.normal(0, 0.1, N_ROWS)
    tree = clone(model).set_params(max_depth=6).fit(X[:7000], y[:7000])
    fc.save(tree, tmp_path / "tree.fcm")
    tree = fc.load(tmp_path / "tree.fcm")
    assert tree.score(X[7000:], y[7000:]) > 0.95
    assert tree.feature_importances_[1] > 0.99
    assert_array_equal(tree.predict(X[:3]), tree.predict(X)[:3])
    runtime = pytest.importorskip("onnxruntime")
    session = runtime.InferenceSession(fc.to_onnx(tree).SerializeToString())
    types = {
        "tensor(float)": np.float32,
        "tensor(double)": float,
        "tensor(string)": object,
    }
    feed = {
        one.name: np.asarray(X if one.name == "X" else X[[one.name]], types[one.type])
        for one in session.get_inputs()
    }
    assert_allclose(session.run(None, feed)[0].ravel(), tree.predict(X), atol=1e-5)


def test_boosted_trees_read_codes_that_each_have_a_bin(rng):
    levels, effects = rng.integers(200, size=4000), rng.normal(size=200)
    X, y = levels[:, np.newaxis], effects[levels] + rng.normal(0, 0.1, 4000)
    assert clone(BOOSTED).fit(X[:3000], y[:3000]).score(X[3000:], y[3000:]) > 0.95


def test_boosted_codes_in_a_warm_start_and_in_sparse_rows(rng):
    levels, effects = rng.integers(1000, size=N_ROWS), rng.normal(size=1000)
    X, y = 1e9 + levels[:, np.newaxis], effects[levels] + rng.normal(0, 0.1, N_ROWS)
    model = clone(BOOSTED).set_params(warm_start=True, early_stopping=False)
    whole = clone(model).fit(X, y)
    model.set_params(max_iter=5).fit(X, y).set_params(max_iter=20).fit(X, y)
    later = np.r_[X[:20], [[np.nan], [0], [2e9], [1e9 + 0.5]]]
    assert_array_equal(model.predict(later), whole.predict(later))
    assert_array_equal(model.predict(sparse.csr_array(later)), whole.predict(later))
    assert_allclose(model.predict(later[20:]), 0, atol=0.6)
    runtime = pytest.importorskip("onnxruntime")
    session = runtime.InferenceSession(fc.to_onnx(model).SerializeToString())
    assert_allclose(session.run(None, {"X": later})[0], model.predict(later), atol=1e-5)


def test_out_of_bag_rows_are_counted(rng):
    X = rng.normal(size=(N_ROWS, 2))
    stumps = clone(FOREST).set_params(estimator__max_depth=1, n_estimators=17)
    with pytest.warns(UserWarning, match=r"only 7,99\d of the 8,000 rows"):
        stumps.fit(X, X.sum(axis=1))


def test_later_days_follow_the_last_and_not_the_mean(rng):
    days = rng.integers(600, size=N_ROWS)
    y = days / 60 + rng.normal(size=600)[days] + rng.normal(0, 0.1, N_ROWS)
    assert clone(FOREST).fit(days[:, np.newaxis], y).predict([[610]]) > 7
