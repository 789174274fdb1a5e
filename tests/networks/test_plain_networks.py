"""Networks train, predict, explain and check themselves without an estimator."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.special import softmax
from sklearn.base import clone

import fastcommittee as fc
from fastcommittee._base.data.plan import Member, Selection, make_plan
from fastcommittee._base.data.training_data import TrainingData
from fastcommittee._base.models.model import Explaining
from fastcommittee._base.stored import InconsistencyError
from fastcommittee._core.mutation_guard import MutationGuard
from fastcommittee._networks.ensemble import (
    FewRowsMean,
    NetworkEnsemble,
)
from fastcommittee._networks.estimators.base import as_estimator
from fastcommittee._networks.training.examples import class_examples
from fastcommittee._networks.training.output_layers import class_outputs
from fastcommittee._networks.training.settings import (
    NetworkSettings,
    Optimiser,
    Start,
    Stopping,
)
from fastcommittee._networks.training.trainer import train_networks

SMALL = {"hidden_layer_sizes": (5,), "max_iter": 3, "random_state": 0}
ESTIMATORS = [
    fc.MLPClassifier(**SMALL),
    fc.MLPClassifier.textbook(**SMALL),
    fc.MLPRegressor(**SMALL),
    fc.MLPRegressor("gaussian", **SMALL),
    fc.MLPRegressor("poisson", skip_connections=True, **SMALL),
    fc.DeltaRuleClassifier(max_iter=3, random_state=0),
    fc.DeltaRuleRegressor(max_iter=3, random_state=0),
    fc.PerceptronClassifier(max_iter=3, random_state=0),
]
every_estimator = pytest.mark.parametrize(
    "estimator", ESTIMATORS, ids=lambda one: type(one).__name__
)


@pytest.fixture
def job(iris):
    X, y = iris
    data = TrainingData(X, y.astype(np.int32), classes=np.arange(3))
    last = class_outputs(data)
    optimiser = Optimiser(0.05, "adam", batch_size=32, shuffle=True)
    settings = NetworkSettings(
        last.above([6], "tanh"), last.readout, optimiser, Stopping(10), Start()
    )
    return class_examples(data), settings


def test_a_network_learns_and_keeps_its_record(job, iris):
    X, y = iris
    (network,) = train_networks(*job, [Member(0)])
    assert (network.predict(X).argmax(axis=1) == y).mean() > 0.9
    assert_allclose(network.predict(X), softmax(network.scores(X), axis=1), atol=1e-6)
    training = network.training
    assert (training.stop_reason, training.n_epochs) == ("max_iter", 10)
    assert (len(training.loss_curve), training.rows_seen) == (10, 1500)
    assert_array_equal(
        pickle.loads(pickle.dumps(network)).predict(X), network.predict(X)
    )


def test_training_goes_on_from_a_network_and_leaves_that_one_alone(job):
    examples, settings = job
    half = settings.stopped_by(max_epochs=5)
    (whole,) = train_networks(examples, settings, [Member(0)])
    (first,) = train_networks(examples, half, [Member(0)])
    before = first.coefs[0].copy()
    (second,) = train_networks(examples, half, [Member(0)], earlier=first)
    np.testing.assert_equal(second.layers, whole.layers)
    assert second.training.loss_curve == whole.training.loss_curve
    assert_array_equal(first.coefs[0], before)
    assert len(first.training.loss_curve) == 5


def test_an_estimator_is_a_wrapped_network(job, iris):
    mlp = fc.MLPClassifier(
        (6,), "tanh", alpha=0, batch_size=32, learning_rate_init=0.05, max_iter=10
    )
    (network,) = train_networks(*job, [Member(7)])
    wrapped = as_estimator(network, mlp, np.arange(3), seed=7)
    assert not hasattr(mlp, "coefs_")
    refitted = clone(wrapped).fit(*iris)
    assert_array_equal(wrapped.predict_proba(iris[0]), refitted.predict_proba(iris[0]))
    assert wrapped.loss_curve_ == refitted.loss_curve_


def test_a_network_refuses_other_shapes(job):
    (network,) = train_networks(*job, [Member(0)])
    network.check_stored(4, 3)
    short = replace(network, coefs=network.coefs[:1])
    for one, shape in (network, (5, 3)), (network, (4, 2)), (short, (4, 3)):
        with pytest.raises(InconsistencyError):
            one.check_stored(*shape)


def test_members_with_their_own_columns_answer_together(job, iris):
    X, columns = iris[0], np.array([3, 1], np.int32)
    networks = train_networks(*job, make_plan([0, 1], Selection(features=columns)))
    alone = [network.predict(X[:, columns]) for network in networks]
    assert_allclose(
        NetworkEnsemble(networks, [columns] * 2).answers(X), alone, atol=1e-6
    )
    widened = [network.widened(columns, 4) for network in networks]
    assert_allclose(NetworkEnsemble(widened).answers(X), alone, atol=1e-6)


@every_estimator
@pytest.mark.parametrize("n_classes", [2, 3])
def test_every_way_of_running_a_group_agrees(estimator, n_classes, iris):
    X, y = iris[0], iris[1] % n_classes
    networks = [
        clone(estimator).set_params(random_state=seed).fit(X, y)._model_
        for seed in range(2)
    ]
    group, alone = NetworkEnsemble(networks), [one.predict(X) for one in networks]
    assert_array_equal(group.answers(X), alone)
    assert_allclose(group.prepared_for(X).answers(X), alone, atol=1e-6)
    assert_allclose(group.mean_answers(X), np.mean(alone, axis=0), atol=1e-6)
    scores = np.mean([one.scores(X) for one in networks], axis=0)
    assert_allclose(group.mean_scores(X), scores, atol=1e-5)
    if group.readout.kind != "votes":
        few_rows_mean = FewRowsMean(group, 4)
        assert few_rows_mean.is_guarded_by(MutationGuard(()))
        assert_array_equal(few_rows_mean(X[:3]), group.mean_answers(X)[:3])


@every_estimator
def test_contributions_add_up_to_the_scores(estimator, iris):
    X, y = iris
    network = clone(estimator).fit(X, y)._model_
    how = Explaining(np.array([0, 1, 1, 2]), 3, X.mean(axis=0))
    for rows in X[:9], sparse.csr_array(X[:9]):
        found = network.contributions(rows, how)
        assert found.values.shape == (9, 3, network.n_scores)
        assert_allclose(found.totals, network.scores(rows), atol=1e-4)


@every_estimator
def test_an_estimator_is_its_parameters_and_one_model(estimator, iris):
    ours = [
        c for c in type(estimator).__mro__ if c.__module__.startswith("fastcommittee")
    ]
    assert len(ours) <= 5
    model = clone(estimator).fit(*iris)
    of_the_data = {"n_features_in_", "classes_", "_n_targets_", "_multilabel_"}
    assert vars(model).keys() - model.get_params().keys() - of_the_data == {"_model_"}


def test_linear_weights_can_be_edited_and_assigned(iris):
    X, y = iris
    bag = fc.BaggingRegressor(ESTIMATORS[6], 1, random_state=0).fit(X, y)
    (member,) = bag.estimators_
    bag.predict(X[:2])
    member.coef_[:] = 1, 0, 0, 0
    member.intercept_[0] = 2
    for model in member, bag:
        assert_allclose(model.predict(X[:2]), X[:2, 0] + 2, rtol=1e-6)
    member.coef_, member.intercept_ = [0, 3, 0, 0], 0.5
    for model in member, bag:
        assert_allclose(model.predict(X[:2]), 3 * X[:2, 1] + 0.5, rtol=1e-6)


def test_a_linear_classifier_can_be_built_by_hand():
    model = fc.PerceptronClassifier()
    assert not hasattr(model, "coef_")
    model.coef_, model.intercept_ = np.array([[1.0, -1.0]]), np.zeros(1)
    model.classes_, model.n_features_in_ = np.array(["no", "yes"]), 2
    assert model.predict([[2, 1], [1, 2]]).tolist() == ["yes", "no"]


def test_an_assigned_report_is_stored_and_stands_until_the_next_fit(iris, tmp_path):
    model = clone(ESTIMATORS[0]).fit(*iris)
    model.n_iter_ = 99
    fc.save(model, tmp_path / "model.fcm")
    assert fc.load(tmp_path / "model.fcm").n_iter_ == 99
    assert model.partial_fit(*iris).n_iter_ == 1


def test_a_ready_made_committee_wraps_its_networks_only_on_request(iris):
    X, y = iris[0], 100 * iris[1] + 7.0
    model = fc.CommitteeRegressor(2, cv=2, families=["networks"], max_iter=5, n_jobs=1)
    before = model.set_params(random_state=0).fit(X, y).predict(X)
    answers = model.predict_members(X)
    assert "public_families" not in vars(model._model_.blend)
    member = model.estimators_[0]
    assert member is model.estimators_[0]
    assert_allclose(member.predict(model.encoder_.transform(X)), answers[0], atol=1e-2)
    member.partial_fit(model.encoder_.transform(X), y)
    assert_array_equal(model.predict(X), before)
