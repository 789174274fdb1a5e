"""Progress bars, and whether anyone would see one."""

import multiprocessing
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from tqdm import tqdm  # not tqdm.auto, which warns in a notebook without ipywidgets
from tqdm.std import TqdmDefaultWriteLock

PATIENCE = 2.0  # seconds, before a bar appears that nobody asked for
TICK = 0.25  # seconds
LAYOUT = "{desc}: {percentage:3.0f}%|{bar:20}| {elapsed}{postfix}"
NOTEBOOKS = "ipykernel", "marimo"  # the packages whose streams lead to a notebook


class Bar(tqdm):
    """A bar without tqdm's monitor, a thread that would outlive the fit."""

    monitor_interval = 0

    def update(self, n: float = 1) -> bool | None:
        """Count on, but not past the total, as the rounding of many parts might."""
        return super().update(min(n, self.total - self.n))


# tqdm's whole lock is also one of multiprocessing's, and to make that fixes the start method.
Bar.set_lock(TqdmDefaultWriteLock.th_lock)


def labelled_bar(label: str, total: int, is_unasked: bool) -> Bar:
    """Return a bar of shares. One that nobody asked for comes late, and clears its line."""
    return Bar(
        total=total,
        desc=label,
        bar_format=LAYOUT,
        miniters=0,
        delay=PATIENCE if is_unasked else 0,
        leave=not is_unasked,
    )


@contextmanager
def ticking(bar: Bar, lock: "threading.Lock") -> Iterator[None]:
    """Keep a bar's clock going through steps that report nothing."""
    has_ended = threading.Event()

    def tick() -> None:
        while not has_ended.wait(TICK):
            with lock:
                bar.update(0)

    thread = threading.Thread(target=tick, daemon=True)
    try:
        thread.start()
        yield
    finally:
        has_ended.set()
        if thread.is_alive():
            thread.join()


def is_watched() -> bool:
    """Tell whether this is the user's own thread, and it writes to a terminal or a notebook.

    The workers of a search share their parent's terminal, where bars would overwrite each other.
    """
    is_worker = (
        multiprocessing.current_process().name != "MainProcess"
        or threading.current_thread() is not threading.main_thread()
    )
    if is_worker or sys.stderr is None or getattr(sys.stderr, "closed", False):
        return False
    is_notebook = type(sys.stderr).__module__.startswith(NOTEBOOKS)
    return is_notebook or getattr(sys.stderr, "isatty", bool)()
