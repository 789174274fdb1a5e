"""Bad input raises an error that names the cause, and changes nothing."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.neighbors import KNeighborsClassifier
from sklearn.utils.validation import check_is_fitted

import fastcommittee as fc

MODELS = [
    fc.MLPClassifier(max_iter=2),
    fc.MLPRegressor(max_iter=2),
    fc.DeltaRuleClassifier(max_iter=2),
    fc.DeltaRuleRegressor(max_iter=2),
    fc.PerceptronClassifier(max_iter=2),
    fc.AveragingClassifier(fc.MLPClassifier(max_iter=2), 2),
    fc.AveragingRegressor(fc.MLPRegressor(max_iter=2), 2),
    fc.BaggingClassifier(fc.MLPClassifier.textbook(max_iter=2), 9, n_jobs=2),
    fc.BaggingRegressor(fc.MLPRegressor(max_iter=2), 2),
]
X = np.arange(40.0).reshape(20, 2) / 40
Y = np.arange(20) % 2


def spoilt(array, value):
    array = array.astype(object if isinstance(value, str | None) else float)
    array.flat[3] = value
    return array


def corrupt(container):
    matrix = container(X)
    matrix.indices[3] = 10**6
    return matrix


BAD_X = {
    "NaN": spoilt(X, np.nan),
    "contains NaN": sparse.csr_array(spoilt(X, np.nan)),
    "NaT": np.where(X > 0.9, np.datetime64("NaT", "D"), np.datetime64("2020-01-01")),
    "infinity": spoilt(X, -np.inf),
    "too large for float32": spoilt(X, 1e39),
    "could not convert string": spoilt(X, "n/a"),
    "masked": np.ma.masked_greater(X, 0.9),
    "2D array": X[:, 0],
    "dim 3": X[:, :, None],
    r"0 sample\(s\)": X[:0],
    r"0 feature\(s\)": X[:, :0],
    "Complex": X + 1j,
    "(indices|index values) must be <": corrupt(sparse.csc_array),
}
BAD_FITS = {
    **{cause: {"X": bad} for cause, bad in BAD_X.items()},
    "inconsistent numbers of samples": {"y": Y[:-1]},
    "y contains NaN": {"y": spoilt(Y, np.nan)},
    "y has a missing value|y contains NaN": {"y": spoilt(Y, None)},
    "y contains infinity": {"y": spoilt(Y, np.inf)},
    "y is None": {"y": None},
    "sample_weight must not be negative": {"sample_weight": spoilt(Y, -1)},
    "sample_weight is all zero": {"sample_weight": 0 * Y},
    "sample_weight contains NaN": {"sample_weight": spoilt(Y, np.nan)},
    "one weight for each of the 20 rows": {"sample_weight": Y[1:]},
    "both X_val and y_val": {"X_val": X},
    "1 features": {"X_val": X[:, :1], "y_val": Y},
    "sample_weight_val is all zero": {
        "X_val": X,
        "y_val": Y,
        "sample_weight_val": 0 * Y,
    },
}


@pytest.mark.parametrize("cause", BAD_FITS)
@pytest.mark.parametrize("model", MODELS, ids=lambda model: type(model).__name__)
def test_a_failed_fit_changes_nothing(model, cause):
    model, arguments = clone(model), {"X": X, "y": Y} | BAD_FITS[cause]
    with pytest.raises(ValueError, match=cause):
        model.fit(**arguments)
    assert vars(model).keys() == vars(clone(model)).keys()
    with pytest.raises(NotFittedError):
        model.predict(X)
    wider = np.hstack([X, X])
    before = model.fit(wider, Y).predict(wider)
    with pytest.raises(ValueError, match=cause):
        model.fit(**arguments)
    assert_array_equal(model.predict(wider), before)


@pytest.mark.parametrize("model", MODELS, ids=lambda model: type(model).__name__)
def test_prediction_refuses_bad_rows(model):
    model = clone(model).fit(X, Y)
    for cause, bad in (BAD_X | {"expecting 2 features": np.hstack([X, X])}).items():
        if np.shape(bad) == (0, 2) and not model._is_drop_in:
            assert model.predict(bad).shape == (0,)
            continue
        with pytest.raises(ValueError, match=cause):
            model.predict(bad)
    table = pd.DataFrame(X, columns=["a", "b"])
    with pytest.raises(ValueError, match="unseen at fit time"):
        model.fit(table, Y).predict(table.rename(columns={"b": "c"}))
    if type(model).__name__.startswith(("MLP", "Bagging", "AdaBoost")):
        with pytest.raises(ValueError, match="same order"):
            model.predict(table[["b", "a"]])
    else:
        assert_array_equal(model.predict(table[["b", "a"]]), model.predict(table))


@pytest.mark.parametrize("model", MODELS, ids=lambda model: type(model).__name__)
def test_every_parameter_is_checked(model):
    for name in model.get_params(deep=False):
        for value in (object(), np.nan, -1.5):
            with pytest.raises(ValueError, match=f"'{name}' parameter"):
                clone(model).set_params(**{name: value}).fit(X, Y)


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (fc.MLPClassifier((4, 0)), "hidden_layer_sizes"),
        (fc.MLPClassifier((10**6, 10**6)), "may have 2,147,483,647 weights"),
        (fc.MLPClassifier(10**30), "hidden_layer_sizes"),
        (fc.MLPClassifier((2,) * 1000), "1 to 1000 layers"),
        (fc.MLPClassifier(connection_masks=[np.ones((2, 100))]), "shaped as coefs_"),
        (fc.MLPClassifier((), connection_masks=[[[1], [2]]]), "only 0 and 1"),
        (fc.MLPClassifier(class_weight={"one": 2}), "class_weight names"),
        (fc.MLPClassifier(class_weight={0: -2}), "class_weight must not be negative"),
        (fc.MLPClassifier(early_stopping=True, validation_fraction=0.01), "too small"),
        (fc.MLPClassifier(early_stopping="cv", cv=21), "n_splits=21"),
        (fc.MLPClassifier(early_stopping="cv", cv=[]), "No split of cv"),
        (fc.MLPClassifier(early_stopping="cv", cv=[([0, 1], [20])]), "cv.*row"),
        (fc.MLPClassifier(early_stopping=True, scoring="luck"), "luck"),
        (
            fc.MLPClassifier(early_stopping=True, scoring=lambda *_: np.nan),
            "never finite",
        ),
        (fc.MLPClassifier(solver="lbfgs", dropout=0.5), "need the solver"),
        (fc.MLPRegressor(solver="sgd", learning_rate_init=1e6), "diverged"),
        (fc.MLPRegressor(init_range=1e30, solver="lbfgs"), "diverged"),
        (fc.MLPRegressor(init_range=1e300), "init_range"),
        (fc.DeltaRuleRegressor(learning_rate_init=100), "diverged"),
        (
            fc.AveragingRegressor(
                fc.DeltaRuleRegressor(learning_rate_init=100), n_jobs=2
            ),
            r"member \d",
        ),
        (fc.AveragingRegressor(fc.MLPClassifier()), "one predicts classes"),
        (fc.AveragingClassifier(fc.MLPClassifier), "estimator instance"),
        (fc.AveragingClassifier(fc.MLPClassifier(alpha=-1)), "'alpha' parameter"),
        (fc.AveragingClassifier(n_estimators=10**9), "n_estimators"),
        (fc.BaggingClassifier(max_features=3), "max_features"),
        (fc.BaggingClassifier(max_samples=21, bootstrap=False), "without replacement"),
        (fc.BaggingClassifier(max_samples=1, stratify=True), "each of the 2 classes"),
        (fc.BaggingClassifier(bootstrap=False, oob_score=True), "bootstrap=True"),
        (fc.BaggingClassifier(bootstrap=False, combine="best"), "needs X_val"),
    ],
)
def test_impossible_settings(model, cause):
    with pytest.raises(ValueError, match=cause):
        model.fit(X, Y)
    with pytest.raises(NotFittedError):
        check_is_fitted(model)


@pytest.mark.parametrize(
    ("model", "arguments", "cause"),
    [
        (fc.MLPClassifier(), {"y": X[:, 0]}, "Unknown label type"),
        (fc.MLPClassifier(), {"y": np.c_[Y, 2 * Y]}, "matrix of 0 and 1"),
        (fc.MLPClassifier(), {"y": np.array([1, "a"] * 10, object)}, "mixes"),
        (
            fc.MLPClassifier(),
            {"X_val": X, "y_val": Y + 1},
            r"y_val has classes .*\[2\]",
        ),
        (fc.MLPClassifier(solver="lbfgs"), {"X_val": X, "y_val": Y}, "takes no X_val"),
        (fc.MLPClassifier(early_stopping="cv"), {"X_val": X, "y_val": Y}, "not both"),
        (fc.MLPClassifier(), {"groups": Y[1:]}, "groups needs one value"),
        (fc.MLPRegressor(), {"y": ["a"] * 20}, "needs numbers"),
        (fc.MLPRegressor(), {"y": Y * 1e39}, "too large for float32"),
        (fc.MLPRegressor("poisson"), {"y": -Y}, "negative"),
        (fc.MLPRegressor(), {"X_val": X, "y_val": X}, "y_val has 2 columns"),
        (fc.DeltaRuleRegressor(learning_rate_init=0.1), {"X": X * 1e30}, "diverged"),
        (fc.BaggingClassifier(), {"X_val": X, "y_val": Y}, "X_val would go unused"),
        (
            fc.AveragingClassifier(KNeighborsClassifier()),
            {"sample_weight": Y + 1},
            "takes no sample_weight",
        ),
    ],
)
def test_impossible_data(model, arguments, cause):
    with pytest.raises(ValueError, match=cause):
        model.fit(**{"X": X, "y": Y} | arguments)


def test_weights_of_the_wrong_shape_never_reach_a_kernel():
    model = fc.MLPRegressor(max_iter=1).fit(X, Y)
    model.coefs_[1] = model.coefs_[1][:-1]
    with pytest.raises(ValueError, match=r"shape \(100, 1\), got \(99, 1\)"):
        model.predict(X)


def test_outputs_that_overflow_are_refused():
    model = fc.MLPRegressor(init_range=9, max_iter=1, random_state=0).fit(X, Y)
    with pytest.raises(ValueError, match="not finite in float32"):
        model.predict(X * 1e38)
