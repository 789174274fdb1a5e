"""The encoder's outputs as trees read them: each category's code, then each value's bin."""

import numpy as np

from ..._base.data.compact_rows import CompactRows
from ..._boosting.gradient.booster import BinnedColumns
from ..._core.tables.binning import MISSING, assign_bins
from ..._tables.encodings.binning import MEAN_BINS, Bins, bin_numbers
from ..._tables.encodings.features import FeatureMap
from ..problem import Problem


def learn_bins(problem: Problem, max_bins: int) -> tuple[Bins, np.ndarray]:
    """Return the bins of the values, and the `tree_codes` of the rows and of any to stop on."""
    X, weights = problem.data.X, problem.data.weights
    n_shared = np.count_nonzero(X.value_outputs < problem.n_shared)
    # The later values were cross-fitted, and fine bins would give away a row's fold.
    blocks = (X.values[:, :n_shared], max_bins), (X.values[:, n_shared:], MEAN_BINS)
    tables = [bin_numbers(own, n_bins, weights) for own, n_bins in blocks if own.size]
    sizes = [size for one in tables for size in np.diff(one.bins.starts)]
    thresholds = np.concatenate([[], *(one.bins.thresholds for one in tables)])
    starts = np.cumsum([0, *sizes], dtype=np.int64)
    bins = Bins(FeatureMap.plain(len(sizes)), thresholds, starts)
    codes = _stacked(X, *(one.codes for one in tables))
    _mark_missing(codes[X.codes.shape[1] :], X.values, X.layout.flags)
    if (given := problem.data.validation) is not None:
        codes = np.hstack([codes, tree_codes(bins, X.layout.flags, given.X)])
    return bins, codes


def tree_codes(bins: Bins, flags: np.ndarray, X: CompactRows) -> np.ndarray:
    """Return uint8 codes, as columns x rows. ``flags`` are as in `Layout`."""
    values, n_levelled = X.values, X.codes.shape[1]
    codes = np.empty((n_levelled + values.shape[1], len(values)), np.uint8)
    codes[:n_levelled] = X.codes.T
    if values.size:
        assign_bins(values, bins.thresholds, bins.starts, codes[n_levelled:])
        _mark_missing(codes[n_levelled:], values, flags)
    return codes


def _mark_missing(codes: np.ndarray, values: np.ndarray, flags: np.ndarray) -> None:
    """Take missing numbers off the median, so that each split can send them either way."""
    if len(flags):
        is_missing = values[:, flags[:, 1]].T > 0
        codes[flags[:, 0]] |= is_missing * np.uint8(MISSING)  # which has every bit


def _stacked(X: CompactRows, *blocks: np.ndarray) -> np.ndarray:
    if len(blocks) == 1 and not X.codes.size:
        return blocks[0]
    return np.vstack([np.ascontiguousarray(X.codes.T, np.uint8), *blocks])


def fold_columns(
    problem: Problem, codes: np.ndarray, features: np.ndarray
) -> tuple[np.ndarray, BinnedColumns]:
    """Return the places among all the codes of those of some outputs, and those codes."""
    X = problem.data.X
    outputs = column_outputs(X)
    places = np.flatnonzero(np.isin(outputs, features))
    if not len(places):  # then the trees are constants
        blank = np.zeros((1, codes.shape[1]), np.uint8)
        return np.zeros(1, int), BinnedColumns(
            blank, np.zeros(1, bool), np.zeros(1, "i1")
        )
    own = codes if len(places) == len(outputs) else codes[places]
    signs = problem.signs[outputs[places]]
    return places, BinnedColumns(own, places < X.codes.shape[1], signs)


def count_columns(X: CompactRows) -> int:
    """Count the columns of `tree_codes`."""
    return X.codes.shape[1] + X.values.shape[1]


def column_outputs(X: CompactRows) -> np.ndarray:
    """Return the output that each column is, or for a category its first indicator."""
    layout = X.layout
    firsts = (np.cumsum(layout.sizes) - layout.sizes)[X.places.shape[1] :]
    return np.append(layout.outputs[firsts], layout.value_outputs)
