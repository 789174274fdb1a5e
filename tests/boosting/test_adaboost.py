"""AdaBoost: its invariants, its agreement with scikit-learn, and its policies."""

import inspect
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, sparse, special
from sklearn import datasets, ensemble
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, clone
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import scale
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import fastcommittee as fc
from fastcommittee import AdaBoostClassifier, AdaBoostRegressor, StumpClassifier
from fastcommittee._boosting.adaboost.distribution import capped
from fastcommittee._networks.training import examples
from fastcommittee._trees.stump import blocks as columns

SEEDS = st.integers(0, 10**6)
XOR = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]


def classes(n_classes=2, n_rows=200, seed=0):
    return datasets.make_classification(
        n_rows, 6, n_informative=4, n_classes=n_classes, flip_y=0.1, random_state=seed
    )


class PlainStump(StumpClassifier):
    """A subclass, which is cloned, fitted and asked like any other estimator."""


@given(SEEDS, st.integers(2, 5), st.integers(1, 12), st.booleans())
def test_last_member_is_at_chance_after_the_update(seed, k, n_rounds, resamples):
    X, y = classes(k, seed=seed)
    model = AdaBoostClassifier(
        n_estimators=n_rounds,
        sampling="resample" if resamples else "reweight",
        on_failure="stop",
        random_state=seed,
    ).fit(X, y, np.random.default_rng(seed).random(len(y)) + 0.5)
    wrong = model.estimators_[-1].predict(X) != y
    assert model.sample_weights_.sum() == pytest.approx(1)
    assert model.sample_weights_[wrong].sum() == pytest.approx(1 - 1 / k)


@given(SEEDS, st.integers(2, 4))
def test_m1_bounds_the_training_error(seed, k):
    X, y = classes(k, 100, seed)
    member = None if k == 2 else DecisionTreeClassifier(max_depth=4)
    model = AdaBoostClassifier(member, n_estimators=6, algorithm="M1", random_state=0)
    errors = model.fit(X, y).estimator_errors_
    bounds = np.cumprod(2 * np.sqrt(errors * (1 - errors)))
    assert (1 - np.array(list(model.staged_score(X, y))) <= bounds).all()
    if errors[-1] > 0:
        wrong = model.estimators_[-1].predict(X) != y
        assert model.sample_weights_[wrong].sum() == pytest.approx(0.5)


@given(SEEDS, st.integers(2, 4), st.floats(0.1, 1))
def test_samme_r_follows_its_equations(seed, k, rate):
    X, y = classes(k, seed=seed)
    model = AdaBoostClassifier(n_estimators=5, learning_rate=rate, algorithm="SAMME.R")
    h = 0
    for member in model.fit(X, y).estimators_:
        logs = np.log(member.predict_proba(X).clip(np.finfo(float).eps))
        h = h + rate * (k - 1) * (logs - logs.mean(axis=1, keepdims=True))
    expected = special.softmax(-h[np.arange(len(y)), y] / (k - 1))
    np.testing.assert_allclose(model.sample_weights_, expected, atol=1e-14)
    np.testing.assert_allclose(model.predict_proba(X), special.softmax(h / (k - 1), 1))


@pytest.mark.parametrize("loss", ["linear", "square", "exponential"])
def test_r2_follows_its_equations(loss):
    X, y = datasets.make_friedman1(200, random_state=0)
    model = AdaBoostRegressor(n_estimators=8, learning_rate=0.7, loss=loss)
    model.set_params(random_state=0).fit(X, y)
    answers = np.array([member.predict(X) for member in model.estimators_])
    shares, votes = np.full(200, 1 / 200), []
    for answer in answers:
        e = abs(answer - y) / abs(answer - y).max()
        losses = {"linear": e, "square": e**2, "exponential": 1 - np.exp(-e)}[loss]
        beta = (shares @ losses) / (1 - shares @ losses)
        votes.append(0.7 * np.log(1 / beta))
        shares = shares * beta ** (0.7 * (1 - losses))
        shares /= shares.sum()
    np.testing.assert_allclose(model.estimator_weights_, votes)
    np.testing.assert_allclose(model.sample_weights_, shares)
    median = model.predict(X)
    assert (votes @ (answers < median) < sum(votes) / 2).all()
    assert (votes @ (answers <= median) >= sum(votes) / 2).all()
    np.testing.assert_array_equal(list(model.staged_predict(X))[-1], median)


