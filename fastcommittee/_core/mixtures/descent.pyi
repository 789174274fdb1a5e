from collections.abc import Sequence
from typing import Self

import numpy as np
from typing_extensions import disjoint_base

from ..networks.data import Inputs, Targets
from ..networks.network import Network
from .gate_tree import GateTree
from .mixture import Responses

@disjoint_base
class Descent:
    gates: Network
    expert: Network
    spreads: Network
    arrays: np.ndarray
    counters: tuple[int, float, float, float]
    rows_per_call: int
    def __new__(
        cls,
        tree: GateTree,
        gate_inputs: Inputs,
        expert_inputs: Inputs,
        targets: Targets,
        responses: Responses,
        sizes: Sequence[int],
        activation: str,
        *,
        batch_size: int = 1,
        stochastic: bool = False,
        tied: bool = False,
        alpha: float = 0,
        gate_alpha: float = 0,
        least_log_dispersion: float = -20,
        n_shared: int = 0,
        gate_shares: np.ndarray | None = None,
        stray_misfit: float = 0,
        stray_chance: float = 0,
    ) -> Self: ...
    def views(
        self, flat: np.ndarray
    ) -> tuple[list[np.ndarray], list[list[np.ndarray]], np.ndarray]: ...
    def shuffled(self, rows: np.ndarray) -> np.ndarray: ...
    def train(
        self,
        rows: np.ndarray,
        rate: float,
        ends_batch: bool,
        guide: np.ndarray | None = None,
    ) -> float: ...
