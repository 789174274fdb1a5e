"""Threads for the many short steps within one fit."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from .._core.crew import Crew


@contextmanager
def serving(crew: Crew) -> Iterator[None]:
    """Run a crew's helpers on threads that end with the block, so that a fork finds none."""
    helpers = []
    try:
        for worker in range(1, crew.n_workers):
            helper = threading.Thread(target=crew.serve, args=(worker,))
            helper.start()
            helpers.append(helper)
        yield
    finally:
        crew.dismiss()
        for helper in helpers:
            helper.join()
