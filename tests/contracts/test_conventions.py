"""scikit-learn's own checks of the learners and the static committees."""

import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks
from zoo import expected_failures

import fastcommittee as fc

QUICK = {"hidden_layer_sizes": (20,), "learning_rate_init": 0.02, "max_iter": 60}
ESTIMATORS = [
    fc.MLPClassifier(max_iter=100),
    fc.MLPClassifier((20,), solver="lbfgs", max_iter=40),
    fc.MLPClassifier.textbook((5,)),
    fc.MLPRegressor(**QUICK),
    fc.MLPRegressor("gaussian", **QUICK),
    fc.DeltaRuleClassifier(),
    fc.DeltaRuleRegressor(),
    fc.DeltaRuleRegressor(batch_size="full"),
    fc.PerceptronClassifier(max_iter=30),
    fc.AveragingClassifier(n_estimators=2),
    fc.AveragingRegressor(fc.MLPRegressor(**QUICK), 2),
    fc.BaggingClassifier(n_estimators=5),
    fc.BaggingClassifier(fc.MLPClassifier.textbook((5,)), 4),
    fc.BaggingRegressor(n_estimators=5),
    fc.BaggingRegressor(fc.MLPRegressor(**QUICK), 3, max_features=0.9),
]


@pytest.mark.filterwarnings("ignore::UserWarning")
@parametrize_with_checks(ESTIMATORS, expected_failed_checks=expected_failures)
def test_scikit_learn_check(estimator, check):
    check(estimator.set_params(random_state=0))
