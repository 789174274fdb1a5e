"""Every estimator that takes tables reads one messy table alike, and warns alike."""

import pickle
import warnings
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.exceptions import ConvergenceWarning

import fastcommittee as fc
from fastcommittee._base import stored
from fastcommittee._tables.columns import kinds
from fastcommittee._tables.columns.field import Learnt, NumericField, ReadOptions
from fastcommittee._tables.columns.scales import learn_scale
from fastcommittee._tables.diagnostics import matrices, odd_rows
from fastcommittee._tables.schema import Columns, Schema
from fastcommittee._tables.sources.table import Table

N_ROWS = 240
TREE, NUMBER_TREE = fc.TreeClassifier(max_depth=3), fc.TreeRegressor(max_depth=3)
STUMP = fc.StumpClassifier()
SMALL = {"n_estimators": 2, "cv": 2, "max_iter": 3, "hidden_layer_sizes": 4}
MODELS = {
    "tree": TREE,
    "number tree": NUMBER_TREE,
    "stump": STUMP,
    "boosted": fc.BoostedTreesClassifier(max_iter=5),
    "boosted numbers": fc.BoostedTreesRegressor(max_iter=5),
    "boosted stumps": fc.AdaBoostClassifier(n_estimators=4),
    "boosted trees": fc.AdaBoostClassifier(TREE, n_estimators=3),
    "boosted number trees": fc.AdaBoostRegressor(NUMBER_TREE, n_estimators=3),
    "bagged trees": fc.BaggingClassifier(TREE, 3, max_features=0.7),
    "bagged stumps": fc.BaggingClassifier(STUMP, 3, bootstrap_features=True),
    "bagged number trees": fc.BaggingRegressor(NUMBER_TREE, 25, oob_score=True),
    "averaged stumps": fc.AveragingClassifier(STUMP, 2),
    "averaged number trees": fc.AveragingRegressor(NUMBER_TREE, 2),
    "filtered trees": fc.BoostingByFilteringClassifier(TREE, 30),
    "filtered stumps": fc.BoostingByFilteringClassifier(STUMP, 30),
    "encoder": fc.TableEncoder(),
    "committee": fc.CommitteeClassifier(**SMALL),
    "committee of numbers": fc.CommitteeRegressor(**SMALL),
}
# These take neither missing numbers nor free text, so they get the table without those.
MIXTURES = {
    "mixture": fc.MixtureOfExpertsClassifier(2, n_init=1, max_iter=3),
    "mixture of numbers": fc.MixtureOfExpertsRegressor(2, n_init=1, max_iter=3),
}
EVERY = pytest.mark.parametrize("name", MODELS)
REGRESSORS = [name for name, model in MODELS.items() if is_regressor(model)]
KINDS = ["number"] * 4 + ["time", "category", "category", "text", "unused", "unused"]


def messy_table():
    """Return homes as a spreadsheet might hold them, and their prices."""
    rng = np.random.default_rng(0)
    area, is_good = rng.integers(40, 200, N_ROWS), rng.random(N_ROWS) < 0.5
    days = pd.Timestamp(2021, 1, 1) + pd.to_timedelta(
        rng.integers(900, size=N_ROWS), "D"
    )
    things = ["roof", "garden", "kitchen", "cellar", "porch", "attic", "yard", "hall"]
    rooms = rng.choice(things, (N_ROWS, 3))
    X = pd.DataFrame(
        {
            "area": [f"{one} m²" for one in area],
            "tax": [f"${one:,}" for one in rng.integers(900, 9000, N_ROWS)],
            "rate": [f"{one:.2f}".replace(".", ",") for one in rng.random(N_ROWS)],
            "age": np.where(
                rng.random(N_ROWS) < 0.05, -999, rng.integers(1, 80, N_ROWS)
            ),
            "sold": days.strftime("%d/%m/%Y"),
            "town": rng.choice(["York", "york", "Bath ", "Ayr"], N_ROWS),
            "heat": rng.choice(["gas", "oil", "coal"], N_ROWS),
            "note": [
                f"a {'lovely' if good else 'damp'} {a} with the {b} and one {c}"
                for good, (a, b, c) in zip(is_good, rooms, strict=True)
            ],
            "id": [f"H{place}x" for place in range(N_ROWS)],
            "empty": np.nan,
        }
    )
    X.loc[3, "tax"], X.loc[5, "rate"], X.loc[7, "sold"] = "ask", "n/a", ""
    return X, 400.0 * area + 60_000 * is_good + 50_000 * (days.day_of_week >= 5)


