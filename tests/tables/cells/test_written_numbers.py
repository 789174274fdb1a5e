"""Bounds, notes, brackets and short years, and that no cell is read by its neighbours."""

import datetime as dt
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fastcommittee as fc
from fastcommittee._base.data.training_data import TrainingData
from fastcommittee._readymade.selection.splits import read_times
from fastcommittee._storage.drafts import Draft
from fastcommittee._storage.migrations import upgrade
from fastcommittee._tables.columns.quantity import Quantity
from fastcommittee._tables.parsing.formats import ColumnFormat
from fastcommittee._tables.schema import Columns
from fastcommittee._tables.sources.table import Table

TWENTY = [str(i) for i in range(1, 21)]
NOTES = ["refused", "scale broken", "not weighed", "see chart", "absent", "to follow"]


def records(cells):
    return [{"c": cell} for cell in cells]


def learn(cells):
    return Columns.learn(records(cells))


def learn_with_notes(cells):
    with pytest.warns(UserWarning, match="'c' holds mostly"):
        return learn(cells)


def read(learnt, cells):
    return learnt.schema.read(records(cells)).values[0][:]


def seconds(days):
    return (pd.to_datetime(days) - pd.Timestamp(0)).total_seconds().to_numpy()


@pytest.mark.parametrize("n_copies", [1, 30])
@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["<1", *TWENTY, ">20"], [0.5, *range(1, 21), 20.5]),
        (["<1", "1", "2", "3", "> 3"], [0.5, 1, 2, 3, 3.5]),
        (["<=1", "≥ 25", "20+", "=<2", *TWENTY], [1, 25, 20, 2, *range(1, 21)]),
        (["< 0.05", "0.07", "1.25", "<1e-5"], [0.045, 0.07, 1.25, 5e-6]),
        (["<0,05", "0,07", "1,250"], [0.045, 0.07, 1.25]),
        (["<1.000", "2.345", "0.532"], [0.5, 2.345, 0.532]),
        (["<$5", "$7", "$1,200", "$5,000+"], [4.5, 7, 1200, 5000]),
        (["<5%", "7%", "50%+"], [4.5, 7, 50]),
        ([">1,000", "5", "70"], [1000.5, 5, 70]),
        (["<1 kg", "2 kg", "500 g", "over 9 kg"], [0.5, 2, 0.5, 9.5]),
        (["<1 mg/L", *TWENTY], [0.5, *range(1, 21)]),
        ([*TWENTY, "21-30", ">30"], [*range(1, 21), 25.5, 30.5]),
    ],
)
def test_bounds_are_numbers(cells, expected, n_copies):
    learnt = learn(cells * n_copies)
    assert learnt.schema.kinds == ["number"]
    assert_allclose(learnt.values[0][: len(cells)], expected)
    assert_allclose([read(learnt, [cell])[0] for cell in cells], expected)


@pytest.mark.parametrize("training", [TWENTY, list(range(20))])
def test_a_bound_may_come_first_at_prediction(training):
    assert read(learn(training), ["<1", ">20", "20+"]).tolist() == [0.5, 20.5, 20]


def test_a_target_may_have_bounds():
    X, y = np.arange(4.0)[:, np.newaxis], ["<1", "1", "2", ">2"]
    assert_allclose(fc.TreeRegressor().fit(X, y).predict(X), [0.5, 1, 2, 2.5])


def test_a_target_as_text_is_not_scored_out_of_order():
    X, y = pd.DataFrame({"x": range(4)}), pd.Series(["$1", "$2", "$4", "$8"])
    model = fc.BoostedTreesRegressor(max_iter=1).fit(X, y)
    with pytest.raises(ValueError, match="order"):
        model.score(X[::-1], y)


@pytest.mark.parametrize("share", [0.4, 0.6])
@pytest.mark.parametrize("form", ["{:.0f}", "{:.1f}", "{:.0f} kg"])
def test_numbers_among_many_notes(rng, form, share):
    weights, is_note = rng.integers(50, 110, 500), rng.random(500) < share
    cells = np.where(is_note, rng.choice(NOTES, 500), list(map(form.format, weights)))
    learnt, expected = learn_with_notes(cells), np.where(is_note, np.nan, weights)
    assert_array_equal(learnt.values[0], expected)
    assert_array_equal(read(learnt, cells), expected)


