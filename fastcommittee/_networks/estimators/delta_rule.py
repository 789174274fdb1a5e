"""The delta rule, also known as LMS, Adaline and Widrow-Hoff."""

import math
from typing import ClassVar, TypeAlias

import numpy as np

from ..._base.answers import numbers, row_by_row
from ..._base.checks import constraints as allow
from ..._base.data.training_data import TrainingData
from ..._base.estimator import documented
from ..._base.stored import expect
from ..._base.targets import NumberTargets
from ..._base.types import MatrixLike, RandomStateLike
from ..architecture import Architecture, Readout
from ..training.examples import Examples, number_examples
from ..training.least_squares import StableRate
from ..training.settings import FULL_BATCH, NetworkSettings, Optimiser, Stopping
from ..training.standard_units import StandardUnits
from .attributes import LINEAR_COEF, LINEAR_INTERCEPT, Reported
from .base import NetworkEstimator
from .linear import LinearClassifier

TOLERANCE = 2.0  # the factor by which X may miss standard units at the automatic rate

PARAMETERS = """
    batch_size : int or "full", default=1
        Rows in a step. Their changes are averaged, where textbooks sum them.
    learning_rate_init : float or "auto", default="auto"
        The rate at the start. ``"auto"`` works out a stable one from the data, and
        trains in standard units if the data is far from them. A number gives the
        textbook's rule, on the data as it is.
    learning_rate : {"adaptive", "constant", "invscaling", "cosine"}, default="adaptive"
        The schedule. ``"adaptive"`` divides the rate by 5 where training would stop,
        five times at most. ``"invscaling"`` divides it by ``(rows seen + 1) **
        power_t`` after each epoch. ``"cosine"`` falls to 0 over ``max_iter`` epochs.
    power_t : float, default=0.25
        The exponent of ``"invscaling"``.
    momentum : float, default=0.0
        The share of the last change that is added to the next.
    weight_decay : float, default=0.0
        Each step multiplies the weights, not the biases, by 1 - rate * weight_decay.
    max_iter : int, default=1000
        The most epochs.
    tol : float or None, default=1e-5
        The least share of the loss that counts as a gain. None runs all epochs.
    n_iter_no_change : int, default=5
        Training stops after more than this many epochs without a gain.
    shuffle : bool, default=True
        Whether each epoch takes the rows in a new order.
    random_state : int, RandomState or None, default=None
        Fixes the result bit for bit on one instruction set.
    verbose : int, default=0
        Whether to show a progress bar."""

ATTRIBUTES = """
    learning_rate_init_ : float
        The rate at the start, in the units that it trained in.
    loss_curve_ : list of float
        Each epoch's mean of ½ Σ (t - o)².
    validation_scores_, validation_loss_curve_ : list of float or None
        The score and the loss on ``X_val`` after each epoch.
    best_validation_score_, best_iteration_ : number or None
        The highest of those scores, and the epoch, from 1, whose weights were kept.
    stop_reason_ : {"converged", "stalled", "early_stopping", "max_iter", "interrupted"}
        Why training ended.
    n_iter_ : int
        The epochs of the last call.
    n_features_in_ : int
        The number of features seen in ``fit``.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if X had them."""

CONSTRAINTS = {
    "batch_size": allow.integer(1) | allow.one_of("full"),
    "learning_rate_init": allow.POSITIVE | allow.one_of("auto"),
    "learning_rate": allow.one_of("adaptive", "constant", "invscaling", "cosine"),
    "power_t": allow.NOT_NEGATIVE,
    "momentum": allow.number(0, 1),
    "weight_decay": allow.NOT_NEGATIVE,
    "max_iter": allow.integer(1),
    "tol": allow.NONE | allow.NOT_NEGATIVE,
    "n_iter_no_change": allow.PATIENCE,
    "shuffle": allow.BOOLEAN,
    "random_state": allow.RANDOM_STATE,
    "verbose": allow.VERBOSE,
}


@documented(parameters=PARAMETERS, attributes=ATTRIBUTES)
class DeltaRuleClassifier(LinearClassifier):
    """Linear units trained towards +1 and -1 by the delta rule.

    It approaches the least-squares solution whether or not the classes are separable.
    That need not be the one with the fewest mistakes.

    Parameters
    ----------
    %(parameters)s

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels.
    coef_ : ndarray of shape (1, n_features) or (n_classes, n_features)
        The weights, in float32 unless the data is too far from 0 for that.
    intercept_ : ndarray of shape (1,) or (n_classes,)
        The biases.
    %(attributes)s
    """

    _constraints: ClassVar = CONSTRAINTS

    learning_rate_init_ = Reported(lambda model: model.training.rate)

    def __init__(
        self,
        *,
        batch_size: int | str = 1,
        learning_rate_init: float | str = "auto",
        learning_rate: str = "adaptive",
        power_t: float = 0.25,
        momentum: float = 0.0,
        weight_decay: float = 0.0,
        max_iter: int = 1000,
        tol: float | None = 1e-5,
        n_iter_no_change: float = 5,
        shuffle: bool = True,
        random_state: RandomStateLike = None,
        verbose: int = 0,
    ) -> None:
        self.batch_size = batch_size
        self.learning_rate_init = learning_rate_init
        self.learning_rate = learning_rate
        self.power_t = power_t
        self.momentum = momentum
        self.weight_decay = weight_decay
        self.max_iter = max_iter
        self.tol = tol
        self.n_iter_no_change = n_iter_no_change
        self.shuffle = shuffle
        self.random_state = random_state
        self.verbose = verbose

    def _tolerance(self) -> float | None:
        return TOLERANCE if self.learning_rate_init == "auto" else None

    def _settings(self, examples: Examples) -> NetworkSettings:
        readout = Readout("votes", examples.data.n_classes)
        return _delta_rule_settings(self, readout, examples.units)


