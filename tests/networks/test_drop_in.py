"""Code written for scikit-learn's MLP and bagging runs unchanged on ours."""

import inspect
import re
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sklearn
from drop_in.known import DIFFERENCES, PRIVATE
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import ensemble, neural_network
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.impute import SimpleImputer
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.fixes import parse_version

import fastcommittee as fc

NAMES = ["MLPClassifier", "MLPRegressor", "BaggingClassifier", "BaggingRegressor"]
needs_1_9 = pytest.mark.skipif(
    parse_version(sklearn.__version__) < parse_version("1.9"),
    reason="the classes follow scikit-learn 1.9",
)


def both(name):
    return getattr(fc, name), getattr(
        neural_network if "MLP" in name else ensemble, name
    )


def public_attributes(model):
    return {name for name in dir(model) if name[0] != "_" and hasattr(model, name)}


@needs_1_9
@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("method", ["__init__", "fit", "partial_fit", "predict"])
def test_signatures_only_grow(name, method):
    if method == "partial_fit" and "MLP" not in name:
        assert not any(hasattr(cls, method) for cls in both(name))
        return
    ours, theirs = (
        [
            (p.name, p.kind, p.default)
            for p in inspect.signature(getattr(cls, method)).parameters.values()
        ]
        for cls in both(name)
    )
    assert [p for p in ours if p in theirs] == theirs
    if method != "predict":
        assert {p[1] for p in ours if p not in theirs} <= {
            inspect.Parameter.KEYWORD_ONLY
        }


@needs_1_9
@pytest.mark.filterwarnings("ignore:Some inputs", "ignore::RuntimeWarning:sklearn")
@pytest.mark.parametrize(
    ("name", "parameters"),
    [
        *[(name, {}) for name in NAMES],
        *[(name, {"solver": "lbfgs"}) for name in NAMES[:2]],
        *[(name, {"early_stopping": True}) for name in NAMES[:2]],
        *[(name, {"oob_score": True}) for name in NAMES[2:]],
    ],
)
def test_every_public_attribute_is_there(iris, name, parameters):
    ours, theirs = (cls(**parameters, random_state=0).fit(*iris) for cls in both(name))
    # Under L-BFGS scikit-learn's always raises.
    assert public_attributes(theirs) - public_attributes(ours) <= {"partial_fit"}
    for attribute in public_attributes(ours) & {
        "estimator_params",
        "n_layers_",
        "n_outputs_",
        "out_activation_",
    }:
        assert getattr(ours, attribute) == getattr(theirs, attribute)


def assert_same_training(ours, theirs, X):
    assert_allclose(ours.loss_curve_, theirs.loss_curve_, rtol=2e-5)
    assert (ours.n_iter_, ours.t_) == (theirs.n_iter_, theirs.t_)
    for a, b in zip(
        ours.coefs_ + ours.intercepts_, theirs.coefs_ + theirs.intercepts_, strict=True
    ):
        assert_allclose(a, b, atol=2e-4)
    method = "predict_proba" if hasattr(ours, "classes_") else "predict"
    assert_allclose(
        getattr(ours, method)(X), getattr(theirs, method)(X), rtol=1e-3, atol=1e-4
    )


SETTINGS = [
    {},
    {"batch_size": 1, "max_iter": 2},
    {
        "activation": "tanh",
        "hidden_layer_sizes": (9, 5),
        "batch_size": 32,
        "alpha": 0.5,
    },
    {"solver": "sgd", "batch_size": 1, "activation": "logistic", "max_iter": 3},
    {"solver": "sgd", "batch_size": 40, "nesterovs_momentum": False, "alpha": 0.5},
    {"solver": "sgd", "learning_rate": "invscaling", "learning_rate_init": 0.05},
    {
        "solver": "sgd",
        "learning_rate": "adaptive",
        "tol": 0.1,
        "n_iter_no_change": 2,
        "max_iter": 99,
    },
    {
        "activation": "identity",
        "learning_rate": "adaptive",
        "tol": 0.1,
        "n_iter_no_change": 2,
    },
]
FIXED = {"hidden_layer_sizes": 11, "max_iter": 15, "shuffle": False, "random_state": 3}


@needs_1_9
@pytest.mark.usefixtures("isa")
@pytest.mark.parametrize("settings", SETTINGS, ids=str)
@pytest.mark.parametrize(
    "task", ["classes", "binary", "multilabel", "numbers", "several", "counts"]
)
def test_the_loss_curve_is_scikit_learns(iris, task, settings):
    X, y = iris
    name, y, extra = {
        "classes": (NAMES[0], np.array(list("abc"))[y], {}),
        "binary": (NAMES[0], y == 1, {}),
        "multilabel": (NAMES[0], (X > 0).astype(int), {}),
        "numbers": (NAMES[1], y, {}),
        "several": (NAMES[1], X[:, :2] ** 2, {}),
        "counts": (NAMES[1], y, {"loss": "poisson"}),
    }[task]
    ours, theirs = (cls(**FIXED | settings | extra).fit(X, y) for cls in both(name))
    assert_same_training(ours, theirs, X)
    if name == NAMES[0]:
        assert_array_equal(ours.predict(X), theirs.predict(X))
        assert_array_equal(ours.classes_, theirs.classes_)


