"""Running tasks on threads, or on whichever joblib backend the user has chosen."""

import copy
import functools
import operator
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from queue import Empty, SimpleQueue
from typing import TypeVar

from joblib import cpu_count, effective_n_jobs
from joblib.parallel import ParallelBackendBase, ThreadingBackend, get_active_backend
from sklearn import config_context, get_config
from sklearn.utils.parallel import Parallel, delayed

from . import bars
from .blas import ONE_BLAS_THREAD, blas_libraries

Shared = TypeVar("Shared")
AnyTask = TypeVar("AnyTask")
Result = TypeVar("Result")

# The variables that limit OpenMP and Apple's Accelerate.
THREAD_LIMITS = "OMP_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"


class Progress:
    """How running tasks report their work, and learn that the fit was given up.

    As a context manager it closes its bar.
    """

    def __init__(self, total: int = 0, unit: str = "it", verbose: int = 0) -> None:
        self._bar = bars.Bar(total=total, unit=unit, miniters=1) if verbose else None
        self._lock = threading.Lock()
        self._cancelled = threading.Event()
        self._worth, self._n_done = 1.0, 0

    @classmethod
    @contextmanager
    def labelled(
        cls, label: str, total: int, verbose: int | str
    ) -> Iterator["Progress"]:
        """Yield the progress of a fit in stages. ``"auto"`` shows it where that is welcome."""
        progress, is_auto = cls(), isinstance(verbose, str)
        if not (bars.is_watched() if is_auto else verbose):
            yield progress
            return
        progress._bar = bars.labelled_bar(label, total, is_auto)
        with progress, bars.ticking(progress._bar, progress._lock):
            yield progress

    def describe(self, stage: str) -> None:
        """Say on the bar what is being done."""
        if self._bar is not None:
            self._bar.set_postfix_str(stage, refresh=False)

    def __enter__(self) -> "Progress":
        return self

    def __exit__(self, *exception: object) -> None:
        if self._bar is not None:
            self._bar.close()

    def cancel(self) -> None:
        """End every task at its next report."""
        self._cancelled.set()

    def quiet(self) -> "Progress":
        """Return a twin that is cancelled with this one but counts nothing."""
        twin = Progress()
        twin._cancelled = self._cancelled
        return twin

    @contextmanager
    def part(self, total: int, worth: int) -> Iterator["Progress"]:
        """Yield a twin for one task, whose ``total`` is ``worth`` so much of ours.

        What the task has not counted by its end is counted then.
        """
        twin = copy.copy(self)
        twin._worth, twin._n_done = self._worth * worth / total, 0
        yield twin
        twin.advance(max(total - twin._n_done, 0))

    def advance(self, amount: int = 0) -> None:
        """Count work done. Tasks call this between kernel calls, and may end here."""
        if self._cancelled.is_set():
            raise CancelledError
        if self._bar is not None and amount:
            with self._lock:
                before = round(self._n_done * self._worth)
                self._n_done += amount
                self._bar.update(round(self._n_done * self._worth) - before)


def count_workers(n_jobs: int | None) -> int:
    """Resolve ``n_jobs`` as joblib does, for threads on this machine."""
    if n_jobs is None:
        n_jobs = _default_n_jobs()
    if n_jobs == 1:
        return 1
    backend, _ = get_active_backend(prefer="threads")
    if _is_dask(backend):  # whose answer to any number is the size of the cluster
        backend = ThreadingBackend()
    return backend.effective_n_jobs(n_jobs)


def count_task_workers(n_jobs: int | None) -> int:
    """Return how many tasks `run_tasks` runs at once, which may be on a cluster."""
    backend, _ = get_active_backend(prefer="threads")
    if n_jobs == 1 or not _is_dask(backend):
        return count_workers(n_jobs)
    from .cluster import is_on_worker

    return 1 if is_on_worker() else max(backend.effective_n_jobs(n_jobs), 1)


def _default_n_jobs() -> int:
    # Asked to prefer threads, joblib would forget its own setting.
    backend, configured = get_active_backend()
    if _is_dask(backend):
        from .cluster import is_on_worker

        if is_on_worker():  # whose other cores have tasks of their own
            return 1
    return configured or backend.default_n_jobs


def _is_dask(backend: ParallelBackendBase) -> bool:
    """Tell by the name, since the class cannot be imported without Dask."""
    return type(backend).__name__ == "DaskDistributedBackend"


def blas_threads() -> int:
    """Return how many threads BLAS may use.

    A single network has no ``n_jobs``. It uses as many threads as scikit-learn's would,
    and so obeys ``OMP_NUM_THREADS``, threadpoolctl and the limits in joblib's workers.
    """
    counts = [library["num_threads"] for library in blas_libraries().info()]
    return min(counts or [cpu_count(), *_limits_in_environment()])


def _limits_in_environment() -> list[int]:
    """Read what a BLAS that threadpoolctl cannot see, such as Accelerate, is told."""
    # OpenMP takes a list, with a number for each level of nesting.
    texts = (
        os.environ.get(name, "").partition(",")[0].strip() for name in THREAD_LIMITS
    )
    return [int(text) for text in texts if text.isdecimal() and int(text) > 0]


