"""Keeping ``max_time``: what a fit can afford, and where its time went.

The costs are those of a slow core. They only have to be roughly right, since the later
stages go by the clock.
"""

import math
import time
from typing import NamedTuple

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from .._base.data import TrainingData
from .._base.warning import warn
from .settings import Sizes

FLOPS = 20e9  # of one thread, in training
SECONDS_PER_VALUE, SECONDS_PER_INPUT = 1.5e-7, 6e-9  # to read one, and to encode one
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


class Allowance(NamedTuple):
    """The most rows to encode, bins for each number, and inputs of one network."""

    n_rows: float
    n_bins: int
    n_inputs: float


def allowance(limit: float, n_columns: int, n_bins: int, sizes: Sizes) -> Allowance:
    """Narrow a network until it has time for enough steps. Bins are the first to go."""
    first, *rest = sizes.hidden_layer_sizes or (1,)
    n_weights = TRAINING_SHARE * limit * FLOPS / (6 * ENOUGH_STEPS * sizes.batch_size)
    n_inputs = max(n_weights / first - sum(rest), LEAST_INPUTS)
    n_bins = int(min(max(n_inputs / n_columns - 1, 0), n_bins))
    per_row = n_columns * (SECONDS_PER_VALUE + (1 + n_bins) * SECONDS_PER_INPUT)
    return Allowance(
        max(ENCODING_SHARE * limit / per_row, LEAST_ROWS), n_bins, n_inputs
    )


def affordable_members(limit: float, n_rows: int, n_inputs: int, sizes: Sizes) -> float:
    """Return the most members that even a fast thread could train in full."""
    first, *rest = sizes.hidden_layer_sizes or (1,)
    flops = 6 * first * (n_inputs + sum(rest)) * n_rows * sizes.n_epochs
    return limit * 10 * FLOPS / flops


def sample_rows(data: TrainingData, n_rows: float, seed: int) -> TrainingData:
    """Keep about so many rows, with some of every class."""
    if len(data) <= n_rows:
        return data
    chances = np.full(len(data), n_rows / len(data))
    if data.strata is not None:
        chances = np.maximum(chances, LEAST_CLASS_ROWS / np.bincount(data.y)[data.y])
    draws = np.random.default_rng(seed).random(len(data))
    return data.keep(np.flatnonzero(draws < chances))
