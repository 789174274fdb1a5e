"""Boosted trees explain their raw scores by the user's own columns."""

import datetime as dt
import io
import sys
from types import SimpleNamespace

import explaining_reference as reference
import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.exceptions import NotFittedError

import fastcommittee as fc

FEW = {"max_iter": 12, "max_depth": 4, "random_state": 0}


@pytest.fixture(scope="module")
def table():
    rng, n = np.random.default_rng(0), 300
    towns, days = rng.integers(9, size=n), rng.integers(900, size=n)
    X = pd.DataFrame(
        {
            "$ per $m_": np.where(rng.random(n) < 0.1, np.nan, rng.normal(size=n)),
            "town": [f"${town}_-$10" if town else None for town in towns],
            "day": pd.Timestamp("2021-01-01") + pd.to_timedelta(days, "D"),
            "kind": pd.Categorical(rng.choice(["a", "b"], n)),
        }
    )
    X.loc[1] = [np.nan, None, pd.NaT, None]
    y = X["$ per $m_"].fillna(1) * (X["kind"] == "a") + np.sin(towns) + days / 400
    return X, np.exp(y.to_numpy() / 2)


def totals(explanation):
    return explanation.base_values + explanation.values.sum(axis=1)


@pytest.mark.parametrize("growth", ["symmetric", "depthwise"])
@pytest.mark.filterwarnings("ignore:.*looks like an empty row")
def test_they_are_shapley_values_of_the_users_columns(table, growth):
    X, y = table
    model = fc.BoostedTreesRegressor(growth=growth, **FEW).fit(X, 1e6 + y)
    boosted, sources = model._model_, model._inputs_.sources
    # The cycles of the dates are the dates, and the towns' means are the towns.
    assert sources.tolist() == [0, 1, 2, 3, 2, 2, 2, 2, 2, 1]
    assert {1, 9} <= set(boosted.trees.tests[..., 0].flat)
    expected = reference.shapley_values(boosted.trees, model._codes(X, 1), sources, 4)
    explanation = model.explain(X)
    assert_allclose(
        explanation.values, expected[..., 0] * boosted.scaling.scale, atol=1e-6
    )
    assert_allclose(totals(explanation), model.predict(X), rtol=0, atol=1e-5)
    assert explanation.feature_names == list(X)
    assert repr(explanation) == "<Explanation of 300 rows x 4 columns>"


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.filterwarnings("ignore:.*looks like an empty row")
def test_classes_add_up_to_the_decision_function(table, n_classes):
    X, y = table
    labels = np.array(list("abc"))[y.argsort().argsort() * n_classes // len(y)]
    model = fc.BoostedTreesClassifier(**FEW).fit(X, labels)
    explanation = model.explain(X)
    assert_allclose(totals(explanation), model.decision_function(X), atol=1e-5)
    assert explanation.output_names == (None if n_classes == 2 else ["a", "b", "c"])


@pytest.mark.filterwarnings("ignore:.*looks like an empty row")
def test_a_log_link_adds_up_to_the_log(table):
    model = fc.BoostedTreesRegressor("gamma", **FEW).fit(*table)
    assert_allclose(
        np.exp(totals(model.explain(table[0]))), model.predict(table[0]), 1e-5
    )


def test_an_additive_truth_is_recovered(rng):
    X = rng.uniform(-2, 2, (3000, 4))
    terms = np.c_[X[:, 0], np.sin(2 * X[:, 1]), X[:, 2] ** 2]
    y = terms.sum(axis=1) + rng.normal(size=3000) / 3
    model = fc.BoostedTreesRegressor(
        early_stopping=False, max_iter=150, random_state=0
    ).fit(X, y)
    explanation = model.explain(X)
    for found, term in zip(explanation.values.T, terms.T, strict=False):
        assert np.corrcoef(found, term)[0, 1] > 0.99
    sizes = np.abs(explanation.values).mean(axis=0)
    assert sizes[3] < 0.03 * sizes.sum()
    assert_allclose(explanation.base_values, model.predict(X).mean(), atol=1e-5)
    assert_array_equal(model.set_params(n_jobs=1).explain(X).values, explanation.values)


@pytest.mark.filterwarnings("ignore:.*looks like an empty row")
def test_the_data_is_kept_as_it_was_given(table):
    X, y = table
    model = fc.BoostedTreesRegressor(**FEW).fit(X, y)
    first, others = model.explain(X), [model.explain(pl.from_pandas(X))]
    others.append(model.fit(X.to_numpy(), y).explain(X.to_numpy().tolist()))
    assert first.data[0].tolist() == X.iloc[0].tolist()
    assert np.isnan(first.data[1].astype(float)).all()
    for other in others:
        assert pd.DataFrame(other.data).equals(pd.DataFrame(first.data))
    assert_array_equal(others[0].values, first.values)
    assert others[1].feature_names == ["x0", "x1", "x2", "x3"]


def test_names_that_polars_takes_for_patterns():
    X = pl.DataFrame({"^a.*$": [1, None], "*": ["b", "c"]})
    model = fc.BoostedTreesRegressor(**FEW).fit(X, [0, 1])
    assert model.explain(X).data[0].tolist() == [1, "b"]


def test_numbers_stay_numbers(curve):
    X, y = curve
    model = fc.BoostedTreesRegressor(**FEW).fit(X, y)
    expected = model.explain(X)
    assert not np.shares_memory(expected.data, X)
    for given in (sparse.csr_array(X), pd.DataFrame(X), X.tolist()):
        found = model.explain(given)
        assert_array_equal(found.data, X, strict=True)
        assert_array_equal(found.values, expected.values)


def test_refusals(curve, monkeypatch):
    model = fc.BoostedTreesRegressor(**FEW)
    with pytest.raises(NotFittedError):
        model.explain(curve[0])
    with pytest.raises(ValueError, match="2 features"):
        model.fit(*curve).explain(curve[0][:, :2])
    monkeypatch.setitem(sys.modules, "shap", None)
    with pytest.raises(ImportError, match="needs the shap package"):
        model.explain(curve[0]).to_shap()


@pytest.mark.parametrize(
    ("X", "numbers"),
    [
        (np.array([[True], [False]]), [1, 0]),
        (pd.DataFrame({"wait": pd.to_timedelta([240, 60], "h")}), [10, 2.5]),
        (pl.DataFrame({"key": [7, None]}, {"key": pl.Int128}), [7, np.nan]),
    ],
)
def test_shap_gets_floats_in_the_order_of_the_values(X, numbers, monkeypatch):
    shap = SimpleNamespace(Explanation=lambda values, base, data, *_, **__: data)
    monkeypatch.setitem(sys.modules, "shap", shap)
    model = fc.BoostedTreesRegressor(max_iter=1).fit(X, [0.0, 1.0])
    expected = np.array(numbers, np.float64)[:, np.newaxis]
    assert_array_equal(model.explain(X).to_shap(), expected, strict=True)


@pytest.mark.filterwarnings("ignore:::shap", "ignore::PendingDeprecationWarning")
@pytest.mark.filterwarnings("ignore:.* looks like an empty row")
def test_the_plots_of_shap(table):
    pyplot = pytest.importorskip("matplotlib.pyplot")
    pyplot.switch_backend("Agg")
    plots = pytest.importorskip("shap").plots
    X, y = table
    X = X.assign(text_day=X["day"].dt.strftime("%Y-%m-%d"))
    explanation = fc.BoostedTreesRegressor(**FEW).fit(X, y).explain(X)
    converted = explanation.to_shap()
    assert_array_equal(converted.values, explanation.values)
    assert_array_equal(converted.data[:, 2], converted.data[:, 4])
    assert np.nanmin(converted.data[:, 2]) == pytest.approx(2021, abs=0.05)

    def texts(draw, part):
        draw(part, show=False)
        pyplot.savefig(io.BytesIO(), dpi=20)  # bad text fails only when it is drawn
        ax = pyplot.gcf().axes[0]
        found = [
            text.get_text() for text in ax.get_xticklabels() + ax.get_yticklabels()
        ]
        pyplot.close("all")
        return " | ".join(found)

    town, day = X["town"][0].replace("$", r"\$"), dt.date.isoformat(X["day"][0])
    assert f"{day} = day" in texts(plots.waterfall, converted[0])
    assert f"{town}  = town" in texts(plots.bar, converted[0])
    assert r"\$ per \$m_" in texts(plots.beeswarm, converted)
    assert town in texts(plots.scatter, converted[:, "town"])
    assert "2022" in texts(plots.scatter, converted[:, "day"])
