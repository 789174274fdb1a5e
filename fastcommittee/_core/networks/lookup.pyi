from typing import Self

from typing_extensions import disjoint_base

from ..._base.data.compact_rows import Layout

MAX_SIZE: int

@disjoint_base
class Lookup:
    width: int
    def __new__(cls, layout: Layout) -> Self: ...
