"""Gradient boosting for classes."""

from collections.abc import Iterator
from dataclasses import replace
from typing import ClassVar

import numpy as np

from ..._base.answers import by_class, class_scores, labels, row_by_row
from ..._base.checks import constraints as allow
from ..._base.data.training_data import TrainingData
from ..._base.estimator import documented
from ..._base.losses import LogLoss
from ..._base.stored import expect
from ..._base.targets import ClassTargets, class_weights, loss_weights
from ..._base.types import (
    ClassWeight,
    ColumnChoice,
    MonotonicConstraints,
    RandomStateLike,
    TableLike,
)
from .base import BoostedTrees
from .booster import by_blocks
from .docs import ATTRIBUTES, PARAMETERS

MAX_CLASSES = 1000


@documented(parameters=PARAMETERS, attributes=ATTRIBUTES)
class BoostedTreesClassifier(ClassTargets, BoostedTrees):
    """Gradient-boosted trees for classes.

    X may have missing values, categories, dates and text. With more than two classes a
    round still adds one tree, whose leaves hold a score for each class.

    Parameters
    ----------
    loss : {"log_loss"}, default="log_loss"
    class_weight : dict, "balanced" or None, default=None
        Multiplies the weights of each class's rows, the validation rows included.
    %(parameters)s

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    %(attributes)s

    Examples
    --------
    >>> from fastcommittee import BoostedTreesClassifier
    >>> X = [[1.0, "red"], [None, "red"], [3.0, "blue"], [4.0, "blue"]] * 10
    >>> model = BoostedTreesClassifier(random_state=0).fit(X, [0, 0, 1, 1] * 10)
    >>> model.predict([[3.5, "blue"]])
    array([1])
    """

    _constraints: ClassVar = {
        "loss": allow.one_of("log_loss"),
        "class_weight": allow.CLASS_WEIGHT,
    }

    def __init__(
        self,
        loss: str = "log_loss",
        *,
        class_weight: ClassWeight = None,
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
        self.class_weight = class_weight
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

    @property
    def _n_outputs(self) -> int:
        return 1 if len(self.classes_) == 2 else len(self.classes_)

    def _loss_parameter(self) -> float:
        return float(len(self.classes_))

    def _check_targets(self, data: TrainingData) -> None:
        if (n_classes := len(self.classes_)) == 1:
            raise ValueError(
                "Boosting needs two classes or more, but y has only one class."
            )
        if n_classes > MAX_CLASSES:
            raise ValueError(
                f"y has {n_classes:,} classes, and the limit is {MAX_CLASSES:,}. If it "
                "holds measurements, use BoostedTreesRegressor."
            )

    def _weighted(self, data: TrainingData) -> TrainingData:
        by_class, given = class_weights(self.class_weight, data), data.validation
        if given is not None:
            given = replace(given, weights=loss_weights(given, by_class))
        return replace(data, weights=loss_weights(data, by_class), validation=given)

    @row_by_row(class_scores)
    def decision_function(self, X: TableLike) -> np.ndarray:
        """Return the raw scores, whose softmax gives the probabilities.

        Parameters
        ----------
        X : array-like, sparse matrix or data frame of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            For two classes, of shape (n_samples,): the log-odds of the second.
        """
        return _decisions(self._raw_scores(X))

    @row_by_row(by_class)
    def predict_proba(self, X: TableLike) -> np.ndarray:
        """Return the probability of each class, as n_samples x n_classes."""
        scores = self._raw_scores(X)
        return self._as_output(by_blocks(self._loss.predict, scores), X)

    @row_by_row(by_class)
    def predict_log_proba(self, X: TableLike) -> np.ndarray:
        """Return the log of `predict_proba`, finite even where that rounds to 0."""
        scores = self._raw_scores(X)
        return by_blocks(LogLoss(self._loss_parameter()).log_probabilities, scores)

    @row_by_row(labels)
    def predict(self, X: TableLike) -> np.ndarray:
        """Return the most probable class of each row."""
        return self._labels(self._raw_scores(X))

    def staged_decision_function(self, X: TableLike) -> Iterator[np.ndarray]:
        """Yield what `decision_function` would give after each round."""
        yield from map(_decisions, self._staged_scores(X))

    def staged_predict_proba(self, X: TableLike) -> Iterator[np.ndarray]:
        """Yield what `predict_proba` would give after each round."""
        for scores in self._staged_scores(X):
            yield self._as_output(by_blocks(self._loss.predict, scores), X)

    def staged_predict(self, X: TableLike) -> Iterator[np.ndarray]:
        """Yield what `predict` would give after each round."""
        yield from map(self._labels, self._staged_scores(X))

    def _labels(self, scores: np.ndarray) -> np.ndarray:
        places = scores[:, 0] > 0 if self._n_outputs == 1 else scores.argmax(axis=1)
        return self.classes_[places.astype(np.intp)]

    def _check_stored(self) -> None:
        super()._check_stored()
        parts = self._model_.parts
        is_own = len(parts) == 1 and parts[0].loss_parameter == len(self.classes_) > 1
        expect(is_own, "its trees are for other classes")


def _decisions(scores: np.ndarray) -> np.ndarray:
    return scores[:, 0] if scores.shape[1] == 1 else scores
