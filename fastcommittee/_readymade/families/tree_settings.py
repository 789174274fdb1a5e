"""How the ready-made committee sizes its boosted trees."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..._trees.boosted.level_growth import Growth

PATIENCE = 32  # at a learning rate of 0.1; a lower one gets more in proportion
ROUNDS_PER_EPOCH = 10  # that a number as max_iter allows
MANY_CELLS = 15_000  # rows x scores, past which the rate rises to bound the time
MOST_SMOOTHED_CELLS = 200_000  # more leave little to smooth
MOST_SAMPLED_ROWS = 150_000  # that choose a tree's tests. All of them give its values
TREE_POWER = 0.8  # a tree's share of the columns is this power of a level's
AMPLE_PATH = 70  # on a long table, where deeper trees and networks find the fine detail
LEAST_TILES = 6  # that a tree draws, of up to 16 columns each
USUAL_DEPTH = 6
LEAF_ROWS = 12  # on average, in the deepest trees that are worth growing
MAX_NODE_CELLS = 1 << 16  # leaves x columns x scores, of a tree deeper than usual


class TreeHyperparameters(NamedTuple):
    """One way to boost.

    ``path`` is the most that the learning rates of its rounds may sum to. If it
    ``derives``, the trees also read derived columns, and if it ``reads_idle``, a
    fold's idle inputs.
    """

    name: str
    growth: Growth
    max_bins: int
    learning_rate: float
    path: float = 140
    derives: bool = False
    reads_idle: bool = False

    def n_rounds(self, n_epochs: int | None) -> int:
        """Return the most rounds, given the user's limit on the networks' epochs."""
        n_rounds = round(self.path / self.learning_rate)
        if n_epochs is None:
            return n_rounds
        return min(n_rounds, ROUNDS_PER_EPOCH * n_epochs)

    @property
    def patience(self) -> int:
        """The rounds without a gain after which boosting stops."""
        return max(round(PATIENCE * 0.1 / self.learning_rate), 15)


# Sharp trees find exact rules and rare values. Smooth ones, on coarse bins and few
# columns at a time, do better on noisy tables and on many columns that are alike.
SHARP = TreeHyperparameters(
    "sharp",
    Growth(6, True, 1, l2=0.1, subsample=1, max_features=0.5),
    255,
    0.055,
    reads_idle=True,
)
SMOOTH = TreeHyperparameters(
    "smooth", Growth(6, True, 1, l2=1, subsample=0.6, max_features=0.15), 32, 0.07
)
SHALLOW = TreeHyperparameters(
    "shallow", Growth(3, True, 1, l2=3, subsample=0.7, max_features=0.3), 64, 0.08
)
# Deep trees gain where near neighbours share a target. Bushy ones are nearly a forest.
DEEP = TreeHyperparameters(
    "deep", Growth(8, False, 5, l2=2, subsample=0.7, max_features=0.3), 64, 0.06, 30
)
DEEPER = DEEP._replace(growth=replace(DEEP.growth, depth=10))
BUSHY = TreeHyperparameters(
    "bushy", Growth(8, False, 10, l2=3, subsample=0.6, max_features=0.2), 32, 0.07, 30
)
DERIVED = TreeHyperparameters(
    "derived",
    Growth(6, True, 1, l2=1, subsample=0.8, max_features=0.3),
    max_bins=64,
    learning_rate=0.08,
    path=50,
    derives=True,
)
DEEP_DERIVED = DERIVED._replace(
    name="deep derived",
    growth=Growth(8, False, 5, l2=1, subsample=0.8, max_features=0.3),
    path=30,
)


class TreeEffort(NamedTuple):
    """An effort's kinds of tree, the factor on their rates, and the fewest tiles of a tree.

    Trees that see few columns differ more. That pays if many small steps are averaged,
    but not where a few derived columns have most to say.
    """

    kinds: tuple[TreeHyperparameters, ...]
    rate_factor: float
    least_tiles: int = LEAST_TILES


TREE_EFFORTS = {
    "fast": TreeEffort((SHARP, SMOOTH, DERIVED), 2.4),
    "balanced": TreeEffort((SHARP, SMOOTH, DERIVED, DEEP), 1.0),
    "best": TreeEffort(
        (SHARP, SMOOTH, DERIVED, DEEPER, SHALLOW, BUSHY, DEEP_DERIVED),
        0.6,
        least_tiles=2,
    ),
}


def choose_kinds(
    n_rows: int, n_columns: int, n_scores: int, effort: str, is_ample: bool
) -> list[TreeHyperparameters]:
    """Return the kinds of tree to try on a table."""
    kinds, rate_factor, least_tiles = TREE_EFFORTS[effort]
    n_cells = n_rows * n_scores
    rate_factor *= float(np.clip((n_cells / MANY_CELLS) ** 0.4, 1, 3))
    n_leaves = min(n_rows / LEAF_ROWS, MAX_NODE_CELLS / (n_columns * n_scores))
    most_depth = max(round(math.log2(n_leaves)), USUAL_DEPTH)
    chosen = []
    for kind in kinds:
        if kind is SMOOTH and (is_ample or n_cells > MOST_SMOOTHED_CELLS):
            continue
        if kind in (DEEP, DEEPER) and most_depth == USUAL_DEPTH:
            continue
        growth = replace(
            kind.growth,
            depth=min(kind.growth.depth, most_depth),
            subsample=min(kind.growth.subsample, MOST_SAMPLED_ROWS / n_rows),
            least_tiles=LEAST_TILES if kind.derives else least_tiles,
            tree_features=kind.growth.max_features**TREE_POWER,
        )
        rate = rate_factor * kind.learning_rate
        path = min(kind.path, AMPLE_PATH) if is_ample else kind.path
        chosen.append(kind._replace(growth=growth, learning_rate=rate, path=path))
    return chosen
