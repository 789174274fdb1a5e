"""Tables as people keep them: the clean table's result, or a message naming the column."""

import datetime as dt
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from fastcommittee import CommitteeClassifier, CommitteeRegressor, TableEncoder

NUMBERS = [1.5, 1200.0, None, -3.0, 25000.25, 7.0]
COLOURS = ["red", "blue", None, "red", "green", "blue", "green", None]
DAYS = [
    dt.datetime(2024, 1, 2),
    dt.datetime(2024, 3, 25),
    None,
    dt.datetime(2021, 7, 4),
]
SPANS = [dt.timedelta(hours=2), None, dt.timedelta(days=3, seconds=5), dt.timedelta(0)]
FLAGS = [True, False, None, True]


def frame(values, dtype=None):
    if isinstance(values, list):
        return pd.DataFrame({"c": pd.Series(values, dtype=dtype)})
    return values


def assert_reads_as(table, clean):
    """It gives the same in training, and to an encoder trained on the clean one."""
    table, clean = frame(table), frame(clean)
    encoder = TableEncoder().fit(clean)
    expected = encoder.transform(clean)
    assert expected.any()
    np.testing.assert_array_equal(TableEncoder().fit_transform(table), expected)
    np.testing.assert_array_equal(encoder.transform(table), expected)


def predicted(training, later, **parameters):
    return TableEncoder(**parameters).fit(frame(training)).transform(frame(later))


@pytest.mark.parametrize("gap", [np.nan, None, pd.NA, pd.NaT])
@pytest.mark.parametrize("values", [NUMBERS, COLOURS, DAYS, SPANS, FLAGS])
def test_every_kind_of_gap_among_objects(values, gap):
    assert_reads_as(frame([gap if v is None else v for v in values], object), values)


@pytest.mark.parametrize(
    ("values", "dtype"),
    [
        *(
            (NUMBERS, t)
            for t in ("Float64", "float32", "double[pyarrow]", "Sparse[float]")
        ),
        *(([1, 5, None, 9], t) for t in ("Int64", "UInt8", "int32[pyarrow]")),
        *((COLOURS, t) for t in ("string", "string[pyarrow]", "category", object)),
        *((FLAGS, t) for t in ("boolean", "bool[pyarrow]")),
        *(
            (DAYS, t)
            for t in ("M8[s]", "M8[ns]", "timestamp[ms][pyarrow]", "date32[pyarrow]")
        ),
        *((SPANS, t) for t in ("m8[s]", "duration[us][pyarrow]")),
    ],
)
def test_nullable_arrow_and_categorical_types(values, dtype):
    assert_reads_as(frame(values, dtype), values)


@pytest.mark.parametrize("library", [pl.DataFrame, pa.table])
@pytest.mark.parametrize("values", [NUMBERS, COLOURS, DAYS, SPANS, FLAGS])
def test_polars_and_arrow_tables(values, library):
    assert_reads_as(library({"c": values}), values)


def test_more_polars_types():
    def cast(values, dtype):
        return pl.DataFrame({"c": values}).cast(dtype)

    assert_reads_as(cast(COLOURS, pl.Categorical), COLOURS)
    assert_reads_as(cast(COLOURS, pl.Enum(["green", "red", "blue", "pink"])), COLOURS)
    assert_reads_as(cast(NUMBERS, pl.Decimal(10, 2)), NUMBERS)
    assert_reads_as(cast(DAYS, pl.Date), DAYS)
    assert_reads_as(pl.DataFrame({"c": [1.0, np.nan, None, 4.0]}), [1, None, None, 4])


@pytest.mark.parametrize("first", [5, 2**53, -(2**60), 2**100])
@pytest.mark.parametrize(
    "hold",
    [
        lambda codes: frame([code and Decimal(code) for code in codes]),
        lambda codes: pl.DataFrame({"c": codes}, {"c": pl.Int128}),
        lambda codes: pl.DataFrame({"c": codes}, {"c": pl.Int128}).cast(
            pl.Decimal(38, 2)
        ),
        lambda codes: pa.table({"c": pa.array(codes, pa.decimal128(38))}),
    ],
)
def test_decimals_and_wide_integers_keep_their_codes_apart(hold, first):
    codes = [first, first + 1, first, first + 1, None]
    assert_reads_as(hold(codes), frame(codes, object))
    assert_reads_as(hold(codes[:4]), frame(codes[:4], object))
    assert len(np.unique(TableEncoder().fit_transform(hold(codes)), axis=0)) == 3


