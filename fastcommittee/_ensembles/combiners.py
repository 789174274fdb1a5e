"""How a static committee combines classes, and how it combines numbers."""

from functools import reduce
from typing import Any, ClassVar

import numpy as np
from sklearn.metrics import r2_score
from sklearn.utils import Tags, get_tags

from .._base.checks import constraints as allow
from .._base.checks.validation import as_output
from .._base.data.training_data import TrainingData
from .._base.targets import ClassTargets
from .._tables.targets import ParsedTargets
from .adapter import has_tags
from .disagreement import mutual_information, spread
from .static import StaticCommittee

COMBINE = allow.one_of("mean", "sum", "vote", "best")


class ClassCombiner(ClassTargets, StaticCommittee):
    """A static committee of classifiers."""

    _constraints: ClassVar = {"combine": COMBINE}

    n_classes_: int

    def _learn_targets(self, y: np.ndarray) -> None:
        super()._learn_targets(y)
        self.n_classes_ = len(self.classes_)

    def _answer_score(self, answer: np.ndarray, data: TrainingData) -> float:
        return float(np.average(answer.argmax(axis=1) == data.y, weights=data.weights))

    def _shares(
        self, X: Any, method: str, params: dict[str, Any]
    ) -> tuple[np.ndarray, Any]:
        if (mean := self._quick_mean(X, params)) is None:
            members, X = self._members_and_rows(X)
            params = self._routed(method, params)
            if self._combine == "best":
                return members.answer(self._best_index(), X, **params), X
            COMBINE.check(self._combine, "The 'combine' parameter")
            if self._combine == "vote":
                return members.mean(X, "vote"), X
            mean = members.mean(X, self._combine, **params)
        if self._combine == "sum":
            mean = mean / mean.sum(axis=1, keepdims=True)
        return mean, X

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
        members, checked = self._members_and_rows(X)
        has_logs = self._member_method("predict_log_proba") == "predict_log_proba"
        if not (has_logs and members.has_finer_logs and self._combine == "mean"):
            with np.errstate(divide="ignore"):
                return np.log(as_output(*self._shares(X, "predict_log_proba", params)))
        params = self._routed("predict_log_proba", params)
        logs = members.each(members.log_answer, checked, **params)
        return as_output(reduce(np.logaddexp, logs) - np.log(len(members)), checked)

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
        members, X = self._members_and_rows(X)
        return as_output(mutual_information(members.each(members.answer, X)), X)


class NumberCombiner(ParsedTargets, StaticCommittee):
    """A static committee of regressors."""

    def _answer_score(self, answer: np.ndarray, data: TrainingData) -> float:
        return float(r2_score(data.y, answer, sample_weight=data.weights))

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
        if (mean := self._quick_mean(X, params)) is not None:
            return self._as_output(mean, X)
        members, X = self._members_and_rows(X)
        params = self._routed("predict", params)
        if self._combine == "best":
            return self._as_output(members.answer(self._best_index(), X, **params), X)
        return self._as_output(members.mean(X, **params), X)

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
        members, X = self._members_and_rows(X)
        return self._as_output(spread(members.each(members.answer, X)), X)

    def __sklearn_tags__(self) -> Tags:
        tags, member = super().__sklearn_tags__(), self._member()
        is_multi_output = has_tags(member) and get_tags(member).target_tags.multi_output
        tags.target_tags.multi_output = is_multi_output
        return tags
