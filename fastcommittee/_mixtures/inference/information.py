"""The observed information of a mixture's log-likelihood, by Louis's identity (1982).

It is the information that the rows would hold if their experts were known, less the
posterior covariance of the gradients that they would then have. Everything is in standard
units, and in the order of `Mixture.flat`.
"""

from typing import NamedTuple

import numpy as np

from ..mixture import Mixture, normalised
from ..rows import StandardRows


class Information(NamedTuple):
    """The gradient of the log-likelihood, and minus two Hessians."""

    gradient: np.ndarray
    complete: np.ndarray
    observed: np.ndarray


def information(mixture: Mixture, rows: StandardRows) -> Information:
    """Sum over the rows, for a mixture of linear experts."""
    size = len(mixture.flat())
    gradient = np.zeros(size)
    complete, missing = np.zeros((2, size, size))
    row_size = mixture.row_size + 3 * size + 4 * mixture.sizes[-1] ** 2
    for _, block in rows.blocks(row_size):
        derivatives = JointDerivatives(mixture, block)
        derivatives.add_gates(complete)
        # Weights go in as roots, and first: an expert's gradient can be vast on rows that
        # it has no share in.
        roots = np.sqrt(derivatives.weights)
        means = np.zeros((size, len(roots)))
        for leaf, posteriors in enumerate(derivatives.posteriors):
            places, gradients = derivatives.leaf_gradients(leaf, complete)
            means[places] += posteriors * gradients
            gradients *= np.sqrt(posteriors) * roots
            missing[np.ix_(places, places)] += gradients @ gradients.T
        means *= roots
        gradient += means @ roots
        missing -= means @ means.T
    return Information(gradient, complete, complete - missing)


class JointDerivatives:
    """The derivatives of log(gate x density) on some rows."""

    def __init__(self, mixture: Mixture, rows: StandardRows) -> None:
        self.mixture = mixture
        self.rows = rows
        subjects = rows.subjects
        self.places = mixture.places()
        self.gates = mixture.tree.gates
        self.gate_x = subjects.gate_x[:, : subjects.n]
        self.weights = subjects.weights[: subjects.n]
        self.posteriors = normalised(mixture.log_joint(rows))[0]
        self.scores = mixture.scores(rows)
        # The gate above each branch, and the branch's probability there.
        self.above = np.repeat(range(len(self.gates)), list(map(len, self.gates)))
        paths = mixture.log_paths(subjects)
        paths_to_gates = np.vstack([np.zeros(subjects.n), paths])
        self.shares = np.exp(paths - paths_to_gates[self.above])

    def add_gates(self, complete: np.ndarray) -> None:
        """Add each gate's mass times (diag(g) - g g') ⊗ x x'."""
        counts = self.mixture.tree.totals(self.posteriors) * self.weights
        for branches in self.gates:
            mass, places = counts[branches].sum(axis=0), self.places.gates[branches]
            spread = outer_rows(self.shares[branches], self.gate_x)
            complete[np.ix_(places.ravel(), places.ravel())] -= spread * mass @ spread.T
            for own, share in zip(places, self.shares[branches], strict=True):
                complete[np.ix_(own, own)] += (
                    self.gate_x * (mass * share) @ self.gate_x.T
                )

    def leaf_gradients(
        self, leaf: int, complete: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the parameters on a leaf's path, and each subject's gradient by them.

        On the way, add the expert's part of the complete information.
        """
        places, gradients = self.expert_gradients(leaf, complete)
        branch = len(self.gates) - 1 + leaf
        while branch >= 0:
            siblings = self.gates[self.above[branch]]
            errors = np.equal(siblings, branch)[:, None] - self.shares[siblings]
            places.append(self.places.gates[siblings].ravel())
            gradients.append(outer_rows(errors, self.gate_x))
            branch = self.above[branch] - 1
        return np.concatenate(places), np.vstack(gradients)

    def expert_gradients(
        self, leaf: int, complete: np.ndarray
    ) -> tuple[list[np.ndarray], list[np.ndarray]]:
        """As `leaf_gradients`, for each score and each log dispersion of the expert."""
        mixture, rows = self.mixture, self.rows
        first, second = mixture.family.derivatives(
            self.scores[leaf], mixture.log_dispersions[leaf], rows
        )
        x = rows.expert_x[:, : rows.n]
        places = [
            *self.places.layers[0][leaf],
            *self.places.log_dispersions[leaf, :, None],
        ]
        inputs = [x[: len(own)] for own in places]  # a dispersion has only the constant
        counts = rows.by_row(self.posteriors[leaf]) * rows.weights[: rows.n]
        for v, u in np.argwhere(second.any(axis=2)):
            moments = inputs[v] * (counts * second[v, u]) @ inputs[u].T
            complete[np.ix_(places[v], places[u])] -= moments
        gradients = [
            rows.subject_sums(slope * own)
            for slope, own in zip(first, inputs, strict=True)
        ]
        return places, gradients


def outer_rows(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Multiply each variable of ``a`` by each of ``b``."""
    return (a[:, None] * b).reshape(-1, a.shape[1])
