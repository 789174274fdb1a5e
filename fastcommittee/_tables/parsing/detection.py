"""Deciding whether a column of text holds numbers, times, durations or labels."""

import re
from collections.abc import Callable
from decimal import Decimal
from itertools import pairwise

from ..sources.column import Column
from .dates import is_full_date
from .days import fills_a_month
from .formats import LONGEST, ColumnFormat, is_missing_word, narrow
from .measures import (
    Measure,
    are_lettered_codes,
    bare_ranges,
    choose_unit,
    is_evident,
    is_readable,
    may_be_months,
    split_measure,
)
from .numerals import looks_like_number
from .parsers import PARSERS

# Text with unparsed words still holds quantities if it has more than FEW distinct ones, and
# the words are notes, are on at most UNPARSED_SHARE of its rows, or are at most
# UNPARSED_WORDS in number.
FEW = 10
UNPARSED_SHARE = 0.1
UNPARSED_WORDS = 3
LEAST_SHARE = 0.25  # of the rows, for quantities among notes
SAMPLE = 1000  # labels that decide a column's kind

LabelCounts = dict[str, int]  # labels, and the number of rows of each

_FRACTION = re.compile(r"-?\d+[.,]\d+")
_LETTERED_CODE = re.compile(r"[A-Z]{1,3}[- ]?\d[\d.]*")
_WORD = re.compile(r"[^\W\d_]{3,}|[^\W\d_a-zA-Z]")
# Not detected, not recorded, don't know, and marks that are no letters.
_SHORT_NOTE = re.compile(r"n[./]?[a-z]\.?|dk|xx?|\W+", re.IGNORECASE)
_NUMBERED_NOTE = re.compile(r"[A-Za-z][a-z]{2,}\D+\d{1,3}(?:\D\d\d?)?")  # note 17
_VERSION = re.compile(r"(?:[1-9]?\d\.){2}[1-9]?\d")


