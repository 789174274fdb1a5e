"""Differences, sums, products and ratios of two numbers, in the user's own units."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import NamedTuple

import numpy as np

from ..._base.stored import expect, expect_array, record
from ..._core.tables.arithmetic import SYMBOLS, combine
from ..._core.tables.binning import assign_bins
from ..._tables.columns.field import Field
from ..._tables.encodings.binning import MAX_VALUE_BINS, bin_numbers
from ..._tables.schema import Columns, Schema
from .parents import check_parent, is_number, values_of
from .residuals import Clues

N_PARENTS, N_KEPT = 30, 30
LEAST_SCORE = 3.0  # beyond that of the better parent
LEAST_VALUES = 4  # distinct ones of a parent. Crosses suit any with fewer
SEARCH_ROWS, EDGE_ROWS, SEARCH_BINS = 8000, 256, 16
N_BINS = 64
LEAST_DIVISOR = 1e-6  # of its spread. Less is 0 but for rounding, as sin(pi) is
# Nearly equal columns may matter only by their difference, and then have no importance.
TWIN_CORRELATION, N_TWINS, MAX_COMPARED = 0.98, 10, 300


class Operator(NamedTuple):
    """What `summary` calls its result, and its name in ONNX."""

    kind: str
    onnx_name: str


OPERATORS = {
    "-": Operator("difference", "Sub"),
    "+": Operator("sum", "Add"),
    "*": Operator("product", "Mul"),
    "/": Operator("ratio", "Div"),
}


@record
@dataclass(frozen=True, eq=False)
class Arithmetic:
    """Two fields under one of the `OPERATORS`, and the thresholds that bin the result.

    A ratio is missing where the right one is nearer to 0 than ``least_divisor``.
    """

    symbol: str
    left: int
    right: int
    least_divisor: float
    thresholds: np.ndarray

    @property
    def fields(self) -> list[int]:
        """Its parents."""
        return [self.left, self.right]

    @property
    def kind(self) -> str:
        """The word for it."""
        return OPERATORS[self.symbol].kind

    def name(self, schema: Schema) -> str:
        """Write it as a formula."""
        return f"{schema.name_of(self.left)} {self.symbol} {schema.name_of(self.right)}"

    def check_stored(self, schema: Schema) -> None:
        """Refuse a damaged column."""
        expect(self.symbol in OPERATORS, f"{self.symbol!r} is not an operator")
        for field in self.fields:
            check_parent(schema, field, as_number=True)
        expect(0 <= self.least_divisor < np.inf, "a divisor is out of range")
        check_thresholds(self.thresholds)


def check_thresholds(thresholds: np.ndarray) -> None:
    """Refuse thresholds from a file, unless they bin one column."""
    n_thresholds = len(expect_array(thresholds, "thresholds", "f", None))
    is_sorted = thresholds.dtype == np.float64 and (np.diff(thresholds) > 0).all()
    expect(is_sorted and n_thresholds < MAX_VALUE_BINS, "its thresholds are damaged")


def least_divisor(field: Field) -> float:
    """Return the size below which a field's values count as 0."""
    return LEAST_DIVISOR * field.aspects()[""].spread


class Calculator:
    """Makes the codes of many columns."""

    def __init__(self, columns: Sequence[Arithmetic]) -> None:
        fields, parents = np.unique(
            [one.fields for one in columns], return_inverse=True
        )
        symbols = [SYMBOLS.index(column.symbol) for column in columns]
        self.fields = fields.tolist()
        formulas = np.column_stack([symbols, parents.reshape(-1, 2)])
        self.formulas = formulas.astype(np.int32)
        self.least_divisors = np.array([one.least_divisor for one in columns], float)
        sizes = [len(column.thresholds) for column in columns]
        self.starts = np.cumsum([0, *sizes], dtype=np.int64)
        self.thresholds = np.concatenate([column.thresholds for column in columns])

    def values(self, table: Columns) -> np.ndarray:
        """Return columns x rows, before they are binned."""
        parents = values_of(table, self.fields)
        return combine(parents, self.formulas, self.least_divisors)

    def fill(self, table: Columns, codes: np.ndarray) -> None:
        """Write the codes, as columns x rows."""
        assign_bins(self.values(table).T, self.thresholds, self.starts, codes)


