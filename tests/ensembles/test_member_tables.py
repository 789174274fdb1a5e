"""Frames that a committee turns into one array for its members."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import fastcommittee as fc


@pytest.mark.parametrize("flags", ["bool", "boolean", "Int64"])
@pytest.mark.parametrize("words", ["category", "string", "object"])
def test_text_stays_text_beside_a_boolean_or_nullable_column(words, flags):
    rows = np.arange(120)
    X = pd.DataFrame({"town": np.array(["Bonn", "Kiel", "Ulm"])[rows % 3]})
    X = X.assign(is_new=rows % 2).astype({"town": words, "is_new": flags})
    y = (rows % 3 == 1) | (rows % 2 == 1)
    model = fc.BaggingClassifier(fc.BoostedTreesClassifier(), 2, random_state=0)
    assert model.fit(X, y).score(X, y) == 1


@pytest.mark.parametrize("kind", [fc.BaggingRegressor, fc.AdaBoostRegressor])
def test_members_that_are_given_arrays_get_the_dates_of_any_frame(kind, rng):
    hours = pd.to_timedelta(rng.integers(8000, size=200), "h")
    times = pd.Timestamp("2024", tz="Europe/Berlin") + hours
    X = pd.DataFrame({"time": times, "a": rng.normal(size=200)})
    model = kind(fc.BoostedTreesRegressor(max_iter=5), n_estimators=2, random_state=0)
    expected = model.fit(X, X.a + times.hour / 5).predict(X)
    np.testing.assert_array_equal(model.predict(pl.from_pandas(X)), expected)
