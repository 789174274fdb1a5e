"""Committees hold plain models, read a table once, and make estimators only when asked."""

import pickle
import warnings
import zipfile
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax
from sklearn.base import clone

import fastcommittee as fc
from fastcommittee._base.models.model import Explaining
from fastcommittee._storage import encoding

pytestmark = pytest.mark.filterwarnings("ignore:Maximum iterations")

MLP = fc.MLPClassifier((4,), max_iter=3)
TREE = fc.TreeClassifier(max_depth=3)
STUMP = fc.StumpClassifier()
COMMITTEES = [
    fc.AveragingClassifier(MLP, 3),
    fc.BaggingClassifier(MLP, 3, max_features=3),
    fc.BaggingClassifier(TREE, 3, max_features=3),
    fc.BaggingClassifier(STUMP, 3, combine="best"),
    fc.AdaBoostClassifier(n_estimators=3),
    fc.AdaBoostClassifier(TREE, n_estimators=3),
    fc.BoostingByFilteringClassifier(STUMP, 20),
]


def fitted(committee, X, y, **params):
    return clone(committee).set_params(random_state=0, **params).fit(X, y)


def is_wrapped(committee):
    return "estimators_" in vars(committee)


def twins(model, folder):
    fc.save(model, folder / "model.fcm")
    return fc.load(folder / "model.fcm"), pickle.loads(pickle.dumps(model))


def towns(n_rows):
    """Return a table with a category and a number, and its labels."""
    random = np.random.RandomState(0)
    town, size = random.choice(["Bonn", "Kiel", "Ulm"], n_rows), random.rand(n_rows)
    X = pd.DataFrame({"town": town, "size": size})
    return X, (town == "Kiel") ^ (size > 0.7) ^ (random.rand(n_rows) < 0.2)


def warnings_of(call, *arguments):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        call(*arguments)
    return [str(one.message) for one in caught]


@pytest.mark.parametrize("committee", COMMITTEES)
def test_estimators_are_made_once_and_only_when_asked_for(committee, iris, tmp_path):
    model = fitted(committee, *iris)
    expected = model.predict_proba(iris[0])
    for one in *twins(model, tmp_path), model:
        assert_array_equal(one.predict_proba(iris[0]), expected)
        assert not is_wrapped(one)
        assert one.estimators_ is one.estimators_
        assert {type(member) for member in one.estimators_} == {type(one.estimator_)}
        assert_array_equal(one.predict_proba(iris[0]), expected)
    assert not hasattr(clone(model), "estimators_")


def edit_weights(model):
    model[0].coefs_[0] *= 3


def assign_biases(model):
    model[0].intercepts_ = [biases + 1 for biases in model[0].intercepts_]


def edit_leaves(model):
    model[0].leaf_probabilities_[:] = model[0].leaf_probabilities_[::-1].copy()


def assign_threshold(model):
    model[0].threshold_ = 1e3


@pytest.mark.parametrize(
    ("index", "change"),
    [
        (0, edit_weights),
        (1, assign_biases),
        (2, lambda model: model.estimators_.pop()),
        (4, edit_leaves),
        (4, assign_threshold),
        (5, lambda model: model.estimators_.reverse()),
    ],
)
def test_a_change_is_followed_and_stored(index, change, iris, tmp_path):
    model, X = fitted(COMMITTEES[index], *iris), iris[0]
    before = model.predict_proba(X)
    change(model)
    after = model.predict_proba(X)
    assert (after != before).any()
    for twin in twins(model, tmp_path):
        assert_array_equal(twin.predict_proba(X), after)


@pytest.mark.parametrize(
    "second", [MLP, clone(MLP).set_params(hidden_layer_sizes=2), TREE]
)
def test_a_warm_start_keeps_the_parameters_of_each_fit(second, iris, tmp_path):
    model = fitted(fc.BaggingClassifier(MLP, 2, warm_start=True), *iris)
    model.set_params(estimator=second, n_estimators=3).fit(*iris)
    assert is_wrapped(model) == (second is TREE)
    for one in *twins(model, tmp_path), model:
        found = one.predict_proba(iris[0])
        each = [member.predict_proba(iris[0]) for member in one]
        assert_allclose(found, np.mean(each, axis=0), atol=1e-6)
        members = [clone(member).set_params(random_state=None) for member in one]
        assert list(map(repr, members)) == list(map(repr, [MLP, MLP, second]))


