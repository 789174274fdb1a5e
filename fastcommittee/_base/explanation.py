"""Predictions shared out among the user's own columns."""

import datetime as dt
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import islice
from numbers import Real
from typing import TYPE_CHECKING, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
from sklearn.base import BaseEstimator

from .checks.frames import array_of, is_missing_cell
from .types import Sparse

if TYPE_CHECKING:
    import shap

SHOWN_ITEMS = 4  # of a list
DAY = 86400  # seconds
DAYS_BEFORE_1970 = dt.date(1970, 1, 1).toordinal() - 1


class Parsed(NamedTuple):
    """What a model read in a column of text. A "time" or a "duration" is in seconds."""

    kind: str
    values: np.ndarray


@dataclass(frozen=True, eq=False, repr=False)
class Explanation:
    """What each column adds to each row's prediction, as ``explain`` returns it.

    ``base_values + values.sum(axis=1)`` is what the model gives for the rows.

    Attributes
    ----------
    values : ndarray of shape (n_samples, n_features[, n_outputs])
        The contributions. For two classes they are those to the second.
    base_values : ndarray of shape (n_samples[, n_outputs])
        What the model gives before it knows any column.
    data : ndarray of shape (n_samples, n_features)
        The rows as they were given, with NaN for a missing value: numbers, or objects if
        any column holds something else.
    feature_names : list of str
        The columns' names, or x0, x1, ... for an array.
    output_names : list or None
        The class or the output at each place of the last axis, if there is that axis.
    """

    values: np.ndarray
    base_values: np.ndarray
    data: np.ndarray
    feature_names: list[str]
    output_names: Sequence[object] | None = None
    _parsed: Mapping[int, Parsed] = field(default_factory=dict)

    def __repr__(self) -> str:
        sizes = zip(self.values.shape, ("rows", "columns", "outputs"), strict=False)
        return f"<Explanation of {' x '.join(f'{n:,} {what}' for n, what in sizes)}>"

    def to_shap(self) -> "shap.Explanation":
        """Convert to the ``Explanation`` of the shap package, for its plots.

        Returns
        -------
        shap.Explanation
            Its ``data`` are numbers, by which shap places and colours points: a date is
            a year with a fraction, and a duration is in days. Text such as ``$1,077.47``
            or ``25/03/2024`` is the value that the model read, and other text is its place
            in alphabetical order. Its ``display_data`` are the values as they were given.
            There, and in names with two or more, dollar signs are escaped for matplotlib.
        """
        try:
            import shap
        except ImportError as error:
            raise ImportError("to_shap needs the shap package: install it.") from error
        if self.data.dtype == object:
            pairs = [
                _for_shap(cells, self._parsed.get(place))
                for place, cells in enumerate(self.data.T)
            ]
            numbers, shown = map(np.column_stack, zip(*pairs, strict=True))
        else:  # shap takes percentiles, which booleans do not have
            numbers, shown = self.data.astype(np.float64), None
        names = self.output_names
        return shap.Explanation(
            self.values,
            self.base_values,
            numbers,
            shown,
            feature_names=list(map(_plain_name, self.feature_names)),
            output_names=None if names is None else list(map(_plain_name, names)),
        )


def explanation_of(
    model: BaseEstimator,
    X: object,
    values: np.ndarray,
    base: np.ndarray,
    places: Sequence[int] | None = None,
    parse: Callable[[int], Parsed | None] = lambda place: None,
) -> Explanation:
    """Wrap values (rows x columns x outputs) and their base ([rows x] outputs).

    ``places`` says where the model's columns are in X, if not all in order. ``parse``
    gives what the model read in one of its columns, and is asked about those with text.
    """
    n_rows, n_columns, n_outputs = values.shape
    base = np.broadcast_to(base, (n_rows, n_outputs)).copy()
    names = fitted_names(model) or [f"x{place}" for place in range(n_columns)]
    data = _cells(X) if places is None else _cells(X)[:, places]
    parsed = {
        place: Parsed(found.kind, np.array(found.values, np.float64))
        for place in _places_of_text(data)
        if (found := parse(place)) is not None
    }
    if n_outputs == 1:
        return Explanation(values[..., 0], base[:, 0], data, names, None, parsed)
    outputs = getattr(model, "classes_", np.arange(n_outputs)).tolist()
    return Explanation(values, base, data, names, outputs, parsed)


def _places_of_text(data: np.ndarray) -> list[int]:
    if data.dtype != object:
        return []
    has_text = [any(isinstance(cell, str | bytes) for cell in own) for own in data.T]
    return np.flatnonzero(has_text).tolist()


def fitted_names(model: BaseEstimator) -> list[str]:
    """Return the names of the columns that a model was fitted on; none for an array."""
    names = getattr(model, "feature_names_in_", getattr(model, "_integer_names_", ()))
    return list(map(str, names))


