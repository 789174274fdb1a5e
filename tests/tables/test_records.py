"""Records are read as the same rows in pandas and polars are, one by one or together."""

import datetime as dt
import json
import warnings
from collections import OrderedDict
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from types import MappingProxyType

import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import Ridge
from sklearn.model_selection import cross_val_predict
from sklearn.pipeline import make_pipeline

import fastcommittee as fc
from fastcommittee import plot
from fastcommittee._tables.sources.table import FEW_ROWS, Table

N = 240
READY = {"cv": 2, "max_iter": 8, "effort": "fast", "random_state": 0}
FEW = {"max_iter": 8, "random_state": 0}
CLASSIFIERS = [
    fc.CommitteeClassifier(2, **READY),
    fc.BoostedTreesClassifier(**FEW),
    fc.TreeClassifier(random_state=0),
    fc.BaggingClassifier(fc.TreeClassifier(), 3, max_features=0.7, random_state=0),
    fc.AdaBoostClassifier(
        fc.TreeClassifier(max_depth=2), n_estimators=3, random_state=0
    ),
]
REGRESSORS = [
    fc.CommitteeRegressor(2, **READY),
    fc.BoostedTreesRegressor(**FEW),
    fc.TreeRegressor(random_state=0),
    fc.AveragingRegressor(fc.TreeRegressor(max_features=2), 2, random_state=0),
    fc.AveragingRegressor(fc.BoostedTreesRegressor(max_iter=4), 2, random_state=0),
]
METHODS = {
    "predict": (),
    "predict_proba": (),
    "predict_log_proba": (),
    "decision_function": (),
    "predict_members": (),
    "predict_set": (),
    "predict_interval": (),
    "predict_quantiles": ([0.2, 0.7],),
    "disagreement": (),
    "apply": (),
    "staged_predict": (),
    "explain": (),
}


def make_records():
    """Return rows that have been through JSON, and a number for each."""
    rng = np.random.default_rng(0)
    records = [
        {
            "size": None if i % 7 == 3 else round(rng.normal(5, 2), 2),
            "rooms": int(rng.integers(1, 6)),
            "town": None if i % 9 == 4 else str(rng.choice(["Hull", "York", "Leeds"])),
            "street": f"s{rng.integers(40)}",
            "is_new": bool(rng.integers(2)),
            "sold": str(dt.date(2024, 1, 1) + dt.timedelta(7 * i % N)),
            "zone": str(rng.choice(["1", "2", "x"])),
        }
        for i in range(N)
    ]
    y = [(r["size"] or 5) + r["rooms"] + 3 * (r["town"] == "York") for r in records]
    return json.loads(json.dumps(records)), np.array(y)


RECORDS, Y = make_records()
ROW = RECORDS[1]


def in_polars(records):
    return pl.DataFrame(records, infer_schema_length=None)


def name(model):
    return type(model).__name__


def answers(model, X):
    """Return what every method gives, as a flat list of arrays."""
    found = []
    for method, arguments in METHODS.items():
        if hasattr(model, method):
            answer = getattr(model, method)(X, *arguments)
            if method == "explain":
                found += [answer.values, answer.data.astype(str)]
            else:
                is_many = method in ("predict_interval", "staged_predict")
                found += list(answer) if is_many else [answer]
    return found


def assert_same(found, expected):
    for one, other in zip(found, expected, strict=True):
        assert_array_equal(one, other)


def outcome(function, X):
    """Return the answer or the error, and the warnings."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            answer = function(X).tolist()
        except (TypeError, ValueError) as error:
            answer = repr(error)
    return answer, [str(one.message) for one in caught]


@pytest.fixture(scope="module")
def encoder():
    return fc.TableEncoder().fit(RECORDS, Y)


@pytest.fixture(scope="module")
def tree():
    return fc.TreeRegressor().fit(RECORDS, Y)


@pytest.fixture(params=["encoder", "tree"])
def read(request, encoder, tree):
    """The two ways to read a table: the encoder's, and that of the trees."""
    if request.param == "encoder":
        return encoder.transform
    return lambda X: np.nan_to_num(tree._matrix(X), nan=-1)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("model", CLASSIFIERS + REGRESSORS, ids=name)
def test_every_method_answers_as_for_a_frame(model):
    y = Y > 9 if model in CLASSIFIERS else Y
    frame = pd.DataFrame(RECORDS)
    on_frame, on_records = clone(model).fit(frame, y), clone(model).fit(RECORDS, y)
    assert_array_equal(on_records.feature_names_in_, list(ROW))
    expected = answers(on_frame, frame[:12])
    untidy = [
        {"id": [i]} | {k: v for k, v in reversed(row.items()) if v is not None}
        for i, row in enumerate(RECORDS[:12])
    ]
    for X in RECORDS[:12], untidy, frame[:12], in_polars(RECORDS[:12]):
        assert_same(answers(on_records, X), expected)
    assert_same(answers(on_frame, untidy), expected)
    assert_same(answers(on_frame, RECORDS[3]), answers(on_frame, frame[3:4]))
    assert on_records.score(RECORDS, y) == on_frame.score(frame, y)


