"""A mixture's tree as text."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import softmax

from .._core.mixture import Tree
from .rows import Units


def label(name: Any) -> str:
    """Return a name as it is, or quoted if it could break a line or move a cursor."""
    return str(name) if str(name).isprintable() else ascii(str(name))


@dataclass(frozen=True)
class Writer:
    """Writes formulas in the columns ``names``, to ``digits`` significant digits."""

    names: list[Any]
    units: Units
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

    def tree(
        self,
        tree: Tree,
        coef: np.ndarray,
        intercept: np.ndarray,
        experts: list[list[str]],
    ) -> str:
        """Write the gates with these weights, over the lines of each expert."""
        levels, columns = tree.levels, self.units.gate_columns

        def below(depth: int, node: int, indent: str) -> Iterator[str]:
            level, n = levels[depth]
            first = level.start + node * n
            shares = softmax(intercept[first : first + n])
            for j, child in enumerate(range(node * n, node * n + n)):
                choice = f"weight {self.number(shares[j])}"
                if len(columns):
                    score = self.formula(coef[first + j], intercept[first + j], columns)
                    choice = f"score {score}"
                inner = indent + ("|   " if j < n - 1 else "    ")
                if depth + 1 < len(levels):
                    yield f"{indent}+-- gate, {choice}"
                    yield from below(depth + 1, child, inner)
                else:
                    yield f"{indent}+-- expert {child}, {choice}"
                    yield from (f"{inner}  {line}" for line in experts[child])

        return "\n".join(["gate", *below(0, 0, "")])
