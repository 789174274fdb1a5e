"""The names of a frame's columns, for the estimators that take it as a matrix.

They come through narwhals, since which frames scikit-learn can name depends on its version.
"""

import os
from collections.abc import Hashable, Sequence
from numbers import Integral

import narwhals as nw
import numpy as np
from narwhals.typing import IntoDataFrame
from sklearn.base import BaseEstimator

from ..warning import warn

SHOWN = 5
IF_LARGE = "if the table is larger than memory, pass dask.dataframe.read_parquet(path)"


def frame_names(X: object) -> list[Hashable] | None:
    """Return the names of a data frame's columns, and None for any other X."""
    if isinstance(X, np.ndarray | list):  # asking narwhals would slow a single row
        return None
    if isinstance(X, str | bytes | os.PathLike):
        raise ValueError(
            "X is text or a path, and not a table. Read JSON with json.loads first, and a "
            f"file with pandas.read_csv or the like. Or, {IF_LARGE}."
        )
    if nw.dependencies.is_pandas_like_dataframe(X):
        return list(X.columns)  # type: ignore[attr-defined]
    frame = nw.from_native(X, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        raise TypeError(
            f"X is a lazy frame. Call its collect() first or, {IF_LARGE}. A polars "
            "LazyFrame writes such files by sink_parquet(path)."
        )
    return list(frame.columns) if isinstance(frame, nw.DataFrame) else None


def note_names(estimator: BaseEstimator, names: Sequence[Hashable]) -> None:
    """Note a training frame's columns. As in scikit-learn, only text makes feature names."""
    estimator.n_features_in_ = len(names)
    spelt = np.array(list(map(str, names)), object)
    if _has_text(names):
        estimator.feature_names_in_ = spelt
    elif all(isinstance(name, Integral) for name in names):
        estimator._integer_names_ = np.array(names)
    else:
        estimator._spelt_names_ = spelt


def with_fitted_order(
    estimator: BaseEstimator, X: IntoDataFrame, names: Sequence[Hashable]
) -> IntoDataFrame:
    """Return a later frame with its columns in the fitted order, or refuse its names.

    The drop-in classes do as scikit-learn's: they refuse feature names in another order,
    and take any other columns by position.
    """
    known, given = _noted_names(estimator), list(map(str, names))
    places = {name: place for place, name in enumerate(given)}
    is_alike = len(known) == len(given) == len(places) and set(known) == places.keys()
    if is_alike and known != given and not estimator._is_drop_in:
        return _on_columns(X, [places[name] for name in known])
    owner = type(estimator).__name__
    had_text, has_text = hasattr(estimator, "feature_names_in_"), _has_text(names)
    if had_text and has_text and known != given:
        raise ValueError(_describe_mismatch(known, given))
    if len(given) != estimator.n_features_in_:
        raise ValueError(
            f"X has {len(given)} features, but {owner} is expecting "
            f"{estimator.n_features_in_} features as input."
        )
    if has_text and not had_text:
        warn(f"X has feature names, but {owner} was fitted without feature names")
    elif had_text and not has_text:
        warn(
            f"X does not have valid feature names, but {owner} was fitted with "
            "feature names"
        )
    # The numbers that pandas gives to the columns of a bare array identify nothing.
    if is_alike or list(names) != list(range(len(names))):
        _warn_of_moved(known, places, owner)
    return X


def _has_text(names: Sequence[Hashable]) -> bool:
    return any(isinstance(name, str) for name in names)


def _noted_names(estimator: BaseEstimator) -> list[str]:
    for attribute in "feature_names_in_", "_integer_names_", "_spelt_names_":
        if (names := getattr(estimator, attribute, None)) is not None:
            return list(map(str, names.tolist()))
    return []


def _on_columns(X: IntoDataFrame, places: list[int]) -> IntoDataFrame:
    if nw.dependencies.is_pandas_like_dataframe(X):
        return X.iloc[:, places]  # type: ignore[attr-defined]
    return nw.from_native(X, eager_only=True)[:, places].to_native()


def _warn_of_moved(known: list[str], places: dict[str, int], owner: str) -> None:
    if len(places) < len(known):  # a repeated name has no one place
        return
    moved = [name for i, name in enumerate(known) if places.get(name, i) != i]
    if moved:
        warn(
            f"X has columns that {owner} was fitted with in another order: "
            f"{', '.join(moved[:SHOWN])}. Columns whose names are not text are taken by "
            "position, as in scikit-learn, so put them in the fitted order."
        )


def _describe_mismatch(known: list[str], given: list[str]) -> str:
    """Say how the names differ, in the words that scikit-learn's checks expect."""
    lines = ["The feature names should match those that were passed during fit."]
    differences = {
        "Feature names unseen at fit time:": set(given) - set(known),
        "Feature names seen at fit time, yet now missing:": set(known) - set(given),
    }
    for heading, names in differences.items():
        if names:
            lines += [heading, *(f"- {name}" for name in sorted(names)[:SHOWN])]
        if len(names) > SHOWN:
            lines.append("- ...")
    if len(lines) == 1:
        lines.append("Feature names must be in the same order as they were in fit.")
    return "\n".join(lines) + "\n"