@pytest.mark.parametrize("model", REGRESSORS[:2], ids=name)
def test_weights_validation_rows_and_cross_validation(model):
    frame, weights = pd.DataFrame(RECORDS), np.arange(200) % 3

    def predictions(X):
        fitted = clone(model).fit(
            X[:200], Y[:200], weights, X_val=X[200:], y_val=Y[200:]
        )
        return fitted.predict(X), cross_val_predict(model, X, Y, cv=2)

    assert_same(predictions(RECORDS), predictions(frame))


def test_a_committee_learns_words_and_the_future_from_records():
    words = [
        f"a {'big' if y > 9 else 'small'} home, no {i % 50}" for i, y in enumerate(Y)
    ]
    records = [row | {"note": note} for row, note in zip(RECORDS, words, strict=True)]
    model = fc.CommitteeRegressor(
        2, time_feature="sold", text_features=["note"], **READY
    )
    frame = pd.DataFrame(records)
    expected = clone(model).fit(frame, Y).predict(frame)
    assert_array_equal(model.fit(records, Y).predict(records), expected)
    assert model.predict(records[5]) == expected[5]


def test_the_encoder_learns_the_same_from_each_kind_of_table(encoder):
    assert encoder.kinds_ == [
        *["number", "number", "category", "category"],
        *["number", "time", "category"],
    ]
    expected = clone(encoder).fit_transform(RECORDS, Y)
    for X in pd.DataFrame(RECORDS), in_polars(RECORDS), tuple(RECORDS):
        assert_array_equal(clone(encoder).fit_transform(X, Y), expected)


def test_a_row_is_read_the_same_alone_and_among_many(read):
    assert N > FEW_ROWS
    whole = read(pd.DataFrame(RECORDS))
    assert_array_equal(read(RECORDS), whole)
    assert_array_equal(np.vstack(list(map(read, RECORDS))), whole)


@pytest.mark.filterwarnings("ignore:Column 'town' holds only categories")
@pytest.mark.parametrize(
    ("key", "cell", "spellings"),
    [
        ("size", 4.0, [4, "4", "4.0", " 4 ", "4e0", "+4", np.float32(4), Decimal(4)]),
        ("size", -0.25, ["-0.25", "-.25", "(0.25)"]),
        ("size", None, [np.nan, "", "NaN", "null", "?", pd.NA]),
        ("is_new", True, [1, 1.0, "true", "True", np.True_]),
        ("town", "York", ["york", " York ", np.str_("York"), b"York"]),
        ("town", None, [np.nan, "", "  ", "null", pd.NA]),
        ("town", "Paris", ["Rome", 7, True]),
        ("zone", "2", [2, 2.0, "2.0", np.int8(2)]),
        ("sold", "2024-03-25", ["2024-03-25T00:00:00", dt.date(2024, 3, 25)]),
        ("sold", None, [np.nan, "", pd.NaT]),
    ],
)
@pytest.mark.filterwarnings("ignore:In this batch")
def test_spellings_of_one_value(read, key, cell, spellings):
    expected = read(pd.DataFrame([ROW | {key: cell}] * (FEW_ROWS + 1)))[:1]
    assert not np.array_equal(expected, read(ROW)) or ROW[key] == cell
    records = [ROW | {key: one} for one in spellings]
    for record in records:
        assert_array_equal(read(record), expected)
    assert_array_equal(read(records), expected.repeat(len(records), axis=0))


@pytest.mark.parametrize(
    ("key", "cell", "message"),
    [
        ("size", "three", "'size' held numbers in training, but now holds 'three'"),
        ("size", np.inf, "'size' holds infinity"),
        ("size", "inf", "'size' holds 'inf'"),
        ("size", "12%", "'size' mixes % and bare numbers"),
        ("size", "1,200", "'size' holds '1,200', which may be"),
        ("size", [1.0, 2.0], "'size' held numbers in training, but now holds '[1.0,"),
        ("town", ["York"], "'town' has a cell that cannot be read"),
        ("size", "2024-03-25", "'size' held numbers in training"),
        ("town", {"name": "York"}, "'town' has a cell that cannot be read"),
        ("sold", 1711324800, "'sold' held times in training, but now holds numbers"),
        ("sold", "soon", "'sold' held times in training, but now holds 'soon'"),
        ("sold", "2024-03-25T10:00:00Z", "'sold' mixes times with a time zone"),
    ],
)
@pytest.mark.parametrize("n_rows", [1, FEW_ROWS + 1])
def test_a_bad_value_gets_one_message(read, key, cell, message, n_rows):
    records = [ROW | {key: cell}] * n_rows
    expected = outcome(read, records)
    assert message in expected[0]
    assert outcome(read, pd.DataFrame(records)) == expected
    assert outcome(read, in_polars(records)) == expected


