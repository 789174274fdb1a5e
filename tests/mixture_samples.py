"""Rows drawn from known mixtures of each family, with the parameters that fit them."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from fastcommittee import MixtureOfExpertsRegressor

FAMILIES = {
    "gaussian": {"family": "gaussian"},
    "poisson": {"family": "poisson"},
    "gamma": {"family": "gamma"},
    "gamma_inverse": {"family": "gamma", "link": "inverse"},
    "binomial": {"family": "binomial"},
}
LOG_DISPERSIONS = {
    "gaussian": np.log(0.3),
    "gamma": np.log(12),
    "gamma_inverse": np.log(60),
}
SHARED = 0.3


class Sample(NamedTuple):
    """``truth`` is in the order of a summary's table."""

    X: pd.DataFrame
    y: np.ndarray
    options: dict
    experts: np.ndarray
    truth: np.ndarray

    def model(self, n_experts=2, **changes):
        plain = {"alpha": 0, "gate_alpha": 0, "n_init": 2, "random_state": 0}
        return MixtureOfExpertsRegressor(n_experts, **plain | self.options | changes)

    def fit(self, n_experts=2, **changes):
        return self.model(n_experts, **changes).fit(self.X, self.y)


def draw(rng, name, n=400, n_experts=2, full=False, level=1.0):
    """The gate reads z and the experts x. ``full`` adds groups, an offset and a shared s."""
    groups = rng.permutation(np.arange(n) // (4 if full else 1))
    z, numbers = rng.standard_normal(groups.max() + 1), np.arange(n_experts)
    gates = special.softmax(z[:, None] * numbers, axis=1)
    experts = rng.multinomial(1, gates).argmax(axis=1)[groups]
    X = pd.DataFrame({"x": rng.uniform(-1, 1, n), "z": z[groups]})
    levels = level + 1.4 * numbers - (name == "binomial") * (0.3 + 0.7 * n_experts)
    slopes = 0.4 * (-1.0) ** numbers
    scores = levels[experts] + slopes[experts] * X["x"].to_numpy()
    options = FAMILIES[name] | {"expert_features": ["x"], "gate_features": ["z"]}
    if full:
        X["group"] = [f"no. {group}" for group in groups]
        X["s"], X["offset"] = rng.integers(2, size=n), rng.uniform(0, 0.5, n)
        scores = scores + (SHARED * X["s"] + X["offset"]).to_numpy()
        options |= {"group_feature": "group", "offset_feature": "offset"}
        options["shared_features"] = ["s"]
    if name == "binomial":
        X["trials"], options["trials_feature"] = rng.integers(60, size=n), "trials"
    own = np.column_stack([levels, slopes])
    if name in LOG_DISPERSIONS:
        own = np.column_stack([own, np.full(n_experts, LOG_DISPERSIONS[name])])
    odds = np.column_stack([0 * numbers, numbers])[1:]
    truth = np.r_[own.ravel(), [SHARED] * full, odds.ravel()]
    return Sample(X, draw_targets(rng, name, scores, X), options, experts, truth)


def draw_targets(rng, name, scores, X):
    dispersion = np.exp(LOG_DISPERSIONS.get(name, 0))
    match name:
        case "gaussian":
            return rng.normal(scores, dispersion)
        case "poisson":
            return rng.poisson(np.exp(scores))
        case "binomial":
            return rng.binomial(X["trials"], special.expit(scores))
    means = np.exp(scores) if name == "gamma" else 1 / scores
    return rng.gamma(dispersion, means / dispersion)