@pytest.mark.parametrize("frequency", ["h", "D", "W", "W-WED", "M", "Q"])
def test_a_period_is_its_start(frequency):
    periods = pd.Series([*pd.period_range("2020", periods=9, freq=frequency), None])
    assert_reads_as(periods.to_frame("c"), periods.dt.start_time.to_frame("c"))


@pytest.mark.parametrize(("unit", "seconds"), [("M", 2_629_746), ("Y", 31_556_952)])
def test_durations_in_months_and_years_have_their_mean_length(unit, seconds):
    counts = np.array([[1], [5], [30]])
    spans = counts.astype(f"m8[{unit}]")
    for table in spans, [{0: span} for span in spans[:, 0]]:
        encoder = TableEncoder().fit(table)
        np.testing.assert_array_equal(
            encoder.transform(table),
            encoder.transform((counts * seconds).astype("m8[s]")),
        )


def test_arrays_and_lists_of_mixed_cells():
    rows = [[n and Decimal(n), c] for n, c in zip(NUMBERS, COLOURS, strict=False)]
    expected = TableEncoder().fit_transform(
        pd.DataFrame({"n": NUMBERS, "c": COLOURS[:6]})
    )
    for X in rows, np.array(rows, object):
        np.testing.assert_array_equal(TableEncoder().fit_transform(X), expected)


@pytest.mark.parametrize("useless", [None, np.nan, 7, "same", "", DAYS[0]])
def test_an_empty_or_constant_column_changes_nothing(useless):
    table = frame(NUMBERS).assign(useless=useless)
    encoder = TableEncoder().fit(table)
    assert encoder.kinds_ == ["number", "unused"]
    np.testing.assert_array_equal(
        encoder.transform(table.assign(useless=3)), predicted(NUMBERS, NUMBERS)
    )


@pytest.mark.parametrize("dtype", [np.int64, np.float64])
def test_large_values_that_differ_by_one(dtype):
    steps = np.arange(50)[:, np.newaxis]
    np.testing.assert_array_equal(
        TableEncoder().fit_transform((1_700_000_000 + steps).astype(dtype)),
        TableEncoder().fit_transform(steps),
    )


def test_codes_too_long_for_a_float_stay_apart():
    codes = [2**60, 2**60 + 1, 2**60 + 2] * 2
    assert len(np.unique(predicted(codes, codes), axis=0)) == 3


@pytest.mark.parametrize(
    "bad", [[1, np.inf], [1, -np.inf], ["1", "inf"], ["1", "1e999"]]
)
def test_infinity_is_refused(bad):
    with pytest.raises(ValueError, match=r"'c'.*infinity"):
        TableEncoder().fit(frame(bad))
    with pytest.raises(ValueError, match=r"'c'.*infinity"):
        predicted(NUMBERS, bad)


@pytest.mark.parametrize(
    "text",
    [
        ["1.5", "1200", "?", "-3", "25000.25", "7"],
        ["1.5", "1.2e3", "n/a", "\N{MINUS SIGN}3", " 25000.25 ", "+7"],
        ["1,5", "1 200", "", "-3", "25\N{NO-BREAK SPACE}000,25", "7"],
        ["$1.50", "$1,200", "-", "-$3.00", "$25,000.25", "$7"],
        ["1,50 €", "1 200 €", None, "3-", "25'000,25 €", "7 €"],
        [1.5, "1 200", "?", -3, "25000.25", 7],
    ],
)
def test_numbers_that_arrived_as_text(text):
    assert_reads_as(text, NUMBERS)


