"""The binned table: a byte a value, column by column, made once for any number of trees."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ..._base.checks.validation import row_blocks
from ..._base.data.rounding import are_apart
from ..._base.parallel.tasks import map_on_threads
from ..._base.stored import expect, expect_array, record
from ..._base.types import Matrix
from ..._core.sampling import draw_uniform
from ..._core.tables.binning import (
    MISSING,
    assign_bins,
    count_runs,
    cuts_at,
    float32_edges,
)
from .features import FeatureMap, FeatureRows
from .thresholds import between

MAX_VALUE_BINS = MISSING  # the codes below it
MEAN_BINS = 32  # finer ones would let trees read a row's fold, and so its target
SAMPLE_ROWS = 1 << 17  # enough to place 255 bins to within 5% of their mass
GROUP = 8  # columns that are gathered together, since they share cache lines
MAX_SPARSE_CELLS = 1 << 32  # the codes are dense even if X is not
FLOAT32_SLACK = 1 / 32  # of a bin, by which its edge may move to suit float32

# From a number of bins n to the edges between them, with all the mass running from 0 to n.
Spacing = Callable[[int], np.ndarray]


class Gaps(NamedTuple):
    """The values on either side of a column's cuts, and any mask of the cuts that may move."""

    lows: np.ndarray
    highs: np.ndarray
    may_move: np.ndarray | None


def even_edges(n_bins: int) -> np.ndarray:
    """Space bins of equal mass."""
    return np.arange(1.0, n_bins)


def fine_tailed_edges(n_bins: int) -> np.ndarray:
    """Space bins that narrow towards both ends, and are 1.5 times as wide in the middle.

    A deep tree's best cut of a useless feature tends to lie near an end, where it wastes
    few rows. With even bins a forest lacks those cuts, and errs by up to 4% more.
    """
    share = np.arange(1, n_bins) / n_bins
    return n_bins * share * share * (3 - 2 * share)


@record
@dataclass(frozen=True)
class Bins:
    """What it takes to bin later rows as the training rows were.

    A value's code is the number of its column's thresholds below it, so ``code <= c``
    says the same as ``value <= thresholds_of(column)[c]``. A category's code is its
    place among the map's levels. `MISSING` is that of a missing value, and of the
    lightest levels if there are more than bins.

    Attributes
    ----------
    features : FeatureMap
    thresholds : ndarray of float64
        Those of all the columns, end to end.
    starts : ndarray of int64, of shape (n_columns + 1,)
        Where each column's thresholds begin.
    """

    features: FeatureMap
    thresholds: np.ndarray
    starts: np.ndarray

    @property
    def n_bins(self) -> np.ndarray:
        """The number of bins of each column, without that of the missing values."""
        return np.diff(self.starts) + 1

    @property
    def is_category(self) -> np.ndarray:
        """Whether each column's codes are levels, which have no order."""
        marks = np.zeros(self.features.n_features, bool)
        marks[list(self.features.levels)] = True
        return marks

    def check_stored(self, n_columns: int) -> None:
        """Refuse what a file gave, unless it can bin a table of this width."""
        self.features.check_stored()
        is_own = self.features.schema.n_columns == n_columns
        expect(is_own, "the bins are of other columns")
        thresholds = expect_array(self.thresholds, "thresholds", "f", None)
        starts = expect_array(self.starts, "starts", "i", self.features.n_features + 1)
        fits = thresholds.itemsize == starts.itemsize == 8
        fits &= starts[0] == 0 and starts[-1] == len(thresholds)
        fits &= self.n_bins.min() >= 1 and self.n_bins.max() <= MAX_VALUE_BINS
        expect(fits, "the thresholds are not shared out among the columns")
        falls = np.flatnonzero(np.diff(thresholds) <= 0) + 1
        expect(np.isin(falls, starts).all(), "a column's thresholds do not ascend")

    def thresholds_of(self, column: int) -> np.ndarray:
        """Return one column's thresholds."""
        return self.thresholds[self.starts[column] : self.starts[column + 1]]

    def codes(self, matrix: Matrix, n_threads: int = 1) -> np.ndarray:
        """Bin the rows of a matrix of features, as columns x rows."""
        codes = np.empty(matrix.shape[::-1], np.uint8)
        n_bins, levels = self.n_bins, self.features.levels
        crowded = [place for place in levels if len(levels[place]) > n_bins[place]]

        def fill(rows: slice) -> None:
            block = _dense(matrix[rows])
            assign_bins(block, self.thresholds, self.starts, codes[:, rows])
            for place in crowded:
                codes[place, rows][block[:, place] >= n_bins[place]] = MISSING

        map_on_threads(fill, row_blocks(*matrix.shape), n_threads)
        return codes


