"""The pictures of mixtures follow the experts' family."""

from dataclasses import replace

import numpy as np
import pytest
from matplotlib.figure import Figure
from mixture_samples import draw
from numpy.testing import assert_allclose
from scipy import special

from fastcommittee import MixtureOfExpertsRegressor, plot


@pytest.mark.parametrize("name", ["poisson", "binomial"])
def test_experts_are_drawn_for_one_trial_at_no_offset(rng, name):
    X, y, *_ = sample = draw(rng, name, full=True)
    X = X.drop(columns=["z", "s"])
    model = sample.model(gate_features=[], shared_features=None).fit(X, y)
    ax = plot.experts(model, X, y, ax=Figure().subplots())
    x, mean = ax.lines[0].get_data()
    inverse = np.exp if name == "poisson" else special.expit
    lines = inverse(model.intercept_[:, None] + model.coef_ * x)
    assert_allclose(mean, special.softmax(model.gate_intercept_) @ lines)
    heights = ax.collections[0].get_offsets()[:, 1]
    if name == "poisson":
        assert_allclose(heights, y / np.exp(X["offset"]), atol=1e-100)
    else:
        assert 0 <= heights.min() < heights.max() <= 1
    assert ax.get_ylabel().endswith("at offset 0")
    band = plot.prediction_band(model, X, y, feature="x", ax=Figure().subplots())
    assert band.collections[0].get_paths()[0].vertices[:, 1].min() >= 0


def test_a_plane_and_a_tree_that_has_lost_a_leaf(rng):
    X, y, *_ = sample = draw(rng, "binomial", n_experts=3)
    model = sample.fit((2, 2), n_init=1)
    model._model_ = replace(model._model_, mixture=model._model_.mixture.without(1))
    ax = plot.experts(model, X, y, ax=Figure().subplots())
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("x", "z")
    texts = plot.gate_tree(model, X, ax=Figure().subplots()).texts
    first = model.gate_proba(X)[:, 0].mean()
    assert len(texts) == 6
    assert texts[3].get_text() == f"gate: {first:.0%}"


def test_experts_cannot_be_drawn_along_a_category(rng):
    X, y = rng.choice(["a", "b"], (40, 1)), rng.standard_normal(40)
    model = MixtureOfExpertsRegressor(1).fit(X, y)
    with pytest.raises(ValueError, match="columns of numbers"):
        plot.experts(model, X, y)
