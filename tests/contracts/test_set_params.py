"""A fitted model stays as it is when its parameters change, until the next fit."""

import copy
import inspect
import pickle
from collections.abc import Iterator

import numpy as np
import pytest
from numpy.testing import assert_array_equal, assert_equal
from sklearn.base import is_classifier

import fastcommittee as fc
from tests.zoo import STORABLE, answers, examples, fitted

METHODS = [
    "predict",
    "predict_proba",
    "predict_log_proba",
    "decision_function",
    "transform",
    "score",
    "predict_members",
    "disagreement",
    "activations",
    "apply",
    "explain",
    "summary",
    "get_feature_names_out",
    "predict_interval",
    "predict_quantiles",
    "predict_set",
    "log_likelihood",
    "sample",
    "aic",
    "bic",
    "icl",
    "gate_proba",
    "posterior_proba",
    "export_text",
    "staged_predict",
    "staged_predict_proba",
    "staged_decision_function",
    "staged_score",
    "margins",
]
VALUES = [None, 7, 0.3, 1.2, True, False, (2,), [0], {0: 1}, ["trees"], "loss", 500]
# The manual says that this one acts on a fitted committee.
AT_PREDICTION = {"combine"}


def other_values(model, name):
    """List two other values that a parameter may have, and every other word."""
    if name == "estimator":
        return [
            fc.TreeClassifier() if is_classifier(model) else fc.TreeRegressor(),
            None,
        ]
    constraint, own = model._all_constraints()[name], repr(getattr(model, name))
    words = constraint.description.split("'")[1::2]
    values, words = (
        [one for one in some if constraint.holds(one) and repr(one) != own]
        for some in (VALUES, words)
    )
    return words + values[:2]


def changes(model):
    """Yield changes to all the parameters at once, until each has had all its values."""
    names = model.get_params(deep=False).keys() - AT_PREDICTION
    values = {name: other_values(model, name) for name in sorted(names)}
    fixed = {name for name in names if not values[name]}
    assert fixed <= {"loss"}  # a boosted classifier has only one
    for turn in range(max(map(len, values.values()))):
        yield {name: own[turn % len(own)] for name, own in values.items() if own}


def outcome(method, given):
    """Return what a method gives in a form that compares, or the words that it refuses with."""
    parameters = inspect.signature(method).parameters
    try:
        result = method(**{name: given[name] for name in given.keys() & parameters})
    except ValueError as refusal:
        return str(refusal)
    if isinstance(result, Iterator):
        return list(result)
    if isinstance(result, fc.Explanation):
        return result.values
    return result if isinstance(result, np.ndarray | tuple | list) else str(result)


def behaviour(model, X, y):
    given = {"X": X, "y": y, "quantiles": [0.2, 0.5], "random_state": 0}
    names = [name for name in METHODS if hasattr(model, name)]
    return {name: outcome(getattr(model, name), given) for name in names}


def graph(model):
    return outcome(lambda: [fc.to_onnx(model).graph.SerializeToString()], {})


@pytest.mark.parametrize("name", STORABLE)
def test_new_parameters_wait_for_the_next_fit(name, tmp_path):
    model, path = fitted(name), tmp_path / "model.fcm"
    X, y = examples(model)
    expected, expected_answers = behaviour(model, X[:20], y[:20]), answers(model, X)
    for change in changes(model):
        changed = copy.copy(model).set_params(**change)
        assert_equal(behaviour(changed, X[:20], y[:20]), expected, err_msg=str(change))
        fc.save(changed, path)
        for twin in fc.load(path), pickle.loads(pickle.dumps(changed)):
            assert_array_equal(answers(twin, X), expected_answers)


@pytest.mark.parametrize("name", STORABLE)
def test_nor_do_they_change_the_graph(name):
    pytest.importorskip("onnx")
    model = fitted(name)
    expected = graph(model)
    for change in changes(model):
        assert graph(copy.copy(model).set_params(**change)) == expected, change


def test_nor_do_those_of_a_member(iris):
    member = fc.MLPClassifier((3,), max_iter=3)
    bag = fc.BaggingClassifier(member, 2, random_state=0).fit(*iris)
    expected = bag.predict_proba(iris[0])
    bag.set_params(estimator__activation="tanh")
    bag[0].set_params(activation="logistic", skip_connections=True)
    assert_array_equal(bag.predict_proba(iris[0]), expected)


def test_weights_that_are_set_before_any_fit_get_the_units_of_the_parameters(iris):
    trained = fc.MLPRegressor(hidden_layer_sizes=3, activation="tanh", max_iter=1)
    built = copy.copy(trained)
    trained.fit(*iris)
    built.coefs_, built.intercepts_ = trained.coefs_, trained.intercepts_
    built.n_features_in_, built._n_targets_ = 4, 1
    assert_array_equal(built.predict(iris[0]), trained.predict(iris[0]))
