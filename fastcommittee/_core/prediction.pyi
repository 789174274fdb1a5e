from collections.abc import Iterable, Sequence

import numpy as np

from .data import Inputs
from .network import Network

class Predictor:
    def __init__(
        self,
        network: Network,
        inputs: Inputs,
        members: Iterable[tuple[Sequence[np.ndarray], Sequence[np.ndarray]]],
        features: Iterable[np.ndarray | None] | None = None,
    ) -> None: ...
    def predict(
        self, out: np.ndarray, first_row: int, n_rows: int, normalise: bool = False
    ) -> None: ...