def find_arithmetic(
    table: Columns, clues: Clues, parents: list[int]
) -> tuple[list[Arithmetic], float]:
    """Return the columns that stand out, and their best score.

    The parents come in order of importance.
    """
    sample = table.take(clues.rows[:SEARCH_ROWS])
    fields = sorted(_choose_numbers(sample, parents))
    if len(fields) < 2:
        return [], 0.0
    numbers = values_of(sample, fields)
    own = np.maximum(clues.scores(_quantile_codes(numbers)), 0)
    kinds = np.array([table.schema.fields[field].kind for field in fields])
    least = np.array([least_divisor(table.schema.fields[field]) for field in fields])
    found = []
    for a, symbol in product(range(len(fields) - 1), OPERATORS):
        later = slice(a + 1, None)
        formulas = [(SYMBOLS.index(symbol), a, b) for b in range(a + 1, len(fields))]
        values = combine(numbers, np.array(formulas, np.int32), least[later])
        scores = clues.scores(_quantile_codes(values)) - np.maximum(own[a], own[later])
        is_kept = (scores > LEAST_SCORE) & _make_sense(symbol, kinds[a], kinds[later])
        for b in (a + 1 + np.flatnonzero(is_kept)).tolist():
            column = Arithmetic(
                symbol, fields[a], fields[b], float(least[b]), np.empty(0)
            )
            found.append((scores[b - a - 1], column))
    if not found:
        return [], 0.0
    found.sort(key=lambda pair: -pair[0])
    columns = [column for _, column in found[:N_KEPT]]
    return _with_thresholds(columns, sample), found[0][0]


def _make_sense(symbol: str, left: str, rights: np.ndarray) -> np.ndarray:
    """Rule out all that can be done to a date, but to take another from it."""
    if left == "time":
        return (rights == "time") & (symbol == "-")
    return rights != "time"


def _choose_numbers(sample: Columns, parents: list[int]) -> list[int]:
    """Take the most important numbers, and any others that have a near twin."""
    fields = [one for one in parents if is_number(sample.schema.fields[one])]
    fields = fields[:MAX_COMPARED]
    values = values_of(sample.take(slice(2 * EDGE_ROWS)), fields)
    n_values = (np.diff(np.sort(values, axis=1)) > 0).sum(axis=1) + 1
    rich = np.flatnonzero(n_values >= LEAST_VALUES)
    others = rich[N_PARENTS:]
    if len(others):
        others = others[_have_twins(values[rich])[N_PARENTS:]][:N_TWINS]
    return [fields[place] for place in (*rich[:N_PARENTS], *others)]


def _have_twins(values: np.ndarray) -> np.ndarray:
    """Mark those of columns x rows that correlate nearly perfectly with another."""
    values = values / np.nanmax(np.abs(values), axis=1, keepdims=True)
    centred = np.nan_to_num(values - np.nanmean(values, axis=1, keepdims=True))
    centred /= np.linalg.norm(centred, axis=1, keepdims=True)
    correlations = np.abs(np.einsum("ik,jk", centred, centred))
    return np.asarray((correlations > TWIN_CORRELATION).sum(axis=1) > 1)


def _quantile_codes(values: np.ndarray) -> np.ndarray:
    """Bin columns x rows roughly, by the quantiles of their first rows."""
    ordered = np.sort(values[:, :EDGE_ROWS], axis=1)
    n_present = np.count_nonzero(ordered == ordered, axis=1, keepdims=True)
    places = n_present * np.arange(1, SEARCH_BINS) // SEARCH_BINS
    edges = np.nan_to_num(np.take_along_axis(ordered, places, axis=1))
    starts = np.arange(len(values) + 1, dtype=np.int64) * (SEARCH_BINS - 1)
    codes = np.empty(values.shape, np.uint8)
    assign_bins(values.T, edges.ravel(), starts, codes)
    return codes


def _with_thresholds(columns: list[Arithmetic], sample: Columns) -> list[Arithmetic]:
    bins = bin_numbers(Calculator(columns).values(sample).T, N_BINS).bins
    return [
        replace(one, thresholds=bins.thresholds_of(place).copy())
        for place, one in enumerate(columns)
    ]
