"""Which columns of X the gates and the experts read, and which say something else."""

from dataclasses import dataclass, fields
from functools import partial
from typing import Any, Self

import numpy as np

from .._base.checks.frames import find_columns
from .._base.stored import expect_count, expect_indices, record


@record
@dataclass(frozen=True)
class Roles:
    """Positions in X.

    Attributes
    ----------
    gates : ndarray
        The gates' inputs.
    own, shared : ndarray
        The experts' inputs: those with a coefficient for each, and with one for all.
    offset, trials, group : int or None
        The columns that are not inputs, unless the user also lists them as such.
    """

    gates: np.ndarray
    own: np.ndarray
    shared: np.ndarray
    offset: int | None = None
    trials: int | None = None
    group: int | None = None

    @classmethod
    def of(cls, estimator: Any, names: Any) -> Self:
        """Resolve an estimator's parameters, once it has seen the columns."""
        find = partial(_find, estimator, names)
        offset, trials, group = (
            None if (found := find(f"{role}_feature")) is None else found[0]
            for role in ("offset", "trials", "group")
        )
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
        gates, own, shared = (np.array(one, np.intp) for one in (gates, own, shared))
        return cls(gates, own, shared, offset, trials, group)

    @property
    def experts(self) -> np.ndarray:
        """All the experts' inputs, the shared ones last."""
        return np.concatenate([self.own, self.shared]) if len(self.shared) else self.own

    def equals(self, other: Self) -> bool:
        """Tell whether every column has the same role in both."""
        names = [field.name for field in fields(self)]
        return all(np.array_equal(getattr(self, n), getattr(other, n)) for n in names)

    def check_stored(self, n_columns: int) -> None:
        """Refuse positions from a file that X does not have."""
        for name in "gates", "own", "shared":
            expect_indices(
                getattr(self, name), f"the list of {name} columns", n_columns
            )
        for name in "offset", "trials", "group":
            if (place := getattr(self, name)) is not None:
                expect_count(place, f"the {name} column", 0, n_columns - 1)


def _find(estimator: Any, names: Any, parameter: str) -> Any:
    """Return the positions that a parameter chooses, or None if it is not set."""
    if (chosen := getattr(estimator, parameter, None)) is None:
        return None
    found = find_columns(chosen, estimator.n_features_in_, names, parameter)
    if len(set(found)) < len(found):
        raise ValueError(f"{parameter} lists a column twice: {chosen}.")
    return found


def column_name(place: int, names: Any) -> str:
    """Name a column of X at the start of a sentence."""
    name = int(place) if names is None else np.asarray(names, object)[place]
    return f"Column {name!r}"
