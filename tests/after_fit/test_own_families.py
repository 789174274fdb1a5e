"""The user's own estimators, blended with the committee's."""

import pickle

import numpy as np
import pandas as pd
import pytest
from joblib import parallel_config
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import RandomForestClassifier
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, WhiteKernel
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC, SVR
from threadpoolctl import threadpool_info

import fastcommittee as fc

QUICK = {"cv": 3, "effort": "fast", "random_state": 0}


def waves(rng, n_rows):
    X = rng.uniform(-2, 2, (n_rows, 2))
    return X, 50 + np.sin(2 * X[:, 0]) * np.cos(X[:, 1]) + 0.02 * rng.normal(
        size=n_rows
    )


def towns(rng, n_rows=300):
    X = pd.DataFrame(
        {"x": rng.normal(size=n_rows), "town": rng.choice(["A", "B"], n_rows)}
    )
    return X, np.where(
        X["x"] + (X["town"] == "A") + rng.normal(size=n_rows) / 2 > 1, "up", "down"
    )


def test_a_gaussian_process_takes_the_weight_and_intervals_hold(rng):
    (X, y), (X_new, y_new) = waves(rng, 300), waves(rng, 2000)
    process = GaussianProcessRegressor(RBF(0.5, (0.1, 10)) + WhiteKernel())
    model = fc.CommitteeRegressor(families=["auto", ("gp", process)], **QUICK).fit(X, y)
    assert model.family_weights_["gp"] > 0.6
    assert not hasattr(process, "kernel_")
    (member,) = model.families_["gp"]
    assert len(member.X_train_) == 300
    low, high = model.predict_interval(X_new)
    assert 0.86 < np.mean((low <= y_new) & (y_new <= high)) < 0.98
    assert np.std(model.predict_members(X_new, "gp")[0] - y_new) < 0.04
    explanation = model.explain(X_new[:50])
    total = explanation.base_values + explanation.values.sum(axis=1)
    assert_allclose(total, model.predict(X_new[:50]), atol=1e-3)
    assert "gp" in str(model.summary())


def test_the_same_bits_on_threads_in_processes_and_after_pickling(rng):
    X, y = towns(rng)
    families = [("forest", RandomForestClassifier(5)), ("line", LogisticRegression())]
    model, before = (
        fc.CommitteeClassifier(families=families, **QUICK),
        threadpool_info(),
    )
    expected = clone(model).set_params(n_jobs=1).fit(X, y).predict_proba(X)
    assert_array_equal(model.set_params(n_jobs=3).fit(X, y).predict_proba(X), expected)
    assert threadpool_info() == before
    with parallel_config("loky"):
        model.set_params(n_jobs=2).fit(X, y)
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict_proba(X), expected)
    assert model.disagreement(X).max() > 0
    assert model.feature_importances_.min() > 0.1


def test_save_takes_our_estimators_and_names_any_other(rng, tmp_path):
    X, y = towns(rng)
    model = fc.CommitteeClassifier(families=[("near", KNeighborsClassifier())], **QUICK)
    assert model.fit(X, y).predict_proba(X).min() > 0
    with pytest.raises(ValueError, match=r"KNeighborsClassifier is not one of.*pickle"):
        fc.save(model, tmp_path / "model.fcm")
    model.set_params(families=["linear", ("tree", fc.TreeClassifier(max_depth=3))])
    fc.save(model.fit(X, y), tmp_path / "model.fcm")
    assert_array_equal(
        fc.load(tmp_path / "model.fcm").predict_proba(X), model.predict_proba(X)
    )


def test_onnx_names_the_family_that_it_cannot_express(rng):
    pytest.importorskip("onnx")
    model = fc.CommitteeClassifier(families=[("near", KNeighborsClassifier())], **QUICK)
    model.fit(*towns(rng))
    with pytest.raises(ValueError, match="cannot express the family 'near'"):
        fc.to_onnx(model)


def test_weights_and_labels_reach_the_estimator(rng):
    X, y = towns(rng)
    line = LogisticRegression(class_weight={"up": 5})
    model = fc.CommitteeClassifier(families=[("line", line)], **QUICK)
    favouring = model.fit(X, y).predict_members(X, "line")[..., 1].mean()
    model.set_params(families=[("line", LogisticRegression())])
    weighted = model.fit(X, y, np.where(y == "up", 5, 1)).predict_members(X, "line")
    assert favouring == pytest.approx(weighted[..., 1].mean(), abs=0.02)
    assert favouring > np.mean(y == "up") + 0.08


@pytest.mark.parametrize(
    "options", [{}, {"loss": "poisson"}, {"time_feature": 2}], ids=str
)
def test_several_targets_and_other_settings(rng, options):
    X = rng.normal(size=(300, 3))
    y = np.exp(X[:, :2]) + 0.1 * rng.random((300, 2))
    model = fc.CommitteeRegressor(families=[("svm", SVR())], **options, **QUICK)
    assert model.fit(X, y).score(X, y) > 0.6


class Failing(Ridge):
    def predict(self, X):
        return np.full(len(X), np.nan)


@pytest.mark.parametrize(
    ("families", "options", "words"),
    [
        ([("svm", SVC())], {}, "'svm' cannot give probabilities"),
        ([("ridge", Ridge())], {}, "'ridge' needs a scikit-learn classifier"),
        ([("trees", LogisticRegression())], {}, "'trees' is taken"),
        ([("a", LogisticRegression())] * 2, {}, "'a' is taken"),
        ([LogisticRegression()], {}, r"\(name, estimator\) pairs"),
        ([("a", LogisticRegression)], {}, r"\(name, estimator\) pairs"),
        (
            ["auto", ("near", KNeighborsClassifier())],
            {"class_weight": "balanced"},
            "'near' cannot weigh",
        ),
        (
            ["trees", ("a", LogisticRegression())],
            {"monotonic_cst": {"x": 1}},
            "'a' cannot keep monotonic_cst",
        ),
    ],
)
def test_a_family_that_cannot_work_is_refused_by_name(rng, families, options, words):
    with pytest.raises(ValueError, match=words):
        fc.CommitteeClassifier(families=families, **options).fit(*towns(rng))


def test_a_member_that_fails_is_named(rng):
    X, y = waves(rng, 60)
    with pytest.raises(ValueError, match="'bad' predicted NaN"):
        fc.CommitteeRegressor(families=[("bad", Failing())], **QUICK).fit(X, y)
    with pytest.raises(ValueError, match="family 'odd'"):
        fc.CommitteeRegressor(families=[("odd", DummyRegressor(strategy="?"))]).fit(
            X, y
        )
