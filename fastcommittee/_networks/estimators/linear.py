"""What the two classifiers with one layer of weights share."""

from dataclasses import replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from ..._base.answers import class_scores, labels, row_by_row
from ..._base.checks.validation import as_output
from ..._base.data.training_data import TrainingData
from ..._base.estimator import fitting
from ..._base.stored import expect
from ..._base.targets import ClassTargets
from ..._base.types import MatrixLike
from ..architecture import Readout
from ..model import NetworkModel
from ..training.examples import Examples, class_examples
from .attributes import LINEAR_COEF, LINEAR_INTERCEPT
from .base import NetworkEstimator


class LinearClassifier(ClassTargets, NetworkEstimator):
    """Targets of +1 and -1: one unit for two classes, else one for each class."""

    coef_ = LINEAR_COEF
    intercept_ = LINEAR_INTERCEPT

    @fitting
    def partial_fit(
        self,
        X: MatrixLike,
        y: ArrayLike,
        classes: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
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

    @row_by_row(class_scores)
    def decision_function(self, X: MatrixLike) -> np.ndarray:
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
        rows = self._checked_rows(X)
        scores = self._model_.outputs(rows, "blas")
        return as_output(scores[:, 0] if scores.shape[1] == 1 else scores, rows)

    @row_by_row(labels)
    def predict(self, X: MatrixLike) -> np.ndarray:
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
        rows = self._checked_rows(X)
        network = self._network()
        return self.classes_[network.readout.codes(network.outputs(rows, "blas"))]

    def _examples(self, data: TrainingData) -> Examples:
        return class_examples(data, on=1.0, off=-1.0)

    def _readout(self) -> Readout:
        return Readout("votes", len(self.classes_))

    def _adopt_readout(self, readout: Readout, classes: np.ndarray | None) -> None:
        assert classes is not None
        self.classes_ = classes

    def _network(self) -> NetworkModel:
        if self._model_.readout.n_answers == len(self.classes_):
            return self._model_
        return replace(self._model_, readout=self._readout())  # it was set by hand

    def _check_stored(self) -> None:
        super()._check_stored()
        expect(self._model_.is_linear, "it is not linear")
