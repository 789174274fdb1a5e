"""Poisson experts, for counts."""

from collections.abc import Iterator

import numpy as np
from scipy.special import pdtr, pdtrc

from .base import Fault, Trials
from .glm import LogLink, count_faults, log_peak
from .numbers import Components


class Poisson(LogLink):
    """The offset is the log of an exposure."""

    name = distribution = "poisson"
    is_discrete = True

    def faults(self, y: np.ndarray, trials: Trials | None) -> Iterator[Fault]:
        """Allow whole numbers from 0."""
        yield from count_faults(y[:, 0], "a Poisson count")

    def variables(self, y: np.ndarray, trials: np.ndarray) -> list[np.ndarray]:
        """Return y, log max(y, 1), and the log probability of y at a mean of y."""
        y = y.round()
        at_least_1 = np.maximum(y, 1)
        logs = np.log(at_least_1)
        return [y, logs, np.where(y > 0, log_peak(at_least_1) - logs, 0)]

    def rough_means(self, y: np.ndarray, trials: np.ndarray) -> np.ndarray:
        """Add half an event."""
        return (y + 0.5) / trials

    def variances(self, components: Components) -> np.ndarray:
        """Return the means."""
        return components.means

    def tail_masses(
        self, y: np.ndarray, experts: Components, upper: bool
    ) -> np.ndarray:
        """Sum the Poisson probabilities."""
        return pdtrc(y, experts.means) if upper else pdtr(y, experts.means)

    def draw(self, chosen: Components, random: np.random.RandomState) -> np.ndarray:
        """Draw counts. Means past the range of integers have next to no spread."""
        is_vast = chosen.means > 1e18
        counts = random.poisson(np.where(is_vast, 0, chosen.means))
        return np.where(is_vast, chosen.means, counts)
