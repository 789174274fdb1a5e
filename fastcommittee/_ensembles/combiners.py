"""How a static committee combines classes, and how it combines numbers."""

from functools import reduce
from typing import Any, ClassVar

import numpy as np
from sklearn.base import (
    ClassifierMixin,
    RegressorMixin,
)
from sklearn.metrics import r2_score
from sklearn.utils import column_or_1d

from .._base import constraints as allow
from .._base.validation import (
    as_output,
    check_labels,
    check_numbers,
    encode_labels,
)
from .disagreement import mutual_information, spread
from .panel import NetworkPanel
from .static import StaticCommittee


class ClassCombiner(ClassifierMixin, StaticCommittee):
    """A static committee of classifiers."""

    _constraints: ClassVar = StaticCommittee._constraints | {
        "combine": allow.one_of("mean", "sum", "vote", "best"),
    }

    def _learn_targets(self, y: np.ndarray) -> np.ndarray:
        y = column_or_1d(y)
        check_labels(y)
        self.classes_ = np.unique(y)
        self.n_classes_ = len(self.classes_)
        return self._member_targets(y, "y")

    def _member_targets(self, y: np.ndarray, name: str) -> np.ndarray:
        labels = self._member_labels()
        assert labels is not None
        return labels[encode_labels(column_or_1d(y), self.classes_, name)]

    def _member_labels(self) -> np.ndarray | None:
        return self.classes_

    def _answer_score(self, answer: np.ndarray, y: np.ndarray, weights: Any) -> float:
        labels = self._member_labels()
        assert labels is not None
        return float(np.average(labels[answer.argmax(axis=1)] == y, weights=weights))

    def _shares(
        self, X: Any, method: str, params: dict[str, Any]
    ) -> tuple[np.ndarray, Any]:
        panel, X = self._convene(X)
        params = self._routed(method, params)
        if self._combine == "mean":
            return panel.mean(X, **params), X
        if self._combine == "sum":
            total = panel.mean(X, raw=True, **params)
            return total / total.sum(axis=1, keepdims=True), X
        if self._combine == "vote":
            return panel.average(panel.vote, X), X
        self._check_parameters()
        return panel.answer(self._best_index(), X, **params), X

    def predict(self, X: Any, **params: Any) -> np.ndarray:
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

    def predict_proba(self, X: Any, **params: Any) -> np.ndarray:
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

    def predict_log_proba(self, X: Any, **params: Any) -> np.ndarray:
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
        panel, checked = self._convene(X)
        has_logs = self._member_method("predict_log_proba") == "predict_log_proba"
        if isinstance(panel, NetworkPanel) or self._combine != "mean" or not has_logs:
            with np.errstate(divide="ignore"):
                return np.log(as_output(*self._shares(X, "predict_log_proba", params)))
        logs = panel.each(
            panel.log_answer, checked, **self._routed("predict_log_proba", params)
        )
        return as_output(
            reduce(np.logaddexp, logs) - np.log(len(panel.members)), checked
        )

    def disagreement(self, X: Any) -> np.ndarray:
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
        panel, X = self._convene(X)
        return as_output(mutual_information(panel.each(panel.answer, X)), X)


class NumberCombiner(RegressorMixin, StaticCommittee):
    """A static committee of regressors."""

    def _learn_targets(self, y: np.ndarray) -> np.ndarray:
        n_outputs = y.size // len(y)
        if getattr(self, "_n_targets_", n_outputs) != n_outputs:
            raise ValueError(
                f"warm_start needs y with {self._n_targets_} outputs, not {n_outputs}."
            )
        self._n_targets_: int = n_outputs
        return self._member_targets(y, "y")

    def _member_targets(self, y: np.ndarray, name: str) -> np.ndarray:
        return check_numbers(y)

    def _member_labels(self) -> None:
        return None

    def _answer_score(self, answer: np.ndarray, y: np.ndarray, weights: Any) -> float:
        return float(r2_score(y, answer, sample_weight=weights))

    def predict(self, X: Any, **params: Any) -> np.ndarray:
        """Predict the members' mean, or what the best of them does.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows.
        **params : dict
            Metadata for the members, if scikit-learn's routing is on.

        Returns
        -------
        y : ndarray of shape (n_samples,) or (n_samples, n_outputs)
            The predictions.
        """
        panel, X = self._convene(X)
        params = self._routed("predict", params)
        if params and isinstance(panel, NetworkPanel):
            raise ValueError(
                f"A committee of networks cannot combine {sorted(params)}; ask its members."
            )
        if self._combine == "best":
            return as_output(panel.answer(self._best_index(), X, **params), X)
        return as_output(panel.mean(X, **params), X)

    def disagreement(self, X: Any) -> np.ndarray:
        """Measure how much the members differ on each row.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows.

        Returns
        -------
        spread : ndarray of shape (n_samples,)
            The standard deviation of the members' predictions; with several outputs,
            the root of the mean of their variances.
        """
        panel, X = self._convene(X)
        return as_output(spread(panel.each(panel.answer, X)), X)
