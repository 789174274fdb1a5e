"""What a fit asks of Dask's schedulers, and the one on this machine's threads."""

import math
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import suppress
from tempfile import TemporaryDirectory
from typing import Any, ClassVar

import dask
from dask import threaded
from dask.base import collections_to_expr
from dask.dataframe.shuffle import maybe_buffered_partd
from dask.delayed import Delayed
from joblib import cpu_count

from ..checks.memory import memory_limit
from ..parallel.tasks import Progress, count_workers

USABLE_SHARE = 0.5  # of a machine's memory
LEAST_TASK_BYTES = 1e9  # fewer threads are better than shards that teach little
UNKNOWN_BYTES = 16e9  # taken for the memory of a system that does not tell it

# Gets the place of a task that has ended, and its result.
Receiver = Callable[[int, Any], None]


class MemoryLimits:
    """The bytes that a fit may use in this process, and in one of several tasks."""

    def __init__(self, n_task_bytes: float | None = None) -> None:
        limit = memory_limit()
        self.whole = USABLE_SHARE * (limit if limit < math.inf else UNKNOWN_BYTES)
        if n_task_bytes is None:
            self.task = min(max(self.whole / cpu_count(), LEAST_TASK_BYTES), self.whole)
        else:  # a table that one task could not hold is not for the client either
            self.whole = self.task = min(self.whole, n_task_bytes)


class Scheduler(ABC):
    """Runs tasks, and leaves none running after an error, Ctrl-C or a deadline."""

    shuffle_method: ClassVar[str]
    memory: MemoryLimits

    @abstractmethod
    def threads_for_each(self, n_tasks: int) -> int:
        """Return the threads that each of so many tasks may start, as others would idle."""

    def with_late_inputs(self, tasks: list[Delayed]) -> list[Delayed]:
        """Keep each task's first argument from being made before the task can start."""
        return tasks

    @abstractmethod
    def new_progress(self, seconds: float) -> Progress:
        """Return what tasks can report to, and which ends them after so many seconds."""

    @abstractmethod
    def run(
        self, tasks: Sequence[Delayed], receive: Receiver, progress: Progress
    ) -> None:
        """Pass on each result as it comes, until the time of a `new_progress` is up."""

    def compute(self, tasks: Sequence[Delayed], progress: Progress, worth: int) -> list:
        """Return the tasks' results, which are together ``worth`` so much progress."""
        results = {}
        with progress.part(max(len(tasks), 1), worth) as own:

            def receive(place: int, result: object) -> None:
                results[place] = result
                own.advance(1)

            self.run(tasks, receive, self.new_progress(math.inf))
        return [results[place] for place in range(len(tasks))]


class TimedProgress(Progress):
    """A progress that is cancelled at a deadline too."""

    def __init__(self, seconds: float) -> None:
        super().__init__()
        self._cancelled = _Alarm(seconds)


class _Alarm(threading.Event):
    def __init__(self, seconds: float) -> None:
        super().__init__()
        self._deadline = time.monotonic() + seconds

    def is_set(self) -> bool:
        return super().is_set() or time.monotonic() > self._deadline


class LocalScheduler(Scheduler):
    """Dask's threads, as many as ``n_jobs`` and the memory allow. Shuffles go by the disk."""

    shuffle_method = "disk"

    def __init__(self, n_jobs: int | None) -> None:
        self.memory, self.n_cores = MemoryLimits(), count_workers(n_jobs)
        self.n_threads = min(self.n_cores, round(self.memory.whole / self.memory.task))

    def threads_for_each(self, n_tasks: int) -> int:
        return max(self.n_cores // min(n_tasks, self.n_threads), 1)

    def new_progress(self, seconds: float) -> Progress:
        return TimedProgress(seconds)

    def run(
        self, tasks: Sequence[Delayed], receive: Receiver, progress: Progress
    ) -> None:
        if not tasks:
            return
        places = {task.key: place for place, task in enumerate(tasks)}

        def after_task(key: object, result: object, *_: object) -> None:
            if key in places:
                receive(places[key], result)
            progress.advance()

        # A pool of our own, since the threads of Dask's would outlive the fit.
        pool = ThreadPoolExecutor(self.n_threads)
        graph = dict(collections_to_expr(tasks).optimize().__dask_graph__())
        with TemporaryDirectory(dir=dask.config.get("temporary_directory")) as folder:
            _shuffle_in(folder, graph.values())
            try:
                with suppress(CancelledError):  # at the deadline
                    callbacks = [(None, None, None, after_task, None)]
                    threaded.get(graph, list(places), pool=pool, callbacks=callbacks)
            finally:
                progress.cancel()
                pool.shutdown(cancel_futures=True)


def _shuffle_in(folder: str, tasks: Iterable[object]) -> None:
    """Let shuffles write straight to a folder.

    Left alone, each would hold 2 GB in memory first, and leave the rows on the disk.
    """
    for task in tasks:
        function = task[0] if type(task) is tuple else getattr(task, "func", None)
        if isinstance(function, maybe_buffered_partd):
            function.buffer, function.tempdir = False, folder
