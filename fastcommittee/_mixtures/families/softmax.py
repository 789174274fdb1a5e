"""Softmax experts, whose targets are one variable of class codes."""

import numpy as np

from ..rows import StandardRows
from .base import ExpertFamily, Experts, MStep, log_sum_exp
from .newton import improve_softmaxes


class Softmax(ExpertFamily):
    """A score for each class, of which only the differences count."""

    name = "softmax"
    link = "logit"
    equation = "class {}: score"
    is_relative = True
    starts = "x", "subsets"  # experts that split the classes leave all to the gates

    def outputs(self, scores: np.ndarray, rows: StandardRows) -> np.ndarray:
        """Return the log probabilities."""
        return scores - log_sum_exp(scores.swapaxes(0, 1))[:, None]

    def log_densities(
        self, scores: np.ndarray, log_dispersions: np.ndarray, rows: StandardRows
    ) -> np.ndarray:
        """Pick each row's own class."""
        logs = self.outputs(scores, rows)
        return logs[:, self.descent_targets(rows), np.arange(rows.n)]

    def derivatives(
        self, scores: np.ndarray, log_dispersions: np.ndarray, rows: StandardRows
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return onehot - p, and p p' - diag(p)."""
        shares = np.exp(self.outputs(scores[None], rows)[0])
        classes = np.eye(len(scores))
        first = classes[:, self.descent_targets(rows)] - shares
        return first, shares * (shares[:, None] - classes[..., None])

    def m_step(self, old: Experts, step: MStep) -> Experts:
        """Take one Newton step."""
        weights, log_dispersions = old
        rows, counts, ridge, _, pause = step
        weights = improve_softmaxes(
            weights, rows.expert_x, rows.targets, counts, ridge, pause
        )
        return weights, log_dispersions

    def descent_targets(self, rows: StandardRows) -> np.ndarray:
        """Return the codes as integers."""
        return rows.targets[0, : rows.n].astype(np.int32)
