"""Dates, clocks, units and targets as text: the right value, or a message."""

import _strptime
import calendar
from dataclasses import asdict

import numpy as np
import pandas as pd
import pytest

import fastcommittee as fc
from fastcommittee._storage.drafts import Draft
from fastcommittee._storage.format_1 import Format1ColumnFormat
from fastcommittee._storage.migrations import upgrade
from fastcommittee._tables.encoder import encoding_of
from fastcommittee._tables.parsing.parsers import read_quantities
from fastcommittee._tables.sources.table import Table

TIMES = pd.Series(pd.date_range("2023-01-01 08:15", periods=90, freq="9677min"))
SECONDS = (TIMES - pd.Timestamp(0)).dt.total_seconds().to_numpy()


def fitted(text):
    return fc.TableEncoder().fit(pd.DataFrame({"c": text, "row": range(len(text))}))


def read(encoder, text):
    table = Table(pd.DataFrame({"c": text, "row": 0}))
    return encoding_of(encoder).schema.read(table, "TableEncoder").values[0]


def assert_values(text, expected):
    """The values are right in the whole column, and in rows that come alone."""
    encoder = fitted(text)
    np.testing.assert_allclose(read(encoder, text), expected, rtol=1e-12)
    alone = [read(encoder, [label])[0] for label in text[:4]]
    np.testing.assert_allclose(alone, expected[:4], rtol=1e-12)


@pytest.mark.parametrize(
    "form",
    [
        *("%d.%m.%y", "%d-%m-%y", "%y-%m-%d", "%y/%m/%d", "%m-%d-%y", "%m.%d.%Y"),
        *("%b %d %Y", "%a, %d %b %Y", "%d%b%Y", "%A, %B %dth, %Y", "%Y. %m. %d."),
        *("%Y-%m-%d+02:00", "%Y-%m-%dZ"),
    ],
)
def test_days(form):
    assert_values(list(TIMES.dt.strftime(form)), SECONDS // 86400 * 86400)


@pytest.mark.parametrize(
    ("form", "hours_east"),
    [
        ("%m/%d/%Y, %H:%M", 0),
        ("%Y-%m-%d %H:%M UTC", 0),
        ("%Y-%m-%d %H:%M EST", -5),
        ("%Y-%m-%d %H.%M", 0),
        ("%d.%m.%Y %H.%M.%S", 0),
        ("%d %b %Y %H:%M GMT+2", 2),
        ("%a %b %d %H:%M:%S +0530 %Y", 5.5),
        ("%d%b%Y:%H:%M:%S", 0),
        ("%B %d, %Y at %I:%M %p", 0),
    ],
)
def test_days_with_clocks_and_zones(form, hours_east):
    assert_values(list(TIMES.dt.strftime(form)), SECONDS - 3600 * hours_east)


@pytest.mark.parametrize("form", ["%H.%M.%S", "%Hh%M", "%I.%M %p"])
def test_clocks(form):
    assert_values(list(TIMES.dt.strftime(form)), SECONDS % 86400)


def test_times_without_a_year_keep_their_distances_and_stay_apart():
    text = ["01:10 22 Mar", "02:10 22 Mar", "01:10 1 Apr"]
    encoder = fitted(text)
    assert np.diff(read(encoder, text)).tolist() == [3600, 10 * 86400 - 3600]
    with pytest.raises(ValueError, match=r"'c' mixes dates with a year"):
        read(encoder, ["2024-03-22"])


def test_a_later_row_cannot_change_the_order_of_day_and_month():
    with pytest.raises(ValueError, match=r"'c' .*03/25/2024"):
        read(fitted(["25/03/2024", "01/04/2024"]), ["03/25/2024"])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (["2h 50m", "19h", "5m", "PT1H1M"], [10200, 68400, 300, 3660]),
        (["19M", "8.5M", "201k", "950"], [19e6, 8.5e6, 201e3, 950]),
        (["10,000+", "500+", "1,000+"], [1e4, 500, 1e3]),
        (["< 1 year", "1 year", "2 years", "10+ years"], [0.5, 1, 2, 10]),
        (["12 kg", "500 g", "1,5 kg", "?"], [12, 0.5, 1.5, np.nan]),
        (["$50-70K", "$500-1K", "$80K to $90K"], [6e4, 750, 85e3]),
        (["-5 °C", "3 °C", "-9--7 °C"], [-5, 3, -8]),
        (["5'11\"", "6'0\"", "5'2\""], [71, 72, 62]),
        ([f"{i}-{i + 4}" for i in range(660, 760, 5)], range(662, 762, 5)),
        (["\uff11\uff12\uff0e\uff15", "\uff0d\uff13", "7"], [12.5, -3, 7]),
        (["$1,200", "$950"], [1200, 950]),
    ],
)
def test_amounts(text, expected):
    assert_values(text, list(expected))


