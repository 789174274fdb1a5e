"""The scheduler of a Dask cluster, whose running tasks have to be asked to end."""

import math
import threading
import time
import uuid
import warnings
from collections.abc import Sequence

from dask.delayed import Delayed
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import Task
from distributed import Client, Event, KilledWorker, as_completed

from ..parallel.tasks import Progress
from .schedulers import MemoryLimits, Receiver, Scheduler

# A worker pauses at 0.8 of its limit, and Python with its libraries takes so many bytes.
WORKER_SHARE, IDLE_BYTES = 0.7, 3.5e8
LEAST_TASK_BYTES = 5e7
POLL = 0.2  # seconds from one question to the scheduler to the next


class RemoteProgress(Progress):
    """A progress whose tasks go on while the scheduler has an event set.

    The scheduler forgets an event that is not set, so nothing is left there afterwards.
    """

    def __init__(self, seconds: float, name: str | None = None) -> None:
        super().__init__()
        self.seconds, self.name = seconds, name or f"fastcommittee-{uuid.uuid4().hex}"
        self._cancelled = _ClearedEvent(self.name)

    def __reduce__(self) -> tuple[object, ...]:
        return RemoteProgress, (self.seconds, self.name)

    def __copy__(self) -> "RemoteProgress":
        twin = object.__new__(RemoteProgress)
        twin.__dict__ = dict(vars(self))
        return twin


class _ClearedEvent(threading.Event):
    def __init__(self, name: str) -> None:
        super().__init__()
        self._name, self._next_poll = name, 0.0

    def is_set(self) -> bool:
        if time.monotonic() > self._next_poll:
            self._next_poll = time.monotonic() + POLL
            if not Event(self._name).is_set():
                self.set()
        return super().is_set()


class ClusterScheduler(Scheduler):
    """The user's client. Each thread of a worker gets an equal part of its memory."""

    shuffle_method = "p2p"

    def __init__(self, client: Client) -> None:
        self.client = client
        client.wait_for_workers(1)
        workers = client.scheduler_info(n_workers=-1)["workers"].values()
        self.n_threads = [worker["nthreads"] for worker in workers]
        shares = [
            (WORKER_SHARE * worker["memory_limit"] - IDLE_BYTES) / worker["nthreads"]
            for worker in workers
            if worker["memory_limit"]
        ]
        least = min(shares, default=MemoryLimits().task)
        self.memory = MemoryLimits(max(least, LEAST_TASK_BYTES))

    def threads_for_each(self, n_tasks: int) -> int:
        return max(min(sum(self.n_threads) // n_tasks, *self.n_threads), 1)

    def with_late_inputs(self, tasks: list[Delayed]) -> list[Delayed]:
        """Join each task with the steps that lead from a shuffle to its first argument.

        A worker would otherwise take all its outputs of the shuffle into memory at once.
        """
        graph = dict(HighLevelGraph.merge(*(task.dask for task in tasks)))
        for task in tasks:
            steps = [graph[task.key]]
            step = graph[steps[0].args[0].key]
            while not step.block_fusion:  # as the shuffle's barrier does
                steps.append(step)
                if len(step.dependencies) != 1:
                    break
                step = graph[next(iter(step.dependencies))]
            graph[task.key] = Task.fuse(*reversed(steps), key=task.key)
        return [Delayed(task.key, graph) for task in tasks]

    def new_progress(self, seconds: float) -> RemoteProgress:
        return RemoteProgress(seconds)

    def run(
        self, tasks: Sequence[Delayed], receive: Receiver, progress: Progress
    ) -> None:
        assert isinstance(progress, RemoteProgress)
        may_go_on, places = Event(progress.name, self.client), {}
        timeout = None if progress.seconds == math.inf else max(progress.seconds, 1e-3)
        ending = as_completed(loop=self.client.loop, timeout=timeout)
        try:
            may_go_on.set()
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Sending large graph")
                futures = self.client.compute(list(tasks))
            places = {future: place for place, future in enumerate(futures)}
            ending.update(futures)
            for future in ending:
                receive(places[future], future.result())
                future.release()  # or the death of its worker would run it again
        except TimeoutError:
            if timeout is None:
                raise
        except KilledWorker as error:
            error.add_note(
                "If the workers ran out of memory, lower max_rows, or make the table's "
                "partitions smaller."
            )
            raise
        finally:
            self.client.cancel(list(places))
            may_go_on.clear()
