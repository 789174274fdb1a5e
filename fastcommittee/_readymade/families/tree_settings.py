"""How the ready-made committee sizes its boosted trees."""

from typing import NamedTuple

import numpy as np

from ..._trees.boosted.level_growth import Growth

# At a learning rate of 0.1; a lower one gets more in proportion.
N_ROUNDS, PATIENCE = 1400, 32
ROUNDS_PER_EPOCH = 10  # that a number as max_iter allows
MANY_CELLS = 40_000  # rows x scores, past which the rate rises to bound the time


class TreeHyperparameters(NamedTuple):
    """One way to boost."""

    growth: Growth
    max_bins: int
    learning_rate: float

    def n_rounds(self, n_epochs: int | None) -> int:
        """Return the most rounds, given the user's limit on the networks' epochs."""
        n_rounds = round(N_ROUNDS * 0.1 / self.learning_rate)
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
    Growth(6, True, 1, l2=0.1, subsample=1, max_features=0.5), 255, 0.055
)
SMOOTH = TreeHyperparameters(
    Growth(6, True, 1, l2=1, subsample=0.6, max_features=0.15), 32, 0.07
)
SHALLOW = TreeHyperparameters(
    Growth(3, True, 1, l2=1, subsample=1, max_features=0.5), 255, 0.1
)
DEPTHWISE = TreeHyperparameters(
    Growth(6, False, 5, l2=1, subsample=0.8, max_features=0.25), 255, 0.05
)

# Each effort's kinds of tree, and the factor on their rates.
KINDS: dict[str, tuple[tuple[TreeHyperparameters, ...], float]] = {
    "fast": ((SHARP, SMOOTH), 2.4),
    "balanced": ((SHARP, SMOOTH), 1.0),
    "best": ((SHARP, SMOOTH, DEPTHWISE, SHALLOW), 0.7),
}


def choose_kinds(n_rows: int, n_scores: int, effort: str) -> list[TreeHyperparameters]:
    """Return the kinds of tree to try on a table."""
    kinds, rate_factor = KINDS[effort]
    size = n_rows * n_scores / MANY_CELLS
    if size > 5:  # so much evidence leaves little for smoothing to do
        kinds = tuple(kind for kind in kinds if kind is not SMOOTH)
    rate_factor *= float(np.clip(size**0.4, 1, 3))
    return [
        kind._replace(learning_rate=rate_factor * kind.learning_rate) for kind in kinds
    ]
