"""Committees of scikit-learn's trees are saved as ours, and damaged trees are refused."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.base import clone, is_classifier
from sklearn.dummy import DummyClassifier
from sklearn.tree import (
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    ExtraTreeRegressor,
)

import fastcommittee as fc
from fastcommittee._storage import archive

PRUNED = DecisionTreeClassifier(max_leaf_nodes=9, ccp_alpha=0.01, class_weight={"a": 2})
COMMITTEES = [
    fc.BaggingClassifier(),
    fc.BaggingClassifier(PRUNED, max_features=2, max_samples=12),
    fc.BaggingRegressor(),
    fc.BaggingRegressor(ExtraTreeRegressor(), bootstrap_features=True),
    fc.AveragingRegressor(
        DecisionTreeRegressor(criterion="poisson", max_features=1), 3
    ),
    fc.AdaBoostRegressor(n_estimators=5),
    fc.AdaBoostClassifier(PRUNED, n_estimators=5),
    fc.AdaBoostClassifier(PRUNED, n_estimators=5, algorithm="SAMME.R"),
    fc.BoostingByFilteringClassifier(DecisionTreeClassifier(max_depth=2), 30),
]


@pytest.fixture
def stored(tmp_path):
    def save_and_load(model):
        fc.save(model, tmp_path / "model.fcm")
        return fc.load(tmp_path / "model.fcm")

    return save_and_load


def fit(model, rng, convert=np.asarray):
    X = rng.normal(size=(200, 3))
    y = np.exp(X[:, 0] * X[:, 1] / 2)
    X[(y > 1) & (rng.random(200) < 0.3), 2] = np.nan
    y = np.array(list("abc"))[np.digitize(y, [0.9, 1.3])] if is_classifier(model) else y
    return clone(model).set_params(random_state=0).fit(convert(X), y), X, y


def near_the_thresholds(model, rng):
    """Make rows of the numbers about each threshold, in both precisions."""
    edges = np.concatenate([member.tree_.threshold for member in model.estimators_])
    low = edges[np.isfinite(edges)].astype(np.float32)
    singles = [np.nextafter(low, np.float32(side)) for side in (-np.inf, np.inf)]
    halves = np.concatenate([(low.astype(float) + one) / 2 for one in singles])
    values = [edges[np.isfinite(edges)], low, *singles, halves, np.full(50, np.nan)]
    values += [np.nextafter(halves, side) for side in (-np.inf, np.inf)]
    return rng.choice(np.concatenate(values), size=(20_000, 3))


def finest(model, X):
    return getattr(model, "predict_proba", model.predict)(X)


@pytest.mark.parametrize("model", COMMITTEES)
def test_the_predictions_are_the_same(model, stored, rng):
    model, X, y = fit(model, rng)
    loaded, later = stored(model), near_the_thresholds(model, rng)
    assert {type(tree) for tree in loaded.estimators_} <= {
        fc.TreeClassifier,
        fc.TreeRegressor,
    }
    for rows in later, later.astype(np.float32), sparse.csr_array(np.nan_to_num(later)):
        assert_array_equal(finest(loaded, rows), finest(model, rows))
    for ours, theirs in zip(loaded.estimators_, model.estimators_, strict=True):
        assert_array_equal(ours.feature_importances_, theirs.feature_importances_)
    assert_array_equal(finest(stored(loaded), later), finest(model, later))
    assert_array_equal(finest(loaded.fit(X, y), later), finest(model, later))


@pytest.mark.parametrize("model", COMMITTEES[2:6])
def test_named_columns(model, stored, rng):
    model, X, _ = fit(model, rng, lambda X: pd.DataFrame(X, columns=list("pqr")))
    frame = pd.DataFrame(X, columns=list("pqr"))
    assert_array_equal(stored(model).predict(frame), model.predict(frame))


def test_several_outputs_and_a_warm_start(stored, curve):
    X, Y = curve[0], curve[0][:, :2] ** 2
    model = fc.BaggingRegressor(n_estimators=2, warm_start=True, random_state=0)
    loaded = stored(model.fit(X, Y))
    assert_array_equal(loaded.predict(X), model.predict(X))
    loaded, model = (
        one.set_params(n_estimators=3).fit(X, Y) for one in (loaded, model)
    )
    assert_array_equal(loaded.predict(X), model.predict(X))


def test_a_constant_member_is_a_leaf(stored, rng):
    model, X, _ = fit(fc.BaggingClassifier(n_estimators=3), rng)
    model.estimators_[1] = DummyClassifier().fit(X, np.full(200, 2))
    assert_array_equal(stored(model).predict_proba(X), model.predict_proba(X))


def test_what_cannot_be_converted_is_refused(stored, rng):
    class Odd(DecisionTreeRegressor):
        pass

    with pytest.raises(ValueError, match="Odd is not one of"):
        stored(fit(fc.BaggingRegressor(Odd()), rng)[0])
    model, X, y = fit(fc.BaggingClassifier(), rng)
    model.estimators_[0] = DecisionTreeClassifier().fit(X, np.column_stack([y, y]))
    with pytest.raises(ValueError, match="several columns of labels"):
        stored(model)


@pytest.mark.parametrize(
    ("field", "place", "value", "message"),
    [
        ("children", 0, 0, "a child does not come after it"),
        ("children", 1, 1, "a child does not come after it"),
        ("children", 0, 6, "out of range"),
        ("children", 0, 3, "no parent, or more than one"),
        ("children", 6, 99, "a leaf's value is out of range"),
        ("features", 0, 3, "a split's feature is out of range"),
        ("thresholds", 0, np.nan, "thresholds is not finite"),
        ("kinds", 0, 2, "out of range"),
        ("values", 0, 7, "do not sum to 1"),
    ],
)
def test_a_damaged_tree_is_named(
    tmp_path, monkeypatch, rng, field, place, value, message
):
    tree = fc.TreeClassifier(max_depth=2, min_samples_leaf=20)
    tree = fit(tree, rng)[0]
    damaged = getattr(tree._model_.nodes, field).copy()
    damaged[place] = value
    nodes = replace(tree._model_.nodes, **{field: damaged})
    tree._model_ = replace(tree._model_, nodes=nodes)
    with monkeypatch.context() as patch:  # or save would refuse it too
        patch.setattr(archive, "_read", lambda *arguments: None)
        fc.save(tree, tmp_path / "tree.fcm")
    with pytest.raises(ValueError, match=message):
        fc.load(tmp_path / "tree.fcm")
