"""Judging candidates on their out-of-fold rows: their weights, and who is far behind."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize

from ..._base.checks.weights import limited
from ..problem import Problem
from .out_of_fold import OutOfFold, on_common_rows

MAX_VALUES = 1 << 17  # rows x scores that are looked at
SHRINKAGE = 30.0  # towards equal weights, in rows' worth of the least loss
LEAST_WEIGHT = 0.02  # less is not worth its time at prediction
HOPELESS_WEIGHT = 0.1
REACH = 4.0  # in standard units, and beyond Huber's threshold
CLEAR_MARGIN, CLEAR_ERRORS = 0.02, 2.5  # of the best loss, and in standard errors


class Comparison:
    """The candidates' raw scores on the rows that all of them held out."""

    def __init__(self, problem: Problem, parts: Sequence[OutOfFold]) -> None:
        parts = on_common_rows(parts)
        weights = limited(problem.data.relative_weights[parts[0].rows])
        chosen, size = np.flatnonzero(weights), MAX_VALUES // problem.n_scores
        if len(chosen) > size:
            chosen = np.random.default_rng(0).choice(chosen, size, replace=False)
        self.loss, self.y = problem.loss, problem.data.y[parts[0].rows[chosen]]
        self.scores = np.stack([part.scores[chosen] for part in parts], axis=-1)
        if self.loss.is_robust:
            # Beyond all the scores a target only adds a constant, which would dwarf the rest.
            low, high = self.scores.min(axis=-1), self.scores.max(axis=-1)
            self.y = self.y.clip(low - REACH, high + REACH)
        self.shares = weights[chosen] / weights[chosen].sum()
        self.losses = np.array(list(map(self._losses, np.eye(len(parts)))))

    def _losses(self, weights: np.ndarray) -> np.ndarray:
        return self.loss.of_outputs(self.y, np.einsum("ijk,k", self.scores, weights))

    def _mean(self, by_row: np.ndarray) -> np.ndarray:
        return (by_row * self.shares).sum(axis=-1)  # BLAS's sums vary with its threads

    def weights(self) -> np.ndarray:
        """Return the shares that minimise the loss, shrunk towards equal if rows are few."""
        equal = np.full(len(self.losses), 1 / len(self.losses))
        least = self._mean(self.losses).min()
        if len(equal) == 1 or not least > 0:
            return np.eye(len(equal))[self._mean(self.losses).argmin()]
        penalty = SHRINKAGE * self._mean(self.shares)

        def percent(weights: np.ndarray) -> float:
            loss = self._mean(self._losses(weights)) / least
            return 100 * float(loss + penalty * ((weights - equal) ** 2).sum())

        start = np.eye(len(equal))[self._mean(self.losses).argmin()]
        found = minimize(
            percent,
            start,
            method="SLSQP",
            bounds=[(0, 1)] * len(equal),
            constraints={"type": "eq", "fun": lambda weights: weights.sum() - 1},
            options={"ftol": 1e-3, "eps": 1e-4},
        ).x
        weights = np.where(found >= LEAST_WEIGHT, found, 0)
        return weights / weights.sum() if percent(found) <= percent(start) else start

    def far_behind(self) -> np.ndarray:
        """Mark the candidates that are clearly worse than the best, and add little to it."""
        best = self.losses[self._mean(self.losses).argmin()]
        excess = self.losses - best
        margins = self._mean(excess)
        variances = self._mean(self.shares * (excess - margins[:, np.newaxis]) ** 2)
        bound = np.maximum(
            CLEAR_ERRORS * np.sqrt(variances), CLEAR_MARGIN * self._mean(best)
        )
        return (margins > bound) & (self.weights() < HOPELESS_WEIGHT)
