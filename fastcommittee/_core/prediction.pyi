from collections.abc import Iterable, Sequence
from typing import Self

import numpy as np
from typing_extensions import disjoint_base

from .data import Inputs
from .network import Network

@disjoint_base
class Predictor:
    def __new__(
        cls,
        network: Network,
        inputs: Inputs,
        members: Iterable[tuple[Sequence[np.ndarray], Sequence[np.ndarray]]],
        features: Iterable[np.ndarray | None] | None = None,
    ) -> Self: ...
    def predict(
        self, out: np.ndarray, first_row: int, n_rows: int, normalise: bool = False
    ) -> None: ...
