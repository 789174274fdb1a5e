"""Rounding later rows changes no answer, and fine differences are still learnt."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone, is_classifier
from zoo import ZOO, answers

import fastcommittee as fc
from fastcommittee._core.tables.binning import float32_edges
from fastcommittee._tables.encodings.thresholds import between

FEW = {"max_iter": 30, "early_stopping": False, "learning_rate": 0.5}
READY = {"cv": 2, "max_iter": 10, "effort": "fast"}
SPLITTERS = {
    "stump": fc.StumpClassifier(),
    "exact stump": fc.StumpClassifier(max_bins=None),
    "boosted stumps": fc.AdaBoostClassifier(n_estimators=20),
    "tree": fc.TreeRegressor(),
    "forest": fc.BaggingRegressor(fc.TreeRegressor(max_features=1), 5),
    "boosted trees": fc.BoostedTreesRegressor(**FEW),
}
MODELS = ZOO | SPLITTERS
MODELS |= {
    "BoostedTreesRegressor": fc.BoostedTreesRegressor(growth="depthwise", **FEW),
    "CommitteeRegressor": fc.CommitteeRegressor(2, families=["trees"], **READY),
    "MLPClassifier": fc.MLPClassifier((4,), max_iter=3),
    "TableEncoder": fc.TableEncoder(),
    "TreeRegressor": fc.TreeRegressor(max_bins=8),
}
ROUNDINGS = [
    lambda X: X.round(10),
    lambda X: np.vectorize(lambda x: float(f"{x:.12g}"))(X),
    lambda X: np.nextafter(X, np.inf),
    lambda X: np.nextafter(X, -np.inf),
]


def hourly_table(seed, dtype, tenths):
    """Return the hour's sine and cosine, some tenths, and a constant of rounded sums."""
    rng = np.random.default_rng(seed)
    hours, tenth = rng.integers(24, size=400), rng.choice(tenths, 400) / 10
    angles = dtype(2 * np.pi) * hours.astype(dtype) / dtype(24)
    sines, cosines = np.sin(angles), np.cos(angles)
    X = np.column_stack([sines, cosines, tenth, sines**2 + cosines**2])
    return X, np.sin(hours**2.0) + 3 * tenth


def fit(model, X, y):
    model = clone(model)
    if hasattr(model, "random_state"):
        model.set_params(random_state=0)
    return model.fit(X, y > np.median(y) if is_classifier(model) else y)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("name", MODELS)
def test_rounding_changes_no_answer(name, dtype):
    model = fit(MODELS[name], *hourly_table(0, dtype, [1, 3, 5, 9]))
    later, _ = hourly_table(1, np.float64, np.arange(10))
    expected = answers(model, later)
    for rounded in *(rounding(later) for rounding in ROUNDINGS), np.float32(later):
        assert_allclose(answers(model, rounded), expected, rtol=0, atol=1e-4)
    singles, _ = hourly_table(1, np.float32, np.arange(10))
    assert_allclose(answers(model, singles), expected, rtol=0, atol=1e-3)


@pytest.mark.parametrize("name", ["tree", "boosted trees", "CommitteeRegressor"])
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_the_many_errors_of_a_running_hour_get_no_split(name, dtype, rng):
    hours = rng.integers(8760, size=2000)
    X = np.c_[np.sin(2 * np.pi * hours / 24), np.cos(2 * np.pi * hours / 24)]
    model = fit(MODELS[name], X.astype(dtype), np.sin((hours % 24) ** 2.0))
    assert_allclose(model.predict(X.round(10)), model.predict(X), rtol=0, atol=1e-4)


def test_the_hour_is_still_known_once_it_is_rounded():
    X, y = hourly_table(0, np.float64, [1])
    for name in "tree", "boosted trees":
        assert fit(MODELS[name], X[:, :2], y).score(X[:, :2].round(10), y) > 0.97


@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_array])
def test_the_last_bits_are_not_worth_a_split(convert):
    X = np.array([[0.3, 0], [0.1 + 0.2, np.sin(np.pi)], [1, 1], [1, 1]] * 10)
    y = np.array([0, 1, 0, 1] * 10)
    for weights in None, np.ones(40):
        assert fc.StumpClassifier().fit(convert(X), y, weights).feature_ == -1
        tree = fc.TreeRegressor().fit(convert(X), y, weights)
        assert_array_equal(tree.predict(X), 0.5)


FINE = {
    "seconds": 1.7e9 + np.arange(40),
    "days": 20240101.0 + np.arange(40),
    "cents": 1e9 + np.arange(40) / 100,
    "p-values": np.logspace(-30, 0, 40),
}


@pytest.mark.parametrize("name", SPLITTERS)
@pytest.mark.parametrize("kind", FINE)
def test_fine_differences_are_split(kind, name):
    X = np.append(FINE[kind], 0).repeat(10)[:, np.newaxis]
    y = (X[:, 0] > FINE[kind][6]) * 1.0
    model = clone(SPLITTERS[name]).fit(X, y)
    assert_allclose(model.predict(X), y, atol=0.05)


@pytest.mark.parametrize("kind", FINE)
@pytest.mark.parametrize("place", [3, 35])
def test_the_committee_keeps_fine_differences(kind, place, rng, tmp_path):
    X = rng.choice(FINE[kind], (600, 1))
    y = (X[:, 0] > FINE[kind][place]) + rng.normal(size=600) / 100
    model = fit(MODELS["CommitteeRegressor"], X, y)
    assert model.score(X, y) > 0.98
    fc.save(model, tmp_path / "model.fcm")
    assert_array_equal(fc.load(tmp_path / "model.fcm").predict(X), model.predict(X))


def test_a_threshold_parts_its_values_and_suits_float32_if_it_can(rng):
    low = rng.normal(size=2000) * 10.0 ** rng.integers(-60, 30, 2000)
    shares = 10.0 ** rng.integers(-17, 2, 2000)
    high = np.nextafter(low + np.abs(low) * shares, np.inf)
    found = between(low, high)
    assert ((low <= found) & (found < high)).all()
    is_wide = (shares >= 1e-5) & (np.abs(low) > 1e-30)
    assert (found > (low + high) / 2)[is_wide].all()
    assert_array_equal(float32_edges(found)[is_wide], found[is_wide])


def test_rules_show_the_middles_of_their_gaps():
    for values, shown in [
        ([1, 3], "2"),
        ([0.1, 0.3], "0.2"),
        ([50, 51], "50.5"),
        ([2.0005, 2.0006], "2.000550151"),
    ]:
        tree = fc.TreeClassifier().fit(np.reshape(values, (2, 1)), [0, 1])
        assert tree.export_text().split()[2] == shown
