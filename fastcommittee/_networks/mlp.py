"""What the two multi-layer perceptrons share."""

import warnings
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.metrics import get_scorer

from .._base import constraints as allow
from .._base.estimator import fitting
from .._base.validation import Validation, as_output, given_validation
from .base import NetworkEstimator
from .data import TrainingData
from .settings import FULL_BATCH, Layers, Recipe, Start, Stopping, Trained, Wiring

LAYER_SIZE = allow.integer(1, 2**31 - 1)


def has_epochs(mlp: "BaseMLP") -> bool:
    """Tell ``available_if`` whether there can be a ``partial_fit``."""
    if mlp.solver == "lbfgs":
        raise AttributeError(
            "partial_fit needs the solver 'sgd' or 'adam', not 'lbfgs'."
        )
    return True


class BaseMLP(NetworkEstimator):
    """A multi-layer perceptron, less its constructor and the meaning of its outputs."""

    _constraints: ClassVar = {
        "hidden_layer_sizes": LAYER_SIZE | allow.sequence_of(LAYER_SIZE),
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
        "n_iter_no_change": allow.PATIENCE,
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

    def _output_layer(self) -> tuple[int, str, str]:
        """Return the number of outputs, their unit and their loss."""
        raise NotImplementedError

    def _stopping(self) -> Stopping:
        """Say what validation stopping watches by default."""
        raise NotImplementedError

    @fitting
    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: Any = None,
        groups: Any = None,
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
        validation = given_validation(X_val, y_val, sample_weight_val)
        warm = self.warm_start and self.__sklearn_is_fitted__()
        if warm and self.early_stopping == "cv":
            raise ValueError(
                "early_stopping='cv' trains afresh, so it cannot go on from a warm_start."
            )
        return self._fit(X, y, sample_weight, validation, groups, warm=warm)

    def activations(self, X: Any) -> list[np.ndarray]:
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
        sizes = [len(biases) for biases in getattr(self, "intercepts_", ())]
        units, X = self._outputs(X, n_units=sum(sizes))
        return np.split(as_output(units, X), np.cumsum(sizes[:-1], dtype=int), axis=1)

    def _can_stop(self) -> bool:
        return self.solver != "lbfgs"

    def _prepare(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        validation: Validation | None = None,
        groups: Any = None,
        *,
        is_first: bool = True,
    ) -> TrainingData:
        data = super()._prepare(
            X, y, sample_weight, validation, groups, is_first=is_first
        )
        if self.early_stopping != "cv":
            return data
        if validation is not None:
            raise ValueError(
                "Stop either on X_val or with early_stopping='cv', not both."
            )
        return replace(data, splits=given_splits(self.cv, data))

    def _recipe(self, data: TrainingData) -> Recipe:
        hidden = np.atleast_1d(self.hidden_layer_sizes).astype(int).tolist()
        n_outputs, output, loss = self._output_layer()
        wiring = Wiring(
            (*hidden, n_outputs),
            self.activation,
            output,
            loss,
            bool(self.skip_connections),
        )
        recipe = Recipe(
            wiring,
            self._rule(wiring, data),
            self.learning_rate_init,
            self.max_iter,
            Start(self.init_range, self.zero_first_layer),
        )
        if self.solver != "lbfgs":
            return replace(recipe, stopping=self._chosen_stopping())
        if self.dropout or self.weight_decay or self.early_stopping == "cv":
            raise ValueError(
                "dropout, weight_decay and early_stopping='cv' need the solver 'sgd' or "
                "'adam', not 'lbfgs'."
            )
        options = {"maxiter": self.max_iter, "maxfun": self.max_fun, "gtol": self.tol}
        return replace(recipe, lbfgs=options)

    def _rule(self, wiring: Wiring, data: TrainingData) -> dict[str, Any]:
        is_sgd = self.solver == "sgd"
        batch_size = {"auto": 200, "full": FULL_BATCH}.get(
            self.batch_size, self.batch_size
        )
        # scikit-learn's Adam ignores its two schedules.
        has_schedule = is_sgd or self.learning_rate == "cosine"
        return {
            "batch_size": FULL_BATCH if self.solver == "lbfgs" else batch_size,
            "adam": not is_sgd,
            "momentum": self.momentum,
            "nesterov": self.nesterovs_momentum,
            "beta_1": self.beta_1,
            "beta_2": self.beta_2,
            "epsilon": self.epsilon,
            "alpha": self.alpha,
            "weight_decay": self.weight_decay,
            "dropout": self.dropout,
            "masks": _checked_masks(self.connection_masks, wiring, data),
            "shuffle": self.shuffle,
            "schedule": self.learning_rate if has_schedule else "constant",
            "power_t": self.power_t,
            "period": self.max_iter,
            "tol": self.tol,
            "patience": self.n_iter_no_change,
        }

    def _chosen_stopping(self) -> Stopping:
        stopping = replace(
            self._stopping(),
            method="cv"
            if self.early_stopping == "cv"
            else "split"
            if self.early_stopping
            else None,
            interval=self.validation_interval,
            fraction=self.validation_fraction,
            n_folds=int(self.cv) if isinstance(self.cv, int | np.integer) else 0,
        )
        if self.scoring is None:
            return stopping
        if self.scoring == "loss":
            return replace(stopping, watches="loss")
        get_scorer(self.scoring)  # an unknown name fails now, not after an epoch
        return replace(stopping, watches=self._score_layers)

    def _score_layers(
        self, layers: Layers, X: Any, y: np.ndarray, weights: np.ndarray | None
    ) -> float:
        """Apply the user's scorer to a model with these weights."""
        model = self._copy_for(layers)
        if hasattr(model, "feature_names_in_"):  # the scorer gets an array
            del model.feature_names_in_
        model._set_layers(layers)
        given = {} if weights is None else {"sample_weight": weights}
        return get_scorer(self.scoring)(model, X, y, **given)

    def _train(self, recipe: Recipe, data: TrainingData, resume: Any) -> None:
        if recipe.is_partial and self.early_stopping:
            raise ValueError(
                f"partial_fit does not support early_stopping={self.early_stopping!r}"
            )
        is_number = not isinstance(self.batch_size, str) and self.solver != "lbfgs"
        if is_number and self.batch_size > data.train.inputs.n_rows:
            warnings.warn(
                "batch_size is larger than the number of rows. It is going to be clipped.",
                stacklevel=5,
            )
        if resume is not None and self._wiring().sizes != recipe.wiring.sizes:
            raise ValueError(
                f"Cannot go on training layers of {self._wiring().sizes} units as layers "
                f"of {recipe.wiring.sizes}. Start afresh with warm_start=False."
            )
        super()._train(recipe, data, resume)

    def _layers(self) -> Layers:
        return self.coefs_, self.intercepts_

    def _wiring(self) -> Wiring:
        sizes, output = tuple(map(len, self.intercepts_)), self.out_activation_
        # Prediction needs no loss, only one that goes with these outputs.
        loss = {"softmax": "log_loss", "exp": "poisson"}.get(output, "squared_error")
        return Wiring(sizes, self.activation, output, loss, self.skip_connections)

    def _set_layers(self, layers: Layers) -> None:
        self.coefs_, self.intercepts_ = layers
        self.n_layers_ = len(self.coefs_) + 1
        self.out_activation_ = self._output_layer()[1]
        self.n_outputs_ = getattr(self, "_n_targets_", len(self.intercepts_[-1]))

    def _adopt(self, trained: Trained) -> None:
        self._set_layers(trained.layers)
        self.loss_ = trained.loss_curve[-1] if trained.loss_curve else np.nan
        if trained.checkpoint is None:
            self.t_ = getattr(self, "t_", 0)
            return
        self.t_ = trained.checkpoint.rows_seen
        is_watched = trained.history is not None
        self.best_loss_ = None if is_watched else trained.checkpoint.best_loss
        if trained.folds:
            self.cv_best_iterations_ = np.array([f.best_epoch for f in trained.folds])
            self.cv_scores_ = np.array([f.best_score for f in trained.folds])
            self.best_iteration_ = trained.n_epochs
        elif hasattr(self, "cv_scores_"):  # from before a warm start
            del self.cv_best_iterations_, self.cv_scores_


def given_splits(cv: Any, data: TrainingData) -> list[Any] | None:
    """Run the user's own splitter over all rows, once. A number of folds gives None."""
    if isinstance(cv, int | np.integer):
        return None
    X, y = data.train.inputs.matrix, data.train.y
    splits: Iterable[Any] = cv.split(X, y, data.groups) if hasattr(cv, "split") else cv
    rows = np.arange(len(y))
    try:
        return [(rows[train], rows[test]) for train, test in splits]
    except IndexError as error:
        raise ValueError(f"cv names a row that X does not have: {error}") from error


def _checked_masks(masks: Any, wiring: Wiring, data: TrainingData) -> Any:
    if masks is None:
        return None
    masks = [np.asarray(mask) for mask in masks]
    shapes = wiring.network(data.train.inputs.n_columns).shapes
    if [mask.shape for mask in masks] != shapes:
        raise ValueError(
            f"connection_masks must be shaped as coefs_, {shapes}, "
            f"got {[mask.shape for mask in masks]}."
        )
    if not all(np.isin(mask, (0, 1)).all() for mask in masks):
        raise ValueError("connection_masks may hold only 0 and 1.")
    return [mask.astype(np.float32) for mask in masks]
