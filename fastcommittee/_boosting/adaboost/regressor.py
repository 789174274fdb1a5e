"""AdaBoost for numbers: Drucker's R2."""

import math
from collections.abc import Iterator
from functools import partial
from typing import Any, ClassVar

import numpy as np
from sklearn.metrics import r2_score
from sklearn.tree import DecisionTreeRegressor

from ..._base.checks import constraints as allow
from ..._base.checks.validation import row_blocks
from ..._base.data.plan import Member
from ..._base.estimator import documented
from ..._base.members import Members, Round, Trainer
from ..._tables.targets import ParsedTargets
from .base import ATTRIBUTES, PARAMETERS, BaseAdaBoost, Votes

# Each takes the absolute errors as shares of the largest.
LOSSES: dict[str, Any] = {
    "linear": np.asarray,
    "square": np.square,
    "exponential": lambda errors: -np.expm1(-errors),
}


def weighted_median(answers: np.ndarray, votes: np.ndarray) -> np.ndarray:
    """Return each row's least answer with half of the votes at or below it."""
    order = np.argsort(answers, axis=1)
    below = np.cumsum(votes[order], axis=1)
    rows, middle = np.arange(len(answers)), (below >= below[:, -1:] / 2).argmax(axis=1)
    return answers[rows, order[rows, middle]]


@documented(parameters=PARAMETERS, attributes=ATTRIBUTES)
class AdaBoostRegressor(ParsedTargets, BaseAdaBoost):
    """AdaBoost.R2 with any regressor as its member; a drop-in for scikit-learn's.

    Parameters
    ----------
    estimator : estimator or None, default=None
        The member. None is scikit-learn's tree of depth 3.
    n_estimators : int, default=50
        The most members to keep.
    learning_rate : float, default=1.0
        Multiplies each vote, and the update of the weights with it.
    loss : {"linear", "square", "exponential"}, default="linear"
        How a row's error, as a share of the largest, becomes its loss. A member whose
        mean loss is 1/2 or more counts as no better than chance.
    %(parameters)s

    Attributes
    ----------
    %(attributes)s

    Examples
    --------
    >>> from fastcommittee import AdaBoostRegressor
    >>> X = [[i] for i in range(100)]
    >>> y = [i**2 for i in range(100)]
    >>> AdaBoostRegressor(random_state=0).fit(X, y).score(X, y) > 0.99
    True
    """

    _constraints: ClassVar = {"loss": allow.one_of(*LOSSES)}
    _is_multi_output = False

    def __init__(
        self,
        estimator: Any = None,
        *,
        n_estimators: int = 50,
        learning_rate: float = 1.0,
        loss: str = "linear",
        random_state: Any = None,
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
        self.loss = loss
        self.random_state = random_state
        self.sampling = sampling
        self.on_failure = on_failure
        self.max_weight = max_weight
        self.n_iter_no_change = n_iter_no_change
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _default_member(self) -> Any:
        return DecisionTreeRegressor(max_depth=3)

    def _code_targets(self, y: np.ndarray, name: str) -> np.ndarray:
        if name == "y_val" and len(y) < 2:
            raise ValueError(f"{name} needs two rows or more to have an R².")
        return super()._code_targets(y, name)

    def _round(
        self, trainer: Trainer, member: Member, distribution: Any, resamples: bool
    ) -> Round:
        shares, data = distribution.shares, trainer.data
        fitted = trainer.fit_round(member, shares, resamples)
        errors = np.abs(_prediction(self._members([fitted]), 0, data.X) - data.y)
        if not math.isfinite(largest := errors.max()):
            raise ValueError(f"The predictions of {member.name} are not all finite.")
        losses = LOSSES[self.loss](errors / (largest or 1))
        return Round(fitted, (shares * losses).sum(), losses)

    def _chance(self) -> float:
        return 0.5

    def _vote(self, error: float) -> float:
        return float(self.learning_rate) * (math.log1p(-error) - math.log(error))

    def _without_members(self, last: Round) -> None:
        """Keep the member: a good fit whose errors are all alike has a high loss too."""

    def _stages(self, X: Any, votes: Votes) -> Iterator[np.ndarray]:
        answers, so_far = [], []
        for member, vote in votes:
            answers.append(_prediction(self._members([member]), 0, X))
            so_far.append(vote)
            blocks = (
                np.column_stack([answer[rows] for answer in answers])
                for rows in row_blocks(X.shape[0], len(answers))
            )
            yield np.concatenate([weighted_median(b, np.array(so_far)) for b in blocks])

    def _stage_score(self, y: np.ndarray, predicted: np.ndarray, weights: Any) -> float:
        return float(r2_score(y, predicted, sample_weight=weights))

    def predict(self, X: Any) -> np.ndarray:
        """Predict numbers.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows.

        Returns
        -------
        y : ndarray of shape (n_samples,)
            The median of the members' predictions, weighted by their votes.
        """
        X = self._fitted_rows(X)
        members, medians = self._members(self.estimators_), np.empty(X.shape[0])
        readable, votes = members.readable(X), self.estimator_weights_
        # Past 256 members the blocks stop shrinking, or the calls would be too many.
        for rows in row_blocks(len(medians), min(len(members), 256)):
            answers = members.each(partial(_prediction, members), readable[rows])
            medians[rows] = weighted_median(np.column_stack(list(answers)), votes)
        return self._as_output(medians, X)

    def staged_predict(self, X: Any) -> Iterator[np.ndarray]:
        """Yield what `predict` would be after each round.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows.

        Yields
        ------
        y : ndarray of shape (n_samples,)
            The predictions.
        """
        X = self._fitted_rows(X)
        for medians in self._stages(X, self._votes()):
            yield self._as_output(medians, X)


def _prediction(members: Members, index: int, X: Any) -> np.ndarray:
    return members.ballot(index, X, None).reshape(X.shape[0])