def test_networks_that_were_refitted_on_fewer_classes_vote_on_those(iris):
    X, y = iris
    model = fitted(COMMITTEES[0], X, y)
    model.predict(X)
    for member in model:
        member.fit(X[y > 0], y[y > 0])
    mean = np.mean([member.predict_proba(X) for member in model], axis=0)
    assert_allclose(model.predict_proba(X), np.insert(mean, 0, 0, axis=1), atol=1e-6)
    assert_array_equal(model.predict(X[-1:]), 1 + mean[-1:].argmax(axis=1))


@pytest.mark.parametrize("n_refitted", [1, 3])
@pytest.mark.parametrize("committee", COMMITTEES[4:6])
def test_boosted_members_that_were_refitted_on_fewer_classes_vote_on_those(
    committee, n_refitted, iris
):
    X, y = iris
    model = fitted(committee, X, y)
    for member in model[:n_refitted]:
        member.fit(X[y > 0], y[y > 0])
    ballots = [np.eye(3)[member.predict(X)] for member in model]
    sums = np.tensordot(model.estimator_weights_, ballots, 1)
    assert_allclose(model.predict_proba(X), softmax(sums, axis=1))


def test_a_committee_is_pickled_while_its_members_are_first_read(iris, monkeypatch):
    model, encode = fitted(COMMITTEES[2], *iris), encoding.Encoder.encode

    def read_and_encode(self, value, path):
        assert len(model.estimators_) == 3  # as another thread might
        return encode(self, value, path)

    monkeypatch.setattr(encoding.Encoder, "encode", read_and_encode)
    twin = pickle.loads(pickle.dumps(model))
    assert_array_equal(twin.predict_proba(iris[0]), model.predict_proba(iris[0]))


@pytest.mark.parametrize("member", [MLP, TREE])
def test_a_warm_start_after_a_cut_gives_each_member_its_own_draw(member, iris):
    X, y = iris
    whole = fitted(fc.BaggingClassifier(member, 5, max_features=2), X, y)
    warm = fitted(whole, X, y, n_estimators=3, warm_start=True)
    del warm.estimators_[1:]
    warm.set_params(n_estimators=5).fit(X, y)
    assert_array_equal(warm.estimators_features_, whole.estimators_features_)
    assert_array_equal(warm.estimators_samples_, whole.estimators_samples_)
    assert_allclose(warm.predict_proba(X), whole.predict_proba(X), atol=1e-5)


@pytest.mark.parametrize("committee", COMMITTEES)
def test_a_committee_whose_list_was_emptied_says_so(committee, iris):
    model = fitted(committee, *iris)
    model.estimators_.clear()
    with pytest.raises(ValueError, match="estimators_ is empty"):
        model.predict(iris[0])


@pytest.mark.parametrize("committee", COMMITTEES[1:4])
def test_a_member_that_is_added_to_a_bag_needs_its_columns(committee, iris):
    model = fitted(committee, *iris)
    model.estimators_.append(model[0])
    with pytest.raises(ValueError, match="has the columns of only 3"):
        model.predict(iris[0])


def test_members_keep_the_parameters_that_they_were_trained_with(iris):
    model = fitted(COMMITTEES[0], *iris)
    model.estimator_.set_params(activation="tanh")
    assert model[0].activation == MLP.activation


def test_averaged_networks_know_the_names_of_the_columns(iris):
    frame = pd.DataFrame(iris[0], columns=list("abcd"))
    model = fitted(COMMITTEES[0], frame, iris[1])
    assert model[0].feature_names_in_.tolist() == list("abcd")


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda fit: replace(fit, estimator=TREE), "of another kind"),
        (lambda fit: replace(fit, seeds=[]), "no seed"),
        (
            lambda fit: replace(
                fit, models=[replace(one, hidden="tanh") for one in fit.models]
            ),
            "does not match its parameters",
        ),
    ],
)
def test_damaged_members_are_refused(damage, message, iris, tmp_path):
    model = fitted(COMMITTEES[0], *iris)
    model._members_ = list(map(damage, model._members_))
    with pytest.raises(ValueError, match=message):
        fc.save(model, tmp_path / "model.fcm")


