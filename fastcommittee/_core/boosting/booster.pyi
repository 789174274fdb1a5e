from typing import Self, final

import numpy as np

from ..stopping import StoppingRule
from .leaves import Leaves

def check_trees(tests: np.ndarray, values: np.ndarray, n_columns: int) -> None: ...
def add_trees(
    tests: np.ndarray, values: np.ndarray, codes: np.ndarray, scores: np.ndarray
) -> None: ...

@final
class Rounds:
    sums: dict[str, float]
    def __new__(
        cls,
        leaves: Leaves,
        loss: str,
        parameter: float,
        targets: np.ndarray,
        validation_weights: np.ndarray,
        scores: np.ndarray,
        seed: int,
    ) -> Self: ...
    def run(
        self,
        first_round: int,
        tests: np.ndarray,
        values: np.ndarray,
        gains: np.ndarray,
        covers: np.ndarray,
        sums: np.ndarray,
        rule: StoppingRule,
    ) -> int: ...
    def is_finite(self) -> bool: ...
