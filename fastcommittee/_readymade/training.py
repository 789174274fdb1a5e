"""Training the ready-made committee's networks on their folds, within a time."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from statistics import median
from typing import Any

import numpy as np

from .._base.estimator import member_seeds
from .._base.parallel import Progress, count_workers
from .._base.plan import Member, Selection
from .._networks.members import NetworkTrainer, Variant
from .folds import Fold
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

    def on_all_rows(self, fold: Fold, stopped: Sequence[Any]) -> "NetworkPlan":
        """Plan to train without held-out rows, for as long as suited those that had some."""
        best = median(member.best_iteration_ for member in stopped)
        n_epochs = min(max(math.ceil(REFIT_EPOCHS * best), 2), self.sizes.n_epochs)
        return replace(self, folds=[fold], sizes=replace(self.sizes, n_epochs=n_epochs))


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
    n_turns, done, spent = math.inf if seconds == math.inf else 1, 0.0, 0.0
    with Progress(len(seeds) * plan.sizes.n_epochs, "epoch", verbose) as progress:
        while n_turns and len(members) < len(seeds):
            end = int(min(len(members) + n_turns * n_workers, len(seeds)))
            chosen = [
                plan.variant(i, seeds[i], n_columns) for i in range(len(members), end)
            ]
            n_turns = math.ceil(len(chosen) / n_workers)
            members += trainer.fit_variants(
                chosen, progress, (seconds - spent) / n_turns
            )
            done, spent = done + n_turns, time.monotonic() - start
            affordable = min((seconds - spent) * done / max(spent, 1e-9), 4 * done)
            n_turns = max(affordable // 2, 1) if affordable >= 1 else 0
    return members
