"""Checks of the public kernels' arguments, which need NumPy alone."""

import math
from collections.abc import Sequence
from itertools import combinations

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

FLOAT32_MAX = float(np.finfo(np.float32).max)


def refuse_masked(**arrays: object) -> None:
    """Refuse masked values, which a conversion would silently take as data."""
    for name, values in arrays.items():
        # Asking the object spares the import of numpy.ma.
        mask = getattr(values, "mask", None) if isinstance(values, np.ndarray) else None
        if mask is not None and np.any(mask):
            raise ValueError(f"{name} has masked values. Fill or drop them first.")


def check_range(values: np.ndarray, name: str) -> None:
    """Refuse missing values, infinity and numbers that float32 cannot hold."""
    if values.size == 0:
        return
    low, high = float(values.min()), float(values.max())
    if math.isnan(low):
        raise ValueError(f"Input {name} contains NaN. Fill or drop the missing values.")
    if low == -(2.0**63):  # what a conversion to numbers makes of NaT
        raise ValueError(f"Input {name} contains NaT. Fill or drop the missing dates.")
    if max(-low, high) > FLOAT32_MAX:
        raise ValueError(
            f"Input {name} contains infinity or a value too large for float32 "
            f"(over {FLOAT32_MAX:.1e}). Scale the data or drop such values."
        )


def real_array(values: ArrayLike, name: str, *ndims: int) -> np.ndarray:
    """Return float32 as it is and any other real numbers as float64."""
    refuse_masked(**{name: values})
    array = np.asarray(values)
    if array.dtype.kind not in "biuf":
        raise TypeError(
            f"{name} must be a dense array of real numbers, got {array.dtype}."
        )
    if array.ndim not in ndims:
        raise ValueError(
            f"{name} must have {' or '.join(map(str, ndims))} dimensions, "
            f"got shape {array.shape}."
        )
    is_float32 = array.dtype.kind == "f" and array.itemsize == 4
    return _aligned(np.asarray(array, np.float32 if is_float32 else np.float64))


def packed(array: np.ndarray, dtype: DTypeLike | None = None) -> np.ndarray:
    """Return the array in the layout that the kernels read, copied only if need be."""
    return _aligned(np.asarray(array, dtype, order="C"))


def _aligned(array: np.ndarray) -> np.ndarray:
    # np.require does this too, but takes three times as long.
    return array if array.flags.aligned else array.copy("A")


def check_in_place(array: object, name: str, dtype: DTypeLike = np.float32) -> None:
    """Refuse an array to be written unless it can be, as a copy would hide the result."""
    if not isinstance(array, np.ndarray) or array.dtype != dtype:
        found = getattr(array, "dtype", type(array).__name__)
        raise TypeError(
            f"{name} is written in place, so it must be a NumPy array of "
            f"{np.dtype(dtype)}, got {found}."
        )
    refuse_masked(**{name: array})
    if not array.flags.carray:
        raise ValueError(
            f"{name} is written in place, so it must be writable, aligned and C-contiguous."
        )


def check_apart(written: Sequence[np.ndarray], read: Sequence[np.ndarray]) -> None:
    """Refuse arrays to be written that overlap each other or one to be read."""
    pairs = [*combinations(written, 2), *((a, b) for a in written for b in read)]
    if any(np.shares_memory(a, b) for a, b in pairs):
        raise ValueError("An array that is updated in place overlaps another argument.")


def row_order(order: ArrayLike | None, n_rows: int) -> np.ndarray:
    """Return the rows to visit as int32."""
    if order is None:
        return np.arange(n_rows, dtype=np.int32)
    refuse_masked(order=order)
    order = np.asarray(order)
    if order.ndim != 1 or order.size == 0:
        raise ValueError(f"order must list one row or more, got shape {order.shape}.")
    if order.dtype.kind not in "iu":
        raise TypeError(f"order must hold integers, got {order.dtype}.")
    if order.min() < 0 or order.max() >= n_rows:
        raise ValueError(
            f"order must hold indices from 0 to {n_rows - 1}, "
            f"got {order.min()} to {order.max()}."
        )
    return order.astype(np.int32)