@pytest.mark.parametrize("learner", [TREE, STUMP])
def test_a_model_predicts_and_explains_by_itself(learner, iris):
    X, estimator = iris[0], clone(learner).fit(*iris)
    model, expected = estimator._model_, estimator.predict_proba(X)
    assert_array_equal(model.predict(X), expected)
    assert_array_equal(model.ensemble([model] * 2).answers(X), [expected] * 2)
    how = Explaining(np.arange(4), 4, X.mean(axis=0))
    assert_allclose(model.contributions(X, how).totals, expected, atol=1e-12)


@pytest.mark.filterwarnings("ignore:Some inputs do not have OOB")
@pytest.mark.parametrize(
    "committee",
    [
        fc.AveragingClassifier(TREE, 2),
        fc.BaggingClassifier(TREE, 5, oob_score=True),
        fc.BaggingClassifier(STUMP, 5),
    ],
)
def test_rows_of_weight_zero_teach_nothing_about_the_columns(committee):
    X, y = towns(200)
    is_present = np.arange(200) % 2 == 1
    spoilt = X.astype(object)
    spoilt.loc[~is_present] = "Graz", "unknown size"
    weighted = clone(committee).set_params(random_state=0).fit(spoilt, y, is_present)
    dropped = fitted(committee, X[is_present], y[is_present])
    assert weighted[0]._model_.features.schema.kinds == ["category", "number"]
    assert_array_equal(weighted.predict_proba(X), dropped.predict_proba(X))


@pytest.mark.parametrize("member", [TREE, STUMP])
def test_a_stream_of_tables_is_learnt_once_whatever_its_batches(member):
    X, y = towns(3000)
    X.loc[::10, "size"] = -999  # which looks like a code for missing values
    member = clone(member).set_params(categorical_features=["town"])
    expected = warnings_of(clone(member).fit, X[:100], y[:100])
    assert expected
    answers = []
    for size in 30, 100, 3000:
        model = fc.BoostingByFilteringClassifier(member, 100, random_state=0)
        batches = [(X[i : i + size], y[i : i + size]) for i in range(0, 3000, size)]
        assert warnings_of(model.fit_stream, batches, [False, True]) == expected
        assert len(model.estimators_) > 1
        assert len({one._model_.features for one in model.estimators_}) == 1
        answers.append(model.predict_proba(X))
    assert_array_equal(answers[0], answers[1])
    assert_array_equal(answers[0], answers[2])


@pytest.mark.parametrize("index", [1, 2, 4])
def test_the_small_arrays_of_many_members_share_entries(
    index, iris, tmp_path, monkeypatch
):
    monkeypatch.setattr(encoding, "MANY_ARRAYS", 0)
    committee = clone(COMMITTEES[index]).set_params(n_estimators=20)
    model = fitted(committee, *iris)
    loaded, _ = twins(model, tmp_path)
    assert_array_equal(loaded.predict_proba(iris[0]), model.predict_proba(iris[0]))
    n_drawn = len(getattr(model, "estimators_features_", []))
    with zipfile.ZipFile(tmp_path / "model.fcm") as file:
        assert len(file.namelist()) < n_drawn + 15
    if index == 1:
        for one in loaded, model:
            edit_weights(one)
        assert_array_equal(loaded.predict_proba(iris[0]), model.predict_proba(iris[0]))


@pytest.mark.parametrize(
    "damage", [{"start": -1}, {"start": 10**6}, {"shape": [-1, 3]}, {"start": 0.5}]
)
def test_a_part_outside_its_array_is_refused(damage, iris, tmp_path, monkeypatch):
    add = encoding.JoinedArrays.add
    monkeypatch.setattr(encoding, "MANY_ARRAYS", 0)
    monkeypatch.setattr(
        encoding.JoinedArrays, "add", lambda *given: add(*given) | damage
    )
    with pytest.raises(ValueError, match="part of an array is out of range"):
        fc.save(fitted(COMMITTEES[4], *iris), tmp_path / "model.fcm")
