"""Averaging and bagging."""

import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from joblib import parallel_config
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import entropy
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_classification
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import r2_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeRegressor, ExtraTreeClassifier

import fastcommittee as fc
from fastcommittee import MLPClassifier, MLPRegressor
from fastcommittee.datasets import make_two_gaussians

CLASSIFIERS = [
    MLPClassifier.textbook((3,), max_iter=5),
    MLPClassifier(9, max_iter=5),
    fc.DeltaRuleClassifier(max_iter=3),
    ExtraTreeClassifier(max_depth=3),
]
REGRESSORS = [
    MLPRegressor(hidden_layer_sizes=3, batch_size=1, max_iter=3),
    MLPRegressor("gaussian", max_iter=3),
    DecisionTreeRegressor(max_features=1),
]


def test_ten_averaged_networks_on_two_gaussians():
    member = MLPClassifier.textbook(
        (2,), learning_rate_init=0.1, momentum=0.5, init_range=0.5
    )
    test = make_two_gaussians(32_000, random_state=99)
    model = fc.AveragingClassifier(member, combine="sum", random_state=0)
    scores = [
        model.fit(*make_two_gaussians(500, seed)).score(*test) for seed in range(20)
    ]
    assert 0.79 <= np.mean(scores) <= 0.82


def test_two_gaussians_have_their_bayes_rate():
    X, y = make_two_gaussians(400_000, random_state=0)
    outside = np.hypot(X[:, 0] + 2 / 3, X[:, 1]) > 2.34
    assert np.mean(outside == y) == pytest.approx(0.8151, abs=0.002)


@pytest.mark.parametrize("member", CLASSIFIERS)
@pytest.mark.parametrize("n_classes", [2, 3])
def test_classes_combine_as_defined(iris, member, n_classes):
    X, y = iris[0], np.array(list("cab"))[iris[1] % n_classes]
    model = fc.AveragingClassifier(member, 9, random_state=0).fit(X, y)
    votes = np.array(
        [one.predict(X)[:, None] == model.classes_ for one in model.estimators_]
    )
    each = votes * 1.0
    if hasattr(member, "predict_proba"):
        each = np.array([one.predict_proba(X) for one in model.estimators_])
    assert_array_equal(model.predict_members(X), each)
    assert_allclose(model.predict_proba(X), each.mean(axis=0), atol=1e-14)
    information = entropy(each.mean(axis=0), axis=1) - entropy(each, axis=2).mean(
        axis=0
    )
    assert_allclose(model.disagreement(X), information, atol=1e-12)
    assert_allclose(
        model.set_params(combine="vote").predict_proba(X), votes.mean(axis=0)
    )
    if getattr(member, "loss", None) == "squared_error":
        each = np.array([one.activations(X)[-1] for one in model.estimators_])
    total = each.sum(axis=0)
    assert_allclose(
        model.set_params(combine="sum").predict_proba(X),
        total / total.sum(1)[:, None],
        atol=1e-6,
    )


@pytest.mark.parametrize("member", REGRESSORS)
@pytest.mark.parametrize("committee", [fc.AveragingRegressor, fc.BaggingRegressor])
@pytest.mark.parametrize("n_outputs", [1, 2])
def test_committee_error_is_member_error_less_spread(
    curve, member, committee, n_outputs
):
    X, y = curve
    y = y if n_outputs == 1 else np.column_stack([y, -2 * y])
    model = committee(member, 7, random_state=0).fit(X[:200], y[:200])
    each = model.predict_members(X)
    assert_array_equal(each, [one.predict(X) for one in model.estimators_])
    spread = np.mean(model.disagreement(X) ** 2)
    assert spread > 0
    assert np.mean((model.predict(X) - y) ** 2) == pytest.approx(
        np.mean((each - y) ** 2) - spread
    )


@pytest.mark.usefixtures("isa")
@pytest.mark.parametrize(
    "member",
    [
        *CLASSIFIERS,
        MLPClassifier(
            3,
            batch_size=1,
            early_stopping=True,
            max_iter=20,
            tol=0.05,
            n_iter_no_change=2,
        ),
    ],
)
def test_any_n_jobs_gives_the_same_bits(iris, member):
    X, y = iris
    many = np.tile(X, (200, 1))
    found = []
    for n_jobs in (1, 2, 5):
        with parallel_config("threading"):
            bag = fc.BaggingClassifier(
                member,
                21,
                max_features=3,
                oob_score=True,
                n_jobs=n_jobs,
                random_state=0,
            )
            found.append(
                (bag.fit(X, y).predict_proba(many), bag.oob_decision_function_)
            )
    np.testing.assert_equal(found[1:], [found[0]] * 2)


@pytest.mark.parametrize("member", [CLASSIFIERS[0], LogisticRegression()])
def test_worker_processes_give_the_same_bits(digits, member):
    bag = fc.BaggingClassifier(member, 10, random_state=0)
    expected = bag.fit(*digits).predict_proba(digits[0])
    with parallel_config("loky", n_jobs=2):
        assert_array_equal(bag.fit(*digits).predict_proba(digits[0]), expected)


def test_an_averaged_member_is_the_single_fit_from_its_seed(iris):
    member = (
        fc.AveragingClassifier(CLASSIFIERS[1], 3, random_state=0)
        .fit(*iris)
        .estimators_[2]
    )
    np.testing.assert_equal(clone(member).fit(*iris).coefs_, member.coefs_)


@pytest.mark.parametrize("batch_size", [1, 200])
def test_members_share_one_x(rng, batch_size):
    X = rng.standard_normal((20_000, 200), np.float32)
    member = MLPRegressor(
        hidden_layer_sizes=2, batch_size=batch_size, solver="sgd", max_iter=1
    )
    tracemalloc.start()
    fc.BaggingRegressor(member, 16, max_features=0.9, n_jobs=2).fit(X, X[:, 0])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes / 3


def test_prediction_follows_changes_to_the_members(iris):
    X, y = iris
    model = pickle.loads(
        pickle.dumps(fc.BaggingClassifier(CLASSIFIERS[1], 4).fit(X, y))
    )
    model.estimators_ = model.estimators_[:2]
    model.estimators_[0].coefs_[0] *= 2
    for second in (model.estimators_[1], MLPClassifier((2, 2), max_iter=1).fit(X, y)):
        model.estimators_[1] = second
        expected = np.mean([one.predict_proba(X) for one in model.estimators_], axis=0)
        assert_allclose(model.predict_proba(X), expected)


def test_a_users_subclass_is_fitted_through_its_own_methods(curve):
    class Doubling(MLPRegressor):
        def predict(self, X):
            return 2 * super().predict(X)

    model = fc.AveragingRegressor(Doubling(max_iter=1), 2).fit(*curve)
    assert_array_equal(
        model.predict_members(curve[0])[1], model.estimators_[1].predict(curve[0])
    )


def test_averaged_members_get_the_data_frame(iris):
    table = pd.DataFrame(
        {"kind": np.array(list("xyz"))[iris[1]], "size": iris[0][:, 0]}
    )
    member = make_pipeline(
        make_column_transformer((OneHotEncoder(), ["kind"])), MLPClassifier()
    )
    model = fc.AveragingClassifier(member, 2, random_state=0).fit(table, iris[1])
    assert model.score(table, iris[1]) == 1
    assert model.disagreement(table).min() > 0  # the seeds reached into the pipelines
    assert model.score(table[["size", "kind"]], iris[1]) == 1
    with pytest.raises(ValueError, match="feature names"):
        model.predict(table[["size"]])


def test_a_bag_holds_63_percent_of_the_rows():
    X = np.zeros((5000, 1))
    bags = fc.BaggingRegressor(random_state=0).fit(X, X[:, 0]).estimators_samples_
    assert np.mean([len(set(rows)) for rows in bags]) / 5000 == pytest.approx(
        0.632, abs=0.005
    )


@pytest.mark.filterwarnings("ignore:When fitting")
@pytest.mark.parametrize(("bootstrap", "size"), [(True, 400), (False, 1)])
def test_sample_weight_is_the_chance_of_being_drawn(bootstrap, size):
    bag = fc.BaggingRegressor(
        fc.DeltaRuleRegressor(max_iter=1),
        1200 // size,
        max_samples=size,
        bootstrap=bootstrap,
        random_state=0,
    )
    drawn = np.concatenate(
        bag.fit(np.eye(4), np.arange(4), [1, 0, 3, 6]).estimators_samples_
    )
    assert 1 not in drawn
    assert_allclose(np.bincount(drawn) / 1200, [0.1, 0, 0.3, 0.6], atol=0.04)


