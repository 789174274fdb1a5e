from typing import Self

from typing_extensions import disjoint_base

from .learner import Learner

def is_lazy(learner: Learner) -> bool: ...

@disjoint_base
class LazyLayer:
    def __new__(cls, learner: Learner) -> Self: ...
    def train(self) -> None: ...
