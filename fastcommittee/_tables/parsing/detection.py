"""Deciding whether a column of text holds numbers, times, durations or labels."""

import re
from decimal import Decimal
from itertools import pairwise

from ..sources.column import Column
from .dates import is_full_date
from .days import fills_a_month
from .formats import ColumnFormat, is_missing_word, narrow
from .measures import (
    are_lettered_codes,
    bare_ranges,
    choose_unit,
    is_evident,
    is_readable,
    may_be_months,
    split_measure,
)
from .parsers import PARSERS

# Text with unparsed words still holds quantities if it has more than FEW distinct ones, and
# the words are on at most UNPARSED_SHARE of its rows or are at most UNPARSED_WORDS in number.
FEW = 10
UNPARSED_SHARE = 0.1
UNPARSED_WORDS = 3
SAMPLE = 1000  # labels that decide a column's kind

Sample = dict[str, int]  # labels, and the number of rows of each

_FRACTION = re.compile(r"-?\d+[.,]\d+")
_VERSION = re.compile(r"(?:[1-9]?\d\.){2}[1-9]?\d")


def sample_of(column: Column) -> Sample:
    """Choose some of the filled labels, in a way that ignores the order of the rows."""
    filled = sorted(
        (label, count)
        for label, count in zip(column.labels, column.counts().tolist(), strict=True)
        if not is_missing_word(label)
    )
    return dict(filled[:: len(filled) // SAMPLE + 1])


def kind_of(sample: Sample) -> tuple[str, ColumnFormat]:
    """Return the kind that leaves the fewest rows unread, and what it takes to read it."""
    start = ColumnFormat()
    if not sample or _are_codes(sample) or _are_versions(sample):
        return "category", start
    unread = {}
    for kind, reader in PARSERS.items():
        unparsed = [
            count
            for label, count in sample.items()
            if not reader.looks_like(reader.tidy(label))
        ]
        if not unparsed:
            return kind, start
        if _are_few(unparsed, sample):
            unread[kind] = sum(unparsed)
    if unread:
        return min(unread, key=unread.__getitem__), start
    if column_format := measure_format(sample):
        is_duration = column_format.measure == "s" and column_format.is_converted
        return "duration" if is_duration else "number", column_format
    return "category", start


def is_unmistakable(sample: Sample, kind: str, column_format: ColumnFormat) -> bool:
    """Tell whether quantities are so written that they cannot be the names of levels.

    Bands such as 18-24, months, and clocks without colons may well be such names.
    """
    if column_format.measure is not None:
        return False
    is_plain = is_full_date if kind == "time" else PARSERS[kind].looks_like
    others = [count for label, count in sample.items() if not is_plain(label)]
    return not others or _are_few(others, sample)


def _are_codes(counts: Sample) -> bool:
    """Tell whether digits are labels: repeated and padded, or too long for float64."""
    if not all(label.removeprefix("-").isdecimal() for label in counts):
        return False
    is_padded = len(set(map(len, counts))) == 1 and len(min(counts)) > 1
    if is_padded and min(counts).startswith("0"):
        return 2 * len(counts) <= sum(counts.values())
    n_floats, n_exact = len(set(map(float, counts))), len(set(map(Decimal, counts)))
    return n_floats < (1 - UNPARSED_SHARE) * n_exact


def _are_versions(sample: Sample) -> bool:
    """Tell 1.2.10 from a date or a clock, which is padded or runs through a month."""
    versions = [label for label in sample if _VERSION.fullmatch(label)]
    return (
        len(versions) >= (1 - UNPARSED_SHARE) * len(sample)
        and any(len(label) < len("dd.mm.yy") for label in versions)
        and not fills_a_month([int(label.partition(".")[0]) for label in versions])
    )


def _are_few(unparsed: list[int], counts: Sample) -> bool:
    if len(counts) - len(unparsed) <= FEW:
        return False
    # Whole numbers among words may be tickets or parts. Fractions are measurements.
    n_fractions = sum(n for label, n in counts.items() if _FRACTION.fullmatch(label))
    return (
        len(unparsed) <= UNPARSED_WORDS
        or sum(unparsed) <= UNPARSED_SHARE * sum(counts.values())
        or sum(unparsed) < n_fractions
    )


def measure_format(sample: Sample) -> ColumnFormat | None:
    """Return how to read amounts with units, bounds or ranges, if these are such."""
    parsed = {label: split_measure(narrow(label)) for label in sample}
    found = {label: one for label, one in parsed.items() if one}
    column_format = choose_unit(list(found), list(found.values()))
    found = {
        label: one for label, one in found.items() if is_readable(one, column_format)
    }
    unparsed = [count for label, count in sample.items() if label not in found]
    if len(found) < 3 or (unparsed and not _are_few(unparsed, sample)):
        return None
    measures = list(found.values())
    # A handful of bands, as 18-24 and 65+, lose nothing by being levels.
    if len(found) <= FEW and not is_evident(measures):
        return None
    if are_lettered_codes(list(found), measures) or may_be_months(measures):
        return None
    # Bands follow one another, as telephone numbers and scores do not.
    ends = [end for pair in bare_ranges(measures) for end in pair]
    return column_format if all(a <= b for a, b in pairwise(ends)) else None
