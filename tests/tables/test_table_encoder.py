"""The encoder's arithmetic, its width, and what it may learn from the target."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline

from fastcommittee import TableEncoder


def encoded(table, y=None, **parameters):
    return (
        TableEncoder(**parameters)
        .set_output(transform="pandas")
        .fit_transform(table, y)
    )


def test_a_number_is_scaled_robustly_and_clipped_softly(rng):
    x = np.append(rng.normal(5, 2, 200), 1e12)
    low, median, high = np.quantile(x, [0.25, 0.5, 0.75])
    z = (x - median) / (high - low)
    out = TableEncoder(n_bins=0).fit_transform(x[:, np.newaxis])
    assert out.dtype == np.float32
    np.testing.assert_allclose(out[:, 0], z / np.sqrt(1 + (z / 3) ** 2), atol=1e-6)


def test_bins_are_centred_ramps_between_quantiles():
    x = np.arange(101.0)[:, np.newaxis]
    ramps = np.clip((x - [0, 25, 50, 75]) / 25, 0, 1)
    out = TableEncoder(n_bins=4).fit_transform(x)
    np.testing.assert_allclose(out[:, 1:], ramps - ramps.mean(axis=0), atol=1e-6)


def test_a_common_value_leaves_the_bins_to_the_others(rng):
    x = np.append(np.zeros(950), rng.exponential(size=50))
    assert encoded(pd.DataFrame({"x": x}), n_bins=8).filter(like="bin").shape[1] == 8


@pytest.mark.filterwarnings("ignore:No column is left", "ignore:.* looks like ")
@given(st.lists(st.floats(-1e290, 1e290) | st.just(np.nan), min_size=2, max_size=30))
def test_any_finite_numbers_give_bounded_outputs(values):
    X = np.array(values)[:, np.newaxis]
    out = TableEncoder().fit(X[::2]).transform(X)
    assert np.abs(out).max() <= 3


def test_a_row_is_encoded_alike_in_any_block(rng):
    X = rng.normal(size=(9000, 8))
    encoder = TableEncoder().fit(X)
    np.testing.assert_array_equal(encoder.transform(X)[-3:], encoder.transform(X[-3:]))


@pytest.mark.parametrize(("n_classes", "n_means"), [(2, 1), (15, 15), (19, 16)])
def test_the_width_of_a_category_is_bounded(rng, n_classes, n_means):
    table = pd.DataFrame({"shop": rng.integers(500, size=8000)})
    out = encoded(
        table, rng.integers(n_classes, size=8000), categorical_features=["shop"]
    )
    assert out.shape[1] == 32 + 1 + n_means


def test_target_means_carry_the_effects_of_many_levels(rng):
    shops, effects = rng.integers(300, size=3000), rng.normal(size=300)
    table = pd.DataFrame({"shop": [f"s{shop}" for shop in shops]})
    y = effects[shops] + rng.normal(0, 0.3, 3000)
    model = make_pipeline(TableEncoder(), Ridge()).fit(table[:2400], y[:2400])
    assert pickle.loads(pickle.dumps(model)).score(table[2400:], y[2400:]) > 0.85


def test_fit_transform_shows_no_row_its_own_target(rng):
    table = pd.DataFrame({"shop": [f"s{i}" for i in rng.integers(500, size=1500)]})
    y, encoder = rng.normal(size=1500), TableEncoder()
    assert abs(np.corrcoef(encoder.fit_transform(table, y)[:, -1], y)[0, 1]) < 0.1
    assert np.corrcoef(encoder.transform(table)[:, -1], y)[0, 1] > 0.4


def test_dates_give_a_trend_and_the_cycles_that_they_cover():
    days = pd.date_range("2024-01-01", periods=70)  # from a Monday
    out = encoded(pd.DataFrame({"day": days}), n_bins=0)
    assert list(out) == [
        "day_value",
        "day_day_value",
        "day_month_end_value",
        "day_weekday_value",
    ]
    assert out["day_value"].is_monotonic_increasing
    np.testing.assert_array_equal(
        out["day_weekday_value"].rank(method="dense"), days.day_of_week + 1
    )


@pytest.mark.parametrize("chosen", [["b"], [1], [False, True], np.array([1])])
def test_categorical_features_by_name_position_or_mask(chosen):
    table = pd.DataFrame({"a": [1, 2, 3] * 2, "b": [1, 2, 3] * 2})
    assert TableEncoder(chosen).fit(table).kinds_ == ["number", "category"]


@pytest.mark.parametrize("chosen", [["c"], [2], [True], "b", [0.5]])
def test_bad_categorical_features_are_refused(chosen):
    with pytest.raises(ValueError, match="categorical_features"):
        TableEncoder(chosen).fit(pd.DataFrame({"a": [1, 2], "b": [1, 2]}))
