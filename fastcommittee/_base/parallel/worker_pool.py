"""Threads for the many short steps within one fit."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from queue import Empty, SimpleQueue

from ..._core.worker_pool import WorkerPool
from .tasks import Progress, Result

LOOK_SECONDS = 0.05  # between looks for Ctrl-C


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


def interruptibly(
    call: Callable[[], Result], pool: WorkerPool, progress: Progress
) -> Result:
    """Make a long call that leads a pool, on a thread, while this one waits for Ctrl-C.

    That, or a cancelled ``progress``, abandons the pool.
    """
    results: list[Result] = []
    ended: SimpleQueue[BaseException | None] = SimpleQueue()

    def lead() -> None:
        try:
            results.append(call())
            ended.put(None)
        except BaseException as error:
            ended.put(error)

    leader = threading.Thread(target=lead)
    try:
        leader.start()
        while True:
            progress.advance()
            with suppress(Empty):
                error = ended.get(timeout=LOOK_SECONDS)
                break
    except BaseException:
        pool.abandon()
        raise
    finally:
        if leader.is_alive():
            leader.join()
    if error is not None:
        raise error
    return results[0]
