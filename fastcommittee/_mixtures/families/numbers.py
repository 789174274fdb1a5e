"""What a regressor asks of a family besides.

With d half a row's deviance and s the log dispersion, every log density here is
c + n(s) - exp(-2 s) d, where c depends on the target alone.
"""

from abc import abstractmethod
from typing import NamedTuple

import numpy as np

from ..rows import StandardRows
from .base import ExpertFamily, Spread, total
from .newton import STARVED

# A function, and its first two derivatives.
WithDerivatives = tuple[np.ndarray, np.ndarray, np.ndarray]


class Components(NamedTuple):
    """Predictive distributions. Each array broadcasts to leaves x outputs x rows."""

    weights: np.ndarray
    means: np.ndarray
    dispersions: np.ndarray
    trials: np.ndarray


class NumberFamily(ExpertFamily):
    """A distribution of numbers, and a link from its mean to the score."""

    distribution: str  # the regressor's ``family``
    is_multi_output = False
    is_positive = True  # whether no target may be negative
    is_discrete = False  # whether the targets are counts

    @property
    def title(self) -> str:
        """The distribution and the link."""
        return f"{self.distribution} ({self.link} link)"

    @abstractmethod
    def means(self, scores: np.ndarray) -> np.ndarray:
        """Invert the link: return the mean of one trial."""

    @abstractmethod
    def scores(self, means: np.ndarray) -> np.ndarray:
        """Apply the link."""

    @abstractmethod
    def deviances(self, scores: np.ndarray, rows: StandardRows) -> WithDerivatives:
        """Return d and its derivatives by the scores, each in their shape."""

    @abstractmethod
    def variances(self, components: Components) -> np.ndarray:
        """Return each expert's variance."""

    @abstractmethod
    def tail_masses(
        self, y: np.ndarray, experts: Components, upper: bool
    ) -> np.ndarray:
        """Return each expert's chance of at most y or, if ``upper``, of more than y."""

    @abstractmethod
    def draw(self, chosen: Components, random: np.random.RandomState) -> np.ndarray:
        """Draw once from each of the distributions, which are rows x outputs."""

    def normaliser(self, log_dispersions: np.ndarray) -> WithDerivatives:
        """Return n(s) and its derivatives. Only a family with a dispersion is asked."""
        raise NotImplementedError

    def best_log_dispersions(self, mean_deviances: np.ndarray) -> np.ndarray:
        """Maximise n(s) - exp(-2 s) d, given the mean of 2 d. As `normaliser`."""
        raise NotImplementedError

    def tail_ends(
        self, masses: np.ndarray, experts: Components, upper: bool
    ) -> np.ndarray:
        """Invert `tail_masses`. Only a family that is not discrete is asked."""
        raise NotImplementedError

    def moments(self, components: Components) -> tuple[np.ndarray, np.ndarray]:
        """Return the mean and the variance of the whole mixture."""
        weights, means = components.weights, components.means
        mean = total(weights * means)
        return mean, total(weights * (self.variances(components) + (means - mean) ** 2))

    def outputs(self, scores: np.ndarray, rows: StandardRows) -> np.ndarray:
        """Return the means of all the row's trials."""
        means = self.means(scores)
        return means if rows.trials is None else means * rows.trials[: rows.n]

    def usable(self, components: Components) -> Components:
        """Mend predictive distributions in which an expert has no mean."""
        return components

    def fit_dispersions(
        self, old: np.ndarray, deviances: np.ndarray, masses: np.ndarray, spread: Spread
    ) -> np.ndarray:
        """Fit the log dispersions to sums of 2 d over rows of these masses (leaves x 1)."""
        if spread.is_tied:
            deviances, masses = deviances.sum(axis=0), masses.sum()
        means = np.maximum(deviances / np.maximum(masses, STARVED), 1e-300)
        logs = np.maximum(self.best_log_dispersions(means), spread.floor)
        return np.where(masses > STARVED, logs, old)

    def derivatives(
        self, scores: np.ndarray, log_dispersions: np.ndarray, rows: StandardRows
    ) -> tuple[np.ndarray, np.ndarray]:
        """Differentiate c + n(s) - exp(-2 s) d. The outputs are independent."""
        d, slopes, curvatures = (one[0] for one in self.deviances(scores[None], rows))
        if not self.has_dispersion:
            return -slopes, -curvatures[:, None] * np.eye(len(d))[..., None]
        logs = log_dispersions[:, None]
        precisions = np.exp(-2 * logs)
        _, n_slopes, n_curvatures = self.normaliser(logs)
        first = np.vstack([-precisions * slopes, n_slopes + 2 * precisions * d])
        second = np.zeros((len(first), *first.shape))
        z = np.arange(len(d))  # the places of the scores
        s = z + len(d)  # and of the log dispersions
        second[z, z] = -precisions * curvatures
        second[z, s] = second[s, z] = 2 * precisions * slopes
        second[s, s] = n_curvatures - 4 * precisions * d
        return first, second
