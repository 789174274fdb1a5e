"""How one network outside a committee uses the cores."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from ..._base.parallel.tasks import blas_threads
from ..._base.parallel.worker_pool import serving
from ..._core.networks.learner import Learner
from ..._core.networks.sharding import Team, count_shards
from ..._core.networks.training import train
from ..._core.worker_pool import WorkerPool


@contextmanager
def sharded_steps(learner: Learner) -> Iterator[Callable[[], None]]:
    """Yield a call that trains the learner for a while: on threads, if it is large."""
    if (n_shards := count_shards(learner)) < 2:
        yield lambda: train(learner)
        return
    pool = WorkerPool(min(n_shards, blas_threads()))
    with serving(pool):
        yield Team(learner, pool).train
