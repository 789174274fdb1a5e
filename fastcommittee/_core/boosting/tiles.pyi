from typing import Self

import numpy as np
from typing_extensions import disjoint_base

MAX_ROWS: int
ROW_MULTIPLE: int

@disjoint_base
class Tiles:
    n_tiles: int
    n_rows: int
    n_columns: int
    n_outputs: int
    def __new__(
        cls,
        codes: np.ndarray,
        weights: np.ndarray,
        is_category: np.ndarray,
        signs: np.ndarray,
        n_outputs: int,
        min_rows: int,
        has_fixed_curvature: bool = False,
    ) -> Self: ...
