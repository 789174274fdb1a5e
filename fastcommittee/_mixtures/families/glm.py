"""What the generalised linear models share. A kernel gives each one's deviance."""

from abc import abstractmethod
from collections.abc import Iterator

import numpy as np
from scipy.special import gammaln

from ..._core.mixtures import mixture as kernels
from ..rows import StandardRows, padded_copy
from .base import Experts, Fault, MStep
from .newton import STARVED, halve_until_better, solve_for_all
from .numbers import NumberFamily, WithDerivatives

# The kernels saturate here too. The square of its exponential is finite.
LARGEST_SCORE = 300


class GLM(NumberFamily):
    """One score a row. The targets are two variables for the kernel, and then c."""

    starts = "x", "subsets", "joint", "residuals"
    n_first_steps = 5

    @abstractmethod
    def variables(self, y: np.ndarray, trials: np.ndarray) -> list[np.ndarray]:
        """Return the three variables of some targets, y first."""

    @abstractmethod
    def rough_means(self, y: np.ndarray, trials: np.ndarray) -> np.ndarray:
        """Estimate the mean of one trial from y alone, where the link is finite."""

    def coded(self, y: np.ndarray, rows: StandardRows) -> np.ndarray:
        """Pad the variables."""
        return padded_copy(np.array(self.variables(y[0, : rows.n], trials_of(rows))))

    def working_targets(self, rows: StandardRows) -> np.ndarray:
        """Standardise the scores that fit each row by itself."""
        means = self.rough_means(rows.targets[:1, : rows.n], trials_of(rows))
        scores = self.scores(means) - offsets_of(rows)
        return (scores - scores.mean()) / (scores.std() + 1e-12)

    def first_intercept(self, rows: StandardRows) -> float:
        """Fit all the rows as one."""
        weights = rows.weights[: rows.n]
        y, trials = rows.targets[0, : rows.n] @ weights, trials_of(rows) @ weights
        return float(self.scores(self.rough_means(y, trials)) - offsets_of(rows).mean())

    def deviances(self, scores: np.ndarray, rows: StandardRows) -> WithDerivatives:
        """Ask the kernel."""
        found = kernels.deviances(self.responses(rows), padded_copy(scores[:, 0]))
        values, slopes, curvatures = found[:, :, None, : rows.n]
        return values, slopes, curvatures

    def log_densities(
        self, scores: np.ndarray, log_dispersions: np.ndarray, rows: StandardRows
    ) -> np.ndarray:
        """Return c + n(s) - exp(-2 s) d."""
        losses = self.deviances(scores, rows)[0][:, 0]
        if not self.has_dispersion:
            return rows.targets[2, : rows.n] - losses
        best = self.best_log_densities(log_dispersions, rows)
        return best - np.exp(-2 * log_dispersions) * losses

    def best_log_densities(
        self, log_dispersions: np.ndarray, rows: StandardRows
    ) -> np.ndarray:
        """Return c + n(s)."""
        return rows.targets[2, : rows.n] + self.normaliser(log_dispersions)[0]

    def m_step(self, old: Experts, step: MStep) -> Experts:
        """Take one Newton step at the old dispersions, then fit those."""
        weights, logs = old
        rows, counts, ridge, spread, pause = step
        data = rows.expert_x, self.responses(rows), counts
        masses, penalties = counts.sum(axis=1), ridge.penalties(weights)
        precisions = np.exp(-2 * logs.sum(axis=1))  # 1 without a dispersion

        def fit(at: np.ndarray) -> np.ndarray:
            return -precisions * kernels.glm_statistics(at, *data, False, pause)[0]

        sums, gradients, matrices = kernels.glm_statistics(weights, *data, True, pause)
        gradients = precisions[:, None, None] * gradients - penalties * weights
        matrices = precisions[:, None, None] * matrices + np.diag(penalties)
        steps = solve_for_all(
            matrices, gradients, masses > STARVED, ridge.n_shared, pause
        )
        weights, fits = halve_until_better(
            weights, steps, gradients, -precisions * sums, fit, ridge
        )
        if self.has_dispersion:
            deviances = -2 * fits / precisions
            logs = self.fit_dispersions(
                logs, deviances[:, None], masses[:, None], spread
            )
        return weights, logs


class LogLink(GLM):
    """The mean is the exponential of the score."""

    link = "log"
    equation = "log(mean {})"

    def means(self, scores: np.ndarray) -> np.ndarray:
        """Exponentiate."""
        return np.exp(np.clip(scores, -LARGEST_SCORE, LARGEST_SCORE))

    def scores(self, means: np.ndarray) -> np.ndarray:
        """Take the log."""
        return np.log(means)


def trials_of(rows: StandardRows) -> np.ndarray:
    """Return each row's trials, which are 1 unless given."""
    return np.ones(rows.n) if rows.trials is None else rows.trials[: rows.n]


def offsets_of(rows: StandardRows) -> np.ndarray:
    """Return each row's offset, which is 0 unless given."""
    return np.zeros(rows.n) if rows.offsets is None else rows.offsets[: rows.n]


def count_faults(values: np.ndarray, what: str) -> Iterator[Fault]:
    """Yield the rules for counts. A rate times an exposure may miss one by rounding."""
    yield values < 0, f"{what} cannot be negative"
    yield np.abs(values - values.round()) > 1e-8, f"{what} must be a whole number"


def log_peak(a: np.ndarray) -> np.ndarray:
    """Return a log a - a - log Gamma(a), by Stirling's series where those would cancel."""
    logs = np.log(a)
    series = (logs - np.log(2 * np.pi)) / 2 - 1 / (12 * a)
    return np.where(a > 2000, series, a * logs - a - gammaln(a))