@pytest.mark.parametrize(
    ("text", "clean"),
    [
        (["1,5", "1.200", "#N/A", "-3", "25.000,25", "7,0"], NUMBERS),
        (["1.5", "1,200", "NULL", "(3)", "25,000.25", "7"], NUMBERS),
        ([day and day.strftime("%d/%m/%Y") for day in DAYS], DAYS),
        ([day and day.strftime("%m/%d/%y %I:%M %p") for day in DAYS], DAYS),
    ],
)
def test_text_with_two_readings_is_settled_only_in_training(text, clean):
    np.testing.assert_array_equal(predicted(text, text), predicted(clean, clean))
    np.testing.assert_array_equal(predicted(text, clean), predicted(clean, clean))
    with pytest.raises(ValueError, match=r"Column 'c' .*which may be"):
        predicted(clean, text)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (["1,200", "950"], "'1,200', which may be 1200 or 1.2"),
        (["1,5", "2.5", "1.200"], "'1.200', which may be"),
        (["$5", "€5"], "mixes"),
        (["5%", "0.05"], "mixes"),
        (["01/02/2024", "03/04/2024"], "may be %d/%m/%Y or %m/%d/%Y"),
        (["25/02/2024", "26/02/2024", "02/25/2024", "03/04/2024"], "may be"),
        (["2024-01-02T10:00Z", "2024-01-02T10:00"], "time zone"),
    ],
)
def test_ambiguous_text_is_refused(text, message):
    with pytest.raises(ValueError, match=f"Column 'c' .*{message}"):
        TableEncoder().fit(frame(text))


def test_the_spelling_of_training_decides_later_doubts():
    commas, days = ["1,5", "2000", "7"], ["25/02/2024", "01/01/2024", "03/06/2024"]
    np.testing.assert_array_equal(
        predicted(commas, ["1.200"]), predicted(commas, [1200])
    )
    np.testing.assert_array_equal(
        predicted(days, ["01/02/2024"]), predicted(days, ["2024-02-01"])
    )


def test_stray_words_among_numbers_are_named():
    numbers = [str(i) for i in range(30)]
    with pytest.warns(UserWarning, match="'c' holds mostly numbers.*'12 kg' in row 30"):
        out = predicted([*numbers, "12 kg"], ["3", "12 kg"])
    np.testing.assert_array_equal(out, predicted([*numbers, None], [3, None]))


@pytest.mark.parametrize(
    ("training", "later", "message"),
    [
        (NUMBERS, ["1", "many"], "held numbers.*'many' in row 1"),
        (NUMBERS, DAYS, "held numbers.*now holds times"),
        (NUMBERS, ["5%"], "mixes"),
        (DAYS, [20240102], "held times.*now holds numbers"),
        (DAYS, ["soon"], "held times.*'soon'"),
        (DAYS, [pd.Timestamp("2024-01-02", tz="UTC")], "time zone"),
        (SPANS, [3600], "held durations"),
    ],
)
def test_a_column_that_has_changed_its_kind_is_refused(training, later, message):
    with pytest.raises(ValueError, match=f"Column 'c' .*{message}"):
        predicted(training, later)


@pytest.mark.parametrize(
    "form",
    [
        "%Y-%m-%d",
        "%Y-%m-%dT%H:%M:%S",
        "%d.%m.%Y",
        "%b %d, %Y",
    ],
)
def test_dates_that_arrived_as_text(form):
    assert_reads_as([day and day.strftime(form) for day in DAYS], DAYS)


def test_durations_as_text_and_times_in_any_zone():
    assert_reads_as(["2:00", "", "3 days 00:00:05", "0:00:00"], SPANS)
    utc = pd.Series(DAYS).dt.tz_localize("UTC")
    tokyo = utc.dt.tz_convert("Asia/Tokyo")
    assert_reads_as(tokyo.to_frame("c"), utc.to_frame("c"))
    assert_reads_as(tokyo.astype("string").to_frame("c"), utc.to_frame("c"))


def test_outer_spaces_never_matter():
    assert_reads_as(
        [" red", "blue ", " ", "red", "green", "blue", "green\t", None], COLOURS
    )


def test_case_is_ignored_only_where_the_match_is_unique():
    vowels = ["i", "I", "ae", "ae", "i", "I", "Ou", "oU", "Ou", "oU"]
    out = predicted(vowels, ["i", "I", "AE", "ae", "OU", "never seen", "Ou"])
    assert (out[0] != out[1]).any()
    np.testing.assert_array_equal(out[2], out[3])
    np.testing.assert_array_equal(out[4], out[5])
    assert (out[4] != out[6]).any()


