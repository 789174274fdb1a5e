"""The seam between committees and their members.

A family of members has a `Trainer`, which fits a plan on one `TrainingData`, and
`Members`, which gives the outputs of the fitted ones. What is written here works for any
estimator, so a family overrides only what it can do faster.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils.validation import has_fit_parameter

from .._core.mutation_guard import MutationGuard
from .._core.sampling import AliasTable
from .checks.validation import as_floats, check_features, check_table, row_blocks
from .data.plan import Member, Selection
from .data.training_data import TrainingData, take_rows
from .parallel.tasks import count_workers, map_on_threads
from .targets import one_hot
from .types import Rows

# Maps probabilities, along the last axis, to what they add to a boosted committee.
Transform = Callable[[np.ndarray], np.ndarray]
# Maps an unchecked array to the members' mean, or to None if it has to go the long way.
QuickMean = Callable[[np.ndarray], np.ndarray | None]


def take(X: Any, rows: Any, features: np.ndarray | None = None) -> Any:
    """Return some rows and columns of any table; None stands for all."""
    X = take_rows(X, rows)
    return X if features is None else X[:, features]


def draw_rows(shares: np.ndarray, seed: int) -> np.ndarray:
    """Draw as many rows as there are, with these chances."""
    return AliasTable(shares).draw(len(shares), seed)


def draw_counts(shares: np.ndarray, seed: int) -> np.ndarray:
    """Return how often `draw_rows` draws each row, as weights."""
    return np.bincount(draw_rows(shares, seed), minlength=len(shares)).astype(float)


def ballots_of(probabilities: np.ndarray, transform: Transform | None) -> np.ndarray:
    """Turn the probabilities in some leaves into votes, or transform them."""
    if transform is not None:
        return transform(probabilities)
    return one_hot(probabilities.argmax(axis=-1), probabilities.shape[-1])


class Members:
    """Fitted estimators, each with its own columns. Their outputs are float64.

    ``classes`` are the sorted labels as the members know them, or None for regression.
    A member's answer is rows x classes (its probabilities, or else its vote), or its
    predicted numbers.
    """

    # Whether predict_log_proba may be finer than the log of predict_proba.
    has_finer_logs: ClassVar[bool] = True
    has_quick_mean: ClassVar[bool] = False
    # Whether they read any table, and not only a matrix of numbers.
    takes_tables: ClassVar[bool] = False

    def __init__(
        self,
        estimators: Sequence[Any],
        classes: Any = None,
        features: Sequence[np.ndarray | None] | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.estimators, self.classes, self.n_jobs = estimators, classes, n_jobs
        self.features = features or [None] * len(estimators)

    def __len__(self) -> int:
        return len(self.estimators)

    @classmethod
    def can_serve(cls, estimators: Sequence[Any]) -> bool:
        """Tell whether these estimators, all of one class of the family, go together."""
        return True

    @staticmethod
    def check_training_rows(
        committee: Any, X: Any, *, reset: bool, as_given: bool = False
    ) -> Any:
        """Check the rows that a committee is fitted on, or stops on."""
        return check_table(committee, X, reset=reset, as_given=as_given)

    @staticmethod
    def check_rows(committee: Any, X: Any, as_given: bool = False) -> Any:
        """Check a committee's rows to predict, and return them as the members take them."""
        return check_table(committee, X, reset=False, as_given=as_given)

    @staticmethod
    def readable(X: Any) -> Any:
        """Return a checked table as the members take it, and so that rows slice well."""
        return X.tocsr() if sparse.issparse(X) else X

    def answer(self, index: int, X: Any, **params: Any) -> np.ndarray:
        """Ask one member."""
        if self.classes is None or not hasattr(self.estimators[index], "predict_proba"):
            return self._predict(index, X, **params)
        return self._predict_proba(index, X, **params)

    def raw_answer(self, index: int, X: Any, **params: Any) -> np.ndarray:
        """Return what ``combine="sum"`` adds: a network's output units as they are."""
        return self.answer(index, X, **params)

    def vote(self, index: int, X: Any) -> np.ndarray:
        """Return one member's predicted class as a one-hot matrix."""
        return self._predict(index, X)

    def ballot(self, index: int, X: Any, transform: Transform | None) -> np.ndarray:
        """Return what boosting weighs: a prediction, or transformed probabilities."""
        if transform is None:
            return self._predict(index, X)
        return transform(self._predict_proba(index, X))

    def log_answer(self, index: int, X: Any, **params: Any) -> np.ndarray:
        """Return one member's log probabilities."""
        with np.errstate(divide="ignore"):
            if not hasattr(self.estimators[index], "predict_log_proba"):
                return np.log(self.answer(index, X))
            logs = self._call(index, "predict_log_proba", X, params)
        return self._aligned(index, logs, -np.inf)

    def decision(self, index: int, X: Any, **params: Any) -> np.ndarray:
        """Return one member's ``decision_function``; classes it never saw score lowest."""
        n_known = len(getattr(self.estimators[index], "classes_", self.classes))
        if n_known == 1 < len(self.classes):
            scores = np.ones((X.shape[0], 1))
        else:
            scores = self._call(index, "decision_function", X, params)
        if n_known == len(self.classes):
            return np.asarray(scores, np.float64)
        if scores.ndim == 1:
            scores = np.column_stack([-scores, scores])
        lowest = scores.min(axis=1, keepdims=True, initial=0) - 1
        scores = self._aligned(index, scores, lowest)
        return scores[:, 1] if len(self.classes) == 2 else scores

    def contribution(self, combine: str) -> Callable[..., np.ndarray]:
        """Return the way of asking a member whose mean is the committee's answer."""
        ways: dict[str, Any] = {"sum": self.raw_answer, "vote": self.vote}
        return ways.get(combine, self.answer)

    def each(self, ask: Any, X: Any, **params: Any) -> Iterator[np.ndarray]:
        """Yield ``ask(index, X)`` for each member in order, a few at a time on threads."""
        n_threads = count_workers(self.n_jobs)
        size = 4 * n_threads if n_threads > 1 else 1
        for first in range(0, len(self), size):
            indices = range(len(self))[first : first + size]
            yield from map_on_threads(lambda i: ask(i, X, **params), indices, n_threads)

    def average(self, ask: Any, X: Any, **params: Any) -> np.ndarray:
        """Return the mean of ``ask`` over the members, summed in their order."""
        return np.asarray(sum(self.each(ask, X, **params))) / len(self)

    def mean(self, X: Any, combine: str = "mean", **params: Any) -> np.ndarray:
        """Return the mean of the members' contributions."""
        return self.average(self.contribution(combine), X, **params)

    def quick_mean(
        self, combine: str, n_columns: int, watch: MutationGuard
    ) -> QuickMean | None:
        """Prepare `mean` for a few rows, if that can be. It serves while ``watch`` holds."""
        return None

    def stack(self, X: Any) -> np.ndarray:
        """Return all the answers, members first."""
        return np.stack(list(self.each(self.answer, X)))

    def weighted_sum(
        self, X: Any, weights: np.ndarray, transform: Transform | None
    ) -> np.ndarray:
        """Add up the classifiers' weighted ballots."""
        X, sums = self.readable(X), np.zeros((X.shape[0], len(self.classes)))
        for rows in row_blocks(*sums.shape):
            ballots = self.each(self.ballot, X[rows], transform=transform)
            for weight, ballot in zip(weights, ballots, strict=True):
                sums[rows] += weight * ballot
        return sums

    def _call(self, index: int, method: str, X: Any, params: dict[str, Any]) -> Any:
        X = take(X, None, self.features[index])
        return getattr(self.estimators[index], method)(X, **params)

    def _predict(self, index: int, X: Any, **params: Any) -> np.ndarray:
        predicted = self._call(index, "predict", X, params)
        if self.classes is None:
            return np.asarray(predicted, np.float64)
        labels, n_classes = np.ravel(predicted), len(self.classes)
        codes = np.minimum(np.searchsorted(self.classes, labels), n_classes - 1)
        if (unknown := self.classes[codes] != labels).any():
            raise ValueError(
                f"A member predicted {labels[unknown][0]!r}, which is none of the "
                f"classes {self.classes}."
            )
        return one_hot(codes, n_classes)

    def _predict_proba(self, index: int, X: Any, **params: Any) -> np.ndarray:
        return self._aligned(index, self._call(index, "predict_proba", X, params), 0.0)

    def _aligned(self, index: int, values: np.ndarray, missing: Any) -> np.ndarray:
        """Give rows x a member's own classes a column for each of the committee's."""
        known = getattr(self.estimators[index], "classes_", self.classes)
        if values.shape[1] == len(self.classes) == len(known):
            return np.asarray(values, np.float64)
        aligned = np.empty((len(values), len(self.classes)))
        aligned[:] = missing
        aligned[:, np.searchsorted(self.classes, known)] = values[:, : len(known)]
        return aligned


