"""Resolving ``cv`` and ``time_feature`` into the rows of each fold."""

from typing import Any

import numpy as np

from .._base.constraints import ParameterError
from .._base.data import TrainingData
from .._base.folds import (
    Split,
    forward_folds,
    given_folds,
    make_folds,
    restrict,
    warn_of_parted_copies,
)
from .._tables.fields import learn_field
from .._tables.reading import Table, missing_among


def group_codes(groups: Any) -> np.ndarray | None:
    """Return the user's groups as integers."""
    if groups is None:
        return None
    if (missing := missing_among(groups)).any():
        raise ValueError(
            f"groups has a missing value in row {missing.argmax()}. Each row needs a group."
        )
    return np.unique(groups, return_inverse=True)[1].reshape(np.shape(groups))


def shuffled_splits(data: TrainingData, n_folds: int, seed: int) -> list[Split]:
    """Make shuffled folds, and fewer if there are too few rows or groups."""
    if splits := make_folds(data, data.present, n_folds, seed, adapts=True):
        return splits
    found = f"n_samples={len(data)}" if len(data) < 2 else "all rows are in one group"
    raise ValueError(
        f"Each member needs rows to train on and rows to stop on, but {found}. "
        "Rows of weight 0 do not count."
    )


def given_splits(data: TrainingData, cv: Any, *arguments: Any) -> list[Split]:
    """Run the user's splitter on the user's X, y and groups, and keep the data's rows."""
    splits = given_folds(cv, *arguments)
    if any(np.isin(test, train).any() for train, test in splits):
        raise ValueError("A split of cv holds out rows that it also trains on.")
    kept = np.ones(len(data), bool) if data.kept is None else data.kept
    places = np.cumsum(kept, dtype=np.int32) - 1
    splits = [(places[a], places[b]) for a, b in restrict(splits, np.flatnonzero(kept))]
    warn_of_parted_copies(data, splits)
    return splits


def forward_splits(data: TrainingData, place: int, n_folds: int) -> list[Split]:
    """Make folds that each train on the past of the column at this place."""
    column = data.X.column(place)
    field, times = learn_field(column, place, False, 0, 1)
    if field.kind == "category":
        raise column.error(
            "is the time_feature, but holds labels that have no order. Convert it to "
            "dates or numbers."
        )
    if (missing := np.isnan(times)).any():
        row = (data.to_all_rows(missing, False)).argmax()
        raise column.error(
            f"is the time_feature, but has no time in {missing.sum()} rows, first in row "
            f"{row}. Fill or drop such rows."
        )
    if splits := forward_folds(data, times, n_folds):
        return splits
    if np.ptp(times) == 0:
        raise column.error("is the time_feature, but holds only one time.")
    raise column.error(
        "is the time_feature, but every later row belongs to a group that has been seen "
        "before, so none can be held out. To predict the future of known groups, leave "
        "groups out."
    )


def find_time_column(time_feature: Any, table: Table) -> int:
    """Return the place of the column that ``time_feature`` names."""
    names = table.names or []
    if isinstance(time_feature, str) and time_feature in names:
        return names.index(time_feature)
    if not isinstance(time_feature, str) and time_feature < table.n_columns:
        return int(time_feature)
    raise ParameterError(f"time_feature names a column that X lacks: {time_feature!r}.")
