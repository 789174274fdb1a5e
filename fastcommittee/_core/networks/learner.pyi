from collections.abc import Iterable
from typing import Self

import numpy as np
from typing_extensions import disjoint_base

from ..stopping import StoppingRule
from .data import Inputs, Targets
from .network import Network

@disjoint_base
class Rule:
    network: Network
    batch_size: int
    per_row: bool
    alpha: float
    n_moments: int
    def __new__(
        cls,
        network: Network,
        *,
        batch_size: int = 1,
        adam: bool = False,
        momentum: float = 0,
        nesterov: bool = False,
        beta_1: float = 0.9,
        beta_2: float = 0.999,
        epsilon: float = 1e-8,
        alpha: float = 0,
        weight_decay: float = 0,
        dropout: float = 0,
        masks: Iterable[np.ndarray] | None = None,
        keeps_velocity: bool = False,
        scale_rate: float = 1,
        shuffle: bool = False,
        schedule: str = "constant",
        power_t: float = 0.5,
        period: int = 1,
        warmup_steps: float = 0,
        loss_scale: float = 1,
    ) -> Self: ...

@disjoint_base
class Learner:
    rule: Rule
    network: Network
    features: np.ndarray | None
    arrays: np.ndarray
    n_rows: int
    epoch: int
    max_epochs: int
    epochs_before: int
    rows_seen: int
    stopping: StoppingRule
    rate: float
    rate_factor: float
    loss_curve: list[float]
    state: str
    counters: tuple[int, float, float]
    def __new__(
        cls,
        rule: Rule,
        inputs: Inputs,
        targets: Targets,
        rows: np.ndarray,
        *,
        rate: float,
        max_epochs: int,
        seed: int = 0,
        features: np.ndarray | None = None,
        chances: np.ndarray | None = None,
        keeps_rows: bool = True,
        validation_interval: int = 0,
        stopping: StoppingRule | None = None,
    ) -> Self: ...
    def stop(self) -> None: ...
    def validate(self, loss: float) -> bool: ...
    def evaluate(
        self,
        inputs: Inputs,
        targets: Targets,
        rows: np.ndarray,
        outputs: np.ndarray | None = None,
        flat: np.ndarray | None = None,
    ) -> tuple[float, float]: ...
    def gradient(self, first: int, n_rows: int) -> tuple[float, float, np.ndarray]: ...
