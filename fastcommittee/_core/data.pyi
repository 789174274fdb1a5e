from typing import Any

import numpy as np

class Inputs:
    matrix: Any
    n_rows: int
    n_columns: int
    def __init__(self, X: Any) -> None: ...

class Targets:
    values: np.ndarray
    weights: np.ndarray | None
    n_rows: int
    def __init__(
        self,
        values: np.ndarray,
        weights: np.ndarray | None = None,
        on: float = 1,
        off: float = 0,
    ) -> None: ...
    def with_weights(self, weights: np.ndarray) -> Targets: ...

class Floats:
    array: np.ndarray
    def __init__(self, size: int) -> None: ...
