"""Keeping ``max_time``: what a fit can afford, and where its time went.

The costs are those of a slow core. They only have to be roughly right, since the later
stages go by the clock.
"""

import math
import time
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from ..._base.data.training_data import TrainingData
from ..._base.warning import warn
from ..._tables.sources.column import Column
from ..settings import Overrides, Sizes, choose_bins, choose_sizes

FLOPS = 20e9  # of one thread, in training
SECONDS_PER_VALUE, SECONDS_PER_INPUT = 1.5e-7, 6e-9  # to read one, and to encode one
SECONDS_PER_COLUMN = 1e-3  # however few its rows
ENCODING_SHARE, TRAINING_SHARE = 0.25, 0.6  # the rest is for the held-out rows
LEAST_TRAINING_SHARE = 0.3  # the first networks get this, however late they start
ENOUGH_STEPS = 1000  # for a useful network
LEAST_ROWS, LEAST_INPUTS, LEAST_CLASS_ROWS = 2000, 64, 10
OVERRUN = 1.25  # times max_time, past which a fit says that it was late


class Clock:
    """The time since a fit began, by its stages. ``limit`` may be infinite."""

    def __init__(self, max_time: float | None) -> None:
        self.limit = math.inf if max_time is None else float(max_time)
        self.start = self._lap = time.monotonic()
        self.seconds: dict[str, float] = {}

    def left(self, share: float = 1.0) -> float:
        """Return the seconds until this share of the limit has passed."""
        return share * self.limit - (time.monotonic() - self.start)

    def deadline(self, share: float) -> float:
        """Return the time at which this share of the limit will have passed."""
        return self.start + share * self.limit

    def for_training(self) -> float:
        """Return the seconds that the members get, if they start now."""
        left = self.left(ENCODING_SHARE + TRAINING_SHARE)
        return max(left, LEAST_TRAINING_SHARE * self.limit)

    def end(self, stage: str) -> None:
        """Book the time since the last stage ended."""
        now = time.monotonic()
        self.seconds[stage], self._lap = now - self._lap, now

    def warn_if_late(self) -> None:
        """Say so if the limit was not kept, and what could not be cut."""
        if (total := sum(self.seconds.values())) > OVERRUN * self.limit:
            stages = ", ".join(
                f"{s:.2g} s on {name}" for name, s in self.seconds.items()
            )
            warn(
                f"The fit took {total:.2g} s, more than max_time={self.limit:g}: {stages}. "
                "Reading each column and training one network cannot be cut. Raise "
                "max_time, or drop columns.",
                ConvergenceWarning,
            )


class Budget(NamedTuple):
    """The most rows to encode, bins for each number, and inputs of one network."""

    n_rows: float
    n_bins: int
    n_inputs: float


def fit_into_time(
    data: TrainingData,
    targets_of: Callable[[TrainingData], np.ndarray],
    overrides: Overrides,
    limit: float,
    seed: int,
) -> tuple[TrainingData, Budget]:
    """Leave out the columns and the rows that ``limit`` seconds have no room for."""
    data = screen_columns(data, targets_of, limit, seed)
    n_columns = len(data.X.places())
    n_bins = choose_bins(n_columns, data.n_classes)
    sizes = choose_sizes(len(data), data.n_classes, overrides)
    budget = choose_budget(limit, n_columns, n_bins, sizes)
    return sample_rows(data, budget.n_rows, seed), budget


def choose_budget(limit: float, n_columns: int, n_bins: int, sizes: Sizes) -> Budget:
    """Narrow a network until it has time for enough steps. Bins are the first to go."""
    first, *rest = sizes.hidden_layer_sizes or (1,)
    n_weights = TRAINING_SHARE * limit * FLOPS / (6 * ENOUGH_STEPS * sizes.batch_size)
    n_inputs = max(n_weights / first - sum(rest), LEAST_INPUTS)
    n_bins = int(min(max(n_inputs / n_columns - 1, 0), n_bins))
    per_row = n_columns * (SECONDS_PER_VALUE + (1 + n_bins) * SECONDS_PER_INPUT)
    return Budget(max(ENCODING_SHARE * limit / per_row, LEAST_ROWS), n_bins, n_inputs)


def affordable_members(data: TrainingData, overrides: Overrides, limit: float) -> float:
    """Return the most members that even a fast thread could train in full, or else 1."""
    sizes = choose_sizes(len(data), data.n_classes, overrides)
    first, *rest = sizes.hidden_layer_sizes or (1,)
    n_weights = first * (len(data.X.places()) + sum(rest))
    flops = 6 * n_weights * len(data) * sizes.n_epochs
    return max(limit * 10 * FLOPS / flops, 1)


def screen_columns(
    data: TrainingData,
    targets_of: Callable[[TrainingData], np.ndarray],
    limit: float,
    seed: int,
) -> TrainingData:
    """Skip the numeric columns that there is no time to encode, the weakest first.

    Some rows are spent on the choice, or it would flatter the held-out rows' scores.
    """
    table, n_spent = data.X, min(len(data) // 3, LEAST_ROWS)
    n_kept = max(ENCODING_SHARE * limit / SECONDS_PER_COLUMN, 4 * LEAST_INPUTS)
    if table.n_columns <= n_kept or len(data) < LEAST_ROWS:
        return data
    is_spent = np.random.default_rng(seed).permutation(len(data)) < n_spent
    if data.strata is not None:
        is_spent &= np.bincount(data.y)[data.y] > 3 * LEAST_CLASS_ROWS
    spent = data.take(np.flatnonzero(is_spent))
    targets = targets_of(spent)
    strengths = np.array(
        [_strength(spent.X.column(j), targets) for j in table.places()]
    )
    weakest = np.argsort(-strengths, kind="stable")[int(n_kept) :]
    reason = "there was no time for it, and other columns correlate more with y"
    skipped = dict.fromkeys(weakest[np.isfinite(strengths[weakest])].tolist(), reason)
    return replace(data, X=table.skipping(skipped)).keep(np.flatnonzero(~is_spent))


def _strength(column: Column, targets: np.ndarray) -> float:
    """Return a multiple of the largest correlation. Text has none, and is always kept."""
    if column.labels:
        return math.inf
    is_present = ~np.isnan(column.values)
    values = column.values[is_present] - column.values[is_present.argmax()]
    if not values.any():
        return 0.0
    values /= np.abs(values).max()
    values -= values.mean()
    return float(np.abs(values @ targets[is_present]).max() / np.linalg.norm(values))


def sample_rows(data: TrainingData, n_rows: float, seed: int) -> TrainingData:
    """Keep about so many rows, with some of every class."""
    if len(data) <= n_rows:
        return data
    chances = np.full(len(data), n_rows / len(data))
    if data.strata is not None:
        chances = np.maximum(chances, LEAST_CLASS_ROWS / np.bincount(data.y)[data.y])
    draws = np.random.default_rng(seed).random(len(data))
    return data.keep(np.flatnonzero(draws < chances))
