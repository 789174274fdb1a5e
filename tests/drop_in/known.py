"""The tests of scikit-learn that do not pass on our classes as they are written.

Each is named by its file and its function, both without ``test_``.
"""

VERSION = "1.9.1"

# The same error or warning, for the same fault. Each has a part of our message, with
# which the whole test must pass.
WORDING = {
    "mlp: nonfinite_params": "too large for float32",
    "mlp: warm_start": "classes that the model was not set up for",
    "mlp: early_stopping_stratified": "The validation set is too small",
    "bagging: oob_score_classification": "rows were left out by a member. The others",
    "bagging: oob_score_regression": "rows were left out by a member. The others",
    "bagging: invalid_sample_weight_max_samples_bootstrap_combinations": (
        "it is a share of their sum"
    ),
    "weight_boosting: adaboost_classifier_sample_weight_error": "needs one weight for each",
    "weight_boosting: estimator": "is no better than chance",
    "weight_boosting: sample_weights_infinite": "more than a float can hold",
    "weight_boosting: adaboost_negative_weight_error[model0-X0-y0]": "must not be negative",
    "weight_boosting: adaboost_negative_weight_error[model1-X1-y1]": "must not be negative",
}

# The private attribute at which each one stops.
PRIVATE = {
    "mlp: gradient": "_loss_grad_lbfgs",
    "mlp: learning_rate_warmstart": "_optimizer",
    "mlp: adaptive_learning_rate": "_optimizer",
    "mlp: n_iter_no_change": "_no_improvement_count",
    "mlp: n_iter_no_change_inf": "_no_improvement_count",
    "bagging: max_samples_consistency": "_max_samples",
}

# A part of the failure's message, and the reason. docs/scikit-learn.md must name them all.
FLOAT32 = "assert False", "the weights are float32, whatever the type of X"
DIFFERENCES = {
    "mlp: mlp_param_dtypes[MLPClassifier-float64]": FLOAT32,
    "mlp: mlp_param_dtypes[MLPRegressor-float64]": FLOAT32,
    "weight_boosting: adaboostclassifier_without_sample_weight": (
        "is no better than chance",
        "a member that takes no sample_weight is resampled, not refused",
    ),
}
