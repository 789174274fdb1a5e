"""What trees and stumps share: how they read a table, which a committee does once for all."""

import copy
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import ClassVar

import numpy as np
from sklearn.base import BaseEstimator

from .._base.data.training_data import TrainingData
from .._base.models.ensemble import Ensemble, Transform, aligned, ballots_of
from .._base.models.model import Model
from .._base.stored import expect, expect_indices
from .._base.trainer import Trainer
from .._base.types import Matrix, Rows, TableLike
from .._tables.columns.field import ReadOptions
from .._tables.encodings.features import FeatureMap, FeatureRows, learn_features
from .._tables.sources.matching import match_table
from .._tables.sources.table import Table, as_table


@dataclass(frozen=True, eq=False)
class LeafModel(Model[Matrix]):
    """A tree or a stump. Its rows are the matrix that `own_features` makes of a table.

    Attributes
    ----------
    features : FeatureMap
        How the training table was read. The members of one fit share it.
    columns : ndarray or None
        The columns of that table on which it grew. None is all of them.
    classes : ndarray or None
        The labels of its outputs. None stands for regression.
    """

    features: FeatureMap
    columns: np.ndarray | None
    classes: np.ndarray | None

    @property
    @abstractmethod
    def leaf_values(self) -> np.ndarray:
        """What the leaves predict, as values x outputs."""

    @cached_property
    def own_features(self) -> FeatureMap:
        """How it reads a table of just its own columns."""
        return self.features.on_columns(self.columns)

    def check_reading(self, n_columns: int, classes: np.ndarray | None) -> None:
        """Refuse what a file gave, unless it is for so many columns and these classes."""
        self.features.check_stored()
        n_known = self.features.schema.n_columns
        if self.columns is None:
            expect(n_known == n_columns, "its schema has other columns")
        else:
            expect_indices(self.columns, "columns", n_known, n_columns)
        if self.classes is None or classes is None:
            expect(self.classes is classes, "its model has other classes")
        else:
            expect(np.array_equal(self.classes, classes), "its model has other classes")


def adopt(estimator: BaseEstimator, model: LeafModel) -> None:
    """Give an estimator its model, and note the model's columns and targets in it."""
    schema, columns = model.features.schema, model.columns
    estimator._model_ = model
    estimator.n_features_in_ = schema.n_columns if columns is None else len(columns)
    if schema.has_text_names:
        names = np.array(schema.names, object)
        estimator.feature_names_in_ = names if columns is None else names[columns]
    if model.classes is None:
        estimator._n_targets_ = model.leaf_values.shape[1]
    else:
        estimator.classes_ = model.classes


def as_rows(X: object) -> Table | FeatureRows:
    """Return rows in a form that a `FeatureMap` reads."""
    return X if isinstance(X, FeatureRows) else as_table(X)


def read_training_rows(
    data: TrainingData, options: ReadOptions, max_levels: int
) -> FeatureRows:
    """Learn how to read a table from the rows that have weight, and read it."""
    table = as_rows(data.X)
    learn = partial(
        learn_features, options=options, max_levels=max_levels, orders_levels=True
    )
    weights = data.weights if data.draw_weights is None else data.draw_weights
    if isinstance(table, FeatureRows) or weights is None or weights.all():
        return learn(replace(data, X=table))
    data = replace(data, X=table, weights=weights)
    present = learn(data.take(data.present))
    # A plan counts the absent rows too. No member uses them, so a neighbour fills the place.
    rows = present[np.maximum(np.cumsum(weights > 0) - 1, 0)]
    table.last_read = rows
    return rows


