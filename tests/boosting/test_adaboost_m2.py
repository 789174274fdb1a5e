"""AdaBoost.M2, against its equations on the pairs of a row and a wrong label."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, special
from sklearn import datasets
from sklearn.base import clone
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.neighbors import KNeighborsClassifier

import fastcommittee as fc
from fastcommittee._networks.members import NetworkTrainer

NETWORK = fc.MLPClassifier((4,), learning_rate_init=0.03, batch_size=16, max_iter=4)
MEMBERS = [
    None,
    fc.TreeClassifier(max_depth=2),
    NETWORK,
    fc.MLPClassifier.textbook((2,), init_range=0.5, max_iter=8),
    fc.MLPClassifier((2,), solver="lbfgs", max_iter=8),
    fc.DeltaRuleClassifier(max_iter=3),
    LogisticRegression(),
    KNeighborsClassifier(15),
    RidgeClassifier(),
]


def classes(n_classes=4):
    return datasets.make_classification(
        200, 6, n_informative=4, n_classes=n_classes, random_state=0
    )


def m2(member=None, n_estimators=5, **options):
    return fc.AdaBoostClassifier(
        member, n_estimators=n_estimators, algorithm="M2", random_state=0, **options
    )


def twin(members, X, y, weights, rate=1):
    """Return each round's pairs (and the last ones), error, vote and summed votes."""
    is_wrong = y[:, None] != range(y.max() + 1)
    pairs, errors, votes, sums = [weights[:, None] * is_wrong], [], [], [0]
    for member in members:
        D = pairs[-1] = pairs[-1] / pairs[-1].sum()
        if hasattr(member, "predict_proba"):
            h = member.predict_proba(X)
        else:
            h = np.eye(y.max() + 1)[member.predict(X)]
        own = h[~is_wrong][:, None]
        errors.append((D * (1 - own + h)).sum() / 2)
        beta = (errors[-1] / (1 - errors[-1])) ** rate
        votes.append(np.log(1 / beta))
        sums.append(sums[-1] + votes[-1] * h)
        pairs.append(D * beta ** ((1 + own - h) / 2))
    pairs[-1] /= pairs[-1].sum()
    return pairs, np.array(errors), np.array(votes), np.array(sums[1:])


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("member", MEMBERS, ids=lambda one: type(one).__name__)
def test_m2_follows_its_equations(rng, member, n_classes):
    (X, y), weights = classes(n_classes), rng.uniform(0.5, 2, 200)
    model = m2(member, learning_rate=0.7, on_failure="stop").fit(X, y, weights)
    pairs, errors, votes, sums = twin(model.estimators_, X, y, weights, 0.7)
    assert len(model) > 1
    assert_allclose(model.estimator_errors_, errors)
    assert_allclose(model.estimator_weights_, votes)
    assert_allclose(model.sample_weights_, pairs[-1].sum(axis=1))
    assert_allclose(list(model.staged_predict_proba(X)), special.softmax(sums, axis=2))
    assert_allclose(model.predict_proba(X), special.softmax(sums[-1], axis=1))
    assert_array_equal(model.predict(X), sums[-1].argmax(axis=1))
    assert_allclose(
        list(model.staged_decision_function(X))[-1], model.decision_function(X)
    )
    shares, is_true = sums[-1] / votes.sum(), y[:, None] == range(n_classes)
    margins = shares[is_true] - np.where(is_true, 0, shares).max(axis=1)
    assert_allclose(model.margins(X, y), margins, atol=1e-12)


