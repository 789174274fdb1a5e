from typing import Self, final

from .levels import Grower

@final
class Leaves:
    def __new__(
        cls, grower: Grower, rate: float, max_step: float, quantile: float
    ) -> Self: ...
