from collections.abc import Sequence
from typing import Self, final

import numpy as np

@final
class TreeSums:
    def __new__(cls, members: Sequence[Sequence[object]], n_columns: int) -> Self: ...
    def fill(self, codes: np.ndarray, out: np.ndarray) -> None: ...
