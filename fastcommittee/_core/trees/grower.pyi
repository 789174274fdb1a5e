from typing import Self

import numpy as np
from typing_extensions import disjoint_base

CRITERIA: dict[str, int]
MAX_OUTPUTS: int

@disjoint_base
class GrowthData:
    def __new__(
        cls,
        codes: np.ndarray,
        thresholds: np.ndarray,
        starts: np.ndarray,
        is_category: np.ndarray,
        targets: np.ndarray,
        n_outputs: int,
        criterion: str,
    ) -> Self: ...

@disjoint_base
class NodeGrower:
    def __new__(
        cls,
        problem: GrowthData,
        weights: np.ndarray,
        columns: np.ndarray,
        max_depth: int,
        min_leaf: int,
        max_features: int,
        seed: int,
        is_random: bool = False,
    ) -> Self: ...
    def advance(self, budget: int) -> bool: ...
    def result(self) -> tuple[np.ndarray, ...]: ...
