"""What each column of X is for, and the way from the user's units to standard ones."""

from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np

from .._base.checks.validation import mean_weight
from .._base.data.training_data import TrainingData
from .._base.stored import expect_count, expect_indices, record
from .families import FAMILIES, ExpertFamily
from .rows import Groups, Scaling, StandardRows, padded, padded_copy

# In a checked X, the column of groups holds codes from 0, or this.
MISSING_GROUP = -1
# Floats far beyond this are whole numbers whatever they stand for.
MAX_COUNT = 2**40


@record
@dataclass(frozen=True)
class Roles:
    """Positions in X, as it is once read: a category has a column for each indicator.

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


@record
@dataclass(frozen=True)
class Units:
    """What each column is for, and how the inputs and the targets are standardised."""

    roles: Roles
    inputs: Scaling
    targets: Scaling
    family_name: str

    @classmethod
    def learn(cls, data: TrainingData, roles: Roles, family: ExpertFamily) -> Self:
        """Measure the training rows."""
        X, y, weights, _ = weighted_rows(data)
        targets = family.target_scaling(y, column_of(X, roles.offset), weights)
        return cls(roles, Scaling.of(X, weights), targets, family.name)

    @property
    def family(self) -> ExpertFamily:
        """The experts' distribution."""
        return FAMILIES[self.family_name]

    @property
    def scores(self) -> Scaling:
        """What takes the experts' scores to the user's units."""
        return self.family.score_scaling(self.targets)

    @property
    def log_scale(self) -> float:
        """What a log density loses from standard units to the user's."""
        return float(np.log(self.targets.scales).sum())

    def standardise(self, data: TrainingData) -> StandardRows:
        """Return the rows that have weight, under weights of mean 1."""
        return self.rows(*weighted_rows(data))

    def rows(
        self,
        X: np.ndarray,
        y: np.ndarray | None = None,
        weights: np.ndarray | float = 1.0,
        unit: float = 1.0,
    ) -> StandardRows:
        """Standardise checked rows, whose y is rows x outputs or class codes.

        A weight of 1 stands for ``unit`` rows.
        """
        n, roles = len(X), self.roles
        gate_x = expert_x = self._inputs(X, roles.gates)
        if roles.gates.tolist() != roles.experts.tolist():
            expert_x = self._inputs(X, roles.experts)
        row_weights = padded(1, n)[0]
        row_weights[:n] = weights
        offsets, trials = column_of(X, roles.offset), column_of(X, roles.trials)
        if offsets is not None:
            offsets = padded_copy(offsets / self.scores.scales[0])
        if trials is not None:
            trials = padded_copy(trials.round())
        no_targets = padded(0, n)
        rows = StandardRows(
            n, gate_x, expert_x, no_targets, row_weights, offsets, trials, unit=unit
        )
        return rows if y is None else self._with_targets(rows, X, y)

    def _with_targets(
        self, rows: StandardRows, X: np.ndarray, y: np.ndarray
    ) -> StandardRows:
        n, groups = rows.n, None
        values = padded(len(self.targets.scales), n)
        self.targets.write(y.reshape(n, -1), np.arange(len(values)), values[:, :n], "y")
        if (labels := column_of(X, self.roles.group)) is not None:
            groups = Groups.of(labels, rows.gate_x, rows.weights[:n], rows.unit)
        return replace(rows, targets=self.family.coded(values, rows), groups=groups)

    def _inputs(self, X: np.ndarray, columns: np.ndarray) -> np.ndarray:
        x = padded(1 + len(columns), len(X))
        x[0] = 1
        self.inputs.write(X, columns, x[1:, : len(X)], "X")
        return x

    def unscaled(
        self, weights: np.ndarray, columns: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Turn weights (... x inputs) into coefficients and intercepts on raw columns."""
        coef = weights[..., 1:] / self.inputs.scales[columns]
        return coef, weights[..., 0] - coef @ self.inputs.centres[columns]


def weighted_rows(
    data: TrainingData,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, float]:
    """Return X and y of the rows that count, their weights over the mean, and the unit.

    The unit is how many rows such a weight of 1 stands for. Whole weights are counts. Any
    others are relative, and all together stand for Kish's effective number of rows,
    (Σ w)² / Σ w²: an unweighted mean of so many is as precise as their weighted one.
    """
    if data.weights is not None and not data.weights.all():
        data = data.take(data.present)
    weights = np.ones(len(data)) if data.weights is None else data.weights
    mean = mean_weight(weights)
    relative = weights / mean
    unit = mean if are_counts(weights) else 1 / float(np.mean(relative**2))
    return data.X, data.y, relative, unit


def are_counts(weights: np.ndarray) -> bool:
    """Tell whether positive weights are all whole numbers, but for rounding."""
    is_whole = np.abs(weights - weights.round()) <= 1e-14 * weights
    return bool(is_whole.all() and weights.max() <= MAX_COUNT)


def column_of(X: np.ndarray, place: int | None) -> np.ndarray | None:
    """Return a column in float64, if there is one."""
    return None if place is None else X[:, place].astype(np.float64)
