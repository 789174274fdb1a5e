"""What the two multi-layer perceptrons share."""

import math
from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Literal, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from sklearn.metrics import get_scorer

from ..._base.checks import constraints as allow
from ..._base.checks.validation import as_output
from ..._base.data.folds import given_folds, warn_of_parted_copies
from ..._base.data.training_data import TrainingData
from ..._base.estimator import fitting
from ..._base.types import Matrix, MatrixLike
from ..._base.warning import warn
from ..architecture import Architecture
from ..model import NetworkModel
from ..record import TrainingRecord
from ..training.examples import Examples
from ..training.output_layers import OutputLayer
from ..training.settings import (
    FULL_BATCH,
    Monitor,
    NetworkSettings,
    Optimiser,
    Start,
    Stopping,
)
from .attributes import Reported, had_epochs, had_folds, model_field
from .base import NetworkEstimator, as_estimator

LayerSizes: TypeAlias = int | Sequence[int]
Scoring: TypeAlias = str | Callable[..., float] | None

AUTO_BATCH_SIZE = 200
LAYER_SIZE = allow.integer(1, 2**31 - 1)
SIZES = allow.sequence_of(LAYER_SIZE)
# A column of a data frame, such as a row of a search's results, is a sequence here too.
LAYER_SIZES = allow.Constraint(
    SIZES.description,
    lambda one: SIZES.holds(np.asarray(one) if hasattr(one, "__array__") else one),
)