@given(SEEDS, st.floats(1, 20), st.sampled_from([0.1, 3, 300]))
def test_cap_solves_for_the_scale(seed, cap, spread):
    rng = np.random.default_rng(seed)
    logs, limits = rng.normal(size=30) * spread, cap * rng.dirichlet(np.ones(30))

    def shares(log_scale):
        return np.minimum(limits, np.exp(np.minimum(logs + log_scale, 5)))

    root = optimize.brentq(lambda s: shares(s).sum() - (1 - 1e-12), -1e4, 1e4)
    np.testing.assert_allclose(capped(logs, limits), shares(root), atol=1e-9)


@pytest.mark.parametrize("rate", [1.0, 0.4])
@pytest.mark.parametrize("k", [2, 4])
def test_samme_is_scikit_learns(k, rate):
    X, y = classes(k, 900)
    y, weights = np.array(list("dcba"))[y], np.random.default_rng(0).random(600) + 0.1
    tree = DecisionTreeClassifier(max_depth=2, min_samples_leaf=20)
    ours, theirs = (
        kind(tree, n_estimators=25, learning_rate=rate, random_state=0).fit(
            X[:600], y[:600], weights
        )
        for kind in (AdaBoostClassifier, ensemble.AdaBoostClassifier)
    )
    for name in ("estimator_errors_", "estimator_weights_", "feature_importances_"):
        np.testing.assert_allclose(getattr(ours, name), getattr(theirs, name), 1e-9)
    np.testing.assert_array_equal(ours.predict(X), theirs.predict(X))
    np.testing.assert_allclose(
        list(ours.staged_decision_function(X)),
        list(theirs.staged_decision_function(X)),
        atol=1e-12,
    )


@pytest.mark.parametrize("name", ["AdaBoostClassifier", "AdaBoostRegressor"])
def test_signature_and_attributes_are_scikit_learns(name):
    ours, theirs = getattr(fc, name), getattr(ensemble, name)
    mine, expected = (
        [(p.name, p.kind, p.default) for p in inspect.signature(c).parameters.values()]
        for c in (ours, theirs)
    )
    expected = [one for one in expected if one[0] != "algorithm"]  # scikit-learn 1.6
    assert mine[: len(expected)] == expected
    X, y = classes()
    fitted = {n for n in vars(theirs().fit(X, y)) if n.endswith("_") and n[0] != "_"}
    model = ours().fit(X, y)
    assert all(hasattr(model, name) for name in fitted)


def test_a_committee_is_a_sequence_of_its_members():
    model = AdaBoostClassifier(n_estimators=3).fit(*classes())
    assert (len(model), model[1], list(model)) == (
        3,
        model.estimators_[1],
        model.estimators_,
    )


@pytest.mark.parametrize("algorithm", ["SAMME", "SAMME.R"])
@pytest.mark.parametrize("layout", [np.asarray, np.asfortranarray, sparse.csr_array])
def test_compiled_stumps_match_stumps_fitted_one_by_one(isa, algorithm, layout):
    X, y = classes(3)
    X = layout(X * (abs(X) > 0.5))
    fused, plain = (
        AdaBoostClassifier(member, n_estimators=20, algorithm=algorithm).fit(X, y)
        for member in (StumpClassifier(), PlainStump())
    )
    np.testing.assert_allclose(fused.estimator_errors_, plain.estimator_errors_)
    np.testing.assert_allclose(fused.predict_proba(X), plain.predict_proba(X))
    for method in ("predict", "predict_proba", "decision_function"):
        *_, last = getattr(fused, f"staged_{method}")(X)
        np.testing.assert_array_equal(last, getattr(fused, method)(X))


def test_features_are_binned_once(monkeypatch):
    widths, learn = [], columns.learn_bins
    monkeypatch.setattr(
        columns,
        "learn_bins",
        lambda own, *args: widths.append(own.n_features) or learn(own, *args),
    )
    assert len(AdaBoostClassifier().fit(*classes()).estimators_) == 50
    assert sum(widths) == 6


def test_networks_share_one_copy_of_the_rows(monkeypatch):
    seen, wrap = [], examples._training_inputs
    monkeypatch.setattr(
        examples, "_training_inputs", lambda X: seen.append(X) or wrap(X)
    )
    X, y = classes()
    AdaBoostClassifier(fc.MLPClassifier.textbook(), n_estimators=4).fit(X, y)
    assert len(seen) == 1
    assert np.shares_memory(seen[0], X)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("sampling", ["reweight", "resample"])
