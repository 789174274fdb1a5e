"""Training the ready-made committee's networks on their folds, within a time."""

import math
import time
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .._base.parallel import Progress, count_workers
from .._base.plan import Member, Selection
from .._networks.members import NetworkTrainer, Variant
from .settings import Sizes, Style, member_parameters, refined

MAX_STOPPING_ROWS = 30_000  # more would cost time and not change the choice


class Fold(NamedTuple):
    """The rows and the inputs of one fold's members.

    ``features`` is None for all the inputs, and ``is_bin`` is a mask of the fold's.
    """

    rows: np.ndarray
    held_out: np.ndarray
    features: np.ndarray | None
    is_bin: np.ndarray


def plan_member(
    fold: Fold, index: int, seed: int, style: Style, sizes: Sizes
) -> Variant:
    """Plan a member that stops on the rows that its fold holds out."""
    held_out = fold.held_out
    if len(held_out) > MAX_STOPPING_ROWS:
        random = np.random.default_rng(seed)
        held_out = np.sort(random.choice(held_out, MAX_STOPPING_ROWS, replace=False))
    selection = Selection(fold.rows, fold.features, held_out)
    member = Member(seed, selection, f"member {index}")
    refine = partial(refined, style=style, is_bin=fold.is_bin)
    return Variant(member, member_parameters(style, sizes), refine)


def train_in_rounds(
    trainer: NetworkTrainer,
    plan: Sequence[Variant],
    n_folds: int,
    deadline: float,
    verbose: int = 0,
) -> list[Any]:
    """Return the fitted MLPs. Under a deadline, later rounds of folds may be left out."""
    size = len(plan) if deadline == math.inf else n_folds
    members: list[Any] = []
    total, last_round = sum(one.parameters["max_iter"] for one in plan), 0.0
    with Progress(total, "epoch", verbose) as progress:
        for first in range(0, len(plan), size):
            start, chosen = time.monotonic(), plan[first : first + size]
            if members and deadline - start < last_round:
                break
            n_turns = math.ceil(len(chosen) / count_workers(trainer.n_jobs))
            seconds = max((deadline - start) / n_turns, 1e-6)
            members += trainer.fit_variants(chosen, progress, seconds)
            last_round = time.monotonic() - start
    return members
