from typing import Self

import numpy as np
from typing_extensions import disjoint_base

LEAF: int
MISSING_LEFT: int
MISSING_RIGHT: int
LEVEL_SET: int
SET_BYTES: int

@disjoint_base
class Walker:
    def __new__(
        cls,
        features: np.ndarray,
        thresholds: np.ndarray,
        children: np.ndarray,
        kinds: np.ndarray,
        level_sets: np.ndarray,
    ) -> Self: ...
    @property
    def n_features(self) -> int: ...
    @property
    def n_values(self) -> int: ...

@disjoint_base
class RowBlock:
    def __new__(cls, X: np.ndarray) -> Self: ...
    def leaves(self, walker: Walker, columns: np.ndarray | None) -> np.ndarray: ...
    def add(
        self,
        walker: Walker,
        columns: np.ndarray | None,
        values: np.ndarray,
        sums: np.ndarray,
    ) -> None: ...
