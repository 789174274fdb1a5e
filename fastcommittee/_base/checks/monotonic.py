"""The ``monotonic_cst`` parameter, as a sign for each column."""

from collections.abc import Mapping, Sequence
from numbers import Integral

import numpy as np

from ..types import MonotonicConstraints
from . import constraints as allow

_SIGN = allow.one_of(-1, 0, 1)
MONOTONIC = (
    allow.NONE
    | allow.sequence_of(_SIGN)
    | allow.Constraint(
        "a dict from columns to -1, 0 or 1",
        lambda value: (
            isinstance(value, Mapping) and all(map(_SIGN.holds, value.values()))
        ),
    )
)


def monotonic_signs(
    given: MonotonicConstraints, names: np.ndarray | None, is_category: np.ndarray
) -> np.ndarray:
    """Return 1 for each column that the prediction rises with, -1 if it falls, or 0."""
    signs = np.zeros(len(is_category), np.int8)
    labels = list(range(len(signs))) if names is None else names.tolist()
    if isinstance(given, Mapping):
        for column, sign in given.items():
            signs[_place(column, labels)] = sign
    elif given is not None:
        if len(given) != len(signs):
            raise ValueError(
                f"monotonic_cst lists {len(given)} signs, but X has {len(signs)} columns."
            )
        signs[:] = given
    if len(wrong := np.flatnonzero((signs != 0) & is_category)):
        raise ValueError(
            f"monotonic_cst constrains column {labels[wrong[0]]!r}, which is categorical. "
            "Categories have no order; give the column as numbers."
        )
    return signs


def _place(column: object, labels: Sequence[object]) -> int:
    if isinstance(column, Integral) and 0 <= int(column) < len(labels):
        return int(column)
    if isinstance(column, str) and column in labels:
        return labels.index(column)
    raise ValueError(f"monotonic_cst names the column {column!r}, which X lacks.")
