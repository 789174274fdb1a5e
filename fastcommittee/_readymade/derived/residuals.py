"""What a first, cheap model leaves unexplained, in which the search looks for a pattern."""

import time
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..._base.checks.weights import limited
from ..._base.data.folds import make_folds
from ..._base.data.training_data import TrainingData
from ..._base.parallel.tasks import Progress
from ..._boosting.gradient.booster import (
    BinnedColumns,
    BoostedTargets,
    BoostingJob,
    BoostingSettings,
    boost_targets,
)
from ..._core.tables.levels import score_levels
from ..._tables.encodings.target_means import summed, target_sums
from ..._trees.boosted.level_growth import Growth
from ..problem import Problem

MAX_ROWS = 12_000
GROWTH = Growth(5, True, 1, l2=3, subsample=1, max_features=0.5)
RATE, MAX_ROUNDS, PATIENCE = 0.25, 60, 8
TAIL = 0.005  # of a number's residuals at each end, which are drawn in
PRIOR_ROWS = 10.0  # by which a level's mean residual is shrunk


class Clues(NamedTuple):
    """Out-of-fold residuals of a shuffled sample of one member's training rows.

    Attributes
    ----------
    rows : ndarray
    residuals : ndarray of shape (n_rows, n_sums)
        As `unit_noise` leaves them.
    sums : ndarray of shape (n_sums, n_classes or n_targets)
        The factors that made them, of the residuals of the classes or the targets.
    gains : ndarray
        What the first model gained by each of the columns that it read.
    """

    rows: np.ndarray
    residuals: np.ndarray
    sums: np.ndarray
    gains: np.ndarray

    def scores(self, levels: np.ndarray) -> np.ndarray:
        """Score candidates x the first rows, by how much their levels explain."""
        return score_levels(levels, self.residuals[: levels.shape[1]], PRIOR_ROWS)


def find_clues(
    problem: Problem,
    columns: BinnedColumns,
    rows: np.ndarray,
    seed: int,
    deadline: float,
) -> Clues | None:
    """Boost each half of some rows to predict the other.

    The answer is None if there is nothing to explain, or no time. The model need not
    keep any constraint, since it only points the way.
    """
    if time.monotonic() >= deadline:
        return None
    random = np.random.default_rng(seed)
    rows = rows[problem.data.relative_weights[rows] > 0]
    rows = np.sort(random.permutation(rows)[:MAX_ROWS])
    data = replace(problem.data, X=None, validation=None).take(rows)
    columns = replace(
        columns,
        codes=columns.codes.take(rows, axis=1),
        signs=np.zeros_like(columns.signs),
    )
    halves = make_folds(data, data.present, 2, seed, adapts=True)
    if not halves:
        return None
    loss = problem.loss_name, problem.loss_parameter
    settings = BoostingSettings(*loss, GROWTH, RATE, MAX_ROUNDS, PATIENCE, seed)
    scores = np.zeros((len(rows), problem.n_scores))
    gains = np.zeros(len(columns.codes))
    for half in halves:
        own = with_a_mean(data, half[0])
        job = BoostingJob(columns, own, half, settings, Progress(), deadline)
        models, reason = boost_targets(job)
        if reason == "max_time":
            return None
        scores[half[1]] = BoostedTargets(models).scores(columns.codes.take(half[1], 1))
        gains += sum(model.trees.gain_by_column(len(gains)) for model in models)
    sums = target_sums(data, data.present)
    residuals = _residuals(data, problem.loss.inverse_link(scores), sums)
    if not residuals.any():
        return None
    order = random.permutation(len(rows))
    return Clues(rows[order], unit_noise(residuals[order]), sums, gains)


def unit_noise(values: np.ndarray) -> np.ndarray:
    """Centre and scale rows x outputs, so that scores of noise have a deviation of 1."""
    centred = np.ascontiguousarray(values - values.mean(axis=0))
    covariance = np.einsum("ij,ik", centred, centred) / len(centred)
    return np.asarray(centred / (np.sqrt(np.linalg.norm(covariance)) or 1))


def with_a_mean(data: TrainingData, rows: np.ndarray) -> TrainingData:
    """Lift a target that is 0 on all these rows, from which a log link could not start."""
    if data.n_classes or not (is_zero := ~data.y[rows].any(axis=0)).any():
        return data
    return replace(data, y=data.y + 1e-6 * is_zero)


def _residuals(data: TrainingData, answers: np.ndarray, sums: np.ndarray) -> np.ndarray:
    targets = np.column_stack([summed(data, factors) for factors in sums])
    residuals = targets - np.einsum("ij,kj", answers[:, : sums.shape[1]], sums)
    if not data.n_classes:
        residuals = residuals.clip(*np.quantile(residuals, [TAIL, 1 - TAIL], axis=0))
    weights = limited(data.relative_weights)
    residuals -= np.average(residuals, 0, weights)
    return residuals * weights[:, np.newaxis]
