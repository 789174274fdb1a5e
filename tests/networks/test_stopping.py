"""Validation stopping, k-fold stopping and restarts, alone and in committees."""

import numpy as np
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import log_loss, mean_absolute_error
from sklearn.model_selection import GroupKFold, KFold, TimeSeriesSplit, cross_validate
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier as TheirMLP
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeRegressor

import fastcommittee as fc
from fastcommittee import MLPClassifier, MLPRegressor
from fastcommittee._base.data.folds import hold_out, make_folds
from fastcommittee._base.data.training_data import TrainingData

EAGER = {"learning_rate_init": 0.02, "random_state": 0}


@pytest.fixture
def noisy(rng):
    """Few noisy rows, on which a network soon overfits, and validation rows."""
    X = rng.normal(size=(260, 6))
    y = (X[:, 0] + rng.normal(size=260) > 0).astype(int)
    return (X[:60], y[:60]), {"X_val": X[60:], "y_val": y[60:]}


@pytest.fixture
def patients(rng):
    """Twenty patients with ten near-identical rows each, and labels that mean nothing."""
    groups = np.repeat(np.arange(20), 10)
    X = rng.normal(size=(20, 30))[groups] + rng.normal(size=(200, 30)) / 100
    return X, groups // 10, groups


@pytest.mark.parametrize("seed", range(5))
def test_early_stopping_does_not_end_on_a_flat_accuracy(iris, seed):
    assert (
        MLPClassifier(early_stopping=True, random_state=seed).fit(*iris).score(*iris)
        >= 0.9
    )


@pytest.mark.parametrize("batch_size", [1, 16])
@pytest.mark.parametrize("interval", [1, 3])
def test_the_best_weights_come_back(noisy, batch_size, interval):
    train, held = noisy
    model = MLPClassifier(
        batch_size=batch_size, validation_interval=interval, tol=0, random_state=0
    )
    model.fit(*train, **held)
    losses, best = model.validation_loss_curve_, np.argmin(model.validation_loss_curve_)
    assert model.stop_reason_ == "early_stopping"
    assert model.best_iteration_ == (best + 1) * interval
    assert 10 < model.n_iter_ - model.best_iteration_ <= 10 + interval
    assert len(model.loss_curve_) == len(losses) * interval
    assert log_loss(held["y_val"], model.predict_proba(held["X_val"])) == pytest.approx(
        losses[best], 1e-5
    )
    assert model.score(*held.values()) == model.validation_scores_[best]
    plain = clone(model).set_params(max_iter=model.best_iteration_).fit(*train)
    np.testing.assert_equal(model.coefs_, plain.coefs_)


def test_a_regressor_stops_on_r2_and_always_validates_its_last_epoch(curve):
    X, y = curve
    model = MLPRegressor(max_iter=7, validation_interval=5, **EAGER)
    model.fit(
        X[:200], y[:200], X_val=X[200:], y_val=y[200:], sample_weight_val=abs(y[200:])
    )
    assert len(model.validation_scores_) == 2
    score = model.score(X[200:], y[200:], abs(y[200:]))
    assert model.best_validation_score_ == pytest.approx(score, 1e-5)


def test_a_scorer_chooses_the_epoch(curve):
    X, y = curve
    errors = []

    def worst_is_best(model, X, y):
        errors.append(mean_absolute_error(y, model.predict(X)))
        return errors[-1]

    model = MLPRegressor(scoring=worst_is_best, **EAGER).fit(X, y, X_val=X, y_val=y)
    assert model.best_iteration_ == np.argmax(errors) + 1
    assert mean_absolute_error(y, model.predict(X)) == pytest.approx(max(errors))
    assert (
        model.set_params(scoring="neg_mean_absolute_error")
        .fit(X, y, X_val=X, y_val=y)
        .score(X, y)
        > 0.9
    )


