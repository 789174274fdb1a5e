from typing import Self, final

@final
class StoppingRule:
    patience: float
    best_loss: float
    n_stalled: int
    def __new__(
        cls,
        patience: float = ...,
        tol: float = 0,
        *,
        is_relative: bool = False,
        accepts_ties: bool = False,
    ) -> Self: ...
    def update(self, loss: float, n_steps: int = 1) -> bool: ...
    def is_exhausted(self) -> bool: ...
