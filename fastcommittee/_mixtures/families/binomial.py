"""Binomial experts, for the successes among each row's trials."""

from collections.abc import Iterator

import numpy as np
from scipy.special import betainc, expit, gammaln, logit
from scipy.stats import beta

from .base import Fault, Trials
from .glm import GLM, count_faults
from .numbers import Components


class Binomial(GLM):
    """The score is the log-odds of a success. Without a column of trials a row has one."""

    name = distribution = "binomial"
    link = "logit"
    equation = "logit(chance of {})"
    takes_trials = True
    is_discrete = True

    def means(self, scores: np.ndarray) -> np.ndarray:
        """Return the chance of a success."""
        return expit(scores)

    def scores(self, means: np.ndarray) -> np.ndarray:
        """Return the log-odds."""
        return logit(means)

    def faults(self, y: np.ndarray, trials: Trials | None) -> Iterator[Fault]:
        """Allow whole numbers from 0 to the trials."""
        yield from count_faults(y[:, 0], "a count of successes")
        rule = "there cannot be more successes than trials"
        if trials is None:
            yield y[:, 0] > 1.5, f"{rule}, and without trials_feature a row has one"
        else:
            numbers, name = trials
            yield y[:, 0] > numbers + 0.5, f"{rule}, which are in {name}"

    def variables(self, y: np.ndarray, trials: np.ndarray) -> list[np.ndarray]:
        """Return the successes, the failures and the log of the number of their orders."""
        y = y.round()
        orders = gammaln(trials + 1) - gammaln(y + 1) - gammaln(trials - y + 1)
        return [y, trials - y, orders]

    def rough_means(self, y: np.ndarray, trials: np.ndarray) -> np.ndarray:
        """Add half a success and half a failure."""
        return np.minimum((y + 0.5) / (trials + 1), 1 - 1e-15)

    def variances(self, components: Components) -> np.ndarray:
        """Return n p (1 - p)."""
        return components.means * (1 - chances(components.means, components.trials))

    def tail_masses(
        self, y: np.ndarray, experts: Components, upper: bool
    ) -> np.ndarray:
        """Use the beta distribution, since SciPy's bdtr stops at 2**31 trials."""
        trials = experts.trials
        chance = chances(experts.means, trials)
        failures = np.maximum(trials - y, 1)
        if upper:
            return np.where(y < trials, betainc(y + 1, failures, chance), 0)
        return np.where(y < trials, beta.sf(chance, y + 1, failures), 1)

    def draw(self, chosen: Components, random: np.random.RandomState) -> np.ndarray:
        """Draw the successes."""
        trials = chosen.trials.astype(np.int64)
        return random.binomial(trials, chances(chosen.means, chosen.trials))


def chances(means: np.ndarray, trials: np.ndarray) -> np.ndarray:
    """Return the chance of a success, or 0 where there is no trial."""
    return means / np.maximum(trials, 1)