def sample_of(column: Column) -> LabelCounts:
    """Choose some of the filled labels, in a way that ignores the order of the rows."""
    filled = sorted(
        (label, count)
        for label, count in zip(column.labels, column.counts().tolist(), strict=True)
        if not is_missing_word(label)
    )
    return dict(filled[:: len(filled) // SAMPLE + 1])


def kind_of(sample: LabelCounts) -> tuple[str, ColumnFormat]:
    """Return the kind that leaves the fewest rows unread, and what it takes to read it."""
    start = ColumnFormat()
    if not sample or _are_codes(sample) or _are_versions(sample):
        return "category", start
    unread = {}
    for kind, parser in PARSERS.items():
        unparsed = _failing(sample, parser.looks_like, parser.tidy)
        if not unparsed and not (kind == "number" and _are_bands(sample)):
            return kind, start
        if unparsed and _are_few(unparsed, sample):
            unread[kind] = unparsed
    kind = min(unread, key=lambda kind: sum(unread[kind].values()), default="category")
    if kind in ("category", "number"):
        column_format, measures = _measures(sample)
        if measures and (
            kind == "category"
            or _reads_more(column_format, measures, unread[kind], sample)
        ):
            is_duration = column_format.measure == "s" and column_format.is_converted
            return "duration" if is_duration else "number", column_format
    return kind, start


def _failing(
    sample: LabelCounts, test: Callable[[str], bool], tidy: Callable[[str], str] = str
) -> LabelCounts:
    return {label: count for label, count in sample.items() if not test(tidy(label))}


def _are_bands(sample: LabelCounts) -> bool:
    """Tell whether a few numbers and bounds are better as levels, as 1, 2, 3 and 4+ are."""
    if len(sample) > FEW or not (bounds := _failing(sample, looks_like_number, narrow)):
        return False
    is_repeated = sum(sample.values()) >= 2 * len(sample)
    return len(sample) < 3 or (is_repeated and all(one[0].isdigit() for one in bounds))


def _reads_more(
    column_format: ColumnFormat,
    measures: dict[str, Measure],
    unparsed: LabelCounts,
    sample: LabelCounts,
) -> bool:
    """Tell whether the text among numbers is measures. A rare unit may be a slip."""
    n_numbers = sum(sample.values()) - sum(unparsed.values())
    if sum(sample[label] for label in measures) <= n_numbers:
        return False
    gained = [measures[label] for label in unparsed if label in measures]
    are_bounds = all(one.side is not None for one in gained)
    return len(gained) > UNPARSED_WORDS or are_bounds or not column_format.measure


def is_unmistakable(
    sample: LabelCounts, kind: str, column_format: ColumnFormat
) -> bool:
    """Tell whether quantities are so written that they cannot be the names of levels.

    Bands such as 18-24, months, and clocks without colons may well be such names.
    """
    if column_format.measure is not None:
        return False
    is_plain = is_full_date if kind == "time" else PARSERS[kind].looks_like
    others = _failing(sample, is_plain)
    return not others or _are_few(others, sample)


def _are_codes(counts: LabelCounts) -> bool:
    """Tell whether digits are labels: repeated and padded, or too long for float64."""
    if not all(label.removeprefix("-").isdecimal() for label in counts):
        return False
    is_padded = len(set(map(len, counts))) == 1 and len(min(counts)) > 1
    if is_padded and min(counts).startswith("0"):
        return 2 * len(counts) <= sum(counts.values())
    n_floats, n_exact = len(set(map(float, counts))), len(set(map(Decimal, counts)))
    return n_floats < (1 - UNPARSED_SHARE) * n_exact


def _are_versions(sample: LabelCounts) -> bool:
    """Tell 1.2.10 from a date or a clock, which is padded or runs through a month."""
    versions = [label for label in sample if _VERSION.fullmatch(label)]
    return (
        len(versions) >= (1 - UNPARSED_SHARE) * len(sample)
        and any(len(label) < len("dd.mm.yy") for label in versions)
        and not fills_a_month([int(label.partition(".")[0]) for label in versions])
    )


def _are_few(unparsed: LabelCounts, sample: LabelCounts) -> bool:
    """Tell whether the other labels are quantities, in spite of these."""
    if len(sample) - len(unparsed) <= FEW:
        return False
    if sum(bool(_LETTERED_CODE.fullmatch(label)) for label in unparsed) > FEW:
        return False  # beside V57 and E909, 250.8 is a code too
    if _may_stay_unparsed(unparsed, sample):
        return True
    parsed = {label: n for label, n in sample.items() if label not in unparsed}
    codes = _failing(unparsed, _is_note)
    return _may_stay_unparsed(codes, parsed | codes) and _outweigh_notes(
        parsed, unparsed
    )


def _may_stay_unparsed(unparsed: LabelCounts, sample: LabelCounts) -> bool:
    # Whole numbers among codes may be tickets or parts. Fractions are measurements.
    n_fractions = sum(n for label, n in sample.items() if _FRACTION.fullmatch(label))
    n_rows = sum(unparsed.values())
    return (
        len(unparsed) <= UNPARSED_WORDS
        or n_rows <= UNPARSED_SHARE * sum(sample.values())
        or n_rows < n_fractions
    )


def _is_note(label: str) -> bool:
    """Tell words from a code. Beside a number, as in PC 17599, one word is seldom enough."""
    text = label[: 4 * LONGEST]
    words = _WORD.findall(text)
    if any(map(str.isdigit, text)):
        return len(words) > 1 or _NUMBERED_NOTE.fullmatch(text) is not None
    return bool(words) or _SHORT_NOTE.fullmatch(text) is not None


def _outweigh_notes(parsed: LabelCounts, notes: LabelCounts) -> bool:
    """Tell values with notes among them from names of which some are numerals."""
    n_rows, n_notes = sum(parsed.values()), sum(notes.values())
    if n_rows < LEAST_SHARE * (n_rows + n_notes):
        return False
    if not all(label.isdecimal() and len(label) <= LONGEST for label in parsed):
        return True
    if any(label.startswith("0") and len(label) > 1 for label in parsed):
        return False
    if n_rows < n_notes and len(parsed) <= len(notes):
        return False
    # Names, as 208 and 911 are of cars, recur and lie far apart. Amounts fill their range.
    numbers = sorted(set(map(int, parsed)))
    middle = numbers[len(numbers) // 4 : -len(numbers) // 4]
    step = min((b - a for a, b in pairwise(middle)), default=0)
    return n_rows < 3 * len(parsed) or middle[-1] - middle[0] <= 3 * step * len(middle)


def measure_format(sample: LabelCounts) -> ColumnFormat | None:
    """Return how to read amounts with units, bounds or ranges, if these are such."""
    column_format, measures = _measures(sample)
    return column_format if measures else None


def _measures(sample: LabelCounts) -> tuple[ColumnFormat, dict[str, Measure]]:
    """Return the format of measures and the labels that it reads: none, if it is wrong."""
    parsed = {label: split_measure(narrow(label)) for label in sample}
    found = {label: one for label, one in parsed.items() if one}
    column_format = choose_unit(list(found), list(found.values()))
    found = {
        label: one for label, one in found.items() if is_readable(one, column_format)
    }
    return column_format, found if _are_amounts(found, sample) else {}


def _are_amounts(found: dict[str, Measure], sample: LabelCounts) -> bool:
    unparsed = _failing(sample, found.__contains__)
    if len(found) < 3 or (unparsed and not _are_few(unparsed, sample)):
        return False
    measures = list(found.values())
    # A handful of bands, as 18-24 and 65+, lose nothing by being levels.
    if len(found) <= FEW and not is_evident(measures):
        return False
    if are_lettered_codes(list(found), measures) or may_be_months(measures):
        return False
    # Bands follow one another, as telephone numbers and scores do not.
    ends = [end for pair in bare_ranges(measures) for end in pair]
    return all(a <= b for a, b in pairwise(ends))
