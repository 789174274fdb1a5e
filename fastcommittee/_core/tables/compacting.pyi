from collections.abc import Sequence
from typing import Self

import numpy as np
from typing_extensions import disjoint_base

@disjoint_base
class Filler:
    def __new__(
        cls,
        n_sources: int,
        n_values: int,
        scales: Sequence[tuple[int, object, int, int]],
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
    layout: object,
    values: np.ndarray,
    places: np.ndarray,
    codes: np.ndarray,
    out: np.ndarray,
) -> None: ...
