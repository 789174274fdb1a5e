from typing import Self, final

from .tiles import Tiles

@final
class SplitSearch:
    def __new__(
        cls, table: Tiles, n_tiles: int, n_columns: int, n_workers: int
    ) -> Self: ...