def test_a_warm_start_keeps_the_best_weights_so_far(noisy):
    train, held = noisy
    model = MLPClassifier(warm_start=True, **EAGER).fit(*train, **held)
    model.fit(*train, **held)
    loss = log_loss(held["y_val"], model.predict_proba(held["X_val"]))
    assert loss == pytest.approx(min(model.validation_loss_curve_), 1e-5)
    assert model.best_iteration_ == np.argmin(model.validation_loss_curve_) + 1


@pytest.mark.parametrize("cv", [KFold(3), TimeSeriesSplit(3)])
def test_k_fold_stopping_refits_at_the_mean_best_epoch(noisy, cv):
    (X, y), _ = noisy
    plain = MLPClassifier(batch_size=8, random_state=0)
    model = clone(plain).set_params(early_stopping="cv", cv=cv).fit(X, y)
    folds = [
        clone(plain).fit(X[a], y[a], X_val=X[b], y_val=y[b]) for a, b in cv.split(X)
    ]
    assert model.cv_best_iterations_.tolist() == [
        fold.best_iteration_ for fold in folds
    ]
    assert_allclose(
        model.cv_scores_, [f.validation_scores_[f.best_iteration_ - 1] for f in folds]
    )
    assert (model.n_iter_, model.stop_reason_) == (
        round(model.cv_best_iterations_.mean()),
        "cv",
    )
    np.testing.assert_equal(
        model.coefs_, plain.set_params(max_iter=model.n_iter_).fit(X, y).coefs_
    )


@pytest.mark.parametrize(
    "settings",
    [{"early_stopping": True, "validation_fraction": 0.5}, {"early_stopping": "cv"}],
)
def test_groups_keep_a_patient_on_one_side(patients, settings):
    X, y, groups = patients

    def estimate(**given):
        model = MLPClassifier(**EAGER, **settings).fit(X, y, **given)
        return model.best_validation_score_ or model.cv_scores_.mean()

    assert estimate() == 1
    assert estimate(groups=groups) < 0.8


@pytest.mark.parametrize("in_committee", [False, True])
def test_groups_reach_the_inner_folds_through_routing(patients, in_committee):
    X, y, groups = patients
    model = MLPClassifier(early_stopping="cv", cv=GroupKFold(3), **EAGER)
    with sklearn.config_context(enable_metadata_routing=True):
        model = (
            fc.BaggingClassifier(model, 2, random_state=0) if in_committee else model
        )
        found = cross_validate(
            model,
            X,
            y,
            cv=GroupKFold(2),
            params={"groups": groups},
            return_estimator=True,
        )
    fitted = found["estimator"][0]
    assert (fitted.estimators_[0] if in_committee else fitted).cv_scores_.mean() < 0.9


def test_copies_of_a_row_stay_on_one_side(rng):
    rows, strata = rng.integers(100, size=100, dtype=np.int32), np.arange(100) % 3
    data = TrainingData(None, strata, classes=np.arange(3))
    folds = [*make_folds(data, rows, 4, 0), *make_folds(data, rows, 4, 0, adapts=True)]
    for train, held in [hold_out(data, rows, 0.2, 0), *folds]:
        assert_array_equal(train, rows[~np.isin(rows, held)])
        assert len(set(held)) == len(held) > 10


@pytest.mark.parametrize("member", [MLPClassifier, TheirMLP])
def test_bagged_members_cannot_validate_on_rows_they_have_learnt(rng, member):
    if not sklearn.utils.validation.has_fit_parameter(member(), "sample_weight"):
        pytest.skip("this scikit-learn's MLP takes no weights, so it gets copies")
    X, y = rng.normal(size=(300, 50)), rng.integers(2, size=300)
    member = member(early_stopping=True, validation_fraction=0.3, **EAGER)
    bag = fc.BaggingClassifier(member, 3, max_samples=900, random_state=0).fit(X, y)
    assert max(one.best_validation_score_ for one in bag.estimators_) < 0.7


