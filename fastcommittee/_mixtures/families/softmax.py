"""Softmax experts, whose targets are one variable of class codes."""

import numpy as np

from ..newton import improve_softmaxes
from ..rows import Rows
from .base import Experts, Family, Step, log_sum_exp


class Softmax(Family):
    """A score for each class, of which only the differences count."""

    name, link, is_relative = "softmax", "logit", True
    starts = "x", "subsets"  # experts that split the classes leave all to the gates

    def outputs(self, scores: np.ndarray, rows: Rows) -> np.ndarray:
        """Return the log probabilities."""
        return scores - log_sum_exp(scores.swapaxes(0, 1))[:, None]

    def log_densities(
        self, scores: np.ndarray, log_dispersions: np.ndarray, rows: Rows
    ) -> np.ndarray:
        """Pick each row's own class."""
        logs = self.outputs(scores, rows)
        return logs[:, self.descent_targets(rows), np.arange(rows.n)]

    def derivatives(
        self, scores: np.ndarray, log_dispersions: np.ndarray, rows: Rows
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return onehot - p, and p p' - diag(p)."""
        shares, classes = (
            np.exp(self.outputs(scores[None], rows)[0]),
            np.eye(len(scores)),
        )
        first = classes[:, self.descent_targets(rows)] - shares
        return first, shares * (shares[:, None] - classes[..., None])

    def m_step(self, old: Experts, step: Step) -> Experts:
        """Take one Newton step."""
        data = step.rows.expert_x, step.rows.targets, step.counts
        return improve_softmaxes(old[0], *data, step.ridge, step.pause), old[1]

    def descent_targets(self, rows: Rows) -> np.ndarray:
        """Return the codes as integers."""
        return rows.targets[0, : rows.n].astype(np.int32)
