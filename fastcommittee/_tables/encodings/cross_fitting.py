"""Giving each training row what is learnt from the targets of other rows alone."""

from collections.abc import Callable, Iterable

import numpy as np

from ..._base.types import Split


def cross_fit(
    splits: Iterable[Split],
    shape: tuple[int, ...],
    predict: Callable[[np.ndarray, np.ndarray], np.ndarray],
) -> np.ndarray:
    """Gather ``predict(others, own)``, which learns from some rows and answers for others.

    The result has a row for each of all the rows, with 0 for any that no split holds out.
    """
    gathered = np.zeros(shape)
    for others, own in splits:
        gathered[own] = predict(others, own)
    return gathered
