"""A mixture's parameters in standard units, and what they say of some rows."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import chain
from typing import Self

import numpy as np

from .._base.stored import record
from .._core.mixtures import mixture as kernels
from .._core.mixtures.gate_tree import GateTree
from .._networks.architecture import Architecture
from .._networks.outputs import network_outputs
from .families import FAMILIES, ExpertFamily
from .families.base import log_sum_exp, total
from .rows import Groups, StandardRows

# Training keeps a log dispersion below this, where its exponentials are finite.
MAX_LOG_DISPERSION = 20
Branching = tuple[int | tuple[int, ...], ...]
# The numbers of independent inputs: a gate's, an expert's own, and the shared ones.
Ranks = tuple[int, int, int]
# A draw that had a lower chance than this may be a row that strayed over a border. A
# likelier one always counts, so that some expert has to cover every row.
STRAY_CHANCE = 0.8
# Every step of training makes new mixtures of one shape, which share one compiled tree.
tree_of = lru_cache(64)(GateTree)


@record
@dataclass(frozen=True)
class Mixture:
    """The gates and the experts. In every array of weights, input 0 is the constant.

    Attributes
    ----------
    branching : tuple
        The number of children of the gates at each level, as `GateTree` takes it.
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
    n_shared : int
        How many of the last inputs have the same weights in every expert.
    """

    branching: Branching
    gates: np.ndarray
    layers: list[np.ndarray]
    activation: str
    family_name: str
    log_dispersions: np.ndarray
    n_shared: int = 0

    @property
    def family(self) -> ExpertFamily:
        """The experts' distribution."""
        return FAMILIES[self.family_name]

    @property
    def tree(self) -> GateTree:
        """The shape of the gates."""
        return tree_of(self.branching)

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

    def places(self) -> Self:
        """Return a mixture of this shape that holds each parameter's place in `flat`."""
        return self.with_flat(np.arange(len(self.flat())))

    def penalty(self, alpha: float, gate_alpha: float) -> float:
        """Return ½ α ‖w‖² over the experts and the gates, without their intercepts."""
        experts = sum(np.square(layer[..., 1:]).sum() for layer in self.layers)
        if self.n_shared:  # which count once
            experts -= np.square(self.layers[0][1:, :, -self.n_shared :]).sum()
        gates = np.square(self.gates[:, 1:]).sum()
        return float(alpha * experts + gate_alpha * gates) / 2

    def full_ranks(self) -> Ranks:
        """Return the ranks that the inputs have if none is redundant."""
        n_inputs = self.layers[-1].shape[2]
        return self.gates.shape[1], n_inputs - self.n_shared, self.n_shared

    def count_parameters(self, ranks: Ranks, is_tied: bool) -> int:
        """Count the free parameters. Each softmax has one output too many."""
        *hidden, last = self.layers
        n_leaves, n_outputs, _ = last.shape
        gate_rank, own_rank, shared_rank = ranks
        n_free_outputs = n_outputs - self.family.first_free_output
        dispersions = self.log_dispersions[0] if is_tied else self.log_dispersions
        return int(
            (n_leaves - 1) * gate_rank
            + sum(layer.size for layer in hidden)
            + n_free_outputs * (n_leaves * own_rank + shared_rank)
            + dispersions.size
        )

    def log_paths(self, rows: StandardRows | Groups) -> np.ndarray:
        """Return the log of the product of the gates down to each branch."""
        gates = np.ascontiguousarray(self.gates[None])
        return kernels.log_paths(self.tree, gates, rows.gate_x)[:, : rows.n]

    def log_gates(self, rows: StandardRows | Groups) -> np.ndarray:
        """Return the logs of the leaves' weights: leaves x rows."""
        return self.log_paths(rows)[-len(self.layers[0]) :]

    def scores(self, rows: StandardRows) -> np.ndarray:
        """Return the experts' scores, with the offsets: leaves x outputs x rows."""
        if len(self.layers) > 1:
            scores = self._network_scores(rows)
        else:
            weights = np.ascontiguousarray(self.layers[0])
            scores = kernels.scores(weights, rows.expert_x)[..., : rows.n]
        return scores if rows.offsets is None else scores + rows.offsets[: rows.n]

    def outputs(self, rows: StandardRows) -> np.ndarray:
        """Return the experts' means or log probabilities: leaves x outputs x rows."""
        return self.family.outputs(self.scores(rows), rows)

    def _network_scores(self, rows: StandardRows) -> np.ndarray:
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

    def log_densities(self, rows: StandardRows) -> np.ndarray:
        """Return each expert's log density of each row's target: leaves x rows."""
        return self.family.log_densities(self.scores(rows), self.log_dispersions, rows)

    def log_joint(self, rows: StandardRows) -> np.ndarray:
        """Return log(gate x density) of each row, or each group: leaves x subjects."""
        densities = rows.subject_sums(self.log_densities(rows))
        return self.log_gates(rows.subjects) + densities

    def log_likelihoods(self, rows: StandardRows) -> np.ndarray:
        """Return the log density of each row's target, or its share of its group's."""
        return rows.shared_out(log_sum_exp(self.log_joint(rows)))

    def expected_log_densities(
        self, rows: StandardRows, stray_misfit: float
    ) -> np.ndarray:
        """Return minus each row's expected loss, when the gates draw its expert.

        The loss of an unlikely draw is at most ``stray_misfit`` above that of a perfect fit.
        """
        family, logs, scores = self.family, self.log_dispersions, self.scores(rows)
        log_gates = self.log_gates(rows)
        densities = family.log_densities(scores, logs, rows)
        if family.has_dispersion:
            least = family.best_log_densities(logs, rows) - stray_misfit
            is_unlikely = log_gates < np.log(STRAY_CHANCE)
            densities = np.where(is_unlikely, np.maximum(densities, least), densities)
        return total(np.exp(log_gates) * densities)

    def posteriors(self, rows: StandardRows) -> np.ndarray:
        """Return the chance that each expert made each row's target: leaves x rows."""
        return rows.by_row(normalised(self.log_joint(rows))[0])

    def expert_shares(self, rows: StandardRows) -> np.ndarray:
        """Return each expert's share of the weighted rows, by the posteriors."""
        masses = np.zeros(self.tree.n_leaves)
        for _, block in rows.blocks(self.row_size):
            masses += (self.posteriors(block) * block.weights[: block.n]).sum(axis=1)
        return masses / masses.sum()

    def sorted_by(self, masses: np.ndarray, sums: np.ndarray | None) -> Self:
        """Order every gate's children by rising sum / mass, or else by falling mass.

        Both are given for the leaves, and add up over the leaves of a branch.
        """
        masses = self.tree.totals(masses)
        keys = -masses
        if sums is not None:
            keys = self.tree.totals(sums) / np.maximum(masses, 1e-300)
        return self._rearranged(lambda own: sorted(own, key=lambda one: keys[one]))

    def without(self, leaf: int) -> Self:
        """Remove an expert, and with it any gate that leads to no other."""
        is_kept = np.arange(self.tree.n_leaves) != leaf
        n_left = self.tree.totals(is_kept.astype(int))
        return self._rearranged(lambda own: [one for one in own if n_left[one] > 0])

    def _rearranged(self, choose: Callable[[range], Iterable[int]]) -> Self:
        """Rebuild the tree from the root, with the chosen branches of each gate."""
        tree, branches, order = self.tree, [-1], []
        gates = tree.gates
        branching: list[int | tuple[int, ...]] = []
        for _ in tree.levels:
            chosen = [list(choose(gates[branch + 1])) for branch in branches]
            sizes, branches = tuple(map(len, chosen)), list(chain(*chosen))
            branching.append(sizes if len(set(sizes)) > 1 else sizes[0])
            order += branches
        leaves = np.array(branches) - (tree.n_branches - tree.n_leaves)
        return replace(
            self,
            branching=tuple(branching),
            gates=self.gates[order],
            layers=[layer[leaves] for layer in self.layers],
            log_dispersions=self.log_dispersions[leaves],
        )

    def centred(self) -> Self:
        """Return the same model with the weights of each softmax summing to 0."""
        gates, layers = self.gates.copy(), list(self.layers)
        for run, n in self.tree.runs:
            siblings = gates[run].reshape(-1, n, gates.shape[1])
            siblings -= siblings.mean(axis=1, keepdims=True)
        if self.family.is_relative:
            layers[-1] = layers[-1] - layers[-1].mean(axis=1, keepdims=True)
        return replace(self, gates=gates, layers=layers)


def normalised(log_joint: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the posteriors (leaves x subjects) and each subject's log-likelihood."""
    top = log_joint.max(axis=0)
    shares = np.exp(log_joint - top)
    sums = total(shares)
    return shares / sums, np.log(sums) + top
