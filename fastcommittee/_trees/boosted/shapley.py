"""Exact path-dependent Shapley values of complete trees (Lundberg et al. 2020)."""

import functools

import numpy as np

from ..._base.checks.memory import check_memory
from ..._base.parallel.tasks import Progress, map_on_threads
from ..._core.explaining import add_shapley_values
from .complete import CALL_WORK, CompleteTrees
from .level_growth import ROW_MULTIPLE

BLOCK_VALUES = 1 << 18  # rows x players x outputs, which stay in the cache
MIN_BLOCK_ROWS = 256


def shapley_values(
    trees: CompleteTrees,
    codes: np.ndarray,
    players: np.ndarray,
    n_players: int,
    n_threads: int = 1,
) -> np.ndarray:
    """Return rows x players x outputs, which add up to the trees less `mean_outputs`.

    The codes are columns x rows. ``players`` numbers each column's player, and columns
    with one player are known or unknown together. An unknown player sends a row both
    ways, in proportion to the covers, or evenly at a node that has none.
    """
    (_, n_outputs, n_leaves), n_rows = trees.values.shape, codes.shape[1]
    what = f"Explaining {n_rows:,} rows x {n_players:,} columns x {n_outputs:,} outputs"
    check_memory(
        8 * n_rows * n_players * n_outputs, what, "Explain fewer rows at a time."
    )
    depth, players = n_leaves.bit_length() - 1, np.ascontiguousarray(players, np.int32)
    block_rows = min(BLOCK_VALUES // (n_players * n_outputs), -(-n_rows // n_threads))
    block_rows = max(block_rows, MIN_BLOCK_ROWS)
    # A symmetric tree is walked once for each leaf that has rows, which then look it up.
    n_walks = min(block_rows, n_leaves) if trees.tests.shape[1] == depth else block_rows
    step = CALL_WORK // (n_outputs * (n_walks * n_leaves + block_rows)) + 1
    values, progress = np.empty((n_rows, n_players, n_outputs)), Progress()

    def fill(first_row: int) -> None:
        rows = slice(first_row, first_row + block_rows)
        n = len(values[rows])
        block = np.zeros((len(codes), n + -n % ROW_MULTIPLE), np.uint8)
        block[:, :n] = codes[:, rows]
        sums = np.zeros((n_players, n_outputs, block.shape[1]), np.float32)
        for first in range(0, len(trees), step):
            some = trees[first : first + step]
            game = some.tests, some.values, some.covers, players, _gauss_rule(depth)
            add_shapley_values(*game, block, sums)
            progress.advance()
        values[rows] = sums.transpose(2, 0, 1)[:n]

    map_on_threads(fill, range(0, n_rows, block_rows), n_threads, progress)
    return values


def mean_outputs(trees: CompleteTrees) -> np.ndarray:
    """Return the trees' sum for a row of which nothing is known."""
    covers = trees.covers.astype(np.float64)
    covers[~covers.any(axis=1)] = 1
    shares = covers / covers.sum(axis=1, keepdims=True)
    return np.einsum("tkl,tl->k", trees.values, shares)


@functools.cache
def _gauss_rule(depth: int) -> np.ndarray:
    """Return points and weights that integrate any degree below ``depth`` over (0, 1)."""
    points, weights = np.polynomial.legendre.leggauss((depth + 1) // 2)
    return np.array([points + 1, weights]) / 2
