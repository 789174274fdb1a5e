"""A mixture's parameters in standard units, and what they say of some rows."""

from dataclasses import dataclass, replace
from functools import reduce
from typing import Self

import numpy as np

from .._base.stored import record
from .._core import mixture as kernels
from .._core.mixture import Tree
from .._networks.outputs import network_outputs
from .._networks.settings import Architecture
from .rows import Rows

HALF_LOG_2_PI = np.log(2 * np.pi) / 2


def total(values: np.ndarray) -> np.ndarray:
    """Sum along the first axis. NumPy's own sum takes another order for a single row."""
    return reduce(np.add, values)


def log_sum_exp(values: np.ndarray) -> np.ndarray:
    """Reduce finite values along the first axis."""
    top = values.max(axis=0)
    return np.log(total(np.exp(values - top))) + top


@record
@dataclass(frozen=True)
class Mixture:
    """The gates and the experts. In every array of weights, input 0 is the constant.

    Attributes
    ----------
    branching : tuple of int
        The number of children of a gate, at each level.
    gates : ndarray of shape (n_branches, 1 + n_gate_features)
        Level by level, the weights of the branches from the gates to their children.
    layers : list of ndarray of shape (n_leaves, n_units, 1 + n_inputs)
        The experts' weights. Linear experts have one layer.
    activation : str
        The hidden units.
    log_stds : ndarray of shape (n_leaves, n_outputs), or None
        Of Gaussian experts. None stands for softmax experts.
    """

    branching: tuple[int, ...]
    gates: np.ndarray
    layers: list[np.ndarray]
    activation: str
    log_stds: np.ndarray | None

    @property
    def tree(self) -> Tree:
        """The shape of the gates."""
        return Tree(self.branching)

    @property
    def sizes(self) -> tuple[int, ...]:
        """The units of an expert's layers, the outputs last."""
        return tuple(layer.shape[1] for layer in self.layers)

    @property
    def row_size(self) -> int:
        """About how many values it takes to work on one row."""
        n_leaves, _, n_inputs = self.layers[0].shape
        return self.gates.shape[1] + n_inputs + 4 * n_leaves * (self.sizes[-1] + 1)

    def flat(self) -> np.ndarray:
        """Return all the parameters as one vector."""
        spreads = [] if self.log_stds is None else [self.log_stds]
        return np.concatenate([a.ravel() for a in (self.gates, *self.layers, *spreads)])

    def with_flat(self, vector: np.ndarray) -> Self:
        """Return a mixture of this shape on views of a `flat` vector."""
        arrays = []
        for array in self.gates, *self.layers:
            arrays.append(vector[: array.size].reshape(array.shape))
            vector = vector[array.size :]
        log_stds = (
            None if self.log_stds is None else vector.reshape(self.log_stds.shape)
        )
        return replace(self, gates=arrays[0], layers=arrays[1:], log_stds=log_stds)

    def penalty(self, alpha: float, gate_alpha: float) -> float:
        """Return ½ α ‖w‖² over the experts and the gates, without their intercepts."""
        experts = sum(np.square(layer[..., 1:]).sum() for layer in self.layers)
        return (
            float(alpha * experts + gate_alpha * np.square(self.gates[:, 1:]).sum()) / 2
        )

    def log_gates(self, rows: Rows) -> np.ndarray:
        """Return the logs of the leaves' weights: leaves x rows."""
        tree, gates = self.tree, np.ascontiguousarray(self.gates[None])
        return kernels.log_paths(tree, gates, rows.gate_x)[-tree.n_leaves :, : rows.n]

    def outputs(self, rows: Rows) -> np.ndarray:
        """Return the experts' means or log probabilities: leaves x outputs x rows."""
        if len(self.layers) == 1:
            weights = np.ascontiguousarray(self.layers[0])
            scores = kernels.scores(weights, rows.expert_x)[..., : rows.n]
        else:
            scores = self._network_scores(rows)
        if self.log_stds is None:
            return scores - log_sum_exp(scores.swapaxes(0, 1))[:, None]
        return scores

    def _network_scores(self, rows: Rows) -> np.ndarray:
        architecture = Architecture(
            self.sizes, self.activation, "identity", "squared_error"
        )
        members = [
            ([layer[:, 1:].T for layer in layers], [layer[:, 0] for layer in layers])
            for layers in zip(*self.layers, strict=True)
        ]
        X = rows.for_networks(rows.expert_x)
        outputs = network_outputs(architecture, members, X, averages=False)
        return np.ascontiguousarray(outputs.transpose(0, 2, 1))

    def log_densities(self, rows: Rows) -> np.ndarray:
        """Return each expert's log density of each row's target: leaves x rows."""
        outputs, targets = self.outputs(rows), rows.targets[:, : rows.n]
        if self.log_stds is None:
            return outputs[:, targets[0].astype(np.intp), np.arange(rows.n)]
        log_stds = self.log_stds[..., None]
        errors = (targets - outputs) * np.exp(-log_stds)
        return -total((errors**2 / 2 + (log_stds + HALF_LOG_2_PI)).swapaxes(0, 1))

    def log_likelihoods(self, rows: Rows) -> np.ndarray:
        """Return the log density of each row's target."""
        return log_sum_exp(self.log_gates(rows) + self.log_densities(rows))

    def expected_log_densities(self, rows: Rows) -> np.ndarray:
        """Return minus each row's expected loss, when the gates draw its expert."""
        return total(np.exp(self.log_gates(rows)) * self.log_densities(rows))

    def posteriors(self, rows: Rows) -> np.ndarray:
        """Return the chance that each expert made each row's target: leaves x rows."""
        joint = self.log_gates(rows) + self.log_densities(rows)
        shares = np.exp(joint - joint.max(axis=0))
        return shares / total(shares)

    def sorted_by(self, masses: np.ndarray, sums: np.ndarray | None) -> Self:
        """Order every gate's children by rising sum / mass, or else by falling mass.

        Both are given for the leaves, and add up over the leaves of a branch.
        """
        nodes, branches = np.zeros(1, np.intp), []
        for level, n in self.tree.levels:
            count = level.stop - level.start
            mass = masses.reshape(count, -1).sum(axis=1)
            key = -mass
            if sums is not None:
                key = sums.reshape(count, -1).sum(axis=1) / np.maximum(mass, 1e-300)
            children = nodes[:, None] * n + np.arange(n)
            order = np.argsort(key[children], axis=1, kind="stable")
            nodes = np.take_along_axis(children, order, axis=1).ravel()
            branches.append(level.start + nodes)
        return replace(
            self,
            gates=self.gates[np.concatenate(branches)],
            layers=[layer[nodes] for layer in self.layers],
            log_stds=None if self.log_stds is None else self.log_stds[nodes],
        )

    def centred(self) -> Self:
        """Return the same model with the weights of each softmax summing to 0."""
        gates, layers = self.gates.copy(), list(self.layers)
        for level, n in self.tree.levels:
            siblings = gates[level].reshape(-1, n, gates.shape[1])
            siblings -= siblings.mean(axis=1, keepdims=True)
        if self.log_stds is None:
            layers[-1] = layers[-1] - layers[-1].mean(axis=1, keepdims=True)
        return replace(self, gates=gates, layers=layers)
