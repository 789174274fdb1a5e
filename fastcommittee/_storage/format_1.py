"""How models of format 1 read text, which they go on doing in every later format."""

import datetime as dt
import re
from collections.abc import Callable
from dataclasses import dataclass

from .._base.stored import record
from .._tables.parsing.days import MONTH_NAMES
from .._tables.parsing.formats import ColumnFormat, is_missing_word

UNREADABLE = "unreadable"

# The dates of format 1: those of ISO, and these days with an optional clock.
_BASIC_TIME = re.compile(
    r"\d{4}-\d\d(?:-\d\d(?:.\d\d(?:(?!-\d\d-)[-+:.,\dZ ])*)?)?"
    r"|(?P<day>\d{4}([-/.])\d\d?\2\d\d?|\d\d?([-/.])\d\d?\3\d{4}|\d\d?/\d\d?/\d\d"
    r"|\d\d? [a-z]{3,9} \d{4}|\d\d?-[a-z]{3}-(?:\d\d){1,2}|[a-z]{3,9} \d\d?, \d{4})"
    r"(?:[ t]\d\d?:\d\d(?::\d\d(?:\.\d+)?)? ?(?:[ap]m)?)?",
    re.IGNORECASE,
)


@record
@dataclass(frozen=True)
class Format1ColumnFormat(ColumnFormat):
    """A column whose text is not tidied, and whose days have just one format.

    A day in any format but ``only_format`` is unparsed text.
    """

    only_format: str | None = None

    def tidied(
        self, labels: list[str], kind: str, tidy: Callable[[str], str]
    ) -> list[str]:
        """Leave the labels as they are, but hide the dates that format 1 did not read."""
        if kind == "time":
            labels = [label if _is_known(label) else UNREADABLE for label in labels]
        return _in_one_format(labels, self.only_format) if self.only_format else labels

    @property
    def keeps_order_of_days(self) -> bool:
        """Format 1 looks for another order if its own reads no day at all."""
        return False


def _is_known(label: str) -> bool:
    return is_missing_word(label) or _BASIC_TIME.fullmatch(label) is not None


def _in_one_format(labels: list[str], date_format: str) -> list[str]:
    """Hide the days of other formats, if there are any of this one."""
    found = map(_BASIC_TIME.fullmatch, labels)
    days = [parts and parts["day"] for parts in found]
    fitting = {day for day in set(days) if day and _has_format(day, date_format)}
    return [
        UNREADABLE if fitting and day and day not in fitting else label
        for label, day in zip(labels, days, strict=True)
    ]


def _has_format(day: str, date_format: str) -> bool:
    """Give ``strptime`` the month's number, as it knows names only in the locale."""
    for number, name in enumerate(MONTH_NAMES, 1):
        day = day.lower().replace(
            name if "%B" in date_format else name[:3], f"<{number}>"
        )
    try:
        return bool(dt.datetime.strptime(day, re.sub("%[bB]", "<%m>", date_format)))
    except (ValueError, re.error):
        return False
