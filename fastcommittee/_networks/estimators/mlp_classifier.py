"""The multi-layer perceptron for classes."""

from collections.abc import Sequence
from typing import ClassVar, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import type_of_target

from ..._base.answers import by_class, labels, row_by_row
from ..._base.checks import constraints as allow
from ..._base.checks.validation import as_output
from ..._base.data.training_data import TrainingData
from ..._base.estimator import documented, fitting
from ..._base.stored import expect
from ..._base.targets import ClassTargets, check_labels
from ..._base.types import ClassWeight, CrossValidation, MatrixLike, RandomStateLike
from ..architecture import Readout
from ..training.examples import Examples, class_examples
from ..training.output_layers import OutputLayer, class_outputs
from . import mlp_docs
from .base import has_epochs
from .mlp import BaseMLP, LayerSizes, Scoring, with_own_folds

TEXTBOOK: dict[str, object] = {
    "activation": "logistic",
    "solver": "sgd",
    "loss": "squared_error",
    "batch_size": 1,
    "alpha": 0,
    "init_range": 0.05,
    "learning_rate_init": 0.3,
    "momentum": 0.3,
    "nesterovs_momentum": False,
    "max_iter": 100,
    "n_iter_no_change": None,  # any patience would run out on the flat start
}


@documented(parameters=mlp_docs.PARAMETERS, attributes=mlp_docs.ATTRIBUTES)
class MLPClassifier(ClassTargets, BaseMLP):
    """A backpropagation network for classes; a drop-in for scikit-learn's.

    Parameters
    ----------
    %(parameters)s
    loss : {"log_loss", "squared_error"}, default="log_loss"
        ``"squared_error"`` is the textbook network: a logistic output for each class.
    soft_targets : float, default=0.0
        0.1 gives targets of 0.9 and 0.1 in place of 1 and 0. Softmax outputs must sum
        to 1, so there the other classes share the 0.1.
    class_weight : dict, "balanced" or None, default=None
        Weights the training loss and the validation loss.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels.
    %(attributes)s

    Examples
    --------
    >>> from fastcommittee import MLPClassifier
    >>> X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    >>> MLPClassifier(solver="lbfgs", random_state=0).fit(X, y).predict(X).tolist()
    [0, 1, 1, 0]
    """

    _constraints: ClassVar = {
        "loss": allow.one_of("log_loss", "squared_error"),
        "soft_targets": allow.number(0, 0.5),
        "class_weight": allow.CLASS_WEIGHT,
    }

    _multilabel_: bool

    def __init__(
        self,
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
        loss: str = "log_loss",
        soft_targets: float = 0.0,
        class_weight: ClassWeight = None,
        init_range: float | None = None,
        zero_first_layer: bool = False,
        weight_decay: float = 0.0,
        dropout: float = 0.0,
        skip_connections: bool = False,
        connection_masks: Sequence[ArrayLike] | None = None,
        cv: CrossValidation = 5,
        scoring: Scoring = None,
        validation_interval: int = 1,
    ) -> None:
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
        self.loss = loss
        self.soft_targets = soft_targets
        self.class_weight = class_weight
        self.init_range = init_range
        self.zero_first_layer = zero_first_layer
        self.weight_decay = weight_decay
        self.dropout = dropout
        self.skip_connections = skip_connections
        self.connection_masks = connection_masks
        self.cv = cv
        self.scoring = scoring
        self.validation_interval = validation_interval

    @classmethod
    def textbook(
        cls, hidden_layer_sizes: LayerSizes = (3,), **overrides: object
    ) -> Self:
        """Make the network of the textbooks.

        It has logistic units, squared error and an update after each row, with rate 0.3
        and momentum 0.3. It starts uniform in ±0.05 and runs all of its 100 epochs.

        Parameters
        ----------
        hidden_layer_sizes : int or sequence of int, default=(3,)
            The number of units in each hidden layer.
        **overrides : dict
            Any other parameters of the class.

        Returns
        -------
        estimator : MLPClassifier
            An unfitted network.
        """
        return cls(hidden_layer_sizes).set_params(**TEXTBOOK | overrides)

    @available_if(has_epochs)
    @fitting
    def partial_fit(
        self,
        X: MatrixLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        classes: ArrayLike | None = None,
    ) -> Self:
        """Train for one more epoch, on these rows.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows.
        y : array-like of shape (n_samples,) or (n_samples, n_labels)
            Their labels.
        sample_weight : array-like of shape (n_samples,), default=None
            Their weights.
        classes : array-like of shape (n_classes,), default=None
            All the labels there will be. The first call needs them.

        Returns
        -------
        self : object
            The estimator.
        """
        if self.class_weight == "balanced":
            raise ValueError(
                "class_weight='balanced' needs all the rows at once. Give partial_fit a "
                "dict, for example from sklearn.utils.compute_class_weight."
            )
        self._declare_classes(y, classes)
        return self._partial_fit(X, y, sample_weight)

    def _no_labels(self) -> np.ndarray:
        return by_class(self).astype(int) if self._multilabel_ else labels(self)

    @row_by_row(_no_labels)
    def predict(self, X: MatrixLike) -> np.ndarray:
        """Predict labels.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows.

        Returns
        -------
        y : ndarray of shape (n_samples,) or (n_samples, n_labels)
            The likeliest class, or 0 and 1 for a multilabel model.
        """
        rows = self._checked_rows(X)
        network = self._network()
        outputs = network.outputs(rows, "blas")
        if self._multilabel_:
            return (outputs > 0.5).astype(int)
        return self.classes_[network.readout.codes(outputs)]

    @row_by_row(by_class)
    def predict_proba(self, X: MatrixLike) -> np.ndarray:
        """Predict probabilities.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows.

        Returns
        -------
        probabilities : ndarray of shape (n_samples, n_classes)
            The outputs, normalised to sum to 1 unless the model is multilabel.
        """
        rows = self._checked_rows(X)
        return as_output(self._network().predict(rows, "blas"), rows)

    def _learn_targets(self, y: np.ndarray) -> None:
        if hasattr(self, "classes_"):
            return
        self._multilabel_ = y.ndim == 2
        if not self._multilabel_:
            super()._learn_targets(y)
            return
        check_labels(y)
        if type_of_target(y) != "multilabel-indicator":
            raise ValueError(
                f"{type(self).__name__} needs one column of labels or a matrix of 0 and "
                f"1, but y is {type_of_target(y)} of shape {y.shape}."
            )
        self.classes_ = np.arange(y.shape[1])

    def _code_targets(self, y: np.ndarray, name: str) -> np.ndarray:
        if not self._multilabel_:
            return super()._code_targets(y, name)
        if y.shape[1:] != self.classes_.shape:
            raise ValueError(
                f"{name} has shape {y.shape}, but the model has {len(self.classes_)} "
                "columns of labels."
            )
        if not np.isin(y, (0, 1)).all():
            raise ValueError(f"A multilabel {name} may hold only 0 and 1.")
        if self.class_weight is not None:
            raise ValueError(
                "class_weight cannot weight a multilabel y; use sample_weight."
            )
        return y

    def _readout(self) -> Readout:
        return Readout("labels" if self._multilabel_ else "classes", len(self.classes_))

    def _adopt_readout(self, readout: Readout, classes: np.ndarray | None) -> None:
        assert classes is not None
        self.classes_ = classes
        self._multilabel_ = readout.kind == "labels"

    def _examples(self, data: TrainingData) -> Examples:
        last = class_outputs(data, self.loss)
        # Softmax outputs sum to 1, so there the other classes share the soft target.
        n_sharing = last.n_units - 1 if last.unit == "softmax" else 1
        on, off = 1 - self.soft_targets, self.soft_targets / n_sharing
        return with_own_folds(self, class_examples(data, on, off, self.class_weight))

    def _output_layer(self, examples: Examples) -> OutputLayer:
        return class_outputs(examples.data, self.loss)

    def _default_monitor(self, data: TrainingData) -> Literal["loss", "score"]:
        # With one class the loss falls for ever, though no prediction can improve.
        return "score" if data.n_classes == 1 else "loss"

    def _check_warm_start(self, data: TrainingData) -> None:
        if data.y.ndim == 1 and len(np.unique(data.y)) < len(self.classes_):
            raise ValueError(
                "warm_start can only be used where `y` has the same classes as in the "
                f"previous call to fit. Previously got {self.classes_}, `y` has "
                f"{np.unique(data.labels)}."
            )

    def _check_stored(self) -> None:
        super()._check_stored()
        if self._multilabel_:
            network = self._model_
            has_units = network.output == "logistic" and network.n_units > 1
            is_numbered = np.array_equal(self.classes_, np.arange(network.n_units))
            expect(has_units and is_numbered, "it is not multilabel")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags
