from typing import Self

import numpy as np
from typing_extensions import disjoint_base

BINNED_GROUP: int

@disjoint_base
class Labels:
    def __new__(cls, codes: np.ndarray, n_classes: int) -> Self: ...
    def tally(self, sides: np.ndarray, weights: np.ndarray) -> np.ndarray: ...
    def look_up(self, sides: np.ndarray, table: np.ndarray) -> np.ndarray: ...

@disjoint_base
class Search:
    def __new__(
        cls,
        labels: Labels,
        weights: np.ndarray,
        totals: np.ndarray,
        by_gini: bool,
        tolerance: float,
    ) -> Self: ...
    def among_binned(
        self, codes: np.ndarray, n_cuts: np.ndarray
    ) -> tuple[float, int, int]: ...
    def among_sorted(
        self, rows: np.ndarray, may_cut: np.ndarray, starts: np.ndarray
    ) -> tuple[float, int, int]: ...

def sum_leaves(
    columns: np.ndarray,
    features: np.ndarray,
    thresholds: np.ndarray,
    leaves: np.ndarray,
) -> np.ndarray: ...
