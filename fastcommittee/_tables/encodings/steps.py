"""Thresholds at which the target jumps, which quantile bins would blur."""

import heapq
import math
from typing import NamedTuple

import numpy as np

from ..._base.data.rounding import rounding_reach, without_rounding
from ..._base.data.training_data import TrainingData
from ..._base.stored import record
from ..._core.tables.sorted_rows import SortedRows
from .thresholds import between

MAX_STEPS = 16
MAX_CELLS = 200_000  # that the tree reads, so that it is quick
MIN_ROWS = 50
LEAF_ROWS = 5
HEIGHT = 2.0  # of a step, against a bin's 1
# A split must explain this many rows' worth of variance, beside 2 log(columns). Noise
# hardly ever does.
EVIDENCE = 12.0


@record
class Steps(NamedTuple):
    """Outputs that are on where an encoded column is above a threshold, and centred."""

    columns: np.ndarray
    thresholds: np.ndarray
    shares: np.ndarray


NO_STEPS = Steps(np.empty(0, int), np.empty(0), np.empty(0))


def rows_to_read(rows: np.ndarray, n_columns: int) -> np.ndarray:
    """Sample as many rows as the tree can afford."""
    size = max(MAX_CELLS // n_columns, MIN_ROWS)
    return (
        rows
        if len(rows) <= size
        else np.random.default_rng(0).choice(rows, size, replace=False)
    )


def learn_steps(data: TrainingData, columns: np.ndarray, has_bins: np.ndarray) -> Steps:
    """Keep a small tree's splits on the columns with bins. X holds just ``columns``."""
    values, weights = np.array(data.X.T, order="C"), data.relative_weights
    _join_rounded(values)
    one_row = (weights**2).sum() / weights.sum()
    least = (EVIDENCE + 2 * math.log(len(columns))) * one_row * data.y.shape[1]
    splits = best_splits(values, data.y, weights, least)
    kept = [
        (place, _clear_of(values[place], threshold))
        for place, threshold in splits
        if has_bins[place]
    ]
    if not kept:
        return NO_STEPS
    places, thresholds = map(np.array, zip(*kept, strict=True))
    shares = (values[places] > thresholds[:, np.newaxis]).mean(axis=1)
    return Steps(columns[places], thresholds, shares)


def _join_rounded(values: np.ndarray) -> None:
    """Make equal, in columns x rows, the values that only rounding parts."""
    gaps = np.diff(np.sort(values, axis=1), axis=1)
    reach = rounding_reach(np.abs(values).max(axis=1, keepdims=True))
    for place in np.flatnonzero(((gaps > 0) & (gaps <= reach)).any(axis=1)):
        column = values[place]
        order = np.argsort(column)
        column[order] = without_rounding(column[order].astype(np.float64))


def _clear_of(column: np.ndarray, threshold: float) -> float:
    """Move a threshold to the middle of its gap. A node's own may hold others' values."""
    values = column.astype(np.float64)
    is_above = values > threshold
    low, high = values[~is_above], values[is_above]
    return between(low.max(keepdims=True), high.min(keepdims=True)).item()


def best_splits(
    values: np.ndarray, y: np.ndarray, weights: np.ndarray, least_gain: float
) -> list[tuple[int, float]]:
    """Grow a tree on columns x rows, best split first. List its columns and thresholds."""
    rows, nodes = SortedRows(values, y, weights), [(0, len(y))]
    waiting: list[tuple[float, int, int, int, int, float]] = []
    splits: list[tuple[int, float]] = []
    while len(splits) < MAX_STEPS:
        for first, end in nodes:
            gain, column, place, threshold = rows.best_split(first, end, LEAF_ROWS)
            if gain > least_gain:
                heapq.heappush(waiting, (-gain, first, end, column, place, threshold))
        if not waiting:
            break
        _, first, end, column, place, threshold = heapq.heappop(waiting)
        rows.divide(first, end, column, place)
        splits.append((column, threshold))
        nodes = [(first, place), (place, end)]
    return splits
