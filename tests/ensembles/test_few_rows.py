"""The short way for a few rows gives the bits of the long way, and is never stale."""

import copy
import pickle
import weakref

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone, is_classifier
from sklearn.tree import DecisionTreeClassifier

import fastcommittee as fc
from fastcommittee._ensembles.static import StaticCommittee

pytestmark = pytest.mark.filterwarnings("ignore:Maximum iterations")

SMALL = {"hidden_layer_sizes": (19, 5), "max_iter": 3}
MLP = fc.MLPClassifier(**SMALL)
COMMITTEES = [
    fc.BaggingClassifier(MLP, 3),
    fc.BaggingClassifier(MLP, 3, max_features=3, bootstrap_features=True),
    fc.BaggingClassifier(fc.MLPClassifier.textbook(**SMALL), 3, combine="sum"),
    fc.AveragingClassifier(fc.MLPClassifier(**SMALL, skip_connections=True), 2),
    fc.AveragingClassifier(fc.MLPClassifier((), max_iter=3), 2),
    fc.BaggingRegressor(fc.MLPRegressor(**SMALL, activation="silu"), 3),
    fc.AveragingRegressor(fc.MLPRegressor("gaussian", **SMALL), 2),
]


def ask(model, X):
    return model.predict_proba(X) if is_classifier(model) else model.predict(X)


def long_way(model, X):
    return ask(model, np.tile(X, (129, 1)))[: len(X)]


@pytest.fixture
def bag(iris):
    model = fc.BaggingClassifier(
        MLP, 3, max_features=3, warm_start=True, random_state=0
    )
    model.fit(*iris).predict(iris[0][:1])
    return model


@pytest.mark.kernels
@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("committee", COMMITTEES, ids=lambda one: type(one).__name__)
def test_few_rows_have_the_bits_of_many(isa, iris, monkeypatch, committee, n_classes):
    X, y = iris
    model = clone(committee).set_params(random_state=0).fit(X, y % n_classes)
    X = np.vstack([X[::9], 300 * X[::30]])  # the last are far from any boundary
    layouts = [X, X.astype("f"), np.asfortranarray(X), X[::-2]]
    expected = [long_way(model, rows) for rows in layouts]
    monkeypatch.delattr(StaticCommittee, "_ensemble_and_rows")
    for rows, answers in zip(layouts, expected, strict=True):
        assert_array_equal(ask(model, rows), answers, strict=True)
        for i in range(len(rows)):
            assert_array_equal(ask(model, rows[i : i + 1]), answers[i : i + 1])


def edit_in_place(bag, X, y):
    bag[1].coefs_[0] *= 2


def replace_a_layer(bag, X, y):
    bag[2].coefs_[1] = -bag[2].coefs_[1]


def replace_the_biases(bag, X, y):
    bag[0].intercepts_ = [-biases for biases in bag[0].intercepts_]


def edit_a_converted_layer(bag, X, y):
    bag[1].coefs_[0] = bag[1].coefs_[0].astype(float)
    bag.predict(X[:1])
    bag[1].coefs_[0] *= 2


def edit_another_container(bag, X, y):
    layers = np.empty(3, object)
    layers[:] = bag[1].coefs_
    bag[1].coefs_ = layers
    bag.predict(X[:1])
    layers[0] = -layers[0]


def edit_the_columns(bag, X, y):
    bag.estimators_features_[1][:] = np.roll(bag.estimators_features_[1], 1)


CHANGES = [
    edit_in_place,
    replace_a_layer,
    replace_the_biases,
    edit_a_converted_layer,
    edit_another_container,
    edit_the_columns,
    lambda bag, X, y: bag.estimators_.pop(),
    lambda bag, X, y: bag.estimators_.reverse(),
    lambda bag, X, y: bag.estimators_features_.reverse(),
    lambda bag, X, y: setattr(bag, "estimators_", bag.estimators_[:2]),
    lambda bag, X, y: bag.estimators_.__setitem__(
        1, DecisionTreeClassifier().fit(X[:, :3], y)
    ),
    lambda bag, X, y: bag[1].set_params(activation="tanh").partial_fit(X[:, :3], y),
    lambda bag, X, y: bag[1].partial_fit(X[:, :3], y),
    lambda bag, X, y: bag[1].fit(X[:, 1:], y),
    lambda bag, X, y: bag.set_params(combine="vote"),
    lambda bag, X, y: bag.set_params(n_estimators=4).fit(X, y),
    lambda bag, X, y: bag.set_params(warm_start=False).fit(X, 2 - y),
]


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_shows_in_the_next_answer(bag, iris, change):
    row = iris[0][:1]
    before = bag.predict_proba(row)
    change(bag, *iris)
    after = bag.predict_proba(row)
    fresh = copy.copy(bag)
    assert_array_equal(after, long_way(fresh, row))
    assert (after != before).any()


def test_rows_that_need_converting_or_a_message_get_it(bag, iris):
    row = np.rint(iris[0][:1])
    unaligned = np.frombuffer(b"-" + row.tobytes(), offset=1).reshape(1, 4)
    for other in row.astype(int), row.astype(">f8"), row.astype(object), unaligned:
        assert_array_equal(bag.predict_proba(other), bag.predict_proba(row))
    for bad, cause in [
        (row * np.nan, "NaN"),
        (row + 1e39, "too large"),
        (row * 0 - 2.0**63, "NaT"),
        (row[:, :3], "3 features"),
        (row[0], "2D array"),
        (row[:0], "0 sample"),
        (np.ma.masked_array(row, True), "masked"),
    ]:
        with pytest.raises(ValueError, match=cause):
            bag.predict(bad)
    bag.estimators_features_[0][0] = 4
    with pytest.raises(ValueError, match="index 4"):
        bag.predict(row)


def test_outputs_that_overflow_are_refused(bag, iris):
    bag[0].coefs_[-1][:] = np.nan
    with pytest.raises(ValueError, match="not finite"):
        bag.predict(iris[0][:1])


def test_a_model_of_named_columns_still_warns(iris):
    X, y = iris
    model = fc.BaggingClassifier(MLP, 2).fit(pd.DataFrame(X, columns=list("abcd")), y)
    with pytest.warns(UserWarning, match="feature names"):
        model.predict(X[:1])


def test_what_is_prepared_is_no_part_of_the_model(bag, iris):
    assert "_assembly" not in vars(bag)
    row = iris[0][:1]
    for twin in copy.deepcopy(bag), pickle.loads(pickle.dumps(bag)):
        assert_array_equal(twin.predict_proba(row), bag.predict_proba(row))
    member = weakref.ref(bag[0])
    bag.set_params(warm_start=False).fit(*iris)
    assert member() is None
