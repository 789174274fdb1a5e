"""A fitted mixture's table of estimates, for people."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from textwrap import fill
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import ndtr, ndtri

from ..._base.printing import (
    Cells,
    column_widths,
    html_block,
    html_element,
    html_table,
    printable,
    text_table,
)
from ..._core.mixtures.gate_tree import GateTree
from ..mixture import Mixture
from ..model import MixtureModel
from ..rows import StandardRows
from . import diagnostics
from .coefficients import Coefficients, EstimateLabel, StandardErrors
from .criteria import measure_criteria
from .information import Information, information

if TYPE_CHECKING:
    import pandas as pd

# The information is a dense matrix over all the weights, and is decomposed twice.
MAX_WEIGHTS = 2500
NUMBERS = "estimate", "std_error", "z", "p_value", "low", "high"


@dataclass(frozen=True, repr=False, eq=False)
class MixtureSummary:
    """Estimates with their standard errors. It prints as text and shows in a notebook.

    Attributes
    ----------
    title : str
        The model and its rows.
    table : dict of ndarray
        The columns of `to_frame`.
    headings : list of str
        The equation that each row of the table belongs to.
    covariance : ndarray of shape (n_terms, n_terms)
        That of the table's estimates.
    shares : ndarray of shape (n_leaves,)
        Each expert's share of the rows, by the posteriors.
    experts : dict of ndarray
        More on each expert: its rows' worth of weight, and any dispersion.
    log_likelihood, n_parameters, aic, bic, icl
        As the estimator gives them.
    coverage : float
        That of the intervals.
    warnings : list of str
        Each reason not to trust the errors. Empty if none was found.
    """

    title: str
    table: dict[str, np.ndarray]
    headings: list[str]
    covariance: np.ndarray
    shares: np.ndarray
    experts: dict[str, np.ndarray]
    log_likelihood: float
    n_parameters: int
    aic: float
    bic: float
    icl: float
    coverage: float
    warnings: list[str]

    def to_frame(self) -> "pd.DataFrame":
        """Return the estimates as a pandas data frame.

        Returns
        -------
        frame : pandas.DataFrame
            The columns are ``part``, ``expert``, ``term``, ``estimate``, ``std_error``,
            ``z``, ``p_value``, ``low`` and ``high``; and last ``output``, if an expert has
            several equations. Its ``attrs`` hold the warnings.
        """
        import pandas as pd

        frame = pd.DataFrame(self.table).astype({"expert": "Int64"})
        frame.attrs["warnings"] = list(self.warnings)
        return frame

    def _criteria(self) -> str:
        return (
            f"Log-likelihood {self.log_likelihood:.3f} with {self.n_parameters} parameters; "
            f"AIC {self.aic:.2f}, BIC {self.bic:.2f}, ICL {self.icl:.2f}"
        )

    def _experts(self) -> Cells:
        lines = [["expert", "share", *self.experts]]
        for k, share in enumerate(self.shares):
            others = [number(column[k], 4) for column in self.experts.values()]
            lines.append([str(k), f"{share:.3f}", *others])
        return lines

    def _equations(self) -> Iterator[tuple[str, Cells]]:
        """Yield each heading with its lines."""
        tail = 100 * (1 - self.coverage) / 2
        ends = f"{tail:.6g}%", f"{100 - tail:.6g}%"
        header = ["", "estimate", "std. error", "z", "P(>|z|)", *ends]
        places = range(len(self.headings))
        for heading, own in groupby(places, self.headings.__getitem__):
            yield heading, [header, *map(self._line, own)]

    def _line(self, j: int) -> list[str]:
        estimate, error, z, p, low, high = (self.table[name][j] for name in NUMBERS)
        term = str(self.table["term"][j])
        chance = "<2e-16" if p < 2e-16 else number(p, 3)
        tests = ["NA", "NA"] if np.isnan(z) else [f"{z:.2f}", chance]
        return [
            term,
            number(estimate),
            number(error, 4),
            *tests,
            number(low),
            number(high),
        ]

    def __repr__(self) -> str:
        equations = list(self._equations())
        widths = column_widths([line for _, lines in equations for line in lines])
        parts = [f"{self.title}\n{self._criteria()}"]
        parts.append(text_table(self._experts(), align_right=True))
        for heading, lines in equations:
            table = text_table(lines, align_right=True, widths=widths)
            parts.append(f"{heading}\n{table}")
        if self.warnings:
            listed = [
                fill(f"- {one}", 88, subsequent_indent="  ") for one in self.warnings
            ]
            parts.append(
                "\n".join(["Warning: do not trust all of these errors.", *listed])
            )
        return "\n\n".join(parts)

    def _repr_html_(self) -> str:
        warnings = [f"Warning: {one}" for one in self.warnings]
        parts = [
            html_element("p", one) for one in [self.title, self._criteria(), *warnings]
        ]
        parts.append(html_table(self._experts()))
        parts += [html_table(lines, heading) for heading, lines in self._equations()]
        return html_block(parts)


def number(value: float, digits: int = 5) -> str:
    """Write significant digits, but every digit of a whole part of ordinary size."""
    if np.isnan(value):
        return "NA"
    if 10 ** (digits - 1) <= abs(value) < 1e9:
        return f"{value:.0f}"
    return f"{value + 0.0:#.{digits}g}"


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


def summarise_mixture(
    model: MixtureModel,
    rows: StandardRows,
    columns: Sequence[object],
    outputs: Sequence[object],
    coverage: float,
) -> MixtureSummary:
    """Judge a model on some rows. Its columns and outputs, or classes, have these names."""
    mixture, estimation, n_rows = model.mixture, model.estimation, rows.n * rows.unit
    names = SummaryNames(model, columns, outputs, branch_names(mixture.tree))
    found = Information(*(rows.unit * part for part in information(mixture, rows)))
    coefficients = Coefficients(model)
    errors = StandardErrors(coefficients, found)
    shares = mixture.expert_shares(rows)

    terms = coefficients.terms
    headings = [names.heading(term) for term in terms]
    labels = [
        f"{printable(names.term(term))} ({heading})"
        for term, heading in zip(terms, headings, strict=True)
    ]
    warnings = [
        *diagnostics.diagnose_maximum(mixture, estimation, errors, found.gradient),
        *diagnostics.diagnose_information(errors, labels),
        *diagnostics.diagnose_experts(mixture, estimation, shares, n_rows),
        *diagnostics.diagnose_gates(mixture, rows, names.branches),
    ]
    table = {
        "part": np.array([term.part for term in terms], object),
        "expert": np.array([term.owner for term in terms], object),
        "term": np.array([names.term(term) for term in terms], object),
        **wald_tests(coefficients.estimates, errors.of_estimates, coverage),
    }
    if len(outputs) - mixture.family.first_free_output > 1:
        table["output"] = np.array([names.output(term) for term in terms], object)
    return MixtureSummary(
        title=names.title(rows),
        table=table,
        headings=headings,
        covariance=errors.covariance(coefficients.to_user),
        shares=shares,
        experts={"rows": shares * n_rows} | names.dispersions(),
        coverage=coverage,
        warnings=warnings,
        **measure_criteria(model, rows)._asdict(),
    )


def wald_tests(
    estimates: np.ndarray, errors: np.ndarray, coverage: float
) -> dict[str, np.ndarray]:
    """Return the table's columns of numbers, with Wald's tests and intervals."""
    z = estimates / errors
    reach = -ndtri((1 - coverage) / 2) * errors
    return {
        "estimate": estimates,
        "std_error": errors,
        "z": z,
        "p_value": 2 * ndtr(-np.abs(z)),
        "low": estimates - reach,
        "high": estimates + reach,
    }


def branch_names(tree: GateTree) -> list[str]:
    """Name each branch by the experts below it."""
    leaves = np.arange(tree.n_leaves)
    sizes, sums = tree.totals(np.ones_like(leaves)), tree.totals(leaves)
    # They are consecutive, so their numbers add up to size (2 first + size - 1) / 2.
    firsts = (2 * sums // sizes - sizes + 1) // 2
    return [
        f"expert {first}" if size == 1 else f"experts {first}-{first + size - 1}"
        for first, size in zip(firsts, sizes, strict=True)
    ]


@dataclass(frozen=True)
class SummaryNames:
    """What a summary calls a model and its parts."""

    model: MixtureModel
    columns: Sequence[object]
    outputs: Sequence[object]
    branches: list[str]

    def title(self, rows: StandardRows) -> str:
        """Describe the model and the rows."""
        roles, n_experts = self.model.units.roles, self.model.mixture.tree.n_leaves
        experts = "expert" if n_experts == 1 else "experts"
        size = f"{rows.n * rows.unit:,.0f} rows"
        if rows.unit < 1:
            size = f"{rows.n:,} weighted rows, worth {rows.n * rows.unit:,.1f}"
        if rows.groups:
            size += f" in {rows.groups.n:,} groups"
        parts = [f"Mixture of {n_experts} {self.model.family.title} {experts}", size]
        special = {"group": roles.group, "offset": roles.offset, "trials": roles.trials}
        for role, place in special.items():
            if place is not None:
                parts.append(f"{role}: {printable(self.columns[place])}")
        return "; ".join(parts)

    def dispersions(self) -> dict[str, np.ndarray]:
        """Return the experts' dispersions on their own scale, by name."""
        family = self.model.family
        if not family.has_dispersion:
            return {}
        names = [family.dispersion_symbol]
        if len(self.outputs) > 1:
            names = [f"{family.dispersion_symbol} {one}" for one in self.outputs]
        return dict(zip(names, self.model.dispersions().T, strict=True))

    def term(self, term: EstimateLabel) -> object:
        """Name a row of the table."""
        if term.part == "dispersion":
            return f"log_{self.model.family.dispersion_symbol}"
        return "intercept" if term.column is None else self.columns[term.column]

    def output(self, term: EstimateLabel) -> object:
        """Name the output that a term is about. A gate's is about none."""
        return None if term.output is None else self.outputs[term.output]

    def heading(self, term: EstimateLabel) -> str:
        """Name the equation that a term is in."""
        if term.part == "gate" and term.owner is not None:
            siblings = next(
                own for own in self.model.mixture.tree.gates if term.owner in own
            )
            branch, first = self.branches[term.owner], self.branches[siblings[0]]
            return f"Gate: log-odds of {branch} against {first}"
        whose = (
            "Shared by all experts" if term.owner is None else f"Expert {term.owner}"
        )
        output = printable(self.output(term))
        if self.model.family.is_relative:
            return f"{whose}: log-odds of {output} against {printable(self.outputs[0])}"
        return whose if len(self.outputs) == 1 else f"{whose}: {output}"