@needs_1_9
@pytest.mark.parametrize("solver", ["sgd", "adam"])
def test_sample_weights_sparse_rows_and_partial_fit_agree_too(iris, rng, solver):
    X, y = sparse.csc_matrix(iris[0] * (iris[0] > 0)), iris[1]
    weights = rng.uniform(1, 30, 150)
    models = [
        cls(**FIXED, solver=solver, alpha=2, batch_size=20) for cls in both(NAMES[0])
    ]
    for model in models:
        for rows in (slice(0, 75), slice(40, 150), slice(0, 150)):
            model.partial_fit(X[rows], y[rows], weights[rows], classes=[0, 1, 2])
    assert_same_training(*models, X)


@pytest.mark.parametrize("solver", ["sgd", "adam"])
def test_weights_set_by_hand_start_a_new_optimiser(iris, solver):
    models = [
        cls(**FIXED, solver=solver, warm_start=True, n_iter_no_change=99)
        for cls in both(NAMES[0])
    ]
    for model in models:
        model.fit(*iris)
        model.coefs_ = [
            np.cos(np.arange(w.size)).reshape(w.shape) / 3 for w in model.coefs_
        ]
        model.fit(*iris)
    assert_same_training(*models, iris[0])


def test_lbfgs_takes_scikit_learns_steps(iris):
    ours, theirs = (
        cls(**FIXED | {"max_iter": 8}, solver="lbfgs", alpha=1).fit(*iris)
        for cls in both(NAMES[0])
    )
    assert ours.loss_ == pytest.approx(theirs.loss_, rel=1e-4)
    assert ours.n_iter_ == theirs.n_iter_


def test_sparse_labels_give_scikit_learns_predictions_as_an_array(iris):
    X, labels = iris[0], sparse.csr_array((iris[0] > 0).astype(int))
    ours, theirs = (cls(**FIXED).fit(X, labels).predict(X) for cls in both(NAMES[0]))
    assert type(ours) is np.ndarray
    assert_array_equal(ours, theirs.toarray())


def test_the_layer_sizes_may_be_a_series(iris):
    model = fc.MLPClassifier(pd.Series([3, 2], ["a", "b"]), max_iter=1).fit(*iris)
    assert [len(biases) for biases in model.intercepts_] == [3, 2, 3]
    with pytest.raises(ValueError, match="hidden_layer_sizes"):
        model.set_params(hidden_layer_sizes=pd.Series([3, 0])).fit(*iris)


@pytest.mark.parametrize(
    ("model", "n_warnings"),
    [
        (fc.MLPRegressor(n_iter_no_change=np.inf), 2),
        (fc.MLPRegressor(n_iter_no_change=None), 0),
        (fc.MLPClassifier.textbook(), 0),
    ],
)
def test_only_a_patience_of_none_runs_every_epoch_in_silence(iris, model, n_warnings):
    model.set_params(max_iter=15, tol=1e9, warm_start=True)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        model.fit(*iris).fit(*iris)
    assert [one.category for one in caught] == [ConvergenceWarning] * n_warnings
    assert len(model.loss_curve_) == 30


@pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning")
def test_early_stopping_ends_on_a_single_class(iris):
    model = fc.MLPClassifier(early_stopping=True, random_state=0)
    model.fit(iris[0], np.full(150, 7))
    assert (model.stop_reason_, model.n_iter_) == ("early_stopping", 12)
    assert_array_equal(model.predict(iris[0]), 7)


def test_the_manual_names_each_of_scikit_learns_tests_that_fails():
    page = (Path(__file__).parents[2] / "docs" / "scikit-learn.md").read_text("utf-8")
    failing = {re.split(r": |\[", name)[1] for name in [*DIFFERENCES, *PRIVATE]}
    assert set(re.findall(r"`test_(\w+)`", page)) == failing


def test_a_higher_verbosity_prints_the_losses_of_each_call(iris, capsys):
    model = fc.MLPRegressor(max_iter=2, verbose=1).fit(*iris)
    assert capsys.readouterr().out == ""
    model.set_params(verbose=2).partial_fit(*iris)
    assert capsys.readouterr().out == f"Iteration 3: training loss {model.loss_:.7g}\n"


def test_a_grid_search_reaches_into_the_member(iris):
    model = make_pipeline(
        SimpleImputer(), fc.BaggingClassifier(fc.MLPClassifier(), 3, random_state=0)
    )
    grid = {"baggingclassifier__estimator__max_iter": [1, 200]}
    search = GridSearchCV(model, grid, cv=3).fit(*iris)
    assert list(search.best_params_.values()) == [200]


