from typing import Self, final

import numpy as np

from ..._boosting.gradient.booster import Boosted

@final
class TreeSums:
    def __new__(cls, members: list[list[Boosted]], n_columns: int) -> Self: ...
    def fill(self, codes: np.ndarray, out: np.ndarray) -> None: ...