class BaseMLP(NetworkEstimator):
    """A multi-layer perceptron, less its constructor and the meaning of its outputs."""

    _constraints: ClassVar = {
        "hidden_layer_sizes": LAYER_SIZE | LAYER_SIZES,
        "activation": allow.one_of("identity", "logistic", "tanh", "relu", "silu"),
        "solver": allow.one_of("lbfgs", "sgd", "adam"),
        "alpha": allow.NOT_NEGATIVE,
        "batch_size": allow.integer(1) | allow.one_of("auto", "full"),
        "learning_rate": allow.one_of("constant", "invscaling", "adaptive", "cosine"),
        "learning_rate_init": allow.POSITIVE,
        "power_t": allow.NOT_NEGATIVE,
        "max_iter": allow.integer(1),
        "shuffle": allow.BOOLEAN,
        "random_state": allow.RANDOM_STATE,
        "tol": allow.NOT_NEGATIVE,
        "verbose": allow.VERBOSE,
        "warm_start": allow.BOOLEAN,
        "momentum": allow.number(0, 1, "[]"),
        "nesterovs_momentum": allow.BOOLEAN,
        "early_stopping": allow.BOOLEAN | allow.one_of("cv"),
        "validation_fraction": allow.number(0, 1),
        "beta_1": allow.number(0, 1),
        "beta_2": allow.number(0, 1),
        "epsilon": allow.POSITIVE,
        "n_iter_no_change": allow.PATIENCE | allow.NONE,
        "max_fun": allow.integer(1),
        "init_range": allow.NONE | allow.number(0, 1e37),
        "zero_first_layer": allow.BOOLEAN,
        "weight_decay": allow.NOT_NEGATIVE,
        "dropout": allow.number(0, 1),
        "skip_connections": allow.BOOLEAN,
        "connection_masks": allow.NONE
        | allow.instance("a list of arrays", list, tuple),
        "cv": allow.CV,
        "scoring": allow.NONE | allow.instance("a name", str) | allow.CALLABLE,
        "validation_interval": allow.integer(1),
    }
    # Without this an outer cross-validation would keep its groups from the inner folds.
    __metadata_request__fit: ClassVar = {"groups": True}

    _is_drop_in = True
    _judges_partial_fits = True

    coefs_ = model_field("coefs", "coefs_", "Each layer's weights.")
    intercepts_ = model_field("intercepts", "intercepts_", "Each layer's biases.")
    out_activation_ = model_field("output", "out_activation_", "The output units.")
    n_layers_ = Reported(lambda model: len(model.coefs) + 1)
    n_outputs_ = Reported(lambda model: model.n_scores)
    loss_ = Reported(lambda model: model.training.loss)
    t_ = Reported(lambda model: model.training.rows_seen)
    best_loss_ = Reported(lambda model: model.training.best_loss, had_epochs)
    cv_best_iterations_ = Reported(lambda model: model.training.fold_epochs, had_folds)
    cv_scores_ = Reported(lambda model: model.training.fold_scores, had_folds)

    @abstractmethod
    def _output_layer(self, examples: Examples) -> OutputLayer:
        """Choose the output units and their loss."""

    @abstractmethod
    def _default_monitor(self, data: TrainingData) -> Literal["loss", "score"]:
        """Say what early stopping watches under ``scoring=None``."""

    def _check_warm_start(self, data: TrainingData) -> None:
        """Refuse data that ``fit`` cannot go on with."""

    @fitting
    def fit(
        self,
        X: MatrixLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        X_val: MatrixLike | None = None,
        y_val: ArrayLike | None = None,
        sample_weight_val: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Train the network.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The training rows.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
            Their targets.
        sample_weight : array-like of shape (n_samples,), default=None
            A row of weight 0 is an absent row. At ``batch_size=1`` the weights are the
            chances of being drawn in each epoch.
        X_val, y_val, sample_weight_val : array-like, default=None
            Rows to stop on. Giving them turns validation stopping on.
        groups : array-like of shape (n_samples,), default=None
            Rows of one group stay on one side of every internal split.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        is_warm = self.warm_start and self.__sklearn_is_fitted__()
        if is_warm and self.early_stopping == "cv":
            raise ValueError(
                "early_stopping='cv' trains afresh, so it cannot go on from a warm_start."
            )
        if not is_warm:
            self._forget()
        data = self._training_data(
            X, y, sample_weight, X_val, y_val, sample_weight_val, groups
        )
        if data.validation is not None and not self._can_stop:
            raise ValueError("solver='lbfgs' cannot stop early, so it takes no X_val.")
        earlier = None
        if is_warm:
            self._check_warm_start(data)
            earlier = self._model_.at_full_rate().without_stale_moments()
        examples = self._examples(data)
        self._set_model(self._train(examples, self._settings(examples), earlier))
        return self

    def activations(self, X: MatrixLike) -> list[np.ndarray]:
        """Return what every unit outputs.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows.

        Returns
        -------
        activations : list of ndarray of shape (n_samples, n_units)
            One array for each hidden layer, and last the raw output units.
        """
        rows = self._checked_rows(X)
        network = self._network()
        sizes = network.architecture.sizes
        units = as_output(network.outputs(rows, "blas", sum(sizes)), rows)
        return np.split(units, np.cumsum(sizes[:-1], dtype=int), axis=1)

    @property
    def _can_stop(self) -> bool:
        return self.solver != "lbfgs"

    def _settings(self, examples: Examples) -> NetworkSettings:
        last = self._output_layer(examples)
        architecture = last.above(
            np.atleast_1d(self.hidden_layer_sizes).astype(int).tolist(),
            self.activation,
            bool(self.skip_connections),
        )
        masks = _checked_masks(self.connection_masks, architecture, examples)
        return NetworkSettings(
            architecture,
            last.readout,
            _optimiser(self, masks, last.loss_scale),
            _stopping(self, examples.data),
            Start(self.init_range, self.zero_first_layer),
        )

    def _partial_fit(
        self, X: MatrixLike, y: ArrayLike, sample_weight: ArrayLike | None
    ) -> Self:
        if self.early_stopping:
            raise ValueError(
                f"partial_fit does not support early_stopping={self.early_stopping!r}"
            )
        return super()._partial_fit(X, y, sample_weight)

    def _train(
        self,
        examples: Examples,
        settings: NetworkSettings,
        earlier: NetworkModel | None = None,
        is_partial: bool = False,
    ) -> NetworkModel:
        is_number = not isinstance(self.batch_size, str) and not settings.is_lbfgs
        if is_number and settings.optimiser.batch_size > examples.inputs.n_rows:
            warn(
                "batch_size is larger than the number of rows. It is going to be clipped.",
            )
        sizes = settings.architecture.sizes
        if earlier is not None and earlier.architecture.sizes != sizes:
            raise ValueError(
                f"Cannot go on training layers of {earlier.architecture.sizes} units as "
                f"layers of {sizes}. Start afresh with warm_start=False."
            )
        network = super()._train(examples, settings, earlier, is_partial)
        if self.verbose > 1 and not settings.is_lbfgs:
            _print_losses(network.training)
        return network


def with_own_folds(mlp: BaseMLP, examples: Examples) -> Examples:
    """Add the folds of the user's splitter, if the network is to stop on them."""
    if mlp.early_stopping != "cv":
        return examples
    if examples.validation is not None:
        raise ValueError("Stop either on X_val or with early_stopping='cv', not both.")
    if isinstance(mlp.cv, int | np.integer):
        return examples
    data = examples.data
    folds = given_folds(mlp.cv, data.X, data.labels, data.groups)
    warn_of_parted_copies(data, folds)
    return replace(examples, folds=folds)


def _optimiser(
    mlp: BaseMLP, masks: list[np.ndarray] | None, loss_scale: float
) -> Optimiser:
    if mlp.solver == "lbfgs" or mlp.batch_size == "full":
        batch_size = FULL_BATCH
    elif mlp.batch_size == "auto":
        batch_size = AUTO_BATCH_SIZE
    else:
        batch_size = int(mlp.batch_size)
    # scikit-learn's Adam ignores its two schedules.
    has_schedule = mlp.solver == "sgd" or mlp.learning_rate == "cosine"
    return Optimiser(
        mlp.learning_rate_init,
        mlp.solver,
        batch_size=batch_size,
        shuffle=mlp.shuffle,
        momentum=mlp.momentum,
        nesterov=mlp.nesterovs_momentum,
        beta_1=mlp.beta_1,
        beta_2=mlp.beta_2,
        epsilon=mlp.epsilon,
        alpha=mlp.alpha,
        weight_decay=mlp.weight_decay,
        dropout=mlp.dropout,
        masks=masks,
        schedule=mlp.learning_rate if has_schedule else "constant",
        power_t=mlp.power_t,
        period=mlp.max_iter,
        loss_scale=1.0 if mlp.solver == "lbfgs" else loss_scale,
    )


def _stopping(mlp: BaseMLP, data: TrainingData) -> Stopping:
    patience = mlp.n_iter_no_change or math.inf
    stopping = Stopping(mlp.max_iter, mlp.max_fun, patience, mlp.tol)
    if mlp.solver == "lbfgs":
        if mlp.dropout or mlp.weight_decay or mlp.early_stopping == "cv":
            raise ValueError(
                "dropout, weight_decay and early_stopping='cv' need the solver 'sgd' "
                "or 'adam', not 'lbfgs'."
            )
        return stopping
    method: Literal["split", "cv"] | None = None
    if mlp.early_stopping:
        method = "cv" if mlp.early_stopping == "cv" else "split"
    return replace(
        stopping,
        must_converge=mlp.n_iter_no_change is not None,
        method=method,
        monitor=_monitor(mlp, data),
        interval=mlp.validation_interval,
        fraction=mlp.validation_fraction,
        n_folds=int(mlp.cv) if isinstance(mlp.cv, int | np.integer) else 0,
    )


def _monitor(mlp: BaseMLP, data: TrainingData) -> Monitor:
    if mlp.scoring is None:
        return mlp._default_monitor(data)
    if mlp.scoring == "loss":
        return "loss"
    # An unknown name fails now, and not after an epoch.
    return _UserScorer(get_scorer(mlp.scoring), mlp, data.classes)


@dataclass(frozen=True)
class _UserScorer:
    """One of scikit-learn's scorers, which needs each network as an estimator."""

    scorer: Callable[..., float]
    mlp: BaseMLP
    classes: np.ndarray | None

    def __call__(
        self,
        network: NetworkModel,
        X: Matrix,
        y: np.ndarray,
        weights: np.ndarray | None,
    ) -> float:
        fitted = as_estimator(network, self.mlp, self.classes, self.mlp.random_state)
        if hasattr(fitted, "feature_names_in_"):  # the scorer gets an array
            del fitted.feature_names_in_
        if weights is None:
            return self.scorer(fitted, X, y)
        return self.scorer(fitted, X, y, sample_weight=weights)


def _checked_masks(
    masks: Sequence[ArrayLike] | None, architecture: Architecture, examples: Examples
) -> list[np.ndarray] | None:
    if masks is None:
        return None
    arrays = [np.asarray(mask) for mask in masks]
    shapes = architecture.network(examples.inputs.n_columns).shapes
    if [mask.shape for mask in arrays] != shapes:
        raise ValueError(
            f"connection_masks must be shaped as coefs_, {shapes}, "
            f"got {[mask.shape for mask in arrays]}."
        )
    if not all(np.isin(mask, (0, 1)).all() for mask in arrays):
        raise ValueError("connection_masks may hold only 0 and 1.")
    return [mask.astype(np.float32) for mask in arrays]


def _print_losses(training: TrainingRecord) -> None:
    """Print the training loss of each epoch of the last call."""
    curve = training.loss_curve or []
    first = len(curve) - training.n_epochs
    for epoch, loss in enumerate(curve[first:], first + 1):
        print(f"Iteration {epoch}: training loss {loss:.7g}")
