"""Judging the rows that a word such as "Total" names. It may be a level like any other."""

import re
from collections.abc import Iterator
from itertools import compress

import numpy as np

from .totals import (
    CHANCE,
    MIN_ADDENDS,
    TOLERANCE,
    TOWERING,
    are_independent,
    rounding_of,
)

MEAN = re.compile(r"average|avg|mean|median|overall", re.IGNORECASE)
_WORDS = (
    rf"(?:grand |sub-? ?)?total[se]?|sum|{MEAN.pattern}"
    r"|gesamt|(?:zwischen|gesamt)?summe|totaal|итого|всего|[合总總小][计計]|합계"
)
BARE_TOTAL = re.compile(rf"(?:{_WORDS}) ?:?", re.IGNORECASE)
ANY_TOTAL = re.compile(rf"^(?:{_WORDS})\b|\b(?:sub)?total:?$", re.IGNORECASE)

# That a row of data agrees as well, below which a named row is sure to be a total.
# In place of CHANCE, for a last row that has nothing but the word for a name.
LAST_CHANCE = 1e-2
LARGER = 1.5  # times the largest of the other rows
MOST_NAMED = 0.25  # a word on more of the rows is one of the table's own levels
MAX_TIERS = 4  # of subtotals within subtotals
MANY_ROWS = 10


def sure_totals(
    columns: list[np.ndarray], is_named: np.ndarray, ends_in_total: bool
) -> np.ndarray:
    """Mark the named rows whose arithmetic bears the word out."""
    rows, is_sure = np.flatnonzero(is_named), np.zeros(len(is_named), bool)
    is_common = len(rows) > max(MOST_NAMED * len(is_named), 2)
    if not columns or is_common or len(is_named) - len(rows) < MIN_ADDENDS:
        return is_sure
    chances = np.array([_chances(values, is_named) for values in columns])
    n_filled = np.count_nonzero(~np.isnan(chances), axis=0)
    n_agreeing = np.count_nonzero(chances < 1, axis=0)
    limits = np.full(len(rows), CHANCE / len(rows))
    if ends_in_total:
        limits[-1] = LAST_CHANCE / len(rows)
    joint = np.nanprod(chances[are_independent(columns, ~is_named)], axis=0)
    # A row of totals also has ratios and zeros, so strong evidence may be in few columns.
    is_borne_out = (joint < limits) & (3 * n_agreeing >= n_filled)
    is_borne_out |= joint < CHANCE * limits
    is_borne_out |= _are_totals_before_a_split(columns, is_named)
    is_usual = len(rows) > 3 and 2 * is_borne_out.sum() > len(rows)
    is_sure[rows] = is_borne_out | is_usual | _add_up_together(columns, is_named)
    return is_sure


def likely_totals(
    columns: list[np.ndarray], is_named: np.ndarray, n_missing: np.ndarray
) -> np.ndarray:
    """Mark the named rows that have large numbers or more blanks than the others."""
    if np.count_nonzero(~is_named) < MANY_ROWS:  # among fewer, any row may stand out
        return np.zeros(len(is_named), bool)
    is_found = n_missing > n_missing[~is_named].max()
    if columns:
        sizes = map(np.abs, columns)
        n_larger = sum(one > LARGER * np.fmax.reduce(one[~is_named]) for one in sizes)
        is_found |= 2 * n_larger >= len(columns)
    is_found &= is_named
    # Otherwise the word is a level like any other, as "total loss" is of a claim.
    return is_found & (2 * is_found.sum() >= is_named.sum())


def _chances(values: np.ndarray, is_named: np.ndarray) -> np.ndarray:
    """Return how likely data is to be as near a sum or a mean as each named row's value."""
    own, is_data = values[is_named], ~is_named & ~np.isnan(values)
    data = np.sort(values[is_data])
    chances = np.where(np.isnan(own), np.nan, 1.0)
    if len(data) < 2:
        return chances
    rounding = np.array([rounding_of(value) for value in own.tolist()])
    spans = np.maximum(data[-1], own) - np.minimum(data[0], own)
    is_beyond = (own > data[-1]) | (own < data[0])
    for target, share in _summaries(np.where(is_data, values, np.nan), is_named):
        for tolerance in rounding, np.maximum(rounding, share * np.abs(own)):
            ends = np.searchsorted(data, [own - tolerance, own + tolerance])
            chance = (ends[1] - ends[0]) / len(data)
            chance += 8 * tolerance / np.maximum(spans, tolerance)
            chance[is_beyond] /= len(data)
            is_near = np.abs(own - target) <= tolerance
            chances[is_near] = np.minimum(chances, chance)[is_near]
    return chances


def _summaries(
    data: np.ndarray, is_named: np.ndarray
) -> Iterator[tuple[np.ndarray, float]]:
    """Yield what the named rows might hold, and the share by which they may miss it.

    Each may sum up all the rows, those above it, or those up to the next named row.
    """
    rows = np.flatnonzero(is_named)
    sums = np.append(0, np.nancumsum(data))
    counts = np.append(0, np.cumsum(~np.isnan(data)))
    top, bottom = np.zeros_like(rows), np.full_like(rows, len(data))
    before, after = np.append(0, rows[:-1]), np.append(rows[1:], len(data))
    for start, end in (top, bottom), (top, rows), (before, rows), (rows, after):
        n_addends = counts[end] - counts[start]
        totals = np.where(n_addends > 1, sums[end] - sums[start], np.nan)
        yield totals, TOLERANCE
        yield totals / np.maximum(n_addends, 1), 0.0
    yield np.full(len(rows), np.nanmedian(data)), 0.0


def _add_up_together(columns: list[np.ndarray], is_named: np.ndarray) -> bool:
    """Tell whether the named rows hold the sums of groups, wherever those stand.

    Each tier of subtotals then adds up to the sum of the data once more.
    """
    columns = list(compress(columns, are_independent(columns, ~is_named)))
    n_agreeing = 0
    for values in columns:
        named, whole = np.nansum(values[is_named]), np.nansum(values[~is_named])
        tiers = whole * np.arange(1, MAX_TIERS + 1)
        is_near = (np.abs(named - tiers) < 1e-6 * np.abs(tiers)).any()
        # Small sums, and those of few rows, meet by chance.
        is_large = abs(whole) > 100 * rounding_of(float(whole))
        is_of_many = np.count_nonzero(values[~is_named]) > MANY_ROWS
        n_agreeing += bool(is_near and is_large and is_of_many)
    return is_named.sum() > 1 and n_agreeing > 1 and 2 * n_agreeing >= len(columns)


def _are_totals_before_a_split(
    columns: list[np.ndarray], is_named: np.ndarray
) -> np.ndarray:
    """Mark a lone named row that outweighs all the others together, in most columns.

    A total does so once a split has taken away up to two thirds of the rows that it sums.
    """
    ratios = np.full((len(columns), is_named.sum()), np.nan)
    for ratio, values in zip(ratios, columns, strict=True):
        data, own = values[~is_named], values[is_named]
        total, largest = np.nansum(data), np.fmax.reduce(np.abs(data))
        if total > TOWERING * largest:
            ratio[:] = own / total
    ratios = ratios[are_independent(columns, ~is_named)]
    n_agreeing = np.count_nonzero((ratios >= 1) & (ratios <= 3), axis=0)
    is_alone = is_named.sum() == 1 and len(is_named) > MANY_ROWS
    return is_alone & (n_agreeing > 1) & (2 * n_agreeing >= len(ratios))
