"""Softmax experts, whose targets are one variable of class codes."""

import numpy as np

from .family import Experts, Family, Step, log_sum_exp
from .newton import improve_softmaxes
from .rows import Rows


class Softmax(Family):
    """A score for each class, of which only the differences count."""

    starts = "x", "subsets"  # experts that split the classes leave all to the gates

    def outputs(self, scores: np.ndarray) -> np.ndarray:
        """Return the log probabilities."""
        return scores - log_sum_exp(scores.swapaxes(0, 1))[:, None]

    def log_densities(
        self, outputs: np.ndarray, log_dispersions: np.ndarray, rows: Rows
    ) -> np.ndarray:
        """Pick each row's own class."""
        return outputs[:, self.descent_targets(rows), np.arange(rows.n)]

    def m_step(self, old: Experts, step: Step) -> Experts:
        """Take one Newton step."""
        data = step.rows.expert_x, step.rows.targets, step.counts
        return improve_softmaxes(old[0], *data, step.alpha, step.pause), old[1]

    def n_unknowns(self, n_outputs: int, n_inputs: int) -> int:
        """Count the weights of all the classes."""
        return n_outputs * n_inputs

    def n_free(self, layer: np.ndarray) -> int:
        """Leave one class out."""
        return layer[:, 1:].size

    def identified(self, layer: np.ndarray) -> np.ndarray:
        """Make the scores sum to 0."""
        return layer - layer.mean(axis=1, keepdims=True)

    def descent_targets(self, rows: Rows) -> np.ndarray:
        """Return the codes as integers."""
        return rows.targets[0, : rows.n].astype(np.int32)