def test_a_later_amount_is_converted_or_named():
    encoder = fitted(["12 kg", "7 kg", "9 kg"])
    assert read(encoder, ["500 g", "3"]).tolist() == [0.5, 3]
    with pytest.warns(UserWarning, match="'c' .*'4 cm' in row 0"):
        assert np.isnan(read(encoder, ["4 cm"])).all()


@pytest.mark.parametrize(
    "form",
    ["A-{0}", "555-{1}", "+1 555 {1}", "1.{0}.10", "{0}{2}", "{0}-{3}", "10.0.0.{0}"],
)
def test_codes_stay_labels(form):
    text = [form.format(i, 1000 + 37 * i, "ABCDEK"[i % 6], i % 7) for i in range(1, 25)]
    assert fitted(text * 2).kinds_[0] == "category"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (["25-03-24", "26-03-24"], "may be %d-%m-%y or %y-%m-%d"),
        (["01-02-24", "03-04-24"], "may be"),
        (["Mar-24", "Apr-24"], "may be %b-%d or %b-%y"),
        ([f"{i} mars 2024" for i in range(1, 20)], "dates or times"),
        ([f"2024-03-{i} 13:30 IST" for i in range(10, 30)], "dates or times"),
        ([f"{i}-{i + 20}" for i in range(10, 30)], "ranges"),
        ([f"{i}B" for i in range(1, 20)], "with a unit"),
        ([f"{i}y {i}m" for i in range(1, 12)], "with units"),
    ],
)
def test_doubtful_text_is_named_and_read_as_labels(text, message):
    with pytest.warns(UserWarning, match=f"Column 'c' .*{message}"):
        assert fitted(text * 2).kinds_[0] == "category"


def test_a_doubtful_century_is_named():
    with pytest.warns(UserWarning, match="'c' has years of two digits"):
        fitted([f"25/03/{year}" for year in range(20, 61)])


@pytest.mark.parametrize(
    ("kind", "form", "text"),
    [
        ("number", None, ["7", "\uff11\uff0e\uff15"]),
        ("duration", None, ["18:00", "18.00.00"]),
        ("time", "%d/%m/%Y", ["01/02/2024", "Mar 25 2024", "25.03.2024"]),
    ],
)
def test_text_that_was_stray_to_a_model_of_the_first_format_still_is(kind, form, text):
    old = {"decimal_mark": None, "unit": None, "date_format": form, "is_zoned": None}
    upgrade(draft := Draft("Spelling", old, 1))
    state = draft.fields
    assert state.keys() == asdict(Format1ColumnFormat()).keys()
    column = Table([[label] for label in text]).column(0)
    strays = read_quantities(column, kind, Format1ColumnFormat(**state)).unparsed
    assert strays.tolist() == list(range(1, len(text)))


@pytest.mark.parametrize(
    ("form", "text"),
    [
        ("%d-%b-%Y", ["25-Jan-2024", "25-OCT-2024", "25-10-2024"]),
        ("%d %B %Y", ["25 April 2024", "25 October 2024", "25 Oct 2024"]),
    ],
)
def test_a_model_of_the_first_format_reads_months_in_any_locale(
    form, text, monkeypatch
):
    # What strptime would learn from a German locale, which a machine may lack.
    for names, october in ("month_abbr", "Okt"), ("month_name", "Oktober"):
        german = list(getattr(calendar, names))
        german[10] = october
        monkeypatch.setattr(calendar, names, german)
    monkeypatch.setattr(_strptime, "_TimeRE_cache", _strptime.TimeRE())
    monkeypatch.setattr(_strptime, "_regex_cache", {})
    old = Format1ColumnFormat(date_formats=[form], only_format=form)
    column = Table([[label] for label in text]).column(0)
    assert read_quantities(column, "time", old).unparsed.tolist() == [2]


@pytest.mark.parametrize(
    "spell",
    [
        "{}.00%".format,
        "${}".format,
        "{} kg".format,
        lambda n: f"{n:,}".replace(",", " "),
    ],
)
def test_a_target_as_text(rng, spell, tmp_path):
    X = rng.normal(size=(40, 2))
    y = (541_000 + 1000 * X[:, 0]).astype(int)
    text = pd.Series([spell(n) for n in y])
    model = fc.CommitteeRegressor(2, cv=2, max_iter=2, random_state=0)
    expected = model.fit(X, y, X_val=X, y_val=y).score(X, y)
    fc.save(model.fit(X, text, X_val=X, y_val=text), tmp_path / "model.fcm")
    model = fc.load(tmp_path / "model.fcm")
    assert model.score(X, text) == model.score(X, y) == expected
    with pytest.raises(ValueError, match="numbers as y, but row 0 holds 'sold'"):
        model.score(X, ["sold", *text[1:]])