@dataclass(frozen=True, eq=False)
class LeafEnsemble(Ensemble[Rows]):
    """Trees or stumps, which take a whole table and read it once.

    Votes and transforms are worked out for each leaf, and not for each row.
    """

    models: Sequence[LeafModel]

    @abstractmethod
    def _look_up(self, index: int, rows: Rows, values: np.ndarray) -> np.ndarray:
        """Return, of values that stand in for one model's own, those of the rows' leaves."""

    def answers(self, rows: Rows, n_jobs: int | None = 1) -> np.ndarray:
        """Return each model's probabilities or numbers, as models x rows x outputs."""
        rows = as_rows(rows)
        return np.stack(list(self.each(lambda i: self.answer(i, rows), n_jobs)))

    def scores(self, rows: Rows, n_jobs: int | None = 1) -> np.ndarray:
        """Return the answers, since leaves have no link."""
        return self.answers(rows, n_jobs)

    def answer(self, index: int, rows: Rows, combine: str = "mean") -> np.ndarray:
        """Return one model's probabilities, vote or numbers."""
        if combine == "vote":
            return self.ballot(index, rows, None)
        return self._look_up(index, rows, self._values(index))

    def ballot(self, index: int, rows: Rows, transform: Transform | None) -> np.ndarray:
        """Return one model's numbers, its vote, or its transformed probabilities."""
        return self._look_up(index, rows, self._leaf_ballots(index, transform))

    def _values(self, index: int) -> np.ndarray:
        model = self.models[index]
        if self.classes is None or model.classes is None:
            return model.leaf_values
        return aligned(model.leaf_values, model.classes, self.classes)

    def _leaf_ballots(self, index: int, transform: Transform | None) -> np.ndarray:
        if self.classes is None:
            return self._values(index)
        return np.ascontiguousarray(ballots_of(self._values(index), transform))

    @cached_property
    def _shared_map(self) -> FeatureMap | None:
        """How all the models read the whole table, if they agree, as after one fit they do."""
        first = self.models[0].features
        for index, model in enumerate(self.models):
            if model.features is not first and model.features.key != first.key:
                return None
            grew_alone = self.features_of(index) is not None and model.columns is None
            if grew_alone and not first.schema.is_plain:
                return None
        return first

    def _shared_rows(self, rows: Rows) -> FeatureRows | None:
        """Read the rows for all the models, if those agree on how."""
        features = self._shared_map
        if features is None:
            return None
        if features.schema.is_plain and features.schema.n_columns != rows.shape[1]:
            features = FeatureMap.plain(rows.shape[1])
        return features.read(as_rows(rows))

    def _own_matrix(self, index: int, rows: Rows) -> Matrix:
        """Read one model's columns in its own way."""
        table, columns = as_table(rows), self.features_of(index)
        own = table if columns is None else table[:, columns]
        return self.models[index].own_features.read(own).matrix


class LeafTrainer(Trainer):
    """Trains trees or stumps on a table that it reads once."""

    model_class: ClassVar[type[LeafModel]]
    takes_tables = True

    def __init__(
        self, estimator: BaseEstimator, data: TrainingData, n_jobs: int | None
    ) -> None:
        rows = self.read_rows(estimator, data)
        super().__init__(estimator, replace(data, X=rows), n_jobs)

    @staticmethod
    def check_training_rows(
        committee: BaseEstimator, X: TableLike, *, reset: bool, as_given: bool = False
    ) -> Table:
        """Match the columns. Their values are read when the members are trained."""
        return match_table(committee, X, reset=reset)

    @staticmethod
    def check_rows(
        committee: BaseEstimator, X: TableLike, as_given: bool = False
    ) -> Table:
        """Match the columns of rows to predict."""
        return match_table(committee, X)

    @staticmethod
    def readable(X: Rows) -> Rows:
        """Return rows that remember how they were read."""
        return as_rows(X)

    @staticmethod
    def read_rows(estimator: BaseEstimator, data: TrainingData) -> FeatureRows:
        """Learn how to read the table, and read it."""
        estimator._check_parameters()
        return estimator._read_training_rows(data)

    @staticmethod
    def as_estimator(
        model: Model, estimator: BaseEstimator, classes: np.ndarray | None, seed: int
    ) -> BaseEstimator:
        """Wrap a model in a fitted estimator with the parameters of ``estimator``."""
        assert isinstance(model, LeafModel)
        fitted = copy.copy(estimator)
        if hasattr(fitted, "random_state"):
            fitted.random_state = seed
        adopt(fitted, model)
        return fitted
