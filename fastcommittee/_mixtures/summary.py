"""A fitted mixture's table of estimates, for people."""

import html
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from textwrap import fill
from typing import Any

import numpy as np

NUMBERS = "estimate", "std_error", "z", "p_value", "low", "high"
Table = list[list[str]]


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

    def to_frame(self) -> Any:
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

    def _experts(self) -> Table:
        lines = [["expert", "share", *self.experts]]
        for k, share in enumerate(self.shares):
            others = [number(column[k], 4) for column in self.experts.values()]
            lines.append([str(k), f"{share:.3f}", *others])
        return lines

    def _equations(self) -> Iterator[tuple[str, Table]]:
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
        term = term if term.isprintable() else ascii(term)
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
        every = [line for _, lines in equations for line in lines]
        parts = [f"{self.title}\n{self._criteria()}"]
        parts.append(aligned(self._experts(), self._experts()))
        parts += [f"{heading}\n{aligned(lines, every)}" for heading, lines in equations]
        if self.warnings:
            listed = [
                fill(f"- {one}", 88, subsequent_indent="  ") for one in self.warnings
            ]
            parts.append(
                "\n".join(["Warning: do not trust all of these errors.", *listed])
            )
        return "\n\n".join(parts)

    def _repr_html_(self) -> str:
        parts = [element("p", self.title), element("p", self._criteria())]
        parts += [element("p", f"Warning: {one}") for one in self.warnings]
        for caption, (header, *lines) in [("", self._experts()), *self._equations()]:
            cells = [[element("th", cell) for cell in header]]
            cells += [[element("td", cell) for cell in line] for line in lines]
            body = "".join(f"<tr>{''.join(line)}</tr>" for line in cells)
            parts.append(f"<table>{element('caption', caption)}{body}</table>")
        # The classes stop MathJax from reading a column named $a$ as a formula.
        return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def number(value: float, digits: int = 5) -> str:
    """Write significant digits, but every digit of a whole part of ordinary size."""
    if np.isnan(value):
        return "NA"
    if 10 ** (digits - 1) <= abs(value) < 1e9:
        return f"{value:.0f}"
    return f"{value + 0.0:#.{digits}g}"


def aligned(lines: Table, every: Table) -> str:
    """Set lines in columns wide enough for ``every`` line, with numbers to the right."""
    first, *widths = (max(map(len, column)) for column in zip(*every, strict=True))
    return "\n".join(
        "  ".join([name.ljust(first), *map(str.rjust, cells, widths)])
        for name, *cells in lines
    )


def element(tag: str, text: str) -> str:
    """Return text as HTML."""
    return f"<{tag}>{html.escape(text)}</{tag}>"