def test_words_in_two_cases_are_one_level():
    assert_reads_as(["Male", "male", "female"] * 2, ["Male", "Male", "female"] * 2)


def test_an_unseen_category_is_a_rare_one_or_else_the_mean():
    assert not predicted(COLOURS, ["pink"]).any()
    out = predicted([*COLOURS, "mauve"], ["pink", "mauve"])
    np.testing.assert_array_equal(out[0], out[1])


def test_a_column_in_another_coding_is_named():
    with pytest.warns(
        UserWarning, match="'c' holds only categories that training did not"
    ):
        predicted(["yes", "no"] * 2, [1, 0])


def test_a_gap_in_a_column_that_had_none():
    out = predicted([1, 2, 4, 8, 16], [None, 4])
    np.testing.assert_array_equal(out[0], out[1])
    assert not predicted(["a", "b"] * 2, [None]).any()
    np.testing.assert_array_equal(predicted(DAYS, [None]), predicted(DAYS, DAYS)[[2]])


def test_a_gap_matches_the_word_that_another_reader_kept():
    np.testing.assert_array_equal(
        predicted(COLOURS, ["NA"]), predicted(COLOURS, [None])
    )
    words = [colour or "NA" for colour in COLOURS]
    np.testing.assert_array_equal(predicted(words, [None]), predicted(words, ["NA"]))


@pytest.mark.parametrize("chosen", ["auto", ["c"]])
@pytest.mark.parametrize(
    "later", [[3.0, 10.0, np.nan], ["3", "10", "?"], ["3.0", " 10", None]]
)
def test_integers_that_come_back_as_floats_or_text(later, chosen):
    codes = [3, 10, 42] * 2
    out = predicted(codes, later, categorical_features=chosen)
    np.testing.assert_array_equal(
        out[:2], predicted(codes, [3, 10], categorical_features=chosen)
    )


def test_codes_with_leading_zeros_are_categories_and_survive_losing_them():
    zips = ["02134", "10001", "00501"] * 2
    assert TableEncoder().fit(frame(zips)).kinds_ == ["category"]
    np.testing.assert_array_equal(predicted(zips, [2134]), predicted(zips, ["02134"]))


def test_identifiers_and_free_text_change_no_prediction(rng):
    clean = pd.DataFrame({"x": rng.normal(size=200)})
    messy = clean.assign(
        id=[f"C-{i}" for i in range(200)], note=[f"rang {i} times" for i in range(200)]
    )
    model, y = CommitteeClassifier(5, max_iter=3, random_state=0), clean["x"] > 0
    expected = model.fit(clean, y).predict_proba(clean)
    np.testing.assert_array_equal(model.fit(messy, y).predict_proba(messy), expected)


@pytest.mark.parametrize(
    "names", [["a", "b"], ["^a.*$", 'größe, "cm"\n'], [1, 0], [" ", "*"]]
)
def test_columns_are_found_by_name(names):
    table = pd.DataFrame(dict(zip(names, [NUMBERS, COLOURS[:6]], strict=True)))
    encoder = TableEncoder().fit(table)
    expected = encoder.transform(table)
    np.testing.assert_array_equal(
        encoder.transform(table.iloc[:, ::-1].assign(z=1)), expected
    )
    if isinstance(names[0], str):
        np.testing.assert_array_equal(
            encoder.transform(pl.from_pandas(table)), expected
        )
    with pytest.raises(ValueError, match="lacks columns"):
        encoder.transform(table.iloc[:, :1])
    with pytest.raises(ValueError, match="more than one column named"):
        encoder.transform(table.iloc[:, [0, 1, 1]])


