"""What the mixtures find: known models, known optima and published results."""

from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import special, stats
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import train_test_split

from fastcommittee import MixtureOfExpertsClassifier as Classifier
from fastcommittee import MixtureOfExpertsRegressor as Regressor

FREE = {"alpha": 1e-8, "gate_alpha": 1e-8, "random_state": 0}


@pytest.mark.parametrize(
    ("name", "n_experts", "gate", "least"),
    [
        ("co2data", 2, "constant", -66.940),
        ("tonedata", 2, "linear", 142.848),
        ("nodata", 2, "linear", 123.621),
        ("mcycle", 4, "linear", -551.26),
    ],
)
def test_reference_log_likelihoods(read_table, name, n_experts, gate, least):
    X, y = read_table(name)
    X = X.iloc[:, :1]
    model = Regressor(n_experts, gate=gate, **FREE).fit(X, y)
    # The references have three decimals: nodata's maximum is 123.62059.
    assert round(model.log_likelihood(X, y).sum(), 3) >= least
    assert model.converged_
    assert model.std_.min() > 10 * model.min_std * y.std()
    assert model.posterior_proba(X, y).sum(axis=0).min() > 6


@pytest.fixture(scope="module")
def vowels(read_table):
    """Two formants, four vowels, and which rows are of the speakers to train on."""
    table, y = read_table("peterson-barney")
    is_chosen = np.isin(y, ["i", "I", "A", "V"])
    table = table[is_chosen]
    return table[["f1", "f2"]] / 1000, y[is_chosen], table["speaker"] % 3 > 0


@pytest.mark.parametrize("hidden", [(), (8,)])
@pytest.mark.parametrize("n_experts", [4, (2, 2)])
@pytest.mark.parametrize(
    "method", [{}, {"solver": "gradient"}, {"gating": "stochastic"}]
)
def test_vowels_of_new_speakers(vowels, method, n_experts, hidden):
    X, y, is_known = vowels
    model = Classifier(
        n_experts, expert_hidden_layer_sizes=hidden, random_state=0, **method
    )
    model.fit(X[is_known], y[is_known])
    X, y = X[~is_known], y[~is_known]
    assert model.score(X, y) >= 0.87
    # One expert alone scores as well. The gate's work is to give the front vowels to
    # some experts and the back vowels to others; without a gate the overlap is 1.
    gates, is_front = model.gate_proba(X), np.isin(y, ["i", "I"])
    overlap = np.minimum(gates[is_front].mean(axis=0), gates[~is_front].mean(axis=0))
    assert overlap.sum() < 0.15


@pytest.mark.parametrize("solver", ["em", "gradient"])
def test_the_gate_alone_tells_vowels_apart(vowels, solver):
    X, y, is_known = vowels
    # These experts see no input, so they are right one time in four without a gate.
    model = Classifier((2, 2), expert_features=[], solver=solver, random_state=0)
    model.fit(X[is_known], y[is_known])
    assert model.score(X[~is_known], y[~is_known]) >= 0.87


@pytest.mark.parametrize("solver", ["em", "gradient"])
def test_kin8nm(read_table, solver):
    X, X_test, y, y_test = train_test_split(*read_table("kin8nm"), random_state=0)
    model = Regressor((2, 2, 2, 2), solver=solver, n_init=1, tol=1e-4, random_state=0)
    assert model.fit(X, y).score(X_test, y_test) >= 0.8


@given(
    branching=st.lists(st.integers(1, 3), min_size=1, max_size=3),
    seed=st.integers(0, 2**31),
    classifies=st.booleans(),
    gate=st.sampled_from(["linear", "constant"]),
    alpha=st.sampled_from([0, 1e-3, 10]),
    tied=st.booleans(),
)
def test_the_em_objective_never_falls(branching, seed, classifies, gate, alpha, tied):
    rng = np.random.default_rng(seed)
    n, p, n_outputs = rng.integers(30, 150), rng.integers(1, 5), rng.integers(2, 4)
    X = rng.standard_t(3, (n, p)) * 10 ** rng.uniform(-3, 3, p)
    y = np.sin(X / X.std(axis=0) @ rng.standard_normal((p, n_outputs)))
    y += 10 ** rng.uniform(-4, 0) * rng.standard_normal(y.shape)
    weights = rng.exponential(size=n)
    options = {"gate": gate, "alpha": alpha, "gate_alpha": alpha, "random_state": seed}
    options |= {"n_init": 2, "max_iter": 25, "tol": 0}
    if classifies:
        model, y = Classifier(branching, **options), y.argmax(axis=1)
    else:
        model = Regressor(branching, tied_variance=tied, **options)
    curve = model.fit(X, y, weights).objective_curve_
    assert np.diff(curve).min() >= -1e-11 * n
    penalty = model._model_.mixture.penalty(alpha, alpha)
    weights *= weights.sum() / (weights @ weights)  # to sum to their effective number
    assert curve[-1] == pytest.approx(
        model.log_likelihood(X, y) @ weights - penalty, abs=1e-6
    )


