"""How large the regressor's errors are at each row, learnt from out-of-fold residuals."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._base.estimator import member_seeds
from .._networks.mlp_regressor import MLPRegressor
from .._networks.outputs import network_outputs
from .._networks.settings import Layers, Wiring
from .base import OutOfFold
from .settings import NOISE_STYLE, noise_sizes
from .training import Workshop, own_folds

N_FOLDS = 5
MIN_ROWS = 40  # with fewer, the noise is taken to be the same everywhere
MAX_ROWS = 100_000  # more residuals would not sharpen their quantiles
FLOOR = 0.05  # the least noise, as a share of the usual
LEAST_ERROR = 1e-6  # in standard units: about what float32 leaves


@dataclass(frozen=True)
class Noise:
    """The size s(x) of the errors, and how the errors are spread in units of it.

    All is in standard units of the targets.

    Attributes
    ----------
    networks : list of (coefs, intercepts)
        They map some inputs and the prediction to s(x) / ``usual``. There may be none.
    columns : ndarray
        Those inputs.
    usual : ndarray of shape (n_outputs,)
        The mean absolute residual.
    scores : ndarray of shape (n_scores, n_outputs)
        Residuals over s(x), sorted, and each of the same weight.
    variance : ndarray of shape (n_outputs,)
        The noise's variance over s(x)².
    """

    networks: list[Layers]
    columns: np.ndarray
    usual: np.ndarray
    scores: np.ndarray
    variance: np.ndarray

    def size(self, inputs: np.ndarray, mean: np.ndarray) -> np.ndarray:
        """Return s(x), as rows x outputs."""
        if not self.networks:
            return np.broadcast_to(self.usual, mean.shape)
        return self.usual * _relative(
            self.networks, _clues(inputs[:, self.columns], mean)
        )

    def bounds(self, coverage: float) -> tuple[np.ndarray, np.ndarray]:
        """Return the two scores between which a new one falls with this chance.

        n scores cut the line into n + 1 equally likely parts, the outer two endless.
        """
        endless = np.full((1, self.scores.shape[1]), np.inf)
        edges = np.concatenate([-endless, self.scores, endless])
        n_parts = max(math.ceil(coverage * (len(edges) - 1) - 1e-9), 1)
        first = (len(edges) - 1 - n_parts) // 2
        return edges[first], edges[first + n_parts]


def _clues(inputs: np.ndarray, mean: np.ndarray) -> np.ndarray:
    return np.hstack([inputs, mean.astype(np.float32)])


def _relative(networks: list[Layers], clues: np.ndarray) -> np.ndarray:
    sizes = tuple(map(len, networks[0][1]))
    wiring = Wiring(sizes, "silu", "identity", "squared_error")  # the logs, unraised
    logs = network_outputs(wiring, networks, clues)[0]
    return FLOOR + np.exp(np.minimum(logs, 20))


def learn_noise(
    held: OutOfFold,
    residuals: np.ndarray,
    columns: np.ndarray,
    seed: int,
    deadline: float,
    n_jobs: int | None,
) -> Noise:
    """Learn from the residuals (rows x outputs) of the held-out rows."""
    chosen = np.arange(len(residuals))
    if len(chosen) > MAX_ROWS:
        chosen = np.sort(
            np.random.default_rng(seed).choice(chosen, MAX_ROWS, replace=False)
        )
    weights = np.ones(len(chosen)) if held.weights is None else held.weights[chosen]
    groups = None if held.groups is None else held.groups[chosen]
    residuals, weights = residuals[chosen], weights / weights.max()
    usual = np.maximum(np.average(np.abs(residuals), 0, weights), LEAST_ERROR)
    networks, size = [], np.tile(usual, (len(chosen), 1))
    if len(chosen) >= MIN_ROWS and (groups is None or np.ptp(groups) > 0):
        clues = _clues(
            held.inputs[np.ix_(held.rows[chosen], columns)], held.mean[chosen]
        )
        folds = own_folds(len(chosen), N_FOLDS, seed, None, groups)
        shop = _workshop(clues, np.abs(residuals) / usual, weights, folds)
        networks = _train(shop, seed, deadline, n_jobs)
        for network, (_, rows) in zip(networks, folds, strict=True):
            size[rows] *= _relative([network], clues[rows])
    scores = residuals / size
    total = np.maximum(np.average(scores**2, 0, weights), LEAST_ERROR)
    # The members' disagreement is added back at prediction, so it must not count twice.
    shared = np.average(held.variance[chosen] / size**2, 0, weights)
    variance = np.maximum(total - shared, total / 4)
    return Noise(networks, columns, usual, _equally_weighted(scores, weights), variance)


def _workshop(
    clues: np.ndarray, sizes: np.ndarray, weights: np.ndarray, folds: Any
) -> Workshop:
    # The Poisson loss fits the logarithm of a mean, whatever the distribution around it.
    template = MLPRegressor("poisson")
    data = template._prepare(
        clues, sizes[:, 0] if sizes.shape[1] == 1 else sizes, weights
    )
    no_bins, no_inputs = np.zeros(clues.shape[1], bool), np.empty(0, int)
    return Workshop(
        template, data, folds, no_bins, [(no_inputs, no_inputs)] * len(folds)
    )


def _train(
    shop: Workshop, seed: int, deadline: float, n_jobs: int | None
) -> list[Layers]:
    sizes = noise_sizes(len(shop.folds[0][0]))
    seeds = member_seeds(seed, len(shop.folds))
    seats = [shop.seat(i, own, NOISE_STYLE, sizes) for i, own in enumerate(seeds)]
    return [member._layers() for member in shop.train(seats, deadline, n_jobs, 0)]


def _equally_weighted(scores: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Sort each column, and pick as many quantiles as the weights are worth in rows."""
    n_scores = round(weights.sum() ** 2 / (weights**2).sum())
    levels = (np.arange(n_scores) + 0.5) / n_scores * weights.sum()
    columns = []
    for column in scores.T:
        order = np.argsort(column)
        columns.append(
            column[order[np.searchsorted(np.cumsum(weights[order]), levels)]]
        )
    return np.column_stack(columns)
