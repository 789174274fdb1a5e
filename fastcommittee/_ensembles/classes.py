"""How averaging and bagging combine classes."""

from collections.abc import Mapping
from typing import ClassVar

import numpy as np

from .._base.answers import by_class, labels, one_number, row_by_row
from .._base.checks.validation import as_output
from .._base.data.training_data import TrainingData
from .._base.targets import ClassTargets
from .._base.types import TableLike
from .disagreement import mutual_information
from .members import assembled
from .routing import member_method, routed
from .static import COMBINE, StaticCommittee


class StaticClassifier(ClassTargets, StaticCommittee):
    """A static committee of classifiers."""

    _constraints: ClassVar = {"combine": COMBINE}

    n_classes_: int

    def _learn_targets(self, y: np.ndarray) -> None:
        super()._learn_targets(y)
        self.n_classes_ = len(self.classes_)

    def _answer_score(self, answer: np.ndarray, data: TrainingData) -> float:
        return float(np.average(answer.argmax(axis=1) == data.y, weights=data.weights))

    def _shaped(self, answers: np.ndarray) -> np.ndarray:
        return answers

    def _shares(
        self, X: TableLike, method: str, params: Mapping[str, object]
    ) -> tuple[np.ndarray, object]:
        shares, rows = self._combined(X, method, params)
        if self.combine == "sum":
            shares = shares / shares.sum(axis=1, keepdims=True)
        return shares, rows

    @row_by_row(labels)
    def predict(self, X: TableLike, **params: object) -> np.ndarray:
        """Predict the class with the largest share in `predict_proba`.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows.
        **params : dict
            Metadata for the members, if scikit-learn's routing is on.

        Returns
        -------
        y : ndarray of shape (n_samples,)
            The labels. A tie goes to the first class.
        """
        shares, _ = self._shares(X, "predict", params)
        return self.classes_[shares.argmax(axis=1)]

    @row_by_row(by_class)
    def predict_proba(self, X: TableLike, **params: object) -> np.ndarray:
        """Predict each class's share, as ``combine`` says.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows.
        **params : dict
            Metadata for the members, if scikit-learn's routing is on.

        Returns
        -------
        probabilities : ndarray of shape (n_samples, n_classes)
            Each row sums to 1.
        """
        return as_output(*self._shares(X, "predict_proba", params))

    @row_by_row(by_class)
    def predict_log_proba(self, X: TableLike, **params: object) -> np.ndarray:
        """Predict the logarithms of `predict_proba`.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows.
        **params : dict
            Metadata for the members, if scikit-learn's routing is on.

        Returns
        -------
        log_probabilities : ndarray of shape (n_samples, n_classes)
            The log probability of each class.
        """
        method = "predict_log_proba"
        has_logs = self.combine == "mean" and member_method(self, method) == method
        if has_logs and assembled(self).ensemble.has_finer_logs:
            ensemble, rows = self._ensemble_and_rows(X)
            ensemble = ensemble.with_metadata(routed(self, method, params))
            return as_output(ensemble.log_mean(rows, self.n_jobs), rows)
        with np.errstate(divide="ignore"):
            return np.log(as_output(*self._shares(X, method, params)))

    @row_by_row(one_number)
    def disagreement(self, X: TableLike) -> np.ndarray:
        """Measure how much the members differ on each row.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows.

        Returns
        -------
        information : ndarray of shape (n_samples,)
            The mutual information of class and member, in nats: the entropy of the
            mean probabilities less the mean of the members' entropies.
        """
        answers, rows = self._each_answer(X)
        return as_output(mutual_information(answers), rows)
