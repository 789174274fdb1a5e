"""Each expert family: its fits, and what follows from its coefficients."""

import pickle

import mixture_reference as twin
import numpy as np
import pandas as pd
import pytest
from mixture_samples import FAMILIES, draw
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special, stats
from sklearn.base import clone

import fastcommittee as fc
from fastcommittee import MixtureOfExpertsRegressor as Regressor

each_family = pytest.mark.parametrize("name", FAMILIES)


def by_hand(name, model, X):
    """Return the gates (leaves x rows) and the experts' distributions, from attributes."""
    scores = model.intercept_[:, None] + model.coef_ * X["x"].to_numpy()
    scores += (model.shared_coef_[0] * X["s"] + X["offset"]).to_numpy()
    logs = np.log(getattr(model, "dispersion_", 1)) * (-0.5 if "gamma" in name else 1)
    trials = X["trials"].to_numpy() if "trials" in X else None
    gates = model.gate_intercept_[:, None] + model.gate_coef_ * X["z"].to_numpy()
    gates = np.exp(twin.log_paths(model._model_.mixture.branching, gates)[-1])
    return gates, twin.distributions(name, scores, logs, trials)


@each_family
def test_the_answers_follow_from_the_attributes(rng, name):
    X, y, *_ = sample = draw(rng, name, n_experts=4, full=True)
    model = sample.fit((2, 2))
    gates, experts = by_hand(name, model, X)
    is_count = hasattr(experts.dist, "logpmf")
    densities = pd.DataFrame((experts.logpmf if is_count else experts.logpdf)(y).T)
    joint = np.log(gates.T) + densities.groupby(X["group"]).transform("sum").to_numpy()
    assert_allclose(model.log_likelihood(X, y), special.logsumexp(joint, axis=1) / 4)
    assert_allclose(
        model.posterior_proba(X, y), special.softmax(joint, axis=1), atol=1e-9
    )
    assert_array_equal(model.apply(X, y), joint.argmax(axis=1))
    cost = model.n_parameters_ * np.log(400)
    assert model.icl(X, y) == pytest.approx(cost - joint.max(axis=1).sum() / 2)
    assert model.n_parameters_ == 4 * (2 + hasattr(model, "dispersion_")) + 1 + 3 * 2
    assert_allclose(model.predict_members(X), experts.mean())
    mean, std = model.predict(X, return_std=True)
    assert_allclose(mean, (gates * experts.mean()).sum(axis=0))
    squares = (gates * (experts.var() + experts.mean() ** 2)).sum(axis=0)
    assert_allclose(std**2 + mean**2, squares)
    for end, mass in zip(model.predict_interval(X, 0.8), (0.1, 0.9), strict=True):
        at, before = ((gates * experts.cdf(end - k)).sum(axis=0) for k in (0, 1))
        if is_count:
            assert ((before < mass) & (mass <= at) & (end % 1 == 0)).all()
        else:
            assert_allclose(at, mass)


@each_family
def test_samples_follow_the_family(rng, name):
    sample = draw(rng, name, full=True)
    model, row = sample.fit(), sample.X.iloc[[3]]
    new_groups = row.iloc[[0] * 20000].assign(group=range(20000))
    draws = model.sample(new_groups, random_state=0)
    gates, experts = by_hand(name, model, row)
    for at in np.quantile(draws, [0.05, 0.3, 0.6, 0.95], method="lower"):
        expected = (gates * experts.cdf(at)).sum()
        assert (draws <= at).mean() == pytest.approx(expected, abs=0.012)


