"""One member's derived columns: how they are found, and how later rows get their codes."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..._base.frozen import Frozen
from ..._base.stored import record
from ..._boosting.gradient.booster import BinnedColumns
from ..._tables.schema import Columns, Schema
from ..problem import Fold, Problem
from .arithmetic import Arithmetic, Calculator, find_arithmetic
from .cross_search import Choice, choose_crosses, learn_crosses
from .crosses import Cross, CrossReader
from .parents import possible_parents, table_of
from .residuals import find_clues

CLEAR_SCORE = 3.0  # which some column must reach, for a member to be worth its time
MAX_HISTOGRAMS = 100  # columns of one kind x scores, since trees pay for each
LEAST_ROWS = 200  # with fewer, whatever stands out does so by chance


@record
@dataclass(frozen=True, eq=False)
class DerivedColumns(Frozen):
    """Columns of codes that trees read after the encoder's own."""

    arithmetic: list[Arithmetic]
    crosses: list[Cross]

    def __len__(self) -> int:
        return len(self.arithmetic) + len(self.crosses)

    @property
    def columns(self) -> list[Arithmetic | Cross]:
        """All of them, in the order of their codes."""
        return [*self.arithmetic, *self.crosses]

    @cached_property
    def _readers(self) -> list[tuple[Calculator | CrossReader, slice]]:
        readers: list[tuple[Calculator | CrossReader, slice]] = []
        if self.arithmetic:
            readers.append((Calculator(self.arithmetic), slice(len(self.arithmetic))))
        if self.crosses:
            readers.append(
                (CrossReader(self.crosses), slice(len(self.arithmetic), None))
            )
        return readers

    def codes(self, table: Columns) -> np.ndarray:
        """Return uint8 codes, as columns x rows."""
        codes = np.empty((len(self), table.n_rows), np.uint8)
        for rows, block in table.blocks(8 * len(self)):
            for reader, own in self._readers:
                reader.fill(block, codes[own, rows])
        return codes

    def only(self, is_kept: np.ndarray) -> "DerivedColumns":
        """Return the columns that a mask marks."""
        n_first = len(self.arithmetic)
        return DerivedColumns(
            [self.arithmetic[i] for i in np.flatnonzero(is_kept[:n_first])],
            [self.crosses[i] for i in np.flatnonzero(is_kept[n_first:])],
        )

    def check_stored(self, schema: Schema) -> None:
        """Refuse columns from a file, unless they can be made from such a table."""
        for column in self.columns:
            column.check_stored(schema)


NO_DERIVED_COLUMNS = DerivedColumns([], [])


class Findings(NamedTuple):
    """The columns that stood out in a search, and the best of their scores."""

    arithmetic: list[Arithmetic]
    crosses: list[Choice]
    best_score: float


NOTHING = Findings([], [], 0.0)


@dataclass(frozen=True)
class ColumnSearch:
    """A search on a fold's training rows, in which no other row's target has a say.

    ``columns`` are those that the fold's trees read, and ``sources`` the table's column
    that each comes from. Past the deadline, a time of ``time.monotonic``, it finds nothing.
    """

    problem: Problem
    fold: Fold
    columns: BinnedColumns
    sources: np.ndarray
    seed: int
    deadline: float

    def find(self) -> Findings:
        """Return what stands out."""
        problem, rows = self.problem, self.fold.rows
        table, parents = table_of(problem.data.X), possible_parents(problem, self.fold)
        if len(parents) < 2 or len(rows) < LEAST_ROWS:
            return NOTHING
        clues = find_clues(problem, self.columns, rows, self.seed, self.deadline)
        if clues is None:
            return NOTHING
        gains = np.bincount(self.sources, clues.gains, table.schema.n_columns)
        parents.sort(key=lambda field: -gains[table.schema.fields[field].place])
        arithmetic, score = find_arithmetic(table, clues, parents)
        crosses = choose_crosses(table, clues, parents)
        best_score = max([score, *(one.score for one in crosses)])
        n_kept = max(MAX_HISTOGRAMS // problem.n_scores, 1)
        return Findings(arithmetic[:n_kept], crosses[:n_kept], best_score)

    def derive(self, findings: Findings) -> tuple[DerivedColumns, np.ndarray]:
        """Return some columns, and the codes of all the rows and then of any to stop on."""
        data, rows = self.problem.data, self.fold.rows
        table, (arithmetic, choices, _) = table_of(data.X), findings
        crosses, cross_fitted = learn_crosses(table, data, rows, choices, self.seed)
        derived = DerivedColumns(arithmetic, crosses)
        codes = derived.codes(table)
        for place, own in enumerate(cross_fitted, len(arithmetic)):
            codes[place, rows] = own
        if data.validation is not None:
            codes = np.hstack([codes, derived.codes(table_of(data.validation.X))])
        return derived, codes
