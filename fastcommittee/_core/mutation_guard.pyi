from collections.abc import Iterable
from typing import Any, Self

from typing_extensions import disjoint_base

@disjoint_base
class MutationGuard:
    is_blind: bool
    def __new__(cls, sources: tuple[Any, ...]) -> Self: ...
    def add(self, owner: Any, names: Iterable[str]) -> None: ...
    def holds(self, sources: tuple[Any, ...]) -> bool: ...
