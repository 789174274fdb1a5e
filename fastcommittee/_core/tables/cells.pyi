from collections.abc import Iterable
from typing import Self

import numpy as np
from typing_extensions import disjoint_base

from ..._tables.columns.field import PlainCells

@disjoint_base
class CellReader:
    def __new__(cls, readers: list[PlainCells], largest: float) -> Self: ...
    def read(
        self, rows: Iterable[object], keys: Iterable[object]
    ) -> tuple[np.ndarray, list[int]]: ...
