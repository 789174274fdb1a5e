"""How a committee gets its models: the policy of each family of members.

A `Trainer` fits a plan on one `TrainingData`, and returns plain models. It is all that
knows both a family's estimators and its models.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import ClassVar, NamedTuple, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import has_fit_parameter

from .._core.mutation_guard import MutationGuard
from .._core.sampling import AliasTable
from .checks.validation import check_table
from .data.plan import Member, Selection
from .data.training_data import TrainingData, sliceable
from .models.ensemble import Ensemble, Transform
from .models.model import Model
from .types import Rows, TableLike


def draw_rows(shares: np.ndarray, seed: int) -> np.ndarray:
    """Draw as many rows as there are, with these chances."""
    return AliasTable(shares).draw(len(shares), seed)


def draw_counts(shares: np.ndarray, seed: int) -> np.ndarray:
    """Return how often `draw_rows` draws each row, as weights."""
    return np.bincount(draw_rows(shares, seed), minlength=len(shares)).astype(float)


def gather(
    models: Sequence[Model],
    classes: np.ndarray | None,
    features: Sequence[np.ndarray | None] | None = None,
) -> Ensemble:
    """Return the ensemble of a committee's models, which are all of one class."""
    return replace(models[0].ensemble(models), classes=classes, features=features)


class Round(NamedTuple):
    """A boosted model, its weighted error, and its loss on each row, or row and class."""

    model: Model
    error: float
    losses: np.ndarray


class Trainer(ABC):
    """An unfitted estimator and its data, prepared once for any number of members."""

    model_class: ClassVar[type[Model]]
    # Whether its models read any table, and not only a matrix of numbers.
    takes_tables: ClassVar[bool] = False
    # Whether another seed makes so different a member that boosting should try again.
    is_random: ClassVar[bool] = False
    # Whether a classifier has an output for each class, whose errors can be weighted.
    weighs_outputs: ClassVar[bool] = False
    # Whether its models hold fitted estimators, so that a committee may as well keep those.
    fits_estimators: ClassVar[bool] = False

    def __init__(
        self, estimator: BaseEstimator, data: TrainingData, n_jobs: int | None
    ) -> None:
        self.estimator, self.n_jobs = estimator, n_jobs
        self.data = data if self.can_stop(estimator) else replace(data, validation=None)

    @classmethod
    def for_boosting(
        cls, estimator: BaseEstimator, data: TrainingData, n_jobs: int | None
    ) -> Self:
        """Prepare for rounds, whose distributions take the place of the data's weights."""
        return cls(estimator, replace(data, weights=None, validation=None), n_jobs)

    @staticmethod
    def check_training_rows(
        committee: BaseEstimator, X: TableLike, *, reset: bool, as_given: bool = False
    ) -> Rows:
        """Check the rows that a committee is fitted on, or stops on."""
        return check_table(committee, X, reset=reset, as_given=as_given)

    @staticmethod
    def check_rows(
        committee: BaseEstimator, X: TableLike, as_given: bool = False
    ) -> Rows:
        """Check a committee's rows to predict, and return them as the models take them."""
        return check_table(committee, X, reset=False, as_given=as_given)

    @staticmethod
    def readable(X: Rows) -> Rows:
        """Return checked training rows as the models take them, and so that they slice well."""
        return sliceable(X)

    @staticmethod
    def read_rows(estimator: BaseEstimator, data: TrainingData) -> Rows:
        """Read the training rows once, for members that will each get some of them."""
        return data.X

    @staticmethod
    def can_stop(estimator: BaseEstimator) -> bool:
        """Tell whether the estimator makes use of validation rows."""
        takes_them = has_fit_parameter(estimator, "X_val")
        return takes_them and getattr(estimator, "_can_stop", True)

    @staticmethod
    def takes_weights(estimator: BaseEstimator) -> bool:
        """Tell whether the estimator can train on weighted rows."""
        return True

    @staticmethod
    @abstractmethod
    def as_estimator(
        model: Model, estimator: BaseEstimator, classes: np.ndarray | None, seed: int
    ) -> BaseEstimator:
        """Wrap a model in a fitted estimator with the parameters of ``estimator``."""

    @staticmethod
    def models_of(
        estimators: Sequence[BaseEstimator],
        classes: np.ndarray | None,
        guard: MutationGuard,
    ) -> Sequence[Model] | None:
        """Unwrap estimators of one class, or return None if they cannot answer together.

        ``classes`` are those that the committee's members should know. The guard is shown
        whatever a user could replace, and so outdate the models.
        """
        for estimator in estimators:
            guard.add(estimator, ["_model_"])
        return [estimator._model_ for estimator in estimators]

    @abstractmethod
    def fit(self, plan: Sequence[Member], verbose: int = 0) -> Sequence[Model]:
        """Return a model for each entry of the plan."""

    def fit_weak(self, member: Member) -> Model:
        """Fit one member, which need not converge: it only has to beat chance."""
        return self.fit([member])[0]

    def fit_filtered(self, member: Member) -> Model:
        """Fit one member to rows that a filter has passed, which may be of one class."""
        return self.fit_weak(member)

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
    ) -> Model:
        """Fit one member to a distribution over the rows."""
        selection = self.select(shares, member.seed, resamples)
        selection = replace(selection, output_weights=output_weights)
        return self.fit_weak(replace(member, rule=selection))

    def ballot(self, model: Model, X: Rows, transform: Transform | None) -> np.ndarray:
        """Return the ballot of a model that has just been trained."""
        return gather([model], self.data.classes).ballot(0, X, transform)

    def boost(
        self,
        member: Member,
        shares: np.ndarray,
        resamples: bool,
        transform: Transform | None,
    ) -> Round:
        """Fit a classifier to a distribution over the rows, and measure it on them."""
        model, y = self.fit_round(member, shares, resamples), self.data.y
        ballots = self.ballot(model, self.data.X, transform)
        own = ballots[np.arange(len(y)), y]
        error = shares[ballots.argmax(axis=1) != y].sum()
        return Round(model, error, 1 - own if transform is None else -own)
