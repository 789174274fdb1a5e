"""Judging candidates on their out-of-fold rows: their weights, and who is far behind."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize

from ..._base.checks.weights import limited
from ..problem import Problem
from .out_of_fold import OutOfFold, blended, on_common_rows

MAX_VALUES = 1 << 17  # rows x scores that are looked at
SHRINKAGE = 20.0  # towards equal weights, in rows' worth of the least loss
LEAST_WEIGHT = 0.05  # less is not worth its time at prediction
HOPELESS_WEIGHT = 0.1
PLENTY_OF_ROWS = 2000  # that show what a candidate adds to the blend
LEAST_GAIN = 0.002  # of the loss, that the dropped candidates may cost together
FEW_ROWS = 500  # whose luck the weights could follow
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
        self.n_rows = 1 / self._mean(self.shares)
        constant = problem.constant_scores(len(chosen))
        self.constant_loss = self._mean(self.loss.of_outputs(self.y, constant))
        self.losses = np.array(list(map(self._losses, np.eye(len(parts)))))

    def _losses(self, weights: np.ndarray) -> np.ndarray:
        return self.loss.of_outputs(self.y, np.einsum("ijk,k", self.scores, weights))

    def _mean(self, by_row: np.ndarray) -> np.ndarray:
        return (by_row * self.shares).sum(axis=-1)  # BLAS's sums vary with its threads

    def weights(self) -> np.ndarray:
        """Return the shares that minimise the loss, shrunk towards equal if rows are few."""
        return self._weights(np.ones(len(self.losses), bool))

    def _weights(self, is_running: np.ndarray) -> np.ndarray:
        """Return `weights` for some of the candidates, and 0 for the others."""
        losses, n = self._mean(self.losses)[is_running], int(is_running.sum())
        start, least = np.eye(n)[losses.argmin()], losses.min()
        penalty = SHRINKAGE / self.n_rows

        def of_all(own: np.ndarray) -> np.ndarray:
            weights = np.zeros(len(is_running))
            weights[is_running] = own
            return weights

        def percent(own: np.ndarray) -> float:
            loss = self._mean(self._losses(of_all(own))) / least
            return 100 * float(loss + penalty * ((own - 1 / n) ** 2).sum())

        if n == 1 or not least > 0:
            return of_all(start)
        found = minimize(
            percent,
            start,
            method="SLSQP",
            bounds=[(0, 1)] * n,
            constraints={"type": "eq", "fun": lambda own: own.sum() - 1},
            options={"ftol": 1e-3, "eps": 1e-4},
        ).x
        if not percent(found) <= percent(start):
            return of_all(start)
        kept = np.where(found >= min(LEAST_WEIGHT, found.max()), found, 0)
        return of_all(kept / kept.sum())

    def needless(self) -> np.ndarray:
        """Mark the candidates that are not worth more folds."""
        if self.n_rows >= PLENTY_OF_ROWS:
            return self._adding_nothing()
        return self.far_behind()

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

    def _adding_nothing(self) -> np.ndarray:
        """Take the candidates out, the last first, for as long as the blend hardly suffers."""
        weights = self.weights()
        loss = self._mean(self._losses(weights))
        # On a noisy table most of the loss is noise, so a gain is set against the whole gain.
        scale = min(loss, abs(self.constant_loss - loss))
        for place in reversed(range(len(weights))):
            if 0 < weights[place] < 1:
                others = self._weights(
                    (weights > 0) & (np.arange(len(weights)) != place)
                )
                if self._mean(self._losses(others)) < loss + LEAST_GAIN * scale:
                    weights = others
        return np.asarray(weights == 0)


def honest_blend(
    problem: Problem, parts: Sequence[OutOfFold], weights: np.ndarray
) -> OutOfFold:
    """Blend the parts. If rows are few, each fold takes the weights that the others choose."""
    held, parts = blended(parts, weights), on_common_rows(parts)
    if (
        len(parts) == 1
        or len(held.rows) > FEW_ROWS
        or len(parts[0].rows) < len(held.rows)
    ):
        return held
    scores = held.scores.copy()
    has_weight = problem.data.relative_weights[held.rows] > 0
    for fold in np.unique(held.folds):
        is_own = held.folds == fold
        if has_weight[~is_own].any():
            others = [part.on(held.rows[~is_own]) for part in parts]
            own = [part.on(held.rows[is_own]) for part in parts]
            scores[is_own] = blended(own, Comparison(problem, others).weights()).scores
    return OutOfFold(held.rows, scores, held.folds)
