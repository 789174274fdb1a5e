from collections.abc import Callable, Iterable
from typing import Any, Self

import numpy as np
from typing_extensions import disjoint_base

@disjoint_base
class CellReader:
    def __new__(
        cls,
        numerals: Iterable[Callable[[str], object] | None],
        levels: Iterable[dict[Any, int]],
        largest: float,
    ) -> Self: ...
    def read(
        self, rows: Iterable[Any], keys: Iterable[Any]
    ) -> tuple[np.ndarray, np.ndarray, set[int]]: ...
