"""A mixture's parameters in standard units, and what they say of some rows."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from .._base.stored import record
from .._core import mixture as kernels
from .._core.mixture import Tree
from .._networks.outputs import network_outputs
from .._networks.settings import Architecture
from .family import Components, Family, log_sum_exp, total
from .gaussian import Gaussian
from .rows import Rows
from .softmax import Softmax

FAMILIES: dict[str, Family] = {"gaussian": Gaussian(), "softmax": Softmax()}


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
    family_name : str
        The experts' distribution, as a key of `FAMILIES`.
    log_dispersions : ndarray of shape (n_leaves, n_outputs) or (n_leaves, 0)
        Each expert's spread about its outputs, if the family has one.
    """

    branching: tuple[int, ...]
    gates: np.ndarray
    layers: list[np.ndarray]
    activation: str
    family_name: str
    log_dispersions: np.ndarray

    @property
    def family(self) -> Family:
        """The experts' distribution."""
        return FAMILIES[self.family_name]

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
        arrays = self.gates, *self.layers, self.log_dispersions
        return np.concatenate([array.ravel() for array in arrays])

    def with_flat(self, vector: np.ndarray) -> Self:
        """Return a mixture of this shape on views of a `flat` vector."""
        arrays = []
        for array in self.gates, *self.layers, self.log_dispersions:
            arrays.append(vector[: array.size].reshape(array.shape))
            vector = vector[array.size :]
        gates, *layers, logs = arrays
        return replace(self, gates=gates, layers=layers, log_dispersions=logs)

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
        if len(self.layers) > 1:
            return self.family.outputs(self._network_scores(rows))
        scores = kernels.scores(np.ascontiguousarray(self.layers[0]), rows.expert_x)
        return self.family.outputs(scores[..., : rows.n])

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
        return self.family.log_densities(self.outputs(rows), self.log_dispersions, rows)

    def components(self, rows: Rows) -> Components:
        """Return the predictive distribution of each row."""
        weights, dispersions = (
            np.exp(self.log_gates(rows)),
            np.exp(self.log_dispersions),
        )
        return weights[:, None], self.outputs(rows), dispersions[..., None]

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
            log_dispersions=self.log_dispersions[nodes],
        )

    def centred(self) -> Self:
        """Return the same model with the weights of each softmax summing to 0."""
        gates, layers = self.gates.copy(), list(self.layers)
        for level, n in self.tree.levels:
            siblings = gates[level].reshape(-1, n, gates.shape[1])
            siblings -= siblings.mean(axis=1, keepdims=True)
        layers[-1] = self.family.identified(layers[-1])
        return replace(self, gates=gates, layers=layers)
