"""Training the ready-made committee's members on their folds, within a time."""

import copy
import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._base.folds import Split, restrict
from .._base.parallel import Progress, count_workers, run_tasks
from .._base.plan import Member, Selection
from .._networks.data import TrainingData
from .._networks.settings import Recipe, Trained
from .._networks.training import train_member, warn_of_trouble
from .._tables.target_means import shuffled_folds
from .settings import Sizes, Style, member_parameters, refined

MAX_STOPPING_ROWS = 30_000  # more would cost time and not change the choice


def own_folds(
    n_rows: int, n_folds: int, seed: int, strata: Any, groups: Any
) -> list[Split]:
    """Make shuffled folds, and fewer if there are too few rows or groups."""
    if n_rows < 2 or (groups is not None and np.ptp(groups) == 0):
        found = f"n_samples={n_rows}" if n_rows < 2 else "all rows are in one group"
        raise ValueError(
            f"Each member needs rows to train on and rows to stop on, but {found}. "
            "Rows of weight 0 do not count."
        )
    rows = np.arange(n_rows, dtype=np.int32)
    if strata is not None and groups is None:
        return _dealt(strata, min(n_folds, n_rows), seed)
    return shuffled_folds(rows, n_folds, seed, groups)


def _dealt(strata: np.ndarray, n_folds: int, seed: int) -> list[Split]:
    """Deal each class's rows round the folds, be the class smaller than their number."""
    order = np.random.default_rng(seed).permutation(len(strata))
    order = order[np.argsort(strata[order], kind="stable")]
    folds, rows = np.empty(len(order), int), np.arange(len(order), dtype=np.int32)
    folds[order] = rows % n_folds
    return [(rows[folds != fold], rows[folds == fold]) for fold in range(n_folds)]


def given_folds(
    cv: Any, X: Any, y: np.ndarray, groups: Any, present: np.ndarray
) -> list[Split]:
    """Run the user's splitter on all rows, and number the rows that are ``present``."""
    rows = np.arange(len(y))
    splits = cv.split(X, y, groups) if hasattr(cv, "split") else cv
    try:
        chosen = [(rows[train], rows[test]) for train, test in splits]
    except IndexError as error:
        raise ValueError(f"cv does not fit the {len(y)} rows of X: {error}") from error
    if any(np.isin(test, train).any() for train, test in chosen):
        raise ValueError("A split of cv holds out rows that it also trains on.")
    places = np.zeros(len(y), np.int32)
    places[present] = np.arange(len(present))
    return [(places[train], places[test]) for train, test in restrict(chosen, present)]


@dataclass(frozen=True)
class Seat:
    """One member to be: its unfitted MLP, and how and on what it trains."""

    template: Any
    recipe: Recipe
    member: Member


@dataclass(frozen=True)
class Workshop:
    """What the members share.

    Attributes
    ----------
    template, data
        An MLP, and what its ``_prepare`` returned.
    folds : list of (rows, held-out rows)
    is_bin : ndarray of bool
        A mask of the inputs that all members read.
    own_inputs : list of (means, steps)
        The further inputs of each fold, which only its members read.
    """

    template: Any
    data: TrainingData
    folds: Sequence[Split]
    is_bin: np.ndarray
    own_inputs: Sequence[tuple[np.ndarray, np.ndarray]]

    def seat(self, index: int, seed: int, style: Style, sizes: Sizes) -> Seat:
        """Plan the member that holds out fold ``index`` mod k."""
        rows, held_out = self.folds[index % len(self.folds)]
        (means, steps), features = self.own_inputs[index % len(self.folds)], None
        is_bin = np.append(
            self.is_bin, np.repeat([False, True], [len(means), len(steps)])
        )
        if len(is_bin) < self.data.train.inputs.n_columns:
            shared = np.arange(len(self.is_bin))
            features = np.concatenate([shared, means, steps], dtype=np.int32)
        if len(held_out) > MAX_STOPPING_ROWS:
            random = np.random.default_rng(seed)
            held_out = np.sort(
                random.choice(held_out, MAX_STOPPING_ROWS, replace=False)
            )
        template = copy.copy(self.template)
        vars(template).update(member_parameters(style, sizes))

        return Seat(
            template,
            refined(template._recipe(self.data), style, is_bin),
            Member(seed, Selection(rows, features, held_out), f"member {index}"),
        )

    def train(
        self, seats: Sequence[Seat], deadline: float, n_jobs: int | None, verbose: int
    ) -> list[Any]:
        """Return the fitted MLPs. Under a deadline, later rounds of folds may be left out."""
        size = len(seats) if deadline == math.inf else len(self.folds)
        results: list[Trained] = []
        total, last_round = sum(map(_n_epochs, seats)), 0.0
        with Progress(total, "epoch", verbose) as progress:
            for first in range(0, len(seats), size):
                start, chosen = time.monotonic(), seats[first : first + size]
                if results and deadline - start < last_round:
                    break
                n_turns = math.ceil(len(chosen) / count_workers(n_jobs))
                shared = self.data, max((deadline - start) / n_turns, 1e-6)
                results += run_tasks(
                    _train, shared, chosen, n_jobs, progress, _n_epochs
                )
                last_round = time.monotonic() - start
        warn_of_trouble(results, max_iter=None)
        return list(map(self._fitted, seats, results))

    def _fitted(self, seat: Seat, trained: Trained) -> Any:
        """Make an MLP that reads every input, those of other folds with weight 0."""
        (first, *rest), intercepts = trained.layers
        if (features := seat.member.select().features) is not None:
            wide = np.zeros(
                (self.data.train.inputs.n_columns, first.shape[1]), np.float32
            )
            wide[features] = first
            first = wide
        trained = replace(trained, layers=([first, *rest], intercepts))
        return seat.template._as_member(trained, seat.member.seed)


def _n_epochs(seat: Seat) -> int:
    return seat.recipe.max_epochs


def _train(
    shared: tuple[TrainingData, float], seat: Seat, progress: Progress
) -> Trained:
    data, seconds = shared
    return train_member(seat.recipe, data, seat.member, progress, seconds)
