from typing import Self

from typing_extensions import disjoint_base

MAX_SIZE: int

@disjoint_base
class Lookup:
    width: int
    def __new__(cls, layout: object) -> Self: ...
