"""A level is the same in another case, another container or after rounding."""

import string

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

import fastcommittee as fc

EFFECTS = np.array([3.0, -1, 4, 0, 2])
MODELS = pytest.mark.parametrize(
    "model",
    [fc.TreeRegressor(), fc.BoostedTreesRegressor(learning_rate=0.5, max_iter=40)],
    ids=["tree", "boosted"],
)


def level_names(labels):
    encoder = fc.TableEncoder(max_categories=1000).fit([[one] for one in labels])
    return [name.removeprefix("x0=") for name in encoder.get_feature_names_out()]


@pytest.mark.parametrize(
    "spellings",
    [
        ["North", "north", "NORTH", "nORTH", "\uff2e\uff4f\uff52\uff54\uff48"],
        ["McDonald", "Mcdonald", "MCDONALD"],
        ["new york", "New  York", "New York."],
        ["STRASSE", "Straße"],
        ["NY", "\uff2e\uff39"],
        ["No", "no", "NO"],
        [0.3, 0.1 + 0.2, float(np.float32(0.3))],
    ],
)
def test_one_level_in_its_commonest_spelling(spellings):
    labels = spellings * 2 + spellings[:1] + ["yes", "other"] * 2
    assert level_names(labels) == [str(spellings[0]), "other", "yes"]


def test_short_codes_keep_their_case():
    vowels = ["i", "I", "u", "U", "Aa", "AA", "aa", "No", "NO"]
    assert set(level_names([*vowels, "other", "Other"] * 2)) == {*vowels, "Other"}


@pytest.mark.filterwarnings("ignore:.*They look like codes")
@pytest.mark.parametrize("length", [3, 4, 11])
def test_base64_codes_keep_their_case(rng, length):
    letters = list(string.ascii_letters + string.digits)
    codes = {"".join(rng.choice(letters, length)) for _ in range(100)}
    codes = sorted(codes | {code.swapcase() for code in codes})
    assert set(codes) == set(level_names(codes * 2))


def test_a_new_code_is_not_its_twin_in_another_case():
    with pytest.warns(UserWarning, match="'x0' has categories that differ only in"):
        encoder = fc.TableEncoder().fit([["aBc1"], ["aBC1"], ["xYz2"]] * 2)
    assert not encoder.transform([["XyZ2"]]).any()


@MODELS
def test_careless_typing_gives_the_clean_fit(rng, model, tmp_path):
    words = np.array(["North", "South", "East", "West", "Centre"])
    levels = rng.integers(5, size=300)
    styles = rng.choice([str, str, str, str.lower, str.upper, str.swapcase], 300)
    clean = pd.DataFrame({"side": words[levels]})
    typed = pd.DataFrame(
        {"side": [f(w) for f, w in zip(styles, words[levels], strict=True)]}
    )
    y = EFFECTS[levels] + rng.normal(size=300)
    model = clone(model).set_params(random_state=0)
    expected = model.fit(clean, y).predict(clean)
    fc.save(model.fit(typed, y), tmp_path / "model.fcm")
    model = fc.load(tmp_path / "model.fcm")
    assert_array_equal(model.predict(typed), expected)
    assert_array_equal(model.predict(typed.to_dict("records")), expected)


def test_class_labels_are_not_merged():
    with pytest.warns(UserWarning, match="kept as separate classes"):
        tree = fc.TreeClassifier().fit([[0], [1]], ["North", "north"])
    assert list(tree.classes_) == ["North", "north"]


def containers(codes):
    """Yield tables of one column of whole numbers."""
    yield [{"code": code} for code in codes]
    for dtype in "int64", "uint64", "Int64", "category", "int64[pyarrow]", object:
        yield pd.DataFrame({"code": pd.Series(codes, dtype=dtype)})
    yield pl.DataFrame({"code": codes})
    yield pa.table({"code": codes})


