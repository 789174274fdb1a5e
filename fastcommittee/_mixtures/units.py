"""From the user's columns to standardised rows, and from weights back to coefficients."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from .._base.stored import record
from .families import FAMILIES, Family
from .roles import Roles
from .rows import Groups, Rows, padded, padded_copy
from .scaling import Scaling


@record
@dataclass(frozen=True)
class Units:
    """What each column is for, and how the inputs and the targets are standardised."""

    roles: Roles
    inputs: Scaling
    targets: Scaling
    family_name: str

    @classmethod
    def of(
        cls, X: np.ndarray, y: Any, weights: np.ndarray, roles: Roles, family: Family
    ) -> Self:
        """Measure the training rows, under weights of mean 1."""
        targets = family.target_scaling(y, column_of(X, roles.offset), weights)
        return cls(roles, Scaling.of(X, weights), targets, family.name)

    @property
    def family(self) -> Family:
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

    def rows(
        self, X: np.ndarray, y: Any = None, weights: Any = 1.0, unit: float = 1.0
    ) -> Rows:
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
        rows = Rows(n, gate_x, expert_x, padded(0, n), row_weights, offsets, trials)
        return rows if y is None else self._with_targets(rows, X, y, unit)

    def _with_targets(self, rows: Rows, X: np.ndarray, y: Any, unit: float) -> Rows:
        n, groups = rows.n, None
        values = padded(len(self.targets.scales), n)
        self.targets.write(y.reshape(n, -1), slice(None), values[:, :n], "y")
        if (labels := column_of(X, self.roles.group)) is not None:
            groups = Groups.of(labels, rows.gate_x, rows.weights[:n], unit)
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


def column_of(X: np.ndarray, place: int | None) -> np.ndarray | None:
    """Return a column in float64, if there is one."""
    return None if place is None else X[:, place].astype(np.float64)
