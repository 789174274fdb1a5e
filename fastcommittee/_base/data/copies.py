"""Telling copies of a row from equal rows that are separate observations.

A model that is judged on a copy of a training row seems better than it is. But in a table
of a few discrete columns new rows will equal training rows too, and holding all the equal
ones out together would teach the opposite of the truth.
"""

from collections.abc import Iterator
from functools import singledispatch
from itertools import islice

import numpy as np
from scipy import sparse

from ..types import Sparse

MIN_DISTINCT_ROWS = 30  # fewer are the cells of a design, and too few to split
# If this share of the rows that repeat an X disagree on y, then X repeats by nature.
MIXED_SHARE = 0.25
REPEATS_PER_COLUMN = 5  # of the usual distinct row, in a design
SPARSE_BANDS = 32  # a sparse matrix is read as this many sums of columns
_ODD = np.uint64(0x9E3779B97F4A7C15)


@singledispatch
def columns_of(X: object) -> Iterator[np.ndarray]:
    """Yield each column as numbers that are equal where its values are."""
    if isinstance(X, Sparse):
        yield from _bands(X.tocsr()).T
        return
    array = np.asarray(X, object if isinstance(X, list) else None)
    for column in array.reshape(len(array), -1).T:
        if column.dtype.kind in "biuf":
            yield column
        else:
            yield np.unique(column.astype(str), return_inverse=True)[1]


def _bands(X: Sparse) -> np.ndarray:
    n = X.shape[1]
    factors = np.random.default_rng(0).integers(1, 2**20, n).astype(np.float64)
    places = np.arange(n), np.arange(n) % SPARSE_BANDS
    return (X @ sparse.csr_array((factors, places))).toarray()


def find_originals(X: object, y: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Return for each row the first of its copies among ``rows``, or else itself."""
    originals = np.arange(len(y), dtype=np.int32)
    same_x = _first_equal(_features(X, rows), len(rows))
    n_same_x = np.bincount(same_x)[same_x]
    if n_same_x.max() == 1:
        return originals
    y = y[rows].reshape(len(rows), -1)
    same_row = _first_equal(iter([same_x, *y.T]), len(rows))
    n_same_row = np.bincount(same_row)[same_row]
    if (n_same_row < n_same_x).sum() > MIXED_SHARE * (n_same_x > 1).sum():
        # Only a target that would hardly be met twice can then show a copy.
        by_chance = n_same_x * _chance(iter(y.T), n_same_row)
        first = np.where(by_chance < 0.1, same_row, np.arange(len(rows)))
    elif _is_design(X, rows, np.bincount(same_x)):
        return originals
    else:
        by_chance = len(rows) * _chance(_features(X, rows), n_same_x)
        is_unlikely = by_chance < 1
        # Some unlikely matches are to be expected among many rows.
        n_found = (n_same_x - 1)[is_unlikely].sum()
        n_expected = by_chance[is_unlikely].sum()
        is_unlikely &= n_found > 2 * n_expected
        first = np.where(is_unlikely, same_x, np.arange(len(rows)))
    if np.count_nonzero(np.bincount(first)) >= MIN_DISTINCT_ROWS:
        originals[rows] = rows[first]
    return originals


def count_distinct(columns: Iterator[np.ndarray], n_rows: int) -> int:
    """Count the rows that equal no earlier one."""
    return int(np.count_nonzero(_first_equal(columns, n_rows) == np.arange(n_rows)))


def _is_design(X: object, rows: np.ndarray, sizes: np.ndarray) -> bool:
    """Tell whether the rows keep to a short list of settings, as later ones then will.

    Independence is no guide there, since the sine and the cosine of an hour go together.
    """
    sizes = sizes[sizes > 0]
    if len(sizes) < MIN_DISTINCT_ROWS:
        return True
    most_columns = int(np.median(sizes) // REPEATS_PER_COLUMN)
    columns = islice(_features(X, rows), most_columns + 1)
    return sum(1 for _ in columns) <= most_columns


def _features(X: object, rows: np.ndarray) -> Iterator[np.ndarray]:
    """Yield the columns, but for running numbers, which a join or an export adds."""
    for column in columns_of(X):
        column = column if len(column) == len(rows) else column[rows]
        if not (_is_identifier(column[:64]) and _is_identifier(column)):
            yield column


def _is_whole(values: np.ndarray) -> bool:
    return values.dtype.kind != "f" or not (np.abs(values - np.rint(values)) > 0).any()


def _is_identifier(values: np.ndarray) -> bool:
    return _is_whole(values) and len(np.unique(values)) == len(values)


def _first_equal(columns: Iterator[np.ndarray], n_rows: int) -> np.ndarray:
    """Return the first row that equals each row, by a hash of 64 bits.

    Rows that already differ from all others are set aside after 1, 2, 4, ... columns, so
    that a table of measurements is done with after one.
    """
    first = np.arange(n_rows)
    rows = np.arange(n_rows)
    keys = np.zeros(n_rows, np.uint64)
    for count, column in enumerate(columns, 1):
        values = column[rows].astype(np.float64) + 0.0  # without -0
        keys ^= np.where(np.isnan(values), np.nan, values).view(np.uint64)
        keys = (keys ^ keys >> np.uint64(32)) * _ODD
        keys = (keys ^ keys >> np.uint64(29)) * _ODD
        if count.bit_count() == 1:
            _, places, sizes = np.unique(keys, return_inverse=True, return_counts=True)
            rows, keys = rows[sizes[places] > 1], keys[sizes[places] > 1]
            if len(rows) == 0:
                break
    _, firsts, places = np.unique(keys, return_index=True, return_inverse=True)
    first[rows] = rows[firsts][places]
    return first


def _chance(columns: Iterator[np.ndarray], n_equal: np.ndarray) -> np.ndarray:
    """Return the chance that another row has a row's values, were they independent."""
    chance = np.ones(len(n_equal))
    for column in columns:
        _, places, sizes = np.unique(column, return_inverse=True, return_counts=True)
        # A code is bound to come again. A measurement may only if other rows have it too.
        own = 0 if _is_whole(column) else n_equal
        chance *= (sizes[places] - own) / len(column)
        if chance.max() * len(column) < 1e-3:
            break
    return chance
