"""Plain float64 twins of the mixtures' kernels. Arrays are variables x rows."""

import numpy as np
from scipy import special, stats


def log_paths(branching, scores):
    """Return the log weight of the path to each branch, level by level."""
    above, levels = np.zeros((1, scores.shape[1])), []
    for level in branching:
        sizes = np.broadcast_to(level, len(above))
        *gates, scores = np.split(scores, np.cumsum(sizes))
        own = [special.log_softmax(gate, axis=0) for gate in gates]
        above = np.repeat(above, sizes, axis=0) + np.vstack(own)
        levels.append(above)
    return levels


def log_gates(mixture, rows):
    return log_paths(mixture.branching, mixture.gates @ rows.gate_x[:, : rows.n])[-1]


def scores(mixture, rows):
    z = mixture.layers[0] @ rows.expert_x[:, : rows.n]
    for layer in mixture.layers[1:]:
        z = layer[..., :1] + layer[..., 1:] @ np.tanh(z)
    return z if rows.offsets is None else z + rows.offsets[: rows.n]


def law(family_name, z, log_dispersions, trials):
    """Return SciPy's distribution and its arguments, for scores of leaves x outputs x rows."""
    spreads = np.exp(log_dispersions)[..., None]
    match family_name:
        case "gaussian":
            return stats.norm, z, spreads
        case "poisson":
            return stats.poisson, np.exp(z)
        case "binomial":
            return stats.binom, trials, special.expit(z)
    means = np.exp(z) if family_name == "gamma" else 1 / z
    return stats.gamma, spreads**-2, 0, means * spreads**2


def distributions(family_name, z, log_dispersions, trials):
    own, *arguments = law(family_name, z, log_dispersions, trials)
    return own(*arguments)


def log_densities(mixture, rows, z=None):
    z, name = scores(mixture, rows) if z is None else z, mixture.family_name
    y = rows.targets[: z.shape[1], : rows.n]
    if name == "softmax":
        return special.log_softmax(z, axis=1)[:, y[0].astype(int), range(rows.n)]
    trials = None if rows.trials is None else rows.trials[: rows.n]
    # Not frozen, which takes SciPy several times as long as the densities do.
    own, *arguments = law(name, z, mixture.log_dispersions, trials)
    log_density = own.logpmf if hasattr(own, "logpmf") else own.logpdf
    return log_density(y, *arguments).sum(axis=1)


def log_likelihood(mixture, rows):
    gates, densities = log_gates(mixture, rows), log_densities(mixture, rows)
    weights = rows.weights[: rows.n]
    if rows.groups is None:
        return special.logsumexp(gates + densities, axis=0) @ weights
    members = rows.groups.codes[:, None] == np.arange(rows.groups.n)
    joint = gates[:, members.argmax(axis=0)] + (densities * weights) @ members
    return special.logsumexp(joint, axis=0).sum()


def expected_loss(mixture, rows, caps=np.inf):
    losses = np.minimum(-log_densities(mixture, rows), caps)
    return (np.exp(log_gates(mixture, rows)) * losses).sum(axis=0) @ rows.weights[
        : rows.n
    ]


def loss_caps(mixture, rows):
    """Return the losses beyond which a drawn row has strayed."""
    if not (n_outputs := mixture.log_dispersions.shape[1]):
        return np.inf
    y = rows.targets[:n_outputs, : rows.n]
    links = {"gaussian": np.positive, "gamma": np.log, "gamma_inverse": np.reciprocal}
    perfect = log_densities(mixture, rows, links[mixture.family_name](y)[None])
    is_unlikely = np.exp(log_gates(mixture, rows)) < 0.8
    return np.where(is_unlikely, stats.chi2.isf(1e-4, n_outputs) / 2 - perfect, np.inf)


def differences(function, at, step=1e-5):
    """Return the central finite differences of a function of a vector."""
    moves = step * np.eye(len(at))
    return np.array([function(at + e) - function(at - e) for e in moves]) / (2 * step)