@pytest.mark.parametrize("solver", ["adam", "lbfgs"])
def test_boosting_helps_small_networks_without_warnings(sampling, solver):
    X, y = datasets.make_hastie_10_2(3000, random_state=0)
    member = fc.MLPClassifier((3,), solver=solver, learning_rate_init=0.03, max_iter=20)
    model = AdaBoostClassifier(member, n_estimators=25, sampling=sampling)
    model.set_params(random_state=0).fit(X[:2000], y[:2000])
    scores = list(model.staged_score(X[2000:], y[2000:]))
    assert scores[-1] > scores[0] + 0.1


@pytest.mark.parametrize(
    "model",
    [
        AdaBoostClassifier(sampling="resample", max_weight=4),
        AdaBoostClassifier(fc.MLPClassifier.textbook(max_iter=9), n_estimators=9),
        AdaBoostRegressor(n_estimators=9, loss="square"),
    ],
)
def test_same_bits_for_any_n_jobs_and_after_pickling(model, monkeypatch):
    monkeypatch.setattr(columns, "BINNED_BLOCK", 1)
    X, y = classes()
    one, two = (
        clone(model).set_params(n_jobs=n, random_state=0).fit(X, y) for n in (1, 2)
    )
    two = pickle.loads(pickle.dumps(two))
    method = "predict_proba" if hasattr(model, "predict_proba") else "predict"
    np.testing.assert_array_equal(one.sample_weights_, two.sample_weights_)
    np.testing.assert_array_equal(getattr(one, method)(X), getattr(two, method)(X))


@pytest.mark.parametrize("kind", [AdaBoostClassifier, AdaBoostRegressor])
def test_a_row_of_weight_zero_is_absent(kind):
    X, y = classes(3)
    kept = (y < 2) & (np.arange(200) % 3 > 0)
    weighted = kind(random_state=0).fit(X, y, kept * 1.0)
    dropped = kind(random_state=0).fit(X[kept], y[kept])
    np.testing.assert_array_equal(weighted.predict(X), dropped.predict(X))
    np.testing.assert_allclose(weighted.sample_weights_[kept], dropped.sample_weights_)
    assert not weighted.sample_weights_[~kept].any()


@pytest.mark.parametrize(("algorithm", "limit"), [("SAMME", 0.14), ("SAMME.R", 0.065)])
def test_hastie(algorithm, limit):
    X, y = datasets.make_hastie_10_2(12_000, random_state=1)
    model = AdaBoostClassifier(n_estimators=400, algorithm=algorithm)
    assert 1 - model.fit(X[:2000], y[:2000]).score(X[2000:], y[2000:]) <= limit


@pytest.fixture(scope="module")
def letter(read_table):
    X, y = read_table("letter")
    X, y = ((X - X[:16_000].mean()) / X[:16_000].std()).to_numpy(), y.astype(str)
    return (X[:16_000], y[:16_000]), (X[16_000:], y[16_000:])


def test_textbook_networks_on_letter(letter):
    member = fc.MLPClassifier.textbook(
        (40,), learning_rate_init=0.15, momentum=0.9, init_range=0.5, max_iter=30
    )
    model = AdaBoostClassifier(member, n_estimators=25, algorithm="M1", random_state=0)
    assert 1 - model.fit(*letter[0]).score(*letter[1]) <= 0.046


def test_margins_grow_after_the_training_error_is_zero(letter):
    tree = DecisionTreeClassifier(criterion="entropy", min_samples_leaf=2)
    few, many = (
        AdaBoostClassifier(tree, n_estimators=n, algorithm="M1", random_state=0).fit(
            *letter[0]
        )
        for n in (6, 20)
    )
    assert 0 < few.margins(*letter[0]).min() < many.margins(*letter[0]).min() - 0.2
    assert many.score(*letter[1]) > few.score(*letter[1]) + 0.02


def test_margins_are_shares_of_the_vote():
    X, y = classes(3)
    model = AdaBoostClassifier(n_estimators=9).fit(X, y)
    said = np.array([member.predict(X) for member in model.estimators_])
    votes = model.estimator_weights_ / model.estimator_weights_.sum()
    others = np.maximum(*(votes @ (said == (y + shift) % 3) for shift in (1, 2)))
    expected = votes @ (said == y) - others
    np.testing.assert_allclose(model.margins(X, y), expected, atol=1e-12)


