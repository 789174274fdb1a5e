"""Checks of the rows that a mixture is given, whose messages name the column and the row."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from .._base.data.training_data import TrainingData
from .._base.warning import warn
from .families import ExpertFamily
from .families.base import Fault
from .families.glm import count_faults
from .fitting.planning import MixtureSettings
from .model import MixtureModel
from .units import MISSING_GROUP, Roles

MAX_TRIALS = 2**53
# Offsets this far apart make one rate, or odds, over 10¹³ times another.
WIDE_OFFSETS = 30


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


def column_name(place: int, names: np.ndarray | None, suffix: str = "") -> str:
    """Name a column or an input of X, or of X with this suffix, at the start of a sentence."""
    name = int(place) if names is None else names.astype(object)[place]
    return f"Column {name!r} of X{suffix}" if suffix else f"Column {name!r}"


def target_name(y: object, suffix: str) -> str:
    """Name the targets at the start of a sentence, by their own name if they have one."""
    names = list(y.columns) if hasattr(y, "columns") else [getattr(y, "name", None)]
    is_named = len(names) == 1 and isinstance(names[0], str) and names[0]
    return f"y{suffix} (column {names[0]!r})" if is_named else f"y{suffix}"
