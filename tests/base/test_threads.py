"""The map over threads: its order, its errors, and the end of its threads."""

import threading
import time

import pytest

from fastcommittee._base.parallel import map_on_threads


def test_results_keep_their_order():
    before = threading.active_count()
    assert map_on_threads(str, range(500), 3) == list(map(str, range(500)))
    assert threading.active_count() == before


def test_an_error_drops_the_tasks_that_wait():
    before, begun = threading.active_count(), []

    def divide(n):
        begun.append(n)
        time.sleep(0.01 * (n > 0))
        return 1 / n

    with pytest.raises(ZeroDivisionError):
        map_on_threads(divide, range(2000), 3)
    assert len(begun) < 2000
    assert threading.active_count() == before