@pytest.mark.parametrize("member", [None, DecisionTreeClassifier(max_depth=3)])
def test_flipped_labels_gather_weight_and_the_cap_wins_accuracy_back(member):
    flipped, figures = np.arange(1000) < 200, []
    for seed in range(3):
        X = np.random.default_rng(seed).normal(size=(6000, 5))
        y = X[:, 0] + X[:, 1] > 0
        free, held = (
            AdaBoostClassifier(
                member, n_estimators=100 if member else 400, max_weight=cap
            )
            .set_params(random_state=0)
            .fit(X[:1000], y[:1000] ^ flipped)
            for cap in (None, 2)
        )
        assert held.sample_weights_.max() <= 2 / 1000 * (1 + 1e-12)
        assert held.sample_weights_.sum() == pytest.approx(1)
        assert flipped[np.argsort(-free.sample_weights_)[:50]].mean() > 0.8
        gain = held.score(X[1000:], y[1000:]) - free.score(X[1000:], y[1000:])
        figures.append((free.sample_weights_[flipped].sum(), gain))
    share, gain = np.mean(figures, axis=0)
    assert share > 0.35
    assert gain > 0.02


def test_probabilities_can_be_confident():
    X, y = (part[:300] for part in datasets.load_digits(return_X_y=True))
    tree = DecisionTreeClassifier(max_depth=4)
    model = AdaBoostClassifier(tree, n_estimators=20, random_state=0).fit(X, y)
    probabilities = model.predict_proba(X)
    assert np.median(probabilities.max(axis=1)) > 0.99
    np.testing.assert_array_equal(probabilities.argmax(axis=1), model.predict(X))


def test_a_perfect_member_trims_the_arrays():
    model = AdaBoostClassifier().fit([[0], [1], [2], [3]], [0, 0, 1, 1])
    assert model.stop_reason_ == "perfect_member"
    assert model.estimator_errors_.tolist() == [0]
    assert len(model.estimators_) == len(model.estimator_weights_) == 1


def test_chance_at_the_start_is_explained():
    model = AdaBoostClassifier()
    with pytest.raises(ValueError, match=r"no better than chance.*deeper tree"):
        model.fit(*XOR)
    with pytest.raises(NotFittedError):
        model.predict(XOR[0])
    with pytest.raises(ValueError, match=r"M1 cannot boost.*algorithm='SAMME'"):
        AdaBoostClassifier(algorithm="M1").fit(*datasets.load_digits(return_X_y=True))


@pytest.mark.parametrize("member", [None, LinearRegression()])
def test_a_seed_gives_the_regressor_scikit_learns_draws(curve, member):
    ours, theirs = (
        cls(member, n_estimators=4, random_state=0).fit(*curve)
        for cls in (AdaBoostRegressor, ensemble.AdaBoostRegressor)
    )
    assert len(ours) == len(theirs) > 1
    np.testing.assert_allclose(ours.predict(curve[0]), theirs.predict(curve[0]))


def test_each_stump_holds_its_own_seed():
    model = AdaBoostClassifier(n_estimators=5, random_state=0).fit(*classes())
    assert len({stump.random_state for stump in model}) == 5


def test_weights_have_mean_one():
    X, y = datasets.load_iris(return_X_y=True)
    member = LogisticRegression(max_iter=500)
    first = AdaBoostClassifier(member, n_estimators=2).fit(X, y).estimators_[0]
    assert first.score(X, y) == member.fit(X, y).score(X, y) > 0.97


def test_members_without_weights_are_resampled():
    X, y = classes()
    model = AdaBoostClassifier(KNeighborsClassifier(), n_estimators=8, random_state=0)
    assert model.fit(X, y).score(X, y) > KNeighborsClassifier().fit(X, y).score(X, y)
    assert not hasattr(model, "feature_importances_")
    with pytest.raises(ValueError, match="takes no sample_weight"):
        model.set_params(sampling="reweight").fit(X, y)


@pytest.mark.filterwarnings("ignore:The weights of the rows collapsed")
@pytest.mark.parametrize("rate", [3, 1e6])
@pytest.mark.parametrize(
    "model",
    [
        AdaBoostClassifier(),
        AdaBoostClassifier(algorithm="SAMME.R"),
        AdaBoostClassifier(max_weight=10),
        AdaBoostClassifier(DecisionTreeClassifier(max_depth=2)),
        AdaBoostRegressor(),
    ],
)
def test_a_large_rate_stays_finite(model, rate):
    X, y = datasets.load_iris(return_X_y=True)
    model = clone(model).set_params(n_estimators=1000, learning_rate=rate)
    model.set_params(random_state=0).fit(X, y)
    assert model.sample_weights_.sum() == pytest.approx(1)
    assert np.isfinite(model.estimator_weights_).all()
    assert np.isfinite(model.feature_importances_).all()
    assert np.isfinite(getattr(model, "predict_log_proba", model.predict)(X)).all()


