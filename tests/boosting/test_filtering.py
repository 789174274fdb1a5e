"""Boosting by filtering."""

import tracemalloc
from itertools import chain, islice, repeat

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import load_iris
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier

from fastcommittee import BoostingByFilteringClassifier as Filtering
from fastcommittee import MLPClassifier, PerceptronClassifier, StumpClassifier
from fastcommittee.datasets import make_two_gaussians, stream_two_gaussians


def stream(rule, seed=0, size=2000):
    rng = np.random.default_rng(seed)
    while True:
        X = rng.uniform(-1, 1, (size, 3))
        yield X, rule(X).astype(int)


def slope(X):
    return X.sum(axis=1) > 0


def step(X):
    """A stump learns this perfectly, once the first column is rounded."""
    X[:, 0] = np.sign(X[:, 0])
    return X[:, 0] > 0


class Spy(StumpClassifier):
    def fit(self, X, y):
        super().fit(X, y).rows_ = X, y
        return self


def test_each_member_gets_its_own_distribution():
    model = Filtering(Spy(), 4000, random_state=0).fit_stream(stream(slope), [0, 1])
    c1, c2, c3 = model.estimators_
    np.testing.assert_array_equal(c1.rows_[0][:2000], next(stream(slope))[0])
    assert c1.score(*c2.rows_) == pytest.approx(0.5, abs=0.025)
    assert (c1.predict(c3.rows_[0]) != c2.predict(c3.rows_[0])).all()
    assert model.estimator_sizes_.tolist() == [4000] * 3
    errors = [1 - one.score(*one.rows_) for one in model.estimators_]
    np.testing.assert_allclose(model.estimator_errors_, errors)


@pytest.mark.parametrize("combine", ["sum", "vote"])
def test_each_stage_is_the_committee_of_the_members_so_far(combine):
    model = Filtering(StumpClassifier(), 200, depth=3, combine=combine, random_state=0)
    model.fit_stream(stream(slope), [0, 1])
    X, y = next(stream(slope, seed=1))
    stages, members = list(model.staged_predict(X)), model.estimators_
    assert len(stages) == 27
    assert np.mean(stages[-1] == y) > np.mean(stages[0] == y) + 0.1
    for n_members, stage in enumerate(stages, 1):
        model.estimators_ = members[:n_members]
        np.testing.assert_array_equal(stage, model.predict(X))


@pytest.mark.filterwarnings("ignore:In this batch")
def test_inner_committees_see_the_outer_filters_and_fresh_rows():
    X, y = next(stream(slope, size=100_000))
    X = np.column_stack([X, np.arange(len(y))])
    model = Filtering(Spy(), 1000, depth=2, combine="vote", random_state=0).fit(X, y)
    members = model.estimators_
    places = np.concatenate([member.rows_[0][:, -1] for member in members])
    assert (np.diff(places) > 0).all()
    assert (len(members), model.n_draws_) == (9, places[-1] + 1)

    def vote(first, X):
        return sum(member.predict(X) for member in members[first : first + 3]) >= 2

    X, y = members[3].rows_
    assert np.mean(vote(0, X) == y) == pytest.approx(0.5, abs=0.05)
    for member in members[6:]:
        assert (vote(0, member.rows_[0]) != vote(3, member.rows_[0])).all()


@pytest.mark.parametrize("seed", range(5))
def test_the_vote_is_within_schapires_bound(seed):
    model = Filtering(StumpClassifier("error"), 3000, combine="vote", random_state=seed)
    model.fit_stream(stream(slope, seed), [0, 1])
    X, y = next(stream(slope, 99, 100_000))
    w1, w2, w3 = (member.predict(X) != y for member in model.estimators_)
    e = max(w1.mean(), (w2[w1].mean() + w2[~w1].mean()) / 2, w3[w1 != w2].mean())
    assert 1 - model.score(X, y) <= 3 * e**2 - 2 * e**3 < e


