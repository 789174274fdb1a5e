"""A fitted estimator's answers for a Dask frame, partition by partition."""

import copy
from typing import NamedTuple

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
from dask.delayed import Delayed, delayed
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from ..warning import warn
from .partitions import SHUFFLED, Partition, Partitions, is_shuffled

Prediction = np.ndarray | tuple[np.ndarray, ...]


class Question(NamedTuple):
    """A method to call with each partition, and its answer for one without rows."""

    estimator: BaseEstimator
    method: str
    arguments: tuple[object, ...]
    options: dict[str, object]
    empty: Prediction


def lazy_answer(
    X: dd.DataFrame, question: Question, axis: int
) -> da.Array | tuple[da.Array, ...]:
    """Return arrays with a block for each partition, along the ``axis`` of the rows."""
    if is_shuffled(X):
        warn(
            f"{SHUFFLED} The answer has no index, so do not pair it with other columns. To "
            "keep them together, call persist() on the frame first, or predict inside its "
            "map_partitions."
        )
    question = question._replace(estimator=_for_workers(question.estimator, X))
    blocks = Partitions(X, {}).each(_answer, question)
    if not isinstance(question.empty, tuple):
        return _joined(blocks, 0, question.empty, axis)
    return tuple(
        _joined(blocks, place, empty, axis)
        for place, empty in enumerate(question.empty)
    )


def predictions_and_targets(
    estimator: BaseEstimator, X: dd.DataFrame, y: ArrayLike, weights: ArrayLike | None
) -> list[np.ndarray | None]:
    """Compute the predictions, the targets and the weights, but never all of X at once."""
    partitions = Partitions(X, {"y": y, "sample_weight": weights})
    found = dask.compute(*partitions.each(_to_score, _for_workers(estimator, X)))
    if not (found := list(filter(None, found))):
        raise ValueError("The table is empty: no partition has a row.")
    return [
        None if blocks[0] is None else np.concatenate(blocks)
        for blocks in zip(*found, strict=True)
    ]


def _for_workers(estimator: BaseEstimator, X: dd.DataFrame) -> BaseEstimator:
    """Return a copy that no later fit changes, and that leaves the cores to Dask."""
    twin = copy.copy(estimator)
    if hasattr(twin, "n_jobs") and X.npartitions > 1:
        twin.n_jobs = 1
    return twin


def _answer(part: Partition, question: Question) -> tuple[np.ndarray, ...]:
    answer = question.empty
    if len(part.X):
        method = getattr(question.estimator, question.method)
        answer = method(part.X, *question.arguments, **question.options)
    return answer if isinstance(answer, tuple) else (answer,)


def _to_score(
    part: Partition, estimator: BaseEstimator
) -> tuple[np.ndarray | None, ...]:
    if not len(part.X):
        return ()
    estimator._check_row_order(X=part.X, **part.others)
    y, weights = part.others["y"], part.others["sample_weight"]
    if weights is not None:
        weights = np.broadcast_to(weights, len(part.X))
    return estimator.predict(part.X), np.asarray(y), weights


def _joined(
    blocks: list[Delayed], place: int, empty: np.ndarray, axis: int
) -> da.Array:
    """Make an array of one part of each answer, in the type that was declared."""
    pick = delayed(_part_of)
    shape = tuple(np.nan if own == axis else n for own, n in enumerate(empty.shape))
    arrays = [
        da.from_delayed(pick(block, place, empty.dtype), shape, empty.dtype)
        for block in blocks
    ]
    return da.concatenate(arrays, axis, allow_unknown_chunksizes=True)


def _part_of(answer: tuple[np.ndarray, ...], place: int, dtype: np.dtype) -> np.ndarray:
    return np.asarray(answer[place], dtype)
