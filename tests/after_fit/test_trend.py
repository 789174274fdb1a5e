"""A trend that goes on past the training times."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import norm

import fastcommittee as fc

QUICK = {"effort": "fast", "max_iter": 30, "time_feature": "day", "random_state": 0}


def shops(rng, growth=1.4):
    """Return three years of sales in the past, and four months of the future."""
    days = pd.date_range("2021-01-01", periods=1215)
    X = pd.DataFrame(
        {"day": days.repeat(6), "shop": np.tile(list("ABCDEF"), len(days))}
    )
    X["promotion"] = rng.random(len(X)) < 0.3
    years = (X["day"] - days[0]).dt.days.to_numpy() / 365.25
    sizes = np.tile([20, 30, 50, 80, 100, 150], len(days))
    means = sizes * growth**years * (1 + 0.2 * X["promotion"].to_numpy())
    y, is_past = means * rng.gamma(100, 0.01, len(X)), years < 3
    return X[is_past], y[is_past], X[~is_past], y[~is_past]


@pytest.mark.parametrize(
    "loss", ["squared_error", "poisson", "squared_log_error", "absolute_error"]
)
def test_growing_shops_go_on_growing(rng, loss, tmp_path):
    X, y, X_new, y_new = shops(rng)
    model = fc.CommitteeRegressor(loss=loss, **QUICK).fit(X, y)
    predicted = model.predict(X_new)
    assert predicted.sum() / y_new.sum() == pytest.approx(1, abs=0.025)
    assert np.nanmean(model.oof_prediction_ / y) == pytest.approx(1, abs=0.04)
    low, high = model.predict_interval(X_new)
    assert 0.83 < np.mean((low <= y_new) & (y_new <= high)) < 0.98
    mean, std = model.predict(X_new, return_std=True)
    assert_allclose(mean, predicted)
    assert 0.7 < np.std((y_new - mean) / std) < 1.3
    if loss != "squared_log_error":
        assert_allclose(
            model.log_likelihood(X_new, y_new), norm.logpdf(y_new, mean, std)
        )
    assert model.predict_members(X_new).mean() == pytest.approx(y_new.mean(), rel=0.06)
    pace = str(model.summary()).split("column 'day', of ")[1].split("% a year")[0]
    assert float(pace) == pytest.approx(40, abs=3)
    fc.save(model, tmp_path / "model.fcm")
    assert_array_equal(fc.load(tmp_path / "model.fcm").predict(X_new), predicted)
    explanation = model.explain(X_new)
    total = explanation.base_values + explanation.values.sum(axis=1)
    assert_allclose(total, predicted, rtol=1e-3)
    assert explanation.values[:, 0].mean() > 0.8 * (y_new.mean() - y.mean())
    assert model.feature_importances_[0] > 0.15


def line(rng, n_rows=500):
    X = pd.DataFrame({"day": np.arange(n_rows) + 2000.0, "x": rng.normal(size=n_rows)})
    noise = 0.3 * rng.normal(size=(n_rows, 2))
    return X, np.c_[X["x"] - 0.05 * np.arange(n_rows), X["x"]] + noise


def test_each_target_has_its_own_line_which_at_last_levels_off(rng):
    X, y = line(rng)
    model = fc.CommitteeRegressor(**QUICK).fit(
        X[:400], y[:400], X_val=X[380:400], y_val=y[380:400]
    )
    errors = model.predict(X[400:]) - y[400:]
    assert np.abs(errors.mean(axis=0)).max() < 0.5  # where no trend would leave 2.5
    later = pd.DataFrame({"day": [2399, 2798, 9999, np.nan], "x": 0})
    assert_allclose(model.predict(later)[:, 0], [-20, -40, -40, -20], atol=0.8)


def test_a_trend_alone_is_a_model(rng):
    X, _ = line(rng)
    y = 1e6 + 50 * np.arange(500) + rng.normal(size=500)
    model = fc.CommitteeRegressor(**QUICK).fit(X[:400], y[:400])
    assert np.abs(model.predict(X[400:]) - y[400:]).mean() < 10


def test_walks_seasons_and_trending_causes_seldom_get_a_trend(rng):
    days = pd.date_range("2020-01-01", periods=1000)
    X = pd.DataFrame(
        {"day": days, "price": np.linspace(0, 3, 1000) + rng.normal(size=1000)}
    )
    season = np.sin(2 * np.pi * np.arange(1000) / 365.25)
    targets = [np.cumsum(rng.normal(size=1000)) for _ in range(8)] + [
        season,
        X["price"],
    ]
    y = np.column_stack(targets) + 0.1 * rng.normal(size=(1000, 10))
    model = fc.CommitteeRegressor(families=["linear"], **QUICK).fit(X, y)
    trend = model._model_.trend
    rises = np.zeros(10) if trend is None else trend.heights[-1]
    assert np.count_nonzero(rises[:8]) <= 2
    assert np.abs(rises[8:]).max() < 0.1


def test_a_constraint_on_the_time_holds(rng):
    X, y = line(rng)
    model = fc.CommitteeRegressor(monotonic_cst={"day": 1}, **QUICK).fit(X, y[:, 0])
    later = pd.DataFrame({"day": np.arange(2000, 3000, 50), "x": 0})
    assert (np.diff(model.predict(later)) >= 0).all()


@pytest.mark.parametrize("loss", ["squared_error", "squared_log_error"])
def test_dates_as_digits_grow_evenly_also_in_onnx(rng, loss):
    runtime = pytest.importorskip("onnxruntime")
    X, y, X_new, y_new = shops(rng)
    for table in X, X_new:
        table["day"] = table["day"].dt.strftime("%Y%m%d").astype(float) - 530_000
    X, X_new = (table.astype({"promotion": float}) for table in (X, X_new))
    model = fc.CommitteeRegressor(loss=loss, **QUICK).fit(X, y)
    assert model.predict(X_new).sum() / y_new.sum() == pytest.approx(1, abs=0.025)
    rows = pd.concat([X[::20], X_new[::20], X[:1].assign(day=np.nan)])
    session = runtime.InferenceSession(fc.to_onnx(model).SerializeToString())
    (exported,) = session.run(None, {name: rows[[name]].to_numpy() for name in rows})
    assert_allclose(exported, model.predict(rows), rtol=1e-4)


DAYS = pd.DataFrame({"day": pd.date_range("2020-01-01", periods=1000)})
STEPS = np.arange(1000)


@pytest.mark.parametrize(
    "level",
    [100 + 50 * (STEPS > 400), 150 / (1 + np.exp((450 - STEPS) / 50))],
    ids=["step", "S"],
)
def test_a_rise_that_is_over_does_not_go_on(rng, level):
    y = level + rng.normal(size=1000)
    model = fc.CommitteeRegressor(**QUICK).fit(DAYS[:700], y[:700])
    assert model.predict(DAYS[-30:]).mean() < 160


@pytest.mark.parametrize("loss", ["squared_error", "poisson", "squared_log_error"])
@pytest.mark.parametrize(
    ("start", "step"), [(20, 0.5), (900, -0.5)], ids=["up", "down"]
)
def test_a_large_and_a_small_shop_go_on_by_equal_steps(rng, loss, start, step):
    X = pd.DataFrame({"day": np.arange(1200.0), "is_large": np.arange(1200) % 2})
    means = (start + step * X["day"]) * (1 + 5 * X["is_large"])
    model = fc.CommitteeRegressor(loss=loss, families=["linear"], **QUICK)
    model.fit(X[:800], rng.poisson(means[:800]))
    assert_allclose(model.predict(X[800:]), means[800:], rtol=0.05)


def test_a_mistyped_year_is_named_and_has_no_say(rng):
    X, y = DAYS.copy(), 100 + 0.2 * STEPS + rng.normal(size=1000)
    X.loc[5, "day"] = pd.Timestamp("2202-01-01")
    with pytest.warns(
        UserWarning, match="'day' is the time_feature, and its time in row 5"
    ):
        model = fc.CommitteeRegressor(families=["linear"], **QUICK).fit(
            X[:700], y[:700]
        )
    assert model._model_.trend.paces(86_400) == pytest.approx(0.2, rel=0.05)


def test_months_as_digits_are_evenly_spaced_also_in_onnx(rng):
    runtime = pytest.importorskip("onnxruntime")
    months = np.arange(96)
    X = pd.DataFrame({"day": 100.0 * (2015 + months // 12) + months % 12 + 1})
    y = 100 + 2 * months + rng.normal(size=96) / 2
    model = fc.CommitteeRegressor(**QUICK).fit(X[:84], y[:84])
    assert_allclose(model.predict(X[84:]), y[84:], atol=3)
    session = runtime.InferenceSession(fc.to_onnx(model).SerializeToString())
    assert_allclose(
        session.run(None, {"day": X.to_numpy()})[0], model.predict(X), rtol=1e-4
    )


def test_levels_of_a_row_or_two_do_not_hide_the_trend(rng):
    X = DAYS.assign(street=[f"street {one}" for one in rng.integers(3000, size=1000)])
    y = 0.2 * STEPS + 25 * rng.normal(size=1000)
    model = fc.CommitteeRegressor(families=["linear"], **QUICK).fit(X, y)
    assert model._model_.trend.paces(86_400) == pytest.approx(0.2, rel=0.1)
