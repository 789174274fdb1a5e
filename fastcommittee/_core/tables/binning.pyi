import numpy as np

MAX_BINS: int
MISSING: int

def count_runs(ascending: np.ndarray) -> tuple[np.ndarray, np.ndarray]: ...
def cuts_at(masses: np.ndarray, cap: float, edges: np.ndarray) -> np.ndarray: ...
def assign_bins(
    X: np.ndarray, thresholds: np.ndarray, starts: np.ndarray, codes: np.ndarray
) -> None: ...
