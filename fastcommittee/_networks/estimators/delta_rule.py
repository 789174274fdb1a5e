"""The delta rule, also known as LMS, Adaline and Widrow-Hoff."""

import math
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from ..._base.checks import constraints as allow
from ..._base.checks.validation import as_output
from ..._base.data.training_data import TrainingData
from ..._base.estimator import documented
from ..._base.stored import expect
from ..._base.targets import one_hot
from ..._base.warning import warn
from ..outputs import network_outputs
from ..training.examples import Examples
from ..training.results import Resume, Trained
from ..training.settings import FULL_BATCH, Architecture, Optimiser, Settings, Stopping
from ..training.stable_rate import StableRate
from ..training.stall import is_short_of_least_squares
from .base import NumberOutputs
from .linear import LinearClassifier, LinearEstimator

PARAMETERS = """
    batch_size : int or "full", default=1
        Rows in a step. Their changes are averaged, where textbooks sum them.
    learning_rate_init : float or "auto", default="auto"
        The rate at the start. ``"auto"`` works out a stable one from the data.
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
        The rate at the start.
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


class BaseDeltaRule(LinearEstimator):
    """w += rate (t - o) x, with o = w · x."""

    _constraints: ClassVar = {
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

    learning_rate_init_: float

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
        random_state: Any = None,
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

    def _settings_for(self, n_outputs: int, threshold: float | None) -> Settings:
        batch_size = FULL_BATCH if self.batch_size == "full" else self.batch_size
        rate = self.learning_rate_init
        if rate == "auto":
            # Over calls of partial_fit the rate only falls, to suit all rows so far.
            ceiling = getattr(self, "learning_rate_init_", math.inf)
            rate = StableRate(batch_size, self.momentum, self.weight_decay, ceiling)
        optimiser = Optimiser(
            rate,
            batch_size=batch_size,
            shuffle=self.shuffle,
            momentum=self.momentum,
            weight_decay=self.weight_decay,
            schedule=self.learning_rate,
            power_t=self.power_t,
            period=self.max_iter,
        )
        stopping = Stopping(
            self.max_iter,
            patience=math.inf if self.tol is None else self.n_iter_no_change,
            tol=self.tol or 0,
            is_relative=True,
            threshold=threshold,
        )
        return Settings(Architecture((n_outputs,)), optimiser, stopping)

    def _one_epoch(self, settings: Settings) -> Settings:
        # The losses of different batches say nothing of a stall.
        return super()._one_epoch(settings.stopped_by(patience=math.inf))

    def _resume(self, at_full_rate: bool = True) -> Resume:
        return super()._resume(at_full_rate)  # however far `fit` lowered it

    def _fit(self, data: TrainingData, resume: Resume | None = None) -> Self:
        examples = self._examples(data)
        self._train(self._settings(examples), examples, resume)
        is_noisy = self.batch_size != "full" and self.learning_rate != "adaptive"
        if self.stop_reason_ != "converged" or self.weight_decay or is_noisy:
            return self
        X, targets = examples.inputs.matrix, examples.targets.values
        outputs = network_outputs(self._architecture(), [self._layers()], X)[0]
        if data.classes is not None:  # a single output stands for the second class
            signs = 2 * one_hot(targets, max(len(data.classes), 2)) - 1
            targets = signs[:, -outputs.shape[1] :]
        if is_short_of_least_squares(X, targets, outputs, examples.weights):
            self.stop_reason_ = "stalled"
            warn(
                "The delta rule stalled short of the least-squares solution, as it does on "
                "columns of different scales or far from 0. Standardise X.",
                ConvergenceWarning,
            )
        return self

    def _adopt(self, trained: Trained) -> None:
        super()._adopt(trained)
        self.learning_rate_init_ = trained.rate


@documented(parameters=PARAMETERS, attributes=ATTRIBUTES)
class DeltaRuleClassifier(LinearClassifier, BaseDeltaRule):
    """Linear units trained towards +1 and -1 by the delta rule.

    It approaches the least-squares solution whether or not the classes are separable.
    That need not be the one with the fewest mistakes. Standardise X first.

    Parameters
    ----------
    %(parameters)s

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels.
    coef_ : ndarray of shape (1, n_features) or (n_classes, n_features)
        The weights, in float32.
    intercept_ : ndarray of shape (1,) or (n_classes,)
        The biases.
    %(attributes)s
    """

    def _settings(self, examples: Examples) -> Settings:
        return self._settings_for(self._n_class_outputs(), self._threshold)


@documented(parameters=PARAMETERS, attributes=ATTRIBUTES)
class DeltaRuleRegressor(NumberOutputs, BaseDeltaRule):
    """Linear regression by the delta rule: per row, in mini-batches or in one batch.

    It approaches the least-squares solution, and quickly if X is standardised.

    Parameters
    ----------
    %(parameters)s

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,) or (n_outputs, n_features)
        The weights, in float32.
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

    def predict(self, X: Any) -> np.ndarray:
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
        outputs, X = self._outputs(X)
        return as_output(self._numbers(outputs), X)

    def _settings(self, examples: Examples) -> Settings:
        return self._settings_for(self._n_targets_, None)

    def _adopt(self, trained: Trained) -> None:
        super()._adopt(trained)
        if self._n_targets_ == 1:
            self.coef_ = self.coef_[0]

    def _check_stored(self) -> None:
        super()._check_stored()
        expect(self.intercept_.size == self._n_targets_, "the outputs miss the targets")
