"""Expectation maximisation for linear experts, with squared extrapolation."""

from dataclasses import replace

import numpy as np

from .._core import mixture as kernels
from .family import Step
from .model import Mixture
from .newton import Pause, improve_softmaxes
from .problem import Problem
from .rows import padded

# Of the Newton steps that fit a start's softmax regressions.
FIRST_STEPS = 3
# An expert that was fitted to a few rows starts at least this wide.
LEAST_FIRST_LOG_DISPERSION = np.log(0.05)
CYCLE = 3


class EM:
    """One run of EM. ``counts`` holds the weighted posteriors of ``mixture``."""

    def __init__(self, problem: Problem, pause: Pause) -> None:
        self.problem, self.pause, self.tree = problem, pause, problem.blank.tree
        self.counts = padded(self.tree.n_branches, problem.rows.n)
        self.mixture = problem.blank
        self.curve: list[float] = []
        self.trail: list[np.ndarray] = []
        self.longest_leap = 4.0

    def start(self, posteriors: np.ndarray, from_subsets: bool) -> None:
        """Fit the experts to posteriors (leaves x rows); the gates too, if they cover all."""
        rows, mixture = self.problem.rows, self.mixture
        leaves = posteriors * rows.weights[: rows.n]
        for level, _ in self.tree.levels:
            by_branch = leaves.reshape(level.stop - level.start, -1, rows.n)
            self.counts[level, : rows.n] = by_branch.sum(axis=1)
        for _ in range(FIRST_STEPS):
            mixture = self.fit_experts(mixture)
            if not from_subsets:
                mixture = self.fit_gates(mixture)
        if from_subsets:
            logs = np.maximum(mixture.log_dispersions, LEAST_FIRST_LOG_DISPERSION)
            mixture = replace(mixture, log_dispersions=logs)
        self.mixture, self.objective = mixture, self.expect(mixture)

    def step(self) -> None:
        """Take an M step and an E step. Every third iteration tries a leap between them."""
        self.trail.append(self.mixture.flat())
        mixture = self.fit_gates(self.fit_experts(self.mixture))
        if not (len(self.trail) == CYCLE and self.leap(mixture)):
            self.mixture, self.objective = mixture, self.expect(mixture)
        if len(self.trail) == CYCLE:
            self.trail.clear()
        self.curve.append(self.objective)

    @property
    def has_converged(self) -> bool:
        """Whether the last cycle of iterations, its leap included, gained less than tol."""
        enough = self.problem.tol * self.problem.rows.n
        return (
            len(self.curve) > CYCLE and self.curve[-1] - self.curve[-1 - CYCLE] < enough
        )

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
            self.problem.spread.floor, 20, out=mixture.log_dispersions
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
        rows = self.problem.rows
        log_likelihood = kernels.expect(
            self.tree,
            mixture.gates[None],
            rows.gate_x,
            mixture.layers[0],
            rows.expert_x,
            mixture.log_dispersions if mixture.family.has_dispersion else None,
            rows.targets,
            rows.weights,
            self.counts,
            self.pause,
        )
        return log_likelihood - self.problem.penalty(mixture)

    def fit_gates(self, mixture: Mixture) -> Mixture:
        """Improve every gate on its children's posteriors, a level at a time."""
        x, alpha = self.problem.rows.gate_x, self.problem.gate_alpha
        gates = np.empty_like(mixture.gates)
        for level, n in self.tree.levels:
            weights = mixture.gates[level].reshape(-1, n, len(x))
            weights = improve_softmaxes(
                weights, x, None, self.counts[level], alpha, self.pause
            )
            gates[level] = weights.reshape(-1, len(x))
        return replace(mixture, gates=gates)

    def fit_experts(self, mixture: Mixture) -> Mixture:
        """Improve every expert on the rows as its posteriors weigh them."""
        problem, rows = self.problem, self.problem.rows
        counts = self.counts[-self.tree.n_leaves :]
        step = Step(rows, counts, problem.alpha, problem.spread, self.pause)
        old = mixture.layers[0], mixture.log_dispersions
        weights, logs = mixture.family.m_step(old, step)
        return replace(mixture, layers=[weights], log_dispersions=logs)