@pytest.mark.parametrize("combine", ["sum", "vote"])
def test_depth_helps_on_a_noise_free_task(combine):
    X, y = next(stream(slope, 99, 20_000))
    shallow, deep = (
        Filtering(StumpClassifier(), depth=depth, combine=combine, random_state=0)
        .fit_stream(stream(slope), [0, 1])
        .score(X, y)
        for depth in (1, 3)
    )
    assert deep > shallow + 0.04


@pytest.mark.parametrize("size", [7, 1000])
def test_the_size_and_layout_of_batches_change_nothing(size):
    X, y = next(stream(slope, size=20_000))
    model = Filtering(StumpClassifier(), 40, depth=2, random_state=0)
    whole = clone(model).fit(X, y)
    layout = sparse.csr_array if size > 100 else np.asarray
    parts = ((layout(X[i : i + size]), y[i : i + size]) for i in range(0, len(y), size))
    model.fit_stream(parts, [1, 0])
    assert (model.n_draws_, model.stop_reason_) == (whole.n_draws_, "complete")
    np.testing.assert_array_equal(model.predict_proba(X), whole.predict_proba(X))


def test_sum_adds_the_raw_outputs_of_networks():
    member = MLPClassifier.textbook((4,), learning_rate_init=0.1, max_iter=40)
    model = Filtering(member, random_state=0)
    model.fit_stream(stream_two_gaussians(random_state=0), [0, 1])
    X, y = make_two_gaussians(20_000, random_state=1)
    sums = sum(one.activations(X)[-1] for one in model.estimators_)
    expected = sums / sums.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(model.predict_proba(X), expected, rtol=1e-6)
    assert model.score(X, y) > 0.78


@pytest.mark.parametrize(
    "member", [DecisionTreeClassifier(max_depth=2), PerceptronClassifier(max_iter=5)]
)
def test_the_third_member_settles_a_disagreement_among_many_classes(member):
    def rings(X):
        return np.abs(X).argmax(axis=1)

    model = Filtering(member, combine="vote", random_state=0)
    model.fit_stream(stream(rings), range(3))
    X, _ = next(stream(rings, 99))
    c1, c2, c3 = (one.predict(X) for one in model.estimators_)
    np.testing.assert_array_equal(model.predict(X), np.where(c1 == c2, c1, c3))


@pytest.mark.filterwarnings("ignore:.* gives the target away")
def test_a_perfect_first_member_ends_at_the_budget_in_constant_memory():
    peaks = []
    for budget in (10**5, 10**6):
        model = Filtering(StumpClassifier(), 200, max_draws=budget, random_state=0)
        tracemalloc.start()
        model.fit_stream(stream(step), [0, 1])
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
        assert (model.stop_reason_, model.n_draws_) == ("max_draws", budget)
        assert (len(model.estimators_), model.score(*next(stream(step, 1)))) == (1, 1)
    assert peaks[1] < 1.5 * peaks[0]


@pytest.mark.filterwarnings("ignore:.* gives the target away")
def test_the_default_budget_ends_an_endless_stream():
    model = Filtering(StumpClassifier(), 50).fit_stream(stream(step), [0, 1])
    assert (model.stop_reason_, model.n_draws_) == ("max_draws", 50_000)


@pytest.mark.parametrize(("n_batches", "n_members"), [(1, 1), (11, 1), (20, 2)])
def test_a_dry_stream_uses_a_partial_set_if_it_is_big_enough(n_batches, n_members):
    model = Filtering(StumpClassifier(), 1000, random_state=0)
    model.fit_stream(islice(stream(slope, size=100), n_batches), [0, 1])
    assert (model.stop_reason_, model.n_draws_) == ("stream_ended", 100 * n_batches)
    assert len(model.estimators_) == n_members
    assert model.score(*next(stream(slope, 1))) > 0.6