@pytest.mark.parametrize("batch_size", [1, 16])
@pytest.mark.parametrize("stopping", [False, True, "cv"])
def test_each_member_stops_on_its_own(noisy, batch_size, stopping):
    train, held = noisy
    member = MLPClassifier(
        4, batch_size=batch_size, early_stopping=stopping, cv=3, learning_rate_init=0.01
    )
    bag = fc.BaggingClassifier(member, 10, random_state=0).fit(
        *train, **({} if stopping else held)
    )
    assert len({one.n_iter_ for one in bag.estimators_}) > 3
    for one in [] if stopping else bag.estimators_:
        loss = log_loss(held["y_val"], one.predict_proba(held["X_val"]))
        assert loss == pytest.approx(min(one.validation_loss_curve_), 1e-5)


@pytest.mark.parametrize(
    "member",
    [
        MLPRegressor(max_iter=5),
        MLPRegressor(max_iter=5, solver="lbfgs"),
        DecisionTreeRegressor(max_features=1),
    ],
)
def test_restarts_keep_the_best_member(curve, member):
    X, y = curve
    model = fc.AveragingRegressor(member, 6, combine="best", random_state=0)
    model.fit(X[:200], y[:200], X_val=X[200:], y_val=y[200:])
    scores = [one.score(X[200:], y[200:]) for one in model.estimators_]
    assert_allclose(model.validation_scores_, scores)
    assert_array_equal(
        model.predict(X), model.estimators_[np.argmax(scores)].predict(X)
    )


@pytest.mark.parametrize("committee", [fc.AveragingClassifier, fc.BaggingClassifier])
def test_without_x_val_restarts_are_judged_on_unseen_rows(rng, committee):
    X, y = rng.normal(size=(400, 5)), rng.integers(2, size=400)
    model = committee(KNeighborsClassifier(1), 3, combine="best", random_state=0).fit(
        X, y
    )
    assert model.validation_scores_.max() < 0.75
    assert_array_equal(
        model.predict(X), model.estimators_[model.best_index_].predict(X)
    )


def test_a_warm_start_can_turn_validation_off(curve):
    model = MLPRegressor(
        max_iter=5, warm_start=True, early_stopping=True, random_state=0
    )
    model.fit(*curve).set_params(early_stopping=False, max_iter=100).fit(*curve)
    assert (model.n_iter_, model.best_loss_) == (100, min(model.loss_curve_[5:]))


@pytest.mark.parametrize("formats", [(csr_array, np.asarray), (np.asarray, csr_array)])
def test_validation_rows_may_have_another_format(curve, formats):
    X, y = curve
    bag = fc.BaggingRegressor(
        MLPRegressor(max_iter=3), 3, bootstrap_features=True, random_state=0
    )
    expected = [one.validation_scores_ for one in bag.fit(X, y, X_val=X, y_val=y)]
    bag.fit(formats[0](X), y, X_val=formats[1](X), y_val=y)
    assert [one.validation_scores_ for one in bag] == expected


def test_folds_that_run_out_of_epochs_warn(curve):
    with pytest.warns(ConvergenceWarning, match=r"\(20\) reached"):
        MLPRegressor(early_stopping="cv", max_iter=20, random_state=0).fit(*curve)


def test_a_pipeline_does_not_let_copies_leak(rng):
    X, y = rng.normal(size=(300, 50)), rng.integers(2, size=300)
    member = make_pipeline(
        MLPClassifier(early_stopping=True, validation_fraction=0.3, **EAGER)
    )
    bag = fc.BaggingClassifier(member, 3, max_samples=900, random_state=0).fit(X, y)
    assert max(one[-1].best_validation_score_ for one in bag) < 0.7


def test_restarts_of_any_estimator_hold_out_whole_groups(patients):
    X, y, groups = patients
    model = fc.AveragingClassifier(
        KNeighborsClassifier(1),
        2,
        combine="best",
        validation_fraction=0.5,
        random_state=0,
    )
    assert model.fit(X, y, groups=None).validation_scores_[0] == 1
    assert model.fit(X, y, groups=groups).validation_scores_[0] < 0.9
