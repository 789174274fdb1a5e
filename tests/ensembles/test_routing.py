"""Weights under metadata routing, which scikit-learn asks for by default since 1.10."""

import numpy as np
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.model_selection import KFold, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import fastcommittee as fc

needs_auto_requests = pytest.mark.skipif(
    "enable_metadata_auto_requests" not in sklearn.get_config(),
    reason="this scikit-learn asks for no metadata by default",
)
NETWORK = fc.MLPRegressor(hidden_layer_sizes=3, max_iter=3, random_state=0)


@pytest.fixture(autouse=True)
def routing():
    with sklearn.config_context(enable_metadata_routing=True):
        yield


def assert_weights_are_routed(model, X, y):
    weights = 1.0 + np.arange(len(y)) % 5
    folds = list(KFold(2, shuffle=True, random_state=0).split(X))
    expected = [
        clone(model)
        .fit(X[train], y[train], sample_weight=weights[train])
        .score(X[test], y[test], sample_weight=weights[test])
        for train, test in folds
    ]
    found = cross_val_score(model, X, y, cv=folds, params={"sample_weight": weights})
    assert_allclose(found, expected)


@needs_auto_requests
@pytest.mark.parametrize(
    "model",
    [
        NETWORK,
        fc.TreeRegressor(max_depth=2, random_state=0),
        fc.AdaBoostRegressor(n_estimators=2, random_state=0),
        fc.AveragingRegressor(NETWORK, 2, random_state=0),
        fc.BaggingRegressor(n_estimators=2, random_state=0),
    ],
)
def test_weights_reach_fit_and_score_unasked(curve, model):
    assert_weights_are_routed(model, *curve)


@needs_auto_requests
def test_weights_still_reach_a_reopened_model_with_another_request(curve, tmp_path):
    fc.save(clone(NETWORK).set_fit_request(groups=False), tmp_path / "model")
    assert_weights_are_routed(fc.load(tmp_path / "model"), *curve)


@needs_auto_requests
def test_a_members_request_for_validation_rows_is_enough(curve):
    X, y = curve
    member = HistGradientBoostingRegressor(max_iter=2, early_stopping=True)
    model = make_pipeline(fc.AveragingRegressor(member, 1))
    model.fit(X, y, X_val=X[:50], y_val=np.full(50, 100))
    assert model[0][0].validation_score_[-1] < -1000


@pytest.mark.parametrize("committee", [fc.BaggingClassifier, fc.AdaBoostClassifier])
def test_a_pipeline_whose_scaler_alone_takes_weights_gets_drawn_rows(digits, committee):
    scaler = StandardScaler().set_fit_request(sample_weight=True)
    member = make_pipeline(scaler, KNeighborsClassifier())
    model = committee(member, n_estimators=3, random_state=0)
    routed = model.fit(*digits).predict_proba(digits[0])
    with sklearn.config_context(enable_metadata_routing=False):
        assert_array_equal(routed, model.fit(*digits).predict_proba(digits[0]))