# Each gate's children are in the order of their mean x0, as a fit reports them.
KNOWN = {
    (3,): np.array([[0, -3, 0.5], [1, 0, -1], [-1, 3, 0.5]]),
    (2, 2): np.array(
        [
            [0, -2, 0],
            [0, 2, 0],
            [-0.5, -0.7, 1.5],
            [0.5, 0.7, -1.5],
            [0.5, -0.7, -1],
            [-0.5, 0.7, 1],
        ]
    ),
}
LINES = np.array([[1, 2, -1], [-2, -1, 0.5], [3, 0.5, 2], [0, -2, -2]])
STDS = np.array([0.3, 0.5, 0.2, 0.4])


def draw_known(branching, n, rng):
    X = rng.standard_normal((n, 2))
    ones = np.column_stack([np.ones(n), X])
    scores = ones @ KNOWN[branching].T
    gates = special.softmax(scores[:, : branching[0]], axis=1)
    if len(branching) == 2:
        below = special.softmax(scores[:, 2:].reshape(n, 2, 2), axis=2)
        gates = (gates[..., None] * below).reshape(n, 4)
    experts = rng.multinomial(1, gates).argmax(axis=1)
    return X, rng.normal((ones * LINES[experts]).sum(axis=1), STDS[experts])


@pytest.mark.parametrize("solver", ["em", "gradient"])
@pytest.mark.parametrize("branching", KNOWN)
def test_recovers_a_known_model(rng, branching, solver):
    X, y = draw_known(branching, 8000, rng)
    model = Regressor(branching, solver=solver, n_init=6, random_state=0).fit(X, y)
    n = len(model.std_)
    assert_allclose(
        np.column_stack([model.intercept_, model.coef_]), LINES[:n], atol=0.06
    )
    assert_allclose(model.std_, STDS[:n], rtol=0.06)
    gates = np.column_stack([model.gate_intercept_, model.gate_coef_])
    assert_allclose(gates, KNOWN[branching], atol=0.2)


@pytest.mark.parametrize("branching", KNOWN)
def test_bic_picks_the_true_shape(rng, branching):
    X, y = draw_known(branching, 2000, rng)
    shapes = [(1,), (2,), (3,), (4,), (5,), (2, 2), (2, 3)]
    fits = [Regressor(s, n_init=4, tol=1e-4, random_state=0).fit(X, y) for s in shapes]
    assert shapes[np.argmin([fit.bic(X, y) for fit in fits])] == branching


def test_recovers_known_softmax_experts(rng):
    X = rng.standard_normal((8000, 2))
    is_right = rng.random(8000) < special.expit(6 * X[:, 0])
    y = rng.random(8000) < special.expit(
        np.where(is_right, 3 * X[:, 1], 1 - 2 * X[:, 1])
    )
    model = Classifier(
        2, gate_features=[0], expert_features=[1], n_init=2, random_state=0
    )
    model.fit(X, y)
    assert_allclose(np.diff(model.coef_[..., 0]).ravel(), [-2, 3], atol=0.3)
    assert_allclose(np.diff(model.intercept_).ravel(), [1, 0], atol=0.2)
    assert_allclose(np.diff(model.gate_coef_[:, 0]), 6, atol=1)


def test_one_expert_is_least_squares(rng):
    X, weights = rng.normal(50, [1, 10, 0.1], (200, 3)), rng.exponential(size=200)
    y = X @ rng.standard_normal((3, 2)) + rng.standard_normal((200, 2))
    model, peer = Regressor(1, alpha=0).fit(X, y, weights), LinearRegression()
    peer.fit(X, y, weights)
    assert_allclose(model.coef_[0], peer.coef_)
    assert_allclose(model.intercept_[0], peer.intercept_)
    assert_allclose(
        model.std_[0] ** 2, np.average((y - peer.predict(X)) ** 2, 0, weights)
    )


def test_one_expert_is_logistic_regression(rng):
    X = rng.standard_normal((300, 3))
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    y = (X + rng.gumbel(size=X.shape)).argmax(axis=1)
    peer = LogisticRegression(tol=1e-10).fit(X, y, sample_weight=np.full(300, 1 / 5))
    assert_allclose(Classifier(1, alpha=5).fit(X, y).coef_[0], peer.coef_, atol=1e-6)


