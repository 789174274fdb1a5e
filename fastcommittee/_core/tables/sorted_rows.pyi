from typing import Self

import numpy as np
from typing_extensions import disjoint_base

@disjoint_base
class SortedRows:
    def __new__(
        cls, values: np.ndarray, y: np.ndarray, weights: np.ndarray
    ) -> Self: ...
    def best_split(
        self, first: int, end: int, least: int
    ) -> tuple[float, int, int, float]: ...
    def divide(self, first: int, end: int, column: int, place: int) -> None: ...
