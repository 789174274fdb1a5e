from typing import Self

import numpy as np
from typing_extensions import disjoint_base

from ..._base.data.compact_rows import Layout
from ..._tables.columns.scales import Scale

@disjoint_base
class Filler:
    def __new__(
        cls,
        n_sources: int,
        n_values: int,
        scales: list[tuple[int, Scale, int, int]],
        caps: list[tuple[int, int]],
        tables: list[tuple[int, np.ndarray, int]],
        soft_clip: float,
    ) -> Self: ...
    def fill(
        self,
        sources: np.ndarray,
        values: np.ndarray,
        places: np.ndarray,
        codes: np.ndarray,
        place_unit: float,
    ) -> None: ...

def expand(
    layout: Layout,
    values: np.ndarray,
    places: np.ndarray,
    codes: np.ndarray,
    out: np.ndarray,
) -> None: ...
