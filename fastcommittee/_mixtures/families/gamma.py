"""Gamma experts, for positive amounts.

The stored dispersion is the coefficient of variation, shape^(-1/2). It then has a floor,
and can collapse, just as a Gaussian's deviation does.
"""

from collections.abc import Iterator

import numpy as np
from scipy import special

from ..._base.warning import warn
from ..rows import Scaling, StandardRows
from .base import Fault, Trials, total
from .glm import LogLink, log_peak, offsets_of
from .numbers import Components, WithDerivatives

# Past this shape, log a - digamma(a) loses its digits and a series is better.
LARGE_SHAPE = 1e4


class Gamma(LogLink):
    """In standard units the targets have mean 1."""

    name = distribution = "gamma"
    scales_targets = True
    has_dispersion = True
    dispersion_name = dispersion_symbol = "shape"
    dispersion_power = -2

    def faults(self, y: np.ndarray, trials: Trials | None) -> Iterator[Fault]:
        """Allow positive numbers."""
        yield y[:, 0] <= 0, "a Gamma target must be positive"

    def target_scaling(
        self, y: np.ndarray, offsets: np.ndarray | None, weights: np.ndarray
    ) -> Scaling:
        """Divide by the mean."""
        return Scaling.single(scale=np.mean(y[:, 0] * weights))

    def score_scaling(self, targets: Scaling) -> Scaling:
        """Add the log of the mean."""
        return Scaling.single(centre=np.log(targets.scales[0]))

    def variables(self, y: np.ndarray, trials: np.ndarray) -> list[np.ndarray]:
        """Return y, log y and -log y."""
        y = np.maximum(y, 1e-300)
        return [y, np.log(y), -np.log(y)]

    def rough_means(self, y: np.ndarray, trials: np.ndarray) -> np.ndarray:
        """Return y."""
        return y / trials

    def normaliser(self, log_dispersions: np.ndarray) -> WithDerivatives:
        """Return a log a - a - log Gamma(a), for the shape a."""
        shapes = np.exp(-2 * log_dispersions)
        differences, slopes = log_minus_digamma(shapes)
        return (
            log_peak(shapes),
            -2 * shapes * differences,
            4 * shapes * (differences + shapes * slopes),
        )

    def best_log_dispersions(self, mean_deviances: np.ndarray) -> np.ndarray:
        """Solve log a - digamma(a) = d by Newton's method on 1 / a, which is near linear."""
        d = np.clip(mean_deviances / 2, 1e-30, 1e15)
        inverses = 2 * d / (1 + d / 3 / (1 + d / 3))
        for _ in range(5):
            differences, slopes = log_minus_digamma(1 / inverses)
            inverses = inverses + (differences - d) * inverses**2 / slopes
        return np.log(inverses) / 2

    def variances(self, components: Components) -> np.ndarray:
        """Return mean² / shape."""
        return (components.means * components.dispersions) ** 2

    def tail_masses(
        self, y: np.ndarray, experts: Components, upper: bool
    ) -> np.ndarray:
        """Use the incomplete gamma function."""
        shapes = experts.dispersions**-2.0
        mass = special.gammaincc if upper else special.gammainc
        return mass(shapes, y / experts.means * shapes)

    def tail_ends(
        self, masses: np.ndarray, experts: Components, upper: bool
    ) -> np.ndarray:
        """Use its inverse."""
        shapes = experts.dispersions**-2.0
        inverse = special.gammainccinv if upper else special.gammaincinv
        return inverse(shapes, masses) / shapes * experts.means

    def draw(self, chosen: Components, random: np.random.RandomState) -> np.ndarray:
        """Scale draws of mean 1."""
        shapes = chosen.dispersions**-2.0
        return chosen.means * random.standard_gamma(shapes) / shapes


class InverseLinkGamma(Gamma):
    """The score is 1 / mean. Where it is not positive, the expert has no distribution."""

    name = "gamma_inverse"
    link = "inverse"
    equation = "1 / (mean {})"

    def means(self, scores: np.ndarray) -> np.ndarray:
        """Invert the positive scores; the others give NaN."""
        return 1 / np.where(scores > 0, np.maximum(scores, 1e-100), np.nan)

    def scores(self, means: np.ndarray) -> np.ndarray:
        """Invert the means."""
        return 1 / means

    def score_scaling(self, targets: Scaling) -> Scaling:
        """Divide by the mean."""
        return Scaling.single(scale=1 / targets.scales[0])

    def rough_means(self, y: np.ndarray, trials: np.ndarray) -> np.ndarray:
        """Keep the smallest targets from having all the spread of the inverses."""
        return y / trials + 0.05

    def first_intercept(self, rows: StandardRows) -> float:
        """Give every row a positive score."""
        return float(1 - offsets_of(rows).min())

    def usable(self, components: Components) -> Components:
        """Give the weight of experts without a mean to the others, and say if it matters."""
        is_lost = np.isnan(components.means)
        if not is_lost.any():
            return components
        weights = np.where(is_lost, 0, components.weights)
        kept = total(weights)
        if (kept < 0.99).any():
            warn(
                "Under link='inverse' an expert has no mean where its score is not "
                "positive, and some of these rows give such an expert over 1% of the "
                "weight. The other experts predict them, or NaN if there is none. "
                "link='log' has a mean everywhere."
            )
        has_any = kept > 0
        means = np.where(is_lost, 1, components.means)
        return components._replace(
            weights=weights / np.where(has_any, kept, 1),
            means=np.where(has_any, means, np.nan),
        )


def log_minus_digamma(a: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return log a - digamma(a), and its derivative."""
    is_large, r = a > LARGE_SHAPE, 1 / a
    differences = np.where(is_large, r / 2 + r**2 / 12, np.log(a) - special.digamma(a))
    return differences, np.where(
        is_large, -(r**2) / 2 - r**3 / 6, r - special.zeta(2, a)
    )
