"""Features binned or sorted once, for any number of searches for a split.

They come in blocks, each small enough for one compiled call.
"""

from collections.abc import Callable, Iterator
from itertools import pairwise

import numpy as np
from scipy import sparse

from ..._base.data.rounding import are_apart, rounding_reach
from ..._base.parallel.tasks import map_on_threads
from ..._base.types import Matrix
from ..._core.tables.binning import MAX_BINS
from ..._core.trees.stump import BINNED_GROUP, Search
from ..._tables.encodings.binning import choose_cuts, learn_bins
from ..._tables.encodings.features import FeatureMap
from ..._tables.encodings.thresholds import between

BINNED_BLOCK = 1 << 22  # additions in one search of a block
SORTED_BLOCK = 1 << 20  # fewer, since the block is also sorted in one call


class BinnedBlock:
    """Dense features as one byte a value. The first is feature ``first`` of X."""

    def __init__(
        self, X: np.ndarray, first: int, weights: np.ndarray | None, max_bins: int
    ) -> None:
        self.first, X = first, np.require(X, requirements="A")
        # By all the rows, since the search is to be exact on a feature of few values.
        self.bins = learn_bins(
            FeatureMap.plain(X.shape[1]), X, slice(None), weights, max_bins
        )
        self.codes = self.bins.codes(X)
        self.n_cuts = (self.bins.n_bins - 1).astype(np.uint8)

    def best(self, search: Search) -> tuple[float, int, int]:
        """Return the score, feature and cut of the best split."""
        return search.among_binned(self.codes, self.n_cuts)

    def split(self, feature: int, cut: int) -> tuple[float, np.ndarray]:
        """Return a cut's threshold, and which rows lie above it."""
        return float(self.bins.thresholds_of(feature)[cut]), self.codes[feature] > cut


class SortedBlock:
    """Features as lists of rows in ascending order, with one entry for all the zeros."""

    def __init__(
        self, X: Matrix, first: int, weights: np.ndarray | None, max_bins: int | None
    ) -> None:
        self.first, self.n_rows = first, X.shape[0]
        X = sparse.csc_array(X, dtype=np.float64, copy=True)
        X.sum_duplicates()
        X.eliminate_zeros()
        counts, numbers = np.diff(X.indptr), np.arange(X.shape[1])
        with_zeros = numbers[counts < self.n_rows]
        features = np.concatenate([np.repeat(numbers, counts), with_zeros])
        values = np.concatenate([X.data, np.zeros(len(with_zeros))])
        rows = np.concatenate([X.indices, np.full(len(with_zeros), self.n_rows)])
        order = np.lexsort((values, features))
        self.values, self.rows = values[order], rows[order].astype(np.int32)
        self.starts = np.append(0, np.cumsum(np.bincount(features))).astype(np.int64)
        self.may_cut = np.append(np.diff(self.values) > 0, False)
        self.may_cut[self.starts[1:] - 1] = False
        self._join_rounded()
        if max_bins is not None:
            self._thin(np.ones(self.n_rows) if weights is None else weights, max_bins)

    def _join_rounded(self) -> None:
        """Allow no cut between values that only rounding parts."""
        firsts, counts = self.starts[:-1], np.diff(self.starts)
        largest = np.maximum.reduceat(np.abs(self.values), firsts)
        gaps = np.append(np.diff(self.values), 0)
        is_close = self.may_cut & (gaps <= np.repeat(rounding_reach(largest), counts))
        for feature in np.flatnonzero(np.logical_or.reduceat(is_close, firsts)):
            entries = slice(*self.starts[feature : feature + 2])
            values, may_cut = self.values[entries], self.may_cut[entries]
            cuts = np.flatnonzero(may_cut)
            may_cut[cuts] = are_apart(np.append(values[cuts], values[-1]))

    def _thin(self, weights: np.ndarray, max_bins: int) -> None:
        """Leave only the cuts that binning would make."""
        total, weights = weights.sum(), np.append(weights, 0)
        n_cuts = np.add.reduceat(self.may_cut, self.starts[:-1], dtype=np.intp)
        for feature in np.flatnonzero(n_cuts >= max_bins):
            entries = slice(*self.starts[feature : feature + 2])
            rows, may_cut = self.rows[entries], self.may_cut[entries]
            masses = weights[rows]
            masses[rows == self.n_rows] = max(total - masses.sum(), 0)
            cuts = np.flatnonzero(may_cut)
            masses = np.add.reduceat(masses, np.append(0, cuts + 1))
            may_cut[:] = False
            may_cut[cuts[choose_cuts(masses, max_bins)]] = True

    def best(self, search: Search) -> tuple[float, int, int]:
        """Return the score, feature and cut of the best split."""
        return search.among_sorted(self.rows, self.may_cut.view(np.uint8), self.starts)

    def split(self, feature: int, cut: int) -> tuple[float, np.ndarray]:
        """Return a cut's threshold, and which rows lie above it."""
        threshold = between(self.values[[cut]], self.values[[cut + 1]]).item()
        entries = slice(*self.starts[feature : feature + 2])
        above = np.full(self.n_rows + 1, threshold < 0)
        above[self.rows[entries]] = self.values[entries] > threshold
        return threshold, above[:-1]


Block = BinnedBlock | SortedBlock


def column_blocks(
    X: Matrix,
    weights: np.ndarray | None,
    n_classes: int,
    max_bins: int | None,
    n_threads: int = 1,
) -> list[Block]:
    """Prepare a checked matrix. The weights, all positive, place the bins."""
    n_rows, n_features = X.shape
    kind: Callable[..., Block] = SortedBlock
    if not isinstance(X, np.ndarray):
        X = X.tocsc()
        spans = _spans((np.diff(X.indptr) + 1.0) * n_classes / 2, SORTED_BLOCK)
    elif max_bins is None or max_bins > MAX_BINS:
        spans = _spans(np.full(n_features, n_rows * n_classes / 2), SORTED_BLOCK)
    else:
        n_groups = BINNED_BLOCK // (BINNED_GROUP * (n_rows + MAX_BINS * n_classes))
        width = BINNED_GROUP * max(n_groups, 1)
        kind, spans = BinnedBlock, pairwise([*range(0, n_features, width), n_features])
    return map_on_threads(
        lambda span: kind(X[:, span[0] : span[1]], span[0], weights, max_bins),
        list(spans),
        n_threads,
    )


def _spans(costs: np.ndarray, budget: int) -> Iterator[tuple[int, int]]:
    """Cut the features into runs that cost about ``budget`` each."""
    firsts = np.flatnonzero(np.diff(np.cumsum(costs) // budget, prepend=-1))
    return pairwise([*firsts.tolist(), len(costs)])
