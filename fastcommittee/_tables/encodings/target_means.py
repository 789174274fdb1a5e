"""The mean target of each level, for columns with too many levels for indicators.

scikit-learn's TargetEncoder takes neither row weights nor groups, and it has an output
for every class, so its width is not bounded.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import block_diag

from ..._base.data.training_data import TrainingData
from ..._base.types import Split
from .cross_fitting import cross_fit

N_ALONE = 8  # classes or outputs that have a mean to themselves, however many there are
MAX_EXPONENT = 1000  # of a factor, which must be finite


@dataclass(frozen=True)
class EncoderData(TrainingData):
    """Standardised targets, and any class codes: words can tell more classes apart."""

    class_codes: np.ndarray | None = None


def level_means(
    data: TrainingData, codes: np.ndarray, n_codes: int, rows: np.ndarray
) -> np.ndarray:
    """Return codes x targets from some rows, about their mean and shrunk towards it."""
    weights = np.ones(len(rows)) if data.weights is None else data.weights[rows]
    codes, weights = codes[rows], weights / weights.mean()
    return np.column_stack(
        [_shrunk(codes, n_codes, y, weights) for y in data.y[rows].T]
    )


def cross_fitted_means(
    data: TrainingData, codes: np.ndarray, n_codes: int, splits: list[Split]
) -> np.ndarray:
    """Return rows x targets: each held-out row's level's means among its split's others."""

    def predict(others: np.ndarray, own: np.ndarray) -> np.ndarray:
        return level_means(data, codes, n_codes, others)[codes[own]]

    return cross_fit(splits, data.y.shape, predict)


def _shrunk(
    codes: np.ndarray, n_codes: int, y: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Return each level's posterior mean in a one-way model with random effects."""
    y = y - np.average(y, weights=weights)
    totals = np.bincount(codes, weights, n_codes)
    squares = np.bincount(codes, weights**2, n_codes)
    sums = np.bincount(codes, weights * y, n_codes)
    return shrunk_means(totals, squares, sums, _prior(y, weights, totals, sums))


def shrunk_means(
    totals: np.ndarray, squares: np.ndarray, sums: np.ndarray, prior: float
) -> np.ndarray:
    """Shrink by each level's sums of weights, of their squares and of weighted targets."""
    seen = (squares > 0) & (totals > 0)
    n_rows = totals[seen] ** 2 / squares[seen]  # as many of equal weight would do
    means = np.zeros(len(totals))
    means[seen] = n_rows / (n_rows + prior) * sums[seen] / totals[seen]
    return means


def prior_rows(codes: np.ndarray, y: np.ndarray, weights: np.ndarray) -> float:
    """Return how many rows of 0 to add to each level of centred targets, to shrink it."""
    totals, sums = np.bincount(codes, weights), np.bincount(codes, weights * y)
    return _prior(y, weights, totals, sums)


def _prior(
    y: np.ndarray, weights: np.ndarray, totals: np.ndarray, sums: np.ndarray
) -> float:
    """Return the variance within the levels over that between them."""
    # Two rows of one level have the variance of the effects as their covariance.
    pairs = (totals**2).sum() - (weights**2).sum()
    between = ((sums**2).sum() - ((weights * y) ** 2).sum()) / max(pairs, 1)
    return prior_of(between, np.average(y**2, weights=weights))


def prior_of(between: float, variance: float) -> float:
    """Return the `prior_rows`, given the variances of the levels' effects and of y."""
    share = np.clip(between / variance, 0.01, 0.99) if variance > 0 else 0.01
    return float((1 - share) / share)


def target_sums(data: TrainingData, rows: np.ndarray) -> np.ndarray:
    """Choose what to take means of, as sums x factors on the classes or the outputs."""
    if data.classes is None:
        return _output_sums(data.y[rows].reshape(len(rows), -1))
    return _class_sums(np.bincount(data.y[rows], minlength=data.n_classes))


def summed(data: TrainingData, factors: np.ndarray) -> np.ndarray:
    """Return one of those sums for each row. The factors may stop short of the last zeros."""
    if data.classes is not None:
        return np.append(factors, np.zeros(data.n_classes))[data.y]
    y, used = data.y.reshape(len(data), -1), np.flatnonzero(factors)
    return np.asarray((y[:, used] * factors[used]).sum(axis=1))


def class_targets(codes: np.ndarray, like: np.ndarray | None = None) -> np.ndarray:
    """Return rows x the `target_sums` of classes, standardised.

    The sums and their scales are those of the codes ``like``, if any are given.
    """
    sums = _class_sums(np.bincount(codes if like is None else like)).T
    return standardised(sums[codes], None if like is None else sums[like])


def number_targets(y: np.ndarray, like: np.ndarray | None = None) -> np.ndarray:
    """Return rows x the `target_sums` of outputs, standardised as in `class_targets`."""
    y = y.reshape(len(y), -1)
    if like is None:
        return standardised(y @ _output_sums(y).T)
    like = like.reshape(len(like), -1)
    sums = _output_sums(like).T
    return standardised(y @ sums, like @ sums)


def _class_sums(counts: np.ndarray) -> np.ndarray:
    """Put the commonest classes first. Of two, the rarer will do."""
    order = np.argsort(-counts, kind="stable")
    sums = _covering_sums(len(counts))[:, np.argsort(order)]
    return sums[1:] if len(counts) == 2 else sums


def _output_sums(y: np.ndarray) -> np.ndarray:
    """Let outputs count alike whatever their units, and keep their squares finite."""
    exponents = np.frexp(np.ptp(y, axis=0))[1].clip(-MAX_EXPONENT, MAX_EXPONENT)
    return np.asarray(np.ldexp(_covering_sums(y.shape[1]), -exponents))


def _covering_sums(n_terms: int) -> np.ndarray:
    """Let the first terms stand alone. Many others share random sums, in which any shows."""
    if n_terms <= 2 * N_ALONE:
        return np.eye(n_terms)
    mixed = np.random.default_rng(0).normal(size=(N_ALONE, n_terms - N_ALONE))
    return np.asarray(block_diag(np.eye(N_ALONE), mixed))


def standardised(y: np.ndarray, like: np.ndarray | None = None) -> np.ndarray:
    """Give each column mean 0 and, unless it is constant, variance 1, on the rows ``like``."""
    like = y if like is None else like
    centre = like.mean(axis=0)
    deviations = (like - centre).std(axis=0)
    return (y - centre) / np.where(deviations > 0, deviations, 1)
