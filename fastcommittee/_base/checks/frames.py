"""Finding and reading columns, and noticing where a frame's labels disagree with its positions."""

from collections.abc import Hashable, Mapping, Sequence
from contextlib import suppress
from itertools import combinations
from numbers import Integral
from typing import TYPE_CHECKING, TypeGuard, TypeVar, TypeVarTuple, cast

import narwhals
import narwhals.stable.v2 as nw
import numpy as np

from ..warning import warn
from .views import without_views

if TYPE_CHECKING:
    import dask.dataframe
    import pandas

Given = TypeVar("Given")
Arguments = TypeVarTuple("Arguments")


def is_dask_frame(X: object) -> TypeGuard["dask.dataframe.DataFrame"]:
    """Tell whether X is a Dask data frame, quickly enough for a single row."""
    return "dask" in type(X).__module__ and narwhals.dependencies.is_dask_dataframe(X)


def _is_dask_collection(given: object) -> bool:
    return hasattr(type(given), "__dask_graph__")


def all_in_memory(*given: *Arguments) -> tuple[*Arguments]:
    """Apply `in_memory` to several arguments.

    Dask's are computed together, since each run of a shuffle may order the rows anew.
    """
    if any(map(_is_dask_collection, given)):
        from dask import compute

        given = compute(*given, traverse=False)
    return cast("tuple[*Arguments]", tuple(map(in_memory, given)))


def in_memory(given: Given) -> Given:
    """Return an argument in a form that NumPy and narwhals can read, with all its labels.

    Dask's collections are computed. NumPy would take them too, but without their names.
    """
    if _is_dask_collection(given):
        given = given.compute()  # type: ignore[attr-defined]
    arrow = narwhals.dependencies.get_pyarrow()
    if arrow is None:
        return given
    if isinstance(given, arrow.RecordBatch):
        return without_views(arrow.Table.from_batches([given]))
    # pandas holds Arrow's views of text, but cannot convert them.
    if narwhals.dependencies.is_pandas_series(given) and "_view" in str(given.dtype):
        return type(given)(given.tolist(), given.index, object, given.name)
    return without_views(given)


def array_of(series: narwhals.Series) -> np.ndarray:
    """Return a narwhals series as an array. What NumPy has no type for is objects."""
    if series.dtype not in (nw.Int128, nw.UInt128):
        with suppress(NotImplementedError):  # as of Arrow's views of text, in pandas
            return series.to_numpy()
    return np.array(series.to_list(), object)


def is_missing_cell(cell: object) -> bool:
    """Tell whether a cell is None, NaN, NaT or pandas's NA."""
    if isinstance(cell, str):
        return False
    # NaN and NaT differ from themselves, and pandas's NA answers with itself.
    is_same = cell == cell
    return cell is None or not isinstance(is_same, bool | np.bool_) or not is_same


def describe_reordered(arguments: Mapping[str, object]) -> str | None:
    """Say so if two pandas arguments have the same row labels in different orders.

    Other labels altogether say nothing, as after a split and a reset of one index.
    """
    indexes = {
        name: one.index
        for name, one in arguments.items()
        if hasattr(one, "iloc") and hasattr(one, "index")
    }
    for (name, index), (other_name, other) in combinations(indexes.items(), 2):
        if not _is_permuted(index, other):
            continue
        by_label = f"To pair them by label, pass {other_name}.loc[{name}.index]."
        if not index.is_unique:
            by_label = "As labels repeat, sort or shuffle them together, in one frame."
        return (
            f"The indexes of {name} and {other_name} differ: they have the same labels in "
            f"another order, and rows are paired by position. {by_label} If the positions "
            f"are right, as when only one index was reset, pass {other_name}.to_numpy()."
        )
    return None


def warn_if_reordered(**arguments: object) -> None:
    """Warn if two pandas arguments have the same row labels in different orders."""
    if message := describe_reordered(arguments):
        warn(message)


def _is_permuted(index: "pandas.Index", other: "pandas.Index") -> bool:
    """Tell whether each label is in both equally often, but not in the same places."""
    is_alike = (len(index), index.nlevels) == (len(other), other.nlevels)
    if not is_alike or index.equals(other):
        return False
    if not index.isin(other).all():
        return False
    first, second = np.split(index.append(other).factorize()[0], 2)
    return bool((first != second).any() and (np.sort(first) == np.sort(second)).all())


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
