"""The mixture of softmax experts."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.metaestimators import available_if

from .._base.answers import by_class, labels, row_by_row
from .._base.checks.validation import as_output
from .._base.estimator import documented, fitting
from .._base.targets import ClassTargets
from .._base.types import RandomStateLike, TableLike
from .base import BaseMixture
from .families import FAMILIES, ExpertFamily
from .parameters import ATTRIBUTES, PARAMETERS, ChosenColumns, LayerSizes, takes_batches


@documented(
    parameters=PARAMETERS % {"alpha": 0.1, "gate_alpha": 0.1},
    attributes=ATTRIBUTES,
)
class MixtureOfExpertsClassifier(ClassTargets, BaseMixture):
    """Softmax experts under a tree of gates: p(class | x) = Σ g_k(x) p_k(class | x).

    The inputs are standardised internally, and the results are in their own units.

    Parameters
    ----------
    %(parameters)s

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels.
    coef_ : ndarray of shape (n_leaves, n_classes, n_expert_features)
        Each linear expert's score of each class. An expert's scores sum to 0.
    shared_coef_ : ndarray of shape (n_classes, n_shared_features)
        Those that all the experts share.
    intercept_ : ndarray of shape (n_leaves, n_classes)
        Their intercepts.
    %(attributes)s

    Examples
    --------
    >>> import numpy as np
    >>> from fastcommittee import MixtureOfExpertsClassifier
    >>> X = np.random.default_rng(0).uniform(-1, 1, (400, 2))
    >>> y = X[:, 0] * X[:, 1] > 0
    >>> MixtureOfExpertsClassifier(2, random_state=0).fit(X, y).score(X, y) > 0.95
    True
    """

    def __init__(
        self,
        n_experts: LayerSizes | str = 4,
        *,
        expert_hidden_layer_sizes: LayerSizes = (),
        activation: str = "tanh",
        gate: str = "linear",
        gate_features: ChosenColumns = None,
        expert_features: ChosenColumns = None,
        solver: str = "auto",
        gating: str = "soft",
        alpha: float = 0.1,
        gate_alpha: float = 0.1,
        tol: float | str = "auto",
        n_init: int | str = "auto",
        max_iter: int = 1000,
        batch_size: int | str = "auto",
        learning_rate_init: float | str = "auto",
        n_jobs: int | None = None,
        random_state: RandomStateLike = None,
        verbose: int = 0,
        group_feature: str | int | None = None,
        shared_features: ChosenColumns = None,
        max_experts: int = 6,
        criterion: str = "bic",
        min_share: float = 0.0,
    ) -> None:
        self.n_experts = n_experts
        self.expert_hidden_layer_sizes = expert_hidden_layer_sizes
        self.activation = activation
        self.gate = gate
        self.gate_features = gate_features
        self.expert_features = expert_features
        self.solver = solver
        self.gating = gating
        self.alpha = alpha
        self.gate_alpha = gate_alpha
        self.tol = tol
        self.n_init = n_init
        self.max_iter = max_iter
        self.batch_size = batch_size
        self.learning_rate_init = learning_rate_init
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose
        self.group_feature = group_feature
        self.shared_features = shared_features
        self.max_experts = max_experts
        self.criterion = criterion
        self.min_share = min_share

    @available_if(takes_batches)
    @fitting
    def partial_fit(
        self,
        X: TableLike,
        y: ArrayLike,
        classes: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Train by gradient for one more epoch, on these rows.

        The first call fixes the scaling and makes the start, so give it a fair sample.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The rows.
        y : array-like of shape (n_samples,)
            Their labels.
        classes : array-like of shape (n_classes,), default=None
            All the labels that will ever come. The first call needs them.
        sample_weight : array-like of shape (n_samples,), default=None
            How many rows each row counts as.

        Returns
        -------
        self : object
            The estimator.
        """
        self._declare_classes(y, classes)
        return self._partial_fit(X, y, sample_weight)

    @row_by_row(labels)
    def predict(self, X: TableLike) -> np.ndarray:
        """Predict the most probable class.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The rows.

        Returns
        -------
        y : ndarray of shape (n_samples,)
            The labels.
        """
        codes = self.predict_proba(X).argmax(axis=1)
        return self.classes_[codes]

    @row_by_row(by_class)
    def predict_proba(self, X: TableLike) -> np.ndarray:
        """Return the experts' probabilities, averaged under the gates.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The rows.

        Returns
        -------
        probabilities : ndarray of shape (n_samples, n_classes)
            In the order of ``classes_``.
        """
        rows = self._features(X)
        return as_output(self._model_.predict(rows), rows)

    @row_by_row(by_class)
    def predict_log_proba(self, X: TableLike) -> np.ndarray:
        """Return the logs of `predict_proba`, which are finite even where it is 0.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The rows.

        Returns
        -------
        log_probabilities : ndarray of shape (n_samples, n_classes)
            In the order of ``classes_``.
        """
        rows = self._features(X)
        return as_output(self._model_.scores(rows), rows)

    @row_by_row(BaseMixture._no_answers, axis=1)
    def predict_members(self, X: TableLike) -> np.ndarray:
        """Return each expert's own probabilities.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The rows.

        Returns
        -------
        probabilities : ndarray of shape (n_leaves, n_samples, n_classes)
            An expert's are meaningful only where the gates give it weight.
        """
        rows = self._features(X)
        return as_output(self._model_.predict_experts(rows).swapaxes(0, 1), rows)

    def _family(self) -> ExpertFamily:
        return FAMILIES["softmax"]

    def _output_names(self) -> list[object]:
        return self.classes_.tolist()

    def _n_outputs(self) -> int:
        return len(self.classes_)