@pytest.mark.parametrize("member", CLASSIFIERS[::3])
def test_a_row_of_weight_zero_is_an_absent_row(iris, rng, member):
    X, y = iris
    weights = rng.integers(3, size=150)
    bag = fc.BaggingClassifier(member, 30, oob_score=True, random_state=0)
    without = clone(bag).fit(X[weights > 0], y[weights > 0], weights[weights > 0])
    assert_array_equal(
        bag.fit(X, y, weights).predict_proba(X), without.predict_proba(X)
    )
    assert (bag.oob_score_, bag.oob_coverage_) == (without.oob_score_, 1)


def test_a_members_cost_follows_the_rows_it_draws(digits):
    bag = fc.BaggingClassifier(MLPClassifier(max_iter=2), 2, max_samples=50).fit(
        *digits
    )
    assert [one.t_ for one in bag.estimators_] == [100, 100]


@pytest.mark.parametrize("bootstrap", [True, False])
def test_stratified_bags_hold_every_class_in_proportion(bootstrap):
    y = np.repeat([0, 1, 2], [150, 49, 1])
    bag = fc.BaggingClassifier(max_samples=40, stratify=True, bootstrap=bootstrap).fit(
        y[:, None], y
    )
    assert {tuple(np.bincount(y[rows])) for rows in bag.estimators_samples_} == {
        (30, 9, 1)
    }


def test_class_weight_of_a_bagged_member_uses_the_users_labels(iris):
    member = MLPClassifier(class_weight={1: 0}, max_iter=100)
    bag = fc.BaggingClassifier(member, 2, random_state=0).fit(iris[0], iris[1] + 1)
    assert set(bag.predict(iris[0])) == {2, 3}


@pytest.mark.parametrize("member", CLASSIFIERS)
def test_out_of_bag_answers_come_from_members_that_left_the_row_out(iris, member):
    X, y = iris
    bag = fc.BaggingClassifier(
        member, 25, max_features=2, oob_score=True, random_state=0
    ).fit(X, y)
    left_out = np.array(
        [~np.isin(np.arange(150), rows) for rows in bag.estimators_samples_]
    )
    expected = (
        np.einsum("mn,mnk->nk", left_out, bag.predict_members(X))
        / left_out.sum(0)[:, None]
    )
    assert_allclose(bag.oob_decision_function_, expected)
    assert bag.oob_score_ == np.mean(expected.argmax(axis=1) == y)


def test_rows_in_every_bag_are_nan_and_not_scored():
    x = np.arange(100.0)
    with pytest.warns(UserWarning, match=r"only \d\d of the 100 rows"):
        bag = fc.BaggingRegressor(
            LinearRegression(), 3, oob_score=True, random_state=0
        ).fit(x[:, None], 1000 + x)
    always = np.all([np.isin(x, rows) for rows in bag.estimators_samples_], axis=0)
    assert_array_equal(np.isnan(bag.oob_prediction_), always)
    assert bag.oob_coverage_ == np.mean(~always) < 1
    assert bag.oob_score_ == pytest.approx(
        r2_score(1000 + x[~always], bag.oob_prediction_[~always])
    )
    assert bag.oob_score_ > 0.999
    assert not hasattr(bag.set_params(oob_score=False).fit(x[:, None], x), "oob_score_")


def test_a_last_batch_of_one_row_fits():
    X, y = make_classification(201, random_state=0)
    assert (
        fc.BaggingClassifier(MLPClassifier(), 3, random_state=0).fit(X, y).score(X, y)
        > 0.85
    )


@pytest.mark.filterwarnings("ignore:Some inputs")
@pytest.mark.parametrize(
    "member", [KNeighborsClassifier(1), LogisticRegression(), MLPClassifier()]
)
@pytest.mark.parametrize("max_samples", [None, 2])
def test_members_that_miss_classes_are_aligned(member, max_samples):
    y = np.repeat([0, 1, 2], [10, 9, 1])
    X = 5 * np.eye(3)[y]
    bag = fc.BaggingClassifier(
        member, 30, max_samples=max_samples, oob_score=True, random_state=0
    ).fit(X, y)
    seen = [set(y[rows]) for rows in bag.estimators_samples_]
    assert min(map(len, seen)) == (1 if max_samples else 2)
    for classes, answers in zip(seen, bag.predict_members(X), strict=True):
        assert all(answers[y == k].argmax(axis=1)[0] == k for k in classes)
    assert_allclose(np.exp(bag.predict_log_proba(X)).sum(axis=1), 1)
    assert bag.oob_decision_function_.shape == (20, 3)
    if hasattr(member, "decision_function"):
        assert_array_equal(bag.decision_function(X).argmax(axis=1)[:19], y[:19])


