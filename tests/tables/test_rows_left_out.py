"""Rows that are not data are left out of training, and rows of data never are."""

import io
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone, is_classifier

import fastcommittee as fc
from fastcommittee._tables.diagnostics.odd_rows import find_odd_rows
from fastcommittee._tables.sources.table import Table

SMALL = {"cv": 2, "max_iter": 2, "n_jobs": 1}
MODELS = [
    fc.BoostedTreesRegressor(max_iter=5),
    fc.BoostedTreesClassifier(max_iter=5),
    fc.CommitteeRegressor(2, **SMALL),
    fc.CommitteeClassifier(2, **SMALL),
    fc.MixtureOfExpertsRegressor(2, n_init=1, max_iter=5),
    fc.TreeRegressor(max_depth=4),
    fc.StumpClassifier(),
    fc.AdaBoostClassifier(n_estimators=3),
    fc.AveragingRegressor(fc.TreeRegressor(max_depth=3), 2),
    fc.BaggingClassifier(fc.TreeClassifier(max_depth=3), 20, oob_score=True),
    fc.BoostingByFilteringClassifier(fc.StumpClassifier(), 20),
    fc.TableEncoder(),
]
each_model = pytest.mark.parametrize("model", MODELS, ids=lambda m: type(m).__name__)


def shops(n_rows=120, seed=0):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "shop": rng.choice(["north", "south", "east"], n_rows),
            "sales": rng.uniform(10, 90, n_rows).round(2),
            "staff": rng.integers(1, 5, n_rows),
            "rent": rng.uniform(100, 900, n_rows).round(),
        }
    )
    return table.assign(y=(table["sales"] + rng.normal(0, 5, n_rows)).round(2))


def with_row(table, cells, place=None):
    place = len(table) if place is None else place
    row = pd.DataFrame([cells], columns=table.columns)
    return pd.concat([table[:place], row, table[place:]], ignore_index=True)


def totals(table, name="Total", summary="sum"):
    return [name, *table.iloc[:, 1:].agg(summary)]


def fit(model, X, y, **arguments):
    model = clone(model)
    if "random_state" in model.get_params():
        model.set_params(random_state=0)
    return model.fit(X, y, **arguments)


def heard(function, *arguments, **keywords):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        result = function(*arguments, **keywords)
    return result, [str(one.message) for one in caught if one.category is UserWarning]


def answers(model, X):
    methods = "predict_proba", "decision_function", "predict", "transform"
    return getattr(model, next(one for one in methods if hasattr(model, one)))(X)


def left_out(table, has_targets=True):
    X, y = table.drop(columns="y"), table["y"] if has_targets else None
    return np.flatnonzero(heard(find_odd_rows, Table(X), y)[0]).tolist()


@each_model
@pytest.mark.parametrize("place", [120, 0])
def test_a_row_of_totals_changes_no_fit(model, place):
    clean = shops()
    table = with_row(clean, totals(clean), place)
    if is_classifier(model):
        clean["y"] = np.where(clean["y"] > 50, "high", "low")
        table["y"] = np.insert(clean["y"].to_numpy(), place, None if place else "all")
    X, y = table.drop(columns="y"), table["y"]
    fitted, messages = heard(fit, model, X, y)
    expected, usual = heard(fit, model, clean.drop(columns="y"), clean["y"])
    assert messages[1:] == usual
    assert f"row {place}, which starts with 'Total'" in messages[0]
    assert "left out of training" in messages[0]
    assert_array_equal(heard(answers, fitted, X)[0], heard(answers, expected, X)[0])
    assert_array_equal(getattr(fitted, "classes_", 0), getattr(expected, "classes_", 0))
    for name in "oof_prediction_", "oob_decision_function_":
        if hasattr(fitted, name):
            by_row = np.insert(getattr(expected, name), place, np.nan, axis=0)
            assert_array_equal(getattr(fitted, name), by_row)


