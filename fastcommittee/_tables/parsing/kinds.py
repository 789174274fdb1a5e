"""Deciding whether a column of text holds numbers, times, durations or labels."""

import re
from decimal import Decimal
from itertools import pairwise

from ..sources.column import Column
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
from .quantities import READERS, respelt

# Text with stray words still holds quantities if it has more than FEW distinct ones, and
# the words are on at most a share STRAY of its rows or are at most STRAY_WORDS in number.
FEW = 10
STRAY = 0.1
STRAY_WORDS = 3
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


def kind_of(sample: Sample, start: ColumnFormat) -> tuple[str, ColumnFormat]:
    """Return the kind that leaves the fewest rows unread, and what it takes to read it."""
    if not sample or _are_codes(sample) or _are_versions(sample):
        return "category", start
    unread = {}
    for kind, reader in READERS.items():
        strays = [
            count
            for label, count in sample.items()
            if not reader.looks_like(respelt(label, kind, start))
        ]
        if not strays:
            return kind, start
        if _are_few(strays, sample):
            unread[kind] = sum(strays)
    if unread:
        return min(unread, key=unread.__getitem__), start
    if not start.is_basic and (spelling := measure_spelling(sample)):
        is_duration = spelling.measure == "s" and spelling.is_converted
        return "duration" if is_duration else "number", spelling
    return "category", start


def _are_codes(counts: Sample) -> bool:
    """Tell whether digits are labels: repeated and padded, or too long for float64."""
    if not all(label.removeprefix("-").isdecimal() for label in counts):
        return False
    is_padded = len(set(map(len, counts))) == 1 and len(min(counts)) > 1
    if is_padded and min(counts).startswith("0"):
        return 2 * len(counts) <= sum(counts.values())
    return len(set(map(float, counts))) < (1 - STRAY) * len(set(map(Decimal, counts)))


def _are_versions(sample: Sample) -> bool:
    """Tell 1.2.10 from a date or a clock, which is padded or runs through a month."""
    versions = [label for label in sample if _VERSION.fullmatch(label)]
    return (
        len(versions) >= (1 - STRAY) * len(sample)
        and any(len(label) < len("dd.mm.yy") for label in versions)
        and not fills_a_month([int(label.partition(".")[0]) for label in versions])
    )


def _are_few(strays: list[int], counts: Sample) -> bool:
    if len(counts) - len(strays) <= FEW:
        return False
    # Whole numbers among words may be tickets or parts. Fractions are measurements.
    n_fractions = sum(n for label, n in counts.items() if _FRACTION.fullmatch(label))
    return (
        len(strays) <= STRAY_WORDS
        or sum(strays) <= STRAY * sum(counts.values())
        or sum(strays) < n_fractions
    )


def measure_spelling(sample: Sample) -> ColumnFormat | None:
    """Return how to read amounts with units, bounds or ranges, if these are such."""
    parsed = {label: split_measure(narrow(label)) for label in sample}
    found = {label: one for label, one in parsed.items() if one}
    spelling = choose_unit(list(found), list(found.values()))
    found = {label: one for label, one in found.items() if is_readable(one, spelling)}
    strays = [count for label, count in sample.items() if label not in found]
    if len(found) < 3 or (strays and not _are_few(strays, sample)):
        return None
    measures = list(found.values())
    # A handful of bands, as 18-24 and 65+, lose nothing by being levels.
    if len(found) <= FEW and not is_evident(measures):
        return None
    if are_lettered_codes(list(found), measures) or may_be_months(measures):
        return None
    # Bands follow one another, as telephone numbers and scores do not.
    ends = [end for pair in bare_ranges(measures) for end in pair]
    return spelling if all(a <= b for a, b in pairwise(ends)) else None
