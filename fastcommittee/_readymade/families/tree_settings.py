"""How the ready-made committee sizes its boosted trees."""

from typing import NamedTuple

from ..._trees.level_growth import Growth


class TreeStyle(NamedTuple):
    """One way to boost."""

    growth: Growth
    learning_rate: float
    n_rounds: int
    patience: int


def choose_bins(n_rows: int, effort: str) -> int:
    return 128


def choose_styles(n_rows: int, n_scores: int, effort: str) -> list[TreeStyle]:
    return [TreeStyle(Growth(6, True, 1, 3.0, 0.8, 0.5), 0.06, 2000, 50)]
