from collections.abc import Iterable, Sequence
from typing import Self

import numpy as np
from typing_extensions import disjoint_base

@disjoint_base
class CellReader:
    def __new__(cls, readers: Sequence[object], largest: float) -> Self: ...
    def read(
        self, rows: Iterable[object], keys: Iterable[object]
    ) -> tuple[np.ndarray, list[int]]: ...
