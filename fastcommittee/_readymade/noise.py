"""How large the regressor's errors are at each row, learnt from out-of-fold residuals."""

import math
from dataclasses import dataclass, replace

import numpy as np

from .._base.data import TrainingData
from .._base.estimator import member_seeds
from .._base.folds import make_folds
from .._base.stored import expect_array, expect_indices, record
from .._networks.members import NetworkMembers, NetworkTrainer
from .._networks.mlp_regressor import MLPRegressor
from .._networks.outputs import network_outputs
from .._networks.settings import Architecture, Layers, check_layers
from .out_of_fold import OutOfFold
from .settings import NOISE_STYLE, noise_sizes
from .training import Fold, plan_member, train_in_rounds

N_FOLDS = 5
MIN_ROWS = 40  # with fewer, the noise is taken to be the same everywhere
MAX_ROWS = 100_000  # more residuals would not sharpen their quantiles
FLOOR = 0.05  # the least noise, as a share of the usual
LEAST_ERROR = 1e-6  # in standard units: about what float32 leaves


@record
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
    conformity_scores : ndarray of shape (n_scores, n_outputs)
        Residuals over s(x), sorted, and each of the same weight.
    variance : ndarray of shape (n_outputs,)
        The noise's variance over s(x)².
    """

    networks: list[Layers]
    columns: np.ndarray
    usual: np.ndarray
    conformity_scores: np.ndarray
    variance: np.ndarray

    def check_stored(self, n_inputs: int, n_outputs: int) -> None:
        """Refuse arrays from a file that do not fit the committee."""
        for values in self.usual, self.variance:
            expect_array(values, "a scale of the noise", "f", n_outputs)
        expect_array(self.conformity_scores, "conformity_scores", "f", None, n_outputs)
        n_columns = len(expect_indices(self.columns, "the noise's columns", n_inputs))
        for layers in self.networks:
            check_layers(layers, n_columns + n_outputs, n_outputs)

    def size(self, inputs: np.ndarray, mean: np.ndarray) -> np.ndarray:
        """Return s(x), as rows x outputs."""
        if not self.networks:
            return np.broadcast_to(self.usual, mean.shape)
        X = _predictors(inputs[:, self.columns], mean)
        return self.usual * _relative(self.networks, X)

    def bounds(self, coverage: float) -> tuple[np.ndarray, np.ndarray]:
        """Return the two conformity scores between which a new one falls with this chance.

        n scores cut the line into n + 1 equally likely parts, the outer two endless.
        """
        endless = np.full((1, self.conformity_scores.shape[1]), np.inf)
        edges = np.concatenate([-endless, self.conformity_scores, endless])
        n_parts = max(math.ceil(coverage * (len(edges) - 1) - 1e-9), 1)
        first = (len(edges) - 1 - n_parts) // 2
        return edges[first], edges[first + n_parts]


def _predictors(inputs: np.ndarray, mean: np.ndarray) -> np.ndarray:
    return np.hstack([inputs, mean.astype(np.float32)])


def _relative(networks: list[Layers], predictors: np.ndarray) -> np.ndarray:
    sizes = tuple(map(len, networks[0][1]))
    architecture = Architecture(sizes, "silu")  # its outputs are the logs, unraised
    logs = network_outputs(architecture, networks, predictors)[0]
    return FLOOR + np.exp(np.minimum(logs, 20))


def learn_noise(
    data: TrainingData,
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
        random = np.random.default_rng(seed)
        chosen = np.sort(random.choice(chosen, MAX_ROWS, replace=False))
    rows, residuals = held.rows[chosen], residuals[chosen]
    some = replace(data, X=None, classes=None).take(rows)
    weights = some.relative_weights
    usual = np.maximum(np.average(np.abs(residuals), 0, weights), LEAST_ERROR)
    networks, size = [], np.tile(usual, (len(chosen), 1))
    splits = make_folds(some, some.present, N_FOLDS, seed, adapts=True)
    if len(chosen) >= MIN_ROWS and splits:
        X = _predictors(data.X[np.ix_(rows, columns)], held.mean[chosen])
        folds = [Fold(*split, None, np.zeros(X.shape[1], bool)) for split in splits]
        errors = TrainingData(X, np.abs(residuals) / usual, weights)
        networks = _train(errors, folds, seed, deadline, n_jobs)
        for network, fold in zip(networks, folds, strict=True):
            size[fold.held_out] *= _relative([network], X[fold.held_out])
    scores = residuals / size
    total = np.maximum(np.average(scores**2, 0, weights), LEAST_ERROR)
    # The members' disagreement is added back at prediction, so it must not count twice.
    shared = np.average(held.variance[chosen] / size**2, 0, weights)
    variance = np.maximum(total - shared, total / 4)
    return Noise(networks, columns, usual, _equally_weighted(scores, weights), variance)


def _train(
    errors: TrainingData,
    folds: list[Fold],
    seed: int,
    deadline: float,
    n_jobs: int | None,
) -> list[Layers]:
    # The Poisson loss fits the logarithm of a mean, whatever the distribution around it.
    trainer = NetworkTrainer(MLPRegressor("poisson"), errors, n_jobs)
    sizes, seeds = noise_sizes(len(folds[0].rows)), member_seeds(seed, len(folds))
    plan = [
        plan_member(fold, i, seeds[i], NOISE_STYLE, sizes)
        for i, fold in enumerate(folds)
    ]
    return NetworkMembers(train_in_rounds(trainer, plan, len(folds), deadline)).layers()


def _equally_weighted(scores: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Sort each column, and pick as many quantiles as the weights are worth in rows."""
    n_scores = round(weights.sum() ** 2 / (weights**2).sum())
    levels = (np.arange(n_scores) + 0.5) / n_scores * weights.sum()
    columns = []
    for column in scores.T:
        order = np.argsort(column)
        places = np.searchsorted(np.cumsum(weights[order]), levels)
        columns.append(column[order[places]])
    return np.column_stack(columns)