def test_a_vote_too_large_for_a_float_warns(iris):
    AdaBoostClassifier(n_estimators=1, learning_rate=500).fit(*iris)  # 500 log 4 = 693
    with pytest.warns(UserWarning, match="collapsed after member 0.*learning_rate"):
        AdaBoostClassifier(n_estimators=2, learning_rate=520).fit(*iris)


def scripted(*n_wrong):
    """Return a member that errs on so many of TEN's rows in turn, and its weights."""
    seen = []

    class Scripted(ClassifierMixin, BaseEstimator):
        def fit(self, X, y, sample_weight):
            count = n_wrong[min(len(seen), len(n_wrong) - 1)]
            if count is None:
                raise KeyboardInterrupt
            self.answers_ = y ^ np.roll(np.arange(10) < count, 3 * len(seen))
            seen.append(sample_weight)
            return self

        def predict(self, X):
            return self.answers_[X[:, 0]]

    return Scripted(), seen


TEN = np.arange(10)[:, np.newaxis], np.arange(10) % 2


def test_a_perfect_member_outvotes_the_rest():
    model = AdaBoostClassifier(scripted(1, 1, 1, 0)[0]).fit(*TEN)
    *others, last = model.estimator_weights_
    assert len(others) == 3
    assert sum(others) < last < np.inf


def test_stop_discards_a_weak_member():
    model = AdaBoostClassifier(scripted(1, 10, 1)[0]).fit(*TEN)
    assert (len(model.estimators_), model.stop_reason_) == (1, "weak_member")


def test_reset_goes_on_from_the_first_distribution():
    member, seen = scripted(1, 10, 1, 0, 1)
    model = AdaBoostClassifier(member, n_estimators=4, on_failure="reset").fit(*TEN)
    assert (model.n_resets_, model.stop_reason_) == (2, "n_estimators")
    np.testing.assert_allclose(model.estimator_errors_, [0.1, 0.1, 0, 0.1])
    assert [np.allclose(w, 1) for w in seen] == [True, False, True, False, True]


def test_resets_are_bounded():
    member, seen = scripted(1, 10)
    model = AdaBoostClassifier(member, on_failure="reset").fit(*TEN)
    assert (len(seen), model.stop_reason_) == (11, "weak_member")


def test_networks_reset_by_default():
    X, y = datasets.make_blobs(60, centers=[[-3], [3]], random_state=0)
    model = AdaBoostClassifier(fc.MLPClassifier.textbook(), n_estimators=3).fit(X, y)
    assert (len(model.estimators_), model.n_resets_) == (3, 2)


def test_an_interrupted_fit_does_not_look_fitted():
    model = AdaBoostClassifier(scripted(1, 1, None)[0])
    with pytest.raises(KeyboardInterrupt):
        model.fit(*TEN)
    assert not hasattr(model, "estimators_")


def test_regressor_keeps_a_single_weak_member():
    model = AdaBoostRegressor(DummyRegressor(), random_state=0).fit(*TEN)
    assert (model.stop_reason_, len(model.estimators_)) == ("weak_member", 1)
    assert (
        model.predict(TEN[0]).tolist() == model.estimators_[0].predict(TEN[0]).tolist()
    )


def test_regressor_is_as_accurate_as_scikit_learns():
    X, y = datasets.make_friedman1(1000, noise=1, random_state=0)
    ours, theirs = (
        np.mean(
            [
                kind(n_estimators=25, random_state=seed)
                .fit(X[:300], y[:300])
                .score(X[300:], y[300:])
                for seed in range(8)
            ]
        )
        for kind in (AdaBoostRegressor, ensemble.AdaBoostRegressor)
    )
    assert ours == pytest.approx(theirs, abs=0.02)


def test_regressor_boosts_networks():
    X, y = map(scale, datasets.make_friedman1(500, random_state=0))
    member = fc.MLPRegressor(hidden_layer_sizes=6, learning_rate_init=0.02, max_iter=30)
    model = AdaBoostRegressor(member, n_estimators=10, random_state=0).fit(X, y)
    first, *_, last = model.staged_score(X, y)
    assert last > first


