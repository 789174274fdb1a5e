"""Holding rows out. Copies of a row, and the rows of a group, stay on one side."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
from sklearn import model_selection

Split = tuple[np.ndarray, np.ndarray]


def hold_out(
    rows: np.ndarray, fraction: float, seed: int, strata: Any = None, groups: Any = None
) -> Split:
    """Split rows into training rows, with their copies, and distinct held-out rows."""
    distinct = _distinct(rows)
    n_held = math.ceil(fraction * len(distinct))
    if not 2 <= n_held < len(distinct):
        raise ValueError(
            f"The validation set is too small: {n_held} of n_samples={len(distinct)}. "
            "It needs two rows and must leave one; change validation_fraction, pass "
            "X_val or use more data."
        )
    splitter = model_selection.ShuffleSplit
    if groups is not None:
        if len(np.unique(groups[distinct])) < 2:
            raise ValueError(
                "Holding groups out needs at least two groups, but there is one."
            )
        splitter = model_selection.GroupShuffleSplit
    elif strata is not None:
        counts = np.unique(strata[distinct], return_counts=True)[1]
        if counts.min() > 1 and len(counts) <= min(n_held, len(distinct) - n_held):
            splitter = model_selection.StratifiedShuffleSplit
    one = splitter(1, test_size=fraction, random_state=seed)
    return restrict(_split_rows(one, distinct, strata, groups), rows)[0]


def k_folds(
    rows: np.ndarray, n_folds: int, seed: int, strata: Any = None, groups: Any = None
) -> list[Split]:
    """Split rows into shuffled folds, stratified where every class can fill them."""
    distinct = _distinct(rows)
    splitter = model_selection.KFold
    if groups is not None:
        splitter = model_selection.GroupKFold
    elif (
        strata is not None
        and np.unique(strata[distinct], return_counts=True)[1].min() >= n_folds
    ):
        splitter = model_selection.StratifiedKFold
    folds = splitter(n_folds, shuffle=True, random_state=seed)
    return restrict(_split_rows(folds, distinct, strata, groups), rows)


def _distinct(rows: np.ndarray) -> np.ndarray:
    return np.flatnonzero(np.bincount(rows)).astype(np.int32)


def _split_rows(
    splitter: Any, rows: np.ndarray, strata: Any, groups: Any
) -> Iterable[Split]:
    y = None if strata is None else strata[rows]
    for train, test in splitter.split(
        rows, y, None if groups is None else groups[rows]
    ):
        yield rows[train], rows[test]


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
