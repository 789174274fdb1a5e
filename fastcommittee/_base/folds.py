"""Every internal split. A row that is listed twice, or a group, stays on one side."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
from sklearn import model_selection

from .data import TrainingData

Split = tuple[np.ndarray, np.ndarray]  # the rows to train on, and the rows held out


def hold_out(data: TrainingData, rows: np.ndarray, fraction: float, seed: int) -> Split:
    """Split rows into training rows, with their repeats, and distinct held-out rows."""
    distinct = _distinct(rows)
    n_held = math.ceil(fraction * len(distinct))
    if not 2 <= n_held < len(distinct):
        raise ValueError(
            f"The validation set is too small: {n_held} of n_samples={len(distinct)}. "
            "It needs two rows and must leave one; change validation_fraction, pass "
            "X_val or use more data."
        )
    splitter = model_selection.ShuffleSplit
    if data.groups is not None:
        if count_units(data, distinct) < 2:
            raise ValueError(
                "Holding groups out needs at least two groups, but there is one."
            )
        splitter = model_selection.GroupShuffleSplit
    elif data.strata is not None:
        counts = _class_sizes(data, distinct)
        if counts.min() > 1 and len(counts) <= min(n_held, len(distinct) - n_held):
            splitter = model_selection.StratifiedShuffleSplit
    one = splitter(1, test_size=fraction, random_state=seed)
    return restrict(_split(one, data, distinct), rows)[0]


def make_folds(
    data: TrainingData, rows: np.ndarray, n_folds: int, seed: int, adapts: bool = False
) -> list[Split]:
    """Split rows into shuffled folds that keep groups together, or classes in proportion.

    Too few rows or groups are an error, and a class that cannot fill the folds ends the
    proportions. If it ``adapts``, they mean fewer folds (for one group, none), and such
    a class goes to as many folds as it has rows.
    """
    distinct = _distinct(rows)
    if adapts and (n_folds := min(n_folds, count_units(data, distinct))) < 2:
        return []
    splitter = model_selection.KFold
    if data.groups is not None:
        splitter = model_selection.GroupKFold
    elif data.strata is not None:
        if adapts:
            return restrict(_deal(distinct, data.strata[distinct], n_folds, seed), rows)
        if _class_sizes(data, distinct).min() >= n_folds:
            splitter = model_selection.StratifiedKFold
    folds = splitter(n_folds, shuffle=True, random_state=seed)
    return restrict(_split(folds, data, distinct), rows)


def given_folds(cv: Any, X: Any, y: Any, groups: Any) -> list[Split]:
    """Run the user's splitter over all rows, or check the user's list of splits."""
    rows = np.arange(len(y))
    splits = cv.split(X, y, groups) if hasattr(cv, "split") else cv
    try:
        return [(rows[train], rows[test]) for train, test in splits]
    except IndexError as error:
        raise ValueError(f"cv does not fit the {len(y)} rows of X: {error}") from error


def restrict(splits: Iterable[Split], rows: np.ndarray) -> list[Split]:
    """Cut splits of the whole data down to ``rows``, and drop those left empty."""
    distinct = _distinct(rows)
    kept = [
        (
            rows[np.isin(rows, train, kind="table")],
            distinct[np.isin(distinct, test, kind="table")],
        )
        for train, test in splits
    ]
    kept = [(train, test) for train, test in kept if len(train) and len(test)]
    if not kept:
        raise ValueError("No split of cv has both training rows and validation rows.")
    return kept


def count_units(data: TrainingData, rows: np.ndarray) -> int:
    """Count what a split can part among distinct rows: their groups, or the rows."""
    return len(rows if data.groups is None else np.unique(data.groups[rows]))


def _distinct(rows: np.ndarray) -> np.ndarray:
    return np.flatnonzero(np.bincount(rows)).astype(np.int32)


def _class_sizes(data: TrainingData, rows: np.ndarray) -> np.ndarray:
    return np.unique(data.y[rows], return_counts=True)[1]


def _split(splitter: Any, data: TrainingData, rows: np.ndarray) -> Iterable[Split]:
    y, groups = (None if v is None else v[rows] for v in (data.strata, data.groups))
    return ((rows[a], rows[b]) for a, b in splitter.split(rows, y, groups))


def _deal(rows: np.ndarray, strata: np.ndarray, n_folds: int, seed: int) -> list[Split]:
    """Deal the rows round the folds, a shuffled class at a time."""
    order = np.random.default_rng(seed).permutation(len(rows))
    order = order[np.argsort(strata[order], kind="stable")]
    folds = np.empty(len(rows), int)
    folds[order] = np.arange(len(rows)) % n_folds
    return [(rows[folds != fold], rows[folds == fold]) for fold in range(n_folds)]
