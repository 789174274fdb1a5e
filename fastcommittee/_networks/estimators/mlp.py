"""What the two multi-layer perceptrons share."""

import math
from abc import abstractmethod
from dataclasses import replace
from typing import Any, ClassVar, Literal, Self

import numpy as np
from sklearn.metrics import get_scorer

from ..._base.checks import constraints as allow
from ..._base.checks.validation import as_output
from ..._base.data.folds import given_folds, warn_of_parted_copies
from ..._base.data.training_data import TrainingData
from ..._base.estimator import fitting
from ..._base.stored import Sometimes, expect
from ..._base.warning import warn
from ..training.examples import Examples
from ..training.results import Resume, Trained
from ..training.settings import (
    FULL_BATCH,
    Architecture,
    Layers,
    Optimiser,
    Settings,
    Start,
    Stopping,
)
from .base import NetworkEstimator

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

    coefs_: list[np.ndarray]
    intercepts_: list[np.ndarray]
    n_layers_: int
    n_outputs_: int
    out_activation_: str
    loss_: float
    t_: int
    best_loss_: Sometimes[float | None]
    cv_best_iterations_: Sometimes[np.ndarray]
    cv_scores_: Sometimes[np.ndarray]

    _model_attributes = (
        "coefs_",
        "intercepts_",
        "activation",
        "out_activation_",
        "skip_connections",
        "n_features_in_",
    )
    _threshold: ClassVar[Any] = None
    _default_monitor: ClassVar[Literal["loss", "score"]]

    @abstractmethod
    def _output_layer(self) -> tuple[int, str, str]:
        """Return the number of outputs, their unit and their loss."""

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
        return self._fit(data, self._warm_resume() if is_warm else None)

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

    @property
    def _can_stop(self) -> bool:
        return self.solver != "lbfgs"

    def _examples(self, data: TrainingData) -> Examples:
        examples = super()._examples(data)
        if self.early_stopping != "cv":
            return examples
        if data.validation is not None:
            raise ValueError(
                "Stop either on X_val or with early_stopping='cv', not both."
            )
        if isinstance(self.cv, int | np.integer):
            return examples
        folds = given_folds(self.cv, examples.data.X, data.labels, data.groups)
        warn_of_parted_copies(examples.data, folds)
        return replace(examples, folds=folds)

    def _settings(self, examples: Examples) -> Settings:
        hidden = np.atleast_1d(self.hidden_layer_sizes).astype(int).tolist()
        n_outputs, output, loss = self._output_layer()
        sizes, skips = (*hidden, n_outputs), bool(self.skip_connections)
        architecture = Architecture(sizes, self.activation, output, loss, skips)
        masks = _checked_masks(self.connection_masks, architecture, examples)
        start = Start(self.init_range, self.zero_first_layer)
        return Settings(architecture, self._optimiser(masks), self._stopping(), start)

    def _optimiser(self, masks: list[np.ndarray] | None) -> Optimiser:
        sizes: dict[Any, Any] = {"auto": 200, "full": FULL_BATCH}
        batch_size = "full" if self.solver == "lbfgs" else self.batch_size
        # scikit-learn's Adam ignores its two schedules.
        has_schedule = self.solver == "sgd" or self.learning_rate == "cosine"
        return Optimiser(
            self.learning_rate_init,
            self.solver,
            batch_size=sizes.get(batch_size) or self.batch_size,
            shuffle=self.shuffle,
            momentum=self.momentum,
            nesterov=self.nesterovs_momentum,
            beta_1=self.beta_1,
            beta_2=self.beta_2,
            epsilon=self.epsilon,
            alpha=self.alpha,
            weight_decay=self.weight_decay,
            dropout=self.dropout,
            masks=masks,
            schedule=self.learning_rate if has_schedule else "constant",
            power_t=self.power_t,
            period=self.max_iter,
        )

    def _stopping(self) -> Stopping:
        patience = self.n_iter_no_change or math.inf
        stopping = Stopping(self.max_iter, self.max_fun, patience, self.tol)
        if self.solver == "lbfgs":
            if self.dropout or self.weight_decay or self.early_stopping == "cv":
                raise ValueError(
                    "dropout, weight_decay and early_stopping='cv' need the solver 'sgd' "
                    "or 'adam', not 'lbfgs'."
                )
            return stopping
        methods: dict[Any, Any] = {False: None, True: "split", "cv": "cv"}
        return replace(
            stopping,
            must_converge=self.n_iter_no_change is not None,
            method=methods[self.early_stopping],
            monitor=self._monitor(),
            threshold=self._threshold,
            interval=self.validation_interval,
            fraction=self.validation_fraction,
            n_folds=int(self.cv) if isinstance(self.cv, int | np.integer) else 0,
        )

    def _monitor(self) -> Any:
        if self.scoring is None or self.scoring == "loss":
            return self.scoring or self._default_monitor
        get_scorer(self.scoring)  # an unknown name fails now, not after an epoch
        return self._score_layers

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

    def _one_epoch(self, settings: Settings) -> Settings:
        if self.early_stopping:
            raise ValueError(
                f"partial_fit does not support early_stopping={self.early_stopping!r}"
            )
        return super()._one_epoch(settings)

    def _train(
        self,
        settings: Settings,
        examples: Examples,
        resume: Resume | None,
        is_partial: bool = False,
    ) -> None:
        is_number = not isinstance(self.batch_size, str) and self.solver != "lbfgs"
        if is_number and self.batch_size > examples.inputs.n_rows:
            warn(
                "batch_size is larger than the number of rows. It is going to be clipped.",
            )
        if (
            resume is not None
            and self._architecture().sizes != settings.architecture.sizes
        ):
            raise ValueError(
                f"Cannot go on training layers of {self._architecture().sizes} units as layers "
                f"of {settings.architecture.sizes}. Start afresh with warm_start=False."
            )
        super()._train(settings, examples, resume, is_partial)
        if self.verbose > 1 and not settings.is_lbfgs:
            self._print_losses()

    def _print_losses(self) -> None:
        """Print the training loss of each epoch of the last call."""
        first = len(self.loss_curve_) - self.n_iter_
        for epoch, loss in enumerate(self.loss_curve_[first:], first + 1):
            print(f"Iteration {epoch}: training loss {loss:.7g}")

    def _layers(self) -> Layers:
        return self.coefs_, self.intercepts_

    def _architecture(self) -> Architecture:
        sizes, output = tuple(map(len, self.intercepts_)), self.out_activation_
        # Prediction needs no loss, only one that goes with these outputs.
        loss = {"softmax": "log_loss", "exp": "poisson"}.get(output, "squared_error")
        return Architecture(sizes, self.activation, output, loss, self.skip_connections)

    def _set_layers(self, layers: Layers) -> None:
        self.coefs_, self.intercepts_ = layers
        self.n_layers_ = len(self.coefs_) + 1
        self.out_activation_ = self._output_layer()[1]
        self.n_outputs_ = self._n_outputs()

    def _n_outputs(self) -> int:
        return len(self.intercepts_[-1])

    def _check_stored(self) -> None:
        super()._check_stored()
        expect(self.n_outputs_ == self._n_outputs(), "n_outputs_ is wrong")

    def _adopt(self, trained: Trained) -> None:
        self._set_layers(trained.layers)
        self.loss_ = trained.loss_curve[-1] if trained.loss_curve else np.nan
        if trained.checkpoint is None:
            self.t_ = getattr(self, "t_", 0)
            return
        self.t_ = trained.checkpoint.rows_seen
        validates = trained.history is not None
        self.best_loss_ = None if validates else trained.checkpoint.best_loss
        if trained.folds:
            self.cv_best_iterations_ = np.array([f.best_epoch for f in trained.folds])
            self.cv_scores_ = np.array([f.best_score for f in trained.folds])
            self.best_iteration_ = trained.n_epochs
        elif hasattr(self, "cv_scores_"):  # from before a warm start
            del self.cv_best_iterations_, self.cv_scores_


def _checked_masks(masks: Any, architecture: Architecture, examples: Examples) -> Any:
    if masks is None:
        return None
    masks = [np.asarray(mask) for mask in masks]
    shapes = architecture.network(examples.inputs.n_columns).shapes
    if [mask.shape for mask in masks] != shapes:
        raise ValueError(
            f"connection_masks must be shaped as coefs_, {shapes}, "
            f"got {[mask.shape for mask in masks]}."
        )
    if not all(np.isin(mask, (0, 1)).all() for mask in masks):
        raise ValueError("connection_masks may hold only 0 and 1.")
    return [mask.astype(np.float32) for mask in masks]
