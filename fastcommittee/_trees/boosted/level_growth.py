"""How complete trees are grown, and how one fit is shared among threads."""

import math
from dataclasses import dataclass

import numpy as np

from ..._core.boosting.levels import LevelGrower, count_bytes
from ..._core.boosting.tiles import ROW_MULTIPLE, Tiles
from ..._core.worker_pool import WorkerPool

MAX_HISTOGRAM_BYTES = 8 << 30
BLOCK_ROWS = 1 << 15  # whose tile and cells stay in the second cache
MIN_BLOCK_ROWS = 1 << 12
BLOCK_SCORES = 1 << 21  # rows x outputs, so that Ctrl-C never waits long for a block
SHARD_ROWS = 1 << 13  # with fewer, adding up the shards costs more than it saves
THREAD_CELLS = 1 << 13  # with fewer, a thread's steps are shorter than its waits


@dataclass(frozen=True)
class Growth:
    """The shape of the trees, and what each may see.

    ``subsample`` is the share of the rows for a tree, and ``max_features`` the share of
    the columns for a level. A level draws among those of its tree, which are about
    ``tree_features`` of all: whole tiles, so that the others cost nothing, and no fewer
    than ``least_tiles``.
    """

    depth: int
    is_symmetric: bool
    min_samples_leaf: int
    l2: float
    subsample: float
    max_features: float
    tree_features: float = 1.0
    least_tiles: int = 1


def padded(values: np.ndarray) -> np.ndarray:
    """Return float32 values, with zeros after the last row as the kernels need them."""
    n_rows = values.shape[-1]
    out = np.zeros((*values.shape[:-1], n_rows + -n_rows % ROW_MULTIPLE), np.float32)
    out[..., :n_rows] = values
    return out


def make_grower(
    tiles: Tiles, growth: Growth, n_threads: int
) -> tuple[LevelGrower, WorkerPool]:
    """Return a grower, and a worker pool of as many threads as the table is worth."""
    n_cells = tiles.n_rows * tiles.n_columns * tiles.n_outputs
    n_threads = max(min(n_threads, n_cells // THREAD_CELLS), 1)
    block_rows = _block_rows(tiles.n_rows, tiles.n_outputs)
    n_shards = min(n_threads, math.ceil(tiles.n_rows / max(block_rows, SHARD_ROWS)))
    if count_bytes(tiles, growth.depth, n_shards, n_threads) > MAX_HISTOGRAM_BYTES // 8:
        n_shards = 1  # a table so wide has tiles enough for all the threads
    _check_size(tiles, growth.depth)
    pool = WorkerPool(min(n_threads, max(n_shards, tiles.n_tiles)))
    grower = LevelGrower(
        tiles,
        pool,
        depth=growth.depth,
        is_symmetric=growth.is_symmetric,
        l2=growth.l2,
        subsample=growth.subsample,
        n_drawn=math.ceil(growth.max_features * tiles.n_columns),
        n_drawn_tiles=max(
            math.ceil(growth.tree_features * tiles.n_tiles), growth.least_tiles
        ),
        block_rows=block_rows,
        n_shards=n_shards,
    )
    return grower, pool


def _block_rows(n_rows: int, n_outputs: int) -> int:
    """Cut the rows into equal blocks, in a number that 2, 4 or 8 threads share evenly."""
    n_blocks = math.ceil(n_rows / min(BLOCK_ROWS, BLOCK_SCORES // n_outputs))
    multiple = next(n for n in (8, 4, 2, 1) if n == 1 or n_rows >= n * MIN_BLOCK_ROWS)
    n_blocks += -n_blocks % multiple
    return math.ceil(n_rows / n_blocks / ROW_MULTIPLE) * ROW_MULTIPLE


def _check_size(tiles: Tiles, depth: int) -> None:
    if (size := count_bytes(tiles, depth, 1, 1)) > MAX_HISTOGRAM_BYTES:
        raise ValueError(
            f"Trees of depth {depth} on {tiles.n_columns:,} columns, with "
            f"{tiles.n_outputs:,} outputs, need {size / 2**30:,.0f} GiB of histograms, "
            f"and the limit is {MAX_HISTOGRAM_BYTES >> 30}. Lower max_depth or max_bins, "
            "or use fewer columns."
        )
