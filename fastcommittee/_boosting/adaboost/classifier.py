"""AdaBoost for classes: M1, M2, SAMME and SAMME.R."""

import math
from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np
from scipy.special import log_softmax
from sklearn.metrics import accuracy_score
from sklearn.utils.validation import check_is_fitted

from ..._base.checks import constraints as allow
from ..._base.checks.validation import as_output
from ..._base.data.plan import Member
from ..._base.data.training_data import TrainingData
from ..._base.estimator import documented
from ..._base.members import Round, Trainer, Transform
from ..._base.targets import ClassTargets, check_classes
from ..._core import arrays
from ..._trees.stump.estimator import StumpClassifier
from .base import ATTRIBUTES, PARAMETERS, BaseAdaBoost, Votes, first_weights
from .distribution import Distribution, PairDistribution

LEAST_PROBABILITY = float(np.finfo(np.float64).eps)
PAIR_TABLES = 5  # of rows x classes, that a round of M2 holds at once

ROWS = """
    Parameters
    ----------
    X : {array-like, sparse matrix} of shape (n_samples, n_features)
        The rows."""


def _check_finite(probabilities: np.ndarray) -> None:
    if not np.isfinite(probabilities).all():
        raise ValueError(
            "A member gave probabilities that are not finite. algorithm='SAMME' does "
            "not need them."
        )


def clipped(probabilities: np.ndarray) -> np.ndarray:
    """Return M2's h, which rounding must not take out of [0, 1]."""
    _check_finite(probabilities)
    return np.clip(probabilities, 0, 1)


