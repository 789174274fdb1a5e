"""scikit-learn's own checks of the stump and the boosters."""

import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import LogisticRegression
from sklearn.utils.estimator_checks import parametrize_with_checks
from zoo import expected_failures

import fastcommittee as fc

QUICK = {"hidden_layer_sizes": (20,), "learning_rate_init": 0.02, "max_iter": 40}
DETERMINISTIC = [
    fc.StumpClassifier(),
    fc.StumpClassifier("error", None),
    fc.AdaBoostClassifier(n_estimators=10),
    fc.AdaBoostClassifier(n_estimators=10, algorithm="SAMME.R", max_weight=5),
    fc.AdaBoostClassifier(n_estimators=10, algorithm="M2"),
]
STOCHASTIC = [
    fc.AdaBoostClassifier(fc.DeltaRuleClassifier(), n_estimators=3),
    fc.AdaBoostRegressor(fc.MLPRegressor(**QUICK), n_estimators=2),
    fc.BoostingByFilteringClassifier(fc.MLPClassifier(**QUICK)),
    fc.BoostingByFilteringClassifier(LogisticRegression(), combine="vote"),
]


@parametrize_with_checks(DETERMINISTIC)
def test_deterministic(estimator, check):
    check(estimator)


@parametrize_with_checks(STOCHASTIC, expected_failed_checks=expected_failures)
def test_stochastic(estimator, check):
    check(estimator)


@parametrize_with_checks([fc.AdaBoostRegressor(n_estimators=5)])
def test_regression_trees(estimator, check, request):
    if "check_sample_weight_equivalence" in request.node.name:
        # Neither a pass nor a failure can be expected. The next test is the exact one.
        pytest.skip("trees of resampled rows agree on these 15 rows only by chance")
    check(estimator)


def test_reweighted_regression_trees_take_weights_as_repeats(curve, rng):
    (X, y), times = curve, rng.integers(1, 4, 300)
    model = fc.AdaBoostRegressor(n_estimators=5, sampling="reweight", random_state=0)
    weighted = model.fit(X, y, sample_weight=times).predict(X)
    repeated = model.fit(X.repeat(times, axis=0), y.repeat(times)).predict(X)
    assert_allclose(weighted, repeated)
