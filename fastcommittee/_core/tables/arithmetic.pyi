import numpy as np

SYMBOLS: str
GREATEST_RESULT: float

def combine(
    numbers: np.ndarray, formulas: np.ndarray, least_divisors: np.ndarray
) -> np.ndarray: ...
