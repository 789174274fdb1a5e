"""The distributions that AdaBoost keeps, in logs: over rows, or over wrong labels."""

import numpy as np

from ..._core.boosting.reweighting import reweight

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


class PairDistribution(Distribution):
    """M2's D(i, y), over the pairs of a row and one of its wrong labels.

    It is kept as the rows' ``shares``, Σ_y D(i, y), which the cap limits, times each
    label's part of its row. Losses are rows x classes, of which there are two or more.
    """

    def __init__(
        self, weights: np.ndarray, cap: float | None, y: np.ndarray, n_classes: int
    ) -> None:
        super().__init__(weights, cap)
        self.true = np.arange(len(y)), y
        self._log_parts = np.empty((len(y), n_classes))
        self.reset()

    def reset(self) -> None:
        """Go back to the start, where a row's wrong labels have equal parts."""
        super().reset()
        self._log_parts[:] = -np.log(self._log_parts.shape[1] - 1)
        self._log_parts[self.true] = -np.inf

    def mean(self, losses: np.ndarray) -> float:
        """Return Σ D(i, y) loss(i, y)."""
        by_row = np.einsum("ik,ik->i", np.exp(self._log_parts), losses)
        return float((self.shares * by_row).sum())

    def output_weights(self) -> np.ndarray:
        """Return D(i, y) / max_y D(i, y), and 1 for the true label."""
        ratios = np.exp(self._log_parts - self._log_parts.max(axis=1, keepdims=True))
        ratios[self.true] = 1
        return np.maximum(ratios, LEAST_SHARE).astype(np.float32)

    def update(self, step: float, losses: np.ndarray) -> None:
        """Multiply each pair's weight by exp(step x loss), and normalise."""
        logs = self._log_parts
        logs += step * losses
        top = logs.max(axis=1)
        logs -= top[:, np.newaxis]
        rest = np.log(np.exp(logs).sum(axis=1))
        logs -= rest[:, np.newaxis]
        super().update(1.0, top + rest)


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
