"""Gaussian experts, whose dispersion is the standard deviation."""

import numpy as np
from scipy.special import ndtr, ndtri

from ..._core.mixtures.mixture import gaussian_statistics
from ..rows import Scaling, StandardRows
from .base import Experts, MStep, total
from .newton import STARVED, solve_for_all
from .numbers import Components, NumberFamily, WithDerivatives

HALF_LOG_2_PI = np.log(2 * np.pi) / 2


class Gaussian(NumberFamily):
    """Independent normal outputs."""

    name = distribution = "gaussian"
    link = "identity"
    equation = "{}"
    scales_targets = True
    has_dispersion = True
    dispersion_name = "std"
    dispersion_symbol = "sigma"
    is_multi_output = True
    is_positive = False

    def means(self, scores: np.ndarray) -> np.ndarray:
        """Return the scores."""
        return scores

    def scores(self, means: np.ndarray) -> np.ndarray:
        """Return the means."""
        return means

    def target_scaling(
        self, y: np.ndarray, offsets: np.ndarray | None, weights: np.ndarray
    ) -> Scaling:
        """Standardise what the offsets leave of y."""
        if offsets is None:
            return Scaling.of(y, weights)
        if y.shape[1] > 1:
            raise ValueError(
                f"offset_feature needs one output, but y has {y.shape[1]} columns."
            )
        return Scaling.of(y - offsets[:, None], weights)

    def working_targets(self, rows: StandardRows) -> np.ndarray:
        """Take the offsets off."""
        return without_offsets(rows)[:, : rows.n]

    def log_densities(
        self, scores: np.ndarray, log_dispersions: np.ndarray, rows: StandardRows
    ) -> np.ndarray:
        """Add up the outputs' normal log densities."""
        log_stds = log_dispersions[..., None]
        errors = (rows.targets[:, : rows.n] - scores) * np.exp(-log_stds)
        return -total((errors**2 / 2 + (log_stds + HALF_LOG_2_PI)).swapaxes(0, 1))

    def best_log_densities(
        self, log_dispersions: np.ndarray, rows: StandardRows
    ) -> np.ndarray:
        """Return those at the means."""
        return -(log_dispersions + HALF_LOG_2_PI).sum(axis=1, keepdims=True)

    def deviances(self, scores: np.ndarray, rows: StandardRows) -> WithDerivatives:
        """Halve the squared errors."""
        errors = scores - rows.targets[:, : rows.n]
        return errors**2 / 2, errors, np.broadcast_to(1.0, errors.shape)

    def normaliser(self, log_dispersions: np.ndarray) -> WithDerivatives:
        """Return -log sigma."""
        zeros = np.zeros_like(log_dispersions)
        return -log_dispersions, zeros - 1, zeros

    def best_log_dispersions(self, mean_deviances: np.ndarray) -> np.ndarray:
        """Take the mean squared error as the variance."""
        return np.log(mean_deviances) / 2

    def dispersions(
        self, log_dispersions: np.ndarray, scales: np.ndarray
    ) -> np.ndarray:
        """Return the deviations in the units of y."""
        return np.exp(log_dispersions) * scales

    def m_step(self, old: Experts, step: MStep) -> Experts:
        """Solve the least squares at the old variances, then fit the variances."""
        weights, log_stds = old
        rows, counts, ridge, spread, pause = step
        squares, gradients, moments = gaussian_statistics(
            weights, rows.expert_x, without_offsets(rows), counts, pause
        )
        masses, variances = moments[:, 0, :1], np.exp(2 * log_stds)
        steps, is_fed = np.empty_like(weights), masses[:, 0] > STARVED
        for k in range(len(rows.targets)):
            variance = variances[:, k, None]
            penalties = variance * ridge.penalties(weights)
            matrices = moments.copy()
            np.einsum("mii->mi", matrices)[...] += penalties
            slopes = gradients[:, k] - penalties * weights[:, k]
            if ridge.n_shared:  # a precise expert has more say in a shared weight
                matrices /= variance[..., None]
                slopes /= variance
            steps[:, k, None] = solve_for_all(
                matrices, slopes[:, None], is_fed, ridge.n_shared, pause
            )
        squares += (steps * (steps @ moments - 2 * gradients)).sum(axis=2)
        return weights + steps, self.fit_dispersions(log_stds, squares, masses, spread)

    def variances(self, components: Components) -> np.ndarray:
        """Square the deviations."""
        return components.dispersions**2

    def tail_masses(
        self, y: np.ndarray, experts: Components, upper: bool
    ) -> np.ndarray:
        """Use the normal distribution function."""
        z = (y - experts.means) / experts.dispersions
        return ndtr(-z if upper else z)

    def tail_ends(
        self, masses: np.ndarray, experts: Components, upper: bool
    ) -> np.ndarray:
        """Use its inverse."""
        z = ndtri(masses)
        return experts.means + experts.dispersions * (-z if upper else z)

    def draw(self, chosen: Components, random: np.random.RandomState) -> np.ndarray:
        """Add normal noise to the means."""
        noise = random.standard_normal(chosen.means.shape)
        return chosen.means + chosen.dispersions * noise


def without_offsets(rows: StandardRows) -> np.ndarray:
    """Return the padded targets, less any offsets."""
    return rows.targets if rows.offsets is None else rows.targets - rows.offsets