@pytest.mark.parametrize(
    "cells",
    [
        [
            *map(str, (106, 124, 147, 208, 308, 323, 405, 500, 607, 626)),
            "911",
            "912",
            "Golf",
            "Polo",
            "Fiesta",
            "Clio",
        ],
        [*map(str, range(17000, 17030)), *(f"PC {17500 + i}" for i in range(9))],
        [
            *(f"{250 + i}.{i % 9}" for i in range(200)),
            *(f"V{i}" for i in range(10, 25)),
        ],
        [*(f"{i:03}" for i in range(20)), *NOTES],
        [*TWENTY, *"JKLMNPQR"],
        [f"{41 + i / 100:.2f}, {2 + i / 50:.2f}" for i in range(30)],
    ],
    ids=["cars", "tickets", "diagnoses", "padded", "lines", "pairs"],
)
def test_codes_and_pairs_are_not_one_number(cells):
    assert learn(cells * 5).schema.kinds != ["number"]


@pytest.mark.parametrize("later", ["40 kg", "4O", "lost"])
def test_only_the_words_of_training_are_missing_values(later, tmp_path):
    with pytest.warns(UserWarning, match="'pending'"):
        encoder = fc.TableEncoder().fit(records([*TWENTY, "pending"]))
    fc.save(encoder, tmp_path / "model.fcm")
    encoder = fc.load(tmp_path / "model.fcm")
    assert_array_equal(*encoder.transform(records(["Pending", None])))
    with pytest.raises(ValueError, match=f"'c' held numbers.*'{later}' in row 1"):
        encoder.transform(records(["pending", later]))


def test_a_new_note_among_varied_ones_is_named():
    learnt = learn_with_notes([*TWENTY, *NOTES])
    with pytest.warns(UserWarning, match="'lost' in row 0"):
        assert_array_equal(read(learnt, ["lost", "3"]), [np.nan, 3])


def test_a_model_of_the_second_format_reads_as_it_did():
    state = {"decimal_mark": None, "unit": "", "is_basic": False, "only_format": None}
    upgrade(spelling := Draft("Spelling", state, 2))
    state = {"place": 0, "scales": {"": None}, "kind": "number", "had_strays": True}
    state["spelling"] = ColumnFormat(**spelling.fields)
    upgrade(draft := Draft("Quantity", state, 2))
    column = Table(records(["40 kg", "<1", "(2019)", "1,5", "1.200"])).column(0)
    expected = [np.nan, np.nan, -2019, 1.5, 1200]
    assert_array_equal(Quantity(**draft.fields).read(column), expected)


def test_years_in_brackets_are_years():
    years = list(range(1990, 2020))
    bracketed = [f"({year})" for year in years]
    for cells in (
        bracketed,
        [*bracketed[:9], *years[9:]],
        [f"[{y}]" for y in years],
        list(map(str, years)),
    ):
        learnt = learn(cells)
        assert_array_equal(learnt.values[0], years)
        assert read(learnt, ["(2021)", "2022"]).tolist() == [2021, 2022]


def test_time_runs_forwards_through_years_in_brackets():
    data = TrainingData(Table(records(["(2018)", "(2019)", "(2020)"])), np.zeros(3))
    assert read_times(data, 0).tolist() == [2018, 2019, 2020]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["(2019)", "350", "(12)"], [-2019, 350, -12]),
        (["($2019)", "($1999)"], [-2019, -1999]),
        (["(2019.50)", "(1999.00)"], [-2019.5, -1999]),
    ],
)
def test_an_accountants_brackets_stay_negative(cells, expected):
    learnt = learn(cells)
    assert_array_equal(learnt.values[0], expected)
    assert read(learnt, ["(2019)"]) == -2019


@pytest.mark.parametrize("cells", [["(12)", "(340)"], ["(2019)", "2000"]])
def test_doubtful_brackets_are_named(cells):
    with pytest.warns(UserWarning, match="'c' holds numbers in brackets"):
        assert learn(cells).values[0][0] < 0