@pytest.mark.parametrize(
    ("row", "line"),
    [
        (0, "-,EUR,people,EUR,EUR"),
        (30, "shop,sales,staff,rent,y"),
        (0, "---,---,---,---,---"),
        (120, "```"),
        (7, ",,,,"),
        (120, "Source: our 2024 figures"),
        (120, "Figures are provisional"),
    ],
)
@pytest.mark.parametrize(
    "model", [MODELS[0], MODELS[4], MODELS[-1]], ids=["trees", "mixture", "encoder"]
)
def test_a_line_that_is_not_data_changes_no_fit_and_gets_an_answer(model, row, line):
    clean = shops()
    lines = clean.to_csv(index=False).splitlines()
    lines.insert(row + 1, line)
    table = pd.read_csv(io.StringIO("\n".join(lines)))
    X = table.drop(columns="y")
    fitted, (message,) = heard(fit, model, X, table["y"])
    assert f"row {row}" in message
    assert "left out of training" in message
    expected = answers(
        fit(model, clean.drop(columns="y"), clean["y"]), clean.iloc[:, :4]
    )
    found = heard(answers, fitted, X)[0]
    assert_allclose(np.delete(found, row, axis=0), expected, rtol=1e-10)
    assert np.isfinite(found).all()


@pytest.mark.parametrize("model", [MODELS[0], MODELS[2]], ids=["trees", "committee"])
def test_other_arguments_may_hold_anything_in_a_row_of_totals(model):
    clean = shops().assign(weight=np.arange(120) % 3, group=np.arange(120) % 20)
    table = with_row(clean, [*totals(shops()), None, None])

    def fit_on(rows):
        X, y = rows.iloc[:, :4], rows["y"]
        others = {"sample_weight": rows["weight"], "groups": rows["group"]}
        return heard(fit, model, X, y, X_val=X, y_val=y, **others)[0]

    X = clean.iloc[:, :4]
    assert_array_equal(fit_on(table).predict(X), fit_on(clean).predict(X))


def test_totals_in_a_column_of_dates_and_in_other_containers():
    clean = shops().assign(shop=pd.date_range("2024-01-01", periods=120))
    table = with_row(clean, totals(clean))
    X, y = table.drop(columns="y"), table["y"]
    expected = fit(MODELS[0], clean.drop(columns="y"), clean["y"]).predict(X[:120])
    spelt = X.astype({"shop": str}).to_dict("records")
    for given in X, spelt, pl.DataFrame(spelt):
        model = heard(fit, MODELS[0], given, y.tolist())[0]
        found, (message,) = heard(model.predict, given)
        assert_array_equal(found[:120], expected)
        assert "Every row gets an answer" in message


def test_an_encoder_gives_every_row_its_place():
    clean = shops()
    table = with_row(clean, totals(clean), 0)
    encoded = heard(fc.TableEncoder().fit_transform, table.iloc[:, :4], table["y"])[0]
    expected = fc.TableEncoder().fit_transform(clean.iloc[:, :4], clean["y"])
    assert_array_equal(encoded[1:], expected)


def test_a_mixture_is_judged_without_the_totals():
    clean = shops()
    table, model = with_row(clean, totals(clean)), fc.MixtureOfExpertsRegressor(1)
    X, y = table.drop(columns="y"), table["y"]
    heard(model.fit, X, y)
    assert heard(model.bic, X, y)[0] == pytest.approx(model.bic(X[:120], y[:120]))
    assert len(heard(model.posterior_proba, X, y)[0]) == 121


@pytest.mark.parametrize("n_rows", [6, 40, 3000])
def test_the_ways_in_which_totals_are_written(n_rows):
    clean, last = shops(n_rows), [n_rows]
    assert left_out(with_row(clean, totals(clean))) == last
    assert left_out(with_row(clean, totals(clean, "Average", "mean"))) == last
    both = with_row(with_row(clean, totals(clean)), totals(clean, "Mean", "mean"))
    assert left_out(both) == [n_rows, n_rows + 1]
    assert left_out(with_row(clean, totals(clean))[["shop", "y"]]) == last
    partly = ["TOTAL:", clean["sales"].sum(), None, clean["rent"].mean(), None]
    assert left_out(with_row(clean, partly)) == last
    padded = with_row(clean, totals(clean)).assign(**dict.fromkeys("abcdefghi", 0))
    assert left_out(padded) == last
    priced = with_row(clean, totals(clean))
    priced[["sales", "rent"]] = priced[["sales", "rent"]].map("${:,.2f}".format)
    assert left_out(priced[["shop", "sales", "rent", "y"]], False) == last
    indexed = pd.DataFrame(np.random.default_rng(0).normal(size=(n_rows, 2)))
    indexed.loc["Total"] = indexed.sum()
    assert left_out(indexed.set_axis(["x", "y"], axis=1), False) == last


