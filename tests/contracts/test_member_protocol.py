"""A new family of members needs one line in a table, and nothing in any committee."""

from dataclasses import dataclass

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone

import fastcommittee as fc
from fastcommittee._base.estimator import fitting
from fastcommittee._base.models.model import Model
from fastcommittee._base.stored import expect_array
from fastcommittee._base.targets import ClassTargets, one_hot
from fastcommittee._base.trainer import Trainer
from fastcommittee._ensembles.families import FAMILIES

CALLS = []


@dataclass(frozen=True, eq=False)
class CentroidModel(Model):
    centres: np.ndarray

    def scores(self, rows, n_threads=1):
        return -((rows[:, None] - self.centres) ** 2).sum(axis=2)

    def predict(self, rows, n_threads=1):
        CALLS.append("ask")
        return one_hot(self.scores(rows).argmax(axis=1), len(self.centres))

    def check_stored(self, n_inputs, n_outputs):
        expect_array(self.centres, "centres", "f", n_outputs, n_inputs)


def find_centroids(data, weights):
    shares = weights * (data.y == np.arange(data.n_classes)[:, None])
    return CentroidModel(shares @ data.X / shares.sum(axis=1, keepdims=True))


class Centroids(ClassTargets):
    _model_: CentroidModel

    @fitting
    def fit(self, X, y, sample_weight=None):
        self._forget()
        data = self._training_data(X, y, sample_weight)
        self._model_ = find_centroids(data, data.relative_weights)
        return self

    def predict(self, X):
        return self.classes_[self._model_.scores(X).argmax(axis=1)]


class CentroidTrainer(Trainer):
    model_class = CentroidModel

    def fit(self, plan, verbose=0):
        CALLS.append("train")
        data, weights = self.data, self.data.relative_weights
        return [
            find_centroids(data, member.select().counted_weights(weights, len(data)))
            for member in plan
        ]

    @staticmethod
    def as_estimator(model, estimator, classes, seed):
        CALLS.append("wrap")
        fitted = clone(estimator)
        fitted._model_, fitted.classes_ = model, classes
        fitted.n_features_in_ = model.centres.shape[1]
        return fitted


@pytest.mark.parametrize(
    "committee",
    [
        fc.AveragingClassifier(Centroids(), 2),
        fc.BaggingClassifier(Centroids(), 3, random_state=0),
        fc.AdaBoostClassifier(Centroids(), n_estimators=3, random_state=0),
        fc.BoostingByFilteringClassifier(Centroids(), random_state=0),
    ],
    ids=lambda committee: type(committee).__name__,
)
def test_a_family_serves_every_committee_as_the_adapter_would(committee, monkeypatch):
    X, y = fc.datasets.make_two_gaussians(2000, random_state=0)
    expected = clone(committee).fit(X, y).predict(X)
    CALLS.clear()
    monkeypatch.setitem(FAMILIES, Centroids, CentroidTrainer)
    fitted = clone(committee).fit(X, y)
    assert_array_equal(fitted.predict(X), expected)
    assert set(CALLS) == {"train", "ask"}
    assert {type(one) for one in fitted.estimators_} == {Centroids}
    CALLS.clear()
    assert_array_equal(fitted.predict(X), expected)
    assert set(CALLS) == {"ask"}