@pytest.mark.parametrize("form", ["%d/%m/%y", "%d-%b-%y"])
@pytest.mark.parametrize(
    ("years", "later"),
    [
        (range(1940, 2000), [1935, 2005]),
        (range(1925, 2006), [1920, 2010]),
        (range(1946, 1965), [1940, 1975]),
        (range(1970, 2000), [1965, 2010]),
        (range(1995, 2066), [1990, 2070]),
        (range(2010, 2046), [1999, 2055]),
        ([1970, *range(2018, 2025)], [1999, 2030]),
    ],
)
def test_short_years_get_the_century_that_leaves_no_gap(years, later, form):
    days, later = ([dt.date(year, 3, 25) for year in own] for own in (years, later))
    learnt = learn([day.strftime(form) for day in days])
    assert_array_equal(learnt.values[0], seconds(days))
    assert_array_equal(read(learnt, [f"{day:{form}}" for day in later]), seconds(later))


def test_full_years_show_the_century_of_later_short_ones():
    learnt = learn([dt.date(year, 1, 1) for year in range(1940, 2000)])
    assert read(learnt, ["25/03/47"]) == seconds(["1947-03-25"])


def test_full_years_show_the_century_of_short_ones_beside_them():
    learnt = learn([*(f"25/03/{year}" for year in range(30, 39)), "1935-01-01"])
    assert learnt.values[0][0] == seconds(["1930-03-25"])


def test_pst_is_read_only_beside_american_zones():
    winter = ["2024-01-05 10:00 PST", "2024-01-06 10:00 PST"]
    learnt = learn([*winter, "2024-07-05 10:00 PDT"])
    assert read(learnt, winter[:1]) == seconds(["2024-01-05 18:00"])
    with pytest.raises(ValueError, match=r"'c' .*Manila"):
        learn(winter)
    with pytest.raises(ValueError, match=r"'c' .*Manila"):
        read(learn(["2024-01-05 10:00Z", "2024-01-06 10:00Z"]), winter)


DAYS = pd.date_range("2020-01-01", periods=14, freq="41D")
NUMBER_COLUMNS = [
    [0.5, 1.234, 7.0],
    [5, 1200, None, "?"],
    ["1.5", "1,200"],
    ["1,5", "1.200", 1.234],
    ["1.200", "3"],
    ["$5", "$1,200"],
    ["5%", "7%"],
    ["(2019)", "(2020)"],
    [*TWENTY, "pending"],
    ["5 kg", "7 kg", "9 kg"],
    ["5,5 kg", "700 g", "9 kg"],
    ["5+", "10+", "500+"],
    ["2h 5m", "45m", "3h"],
    ["1:30", "2:45"],
]
NUMBER_CELLS = [
    *("1.200", "1,200", "1,5", "2.5", "1.200,5", "1,200.5", "7", "0", "$5", "€5", "5%"),
    *(
        "$1,200",
        "(2019)",
        "<1",
        ">1,000",
        "1.000+",
        "10,000+",
        "1.200 kg",
        "1,5 kg",
        "2h",
    ),
    *("pending", "4O", "n/a", "1:30", "inf", 1.234, 1e-5, 0, 7, None, dt.timedelta(1)),
    *(1.2, "1.2", "1.234", "1.234 kg", 2.5),
]
DATE_COLUMNS = [
    list(DAYS),
    list(DAYS.tz_localize("UTC")),
    [*DAYS.strftime("%d/%m/%Y"), "soon", "0"],
    [*DAYS.strftime("%d %b %Y"), "01/02/2020"],
    ["01/01/47", "01/01/55", "01/01/60"],
    *(list(DAYS.strftime(form)) for form in ("%m/%d/%y", "%d.%m.%Y", "%H:%M %d %b")),
]
DATE_CELLS = [
    *(
        "02/11/2020",
        "25/11/2020",
        "11/25/2020",
        "02-11-2020",
        "25-11-2020",
        "02.11.2020",
    ),
    *(
        "11.25.2020",
        "25/03/24",
        "25/03/47",
        "99/03/25",
        "01/02/2020",
        "2020-11-02",
        "Mar-24",
    ),
    *(
        "Mar-99",
        "10:00 2 Mar",
        "2020-11-02T10:00Z",
        "2020-11-02 10:00 PST",
        "soon",
        "later",
    ),
    *("44137", 44137, 0, None, dt.date(2020, 11, 2)),
]


def outcome(learnt, table):
    try:
        return learnt.schema.read(table).values[0][:]
    except ValueError:
        return None


