"""The parts of a date: their values, and that every kind of model can use them."""

import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fastcommittee as fc
from fastcommittee._tables.columns.cycles import aspect
from fastcommittee._tables.schema import Columns


def stamps(rng, days, start="2021-01-01", n_rows=1500):
    seconds = rng.integers(days * 86400, size=n_rows)
    return pd.Series(pd.Timestamp(start) + pd.to_timedelta(seconds, "s"))


def parts_of(column):
    learnt = Columns.learn(pd.DataFrame({"at": column}))
    (field,), (values,) = learnt.schema.fields, learnt.values
    return {name: field.aspect(values, name) for name in field.aspects() if name}


def test_the_calendar_is_that_of_pandas():
    days = pd.date_range("1890-01-01 23:59", "2110-01-01", freq="3D", unit="s")
    seconds = np.append(days.to_numpy().astype(np.int64), np.nan)
    nearness = np.maximum(3 - (days.days_in_month - days.day), 0)
    expected = {"month": days.month, "day": days.day, "month_end": nearness}
    for name, values in expected.items():
        assert_array_equal(aspect(seconds, name), [*values, np.nan])


def test_a_column_gives_the_cycles_that_it_spans(rng):
    assert [*parts_of(stamps(rng, 1))] == ["minute"]
    assert [*parts_of(stamps(rng, 20))] == ["weekday", "hour", "minute"]
    assert [*parts_of(stamps(rng, 200))] == ["day", "month_end", "weekday", "hour"]
    novembers = pd.concat([stamps(rng, 30, f"{year}-11") for year in (2021, 2022)])
    assert [*parts_of(novembers)] == ["season", "weekday", "hour"]


EFFECTS = {
    "payday": (900, lambda at: at.dt.day == 25),
    "month's end": (900, lambda at: at.dt.is_month_end),
    "month": (900, lambda at: at.dt.month % 2),
    "hour": (900, lambda at: at.dt.hour == 17),
    "minute": (10, lambda at: at.dt.minute < 15),
}


@pytest.mark.parametrize(
    ("model", "effect"),
    [
        *((fc.BoostedTreesRegressor(max_iter=60), effect) for effect in EFFECTS),
        (fc.TreeRegressor(max_depth=3), "payday"),
        (fc.CommitteeRegressor(3, cv=3, max_iter=30), "payday"),
    ],
)
def test_models_find_what_follows_a_part(rng, model, effect):
    days, is_high = EFFECTS[effect]
    X = stamps(rng, days).to_frame("at")
    y = 10 * is_high(X["at"]) + rng.normal(0, 0.2, len(X))
    model.set_params(random_state=0).fit(X[:1100], y[:1100])
    assert model.score(X[1100:], y[1100:]) > 0.8


@pytest.mark.parametrize(
    "zone", ["Europe/Berlin", "Australia/Sydney", "Asia/Kolkata", "-03:30"]
)
@pytest.mark.parametrize(
    "spell", [pd.Series.copy, lambda at: at.astype(str)], ids=["typed", "text"]
)
def test_times_with_a_zone_have_their_local_parts(rng, zone, spell):
    local = stamps(rng, 900, n_rows=300).dt.tz_localize("UTC").dt.tz_convert(zone)
    parts, expected = parts_of(spell(local)), parts_of(local.dt.tz_localize(None))
    assert parts.keys() == expected.keys()
    for name, values in expected.items():
        assert_array_equal(parts[name], values)


def test_a_stored_model_keeps_its_zone_for_later_years_and_other_zones(rng, tmp_path):
    def table(start):
        at = stamps(rng, 400, start, 600).dt.tz_localize("UTC")
        return at.dt.tz_convert("America/New_York").to_frame("at")

    X, later = table("2021"), table("2031")
    model = fc.TreeRegressor(max_depth=1).fit(X.astype(str), X["at"].dt.hour >= 9)
    fc.save(model, tmp_path / "model.fcm")
    in_utc = later["at"].dt.tz_convert("UTC").to_frame()
    for own in fc.load(tmp_path / "model.fcm"), pickle.loads(pickle.dumps(model)):
        assert np.mean(own.predict(in_utc).round() == (later["at"].dt.hour >= 9)) > 0.99


@pytest.mark.parametrize("zone", [None, "Europe/Berlin", "Asia/Kolkata"])
@pytest.mark.parametrize("days", [50, 900])
def test_a_graph_has_the_same_parts(rng, days, zone):
    runtime = pytest.importorskip("onnxruntime")
    at = stamps(rng, days, "2021-03-01", 300)
    later = pd.concat([at, stamps(rng, 60_000, "1900", 300), pd.Series([pd.NaT])])
    seconds = (later - pd.Timestamp(0)).dt.total_seconds().to_numpy()
    if zone:
        at = at.dt.tz_localize("UTC").dt.tz_convert(zone).astype(str)
        later = later.dt.tz_localize("UTC")
    model = fc.CommitteeRegressor(1, cv=2, max_iter=2, families=("networks",))
    with warnings.catch_warnings(action="ignore"):  # of later dates, and of no skill
        model.fit(at.to_frame("at"), rng.normal(size=len(at)))
        expected, graph = model.predict(later.to_frame("at")), fc.to_onnx(model)
    session = runtime.InferenceSession(graph.SerializeToString())
    found = session.run(None, {"at": seconds[:, np.newaxis]})[0]
    assert_allclose(found.ravel(), expected, atol=1e-5)


def digits_of(at):
    return at.dt.strftime("%Y%m%d").astype(float)


@pytest.mark.parametrize("start", ["1931", "2021"])
@pytest.mark.parametrize("dtype", ["Int64", float, "string"])
def test_dates_written_as_digits_have_the_same_parts(rng, start, dtype):
    at = stamps(rng, 900, start, 300).dt.floor("D").mask(rng.random(300) < 0.1)
    parts = parts_of(digits_of(at).astype("Int64").astype(dtype))
    expected = parts_of(at)
    assert [*parts] == ["season", "month", "day", "month_end", "weekday"]
    for name, values in parts.items():
        assert_array_equal(values, expected[name])


def test_other_numbers_of_eight_digits_have_no_parts(rng):
    for numbers in rng.integers(20200101, 20221231, 300), 20240301 + np.arange(28):
        assert Columns.learn(numbers[:, np.newaxis]).schema.is_plain


@pytest.mark.parametrize("container", [np.array, pd.DataFrame])
def test_trees_and_their_graph_find_the_day_in_digits(rng, container):
    runtime = pytest.importorskip("onnxruntime")
    at = stamps(rng, 900)
    numbers, y = digits_of(at).to_numpy()[:, np.newaxis], 10.0 * (at.dt.day == 25)
    y = (y + at.dt.day_of_week).to_numpy()
    model = fc.BoostedTreesRegressor(max_iter=60, learning_rate=0.3, random_state=0)
    model.fit(container(numbers[:1100]), y[:1100])
    assert model.score(container(numbers[1100:]), y[1100:]) > 0.95
    later = np.vstack([numbers, [[np.nan], [0], [19470325], [20240231], [99999999]]])
    session = runtime.InferenceSession(fc.to_onnx(model).SerializeToString())
    found = session.run(None, {session.get_inputs()[0].name: later})[0]
    assert_allclose(found.ravel(), model.predict(container(later)), atol=1e-4)
    model.set_params(monotonic_cst=[1]).fit(container(numbers), y)
    assert (np.diff(model.predict(container(np.sort(numbers, axis=0)))) >= 0).all()
