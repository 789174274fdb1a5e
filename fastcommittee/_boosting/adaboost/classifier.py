"""AdaBoost for classes: M1, M2, SAMME and SAMME.R."""

from collections.abc import Iterator
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import log_softmax
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from ..._base.answers import by_class, class_scores, labels, row_by_row
from ..._base.checks import constraints as allow
from ..._base.checks.validation import as_output
from ..._base.estimator import documented
from ..._base.models.ensemble import Transform
from ..._base.targets import ClassTargets
from ..._base.types import RandomStateLike, Rows, TableLike
from ..._core import arrays
from ..._trees.stump.estimator import StumpClassifier
from .base import ATTRIBUTES, PARAMETERS, BaseAdaBoost
from .rules import ClassRules, centred_logs, clipped, staged_sums

ROWS = """
    Parameters
    ----------
    X : {array-like, sparse matrix} of shape (n_samples, n_features)
        The rows."""


def softmax(sums: np.ndarray) -> np.ndarray:
    """Turn summed votes (rows x classes) into probabilities."""
    probabilities = np.empty(sums.shape)
    arrays.softmax(np.ascontiguousarray(sums), probabilities)
    return probabilities


@documented(parameters=PARAMETERS, attributes=ATTRIBUTES)
class AdaBoostClassifier(ClassTargets, BaseAdaBoost):
    """AdaBoost with any classifier as its member; a drop-in for scikit-learn's.

    Parameters
    ----------
    estimator : estimator or None, default=None
        The member. None is a `StumpClassifier`.
    n_estimators : int, default=50
        The most members to keep.
    learning_rate : float, default=1.0
        Multiplies each vote, and the update of the weights with it.
    algorithm : {"SAMME", "M1", "M2", "SAMME.R"}, default="SAMME"
        SAMME needs members that beat guessing among the classes, and M1 members that
        are right on more than half of the weight. SAMME.R adds up log probabilities.
        M2 adds up probabilities, and weights each wrong label of each row, so that a
        network learns to tell apart the classes that earlier members confused.
    %(parameters)s

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels of the rows that have weight.
    n_classes_ : int
        Their number.
    %(attributes)s

    Examples
    --------
    >>> from fastcommittee import AdaBoostClassifier
    >>> X, y = [[0], [1], [2], [3], [4]], [0, 0, 1, 1, 0]
    >>> AdaBoostClassifier(n_estimators=10).fit(X, y).predict(X).tolist()
    [0, 0, 1, 1, 0]
    """

    _constraints: ClassVar = {"algorithm": allow.one_of("SAMME", "M1", "M2", "SAMME.R")}

    n_classes_: int
    _is_real_: bool
    _adds_probabilities_: bool

    def __init__(
        self,
        estimator: BaseEstimator | None = None,
        *,
        n_estimators: int = 50,
        learning_rate: float = 1.0,
        random_state: RandomStateLike = None,
        algorithm: str = "SAMME",
        sampling: str = "auto",
        on_failure: str = "auto",
        max_weight: float | None = None,
        n_iter_no_change: float = 50,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.estimator = estimator
        self.n_estimators = n_estimators
        self.learning_rate = learning_rate
        self.random_state = random_state
        self.algorithm = algorithm
        self.sampling = sampling
        self.on_failure = on_failure
        self.max_weight = max_weight
        self.n_iter_no_change = n_iter_no_change
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _default_member(self) -> BaseEstimator:
        return StumpClassifier()

    def _learn_targets(self, y: np.ndarray) -> None:
        super()._learn_targets(y)
        self.n_classes_ = len(self.classes_)
        self._is_real_ = self.algorithm == "SAMME.R"
        has_probabilities = hasattr(self.estimator_, "predict_proba")
        self._adds_probabilities_ = self.algorithm == "M2" and has_probabilities
        if self._is_real_ and not has_probabilities:
            raise allow.ParameterError(
                "algorithm='SAMME.R' needs a member with predict_proba, which this "
                f"{type(self.estimator_).__name__} lacks. Use algorithm='SAMME'."
            )

    @property
    def _transform(self) -> Transform | None:
        """What a member's probabilities are worth, or None if it only votes."""
        if self._adds_probabilities_:
            return clipped
        return centred_logs if self._is_real_ else None

    def _rules(self) -> ClassRules:
        return ClassRules(
            float(self.learning_rate), self._transform, self.algorithm, self.n_classes_
        )

    def _sums(self, X: TableLike) -> tuple[np.ndarray, Rows]:
        """Return the summed votes, whose softmax is the probabilities, and the checked X."""
        ensemble, rows = self._ensemble_and_rows(X)
        votes = self.estimator_weights_
        return ensemble.weighted_sum(rows, votes, self._transform, self.n_jobs), rows

    def _decision(self, sums: np.ndarray, total: float) -> np.ndarray:
        """Scale the votes as scikit-learn does: by their total, to a row sum of 0."""
        k = self.n_classes_
        if k == 1:
            return np.zeros_like(sums)
        shares = sums / total
        scores = (k - 1) * shares if self._is_real_ else (k * shares - 1) / (k - 1)
        return scores[:, 1] - scores[:, 0] if k == 2 else scores

    @documented(rows=ROWS)
    @row_by_row(labels)
    def predict(self, X: TableLike) -> np.ndarray:
        """Predict labels.

        %(rows)s

        Returns
        -------
        y : ndarray of shape (n_samples,)
            The class with the largest summed vote.
        """
        sums, _ = self._sums(X)
        return self.classes_[sums.argmax(axis=1)]

    @documented(rows=ROWS)
    @row_by_row(by_class)
    def predict_proba(self, X: TableLike) -> np.ndarray:
        """Predict probabilities.

        %(rows)s

        Returns
        -------
        probabilities : ndarray of shape (n_samples, n_classes)
            The softmax of the summed votes, which are not divided by their total.
        """
        sums, rows = self._sums(X)
        return as_output(softmax(sums), rows)

    @documented(rows=ROWS)
    @row_by_row(by_class)
    def predict_log_proba(self, X: TableLike) -> np.ndarray:
        """Predict the logarithms of `predict_proba`.

        %(rows)s

        Returns
        -------
        log_probabilities : ndarray of shape (n_samples, n_classes)
            They are finite even where a probability rounds to 0.
        """
        sums, rows = self._sums(X)
        probabilities = as_output(softmax(sums), rows)
        logs = as_output(log_softmax(sums, axis=1), rows)
        # Near 1, round as predict_proba does, so that the two agree in float32 too.
        return np.log(probabilities, out=logs, where=probabilities > 0.5)

    @documented(rows=ROWS)
    @row_by_row(class_scores)
    def decision_function(self, X: TableLike) -> np.ndarray:
        """Return the votes as a share of their total, centred on 0.

        %(rows)s

        Returns
        -------
        scores : ndarray of shape (n_samples,) or (n_samples, n_classes)
            With two classes, a positive score stands for ``classes_[1]``.
        """
        sums, rows = self._sums(X)
        total = self.estimator_weights_.cumsum()[-1]  # in the order of the stages
        return as_output(self._decision(sums, total), rows)

    def margins(self, X: TableLike, y: ArrayLike) -> np.ndarray:
        """Return the true class's share of the vote minus the largest other share.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows.
        y : array-like of shape (n_samples,)
            Their labels.

        Returns
        -------
        margins : ndarray of shape (n_samples,)
            From -1 to 1, and positive where the committee is right. SAMME.R's shares
            are its probabilities.
        """
        check_is_fitted(self)
        data = self._test_data(X, y)
        sums, rows = self._sums(X)
        own = np.arange(len(data)), data.y
        total = self.estimator_weights_.cumsum()[-1]  # in the order of the stages
        shares = softmax(sums) if self._is_real_ else sums / total
        true_shares = shares[own]
        shares[own] = 0
        return as_output(true_shares - shares.max(axis=1), rows)

    @documented(rows=ROWS)
    def staged_predict(self, X: TableLike) -> Iterator[np.ndarray]:
        """Yield what `predict` would be after each round.

        %(rows)s

        Yields
        ------
        y : ndarray of shape (n_samples,)
            The labels.
        """
        votes, _ = self._votes(X)
        for codes in self._rules().stages(votes):
            yield self.classes_[codes]

    @documented(rows=ROWS)
    def staged_predict_proba(self, X: TableLike) -> Iterator[np.ndarray]:
        """Yield what `predict_proba` would be after each round.

        %(rows)s

        Yields
        ------
        probabilities : ndarray of shape (n_samples, n_classes)
            The probabilities.
        """
        votes, rows = self._votes(X)
        for sums, _ in staged_sums(votes):
            yield as_output(softmax(sums), rows)

    @documented(rows=ROWS)
    def staged_decision_function(self, X: TableLike) -> Iterator[np.ndarray]:
        """Yield what `decision_function` would be after each round.

        %(rows)s

        Yields
        ------
        scores : ndarray of shape (n_samples,) or (n_samples, n_classes)
            The scores.
        """
        votes, rows = self._votes(X)
        for sums, total in staged_sums(votes):
            yield as_output(self._decision(sums, total), rows)
