"""Training the ready-made committee's networks on their folds, within a time."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from statistics import median
from typing import Any, NamedTuple

import numpy as np

from .._base.estimator import member_seeds
from .._base.parallel import Progress, count_workers
from .._base.plan import Member, Selection
from .._networks.members import NetworkMembers, NetworkTrainer, Variant
from .folds import Fold
from .out_of_fold import OutOfFold, out_of_fold
from .settings import Sizes, Style, member_parameters, refined

MAX_STOPPING_ROWS = 30_000  # more would cost time and not change the choice
# A whole cosine schedule of this many times the best epoch moves the weights as far.
REFIT_EPOCHS = 1.5


@dataclass(frozen=True)
class NetworkPlan:
    """So many networks, of which number i trains on fold i mod k."""

    folds: Sequence[Fold]
    n_members: int
    styles: Sequence[Style]
    sizes: Sizes
    seed: int

    def variant(self, index: int, seed: int, n_columns: int) -> Variant:
        """Plan one member."""
        turn, place = divmod(index, len(self.folds))
        rows, held_out, features, is_bin = self.folds[place]
        # Each round of the folds mixes the styles, and each fold meets them in turn.
        style = self.styles[(turn + place) % len(self.styles)]
        if held_out is not None and len(held_out) > MAX_STOPPING_ROWS:
            random = np.random.default_rng(seed)
            held_out = np.sort(
                random.choice(held_out, MAX_STOPPING_ROWS, replace=False)
            )
        selection = Selection(
            rows, features if len(features) < n_columns else None, held_out
        )
        parameters = member_parameters(style, self.sizes, stops=held_out is not None)
        refine = partial(refined, style=style, is_bin=is_bin)
        return Variant(Member(seed, selection, f"member {index}"), parameters, refine)


class Outcome(NamedTuple):
    """The members that predict, what the held-out rows got, and why training ended."""

    members: list[Any]
    held: OutOfFold
    stop_reason: str


def train_on_folds(
    trainer: NetworkTrainer, plan: NetworkPlan, seconds: float, verbose: int
) -> Outcome:
    """Train members that each stop on a fold, at least one for each if there is time."""
    plan = replace(plan, n_members=max(plan.n_members, len(plan.folds)))
    members = train_networks(trainer, plan, seconds, verbose)
    networks = NetworkMembers(members, n_jobs=trainer.n_jobs)
    held = out_of_fold(networks, trainer.data, plan.folds)
    return Outcome(members, held, _stop_reason(members, plan))


def train_forward(
    trainer: NetworkTrainer, plan: NetworkPlan, seconds: float, verbose: int
) -> Outcome:
    """Try networks on each period, then train the members on the last fold: all rows."""
    *periods, everything = plan.folds
    n_each = min(plan.n_members // len(periods), len(plan.styles))
    trial = replace(plan, folds=periods, n_members=n_each * len(periods))
    tried, held, reason = train_on_folds(trainer, trial, seconds / 2, verbose)
    best = median(member.best_iteration_ for member in tried)
    n_epochs = min(max(math.ceil(REFIT_EPOCHS * best), 2), plan.sizes.n_epochs)
    plan = replace(
        plan, folds=[everything], sizes=replace(plan.sizes, n_epochs=n_epochs)
    )
    members = train_networks(trainer, plan, seconds / 2, verbose)
    if reason != "max_time":
        reason = _stop_reason(members, plan)
    return Outcome(members, replace(held, is_forward=True), reason)


def _stop_reason(members: list[Any], plan: NetworkPlan) -> str:
    reasons = {member.stop_reason_ for member in members}
    if len(members) < plan.n_members or "max_time" in reasons:
        return "max_time"
    return reasons.pop() if len(reasons) == 1 else "max_iter"


def train_networks(
    trainer: NetworkTrainer, plan: NetworkPlan, seconds: float, verbose: int = 0
) -> list[Any]:
    """Return the fitted MLPs: all that the plan names, or the first that there is time for.

    The first for each worker get all the time that they need. More follow in rounds, each
    of as many as would fill half of what is left at the pace so far.
    """
    seeds, n_columns = member_seeds(plan.seed, plan.n_members), trainer.data.X.shape[1]
    n_workers, start = count_workers(trainer.n_jobs), time.monotonic()
    members: list[Any] = []
    n_turns, n_done, spent = len(seeds) if seconds == math.inf else 1, 0, 0.0
    with Progress(len(seeds) * plan.sizes.n_epochs, "epoch", verbose) as progress:
        while n_turns and len(members) < len(seeds):
            indices = range(len(members), len(seeds))[: n_turns * n_workers]
            chosen = [plan.variant(i, seeds[i], n_columns) for i in indices]
            n_turns = math.ceil(len(chosen) / n_workers)
            members += trainer.fit_variants(
                chosen, progress, (seconds - spent) / n_turns
            )
            n_done, spent = n_done + n_turns, time.monotonic() - start
            # A pace that was measured on few turns is trusted for only a few more.
            affordable = min((seconds - spent) * n_done / max(spent, 1e-9), 4 * n_done)
            n_turns = max(int(affordable / 2), 1) if affordable >= 1 else 0
    return members
