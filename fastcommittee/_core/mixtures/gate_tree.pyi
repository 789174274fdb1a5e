from collections.abc import Iterable
from typing import Self

import numpy as np
from typing_extensions import disjoint_base

MAX_LEAVES: int
MAX_DEPTH: int

@disjoint_base
class GateTree:
    branching: tuple[int | tuple[int, ...], ...]
    n_leaves: int
    n_branches: int
    levels: tuple[tuple[slice, tuple[int, ...]], ...]
    runs: tuple[tuple[slice, int], ...]
    gates: list[range]
    def __new__(cls, branching: Iterable[int | tuple[int, ...]]) -> Self: ...
    def totals(self, leaves: np.ndarray) -> np.ndarray: ...
