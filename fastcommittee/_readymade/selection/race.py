"""From candidates to a blend: try the first folds, drop the hopeless, go on, and refit."""

import math
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..._base.parallel.tasks import Progress
from ..blend import Blend, Subcommittee
from ..families.base import Candidate, Trained
from .out_of_fold import OutOfFold, out_of_fold
from .schedule import STEPS, Finished, Schedule
from .stopping import best_lengths, drift_factor, honest_answers
from .weighting import Comparison, honest_blend

PILOT_SHARE = 0.4  # of the folds, on which every candidate is tried
REFITS_SHARE = 0.25  # of the progress bar


class Resources(NamedTuple):
    """What training may use, and how much of the fit's progress it is worth."""

    seconds: float
    n_jobs: int | None
    progress: Progress
    worth: int


class Entry(NamedTuple):
    """How one candidate did. A weight of 0 leaves it out, unless it ``is_kept``.

    ``finished`` has the members of the folds, whose place any ``refits`` take. If it
    ``is_pasted`` it has those of the shards, which all predict.
    """

    candidate: Candidate
    finished: list[Finished]
    held: OutOfFold
    weight: float
    refits: Sequence[Finished] = ()
    is_pasted: bool = False

    @property
    def is_kept(self) -> bool:
        """Whether its members stay in the model."""
        return self.weight > 0 or self.candidate.min_members > 0

    @property
    def members(self) -> list[Trained]:
        """Those that would predict."""
        if self.is_pasted:
            return [one.trained for one in self.finished]
        n_staying = self.candidate.count_staying(self.weight, len(self.refits))
        return [one.trained for one in (*self.refits, *self.finished[:n_staying])]

    @property
    def seconds(self) -> float:
        """The time of all its members, summed over the threads."""
        return math.fsum(one.seconds for one in (*self.finished, *self.refits))

    def count_refits(self) -> int:
        """Return how many of its members are to train on all the rows."""
        if self.candidate.problem.whole is None or self.weight == 0:
            return 0
        return self.candidate.count_refits(self.weight, best_lengths(self.finished))

    def subcommittee(self) -> Subcommittee:
        """Gather its members."""
        tried = [one.trained for one in self.finished] if self.refits else []
        return Subcommittee.of(self.candidate, self.members, tried)


class Outcome(NamedTuple):
    """The candidates that were tried, and whether there was no time for some members.

    ``held`` is what the held-out rows got from their blend.
    """

    entries: list[Entry]
    held: OutOfFold
    is_cut: bool

    def blend(self) -> Blend:
        """Return the members that predict."""
        kept = [entry for entry in self.entries if entry.is_kept]
        parts = [entry.subcommittee() for entry in kept]
        problem, weights = kept[0].candidate.problem, [entry.weight for entry in kept]
        shares = np.array(weights) / sum(weights)
        loss = problem.loss_name, problem.loss_parameter
        return Blend(parts, shares, *loss, problem.data.classes, problem.units)

    def length(self) -> int:
        """Return the most epochs or rounds of any member of the first family."""
        kept = [entry for entry in self.entries if entry.is_kept]
        return max(
            member.length
            for entry in kept
            if entry.candidate.family == kept[0].candidate.family
            for member in entry.members
        )

    def stop_reason(self) -> str:
        """Sum up why the members stopped. Refits run for as long as those of the folds did."""
        reasons = {
            one.trained.stop_reason
            for entry in self.entries
            if entry.is_kept
            for one in entry.finished
        }
        if self.is_cut or "max_time" in reasons:
            return "max_time"
        return reasons.pop() if len(reasons) == 1 else "max_iter"


def train_on_folds(
    candidates: Sequence[Candidate], seed: int, resources: Resources
) -> Outcome:
    """Weigh the candidates by members that each stop on a fold. Refit those that gain by it."""
    deadline = time.monotonic() + resources.seconds
    has_refits = candidates[0].problem.whole is not None
    for_refits = round(REFITS_SHARE * resources.worth) if has_refits else 0
    tried = _race(
        candidates, seed, resources._replace(worth=resources.worth - for_refits)
    )
    counts = [entry.count_refits() for entry in tried.entries]
    if tried.stop_reason() == "max_time":
        counts = [0] * len(counts)
    left = resources._replace(seconds=deadline - time.monotonic(), worth=for_refits)
    refits, is_cut = _refit(tried, counts, seed, left)
    entries = []
    for entry, count, own in zip(tried.entries, counts, refits, strict=True):
        # The folds' members are better than too few refits, or unfinished ones.
        if len(own) < count or any(
            one.trained.stop_reason == "max_time" for one in own
        ):
            own, is_cut = [], True
        entries.append(entry._replace(refits=own))
    return Outcome(entries, tried.held, tried.is_cut or is_cut)