NOISE = np.array([0.05, 0.3])


@cache
def fitted_to_two_curves(gating):
    rng = np.random.default_rng(0)
    x = rng.uniform(-3, 3, 1500)
    y = rng.normal(
        np.where(x < 0, np.sin(2 * x), 3 - x**2 / 2), np.where(x < 0, *NOISE)
    )
    model = Regressor(2, expert_hidden_layer_sizes=8, gating=gating, random_state=0)
    return model.fit(x[:, None], y)


@pytest.mark.parametrize("gating", ["soft", "stochastic"])
def test_network_experts_fit_curves(gating):
    model = fitted_to_two_curves(gating)
    assert_allclose(model.predict([[-2], [2]]), [np.sin(-4), 1], atol=0.1)
    assert not hasattr(model, "coef_")


@pytest.mark.parametrize("gating", ["soft", "stochastic"])
def test_network_experts_find_their_own_noise(gating):
    assert_allclose(fitted_to_two_curves(gating).std_, NOISE, rtol=0.1)


@pytest.mark.parametrize("method", ["fit", "partial_fit"])
def test_rows_drawn_across_a_border_do_not_widen_an_expert(rng, method):
    x = rng.uniform(-3, 3, 1500)
    y = rng.normal(np.where(x < 0, x, 3 - x), np.where(x < 0, *NOISE))
    model = Regressor(2, gating="stochastic", random_state=0)
    for _ in range(1 if method == "fit" else 30):
        getattr(model, method)(x[:, None], y)
    assert_allclose(np.sort(model.std_), NOISE, rtol=0.08)


def test_every_seed_finds_the_best_lines_for_co2(read_table):
    X, y = read_table("co2data")
    X = X[["GNP"]]
    # The first ten restarts of these seeds all miss it.
    for seed in 9, 49, 60:
        model = Regressor(2, **FREE | {"random_state": seed}).fit(X, y)
        assert model.restart_objectives_[:10].max() < -67
        assert model.log_likelihood(X, y).sum() == pytest.approx(-66.297, abs=1e-3)


@pytest.mark.parametrize("method", ["fit", "partial_fit"])
@pytest.mark.parametrize("gating", ["soft", "stochastic"])
def test_gating_chooses_what_is_maximised(rng, gating, method):
    # y has two modes, and x does not tell which. The likelihood gives each mode an
    # expert. An expert that is drawn without a look at y meets both, and must span both.
    X = rng.uniform(-1, 1, (600, 1))
    y = rng.normal(np.where(rng.random(600) < 0.7, 1, -1), 0.1)
    model = Regressor(
        2, gate="constant", solver="gradient", gating=gating, random_state=0
    )
    for _ in range(1 if method == "fit" else 200):
        getattr(model, method)(X, y)
    means, std = ([-1, 1], 0.1) if gating == "soft" else (y.mean(), y.std())
    assert_allclose(np.sort(model.intercept_), means, atol=0.1)
    assert_allclose(model.std_, std, rtol=0.1)


@pytest.mark.parametrize("gating", ["soft", "stochastic"])
def test_gating_chooses_the_objective_that_ranks_restarts(rng, gating):
    X = rng.uniform(-1, 1, (300, 1))
    y = rng.normal(abs(X[:, 0]), 0.1)
    model = Regressor(2, solver="gradient", gating=gating, max_iter=5, **FREE).fit(X, y)
    gates = model.gate_proba(X)
    densities = stats.norm.logpdf(y, model.predict_members(X), model.std_[:, None]).T
    perfect = stats.norm.logpdf(0, 0, model.std_)
    strayed = np.where(gates < 0.8, perfect - stats.chi2.isf(1e-4, 1) / 2, -np.inf)
    objectives = {
        "soft": special.logsumexp(densities, axis=1, b=gates).sum(),
        "stochastic": (gates * np.maximum(densities, strayed)).sum(),
    }
    assert objectives["soft"] > objectives["stochastic"] + 1
    assert model.restart_objectives_.max() == pytest.approx(
        objectives[gating], abs=0.01
    )


def test_crossing_lines_under_a_constant_gate(rng):
    x = rng.uniform(-1, 1, 600)
    y = np.where(rng.random(600) < 0.7, 2 * x, -x) + 0.05 * rng.standard_normal(600)
    for solver in "em", "gradient":
        model = Regressor(2, gate="constant", solver=solver, random_state=0)
        assert_allclose(model.fit(x[:, None], y).coef_[:, 0], [2, -1], atol=0.03)
        assert_allclose(model.gate_proba([[-5], [5]]), [[0.7, 0.3]] * 2, atol=0.04)
