"""Resolving ``cv`` and ``time_feature`` into the rows of each fold."""

import math
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike
from scipy.stats import rankdata

from ..._base.checks.frames import find_columns
from ..._base.data.evidence import count_evidence
from ..._base.data.folds import (
    forward_folds,
    given_folds,
    hold_out,
    make_folds,
    restrict,
    warn_of_parted_copies,
)
from ..._base.data.training_data import TrainingData, take_rows
from ..._base.losses.outliers import drawn_in
from ..._base.types import Split, Splitter, TableLike
from ..._base.warning import warn
from ..._tables.columns.field import ReadOptions, TrainingColumn
from ..._tables.columns.kinds import learn_fields
from ..._tables.sources.column import missing_among

N_PERIODS = 5  # held out in turn under time_feature, unless cv is a number
LABEL_WORTH = 0.5  # as evidence, beside a number
# A table is long if it has, for each class, so many times the evidence that is to be held
# out. It holds out a share of its rows between these two.
AMPLE = 5
LEAST_SHARE, MOST_SHARE = 0.05, 0.1
WILD_TIME = 10.0  # times the distance from the median that nearly all rows are within
FADING = 2.0  # the earliest row counts exp(-FADING) as much as the latest


def with_group_codes(data: TrainingData) -> tuple[TrainingData, np.ndarray | None]:
    """Code the groups, and give a code to every row of the user's, for their splitter."""
    if data.groups is None:
        return data, None
    refuse_missing_groups(data)
    groups = data.to_all_rows(data.groups, data.groups[0])
    codes = np.unique(groups, return_inverse=True)[1].reshape(np.shape(groups))
    return replace(data, groups=take_rows(codes, data.kept)), codes


def refuse_missing_groups(data: TrainingData) -> None:
    """Raise an error if there are groups, and a row has none."""
    if data.groups is not None and (missing := missing_among(data.groups)).any():
        row = data.to_all_rows(missing, False).argmax()
        raise ValueError(
            f"groups has a missing value in row {row}. Each row needs a group."
        )


def shuffled_splits(data: TrainingData, n_folds: int, seed: int) -> list[Split]:
    """Make shuffled folds, and fewer if there are too few rows or groups."""
    if splits := make_folds(data, data.present, n_folds, seed, adapts=True):
        return splits
    found = f"n_samples={len(data)}" if len(data) < 2 else "all rows are in one group"
    raise ValueError(
        f"Each member needs rows to train on and rows to stop on, but {found}. "
        "Rows of weight 0 do not count."
    )


def enough_splits(
    data: TrainingData,
    n_folds: int,
    wanted: float,
    weights: np.ndarray | None,
    seed: int,
) -> list[Split]:
    """Return the first shuffled folds that hold out enough evidence, and one for refits.

    ``weights`` are the rows' in the loss. A long table spares so small a share of its rows
    that refits would gain nothing.
    """
    evidence = count_evidence(data, weights) * (LABEL_WORTH if data.n_classes else 1)
    if evidence >= AMPLE * wanted * max(data.n_classes, 1):
        share = float(np.clip(2 * wanted / evidence, LEAST_SHARE, MOST_SHARE))
        split = hold_out(data, data.present, share, seed)
        if _teaches_every_class(data, split):
            return [split]
    folds = shuffled_splits(data, n_folds, seed)
    n_needed = math.ceil(len(folds) * wanted / max(evidence, wanted))
    if not _teaches_every_class(data, folds[0]):
        n_needed = len(folds)
    return folds[:n_needed] + with_whole(folds)[len(folds) :]


def _teaches_every_class(data: TrainingData, split: Split) -> bool:
    """Tell whether most of each class is trained on, which a group or a lone row can undo."""
    if not data.n_classes:
        return True
    trained, held = (
        np.bincount(data.y[own], minlength=data.n_classes) for own in split
    )
    return bool((trained >= 2 * held).all())


def given_splits(
    data: TrainingData,
    cv: Splitter | Iterable[Split],
    X: TableLike,
    y: ArrayLike,
    groups: np.ndarray | None,
) -> list[Split]:
    """Run the user's splitter on the user's X, y and groups, and keep the data's rows."""
    splits = given_folds(cv, X, y, groups)
    if any(np.isin(test, train).any() for train, test in splits):
        raise ValueError("A split of cv holds out rows that it also trains on.")
    kept = np.ones(len(data), bool) if data.kept is None else data.kept
    places = np.cumsum(kept, dtype=np.int32) - 1
    splits = [(places[a], places[b]) for a, b in restrict(splits, np.flatnonzero(kept))]
    warn_of_parted_copies(data, splits)
    return splits


def with_whole(splits: list[Split]) -> list[Split]:
    """Add a split for refits, of all the rows that any trains on, if that is more of them.

    Rows that the user's splits only ever hold out may be meant for a later test.
    """
    rows = np.unique(np.concatenate([train for train, _ in splits]))
    if len(rows) == max(len(np.unique(train)) for train, _ in splits):
        return splits
    return [*splits, (rows, rows[:0])]


def find_time(data: TrainingData, time_feature: str | int | None) -> int | None:
    """Return the place of the column that ``time_feature`` names, if any."""
    if time_feature is None:
        return None
    places = find_columns(
        [time_feature], data.X.n_columns, data.X.names, "time_feature"
    )
    return places[0]


def read_times(data: TrainingData, place: int | None) -> np.ndarray | None:
    """Return each row's time, from the column at a place, if there is one."""
    if place is None:
        return None
    column = data.X.column(place)
    field, times = learn_fields(TrainingColumn(column, place, ReadOptions()))[-1]
    if not field.is_ordered:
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
    if np.ptp(times) == 0:
        raise column.error("is the time_feature, but holds only one time.")
    if (is_wild := are_wild_times(times)).any():
        warn(
            f"Column {column.name!r} is the time_feature, and its time in row "
            f"{data.to_all_rows(is_wild, False).argmax()} is far from nearly all the others. "
            "If it is mistyped, correct it, or it may mislead the forecast."
        )
    return times


def are_wild_times(times: np.ndarray) -> np.ndarray:
    """Mark the few times that lie several spans beyond all the others."""
    return np.asarray(drawn_in(times, None, WILD_TIME) != times)


def without_series(data: TrainingData, times: np.ndarray | None) -> TrainingData:
    """Forget groups that go on through time, as towns do, and not come and go.

    Most later rows are then of known groups, and it is their future that is wanted.
    """
    if times is None or data.groups is None:
        return data
    n_later = sum(len(period) for _, period in forward_folds(data, times, N_PERIODS))
    series = replace(data, groups=None)
    n_all = sum(len(period) for _, period in forward_folds(series, times, N_PERIODS))
    return series if 2 * n_later < n_all else data


def forward_splits(data: TrainingData, times: np.ndarray, n_folds: int) -> list[Split]:
    """Return the latest period first, in case time runs out, and last a fold of all rows."""
    if not (splits := forward_folds(data, times, n_folds)):
        raise ValueError(
            "With time_feature a period is judged on its new rows, but every later row "
            "is a copy of an earlier one. Drop the copies."
        )
    return [*splits[::-1], (data.present, data.present[:0])]


def recency(times: np.ndarray | None) -> np.ndarray | None:
    """Weight the rows, so that a member which stops early has learnt the latest level."""
    if times is None:
        return None
    return np.exp(FADING * (rankdata(times) / len(times) - 1))
