"""Plain float64 twins of the mixtures' kernels. Arrays are variables x rows."""

import numpy as np
from scipy import special, stats


def log_paths(branching, scores):
    """Return the log weight of the path to each branch, level by level."""
    above, levels = np.zeros((1, scores.shape[1])), []
    for n in branching:
        own, scores = np.split(scores, [len(above) * n])
        own = special.log_softmax(own.reshape(len(above), n, -1), axis=1)
        above = (above[:, None] + own).reshape(len(above) * n, -1)
        levels.append(above)
    return levels


def log_gates(mixture, rows):
    return log_paths(mixture.branching, mixture.gates @ rows.gate_x[:, : rows.n])[-1]


def log_densities(mixture, rows):
    z = mixture.layers[0] @ rows.expert_x[:, : rows.n]
    for layer in mixture.layers[1:]:
        z = layer[..., :1] + layer[..., 1:] @ np.tanh(z)
    targets = rows.targets[:, : rows.n]
    if mixture.family_name == "softmax":
        return special.log_softmax(z, axis=1)[:, targets[0].astype(int), range(rows.n)]
    return stats.norm.logpdf(
        targets, z, np.exp(mixture.log_dispersions)[..., None]
    ).sum(axis=1)


def log_likelihood(mixture, rows):
    joint = log_gates(mixture, rows) + log_densities(mixture, rows)
    return special.logsumexp(joint, axis=0) @ rows.weights[: rows.n]


def expected_loss(mixture, rows):
    losses = -np.exp(log_gates(mixture, rows)) * log_densities(mixture, rows)
    return losses.sum(axis=0) @ rows.weights[: rows.n]


def differences(function, at, step=1e-5):
    """Return the central finite differences of a function of a vector."""
    moves = step * np.eye(len(at))
    return np.array([function(at + e) - function(at - e) for e in moves]) / (2 * step)