@dataclass(frozen=True)
class BinnedTable:
    """The training rows' codes (uint8, columns x rows), and their bins."""

    bins: Bins
    codes: np.ndarray


def bin_matrix(
    X: FeatureRows,
    weights: np.ndarray | None,
    max_bins: int,
    n_threads: int = 1,
    *,
    spacing: Spacing = even_edges,
) -> BinnedTable:
    """Bin a table that has been read. Rows of weight 0 get codes, but place no bins."""
    matrix = X.matrix
    if sparse.issparse(matrix) and matrix.shape[0] * matrix.shape[1] > MAX_SPARSE_CELLS:
        raise ValueError(
            f"Trees keep a byte for every cell, zero or not, and take a sparse X of at "
            f"most {MAX_SPARSE_CELLS:,} cells, not one of shape {matrix.shape}."
        )
    rows = _sample(matrix.shape[0], weights)
    weights = None if weights is None else near_one(weights[rows])
    bins = learn_bins(X.features, matrix, rows, weights, max_bins, n_threads, spacing)
    return BinnedTable(bins, bins.codes(matrix, n_threads))


def bin_numbers(
    matrix: np.ndarray, max_bins: int, weights: np.ndarray | None = None
) -> BinnedTable:
    """Bin rows x columns of bare numbers."""
    rows = FeatureRows(FeatureMap.plain(matrix.shape[1]), matrix)
    return bin_matrix(rows, weights, max_bins)


def learn_bins(
    features: FeatureMap,
    matrix: Matrix,
    rows: np.ndarray | slice,
    weights: np.ndarray | None,
    max_bins: int,
    n_threads: int = 1,
    spacing: Spacing = even_edges,
) -> Bins:
    """Place the bins by some of the rows, whose weights are all positive."""
    if not isinstance(matrix, np.ndarray):
        matrix, rows = matrix[rows].tocsc(), slice(None)

    def learn(first: int) -> list[Gaps]:
        columns = np.array(_dense(matrix[rows, first : first + GROUP]).T, order="C")
        return [_gaps_to_cut(column, weights, max_bins, spacing) for column in columns]

    is_small = matrix.shape[0] < 10_000  # threads would only wait for the GIL
    firsts = range(0, features.n_features, GROUP)
    groups = map_on_threads(learn, firsts, 1 if is_small else n_threads)
    thresholds = _thresholds([gaps for group in groups for gaps in group])
    for place, labels in features.levels.items():
        thresholds[place] = np.arange(1, min(len(labels), max_bins)) - 0.5
    starts = np.cumsum([0, *map(len, thresholds)], dtype=np.int64)
    return Bins(features, np.concatenate(thresholds), starts)


def near_one(weights: np.ndarray) -> np.ndarray:
    """Scale weights by a power of 2, which is exact, so that their squares are finite."""
    scaled = np.ldexp(weights, -np.frexp(weights.max())[1])
    return np.maximum(scaled, np.finfo(np.float64).tiny)