@MODELS
def test_codes_that_float64_would_merge(model):
    codes, y = [2**60 + i for i in range(5)] * 30, np.tile(EFFECTS, 30)
    for table in containers(codes):
        fitted = clone(model).fit(table, y)
        for later in containers(codes[:5]):
            assert_allclose(fitted.predict(later), EFFECTS, atol=0.05)
    rows = [[code] for code in codes]
    for array in rows, np.array(rows), np.array(rows, np.uint64):
        for declared in "auto", [0]:
            fitted = clone(model).set_params(categorical_features=declared)
            assert_allclose(fitted.fit(array, y).predict(array), y, atol=0.05)


@pytest.mark.parametrize("dtype", ["Int64", "category"])
def test_long_codes_beside_missing_values_and_floats(dtype):
    codes = pd.array([2**60 + i for i in range(4)] + [None], "Int64")
    X = pd.DataFrame({"code": codes, "size": 0.5}).astype({"code": dtype})
    tree = fc.TreeRegressor().fit(pd.concat([X] * 40), np.tile(EFFECTS, 40))
    assert_array_equal(tree.predict(X), EFFECTS)
    with pytest.raises(ValueError, match="'code' held codes too long for float64"):
        tree.predict({"code": float(2**60 + 1), "size": 0.5})


def test_two_merged_codes_among_many_make_a_category(rng):
    codes = np.append(rng.integers(2**62, size=50), [2**60, 2**60 + 1])
    X, y = np.tile(codes, 12)[:, np.newaxis], np.tile(np.arange(52.0), 12)
    assert_allclose(fc.TreeRegressor().fit(X, y).predict(X), y, atol=0.5)


@MODELS
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_fractions_as_levels_survive_rounding(model, dtype):
    levels = np.array([0.1, 0.2, 0.1 * 3, 1 / 3, 1e-3 / 7])
    X = pd.DataFrame({"dose": np.tile(levels, 30).astype(dtype)})
    model = clone(model).set_params(categorical_features=["dose"])
    model.fit(X, np.tile(EFFECTS, 30))
    narrow = levels.astype(np.float32)
    for later in levels, narrow, levels.round(12), narrow.astype(float).round(12):
        frame = pd.DataFrame({"dose": later})
        for table in frame, frame.to_dict("records"), frame.astype(str):
            assert_allclose(model.predict(table), EFFECTS, atol=0.05)


@pytest.mark.parametrize(
    ("levels", "new"),
    [
        ([2**24, 5, 6], 2**24 + 1),
        ([0.1, 0.2, 0.3], 0.1001),
        ([1.7e9 + 0.5, 1.7e9 + 1.5, 1.7e9 + 2.5], 1.7e9 + 3.5),
    ],
)
def test_a_new_number_is_not_its_neighbour(levels, new):
    encoder = fc.TableEncoder(categorical_features=[0])
    assert not encoder.fit([[one] for one in levels * 2]).transform([[new]]).any()


@pytest.mark.parametrize(
    ("labels", "later"),
    [
        (["North", "nOrth", "\uff33outh", "South", "East"], None),
        ([2**60 + i for i in range(5)], None),
        (np.float32([0.1, 0.2, 0.3, 0.7, 1.1]), [0.1, 0.2, 0.3, 0.7, 1.1]),
        ([0.1, 0.2, 0.3, 1 / 3, 1.1], np.float32([0.1, 0.2, 0.3, 1 / 3, 1.1]).tolist()),
    ],
)
@pytest.mark.parametrize(
    "model",
    [
        fc.TreeRegressor(),
        fc.CommitteeRegressor(n_estimators=2, cv=2, families=["trees"]),
    ],
    ids=["tree", "committee"],
)
def test_a_graph_knows_the_same_spellings(model, labels, later):
    runtime = pytest.importorskip("onnxruntime")
    X = pd.DataFrame({"level": np.tile(labels, 20)})
    model = clone(model).set_params(categorical_features=["level"])
    model.fit(X, np.tile(EFFECTS, 20))
    session = runtime.InferenceSession(fc.to_onnx(model).SerializeToString())
    texts = np.array([[str(one)] for one in later or labels], object)
    found = session.run(None, {"level": texts})[0]
    assert_allclose(found.ravel(), model.predict(X[:5]), atol=1e-4)
