"""NumPy twins of the kernels of gradient boosting, in float64 and with no histograms."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, softmax

MISSING = 255
WORD = 2**64 - 1


def derivatives(loss, parameter, scores, t):
    """Return the gradients and the curvatures, each outputs x rows."""
    z, mean, one = scores, np.exp(scores), np.ones_like(scores)
    if loss == "log_loss":
        p = softmax(z, axis=0) if len(z) > 1 else expit(z)
        is_on = t == np.arange(len(z))[:, None] if len(z) > 1 else t
        return p - is_on, p * (1 - p)
    if loss == "pinball":
        return np.where(z == t, 0, (z > t) - parameter), one
    if loss == "huber":
        error = z - t
        return error.clip(-parameter, parameter), parameter / abs(error).clip(parameter)
    if loss == "squared_error":
        return z - t, one
    p = {"poisson": 1, "gamma": 2}.get(loss, parameter)
    return (
        mean ** (2 - p) - t * mean ** (1 - p),
        (2 - p) * mean ** (2 - p) + (p - 1) * t * mean ** (1 - p),
    )


def sampled(n_rows, block_rows, share, seed):
    """Mark a tree's rows: 16 bits of SplitMix64 decide each, with a stream for each block."""
    marks = []
    for block in range(-(-n_rows // block_rows)):
        state = seed + (block + 1) * 0xD1B54A32D192ED03
        for _ in range(block_rows // 4):
            bits = state = (state + 0x9E3779B97F4A7C15) & WORD
            bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9 & WORD
            bits = (bits ^ bits >> 27) * 0x94D049BB133111EB & WORD
            bits ^= bits >> 31
            marks += [
                bits >> shift & 0xFFFF < share * 65536 for shift in (0, 16, 32, 48)
            ]
    return np.array(marks[:n_rows])


def find_leaves(tests, depth, codes):
    leaves, rows = np.zeros(codes.shape[1], int), np.arange(codes.shape[1])
    for level in range(depth):
        places = level if len(tests) == depth else 2**level - 1 + leaves
        column, low, high = tests[places].T
        leaves = 2 * leaves + (
            (low <= codes[column, rows]) & (codes[column, rows] <= high)
        )
    return leaves


def add_trees(tests, values, codes, scores):
    depth = values.shape[2].bit_length() - 1
    for own_tests, own_values in zip(tests, values, strict=True):
        scores = scores + own_values[:, find_leaves(own_tests, depth, codes)]
    return scores


def goes_right(test, codes):
    column, low, high = test
    return (low <= codes[column]) & (codes[column] <= high)


def candidates(codes, is_category):
    """List every test, as rows of (column, low, high)."""
    found = []
    for column, own in enumerate(codes):
        for code in np.unique(own):
            highs = [code] if is_category[column] else [MISSING - 1, MISSING]
            found += [(column, code, high) for high in highs if high >= code]
    return np.array(found, int)


def quantile_step(residuals, weights, quantile, l2):
    """Return the middle of the steps that minimise the pinball loss and their penalty."""
    steps = np.append(residuals, 0)
    errors = residuals - steps[:, None]
    losses = errors * (quantile - (errors < 0)) @ weights
    losses += 8 * l2 * min(quantile, 1 - quantile) * abs(steps)
    best = steps[losses <= losses.min() + 1e-9]
    return (best.min() + best.max()) / 2


@dataclass
class Node:
    """Some rows, as a mask, and the bounds on their value."""

    rows: np.ndarray
    lower: float = -np.inf
    upper: float = np.inf
    is_open: bool = True


@dataclass
class Criterion:
    """Gains from the weighted derivatives, each outputs x rows."""

    g: np.ndarray
    h: np.ndarray
    l2: float
    min_rows: int

    def value(self, rows, node):
        """Return the steps (... x outputs) of masks (... x rows)."""
        return (-(rows @ self.g.T) / (rows @ self.h.T + self.l2)).clip(
            node.lower, node.upper
        )

    def worth(self, rows, node):
        v = self.value(rows, node)
        return (-v * (2 * rows @ self.g.T + (rows @ self.h.T + self.l2) * v)).sum(
            axis=-1
        )

    def gains(self, node, rights, signs):
        """Return what the node gains by each candidate's mask of the rows that go right."""
        left, right = (node.rows & ~rights) * 1.0, (node.rows & rights) * 1.0
        gains = self.worth(left, node) + self.worth(right, node)
        gains -= self.worth(node.rows * 1.0, node)
        rise = (self.value(right, node) - self.value(left, node))[:, 0]
        has_rows = np.minimum(left.sum(axis=1), right.sum(axis=1)) >= self.min_rows
        return np.where(has_rows & (signs * rise >= 0) & node.is_open, gains.clip(0), 0)

    def children(self, node, right, sign):
        sides = [
            Node(node.rows & side, node.lower, node.upper) for side in (~right, right)
        ]
        if sign:
            middle = np.mean([self.value(side.rows * 1.0, node) for side in sides])
            sides[int(sign > 0)].lower = sides[int(sign < 0)].upper = middle
        return sides
