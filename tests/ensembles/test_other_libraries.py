"""Members that behave as those of other libraries do, through small stand-ins."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.compose import TransformedTargetRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeCV
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, LinearSVC
from sklearn.tree import DecisionTreeClassifier

import fastcommittee as fc

LABELS = np.r_[np.arange(299) % 2 * 2, 1]  # the middle class has only the last row
ROWS = 5 * np.eye(3)[LABELS] + np.random.default_rng(0).random((300, 3))


class NeedsEveryClass(DecisionTreeClassifier):
    """As XGBoost, it takes only the labels 0 ... k - 1, with none left out."""

    def fit(self, X, y, sample_weight=None):
        if np.max(y) >= len(np.unique(y)):
            raise ValueError("a label is left out")
        return super().fit(X, y, sample_weight)


@pytest.mark.parametrize(
    ("model", "weights"),
    [
        (fc.BaggingClassifier(), None),
        (fc.BaggingClassifier(bootstrap=False, max_samples=0.3), None),
        (fc.AveragingClassifier(), LABELS != 1),
        (fc.BoostingByFilteringClassifier(), None),
    ],
)
def test_a_member_that_needs_every_class_may_miss_one(model, weights):
    model.set_params(estimator=NeedsEveryClass(), random_state=0)
    model.fit(ROWS, LABELS, weights)
    assert_array_equal(model.predict(ROWS[:-1]), LABELS[:-1])
    assert all(isinstance(one, NeedsEveryClass) for one in model.estimators_)
    assert min(one.predict_proba(ROWS)[:, 1].max() for one in model.estimators_) == 0


@pytest.mark.parametrize(
    "member", [SVC(), LinearSVC(), LogisticRegression(class_weight="balanced")]
)
def test_a_member_that_a_weightless_class_would_mislead_never_sees_it(member):
    bag = fc.BaggingClassifier(member, 6, random_state=0).fit(ROWS, LABELS)
    assert {299 in rows for rows in bag.estimators_samples_} == {True, False}
    for one in bag:
        assert_array_equal(one.predict(ROWS[:-1]), LABELS[:-1])


class OwnError(Exception):
    pass


class NeedsTwoClasses(ClassifierMixin, BaseEstimator):
    """As CatBoost, it refuses a single class with an error that is no ValueError."""

    def __init__(self, is_broken=False):
        self.is_broken = is_broken

    def fit(self, X, y, sample_weight=None):
        self.classes_ = np.unique(y)
        if self.is_broken or len(self.classes_) == 1:
            raise OwnError
        return self

    def predict(self, X):
        return (X[:, 1] > 2).astype(int)


def test_a_constant_stands_in_for_any_refusal_of_a_single_class():
    bag = fc.BaggingClassifier(NeedsTwoClasses(), random_state=0).fit(ROWS, LABELS == 1)
    kept = [isinstance(one, NeedsTwoClasses) for one in bag]
    assert kept == [299 in rows for rows in bag.estimators_samples_]
    assert set(kept) == {True, False}
    with pytest.raises(OwnError):
        bag.set_params(estimator__is_broken=True).fit(ROWS, LABELS == 1)


class NeedsPositiveWeights(LinearRegression):
    def fit(self, X, y, sample_weight=None):
        if not sample_weight.all():
            raise ValueError("a weight is 0")
        return super().fit(X, y, sample_weight)


def test_a_member_that_refuses_weightless_rows_gets_only_the_drawn_ones(curve):
    strict, plain = (
        fc.BaggingRegressor(member, 2, random_state=0).fit(*curve).predict(curve[0])
        for member in (NeedsPositiveWeights(), LinearRegression())
    )
    assert_allclose(strict, plain)


def test_a_bagged_members_own_splits_name_rows_of_x(curve):
    member = RidgeCV(cv=[(np.arange(250), np.arange(250, 300))])
    assert (
        fc.BaggingRegressor(member, 2, random_state=0).fit(*curve).score(*curve) > 0.2
    )


class Wrapper(TransformedTargetRegressor):
    """As a calibrator, it takes weights even if the estimator inside does not."""

    def fit(self, X, y, sample_weight=None):
        return super().fit(X, y)


def test_undrawn_rows_never_reach_a_part_that_takes_no_weights(curve):
    bag = fc.BaggingRegressor(Wrapper(KNeighborsRegressor()), 2, random_state=0)
    seen = [one.regressor_.n_samples_fit_ for one in bag.fit(*curve)]
    assert seen == [len(set(rows)) for rows in bag.estimators_samples_]


class ListsOnlyWhatWasSet(RegressorMixin, BaseEstimator):
    """As CatBoost, it has two names for its seed, forbids both at once, and defaults to 0."""

    def __init__(self, random_seed=None, random_state=None):
        self.random_seed = random_seed
        self.random_state = random_state

    def get_params(self, deep=True):
        return {k: v for k, v in super().get_params().items() if v is not None}

    def set_params(self, **params):
        vars(self).update(params)
        return self

    def fit(self, X, y):
        (seed,) = self.get_params().values() or [0]
        self.value_ = np.random.default_rng(seed).random()
        return self

    def predict(self, X):
        return np.full(len(X), self.value_)


class PrefersItsAlias(ListsOnlyWhatWasSet):
    """As XGBoost and LightGBM, it lets ``seed`` overrule ``random_state``."""

    def __init__(self, seed=None, random_state=0):
        self.seed = seed
        self.random_state = random_state

    def fit(self, X, y):
        self.value_ = np.random.default_rng(self.seed).random()
        return self


@pytest.mark.parametrize(
    "member",
    [
        ListsOnlyWhatWasSet(),
        ListsOnlyWhatWasSet(random_seed=1),
        ListsOnlyWhatWasSet(random_state=1),
        make_pipeline(StandardScaler(), ListsOnlyWhatWasSet()),
        PrefersItsAlias(seed=1),
    ],
)
@pytest.mark.parametrize("committee", [fc.AveragingRegressor, fc.BaggingRegressor])
def test_members_differ_whatever_their_seed_is_called(curve, committee, member):
    first, again = (
        committee(member, 3, random_state=0).fit(*curve).predict_members(curve[0][:1])
        for _ in range(2)
    )
    assert len(np.unique(first)) == 3
    assert_array_equal(first, again)
