"""Expectation maximisation for linear experts, with squared extrapolation."""

from dataclasses import replace

import numpy as np

from ..._core.mixtures import mixture as kernels
from ..families.base import MStep
from ..families.newton import Pause, Ridge, improve_softmaxes
from ..mixture import MAX_LOG_DISPERSION, Mixture, normalised
from ..rows import padded
from .problem import MixtureProblem

# An expert that was fitted to a few rows starts at least this wide.
LEAST_FIRST_LOG_DISPERSION = np.log(0.05)
# One iteration in so many tries a leap.
CYCLE = 3


class EM:
    """One run of EM.

    ``counts`` (branches x subjects) and ``expert_counts`` (leaves x rows) hold the
    weighted posteriors of ``mixture``. Without groups the second is a part of the first.
    """

    def __init__(self, problem: MixtureProblem, pause: Pause) -> None:
        self.problem = problem
        self.pause = pause
        self.tree = problem.blank.tree
        rows, n_leaves = problem.rows, self.tree.n_leaves
        self.responses = problem.blank.family.responses(rows)
        self.counts = padded(self.tree.n_branches, rows.subjects.n)
        self.expert_counts = self.counts[-n_leaves:]
        if rows.groups:
            self.expert_counts = padded(n_leaves, rows.n)
        self.mixture = problem.blank
        self.curve: list[float] = []
        self.trail: list[np.ndarray] = []
        self.longest_leap = 4.0

    def start(self, posteriors: np.ndarray, from_subsets: bool) -> None:
        """Fit the experts to posteriors; the gates too, if they cover all the subjects."""
        mixture = self.mixture
        self.count(posteriors)
        for _ in range(mixture.family.n_first_steps):
            mixture = self.fit_experts(mixture)
            if not from_subsets:
                mixture = self.fit_gates(mixture)
        if from_subsets:
            logs = np.maximum(mixture.log_dispersions, LEAST_FIRST_LOG_DISPERSION)
            mixture = replace(mixture, log_dispersions=logs)
        self.resume(mixture)

    def resume(self, mixture: Mixture) -> None:
        """Go on from these parameters."""
        self.mixture, self.objective = mixture, self.expect(mixture)

    def count(self, posteriors: np.ndarray) -> None:
        """Take these posteriors (leaves x subjects) as the result of an E step."""
        rows, subjects = self.problem.rows, self.problem.rows.subjects
        leaves = posteriors * subjects.weights[: subjects.n]
        self.counts[:, : subjects.n] = self.tree.totals(leaves)
        if rows.groups:
            own = rows.by_row(posteriors)
            self.expert_counts[:, : rows.n] = own * rows.weights[: rows.n]

    def step(self) -> None:
        """Take an M step and an E step. Every third iteration tries a leap between them."""
        self.trail.append(self.mixture.flat())
        mixture = self.fit_gates(self.fit_experts(self.mixture))
        if not (len(self.trail) == CYCLE and self.leap(mixture)):
            self.resume(mixture)
        if len(self.trail) == CYCLE:
            self.trail.clear()
        self.curve.append(self.objective)

    @property
    def has_converged(self) -> bool:
        """Whether the last cycle of iterations, its leap included, gained less than tol."""
        if len(self.curve) <= CYCLE:
            return False
        gain = self.curve[-1] - self.curve[-1 - CYCLE]
        return gain < self.problem.tol * self.problem.rows.n

    def leap(self, latest: Mixture) -> bool:
        """Extrapolate the last two steps (SQUAREM), unless that lowers the objective."""
        _, first, second = self.trail
        change = second - first
        bend = latest.flat() - second - change
        length = np.sqrt(np.square(change).sum() / (np.square(bend).sum() + 1e-200))
        if length <= 1:
            return False
        length = min(length, self.longest_leap)
        mixture = latest.with_flat(first + 2 * length * change + length**2 * bend)
        mixture.log_dispersions.clip(
            self.problem.spread.floor, MAX_LOG_DISPERSION, out=mixture.log_dispersions
        )
        objective = self.expect(mixture)
        if not objective > self.objective:
            self.longest_leap = max(length / 2, 2)
            return False
        self.longest_leap = min(max(self.longest_leap, 2 * length), 1000)
        self.mixture, self.objective = mixture, objective
        return True

    def expect(self, mixture: Mixture) -> float:
        """Take the E step, and return the penalised log-likelihood."""
        rows, penalty = self.problem.rows, self.problem.penalty(mixture)
        if rows.groups:
            posteriors, logs = normalised(mixture.log_joint(rows))
            self.count(posteriors)
            return float((logs * rows.groups.weights).sum()) - penalty
        log_likelihood = kernels.expect(
            self.tree,
            mixture.gates[None],
            rows.gate_x,
            mixture.layers[0],
            rows.expert_x,
            mixture.log_dispersions,
            self.responses,
            rows.weights,
            self.counts,
            self.pause,
        )
        return log_likelihood - penalty

    def fit_gates(self, mixture: Mixture) -> Mixture:
        """Improve every gate on its children's posteriors, a level at a time."""
        x, ridge = self.problem.rows.subjects.gate_x, Ridge(self.problem.gate_alpha)
        gates = np.empty_like(mixture.gates)
        for run, n in self.tree.runs:
            weights = mixture.gates[run].reshape(-1, n, len(x))
            weights = improve_softmaxes(
                weights, x, None, self.counts[run], ridge, self.pause
            )
            gates[run] = weights.reshape(-1, len(x))
        return replace(mixture, gates=gates)

    def fit_experts(self, mixture: Mixture) -> Mixture:
        """Improve every expert on the rows as its posteriors weigh them."""
        problem, ridge = self.problem, Ridge(self.problem.alpha, mixture.n_shared)
        step = MStep(
            problem.rows, self.expert_counts, ridge, problem.spread, self.pause
        )
        old = mixture.layers[0], mixture.log_dispersions
        weights, logs = mixture.family.m_step(old, step)
        return replace(mixture, layers=[weights], log_dispersions=logs)
