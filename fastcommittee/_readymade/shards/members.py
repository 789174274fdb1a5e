"""Training the kinds of member that the pilot favours, each member on one shard."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from ..._base.data.training_data import TrainingData
from ..._base.estimator import member_seeds
from ..._base.parallel.tasks import Progress, map_on_threads
from ..._tables.schema import Columns
from ..families import like_one_of
from ..planning import Planner
from ..selection.out_of_fold import OutOfFold
from ..selection.race import Entry, Outcome, weighed
from ..selection.schedule import Finished, Task, train_member
from .encoding import SharedEncoding
from .pieces import Piece


class MemberKind(NamedTuple):
    """A candidate of the pilot without its rows, and its `Candidate.shared`."""

    family: str
    name: str
    shared: object


@dataclass(frozen=True)
class ShardJob:
    """What all the shards have in common. Each worker gets it once."""

    encoding: SharedEncoding
    planner: Planner
    held: Piece
    validation: TrainingData[Columns] | None
    classes: np.ndarray | None
    kinds: list[MemberKind]
    loss_parameter: float
    max_rows: int
    n_threads: int
    progress: Progress


class ShardResult(NamedTuple):
    """A member for each task, the rows that they trained on, and the warnings of reading."""

    finished: list[Finished]
    n_rows: int
    warnings: list[tuple[int, str]]


def allot(pilot: Outcome, n_shards: int, n_members: int, seed: int) -> list[list[Task]]:
    """List the members of each shard that gets any.

    The kinds share about ``n_members`` by their weights, and take the shards in turn. None
    needs to meet a shard twice, unless the user asked for more members than that.
    """
    tasks = []
    for place, entry in enumerate(pilot.entries):
        if entry.weight > 0:
            count = min(math.ceil(entry.weight * n_members), n_shards)
            count = max(count, entry.candidate.min_members)
            seeds = member_seeds(seed ^ place, count)
            tasks += [Task(place, number, own) for number, own in enumerate(seeds)]
    n_used = min(n_shards, len(tasks))
    by_shard = [tasks[first::n_used] for first in range(n_used)]
    # The first shards are to have members of every kind, in case time runs out.
    return sorted(by_shard, key=lambda own: min(task.number for task in own))


def train_shard(pieces: list[Piece], job: ShardJob, tasks: list[Task]) -> ShardResult:
    """Encode a shard beside the held-out rows, and train its members."""
    job.progress.advance()
    piece = Piece.joined([*pieces, job.held])
    pieces.clear()  # which Dask would hold until the task ends
    pa.default_memory_pool().release_unused()
    n_rows = len(piece.y) - len(job.held.y)
    if n_rows > job.max_rows:  # by chance, or by large groups
        dropped = np.random.default_rng(0).permutation(n_rows)[job.max_rows :]
        piece = piece.take(np.delete(np.arange(len(piece.y)), dropped))
        n_rows = job.max_rows
    if n_rows < 2:
        return ShardResult([], 0, piece.warnings)
    dealt, weights = piece.dealt, piece.dealt.weights * piece.dealt.factors
    read = TrainingData(
        Columns(job.encoding.encoding.schema, len(piece.y), piece.values),
        piece.y,
        weights / weights.max() if np.ptp(weights) else None,
        dealt.group_codes(),
        job.classes,
        job.validation,
    )
    encoded = job.planner.narrowed(job.encoding.encode(read, dealt))
    job.progress.advance()
    planned = job.planner.plan(encoded)

    def train(task: Task) -> Finished:
        kind = job.kinds[task.place]
        candidate = like_one_of(planned, kind.family, kind.name).sharing(kind.shared)
        problem = replace(candidate.problem, loss_parameter=job.loss_parameter)
        candidates = [replace(candidate, problem=problem)]
        done = train_member(candidates, task._replace(place=0), job.progress)
        stages = [own._replace(answers=None) for own in done.trained.stages]
        return done._replace(trained=done.trained._replace(stages=stages))

    return ShardResult(
        map_on_threads(train, tasks, job.n_threads), n_rows, piece.warnings
    )


def pasted(pilot: Outcome, finished: list[list[Finished]], is_cut: bool) -> Outcome:
    """Weigh the kinds again, each with the shards' members in place of the pilot's.

    A kind that got too few of those, for want of weight or of time, keeps the pilot's.
    """
    entries = []
    for entry, own in zip(pilot.entries, finished, strict=True):
        if len(own) >= max(entry.candidate.min_members, 1):
            held = _pooled(entry, own)
            entry = entry._replace(finished=own, held=held, is_pasted=True)
        entries.append(entry)
    is_running = np.array([entry.is_kept for entry in pilot.entries])
    return weighed(entries, is_running, is_cut or pilot.is_cut)


def _pooled(entry: Entry, finished: list[Finished]) -> OutOfFold:
    """Average the members on the held-out rows, in the way that their blend will."""
    link = entry.candidate.problem.loss.link
    if entry.candidate.averages_scores:
        scores = np.mean([link(one.answers) for one in finished], axis=0)
    else:
        scores = link(np.mean([one.answers for one in finished], axis=0))
    return replace(entry.held, scores=scores)
