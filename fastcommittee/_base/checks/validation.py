"""Checks of the arrays that users pass to the estimators."""

from collections.abc import Mapping
from functools import singledispatch
from itertools import chain
from typing import TypeGuard, TypeVar, cast

import narwhals.stable.v2 as nw
import numpy as np
from narwhals.dependencies import is_pandas_dataframe
from narwhals.typing import IntoDataFrame
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils import (
    check_array,
    column_or_1d,
)
from sklearn.utils.validation import validate_data

from ..types import Matrix, Record, Sparse
from .arguments import check_range, refuse_masked
from .frames import in_memory
from .names import frame_names, note_names, with_fitted_order

Given = TypeVar("Given")

MAX_ROWS = 2**31 - 1

# check_range looks for NaN and infinity, in the same pass as for too large values.
_NUMBERS = {
    "accept_sparse": "csr",
    "dtype": [np.float64, np.float32],
    "ensure_all_finite": False,
}
_ANY_VALUES = {
    "accept_sparse": ["csr", "csc"],
    "dtype": None,
    "ensure_all_finite": False,
}


def is_float_array(estimator: BaseEstimator, X: object) -> bool:
    """Tell whether X can skip validate_data, which costs more than predicting one row."""
    return (
        type(X) is np.ndarray
        and X.dtype in (np.float32, np.float64)
        and X.shape[1:] == (estimator.n_features_in_,)
        and len(X) > 0
        and not hasattr(estimator, "feature_names_in_")
    )


def check_features(
    estimator: BaseEstimator, X: object, *, reset: bool = False
) -> Matrix:
    """Return rows as a finite float matrix, dense or CSR."""
    if reset or not is_float_array(estimator, X):
        return checked_features(X, estimator, reset)
    _check_values(X)
    return X


@singledispatch
def checked_features(X: object, estimator: BaseEstimator, reset: bool) -> Matrix:
    """Do the work of `check_features`, unless the class of the rows has its own way."""
    refuse_masked(X=X)
    _refuse_records(estimator, X)
    matrix = _validated(estimator, in_memory(X), reset, _NUMBERS)
    _check_values(matrix)
    return matrix


def _validated(
    estimator: BaseEstimator,
    X: object,
    reset: bool,
    options: Mapping[str, object] | None,
) -> Matrix:
    """Note or check the columns of X. Then convert it, if there are options for that."""
    if (names := frame_names(X)) is None:
        if options is None:
            return validate_data(estimator, X, reset=reset, skip_check_array=True)
        return validate_data(estimator, _sound(X), reset=reset, **options)
    if reset:
        note_names(estimator, names)
    else:
        X = with_fitted_order(estimator, cast(IntoDataFrame, X), names)
    if options is None:
        return X
    # Beside other columns, scikit-learn may cast text to floats, and polars its dates.
    X = _with_cells_kept(X) if options["dtype"] is None else X
    return check_array(_sound(X), input_name="X", estimator=estimator, **options)


def as_floats(X: object) -> Matrix:
    """Return rows whose columns have been checked as a finite float matrix."""
    X = check_array(X, **_NUMBERS)
    _check_values(X)
    return X


def as_floats_or_missing(X: object) -> Matrix:
    """Return numbers as an aligned float matrix, dense or CSR, whatever their values."""
    is_floats = type(X) is np.ndarray and X.dtype in (np.float32, np.float64)
    if is_floats and isinstance(X, np.ndarray) and X.ndim == 2 and X.size > 0:
        matrix: Matrix = X
    else:
        refuse_masked(X=X)
        matrix = check_array(_sound(X), input_name="X", **_NUMBERS)
    if isinstance(matrix, np.ndarray) and not _sound(matrix).flags.aligned:
        return matrix.copy()
    return matrix


def check_table(
    estimator: BaseEstimator, X: object, *, reset: bool, as_given: bool = False
) -> Matrix:
    """Check X for members that judge its values themselves.

    It comes back as an array or a compressed matrix or, if ``as_given``, still as the
    data frame or list that it was.
    """
    refuse_masked(X=X)
    if as_given and _holds_records(X):
        return _records_as_given(estimator, X, reset)
    _refuse_records(estimator, X)
    X = in_memory(X)
    can_stay = (
        isinstance(X, list)
        or frame_names(X) is not None
        or hasattr(X, "columns")
        or hasattr(X, "iloc")
    )
    return _validated(
        estimator, X, reset, None if as_given and can_stay else _ANY_VALUES
    )


def _with_cells_kept(X: object) -> object:
    """Turn a frame into objects, if it is pandas's with text or another's with times."""
    if not is_pandas_dataframe(X):
        frame = nw.from_native(
            cast(IntoDataFrame, X), eager_only=True, pass_through=True
        )
        dtypes = frame.schema.dtypes() if isinstance(frame, nw.DataFrame) else []
        has_times = any(dtype.is_temporal() for dtype in dtypes)
        return np.array(frame.rows(), object) if has_times else X
    held = (own.categories.dtype if own.name == "category" else own for own in X.dtypes)
    return X.astype(object) if any(dtype.kind in "OU" for dtype in held) else X