X, PRICES = messy_table()


def target(name, prices=PRICES):
    return (
        prices > np.median(prices)
        if is_classifier((MODELS | MIXTURES)[name])
        else prices
    )


def fitted(name, X, y, **arguments):
    model = clone((MODELS | MIXTURES)[name])
    if "random_state" in model.get_params():
        model.set_params(random_state=0)
    return model.fit(X, y, **arguments)


def answers(model, X):
    methods = "transform", "predict_proba", "predict"
    return next(getattr(model, one) for one in methods if hasattr(model, one))(X)


def heard(function, *arguments, **keywords):
    """Return a call's result, and the texts of its warnings about the data."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        result = function(*arguments, **keywords)
    own = [one for one in caught if one.category is not ConvergenceWarning]
    return result, [str(one.message) for one in own]


def schema_of(model):
    if hasattr(model, "_layout_"):
        return model._layout_.schema
    if hasattr(model, "_encoding_") or hasattr(model, "encoder_"):
        return getattr(model, "encoder_", model)._encoding_.schema
    if hasattr(model, "_inputs_"):
        return model._inputs_.features.schema
    (schema,) = {
        one._model_.features.schema for one in getattr(model, "estimators_", [model])
    }
    return schema


@pytest.fixture(scope="module")
def fits():
    return {name: heard(fitted, name, X, target(name)) for name in MODELS}


@EVERY
def test_the_same_readings_and_warnings_in_fit(fits, name):
    (model, messages), (encoder, expected) = fits[name], fits["encoder"]
    assert schema_of(model).kinds == KINDS
    assert schema_of(model).describe() == schema_of(encoder).describe()
    assert messages == expected
    assert [message.split()[1] for message in messages] == ["'tax'", "'age'"]


@EVERY
def test_the_same_warnings_and_errors_in_prediction(fits, name):
    later = X[:40].assign(heat=["solar", "wind"] * 20)
    for model in fits[name][0], pickle.loads(pickle.dumps(fits[name][0])):
        (message,) = heard(answers, model, later)[1]
        assert message.startswith("Column 'heat' holds only categories that training")
    with pytest.raises(ValueError, match="'sold' held times in training, but now"):
        answers(model, X[:2].assign(sold="soon"))
    with pytest.raises(ValueError, match=r"'tax' mixes \$ and €"):
        answers(model, X[:2].assign(tax="€1,200.50"))
    with pytest.raises(ValueError, match=r"lacks columns .* \['area'\]"):
        answers(model, X.drop(columns="area"))


@EVERY
def test_any_container_and_any_order_of_columns(fits, name, tmp_path):
    model, rows = fits[name][0], X[10:30]
    expected = answers(model, rows)
    moved = rows[rows.columns[::-1]].assign(extra=1).rename(columns={"area": "AREA"})
    records = moved.to_dict("records")
    for table in moved, records, pl.DataFrame(records), pa.Table.from_pylist(records):
        assert_array_equal(answers(model, table), expected)
    assert_allclose(answers(model, records[0]), expected[:1], rtol=1e-5, atol=1e-6)
    fc.save(model, tmp_path / "model.fcm")
    assert_array_equal(answers(fc.load(tmp_path / "model.fcm"), rows), expected)


@pytest.mark.parametrize("name", REGRESSORS)
def test_targets_with_a_currency(fits, name):
    spelt = [f"${price:,.0f}" for price in PRICES]
    model, _ = heard(fitted, name, X, spelt)
    assert_array_equal(model.predict(X), fits[name][0].predict(X))
    assert model.score(X, spelt) == model.score(X, PRICES)
    with pytest.raises(ValueError, match="row 1 holds 'dear'"):
        model.score(X[:2], ["$1,000", "dear"])
    with pytest.raises(ValueError, match="missing value in 1 of its rows"):
        fitted(name, X, ["", *spelt[1:]])


@pytest.mark.parametrize("name", ["boosted numbers", "committee of numbers"])
def test_validation_targets_with_a_currency(name):
    spelt = [f"${price:,.0f}" for price in PRICES]
    one, _ = heard(fitted, name, X, spelt, X_val=X[10:60], y_val=spelt[10:60])
    other, _ = heard(fitted, name, X, PRICES, X_val=X[10:60], y_val=PRICES[10:60])
    assert_array_equal(one.predict(X), other.predict(X))


@pytest.mark.parametrize("name", MIXTURES)
def test_mixtures_read_and_warn_alike(name, tmp_path):
    table, prices = X.drop(columns="note")[8:], np.asarray(PRICES)[8:]
    model, messages = heard(fitted, name, table, target(name, prices))
    encoder, expected = heard(fc.TableEncoder().fit, table)
    assert schema_of(model).describe() == schema_of(encoder).describe()
    assert messages == expected
    assert [message.split()[1] for message in messages] == ["'age'"]
    later = table[:40].assign(heat=["solar", "wind"] * 20)
    assert heard(answers, model, later)[1] == heard(answers, encoder, later)[1] != []
    with pytest.raises(ValueError, match=r"'tax' mixes \$ and €"):
        answers(model, table[:2].assign(tax="€1,200.50"))
    fc.save(model, tmp_path / "model.fcm")
    loaded = fc.load(tmp_path / "model.fcm")
    records = table[table.columns[::-1]].assign(extra=1).to_dict("records")
    for moved in records, pl.DataFrame(records), pa.Table.from_pylist(records):
        assert_array_equal(answers(loaded, moved), answers(model, table))
    if is_regressor(model):
        spelt = [f"${price:,.0f}" for price in prices]
        assert_array_equal(heard(fitted, name, table, spelt)[0].coef_, model.coef_)


def odd_numbers(n_rows):
    numbers = np.random.default_rng(1).uniform(10, 50, (n_rows, 4)).round(2)
    numbers[2::30, 1], numbers[9] = -999, np.nan
    numbers[-1] = np.nansum(numbers[:-1], axis=0)
    return numbers, np.nan_to_num(numbers[:, [0, 2]].mean(axis=1)).clip(max=50)


@EVERY
def test_a_float_array_gets_the_warnings_of_any_table(name):
    numbers, y = odd_numbers(200)
    model, messages = heard(fitted, name, numbers, target(name, y))
    assert messages == heard(fc.TableEncoder().fit, numbers)[1]
    assert "row 199 looks like totals" in messages[0]
    assert "row 9 looks like an empty row" in messages[1]
    (message,) = heard(answers, model, numbers)[1]
    assert "row 199 looks like totals" in message
    with pytest.raises(ValueError, match="'x2' holds infinity or a number beyond"):
        answers(model, np.array([[1, 2, np.inf, 4]]))


@pytest.mark.parametrize("name", MIXTURES)
def test_mixtures_warn_alike_of_a_float_array(name):
    numbers, y = (np.delete(one, 9, axis=0) for one in odd_numbers(200))
    messages = heard(fitted, name, numbers, target(name, y))[1]
    expected = heard(fc.TableEncoder().fit, numbers)[1]
    assert "looks like totals" in expected[0]
    assert messages[: len(expected)] == expected


@pytest.mark.parametrize("total_at", [0, 40, -2, -1, None])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_long_array_is_screened_to_the_same_end(total_at, dtype):
    numbers = np.random.default_rng(2).uniform(10, 50, (9000, 5)).astype(dtype)
    if total_at is None:
        numbers[[1, 4001], 3] = -999
    else:
        numbers[total_at] = numbers[: total_at or None].sum(axis=0, dtype=float)
    (message,) = heard(fc.StumpClassifier().fit, numbers, numbers[:, 0] > 30)[1]
    assert [message] == heard(
        fc.TableEncoder().fit, pd.DataFrame(numbers).add_prefix("x")
    )[1]


def test_clean_numbers_are_neither_copied_nor_looked_at_closely(rng, monkeypatch):
    monkeypatch.setattr(odd_rows, "survey_rows", None)
    for name in "warn_of_missing_codes", "check_last_row":
        monkeypatch.setattr(matrices, name, None)
    dense = rng.normal(size=(5000, 6)) * [1, 1, 1, 1, 100, 1000]
    for numbers in dense, dense.astype(np.float32)[::2], dense.round():
        assert not odd_rows.find_odd_rows(Table(numbers), None).any()
        columns = Columns.learn(numbers)
        assert columns.numbers is numbers
        assert columns.schema.read(numbers).numbers is numbers
    matrix = sparse.csr_array(dense)
    assert np.shares_memory(Schema.learn(matrix).read(matrix).numbers.data, matrix.data)


def test_a_matrix_of_numbers_and_indicators():
    table = {"tax": ["$1,200", "$900", "", "$5"], "heat": ["gas", "oil", "gas", "oil"]}
    columns = Columns.learn(pd.DataFrame(table), ReadOptions())
    values, names, sources = columns.matrix()
    assert_array_equal(values, [[1200, 0], [900, 1], [np.nan, 0], [5, 1]])
    assert (names, sources.tolist()) == (["tax", "heat=oil"], [0, 1])


@pytest.mark.filterwarnings("ignore:Column")
class TestSeveralFeaturesOfOneColumn:
    def test_trees_name_them_and_count_them_as_their_column(self):
        tree = fc.TreeRegressor(max_depth=3, random_state=0).fit(X, PRICES)
        assert "sold_weekday <= 4.5" in tree.export_text()
        assert "note_score0 <= " in tree.export_text()
        assert set(X.columns[tree.feature_importances_ > 0]) == {"area", "sold", "note"}

    def test_a_member_on_some_columns_reads_them_by_itself(self, fits):
        for name in "bagged trees", "bagged stumps":
            bag = fits[name][0]
            pairs = zip(
                bag, bag.estimators_features_, bag.predict_members(X), strict=True
            )
            for member, places, expected in pairs:
                rows = X.iloc[:, places].to_numpy()
                assert_array_equal(heard(member.predict_proba, rows)[0], expected)

    def test_explanations_add_up(self):
        model = fc.BoostedTreesRegressor(max_iter=40, random_state=0).fit(X, PRICES)
        explanation = model.explain(X[X.columns[::-1]])
        totals = explanation.base_values + explanation.values.sum(axis=1)
        assert_allclose(totals, model.predict(X), rtol=1e-5)
        assert explanation.data[0, 0] == X["area"][0]
        for sizes in (
            np.abs(explanation.values).mean(axis=0),
            model.feature_importances_,
        ):
            assert set(X.columns[np.argsort(sizes)[-3:]]) == {"area", "sold", "note"}

    def test_a_constrained_date_loses_its_cycles(self):
        model = fc.BoostedTreesRegressor(max_iter=30, monotonic_cst={"sold": 1})
        days = pd.date_range("2021-03-01", periods=60).strftime("%d/%m/%Y")
        predicted = model.fit(X, PRICES).predict(X.loc[[0] * 60].assign(sold=days))
        assert (np.diff(predicted) >= 0).all()
        with pytest.raises(ValueError, match="'note', which is categorical"):
            model.set_params(monotonic_cst={"note": 1}).fit(X, PRICES)

    def test_a_warm_start_is_one_longer_fit(self):
        whole = fc.BoostedTreesRegressor(
            max_iter=8, early_stopping=False, random_state=0
        )
        warm = clone(whole).set_params(max_iter=4, warm_start=True).fit(X, PRICES)
        warm.set_params(max_iter=8).fit(X, PRICES)
        assert_array_equal(warm.predict(X), whole.fit(X, PRICES).predict(X))

    def test_a_stream_of_messy_batches(self):
        y = target("stump")
        batches = [(X[:120], y[:120]), (X[120:][X.columns[::-1]], y[120:])]
        model = fc.BoostingByFilteringClassifier(TREE, 150, random_state=0)
        assert model.fit_stream(batches, [False, True]).score(X, y) > 0.7

    def test_scores_of_text_do_not_show_a_row_its_target(self, rng):
        words = [f"{a}{b}{c}" for a in "bcdfgh" for b in "aeiou" for c in "klmnpr"]
        notes = [[" ".join(rng.choice(words, 6))] for _ in range(300)]
        bag = fc.BaggingRegressor(NUMBER_TREE, 25, oob_score=True, random_state=0)
        assert bag.fit(notes, rng.normal(size=300)).oob_score_ < 0.1

    @pytest.mark.parametrize("name", ["tree", "stump", "boosted", "bagged stumps"])
    @pytest.mark.parametrize("column", ["sold", "heat"])
    def test_export(self, name, column):
        runtime = pytest.importorskip("onnxruntime")
        days = pd.to_datetime(X["sold"], format="%d/%m/%Y")
        table = X[["id", "sold", "heat"]].assign(sold=days)
        y = days.dt.day_of_week >= 5 if column == "sold" else X["heat"] == "oil"
        model = fitted(name, table, y)
        session = runtime.InferenceSession(fc.to_onnx(model).SerializeToString())
        table["seconds"] = (days - pd.Timestamp(0)).dt.total_seconds()
        feed = {
            one.name: table[["seconds" if one.name == "sold" else one.name]].to_numpy()
            for one in session.get_inputs()
        }
        assert_allclose(
            session.run(None, feed)[-1], model.predict_proba(table), atol=1e-5
        )


def test_a_stump_sets_a_level_or_the_missing_values_apart():
    stump = fc.StumpClassifier().fit(X[["heat"]], X["heat"] == "oil")
    assert (stump.feature_, stump.split_name_) == (0, "heat=oil")
    assert stump.predict([{"heat": "oil"}, {"heat": None}]).tolist() == [True, False]
    numbers = np.tile([[-5.0], [np.nan], [3.0]], (100, 1))
    for model in STUMP, fc.AdaBoostClassifier():
        for table in numbers, sparse.csr_array(numbers):
            y = np.isnan(numbers[:, 0])
            assert clone(model).fit(table, y).score(table, y) == 1


@dataclass(frozen=True, eq=False)
class Point(NumericField):
    """A kind of column from outside the package: a place such as "51.5N 0.1E"."""

    kind: ClassVar[str] = "point"

    @classmethod
    def learn(cls, given):
        if not given.sample or not all(label.endswith("E") for label in given.sample):
            return []
        values = cls(given.place, {}).read(given.column)
        north, east = (learn_scale(own, given.options.n_bins) for own in values.T)
        return [Learnt(cls(given.place, {"north": north, "east": east}), values)]

    def read(self, column):
        pairs = [label.removesuffix("E").split("N ") for label in column.labels]
        return np.array(pairs, float)[column.values]

    def aspect(self, values, name):
        return values[:, ["north", "east"].index(name)]


@EVERY
def test_a_new_kind_is_one_class_and_one_line(name, rng, monkeypatch, tmp_path):
    monkeypatch.setitem(stored.RECORDS, "Point", Point)  # as @record does
    monkeypatch.setattr(kinds, "KINDS", [Point, *kinds.KINDS])
    north, east = rng.uniform(0, 60, (2, N_ROWS)).round(1)
    table = pd.DataFrame(
        {"at": [f"{a}N {b}E" for a, b in zip(north, east, strict=True)]}
    )
    model = fitted(name, table, y := target(name, east + rng.random(N_ROWS)))
    assert schema_of(model).kinds == ["point"]
    fc.save(model, tmp_path / "model.fcm")
    model = fc.load(tmp_path / "model.fcm")
    if name == "encoder":
        assert {"at_north_value", "at_east_bin0"} <= set(model.get_feature_names_out())
    else:
        assert model.score(table, y) > 0.3


@pytest.mark.parametrize("shape", [(1, 1), (70, 1), (131, 3), (5, 100)])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_columns_are_summarised_in_any_layout(rng, shape, dtype):
    numbers = rng.normal(size=shape).astype(dtype)
    numbers[1::3, 0] = np.nan
    ends = np.nanmin(numbers, 0), np.nanmax(numbers, 0)
    expected = *ends, np.nansum(numbers, 0, float), np.isnan(numbers).sum(0)
    strided = numbers.repeat(2, 0).repeat(2, 1)[::2, ::2]
    for matrix in numbers, np.asfortranarray(numbers), numbers[::-1], strided:
        assert_allclose(matrices.summarise_columns(matrix), expected, atol=1e-12)


@pytest.mark.parametrize("summary", [np.sum, np.mean])
def test_the_last_row_of_a_very_long_array(rng, summary):
    numbers = rng.exponential(size=(20_000, 4))
    assert matrices.is_clean(numbers)
    numbers[-1] = summary(numbers[:-1], axis=0)
    (message,) = heard(Schema.plain(4).read, numbers)[1]
    assert "row 19999 looks like totals" in message
