"""The column of groups, whose labels of any type become codes in a matrix of floats."""

from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from .._base.checks.validation import as_floats_or_missing

MISSING_GROUP = -1


def with_coded_groups(table: Any, place: int | None) -> np.ndarray:
    """Return a frame or an array as floats, with codes in the column of groups."""
    if place is None:
        return as_floats_or_missing(table)
    others = [j for j in range(table.shape[1]) if j != place]
    if isinstance(table, np.ndarray):
        labels, rest = table[:, place].tolist(), table[:, others]
    else:
        frame = nw.from_native(table, eager_only=True)
        labels, rest = frame[:, place].to_list(), frame[:, others].to_native()
    if not labels:
        raise ValueError("X has no rows.")
    numbers = as_floats_or_missing(rest) if others else np.empty((len(labels), 0))
    if len(labels) > 2**24:  # float32 would merge codes
        numbers = numbers.astype(np.float64)
    return np.insert(numbers, place, group_codes(labels), axis=1)


def group_codes(labels: list[Any]) -> np.ndarray:
    """Code labels in their order of appearance, so that their type and spelling do not matter."""
    codes: dict[Any, int] = {}
    try:
        coded = np.array([codes.setdefault(label, len(codes)) for label in labels])
    except TypeError as error:
        raise ValueError(f"The group_feature must hold labels: {error}.") from error
    is_missing = [
        label is None or type(label).__name__ == "NAType" or label != label
        for label in codes
    ]
    return np.where(np.array(is_missing)[coded], MISSING_GROUP, coded)


def group_uniforms(codes: np.ndarray, random: np.random.RandomState) -> np.ndarray:
    """Give each row its group's uniform draw, or one of its own if it has no group."""
    _, firsts, places = np.unique(codes, return_index=True, return_inverse=True)
    uniforms = random.random_sample(len(codes))
    return np.where(codes == MISSING_GROUP, uniforms, uniforms[firsts[places]])