@pytest.mark.parametrize(
    ("training", "cells"),
    [(column, NUMBER_CELLS) for column in NUMBER_COLUMNS]
    + [(column, DATE_CELLS) for column in DATE_COLUMNS],
)
def test_no_cell_depends_on_its_batch(rng, training, cells):
    with warnings.catch_warnings(action="ignore"):
        learnt = learn(training)
        assert learnt.schema.kinds != ["category"]
        assert_array_equal(read(learnt, training), learnt.values[0])
        alone = [outcome(learnt, {"c": cell}) for cell in cells]
        taken = [i for i, value in enumerate(alone) if value is not None]
        batches = [rng.choice(len(cells), 2) for _ in range(40)]
        batches += [rng.choice(taken, 4) for _ in range(10)] + [taken * 40]
        batches += [[*taken, i] for i in range(len(cells))]
        for number, batch in enumerate(batches):
            table = records([cells[i] for i in batch])
            if number % 4 == 0:
                table = pd.DataFrame(table, dtype=object)
            if set(batch) <= set(taken):
                expected = [alone[i][0] for i in batch]
                assert_array_equal(outcome(learnt, table), expected, str(table))
            else:
                assert outcome(learnt, table) is None, table


def test_later_text_with_two_readings_is_fixed_or_refused():
    with pytest.warns(UserWarning, match="'1.200' is still read as 1.2"):
        assert read(learn([0.5, 1.234]), ["1,5", "1.200"]).tolist() == [1.5, 1.2]
    with pytest.raises(ValueError, match=r"'1\.200', which may be"):
        read(learn([5, 1200, "?"]), ["1.200"])
    with pytest.raises(ValueError, match="'c' had a decimal comma in training"):
        read(learn(["1,5", "7"]), ["2.5"])
    with pytest.raises(ValueError, match="'02/11/2020', which may be"):
        read(learn(list(DAYS)), ["25/11/2020", "02/11/2020"])
    day_first = learn(list(DAYS.strftime("%d/%m/%Y")))
    assert read(day_first, ["02-11-2020"]) == seconds(["2020-11-02"])


@pytest.mark.parametrize(
    "note", ["see note {}", "note {}", "retest on {}/03", "Note_{}", "abbreviated"]
)
def test_notes_among_whole_numbers_may_have_digits_or_be_short(rng, note):
    weights, is_note = rng.integers(50, 110, 400), rng.random(400) < 0.4
    notes = list(map(note.format, rng.integers(1, 30, 400)))
    if note == "abbreviated":
        notes = rng.choice(["ND", "NR", "n.d.", "x", "n/k", "??", "TBD"], 400)
    learnt = learn_with_notes(np.where(is_note, notes, weights.astype(str)))
    assert_array_equal(learnt.values[0], np.where(is_note, np.nan, weights))


def test_a_number_and_text_that_is_spelt_alike_keep_their_own_values():
    cells = [1.234, "1.234", "2,5", 1.234]
    assert read(learn(["1,5", "7"]), cells).tolist() == [1.234, 1234, 2.5, 1.234]
    in_kilos = learn(["1,5 kg", "7 kg", "9 kg"])
    assert read(in_kilos, [1.234, "1.234 kg"]).tolist() == [1.234, 1234]
    with pytest.raises(ValueError, match=r"'1\.234', which may be"):
        learn(cells)


@pytest.mark.parametrize("decimals", [0, 1, 2, 3, 9])
@pytest.mark.parametrize("largest", [9, 5000])
def test_the_floats_of_training_are_read_back_from_text(rng, largest, decimals):
    numbers = rng.uniform(-largest, largest, 200).round(decimals).tolist()
    assert_array_equal(read(learn(numbers), map(str, numbers)), numbers)


def test_points_that_may_mark_thousands_are_named():
    counts = range(250, 5000, 125)
    with pytest.warns(UserWarning, match="'c' holds '1.000', whose point is read as"):
        learn([f"{count:,}".replace(",", ".") for count in counts])
    for form in "{:.3f}", "{:g}":
        learn([form.format(count / 8) for count in counts])


def test_an_old_tree_of_bare_numbers_reads_text_as_it_did():
    model = fc.load(Path(__file__).parents[2] / "fixtures/v2/AdaBoostClassifier.fcm")
    schema = model.estimators_[0]._model_.features.schema
    assert schema.is_plain

    def read_first(cells):
        return schema.read([[cell] * schema.n_columns for cell in cells]).values[0]

    assert read_first(["1,200", "2.5"]).tolist() == [1200, 2.5]
    with pytest.raises(ValueError, match="held numbers in training"):
        read_first(["<1"])
