from typing import Self, final

from ..worker_pool import WorkerPool
from .tiles import Tiles

MAX_DEPTH: int

def count_bytes(table: Tiles, depth: int, n_shards: int, n_workers: int) -> int: ...

@final
class LevelGrower:
    def __new__(
        cls,
        table: Tiles,
        pool: WorkerPool,
        *,
        depth: int,
        is_symmetric: bool,
        l2: float,
        subsample: float,
        n_drawn: int,
        n_drawn_tiles: int,
        block_rows: int,
        n_shards: int,
    ) -> Self: ...
