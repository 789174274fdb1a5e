"""Checks of the arrays that users pass to the estimators."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import (
    _safe_indexing,
    assert_all_finite,
    check_array,
    column_or_1d,
)
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import validate_data

from .arguments import check_range, refuse_masked

MAX_ROWS = 2**31 - 1

# check_range looks for NaN and infinity, in the same pass as for too large values.
_NUMBERS = {
    "accept_sparse": "csr",
    "dtype": [np.float64, np.float32],
    "ensure_all_finite": False,
}


@dataclass(frozen=True)
class Validation:
    """The validation rows of a call to ``fit``."""

    X: Any
    y: Any
    weights: Any = None

    def on_rows(self, rows: Any) -> "Validation":
        """Return some of the rows."""
        weights = None if self.weights is None else self.weights[rows]
        return Validation(_safe_indexing(self.X, rows), self.y[rows], weights)


def given_validation(X_val: Any, y_val: Any, weights: Any) -> Validation | None:
    """Bundle the validation arguments of ``fit``, which come together or not at all."""
    if X_val is None and y_val is None and weights is None:
        return None
    if X_val is None or y_val is None:
        raise ValueError("Validation rows need both X_val and y_val.")
    return Validation(X_val, y_val, weights)


def check_features(estimator: Any, X: Any) -> Any:
    """Return the rows to predict as a finite float matrix, dense or CSR."""
    # validate_data costs more than a committee's prediction of one row.
    if not (
        type(X) is np.ndarray
        and X.dtype in (np.float32, np.float64)
        and X.shape[1:] == (estimator.n_features_in_,)
        and len(X) > 0
        and not hasattr(estimator, "feature_names_in_")
    ):
        refuse_masked(X=X)
        X = validate_data(estimator, _sound(X), reset=False, **_NUMBERS)
    _check_values(X)
    return X


def check_examples(estimator: Any, X: Any, y: Any, *, reset: bool) -> tuple[Any, Any]:
    """Return X as a finite float matrix, dense or CSR, and y as an array."""
    refuse_masked(X=X, y=y)
    X, y = validate_data(
        estimator, _sound(X), y, reset=reset, multi_output=True, **_NUMBERS
    )
    _check_values(X)
    return X, y.toarray() if sparse.issparse(y) else y


def as_floats(X: Any) -> Any:
    """Return rows whose columns have been checked as a finite float matrix."""
    X = check_array(X, **_NUMBERS)
    _check_values(X)
    return X


def as_floats_or_missing(X: Any) -> Any:
    """Return numbers as an aligned float matrix, dense or CSR, whatever their values."""
    is_ready = type(X) is np.ndarray and X.dtype in (np.float32, np.float64)
    if not (is_ready and X.ndim == 2 and X.size > 0):
        refuse_masked(X=X)
        X = check_array(_sound(X), input_name="X", **_NUMBERS)
    return X if sparse.issparse(X) or _sound(X).flags.aligned else X.copy()


def check_table(estimator: Any, X: Any, *, reset: bool, as_given: bool = False) -> Any:
    """Check X for members that judge its values themselves.

    It comes back as an array or a compressed matrix or, if ``as_given``, still as the
    data frame or list that it was.
    """
    refuse_masked(X=X)
    if as_given and (
        isinstance(X, list) or hasattr(X, "columns") or hasattr(X, "iloc")
    ):
        return validate_data(estimator, X, reset=reset, skip_check_array=True)
    return validate_data(
        estimator,
        _sound(X),
        reset=reset,
        accept_sparse=["csr", "csc"],
        dtype=None,
        ensure_all_finite=False,
    )


def check_target(estimator: Any, y: Any) -> np.ndarray:
    """Return y as an array without gaps, and flat if it is a single column."""
    if y is None:
        raise ValueError(
            f"{type(estimator).__name__} requires y to be passed, but the target y is None."
        )
    refuse_masked(y=y)
    y = check_array(y, ensure_2d=False, dtype=None, input_name="y", estimator=estimator)
    return column_or_1d(y, warn=True) if y.shape[1:] == (1,) else y


def check_groups(groups: Any, n_rows: int) -> np.ndarray | None:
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


def _check_values(X: Any) -> None:
    check_range(X if isinstance(X, np.ndarray) else X.data, "X")


def _sound(X: Any) -> Any:
    """Check the size, and a compressed matrix's indices, which SciPy's conversions trust."""
    if max(getattr(X, "shape", ()), default=0) > MAX_ROWS:
        raise ValueError(
            f"X may have at most {MAX_ROWS:,} rows and columns, not {X.shape}."
        )
    if sparse.issparse(X) and hasattr(X, "check_format"):
        X.check_format(full_check=True)
    return X


def check_numbers(y: Any) -> np.ndarray:
    """Return regression targets as finite float64."""
    try:
        y = np.asarray(y, np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"A regressor needs numbers as y: {error}") from error
    assert_all_finite(y, input_name="y")
    return y


def check_weights(
    weights: Any, n_rows: int, name: str = "sample_weight"
) -> np.ndarray | None:
    """Return row weights as float64: finite, not negative and not all zero."""
    if weights is None:
        return None
    refuse_masked(**{name: weights})
    if np.isscalar(weights):
        weights = np.full(n_rows, weights)
    weights = check_array(
        weights, ensure_2d=False, dtype=np.float64, order="C", input_name=name
    )
    if weights.shape != (n_rows,):
        raise ValueError(
            f"{name} needs one weight for each of the {n_rows} rows, "
            f"but has shape {weights.shape}."
        )
    if weights.min() < 0:
        raise ValueError(f"{name} must not be negative, but holds {weights.min()}.")
    if weights.max() == 0:
        raise ValueError(f"{name} is all zero. At least one weight must be non-zero.")
    return weights


def present_rows(weights: np.ndarray | None, n_rows: int) -> np.ndarray:
    """List the rows that count, as int32: a row of weight 0 is an absent row."""
    if weights is None:
        return np.arange(n_rows, dtype=np.int32)
    return np.flatnonzero(weights).astype(np.int32)


def check_labels(y: np.ndarray, name: str = "y") -> None:
    """Refuse what cannot be classes: gaps, a mix of text and numbers, or measurements."""
    if y.dtype == object:
        types = set(map(type, y.flat))
        if gaps := {kind.__name__ for kind in types} & {
            "NoneType",
            "NAType",
            "NaTType",
        }:
            raise ValueError(
                f"{name} has a gap ({gaps.pop()}). Fill or drop such rows."
            )
        if len({issubclass(kind, str) for kind in types}) > 1:
            raise ValueError(
                f"{name} mixes text with numbers or NaN. Give it one type."
            )
    if not _are_codes(y, len(y) // 2):  # too few for its warning of many classes
        check_classification_targets(y)


def _are_codes(y: np.ndarray, n_classes: int) -> bool:
    """Tell whether y is a column of integers from 0 to ``n_classes - 1``."""
    is_integer = y.ndim == 1 and y.size > 0 and y.dtype.kind in "iu"
    return bool(is_integer and y.min() >= 0 and y.max() < n_classes)


def encode_labels(y: np.ndarray, classes: np.ndarray, name: str = "y") -> np.ndarray:
    """Return each label's place among the sorted classes, as int32."""
    if _are_codes(classes, len(classes)) and _are_codes(y, len(classes)):
        return y.astype(np.int32)
    if y.dtype == object:
        check_labels(y, name)
    elif y.dtype == classes.dtype:  # the usual case, without another sort
        codes = np.searchsorted(classes, y).clip(max=len(classes) - 1)
        if (classes[codes] == y).all():
            return codes.astype(np.int32)
    labels, inverse = np.unique(y, return_inverse=True)
    places = {label: place for place, label in enumerate(classes.tolist())}
    if unknown := [label for label in labels.tolist() if label not in places]:
        raise ValueError(
            f"{name} has classes that the model was not set up for: {unknown[:10]}. "
            f"Its classes are {classes}."
        )
    return np.array([places[label] for label in labels.tolist()], np.int32)[inverse]


