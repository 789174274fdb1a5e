from typing import Any, Self

import numpy as np
from typing_extensions import disjoint_base

def column_sums(
    X: np.ndarray, rows: np.ndarray, origin: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]: ...

@disjoint_base
class Inputs:
    matrix: Any  # the dense, sparse or compact rows that it was made of
    n_rows: int
    n_columns: int
    density: float
    is_compact: bool
    has_few_values: bool
    def __new__(cls, X: object) -> Self: ...

@disjoint_base
class Targets:
    values: np.ndarray
    weights: np.ndarray | None
    output_weights: np.ndarray | None
    n_rows: int
    def __new__(
        cls,
        values: np.ndarray,
        weights: np.ndarray | None = None,
        on: float = 1,
        off: float = 0,
        output_weights: np.ndarray | None = None,
    ) -> Self: ...
    def with_weights(self, weights: np.ndarray) -> Targets: ...
    def with_output_weights(self, output_weights: np.ndarray | None) -> Targets: ...

@disjoint_base
class Floats:
    array: np.ndarray
    def __new__(cls, size: int) -> Self: ...
