"""Threads for the many short steps within one fit."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from ..._core.worker_pool import WorkerPool


@contextmanager
def serving(pool: WorkerPool) -> Iterator[None]:
    """Run a pool's helpers on threads that end with the block, so that a fork finds none."""
    helpers = []
    try:
        for worker in range(1, pool.n_workers):
            helper = threading.Thread(target=pool.serve, args=(worker,))
            helper.start()
            helpers.append(helper)
        yield
    finally:
        pool.dismiss()
        for helper in helpers:
            helper.join()