def test_a_date_that_python_cannot_hold(read):
    far = pl.lit(4_000_000, pl.Int32).cast(pl.Date)  # in the year 12921
    many = in_polars([ROW] * (FEW_ROWS + 1)).with_columns(sold=far)
    assert_array_equal(read(many[:1]), read(many)[:1])


@pytest.mark.parametrize("cell", ["", "null", None])
def test_a_category_that_is_all_missing_is_called_so(cell):
    clean = fc.TableEncoder().fit([row for row in RECORDS if row["town"]])
    message = "'town' is missing in every row. In training it was never missing"
    with pytest.warns(UserWarning, match=message):
        clean.transform([ROW | {"town": cell}] * 30)


def test_warnings_are_the_same(encoder):
    records = [ROW | {"town": town} for town in ("Paris", "Rome")]
    clean = fc.TableEncoder().fit([row for row in RECORDS if row["town"]])
    expected = outcome(clean.transform, records)
    assert "only categories that training did not have" in expected[1][0]
    for make in pd.DataFrame, in_polars:
        assert outcome(clean.transform, make(records)) == expected


CELLS = [
    *[None, np.nan, True, False, 0, 1, -0.0, 7, 7.5, 1200, 2**53 + 1, 1e300, 10**400],
    *[
        "",
        "7",
        "007",
        "7.5",
        "7.50",
        "1.200",
        "-0",
        "1,5",
        "7 kg",
        "$7",
        "7%",
        "\u0667",
    ],
    *["true", "False", "NA", "a", "A", " a", " 7\t", " ", "1", "1.0", "9" * 30],
]
COLUMNS = {
    "numbers": [1.5, 2.5, 7],
    "booleans": [True, False],
    "numerals": ["1.5", "2.5", "7"],
    "commas": ["1,5", "2,5", "7"],
    "thousands": ["1,200.5", "2.5", "7"],
    "prices": ["$1", "$2", "$7"],
    "shares": ["1%", "2%", "7%"],
    "masses": [f"{i} kg" for i in range(12)],
    "mixed masses": [f"{i} {'kg' if i % 2 else 'g'}" for i in range(12)],
    "bounds": ["10+", *map(str, range(12))],
    "strays": ["broken", *map(str, range(40))],
    "labels": ["a", "7", "7.5", "1", "NA", None],
    "truths": ["true", "False", "maybe"],
    "padded": ["007", "012", "100"],
}


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("training", COLUMNS.values(), ids=list(COLUMNS))
def test_the_pass_over_plain_cells_changes_nothing(training, monkeypatch):
    records = [{"x": cell} for cell in training * 3]
    encoder = fc.TableEncoder(n_bins=2).fit(records)
    tree = fc.TreeRegressor().fit(records, np.arange(len(records)))
    tables = [[{"x": cell}] for cell in CELLS]
    tables += [
        [{"x": cell}, {"x": other}] for cell in CELLS for other in ("1.200", 7.5)
    ]

    def outcomes():
        return [outcome(f, X) for X in tables for f in (encoder.transform, tree.apply)]

    found = outcomes()
    monkeypatch.setattr(Table, "cells", lambda *_: None)
    assert found == outcomes()


def test_a_key_that_no_record_has_is_an_error(read, encoder):
    lacking = {key: cell for key, cell in ROW.items() if key != "size"}
    assert_array_equal(read([lacking, ROW]), read([ROW | {"size": None}, ROW]))
    for X in lacking, [lacking, lacking], lacking | {"sise": 4}:
        with pytest.raises(ValueError, match=r"lacks columns .*\['size'\]"):
            read(X)
    expected = outcome(encoder.transform, lacking)
    for make in pd.DataFrame, in_polars:
        assert outcome(encoder.transform, make([lacking])) == expected


def test_keys_in_another_case_and_other_mappings(read):
    shouted = {key.upper(): cell for key, cell in ROW.items()}
    expected = read([ROW, ROW])
    for X in [shouted] * 2, [ROW, shouted], [MappingProxyType(ROW), OrderedDict(ROW)]:
        assert_array_equal(read(X), expected)


