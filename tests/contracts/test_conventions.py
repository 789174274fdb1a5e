"""scikit-learn's own checks: all of them for each class, and some for other settings."""

import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.utils import get_tags
from sklearn.utils.estimator_checks import estimator_checks_generator

import fastcommittee as fc

QUICK = {"hidden_layer_sizes": (20,), "learning_rate_init": 0.02, "max_iter": 60}
FEW_ROUNDS = {"max_iter": 40, "learning_rate": 0.2}
ONE_START = {"n_init": 1, "max_iter": 20}
SMALL_COMMITTEE = {"cv": 3, "hidden_layer_sizes": (16,), "max_iter": 30, "n_jobs": 1}


class CountingMixture(fc.MixtureOfExpertsRegressor):
    """Rounds the checks' targets to counts."""

    def _code_targets(self, y, name):
        return abs(super()._code_targets(y, name)).round()


class PositiveTrees(fc.BoostedTreesRegressor):
    """Drops the signs of the checks' targets."""

    def _code_targets(self, y, name):
        return abs(super()._code_targets(y, name))


# Whether a weight of 2 must give the very model that a repeated row does. It cannot where
# the rows are shuffled, drawn or split, and draws of trees may agree on 15 rows by chance.
EXACT, RANDOM, BY_CHANCE = "exact", "random", "by chance"

EACH_CLASS = [
    (fc.AdaBoostClassifier(n_estimators=10), EXACT),
    (fc.AdaBoostRegressor(n_estimators=5), BY_CHANCE),
    (fc.AveragingClassifier(n_estimators=2), RANDOM),
    (fc.AveragingRegressor(fc.MLPRegressor(**QUICK), 2), RANDOM),
    (fc.BaggingClassifier(n_estimators=5), RANDOM),
    (fc.BaggingRegressor(n_estimators=5), RANDOM),
    (fc.BoostedTreesClassifier(**FEW_ROUNDS), RANDOM),
    (fc.BoostedTreesRegressor(**FEW_ROUNDS), RANDOM),
    (fc.BoostingByFilteringClassifier(fc.MLPClassifier(**QUICK)), RANDOM),
    (fc.CommitteeClassifier(3, **SMALL_COMMITTEE), RANDOM),
    (fc.CommitteeRegressor(3, **SMALL_COMMITTEE), RANDOM),
    (fc.DeltaRuleClassifier(), RANDOM),
    (fc.DeltaRuleRegressor(), RANDOM),
    (fc.MLPClassifier(max_iter=100), RANDOM),
    (fc.MLPRegressor(**QUICK), RANDOM),
    (fc.MixtureOfExpertsClassifier(n_init=1, max_iter=10), RANDOM),
    (fc.MixtureOfExpertsRegressor(**ONE_START), RANDOM),
    (fc.PerceptronClassifier(max_iter=30), RANDOM),
    (fc.StumpClassifier(), EXACT),
    (fc.TableEncoder(), EXACT),
    (fc.TreeClassifier(), EXACT),
    (fc.TreeRegressor(), EXACT),
]

OTHER_SETTINGS = [
    (fc.AdaBoostClassifier(n_estimators=10, algorithm="SAMME.R", max_weight=5), EXACT),
    (fc.AdaBoostClassifier(n_estimators=10, algorithm="M2"), EXACT),
    (fc.AdaBoostClassifier(fc.DeltaRuleClassifier(), n_estimators=3), RANDOM),
    (fc.AdaBoostClassifier(fc.TreeClassifier(max_depth=3), n_estimators=5), EXACT),
    (fc.AdaBoostRegressor(fc.MLPRegressor(**QUICK), n_estimators=2), RANDOM),
    (fc.BaggingClassifier(fc.MLPClassifier.textbook((5,)), 4), RANDOM),
    (fc.BaggingClassifier(fc.TreeClassifier(max_features="sqrt"), 5), RANDOM),
    (fc.BaggingRegressor(fc.MLPRegressor(**QUICK), 3, max_features=0.9), RANDOM),
    (fc.BaggingRegressor(fc.TreeRegressor(), 5, max_features=0.9), RANDOM),
    (
        fc.BoostedTreesClassifier(
            growth="depthwise", early_stopping=False, **FEW_ROUNDS
        ),
        RANDOM,
    ),
    (fc.BoostedTreesRegressor("poisson", growth="depthwise", **FEW_ROUNDS), RANDOM),
    (fc.BoostingByFilteringClassifier(LogisticRegression(), combine="vote"), RANDOM),
    (fc.DeltaRuleRegressor(batch_size="full"), RANDOM),
    (fc.MLPClassifier((20,), solver="lbfgs", max_iter=40), RANDOM),
    (fc.MLPClassifier.textbook((5,)), RANDOM),
    (fc.MLPRegressor("gaussian", **QUICK), RANDOM),
    (fc.MixtureOfExpertsClassifier(2, gating="stochastic", **ONE_START), RANDOM),
    (
        fc.MixtureOfExpertsClassifier(
            "auto", max_experts=2, shared_features=[0], min_share=0.2, **ONE_START
        ),
        RANDOM,
    ),
    (fc.MixtureOfExpertsRegressor(1), EXACT),
    (
        fc.MixtureOfExpertsRegressor(
            (2, 2), expert_hidden_layer_sizes=(4,), n_init=1, max_iter=30
        ),
        RANDOM,
    ),
    (fc.MixtureOfExpertsRegressor(2, family="gamma", **ONE_START), RANDOM),
    (CountingMixture(2, family="poisson", shared_features=[0], **ONE_START), RANDOM),
    (
        fc.MixtureOfExpertsRegressor(
            "auto", max_experts=2, criterion="icl", min_share=0.2, **ONE_START
        ),
        EXACT,  # it keeps one expert
    ),
    (fc.StumpClassifier("error", None), EXACT),
]

