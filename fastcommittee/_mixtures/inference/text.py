"""A mixture's tree of gates and experts as text."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.special import softmax

from ..._base.printing import printable
from ..model import MixtureModel


class MixtureWriter:
    """Writes a model's formulas, in these names and to so many significant digits."""

    def __init__(
        self,
        model: MixtureModel,
        columns: Sequence[object],
        outputs: Sequence[object],
        digits: int,
    ) -> None:
        self.model = model
        self.columns = [printable(name) for name in columns]
        self.outputs = [printable(name) for name in outputs]
        self.digits = digits

    def text(self) -> str:
        """Write a line for each branch, and under each leaf the lines of its expert."""
        gates, columns = self.model.mixture.tree.gates, self.model.units.roles.gates
        coef, intercept = self.model.gate_weights()
        experts = self.experts()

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

    def experts(self) -> list[list[str]]:
        """Write each expert's lines, one for each output."""
        mixture, family = self.model.mixture, self.model.family
        n_leaves, columns = mixture.tree.n_leaves, self.model.units.roles.experts
        if len(mixture.layers) > 1:
            sizes = "-".join(map(str, (len(columns), *mixture.sizes)))
            network = f"a {sizes} {mixture.activation} network"
            if family.is_relative:  # there is nothing to say of each class
                return [[network]] * n_leaves
            scores = [[network] * len(self.outputs)] * n_leaves
        else:
            scores = [
                [self.formula(*one, columns) for one in zip(*expert, strict=True)]
                for expert in zip(*self.model.expert_weights(), strict=True)
            ]
        lines = [list(map(self.equation, self.outputs, own)) for own in scores]
        if family.has_dispersion:
            for (leaf, output), value in np.ndenumerate(self.model.dispersions()):
                lines[leaf][output] += (
                    f", {family.dispersion_name} {self.number(value)}"
                )
        return lines

    def equation(self, output: str, score: str) -> str:
        """Say what an expert's score is of an output, and add any offset."""
        family, offset = self.model.family, self.model.units.roles.offset
        if offset is not None:
            score = f"{score} + {self.columns[offset]}"
        sign = " " if family.is_relative else " = "
        return family.equation.format(output) + sign + score

    def formula(self, coef: np.ndarray, intercept: float, columns: np.ndarray) -> str:
        """Write a linear function of some columns."""
        parts = [self.number(intercept)]
        for value, column in zip(coef, columns, strict=True):
            sign = "-" if value < 0 else "+"
            parts.append(f"{sign} {self.number(abs(value))} {self.columns[column]}")
        return " ".join(parts)

    def number(self, value: float) -> str:
        """Write one number. Adding 0 takes the sign off a negative zero."""
        return f"{value + 0.0:.{self.digits}g}"