@pytest.mark.parametrize("sampling", ["auto", "reweight"])
def test_a_network_gets_the_rows_sums_and_the_labels_ratios(monkeypatch, sampling):
    (X, y), given, fit_weak = classes(), [], NetworkTrainer.fit_weak
    monkeypatch.setattr(
        NetworkTrainer,
        "fit_weak",
        lambda self, member: given.append(member.select()) or fit_weak(self, member),
    )
    model = m2(NETWORK, 3, sampling=sampling).fit(X, y)
    pairs = twin(model.estimators_, X, y, np.ones(200))[0]
    for selection, D in zip(given, pairs[:-1], strict=True):
        ratios = D / D.max(axis=1, keepdims=True)
        assert selection.resamples == (sampling == "auto")
        assert_allclose(selection.weights, 200 * D.sum(axis=1))
        assert_allclose(selection.output_weights, np.where(D, ratios, 1), rtol=1e-6)


@pytest.mark.parametrize("member", MEMBERS[2:6], ids=lambda one: type(one).__name__)
@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
def test_the_labels_ratios_reach_every_kind_of_training(monkeypatch, member, layout):
    X, y = classes()
    X = layout(np.pad(X, [(0, 0), (0, 200 * (layout is not np.asarray))]))
    weighted = m2(member, 2, sampling="resample").fit(X, y)
    monkeypatch.setattr(NetworkTrainer, "weighs_outputs", False)
    plain = m2(member, 2, sampling="resample").fit(X, y)
    first, second = (
        abs(one._model_.intercepts[-1] - other._model_.intercepts[-1]).max()
        for one, other in zip(weighted, plain, strict=True)
    )
    assert first < 1e-4 < second


def test_m2_boosts_stumps_that_are_too_weak_for_m1(digits):
    X, y = digits
    with pytest.raises(ValueError, match="M1 cannot boost"):
        fc.AdaBoostClassifier(algorithm="M1").fit(X, y)
    model = m2(n_estimators=150).fit(X, y)
    errors, scores = model.estimator_errors_, np.array(list(model.staged_score(X, y)))
    assert (1 - scores <= 9 * np.cumprod(2 * np.sqrt(errors * (1 - errors)))).all()
    assert scores[0] < 0.25 < 0.6 < scores[-1]


def test_two_classes_of_votes_are_m1():
    X, y = classes(2)
    model = m2(RidgeClassifier()).fit(X, y)
    expected = clone(model).set_params(algorithm="M1").fit(X, y)
    assert_allclose(model.estimator_weights_, expected.estimator_weights_)


def test_the_cap_holds_for_rows():
    model = m2(fc.TreeClassifier(max_depth=4), 20, max_weight=1.5).fit(*classes())
    assert model.sample_weights_.max() == pytest.approx(1.5 / 200)
    assert model.sample_weights_.sum() == pytest.approx(1)


def test_the_ends_of_a_fit():
    X, y = classes()
    assert m2(fc.TreeClassifier()).fit(X, y).stop_reason_ == "perfect_member"
    assert (m2().fit(X, 0 * y).predict_proba(X) == 1).all()
    with pytest.raises(ValueError, match="no better than chance"):
        m2(DummyClassifier(strategy="uniform")).fit(X, y)
    model = m2(n_estimators=60, n_iter_no_change=3)
    model.fit(X[:150], y[:150], X_val=X[150:], y_val=y[150:])
    assert model.stop_reason_ == "early_stopping"
    assert model.score(X[150:], y[150:]) == max(model.validation_scores_)


def test_a_vast_rate_keeps_the_weights_finite():
    with pytest.warns(UserWarning, match="collapsed after member 0"):
        model = m2(NETWORK, 4, learning_rate=1e6).fit(*classes())
    assert np.isfinite(model.sample_weights_).all()
    assert all(np.isfinite(member.coefs_[0]).all() for member in model)


def test_a_stored_model_goes_on_adding_probabilities(tmp_path):
    X, y = classes()
    model = m2(NETWORK).fit(X, np.array(list("abcd"))[y])
    expected = model.predict_proba(X)
    fc.save(model.set_params(algorithm="M1"), tmp_path / "m2.fcm")
    for twin_model in fc.load(tmp_path / "m2.fcm"), pickle.loads(pickle.dumps(model)):
        assert_array_equal(twin_model.predict_proba(X), expected)