def as_output(values: np.ndarray, X: Any) -> np.ndarray:
    """Cast predictions: they are float64 unless the input is float32."""
    dtype = getattr(X, "dtype", None)  # of a data frame, this could be a column
    is_float32 = isinstance(dtype, np.dtype) and dtype == np.float32
    return values.astype(np.float32 if is_float32 else np.float64, copy=False)


def class_weights(
    class_weight: Any, classes: np.ndarray, y: np.ndarray, weights: np.ndarray | None
) -> np.ndarray | None:
    """Return a weight for each class. ``"balanced"`` counts rows by their weights."""
    if class_weight is None:
        return None
    if class_weight == "balanced":
        totals = np.bincount(encode_labels(y, classes), weights, len(classes))
        share = totals.sum() / np.count_nonzero(totals)
        return np.divide(share, totals, out=np.zeros(len(totals)), where=totals > 0)
    labels = classes.tolist()
    # A fold may lack a class that the dict names; a misspelt name leaves one unnamed.
    if (unknown := set(class_weight) - set(labels)) and set(labels) - set(class_weight):
        raise ValueError(
            f"class_weight names {unknown}, but the classes are {classes}."
        )
    chosen = [class_weight.get(label, 1.0) for label in labels]
    return check_weights(chosen, len(labels), "class_weight")


def row_blocks(n_rows: int, row_size: int) -> list[slice]:
    """Cut rows of ``row_size`` values into blocks of about a million values."""
    step = max((1 << 20) // max(row_size, 1), 1)
    return [slice(first, first + step) for first in range(0, n_rows, step)]