def is_record(X: object) -> TypeGuard[Record]:
    """Tell whether this is one row, as a mapping from the columns' names."""
    # One of SciPy's sparse formats is a dict.
    return type(X) is dict or (isinstance(X, Mapping) and not sparse.issparse(X))


def _holds_records(X: object) -> bool:
    return is_record(X[0] if isinstance(X, list | tuple) and X else X)


def _records_as_given(
    estimator: BaseEstimator, X: object, reset: bool
) -> Matrix | list:
    """Leave it to the members to find their keys."""
    rows: list = list(X) if isinstance(X, list | tuple) else [X]
    if reset:
        keys = dict.fromkeys(chain.from_iterable(filter(is_record, rows)))
        estimator.n_features_in_ = len(keys)
        estimator.feature_names_in_ = np.array(list(map(str, keys)), object)
    return rows


def _refuse_records(estimator: BaseEstimator, X: object) -> None:
    if _holds_records(X):
        raise TypeError(
            f"This {type(estimator).__name__} takes no records. Pass "
            "pandas.DataFrame(records), or put a TableEncoder before it."
        )


def check_target(
    estimator: BaseEstimator, y: ArrayLike | Sparse | None, name: str = "y"
) -> np.ndarray:
    """Return y as a dense array without missing values, and flat if it is one column."""
    if y is None:
        raise ValueError(
            f"{type(estimator).__name__} requires y to be passed, but the target y is None."
        )
    refuse_masked(**{name: y})
    dense = y.toarray() if isinstance(y, Sparse) else y
    array = check_array(dense, ensure_2d=False, dtype=None, input_name=name)
    return column_or_1d(array, warn=True) if array.shape[1:] == (1,) else array


def check_groups(groups: ArrayLike | None, n_rows: int) -> np.ndarray | None:
    """Return the rows' groups as an array."""
    if groups is None:
        return None
    groups = np.asarray(groups)
    if groups.shape != (n_rows,):
        raise ValueError(
            f"groups needs one value for each of the {n_rows} rows, "
            f"but has shape {groups.shape}."
        )
    return groups


def _check_values(X: Matrix) -> None:
    check_range(X if isinstance(X, np.ndarray) else X.data, "X")


def _sound(X: Given) -> Given:
    """Check the size, and a compressed matrix's indices, which SciPy's conversions trust."""
    shape = getattr(X, "shape", ())
    if max(shape, default=0) > MAX_ROWS:
        raise ValueError(
            f"X may have at most {MAX_ROWS:,} rows and columns, not {shape}."
        )
    if sparse.issparse(X) and hasattr(X, "check_format"):
        X.check_format(full_check=True)
    return X


def check_weights(
    weights: ArrayLike | None, n_rows: int, name: str = "sample_weight"
) -> np.ndarray | None:
    """Return row weights as float64: finite, not negative and not all zero."""
    if weights is None:
        return None
    refuse_masked(**{name: weights})
    if np.isscalar(weights):
        weights = np.full(n_rows, weights)
    array = check_array(
        weights, ensure_2d=False, dtype=np.float64, order="C", input_name=name
    )
    if array.shape != (n_rows,):
        raise ValueError(
            f"{name} needs one weight for each of the {n_rows} rows, "
            f"but has shape {array.shape}."
        )
    if array.min() < 0:
        raise ValueError(f"{name} must not be negative, but holds {array.min()}.")
    if array.max() == 0:
        raise ValueError(f"{name} is all zero. At least one weight must be non-zero.")
    return array


def mean_weight(weights: np.ndarray) -> float:
    """Return the mean of weights whose plain sum could overflow."""
    largest = weights.max()
    return float((weights / largest).mean() * largest)


def present_rows(weights: np.ndarray | None, n_rows: int) -> np.ndarray:
    """List the rows that count, as int32: a row of weight 0 is an absent row."""
    if weights is None:
        return np.arange(n_rows, dtype=np.int32)
    return np.flatnonzero(weights).astype(np.int32)


def as_output(values: np.ndarray, X: object) -> np.ndarray:
    """Cast predictions: they are float64 unless the input is float32."""
    dtype = getattr(X, "dtype", None)  # of a data frame, this could be a column
    is_float32 = isinstance(dtype, np.dtype) and dtype == np.float32
    return values.astype(np.float32 if is_float32 else np.float64, copy=False)


def row_blocks(n_rows: int, row_size: int) -> list[slice]:
    """Cut rows of ``row_size`` values into blocks of about a million values."""
    step = max((1 << 20) // max(row_size, 1), 1)
    return [slice(first, first + step) for first in range(0, n_rows, step)]