def _sample(n_rows: int, weights: np.ndarray | None) -> np.ndarray | slice:
    """Choose the rows that place the bins: of many, one from each of equal stretches."""
    present = None if weights is None or weights.all() else np.flatnonzero(weights)
    n_present = n_rows if present is None else len(present)
    if n_present <= SAMPLE_ROWS:
        return slice(None) if present is None else present
    edges = np.arange(SAMPLE_ROWS + 1, dtype=np.int64) * n_present // SAMPLE_ROWS
    # At random, since a fixed step could fall in with a period of the data.
    places = edges[:-1] + draw_uniform(1 << 30, SAMPLE_ROWS, 0) % np.diff(edges)
    return places if present is None else present[places]


def _gaps_to_cut(
    column: np.ndarray, weights: np.ndarray | None, max_bins: int, spacing: Spacing
) -> Gaps:
    """Choose where to cut a column, which is a copy that may be sorted."""
    if weights is None:
        column.sort()
        values, masses = count_runs(column)
    else:
        values, places = np.unique(column, return_inverse=True)
        values = values[~np.isnan(values)].astype(np.float64)
        masses = np.bincount(places, weights)[: len(values)]
    if (is_apart := are_apart(values)).all():
        below = cuts = choose_cuts(masses, max_bins, spacing)
    else:
        joined = np.flatnonzero(~is_apart)  # each to the value after it
        runs = joined - np.arange(len(joined))
        masses, moved = np.delete(masses, joined), masses[joined]
        np.add.at(masses, runs, moved)
        cuts = choose_cuts(masses, max_bins, spacing)
        below = cuts + runs.searchsorted(cuts, "right")
    is_light = None
    if len(masses) > max_bins and len(cuts) > 1:
        is_light = np.maximum(masses[cuts], masses[cuts + 1]) <= masses.sum() / max_bins
    return Gaps(values[below], values[1:][below], is_light)


def _thresholds(columns: list[Gaps]) -> list[np.ndarray]:
    """Place the thresholds of all the columns at once, since there may be thousands."""
    lows, highs, may_move = zip(*columns, strict=True)
    ends = np.cumsum(list(map(len, lows)))
    by_column = np.split(
        between(np.concatenate(lows), np.concatenate(highs)), ends[:-1]
    )
    return [
        own if is_light is None else _suited_to_float32(own, is_light)
        for own, is_light in zip(by_column, may_move, strict=True)
    ]


def _suited_to_float32(thresholds: np.ndarray, may_move: np.ndarray) -> np.ndarray:
    """Move the cuts that fell between near neighbours by chance, and could as well not."""
    edges = float32_edges(thresholds)
    if (edges == thresholds).all():
        return thresholds
    widths = np.diff(thresholds)
    room = np.minimum(np.append(widths, np.inf), np.append(np.inf, widths))
    is_near = np.abs(edges - thresholds) <= FLOAT32_SLACK * room
    return np.where(may_move & is_near, edges, thresholds)


def choose_cuts(
    masses: np.ndarray, max_bins: int, spacing: Spacing = even_edges
) -> np.ndarray:
    """List the distinct values after which to cut, given the mass of each."""
    if len(masses) <= max_bins:
        return np.arange(len(masses) - 1)
    # A value too heavy for one bin counts as one, or it would use up the others' bins.
    size, n_heavy = masses.sum() / max_bins, 0
    while True:
        n_before, n_heavy = n_heavy, int(np.count_nonzero(masses > size))
        if not n_before < n_heavy < max_bins:
            break
        size = masses[masses <= size].sum() / (max_bins - n_heavy)
    return cuts_at(masses, size if n_heavy else np.inf, spacing(max_bins))


def mean_thresholds(means: np.ndarray, masses: np.ndarray) -> np.ndarray:
    """Bin the means of some levels, given their rows, with no cut inside a level."""
    values, places = np.unique(means, return_inverse=True)
    cuts = choose_cuts(np.bincount(places, masses + 1e-3), MEAN_BINS)
    return between(values[cuts], values[cuts + 1])


def _dense(block: Matrix) -> np.ndarray:
    return block if isinstance(block, np.ndarray) else block.toarray()
