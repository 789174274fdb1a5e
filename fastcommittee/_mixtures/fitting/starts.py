"""Posteriors (leaves x subjects) to start from, since identical experts never part."""

import math

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_array

from ..._base.checks.validation import row_blocks
from ..._base.data.training_data import TrainingData
from ..._core.mixtures.gate_tree import GateTree
from ..mixture import Branching, Mixture, tree_of
from ..rows import StandardRows
from .problem import MixtureProblem

# The share of each row that goes evenly to all the experts, so that none starts starved.
LEAK = 0.02
LLOYD_STEPS = 2


def read_posteriors(
    given: ArrayLike, data: TrainingData, branching: Branching | None
) -> np.ndarray:
    """Return the user's start as leaves x the rows that are present."""
    name, n_rows = "init_posteriors", len(data)
    if branching is None:
        raise ValueError(f"{name} needs a given n_experts, not 'auto'.")
    n_leaves = tree_of(branching).n_leaves
    values = check_array(given, ensure_2d=False, dtype=np.float64, input_name=name)
    if values.shape == (n_rows,):
        values = (values[:, None] == np.arange(n_leaves)).astype(np.float64)
    if values.shape != (n_rows, n_leaves):
        raise ValueError(
            f"{name} must have shape {(n_rows, n_leaves)} or {(n_rows,)}, "
            f"got {values.shape}."
        )
    values = values[data.present].T
    if values.min() < 0 or values.max(axis=0).min() == 0:
        raise ValueError(
            f"Each row of {name} must be an expert from 0 to {n_leaves - 1}, or shares "
            "that are not negative and not all zero."
        )
    values = values / values.max(axis=0)
    return values / values.sum(axis=0)


def draw_start(
    problem: MixtureProblem, restart: int, rng: np.random.Generator
) -> tuple[np.ndarray, bool]:
    """Return a restart's posteriors, and whether they cover only small subsets.

    The restarts take turns. Regions of x find what a gate can tell apart, regions of x
    and y find parallel lines, and subsets find lines that cross. Regions of the residuals
    find experts that differ in their level alone.
    """
    if problem.posteriors is not None:
        return problem.posteriors, False
    rows, blank, n_subjects = problem.rows, problem.blank, problem.rows.subjects.n
    kinds = kinds_of_start(problem)
    kind = kinds[restart % len(kinds)]
    n_leaves, n_outputs, n_inputs = blank.layers[0].shape
    if kind == "subsets":
        size = 2 * blank.family.n_unknowns(n_outputs, n_inputs)
        n_drawn = math.ceil(size * n_subjects / rows.n)
        return subsets(n_leaves, n_subjects, n_drawn, rng), True
    x = rows.subject_means(coordinates(kind, rows, blank))
    # From a leak, a network would learn all the regions.
    leak = LEAK if problem.uses_em else 0
    posteriors = np.full((n_leaves, n_subjects), leak / n_leaves)
    posteriors[regions(x, blank.tree, rng), np.arange(n_subjects)] += 1 - leak
    return posteriors, False


def kinds_of_start(problem: MixtureProblem) -> list[str]:
    """List the kinds that suit the problem, the most promising first."""
    rows, blank = problem.rows, problem.blank
    kinds = ["subsets", "joint", "residuals", "x"]
    if len(rows.gate_x) > 1:
        kinds = ["x", "subsets", "joint", "residuals"]
    if not problem.uses_em:  # a few hundred batches would hardly meet a subset's rows
        kinds.remove("subsets")
    suitable = set(blank.family.starts)
    if "joint" in suitable and (rows.groups or blank.n_shared):
        suitable.add("residuals")
    kinds = [kind for kind in kinds if kind in suitable]
    if len(rows.gate_x) == len(rows.expert_x) == 1 and len(kinds) > 1:
        kinds.remove("x")
    return kinds


def coordinates(kind: str, rows: StandardRows, blank: Mixture) -> np.ndarray:
    """Return the variables x rows in which a kind of start draws its regions."""
    x = (rows.gate_x if len(rows.gate_x) > 1 else rows.expert_x)[1:, : rows.n]
    if kind == "x":
        return x
    y = blank.family.working_targets(rows)
    if kind == "joint":
        stretch = np.sqrt(max(len(x), 1) / len(y))  # y counts as much as all of x
        return np.vstack([x, stretch * y])
    x = rows.expert_x[:, : rows.n]
    residuals = y - np.linalg.lstsq(x @ x.T, x @ y.T, rcond=1e-10)[0].T @ x
    return residuals / (residuals.std() + 1e-12)


def subsets(
    n_leaves: int, n_rows: int, size: int, rng: np.random.Generator
) -> np.ndarray:
    """Give each expert a few random rows of its own."""
    size = min(size, n_rows // n_leaves)
    posteriors = np.zeros((n_leaves, n_rows))
    chosen = rng.choice(n_rows, (n_leaves, size), replace=False)
    np.put_along_axis(posteriors, chosen, 1, axis=1)
    return posteriors


def regions(x: np.ndarray, tree: GateTree, rng: np.random.Generator) -> np.ndarray:
    """Split the rows of x (variables x rows) level by level; return each row's leaf."""
    nodes, n_nodes = np.zeros(x.shape[1], np.intp), 1
    for _, sizes in tree.levels:
        n = sizes[0]  # at the start, all the gates of a level have as many children
        order = np.argsort(nodes, kind="stable")
        ends = np.cumsum(np.bincount(nodes, minlength=n_nodes))
        for members in np.split(order, ends[:-1]):
            if len(members):
                nodes[members] = n * nodes[members] + cells(x, members, n, rng)
        n_nodes *= n
    return nodes


def cells(
    x: np.ndarray, rows: np.ndarray, n: int, rng: np.random.Generator
) -> np.ndarray:
    """Return a rough k-means clustering of some rows: finished ones would all be alike."""
    n_rows = len(rows)
    sample = x[:, rng.choice(rows, min(n_rows, 64 * n), replace=False)]
    centres = sample[:, np.arange(n) % n_rows].T
    # Parts the centres that drew equal rows.
    centres = centres + 1e-3 * rng.standard_normal(centres.shape)

    def nearest(points: np.ndarray) -> np.ndarray:
        closeness = points.T @ centres.T - np.square(centres).sum(axis=1) / 2
        return closeness.argmax(axis=1)

    for _ in range(LLOYD_STEPS):
        members = nearest(sample) == np.arange(n)[:, None]
        sizes = members.sum(axis=1, keepdims=True)
        np.divide(members @ sample.T, sizes, out=centres, where=sizes > 0)
    parts = row_blocks(n_rows, len(x) + n)
    chosen = np.concatenate([nearest(x[:, rows[part]]) for part in parts])
    # Rows that cannot be told apart are dealt out at random.
    return chosen if chosen.min() < chosen.max() else rng.permutation(n_rows) % n
