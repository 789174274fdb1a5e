"""What a ready-made committee predicts with: an encoding, and a blend that reads it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from .._base.checks.memory import check_memory
from .._base.checks.validation import row_blocks
from .._base.data.compact_rows import CompactRows
from .._base.frozen import Frozen
from .._base.models.attributions import Attributions
from .._base.models.model import Explaining
from .._base.stored import expect, record
from .._base.types import TableLike
from .._core.pooling import weighted_total
from .._tables.encodings.encoding import Encoding
from .._tables.schema import Columns
from .._tables.sources.table import Table
from .blend import Blend, Runner, Subcommittee
from .diagnostics import warn_of_new_dates
from .importances import Overview


@record
@dataclass(frozen=True, eq=False)
class CommitteeModel(Frozen):
    """Its methods take the rows that its own `encode` makes. Threads may share it.

    Attributes
    ----------
    encoding : Encoding
    blend : Blend
    n_scores : int
        The number of raw scores of a row.
    date_ranges : dict
        The first and last training date of each field whose later dates are warned of.
    overview : Overview or None
        A model from format 1 has none.
    """

    encoding: Encoding
    blend: Blend
    n_scores: int
    date_ranges: dict[int, tuple[float, float]]
    overview: Overview | None

    @cached_property
    def _row_size(self) -> int:
        """The most values that one row takes on its way through."""
        n_members = max(map(len, self.blend.families.values()))
        n_values = len(self.encoding.compactor.layout.value_outputs)
        return max(n_members * self.n_scores, n_values)

    @cached_property
    def _parts(self) -> list[tuple[float, Subcommittee, Runner]]:
        """Each part, made ready so that one row costs little but arithmetic."""
        like = self.encoding.compactor.empty(0)
        pairs = zip(self.blend.weights.tolist(), self.blend.parts, strict=True)
        return [(weight, part, part.runner(like)) for weight, part in pairs]

    @cached_property
    def _counting(self) -> list[tuple[float, Subcommittee, Runner]]:
        return [part for part in self._parts if part[0] > 0]

    def read(self, X: TableLike, owner: str) -> Columns:
        """Read a later table. Messages speak of ``owner``."""
        columns = self.encoding.schema.read(Table(X), owner)
        warn_of_new_dates(columns, self.date_ranges)
        return columns

    def encode(self, columns: Columns) -> Iterator[CompactRows]:
        """Yield a table that has been read, in blocks of encoded rows."""
        for _, block in columns.blocks(self._row_size):
            yield self.encoding.compactor.rows(block)

    def scores(self, rows: CompactRows, n_jobs: int | None) -> np.ndarray:
        """Return the raw scores, as rows x scores."""
        # All run before any is pooled, since each drives NumPy's code out of the cache.
        outputs = [run(rows, n_jobs) for _, _, run in self._counting]
        pairs = zip(self._counting, outputs, strict=True)
        scores = [part.scores(own, self.blend.loss) for (_, part, _), own in pairs]
        return weighted_total(scores, [weight for weight, _, _ in self._counting])

    def answers(self, family: str, rows: CompactRows, n_jobs: int | None) -> np.ndarray:
        """Return a family's members x rows x (classes, or targets in standard units)."""
        return np.concatenate(
            [
                part.answers(run(rows, n_jobs), self.blend.loss)
                for _, part, run in self._parts
                if part.family == family
            ]
        )

    def contributions(
        self, blocks: list[CompactRows], n_threads: int
    ) -> Iterator[Attributions]:
        """Share the raw scores out among the user's columns, some rows at a time."""
        encoding, overview = self.encoding, self.overview
        # Without the mean row, numbers start from their medians.
        baseline = np.zeros(encoding.width) if overview is None else overview.baseline
        how = Explaining(encoding.sources, encoding.n_columns, baseline, n_threads)
        n_rows, row_size = sum(map(len, blocks)), encoding.n_columns * self.n_scores
        what = f"Explaining {n_rows:,} rows of {row_size:,} values"
        check_memory(16 * n_rows * row_size, what, "Explain fewer rows at a time.")
        for block in blocks:
            for rows in row_blocks(len(block), max(row_size, encoding.width // 4)):
                yield self.blend.contributions(block[rows], how)

    def check_stored(self, classes: np.ndarray | None, n_scores: int) -> None:
        """Refuse a model from a file, unless it gives so many scores of these targets."""
        encoding = self.encoding
        encoding.check_stored()
        expect(self.n_scores == n_scores, "it has the wrong number of scores")
        is_known = self.date_ranges.keys() <= set(range(len(encoding.fields)))
        expect(is_known, "a column of dates is out of range")
        if self.overview is not None:
            self.overview.check_stored(encoding)
        no_rows = Columns(encoding.schema, 0, [])
        like = replace(encoding.compactor.empty(0), table=no_rows)
        self.blend.check_stored(like, classes, n_scores)
