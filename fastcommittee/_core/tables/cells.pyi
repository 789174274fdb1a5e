from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from typing_extensions import disjoint_base

@disjoint_base
class CellReader:
    def __new__(cls, readers: list[Any], largest: float) -> Self: ...
    def read(
        self, rows: Iterable[Any], keys: Iterable[Any]
    ) -> tuple[np.ndarray, list[int]]: ...