def centred_logs(probabilities: np.ndarray) -> np.ndarray:
    """Return SAMME.R's h / (K - 1), along the last axis."""
    _check_finite(probabilities)
    logs = np.log(np.maximum(probabilities, LEAST_PROBABILITY))
    return logs - logs.mean(axis=-1, keepdims=True)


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
        estimator: Any = None,
        *,
        n_estimators: int = 50,
        learning_rate: float = 1.0,
        random_state: Any = None,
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

    def _default_member(self) -> Any:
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

    @property
    def _weighs_pairs(self) -> bool:
        """Whether this is M2, and the rows have wrong labels for it to weight."""
        return self.algorithm == "M2" and self.n_classes_ > 1

    def _distribution(self, data: TrainingData) -> Distribution:
        if not self._weighs_pairs:
            return super()._distribution(data)
        check_classes(self.n_classes_, len(data), PAIR_TABLES)
        weights = first_weights(data)
        return PairDistribution(weights, self.max_weight, data.y, self.n_classes_)

    def _resamples(self, trainer: Trainer) -> bool:
        if self.sampling == "auto" and self._weighs_pairs and trainer.weighs_outputs:
            return True
        return super()._resamples(trainer)

    def _round(
        self, trainer: Trainer, member: Member, distribution: Any, resamples: bool
    ) -> Round:
        if self._weighs_pairs:
            return self._pair_round(trainer, member, distribution, resamples)
        return trainer.boost(member, distribution.shares, resamples, self._transform)

    def _pair_round(
        self, trainer: Trainer, member: Member, pairs: PairDistribution, resamples: bool
    ) -> Round:
        """Measure a member by the pseudo-loss, ½ (1 - h(x, true label) + h(x, y))."""
        # With two classes a row has one wrong label, whose weight is always 1.
        weighs_outputs = trainer.weighs_outputs and self.n_classes_ > 2
        output_weights = pairs.output_weights() if weighs_outputs else None
        fitted = trainer.fit_round(member, pairs.shares, resamples, output_weights)
        h = trainer.ballots(fitted, self._transform)
        losses = ((1 - h[pairs.true])[:, np.newaxis] + h) / 2
        return Round(fitted, pairs.mean(losses), losses)

    def _n_guesses(self) -> int:
        """Return K in SAMME's rules, which are M1's and M2's at K = 2."""
        return 2 if self.algorithm in ("M1", "M2") else max(self.n_classes_, 2)

    def _chance(self) -> float:
        return 1 - 1 / self._n_guesses()

    def _vote(self, error: float) -> float:
        if self._is_real_:
            return float(self.learning_rate)
        odds = (1 - error) / error * (self._n_guesses() - 1)
        return float(self.learning_rate) * math.log(odds)

    def _perfect_vote(self, distribution: Any, to_outweigh: float) -> float:
        # Under SAMME.R a member's probabilities say how sure it is.
        return super()._perfect_vote(distribution, 0 if self._is_real_ else to_outweigh)

    def _is_trivial(self) -> bool:
        return self.n_classes_ == 1

    def _without_members(self, last: Round) -> None:
        remedy = "Try a stronger member, such as a deeper tree or a larger network"
        if self.algorithm == "M1" and last.error < 1 - 1 / self.n_classes_ - 1e-9:
            problem = "errs on half of the weight or more, which M1 cannot boost"
            remedy += ", or algorithm='SAMME'"
        else:
            problem = "is no better than chance"
        raise ValueError(
            f"The first member, a {type(last.member).__name__}, {problem}: its error is "
            f"{last.error:.3g} and must be below {self._chance():.3g}. {remedy}."
        )

    def _sums(self, X: Any) -> np.ndarray:
        """Return the summed votes, whose softmax is the probabilities."""
        members, votes = self.estimators_, self.estimator_weights_
        if len(members) != len(votes):
            raise ValueError("estimators_ and estimator_weights_ differ in length.")
        return self._members(members).weighted_sum(X, votes, self._transform)

    def _staged_sums(self, X: Any, votes: Votes) -> Iterator[tuple[np.ndarray, float]]:
        """Yield the summed votes, and their total, as each member joins."""
        sums, total = np.zeros((X.shape[0], self.n_classes_)), 0.0
        for member, vote in votes:
            ballot = self._members([member]).ballot(0, X, self._transform)
            sums, total = sums + vote * ballot, total + vote
            yield sums, total

    def _stages(self, X: Any, votes: Votes) -> Iterator[np.ndarray]:
        return (sums.argmax(axis=1) for sums, _ in self._staged_sums(X, votes))

    def _stage_score(self, y: np.ndarray, predicted: np.ndarray, weights: Any) -> float:
        return float(accuracy_score(y, predicted, sample_weight=weights))

    def _decision(self, sums: np.ndarray, total: float) -> np.ndarray:
        """Scale the votes as scikit-learn does: by their total, to a row sum of 0."""
        k = self.n_classes_
        if k == 1:
            return np.zeros_like(sums)
        shares = sums / total
        scores = (k - 1) * shares if self._is_real_ else (k * shares - 1) / (k - 1)
        return scores[:, 1] - scores[:, 0] if k == 2 else scores

    @documented(rows=ROWS)
    def predict(self, X: Any) -> np.ndarray:
        """Predict labels.

        %(rows)s

        Returns
        -------
        y : ndarray of shape (n_samples,)
            The class with the largest summed vote.
        """
        codes = self._sums(self._fitted_rows(X)).argmax(axis=1)
        return self.classes_[codes]

    @documented(rows=ROWS)
    def predict_proba(self, X: Any) -> np.ndarray:
        """Predict probabilities.

        %(rows)s

        Returns
        -------
        probabilities : ndarray of shape (n_samples, n_classes)
            The softmax of the summed votes, which are not divided by their total.
        """
        X = self._fitted_rows(X)
        return as_output(softmax(self._sums(X)), X)

    @documented(rows=ROWS)
    def predict_log_proba(self, X: Any) -> np.ndarray:
        """Predict the logarithms of `predict_proba`.

        %(rows)s

        Returns
        -------
        log_probabilities : ndarray of shape (n_samples, n_classes)
            They are finite even where a probability rounds to 0.
        """
        X = self._fitted_rows(X)
        sums = self._sums(X)
        probabilities = as_output(softmax(sums), X)
        logs = as_output(log_softmax(sums, axis=1), X)
        # Near 1, round as predict_proba does, so that the two agree in float32 too.
        return np.log(probabilities, out=logs, where=probabilities > 0.5)

    @documented(rows=ROWS)
    def decision_function(self, X: Any) -> np.ndarray:
        """Return the votes as a share of their total, centred on 0.

        %(rows)s

        Returns
        -------
        scores : ndarray of shape (n_samples,) or (n_samples, n_classes)
            With two classes, a positive score stands for ``classes_[1]``.
        """
        X = self._fitted_rows(X)
        total = self.estimator_weights_.cumsum()[-1]  # in the order of the stages
        return as_output(self._decision(self._sums(X), total), X)

    def margins(self, X: Any, y: Any) -> np.ndarray:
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
        X, own = self._fitted_rows(X), (np.arange(len(data)), data.y)
        sums, total = self._sums(X), self.estimator_weights_.cumsum()[-1]
        shares = softmax(sums) if self._is_real_ else sums / total
        true_shares = shares[own]
        shares[own] = 0
        return as_output(true_shares - shares.max(axis=1), X)

    @documented(rows=ROWS)
    def staged_predict(self, X: Any) -> Iterator[np.ndarray]:
        """Yield what `predict` would be after each round.

        %(rows)s

        Yields
        ------
        y : ndarray of shape (n_samples,)
            The labels.
        """
        for codes in self._stages(self._fitted_rows(X), self._votes()):
            yield self.classes_[codes]

    @documented(rows=ROWS)
    def staged_predict_proba(self, X: Any) -> Iterator[np.ndarray]:
        """Yield what `predict_proba` would be after each round.

        %(rows)s

        Yields
        ------
        probabilities : ndarray of shape (n_samples, n_classes)
            The probabilities.
        """
        X = self._fitted_rows(X)
        for sums, _ in self._staged_sums(X, self._votes()):
            yield as_output(softmax(sums), X)

    @documented(rows=ROWS)
    def staged_decision_function(self, X: Any) -> Iterator[np.ndarray]:
        """Yield what `decision_function` would be after each round.

        %(rows)s

        Yields
        ------
        scores : ndarray of shape (n_samples,) or (n_samples, n_classes)
            The scores.
        """
        X = self._fitted_rows(X)
        for sums, total in self._staged_sums(X, self._votes()):
            yield as_output(self._decision(sums, total), X)
