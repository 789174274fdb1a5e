"""Scoring a network while it trains, and keeping its best weights."""

from collections.abc import Callable

import numpy as np

from ..._base.parallel.tasks import blas_threads, map_on_threads
from ..._core.networks.data import Floats
from ..._core.networks.learner import Learner
from ..model import NetworkModel
from .examples import Examples, weighted
from .settings import NetworkSettings


class Evaluation:
    """Some rows on which a learner's loss and score are measured.

    If it ``shares_cores``, many rows go to threads, which changes no bit.
    """

    def __init__(
        self,
        examples: Examples,
        rows: np.ndarray,
        weights: np.ndarray | None,
        shares_cores: bool = False,
    ) -> None:
        self.shares_cores = shares_cores
        self.examples, self.rows, self.targets = examples, rows, examples.targets
        if weights is not None:
            self.targets, _ = weighted(examples.targets, weights, rows)

    def loss(
        self,
        learner: Learner,
        outputs: np.ndarray | None = None,
        flat: np.ndarray | None = None,
    ) -> float:
        """Return the mean loss, without the penalty, and fill ``outputs`` if given.

        ``flat`` holds parameters to judge in place of the learner's own.
        """
        inputs, loss, weight = self.examples.inputs, 0.0, 0.0
        step = learner.network.rows_at_once(inputs)

        def evaluate(first: int) -> tuple[float, float]:
            part = slice(first, first + step)
            own = None if outputs is None else outputs[part]
            return learner.evaluate(inputs, self.targets, self.rows[part], own, flat)

        firsts = range(0, len(self.rows), step)
        # Another core must first fetch the weights, which can be most of the work.
        are_many = len(self.rows) >= 2 * learner.network.rows_worth_a_thread(inputs)
        n_threads = blas_threads() if self.shares_cores and are_many else 1
        for sums in map_on_threads(evaluate, firsts, n_threads):
            loss, weight = loss + sums[0], weight + sums[1]
        return loss / weight


class EarlyStopping:
    """Judges a learner on validation rows, and keeps its best parameters.

    ``as_model`` turns flat parameters into a network, for the user's own scorer.

    Attributes
    ----------
    losses, scores : list of float
        One of each for every check.
    best : ndarray or None
        The flat parameters that were kept.
    best_epoch, best_score
        Their epoch, from 1, and their score.
    """

    def __init__(
        self,
        learner: Learner,
        validation: Evaluation,
        settings: NetworkSettings,
        as_model: Callable[[np.ndarray], NetworkModel],
    ) -> None:
        self.learner = learner
        self.validation = validation
        self.stopping = settings.stopping
        self.threshold = settings.readout.threshold
        self.as_model = as_model
        self.losses: list[float] = []
        self.scores: list[float] = []
        self.best_epoch = 0
        self.best_score = -np.inf
        self.best: np.ndarray | None = None
        self.average: np.ndarray | None = None
        examples, rows = validation.examples, validation.rows
        self.truth = examples.targets.values[rows]
        weights = examples.data.weights
        self.weights = None if weights is None else weights[rows] / weights[rows].max()
        self.spread = np.ones(1)
        if self.threshold is None:
            self.truth = self.truth.astype(np.float64)
            self.spread = _spread(self.truth, self.weights)
        self.outputs = np.empty((len(rows), learner.network.sizes[-1]), np.float32)

    def start_from_present(self) -> None:
        """Make a warm start's weights the ones to beat."""
        present = self.learner.arrays[0]
        _, score, self.learner.stopping.best_loss = self._measure(present)
        self._keep(present, score)

    def judge(self) -> None:
        """Answer a learner that waits for its validation loss."""
        flat = self.learner.arrays[0]
        if self.stopping.averaging is not None:
            flat = self._averaged(flat, self.stopping.averaging)
        loss, score, monitored = self._measure(flat)
        self.losses.append(loss)
        self.scores.append(score)
        if self.stopping.observer is not None:
            self.stopping.observer(self.outputs)
        if self.learner.validate(monitored):
            self._keep(flat, score)

    def _averaged(self, present: np.ndarray, a: float) -> np.ndarray:
        if self.average is None:
            self.average = Floats(len(present)).array
            self.average[:] = present
        change = present - self.average
        change *= np.float32((a + 1) / (a + 1 + len(self.losses)))
        self.average += change
        return self.average

    def judge_last(self) -> None:
        """Keep the present parameters if they beat the best, between two checks."""
        present = self.learner.arrays[0]
        _, score, monitored = self._measure(present)
        if monitored < self.learner.stopping.best_loss:
            self._keep(present, score)

    def _keep(self, flat: np.ndarray, score: float) -> None:
        if self.best is None:  # once, as fresh memory is slower than the copy itself
            self.best = np.empty_like(flat)
        self.best[:] = flat
        self.best_epoch = self.learner.epochs_before + self.learner.epoch
        self.best_score = score

    def _measure(self, flat: np.ndarray) -> tuple[float, float, float]:
        """Return the loss, the score, and what is monitored, lower being better."""
        loss = self.validation.loss(self.learner, self.outputs, flat)
        threshold, monitor = self.threshold, self.stopping.monitor
        if threshold is None:
            score = _r2(self.truth, self.outputs, self.weights, self.spread)
        else:
            hits = _hits(self.truth, self.outputs, threshold)
            score = float(_mean(hits, self.weights))
        if not callable(monitor):
            return loss, score, loss if monitor == "loss" else -score
        examples, rows = self.validation.examples, self.validation.rows
        X, features = examples.inputs.matrix[rows], self.learner.features
        scored = monitor(
            self.as_model(flat),
            X if features is None else X[:, features],
            examples.data.labels[rows],
            self.weights,
        )
        return loss, score, -scored


def _mean(values: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    if weights is None:
        return values.sum(axis=0) / len(values)
    return np.einsum("i,i...->...", weights, values) / weights.sum()


# scikit-learn's metrics check their input for longer than a small epoch takes.
def _hits(truth: np.ndarray, outputs: np.ndarray, threshold: float) -> np.ndarray:
    if truth.ndim == 2:
        return ((outputs > threshold) == (truth > threshold)).all(axis=1)
    if outputs.shape[1] == 1:
        return (outputs[:, 0] > threshold) == truth
    return outputs.argmax(axis=1) == truth


def _spread(y: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    spread = _mean((y - _mean(y, weights)) ** 2, weights)
    # A constant target has no R². Its squared error still tells better from worse.
    return np.where(spread > 0, spread, 1)


def _r2(
    y: np.ndarray, outputs: np.ndarray, weights: np.ndarray | None, spread: np.ndarray
) -> float:
    # The spreads of a Gaussian come after these columns.
    error = _mean((y - outputs[:, : y.shape[1]]) ** 2, weights)
    return float((1 - error / spread).sum() / len(error))