def spell_cell(cell: object) -> str:
    """Write one value of ``data`` for a reader."""
    if cell != cell:
        return "missing"
    if isinstance(cell, float | np.floating):
        return f"{cell:.0f}" if 1e4 <= abs(float(cell)) < 1e15 else f"{cell:.4g}"
    if isinstance(cell, list | tuple | set | frozenset):
        more = ["..."] if len(cell) > SHOWN_ITEMS else []
        return ", ".join([*map(spell_cell, islice(cell, SHOWN_ITEMS)), *more]) or "none"
    return str(cell).removesuffix(" 00:00:00")


def _cells(X: object) -> np.ndarray:
    """Copy a table into one array."""
    if isinstance(X, Sparse):
        return X.toarray()
    if nw.dependencies.is_into_dataframe(X):
        frame = nw.from_native(X, eager_only=True)
        # Renamed, since polars takes some names for patterns.
        columns = [column.alias("column") for column in frame.iter_columns()]
        arrays = list(map(array_of, columns))
        if all(array.dtype.kind in "iuf" and array.ndim == 1 for array in arrays):
            return np.column_stack(arrays)
        cells = np.empty((len(arrays[0]), len(arrays)), object)
        for place, column in enumerate(columns):
            cells[:, place] = np.fromiter(map(_as_shown, column.to_list()), object)
            cells[np.asarray(column.is_null(), bool), place] = np.nan
        return cells
    with suppress(ValueError):  # a cell may be a list
        if (array := np.array(X)).dtype.kind in "biuf":
            return array
        X = array.astype("M8[us]") if array.dtype.kind == "M" else X
    # Not by a ufunc, which warns if Python has compared a NaN on the way.
    cells = np.array(X, object)
    return np.fromiter(map(_as_shown, cells.flat), object).reshape(cells.shape)


def _as_shown(cell: object) -> object:
    """Return NaN for a missing value, and a list for an array, which compares as a whole."""
    if isinstance(cell, np.ndarray):
        return cell.tolist()
    return np.nan if is_missing_cell(cell) else cell


class _Spelt(float):
    """A number that prints as its cell was written. As text, each would get a tick."""

    text = ""

    def __str__(self) -> str:
        return self.text


def _spelt(number: float, cell: object) -> _Spelt:
    spelt = _Spelt(number)
    spelt.text = _escaped(spell_cell(cell))
    return spelt


def _escaped(text: str) -> str:
    """Keep matplotlib from reading $...$ as mathematics."""
    return text.replace("$", r"\$")


def _as_time(cell: dt.timedelta | dt.date | str) -> _Spelt:
    if isinstance(cell, dt.timedelta):
        return _spelt(cell / dt.timedelta(days=1), cell)
    date = cell if isinstance(cell, dt.date) else dt.datetime.fromisoformat(cell)
    seconds = 0
    if isinstance(date, dt.datetime):
        seconds = 3600 * date.hour + 60 * date.minute + date.second
    return _spelt(_year_after(date.toordinal() - 1 + seconds / DAY), cell)


def _year_after(n_days: float) -> float:
    """Return the year, with a fraction, so many days after the start of the year 1."""
    return 1 + n_days / 365.2425


def _on_axis(kind: str, value: float) -> float:
    if kind == "time":
        return _year_after(DAYS_BEFORE_1970 + value / DAY)
    return value / DAY if kind == "duration" else value


def _for_shap(
    cells: np.ndarray, parsed: Parsed | None
) -> tuple[np.ndarray, np.ndarray]:
    """Return a column as numbers, and as it is to be shown."""
    is_present, shown = cells == cells, cells.copy()
    if parsed is not None:
        numbers = [_on_axis(parsed.kind, value) for value in parsed.values.tolist()]
        shown[:] = list(map(_spelt, numbers, cells))
        return np.array(numbers), shown
    if all(isinstance(cell, Real | Decimal | np.bool_) for cell in cells):
        return cells.astype(np.float64), cells.astype(np.float64).astype(object)
    with suppress(TypeError, ValueError):
        shown[is_present] = np.frompyfunc(_as_time, 1, 1)(cells[is_present])
        return shown.astype(np.float64), shown
    words = np.array(list(map(spell_cell, cells)), object)
    # shap would drop the last zeros even of text.
    shown[:] = [f"{one} " if one.endswith("0") else one for one in map(_escaped, words)]
    return np.unique(words, return_inverse=True)[1].astype(np.float64), shown


def _plain_name(name: object) -> str:
    """Escape only names that need it, since shap also finds columns by them."""
    name = str(name)
    return _escaped(name) if name.count("$") > 1 else name
