"""scikit-learn's own checks of the stump and the boosters."""

from sklearn.linear_model import LogisticRegression
from sklearn.utils.estimator_checks import parametrize_with_checks

import fastcommittee as fc

QUICK = {"hidden_layer_sizes": (20,), "learning_rate_init": 0.02, "max_iter": 40}
DETERMINISTIC = [
    fc.StumpClassifier(),
    fc.StumpClassifier("error", None),
    fc.AdaBoostClassifier(n_estimators=10),
    fc.AdaBoostClassifier(n_estimators=10, algorithm="SAMME.R", max_weight=5),
]
STOCHASTIC = [
    fc.AdaBoostClassifier(fc.DeltaRuleClassifier(), n_estimators=3),
    fc.AdaBoostRegressor(n_estimators=5),
    fc.AdaBoostRegressor(fc.MLPRegressor(**QUICK), n_estimators=2),
    fc.BoostingByFilteringClassifier(fc.MLPClassifier(**QUICK)),
    fc.BoostingByFilteringClassifier(LogisticRegression(), combine="vote"),
]


def expected_failures(estimator):
    reason = "a stochastic learner meets repeated rows in another order"
    return {
        "check_sample_weight_equivalence_on_dense_data": reason,
        "check_sample_weight_equivalence_on_sparse_data": reason,
    }


@parametrize_with_checks(DETERMINISTIC)
def test_deterministic(estimator, check):
    check(estimator)


@parametrize_with_checks(STOCHASTIC, expected_failed_checks=expected_failures)
def test_stochastic(estimator, check):
    check(estimator)
