"""Predicting the future: forward splits, and members that have seen the latest rows."""

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import KFold

import fastcommittee as fc
from fastcommittee._base.data.folds import forward_folds
from fastcommittee._base.data.training_data import TrainingData

QUICK = {"hidden_layer_sizes": (32,), "max_iter": 40, "n_jobs": 1, "random_state": 0}


def days(rng, n=600):
    dates = pd.date_range("2020-01-01", periods=n)
    return pd.DataFrame(
        {"day": dates, "a": rng.normal(size=n), "b": rng.normal(size=n)}
    )


def test_each_period_follows_all_that_it_trains_on(rng):
    times = rng.integers(30, size=500).astype(float)
    folds = forward_folds(TrainingData(None, np.zeros(500)), times, 5)
    assert len(folds) == 5
    for past, period in folds:
        assert set(past) == set(np.flatnonzero(times < times[period].min()))
    held = np.concatenate([period for _, period in folds])
    assert sorted(held) == list(np.flatnonzero(times >= np.sort(times)[250]))


def test_two_times_are_enough_however_they_are_shared():
    times = np.repeat([1.0, 2.0], [90, 10])
    ((past, period),) = forward_folds(TrainingData(None, np.zeros(100)), times, 5)
    assert (len(past), len(period)) == (90, 10)


def test_under_drift_intervals_cover_the_next_period_and_errors_are_no_worse(rng):
    found = []
    for _ in range(6):
        X = days(rng, 1800)
        walk = np.cumsum(0.05 * rng.normal(size=1800))
        y = (X.a.abs() + X.b).to_numpy() + walk + 0.3 * rng.normal(size=1800)
        past, truth = rng.permutation(1620), y[1620:]
        timed = fc.CommitteeRegressor(5, time_feature="day", **QUICK)
        timed.fit(X.iloc[past], y[past])
        low, high = timed.predict_interval(X[1620:])
        plain = fc.CommitteeRegressor(5, **QUICK).fit(X[:1620], y[:1620])
        with pytest.warns(UserWarning, match="'day' has dates outside .* 180 of 180"):
            errors = [
                np.abs(m.predict(X[1620:]) - truth).mean() for m in (timed, plain)
            ]
        found.append([np.mean((low <= truth) & (truth <= high)), *errors])
    coverage, error, plain_error = np.mean(found, axis=0)
    assert coverage > 0.8
    assert error < 1.03 * plain_error  # six series tell the ratio to about that


def test_the_members_have_seen_the_latest_rows(rng):
    X = days(rng).assign(shop=np.repeat(["old", "old", "new"], [300, 260, 40]))
    y = X.a + 3 * (X.shop == "new") + 0.1 * rng.normal(size=600)
    model = fc.CommitteeRegressor(2, time_feature=0, **QUICK).fit(X, y)
    assert np.abs(model.predict(X[-40:]) - y[-40:]).mean() < 0.5
    # They were never held out with that shop known, and the score says so.
    assert np.abs(model.oof_prediction_[-40:] - y[-40:]).mean() > 2
    assert np.isnan(model.oof_prediction_[:300]).all()


@pytest.mark.parametrize(
    "spell",
    [
        lambda day: day.dt.strftime("%d.%m.%Y"),
        lambda day: day.dt.year * 100 + day.dt.month,
        lambda day: day.dt.tz_localize("UTC"),
    ],
)
def test_time_may_be_text_or_a_number(spell, rng):
    X = days(rng)
    X["day"] = spell(X.day)
    model = fc.CommitteeClassifier(2, time_feature="day", **QUICK).fit(X, X.a > 0)
    is_held = ~np.isnan(model.oof_prediction_[:, 0])
    assert list(is_held) == sorted(is_held)
    assert 0.45 < is_held.mean() < 0.55
    assert model.oof_score_ > 0.9


@pytest.mark.parametrize(
    ("change", "parameters", "message"),
    [
        ({}, {"time_feature": "date"}, "names 'date', which X lacks"),
        ({}, {"time_feature": 3}, "position 3, which X lacks"),
        ({}, {"cv": KFold()}, "cv must be a number"),
        ({"day": 1}, {}, "'day' .* only one time"),
        ({"day": ["early", "late"] * 30}, {}, "'day' .* no order"),
        ({"day": [*range(59), None]}, {}, "'day' .* first in row 59"),
    ],
)
def test_what_cannot_be_ordered_is_refused(change, parameters, message, rng):
    X = days(rng, 60).assign(**change)
    model = fc.CommitteeRegressor(**{"time_feature": "day"} | parameters)
    with pytest.raises(ValueError, match=message):
        model.fit(X, X.a)


@pytest.mark.filterwarnings("ignore:.* gives the target away")
def test_dates_among_those_of_training_raise_no_alarm(rng):
    X = days(rng).sample(frac=1, random_state=0)
    X = pd.concat([X[X.day < X.day.max()], X[X.day == X.day.max()]])
    model = fc.CommitteeRegressor(2, cv=2, **QUICK).fit(X[:450], X.a[:450])
    assert model.score(X[450:], X.a[450:]) > 0.9
    with pytest.warns(UserWarning, match="time_feature='day'"):
        model.predict(X[-1:])
