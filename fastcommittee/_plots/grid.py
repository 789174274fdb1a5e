"""The values of one column at which to ask a model, and rows that are given those values."""

import warnings
from functools import singledispatch
from typing import NamedTuple, TypeAlias

import narwhals.stable.v2 as nw
import numpy as np
from narwhals.typing import IntoDataFrame

from .._base.checks.frames import find_columns, in_memory
from .._base.types import ColumnChoice, Matrix, Sparse, TableLike
from .._tables.columns.field import ReadOptions
from .._tables.schema import Columns
from .._tables.sources.matching import declared_columns
from .._tables.sources.records import Records, as_records
from .._tables.sources.table import Table

Sliceable: TypeAlias = Records | Matrix | IntoDataFrame

MAX_POINTS, MAX_LEVELS = 30, 20
TAIL = 0.01  # left out at each end, so that an outlier does not take up the axis


class Grid(NamedTuple):
    """Some rows of X, each with another value in one column.

    The values are copied from those rows, so they keep their type and spelling.

    Attributes
    ----------
    points : ndarray or list of str
        For the axis: numbers or dates in order, or levels with the commonest first.
    rows : ndarray
        One for each point and then, if the column has missing values, one with that.
    """

    place: int
    name: str
    points: np.ndarray | list[str]
    rows: np.ndarray
    n_left_out: int = 0


def as_sliceable(X: TableLike) -> Sliceable:
    """Return records, a frame or a sparse matrix as such, and all else as an array."""
    if (records := as_records(X)) is not None:
        return records
    X = in_memory(X)
    if isinstance(X, Sparse):
        return X.tocsr()
    if hasattr(X, "columns"):
        return X
    is_numeric = (array := np.asarray(X)).dtype.kind in "biufMm"
    if array.ndim != 2:
        raise ValueError(f"X must be rows x columns, got shape {array.shape}.")
    return array if is_numeric else np.array(X, object)


def make_grid(
    X: Sliceable, column: int | str, categorical_features: ColumnChoice
) -> Grid:
    """Read a column as the models do, and choose among its values."""
    table = Table(X[:1].toarray() if isinstance(X, Sparse) else X)
    if np.ndim(column) != 0:
        raise ValueError(f"column must be one name or position, got {column!r}.")
    (place,) = find_columns(column, table.n_columns, table.names, "column")
    is_declared = place in declared_columns(categorical_features, table)
    with warnings.catch_warnings():  # the fit gave them
        warnings.simplefilter("ignore", UserWarning)
        own = _one_column(X, place)
        read = Columns.learn(
            own, ReadOptions([0] if is_declared else None, max_categories=MAX_LEVELS)
        )
        values, levels, kind = _ordered(read, Table(own))
    name = table.name(place)
    missing = np.flatnonzero(np.isnan(values))[:1]
    distinct, firsts = np.unique(values, return_index=True)
    if not (n_present := len(distinct) - len(missing)):
        raise ValueError(f"Column {name!r} has only missing values.")
    if levels:
        rows = np.append(firsts[: min(n_present, MAX_LEVELS)], missing)
        return Grid(place, name, levels[:MAX_LEVELS], rows, len(levels[MAX_LEVELS:]))
    chosen = _spread(distinct[:n_present], values)
    points = distinct[chosen]
    if kind == "time":
        points = (points * 1e3).astype("M8[ms]")
    elif kind == "duration":
        name += " (seconds)"
    return Grid(place, name, points, np.append(firsts[chosen], missing))


def _ordered(read: Columns, table: Table) -> tuple[np.ndarray, list[str], str]:
    """Return a column's numbers, or else its levels' ranks and the levels, and its kind."""
    field = read.schema.main_fields.get(0)
    if field is not None and field.is_ordered:
        return read.matrix().values[:, 0], [], field.kind
    column = table.column(0)
    if field is None and not column.labels:  # a constant
        return column.values, [], column.kind
    column = column.as_labels()
    order = np.lexsort((np.array(column.labels, object), -column.counts()))
    order = order[[bool(column.labels[i]) for i in order]]
    ranks = np.full(len(column.labels), np.nan)
    ranks[order] = np.arange(len(order))
    return ranks[column.values], [column.labels[i] for i in order], "category"


def _spread(distinct: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Choose distinct values: half by the rows' quantiles, and half evenly between."""
    if len(distinct) <= MAX_POINTS:
        return np.arange(len(distinct))
    shares = np.linspace(TAIL, 1 - TAIL, MAX_POINTS // 2)
    quantiles = np.nanquantile(values, shares, method="nearest")
    if quantiles[0] == quantiles[-1]:  # nearly every row has one value
        quantiles = np.quantile(distinct, np.r_[0, shares], method="nearest")
    # Half a step along, or in a uniform column they would fall on the quantiles.
    even = np.linspace(quantiles[0], quantiles[-1], 2 * len(shares) - 1)[1::2]
    return np.unique(np.searchsorted(distinct, np.r_[quantiles, even]))


@singledispatch
def _one_column(X: Sliceable, place: int) -> Sliceable:
    if isinstance(X, np.ndarray):
        return X[:, [place]]
    if isinstance(X, Sparse):
        return X[:, [place]].toarray()
    return _frame(X)[:, [place]].to_native()


def _frame(X: Sliceable) -> nw.DataFrame:
    assert not isinstance(X, Records | np.ndarray)
    return nw.from_native(X, eager_only=True)


_one_column.register(Records, lambda X, place: X.on_columns([place]))


@singledispatch
def with_value(X: Sliceable, rows: np.ndarray, place: int, source: int) -> TableLike:
    """Return some rows, all with the value that the source row has in one column."""
    if isinstance(X, np.ndarray | Sparse):
        some = X[rows] if isinstance(X, np.ndarray) else X[rows].toarray()
        some[:, place] = X[source, place]
        return some
    frame = _frame(X)
    column = frame.get_column(frame.columns[place])[np.full(len(rows), source)]
    return frame[rows, :].with_columns(column).to_native()


@with_value.register(Records)
def _(X: Records, rows: np.ndarray, place: int, source: int) -> TableLike:
    cell = {X.names[place]: X.rows[source].get(X.names[place])}
    first, *others = (X.rows[row] | cell for row in rows.tolist())
    return [dict.fromkeys(X.names) | first, *others]  # a column must be in some record
