from typing import Self

import numpy as np
from typing_extensions import disjoint_base

from ..worker_pool import WorkerPool
from .learner import Learner

def count_shards(learner: Learner) -> int: ...

@disjoint_base
class Shard:
    def __new__(cls, learner: Learner, is_first: bool) -> Self: ...
    def gradient_of(
        self, first: int, n_rows: int
    ) -> tuple[float, float, np.ndarray]: ...

@disjoint_base
class Team:
    def __new__(cls, learner: Learner, pool: WorkerPool) -> Self: ...
    def train(self) -> None: ...
