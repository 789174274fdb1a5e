from collections.abc import Iterable

from .learner import Learner
from .network import Network

def max_side_by_side(network: Network, as_quartet: bool = False) -> int: ...
def train(learner: Learner) -> None: ...
def train_side_by_side(
    learners: Iterable[Learner], as_quartet: bool = False
) -> None: ...