def test_a_committee_is_a_sequence_of_its_members(iris):
    bag = fc.BaggingClassifier(n_estimators=3).fit(*iris)
    assert (len(bag), bag[1], list(bag)) == (3, bag.estimators_[1], bag.estimators_)


def test_balanced_class_weights_count_the_sample_weights():
    X, y = np.zeros((400, 1)), np.arange(400) < 200
    member = MLPClassifier((), solver="lbfgs", class_weight="balanced")
    bag = fc.BaggingClassifier(member, 20, random_state=0).fit(
        X, y, np.arange(400) >= 180
    )
    assert bag.predict_proba(X[:1])[0, 1] == pytest.approx(0.5, abs=0.05)


@pytest.mark.parametrize("class_weight", [{1: 99}, {1: 99, 2: 1, 3: 5}, {0: 99}])
def test_a_nested_class_weight_names_the_same_class(class_weight):
    X, y = np.zeros((200, 1)), 1 + np.arange(200) % 2
    member = make_pipeline(MLPClassifier((), solver="lbfgs", class_weight=class_weight))
    bag = fc.BaggingClassifier(member, 3, random_state=0).fit(X, y)
    assert bag.predict_proba(X[:1])[0, 0] == pytest.approx(0.99, abs=0.005)


def test_a_draw_may_miss_a_class_that_has_a_weight():
    y = np.repeat([0, 1, 2], [10, 9, 1])
    bag = fc.BaggingClassifier(ExtraTreeClassifier(class_weight={2: 5}), random_state=0)
    assert {len(one.classes_) for one in bag.fit(y[:, None], y)} == {2, 3}


@pytest.mark.parametrize("slope", [0, 1])
def test_weights_without_replacement_warn(iris, slope):
    with pytest.warns(UserWarning, match="counts at most once"):
        fc.BaggingClassifier(bootstrap=False).fit(*iris, 1 + slope * iris[1])


class Recording(LinearRegression):
    def fit(self, X, y, sample_weight=None):
        self.weights_ = sample_weight
        return super().fit(X, y, sample_weight)


def test_a_foreign_member_gets_all_the_rows_with_their_counts(curve):
    bag = fc.BaggingRegressor(Recording(), 1, random_state=0)
    bag.fit(*curve, sample_weight=np.arange(300) % 3)
    counts = np.bincount(bag.estimators_samples_[0], minlength=300)
    assert not counts[::3].any()
    assert_array_equal(bag[0].weights_, counts)


@pytest.mark.parametrize("committee", [fc.AveragingClassifier, fc.BaggingClassifier])
def test_multilabel_targets_are_refused(iris, committee):
    with pytest.raises(ValueError, match=r"one column of labels.*multilabel"):
        committee(fc.MLPClassifier()).fit(iris[0], iris[0] > 0)


def test_a_classifier_never_meets_a_class_without_weight():
    y = np.repeat([0, 1, 2], [10, 9, 1])
    bag = fc.BaggingClassifier(LogisticRegression(), random_state=0).fit(y[:, None], y)
    drawn = [set(y[rows]) for rows in bag.estimators_samples_]
    assert {0, 1} in drawn
    assert [set(one.classes_) for one in bag] == drawn


def test_a_warm_start_may_change_the_columns_but_not_the_outputs(curve):
    X, y = curve
    bag = fc.BaggingRegressor(MLPRegressor(max_iter=1), 2, warm_start=True).fit(X, y)
    bag.set_params(n_estimators=3, max_features=2).fit(X, y)
    each = [
        one.predict(X[:, own])
        for one, own in zip(bag, bag.estimators_features_, strict=True)
    ]
    assert_allclose(bag.predict(X), np.mean(each, axis=0))
    with pytest.raises(ValueError, match="3 columns, but the model has 1 outputs"):
        bag.set_params(n_estimators=4).fit(X, X)


def test_a_column_may_be_called_dtype(curve):
    table = pd.DataFrame(curve[0], columns=["dtype", "shape", "values"])
    model = fc.AveragingRegressor(LinearRegression(), 2).fit(table, curve[1])
    assert_allclose(model.predict(table), model[0].predict(table))