@each_family
@pytest.mark.parametrize(("shape", "full"), [(2, False), ((2, 2), True)])
def test_em_climbs_and_the_gradient_ends_at_the_same_place(rng, name, shape, full):
    X, y, *_ = sample = draw(rng, name, 600, np.prod(shape), full)
    em, gradient = sample.fit(shape), sample.fit(shape, solver="gradient")
    best = em.log_likelihood(X, y).sum()
    assert np.diff(em.objective_curve_).min() > -1e-9
    assert em.objective_curve_[-1] == pytest.approx(best)
    assert best - 1 < gradient.log_likelihood(X, y).sum() < best + 0.01
    assert_allclose(gradient.shared_coef_, em.shared_coef_, atol=0.02)
    shared = gradient._model_.mixture.layers[0][..., 2:]
    assert (shared == shared[0]).all()


@each_family
def test_networks_and_streams_of_each_family(rng, name):
    X, y, *_ = sample = draw(rng, name, full=True)
    best, stream = sample.fit().log_likelihood(X, y).mean(), sample.model()
    for _ in range(60):
        stream.partial_fit(X, y)
    assert stream.log_likelihood(X, y).mean() > best - 0.08
    layers = {"expert_hidden_layer_sizes": 3, "n_init": 2}
    networks = sample.fit(shared_features=None, expert_features=["x", "s"], **layers)
    assert networks.log_likelihood(X, y).mean() > best - 0.02


@pytest.mark.parametrize("family", ["poisson", "gamma", "binomial"])
def test_stochastic_gating_of_each_family(rng, family):
    x = rng.uniform(-1, 1, 1500)
    means = np.exp(1 + 2 * np.abs(x))
    y = {
        "poisson": rng.poisson(means),
        "gamma": rng.gamma(40, means / 40),
        "binomial": rng.binomial(50, means / (means + 10)),
    }[family]
    model = Regressor(2, family=family, gating="stochastic", random_state=0)
    model.set_params(trials_feature=1 if family == "binomial" else None)
    X = np.column_stack([x, np.full(1500, 50)])[:, : 1 + (family == "binomial")]
    assert_allclose(model.fit(X, y).coef_[:, 0], [-2, 2], atol=0.2)


@pytest.mark.parametrize("level", [12, 25])
def test_large_counts(rng, level):
    sample = draw(rng, "poisson", level=level)
    model = sample.fit()
    frame = model.summary(sample.X, sample.y).to_frame()
    assert (np.abs(frame["estimate"] - sample.truth) < 4 * frame["std_error"]).all()
    low, high = model.predict_interval(sample.X, 0.99)
    assert ((low <= sample.y) & (sample.y <= high)).mean() > 0.97


def test_many_trials(rng):
    X = np.column_stack([rng.uniform(-1, 1, 200), rng.integers(1e10, 1e11, 200)])
    y = rng.binomial(X[:, 1].astype(np.int64), special.expit(X[:, 0] - 9))
    model = Regressor(1, family="binomial", trials_feature=1, alpha=0).fit(X, y)
    assert_allclose([*model.intercept_, *model.coef_[0]], [-9, 1], atol=1e-4)
    low, high = model.predict_interval(X)
    assert 0.84 < ((low <= y) & (y <= high)).mean() < 0.96


def test_rows_without_trials_say_nothing(rng):
    X, y, _, experts, _ = sample = draw(rng, "binomial")
    X.loc[:49, "trials"] = y[:50] = 0
    whole = sample.model().fit(X, y, init_posteriors=experts)
    rest = sample.model().fit(X[50:], y[50:], init_posteriors=experts[50:])
    assert_allclose(whole.coef_, rest.coef_, atol=1e-3)
    assert_allclose(whole.log_likelihood(X, y)[:50], 0, atol=1e-14)
    answers = *whole.predict(X, True), *whole.predict_interval(X), whole.sample(X)
    assert not np.array(answers)[:, :50].any()


@pytest.mark.parametrize("name", ["gamma", "gamma_inverse"])
@pytest.mark.parametrize("scale", [1e-30, 1e30])
def test_the_units_of_a_gamma_target_do_not_matter(rng, name, scale):
    X, y, *_ = sample = draw(rng, name)
    plain, far = (sample.model(alpha=1).fit(X, y * s) for s in (1, scale))
    assert_allclose(far.predict(X) / scale, plain.predict(X), rtol=1e-6)
    assert_allclose(far.dispersion_, plain.dispersion_, rtol=1e-6)


