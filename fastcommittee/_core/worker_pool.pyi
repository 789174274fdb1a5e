from typing import Self

from typing_extensions import disjoint_base

@disjoint_base
class WorkerPool:
    n_workers: int
    def __new__(cls, n_workers: int) -> Self: ...
    def serve(self, worker: int) -> None: ...
    def dismiss(self) -> None: ...
