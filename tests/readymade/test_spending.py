"""The committee trains the folds, and keeps the members, that the evidence calls for."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import fastcommittee as fc
from fastcommittee._base.data.evidence import count_evidence
from fastcommittee._base.data.training_data import TrainingData
from fastcommittee._readymade.selection.splits import enough_splits

QUICK = {"max_iter": 4, "effort": "fast", "random_state": 0}


def curve(rng, n_rows):
    X = rng.normal(size=(n_rows, 3))
    return X, np.sin(X[:, 0]) + X[:, 1] + rng.normal(0, 0.3, n_rows)


def share_held_out(model):
    rows = model.oof_prediction_.reshape(len(model.oof_prediction_), -1)
    return np.isfinite(rows[:, 0]).mean()


@pytest.mark.parametrize(
    ("n_rows", "share"), [(1200, 1), (5000, 0.4), (20_000, 0.1), (70_000, 0.05)]
)
def test_a_longer_table_holds_out_a_smaller_share(rng, n_rows, share):
    model = fc.CommitteeRegressor(**QUICK).fit(*curve(rng, n_rows))
    assert share_held_out(model) == pytest.approx(share, abs=0.001)


@pytest.mark.parametrize("given", [{"cv": 3}, {"n_estimators": 5}], ids=str)
def test_given_folds_or_networks_predict_every_row_out_of_fold(rng, given):
    model = fc.CommitteeRegressor(**QUICK | given).fit(*curve(rng, 20_000))
    assert share_held_out(model) == 1


def test_rare_events_and_few_groups_get_every_fold(rng):
    X, y = curve(rng, 20_000)
    assert share_held_out(fc.CommitteeClassifier(**QUICK).fit(X, y > 0)) < 0.5
    assert share_held_out(fc.CommitteeClassifier(**QUICK).fit(X, y > 2.7)) == 1
    assert share_held_out(fc.CommitteeRegressor(**QUICK).fit(X, y * (y > 2.7))) == 1
    groups = rng.integers(300, size=len(X))
    assert share_held_out(fc.CommitteeRegressor(**QUICK).fit(X, y, groups=groups)) == 1


def test_copies_are_no_evidence(rng):
    X = rng.normal(size=(400, 12))
    y = X[:, 0] + rng.normal(size=400)
    model = fc.CommitteeRegressor(**QUICK).fit(X.repeat(40, axis=0), y.repeat(40))
    assert np.isfinite(model.oof_prediction_[::40]).all()


def test_a_rare_class_that_is_made_to_count_gets_every_fold(rng):
    X, y = curve(rng, 12_000)
    labels = np.where(np.arange(len(y)) < 15, 2, y > 0)
    model = fc.CommitteeClassifier(**QUICK)
    assert share_held_out(model.fit(X, labels)) < 0.5
    assert share_held_out(model.set_params(class_weight="balanced").fit(X, labels)) == 1


def test_a_class_in_one_group_is_never_only_held_out():
    labels, groups = np.arange(6000) % 2, np.arange(6000)
    labels[:30], groups[:30] = 2, 0
    data = TrainingData(None, labels, groups=groups, classes=np.arange(3))
    lengths = set()
    for seed in range(60):
        splits = enough_splits(data, 5, 50, None, seed)
        assert np.isin(np.arange(30), splits[-1][0]).all()
        lengths.add(len(splits))
    assert min(lengths) == 1 < max(lengths)


@pytest.mark.parametrize("n_rows", [6000, 12_000])
@pytest.mark.parametrize(
    "given", [{"monotonic_cst": [0, 1, 0]}, {"families": ["linear"]}], ids=str
)
def test_members_can_disagree_without_networks(rng, given, n_rows):
    X, y = curve(rng, n_rows)
    model = fc.CommitteeRegressor(**QUICK | given).fit(X, y)
    assert (model.disagreement(X[:50]) > 0).all()


def test_evidence_is_that_of_the_target_with_least():
    y = np.c_[np.arange(1000) % 2, np.arange(1000) < 10].astype(float)
    assert count_evidence(TrainingData(None, y[:, 0]), None) == pytest.approx(1000)
    assert count_evidence(TrainingData(None, y), None) == pytest.approx(39.6)
    assert count_evidence(TrainingData(None, 0 * y), None) == 0


def test_one_fold_gives_honest_intervals_and_the_same_bits_on_any_threads(rng):
    (X, y), (later, truth) = curve(rng, 15_000), curve(rng, 5000)
    one, other = (fc.CommitteeRegressor(n_jobs=n, **QUICK).fit(X, y) for n in (1, 3))
    assert_array_equal(one.predict(later), other.predict(later))
    assert_array_equal(one.feature_importances_, other.feature_importances_)
    low, high = one.predict_interval(later)
    assert 0.87 < np.mean((low <= truth) & (truth <= high)) < 0.93
    assert len(one.estimators_) >= 2
    assert (one.disagreement(later) > 0).all()


def test_a_stored_network_has_only_the_weights_that_it_trained(rng):
    X, y = curve(rng, 400)
    model = fc.CommitteeRegressor(families=["networks"], random_state=0, max_iter=5)
    twin = pickle.loads(pickle.dumps(model.fit(X, y)))
    stored = [one for part in twin._model_.blend.parts for one in part.stored]
    assert all(one.coefs[0].any(axis=1).all() for one in stored)
    assert min(one.n_inputs for one in stored) < twin.estimators_[0].n_features_in_
    assert_array_equal(twin.predict(X), model.predict(X))


def test_hidden_weights_are_stored_in_halves_and_predict_as_floats(rng):
    X, y = curve(rng, 300)
    model = fc.CommitteeRegressor(families=["networks"], **QUICK).fit(X, y)
    twin = pickle.loads(pickle.dumps(model))
    *hidden, last = twin._model_.blend.parts[0].stored[0].coefs
    assert {one.dtype.name for one in hidden} == {"float16"}
    assert {last.dtype, *(one.dtype for one in twin.estimators_[0].coefs_)} == {
        np.dtype(np.float32)
    }
    assert_array_equal(twin.predict(X), model.predict(X))


@pytest.mark.parametrize("n_rows", [256, 257, 1000, 9001])
def test_blocks_of_rows_on_threads_give_each_row_its_own_bits(rng, n_rows):
    X, y = curve(rng, 300)
    model = fc.CommitteeRegressor(n_jobs=3, **QUICK).fit(X, y)
    rows = rng.integers(200, size=n_rows)
    assert_array_equal(model.predict(X[rows]), model.predict(X[:200])[rows])
    ends = np.array(model.predict_interval(X[:200]))
    assert_array_equal(model.predict_interval(X[rows]), ends[:, rows])
    members = model.predict_members(X[:200])
    assert_array_equal(model.predict_members(X[rows]), members[:, rows])


@pytest.mark.parametrize("is_weighted", [False, True])
def test_trees_are_stored_narrowly_and_come_back_whole(rng, is_weighted):
    X, y = curve(rng, 2000)
    model = fc.BoostedTreesRegressor(max_iter=100, early_stopping=False, random_state=0)
    model.fit(X, y, rng.random(len(y)) if is_weighted else None)
    trees, stored = model._model_.trees, pickle.dumps(model)
    again = pickle.loads(stored)._model_.trees
    for found, expected in zip(again.arrays(), trees.arrays(), strict=True):
        assert_array_equal(found, expected, strict=True)
    narrow = trees.stored_fields()
    assert narrow["tests"].dtype == np.uint8
    assert narrow["covers"].dtype == (np.float32 if is_weighted else np.uint16)
