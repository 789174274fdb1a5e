"""Crosses: a mean target, or a count, for each combination of two or three columns' levels."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..._base.stored import expect, expect_array, record
from ..._core.tables.binning import MISSING, assign_bins
from ..._core.tables.levels import CrossCodes
from ..._tables.schema import Columns, Schema
from .arithmetic import check_thresholds
from .parents import LEVEL_BITS, check_parent, values_of

MAX_PARENTS = 3
KINDS = "mean target", "count"


@record
class Factor(NamedTuple):
    """A field as levels: a category's own, or else a number's bins between these edges."""

    field: int
    edges: np.ndarray | None


@record
@dataclass(frozen=True, eq=False)
class Cross:
    """A code for each combination of levels that training met, and last for any other.

    A combination's key holds the level of factor i in `LEVEL_BITS` bits, i places up.
    """

    kind: str
    factors: list[Factor]
    keys: np.ndarray
    codes: np.ndarray

    @property
    def fields(self) -> list[int]:
        """Its parents."""
        return [factor.field for factor in self.factors]

    def name(self, schema: Schema) -> str:
        """Join its parents' names."""
        return " & ".join(map(schema.name_of, self.fields))

    def check_stored(self, schema: Schema) -> None:
        """Refuse a damaged column."""
        expect(self.kind in KINDS, f"{self.kind!r} is not a kind of cross")
        expect(2 <= len(self.factors) <= MAX_PARENTS, "a cross has the wrong parents")
        for field, edges in self.factors:
            check_parent(schema, field, as_number=edges is not None)
            if edges is not None:
                check_thresholds(edges)
        keys = expect_array(self.keys, "keys", "i", None)
        codes = expect_array(self.codes, "codes", "u", len(keys) + 1)
        is_typed = keys.dtype == np.int64 and codes.dtype == np.uint8
        expect(is_typed and (codes < MISSING).all(), "a cross's codes are damaged")
        is_in_range = not (keys >> LEVEL_BITS * len(self.factors)).any()
        is_distinct = len(np.unique(keys)) == len(keys) > 0
        expect(is_in_range and is_distinct, "a cross's keys are damaged")


class FactorReader:
    """Reads the levels of some factors."""

    def __init__(self, factors: Sequence[Factor]) -> None:
        self.fields = [factor.field for factor in factors]
        edges = {i: own for i, (_, own) in enumerate(factors) if own is not None}
        self.numbers = np.array(list(edges), np.intp)
        self.edges = np.concatenate([[], *edges.values()])
        self.starts = np.cumsum([0, *map(len, edges.values())], dtype=np.int64)

    def levels(self, table: Columns) -> np.ndarray:
        """Return factors x rows, as int64. A missing number is the level `MISSING`."""
        values = values_of(table, self.fields)
        if len(self.numbers):
            codes = np.empty((len(self.numbers), table.n_rows), np.uint8)
            assign_bins(values[self.numbers].T, self.edges, self.starts, codes)
            values[self.numbers] = codes
        return values.astype(np.int64)


def keys_of(levels: np.ndarray, combinations: Sequence[Sequence[int]]) -> np.ndarray:
    """Return combinations x rows, given the levels as factors x rows."""
    keys = np.zeros((len(combinations), levels.shape[1]), np.int64)
    for own, factors in zip(keys, combinations, strict=True):
        for place, factor in enumerate(factors):
            own |= levels[factor] << LEVEL_BITS * place
    return keys


class CrossReader:
    """Makes the codes of many crosses, and reads each of their factors once."""

    def __init__(self, crosses: Sequence[Cross]) -> None:
        places: dict[tuple[int, bytes | None], int] = {}
        factors: list[Factor] = []
        tables = []
        for cross in crosses:
            own = []
            for field, edges in cross.factors:
                name = field, None if edges is None else edges.tobytes()
                if places.setdefault(name, len(factors)) == len(factors):
                    factors.append(Factor(field, edges))
                own.append(places[name])
            tables.append((own, cross.keys, cross.codes))
        self.reader, self.codes = FactorReader(factors), CrossCodes(tables, LEVEL_BITS)

    def fill(self, table: Columns, codes: np.ndarray) -> None:
        """Write the codes, as crosses x rows."""
        self.codes.fill(self.reader.levels(table), codes)
