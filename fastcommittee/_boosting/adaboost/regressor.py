"""AdaBoost for numbers: Drucker's R2."""

from collections.abc import Iterator
from typing import ClassVar

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.tree import DecisionTreeRegressor

from ..._base.answers import numbers, row_by_row
from ..._base.checks import constraints as allow
from ..._base.checks.validation import row_blocks
from ..._base.data.training_data import sliceable
from ..._base.estimator import documented
from ..._base.types import RandomStateLike, TableLike
from ..._tables.targets import ParsedTargets
from .base import ATTRIBUTES, PARAMETERS, BaseAdaBoost
from .rules import LOSSES, NumberRules, weighted_median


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
        estimator: BaseEstimator | None = None,
        *,
        n_estimators: int = 50,
        learning_rate: float = 1.0,
        loss: str = "linear",
        random_state: RandomStateLike = None,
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

    def _default_member(self) -> BaseEstimator:
        return DecisionTreeRegressor(max_depth=3)

    def _code_targets(self, y: np.ndarray, name: str) -> np.ndarray:
        if name == "y_val" and len(y) < 2:
            raise ValueError(f"{name} needs two rows or more to have an R².")
        return super()._code_targets(y, name)

    def _rules(self) -> NumberRules:
        return NumberRules(float(self.learning_rate), None, self.loss)

    @row_by_row(numbers)
    def predict(self, X: TableLike) -> np.ndarray:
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
        ensemble, rows = self._ensemble_and_rows(X)
        rows, medians = sliceable(rows), np.empty(rows.shape[0])
        # Past 256 members the blocks stop shrinking, or the calls would be too many.
        for block in row_blocks(len(medians), min(len(ensemble), 256)):
            answers = np.hstack(list(ensemble.ballots(rows[block], None, self.n_jobs)))
            medians[block] = weighted_median(answers, self.estimator_weights_)
        return self._as_output(medians, rows)

    def staged_predict(self, X: TableLike) -> Iterator[np.ndarray]:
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
        votes, rows = self._votes(X)
        for medians in self._rules().stages(votes):
            yield self._as_output(medians, rows)