def run_tasks(
    function: Callable[[Shared, AnyTask, Progress], Result],
    shared: Shared,
    tasks: Sequence[AnyTask],
    n_jobs: int | None,
    progress: Progress,
    size: Callable[[AnyTask], int],
) -> list[Result]:
    """Return ``function(shared, task, progress)`` for each task, in order.

    The function releases the GIL for most of its time, and advances ``progress`` by
    ``size(task)`` in all. It runs on threads unless a joblib backend says otherwise.
    """
    backend, _ = get_active_backend(prefer="threads")
    if not getattr(backend, "uses_threads", False):
        return run_with_joblib(function, shared, tasks, n_jobs, progress, size)
    # Not through joblib, which polls for its results every 10 ms.
    n_threads = count_workers(n_jobs)
    if min(n_threads, len(tasks)) <= 1:
        return [function(shared, task, progress) for task in tasks]
    # Within the user's own threadpool_limits, only this thread may limit OpenBLAS.
    with ONE_BLAS_THREAD:
        return map_on_threads(
            lambda task: function(shared, task, progress), tasks, n_threads, progress
        )


def run_with_joblib(
    function: Callable[[Shared, AnyTask, Progress], Result],
    shared: Shared,
    tasks: Sequence[AnyTask],
    n_jobs: int | None,
    progress: Progress,
    size: Callable[[AnyTask], int],
) -> list[Result]:
    """As `run_tasks`, but by default on processes: for work that holds the GIL."""
    calls = [functools.partial(_call, function, task) for task in tasks]
    if (ending := _dispatch(calls, shared, n_jobs)) is None:
        return [function(shared, task, progress) for task in tasks]
    results = {}
    for place, result in ending:
        results[place] = result
        progress.advance(size(tasks[place]))
    return [results[place] for place in range(len(tasks))]


def _call(
    function: Callable[[Shared, AnyTask, Progress], Result],
    task: AnyTask,
    shared: Shared,
) -> Result:
    return function(shared, task, Progress())


def _dispatch(
    calls: Sequence[Callable[[Shared], Result]], shared: Shared, n_jobs: int | None
) -> Iterator[tuple[int, Result]] | None:
    """Hand the calls to the backend's workers, or return None if they are to run here."""
    backend, _ = get_active_backend()
    if n_jobs != 1 and _is_dask(backend):
        from .cluster import is_on_worker, map_on_cluster

        if is_on_worker():
            return None
        backend.effective_n_jobs(n_jobs)  # raises if no worker comes in the user's time
        return map_on_cluster(backend.client, calls, shared, backend.submit_kwargs)
    if n_jobs == 1 or effective_n_jobs(n_jobs) == 1:
        return None
    streams = getattr(backend, "supports_return_generator", False)
    parallel = Parallel(n_jobs, return_as="generator" if streams else "list")
    return enumerate(parallel(delayed(operator.call)(call, shared) for call in calls))


def map_on_threads(
    function: Callable[[AnyTask], Result],
    tasks: Sequence[AnyTask],
    n_threads: int,
    progress: Progress | None = None,
) -> list[Result]:
    """Map over tasks on threads that end with the call, so that a fork finds none.

    An error or Ctrl-C drops the tasks that wait and cancels ``progress`` for the rest.
    """
    if (n_threads := min(n_threads, len(tasks))) <= 1:
        return [function(task) for task in tasks]
    # Not a ThreadPoolExecutor: Ctrl-C in its submit can leave a lock held, which its
    # workers then wait on for good. These queues take their locks in C.
    waiting: SimpleQueue[int | None] = SimpleQueue()
    ended: SimpleQueue[BaseException | None] = SimpleQueue()
    results: dict[int, Result] = {}
    is_given_up = False
    config = get_config()  # scikit-learn's, which a new thread does not inherit

    def work() -> None:
        try:
            with config_context(**config):
                while (place := waiting.get()) is not None and not is_given_up:
                    results[place] = function(tasks[place])
            ended.put(None)
        except BaseException as error:
            ended.put(error)

    threads = [threading.Thread(target=work) for _ in range(n_threads)]
    try:
        for thread in threads:
            thread.start()
        for place in [*range(len(tasks)), *[None] * len(threads)]:
            waiting.put(place)
        for _ in threads:
            if (error := _wait_for(ended)) is not None:
                raise error
        return [results[place] for place in range(len(tasks))]
    except BaseException:
        is_given_up = True
        if progress is not None:
            progress.cancel()
        for _ in threads:
            waiting.put(None)
        raise
    finally:
        for thread in filter(threading.Thread.is_alive, threads):
            thread.join()


def _wait_for(queue: SimpleQueue[Result]) -> Result:
    """Wake now and then, since a signal that comes just before a wait does not end it."""
    while True:
        with suppress(Empty):
            return queue.get(timeout=0.1)
