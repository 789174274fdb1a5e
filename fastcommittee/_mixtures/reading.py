"""All the reading of X and y, with errors and warnings that name the column and the row."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial

import narwhals.stable.v2 as nw
import numpy as np
from narwhals.typing import IntoDataFrame
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.utils import check_array

from .._base.checks.arguments import check_range
from .._base.checks.frames import array_of, find_columns
from .._base.checks.validation import as_floats_or_missing, check_features, check_table
from .._base.data.training_data import TrainingData
from .._base.estimator import Estimator
from .._base.types import MatrixLike
from .._base.warning import warn
from .._tables.sources.column import missing_among
from .families import ExpertFamily
from .families.base import Fault
from .families.glm import count_faults
from .fitting.planning import MixtureSettings
from .mixture import Branching, tree_of
from .model import MixtureModel
from .units import MISSING_GROUP, Roles

MAX_TRIALS = 2**53
# Offsets this far apart make one rate, or odds, over 10¹³ times another.
WIDE_OFFSETS = 30
# The parameters that name a column which is not an input.
SPECIAL_COLUMNS = "offset_feature", "trials_feature", "group_feature"


def column_names(estimator: Estimator) -> np.ndarray | None:
    """Return the names of the columns that an estimator has seen, if they had any."""
    integer_names = getattr(estimator, "_integer_names_", None)
    return getattr(estimator, "feature_names_in_", integer_names)


def column_name(place: int, names: np.ndarray | None, suffix: str = "") -> str:
    """Name a column of X, or of X with this suffix, at the start of a sentence."""
    name = int(place) if names is None else names.astype(object)[place]
    return f"Column {name!r} of X{suffix}" if suffix else f"Column {name!r}"


def target_name(y: object, suffix: str) -> str:
    """Name the targets at the start of a sentence, by their own name if they have one."""
    names = list(y.columns) if hasattr(y, "columns") else [getattr(y, "name", None)]
    is_named = len(names) == 1 and isinstance(names[0], str) and names[0]
    return f"y{suffix} (column {names[0]!r})" if is_named else f"y{suffix}"


def find_roles(estimator: Estimator) -> Roles:
    """Resolve an estimator's parameters, once it has seen the columns."""
    names, find = column_names(estimator), partial(chosen_columns, estimator)
    special = [find(parameter) for parameter in SPECIAL_COLUMNS]
    offset, trials, group = (None if found is None else found[0] for found in special)
    every = range(estimator.n_features_in_)
    inputs = [j for j in every if j not in (offset, trials, group)]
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
    return Roles(
        gates=np.array(gates, np.intp),
        own=np.array(own, np.intp),
        shared=np.array(shared, np.intp),
        offset=offset,
        trials=trials,
        group=group,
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


def read_X(
    estimator: Estimator, X: MatrixLike, roles: Roles | None, reset: bool
) -> np.ndarray:
    """Return X as finite floats, with codes in any column of groups.

    Before there is a model there are no ``roles``, and the parameters say what they are.
    """
    if sparse.issparse(X):  # centring would fill it
        raise TypeError("A mixture needs dense rows, but X is sparse. Use X.toarray().")
    if roles is None:
        is_special = any(
            getattr(estimator, one, None) is not None for one in SPECIAL_COLUMNS
        )
    else:
        is_special = roles.has_special_columns
    group = None
    try:
        if not is_special:
            return check_features(estimator, X, reset=reset)
        if isinstance(X, list | tuple):  # whose numbers would otherwise turn into text
            X = np.array(X, object)
        is_frame = nw.dependencies.is_into_dataframe(X)
        table = check_table(estimator, X, reset=reset, as_given=is_frame)
        group = (roles or find_roles(estimator)).group
        matrix = with_coded_groups(table, group)
    except ValueError as error:
        if "could not convert string" in str(error):
            refuse_text(X, group, column_names(estimator), error)
        raise
    if not (is_finite := np.isfinite(matrix)).all():
        place = int(is_finite.all(axis=0).argmin())
        fault = ~is_finite[:, place], "a mixture takes no NaN or infinity"
        refuse([fault], column_name(place, column_names(estimator)), matrix[:, place])
    check_range(matrix, "X")
    return matrix


def refuse_text(
    X: MatrixLike, group: int | None, names: np.ndarray | None, error: ValueError
) -> None:
    """Name the first column of a frame whose text is neither numbers nor the groups."""
    if not nw.dependencies.is_into_dataframe(X):
        return
    for place, column in enumerate(nw.from_native(X).iter_columns()):
        if place != group and not are_numbers(array_of(column)):
            raise ValueError(
                f"{column_name(place, names)} holds text ({error}). Make "
                "indicator columns of it, name it as the group_feature, or drop it."
            ) from error


def are_numbers(values: np.ndarray) -> bool:
    """Tell whether a column's text, if it has any, reads as numbers."""
    try:
        np.array([one for one in values.tolist() if isinstance(one, str)], np.float64)
    except ValueError:
        return False
    return True


def with_coded_groups(
    table: np.ndarray | IntoDataFrame, place: int | None
) -> np.ndarray:
    """Return a frame or an array as floats, with codes in the column of groups."""
    if place is None:
        return as_floats_or_missing(table)
    rest: MatrixLike
    if isinstance(table, np.ndarray):
        others = [j for j in range(table.shape[1]) if j != place]
        labels, rest = table[:, place].tolist(), table[:, others]
    else:
        frame = nw.from_native(table, eager_only=True)
        others = [j for j in range(frame.shape[1]) if j != place]
        labels, rest = frame[:, place].to_list(), frame[:, others].to_native()
    if not labels:
        raise ValueError("X has no rows.")
    numbers = as_floats_or_missing(rest) if others else np.empty((len(labels), 0))
    if len(labels) > 2**24:  # float32 would merge codes
        numbers = numbers.astype(np.float64)
    return np.insert(numbers, place, group_codes(labels), axis=1)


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


@contextmanager
def naming_missing_targets(y: ArrayLike, name: str) -> Iterator[None]:
    """Add the row to an error about a missing target. ``name`` is that of the argument."""
    try:
        yield
    except ValueError as error:
        if "contains NaN" in str(error):
            fault = missing_among(y), "a target cannot be NaN or missing"
            refuse([fault], target_name(y, name.removeprefix("y")), None)
        raise


def check_first_rows(
    data: TrainingData,
    settings: MixtureSettings,
    X: MatrixLike,
    y: ArrayLike,
    y_val: ArrayLike | None = None,
) -> None:
    """Check the rows that training starts from, and warn of likely mistakes in them.

    ``X``, ``y`` and ``y_val`` are the user's own, which the messages describe.
    """
    roles, family, names = settings.roles, settings.family, settings.column_names
    check_values(data, y, roles, family, names)
    if data.validation is not None:
        check_values(data.validation, y_val, roles, family, names, "_val")
    warn_of_categories(X, data, roles, names)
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


def read_posteriors(
    given: ArrayLike, data: TrainingData, branching: Branching | None
) -> np.ndarray:
    """Return the user's start as leaves x the rows that are present."""
    name, n_rows = "init_posteriors", len(data)
    if branching is None:
        raise ValueError(f"{name} needs a given n_experts, not 'auto'.")
    n_leaves = tree_of(branching).n_leaves
    values = check_array(given, ensure_2d=False, dtype=np.float64, input_name=name)
    if values.shape == (n_rows,):
        values = (values[:, None] == np.arange(n_leaves)).astype(np.float64)
    if values.shape != (n_rows, n_leaves):
        raise ValueError(
            f"{name} must have shape {(n_rows, n_leaves)} or {(n_rows,)}, "
            f"got {values.shape}."
        )
    values = values[data.present].T
    if values.min() < 0 or values.max(axis=0).min() == 0:
        raise ValueError(
            f"Each row of {name} must be an expert from 0 to {n_leaves - 1}, or shares "
            "that are not negative and not all zero."
        )
    values = values / values.max(axis=0)
    return values / values.sum(axis=0)


def warn_of_categories(
    table: MatrixLike, data: TrainingData, roles: Roles, names: np.ndarray | None
) -> None:
    """Name the categorical columns of a frame that get one slope for several levels."""
    if not nw.dependencies.is_into_dataframe(table):
        return
    dtypes = nw.from_native(table).collect_schema().dtypes()
    for place in sorted({*roles.gates, *roles.experts}):
        if dtypes[place] not in (nw.Categorical, nw.Enum):
            continue
        if (n_levels := len(np.unique(data.X[data.present, place]))) > 2:
            warn(
                f"{column_name(place, names)} is categorical, but its {n_levels} levels "
                "are read as numbers, with one coefficient. Make indicator columns of it "
                "or, if the numbers are meant, convert it to numbers."
            )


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
