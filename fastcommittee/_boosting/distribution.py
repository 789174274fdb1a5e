"""The distribution over the rows that AdaBoost keeps, in logs."""

import numpy as np

from .._core.boosting import reweight

# A smaller share would vanish in a member's sums, and trees then divide 0 by 0. The
# logs have no such floor, so a row comes back no sooner than it should.
LEAST_SHARE = float(np.finfo(np.float64).eps)


class Distribution:
    """D, from positive starting weights, with no share above ``cap`` times its first.

    ``shares`` sum to 1, and are replaced, never changed in place.
    """

    def __init__(self, weights: np.ndarray, cap: float | None = None) -> None:
        self._first_logs = np.log(weights)
        self._logs = self._first_logs.copy()
        self.first = self.shares = _softmax(self._first_logs)
        self._limits = None if cap is None else np.minimum(cap * self.first, 1)

    def reset(self) -> None:
        """Go back to the start."""
        self._logs, self.shares = self._first_logs.copy(), self.first

    def update(self, step: float, losses: np.ndarray) -> None:
        """Multiply each weight by exp(step x loss), and normalise."""
        self.shares = reweight(self._logs, losses, step, LEAST_SHARE)
        if self._limits is not None and (self.shares > self._limits).any():
            self.shares = np.maximum(capped(self._logs, self._limits), LEAST_SHARE)


def _softmax(logs: np.ndarray) -> np.ndarray:
    return reweight(logs.copy(), logs, 0.0, LEAST_SHARE)


def capped(logs: np.ndarray, limits: np.ndarray) -> np.ndarray:
    """Return min(limits, s exp(logs)), with the s that makes it sum to 1.

    Rows reach their limits in the order of weight / limit. Holding any tail of that
    order at its limits, and scaling the rest, overstates the sum, so each tail gives a
    lower bound on s. The right tail gives s itself.
    """
    log_limits = np.log(limits)
    order = np.argsort(logs - log_limits)
    held = np.append(np.cumsum(limits[order[:0:-1]])[::-1], 0)
    has_room = held < 1
    free = np.logaddexp.accumulate(logs[order])
    log_scale = np.max(np.log1p(-held[has_room]) - free[has_room])
    return np.minimum(limits, np.exp(np.minimum(logs + log_scale, 0)))
