"""The loss of classes: minus the log of the true class's probability."""

import numpy as np
from scipy.special import expit, log_softmax, softmax

from .base import Loss

LEAST_PROBABILITY = 1e-7  # so that one member's certainty cannot overrule all others


class LogLoss(Loss):
    """Its parameter is the number of classes. Two have one score, the second's log-odds."""

    kernel = "log_loss"
    max_step = 10.0  # a leaf of rows that are all badly wrong has hardly any curvature

    def start(self, y: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
        totals = np.bincount(y, weights, int(self.parameter))
        logs = np.log(np.maximum(totals / totals.sum(), 1e-15))  # a class may be absent
        return np.diff(logs) if len(logs) == 2 else logs - logs.mean()

    def link(self, predictions: np.ndarray) -> np.ndarray:
        logs = np.log(np.maximum(predictions, LEAST_PROBABILITY))
        return np.diff(logs) if self.parameter == 2 else logs

    def inverse_link(self, scores: np.ndarray) -> np.ndarray:
        if self.parameter == 2:
            return expit(scores * [-1, 1])  # 1 - p would round a small one to 0
        return softmax(scores, axis=-1)

    def predict(self, scores: np.ndarray) -> np.ndarray:
        """Return rows x classes."""
        return self.inverse_link(scores)

    def log_probabilities(self, scores: np.ndarray) -> np.ndarray:
        """Return rows x classes, finite even where a probability rounds to 0."""
        return log_softmax(scores * [0, 1] if self.parameter == 2 else scores, axis=1)

    def of_rows(self, y: np.ndarray, scores: np.ndarray) -> np.ndarray:
        return -self.log_probabilities(scores)[np.arange(len(y)), y]
