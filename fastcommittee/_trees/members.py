"""What trees and stumps share as members: a committee reads its rows once for them all."""

from functools import cached_property
from typing import Protocol

import numpy as np

from .._base.estimator import Estimator
from .._base.members import Members
from .._base.stored import expect, expect_indices
from .._base.types import Rows, TableLike
from .._tables.encodings.features import FeatureMap, FeatureRows
from .._tables.sources.matching import match_table
from .._tables.sources.table import Table, as_table


class OnColumns(Protocol):
    """A tree or a stump. In a committee it may have grown on some columns of a wider table."""

    n_features_in_: int
    feature_names_in_: np.ndarray
    _features_: FeatureMap
    _columns_: np.ndarray | None


def as_rows(X: object) -> Table | FeatureRows:
    """Return rows in a form that a `FeatureMap` reads."""
    return X if isinstance(X, FeatureRows) else as_table(X)


def own_features(model: OnColumns) -> FeatureMap:
    """Return how a model reads a table of just its own columns."""
    return model._features_.on_columns(model._columns_)


def adopt_columns(
    model: OnColumns, features: FeatureMap, columns: np.ndarray | None
) -> None:
    """Note in a model which columns of the map's table it has grown on. None is all."""
    schema = features.schema
    model._features_, model._columns_ = features, columns
    model.n_features_in_ = schema.n_columns if columns is None else len(columns)
    if schema.has_text_names:
        names = np.array(schema.names, object)
        model.feature_names_in_ = names if columns is None else names[columns]


def check_stored_columns(model: OnColumns) -> None:
    """Refuse a model from a file whose map is of another table."""
    n_columns = model._features_.schema.n_columns
    model._features_.check_stored()
    if model._columns_ is None:
        expect(n_columns == model.n_features_in_, "its schema has other columns")
    else:
        expect_indices(model._columns_, "_columns_", n_columns, model.n_features_in_)


class TableMembers(Members):
    """Members that read any table, each through its ``_features_``."""

    has_finer_logs = False
    takes_tables = True

    @staticmethod
    def check_training_rows(
        committee: Estimator, X: TableLike, *, reset: bool, as_given: bool = False
    ) -> Table:
        """Match the columns. Their values are read when the members are trained."""
        return match_table(committee, X, reset=reset)

    @staticmethod
    def check_rows(committee: Estimator, X: TableLike, as_given: bool = False) -> Table:
        """Match the columns of rows to predict."""
        return match_table(committee, X)

    @staticmethod
    def readable(X: Rows) -> Rows:
        """Return rows that remember how they were read."""
        return as_rows(X)

    @cached_property
    def _shared_map(self) -> FeatureMap | None:
        """How all the members read the whole table, if they agree, as after one fit they do."""
        first: FeatureMap = self.estimators[0]._features_
        key, is_plain = first.key, first.schema.is_plain
        for member, columns in zip(self.estimators, self.features, strict=True):
            if member._features_.key != key:
                return None
            if not is_plain and columns is not None and member._columns_ is None:
                return None
        return first

    def _shared_rows(self, X: Rows) -> FeatureRows | None:
        """Read the rows for all the members, if those agree on how."""
        features = self._shared_map
        if features is None:
            return None
        if features.schema.is_plain and features.schema.n_columns != X.shape[1]:
            features = FeatureMap.plain(X.shape[1])
        return features.read(as_rows(X))

    def _own_rows(self, index: int, X: Rows) -> FeatureRows:
        """Read one member's columns in its own way."""
        table, columns = as_table(X), self.features[index]
        own = table if columns is None else table[:, columns]
        return own_features(self.estimators[index]).read(own)