@pytest.mark.parametrize(
    ("X", "error", "message"),
    [
        ([], ValueError, "table is empty"),
        ({}, ValueError, "table is empty"),
        ([{}, {}], ValueError, "table is empty"),
        (pd.DataFrame(RECORDS).to_dict("list"), ValueError, r"pandas.DataFrame\(X\)"),
        (pd.DataFrame(RECORDS).to_dict(), ValueError, r"pandas.DataFrame\(X\)"),
        ({"rows": RECORDS}, ValueError, "pass it alone"),
        ([ROW, None], TypeError, "row 1 is NoneType"),
        ([ROW, list(ROW.values())], TypeError, "row 1 is list"),
        ([None, ROW], TypeError, "row 0 is NoneType"),
        (ROW | {1: 0, "1": 0}, ValueError, "more than one column named"),
        (json.dumps(ROW), ValueError, "json.loads"),
    ],
)
def test_what_is_not_records(read, X, error, message):
    with pytest.raises(error, match=message):
        read(X)


def test_a_nested_value_is_named_in_training():
    records = [row | {"tags": [["a"]]} for row in RECORDS]
    for model in fc.TableEncoder(), fc.TreeRegressor():
        with pytest.raises(TypeError, match="'tags' has a cell that cannot be read"):
            model.fit(records, Y)


@pytest.mark.parametrize("model", [fc.TableEncoder(), fc.TreeRegressor()], ids=name)
def test_a_model_without_names_does_not_trust_the_order_of_keys(model):
    model.fit(np.arange(40.0).reshape(20, 2), np.arange(20))
    predict = getattr(model, "transform", None) or model.predict
    assert_array_equal(predict({1: 30, 0: 2}), predict([[2, 30]]))
    with pytest.raises(ValueError, match="fitted without column names"):
        predict({"b": 30, "a": 2})


@pytest.mark.parametrize(
    "model", [fc.MLPRegressor(), fc.BaggingRegressor(fc.MLPRegressor())]
)
def test_models_of_numbers_say_that_they_take_no_records(model):
    with pytest.raises(TypeError, match="takes no records"):
        model.fit([{"a": 1.0}, {"a": 2.0}], [1, 2])


@pytest.mark.parametrize("column", ["size", "town", "sold"])
def test_the_dependence_plot(tree, column):
    lacking = [{k: v for k, v in row.items() if v is not None} for row in RECORDS]
    curves = [
        [line.get_xydata() for line in plot.dependence(tree, X, column, ax=ax).lines]
        for X, ax in zip(
            (lacking, pd.DataFrame(RECORDS)), Figure().subplots(2), strict=True
        )
    ]
    assert curves[0]
    assert_same(*curves)


def test_averaged_pipelines_get_the_dicts_themselves():
    member = make_pipeline(DictVectorizer(sparse=False), Ridge())
    records = [{"town": row["zone"], "rooms": row["rooms"]} for row in RECORDS]
    model = fc.AveragingRegressor(member, 2).fit(records, Y)
    later = [{"rooms": 2}]
    assert_array_equal(model.predict(later), member.fit(records, Y).predict(later))


def test_the_records_are_left_as_they_were(encoder):
    records = [ROW.copy(), {key.upper(): ROW[key] for key in list(ROW)[1:]}]
    before = json.dumps(records)
    encoder.transform(records)
    assert json.dumps(records) == before


@pytest.mark.parametrize("model", REGRESSORS[:2], ids=name)
@pytest.mark.filterwarnings("ignore:In this batch")
def test_threads_get_the_same_answers_from_a_loaded_model(model, tmp_path):
    records = [r | {"town": "Paris"} if i % 5 else r for i, r in enumerate(RECORDS)]
    model = clone(model).fit(RECORDS, Y)
    fc.save(model, tmp_path / "model.fcm")
    with ThreadPoolExecutor(8) as pool:
        found = list(pool.map(fc.load(tmp_path / "model.fcm").predict, records * 2))
    assert_array_equal(np.concatenate(found), np.tile(model.predict(records), 2))


@pytest.mark.parametrize(
    "model",
    [
        fc.TreeRegressor(),
        fc.BoostedTreesRegressor(max_iter=5),
        fc.TableEncoder(),
        fc.CommitteeRegressor(1, cv=2, max_iter=30, families=["networks"]),
    ],
)
def test_many_keys_that_one_record_has_are_no_columns(rng, model):
    plain = [{"a": a, "b": b} for a, b in rng.normal(size=(200, 2)).tolist()]
    y = [row["a"] + row["b"] for row in plain]
    model, twin = clone(model), clone(model)
    if hasattr(model, "random_state"):
        model.random_state = twin.random_state = 0
    model.fit([{f"key{i}": 1} | row for i, row in enumerate(plain)], y)
    assert model.feature_names_in_.tolist() == ["a", "b"]
    method = "predict" if hasattr(model, "predict") else "transform"
    expected = getattr(twin.fit(plain, y), method)(plain)
    assert_array_equal(getattr(model, method)(plain), expected)
