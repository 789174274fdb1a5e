from collections.abc import Iterable
from typing import Self

import numpy as np
from typing_extensions import disjoint_base

from .data import Inputs

MAX_LAYERS: int
MAX_WEIGHTS: int
MAX_OUTPUTS: int

@disjoint_base
class Network:
    lanes: int
    sizes: tuple[int, ...]
    skip_connections: bool
    scales_inputs: bool
    looks_up: bool
    reads_sparse: bool
    shapes: list[tuple[int, int]]
    n_parameters: int
    n_weights: int
    rows_per_call: int
    def __new__(
        cls,
        sizes: Iterable[int],
        hidden: str,
        output: str,
        loss: str,
        skip_connections: bool = False,
        scales_inputs: bool = False,
        loss_parameter: float = 0,
        looks_up: bool = False,
        reads_sparse: bool = False,
        is_narrow: bool = False,
    ) -> Self: ...
    def rows_worth_a_thread(self, inputs: Inputs) -> int: ...
    def rows_at_once(self, inputs: Inputs) -> int: ...
    def views(self, flat: np.ndarray) -> list[np.ndarray]: ...
    def pack(
        self, arrays: Iterable[np.ndarray], flat: np.ndarray | None = None
    ) -> np.ndarray: ...
    def unpack(self, flat: np.ndarray) -> list[np.ndarray]: ...
