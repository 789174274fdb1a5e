"""Training the members of all the candidates as tasks, under one bar and one clock."""

import math
import time
from collections.abc import Iterator, Sequence
from itertools import chain
from statistics import mean
from typing import NamedTuple

import numpy as np

from ..._base.checks.validation import row_blocks
from ..._base.estimator import member_seeds
from ..._base.parallel.tasks import Progress, count_task_workers, run_tasks
from ..blend import Subcommittee
from ..families.base import Candidate, Trained

STEPS = 100  # of the progress bar, for each member


class Task(NamedTuple):
    """Member ``number`` of the candidate at ``place``, and the most time that it gets."""

    place: int
    number: int
    seed: int
    seconds: float = math.inf


class Finished(NamedTuple):
    """A trained member, its answers for its held-out rows if any, and its time."""

    trained: Trained
    answers: np.ndarray
    seconds: float


class Schedule:
    """Trains the first members of each candidate, and more on request, while there is time.

    ``finished`` has a list for each candidate, and ``is_cut`` says if time ran out.
    """

    def __init__(
        self,
        candidates: Sequence[Candidate],
        seed: int,
        seconds: float,
        n_jobs: int | None,
        progress: Progress,
    ) -> None:
        self.candidates, self.n_jobs, self.progress = candidates, n_jobs, progress
        self.seed, self.deadline = seed, time.monotonic() + seconds
        self.finished: list[list[Finished]] = [[] for _ in candidates]
        self.is_cut = False

    def train_up_to(self, counts: Sequence[int]) -> None:
        """Bring each candidate to so many members."""
        tasks = self._tasks(counts)
        if self.deadline == math.inf:
            self._run(sorted(tasks, key=self._longest_first))
            return
        while not self.is_cut and (first := next(tasks, None)):
            chosen, rest = self._next_round(first, tasks)
            tasks = chain(rest, tasks) if rest else tasks
            self.is_cut = not chosen
            self._run(chosen)

    def _tasks(self, counts: Sequence[int]) -> Iterator[Task]:
        """Yield the missing members a fold at a time, so that a cut leaves whole folds."""
        done = list(map(len, self.finished))
        seeds = [member_seeds(self.seed ^ i, n) for i, n in enumerate(counts)]
        for index in range(max(counts)):
            for place, n_members in enumerate(counts):
                if done[place] <= index < n_members:
                    yield Task(place, index, seeds[place][index])

    def _next_round(
        self, first: Task, others: Iterator[Task]
    ) -> tuple[list[Task], list[Task]]:
        """Return the tasks to run now, with their times, and one that was taken in vain.

        The first round gets all the time that it needs. Each later one has as many tasks
        as would fill half of what is left, at the pace so far.
        """
        n_workers = count_task_workers(self.n_jobs)
        left = self.deadline - time.monotonic()
        n_done = sum(map(len, self.finished))
        chosen: list[Task] = []
        costs: list[float] = []
        rest = []
        for task in chain([first], others):
            cost, is_idle = self._cost(task.place), len(chosen) < n_workers
            if n_done and is_idle:
                fits = cost <= left
            elif n_done:
                has_room = sum(costs) + cost <= n_workers * left / 2
                # A pace that was measured on few is trusted for only a few more.
                fits = has_room and len(chosen) < 2 * n_done
            else:
                is_owed = any(one.min_members for one in self.candidates[task.place :])
                fits = is_idle or (task.number == 0 and is_owed)
            if not fits:
                rest.append(task)
                break
            chosen.append(task)
            costs.append(cost)
        span = max(sum(costs) / n_workers, *costs, 1e-9)
        times = (
            left * (cost / span if len(costs) > n_workers else 1) for cost in costs
        )
        pairs = zip(chosen, times, strict=True)
        return [task._replace(seconds=max(own, 1e-9)) for task, own in pairs], rest

    def _longest_first(self, task: Task) -> tuple[float, int, int]:
        """Order tasks so that the threads end together. The first family is the slowest."""
        families = [candidate.family for candidate in self.candidates]
        return -self._cost(task.place), families.index(families[task.place]), task.place

    def _cost(self, place: int) -> float:
        """Guess a member's seconds from its candidate's last few, or else from any others."""
        known = self.finished[place][-10:] or [own[0] for own in self.finished if own]
        return mean(one.seconds for one in known) if known else 1.0

    def _run(self, tasks: list[Task]) -> None:
        n_jobs = self.n_jobs if len(tasks) > 1 else 1  # sending one away gains nothing
        results = run_tasks(
            train_member, self.candidates, tasks, n_jobs, self.progress, lambda _: STEPS
        )
        for task, result in zip(tasks, results, strict=True):  # in order of number
            self.finished[task.place].append(result)


def train_member(
    candidates: Sequence[Candidate], task: Task, progress: Progress
) -> Finished:
    """Train one member on this thread, and ask it about the rows that it held out."""
    began, candidate = time.monotonic(), candidates[task.place]
    with progress.part(candidate.length, STEPS) as own:
        trained = candidate.train(task.number, task.seed, task.seconds, own)
    problem, alone = candidate.problem, Subcommittee.of(candidate, [trained])
    blocks = []
    if (rows := candidate.fold(task.number).held_out) is not None:
        X = problem.data.X
        run = alone.runner(X)
        for block in row_blocks(len(rows), X.size // len(X) + problem.n_scores):
            outputs = run(X[rows[block]])
            blocks.append(alone.answers(outputs, problem.loss)[0])
    answers = np.concatenate(blocks) if blocks else np.empty(0)
    return Finished(trained, answers, time.monotonic() - began)
