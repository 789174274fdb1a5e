from typing import Self, final

import numpy as np

def score_levels(
    levels: np.ndarray, residuals: np.ndarray, prior: float
) -> np.ndarray: ...

@final
class KeyIndex:
    def __new__(cls, keys: np.ndarray) -> Self: ...
    @property
    def keys(self) -> np.ndarray: ...
    def places(self, keys: np.ndarray) -> np.ndarray: ...

@final
class CrossCodes:
    def __new__(
        cls, crosses: list[tuple[list[int], np.ndarray, np.ndarray]], level_bits: int
    ) -> Self: ...
    def fill(self, levels: np.ndarray, codes: np.ndarray) -> None: ...
