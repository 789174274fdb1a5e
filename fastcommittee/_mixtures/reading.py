"""All the reading of X and y, with errors and warnings that name the column and the row.

A table takes the route that every table takes, to a matrix of *inputs*: one for a column of
numbers, and an indicator for each level of a category but its commonest. Only the column of
groups is read here, since its labels may be of any type and mean nothing outside one call.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from .._base.checks.arguments import FLOAT32_MAX
from .._base.checks.frames import find_columns
from .._base.data.training_data import TrainingData
from .._base.estimator import Estimator
from .._base.frozen import Frozen
from .._base.stored import expect, expect_count, record
from .._base.types import TableLike
from .._base.warning import warn
from .._tables.columns.field import Field, Learnt
from .._tables.columns.kinds import Quantity
from .._tables.diagnostics.unused import CONSTANT
from .._tables.schema import Columns, NamedMatrix, Schema
from .._tables.sources.matching import match_table
from .._tables.sources.table import Table
from .families import ExpertFamily
from .families.base import Fault
from .families.glm import count_faults
from .fitting.planning import MixtureSettings
from .model import MixtureModel
from .units import MISSING_GROUP, Roles

MAX_TRIALS = 2**53
# Offsets this far apart make one rate, or odds, over 10¹³ times another.
WIDE_OFFSETS = 30
# The parameters that name a column which is not an input.
SPECIAL_COLUMNS = "offset_feature", "trials_feature", "group_feature"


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


def learn_X(estimator: Estimator, X: TableLike) -> tuple[InputLayout, np.ndarray]:
    """Note the columns of a training table, and return their layout and the inputs."""
    table = dense_table(estimator, X, reset=True)
    offset, trials, group = special_columns(estimator)
    rest = without_group(table, group)
    columns = Columns(Schema.plain(0), table.n_rows, [])
    if rest.n_columns:
        others = [place for place in range(table.n_columns) if place != group]
        must_be_numbers = [place in (offset, trials) for place in others]
        columns = with_plain_numbers(Columns.learn(rest), rest, must_be_numbers)
    layout = InputLayout(columns.schema, group)
    return layout, input_matrix(estimator, layout, columns, X, table)


def read_X(estimator: Estimator, layout: InputLayout, X: TableLike) -> np.ndarray:
    """Return the inputs of a later table."""
    table = dense_table(estimator, X, reset=False)
    columns = Columns(layout.schema, table.n_rows, [])
    if layout.schema.n_columns:
        columns = layout.schema.read(without_group(table, layout.group))
    return input_matrix(estimator, layout, columns, X, table)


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
        return columns
    learnt = {
        field.place: Learnt(field, values)
        for field, values in zip(schema.fields, columns.values, strict=True)
    }
    for place, is_needed in enumerate(must_be_numbers):
        if place not in learnt:
            is_constant = schema.unused[place] == CONSTANT
            is_plain = is_needed or (
                is_constant and table.column(place).kind == "number"
            )
        else:
            is_plain = has_numbers_as_levels(
                learnt[place].field, np.inf if is_needed else 2
            )
        if is_plain:
            field = Quantity.plain(place)
            learnt[place] = Learnt(field, field.read(table.column(place)))
    kept = [learnt[place] for place in sorted(learnt)]
    unused = {place: why for place, why in schema.unused.items() if place not in learnt}
    schema = replace(schema, learnt=[one.field for one in kept], unused=unused)
    return Columns(schema, columns.n_rows, [one.values for one in kept])


def has_numbers_as_levels(field: Field, max_levels: float) -> bool:
    """Tell whether a field is a category of at most so many levels, which are all numbers."""
    levels = field.categories()
    if levels is None or len(levels.labels) > max_levels:
        return False
    try:
        return bool(np.isfinite(np.array(levels.labels, np.float64)).all())
    except ValueError:
        return False


def input_matrix(
    estimator: Estimator,
    layout: InputLayout,
    columns: Columns,
    X: TableLike,
    table: Table,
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
    if not largest <= FLOAT32_MAX:
        is_wrong = ~(np.abs(matrix) <= FLOAT32_MAX)
        place = int(is_wrong.any(axis=0).argmax())
        rule = "a mixture takes no NaN or other missing value, and none too large for float32"
        name = column_name(place, input_names(estimator, layout))
        refuse([(is_wrong[:, place], rule)], name, matrix[:, place])
    return matrix


def group_labels(X: TableLike, table: Table, place: int) -> list[object]:
    """Return the cells of the column of groups, as the user gave them if possible."""
    if table.names is not None and nw.dependencies.is_into_dataframe(X):
        return (
            nw.from_native(X, eager_only=True).get_column(table.names[place]).to_list()
        )
    if table.names is None and isinstance(X, np.ndarray):
        return X[:, place].tolist()
    if table.names is None and isinstance(X, list | tuple):
        return [row[place] for row in X]
    column = table.column(place).as_labels()
    return [column.labels[code] or None for code in column.values]


def group_codes(labels: list[object]) -> np.ndarray:
    """Code labels in their order of appearance, so that their type and spelling do not matter."""
    codes: dict[object, int] = {}
    try:
        coded = np.array([codes.setdefault(label, len(codes)) for label in labels])
    except TypeError as error:
        raise ValueError(f"The group_feature must hold labels: {error}.") from error
    is_missing = [
        label is None or type(label).__name__ == "NAType" or label != label
        for label in codes
    ]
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


def column_name(place: int, names: np.ndarray | None, suffix: str = "") -> str:
    """Name a column or an input of X, or of X with this suffix, at the start of a sentence."""
    name = int(place) if names is None else names.astype(object)[place]
    return f"Column {name!r} of X{suffix}" if suffix else f"Column {name!r}"


def target_name(y: object, suffix: str) -> str:
    """Name the targets at the start of a sentence, by their own name if they have one."""
    names = list(y.columns) if hasattr(y, "columns") else [getattr(y, "name", None)]
    is_named = len(names) == 1 and isinstance(names[0], str) and names[0]
    return f"y{suffix} (column {names[0]!r})" if is_named else f"y{suffix}"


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


def check_first_rows(
    data: TrainingData,
    settings: MixtureSettings,
    y: ArrayLike,
    y_val: ArrayLike | None = None,
) -> None:
    """Check the rows that training starts from, and warn of likely mistakes in them.

    ``y`` and ``y_val`` are the user's own, which the messages describe.
    """
    roles, family, names = settings.roles, settings.family, settings.column_names
    check_values(data, y, roles, family, names)
    if data.validation is not None:
        check_values(data.validation, y_val, roles, family, names, "_val")
    warn_of_exposures(data, roles, family.link, names)


def check_examples(
    data: TrainingData, y: ArrayLike, model: MixtureModel, names: np.ndarray | None
) -> None:
    """Check more rows and targets, once there is a model."""
    check_values(data, y, model.units.roles, model.family, names)


def check_values(
    data: TrainingData,
    y: ArrayLike | None,
    roles: Roles,
    family: ExpertFamily,
    names: np.ndarray | None,
    suffix: str = "",
) -> None:
    """Refuse rows that have weight and that the model cannot have made.

    ``y`` is the user's own, which the messages name.
    """
    X = data.X
    present = None if data.weights is None else data.weights > 0
    check_trials(X, roles, names, present, suffix)
    trials = None
    if roles.trials is not None:
        name = column_name(roles.trials, names, suffix)
        trials = X[:, roles.trials].astype(np.float64), name[0].lower() + name[1:]
    refuse(family.faults(data.y, trials), target_name(y, suffix), data.y, present)
    if roles.group is None:
        return
    fault = X[:, roles.group] == MISSING_GROUP, "every row needs a group"
    refuse([fault], column_name(roles.group, names, suffix), None, present)
    rows = data.present
    _, firsts, codes = np.unique(
        X[rows, roles.group], return_index=True, return_inverse=True
    )
    for place in roles.gates:
        name = column_name(place, names, suffix)
        check_constant(X[:, place], rows, rows[firsts[codes]], name)


def check_trials(
    X: np.ndarray,
    roles: Roles,
    names: np.ndarray | None,
    present: np.ndarray | None = None,
    suffix: str = "",
) -> None:
    """Refuse numbers of trials that are not counts."""
    if roles.trials is None:
        return
    trials, what = X[:, roles.trials], "a number of trials"
    too_many = trials > MAX_TRIALS, f"{what} can be at most 2**53"
    faults = [*count_faults(trials, what), too_many]
    refuse(faults, column_name(roles.trials, names, suffix), trials, present)


def check_constant(
    column: np.ndarray, rows: np.ndarray, firsts: np.ndarray, name: str
) -> None:
    """Refuse a gate's column unless each of the rows has the value of its group's first."""
    differs = ~np.isclose(column[rows], column[firsts], rtol=1e-13, atol=0)
    if differs.any():
        row, first = rows[differs.argmax()], firsts[differs.argmax()]
        raise ValueError(
            f"{name} varies within a group: it has {column[row]:.15g} in row {row} "
            f"(counting from 0), and {column[first]:.15g} in row {first} of the same group. "
            "A group meets the gates once, so leave the column out of gate_features, or "
            "set gate='constant'."
        )


def refuse(
    faults: Iterable[Fault],
    name: str,
    values: np.ndarray | None,
    present: np.ndarray | None = None,
) -> None:
    """Raise an error about the first row that breaks a rule, among those that are present.

    ``values`` are those of the column called ``name``, or None if the fault is a lack of one.
    """
    for is_wrong, rule in faults:
        rows = np.flatnonzero(is_wrong if present is None else is_wrong & present)
        if len(rows) == 0:
            continue
        value = "no value" if values is None else f"{values[rows[0]].item():.15g}"
        message = f"{name} has {value} in row {rows[0]} (counting from 0), but {rule}."
        if len(rows) > 1:
            message += f" {len(rows):,} rows have this fault."
        raise ValueError(message)


def warn_of_exposures(
    data: TrainingData, roles: Roles, link: str, names: np.ndarray | None
) -> None:
    """Say so if the offsets of a logarithmic link look like exposures without their log."""
    if roles.offset is None or link not in ("log", "logit"):
        return
    offsets = data.X[data.present, roles.offset]
    low, high = offsets.min(), offsets.max()
    if high - low > WIDE_OFFSETS:
        warn(
            f"{column_name(roles.offset, names)} is the offset_feature and runs from "
            f"{low:.6g} to {high:.6g}, which is vast on the scale of the {link} link. If "
            "it is an exposure, give its log."
        )
