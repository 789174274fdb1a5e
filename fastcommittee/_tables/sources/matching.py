"""Finding columns in a table: those of training, and those that a parameter names."""

import copy
from collections import Counter
from collections.abc import Sequence
from numbers import Integral

import numpy as np

from ..._base.checks.frames import find_columns
from ..._base.estimator import Estimator
from ..._base.explanation import fitted_names
from ..._base.types import ColumnChoice
from ..._base.warning import warn
from .column import folded
from .table import Table


def find_training_columns(
    table: Table, n_columns: int, names: list[str] | None, needs_names: bool, owner: str
) -> Sequence[int]:
    """Return the place of each training column. Messages speak of the class ``owner``."""
    if table.is_matched and table.n_columns == n_columns:
        return range(n_columns)
    if names is None and not table.has_order:
        names = _positions_as_names(table, n_columns, owner)
    if names is not None and table.names is not None:
        if table.names == names:
            return range(n_columns)
        if not _is_taken_in_order(table, names, needs_names):
            return _find(names, list(map(str, table.names)), owner)
    if table.n_columns != n_columns:
        raise ValueError(
            f"X has {table.n_columns} features, but {owner} is expecting "
            f"{n_columns} features as input."
        )
    if needs_names:
        warn(
            f"X does not have valid feature names, but {owner} was fitted with "
            "feature names. Its columns are taken in order.",
        )
    elif table.names is not None and isinstance(table.names[0], str):
        warn(
            f"X has feature names, but {owner} was fitted without feature names. "
            "Its columns are taken in order.",
        )
    return range(n_columns)


def _is_taken_in_order(table: Table, names: list[str], needs_names: bool) -> bool:
    """Tell whether the names differ because one frame was made from a bare array.

    pandas numbers the columns of such a frame, and those numbers identify nothing.
    """
    given, positions = table.names or [], list(range(len(names)))
    if not table.has_order or len(given) != len(names):
        return False
    if set(map(str, given)) == set(names):
        return False
    was_numbered = not needs_names and names == list(map(str, positions))
    is_named = all(isinstance(name, str) for name in given)
    return given == positions or (was_numbered and is_named)


def _positions_as_names(table: Table, n_columns: int, owner: str) -> list[str]:
    positions = list(map(str, range(n_columns)))
    if set(positions) != set(map(table.name, range(table.n_columns))):
        raise ValueError(
            f"{owner} was fitted without column names, and the order of a record's keys "
            "means nothing. Pass each row as a list, or fit on records or a data frame."
        )
    return positions


def match_table(estimator: Estimator, X: object, *, reset: bool = False) -> Table:
    """Note the columns of a training table, or find them in a later one.

    Their values are read afterwards, by the schema of a model or of a committee's members.
    """
    table = copy.copy(X) if isinstance(X, Table) else Table(X, takes_sparse=True)
    table.is_matched = False
    if reset:
        table = table.for_training()
        _note_columns(estimator, table)
    else:
        table = table.on_columns(find_fitted_columns(estimator, table))
    table.is_matched = True
    return table


def find_fitted_columns(estimator: Estimator, table: Table) -> Sequence[int]:
    """Return the place in a table of each column that an estimator was fitted on."""
    needs_names = hasattr(estimator, "feature_names_in_")
    names = None if table.names is None else fitted_names(estimator) or None
    owner = type(estimator).__name__
    return find_training_columns(
        table, estimator.n_features_in_, names, needs_names, owner
    )


def _note_columns(estimator: Estimator, table: Table) -> None:
    estimator.n_features_in_ = table.n_columns
    if table.names is None:
        return
    if all(isinstance(name, Integral) for name in table.names):
        estimator._integer_names_ = np.array(table.names)
    else:
        estimator.feature_names_in_ = np.array(list(map(str, table.names)), object)


def _find(wanted: list[str], names: list[str], owner: str) -> list[int]:
    """Find columns by name or, if that is beyond doubt, by a name in another case."""
    places = {name: place for place, name in enumerate(names)}
    missing = [name for name in wanted if name not in places]
    if not missing:
        return [places[name] for name in wanted]
    others = sorted(places.keys() - set(wanted))
    n_alike = Counter(map(folded, missing)), Counter(map(folded, others))
    if lost := [n for n in missing if any(c[folded(n)] != 1 for c in n_alike)]:
        hint = f" It has others: {others[:10]}." if others else ""
        raise ValueError(
            f"The table lacks columns that {owner} was fitted with: {lost[:10]}.{hint}"
        )
    near = {folded(name): places[name] for name in others}
    return [places[name] if name in places else near[folded(name)] for name in wanted]


def declared_columns(
    chosen: ColumnChoice, table: Table, parameter: str = "categorical_features"
) -> set[int]:
    """Return the places of the columns that a parameter names."""
    if chosen is None or isinstance(chosen, str):
        return set()
    known = table.n_columns, table.names
    return set(find_columns(chosen, *known, parameter, from_end=False))
