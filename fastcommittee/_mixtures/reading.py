"""The reading of X, and the role that each of its columns has in a mixture.

A table takes the route that every table takes, to a matrix of *inputs*: one for a column of
numbers, and an indicator for each level of a category but its commonest. Only the column of
groups is read here, since its labels may be of any type and mean nothing outside one call.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import narwhals.stable.v2 as nw
import numpy as np
from scipy import sparse

from .._base.checks.arguments import FLOAT32_MAX
from .._base.checks.frames import find_columns, is_missing_cell
from .._base.checks.validation import is_float_array
from .._base.estimator import Estimator
from .._base.frozen import Frozen
from .._base.stored import expect, expect_count, record
from .._base.types import TableLike
from .._base.warning import warn
from .._tables.columns.field import Learnt, ReadOptions
from .._tables.columns.quantity import Quantity
from .._tables.diagnostics.matrices import is_clean
from .._tables.diagnostics.odd_rows import LaterOddRows
from .._tables.diagnostics.unused import CONSTANT, EMPTY, IDENTIFIER
from .._tables.schema import Columns, NamedMatrix, Schema
from .._tables.sources.column import Column
from .._tables.sources.matching import match_table
from .._tables.sources.table import Table
from .checks import column_name, refuse
from .units import MISSING_GROUP, Roles

# The parameters that name a column which is not an input.
SPECIAL_COLUMNS = "offset_feature", "trials_feature", "group_feature"
READ_OPTIONS = ReadOptions(how_to_declare="give the column a categorical type")
# A category gets more than the usual number of indicators if it has so many rows for each.
ROWS_PER_LEVEL = 5
MAX_LEVELS = 256


@record
@dataclass(frozen=True, eq=False)
class InputLayout(Frozen):
    """How the columns of X become a mixture's inputs, which keep their order.

    Attributes
    ----------
    schema : Schema
        That of all the columns but the groups.
    group : int or None
        The place in X of the groups, whose input holds their codes.
    """

    schema: Schema
    group: int | None

    @cached_property
    def _empty(self) -> NamedMatrix:
        """The schema's matrix of no rows, with what each input adds to its column's name."""
        nameless = replace(self.schema, names=[""] * self.schema.n_columns)
        return Columns(nameless, 0, [np.empty(0)] * len(nameless.fields)).matrix()

    @cached_property
    def group_input(self) -> int:
        """The number of inputs that come before the groups."""
        return int(np.searchsorted(self._empty.sources, self.group or 0))

    @cached_property
    def inputs(self) -> list[tuple[int, str]]:
        """Each input's place in X, and its suffix, such as "=red". A number has none."""
        _, suffixes, sources = self._empty
        if self.group is None:
            return list(zip(sources.tolist(), suffixes, strict=True))
        places = np.where(sources < self.group, sources, sources + 1)
        inputs = list(zip(places.tolist(), suffixes, strict=True))
        inputs.insert(self.group_input, (self.group, ""))
        return inputs

    @property
    def is_numeric(self) -> bool:
        """Whether every column of X, but for the groups, is one number."""
        return all(kind == "number" for kind in self.schema.kinds)

    def takes_as_it_is(self, estimator: Estimator, X: np.ndarray) -> bool:
        """Tell whether X is already the inputs. Reading it takes as long as predicting a row."""
        return (
            self.group is None
            and self.schema.is_plain
            and is_float_array(estimator, X)
            and is_clean(X)
            and not math.isnan(X.max())
        )

    def names(self, columns: Sequence[object]) -> list[object]:
        """Name the inputs after the columns."""
        return [
            f"{columns[place]}{suffix}" if suffix else columns[place]
            for place, suffix in self.inputs
        ]

    def check_stored(self, n_columns: int) -> None:
        """Refuse what a file gave, unless it reads so many columns."""
        if self.group is not None:
            expect_count(self.group, "the group column", 0, n_columns - 1)
            n_columns -= 1
        expect(self.schema.n_columns == n_columns, "it reads other columns")
        if n_columns:
            self.schema.check_stored()
        places = [field.place for field in self.schema.learnt or []]
        expect(places == sorted(set(places)), "the columns are out of order")
        expect(
            "text" not in {one.kind for one in self.schema.learnt or []},
            "it reads words",
        )


