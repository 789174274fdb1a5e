"""Finding and reading columns, and warning where a frame's labels disagree with its positions."""

from collections.abc import Hashable, Sequence
from itertools import combinations
from numbers import Integral

import narwhals
import narwhals.stable.v2 as nw
import numpy as np
from sklearn.base import BaseEstimator

from ..warning import warn


def array_of(series: narwhals.Series) -> np.ndarray:
    """Return a narwhals series as an array. Integers too wide for NumPy are objects."""
    if series.dtype in (nw.Int128, nw.UInt128):
        return np.array(series.to_list(), object)
    return series.to_numpy()


def is_missing_cell(cell: object) -> bool:
    """Tell whether a cell is None, NaN, NaT or pandas's NA."""
    if isinstance(cell, str):
        return False
    # NaN and NaT differ from themselves, and pandas's NA answers with itself.
    is_same = cell == cell
    return cell is None or not isinstance(is_same, bool | np.bool_) or not is_same


def warn_if_reordered(**arguments: object) -> None:
    """Warn if two pandas arguments have the same row labels in different orders.

    Other labels altogether say nothing, as after a split and a reset of one index.
    """
    indexes = {
        name: one.index
        for name, one in arguments.items()
        if hasattr(one, "iloc") and hasattr(one, "index")
    }
    for (name, index), (other_name, other) in combinations(indexes.items(), 2):
        is_alike = (len(index), index.nlevels) == (len(other), other.nlevels)
        if not is_alike or index.equals(other):
            continue
        if index.isin(other).all() and other.isin(index).all():
            warn(
                f"The indexes of {name} and {other_name} differ: they have the same labels "
                "in another order. Rows are paired by position, not by label. To pair "
                f"them by label pass {other_name}.loc[{name}.index]; if the positions are "
                f"right, pass {other_name}.to_numpy()."
            )
            return


def check_integer_names(estimator: BaseEstimator, X: object, reset: bool) -> None:
    """Note or compare columns named by integers, which scikit-learn takes as unnamed."""
    names = getattr(X, "columns", ()) if hasattr(X, "iloc") else ()
    if not (len(names) and all(isinstance(name, Integral) for name in names)):
        return
    names, known = np.array(list(names)), getattr(estimator, "_integer_names_", None)
    if reset:
        estimator._integer_names_ = names
    elif known is not None and len(known) == len(names):
        is_moved = (names != known) & np.isin(names, known)
        if is_moved.any() and np.isin(known, names).all():
            warn(
                f"X has the columns that {type(estimator).__name__} was fitted with in "
                f"another order: {names[is_moved][:10].tolist()} stand where "
                f"{known[is_moved][:10].tolist()} stood. Columns named by integers are "
                "taken by position, so put them in the fitted order."
            )


def find_columns(
    chosen: str | int | Sequence[str | int] | np.ndarray,
    n_columns: int,
    names: Sequence[Hashable] | np.ndarray | None,
    parameter: str,
    from_end: bool = True,
) -> list[int]:
    """Return the positions of columns given by name, by position or by a mask.

    An integer is a position if it can be one, negative too if ``from_end``.
    """
    items: list[object] = (
        [chosen] if isinstance(chosen, str | int | Integral) else list(chosen)
    )
    if items and all(isinstance(item, bool | np.bool_) for item in items):
        if len(items) != n_columns:
            raise ValueError(
                f"{parameter} is a mask of {len(items)} values, but X has "
                f"{n_columns} columns."
            )
        return np.flatnonzero(np.array(items)).tolist()
    places = {} if names is None else {name: i for i, name in enumerate(names)}
    positions = range(-n_columns if from_end else 0, n_columns)
    return [_find_column(item, positions, places, parameter) for item in items]


def _find_column(
    item: object, positions: range, places: dict[Hashable, int], parameter: str
) -> int:
    if isinstance(item, bool) or not isinstance(item, str | Integral):
        raise ValueError(f"{parameter} must hold names or positions, got {item!r}.")
    key = item if isinstance(item, str) else int(item)
    if isinstance(key, int) and key in positions:
        place = key % positions.stop
        if places.get(key, place) != place:
            warn(
                f"{parameter} holds {item}, which is taken as a position, but the column "
                f"named {item} is at position {places[key]}. Give a mask, or name the "
                "columns by strings."
            )
        return place
    if key in places:
        return places[key]
    known = f"its columns are {list(places)[:30]}" if places else "it has no names"
    if isinstance(item, str):
        raise ValueError(f"{parameter} names {item!r}, which X lacks: {known}.")
    raise ValueError(
        f"{parameter} holds the position {item}, which X lacks: it has "
        f"{positions.stop} columns."
    )