def train_forward(
    candidates: Sequence[Candidate], seed: int, resources: Resources
) -> Outcome:
    """Try the candidates on each period. Then refit all, or they would lack the latest rows."""
    half = resources._replace(seconds=resources.seconds / 2, worth=resources.worth // 2)
    n_periods = len(candidates[0].problem.folds)
    trials = [
        replace(
            one,
            n_members=min(one.n_members // n_periods, 2) * n_periods,
            min_members=n_periods if one.min_members else 0,
        )
        for one in candidates
    ]
    tried = _race(trials, seed, half)
    counts = [
        max(one.n_members, entry.count_refits()) if entry.is_kept else 0
        for one, entry in zip(candidates, tried.entries, strict=False)
    ]
    refits, is_cut = _refit(tried, counts, seed, half)
    entries = []
    for entry, own in zip(tried.entries, refits, strict=True):
        is_cut |= any(one.trained.stop_reason == "max_time" for one in own)
        entries.append(entry._replace(refits=own))
    return Outcome(entries, tried.held, tried.is_cut or is_cut)


def _refit(
    tried: Outcome, counts: list[int], seed: int, resources: Resources
) -> tuple[list[list[Finished]], bool]:
    """Train so many of each candidate's members on all the rows. Say if time ran out."""
    if not any(counts) or resources.seconds <= 0:
        resources.progress.advance(resources.worth)
        return [[] for _ in counts], any(counts)
    problem, candidates = tried.entries[0].candidate.problem, []
    factor = 1 if problem.recency is None else drift_factor(problem, tried.held)
    for entry, count in zip(tried.entries, counts, strict=True):
        lengths = [factor * length for length in best_lengths(entry.finished)]
        candidate = entry.candidate.on_all_rows(lengths)
        candidates.append(replace(candidate, min_members=min(count, 1)))
    with _scheduled(candidates, counts, seed, resources) as schedule:
        schedule.train_up_to(counts)
    return schedule.finished, schedule.is_cut


def _race(candidates: Sequence[Candidate], seed: int, resources: Resources) -> Outcome:
    """Give every member to the candidates that are not far behind on the first folds."""
    counts = [max(one.n_members, len(one.problem.folds)) for one in candidates]
    owed, is_behind = (
        [one.min_members for one in candidates],
        np.zeros(len(counts), bool),
    )
    with _scheduled(candidates, counts, seed, resources) as schedule:
        if len(candidates) > 1 and owed != counts:
            is_behind = _pilot(schedule, owed)
        schedule.train_up_to(np.where(is_behind, owed, counts).tolist())
    entries = [
        Entry(candidate, own, _out_of_fold(candidate, own), weight=0.0)
        for candidate, own in zip(candidates, schedule.finished, strict=True)
        if own  # the last may have had no time
    ]
    return weighed(entries, ~is_behind[: len(entries)], schedule.is_cut)


def _pilot(schedule: Schedule, owed: list[int]) -> np.ndarray:
    """Try every candidate on the first folds, and mark those that need go no further."""
    problem = schedule.candidates[0].problem
    n_folds = len(problem.folds)
    n_pilots = math.ceil(PILOT_SHARE * n_folds)
    schedule.train_up_to([max(n_pilots, n_owed) for n_owed in owed])
    if schedule.is_cut:
        return np.zeros(len(owed), bool)
    parts = list(map(_out_of_fold, schedule.candidates, schedule.finished))
    is_behind = Comparison(problem, parts).needless()
    if n_pilots < n_folds:  # those that train on every fold anyway get a second hearing
        is_behind &= np.array(owed) < n_folds
    return is_behind


def weighed(entries: list[Entry], is_running: np.ndarray, is_cut: bool) -> Outcome:
    """Share the weight among the candidates that are still in the race."""
    running, weights = np.flatnonzero(is_running), np.zeros(len(entries))
    problem = entries[0].candidate.problem
    rivals = [entries[i].held for i in running]
    weights[running] = Comparison(problem, rivals).weights()
    held = honest_blend(problem, rivals, weights[running])
    pairs = zip(entries, weights, strict=True)
    return Outcome([one._replace(weight=own) for one, own in pairs], held, is_cut)


def _out_of_fold(candidate: Candidate, finished: list[Finished]) -> OutOfFold:
    problem = candidate.problem
    return out_of_fold(problem, honest_answers(finished, len(problem.folds)))


@contextmanager
def _scheduled(
    candidates: Sequence[Candidate], counts: list[int], seed: int, resources: Resources
) -> Iterator[Schedule]:
    """Yield a schedule for at most so many members, which are worth the resources' progress."""
    with resources.progress.part(STEPS * sum(counts), resources.worth) as progress:
        yield Schedule(candidates, seed, resources.seconds, resources.n_jobs, progress)
