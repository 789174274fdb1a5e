import numpy as np

MAX_BINS: int
MISSING: int

def count_runs(ascending: np.ndarray) -> tuple[np.ndarray, np.ndarray]: ...
def even_cuts(masses: np.ndarray, cap: float, n_bins: int) -> np.ndarray: ...
def assign_bins(
    X: np.ndarray, thresholds: np.ndarray, starts: np.ndarray, codes: np.ndarray
) -> None: ...
