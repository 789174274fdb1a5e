from typing import Any, Self, final

import numpy as np

@final
class TreeSums:
    def __new__(cls, members: list[list[Any]], n_columns: int) -> Self: ...
    def fill(self, codes: np.ndarray, out: np.ndarray) -> None: ...
