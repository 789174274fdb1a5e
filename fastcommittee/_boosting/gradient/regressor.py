"""Gradient boosting for numbers."""

from collections.abc import Iterator
from typing import ClassVar

import numpy as np
from sklearn.utils import Tags

from ..._base.answers import numbers, row_by_row
from ..._base.checks import constraints as allow
from ..._base.estimator import documented
from ..._base.losses import POSITIVE_LOSSES, REGRESSION_LOSSES
from ..._base.types import (
    ColumnChoice,
    MonotonicConstraints,
    RandomStateLike,
    TableLike,
)
from ..._tables.targets import ParsedTargets
from .base import BoostedTrees
from .docs import ATTRIBUTES, PARAMETERS


@documented(parameters=PARAMETERS, attributes=ATTRIBUTES)
class BoostedTreesRegressor(ParsedTargets, BoostedTrees):
    """Gradient-boosted trees for numbers.

    X may have missing values, categories, dates and text. Each of several targets gets
    trees of its own, on the same bins and rows, and stops by itself.

    Parameters
    ----------
    loss : str, default="squared_error"
        "squared_error" predicts the mean, "absolute_error" the median and "quantile" a
        quantile. "huber" is the squared error of small residuals and the absolute error
        of large ones. "poisson" (y >= 0), "gamma" (y > 0) and "tweedie" (y >= 0) predict
        a positive mean, by its log.
    quantile : float or None, default=None
        Between 0 and 1. ``loss="quantile"`` needs it.
    power : float, default=1.5
        Of ``loss="tweedie"``, from 1 (Poisson) to 2 (Gamma).
    %(parameters)s

    Attributes
    ----------
    %(attributes)s

    Examples
    --------
    >>> import numpy as np
    >>> from fastcommittee import BoostedTreesRegressor
    >>> X = np.arange(100.0)[:, None]
    >>> model = BoostedTreesRegressor(random_state=0).fit(X, np.where(X[:, 0] < 50, 1, 5))
    >>> model.predict([[10], [90]]).round(2)
    array([1., 5.])
    """

    _constraints: ClassVar = {
        "loss": allow.one_of(*REGRESSION_LOSSES),
        "quantile": allow.NONE | allow.SHARE,
        "power": allow.number(1, 2, "[]"),
    }

    def __init__(
        self,
        loss: str = "squared_error",
        *,
        quantile: float | None = None,
        power: float = 1.5,
        learning_rate: float = 0.08,
        max_iter: int = 1000,
        growth: str = "symmetric",
        max_depth: int = 6,
        min_samples_leaf: int = 1,
        l2_regularization: float = 1.0,
        subsample: float = 0.8,
        max_features: float = 0.5,
        max_bins: int = 255,
        categorical_features: ColumnChoice = "auto",
        monotonic_cst: MonotonicConstraints = None,
        early_stopping: bool | str = "auto",
        validation_fraction: float = 0.1,
        n_iter_no_change: int = 50,
        max_time: float | None = None,
        warm_start: bool = False,
        n_jobs: int | None = -1,
        random_state: RandomStateLike = None,
        verbose: int = 0,
        text_features: ColumnChoice = "auto",
    ) -> None:
        self.loss = loss
        self.quantile = quantile
        self.power = power
        self.learning_rate = learning_rate
        self.max_iter = max_iter
        self.growth = growth
        self.max_depth = max_depth
        self.min_samples_leaf = min_samples_leaf
        self.l2_regularization = l2_regularization
        self.subsample = subsample
        self.max_features = max_features
        self.max_bins = max_bins
        self.categorical_features = categorical_features
        self.monotonic_cst = monotonic_cst
        self.early_stopping = early_stopping
        self.validation_fraction = validation_fraction
        self.n_iter_no_change = n_iter_no_change
        self.max_time = max_time
        self.warm_start = warm_start
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose
        self.text_features = text_features

    def _loss_parameter(self) -> float:
        if self.loss != "quantile":
            return float(self.power)
        label = "With loss='quantile', the 'quantile' parameter"
        allow.SHARE.check(self.quantile, label)
        assert self.quantile is not None
        return float(self.quantile)

    @property
    def _n_outputs(self) -> int:
        return self._n_targets_

    def _predictions(self, scores: np.ndarray, X: TableLike) -> np.ndarray:
        return self._as_output(self._numbers(self._loss.inverse_link(scores)), X)

    @row_by_row(numbers)
    def predict(self, X: TableLike) -> np.ndarray:
        """Predict the statistic that the loss stands for.

        Parameters
        ----------
        X : array-like, sparse matrix or data frame of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_outputs)
        """
        return self._predictions(self._raw_scores(X), X)

    def staged_predict(self, X: TableLike) -> Iterator[np.ndarray]:
        """Yield what `predict` would give after each round."""
        for scores in self._staged_scores(X):
            yield self._predictions(scores, X)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = self.loss in POSITIVE_LOSSES
        return tags