def learn_X(
    estimator: Estimator, X: TableLike, table: Table, weights: np.ndarray | None
) -> tuple[InputLayout, np.ndarray]:
    """Return the layout and the inputs of a training X, given its `dense_table`."""
    offset, trials, group = special_columns(estimator)
    rest = without_group(table, group)
    columns = Columns(Schema.plain(0), table.n_rows, [])
    if rest.n_columns:
        others = [place for place in range(table.n_columns) if place != group]
        must_be_numbers = [place in (offset, trials) for place in others]
        n_rows = table.n_rows if weights is None else int(np.count_nonzero(weights))
        n_levels = max(READ_OPTIONS.max_categories, n_rows // ROWS_PER_LEVEL)
        options = READ_OPTIONS._replace(max_categories=min(n_levels, MAX_LEVELS))
        columns = Columns.learn(rest, options, weights)
        columns = with_plain_numbers(columns, rest, must_be_numbers)
        warn_of_lost_levels(
            columns.schema, rest, must_be_numbers, options.max_categories
        )
    layout = InputLayout(columns.schema, group)
    return layout, input_matrix(estimator, layout, columns, X, table)


def read_X(
    estimator: Estimator,
    layout: InputLayout,
    X: TableLike,
    table: Table,
    means: np.ndarray | None = None,
) -> np.ndarray:
    """Return the inputs of a later X, given its `dense_table`.

    With the inputs' ``means``, rows that are not data get those for their missing values.
    """
    columns = Columns(layout.schema, table.n_rows, [])
    if layout.schema.n_columns:
        columns = layout.schema.read(without_group(table, layout.group))
    return input_matrix(estimator, layout, columns, X, table, means)


def dense_table(estimator: Estimator, X: TableLike, reset: bool) -> Table:
    """Return X with the estimator's columns, in their order."""
    if sparse.issparse(X):  # centring would fill it
        raise TypeError("A mixture needs dense rows, but X is sparse. Use X.toarray().")
    return match_table(estimator, X, reset=reset)


def without_group(table: Table, group: int | None) -> Table:
    """Return the other columns, under the names that they have in the whole table."""
    if group is None:
        return table
    others = [place for place in range(table.n_columns) if place != group]
    rest = table.on_columns(others)
    rest.names = [table.name(place) for place in others]
    return rest


def with_plain_numbers(
    columns: Columns, table: Table, must_be_numbers: list[bool]
) -> Columns:
    """Read as bare numbers the columns that a table of coefficients should show as such.

    A constant number keeps its coefficient, and a category of two numbers, such as 0 and
    1, keeps its name and its sign whichever of them is the commoner.
    """
    schema = columns.schema
    if schema.is_plain:
        return without_empty_columns(columns, must_be_numbers)
    learnt = {
        field.place: Learnt(field, values)
        for field, values in zip(schema.fields, columns.values, strict=True)
    }
    for place, is_needed in enumerate(must_be_numbers):
        if place not in learnt:
            is_constant = schema.unused[place] == CONSTANT
            is_plain = is_needed or (is_constant and holds_numbers(table.column(place)))
        else:
            levels = learnt[place].field.categories()
            is_plain = (
                levels is not None
                and (is_needed or len(levels.labels) <= 2)
                and are_numerals(levels.labels)
            )
        if is_plain:
            field = Quantity.plain(place)
            learnt[place] = Learnt(field, field.read(table.column(place)))
    kept = [learnt[place] for place in sorted(learnt)]
    unused = {place: why for place, why in schema.unused.items() if place not in learnt}
    schema = replace(schema, learnt=[one.field for one in kept], unused=unused)
    return Columns(schema, columns.n_rows, [one.values for one in kept])


def without_empty_columns(columns: Columns, must_be_numbers: list[bool]) -> Columns:
    """Leave out of a table of bare numbers the columns that have none, unless they must."""
    matrix = columns.numbers
    values = list(matrix.T) if isinstance(matrix, np.ndarray) else columns.values
    unused = {
        place: EMPTY
        for place, own in enumerate(values)
        if np.isnan(own[:1]).all()
        and np.isnan(own[:]).all()
        and not must_be_numbers[place]
    }
    if not unused:
        return columns
    fields = [one for one in columns.schema.fields if one.place not in unused]
    schema = replace(columns.schema, learnt=fields, unused=unused)
    return Columns(schema, columns.n_rows, [values[one.place] for one in fields])


def holds_numbers(column: Column) -> bool:
    """Tell whether a column holds bare numbers, as such or as text."""
    return are_numerals(column.labels) if column.labels else column.kind == "number"


def are_numerals(labels: list[str]) -> bool:
    """Tell whether every label spells a finite number."""
    try:
        return bool(np.isfinite(np.array(labels, np.float64)).all())
    except ValueError:
        return False


def warn_of_lost_levels(
    schema: Schema, table: Table, must_be_numbers: list[bool], max_levels: int
) -> None:
    """Name the categories with too many levels for a mixture, which has only indicators."""
    crowded = [
        field.place
        for field in schema.learnt or ()
        if (levels := field.categories()) is not None and levels.has_many
    ]
    # Text that is new on every row is an identifier, but a categorical type was chosen.
    crowded += [
        place
        for place, reason in schema.unused.items()
        if reason == IDENTIFIER and table.column(place).kind == "category"
    ]
    for place in sorted(crowded):
        if must_be_numbers[place]:  # which is an error later
            continue
        warn(
            f"Column {table.name(place)!r} has too many levels for each to get a "
            f"coefficient. At most {max_levels} common ones do, and the "
            "rest count as the reference. Merge levels, make indicator columns of it or, "
            "if it holds amounts, give it a numeric type."
        )


def input_matrix(
    estimator: Estimator,
    layout: InputLayout,
    columns: Columns,
    X: TableLike,
    table: Table,
    means: np.ndarray | None = None,
) -> np.ndarray:
    """Return what was read as finite floats, with the codes of any groups.

    An array of floats without groups is not copied.
    """
    matrix = columns.numbers
    if not isinstance(matrix, np.ndarray):
        matrix = columns.matrix().values
    if layout.group is not None:
        if len(matrix) > 2**24:  # float32 would merge codes
            matrix = matrix.astype(np.float64)
        codes = group_codes(group_labels(X, table, layout.group))
        matrix = np.insert(matrix, layout.group_input, codes, axis=1)
    # The range of plain numbers has been checked, which leaves only NaN to find in them.
    largest = np.abs(matrix).max(initial=0) if columns.numbers is None else matrix.max()
    if largest <= FLOAT32_MAX:
        return matrix
    odd_rows = None if means is None else LaterOddRows(table)
    if odd_rows is not None:
        matrix, rows = matrix.copy(), odd_rows.rows
        matrix[rows] = np.where(np.isnan(matrix[rows]), means, matrix[rows])
    if (is_wrong := ~(np.abs(matrix) <= FLOAT32_MAX)).any():
        place = int(is_wrong.any(axis=0).argmax())
        rule = "a mixture takes no NaN or other missing value, and none too large for float32"
        name = column_name(place, input_names(estimator, layout))
        refuse([(is_wrong[:, place], rule)], name, matrix[:, place])
    if odd_rows is not None:
        odd_rows.warn()
    return matrix


def group_labels(X: TableLike, table: Table, place: int) -> list[object]:
    """Return the cells of the column of groups, as the user gave them if possible."""
    if table.names is not None and nw.dependencies.is_into_dataframe(X):
        frame = nw.from_native(X, eager_only=True)
        cells = frame.get_column(table.names[place]).to_list()
    elif table.names is None and isinstance(X, np.ndarray):
        cells = X[:, place].tolist()
    elif table.names is None and isinstance(X, list | tuple):
        cells = [row[place] for row in X]
    else:
        column = table.column(place).as_labels()
        return [column.labels[code] or None for code in column.values]
    return [cells[row] for row in table.given_rows(np.arange(table.n_rows)).tolist()]


def group_codes(labels: list[object]) -> np.ndarray:
    """Code labels in their order of appearance, so that their type and spelling do not matter."""
    codes: dict[object, int] = {}
    try:
        coded = np.array([codes.setdefault(label, len(codes)) for label in labels])
    except TypeError as error:
        raise ValueError(f"The group_feature must hold labels: {error}.") from error
    is_missing = [is_missing_cell(label) for label in codes]
    return np.where(np.array(is_missing)[coded], MISSING_GROUP, coded)


def column_names(estimator: Estimator) -> np.ndarray | None:
    """Return the names of the columns that an estimator has seen, if they had any."""
    integer_names = getattr(estimator, "_integer_names_", None)
    return getattr(estimator, "feature_names_in_", integer_names)


def input_names(estimator: Estimator, layout: InputLayout) -> np.ndarray:
    """Return what messages call the inputs. Columns without names go by their places."""
    names = column_names(estimator)
    columns = range(estimator.n_features_in_) if names is None else names.tolist()
    return np.array(layout.names(columns), object)


def special_columns(estimator: Estimator) -> list[int | None]:
    """Return the places in X of the offsets, the trials and the groups."""
    chosen = [chosen_columns(estimator, parameter) for parameter in SPECIAL_COLUMNS]
    return [None if places is None else places[0] for places in chosen]


def find_roles(estimator: Estimator, layout: InputLayout) -> Roles:
    """Give each input the role that the estimator's parameters give its column."""
    names, find = column_names(estimator), partial(chosen_columns, estimator)
    offset, trials, group = special_columns(estimator)
    inputs_of: dict[int, list[int]] = {}
    for index, (place, _) in enumerate(layout.inputs):
        inputs_of.setdefault(place, []).append(index)
    inputs = [j for j in inputs_of if j not in (offset, trials, group)]
    shared = find("shared_features") or []
    gates, own = find("gate_features"), find("expert_features")
    if estimator.gate == "constant":
        gates = []
    gates = inputs if gates is None else gates
    own = sorted({*inputs} - {*shared}) if own is None else own
    if both := {*own} & {*shared}:
        raise ValueError(
            f"{column_name(min(both), names)} is in both expert_features and "
            "shared_features. List it in one: a coefficient is each expert's own, or "
            "the same for all."
        )
    if group is not None and group in {*gates, *own, *shared, offset, trials}:
        raise ValueError(
            f"{column_name(group, names)} is the group_feature, whose values are only "
            "labels, so it can have no other use. Copy it to use it as a number."
        )
    if unread := {*gates, *own, *shared} - inputs_of.keys():
        raise ValueError(
            f"{column_name(min(unread), names)} is chosen as a feature, but has nothing to "
            "learn from: it is constant, or has a new label on nearly every row."
        )

    def all_inputs(places: list[int]) -> np.ndarray:
        return np.array(
            [index for place in places for index in inputs_of[place]], np.intp
        )

    def only_input(place: int | None, parameter: str) -> int | None:
        if place is None:
            return None
        found = inputs_of.get(place, [])
        if [layout.inputs[index] for index in found] != [(place, "")]:
            raise ValueError(
                f"{column_name(place, names)} is the {parameter}, but does not hold numbers."
            )
        return found[0]

    return Roles(
        gates=all_inputs(gates),
        own=all_inputs(own),
        shared=all_inputs(shared),
        offset=only_input(offset, "offset_feature"),
        trials=only_input(trials, "trials_feature"),
        group=only_input(group, "group_feature"),
    )


def chosen_columns(estimator: Estimator, parameter: str) -> list[int] | None:
    """Return the positions that a parameter chooses, or None if it is not set."""
    if (chosen := getattr(estimator, parameter, None)) is None:
        return None
    found = find_columns(
        chosen, estimator.n_features_in_, column_names(estimator), parameter
    )
    if len(set(found)) < len(found):
        raise ValueError(f"{parameter} lists a column twice: {chosen}.")
    return found