def test_regressor_refuses_predictions_that_are_not_finite():
    class Broken(RegressorMixin, BaseEstimator):
        def fit(self, X, y):
            return self

        def predict(self, X):
            return np.full(len(X), np.nan)

    with pytest.raises(ValueError, match="member 0 are not all finite"):
        AdaBoostRegressor(Broken()).fit(*TEN)


@pytest.mark.parametrize(
    "model",
    [AdaBoostClassifier(), AdaBoostRegressor(DecisionTreeRegressor(max_depth=6))],
)
def test_validation_rows_cut_back_to_the_best_round(model, rng):
    X, y = classes(n_rows=600)
    model = clone(model).set_params(
        n_estimators=500, n_iter_no_change=8, random_state=0
    )
    held = X[300:], y[300:], rng.integers(3, size=300)
    model.fit(X[:300], y[:300], X_val=held[0], y_val=held[1], sample_weight_val=held[2])
    scores, best = model.validation_scores_, model.best_iteration_
    assert model.stop_reason_ == "early_stopping"
    assert len(scores) - 8 == best == np.argmax(scores) + 1 == len(model.estimators_)
    np.testing.assert_allclose(list(model.staged_score(*held)), scores[:best])
    short = clone(model).set_params(n_estimators=best).fit(X[:300], y[:300])
    np.testing.assert_array_equal(model.sample_weights_, short.sample_weights_)


@pytest.mark.parametrize("member", [None, fc.MLPClassifier.textbook(max_iter=5)])
def test_frames_and_text_labels(member):
    X, y = classes()
    frame = pd.DataFrame(X, columns=list("abcdef"))
    labels = pd.Series(np.where(y, "yes", "no"), dtype="category")
    model = AdaBoostClassifier(member, n_estimators=5, random_state=0)
    expected = np.where(model.fit(X, y).predict(X), "yes", "no")
    np.testing.assert_array_equal(model.fit(frame, labels).predict(frame), expected)
    if member is None:  # stumps find their columns by name
        np.testing.assert_array_equal(model.predict(frame[list("fedcba")]), expected)
    else:
        with pytest.raises(ValueError, match="same order"):
            model.predict(frame[list("fedcba")])
    with pytest.raises(ValueError, match="maybe"):
        model.margins(frame, ["maybe"] * 200)


def test_members_judge_their_own_inputs():
    X, y = classes()
    kernel = AdaBoostClassifier(SVC(kernel="precomputed"), n_estimators=2)
    assert cross_val_score(kernel, X @ X.T, y, cv=2).min() > 0.6
    X[::7, 0] = np.nan
    tree = DecisionTreeClassifier(max_depth=2)
    assert AdaBoostClassifier(tree, n_estimators=5).fit(X, y).score(X, y) > 0.7
    assert AdaBoostClassifier().fit(X, y).score(X, y) > 0.7
    with pytest.raises(ValueError, match="NaN"):
        AdaBoostClassifier(SVC()).fit(X, y)
    images = np.zeros((3, 4, 4))
    constant = AdaBoostClassifier(DummyClassifier()).fit(images, [0, 1, 1])
    assert constant.predict(images).tolist() == [1, 1, 1]


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (
            AdaBoostClassifier(SVC(), algorithm="SAMME.R"),
            "needs a member with predict_p",
        ),
        (AdaBoostClassifier(DecisionTreeRegressor()), "as a member: one predicts"),
        (AdaBoostRegressor(StumpClassifier()), "as a member: one predicts"),
        (AdaBoostClassifier(StumpClassifier(max_bins=1)), "max_bins"),
        (AdaBoostClassifier(max_weight=0.5), "max_weight"),
    ],
)
def test_bad_parameters_are_named(model, message):
    with pytest.raises(ValueError, match=message):
        model.fit(*TEN)


def test_reweighted_regression_trees_take_weights_as_repeats(curve, rng):
    (X, y), times = curve, rng.integers(1, 4, 300)
    model = AdaBoostRegressor(n_estimators=5, sampling="reweight", random_state=0)
    weighted = model.fit(X, y, sample_weight=times).predict(X)
    repeated = model.fit(X.repeat(times, axis=0), y.repeat(times)).predict(X)
    np.testing.assert_allclose(weighted, repeated)
