"""Posteriors (leaves x rows) to start from, since identical experts never part."""

import numpy as np

from .._base.validation import row_blocks
from .problem import Problem

# The share of each row that goes evenly to all the experts, so that none starts starved.
LEAK = 0.02
LLOYD_STEPS = 2


def draw_start(
    problem: Problem, restart: int, rng: np.random.Generator
) -> tuple[np.ndarray, bool]:
    """Return a restart's posteriors, and whether they cover only small subsets.

    The restarts take turns. Regions of x find what a gate can tell apart, regions of x
    and y find parallel lines, and subsets find lines that cross.
    """
    if problem.posteriors is not None:
        return problem.posteriors, False
    rows, blank = problem.rows, problem.blank
    has_gate_inputs = len(rows.gate_x) > 1
    x = (rows.gate_x if has_gate_inputs else rows.expert_x)[1:, : rows.n]
    kinds = ["x", "subsets", "joint"] if has_gate_inputs else ["subsets", "joint", "x"]
    if not problem.uses_em:  # a few hundred batches would hardly meet a subset's rows
        kinds.remove("subsets")
    kinds = [kind for kind in kinds if kind in blank.family.starts]
    if len(x) == 0 and len(kinds) > 1:
        kinds.remove("x")
    kind = kinds[restart % len(kinds)]
    n_leaves, n_outputs, n_inputs = blank.layers[0].shape
    if kind == "subsets":
        size = 2 * blank.family.n_unknowns(n_outputs, n_inputs)
        return subsets(n_leaves, rows.n, size, rng), True
    if kind == "joint":
        stretch = np.sqrt(max(len(x), 1) / n_outputs)  # y counts as much as all of x
        x = np.vstack([x, stretch * rows.targets[:, : rows.n]])
    # From a leak, a network would learn all the regions.
    leak = LEAK if problem.uses_em else 0
    posteriors = np.full((n_leaves, rows.n), leak / n_leaves)
    posteriors[regions(x, blank.branching, rng), np.arange(rows.n)] += 1 - leak
    return posteriors, False


def subsets(
    n_leaves: int, n_rows: int, size: int, rng: np.random.Generator
) -> np.ndarray:
    """Give each expert a few random rows of its own."""
    size = min(size, n_rows // n_leaves)
    posteriors = np.zeros((n_leaves, n_rows))
    chosen = rng.choice(n_rows, (n_leaves, size), replace=False)
    np.put_along_axis(posteriors, chosen, 1, axis=1)
    return posteriors


def regions(
    x: np.ndarray, branching: tuple[int, ...], rng: np.random.Generator
) -> np.ndarray:
    """Split the rows of x (variables x rows) level by level; return each row's leaf."""
    nodes, n_nodes = np.zeros(x.shape[1], np.intp), 1
    for n in branching:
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
