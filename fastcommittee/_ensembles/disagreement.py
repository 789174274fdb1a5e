"""How much members differ, from one member's answers at a time."""

from collections.abc import Iterable

import numpy as np
from scipy.special import entr


def mutual_information(probabilities: Iterable[np.ndarray]) -> np.ndarray:
    """Return the entropy of the mean less the mean entropy, for each row."""
    total, entropy = np.zeros((), np.float32), np.zeros((), np.float32)
    count = 0
    for member in probabilities:
        total, entropy = total + member, entropy + entr(member).sum(axis=1)
        count += 1
    return np.maximum(entr(total / count).sum(axis=1) - entropy / count, 0)


def spread(predictions: Iterable[np.ndarray]) -> np.ndarray:
    """Return each row's standard deviation, by Welford's update."""
    mean, squares = np.zeros((), np.float32), np.zeros((), np.float32)
    count = 0
    for member in predictions:
        count += 1
        deviation = member - mean
        mean = mean + deviation / count
        squares = squares + deviation * (member - mean)
    return np.sqrt(squares.reshape(len(squares), -1).mean(axis=1) / count)