# The checks of constructors, and of arguments that are converted or refused before any
# setting is read. They would only repeat themselves under other settings.
ONCE_FOR_A_CLASS = {
    "check_all_zero_sample_weights_error",
    "check_array_api_input",
    "check_classifier_data_not_an_array",
    "check_classifiers_regression_target",
    "check_complex_data",
    "check_dict_unchanged",
    "check_do_not_raise_errors_in_init_or_set_params",
    "check_dont_overwrite_parameters",
    "check_estimator_cloneable",
    "check_estimator_repr",
    "check_estimator_sparse_matrix",
    "check_estimator_tags_renamed",
    "check_estimators_empty_data_messages",
    "check_estimators_fit_returns_self",
    "check_estimators_unfitted",
    "check_fit1d",
    "check_fit2d_predict1d",
    "check_fit_check_is_fitted",
    "check_fit_score_takes_y",
    "check_get_params_invariance",
    "check_mixin_order",
    "check_n_features_in",
    "check_no_attributes_set_in_init",
    "check_parameters_default_constructible",
    "check_pipeline_consistency",
    "check_regressor_data_not_an_array",
    "check_regressors_int",
    "check_requires_y_none",
    "check_sample_weights_list",
    "check_sample_weights_not_an_array",
    "check_sample_weights_pandas_series",
    "check_sample_weights_shape",
    "check_set_params",
    "check_supervised_y_no_nan",
    "check_valid_tag_types",
}

# These have something to say of the checks' data, such as that it is not scaled.
MAY_WARN = (
    "Averaging",
    "Bagging",
    "Committee",
    "CountingMixture",
    "DeltaRule",
    "MLP",
    "Mixture",
    "Perceptron",
)
DENSE_ONLY = "Committee", "CountingMixture", "Mixture"


def failing(check):
    """Expect a check to fail. An xfail would do that too, but is slow to report."""

    def check_that_it_fails(estimator):
        with pytest.raises(AssertionError, match="not equivalent"):
            check(estimator)

    return check_that_it_fails


def cases(estimators, leave_out=()):
    for estimator, weights in estimators:
        if "random_state" in estimator.get_params():
            estimator.set_params(random_state=0)
        label = "".join(repr(estimator).split())
        for instance, check in estimator_checks_generator(estimator):
            name = check.func.__name__
            compares_weights = name.startswith("check_sample_weight_equivalence")
            if name in leave_out or (compares_weights and weights == BY_CHANCE):
                continue
            is_positive = get_tags(estimator).target_tags.positive_only
            if is_positive and name == "check_regressor_multioutput":
                # That check ignores the tag, and gives negative targets.
                instance = PositiveTrees(**instance.get_params())
            marks = []
            if type(estimator).__name__.startswith(MAY_WARN):
                marks.append(pytest.mark.filterwarnings("ignore::UserWarning"))
            # Older scikit-learn also gives the sparse check to estimators that refuse it.
            is_refused = name.endswith("sparse_data") and label.startswith(DENSE_ONLY)
            if compares_weights and weights == RANDOM and not is_refused:
                check = failing(check)
            yield pytest.param(instance, check, id=f"{label}-{name}", marks=marks)


def test_every_class_is_checked():
    public = {name for name in fc.__all__ if hasattr(getattr(fc, name), "fit")}
    assert {type(estimator).__name__ for estimator, _ in EACH_CLASS} == public


@pytest.mark.parametrize(
    ("estimator", "check"),
    [*cases(EACH_CLASS), *cases(OTHER_SETTINGS, leave_out=ONCE_FOR_A_CLASS)],
)
def test_scikit_learn_check(estimator, check):
    check(estimator)