class NumericMembers(Members):
    """Members that read a finite float matrix, which is checked once for them all."""

    has_finer_logs = False
    readable = staticmethod(as_floats)

    @staticmethod
    def check_rows(committee: Any, X: Any, as_given: bool = False) -> Any:
        """Check a committee's rows to predict, and return them as a float matrix."""
        return check_features(committee, X)


class Round(NamedTuple):
    """A boosted member, its weighted error, and its loss on each row, or row and class."""

    member: Any
    error: float
    losses: np.ndarray


class Trainer(ABC):
    """An unfitted estimator and its data, prepared once for any number of members."""

    members: ClassVar[type[Members]] = Members
    # Whether another seed makes so different a member that boosting should try again.
    is_random: ClassVar[bool] = False
    fits_one_class: ClassVar[bool] = True
    # Whether a classifier has an output for each class, whose errors can be weighted.
    weighs_outputs: ClassVar[bool] = False

    def __init__(self, estimator: Any, data: TrainingData, n_jobs: int | None) -> None:
        self.estimator, self.n_jobs = estimator, n_jobs
        self.data = data if self.can_stop(estimator) else replace(data, validation=None)

    @classmethod
    def for_boosting(
        cls, estimator: Any, data: TrainingData, n_jobs: int | None
    ) -> Self:
        """Prepare for rounds, whose distributions take the place of the data's weights."""
        return cls(estimator, replace(data, weights=None, validation=None), n_jobs)

    @staticmethod
    def read_rows(estimator: BaseEstimator, data: TrainingData) -> Rows:
        """Read the training rows once, for members that will each get some of them."""
        return data.X

    @staticmethod
    def can_stop(estimator: Any) -> bool:
        """Tell whether the estimator makes use of validation rows."""
        takes_them = has_fit_parameter(estimator, "X_val")
        return takes_them and getattr(estimator, "_can_stop", True)

    @staticmethod
    def takes_weights(estimator: Any) -> bool:
        """Tell whether the estimator can train on weighted rows."""
        return True

    @abstractmethod
    def fit(self, plan: Sequence[Member], verbose: int = 0) -> list[Any]:
        """Return a fitted estimator for each entry of the plan."""

    def fit_weak(self, member: Member) -> Any:
        """Fit one member, which need not converge: it only has to beat chance."""
        return self.fit([member])[0]

    def select(self, shares: np.ndarray, seed: int, resamples: bool) -> Selection:
        """Hand a member a distribution over the rows, as weights or as a draw."""
        if resamples:
            return Selection(rows=draw_rows(shares, seed))
        # Weights that sum to 1 would multiply a member's penalty by the number of rows.
        return Selection(weights=shares * len(shares))

    def fit_round(
        self,
        member: Member,
        shares: np.ndarray,
        resamples: bool,
        output_weights: np.ndarray | None = None,
    ) -> Any:
        """Fit one member to a distribution over the rows."""
        selection = self.select(shares, member.seed, resamples)
        selection = replace(selection, output_weights=output_weights)
        return self.fit_weak(replace(member, rule=selection))

    def ballots(self, fitted: Any, transform: Transform | None) -> np.ndarray:
        """Return a fitted classifier's ballots on the training rows."""
        members = self.members([fitted], self.data.classes)
        return members.ballot(0, self.data.X, transform)

    def boost(
        self,
        member: Member,
        shares: np.ndarray,
        resamples: bool,
        transform: Transform | None,
    ) -> Round:
        """Fit a classifier to a distribution over the rows, and measure it on them."""
        fitted, y = self.fit_round(member, shares, resamples), self.data.y
        ballots = self.ballots(fitted, transform)
        own = ballots[np.arange(len(y)), y]
        error = shares[ballots.argmax(axis=1) != y].sum()
        return Round(fitted, error, 1 - own if transform is None else -own)