@pytest.mark.parametrize("empty", [([], []), (np.empty((0, 3)), np.empty(0))])
def test_empty_batches_are_skipped_but_not_for_ever(empty):
    model = Filtering(StumpClassifier(), 500)
    mixed = chain.from_iterable((empty, batch) for batch in stream(slope, size=300))
    assert model.fit_stream(mixed, [0, 1]).stop_reason_ == "complete"
    stalls = chain(islice(stream(slope, size=300), 2), repeat(empty))
    assert model.fit_stream(stalls, [0, 1]).stop_reason_ == "empty_batches"
    for nothing in ([], repeat(empty)):
        with pytest.raises(ValueError, match="gave no rows"):
            model.fit_stream(nothing, [0, 1])


@pytest.mark.parametrize(
    ("batch", "cause"),
    [
        (None, "not a pair"),
        (np.zeros((2, 3)), "not a pair"),
        ((np.zeros((2, 4)), [0, 1]), "4 features"),
        ((np.zeros((2, 3)), [0]), "inconsistent numbers"),
        ((np.zeros((2, 3)), []), "0 sample"),
        ((np.zeros((2, 3)), [0, 7]), r"\[7\]"),
        ((np.full((2, 3), np.nan), [0, 1]), "NaN"),
        ((np.zeros(3), [0]), "2D array"),
    ],
)
def test_a_malformed_batch_is_named(batch, cause):
    model = Filtering(MLPClassifier())
    with pytest.raises(ValueError, match=f"(?s)Batch 1 is malformed.*{cause}"):
        model.fit_stream([next(stream(slope, size=10)), batch], [0, 1])
    with pytest.raises(NotFittedError):
        model.predict(np.zeros((1, 3)))


def test_batches_with_other_columns_are_refused():
    X, y = next(stream(slope, size=10))
    batches = [(pd.DataFrame(X, columns=list(order)), y) for order in ("abc", "cbd")]
    with pytest.raises(ValueError, match=r"(?s)Batch 1.*unseen at fit time"):
        Filtering(MLPClassifier()).fit_stream(batches, [0, 1])


@pytest.mark.parametrize(
    "member", [StumpClassifier(), LogisticRegression(), MLPClassifier.textbook()]
)
def test_a_filtered_set_of_one_class_makes_a_constant_member(member):
    x = np.tile([[-1.0], [1.0]], (500, 1))
    # After the first batch, all that C1 gets right or wrong is of class "a".
    batches = [(x[:100], ["a", "b"] * 50), (x, ["a"] * 1000)]
    model = Filtering(member, 100, random_state=0).fit_stream(batches, ["a", "b"])
    assert model.stop_reason_ == "complete"
    assert set(model.estimators_[1].predict(x)) == {"a"}
    np.testing.assert_allclose(model.predict_proba(x).sum(axis=1), 1)


def test_rows_grouped_by_class_are_shuffled():
    X, y = load_iris(return_X_y=True)
    model = Filtering(LogisticRegression(max_iter=500), random_state=0)
    assert model.fit(X, y).score(X, y) > 0.9
    assert model.set_params(shuffle=False).fit(X, y).score(X, y) < 0.7


def test_weights_are_the_chance_of_entering_the_stream():
    X, y = next(stream(slope, size=30_000))
    weights = np.where(y, 3.0, 1.0) * (X[:, 0] < 0.9)
    model = Filtering(Spy(), 3000, random_state=0).fit(X, y, weights)
    rows, labels = model.estimators_[0].rows_
    assert labels.mean() == pytest.approx(np.average(y, weights=weights), abs=0.03)
    assert rows[:, 0].max() < 0.9


def test_the_two_gaussian_stream_is_fresh_and_repeatable():
    first, second = islice(stream_two_gaussians(50, random_state=3), 2)
    np.testing.assert_array_equal(first[0], make_two_gaussians(50, 3)[0])
    assert not np.isin(second[0], first[0]).any()
    with pytest.raises(ValueError, match="batch_size"):
        stream_two_gaussians(0)
