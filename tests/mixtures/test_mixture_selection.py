"""Choosing the number of experts, and removing small ones."""

import numpy as np
import pandas as pd
import pytest
from mixture_samples import FAMILIES, draw
from numpy.testing import assert_allclose, assert_array_equal

import fastcommittee as fc


@pytest.mark.parametrize("name", FAMILIES)
@pytest.mark.parametrize("n_experts", [1, 3])
def test_auto_finds_the_number_of_experts(rng, name, n_experts):
    sample = draw(rng, name, 400, n_experts, full=True)
    model = sample.fit("auto", max_experts=n_experts + 1)
    assert model.n_experts_ == len(model.coef_) == n_experts


@pytest.mark.parametrize("criterion", ["aic", "bic", "icl"])
def test_the_table_holds_the_fit_of_each_number(rng, criterion):
    X, y, *_ = sample = draw(rng, "poisson", 150, level=-0.3)
    weights = rng.integers(1, 3, 150)
    model = sample.model("auto", max_experts=3, criterion=criterion).fit(X, y, weights)
    table = pd.DataFrame(model.selection_).set_index("n_experts")
    assert model.n_experts_ == table[criterion].idxmin()
    for n, row in table.iterrows():
        alone = sample.model(n).fit(X, y, weights)
        assert row[criterion] == pytest.approx(getattr(alone, criterion)(X, y, weights))
        assert row["n_parameters"] == alone.n_parameters_
        assert np.array_equal(alone.coef_, model.coef_) == (n == model.n_experts_)
    assert not hasattr(model.set_params(n_experts=2).fit(X, y), "selection_")


def test_a_collapsed_fit_is_not_chosen(rng):
    x = np.r_[rng.uniform(-1, 1, 110), [3] * 10]
    y = np.r_[rng.normal(2 * x[:110], 0.3), [0] * 10]
    model = fc.MixtureOfExpertsRegressor("auto", max_experts=2, random_state=0)
    table = model.fit(x[:, None], y).selection_
    assert (table["bic"].argmin(), *table["collapsed"], model.n_experts_) == (
        1,
        False,
        True,
        1,
    )


def test_a_search_needs_fit_and_its_own_starts(rng):
    X, y, _, experts, _ = sample = draw(rng, "poisson")
    assert not hasattr(sample.model("auto"), "partial_fit")
    with pytest.raises(ValueError, match="not 'auto'"):
        sample.model("auto").fit(X, y, init_posteriors=experts)


@pytest.mark.parametrize("solver", ["em", "gradient"])
def test_min_share_removes_small_experts_and_goes_on(rng, solver):
    X, y, *_ = sample = draw(rng, "poisson", level=3)
    model = sample.fit(5, min_share=0.3, solver=solver, n_init=2)
    assert model.n_experts_ == 2
    assert model.posterior_proba(X, y).mean(axis=0).min() >= 0.3
    assert model.bic(X, y) == pytest.approx(sample.fit(2).bic(X, y), abs=0.5)
    assert model.n_iter_ == len(model.objective_curve_)
    assert sample.fit(3, min_share=0.9, solver=solver, n_init=1).n_experts_ == 1


@pytest.mark.parametrize("solver", ["em", "gradient"])
def test_a_tree_loses_one_leaf(rng, tmp_path, solver):
    X, y, _, experts, _ = sample = draw(rng, "gaussian", 600, 3)
    start = np.where(np.arange(600) < 4, 3, experts)
    y[:4] += 3 + 1.4 * (2 - experts[:4])
    model = sample.model((2, 2), min_share=0.05, solver=solver)
    model.fit(X, y, X_val=X, y_val=y, init_posteriors=start)
    assert model._model_.mixture.branching == (2, (2, 1))
    assert (model.n_experts_, model.n_parameters_) == (3, 3 * 3 + 2 * 2)
    assert_allclose(model.gate_proba(X).sum(axis=1), 1)
    kept = model.validation_loss_curve_[model.best_iteration_ - 1]
    assert kept == pytest.approx(-model.log_likelihood(X, y).mean())
    assert model.export_text().count("expert") == 3
    assert "expert 2 against experts 0-1" in str(model.summary(X, y))
    fc.save(model.partial_fit(X, y) if solver != "em" else model, tmp_path / "model")
    assert_array_equal(fc.load(tmp_path / "model").predict(X), model.predict(X))


def test_an_unpenalised_fit_is_finished_however_many_rows_there_are(rng):
    x = rng.uniform(-1, 1, 6000)
    y = rng.poisson(np.exp(1 + 0.2 * x + 0.35 * (rng.random(6000) < 0.4)))
    model = fc.MixtureOfExpertsRegressor(2, family="poisson", gate="constant", n_init=1)
    model.set_params(alpha=0, gate_alpha=0, random_state=0)
    close, rough, finished = (
        model.set_params(tol=tol).fit(x[:, None], y).objective_curve_[-1]
        for tol in (1e-12, 1e-6, "auto")
    )
    assert close - finished < 1e-3 < close - rough
