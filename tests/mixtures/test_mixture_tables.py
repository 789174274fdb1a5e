"""Mixtures on tables with categories, and with numbers that are written as text."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fastcommittee as fc
from fastcommittee import MixtureOfExpertsRegressor as Regressor

QUICK = {"n_init": 1, "random_state": 0}


@pytest.fixture
def shops(rng):
    """Return a raw table, the same as numbers, and the targets."""
    towns = rng.choice(["Ayr", "Bath", "Cork"], 200, p=[0.25, 0.5, 0.25])
    rents, shop = rng.integers(1000, 9000, 200), np.arange(200) // 4
    raw = pd.DataFrame(
        {"town": towns, "shop": shop, "rent": [f"${one:,}" for one in rents]}
    )
    others = (
        raw["town"]
        .value_counts()
        .sort_index()
        .sort_values(ascending=False, kind="stable")
    )
    indicators = {f"town={town}": towns == town for town in others.index[1:]}
    numbers = pd.DataFrame(indicators | {"shop": shop, "rent": rents})
    y = (towns == "Cork") + rents / 4000 * (shop % 2) + rng.normal(0, 0.1, 200)
    return raw, numbers, y


def by_shop(**changes):
    return Regressor(2, gate="constant", group_feature="shop", **QUICK | changes)


def test_a_raw_table_gives_the_fit_of_its_numbers(shops, tmp_path):
    raw, numbers, y = shops
    model, expected = by_shop().fit(raw, y), by_shop().fit(numbers, y)
    assert_array_equal(model.coef_, expected.coef_)
    assert list(model.input_names_["expert"]) == list(numbers.columns.drop("shop"))
    assert model.export_text() == expected.export_text()
    assert "place=Cork" in model.export_text(feature_names=["place", "id", "cost"])
    assert str(model.summary(raw, y)) == str(expected.summary(numbers, y))
    fc.save(model, tmp_path / "model")
    posteriors = expected.posterior_proba(numbers, y)
    for copy in fc.load(tmp_path / "model"), pickle.loads(pickle.dumps(model)):
        for table in raw.iloc[:, ::-1], pl.from_pandas(raw), raw.to_dict("records"):
            assert_allclose(copy.posterior_proba(table, y), posteriors, atol=1e-12)


def test_a_role_goes_to_every_level_of_its_column(shops):
    raw, _, y = shops
    model = by_shop(shared_features=["town"]).fit(raw, y)
    names = model.input_names_
    assert list(names["expert"]) == ["rent"]
    effects = dict(zip(names["shared"], model.shared_coef_, strict=True))
    assert effects == pytest.approx({"town=Ayr": 0, "town=Cork": 1}, abs=0.1)


def test_a_new_level_counts_as_the_reference(shops):
    raw, _, y = shops
    model, row = by_shop().fit(raw, y), raw[:1]
    assert model.predict(row.assign(town="Derry")) == model.predict(
        row.assign(town="Bath")
    )


def test_a_stream_keeps_the_levels_of_its_first_batch(shops):
    raw, _, y = shops
    is_ayr = (raw["town"] == "Ayr").to_numpy()
    model = by_shop().partial_fit(raw, y).partial_fit(raw[is_ayr], y[is_ayr])
    assert set(model.input_names_["expert"]) == {"town=Ayr", "town=Cork", "rent"}


@pytest.mark.parametrize("library", [pd.DataFrame, pl.from_pandas])
def test_two_numbers_as_levels_stay_numbers_and_three_become_indicators(rng, library):
    x = np.r_[np.ones(40, int), np.zeros(20, int)]
    y = 3 * x + rng.normal(0, 0.01, 60)

    def fit():
        return Regressor(1).fit(
            library(pd.DataFrame({"x": pd.Categorical(x.astype(str))})), y
        )

    assert list(fit().input_names_["expert"]) == ["x"]
    assert_allclose(fit().coef_, [[3]], atol=0.02)
    x[:5] = 2
    assert list(fit().input_names_["expert"]) == ["x=0", "x=2"]


def test_a_constant_number_keeps_its_coefficient(shops):
    raw, _, y = shops
    with pytest.warns(UserWarning, match="not of full rank.*'one'"):
        model = by_shop().fit(raw.assign(one=1.0), y)
    assert model.input_names_["expert"][-1] == "one"


def test_targets_may_be_written_as_text(shops):
    raw, _, y = shops
    y = (1000 * y + 2000).round()
    written = [f"${one:,.0f}" for one in y]
    model = by_shop().fit(raw, written)
    assert_array_equal(model.coef_, by_shop().fit(raw, y).coef_)
    assert model.bic(raw, written) == model.bic(raw, y)


def test_what_a_mixture_cannot_use_is_named(shops):
    raw, _, y = shops
    with pytest.raises(ValueError, match=r"'rent' has nan in row 3 .* missing value"):
        by_shop().fit(raw.assign(rent=raw["rent"].mask(raw.index == 3)), y)
    with pytest.raises(ValueError, match="'land' is chosen as a feature"):
        by_shop(expert_features=["land"]).fit(raw.assign(land="UK"), y)
    with pytest.raises(ValueError, match=r"'town=\w+' varies within a group"):
        by_shop().set_params(gate="linear").fit(raw, y)


@pytest.mark.parametrize("n_common", [30, 0])
def test_a_category_with_too_many_levels_gets_a_warning(rng, n_common):
    codes = np.arange(400)
    codes[: 10 * n_common] //= 10
    x, levels = rng.normal(size=400), pd.Categorical(codes)
    with pytest.warns(UserWarning, match="'shop' has too many levels"):
        model = Regressor(1).fit(
            pd.DataFrame({"x": x, "shop": levels}), x + rng.normal(size=400)
        )
    assert model.coef_.shape == (1, max(n_common, 1))


def test_a_constant_number_in_text_keeps_its_coefficient(rng):
    X = np.column_stack([rng.normal(size=50), np.ones(50)])
    with pytest.warns(UserWarning, match="not of full rank"):
        model = Regressor(1).fit(X.astype(str), rng.normal(size=50))
    assert model.coef_.shape == (1, 2)
