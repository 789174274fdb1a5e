"""The multi-layer perceptron for numbers."""

from collections.abc import Sequence
from typing import ClassVar, Literal

import numpy as np
from numpy.typing import ArrayLike

from ..._base.answers import numbers, row_by_row
from ..._base.checks import constraints as allow
from ..._base.checks.validation import as_output
from ..._base.data.training_data import TrainingData
from ..._base.estimator import documented
from ..._base.losses import CENTRAL_LOSSES, REGRESSION_LOSSES, Loss
from ..._base.targets import NumberTargets
from ..._base.types import CrossValidation, MatrixLike, RandomStateLike
from ..architecture import Readout
from ..training.examples import Examples, number_examples
from ..training.output_layers import OutputLayer, gaussian_outputs, number_outputs
from . import mlp_docs
from .mlp import BaseMLP, LayerSizes, Scoring, with_own_folds


@documented(parameters=mlp_docs.PARAMETERS, attributes=mlp_docs.ATTRIBUTES)
class MLPRegressor(NumberTargets, BaseMLP):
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

    def __init__(
        self,
        loss: str = "squared_error",
        hidden_layer_sizes: LayerSizes = (100,),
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
        random_state: RandomStateLike = None,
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
        connection_masks: Sequence[ArrayLike] | None = None,
        cv: CrossValidation = 5,
        scoring: Scoring = None,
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

    @row_by_row(numbers)
    def predict(
        self, X: MatrixLike, return_std: bool = False
    ) -> np.ndarray | tuple[np.ndarray, np.ndarray]:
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
        rows = self._checked_rows(X)
        outputs = self._network().outputs(rows, "blas")
        mean = as_output(self._numbers(outputs), rows)
        if not return_std:
            return mean
        if outputs.shape[1] == self._n_targets_:
            raise ValueError(
                "return_std=True needs a model fitted with loss='gaussian'."
            )
        spreads = self._numbers(outputs[:, self._n_targets_ :])
        std = np.exp(2 * np.arcsinh(spreads / 2))  # as the compiled loss reads them
        return mean, as_output(std, rows)

    def _loss(self) -> Loss | None:
        """Return the loss, or None for the Gaussian one, which only networks have."""
        if self.loss == "gaussian":
            return None
        return REGRESSION_LOSSES[self.loss](float(self.power))

    def _readout(self) -> Readout:
        return Readout("numbers", self._n_targets_)

    def _adopt_readout(self, readout: Readout, classes: np.ndarray | None) -> None:
        self._n_targets_ = readout.n_answers

    def _examples(self, data: TrainingData) -> Examples:
        if (loss := self._loss()) is not None:
            data = loss.tamed(data)
        return with_own_folds(self, number_examples(data, loss))

    def _output_layer(self, examples: Examples) -> OutputLayer:
        if (loss := self._loss()) is None:
            return gaussian_outputs(examples)
        return number_outputs(examples, loss)

    def _default_monitor(self, data: TrainingData) -> Literal["loss", "score"]:
        loss = self._loss()  # one wild target would decide R²
        return "loss" if loss is not None and loss.is_robust else "score"
