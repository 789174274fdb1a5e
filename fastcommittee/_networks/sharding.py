"""How one network outside a committee uses the cores."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from .._base.crew import serving
from .._base.parallel import blas_threads
from .._core.crew import Crew
from .._core.learner import Learner
from .._core.sharding import Team, count_shards
from .._core.training import train


@contextmanager
def sharded_steps(learner: Learner) -> Iterator[Callable[[], None]]:
    """Yield a call that trains the learner for a while: on threads, if it is large."""
    if (n_shards := count_shards(learner)) < 2:
        yield lambda: train(learner)
        return
    crew = Crew(min(n_shards, blas_threads()))
    with serving(crew):
        yield Team(learner, crew).train
