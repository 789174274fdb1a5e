"""How one network outside a committee uses the cores."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from .._base.parallel import blas_threads
from .._core.learner import Learner
from .._core.sharding import Shard, Team, count_shards
from .._core.training import train


@contextmanager
def sharded_steps(learner: Learner) -> Iterator[Callable[[], None]]:
    """Yield a call that trains the learner for a while: on threads, if it is large."""
    if (n_shards := count_shards(learner)) < 2:
        yield lambda: train(learner)
        return
    team = Team(learner)
    with ThreadPoolExecutor(min(n_shards, blas_threads())) as pool:

        def step() -> None:
            list(pool.map(Shard.run, team.deal()))
            team.collect()

        yield step
