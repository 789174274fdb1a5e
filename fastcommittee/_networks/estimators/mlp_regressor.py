"""The multi-layer perceptron for numbers."""

from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from ..._base.checks import constraints as allow
from ..._base.checks.validation import as_output
from ..._base.estimator import documented
from ..._base.losses import CENTRAL_LOSSES, REGRESSION_LOSSES, Loss
from ..._base.losses.base import DevianceLoss, ScoreUnits
from ..._base.stored import expect
from ..._core.networks.data import Targets
from ..training.examples import Examples
from ..training.settings import Optimiser, Settings
from . import mlp_docs
from .base import NumberOutputs
from .mlp import BaseMLP


@documented(parameters=mlp_docs.PARAMETERS, attributes=mlp_docs.ATTRIBUTES)
class MLPRegressor(NumberOutputs, BaseMLP):
    """A backpropagation network for numbers; a drop-in for scikit-learn's.

    Parameters
    ----------
    loss : str, default="squared_error"
        ``"absolute_error"`` and ``"huber"`` resist wild targets. ``"poisson"`` is for
        counts, ``"gamma"`` for positive amounts and ``"tweedie"`` for amounts that are
        often 0. ``"gaussian"`` learns a mean and a deviation for each target, so that
        `predict` can return a standard deviation.
    %(parameters)s
    power : float, default=1.5
        Of ``loss="tweedie"``, from 1 (Poisson) to 2 (Gamma).

    Attributes
    ----------
    %(attributes)s

    Examples
    --------
    >>> from fastcommittee import MLPRegressor
    >>> X, y = [[-1], [0], [1]], [1, 0, 1]
    >>> MLPRegressor(solver="lbfgs", random_state=0).fit(X, y).score(X, y) > 0.99
    True
    """

    _constraints: ClassVar = {
        "loss": allow.one_of(*CENTRAL_LOSSES, "gaussian"),
        "power": allow.number(1, 2, "[]"),
    }
    _default_monitor = "score"

    def __init__(
        self,
        loss: str = "squared_error",
        hidden_layer_sizes: Any = (100,),
        activation: str = "relu",
        *,
        solver: str = "adam",
        alpha: float = 0.0001,
        batch_size: int | str = "auto",
        learning_rate: str = "constant",
        learning_rate_init: float = 0.001,
        power_t: float = 0.5,
        max_iter: int = 200,
        shuffle: bool = True,
        random_state: Any = None,
        tol: float = 0.0001,
        verbose: int = False,
        warm_start: bool = False,
        momentum: float = 0.9,
        nesterovs_momentum: bool = True,
        early_stopping: bool | str = False,
        validation_fraction: float = 0.1,
        beta_1: float = 0.9,
        beta_2: float = 0.999,
        epsilon: float = 1e-8,
        n_iter_no_change: float | None = 10,
        max_fun: int = 15000,
        init_range: float | None = None,
        zero_first_layer: bool = False,
        weight_decay: float = 0.0,
        dropout: float = 0.0,
        skip_connections: bool = False,
        connection_masks: Any = None,
        cv: Any = 5,
        scoring: Any = None,
        validation_interval: int = 1,
        power: float = 1.5,
    ) -> None:
        self.loss = loss
        self.hidden_layer_sizes = hidden_layer_sizes
        self.activation = activation
        self.solver = solver
        self.alpha = alpha
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.learning_rate_init = learning_rate_init
        self.power_t = power_t
        self.max_iter = max_iter
        self.shuffle = shuffle
        self.random_state = random_state
        self.tol = tol
        self.verbose = verbose
        self.warm_start = warm_start
        self.momentum = momentum
        self.nesterovs_momentum = nesterovs_momentum
        self.early_stopping = early_stopping
        self.validation_fraction = validation_fraction
        self.beta_1 = beta_1
        self.beta_2 = beta_2
        self.epsilon = epsilon
        self.n_iter_no_change = n_iter_no_change
        self.max_fun = max_fun
        self.init_range = init_range
        self.zero_first_layer = zero_first_layer
        self.weight_decay = weight_decay
        self.dropout = dropout
        self.skip_connections = skip_connections
        self.connection_masks = connection_masks
        self.cv = cv
        self.scoring = scoring
        self.validation_interval = validation_interval
        self.power = power

    def predict(self, X: Any, return_std: bool = False) -> Any:
        """Predict numbers.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows.
        return_std : bool, default=False
            Whether to return the standard deviation too. Needs ``loss="gaussian"``.

        Returns
        -------
        y : ndarray of shape (n_samples,) or (n_samples, n_outputs)
            The predicted mean.
        std : ndarray of the same shape
            The standard deviation of the noise, if asked for.
        """
        outputs, X = self._outputs(X)
        mean = as_output(self._numbers(outputs), X)
        if not return_std:
            return mean
        if outputs.shape[1] == self.n_outputs_:
            raise ValueError(
                "return_std=True needs a model fitted with loss='gaussian'."
            )
        return mean, as_output(self._deviations(outputs), X)

    def _deviations(self, outputs: np.ndarray) -> np.ndarray:
        """Return the noise's deviations among a Gaussian network's outputs (... x units)."""
        spreads = self._numbers(outputs[..., self.n_outputs_ :])
        return np.exp(2 * np.arcsinh(spreads / 2))  # as the compiled loss reads them

    def _loss(self) -> Loss | None:
        """Return the definition of the loss, unless it is the Gaussian one."""
        make = REGRESSION_LOSSES.get(self.loss)
        return None if make is None else make(float(self.power))

    def _output_layer(self) -> tuple[int, str, str]:
        if (loss := self._loss()) is None:
            return 2 * self._n_targets_, "identity", "gaussian"
        output = "exp" if isinstance(loss, DevianceLoss) else "identity"
        return self._n_targets_, output, loss.kernel

    def _settings(self, examples: Examples) -> Settings:
        settings, loss = super()._settings(examples), self._loss()
        if loss is None:
            return settings
        parameters = [
            loss.adapted(y, examples.weights).kernel_parameter(ScoreUnits())
            for y in examples.targets.values.T
        ]
        return settings.with_loss_parameter(sum(parameters) / len(parameters))

    def _output_targets(self, y: np.ndarray, name: str) -> Targets:
        targets = super()._output_targets(y, name)
        if self.loss == "poisson" and targets.values.min() < 0:
            raise ValueError(
                f"loss='poisson' needs counts, but {name} has negative values."
            )
        if isinstance(loss := self._loss(), DevianceLoss):
            loss.check_targets(targets.values, name)
        return targets

    def _optimiser(self, masks: list[np.ndarray] | None) -> Optimiser:
        # scikit-learn reports the mean over the outputs, but descends their sum.
        is_mean = self.loss == "squared_error" and self.solver != "lbfgs"
        scale = 1 / self._n_targets_ if is_mean else 1
        return replace(super()._optimiser(masks), loss_scale=scale)

    def _n_outputs(self) -> int:
        return self._n_targets_

    def _check_stored(self) -> None:
        super()._check_stored()
        units_each = len(self.intercepts_[-1]) / self._n_targets_
        expect(units_each in (1, 2), "the outputs miss the targets")