@documented(parameters=PARAMETERS, attributes=ATTRIBUTES)
class DeltaRuleRegressor(NumberTargets, NetworkEstimator):
    """Linear regression by the delta rule: per row, in mini-batches or in one batch.

    It approaches the least-squares solution, slowly if the columns are strongly correlated.

    Parameters
    ----------
    %(parameters)s

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,) or (n_outputs, n_features)
        The weights, in float32 unless the data is too far from 0 for that.
    intercept_ : ndarray of shape (n_outputs,)
        The biases.
    %(attributes)s

    Examples
    --------
    >>> from fastcommittee import DeltaRuleRegressor
    >>> model = DeltaRuleRegressor(batch_size="full").fit([[-1], [0], [1]], [1, 3, 5])
    >>> model.coef_.round(3).tolist(), model.intercept_.round(3).tolist()
    ([2.0], [3.0])
    """

    _constraints: ClassVar = CONSTRAINTS

    coef_ = LINEAR_COEF
    intercept_ = LINEAR_INTERCEPT
    learning_rate_init_ = Reported(lambda model: model.training.rate)

    def __init__(
        self,
        *,
        batch_size: int | str = 1,
        learning_rate_init: float | str = "auto",
        learning_rate: str = "adaptive",
        power_t: float = 0.25,
        momentum: float = 0.0,
        weight_decay: float = 0.0,
        max_iter: int = 1000,
        tol: float | None = 1e-5,
        n_iter_no_change: float = 5,
        shuffle: bool = True,
        random_state: RandomStateLike = None,
        verbose: int = 0,
    ) -> None:
        self.batch_size = batch_size
        self.learning_rate_init = learning_rate_init
        self.learning_rate = learning_rate
        self.power_t = power_t
        self.momentum = momentum
        self.weight_decay = weight_decay
        self.max_iter = max_iter
        self.tol = tol
        self.n_iter_no_change = n_iter_no_change
        self.shuffle = shuffle
        self.random_state = random_state
        self.verbose = verbose

    @row_by_row(numbers)
    def predict(self, X: MatrixLike) -> np.ndarray:
        """Predict numbers.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows.

        Returns
        -------
        y : ndarray of shape (n_samples,) or (n_samples, n_outputs)
            The predictions.
        """
        rows = self._checked_rows(X)
        return self._as_output(self._numbers(self._model_.outputs(rows, "blas")), rows)

    def _examples(self, data: TrainingData) -> Examples:
        return number_examples(data)

    def _tolerance(self) -> float | None:
        return TOLERANCE if self.learning_rate_init == "auto" else None

    def _settings(self, examples: Examples) -> NetworkSettings:
        readout = Readout("numbers", examples.n_targets)
        return _delta_rule_settings(self, readout, examples.units)

    def _readout(self) -> Readout:
        return Readout("numbers", self._n_targets_)

    def _adopt_readout(self, readout: Readout, classes: np.ndarray | None) -> None:
        self._n_targets_ = readout.n_answers

    def _check_stored(self) -> None:
        super()._check_stored()
        expect(self._model_.is_linear, "it is not linear")
        expect(self._model_.n_units == self._n_targets_, "the outputs miss the targets")


DeltaRule: TypeAlias = DeltaRuleClassifier | DeltaRuleRegressor


def _delta_rule_settings(
    estimator: DeltaRule, readout: Readout, units: StandardUnits | None
) -> NetworkSettings:
    """Translate the parameters of w += rate (t - o) x, with o = w · x."""
    is_full_batch = estimator.batch_size == "full"
    batch_size = FULL_BATCH if is_full_batch else int(estimator.batch_size)
    rate: float | StableRate
    if isinstance(estimator.learning_rate_init, str):
        # Over calls of partial_fit the rate only falls, to suit all rows so far.
        ceiling = getattr(estimator, "learning_rate_init_", math.inf)
        if units is not None and units.is_new:
            ceiling = math.inf
        rate = StableRate(
            batch_size, estimator.momentum, estimator.weight_decay, ceiling
        )
    else:
        rate = estimator.learning_rate_init
    optimiser = Optimiser(
        rate,
        batch_size=batch_size,
        shuffle=estimator.shuffle,
        momentum=estimator.momentum,
        weight_decay=estimator.weight_decay,
        schedule=estimator.learning_rate,
        power_t=estimator.power_t,
        period=estimator.max_iter,
    )
    # Small steps at a rate that never falls end near least squares, but not at it.
    settles = is_full_batch or estimator.learning_rate == "adaptive"
    stopping = Stopping(
        estimator.max_iter,
        patience=math.inf if estimator.tol is None else estimator.n_iter_no_change,
        tol=estimator.tol or 0,
        is_relative=True,
        expects_least_squares=settles and not estimator.weight_decay,
    )
    return NetworkSettings(
        Architecture((readout.n_units,)), readout, optimiser, stopping
    )
