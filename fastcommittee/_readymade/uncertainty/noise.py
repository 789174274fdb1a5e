"""How large the regressor's errors are at each row, learnt from out-of-fold residuals."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..._base.checks.validation import row_blocks
from ..._base.data.compact_rows import CompactRows
from ..._base.data.folds import make_folds
from ..._base.data.training_data import TrainingData, take_rows
from ..._base.frozen import Frozen
from ..._base.losses.base import MAX_LOG_MEAN, DevianceLoss
from ..._base.losses.outliers import drawn_in
from ..._base.parallel.tasks import Progress
from ..._base.stored import expect, expect_array, expect_indices, record
from ..._base.types import Split
from ..._networks.ensemble import NetworkEnsemble, are_alike
from ..._networks.model import NetworkModel
from ..blend import Blend, Subcommittee
from ..families.networks import NetworkCandidate
from ..problem import Fold, Problem
from ..selection.schedule import Schedule
from ..settings import NOISE_HYPERPARAMETERS, noise_sizes
from .conformal import MAX_SCORES
from .newcomers import Cohort
from .residuals import Residuals, learn_residuals, piled_ends

N_FOLDS = 5
MIN_ROWS = 40  # with fewer, the noise is taken to be the same everywhere
VARIANCE_ROWS = 500  # enough for the mean of the members' variance
FLOOR = 0.05  # the least noise, as a share of the usual
# Below this, errors shrink no further with the mean, since that is itself in doubt.
LEAST_LOG_MEAN = -3.0
WILD = 3.0  # times all but a few residuals; under a robust loss, none counts as larger
LEAST_ERROR = 1e-6  # in standard units: about what float32 leaves


@record
@dataclass(frozen=True, eq=False)
class Noise(Frozen):
    """The size s(x) of the errors, and how the errors are spread in units of it.

    All is in standard units of the targets.

    Attributes
    ----------
    networks : list of NetworkModel
        They map some inputs and the raw scores to a factor on s(x). There may be none.
    columns : ndarray
        Those inputs.
    usual : ndarray of shape (n_outputs,)
        The mean absolute residual, at a mean of 1 if it grows with the mean.
    residuals : Residuals
        How they are spread in units of s(x).
    variance : ndarray of shape (n_outputs,)
        The noise's variance over s(x)².
    growth : float
        The power of the mean that the loss expects s(x) to grow with.
    """

    networks: list[NetworkModel]
    columns: np.ndarray
    usual: np.ndarray
    residuals: Residuals
    variance: np.ndarray
    growth: float

    def check_stored(self, n_inputs: int, n_outputs: int) -> None:
        """Refuse arrays from a file that do not fit the committee."""
        for values in self.usual, self.variance:
            expect_array(values, "a scale of the noise", "f", n_outputs)
        expect(0 <= self.growth <= 1, "the noise's growth is out of range")
        self.residuals.check_stored(n_outputs)
        n_columns = len(expect_indices(self.columns, "the noise's columns", n_inputs))
        for network in self.networks:
            network.check_stored(n_columns + n_outputs, n_outputs)
        is_group = not self.networks or are_alike(self.networks)
        expect(is_group, "the noise's networks are unlike")

    @cached_property
    def _group(self) -> NetworkEnsemble:
        return NetworkEnsemble(self.networks)

    def size(self, X: CompactRows, scores: np.ndarray) -> np.ndarray:
        """Return s(x), as rows x outputs."""
        size = self.usual * _trend(scores, self.growth)
        if not self.networks:
            return size
        predictors = _predictors(X, None, self.columns, scores)
        return size * _relative(self._group, predictors)


def _trend(scores: np.ndarray, growth: float) -> np.ndarray:
    """Return a power of the mean, whose logarithm the scores are if ``growth`` is not 0."""
    return np.exp(growth * scores.clip(LEAST_LOG_MEAN, MAX_LOG_MEAN))


def _predictors(
    X: CompactRows, rows: np.ndarray | None, columns: np.ndarray, scores: np.ndarray
) -> np.ndarray:
    """Return some columns of some rows, or of all, and then those rows' scores."""
    predictors = np.empty((len(scores), len(columns) + scores.shape[1]), np.float32)
    predictors[:, len(columns) :] = scores
    for block in row_blocks(len(scores), X.shape[1]):
        own = X[block if rows is None else rows[block]]  # a slice copies nothing
        predictors[block, : len(columns)] = own.dense(columns)
    return predictors


def _relative(group: NetworkEnsemble, predictors: np.ndarray) -> np.ndarray:
    """Return the factor on s(x), by the geometric mean of the networks' outputs."""
    logs = group.mean_scores(predictors)
    return FLOOR + np.exp(np.minimum(logs, 20))