@pytest.mark.parametrize(
    ("model", "y"),
    [
        (CommitteeRegressor(), [1.0, 2.0, np.nan, 4.0]),
        (CommitteeRegressor(), pd.Series([1, 2, None, 4], dtype="Int64")),
        (CommitteeClassifier(), ["a", "b", np.nan, "a"]),
        (CommitteeClassifier(), ["a", "b", " ", "a"]),
        (CommitteeClassifier(), pd.Series(["a", "b", None, "a"], dtype="string")),
        (CommitteeClassifier(), pd.Series(FLAGS, dtype="boolean")),
        (CommitteeClassifier(), pl.Series(["a", "b", None, "a"])),
    ],
)
def test_a_target_with_gaps_is_refused(model, y):
    with pytest.raises(
        ValueError, match="missing value in 1 of its rows, first in row 2"
    ):
        model.fit(frame([1, 2, 3, 4]), y)


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (pl.LazyFrame({"c": [1]}), "collect"),
        (pl.DataFrame({"c": [[[1]], [[2]]]}), "Column 'c'"),
        (pd.DataFrame({"c": [{}, {}]}), "Column 'c'"),
        (pd.DataFrame({"c": [1j, 2j]}), "Column 'c'"),
        (pd.DataFrame({"c": []}), "empty"),
        ([[1, 2], [3]], "one length"),
        (np.ma.masked_equal([[1, 2]], 2), "masked"),
    ],
)
def test_what_is_no_table_is_refused(X, message):
    with pytest.raises((TypeError, ValueError), match=message):
        TableEncoder().fit(X)


@pytest.mark.parametrize("read", [pd.read_csv, pl.read_csv])
@pytest.mark.parametrize(
    ("name", "target", "model", "least"),
    [
        ("titanic", "survived", CommitteeClassifier, 0.78),
        ("penguins_raw", "Species", CommitteeClassifier, 0.97),
        ("AmesHousing", "SalePrice", CommitteeRegressor, 0.87),
    ],
)
def test_files_fit_as_they_are_read(data_folder, read, name, target, model, least):
    table = read(data_folder / "raw" / f"{name}.csv")
    X = table[[column for column in table.columns if column != target]]
    fitted = model(5, max_iter=8, random_state=0).fit(X, table[target])
    assert fitted.oof_score_ > least
    assert fitted.score(X, table[target]) > least


def test_names_in_another_case_are_matched_only_beyond_doubt():
    table = pd.DataFrame({"age": NUMBERS, "t": NUMBERS[::-1], "T": COLOURS[:6]})
    encoder = TableEncoder().fit(table)
    renamed = table.rename(columns={"age": " Age"}).iloc[:, ::-1]
    np.testing.assert_array_equal(encoder.transform(renamed), encoder.transform(table))
    for doubtful in renamed.assign(AGE=1), table.drop(columns="T"):
        with pytest.raises(ValueError, match="lacks columns"):
            encoder.transform(doubtful)


def test_labels_typed_in_other_ways():
    clean = ["caf\u00e9", "bar", "inn"] * 2
    assert_reads_as(["cafe\u0301", *clean[1:]], clean)
    typed = ["\uff42\uff41\uff52", "Inn."]
    np.testing.assert_array_equal(
        predicted(clean, typed), predicted(clean, ["bar", "inn"])
    )
    assert_reads_as([*clean, "inn."], [*clean, "inn"])


@pytest.mark.parametrize(
    ("values", "kind"),
    [
        ([1_700_000_000 * 10**9 + i * 10**12 for i in range(30)], "number"),
        ([f"{i:03}" for i in range(30)], "number"),
        ([f"{i}.5" for i in range(30)] + ["05"], "number"),
        (list(pd.period_range("2020-01", periods=30, freq="M")), "time"),
        ([dt.time(hour, 5) for hour in range(20)], "duration"),
        (["1", "2", "3", "4+"] * 5, "category"),
        (["1.2.10", "1.3.0"] * 5, "category"),
    ],
)
def test_quantities_are_not_taken_for_identifiers_nor_labels_for_numbers(values, kind):
    assert TableEncoder().fit(frame(values)).kinds_ == [kind]


def test_measurements_are_never_dropped_in_silence():
    weights, numbers = [f"{i} kg" for i in range(30)], list(range(30))
    np.testing.assert_array_equal(
        predicted(weights, weights), predicted(numbers, numbers)
    )
    text = [f"{i}.5" for i in range(20)] + [f"<{i}" for i in range(9)]
    numbers = [i + 0.5 for i in range(20)] + [i - 0.5 for i in range(9)]
    np.testing.assert_array_equal(predicted(text, text), predicted(numbers, numbers))
