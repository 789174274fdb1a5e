"""From a mixture and its rows to a summary."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import ndtr, ndtri

from . import doubts
from .coefficients import Coefficients, Errors, Term
from .criteria import Criteria
from .families import NumberFamily
from .information import Information, information
from .inspection import expert_shares
from .model import Mixture
from .rows import Rows
from .summary import NUMBERS, MixtureSummary
from .text import label
from .units import Units

# The information is a dense matrix over all the weights, and is decomposed twice.
MAX_WEIGHTS = 2500


@dataclass(frozen=True)
class Report:
    """Summarises a mixture, whose columns and outputs (or classes) have these names."""

    mixture: Mixture
    units: Units
    training: doubts.Training
    columns: list[Any]
    outputs: list[Any]

    def summary(
        self, rows: Rows, unit: float, criteria: Criteria, coverage: float
    ) -> MixtureSummary:
        """Judge the mixture on rows whose mean weight of 1 stands for ``unit`` rows."""
        mixture, n_rows = self.mixture, rows.n * unit
        found = Information(*(unit * part for part in information(mixture, rows)))
        coefficients = Coefficients(mixture, self.units, self.training.is_tied)
        errors, terms = Errors(coefficients, found), coefficients.terms
        shares = expert_shares(mixture, rows)
        headings = list(map(self.heading, terms))
        labels = [
            f"{label(self.term_name(term))} ({heading})"
            for term, heading in zip(terms, headings, strict=True)
        ]
        warnings = [
            *doubts.doubts_of_maximum(mixture, self.training, errors, found.gradient),
            *doubts.doubts_of_information(errors, labels),
            *doubts.doubts_of_experts(mixture, self.training, shares, n_rows),
            *doubts.doubts_of_gates(mixture, rows, self.branch_names),
        ]
        return MixtureSummary(
            title=self.title(n_rows, rows),
            table=self.table(
                terms, coefficients.estimates, errors.of_estimates, coverage
            ),
            headings=headings,
            covariance=errors.covariance(coefficients.to_user),
            shares=shares,
            experts={"rows": shares * n_rows} | self.dispersions(),
            coverage=coverage,
            warnings=warnings,
            **criteria._asdict(),
        )

    def table(
        self,
        terms: list[Term],
        estimates: np.ndarray,
        errors: np.ndarray,
        coverage: float,
    ) -> dict[str, np.ndarray]:
        """Return the columns of the data frame, with Wald's tests and intervals."""
        z, reach = estimates / errors, -ndtri((1 - coverage) / 2) * errors
        numbers = estimates, errors, z, 2 * ndtr(-np.abs(z))
        table = {
            "part": np.array([term.part for term in terms], object),
            "expert": np.array([term.owner for term in terms], object),
            "term": np.array(list(map(self.term_name, terms)), object),
        }
        table.update(
            zip(NUMBERS, (*numbers, estimates - reach, estimates + reach), strict=True)
        )
        if len(self.outputs) - self.mixture.family.is_relative > 1:
            names = [
                None if t.output is None else self.outputs[t.output] for t in terms
            ]
            table["output"] = np.array(names, object)
        return table

    def title(self, n_rows: float, rows: Rows) -> str:
        """Describe the model and the rows."""
        family, roles = self.mixture.family, self.units.roles
        kind, details = family.name, [f"{n_rows:,.10g} rows"]
        if isinstance(family, NumberFamily):
            kind = f"{family.distribution} ({family.link} link)"
        if rows.groups:
            details[0] += f" in {rows.groups.n:,} groups"
        for role in "group", "offset", "trials":
            if (place := getattr(roles, role)) is not None:
                details.append(f"{role}: {label(self.columns[place])}")
        n = self.mixture.tree.n_leaves
        return f"Mixture of {n} {kind} expert{'s' * (n > 1)}; {'; '.join(details)}"

    def dispersions(self) -> dict[str, np.ndarray]:
        """Return the experts' dispersions on their own scale, by name."""
        family = self.mixture.family
        if not (isinstance(family, NumberFamily) and family.has_dispersion):
            return {}
        values = family.dispersions(
            self.mixture.log_dispersions, self.units.targets.scales
        )
        name, is_single = family.dispersion_names[1], len(self.outputs) == 1
        names = [name] if is_single else [f"{name} {one}" for one in self.outputs]
        return dict(zip(names, values.T, strict=True))

    def term_name(self, term: Term) -> Any:
        """Name a row of the table."""
        family = self.mixture.family
        if term.part == "dispersion" and isinstance(family, NumberFamily):
            return f"log_{family.dispersion_names[1]}"
        return "intercept" if term.column is None else self.columns[term.column]

    def heading(self, term: Term) -> str:
        """Name the equation that a term is in."""
        if term.part == "gate":
            first = next(own[0] for own in self.gates if term.owner in own)
            names = self.branch_names
            return f"Gate: log-odds of {names[term.owner or 0]} against {names[first]}"
        whose = (
            "Shared by all experts" if term.owner is None else f"Expert {term.owner}"
        )
        output = label(self.outputs[term.output or 0])
        if self.mixture.family.is_relative:
            return f"{whose}: log-odds of {output} against {label(self.outputs[0])}"
        return whose if len(self.outputs) == 1 else f"{whose}: {output}"

    @cached_property
    def gates(self) -> list[range]:
        """The branches of each gate."""
        return self.mixture.tree.gates

    @cached_property
    def branch_names(self) -> list[str]:
        """The experts below each branch."""
        tree = self.mixture.tree
        leaves = np.arange(tree.n_leaves)
        sizes, sums = tree.totals(np.ones_like(leaves)), tree.totals(leaves)
        firsts = (2 * sums // sizes - sizes + 1) // 2  # they are consecutive
        return [
            f"expert {first}" if size == 1 else f"experts {first}-{first + size - 1}"
            for first, size in zip(firsts, sizes, strict=True)
        ]


def check_summarisable(mixture: Mixture) -> None:
    """Refuse a mixture that has no table of coefficients, or a vast one."""
    if len(mixture.layers) > 1:
        raise ValueError(
            "summary needs linear experts: a network's weights have no standard errors. "
            "aic, bic, icl and posterior_proba work for any experts."
        )
    if mixture.family.is_relative and mixture.sizes == (1,):
        raise ValueError("summary has no log-odds to give: y had only one class.")
    if (size := len(mixture.flat())) > MAX_WEIGHTS:
        raise ValueError(
            f"summary takes at most {MAX_WEIGHTS:,} weights, but this mixture has {size:,}."
        )
