"""A fitted tree as arrays of nodes, and rows sent down many trees at once."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..._base.frozen import Frozen
from ..._base.parallel.tasks import Progress, map_on_threads
from ..._base.stored import InconsistencyError, expect, expect_array, record
from ..._base.types import Matrix, Sparse
from ..._core.trees.walker import LEAF, SET_BYTES, RowBlock, Walker

# Of X: enough rows to pay for bringing a deep tree into the cache.
BLOCK_VALUES = 1 << 19
LEAST_BLOCK = 1 << 15  # rows x trees that pay for a thread


@record
@dataclass(frozen=True, eq=False)
class Nodes(Frozen):
    """One tree on the matrix of a `FeatureMap`. The root is node 0.

    Attributes
    ----------
    features : ndarray of int32
        Each node's feature, or `LEAF`.
    thresholds : ndarray of float64
        A number above this goes right. For a category, the row of ``level_sets``.
    children : ndarray of int32
        The left child, which the right one follows. For a leaf, the row of ``values``.
    kinds : ndarray of uint8
        `MISSING_LEFT` or `MISSING_RIGHT` for a number, and `LEVEL_SET` for a category.
    level_sets : ndarray of uint8, of shape (n_sets, SET_BYTES)
        A bit, the lowest first, for each code that goes right, `MISSING` among them.
    values : ndarray of float64, of shape (n_values, n_outputs)
        Means, or shares of the classes. Leaves may share a row.
    """

    features: np.ndarray
    thresholds: np.ndarray
    children: np.ndarray
    kinds: np.ndarray
    level_sets: np.ndarray
    values: np.ndarray

    @cached_property
    def walker(self) -> Walker:
        """The compiled form, which is made on first use and never stored."""
        by_node = self.features, self.thresholds, self.children, self.kinds
        return Walker(*by_node, self.level_sets)

    def check_stored(self, n_features: int, n_outputs: int) -> None:
        """Refuse arrays from a file that are not a tree of this size."""
        expect_array(self.features, "features", "i", None)
        expect_array(self.thresholds, "thresholds", "f", None)
        expect_array(self.level_sets, "level_sets", "u", None, SET_BYTES)
        expect_array(self.values, "values", "f", None, n_outputs)
        is_packed = self.values.dtype == np.float64 and self.values.flags.c_contiguous
        expect(is_packed, "values has the wrong type")
        try:
            walker = self.walker
        except ValueError as error:
            raise InconsistencyError(str(error).rstrip(".")) from None
        expect(walker.n_features <= n_features, "a split's feature is out of range")
        expect(walker.n_values <= len(self.values), "a leaf's value is out of range")
        lefts = np.sort(self.children[self.features != LEAF])
        is_tree = len(self.features) == 2 * len(lefts) + 1
        is_tree &= np.array_equal(lefts, 2 * np.arange(len(lefts)) + 1)
        expect(is_tree, "a node has no parent, or more than one")


class Placed(NamedTuple):
    """A tree, and the column of X for each of its features; None is all, in order."""

    nodes: Nodes
    columns: np.ndarray | None = None


def find_leaves(nodes: Nodes, X: Matrix, n_threads: int = 1) -> np.ndarray:
    """Return the node at which each row ends."""
    leaves = np.empty(X.shape[0], np.int32)

    def visit(index: int, tree: Placed, block: RowBlock, rows: slice) -> None:
        leaves[rows] = block.leaves(nodes.walker, tree.columns)

    _visit_blocks(visit, [Placed(nodes)], X, n_threads)
    return leaves


def sum_trees(
    trees: Sequence[Placed], tables: Sequence[np.ndarray], X: Matrix, n_threads: int = 1
) -> np.ndarray:
    """Add up, in order, the rows of the tables that stand in for the trees' values."""
    sums = np.zeros((X.shape[0], tables[0].shape[1]))

    def visit(index: int, tree: Placed, block: RowBlock, rows: slice) -> None:
        block.add(tree.nodes.walker, tree.columns, tables[index], sums[rows])

    _visit_blocks(visit, trees, X, n_threads)
    return sums


def _visit_blocks(
    visit: Callable[[int, Placed, RowBlock, slice], None],
    trees: Sequence[Placed],
    X: Matrix,
    n_threads: int,
) -> None:
    """Show each block of rows to all the trees. The blocks are shared among threads."""
    if not isinstance(X, np.ndarray):
        trees, X = _on_used_columns(trees, X)
    n_rows, progress = X.shape[0], Progress()
    n_threads = max(min(n_threads, n_rows * len(trees) // LEAST_BLOCK), 1)
    n_blocks = n_threads * -(-n_rows * X.shape[1] // (n_threads * BLOCK_VALUES))
    step = -(-n_rows // n_blocks)

    def visit_block(first: int) -> None:
        rows = slice(first, first + step)
        dense = X[rows] if isinstance(X, np.ndarray) else X[rows].toarray()
        block = RowBlock(np.ascontiguousarray(dense, np.float64))
        for index, tree in enumerate(trees):
            visit(index, tree, block, rows)
            progress.advance()

    map_on_threads(visit_block, range(0, n_rows, step), n_threads, progress)


def _on_used_columns(trees: Sequence[Placed], X: Sparse) -> tuple[list[Placed], Matrix]:
    """Drop the columns of a sparse X that no split reads, since blocks are made dense."""
    is_used = np.zeros(X.shape[1], bool)
    is_used[0] = True  # a tree of one leaf reads it, to no effect
    for nodes, columns in trees:
        features = nodes.features[nodes.features != LEAF]
        is_used[features if columns is None else columns[features]] = True
    places = np.cumsum(is_used, dtype=np.int32) - 1
    moved = [
        Placed(nodes, places if own is None else places[own]) for nodes, own in trees
    ]
    return moved, X[:, np.flatnonzero(is_used)].tocsr()
