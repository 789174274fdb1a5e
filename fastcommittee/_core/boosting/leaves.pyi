from typing import Self, final

from .levels import LevelGrower

@final
class Leaves:
    def __new__(
        cls,
        grower: LevelGrower,
        rate: float,
        max_step: float,
        quantile: float,
        reach: float = ...,
        least_curvature: float = ...,
    ) -> Self: ...