def test_a_gamma_of_small_shape(rng):
    X = rng.uniform(-1, 1, (2000, 1))
    y = rng.gamma(0.1, np.exp(X[:, 0]))
    model = Regressor(1, family="gamma").fit(X, y)
    means, shape = model.predict(X), model.dispersion_[0]
    assert shape == pytest.approx(stats.gamma.fit(y / means, floc=0)[0], rel=1e-4)
    expected = stats.gamma(shape, scale=means / shape).interval(0.9)
    assert_allclose(model.predict_interval(X), expected)


def test_the_inverse_link_has_no_mean_past_a_score_of_zero(rng):
    sample = draw(rng, "gamma_inverse")
    model, far = sample.fit(), pd.DataFrame({"x": [-20.0, 0], "z": 0.0})
    members = model.predict_members(far)
    assert_array_equal(np.isnan(members), [[True, False], [False, False]])
    with pytest.warns(UserWarning, match="has no mean"):
        assert model.predict(far)[0] == members[1, 0]
    alone = sample.fit(1)
    far["x"] = -100 * alone.coef_[0, 0] ** -1.0, 0
    with pytest.warns(UserWarning, match="has no mean"):
        answers = alone.predict(far), *alone.predict_interval(far), alone.sample(far)
    assert_array_equal(np.isnan(answers), [[True, False]] * 4)


@pytest.mark.parametrize("family", ["poisson", "binomial"])
@pytest.mark.parametrize("solver", ["em", "gradient"])
def test_no_events_at_all(rng, family, solver):
    X, y = rng.standard_normal((60, 2)), np.zeros(60)
    model = Regressor(2, family=family, solver=solver, n_init=4, random_state=0).fit(
        X, y
    )
    assert model.predict(X).max() < 0.01
    assert np.isfinite(
        [*model.predict(X * 1e9, True), *model.predict_interval(X * 1e9)]
    ).all()
    assert model.summary(X, y).warnings


def test_text_follows_the_family(rng):
    starts = {"poisson": "log(mean y)", "gamma_inverse": "1 / (mean y)"}
    for name, start in (starts | {"binomial": "logit(chance of y)"}).items():
        model = draw(rng, name, full=True).fit(1)
        (intercept,), (shared,) = model.intercept_, model.shared_coef_
        line = model.export_text().splitlines()[-1].strip()
        assert line.startswith(f"{start} = {intercept:.4g} ")
        shape = f", shape {model.dispersion_[0]:.4g}" if "gamma" in name else ""
        assert line.endswith(f"{abs(shared):.4g} s + offset{shape}")
        assert not hasattr(model, "std_")


@each_family
def test_a_stored_model_is_whole(rng, tmp_path, name):
    X, y, *_ = sample = draw(rng, name, 200, full=True)
    model = sample.fit(
        "auto", max_experts=3, criterion="icl", min_share=0.1, n_init=2, max_iter=30
    )
    fc.save(model, tmp_path / "model")
    copies = [fc.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))]
    for copy in *copies, clone(model).set_params(n_jobs=2).fit(X, y):
        assert str(copy.summary(X, y)) == str(model.summary(X, y))
        assert_array_equal(copy.predict(X), model.predict(X))
        np.testing.assert_equal(copy.selection_, model.selection_)
    for one in model, copies[0]:
        one.set_params(n_experts=one.n_experts_).partial_fit(X, y)
    assert_array_equal(copies[0].coef_, model.coef_)
    other = "gaussian" if name != "gaussian" else "poisson"
    with pytest.raises(ValueError, match=r"has changed|no trials"):
        model.set_params(family=other, link="auto").partial_fit(X, y)
