import numpy as np

MAX_BINS: int
BINNED_GROUP: int

def assign_bins(values: np.ndarray, thresholds: np.ndarray) -> np.ndarray: ...

class Labels:
    def __init__(self, codes: np.ndarray, n_classes: int) -> None: ...
    def tally(self, sides: np.ndarray, weights: np.ndarray) -> np.ndarray: ...
    def look_up(self, sides: np.ndarray, table: np.ndarray) -> np.ndarray: ...

class Search:
    def __init__(
        self,
        labels: Labels,
        weights: np.ndarray,
        totals: np.ndarray,
        by_gini: bool,
        tolerance: float,
    ) -> None: ...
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
