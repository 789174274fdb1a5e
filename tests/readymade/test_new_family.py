"""A family joins the ready-made committees from outside, as one class and one line."""

import pickle
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import Ridge

import fastcommittee as fc
from fastcommittee._base.models.model import Model
from fastcommittee._networks.architecture import Readout
from fastcommittee._networks.model import NetworkModel
from fastcommittee._readymade.families import FAMILIES
from fastcommittee._readymade.families.base import Candidate, Trained

QUICK = {"hidden_layer_sizes": 8, "max_iter": 2, "cv": 3, "random_state": 0}


class RidgeCandidate(Candidate):
    """Ridge regression, whose solution is a network of one layer."""

    def train(self, index, seed, seconds, progress):
        data, fold = self.problem.data, self.fold(index)
        X = data.X[fold.rows].dense()
        ridge = Ridge(10).fit(X[:, fold.features], data.y[fold.rows, 0])
        network = NetworkModel(
            [ridge.coef_[:, np.newaxis].astype("f4")],
            [np.array([ridge.intercept_], "f4")],
            Readout("numbers", 1),
        )
        return Trained(network.widened(fold.features, X.shape[1]), "converged")


@dataclass(frozen=True, eq=False)
class Centroids(Model):
    """A model of a new shape: the log odds of two classes with unit variances."""

    centres: np.ndarray

    def scores(self, rows, n_threads=1):
        X = np.asarray(rows)[:, np.newaxis, : self.centres.shape[1]]
        distances = ((X - self.centres) ** 2).sum(axis=2, dtype=float)
        return (distances[:, :1] - distances[:, 1:]) / 2

    def check_stored(self, n_inputs, n_outputs):
        pass


class CentroidCandidate(Candidate):
    def train(self, index, seed, seconds, progress):
        data, rows = self.problem.data, self.fold(index).rows
        X = data.X[rows].dense()[:, : self.problem.n_shared]
        centres = [X[data.y[rows] == code].mean(axis=0) for code in (0, 1)]
        return Trained(Centroids(np.array(centres)), "converged")


@pytest.fixture
def table(rng, monkeypatch):
    monkeypatch.setitem(FAMILIES, "ridge", RidgeCandidate)
    monkeypatch.setitem(FAMILIES, "centroids", CentroidCandidate)
    X = pd.DataFrame(rng.normal(size=(600, 2)), columns=["signal", "noise"])
    X["size"] = rng.choice(["S", "L"], 600)
    return X, 50 + 10 * X["signal"] + 5 * (X["size"] == "L") + rng.normal(size=600)


def test_one_class_gets_all_that_the_committee_offers(table, tmp_path):
    X, y = table
    model = fc.CommitteeRegressor(families=["networks", "ridge"], **QUICK)
    model.fit(X[:400], y[:400])
    X, y = X[400:], y[400:]
    predicted = model.predict(X)
    assert model.family_weights_["ridge"] > 0.8  # two epochs teach the networks little
    assert model.score(X, y) > 0.97
    assert model.predict_members(X, "ridge").shape == (3, 200)
    assert "ridge" in repr(model.summary())
    low, high = model.predict_interval(X, 0.9)
    assert 0.8 < np.mean((low <= y) & (y <= high)) < 0.98
    explanation = model.explain(X)
    total = explanation.base_values + explanation.values.sum(axis=1)
    assert_allclose(total, predicted, rtol=1e-3)
    fc.save(model, tmp_path / "model.fcm")
    assert_array_equal(fc.load(tmp_path / "model.fcm").predict(X), predicted)

    runtime = pytest.importorskip("onnxruntime")
    session = runtime.InferenceSession(fc.to_onnx(model).SerializeToString())
    (exported,) = session.run(None, {name: X[[name]].to_numpy() for name in X})
    assert_allclose(exported, predicted, rtol=1e-4)


def test_a_model_of_a_new_shape_needs_only_its_scores(table):
    X, y = table[0], table[1] > 52
    model = fc.CommitteeClassifier(families=["centroids"], **QUICK).fit(X, y)
    probabilities = model.predict_proba(X)
    assert model.oof_score_ > 0.85
    assert model.feature_importances_.argmax() == 0
    explanation = model.explain(X)
    total = explanation.base_values + explanation.values.sum(axis=1)
    assert_allclose(total, probabilities[:, 1], atol=1e-4)
    copy = pickle.loads(pickle.dumps(model))
    assert_array_equal(copy.predict_proba(X), probabilities)
    with pytest.raises(ValueError, match="cannot express the family 'centroids'"):
        fc.to_onnx(model)
