"""From candidates to a blend: train on the first folds, drop the hopeless, and go on."""

import math
from collections.abc import Sequence
from dataclasses import replace
from statistics import mean
from typing import NamedTuple

import numpy as np

from ..._base.parallel.tasks import Progress
from ..blend import Blend, Subcommittee
from ..families.base import Candidate
from .out_of_fold import OutOfFold, blended, out_of_fold
from .schedule import STEPS, Finished, Schedule
from .weighting import Comparison

N_PILOT_FOLDS = 2  # on which every candidate is tried


class Resources(NamedTuple):
    """What training may use, and whether it shows a progress bar."""

    seconds: float
    n_jobs: int | None
    verbose: int


class Entry(NamedTuple):
    """How one candidate did. A weight of 0 leaves it out, unless it ``is_kept``."""

    candidate: Candidate
    finished: list[Finished]
    held: OutOfFold
    weight: float
    seconds: float

    @property
    def is_kept(self) -> bool:
        """Whether its members stay in the model."""
        return bool(self.finished) and (
            self.weight > 0 or self.candidate.min_members > 0
        )


class Outcome(NamedTuple):
    """The candidates that were tried, and whether there was no time for some members."""

    entries: list[Entry]
    is_cut: bool

    def blend(self) -> Blend:
        """Return the members that predict."""
        kept = [entry for entry in self.entries if entry.is_kept]
        parts = [
            Subcommittee.of(entry.candidate, [one.trained for one in entry.finished])
            for entry in kept
        ]
        problem, weights = kept[0].candidate.problem, [entry.weight for entry in kept]
        shares = np.array(weights) / sum(weights)
        loss = problem.loss_name, problem.loss_parameter
        return Blend(parts, shares, *loss, problem.data.classes, problem.units)

    def length(self) -> int:
        """Return the most epochs or rounds of any member of the first family."""
        kept = [entry for entry in self.entries if entry.is_kept]
        return max(
            one.trained.length
            for entry in kept
            if entry.candidate.family == kept[0].candidate.family
            for one in entry.finished
        )

    def held(self) -> OutOfFold:
        """Return what the held-out rows got from the blend."""
        weights = np.array([entry.weight for entry in self.entries])
        return blended([entry.held for entry in self.entries], weights)

    def stop_reason(self) -> str:
        """Sum up why the members stopped."""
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
    """Train members that each stop on a fold, and weigh the candidates."""
    with _progress(sum(_counts(candidates)), resources) as progress:
        return _race(candidates, seed, resources, progress)


def train_forward(
    candidates: Sequence[Candidate], seed: int, resources: Resources
) -> Outcome:
    """Try the candidates on each period, then train members on the last fold: all rows."""
    problem = candidates[0].problem
    half = resources._replace(seconds=resources.seconds / 2)
    *periods, everything = problem.folds
    trials = [
        replace(
            one,
            problem=replace(problem, folds=periods),
            n_members=min(one.n_members // len(periods), 2) * len(periods),
            min_members=min(one.min_members, 1),
        )
        for one in candidates
    ]
    n_refits = sum(one.n_members for one in candidates)
    with _progress(sum(_counts(trials)) + n_refits, resources) as progress:
        tried = _race(trials, seed, half, progress)
        refits = [
            replace(
                one,
                problem=replace(problem, folds=[everything]),
                length=_best_length(entry),
                min_members=int(entry.is_kept),
            )
            for one, entry in zip(candidates, tried.entries, strict=False)
        ]
        schedule = Schedule(refits, seed, half.seconds, half.n_jobs, progress)
        schedule.train_up_to([one.n_members * one.min_members for one in refits])
        progress.advance(STEPS * (n_refits - sum(map(len, schedule.finished))))
    entries = [
        entry._replace(finished=finished, seconds=entry.seconds + _seconds(finished))
        for entry, finished in zip(tried.entries, schedule.finished, strict=True)
    ]
    return Outcome(entries, tried.stop_reason() == "max_time" or schedule.is_cut)


def _race(
    candidates: Sequence[Candidate], seed: int, resources: Resources, progress: Progress
) -> Outcome:
    """Give every member to the candidates that are not far behind on the first folds."""
    schedule = Schedule(candidates, seed, resources.seconds, resources.n_jobs, progress)
    counts, n_folds = _counts(candidates), len(candidates[0].problem.folds)
    owed = [
        max(one.min_members, n_folds) if one.min_members else 0 for one in candidates
    ]
    is_behind = np.zeros(len(candidates), bool)
    if len(candidates) > 1 and owed != counts:
        n_pilots = min(N_PILOT_FOLDS, n_folds)
        # Members that are sure to be needed keep the threads busy meanwhile.
        schedule.train_up_to([n_folds if n_owed else n_pilots for n_owed in owed])
        if not schedule.is_cut:
            pilots = [own[:n_pilots] for own in schedule.finished]
            parts = list(map(_out_of_fold, candidates, pilots))
            is_behind = Comparison(candidates[0].problem, parts).far_behind()
    wanted = np.where(is_behind, owed, counts)
    schedule.train_up_to(wanted.tolist())
    progress.advance(STEPS * (sum(counts) - sum(map(len, schedule.finished))))
    return Outcome(_entries(schedule, wanted > 0), schedule.is_cut)


def _entries(schedule: Schedule, is_running: np.ndarray) -> list[Entry]:
    """Weigh the candidates that are still in the race. The last may have had no time."""
    tried = [own for own in schedule.finished if own]
    parts = list(map(_out_of_fold, schedule.candidates, tried))
    running, weights = np.flatnonzero(is_running[: len(tried)]), np.zeros(len(tried))
    problem = schedule.candidates[0].problem
    weights[running] = Comparison(problem, [parts[i] for i in running]).weights()
    return list(
        map(Entry, schedule.candidates, tried, parts, weights, map(_seconds, tried))
    )


def _out_of_fold(candidate: Candidate, finished: list[Finished]) -> OutOfFold:
    return out_of_fold(candidate.problem, [one.answers for one in finished])


def _counts(candidates: Sequence[Candidate]) -> list[int]:
    return [max(one.n_members, len(one.problem.folds)) for one in candidates]


def _seconds(finished: list[Finished]) -> float:
    return math.fsum(one.seconds for one in finished)


def _best_length(entry: Entry) -> int:
    best = mean(one.trained.best_length for one in entry.finished)
    return min(max(math.ceil(best), 2), entry.candidate.length)


def _progress(n_members: int, resources: Resources) -> Progress:
    return Progress(STEPS * n_members, "step", resources.verbose)
