"""Shapley values and integrated gradients from their definitions, in NumPy."""

import math
from itertools import combinations

import numpy as np
from reference import UNITS as ALL_UNITS

UNITS = {name: ALL_UNITS[name] for name in ALL_UNITS if name not in ("exp", "softmax")}


def mean_given(trees, codes, is_known):
    """Return rows x outputs, when only some columns of the codes are known."""
    n_leaves = trees.values.shape[2]
    depth, total = n_leaves.bit_length() - 1, 0
    for tests, values, covers in zip(
        trees.tests, trees.values, trees.covers.astype(float), strict=True
    ):
        reach = np.ones((codes.shape[1], 1))
        for level in range(depth):
            nodes = np.arange(2**level)
            own = tests[
                nodes * 0 + level if len(tests) == depth else nodes + 2**level - 1
            ]
            column, low, high = own.T
            sides = covers.reshape(2**level, 2, -1).sum(axis=2)
            sides[~sides.any(axis=1)] = 1
            goes = (low <= codes[column].T) & (high >= codes[column].T)
            right = np.where(is_known[column], goes, sides[:, 1] / sides.sum(axis=1))
            reach = np.stack([reach * (1 - right), reach * right], axis=2)
            reach = reach.reshape(codes.shape[1], -1)
        total = total + reach @ values.T
    return total


def shapley_values(trees, codes, players, n):
    """Return rows x players x outputs, by trying every coalition."""
    worth = {
        frozenset(some): mean_given(trees, codes, np.isin(players, some))
        for size in range(n + 1)
        for some in combinations(range(n), size)
    }
    values = [
        sum(
            (worth[some | {player}] - worth[some]) / (n * math.comb(n - 1, len(some)))
            for some in worth
            if player not in some
        )
        for player in range(n)
    ]
    return np.stack(values, axis=1)


def net_inputs(layers, activation, X):
    """List each layer's net inputs."""
    found = []
    for coef, intercept in zip(*layers, strict=True):
        found.append(X @ coef + intercept)
        X = UNITS[activation][0](found[-1])
    return found


def _shares(layers, slopes, changes):
    """Return rows x inputs x outputs, for one slope of each hidden unit in each row."""
    jacobian = layers[0][-1][np.newaxis]
    for coef, slope in zip(layers[0][-2::-1], slopes[::-1], strict=True):
        jacobian = coef @ (slope[..., np.newaxis] * jacobian)
    return changes[..., np.newaxis] * jacobian


def integrated_gradients(layers, activation, X, baseline, n_points):
    """Integrate the true gradients by the midpoint rule."""
    total = 0
    for share in (np.arange(n_points) + 0.5) / n_points:
        z = net_inputs(layers, activation, baseline + share * (X - baseline))
        total += _shares(layers, list(map(UNITS[activation][1], z[:-1])), X - baseline)
    return total / n_points


def along_chords(layers, activation, X, baseline, n_steps):
    """Do as the kernel does: take each unit's slope from the ends of each step."""
    unit, total = UNITS[activation][0], 0
    for step in range(n_steps):
        before, after = (
            net_inputs(layers, activation, baseline + s / n_steps * (X - baseline))[:-1]
            for s in (step, step + 1)
        )
        chords = [
            (unit(b) - unit(a)) / (b - a + (a == b))
            for a, b in zip(before, after, strict=True)
        ]
        total += _shares(layers, chords, X - baseline)
    return total / n_steps
