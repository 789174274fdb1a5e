"""Reading X and y, with errors that name the column and the row."""

from abc import abstractmethod
from collections.abc import Iterable
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from scipy import sparse
from sklearn.utils.validation import check_is_fitted

from .._base.checks.arguments import check_range
from .._base.checks.frames import array_of
from .._base.checks.validation import check_features, check_table
from .._base.data.training_data import TrainingData
from .._base.estimator import Estimator
from .._tables.sources.column import missing_among
from .families import Family
from .families.base import Fault
from .families.glm import count_faults
from .labels import MISSING_GROUP, with_coded_groups
from .roles import Roles, column_name
from .units import Units

MAX_TRIALS = 2**53


class MixtureInputs(Estimator):
    """Checks X, whose column of groups it turns into codes, and y by the family's rules."""

    _units_: Units

    @abstractmethod
    def _chosen_family(self) -> Family:
        """Return the family that the parameters ask for."""

    @property
    def _names(self) -> Any:
        return getattr(
            self, "feature_names_in_", getattr(self, "_integer_names_", None)
        )

    def _roles(self) -> Roles:
        if hasattr(self, "_units_"):
            return self._units_.roles
        return Roles.of(self, self._names)

    def _has_special_columns(self) -> bool:
        if hasattr(self, "_units_"):
            roles = self._units_.roles
            return (roles.offset, roles.trials, roles.group) != (None, None, None)
        names = "offset_feature", "trials_feature", "group_feature"
        return any(getattr(self, name, None) is not None for name in names)

    def _check_X(self, X: Any, *, reset: bool) -> np.ndarray:
        if sparse.issparse(X):  # centring would fill it
            raise TypeError(
                "A mixture needs dense rows, but X is sparse. Use X.toarray()."
            )
        try:
            if self._has_special_columns():
                return self._read_special(X, reset)
            return check_features(self, X, reset=reset)
        except ValueError as error:
            if "could not convert string" in str(error):
                self._refuse_text(X, error)
            raise

    def _check_y(self, y: Any, name: str) -> np.ndarray:
        try:
            return super()._check_y(y, name)
        except ValueError as error:
            if "contains NaN" in str(error):
                fault = missing_among(y), "a target cannot be NaN or missing"
                refuse([fault], target_name(y, name.removeprefix("y")), None)
            raise

    def _refuse_text(self, X: Any, error: ValueError) -> None:
        """Name the first column of a frame whose text is neither numbers nor the groups."""
        if not nw.dependencies.is_into_dataframe(X):
            return
        group = self._roles().group if self._has_special_columns() else None
        for place, column in enumerate(nw.from_native(X).iter_columns()):
            if place != group and not are_numbers(array_of(column)):
                raise ValueError(
                    f"{column_name(place, self._names)} holds text ({error}). Make "
                    "indicator columns of it, name it as the group_feature, or drop it."
                ) from error

    def _read_special(self, X: Any, reset: bool) -> np.ndarray:
        """Read a table that has a column of offsets, trials or groups."""
        is_frame = nw.dependencies.is_into_dataframe(X)
        if isinstance(X, list | tuple):  # whose numbers would otherwise turn into text
            X = np.array(X, object)
        table = check_table(self, X, reset=reset, as_given=is_frame)
        X = with_coded_groups(table, self._roles().group)
        if not (is_finite := np.isfinite(X)).all():
            place = int(is_finite.all(axis=0).argmin())
            fault = ~is_finite[:, place], "a mixture takes no NaN or infinity"
            refuse([fault], column_name(place, self._names), X[:, place])
        check_range(X, "X")
        return X

    def _features(self, X: Any) -> np.ndarray:
        """Check rows to predict."""
        if not hasattr(self, "_units_"):  # the check costs a tenth of predicting a row
            check_is_fitted(self)
        X = self._check_X(X, reset=False)
        self._check_trials(X, self._units_.roles)
        return X

    def _examples(self, X: Any, y: Any, sample_weight: Any = None) -> TrainingData:
        """Check rows and targets to judge a fitted mixture on."""
        check_is_fitted(self)
        flat = np.ravel(y) if np.shape(y)[1:] == (1,) else y
        data = self._coded(self._checked(X, flat, sample_weight), "y")
        self._check_values(data, y, self._units_.roles, self._units_.family)
        return data

    def _check_values(
        self, data: TrainingData, y: Any, roles: Roles, family: Family, suffix: str = ""
    ) -> None:
        """Refuse rows that have weight and that the model cannot have made."""
        X, present = data.X, True if data.weights is None else data.weights > 0
        self._check_trials(X, roles, present, suffix)
        trials = None
        if roles.trials is not None:
            name = self._column_name(roles.trials, suffix)
            trials = X[:, roles.trials].astype(np.float64), name[0].lower() + name[1:]
        refuse(family.faults(data.y, trials), target_name(y, suffix), data.y, present)
        if roles.group is None:
            return
        fault = X[:, roles.group] == MISSING_GROUP, "every row needs a group"
        refuse([fault], self._column_name(roles.group, suffix), None, present)
        rows = data.present
        labels = X[rows, roles.group]
        _, firsts, codes = np.unique(labels, return_index=True, return_inverse=True)
        for place in roles.gates:
            name = self._column_name(place, suffix)
            check_constant(X[:, place], rows, rows[firsts[codes]], name)

    def _check_trials(
        self, X: np.ndarray, roles: Roles, present: Any = True, suffix: str = ""
    ) -> None:
        if roles.trials is not None:
            trials, what = X[:, roles.trials], "a number of trials"
            too_many = trials > MAX_TRIALS, f"{what} can be at most 2**53"
            faults = [*count_faults(trials, what), too_many]
            refuse(faults, self._column_name(roles.trials, suffix), trials, present)

    def _column_name(self, place: int, suffix: str) -> str:
        return column_name(place, self._names) + f" of X{suffix}" * bool(suffix)


def are_numbers(values: np.ndarray) -> bool:
    """Tell whether a column's text, if it has any, reads as numbers."""
    try:
        np.array([one for one in values.tolist() if isinstance(one, str)], np.float64)
    except ValueError:
        return False
    return True


def target_name(y: Any, suffix: str) -> str:
    """Name the targets at the start of a sentence, by their own name if they have one."""
    names = list(y.columns) if hasattr(y, "columns") else [getattr(y, "name", None)]
    is_named = len(names) == 1 and isinstance(names[0], str) and names[0]
    return f"y{suffix} (column {names[0]!r})" if is_named else f"y{suffix}"


def refuse(
    faults: Iterable[Fault], name: str, values: Any, present: Any = True
) -> None:
    """Raise an error about the first row that breaks a rule. No values means none there."""
    for is_wrong, rule in faults:
        if len(rows := np.flatnonzero(is_wrong & present)):
            value = "no value" if values is None else f"{values[rows[0]].item():.15g}"
            others = f" {len(rows):,} rows have this fault." * (len(rows) > 1)
            raise ValueError(
                f"{name} has {value} in row {rows[0]} (counting from 0), but {rule}.{others}"
            )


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