@pytest.mark.parametrize(
    "member", [None, fc.MLPClassifier(max_iter=5), fc.PerceptronClassifier(max_iter=5)]
)
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_matrix, sparse.coo_array])
def test_members_can_be_used_as_scikit_learn_documents(iris, member, container):
    X, y = iris[0], np.array(list("abc"))[iris[1]]
    bag = fc.BaggingClassifier(
        member, 4, max_samples=0.5, max_features=3, bootstrap_features=True
    )
    bag.set_params(combine="vote", random_state=0).fit(container(X), y)
    assert [len(rows) for rows in bag.estimators_samples_] == [75] * 4
    votes = [
        bag.classes_[one.predict(X[:, columns])][:, None] == bag.classes_
        for one, columns in zip(bag.estimators_, bag.estimators_features_, strict=True)
    ]
    assert_allclose(bag.predict_proba(container(X)), np.mean(votes, axis=0))


def test_a_member_is_the_fit_to_its_recorded_sample(iris):
    X, y = iris
    bag = fc.BaggingClassifier(LogisticRegression(tol=1e-9), 2, random_state=0).fit(
        X, y
    )
    rows = bag.estimators_samples_[1]
    again = LogisticRegression(tol=1e-9).fit(X[rows], y[rows])
    assert_allclose(bag.estimators_[1].coef_, again.coef_, atol=1e-5)
    scores = np.mean([one.decision_function(X) for one in bag.estimators_], axis=0)
    assert_allclose(bag.decision_function(X), scores)
    assert_allclose(bag.predict_log_proba(X), np.log(bag.predict_proba(X)))


def test_missing_values_text_and_kernel_matrices_reach_members_that_take_them(iris):
    X, y = iris
    gappy = np.where(X > 2, np.nan, X)
    assert fc.BaggingClassifier(random_state=0).fit(gappy, y).score(gappy, y) > 0.95
    encoder = sklearn.preprocessing.OneHotEncoder(handle_unknown="ignore")
    member, text = (
        make_pipeline(encoder, DecisionTreeClassifier()),
        X.round().astype(str),
    )
    assert (
        fc.BaggingClassifier(member, random_state=0).fit(text, y).score(text, y) > 0.85
    )
    kernel = X @ X.T + 1
    bag = fc.BaggingRegressor(KernelRidge(kernel="precomputed"), random_state=0).fit(
        kernel, y
    )
    assert bag.score(kernel[::2], y[::2]) > 0.9


@pytest.mark.parametrize("member", [None, fc.MLPClassifier(max_iter=3)])
def test_a_warm_start_adds_the_members_of_a_longer_fit(iris, member):
    warm = fc.BaggingClassifier(member, 3, warm_start=True, random_state=0).fit(*iris)
    with pytest.warns(UserWarning, match="without increasing"):
        warm.fit(*iris)
    warm.set_params(n_estimators=7).fit(*iris)
    cold = fc.BaggingClassifier(member, 7, random_state=0).fit(*iris)
    assert_array_equal(warm.predict_proba(iris[0]), cold.predict_proba(iris[0]))
    assert_array_equal(warm.estimators_samples_, cold.estimators_samples_)
    with pytest.raises(ValueError, match="larger or equal"):
        warm.set_params(n_estimators=2).fit(*iris)


class Shifted(RegressorMixin, BaseEstimator):
    def fit(self, X, y, tags=None):
        self.agrees_ = np.array_equal(tags, y)
        return self

    def predict(self, X, shift=0):
        return np.full(len(X), shift)


def test_metadata_is_routed_to_the_members(curve):
    X, y = curve
    with pytest.raises(ValueError, match="enable_metadata_routing"):
        fc.BaggingRegressor(Shifted()).fit(X, y, tags=y)
    with sklearn.config_context(enable_metadata_routing=True):
        member = Shifted().set_fit_request(tags=True).set_predict_request(shift=True)
        bag = fc.BaggingRegressor(member, 2).fit(X, y, tags=y)
        assert all(one.agrees_ for one in bag.estimators_)
        assert_array_equal(bag.predict(X, shift=3), 3)


def test_a_members_request_for_weights_is_enough(iris):
    X, y = iris
    with sklearn.config_context(enable_metadata_routing=True):
        member = fc.MLPClassifier(max_iter=99).set_fit_request(sample_weight="own")
        bag = fc.BaggingClassifier(member, 2, random_state=0)
        assert set(bag.fit(X, y, own=y > 0).predict(X)) == {1, 2}
        bag.set_params(
            estimator=LogisticRegression().set_fit_request(sample_weight=True)
        )
        pipeline = make_pipeline(bag).fit(X, y, sample_weight=y > 0)
        assert set(pipeline.predict(X)) == {1, 2}
