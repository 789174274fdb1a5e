"""AdaBoost for classes: M1, SAMME and SAMME.R."""

import math
from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np
from scipy import sparse
from scipy.special import log_softmax
from sklearn.base import ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils import check_consistent_length, column_or_1d

from .._base import constraints as allow
from .._base.estimator import documented
from .._base.parallel import count_workers
from .._base.validation import (
    as_output,
    check_labels,
    check_target,
    encode_labels,
    row_blocks,
)
from .._ensembles.panel import Panel, one_hot
from .._trees.stump import StumpClassifier, sum_stumps
from ..kernels import softmax
from .adaboost import ATTRIBUTES, PARAMETERS, BaseAdaBoost, Play, Round, Votes
from .rounds import Rounds, StumpRounds, is_own_stump

LEAST_PROBABILITY = float(np.finfo(np.float64).eps)

ROWS = """
    Parameters
    ----------
    X : {array-like, sparse matrix} of shape (n_samples, n_features)
        The rows."""


def centred_logs(probabilities: np.ndarray) -> np.ndarray:
    """Return SAMME.R's h / (K - 1), along the last axis."""
    logs = np.log(np.maximum(probabilities, LEAST_PROBABILITY))
    return logs - logs.mean(axis=-1, keepdims=True)


@documented(parameters=PARAMETERS, attributes=ATTRIBUTES)
class AdaBoostClassifier(ClassifierMixin, BaseAdaBoost):
    """AdaBoost with any classifier as its member; a drop-in for scikit-learn's.

    Parameters
    ----------
    estimator : estimator or None, default=None
        The member. None is a `StumpClassifier`.
    n_estimators : int, default=50
        The most members to keep.
    learning_rate : float, default=1.0
        Multiplies each vote, and the update of the weights with it.
    algorithm : {"SAMME", "M1", "SAMME.R"}, default="SAMME"
        SAMME needs members that beat guessing among the classes, and M1 members that
        are right on more than half of the weight. SAMME.R adds up log probabilities.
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

    _constraints: ClassVar = BaseAdaBoost._constraints | {
        "algorithm": allow.one_of("SAMME", "M1", "SAMME.R")
    }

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
        self._keep_parameters(locals())

    def _default_member(self) -> Any:
        return StumpClassifier()

    def _learn_targets(self, y: np.ndarray) -> np.ndarray:
        check_labels(y)
        self.classes_ = np.unique(y)
        self.n_classes_ = len(self.classes_)
        self._is_real_ = self.algorithm == "SAMME.R"
        if self._is_real_ and not hasattr(self.estimator_, "predict_proba"):
            raise allow.ParameterError(
                "algorithm='SAMME.R' needs a member with predict_proba, which this "
                f"{type(self.estimator_).__name__} lacks. Use algorithm='SAMME'."
            )
        return y

    def _check_targets(self, y: np.ndarray, name: str) -> np.ndarray:
        return encode_labels(y, self.classes_, name)

    def _prepare(self, X: Any, y: np.ndarray, weights: Any, resamples: bool) -> Play:
        if is_own_stump(self.estimator_):
            stumps = StumpRounds(self.estimator_, X, y, weights, resamples, self.n_jobs)
            return lambda shares, seed, _: self._play_stump(stumps, shares, seed)
        rounds, codes = Rounds(self.estimator_, X, y, resamples), self._codes(y)

        def play(shares: np.ndarray, seed: int, name: str) -> Round:
            member = rounds.fit(shares, seed, name)
            if not self._is_real_:
                wrong = self._codes(member.predict(X)) != codes
                return Round(member, shares[wrong].sum(), wrong.astype(np.float64))
            says = self._says(member, X)
            error = shares[says.argmax(axis=1) != codes].sum()
            return Round(member, error, -says[np.arange(len(codes)), codes])

        return play

    def _play_stump(self, stumps: StumpRounds, shares: np.ndarray, seed: int) -> Round:
        """Work on leaves x classes, since all the rows of such a cell fare alike."""
        stump, sides, tally = stumps.fit(shares, seed)
        leaves = stump.leaf_probabilities_
        wrong = 1 - one_hot(leaves.argmax(axis=1), self.n_classes_)
        losses = -centred_logs(leaves) if self._is_real_ else wrong
        error = float((tally * wrong).sum())
        return Round(stump, error, stumps.grower.labels.look_up(sides, losses))

    def _codes(self, labels: Any) -> np.ndarray:
        labels = np.ravel(labels)
        codes = np.minimum(np.searchsorted(self.classes_, labels), self.n_classes_ - 1)
        if (unknown := self.classes_[codes] != labels).any():
            raise ValueError(
                f"A member predicted {labels[unknown][0]!r}, which is none of the "
                f"classes {self.classes_}."
            )
        return codes

    def _n_guesses(self) -> int:
        """Return K in SAMME's rules, which are M1's at K = 2."""
        return 2 if self.algorithm == "M1" else max(self.n_classes_, 2)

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
        if last.error < 1 - 1 / self.n_classes_ - 1e-9:
            problem = "errs on half of the weight or more, which M1 cannot boost"
            remedy += ", or algorithm='SAMME'"
        else:
            problem = "is no better than chance"
        raise ValueError(
            f"The first member, a {type(last.member).__name__}, {problem}: its error is "
            f"{last.error:.3g} and must be below {self._chance():.3g}. {remedy}."
        )

    def _worth(self, probabilities: np.ndarray) -> np.ndarray:
        """Turn a member's probabilities into what each unit of its vote adds."""
        if self._is_real_:
            return centred_logs(probabilities)
        return one_hot(probabilities.argmax(axis=-1), probabilities.shape[-1])

    def _says(self, member: Any, X: Any) -> np.ndarray:
        """Return what each unit of a member's vote adds, as rows x classes."""
        if is_own_stump(member):
            return self._worth(member.leaf_probabilities_)[member._leaves(X)]
        if not self._is_real_:
            return one_hot(self._codes(member.predict(X)), self.n_classes_)
        probabilities = Panel([member], None, self.classes_, 1).answer(0, X)
        if not np.isfinite(probabilities).all():
            raise ValueError(
                f"A {type(member).__name__} gave probabilities that are not finite. "
                "algorithm='SAMME' does not need them."
            )
        return centred_logs(probabilities)

    def _sums(self, X: Any) -> np.ndarray:
        """Return the summed votes, whose softmax is the probabilities."""
        members, votes = self.estimators_, self.estimator_weights_
        if len(members) != len(votes):
            raise ValueError("estimators_ and estimator_weights_ differ in length.")
        if all(map(is_own_stump, members)):
            worth = self._worth(np.array([one.leaf_probabilities_ for one in members]))
            leaves = votes[:, np.newaxis, np.newaxis] * worth
            return sum_stumps(members, leaves, X, count_workers(self.n_jobs))
        panel = Panel(members, None, self.classes_, self.n_jobs)
        sums = np.zeros((X.shape[0], self.n_classes_))
        for rows in row_blocks(*sums.shape):
            for says in panel.each(
                lambda i, part: votes[i] * self._says(members[i], part), X[rows]
            ):
                sums[rows] += says
        return sums

    def _staged_sums(self, X: Any, votes: Votes) -> Iterator[tuple[np.ndarray, float]]:
        """Yield the summed votes, and their total, as each member joins."""
        if sparse.issparse(X) and is_own_stump(self.estimator_):
            X = X.tocsc()  # each stage reads one column
        sums, total = np.zeros((X.shape[0], self.n_classes_)), 0.0
        for member, vote in votes:
            sums, total = sums + vote * self._says(member, X), total + vote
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
        X, y = self._fitted_rows(X), column_or_1d(check_target(self, y))
        check_consistent_length(X, y)
        own = np.arange(len(y)), self._check_targets(y, "y")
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
