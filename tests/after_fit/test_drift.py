"""Later rows, compared with what training saw."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from zoo import examples

import fastcommittee as fc
from fastcommittee import plot

QUICK = {"families": ["linear"], "cv": 2, "max_iter": 10, "random_state": 0}
ODD = "<b>$\\x$"


def customers(rng, n_rows):
    shops = rng.zipf(1.3, n_rows) % 5000
    return pd.DataFrame(
        {
            "income": rng.lognormal(10, 0.6, n_rows).round(2),
            ODD: rng.normal(size=n_rows),
            "plan": rng.choice(["basic", "plus", "premium"], n_rows, p=[0.6, 0.3, 0.1]),
            "shop": [f"shop {one}" for one in shops],
            "town": rng.choice([f"town {one}" for one in range(100)], n_rows),
            "visits": np.where(
                rng.random(n_rows) < 0.2, np.nan, rng.poisson(2, n_rows)
            ),
            "joined": pd.Timestamp("2020")
            + pd.to_timedelta(rng.integers(900, size=n_rows), "D"),
            "tags": rng.choice(["new|sale", "red|sale", "new", "red|big|new"], n_rows),
            "country": "UK",
        }
    )


def fit(rng, n_rows):
    X = customers(rng, n_rows)
    y = X[ODD] + (X["plan"] == "premium") + rng.normal(size=n_rows)
    return fc.CommitteeRegressor(**QUICK).fit(X, y), X


@pytest.fixture(scope="module")
def model():
    return fit(np.random.default_rng(0), 4000)[0]


def flagged(model, X):
    frame = model.drift(X).to_frame()
    return set(frame["column"][frame["drifted"]])


def a_third_missing(column):
    return column.where(np.arange(len(column)) % 3 > 0)


@pytest.mark.parametrize(
    ("name", "change", "figure", "size"),
    [
        ("plan", lambda column: column.replace("premium", "gold"), "unseen", 0.1),
        ("plan", a_third_missing, "missing", 1 / 3),
        ("plan", lambda column: column.replace("plus", "basic"), "shift", 0.3),
        ("income", lambda column: 1.3 * column, "shift", 0.17),
        ("income", lambda column: 1000 * column, "outside", 1),
        ("income", a_third_missing, "missing", 1 / 3),
        (ODD, lambda column: 1.3 * column, "shift", 0.125),
        ("visits", lambda column: column.fillna(0), "missing", 0),
        ("joined", lambda column: column + pd.Timedelta(days=90), "outside", 0.1),
        ("tags", lambda column: column.str.replace("|big", ""), "shift", 0.25),
    ],
)
def test_a_change_is_flagged_in_its_own_column_alone(
    model, rng, name, change, figure, size
):
    X = customers(rng, 3000)
    X[name] = change(X[name])
    frame = model.drift(X).to_frame().set_index("column")
    assert set(frame.index[frame["drifted"]]) == {name}
    assert frame.loc[name, figure] == pytest.approx(size, abs=0.04)


@pytest.mark.parametrize("n_training", [150, 600, 4000])
def test_fresh_rows_are_seldom_flagged(rng, n_training):
    n_flagged = 0
    for _ in range(4):
        model, _ = fit(rng, n_training)
        n_flagged += sum(
            bool(flagged(model, customers(rng, n))) for n in (20, 200, 1000, 20_000)
        )
    assert n_flagged <= 1


def test_copies_of_a_few_rows_are_no_more_evidence_than_those(model, rng):
    assert not flagged(
        model, customers(rng, 150).sample(20_000, replace=True, random_state=0)
    )


def test_a_feed_that_is_stuck_on_one_row_is_flagged(model, rng):
    assert {"income", ODD} <= flagged(model, customers(rng, 1).iloc[[0] * 300])


def test_a_table_of_a_few_levels_still_shows_a_shift(rng):
    X = (rng.random((2000, 2)) < 0.5) * 1.0
    model = fc.CommitteeRegressor(**QUICK).fit(X, X[:, 0] + rng.normal(size=2000))
    assert flagged(model, (rng.random((1000, 2)) < [0.5, 0.7]) * 1.0) == {"x1"}


def test_the_training_rows_have_not_drifted_in_any_form(rng, tmp_path):
    model, X = fit(rng, 500)
    fc.save(model, tmp_path / "model.fcm")
    frame = model.drift(X).to_frame()
    assert list(frame) == [
        "column",
        "missing",
        "unseen",
        "outside",
        "shift",
        "importance",
        "drifted",
    ]
    assert list(frame["column"]) == list(X)
    assert_allclose(frame["importance"], model.feature_importances_)
    assert_allclose(frame[["unseen", "outside", "shift"]][:-1], 0, atol=1e-12)
    assert frame["missing"][5] == X["visits"].isna().mean()
    assert frame.iloc[-1].isna().sum() == 4  # the constant column is not read
    for twin in fc.load(tmp_path / "model.fcm"), pickle.loads(pickle.dumps(model)):
        for form in X[X.columns[::-1]], pl.from_pandas(X), X.to_dict("records"):
            pd.testing.assert_frame_equal(twin.drift(form).to_frame(), frame)
    assert not flagged(model, X.astype({ODD: np.float32}))
    assert not flagged(model, X.iloc[0].to_dict())


def test_what_a_prediction_warns_of_is_in_the_report(model, rng):
    X = customers(rng, 30).assign(**{ODD: np.nan})
    with pytest.warns(UserWarning, match="is nearly all missing"):
        model.predict(X)
    assert "is nearly all missing" in str(model.drift(X))


def test_a_column_of_nothing_but_new_levels_is_all_unseen(model, rng):
    X = customers(rng, 300)
    with pytest.warns(UserWarning, match="only categories that training did not have"):
        plan = model.drift(X.assign(plan=X["plan"].str[::-1])).columns[2]
    assert (plan.unseen, plan.missing, plan.drifted) == (1, 0, True)


def test_the_time_feature_is_meant_to_move_on(rng):
    X = pd.DataFrame({"day": np.arange(600), "x": rng.normal(size=600)})
    model = fc.CommitteeRegressor(time_feature="day", **QUICK).fit(
        X[:400], X["x"][:400] ** 2
    )
    frame = model.drift(X[400:]).to_frame()
    assert (frame["outside"][0], frame["drifted"].any()) == (1, False)


def test_the_report_and_its_plot_show_names_as_text(model, rng):
    X = customers(rng, 1000)
    report = model.drift(X.assign(**{ODD: X[ODD] + 1}))
    assert "1 has drifted" in str(report)
    assert str(report).splitlines()[4].startswith(ODD)
    assert "&lt;b&gt;" in report._repr_html_()
    assert "<b>" not in report._repr_html_()
    ax = plot.drift(report, max_columns=3, ax=Figure().subplots())
    ax.figure.draw_without_rendering()
    assert ax.get_yticklabels()[0].get_text().startswith(ODD)
    assert ax.containers[3][0].get_width() == report.columns[1].shift
    with pytest.raises(ValueError, match=r"what drift\(X\) returns"):
        plot.drift(model)


@pytest.mark.parametrize("version", ["v1", "v2"])
def test_an_older_model_says_what_it_lacks(version):
    model = fc.load(
        Path(__file__).parents[1] / f"fixtures/{version}/CommitteeClassifier.fcm"
    )
    X = examples(model)[0]
    with pytest.raises(ValueError, match=r"without drift.*Fit it again"):
        model.drift(X)
    with pytest.raises(ValueError, match=r"without per_class.*Fit it again"):
        model.predict_set(X, per_class=True)
    assert model.oof_scores_ == {"accuracy": model.oof_score_}
    assert model.explain(X, scale="raw").values.shape == (60, 6, 3)
