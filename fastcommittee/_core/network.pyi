from collections.abc import Iterable

import numpy as np

MAX_LAYERS: int
MAX_WEIGHTS: int
MAX_OUTPUTS: int

class Network:
    lanes: int
    sizes: tuple[int, ...]
    skip_connections: bool
    scales_inputs: bool
    shapes: list[tuple[int, int]]
    n_parameters: int
    n_weights: int
    rows_per_call: int
    def __init__(
        self,
        sizes: Iterable[int],
        hidden: str,
        output: str,
        loss: str,
        skip_connections: bool = False,
        scales_inputs: bool = False,
    ) -> None: ...
    def views(self, flat: np.ndarray) -> list[np.ndarray]: ...
    def pack(
        self, arrays: Iterable[np.ndarray], flat: np.ndarray | None = None
    ) -> np.ndarray: ...
    def unpack(self, flat: np.ndarray) -> list[np.ndarray]: ...