@pytest.mark.parametrize("name", ["Subtotal", "{} total", None])
def test_subtotals_and_their_total(name):
    clean, parts = shops(), []
    for shop, part in clean.groupby("shop"):
        parts.append(with_row(part, totals(part, name and name.format(shop))))
    table = with_row(pd.concat(parts), totals(clean, name and "Grand total"))
    assert left_out(table) == [*(np.cumsum(list(map(len, parts))) - 1), 123]


def test_totals_that_a_split_has_moved_and_parted_from_some_rows():
    table = with_row(shops(), totals(shops())).sample(90, random_state=1)
    assert left_out(table) == [table.index.get_loc(120)]


def test_a_row_that_could_be_data_is_kept():
    clean = shops()
    rows = [
        ["Total", 300, 9, 2500, 310],  # a large firm of that name
        ["north", *clean.iloc[:, 1:4].mean(), 70],  # filled in with the means
        [None, None, None, None, 50],
    ]
    for cells in rows:
        table = with_row(clean, cells)
        is_odd, (message,) = heard(find_odd_rows, Table(table.iloc[:, :4]), table["y"])
        assert not is_odd.any()
        assert "could be data" in message
    with pytest.raises(ValueError, match="no target"):
        fit(MODELS[0], clean.iloc[:, :4], clean["y"].mask(clean.index == 119))


def small_table(seed):
    """Draw a clean table of the sorts on which a sum or a blank row may come by chance."""
    rng = np.random.default_rng(seed)
    shape = rng.choice([4, 6, 10, 20, 50]), rng.integers(2, 8)
    draws = [
        lambda: rng.normal(size=shape).round(rng.integers(3)),
        lambda: rng.poisson(rng.choice([0.5, 3, 30]), shape),
        lambda: rng.integers(0, rng.choice([3, 10, 100]), shape),
        lambda: rng.lognormal(0, 3, shape).round(),
        lambda: rng.poisson(1, shape).cumsum(axis=0),
        lambda: rng.lognormal(2, 2, (shape[0], 1)).round() * (1 + np.arange(shape[1])),
    ]
    values = draws[seed % len(draws)]().astype(float)
    X = np.where(rng.random(shape) < rng.choice([0, 0, 0.2]), np.nan, values)[:, 1:]
    if rng.random() < 0.5:
        return X, values[:, 0]
    words = ["Total", "Average", "total loss", "x0", *"ABCDEFGH"]
    return np.column_stack([rng.choice(words, len(X)).astype(object), X]), values[:, 0]


def test_small_clean_tables_lose_no_row():
    for X, y in map(small_table, range(200)):
        assert not heard(find_odd_rows, Table(X), y)[0].any()


@pytest.mark.parametrize(
    "committee", [fc.AveragingRegressor, fc.BaggingRegressor, fc.AdaBoostRegressor]
)
@pytest.mark.parametrize("container", [np.array, pd.DataFrame])
def test_a_committee_of_boosted_trees_leaves_a_total_out(rng, committee, container):
    X = rng.integers(1, 100, (150, 2))
    y = X @ [2.0, 1.0]
    member = fc.BoostedTreesRegressor(max_iter=20, learning_rate=0.3)
    model = committee(member, n_estimators=3, random_state=0)
    with pytest.warns(UserWarning, match="row 150 .* left out of training") as caught:
        model.fit(container(np.vstack([X, X.sum(axis=0)])), np.append(y, y.sum()))
    assert len(caught) == 1
    assert model.score(container(X), y) > 0.9
