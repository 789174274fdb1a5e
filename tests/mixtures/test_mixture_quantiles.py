"""The mixtures' quantiles, against SciPy's distributions and by their coverage."""

import mixture_reference as twin
import numpy as np
import pytest
from mixture_samples import FAMILIES, draw
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn.exceptions import NotFittedError

from fastcommittee import MixtureOfExpertsRegressor as Regressor
from fastcommittee._mixtures.families import NUMBER_FAMILIES
from fastcommittee._mixtures.families.numbers import Components
from fastcommittee._mixtures.families.quantiles import Tails, mixture_quantiles

LEVELS = np.array([1e-200, 1e-12, 0.05, 0.3, 0.5, 0.7, 0.99, 1 - 1e-12, 1 - 2**-53])

each_family = pytest.mark.parametrize("name", FAMILIES)


def distributions(name, model, X):
    """Return the weights (leaves x rows) and SciPy's distributions of the experts."""
    scores = model.intercept_[:, None] + model.coef_ * X["x"].to_numpy()
    logs = model._model_.mixture.log_dispersions[:, :1].sum(axis=1)
    if name == "gaussian":
        logs = np.log(model.std_)
    trials = X["trials"].to_numpy() if "trials" in X else None
    return model.gate_proba(X).T, twin.distributions(name, scores, logs, trials)


def test_every_family_is_tested():
    assert FAMILIES.keys() == NUMBER_FAMILIES.keys()


@each_family
@pytest.mark.parametrize("n_experts", [1, 3])
def test_each_quantile_leaves_its_mass(rng, name, n_experts):
    sample = draw(rng, name, 200, n_experts=3)
    model, X = sample.fit(n_experts, n_init=1), sample.X[:40]
    weights, experts = distributions(name, model, X)
    for level, y in zip(LEVELS, model.predict_quantiles(X, LEVELS).T, strict=True):
        # The smaller tail, signed so that it rises with y.
        tail, mass, sign = (
            (experts.cdf, level, 1) if level <= 0.5 else (experts.sf, 1 - level, -1)
        )
        at, before = ((weights * tail(y - step)).sum(axis=0) for step in (0, 1))
        if NUMBER_FAMILIES[name].is_discrete:
            assert (y == y.round()).all()
            assert (sign * at >= sign * mass).all()
            assert (sign * before < sign * mass).all()
        else:
            assert_allclose(at, mass, rtol=1e-8)


@each_family
def test_one_expert_has_the_quantiles_of_its_distribution(rng, name):
    sample = draw(rng, name, 100, n_experts=1)
    model, levels = sample.fit(1), np.array([0.001, 0.4, 0.9])
    _, expert = distributions(name, model, sample.X)
    expected = expert.ppf(levels[:, None]).T
    assert_allclose(model.predict_quantiles(sample.X, levels), expected, atol=1e-10)


@each_family
def test_quantiles_cover_new_rows(rng, name):
    model, new = draw(rng, name, 1500).fit(n_init=2), draw(rng, name, 3000)
    levels = np.array([0.05, 0.25, 0.5, 0.75, 0.95])
    quantiles, y = model.predict_quantiles(new.X, levels), new.y[:, None]
    assert ((y < quantiles).mean(axis=0) < levels + 0.05).all()
    assert ((y <= quantiles).mean(axis=0) > levels - 0.05).all()
    assert_allclose(quantiles[:, [0, -1]].T, model.predict_interval(new.X), atol=1e-10)


@pytest.mark.parametrize("tail", [1e-12, 0.05, 0.3, 0.499])
def test_quantiles_of_far_apart_experts(rng, tail):
    weights = rng.dirichlet([0.1] * 4, 500).T
    means, stds = rng.normal(0, 30, (4, 500)), 10 ** rng.uniform(-3, 1, (4, 1))
    components = Components(weights, means, stds, np.ones(1))
    tails = Tails(np.full(2, tail), np.array([False, True]))
    low, high = mixture_quantiles(NUMBER_FAMILIES["gaussian"], components, tails)
    experts = stats.norm(means, stds)
    assert_allclose((weights * experts.cdf(low)).sum(axis=0), tail, rtol=1e-8)
    assert_allclose((weights * experts.sf(high)).sum(axis=0), tail, rtol=1e-8)


@each_family
def test_quantiles_keep_the_order_of_their_levels(rng, name):
    sample = draw(rng, name, 100)
    model, X = sample.fit(n_init=1), sample.X
    levels = np.r_[5e-324, 0.5 + np.arange(-4, 5) * 2.0**-53, 1 - 2**-53]
    rising = model.predict_quantiles(X, levels)
    assert np.isfinite(rising).all()
    assert (np.diff(rising) >= 0).all()
    order = [3, *rng.permutation(len(levels))]
    assert_array_equal(model.predict_quantiles(X, levels[order]), rising[:, order])
    assert_array_equal(model.predict_quantiles(X[7:8], levels), rising[7:8])


def test_the_shape_and_the_type_of_quantiles(rng):
    X, Y = rng.standard_normal((2, 50, 2))
    model = Regressor(2, n_init=1, random_state=0).fit(X, Y * [1, 1000])
    quantiles = model.predict_quantiles(X, [0.9, 0.1, 0.5])
    assert quantiles.shape == (50, 3, 2)
    assert_allclose(quantiles[:, [1, 0]].swapaxes(0, 1), model.predict_interval(X, 0.8))
    median = model.fit(X, Y[:, 0]).predict_quantiles(X.astype(np.float32), 0.5)
    assert (median.shape, median.dtype) == ((50, 1), np.float32)
    assert model.predict_quantiles(X, []).shape == (50, 0)


@pytest.mark.parametrize("levels", [0, [0.5, 1], [np.nan], [[0.5]], "half", None])
def test_levels_must_be_between_0_and_1(levels):
    with pytest.raises(ValueError, match="quantiles must be"):
        Regressor().predict_quantiles([[0.0]], levels)


def test_quantiles_need_a_fit():
    with pytest.raises(NotFittedError):
        Regressor().predict_quantiles([[0.0]], [0.5])