def learn_noise(
    blend: Blend,
    problem: Problem,
    cohort: Cohort,
    sources: np.ndarray,
    seed: int,
    seconds: float,
    n_jobs: int | None,
) -> Noise:
    """Learn from the residuals of some held-out rows. ``sources`` has each input's column."""
    data, columns, held = problem.data, _columns(problem), cohort.held
    if len(held.rows) > MAX_SCORES:
        random = np.random.default_rng(seed)
        held = held.on(np.sort(random.choice(held.rows, MAX_SCORES, replace=False)))
    rows, is_forward = held.rows, problem.recency is not None
    y, means = data.y[rows], problem.loss.inverse_link(held.scores)
    residuals = y - means
    if (entities := cohort.entities) is not None:
        groups = entities.codes[rows]
        # From what is fixed in an entity, networks would learn only these entities' luck.
        columns = columns[~np.isin(sources[columns], entities.places)]
    else:
        groups = held.folds if is_forward else take_rows(data.groups, rows)
    weights = cohort._replace(held=held).weights(data)
    held_data = TrainingData(None, residuals, weights, groups)
    tame = drawn_in(residuals, weights, WILD) if problem.loss.is_robust else residuals
    growth = problem.loss.power / 2 if isinstance(problem.loss, DevianceLoss) else 0.0
    size = _trend(held.scores, growth)
    usual = np.average(np.abs(tame), 0, weights) / np.average(size, 0, weights)
    usual = np.maximum(usual, LEAST_ERROR)
    size *= usual
    networks: list[NetworkModel] = []
    splits = make_folds(held_data, held_data.present, N_FOLDS, seed, adapts=True)
    if len(rows) >= MIN_ROWS and splits and seconds > 0:
        X = _predictors(data.X, rows, columns, held.scores)
        errors = TrainingData(X, np.abs(tame) / size, weights)
        networks = _train(errors, splits, seed, seconds, n_jobs)
        for network, (_, part) in zip(networks, splits, strict=False):
            size[part] *= _relative(NetworkEnsemble([network]), X[part])
    scores = residuals / size
    total = np.maximum(np.average((tame / size) ** 2, 0, weights), LEAST_ERROR)
    # The members' disagreement is added back at prediction, so it must not count twice.
    few = np.flatnonzero(weights)
    few = few[:: len(few) // VARIANCE_ROWS + 1]
    among = _disagreement(blend, data.X[rows[few]])
    shared = np.average(among / size[few] ** 2, 0, weights[few])
    variance = np.maximum(total - shared, total / 4)
    if is_forward:  # the next period may drift either way
        scores = np.concatenate(
            [scores, _with_reversed_drift(scores, weights, held.folds)]
        )
        weights, y, means = (np.concatenate([one, one]) for one in (weights, y, means))
    spread = learn_residuals(scores, weights, y, means, piled_ends(data.y))
    return Noise(networks, columns, usual, spread, variance, growth)


def _disagreement(blend: Blend, X: CompactRows) -> np.ndarray:
    """Return the variance among the first family's members, as rows x outputs."""
    parts = [part for part in blend.parts if part.family == blend.first_family]
    answers = [part.answers(part.runner(X)(X), blend.loss) for part in parts]
    return np.concatenate(answers).var(axis=0)


def _columns(problem: Problem) -> np.ndarray:
    """List the inputs that some fold reads, but for bins and what was learnt from y."""
    read = np.concatenate([fold.features[~fold.is_bin] for fold in problem.folds])
    return np.unique(read[read < problem.n_shared]).astype(int)


def _train(
    errors: TrainingData,
    splits: list[Split],
    seed: int,
    seconds: float,
    n_jobs: int | None,
) -> list[NetworkModel]:
    """Return a network for each split, or none if there was no time for them all."""
    inputs = np.arange(errors.X.shape[1], dtype=np.int32)
    folds = [Fold(*split, inputs, np.zeros(len(inputs), bool)) for split in splits]
    # The Poisson loss fits the logarithm of a mean, whatever the distribution around it.
    problem = Problem(errors, folds, len(inputs), "poisson", 1, np.zeros(len(inputs)))
    sizes = noise_sizes(len(folds[0].rows))
    candidate = NetworkCandidate.of("networks", problem, [NOISE_HYPERPARAMETERS], sizes)
    schedule = Schedule([candidate], seed, seconds, n_jobs, Progress())
    schedule.train_up_to([len(folds)])
    trained = [one.trained for one in schedule.finished[0]]
    networks: list = Subcommittee.of(candidate, trained).models
    return networks if len(networks) == len(folds) else []


def _with_reversed_drift(
    scores: np.ndarray, weights: np.ndarray, periods: np.ndarray
) -> np.ndarray:
    """Return the scores with each period's mean reversed."""
    mirrored = scores.copy()
    for period in np.unique(periods):
        own = periods == period
        mirrored[own] -= 2 * np.average(scores[own], 0, weights[own])
    return mirrored
