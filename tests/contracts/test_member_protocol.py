"""A new family of members needs one line in a table, and nothing in any committee."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone

import fastcommittee as fc
from fastcommittee._base.estimator import fitting
from fastcommittee._base.members import Members, Trainer
from fastcommittee._base.targets import ClassTargets
from fastcommittee._ensembles.families import FAMILIES

CALLS = []


class Centroids(ClassTargets):
    centres_: np.ndarray

    @fitting
    def fit(self, X, y, sample_weight=None):
        self._forget()
        data = self._training_data(X, y, sample_weight)
        return self.learn(data, data.relative_weights)

    def learn(self, data, weights):
        self.classes_, self.n_features_in_ = data.classes, data.X.shape[1]
        shares = weights * (data.y == np.arange(len(data.classes))[:, None])
        self.centres_ = shares @ data.X / shares.sum(axis=1, keepdims=True)
        return self

    def predict(self, X):
        distances = ((X[:, None] - self.centres_) ** 2).sum(axis=2)
        return self.classes_[distances.argmin(axis=1)]


class CentroidMembers(Members):
    def _call(self, *arguments):
        CALLS.append("ask")
        return super()._call(*arguments)


class CentroidTrainer(Trainer):
    members = CentroidMembers

    def fit(self, plan, verbose=0):
        CALLS.append("train")
        return [Centroids().learn(self.data, self.weights(one)) for one in plan]

    def weights(self, member):
        selection, n_rows = member.select(), len(self.data)
        if selection.rows is not None:
            return np.bincount(selection.rows, minlength=n_rows)
        return selection.row_weights(self.data.relative_weights)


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
    assert_array_equal(clone(committee).fit(X, y).predict(X), expected)
    assert set(CALLS) == {"train", "ask"}
