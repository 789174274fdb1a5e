"""Values that so few training rows have that a model would learn only those rows' noise.

No held-out row tests such an effect, so neither early stopping nor the intervals allow for
it. It is left out unless the rows' targets stand out, or unless rare values are usual in
the table, as in a fingerprint or among many small levels. Held-out rows then test them.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..._base.checks.validation import row_blocks
from ..._base.data.compact_rows import CompactRows
from ..._base.data.training_data import TrainingData
from ..._core.tables.binning import MISSING
from ..columns.scales import MIN_TABLE_ROWS

MAX_RARE_ROWS = 3
# Rare values are usual in a category with so many, or among all the other columns together.
MANY_RARE_LEVELS, MANY_RARE_NUMBERS = 3, 10
STANDING_OUT = 3.5  # standard errors from the mean target
FIRST_ROWS = 256  # which already show of most columns that they have no rare value
NUMBERS = -1  # in place of a category


class RareValue(NamedTuple):
    """The rows that have it, its column, and the category of which it is a level."""

    rows: np.ndarray
    column: int
    category: int


def supported_outputs(
    data: TrainingData[CompactRows], rows: np.ndarray, outputs: np.ndarray
) -> np.ndarray:
    """Return a mask of all the encoder's outputs, of those that these rows can teach.

    Only ``outputs`` are searched for rare values. One that the rows do not move at all would
    be learnt as a bias, or stay at its random start, and then misfire when it does move.
    """
    is_supported = data.X.varies(rows)
    found = _rare_outputs(data.X, rows, outputs[is_supported[outputs]])
    for value in _unsupported(found, data, rows):
        is_supported[value.column] = False
    return is_supported


def without_rare_codes(
    codes: np.ndarray, is_category: np.ndarray, data: TrainingData, rows: np.ndarray
) -> np.ndarray:
    """Give the rows of unsupported values the usual code, so that no split is made on them.

    The codes are columns x rows, and are copied if any change.
    """
    found = list(_rare_codes(codes, is_category, rows))
    if unsupported := _unsupported(found, data, rows):
        codes = codes.copy()
    for value in unsupported:
        column = codes[value.column]
        others = column[np.setdiff1d(rows, value.rows, assume_unique=True)]
        if is_category[value.column] or (others == MISSING).all():
            column[value.rows] = np.bincount(others).argmax()
        else:  # where the trees send a missing value that training did not have
            present = others[others != MISSING]
            column[value.rows] = np.quantile(present, 0.5, method="lower")
    return codes


def _most_rare_rows(rows: np.ndarray) -> int:
    return min(MAX_RARE_ROWS, len(rows) // MIN_TABLE_ROWS)


def _unsupported(
    values: list[RareValue], data: TrainingData, rows: np.ndarray
) -> list[RareValue]:
    """Pick the values that are neither among many nor stand out."""
    sizes = np.bincount([value.category - NUMBERS for value in values], minlength=1)
    are_many = sizes >= MANY_RARE_LEVELS
    are_many[0] = sizes[0] >= MANY_RARE_NUMBERS
    few = [value for value in values if not are_many[value.category - NUMBERS]]
    return [value for value in few if not _stands_out(value.rows, data, rows)]


def _stands_out(own: np.ndarray, data: TrainingData, rows: np.ndarray) -> bool:
    """Tell whether several rows agree on a target that is far from the usual."""
    if len(own) < 2:
        return False
    if data.strata is None:
        usual, targets = data.y[rows], data.y[own]
    else:
        commonest = np.bincount(data.strata[own]).argmax()
        usual, targets = data.strata[rows] == commonest, data.strata[own] == commonest
    differences = targets - usual.mean(axis=0)
    # By the nearest of the rows, or else one outlier would speak for them all.
    agreed = np.maximum(differences.min(axis=0), -differences.max(axis=0))
    return bool(np.any(agreed * np.sqrt(len(own)) > STANDING_OUT * usual.std(axis=0)))


def _rare_outputs(
    X: CompactRows, rows: np.ndarray, outputs: np.ndarray
) -> list[RareValue]:
    """Find the outputs that are the same on all but a few of the rows."""
    if not (most := _most_rare_rows(rows)):
        return []
    first = X.take(rows[:FIRST_ROWS]).dense(outputs)
    usual = np.median(first[: 2 * most + 1], axis=0)
    may_be_rare = (first != usual).sum(axis=0) <= most
    outputs, usual = outputs[may_be_rare], usual[may_be_rare]
    pairs = np.empty((2, 0), np.intp)  # a row, and the output in which it differs
    for block in row_blocks(len(rows), X.shape[1]):
        if not len(outputs):
            break
        places, columns = np.nonzero(X.take(rows[block]).dense(outputs) != usual)
        pairs = np.hstack([pairs, [rows[block][places], outputs[columns]]])
        may_be_rare = np.bincount(pairs[1], minlength=X.shape[1]) <= most
        pairs = pairs[:, may_be_rare[pairs[1]]]
        outputs, usual = outputs[may_be_rare[outputs]], usual[may_be_rare[outputs]]
    categories = _categories(X)
    return [RareValue(pairs[0, pairs[1] == i], i, categories[i]) for i in outputs]


def _categories(X: CompactRows) -> np.ndarray:
    """Return the category of each output that is one of several indicators, else `NUMBERS`."""
    layout = X.layout
    pieces = np.repeat(np.arange(len(layout.sizes)), layout.sizes)
    is_level = (pieces >= X.places.shape[1]) & (layout.sizes[pieces] > 1)
    categories = np.full(layout.width, NUMBERS)
    categories[layout.outputs[is_level]] = pieces[is_level]
    return categories


def _rare_codes(
    codes: np.ndarray, is_category: np.ndarray, rows: np.ndarray
) -> Iterator[RareValue]:
    """Find rare levels, rare missing values, and the rest of nearly constant numbers."""
    if not (most := _most_rare_rows(rows)):
        return
    has_missing = codes.max(axis=1) == MISSING
    firsts = codes[:, rows[:FIRST_ROWS]]
    # Each odd row of a nearly constant column makes at most two changes down the column.
    may_be_constant = (firsts[:, 1:] != firsts[:, :-1]).sum(axis=1) <= 2 * most
    for column in np.flatnonzero(is_category | has_missing | may_be_constant).tolist():
        first = firsts[column]
        counts = np.bincount(first, minlength=MISSING + 1)
        n_others = len(first) - counts[MISSING] - counts[:MISSING].max()
        misses_few = has_missing[column] and counts[MISSING] <= most
        if not (is_category[column] or n_others <= most or misses_few):
            continue
        own = codes[column, rows]
        counts = np.bincount(own, minlength=MISSING + 1)
        has_levels = is_category[column] and np.count_nonzero(counts) > 2
        for group in _sides(counts, is_category[column]):
            if 0 < counts[group].sum() <= most:
                category = column if has_levels else NUMBERS
                yield RareValue(rows[np.isin(own, group)], column, category)


def _sides(counts: np.ndarray, is_category: bool) -> list[np.ndarray]:
    """List the sets of a column's codes that a split might set apart from its usual ones."""
    found = np.flatnonzero(counts)
    if is_category:
        return list(found[counts[found] <= MAX_RARE_ROWS, np.newaxis])
    present, missing = found[found != MISSING], found[found == MISSING]
    if counts[present].sum() <= MAX_RARE_ROWS:
        return [present]
    return [present[present != counts[:MISSING].argmax()], missing]
