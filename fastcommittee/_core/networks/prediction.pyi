from collections.abc import Iterable, Sequence
from typing import Self

import numpy as np
from typing_extensions import disjoint_base

from .data import Inputs
from .network import Network

def tabulate(
    network: Network,
    inputs: Inputs,
    coefs: Sequence[np.ndarray],
    intercepts: Sequence[np.ndarray],
) -> np.ndarray: ...

@disjoint_base
class Predictor:
    has_copies: bool
    def __new__(
        cls,
        network: Network,
        inputs: Inputs,
        members: Iterable[tuple[Sequence[np.ndarray], Sequence[np.ndarray]]],
        features: Iterable[np.ndarray | None] | None = None,
        tables: Sequence[np.ndarray] | None = None,
    ) -> Self: ...
    def predict(
        self,
        out: np.ndarray,
        first_row: int,
        n_rows: int,
        normalise: bool = False,
        inputs: Inputs | None = None,
        negate: bool = False,
    ) -> None: ...
    def mean_of_few(
        self, X: np.ndarray, normalise: bool = False, negate: bool = False
    ) -> np.ndarray | None: ...
