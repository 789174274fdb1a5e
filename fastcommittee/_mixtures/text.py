"""A mixture's tree as text."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import softmax

from .._core.mixtures.gate_tree import GateTree
from .roles import Roles


def label(name: Any) -> str:
    """Return a name as it is, or quoted if it could break a line or move a cursor."""
    return str(name) if str(name).isprintable() else ascii(str(name))


@dataclass(frozen=True)
class Writer:
    """Writes formulas in the columns ``names``, to ``digits`` significant digits."""

    names: list[Any]
    roles: Roles
    digits: int

    def number(self, value: float) -> str:
        """Write one number."""
        return f"{value + 0.0:.{self.digits}g}"

    def formula(self, coef: np.ndarray, intercept: float, columns: np.ndarray) -> str:
        """Write a linear function of some columns."""
        return self.number(intercept) + "".join(
            f" {'-' if c < 0 else '+'} {self.number(abs(c))} {label(self.names[column])}"
            for c, column in zip(coef, columns, strict=True)
        )

    def with_offset(self, formula: str) -> str:
        """Add the offset, if there is one, to an expert's score."""
        if self.roles.offset is None:
            return formula
        return f"{formula} + {label(self.names[self.roles.offset])}"

    def tree(
        self,
        tree: GateTree,
        coef: np.ndarray,
        intercept: np.ndarray,
        experts: list[list[str]],
    ) -> str:
        """Write the gates with these weights, over the lines of each expert."""
        gates, columns = tree.gates, self.roles.gates

        def below(branches: range, indent: str) -> Iterator[str]:
            shares = softmax(intercept[branches])
            for branch, share in zip(branches, shares, strict=True):
                choice = f"weight {self.number(share)}"
                if len(columns):
                    score = self.formula(coef[branch], intercept[branch], columns)
                    choice = f"score {score}"
                inner = indent + ("|   " if branch < branches[-1] else "    ")
                if (leaf := branch + 1 - len(gates)) < 0:
                    yield f"{indent}+-- gate, {choice}"
                    yield from below(gates[branch + 1], inner)
                else:
                    yield f"{indent}+-- expert {leaf}, {choice}"
                    yield from (f"{inner}  {line}" for line in experts[leaf])

        return "\n".join(["gate", *below(gates[0], "")])
