"""What the learners with one layer of weights share."""

from typing import Any, Self

import numpy as np

from ..._base.checks.validation import as_output
from ..._base.estimator import fitting
from ..._base.targets import one_hot
from ..._core.networks.data import Targets
from ..training.results import Trained
from ..training.settings import Architecture, Layers
from .base import ClassOutputs, NetworkEstimator


class LinearEstimator(NetworkEstimator):
    """A network without hidden units, with scikit-learn's linear attributes."""

    coef_: np.ndarray
    intercept_: np.ndarray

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
    ) -> Self:
        """Train from weights of zero.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The training rows.
        y : array-like of shape (n_samples,), or (n_samples, n_outputs) for regression
            Their targets.
        sample_weight : array-like of shape (n_samples,), default=None
            A row of weight 0 is an absent row. With an update after each row the
            weights are the chances of being drawn in each epoch.
        X_val, y_val, sample_weight_val : array-like, default=None
            Rows on which to choose the best epoch's weights.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        self._forget()
        data = self._training_data(X, y, sample_weight, X_val, y_val, sample_weight_val)
        return self._fit(data)

    def _layers(self) -> Layers:
        return [np.atleast_2d(self.coef_).T], [np.atleast_1d(self.intercept_)]

    def _architecture(self) -> Architecture:
        return Architecture((np.size(self.intercept_),))

    def _adopt(self, trained: Trained) -> None:
        (coef,), (self.intercept_,) = trained.layers
        self.coef_ = coef.T


class LinearClassifier(ClassOutputs, LinearEstimator):
    """Targets of +1 and -1: one unit for two classes, else one for each class."""

    _threshold = 0.0

    @fitting
    def partial_fit(
        self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None
    ) -> Self:
        """Train for one more epoch, on these rows.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows.
        y : array-like of shape (n_samples,)
            Their labels.
        classes : array-like of shape (n_classes,), default=None
            All the labels there will be. The first call needs them.
        sample_weight : array-like of shape (n_samples,), default=None
            Their weights.

        Returns
        -------
        self : object
            The estimator.
        """
        self._declare_classes(y, classes)
        return self._partial_fit(X, y, sample_weight)

    def decision_function(self, X: Any) -> np.ndarray:
        """Return the units' outputs before the threshold.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows.

        Returns
        -------
        scores : ndarray of shape (n_samples,) or (n_samples, n_classes)
            With two classes, a positive score stands for ``classes_[1]``.
        """
        scores, X = self._outputs(X)
        return as_output(scores[:, 0] if scores.shape[1] == 1 else scores, X)

    def predict(self, X: Any) -> np.ndarray:
        """Predict labels.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows.

        Returns
        -------
        y : ndarray of shape (n_samples,)
            The class with the highest score.
        """
        codes = self._codes(self._outputs(X)[0])
        return self.classes_[codes]

    def _output_targets(self, y: np.ndarray, name: str) -> Targets:
        return Targets(y, None, 1.0, -1.0)

    def _answers(self, outputs: np.ndarray) -> np.ndarray:
        return one_hot(self._codes(outputs), len(self.classes_))
