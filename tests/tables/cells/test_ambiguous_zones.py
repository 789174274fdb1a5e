"""An abbreviation of a time zone is read as the database of zones has it, or refused."""

import datetime as dt
from zoneinfo import ZoneInfo, available_timezones

import pandas as pd
import pytest

from fastcommittee._tables.parsing.zones import AMBIGUOUS, ZONES
from fastcommittee._tables.schema import Schema

SUMMER = ["2024-07-05 10:00 CDT", "2024-07-06 10:00 CDT"]


def learn(cells):
    return Schema.learn(pd.DataFrame({"c": cells}))


def read(schema, cell):
    return schema.read(pd.DataFrame({"c": [cell]})).values[0][:].item()


def test_every_abbreviation_with_two_meanings_is_known_as_such():
    ambiguous = set()
    for zone in map(ZoneInfo, available_timezones()):
        for month in 1, 7:
            time = dt.datetime(2024, month, 15, tzinfo=zone)
            name, hours = (
                time.tzname().lower(),
                time.utcoffset() / dt.timedelta(hours=1),
            )
            if ZONES.get(name, hours) != hours:
                ambiguous.add(name)
    assert ambiguous == AMBIGUOUS.keys()


@pytest.mark.parametrize("other", ["EDT", "PST"])
def test_cdt_is_read_beside_another_american_zone(other):
    schema = learn([*SUMMER, f"2024-07-07 10:00 {other}"])
    assert read(schema, SUMMER[0]) == pd.Timestamp("2024-07-05 15:00Z").timestamp()


def test_cdt_alone_is_refused():
    with pytest.raises(ValueError, match=r"'c' .*Havana.*-05:00 or -04:00"):
        learn(SUMMER)


def test_the_zone_of_training_says_what_cdt_is():
    days = pd.date_range("2024-07-01", periods=3)
    chicago = learn(days.tz_localize("America/Chicago"))
    assert read(chicago, SUMMER[0]) == pd.Timestamp("2024-07-05 15:00Z").timestamp()
    with pytest.raises(ValueError, match="Havana"):
        read(learn(days.tz_localize("America/Havana")), SUMMER[0])


@pytest.mark.parametrize("name", ["BST", "CST", "IST"])
def test_other_ambiguous_names_are_never_read(name):
    schema = learn(["2024-07-05 10:00 EDT", "2024-07-06 10:00 GMT"])
    with pytest.raises(ValueError, match=name):
        read(schema, f"2024-07-05 10:00 {name}")
